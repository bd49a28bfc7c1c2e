"""The check that each listed paper has a verified document."""

import io
from dataclasses import replace

import pytest

from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER
from verifier import audit
from verifier.common.findings import make_finding
from verifier.corpus.paper_check import PaperCheck
from verifier.documents.result import AuditResult
from verifier.inputs.items import SkippedFile
from verifier.inputs.paper_lists import parse_paper_list
from verifier.render.papers import write_paper_summary

VERIFIED = replace(audit(REAL_BUNDLE.read_bytes()), input="bundle.json")
FAILED = VERIFIED.with_findings(make_finding("schema.invalid", "invalid"))
EARLIER_COPY = VERIFIED.with_findings(make_finding("corpus.missing-record", "absent"))
STOPPED = VERIFIED.with_findings(make_finding("corpus.rollback", "older copy"))


def run_check(text, *reports):
    """Return the finished check of the list `text`, and the reports that it appended."""
    check = PaperCheck(parse_paper_list(text, "list"))
    inputs = [SkippedFile("notes.txt"), *map(AuditResult, reports)]
    outputs = list(check.check_results(inputs))
    assert outputs[: len(inputs)] == inputs
    return check, [result.report for result in outputs[len(inputs) :]]


@pytest.mark.parametrize(
    "text",
    ["2506.17974", "2506.17974v1", REAL_NUMBER, REAL_NUMBER[-26:-18], f"{REAL_NUMBER} 2506.17974"],
)
def test_verified_document_satisfies_paper(text):
    check, missing = run_check(text, FAILED, VERIFIED, FAILED)
    assert (check.results[0].status, check.results[0].reason, missing) == ("verified", None, [])


@pytest.mark.parametrize(
    ("text", "report", "reason"),
    [
        ("2506.17975", VERIFIED, "no document has this identifier"),
        ("2506.17974v2", VERIFIED, "is for arXiv:2506.17974v1"),
        (f"{REAL_NUMBER[:-4]}AAAA", VERIFIED, f"is for {REAL_NUMBER}"),
        (f"pith:2025:{'A' * 26} 2506.17974v1", VERIFIED, f"is for {REAL_NUMBER}"),
        (f"{REAL_NUMBER} 2506.17975", VERIFIED, "is for arXiv:2506.17974v1"),
        (f"{REAL_NUMBER} 2506.17974", replace(VERIFIED, pith_number=None), "has no Pith Number"),
        ("2506.17974", EARLIER_COPY, "is an earlier copy"),
        ("2506.17974", FAILED, "bundle.json failed"),
        ("2506.17974", replace(VERIFIED, kind="proof"), "is a proof"),
        ("2506.17974", replace(VERIFIED, kind="state", signed=False), "is unsigned"),
    ],
)
def test_missing_paper_is_reported_at_its_line(text, report, reason):
    _, (missing,) = run_check(f"# papers\n{text}", report)
    (finding,) = missing.findings
    assert (missing.name, finding.code, finding.line) == ("list:2", "corpus.missing-paper", 2)
    assert reason in finding.message
    assert not missing.passed


@pytest.mark.parametrize("reports", [(VERIFIED, STOPPED), (STOPPED, VERIFIED)])
def test_stopped_document_is_not_hidden_by_another_copy(reports):
    check, missing = run_check("2506.17974", *reports)
    assert (check.results[0].status, missing) == ("stopped", [])


def test_summary_has_every_entry():
    check, _ = run_check("2506.17974\n2401.00001\nA \x1b[2J book", VERIFIED)
    write_paper_summary(check, output := io.StringIO())
    assert output.getvalue().splitlines() == [
        "verified  arXiv:2506.17974  bundle.json (bundle)",
        "missing   arXiv:2401.00001  list:2: no document has this identifier",
        "2 listed papers: 1 verified, 0 stopped, 1 missing",
        "1 entry has no arXiv paper:",
        "  list:3  A \\x1b[2J book",
    ]
    data = check.to_dict()
    assert data["summary"] == {"verified": 1, "stopped": 0, "missing": 1, "ignored": 1}
    assert [entry["document"] for entry in data["listed"]] == ["bundle.json", None]
