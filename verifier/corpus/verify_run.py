"""Assemble the stages of one `verify` run: its baseline, store, audits and timestamp files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from verifier.core.identifiers import Identifier
from verifier.core.policy import Policy
from verifier.corpus.run import audit_inputs, check_results
from verifier.corpus.timestamps import check_timestamp_files
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult, History
from verifier.inputs.items import SkippedFile
from verifier.inputs.reader import STDIN, find_inputs, read_inputs
from verifier.inputs.selection import Selection

if TYPE_CHECKING:
    from verifier.corpus.baseline import BaselineSummary
    from verifier.corpus.earlier import CopySource
    from verifier.corpus.index import HistoryLoader
    from verifier.store.api import Store


class VerifyRequest(NamedTuple):
    """The inputs and options of a run."""

    paths: Iterable[str]
    roots: Sequence[str]
    """The `paths` that are named on the command line."""
    has_path_lists: bool
    selection: Selection
    settings: AuditSettings
    policy: Policy
    jobs: int | None
    arxiv_metadata: Sequence[str]
    baseline: str | None
    store: str | None
    reverify: bool
    allowed_missing: list[Identifier]


class VerifyRun(NamedTuple):
    """An open run. `store` has recorded it as `run_id` once `results` is exhausted."""

    results: Iterator[AuditResult | SkippedFile]
    baseline: BaselineSummary | None
    store: Store | None
    run_id: int


@contextmanager
def open_verify_run(request: VerifyRequest) -> Iterator[VerifyRun]:
    """Yield the run of `request`. The store's transaction commits if the block raises nothing.

    Raises `UsageError` if the baseline, the store or a metadata file cannot be used.
    """
    paths, roots, selection = request.paths, request.roots, request.selection
    settings = request.settings._replace(
        hash_inputs=_needs_input_hashes(request),
        defers_expected_number=bool(request.settings.expect),
    )
    with ExitStack() as stack:
        sources: list[CopySource] = []
        load_history: HistoryLoader = History
        baseline = summary = store = store_run = None
        if request.baseline is not None:
            from verifier.corpus.baseline import Baseline

            paths = list(paths)
            baseline = Baseline(request.baseline, paths, roots, selection, request.allowed_missing)
            sources.append(stack.enter_context(closing(baseline)))
        if request.store is not None:
            from verifier.corpus.store_run import StoreRun
            from verifier.store.api import Store

            store = stack.enter_context(Store(request.store, create=True))
            stack.enter_context(store.database.open_transaction(write=True))
            store_run = StoreRun(
                store.database,
                settings,
                selection,
                roots,
                reverify=request.reverify,
                allowed_missing=request.allowed_missing,
                other_sources=sources.copy(),
            )
            sources.append(store_run)
            paths, load_history = store_run.track_inputs(paths), store_run.resolve_history
        inputs = find_inputs(paths, selection)
        results = audit_inputs(inputs, settings, request.jobs, cache=store_run)
        if baseline:
            with closing(results):
                summary = baseline.load_documents(results, settings, request.jobs, load_history)
            results = baseline.list_run_results()
        results = check_results(
            results, request.arxiv_metadata, sources, roots, load_history, settings.expect
        )
        if store_run:
            results = store_run.complete_results(results, request.policy)
        if baseline:
            results = baseline.successor_check.check_results(results, load_history)
        stack.callback(results.close)
        reread = None if settings.hash_inputs else partial(read_inputs, roots, selection)
        entries = check_timestamp_files(results, settings.block_headers, reread_inputs=reread)
        yield VerifyRun(entries, summary, store, store_run.run_id if store_run else 0)


def _needs_input_hashes(request: VerifyRequest) -> bool:
    """Return False if only a timestamp file could need a hash, and the inputs can be read again."""
    can_reread = not request.has_path_lists and all(
        path != STDIN and (os.path.isfile(path) or os.path.isdir(path)) for path in request.roots
    )
    is_compared = request.baseline is not None or request.store is not None
    return request.settings.hash_inputs or is_compared or not can_reread
