"""The `verify` report for GitHub Actions: the text report, annotations and a job summary."""

import os
from collections.abc import Iterator
from typing import TextIO

from verifier.common.codes import CODES
from verifier.common.findings import Finding
from verifier.common.text import escape_control_characters, format_count, truncate_text
from verifier.core.report import Report, get_reported_verdict
from verifier.documents.result import AuditResult
from verifier.render.alerts import Repository, build_alerts
from verifier.render.run import RunOptions, Summary
from verifier.render.text import TextRenderer

# GitHub keeps 10 annotations per level and step, and drops a job summary over 1 MiB.
MAX_ANNOTATIONS = 10
MAX_SUMMARY_BYTES = 1024 * 1024
MAX_TABLE_ROWS = 100
_MAX_TEXT_LENGTH = 600
_MAX_ANNOTATION_LINES = 6

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
_CODE_SPAN_ESCAPES = str.maketrans({"`": "\\x60", "|": "\\x7c"})
_HEADINGS = {"error": "Did not pass", "warning": "Passed with warnings"}


class GithubRenderer(TextRenderer):
    """Writes one annotation per document, so the few that GitHub shows name different files."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._repository = Repository()
        self._level_counts = dict.fromkeys(_HEADINGS, 0)
        self._annotations: dict[str, list[str]] = {level: [] for level in _HEADINGS}
        self._rows: dict[str, list[str]] = {level: [] for level in _HEADINGS}

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Log `result`, and keep an annotation and a table row if it has `stops` or warnings."""
        super().render_document(result, stops)
        if stops or any(finding.severity == "warning" for finding in result.report.findings):
            level = "error" if stops else "warning"
            self._level_counts[level] += 1
            if self._level_counts[level] <= MAX_TABLE_ROWS:
                self._add_entry(level, result.report, stops)

    def finish(self, summary: Summary) -> None:
        """Write `summary` and the annotations, and append to `GITHUB_STEP_SUMMARY` if it is set."""
        super().finish(summary)
        if warning := self.run.baseline and self.run.baseline.format_warning():
            self.out.write(_format_command("warning", [warning]))
        for level, annotations in self._annotations.items():
            self.out.writelines(annotations[:MAX_ANNOTATIONS])
            if (omitted_count := self._level_counts[level] - MAX_ANNOTATIONS) > 0:
                text = f"{omitted_count:,} more than GitHub annotates. See the log."
                self.out.write(_format_command("notice", [f"{_HEADINGS[level]}: {text}"]))
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                _append_job_summary(path, self._format_job_summary(summary))
            except OSError as error:  # The exit status must be the same in every format.
                text = f"The job summary could not be written: {error.strerror}"
                self.out.write(_format_command("notice", [text]))

    def _add_entry(self, level: str, report: Report, stops: list[Finding]) -> None:
        alerts = build_alerts(report, stops)
        first = alerts[0]
        lines = [", ".join(alert.format_lines()) for alert in alerts if alert.level != "note"]
        location = self._repository.locate(report)
        line = str(location.get_line(report, first))
        properties = {"file": location.path, "line": line} if location.path else {}
        status = get_reported_verdict(report)
        message = [f"{report.name} ({status})", *lines[:_MAX_ANNOTATION_LINES]]
        message.append(CODES[first.code].advice)
        title = f"pith-verify {first.code}"
        self._annotations[level].append(_format_command(first.level, message, title, **properties))
        name, cause = _format_code_span(report.name), _format_code_span(lines[0])
        self._rows[level].append(_format_row(name, report.kind, status, cause))

    def _format_job_summary(self, summary: Summary) -> Iterator[str]:
        yield f"\n## pith-verify: {'passed' if summary.passed else 'failed'}\n\n"
        titles = (*map(str.capitalize, summary.verdicts), "Did not pass", "Files skipped")
        counts = (*summary.verdicts.values(), summary.stopped, summary.skipped)
        yield _format_header(*titles) + _format_row(*(f"{count:,}" for count in counts))
        keys = ", ".join(_format_code_span(str(key)) for key in self.run.settings.keyring)
        yield f"\nTrusted keys: {keys}\n"
        rows = [
            _format_row(f"{count:,}", f"`{code}`", CODES[code].meaning, CODES[code].advice)
            for code, count in summary.rank_codes()
        ]
        header = _format_header("Documents", "Code", "Meaning", "To do")
        yield from _format_section("Documents by finding", header, rows, len(rows))
        header = _format_header("Document", "Kind", "Verdict", "First finding")
        for level, rows in self._rows.items():
            yield from _format_section(_HEADINGS[level], header, rows, self._level_counts[level])
        names = summary.skipped_names[:MAX_TABLE_ROWS]
        rows = [_format_row(_format_code_span(name)) for name in names]
        yield from _format_section("Skipped", _format_header("File"), rows, summary.skipped)


def _format_command(
    level: str, lines: list[str], title: str = "pith-verify", **properties: str
) -> str:
    pairs = ",".join(
        f"{name}={escape_control_characters(text).translate(_PROPERTY_ESCAPES)}"
        for name, text in (properties | {"title": title}).items()
    )
    message = "\n".join(map(_sanitize_text, lines)).translate(_MESSAGE_ESCAPES)
    return f"::{level} {pairs}::{message}\n"


def _sanitize_text(text: str) -> str:
    return escape_control_characters(truncate_text(text, _MAX_TEXT_LENGTH))


def _format_code_span(text: str) -> str:
    """Return `text` as a code span, where GitHub does not expand URLs, @names and :emoji:."""
    return f"`{_sanitize_text(text).translate(_CODE_SPAN_ESCAPES)}`"


def _format_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def _format_header(*titles: str) -> str:
    return _format_row(*titles) + _format_row(*["---"] * len(titles))


def _format_section(heading: str, header: str, rows: list[str], total: int) -> Iterator[str]:
    if rows:
        yield f"\n### {heading}\n\n{header}"
        yield from rows
        if total > len(rows):
            yield f"\nAnd {format_count(total - len(rows), 'other')}; `--format json` has all.\n"


def _append_job_summary(path: str, parts: Iterator[str]) -> None:
    """Append `parts` within the size limit, which earlier commands of the step count toward."""
    truncation_notice = b"\nTruncated at GitHub's size limit; `--format json` has all.\n"
    with open(path, "ab") as file:
        remaining_bytes = MAX_SUMMARY_BYTES - os.path.getsize(path) - len(truncation_notice)
        if remaining_bytes < 0:
            return
        for part in map(str.encode, parts):
            remaining_bytes -= len(part)
            if remaining_bytes < 0:
                file.write(truncation_notice)
                return
            file.write(part)
