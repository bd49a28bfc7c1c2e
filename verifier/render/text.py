"""The `verify` report as text: a checklist for one document; failures and totals for many."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

from verifier.common.codes import CODES
from verifier.common.findings import Finding, format_finding_location
from verifier.common.text import escape_control_characters, format_count, format_truncated_list
from verifier.core.keys import PITH_KEY
from verifier.core.policy import is_missing_entry
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.render import wording
from verifier.render.run import Renderer, RunOptions, Summary, combine_findings

_MAX_FINDINGS_PER_CODE = 3
_MAX_SIMILAR_FAILURES = 10
_MAX_WARNED_DOCUMENTS = 50
_MAX_STOPPING_NOTES = 20
_MAX_CHANGED_DOCUMENTS = 50
_MAX_DATED_DOCUMENTS = 50
_CONFIRMED_CODE = "timestamp.confirmed"
_CHANGE_CODES = ("corpus.changed", "corpus.earlier-build")
_RED, _GREEN, _YELLOW, _DIM = "1;31", "1;32", "1;33", "2"
_COLORS = {
    **dict.fromkeys(("failed", "error", "stopped", "missing"), _RED),
    **dict.fromkeys(("ok", "verified", "passed"), _GREEN),
    **dict.fromkeys(("partial", "warning", "unsigned"), _YELLOW),
}


def colorize_text(text: str, color: bool, status: str | None = None) -> str:
    """Return `text`, if `color` in the ANSI color of `status` (default: the word in `text`)."""
    if not color:
        return text
    return f"\x1b[{_COLORS.get(status or text.strip().lower(), _DIM)}m{text}\x1b[0m"


def format_findings(findings: list[Finding], *, color: bool, advice: bool) -> Iterator[str]:
    """Yield escaped lines for the first `findings` of each code; with next steps if `advice`."""
    omitted_counts = Counter(finding.code for finding in findings)
    shown_counts: Counter[str] = Counter()
    shown_advice = set()
    for finding, *duplicates in _group_by_message(findings):
        code = finding.code
        shown_counts[code] += code not in wording.ALWAYS_SHOWN_CODES
        if shown_counts[code] > _MAX_FINDINGS_PER_CODE:
            continue
        omitted_counts[code] -= 1 + len(duplicates)
        location = escape_control_characters(format_finding_location(finding))
        yield f"  {colorize_text(finding.severity, color)} {code}{location and f' at {location}'}"
        yield f"    {escape_control_characters(finding.problem)}"
        for label, value in (("expected", finding.expected), ("actual  ", finding.actual)):
            if value is not None:
                yield f"    {label}  {escape_control_characters(value)}"
        if duplicates:
            locations = format_truncated_list([*map(format_finding_location, duplicates)])
            yield f"    also at   {escape_control_characters(locations)}"
        if shown_counts[code] == _MAX_FINDINGS_PER_CODE and omitted_counts[code]:
            yield f"    and {omitted_counts[code]:,} more like it; --format json has all"
        if advice and finding.severity != "note" and finding.advice not in shown_advice:
            shown_advice.add(finding.advice)
            yield f"    to do     {finding.advice}"


def _group_by_message(findings: list[Finding]) -> Iterable[list[Finding]]:
    """Group the `findings` that have the same code and message at several JSON Pointers."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        is_separate = finding.code in wording.ALWAYS_SHOWN_CODES or not finding.pointer
        key = index if is_separate else (finding.code, finding.problem)
        groups.setdefault(key, []).append(finding)
    return groups.values()


