"""The `verify` report for a spreadsheet: a header, and a row per document."""

from collections import Counter
from typing import TextIO

from verifier.common.findings import Finding
from verifier.common.text import truncate_text
from verifier.core.report import get_reported_verdict
from verifier.documents.result import AuditResult
from verifier.render.run import Renderer, RunOptions, Summary, combine_findings
from verifier.render.spreadsheet import escape_cell, escape_name_cell, start_csv
from verifier.render.wording import format_codes

COLUMNS = (
    *("paper", "title", "verdict", "passed", "critical_findings", "errors", "warnings"),
    *("stopped_by", "codes", "kind", "pith_number", "input", "sha256", "diagnosis"),
)
_MAX_TITLE_LENGTH = 1000
# For any other kind, a count of 0 would claim a result that the document does not have.
_KINDS_WITH_INTEGRITY_FINDINGS = ("bundle", "state", "graph", "integrity")


class CsvRenderer(Renderer):
    """Streams the rows. `paper` and `sha256` have prefixes, so that neither is read as a number."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._write_row = start_csv(out, COLUMNS)

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Write the row for `result` with its `stops`."""
        report = result.report
        findings = combine_findings(report, stops)
        severity_counts = Counter(finding.severity for finding in findings)
        verdict = get_reported_verdict(report)
        is_failed = verdict == "failed"
        title = "" if is_failed else truncate_text(report.title or "", _MAX_TITLE_LENGTH)
        critical_count = sum(finding.code == "integrity.critical" for finding in findings)
        has_count = (
            verdict in ("verified", "unsigned") and report.kind in _KINDS_WITH_INTEGRITY_FINDINGS
        )
        row = (
            *(escape_cell(str(report.source or "")), escape_name_cell(title)),
            *(verdict, "no" if stops else "yes", critical_count if has_count else ""),
            *(severity_counts["error"], severity_counts["warning"]),
            *(format_codes(stops, " "), format_codes(findings, " "), report.kind),
            *(escape_cell(report.pith_number or ""), escape_name_cell(report.name)),
            report.sha256 and f"sha256:{report.sha256}",
            escape_cell(_format_diagnosis(findings)),
        )
        self._write_row(row)

    def finish(self, summary: Summary) -> None:
        """Write nothing: a row with `summary` would be sorted and counted as a document."""


def _format_diagnosis(findings: list[Finding]) -> str:
    """Return the first diagnosis among `findings` with its pointer, or "" if there is none."""
    diagnoses = (finding for finding in findings if finding.code.startswith("diagnosis."))
    return next((f"{finding.pointer}: {finding.message}" for finding in diagnoses), "")
