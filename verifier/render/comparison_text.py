"""The `compare` report as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.text import (
    escape_control_characters,
    format_count,
    format_truncated_list,
    format_value,
)
from verifier.core.differences import Difference
from verifier.core.merge import Event
from verifier.core.report import Report
from verifier.history.event_changes import FAULT_KINDS, EventChange
from verifier.history.results import FAULT_STATUSES, Comparison, FolderComparison, RecordChange
from verifier.render import comparison_wording as wording
from verifier.render.run import ComparisonRun
from verifier.render.text import colorize_text, format_findings

_MAX_DIFFERENCES = 10
_MAX_CHANGES = 20
_MAX_ROUTINE_RECORDS = 20
_MAX_DOCUMENTS_PER_CODE = 3
_PREPOSITIONS = {"superseded": "by", "replaced": "by", "conflict": "with", "added": "vs."}


def write_comparison(run: ComparisonRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out`, with ANSI colors if `color`."""
    if isinstance(run.result, Comparison):
        lines = _format_copies(run.result, color)
    else:
        lines = _format_directories(run.result, color)
    out.writelines(f"{line}\n" for line in lines)


def _format_copies(comparison: Comparison, color: bool) -> Iterator[str]:
    older, newer = comparison.older, comparison.newer
    if comparison.outcome != "failed":
        title = f' "{comparison.title}"' if comparison.title else ""
        yield f"Paper   {escape_control_characters(f'{newer.source}{title}')}"
        if numbers := dict.fromkeys(
            copy.pith_number for copy in (older, newer) if copy.pith_number
        ):
            yield f"Record  {' and '.join(numbers)}"
    yield from _format_copy("A", older, (), color, comparison.older_built_at)
    yield from _format_copy("B", newer, comparison.stops, color, comparison.newer_built_at)
    yield ""
    if description := list(_format_description(comparison, color)):
        yield from (*description, "")
    if comparison.changes:
        yield from ("Events:", *_format_changes(comparison.changes, color))
    if comparison.differences:
        yield "Other fields that differ:" if comparison.changes else "Fields that differ:"
        yield from _format_differences(comparison.differences)
    if comparison.changes or comparison.differences:
        yield ""
    label = colorize_text(comparison.outcome.upper(), color, "passed" if comparison else "failed")
    yield f"{label}: {wording.describe_outcome(comparison)}"


def _format_directories(comparison: FolderComparison, color: bool) -> Iterator[str]:
    yield from _format_documents("failed", [(report, []) for report in comparison.failed], color)
    yield from _format_documents("stopped", comparison.document_stops, color)
    routine_counts: Counter[str] = Counter()
    for entry in comparison.entries:
        is_routine = _is_routine(entry)
        routine_counts[entry.status] += is_routine
        if not is_routine or routine_counts[entry.status] <= _MAX_ROUTINE_RECORDS:
            yield from _format_entry(entry, color)
    for status, count in routine_counts.items():
        if count > _MAX_ROUTINE_RECORDS:
            yield f"and {count - _MAX_ROUTINE_RECORDS:,} more {status}; --format json has all"
    for source, numbers, names, differences in comparison.renumbered:
        label = colorize_text("two numbers", color, "warning")
        yield f"{label} for {escape_control_characters(str(source))}"
        for number, name in zip(numbers, names, strict=True):
            yield f"  {number} in {escape_control_characters(name)}"
        yield from _format_differences(differences)
    if comparison.failed or comparison.stopped or comparison.entries or comparison.renumbered:
        yield ""
    for option, globs in (("--include", comparison.include), ("--exclude", comparison.exclude)):
        if globs:
            yield f"Narrowed by {option}: {escape_control_characters(', '.join(globs))}"
    yield from _format_totals(comparison)
    label = colorize_text("PASSED" if comparison else "FAILED", color)
    yield f"{label}: {wording.describe_directory_outcome(comparison)}"


def _is_routine(entry: RecordChange) -> bool:
    """Return True if a count may replace `entry`. A failed copy is listed with the failures."""
    is_critical = any(update.severity == "critical" for update in entry.updates)
    return not is_critical and (entry.status not in FAULT_STATUSES or bool(entry.failed))


def _format_documents(
    status: str, documents: list[tuple[Report, list[Finding]]], color: bool
) -> Iterator[str]:
    """Yield the first `documents` with each code, so that no frequent code hides a rare one."""
    code_counts: Counter[str] = Counter()
    omitted_count = len(documents)
    for report, stops in documents:
        codes = group_findings_by_code(stops or _select_findings(report, ()))
        code_counts.update(list(codes))
        if any(code_counts[code] <= _MAX_DOCUMENTS_PER_CODE for code in codes):
            omitted_count -= 1
            yield from _format_copy(colorize_text(status.upper(), color), report, stops, color)
    if omitted_count:
        yield f"and {omitted_count:,} more {status}; --format json has all. Documents by finding:"
        yield from (f"  {count:>7,}  {code}" for code, count in code_counts.most_common())


