"""`pith-verify citations`, on synthetic pages."""

import csv
import gzip
import io
import shutil

import pytest

from tests.helpers.support import ROOT, is_schema_valid_reference, write_document
from verifier.citations.audit import audit_citations
from verifier.testing.ledgers import Citation, make_ledger, write_ledger

LEDGER = ROOT / "vectors/synthetic/ledger.txt"
FORMATS = ("text", "json", "csv")


@pytest.fixture
def truncated_path(tmp_path):
    return write_document(tmp_path / "cut.txt", LEDGER.read_bytes()[:2000])


def make_page(*outbound):
    return write_ledger(make_ledger(outbound))


def parse_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


@pytest.mark.parametrize("name", FORMATS)
def test_exit_statuses(cli, truncated_path, tmp_path, name):
    def get_status(*arguments):
        return cli("citations", "--format", name, *arguments).status

    assert get_status(LEDGER) == 0
    assert (
        get_status(LEDGER, "--strict")
        == get_status(LEDGER, truncated_path)
        == get_status(truncated_path, LEDGER)
        == 1
    )
    assert get_status("-") == 1
    assert get_status(truncated_path, tmp_path / "absent.txt") == get_status() == 2


@pytest.mark.parametrize("name", [*FORMATS, "html"])
def test_fail_on_stops_a_possible_retraction(cli, truncated_path, name):
    code = "citation.standing-unknown"
    page = make_page(Citation("A", notice="Retracted."))

    def run_citations(*arguments):
        return cli("citations", "-", "--format", name, *arguments, stdin=page)

    assert run_citations().status == run_citations("--fail-on", "citation.unchecked").status == 0
    outcome = run_citations(
        "--fail-on", f"citation.unlisted, {code}", "--fail-on", "citation.stale"
    )
    assert outcome.status == 1
    expected = {"json": f'"stopped_by":["{code}"]', "html": "stopped (unsigned)"}
    assert expected.get(name, f"stopped by {code}") in (outcome.out + outcome.err).lower()
    assert run_citations("--strict", "--fail-on", code, "--warn-on", code).status == 0
    assert run_citations(truncated_path, "--warn-on", "citation.").status == 1
    assert run_citations("--fail-on", "retraction")[:2] == (2, "")


def test_cross_page_finding_stops_its_page_once(cli, tmp_path):
    unresolved = make_page(Citation("A", "unresolved"), Citation("B", "unresolved"))
    paths = (
        write_document(tmp_path / "a", unresolved),
        write_document(tmp_path / "b", make_page(*map(Citation, "AB"))),
    )
    for fail_on in ("citation.resolved", "citation.resolved,citation.unchecked"):
        outcome = cli("citations", *paths, "--fail-on", fail_on)
        assert outcome.status == 1
        assert "1 of 2 pages did not pass" in outcome.out


def test_skipped_files_past_the_limit_are_counted(cli, tmp_path):
    write_document(tmp_path / "page.txt", LEDGER.read_bytes())
    for index in range(7):
        write_document(tmp_path / f"{index}.jsonl", b'{"a":1}\n{"a":2}\n')
    message = cli("citations", tmp_path).err
    assert "7 files skipped" in message
    assert message.endswith("4.jsonl and 2 more\n")


def test_strict_lets_a_note_pass(cli):
    outcome = cli("citations", "-", "--strict", stdin=make_page(Citation("A", reference=2)))
    assert outcome.status == 0
    assert "note citation.numbering-gap" in outcome.out


def test_text_shows_claimed_and_recomputed_counts(cli):
    lines = [" ".join(line.split()) for line in cli("citations", LEDGER).out.splitlines()]
    assert "standing notices 6 of 6 4 of 6 checked" in lines
    assert "7060b57e line 71, 052f680d line 113" in lines


def test_repeated_findings_are_grouped(cli):
    page = make_page(*[Citation("A", "unresolved")] * 500)
    out = cli("citations", "-", stdin=page).out
    assert "citation.unchecked (500)" in out
    assert len(out.splitlines()) < 30


def test_unknown_standing_lines_come_first_and_in_full(cli, truncated_path):
    notices = [f"Retracted {number}: {'for a long reason ' * 30}END" for number in range(9)]
    page = make_page(*(Citation(f"W{n}", notice=notice) for n, notice in enumerate(notices)))
    out = cli("citations", truncated_path, "-", stdin=page).out
    assert all(notice in out[: out.index("FAILED")] for notice in notices)
    outcome = cli("citations", "-", "--format", "csv", stdin=page)
    assert [row["standing_text"] for row in parse_rows(outcome.out)] == notices
    assert all(notice in outcome.err for notice in notices)


@pytest.mark.parametrize("name", FORMATS)
def test_control_characters_are_escaped(cli, name):
    control_text = "\x1b[2J\u202e##[error]"
    cited = [
        Citation(control_text, notice=control_text),
        Citation(control_text),
        Citation(f"{control_text} (e.g"),
    ]
    page = write_ledger(make_ledger(cited, title=control_text))
    outcome = cli("citations", "-", "--format", name, stdin=page)
    assert outcome.status == 0
    assert not any(sequence in outcome.out + outcome.err for sequence in ("\x1b", "\u202e", "##["))


