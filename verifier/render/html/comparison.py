"""The `compare` report as HTML, for two copies of a record or for two directories."""

from collections import defaultdict
from typing import TextIO

from verifier.history.event_changes import FAULT_KINDS
from verifier.history.results import FAULT_STATUSES, Comparison, FolderComparison, RecordChange
from verifier.render import comparison_wording as wording
from verifier.render.html.caveats import COMPARISON_CAVEATS
from verifier.render.html.listing import DocumentSample, Listing
from verifier.render.html.page import write_page
from verifier.render.run import ComparisonRun

_MAX_RECORDS_PER_STATUS = 25


def write_comparison(run: ComparisonRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out`. `color` is ignored."""
    values = run._asdict() | {
        "caveat": COMPARISON_CAVEATS[run.result.passed],
        "fault_kinds": FAULT_KINDS,
        "fault_statuses": FAULT_STATUSES,
        "policy_options": wording.describe_policy(run.result.policy),
    }
    if isinstance(run.result, Comparison):
        meaning = wording.describe_outcome(run.result)
        write_page("copies.html", out, **values, meaning=meaning)
    else:
        write_page("directories.html", out, **values, **_build_directory_values(run.result))


def _build_directory_values(result: FolderComparison) -> dict[str, object]:
    failed, stopped, failed_inputs = DocumentSample(), DocumentSample(), Listing()
    for sample, reports in ((failed, result.failed), (stopped, result.stopped)):
        for report in reports:
            sample.add_document(report, report.findings)
            failed_inputs.add_input(report.name, report.sha256, report.verdict, report.findings)
    # Sections keep the order of their worst entries.
    entries_by_status: dict[str, list[RecordChange]] = defaultdict(list)
    for entry in result.entries:
        entries_by_status[entry.status].append(entry)
    sections = [
        (
            status,
            entries[:_MAX_RECORDS_PER_STATUS],
            Listing(map(_summarize_entry, entries[_MAX_RECORDS_PER_STATUS:])),
        )
        for status, entries in entries_by_status.items()
    ]
    return {
        "meaning": wording.describe_directory_outcome(result),
        "list_record_notes": wording.list_record_notes,
        "sections": sections,
        "renumbered": result.renumbered[:_MAX_RECORDS_PER_STATUS],
        "remaining_renumbered": Listing(
            f"{'  '.join(paper.numbers)}  {paper.source}  {', '.join(paper.names)}"
            for paper in result.renumbered[_MAX_RECORDS_PER_STATUS:]
        ),
        "failed": failed,
        "stopped": stopped,
        "failed_inputs": failed_inputs,
    }


def _summarize_entry(entry: RecordChange) -> str:
    """Return one line with the paper, the worst update and the copies of `entry`."""
    messages = (update.message for update in entry.updates[:1])
    return "  ".join((wording.describe_paper(entry), *messages, ", ".join(entry.old + entry.new)))
