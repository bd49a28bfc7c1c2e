"""A run of `fetch`: resolve the papers, download in parallel, and update the mirror in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, nullcontext
from itertools import islice
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.findings import has_error, make_finding
from verifier.core.identifiers import Identifier
from verifier.core.keys import Keyring, Keys, make_keyring
from verifier.core.policy import DEFAULT_POLICY, Policy
from verifier.history.updates import list_version_updates, sort_updates
from verifier.inputs.paper_lists import read_paper_lists
from verifier.mirror.audit_store import AuditStore, open_audit_store
from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.download import Download, Downloader, DownloadResult, Server
from verifier.mirror.limits import (
    DEFAULT_CONNECTION_COUNT,
    DEFAULT_TIMEOUT_SECONDS,
    MAX_CONNECTION_COUNT,
    MAX_TIMEOUT_SECONDS,
)
from verifier.mirror.mirrors import (
    Mirror,
    parse_paper,
    require_full_number,
    select_mirrors,
    select_oai_server,
)
from verifier.mirror.oai import OaiClient
from verifier.mirror.resolution import LATEST_ONLY_MESSAGE, Paper, Resolver, Target
from verifier.mirror.responses import NotFoundError
from verifier.mirror.results import FetchResult, FetchRun
from verifier.mirror.selection import Candidate
from verifier.mirror.unreported import clear_unreported, restore_unreported, save_unreported
from verifier.mirror.update import Responses, Updater, list_stops
from verifier.mirror.validators import ValidatorCache
from verifier.mirror.writer import BundleWriter

type PathLike = str | os.PathLike[str]

_QUEUED_NUMBERS_PER_CONNECTION = 3
"""Enough to keep the connections busy while a batch is saved; it bounds the bodies in memory."""
_MAX_BATCH_LENGTH = 8
"""The numbers per store transaction, whose commit can take longer than a download."""
_BATCH_TIMEOUT_SECONDS = 0.5
"""The longest wait for the downloads of a full batch."""


class FetchSettings(NamedTuple):
    """The options of a run other than its papers."""

    output_directory: str
    mirrors: list[Mirror]
    keyring: Keyring
    policy: Policy
    metadata_paths: Sequence[str]
    oai_url: str | None
    connection_count: int
    timeout_seconds: float
    store_path: str | None


def fetch_bundles(
    papers: str | Iterable[str],
    output_directory: PathLike,
    *,
    paper_list: PathLike | None = None,
    mirrors: str | Iterable[str] = (),
    keys: Keys = None,
    policy: Policy = DEFAULT_POLICY,
    arxiv_metadata: PathLike | None = None,
    arxiv_oai_url: str | None = None,
    connections: int = DEFAULT_CONNECTION_COUNT,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    store: PathLike | None = None,
) -> FetchRun:
    """Run `pith-verify fetch` for `papers` and the file `paper_list`, and return its results.

    `mirrors` are base URLs, `keys` are as for `audit`, and `policy` decides which findings stop a
    paper. The other parameters are the command's options. It blocks, also in a running event loop.
    Raises `UsageError` for an invalid argument, and `OSError` if a write fails.
    """
    settings = FetchSettings(
        os.fspath(output_directory),
        select_mirrors(_to_list(mirrors), ()),
        make_keyring(keys),
        policy,
        [] if arxiv_metadata is None else [os.fspath(arxiv_metadata)],
        arxiv_oai_url,
        connections,
        timeout,
        None if store is None else os.fspath(store),
    )
    run = FetchRun()
    list_paths = [] if paper_list is None else [os.fspath(paper_list)]
    run_fetch(collect_papers(_to_list(papers), list_paths, run), settings, run)
    mark_reported(run, settings)
    return run


def mark_reported(run: FetchRun, settings: FetchSettings) -> None:
    """Record that the user has the results of `run`. Until then, later runs repeat its changes."""
    clear_unreported(MirrorDirectory(settings.output_directory), run.results)


def _to_list(values: str | Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def collect_papers(names: Sequence[str], list_paths: Sequence[str], run: FetchRun) -> list[Paper]:
    """Return the distinct papers of `names` and the files `list_paths`; set `run.ignored_entries`.

    Raises `UsageError` for an invalid name or list, and if there is no paper.
    """
    papers = [Paper(identifier, identifier.arxiv_id) for identifier in map(parse_paper, names)]
    if list_paths:
        listed_papers, ignored_entries = read_paper_lists(list_paths)
        run.ignored_entries = list(ignored_entries)
        for paper in listed_papers:
            identifier = require_full_number(paper.identifier, f"{paper.location}: the entry")
            papers.append(Paper(identifier, (paper.source or identifier).arxiv_id))
    if not papers:
        raise UsageError("no paper was given: name one, or use --papers FILE")
    with_id = {paper.identifier for paper in papers if paper.arxiv_id}
    return [
        paper
        for paper in dict.fromkeys(papers)
        if paper.arxiv_id or paper.identifier not in with_id
    ]


def run_fetch(
    papers: Sequence[Paper],
    settings: FetchSettings,
    run: FetchRun,
    on_result: Callable[[FetchResult], object] = lambda result: None,
) -> None:
    """Fetch `papers` under `settings`, adding each result to `run` and passing it to `on_result`.

    Raises `UsageError` for invalid `settings`, and `OSError` if a write fails. `run` then has the
    results so far.
    """
    if not 0 < settings.timeout_seconds <= MAX_TIMEOUT_SECONDS:
        raise UsageError(f"--timeout must be positive and at most {MAX_TIMEOUT_SECONDS:,} seconds")
    if not 0 < settings.connection_count <= MAX_CONNECTION_COUNT:
        raise UsageError(f"--connections must be from 1 to {MAX_CONNECTION_COUNT}")
    oai_server = select_oai_server(settings.oai_url, has_metadata=bool(settings.metadata_paths))
    with ExitStack() as stack:
        audit_store = stack.enter_context(open_audit_store(settings.store_path, settings.keyring))
        directory = MirrorDirectory(settings.output_directory)
        directory.remove_partial_files()
        downloader = stack.enter_context(closing(Downloader(settings.timeout_seconds)))
        oai_client = OaiClient(downloader, oai_server) if oai_server else None
        resolver = Resolver(papers, directory, settings.metadata_paths, oai_client, audit_store)
        validators = stack.enter_context(closing(ValidatorCache(directory.root)))
        writer = stack.enter_context(closing(BundleWriter(directory, settings.connection_count)))
        pipeline = _Pipeline(settings, directory, downloader, writer, validators, audit_store)
        results = stack.enter_context(closing(pipeline.process_targets(resolver.list_targets())))
        for result in results:
            run.results.append(result)
            on_result(result)
        if audit_store:
            conflicts = audit_store.run.list_other_conflicts()
            run.store_conflicts += list_stops(settings.policy, conflicts)
    run.finished = True


class _PendingTarget(NamedTuple):
    """A `target`, and its download from each mirror."""

    target: Target
    futures: list[Future[DownloadResult]]

    @property
    def suffix(self) -> str | None:
        return self.target.number and self.target.number.prefix

    @property
    def is_done(self) -> bool:
        return all(map(Future.done, self.futures))

    def has_download(self) -> bool:
        """Return True if a mirror served a document."""
        return any(isinstance(future.result(), Download) for future in self.futures)


def _pop_batch(queue: deque[_PendingTarget]) -> list[_PendingTarget]:
    """Remove and return the first of `queue`, once done, and the done targets that follow it.

    The batch has no number twice, since the second would wait for the lock of the first.
    """
    batch = [queue.popleft()]
    wait(batch[0].futures)
    while queue and queue[0].is_done and len(batch) < _MAX_BATCH_LENGTH:
        if any(pending.suffix == queue[0].suffix for pending in batch):
            break
        batch.append(queue.popleft())
    return batch


class _Pipeline:
    """Verifies one number while later ones are downloaded and earlier ones are saved."""

    def __init__(
        self,
        settings: FetchSettings,
        directory: MirrorDirectory,
        downloader: Downloader,
        writer: BundleWriter,
        validators: ValidatorCache,
        audit_store: AuditStore | None,
    ) -> None:
        self._settings, self._directory, self._downloader = settings, directory, downloader
        self._writer, self._validators, self._audit_store = writer, validators, audit_store
        self._updater = Updater(directory, settings.keyring, settings.policy, audit_store)
        self._servers = [Server(mirror, settings.connection_count) for mirror in settings.mirrors]

    def process_targets(self, targets: Iterable[Target]) -> Generator[FetchResult]:
        """Yield the result of each of `targets`, in their order."""
        queue: deque[_PendingTarget] = deque()
        queued_count = _QUEUED_NUMBERS_PER_CONNECTION * self._settings.connection_count
        for target in targets:
            queue.append(_PendingTarget(target, self._start_downloads(target.number)))
            if len(queue) >= queued_count + _MAX_BATCH_LENGTH:
                # Verifying after each response would hold the GIL when the next request is due.
                head = islice(queue, _MAX_BATCH_LENGTH)
                wait([f for pending in head for f in pending.futures], _BATCH_TIMEOUT_SECONDS)
                yield from self._finish_targets(_pop_batch(queue))
            # OAI-PMH takes seconds per target, so the results must not wait for a full queue.
            while (target.origin == "oai-pmh" or target.error) and queue and queue[0].is_done:
                yield from self._finish_targets(_pop_batch(queue))
        while queue:
            yield from self._finish_targets(_pop_batch(queue))

    def _start_downloads(self, number: Identifier | None) -> list[Future[DownloadResult]]:
        if number is None:
            return []
        suffix, futures = str(number.prefix), []
        raw = self._directory.read_bundle(suffix) or b""
        for server in self._servers:
            validator = self._validators.get_validator(server.mirror.name, suffix, raw)
            cached = Download(raw, validator) if validator else None
            futures.append(self._downloader.start_download(server, suffix, cached))
        return futures

    def _finish_targets(self, batch: list[_PendingTarget]) -> Iterator[FetchResult]:
        """Yield the results of `batch`: after one commit with a store, else one at a time."""
        for group in [batch] if self._audit_store else ([pending] for pending in batch):
            yield from self._save_batch(group)

    def _save_batch(self, batch: list[_PendingTarget]) -> Iterator[FetchResult]:
        """Apply the downloads of `batch`, start to save its bundles, and yield its results.

        No bundle is replaced and no result is yielded before the store has committed. The numbers
        are locked in sorted order and before the store, so concurrent runs cannot deadlock.
        """
        with ExitStack() as stack:
            locks = {pending.suffix: stack.enter_context(ExitStack()) for pending in batch}
            for pending in sorted(batch, key=lambda pending: pending.suffix or ""):
                if suffix := pending.suffix:
                    lock = self._directory.lock_number(suffix, is_exclusive=pending.has_download())
                    locks[suffix].enter_context(lock)
            with self._audit_store.run.open_batch() if self._audit_store else nullcontext():
                outcomes = [self._apply_downloads(pending) for pending in batch]
            for pending, (result, current) in zip(batch, outcomes, strict=True):
                if (suffix := pending.suffix) and current and result.saved:
                    self._writer.start_save(suffix, current.raw, result, locks[suffix])
                locks[suffix].close()
                yield result

    def _apply_downloads(self, pending: _PendingTarget) -> tuple[FetchResult, Candidate | None]:
        """Return the result of `pending`, whose number is locked, and its current copy."""
        target, number = pending.target, pending.target.number
        result = FetchResult(str(target.requested), resolved_by=target.origin)
        if number is None:
            if isinstance(target.error, NotFoundError):
                _mark_absent(result, str(target.error))
            else:
                result.errors = (str(target.error),)
            result.stops = list_stops(self._settings.policy, result.findings)
            return result, None
        downloads = map(Future.result, pending.futures)
        responses = list(zip(self._settings.mirrors, downloads, strict=True))
        current = self._apply_responses(target, number, responses, result)
        if pending.has_download():
            save_unreported(self._directory, str(number.prefix), result)
        return result, current

    def _apply_responses(
        self, target: Target, number: Identifier, responses: Responses, result: FetchResult
    ) -> Candidate | None:
        result.pith_number, suffix = str(number), str(number.prefix)
        current = self._updater.apply_responses(number, responses, result)
        if all(isinstance(response, NotFoundError) for _, response in responses):
            message = "; ".join(result.errors)
            is_in_store = self._audit_store and self._audit_store.has_number(suffix)
            was_known = bool(current or is_in_store)
            if target.origin in ("metadata", "oai-pmh") and not was_known:
                message += f"; {_explain_absence(target)}"
            _mark_absent(result, message, was_known=was_known)
            if self._audit_store and self._audit_store.run.record_absence(suffix):
                result.findings, result.notes = result.findings[1:], (*result.notes, "acknowledged")
        elif current:
            self._save_validators(suffix, responses, current.raw)
            _compare_with_request(result, target)
        if target.error:
            result.add_status("failed")
            result.errors += (f"the latest version is unknown: {target.error}",)
        restore_unreported(self._directory, suffix, result)
        if result.updates and (result.status != "new" or target.previous_version):
            result.findings += (make_finding("corpus.changed", result.updates[0].message),)
        result.stops = list_stops(self._settings.policy, result.findings)
        if result.stops and result.status in ("rebuilt", "unchanged"):
            result.status = "failed"
        return current

    def _save_validators(self, suffix: str, responses: Responses, raw: bytes) -> None:
        for mirror, response in responses:
            if isinstance(response, Download) and response.validator and response.raw == raw:
                self._validators.set_validator(mirror.name, suffix, raw, response.validator)


def _explain_absence(target: Target) -> str:
    """Return why no mirror may have the computed number of `target`."""
    if target.previous_version is None:
        return f"Pith may have an earlier version, but {LATEST_ONLY_MESSAGE}"
    return (
        f"arXiv's version or metadata differs from your record of v{target.previous_version}, "
        "which is still refreshed"
    )


def _mark_absent(result: FetchResult, message: str, *, was_known: bool = False) -> None:
    """Report in `result` that no server has the paper, which is a finding and not an error."""
    code = "corpus.missing-record" if was_known else "corpus.missing-paper"
    if result.status == "failed" and not has_error(result.findings):
        result.status = "missing" if was_known else "not-found"
    result.findings, result.errors = (make_finding(code, message), *result.findings), ()


def _compare_with_request(result: FetchResult, target: Target) -> None:
    """Add to `result` whether its verified paper is a new version, or not that of `target`."""
    source = result.source
    # The audit store's index is not signed.
    if target.origin == "known" and not target.requested.matches(None, source):
        result.add_status("failed")
        result.errors += (f"the store lists {result.pith_number} for it, which is {source}",)
    elif target.arxiv_id and not Identifier(arxiv_id=target.arxiv_id).matches(None, source):
        result.add_status("failed")
        result.errors += (f"this number is {source}, not arXiv:{target.arxiv_id}",)
    elif result.saved and source:
        updates = list_version_updates(target.previous_version, source.version)
        result.updates = tuple(sort_updates([*result.updates, *updates]))
