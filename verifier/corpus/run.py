"""The pipeline of a run: audit each document, then apply the checks across documents."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from verifier.core.identifiers import Identifier
from verifier.corpus.cache import ResultCache, audit_with_cache
from verifier.corpus.cross_checks import check_across_documents
from verifier.corpus.index import HistoryLoader
from verifier.corpus.scheduler import audit_on_executor, audit_with_jobs
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult, History
from verifier.inputs.items import DiscoveredInput, SkippedFile

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from verifier.corpus.earlier import CopySource

type PathLike = str | os.PathLike[str]


def audit_items(
    items: Iterator[DiscoveredInput],
    settings: AuditSettings,
    jobs: int | None,
    arxiv_metadata: Sequence[str] = (),
    executor: Executor | None = None,
) -> Generator[AuditResult | SkippedFile]:
    """Yield the final result of each of `items`: `audit_inputs`, followed by `check_results`."""
    settings = settings._replace(defers_expected_number=True)
    audited = audit_inputs(items, settings, jobs, executor)
    return check_results(audited, arxiv_metadata, expect=settings.expect)


def audit_inputs(
    items: Iterator[DiscoveredInput],
    settings: AuditSettings,
    jobs: int | None,
    executor: Executor | None = None,
    *,
    cache: ResultCache | None = None,
) -> Generator[AuditResult | SkippedFile]:
    """Yield the result of each of `items` under `settings`, before any check across documents.

    Documents that are not in `cache` are audited in `jobs` processes, or on `executor` if set.
    """

    def audit_uncached(inputs: Iterator[DiscoveredInput]) -> Generator[AuditResult | SkippedFile]:
        if executor is None:
            return audit_with_jobs(inputs, settings, jobs)
        return audit_on_executor(executor, inputs, settings, jobs or 1)

    if cache:
        return audit_with_cache(items, cache, audit_uncached)
    return audit_uncached(items)


def check_results(
    audited: Generator[AuditResult | SkippedFile],
    arxiv_metadata: Sequence[str] = (),
    sources: Sequence[CopySource] = (),
    roots: Sequence[str] = (),
    load_history: HistoryLoader = History,
    expect: Identifier | None = None,
) -> Generator[AuditResult | SkippedFile]:
    """Yield each of `audited` with the checks across documents, then close `audited`.

    Copies are compared with `sources`, by their paths under the input paths `roots`, and records
    with the files `arxiv_metadata`. `expect` is as in `check_across_documents`. Raises `UsageError`
    if a metadata file cannot be used.
    """
    with closing(audited):
        results: Iterator[AuditResult | SkippedFile] = audited
        if arxiv_metadata:
            from verifier.corpus.arxiv_check import check_against_arxiv

            results = check_against_arxiv(results, arxiv_metadata)
        yield from check_across_documents(results, sources, roots, load_history, expect)
