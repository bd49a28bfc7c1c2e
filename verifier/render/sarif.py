"""The `verify` report as SARIF 2.1.0, within the requirements of GitHub code scanning."""

import os
import zlib
from hashlib import sha256
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from verifier.common.codes import CODES
from verifier.common.findings import Finding
from verifier.common.text import escape_control_characters, format_count
from verifier.core.parser import JsonObject
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.render.alerts import Alert, FileLocation, Repository, build_alerts
from verifier.render.json import build_closing_members, format_json
from verifier.render.run import TOOL, Renderer, RunOptions, Summary, open_text_spool

# Code scanning rejects a whole file with more than 25,000 results, or over 10 MB when gzipped.
MAX_RESULTS = 25_000
MAX_GZIPPED_BYTES = 9_000_000

_SCHEMA_URL = "https://json.schemastore.org/sarif-2.1.0.json"
_RULE_INDEXES = {code: index for index, code in enumerate(CODES)}


class SarifRenderer(Renderer):
    """Writes each document's first error at once, and other results while the limits allow."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._repository = Repository()
        self._deferred = {level: open_text_spool(self) for level in ("error", "warning", "note")}
        self._result_count = self._written_count = self._gzipped_bytes = 0
        self._compressor = zlib.compressobj(level=1)
        tool = {"driver": TOOL | {"rules": [_build_rule(code) for code in CODES]}}
        out.write(f'{{"$schema":"{_SCHEMA_URL}","version":"2.1.0",')
        out.write(f'"runs":[{{"tool":{format_json(tool)},"results":[\n')

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Write or defer one SARIF result per code of `result` and `stops`."""
        report = result.report
        if not (stops or report.findings):
            return
        alerts = build_alerts(report, stops)
        self._result_count += len(alerts)
        if self._is_full():
            return
        location = self._repository.locate(report)
        for alert in alerts:
            line = format_json(_build_result(report, alert, location)) + "\n"
            if stops and alert is alerts[0]:
                self._write_result(line)
            else:
                self._deferred[alert.level].write(line)

    def finish(self, summary: Summary) -> None:
        """Write the deferred results that fit, then the options and `summary`."""
        for lines in self._deferred.values():
            lines.seek(0)
            while not self._is_full() and (line := lines.readline()):
                self._write_result(line)
        members = {
            "invocations": [_build_invocation(self._result_count - self._written_count)],
            "properties": self.run.to_dict() | build_closing_members(self.run, summary),
        }
        self.out.write(f"],{format_json(members)[1:]}]}}\n")

    def _is_full(self) -> bool:
        return self._written_count >= MAX_RESULTS or self._gzipped_bytes >= MAX_GZIPPED_BYTES

    def _write_result(self, line: str) -> None:
        self.out.write("," + line if self._written_count else line)
        self._written_count += 1
        self._gzipped_bytes += len(self._compressor.compress(line.encode()))


def _build_rule(code: str) -> JsonObject:
    severity, meaning, advice = CODES[code]
    return {
        "id": code,
        "name": code.title().replace(".", "").replace("-", ""),
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": f"{meaning} {advice}"},
        "help": {"text": advice},
        "defaultConfiguration": {"level": severity},
    }


def _build_artifact(location: FileLocation) -> JsonObject:
    if location.path is None:
        # Code scanning rejects a result without a file.
        return {"uri": "-", "description": {"text": "standard input"}}
    if os.path.isabs(location.path):
        return {"uri": Path(location.path).as_uri()}
    return {"uri": quote(location.path), "uriBaseId": "%SRCROOT%"}


def _build_result(report: Report, alert: Alert, location: FileLocation) -> JsonObject:
    line = location.get_line(report, alert)
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1}
    physical_location = {"artifactLocation": _build_artifact(location), "region": region}
    # Based on content, so an alert survives a moved line, and a dismissal covers no later change.
    identity = f"{location.path}\0{location.member}\0{report.sha256 or report.line}\0{alert.code}"
    fingerprint = sha256(identity.encode()).hexdigest()[:16]
    message = _escape_message(f"{report.name}: {', '.join(alert.format_lines())}")
    return {
        "ruleId": alert.code,
        "ruleIndex": _RULE_INDEXES[alert.code],
        "level": alert.level,
        "message": {"text": message},
        "locations": [{"physicalLocation": physical_location}],
        "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
    }


def _escape_message(text: str) -> str:
    """Escape links (`[a](b)`), placeholders (`{0}`) and tags, which plain text may contain."""
    text = escape_control_characters(text).replace("](", "]\\x28").replace("<", "\\x3c")
    return text.replace("{", "{{").replace("}", "}}")


def _build_invocation(omitted_count: int) -> JsonObject:
    invocation: JsonObject = {"executionSuccessful": True}
    if omitted_count:
        results = format_count(omitted_count, "result")
        text = f"{results} omitted to fit GitHub's limits; --format json has all."
        invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": text}}]
    return invocation
