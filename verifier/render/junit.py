"""The `verify` report as JUnit XML for GitLab and Jenkins: one test case per document."""

from html import escape
from shutil import copyfileobj
from typing import TextIO

from verifier.common.findings import Finding
from verifier.common.text import escape_control_characters
from verifier.core.report import get_reported_verdict
from verifier.documents.result import AuditResult
from verifier.render.alerts import build_alerts
from verifier.render.json import format_json
from verifier.render.run import TOOL, Renderer, RunOptions, Summary, open_text_spool

_MAX_LINES = 10  # Per finding code.
_SUITE_NAME = TOOL["name"]


def _escape_xml(text: str) -> str:
    # Both services interpret `[[ATTACHMENT|path]]` as a command to publish a file.
    return escape(escape_control_characters(text).replace("[[ATTACHMENT", "[\\x5bATTACHMENT"))


def _format_case(name: str, body: str = "") -> str:
    start_tag = f'<testcase classname="{_SUITE_NAME}" name="{_escape_xml(name)}"'
    return f"{start_tag}>{body}</testcase>\n" if body else f"{start_tag}/>\n"


class JunitRenderer(Renderer):
    """Writes failures first, since GitLab keeps only the first of two cases with one name."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._failures = open_text_spool(self)
        self._passes = open_text_spool(self)

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Spool a test case for `result`, which is a failure if it has `stops`."""
        report, verdict = result.report, get_reported_verdict(result.report)
        if not (stops or report.findings) and verdict == "verified":
            self._passes.write(_format_case(report.name))
            return
        alerts = build_alerts(report, stops)
        lines = [_escape_xml(line) for alert in alerts for line in alert.format_lines(_MAX_LINES)]
        text = "\n".join([f"kind {report.kind}, verdict {verdict}", *lines])
        if not stops:
            self._passes.write(_format_case(report.name, f"<system-out>{text}</system-out>"))
            return
        # GitLab shows the text and drops the attributes, so the text must be complete.
        start_tag = f'<failure type="{stops[0].code}" message="{lines[0]}">'
        advice = _escape_xml(stops[0].advice)
        self._failures.write(_format_case(report.name, f"{start_tag}{text}\n{advice}</failure>"))

    def finish(self, summary: Summary) -> None:
        """Write the totals of `summary`, the options and all test cases."""
        write = self.out.write
        skipped = summary.skipped_names if self.run.list_skipped else []
        tests = summary.documents + summary.missing + len(skipped)
        totals = f'name="{_SUITE_NAME}" tests="{tests}" failures="{summary.stopped}" errors="0"'
        write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n')
        write(f'<testsuite {totals} skipped="{len(skipped)}">\n<properties>\n')
        for name, value in self.run.to_dict().items():
            write(f'<property name="{name}" value="{_escape_xml(format_json(value))}"/>\n')
        write("</properties>\n")
        for cases in (self._failures, self._passes):
            cases.seek(0)
            copyfileobj(cases, self.out)
        for name in skipped:
            write(_format_case(name, '<skipped message="not an input"/>'))
        write("</testsuite>\n</testsuites>\n")
