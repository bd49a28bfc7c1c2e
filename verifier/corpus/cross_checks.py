"""Checks across the documents of a run.

A result is yielded as soon as no later document can change it. States, ledgers, records with
unsigned content and pending copies (`history_checks.py`) are deferred to the end. Only verified
documents are used as evidence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from verifier.common.findings import make_finding
from verifier.common.scratch import SpooledQueue
from verifier.core.identifiers import Identifier
from verifier.core.number import get_number_suffix
from verifier.core.report import Report
from verifier.corpus.addresses import AddressChecker
from verifier.corpus.history_checks import HistoryChecker
from verifier.corpus.index import HistoryLoader, RecordIndex
from verifier.documents.audit import confirm_expected_number
from verifier.documents.result import AuditResult, ContentDigests, History
from verifier.inputs.items import SkippedFile

if TYPE_CHECKING:
    from verifier.corpus.earlier import CopySource

_MAX_CACHED_RECORDS = 16

type _Snapshots = list[tuple[str, ContentDigests]]


def check_across_documents(
    results: Iterable[AuditResult | SkippedFile],
    sources: Sequence[CopySource] = (),
    roots: Sequence[str] = (),
    load_history: HistoryLoader = History,
    expect: Identifier | None = None,
) -> Iterator[AuditResult | SkippedFile]:
    """Yield each of `results` with the checks of its path and against the other results.

    Copies are also compared with `sources`, and an entry is yielded for each missing record.
    `roots` are the input paths, and `load_history` is as in `RecordIndex`. `expect` is that of
    the audits, if they deferred its check.
    """
    addresses = AddressChecker()
    with (
        closing(SpooledQueue[tuple[AuditResult, bool, int | None]]()) as deferred_results,
        closing(RecordIndex(load_history)) as index,
        closing(HistoryChecker(index, sources, roots)) as histories,
    ):
        for result in results:
            if isinstance(result, SkippedFile):
                yield result
                continue
            report, is_address_complete = addresses.check_path(result.report)
            result = result.with_report(report)
            copy_id = histories.add_result(result)
            needs_index = _must_defer(result, is_address_complete=is_address_complete)
            if needs_index or copy_id or _awaits_expected_number(report):
                deferred_results.add((result, needs_index, copy_id))
            else:
                yield result
        yield from histories.compare_copies()
        list_snapshots = lru_cache(_MAX_CACHED_RECORDS)(partial(_list_snapshots, index))
        for result, needs_index, copy_id in deferred_results.drain():
            report = result.report
            if needs_index:
                report = _check_deferred(result, addresses, index, list_snapshots)
            if _awaits_expected_number(report):
                assert expect
                report = confirm_expected_number(report, expect, _find_number(report, index))
            if copy_id:
                report = report.with_findings(*histories.get_findings(copy_id))
            yield result.with_report(report)


def _awaits_expected_number(report: Report) -> bool:
    return report.checks.get("expected") == "not-run"


def _find_number(report: Report, index: RecordIndex) -> str | None:
    """Return the number of a copy in `index` that is of the paper and version of `report`.

    Each copy has the expected number, since any other would have failed.
    """
    from verifier.history.expected_number import find_expected_number

    source = report.source
    assert source
    copies = index.find_by_source_id(source.id)
    return find_expected_number(source, ((copy.number, copy.source) for copy in copies))


def _must_defer(result: AuditResult, *, is_address_complete: bool) -> bool:
    """Return True if a later document may change the report of `result`.

    `is_address_complete` is the flag from `AddressChecker.check_path`.
    """
    report = result.report
    if report.kind == "state":
        from verifier.documents.state import is_confirmable

        return is_confirmable(report)
    is_pending = (
        report.kind in ("citations", "graph") or result.unsigned_content or not is_address_complete
    )
    return bool(is_pending) and report.verdict != "failed"


def _check_deferred(
    result: AuditResult,
    addresses: AddressChecker,
    index: RecordIndex,
    list_snapshots: Callable[[str], _Snapshots],
) -> Report:
    """Return the report of `result` with the checks that need `addresses` and the full `index`."""
    from verifier.corpus.confirmation import confirm_content, confirm_graph
    from verifier.corpus.ledgers import check_ledger_subject

    report = result.report
    if report.kind == "state":
        return _check_state(result, index)
    if result.graph and report.source:
        report = confirm_graph(report, result.graph, index.find_by_source_id(report.source.id))
        return addresses.check_against_index(report, index)
    if result.unsigned_content:
        snapshots = list_snapshots(get_number_suffix(str(report.pith_number)))
        return confirm_content(report, result.unsigned_content, snapshots)
    report = addresses.check_against_index(report, index)
    return check_ledger_subject(report, result.ledger_title, index)


def _list_snapshots(index: RecordIndex, suffix: str) -> _Snapshots:
    """Return the bundle's name and the content digests of each snapshot of the number `suffix`."""
    return [
        (copy.name, dict(event.content_digests))
        for copy in index.find_by_suffix(suffix)
        if copy.history
        for event in copy.history.events
        if event.content_digests
    ]


def _check_state(state: AuditResult, index: RecordIndex) -> Report:
    """Return the report of `state`, confirmed if a bundle in `index` has an equal state."""
    from verifier.documents.state import confirm_state

    suffix = get_number_suffix(str(state.report.pith_number))
    if bundles := index.find_by_state(suffix, state.state_digest):
        return confirm_state(state.report, bundles[0].name, bundles[0].signed_by)
    if (bundle := index.find_first(suffix, bundles_only=True)) is None:
        return state.report
    message = f"the verified bundle {bundle.name} has a different state for this number"
    return state.report.with_findings(make_finding("corpus.state-differs", message))
