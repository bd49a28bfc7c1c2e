"""GitHub annotations and the job summary."""

import pytest

from tests.helpers.report_formats import (
    VALID_BUNDLE,
    make_report,
    parse_annotations,
    parse_failed_names,
    render_reports,
)
from verifier.render import github


@pytest.fixture
def summary(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


def test_github_limits_truncate_annotations_and_summary_but_not_log(summary):
    reports = [make_report(f"{index}.json", "bundle.hash-mismatch") for index in range(130)]
    log = render_reports("github", [make_report("warned.json", "key.rotated"), *reports]).getvalue()
    commands = parse_annotations(log)
    assert [level for level, *_ in commands] == ["error"] * 10 + ["notice", "warning"]
    assert "120 more" in commands[10][2]
    assert len(parse_failed_names("text", log)) == 130
    assert summary.read_text().count("| bundle | failed |") == github.MAX_TABLE_ROWS
    assert "And 30 others" in summary.read_text()


def test_github_summary_is_appended(run_verify, summary):
    summary.write_text("earlier")
    run_verify("github", ".", "--list-skipped", files={"good.json": VALID_BUNDLE, "notes.txt": b""})
    assert summary.read_text().startswith("earlier\n## pith-verify: passed\n")
    assert "| `notes.txt` |" in summary.read_text()


def test_github_summary_respects_size_limit(summary):
    reports = [
        make_report("\U000e0001" * 999, code, message="\U000e0001" * 999)
        for code in ["bundle.hash-mismatch", "key.rotated"] * 100
    ]
    render_reports("github", reports)
    assert summary.stat().st_size <= 1024 * 1024
    assert "Truncated" in summary.read_text()


def test_github_unwritable_summary_keeps_exit_status(run_verify, summary):
    summary.mkdir()
    outcome = run_verify("github", "good", files={"good": VALID_BUNDLE})
    assert outcome.status == 0
    assert "could not be written" in parse_annotations(outcome.out)[0][2]