class TextRenderer(Renderer):
    """Defers the first document, since the layout depends on whether a second one follows."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._document_count = self._warned_count = self._omitted_count = 0
        self._partly_signed_count = self._changed_count = self._dated_count = 0
        self._stop_counts: Counter[str] = Counter()
        self._deferred: tuple[AuditResult, list[Finding]] | None = None

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Write an entry for `result` if it has `stops`, warnings or changes."""
        report = result.report
        self._document_count += 1
        if report.kind == "record" and report.verdict == "verified" and report.unauthenticated:
            self._partly_signed_count += 1
        if self._document_count == 1 and not is_missing_entry(report):
            self._deferred = result, stops
            return
        if self._deferred:
            self._write_entry(self._deferred[0].report, self._deferred[1])
            self._deferred = None
        if stops or report.findings:
            self._write_entry(report, stops)

    def finish(self, summary: Summary) -> None:
        """Write the skipped files, then the only document's checklist or the `summary`."""
        lines = [f"skipped {escape_control_characters(name)}" for name in summary.skipped_names]
        if unnamed_count := summary.skipped - len(summary.skipped_names):
            lines.append(f"and {unnamed_count:,} more; --list-skipped names all")
        if baseline := self.run.baseline:
            counts = f"{format_count(baseline.compared_count, 'verified document')} compared"
            if baseline.failed_count:
                counts += f"; {baseline.failed_count:,} failed and not compared"
            lines.append(f"Baseline {escape_control_characters(baseline.name)}: {counts}")
        if self.run.paper_check:
            from verifier.render.papers import write_paper_summary

            write_paper_summary(self.run.paper_check, self.out)
        if self._deferred:
            lines += self._format_checklist(*self._deferred)
            if summary.skipped:
                lines.append(f"{format_count(summary.skipped, 'other file')} skipped")
        else:
            if lines and summary.codes:
                lines.append("")
            lines += self._format_totals(summary)
        self._write_lines(lines)

    def _write_lines(self, lines: list[str]) -> None:
        self.out.write("\n".join(lines) + "\n")
        self.out.flush()

    def _write_entry(self, report: Report, stops: list[Finding]) -> None:
        findings = [
            finding
            for finding in combine_findings(report, stops)
            if finding.severity != "note"
            or finding.code == _CONFIRMED_CODE
            or finding in stops[:_MAX_STOPPING_NOTES]
        ]
        changes = [
            finding
            for finding in report.findings
            if finding.code in _CHANGE_CODES and finding not in findings
        ]
        if not (findings or changes):
            return
        verdict = format_verdict(report.verdict, bool(stops), self.run.color)
        if is_missing := is_missing_entry(report):
            verdict = colorize_text("MISSING", self.run.color)
        elif report.kind == "timestamp" and not stops:
            verdict = colorize_text("TIMESTAMP", self.run.color)
        heading = f"{verdict} {escape_control_characters(report.name)}"
        if (changes or is_missing) and report.source:
            paper = f"{report.source}: {report.title}" if report.title else str(report.source)
            heading += f" ({escape_control_characters(paper)})"
        must_show = any(finding.code in wording.ALWAYS_SHOWN_CODES for finding in findings)
        if codes := wording.format_codes(stops):
            self._stop_counts[codes] += 1
            if self._stop_counts[codes] > _MAX_SIMILAR_FAILURES and not must_show:
                self._write_lines([f"{heading}: {codes}"])
                return
        elif findings and all(finding.code == _CONFIRMED_CODE for finding in findings):
            self._dated_count += 1
            if self._dated_count > _MAX_DATED_DOCUMENTS and not changes:
                return
        elif not findings:
            self._changed_count += 1
            if self._changed_count > _MAX_CHANGED_DOCUMENTS:
                return
        else:
            self._warned_count += 1
            if self._warned_count > _MAX_WARNED_DOCUMENTS and not must_show:
                self._omitted_count += 1
                return
        details = format_findings(findings + changes, color=self.run.color, advice=False)
        self._write_lines([heading, *details, ""])

    def _format_totals(self, summary: Summary) -> Iterator[str]:
        color = self.run.color
        if self._omitted_count:
            yield f"{self._omitted_count:,} more passed with warnings; --format json has all.\n"
        if (unlisted_count := self._changed_count - _MAX_CHANGED_DOCUMENTS) > 0:
            yield f"{unlisted_count:,} more changed; --format json has all.\n"
        if (unlisted_count := self._dated_count - _MAX_DATED_DOCUMENTS) > 0:
            yield f"{unlisted_count:,} more have a confirmed timestamp; --format json has all.\n"
        if summary.codes:
            yield "Documents by finding:"
            for code, count in summary.rank_codes():
                severity, meaning, advice = CODES[code]
                yield f"  {count:>7,}  {code} ({colorize_text(severity, color)}): {meaning}"
                if severity != "note":
                    yield f"           {advice}"
            yield ""
        if self._partly_signed_count:
            records = format_count(self._partly_signed_count, "verified record")
            yield f"In {records}, some members are not signed; --format json names them."
        if summary.address_caveat:
            yield summary.address_caveat
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in summary.verdicts.items())
        skipped = f"; {format_count(summary.skipped, 'file')} skipped" if summary.skipped else ""
        missing = f"; {summary.missing:,} missing" if summary.missing else ""
        yield f"{format_count(summary.documents, 'document')}: {counts}{missing}{skipped}"
        if summary.passed:
            warned = f", {self._warned_count:,} with warnings" if self._warned_count else ""
            if summary.equivocations:
                warned += f" ({format_count(summary.equivocations, 'equivocation')})"
            yield f"{colorize_text('PASSED', color)}: every document passed{warned}"
        else:
            cause = (
                f"{summary.stopped:,} did not pass" if summary.stopped else "no document remains"
            )
            yield f"{colorize_text('FAILED', color)}: {cause}"

    def _format_checklist(self, result: AuditResult, stops: list[Finding]) -> Iterator[str]:
        report, color = result.report, self.run.color
        for label, value in self._list_header_fields(report):
            yield f"{label:<11}{escape_control_characters(value)}"
        if report.checks:
            yield ""
        for name, status in report.checks.items():
            label = colorize_text(f"{status.replace('-', ' '):<8}", color)
            yield f"  {label} {name:<12}{wording.describe_check(result, name)}"
        if findings := combine_findings(report, stops):
            yield ""
            yield from format_findings(findings, color=color, advice=True)
        yield ""
        if report.verdict == "verified" and report.unauthenticated:
            pointers = escape_control_characters(wording.format_unauthenticated(report))
            yield f"Not covered by a signature: {pointers}"
        verdict = format_verdict(report.verdict, bool(stops), color)
        yield f"{verdict}: {wording.describe_verdict(report, stops)}"

    def _list_header_fields(self, report: Report) -> Iterator[tuple[str, str]]:
        claimed, extent = ("", "") if wording.is_genuine(report) else (" (as claimed)", ", in part")
        yield "File", report.name + ("" if report.kind == "unknown" else f" ({report.kind})")
        if report.title:
            yield "Paper", report.title
        if report.source:
            yield "" if report.title else "Paper", f"{report.source}{claimed}"
        if report.pith_number:
            yield "Number", report.pith_number + claimed
        for fingerprint in report.signed_by:
            key = self.run.settings.keyring.by_fingerprint[fingerprint]
            origin = "Pith's key" if key.raw == PITH_KEY.raw else "a key given by you"
            yield "Signed by", f"{origin}, {key}{extent}"


def format_verdict(verdict: str, is_stopped: bool, color: bool) -> str:
    """Return `verdict` in capitals, or "STOPPED (verdict)" if only the policy rejects it."""
    if is_stopped and verdict != "failed":
        return f"{colorize_text('STOPPED', color)} ({verdict})"
    return colorize_text(verdict.upper(), color)