def _format_totals(comparison: FolderComparison) -> Iterator[str]:
    totals = {"record": comparison.counts, "integrity report": comparison.integrity_counts}
    for noun, counts in totals.items():
        phrases = [
            f"{count:,} {wording.STATUS_PHRASES[key]}" for key, count in counts.items() if count
        ]
        if phrases:
            yield f"{format_count(sum(counts.values()), noun)}: {', '.join(phrases)}"
    if comparison.not_compared:
        yield f"{format_count(comparison.not_compared, 'other document')} not compared"
    if comparison.skipped:
        yield f"{format_count(comparison.skipped, 'file')} skipped"


def _select_findings(report: Report, stops: Sequence[Finding]) -> list[Finding]:
    """Return the errors and warnings of `report`, and its notes that are among `stops`."""
    stop_set = set(stops)
    return [item for item in report.findings if item.severity != "note" or item in stop_set]


def _format_copy(
    label: str, report: Report, stops: Sequence[Finding], color: bool, built_at: str | None = None
) -> Iterator[str]:
    built = f", built {built_at}" if built_at and report.verdict == "verified" else ""
    description = f"{report.name} ({report.verdict} {report.kind}{built})"
    yield f"{label:<7} {escape_control_characters(description)}"
    findings = _select_findings(report, stops)
    yield from format_findings(findings, color=color, advice=report.verdict == "failed")


def _format_entry(entry: RecordChange, color: bool) -> Iterator[str]:
    is_fault = entry.status in FAULT_STATUSES
    status = "failed" if entry.stops else "warning" if is_fault else "ok"
    label = colorize_text(f"{entry.status:<8}", color, status)
    yield f"{label} {escape_control_characters(wording.describe_paper(entry))}"
    names = format_truncated_list(entry.old + entry.new, wording.MAX_NAMES)
    notes = f"in {names}", *wording.list_record_notes(entry)
    yield from (f"  {escape_control_characters(note)}" for note in notes)
    yield from _format_description(entry, color)
    # The findings and updates name every other changed event, so only its values are added.
    yield from _format_changes([item for item in entry.changes if item.equivocates], color)
    paired_changes = (item for item in entry.changes if not item.equivocates)
    yield from _format_differences([pair for item in paired_changes for pair in item.differences])


def _format_description(result: Comparison | RecordChange, color: bool) -> Iterator[str]:
    """Yield a line for each fault and update of `result`, worst first."""
    stop_codes = {stop.code for stop in result.stops}
    lines: list[tuple[str, str]] = [
        (f"{item.problem} [{item.code}]", "failed" if item.code in stop_codes else item.severity)
        for item in result.findings
    ]
    lines += ((item.message, "warning" if item.severity else "") for item in result.updates)
    for text, status in lines[:_MAX_CHANGES]:
        yield f"  {colorize_text(escape_control_characters(text), color and bool(status), status)}"
    if len(lines) > _MAX_CHANGES:
        yield f"  and {len(lines) - _MAX_CHANGES:,} more; --format json has all"


def _format_changes(changes: list[EventChange], color: bool) -> Iterator[str]:
    for change in changes[:_MAX_CHANGES]:
        kind, event, related_event, differences = change
        status = "failed" if kind in FAULT_KINDS else "warning" if change.equivocates else "ok"
        text = f"{format_value(event.type)} on {format_value(event.target)}"
        yield f"  {colorize_text(f'{kind:<10}', color, status)} {escape_control_characters(text)}"
        yield f"         {_format_event_id(event)}"
        if related_event:
            yield f"    {_PREPOSITIONS[kind]:<4} {_format_event_id(related_event)}"
        yield from _format_differences(differences)
    if len(changes) > _MAX_CHANGES:
        yield f"  and {len(changes) - _MAX_CHANGES:,} more; --format json has all"


def _format_event_id(event: Event) -> str:
    return escape_control_characters(f"{format_value(event.id, bare=True)} of {event.created_at}")


def _format_differences(differences: Sequence[Difference]) -> Iterator[str]:
    for pointer, old, new in differences[:_MAX_DIFFERENCES]:
        text = f"{pointer}: {format_value(old)} -> {format_value(new)}"
        yield f"    {escape_control_characters(text)}"
    if (omitted_count := len(differences) - _MAX_DIFFERENCES) > 0:
        yield f"    and {format_count(omitted_count, 'more field')}; --format json has all"
