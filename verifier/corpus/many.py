"""`audit_many`, the Python interface to a run."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from io import BytesIO

from verifier.common.errors import UsageError
from verifier.common.parallel_map import count_usable_cpus, validate_job_count
from verifier.core.block_headers import BlockHeaders, BlockHeaderSource
from verifier.core.keys import Keys
from verifier.core.report import Report
from verifier.corpus.run import PathLike, audit_items
from verifier.corpus.timestamps import check_timestamp_files
from verifier.documents.audit import make_settings
from verifier.documents.result import AuditResult
from verifier.inputs.items import DiscoveredInput, SkippedFile
from verifier.inputs.reader import find_inputs, read_stream
from verifier.inputs.selection import Selection

type Input = PathLike | bytes | tuple[str, bytes]


def audit_many(
    inputs: PathLike | Iterable[Input],
    *,
    keys: Keys = None,
    expect: str | None = None,
    cross_check: bool = False,
    arxiv_metadata: PathLike | None = None,
    block_headers: BlockHeaderSource | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    executor: Executor | None = None,
    jobs: int | None = None,
) -> Iterator[Report]:
    """Return an iterator over the reports of `pith-verify verify` for `inputs`, in its order.

    An input is a path, a file's bytes, or a (name, bytes) pair. `keys`, `expect`, `cross_check`
    and `block_headers` are as for `audit`. Records are compared with the file `arxiv_metadata`, and
    the globs `include` and `exclude` select files. The audits run on `executor`, whose `jobs`
    workers need no access to the files; without it, in `jobs` processes, by default in this one.

    Raises `UsageError` for an invalid argument, and for zero documents, since `all([])` is true.
    """
    settings = make_settings(keys, expect, cross_check, block_headers)
    validate_job_count(jobs)
    items = _discover_inputs(inputs, Selection(include, exclude))
    metadata = [] if arxiv_metadata is None else [os.fspath(arxiv_metadata)]
    jobs = jobs or (count_usable_cpus() if executor else 1)
    results = audit_items(items, settings, jobs, metadata, executor)
    return _extract_reports(results, settings.block_headers)


def _discover_inputs(
    inputs: PathLike | Iterable[Input], selection: Selection
) -> Iterator[DiscoveredInput]:
    entries = [inputs] if isinstance(inputs, str | os.PathLike | bytes) else inputs
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, str | os.PathLike):
            yield from find_inputs([os.fspath(entry)], selection)
        else:
            name, raw = entry if isinstance(entry, tuple) else (f"<input {number}>", entry)
            yield from read_stream(name, BytesIO(raw), selection)


def _extract_reports(
    results: Generator[AuditResult | SkippedFile], headers: BlockHeaders | None
) -> Iterator[Report]:
    has_report = False
    with closing(results):
        for result in check_timestamp_files(results, headers):
            if isinstance(result, AuditResult):
                has_report = True
                yield result.report
    if not has_report:
        raise UsageError("nothing to check: the inputs contain no document")
