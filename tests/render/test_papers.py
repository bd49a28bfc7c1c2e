"""The reports that name papers: the HTML page for many documents, and CSV."""

import csv
import io
import re

import pytest

from tests.helpers.html_reports import extract_text, get_section
from tests.helpers.report_formats import render_reports
from verifier.common.findings import make_finding
from verifier.core.number import Source
from verifier.core.report import Report

CRITICAL = make_finding("integrity.critical", "a cited work does not exist")
ERROR = make_finding("bundle.hash-mismatch", "the hash differs")


def make_report(index, *findings, **members):
    source = Source("arxiv", f"2506.{index:05}", 1)
    defaults = {"input": f"{index}.json", "sha256": "1" * 64, "kind": "bundle", "signed": True}
    members = defaults | {"source": source, "title": f"Title {index}."} | members
    return Report(**members, findings=findings)


def render_page(*reports):
    return render_reports("html", reports).getvalue()


def render_rows(*reports):
    text = render_reports("csv", reports).getvalue()
    assert text.startswith("\ufeffpaper,")
    return list(csv.DictReader(io.StringIO(text[1:])))


def test_page_leads_with_critical_findings_under_paper_title():
    integrity = make_report(300, CRITICAL, kind="integrity", title=None)
    page = render_page(integrity, *map(make_report, range(301)))
    assert re.findall('<section id="(.*?)"', page)[:3] == ["verdict", "critical", "papers"]
    critical, papers = (extract_text(get_section(page, name)) for name in ("critical", "papers"))
    assert "Title 300. arXiv:2506.00300 A cited work does not exist" in critical
    assert re.search("Documents arXiv:2506.00300 Title 300. critical finding 2 verified", papers)
    assert "And 101 more" in papers


def test_page_takes_no_content_from_failed_document():
    page = render_page(make_report(1, ERROR, CRITICAL), make_report(2))
    assert 'id="critical"' not in page
    assert "Title 1." not in page
    assert "arXiv:2506.00001 as claimed" in extract_text(get_section(page, "papers"))


def test_unsigned_critical_findings_do_not_displace_signed_one():
    unsigned = [
        make_report(index, CRITICAL, kind="integrity", signed=False) for index in range(101)
    ]
    text = extract_text(get_section(render_page(*unsigned, make_report(200, CRITICAL)), "critical"))
    assert re.findall(r"arXiv:\S+", text)[0] == "arXiv:2506.00200"
    assert text.count("in an unsigned document") == 99
    assert "And 2 more" in text


def test_page_shows_changes_and_missing_records():
    changed = make_report(1, make_finding("corpus.changed", "the verdict changed"))
    finding = make_finding("corpus.missing-record", "the baseline has this record")
    page = render_page(changed, Report("gone.json", None, findings=(finding,)))
    changes = extract_text(get_section(page, "changed"))
    assert "Title 1. arXiv:2506.00001 The verdict changed" in changes
    assert "gone.json The baseline has this record" in extract_text(get_section(page, "missing"))


def test_missing_record_is_not_reported_as_verified_document():
    missing = make_report(2, make_finding("corpus.missing-record", "the baseline has this record"))
    verdict = extract_text(get_section(render_page(make_report(1), missing), "verdict"))
    assert "1 expected document is missing" in verdict
    assert "did not pass" not in verdict
    assert 'id="missing"' in render_page(missing)
    (row,) = render_rows(missing)
    assert (row["verdict"], row["critical_findings"]) == ("missing", "")


def test_page_charts_shares_of_verdicts_and_findings():
    page = render_page(make_report(0, ERROR), *map(make_report, range(1, 4)))
    for name, expected in (("verdicts", ["75.0", "25.0"]), ("codes", ["25.0"])):
        assert re.findall(r'<rect width="(.*?)%"', get_section(page, name)) == expected


def test_csv_has_row_per_document():
    rows = render_rows(make_report(17970, CRITICAL), make_report(2, ERROR, CRITICAL))
    names = ("paper", "title", "verdict", "passed", "critical_findings", "stopped_by")
    assert [[row[name] for name in names] for row in rows] == [
        ["arXiv:2506.17970v1", "Title 17970.", "verified", "yes", "1", ""],
        ["arXiv:2506.00002v1", "", "failed", "no", "", "bundle.hash-mismatch"],
    ]
    assert rows[0]["sha256"] == f"sha256:{'1' * 64}"


@pytest.mark.parametrize(
    ("kind", "expected"), [("bundle", "0"), ("integrity", "0"), ("record", ""), ("manifest", "")]
)
def test_csv_counts_critical_findings_only_for_kinds_that_list_them(kind, expected):
    (row,) = render_rows(make_report(1, kind=kind))
    assert row["critical_findings"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("a;-1", "a;'-1"),
        ("\t=1", "\\t=1"),
        ("2506.17970", "'2506.17970"),
        ('Caf\u00e9, "b"', 'Caf\u00e9, "b"'),
    ],
)
def test_csv_keeps_text_as_text(text, expected):
    (row,) = render_rows(make_report(1, input=text, title=text))
    assert (row["input"], row["title"]) == (expected, expected)
