"""`verify --papers`."""

import gzip
import json

import jsonschema_rs
import pytest

from tests.helpers.mirrors import SUFFIX
from tests.helpers.support import ROOT, SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier.render import get_formats
from verifier.testing import make_record, to_bytes

PRESENT, ABSENT = "2501.99999", "2502.11111"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Return a function that verifies `mirror`, which has one paper and the given list."""
    monkeypatch.chdir(tmp_path)
    write_document(tmp_path / "mirror/a.json", SIGNER.bundle())

    def verify_papers(lines, *arguments):
        (tmp_path / "mirror/papers.txt").write_text("\n".join(lines))
        return cli(
            "verify", "mirror", "--papers", "mirror/papers.txt", *TEST_KEY_ARGUMENTS, *arguments
        )

    return verify_papers


@pytest.mark.parametrize("archived_day", [1, 2])
def test_summary_names_newest_bundle(run, tmp_path, archived_day):
    (tmp_path / "mirror/a.json").unlink()
    archived, current = (
        to_bytes(SIGNER.bundle(built_at=f"2026-09-0{day}T12:00:00Z")) for day in (archived_day, 2)
    )
    write_document(tmp_path / f"mirror/history/{SUFFIX}/{'0' * 64}.gz", gzip.compress(archived))
    write_document(tmp_path / f"mirror/pith/{SUFFIX}/bundle.json", current)
    (paper,) = run([PRESENT], "--format", "json").json["papers"]["listed"]
    assert paper["document"] == f"mirror/pith/{SUFFIX}/bundle.json"


def test_listed_paper_passes_with_a_summary(run):
    result = run([PRESENT])
    assert result.status == 0
    assert "1 listed paper: 1 verified, 0 stopped, 0 missing" in result.out
    assert "skipped" not in result.out


def test_missing_paper_stops_the_run_unless_exempted(run):
    result = run([PRESENT, ABSENT], "--format", "json")
    assert result.status == 1
    assert [entry["status"] for entry in result.json["papers"]["listed"]] == ["verified", "missing"]
    assert result.json["documents"][1]["stopped_by"] == ["corpus.missing-paper"]
    assert result.json["policy"]["papers"] == ["mirror/papers.txt"]
    schema = json.loads((ROOT / "schemas/report.schema.json").read_bytes())
    jsonschema_rs.validate(schema, result.json)
    exempted = run([PRESENT, ABSENT], "--warn-on", "corpus.missing-paper")
    assert (exempted.status, "MISSING mirror/papers.txt:2" in exempted.out) == (0, True)


@pytest.mark.parametrize("option", ["--papers=list.txt", "--baseline=old"])
@pytest.mark.parametrize("is_exempt", [False, True])
def test_absent_document_has_verdict_missing(run, tmp_path, option, is_exempt):
    write_document(tmp_path / "old/b.json", SIGNER.bundle(make_record(ABSENT)))
    write_document(tmp_path / "list.txt", ABSENT.encode())
    arguments = [option, *["--warn-on=corpus.missing"] * is_exempt]
    entry = run([PRESENT], *arguments, "--format=json").json["documents"][1]
    assert (entry["verdict"], entry["passed"]) == ("missing", is_exempt)
    assert "verdict missing" in run([PRESENT], *arguments, "--format=junit").out


def test_every_format_names_missing_and_ignored_entries(run):
    for format_name in get_formats("verify"):
        result = run([PRESENT, ABSENT, "10.1000/journal"], "--format", format_name)
        assert (result.status, ABSENT in result.out) == (1, True), format_name
        assert (result.out + result.err).count("10.1000/journal") == 1, format_name


def test_earlier_copy_does_not_count(run, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "mirror/a.json").rename(tmp_path / "old/a.json")
    result = run([PRESENT], "--baseline", "old", "--format", "json")
    assert (result.status, result.json["papers"]["summary"]["missing"]) == (1, 1)


def test_stored_copy_does_not_count(run, tmp_path):
    assert run([PRESENT], "--store", "store.db").status == 0
    (tmp_path / "mirror/a.json").unlink()
    result = run([PRESENT], "--store", "store.db", "--format", "json")
    assert (result.status, result.json["papers"]["summary"]["missing"]) == (1, 1)


def test_list_is_not_overwritten(run):
    assert run([PRESENT], "-o", "mirror/papers.txt").status == 2
