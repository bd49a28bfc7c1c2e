"""Sample documents for the renderers, and parsers for their output."""

import io
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from tests.helpers.archives import build_tar
from tests.helpers.support import RECORD, SIGNER
from verifier.common.findings import make_finding
from verifier.core.policy import Policy
from verifier.core.report import Report
from verifier.documents.audit import make_settings
from verifier.documents.result import AuditResult
from verifier.render import load_writer
from verifier.render.run import RunOptions, Summary
from verifier.testing import snapshot_payload, to_bytes

VALID_BUNDLE = SIGNER.bundle()
ALTERED_BUNDLE = VALID_BUNDLE | {"built_at": "2030-01-01T00:00:00Z"}
CONFLICTING_EVENTS = [SIGNER.snapshot(RECORD, snapshot_payload(RECORD, note=note)) for note in "ab"]
# Two notes with one target equivocate, but do not conflict.
_NOTES = [SIGNER.event(RECORD, "note", {"text": text}) for text in "ab"]
EQUIVOCATING_BUNDLE = SIGNER.bundle(
    RECORD, [*VALID_BUNDLE["events"], *_NOTES], built_at="2026-09-01T00:00:00Z"
)


def build_document_tar(*members):
    return build_tar([(name, to_bytes(document)) for name, document in members])


def build_json_lines(*documents):
    return b"".join(to_bytes(document) + b"\n" for document in documents)


def parse_annotations(log):
    """Return (level, properties, message) for each line that a GitHub runner executes."""
    commands = []
    for line in log.splitlines():
        if match := re.fullmatch(r"\s*::(\S+?)(?: (.*?))?::(.*)", line):
            pairs = [pair.split("=", 1) for pair in (match[2] or "").split(",") if pair]
            commands.append(
                (match[1], {name: unquote(value) for name, value in pairs}, unquote(match[3]))
            )
    return commands


def parse_sarif_results(text):
    return json.loads(text)["runs"][0]["results"]


def get_sarif_location(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def parse_junit_cases(text):
    return ElementTree.fromstring(text).findall("testsuite/testcase")


def parse_failed_names(name, text):
    """Return the names of the documents that did not pass, from `text` in the format `name`."""
    if name == "text":
        return re.findall(r"^(?:FAILED|STOPPED \(\w+\)) (.*)", text, re.MULTILINE)
    if name == "github":
        return [
            properties["file"]
            for level, properties, _ in parse_annotations(text)
            if level == "error"
        ]
    if name == "sarif":
        return list(
            {
                get_sarif_location(result)[0]: 0
                for result in parse_sarif_results(text)
                if result["level"] == "error"
            }
        )
    if name == "junit":
        return [
            case.get("name") for case in parse_junit_cases(text) if case.find("failure") is not None
        ]
    rows = json.loads(text)["documents"] if name == "json" else map(json.loads, text.splitlines())
    return [row["input"] for row in rows if "input" in row and not row["passed"]]


def parse_markdown(path):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    blocks = parser.parse(path.read_text(encoding="utf-8"))
    return blocks + [token for block in blocks for token in block.children or ()]


def render_reports(name, reports, out=None, run=None):
    """Render prebuilt `reports` or audit results in the format `name`, and return the stream."""
    out = out or io.StringIO()
    run, summary = run or RunOptions(Policy(), make_settings(SIGNER.key)), Summary()
    renderer = load_writer("verify", name)(out, run)
    for item in reports:
        result = item if isinstance(item, AuditResult) else AuditResult(item)
        report = result.report
        stops = run.policy.stops(report)
        summary.count(report, stops)
        renderer.render_document(result, stops)
    renderer.finish(summary)
    return out


def make_report(name, *codes, message="wrong"):
    findings = tuple(make_finding(code, message) for code in codes)
    return Report(name, None, "bundle", signed=True, findings=findings)
