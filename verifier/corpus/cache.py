"""Reuse the result of a document whose bytes were audited before."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import batched, chain, groupby
from typing import NamedTuple, Protocol, cast

from verifier.core.report import Report
from verifier.corpus.batch import Result
from verifier.documents.result import AuditResult
from verifier.inputs.items import DiscoveredInput, Document, InputItem, PendingFile, SkippedFile
from verifier.inputs.reader import is_single_object, read_discovered_input, read_small_file

# Takes the position of cached documents in the scheduler, which bounds the read-ahead.
_PLACEHOLDER = SkippedFile("")
_MAX_HITS_PER_PLACEHOLDER = 8
# Finding, reading and looking up a batch at a time keeps each stage in the CPU cache.
_FILES_PER_BATCH = 64


class ResultCache(Protocol):
    """Results of `audit_document` under one run's settings, by the SHA-256 of the bytes."""

    def get_result(self, digest: bytes, name: str, line: int | None) -> AuditResult | None:
        """Return the result for `digest`, located at `name` and `line`, or None."""

    def put_result(self, digest: bytes, raw: bytes, result: AuditResult) -> None:
        """Receive the `result` of auditing the bytes `raw`, which have `digest`."""


class _Miss(NamedTuple):
    """An item to audit. `digest` is the SHA-256 of a document, and else empty."""

    item: InputItem
    digest: bytes = b""


def audit_with_cache(
    inputs: Iterable[DiscoveredInput],
    cache: ResultCache,
    audit_inputs: Callable[[Iterator[InputItem]], Generator[Result]],
) -> Generator[Result]:
    """Yield the results of `inputs` in order: from `cache`, else from `audit_inputs`.

    The first document is always audited, since a report on it alone shows its events and content.
    """
    # For each item in the scheduler: the cached results that it replaces, or else its `_Miss`.
    pending: deque[list[AuditResult] | _Miss] = deque()

    def replace_cached_items() -> Iterator[InputItem]:
        hits: list[AuditResult] = []
        for lookup in _look_up_inputs(iter(inputs), cache):
            if isinstance(lookup, AuditResult):
                hits.append(lookup)
                if len(hits) < _MAX_HITS_PER_PLACEHOLDER:
                    continue
            if hits:
                pending.append(hits)
                hits = []
                yield _PLACEHOLDER
            if isinstance(lookup, _Miss):
                pending.append(lookup)
                yield lookup.item
        if hits:
            pending.append(hits)
            yield _PLACEHOLDER

    with closing(audit_inputs(replace_cached_items())) as results:
        for result in results:
            if isinstance(entry := pending.popleft(), list):
                yield from entry
                continue
            if isinstance(entry.item, Document) and isinstance(result, AuditResult):
                cache.put_result(entry.digest, entry.item.raw, result.without_content())
            yield result


def is_whole_document(file: Document, report: Report | None) -> bool:
    """Return True if the small `file` is one document. `report` is of equal bytes, if known.

    Bytes that were verified as one document need no scan for a second one.
    """
    return (report is not None and report.signed) or is_single_object(file)


def _look_up_inputs(
    inputs: Iterator[DiscoveredInput], cache: ResultCache
) -> Iterator[AuditResult | _Miss]:
    """Yield the lookup in `cache` of each item of `inputs`; up to the first document, a miss."""
    for discovered in inputs:
        items = iter(read_discovered_input(discovered))
        for item in items:
            if isinstance(item, Document):
                yield _Miss(item, sha256(item.raw).digest())
                yield from _look_up_batches(chain(items, inputs), cache)
                return
            yield _Miss(item)


def _look_up_batches(
    inputs: Iterable[DiscoveredInput], cache: ResultCache
) -> Iterator[AuditResult | _Miss]:
    """Yield the lookup in `cache` of each item of `inputs`. Only small files are read ahead."""
    for input_type, group in groupby(inputs, type):
        if input_type is PendingFile:
            for files in batched(group, _FILES_PER_BATCH, strict=False):
                yield from _look_up_files(cast(Sequence[PendingFile], files), cache)
        else:
            yield from (_look_up_item(cast(InputItem, item), cache) for item in group)


def _look_up_files(
    files: Sequence[PendingFile], cache: ResultCache
) -> Iterator[AuditResult | _Miss]:
    """Yield the lookup in `cache` of each item in `files`."""
    documents = [read_small_file(file.path) for file in files]
    lookups = [document and _look_up_item(document, cache) for document in documents]
    for file, document, lookup in zip(files, documents, lookups, strict=True):
        report = lookup.report if isinstance(lookup, AuditResult) else None
        if document and lookup and is_whole_document(document, report):
            yield lookup
        else:
            yield from (_look_up_item(item, cache) for item in read_discovered_input(file))


def _look_up_item(item: InputItem, cache: ResultCache) -> AuditResult | _Miss:
    if not isinstance(item, Document):
        return _Miss(item)
    digest = sha256(item.raw).digest()
    return cache.get_result(digest, item.name, item.line) or _Miss(item, digest)