def test_json_matches_schema_and_python_result(cli, truncated_path):
    export = cli("citations", LEDGER, truncated_path, "--format", "json").json
    assert is_schema_valid_reference("citations", export)
    audit = audit_citations(
        LEDGER.read_bytes(), truncated_path.read_bytes(), names=[str(LEDGER), str(truncated_path)]
    )
    assert export == export | audit.to_dict()
    valid_page, failed_page = export["pages"]
    assert valid_page["findings"][0]["observation"] == valid_page["ledger"]["observations"][1]["id"]
    assert (failed_page["verdict"], failed_page["ledger"]) == ("failed", None)
    del valid_page["ledger"]["observations"][0]["standing"]
    assert not is_schema_valid_reference("citations", export)


def test_csv_has_bom_and_crlf(cli, tmp_path):
    outcome = cli("citations", LEDGER, "--format", "csv", "-o", tmp_path / "out.csv")
    raw = (tmp_path / "out.csv").read_bytes()
    assert "PASSED" in outcome.out
    assert raw.startswith(b"\xef\xbb\xbfpaper,")
    assert raw.count(b"\r\n") == raw.count(b"\n") == 7
    row = parse_rows(raw.decode())[1]
    assert (row["paper"], row["findings"]) == ("arXiv:2501.99999v1", "citation.unchecked")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(1)", "\uff1d1+1"])
def test_no_cell_becomes_a_formula(cli, text):
    cited = [Citation(text, method=text, notice=text), Citation(f"a;{text}")]
    page = write_ledger(make_ledger(cited, title=text))
    first, second = parse_rows(cli("citations", "-", "--format", "csv", stdin=page).out)
    cells = {first[name] for name in ("paper_title", "label", "method", "standing_text")}
    assert (cells, second["label"]) == ({f"'{text}"}, f"a;'{text}")


def test_csv_reports_parse_errors_on_stderr(cli, truncated_path):
    outcome = cli("citations", truncated_path, "--format", "csv")
    assert parse_rows(outcome.out) == []
    assert "citation.truncated" in outcome.err


def test_output_never_replaces_a_page(cli, truncated_path):
    before = truncated_path.read_bytes()
    assert cli("citations", truncated_path, "-o", truncated_path).status == 2
    assert cli("citations", "-o", truncated_path, LEDGER).status == 2
    assert truncated_path.read_bytes() == before


def test_directory_pages_are_deduplicated_and_skipped_files_named(cli, tmp_path):
    page = write_document(tmp_path / "deep/er/page", LEDGER.read_bytes())
    write_document(tmp_path / "bundle.json", {"bundle_type": "x"})
    write_document(tmp_path / "notes.txt", b"About each Paper Citation Record here.")
    outcome = cli("citations", tmp_path, page, "--format", "json")
    assert outcome.status == 0
    assert [entry["input"] for entry in outcome.json["pages"]] == [str(page)]
    assert all(text in outcome.err for text in ("2 files skipped", "bundle.json", "notes.txt"))


def test_damaged_page_in_directory_fails(cli, truncated_path, tmp_path):
    write_document(tmp_path / "whole.txt", LEDGER.read_bytes())
    outcome = cli("citations", tmp_path)
    assert outcome.status == 1
    assert "1 of 2 pages did not pass" in outcome.out


def test_directory_without_pages_or_with_dangling_link_is_rejected(cli, tmp_path):
    assert "holds no Paper Citation Record" in cli("citations", LEDGER, tmp_path).err
    write_document(tmp_path / "whole.txt", LEDGER.read_bytes())
    (tmp_path / "gone.txt").symlink_to("nowhere")
    assert cli("citations", tmp_path)[:2] == (2, "")


def test_a_compressed_page_is_read(cli, tmp_path):
    compressed = gzip.compress(LEDGER.read_bytes())
    plain = cli("citations", LEDGER, "--format", "csv").out
    assert cli("citations", write_document(tmp_path / "p.gz", compressed), "--format", "csv")[
        :2
    ] == (
        0,
        plain,
    )
    assert cli("citations", "-", "--format", "csv", stdin=compressed)[:2] == (0, plain)
    assert cli("citations", "-", stdin=compressed[:-20])[:2] == (2, "")


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_archive_is_read_like_a_directory(cli, tmp_path, archive_format):
    write_document(tmp_path / "in/cut.txt", LEDGER.read_bytes()[:2000])
    write_document(tmp_path / "in/whole.txt", LEDGER.read_bytes())
    write_document(tmp_path / "in/bundle.json", {"bundle_type": "x"})
    archive = shutil.make_archive(tmp_path / "pages", archive_format, tmp_path / "in")
    outcome = cli("citations", archive, "--format", "json")
    assert {page["input"]: page["verdict"] for page in outcome.json["pages"]} == {
        f"{archive}!/cut.txt": "failed",
        f"{archive}!/whole.txt": "unsigned",
    }
    assert (outcome.status, "1 file skipped" in outcome.err) == (1, True)
    assert cli("citations", LEDGER, "-o", archive).status == 2
