"""Pith Numbers from arXiv metadata: `number`, and `verify --arxiv-metadata`."""

import gzip
import io
import json
import zipfile
from unittest import mock

import pytest

from tests.helpers.support import (
    REAL_BUNDLE,
    REAL_NUMBER,
    RECORD,
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    get_codes,
    get_shared_path,
    read_shared_rows,
    write_document,
)
from verifier import InputError, UsageError, audit_many, number_from_arxiv, pith_number
from verifier.inputs.metadata_rows import read_metadata
from verifier.testing import make_paper, make_record, to_bytes

PAPER = make_paper()
CC_BY = "http://creativecommons.org/licenses/by/4.0/"
ARXIV_LICENSE = "http://arxiv.org/licenses/nonexclusive-distrib/1.0/"
V1 = {"version": "v1", "created": "Thu, 2 Jan 2025 03:04:05 GMT"}
V2 = {"version": "v2", "created": "Mon, 2 Feb 2026 00:00:00 GMT"}
ROW = {
    "id": "2501.99999",
    "title": PAPER["title"],
    "comments": None,
    "categories": "cs.CR",
    "license": PAPER["license"],
    "abstract": PAPER["abstract_excerpt"],
    "versions": [V1],
}
OTHER_ROW = ROW | {"id": "2501.00001"}
LINE = f"{pith_number(RECORD)}  arXiv:2501.99999v1\n"
OPTIONS = {
    "--id": "2501.99999v1",
    "--title": ROW["title"],
    "--abstract": ROW["abstract"],
    "--categories": "cs.CR",
    "--submitted-at": PAPER["submitted_at"],
    "--license": ROW["license"],
}


def encode_lines(*rows):
    return b"".join((row if isinstance(row, bytes) else to_bytes(row)) + b"\n" for row in rows)


def build_arguments(options):
    return [argument for pair in options.items() if pair[1] is not None for argument in pair]


@pytest.fixture
def run_number(cli, tmp_path):
    """The file is named like arXiv's snapshot, without a JSON Lines extension."""

    def run_number(content, *arguments):
        path = write_document(tmp_path / "arxiv-metadata-oai-snapshot.json", content)
        return cli("number", "--arxiv-metadata", path, *arguments)

    return run_number


def test_real_row_reproduces_real_number_and_confirms_bundle(cli, real):
    path = get_shared_path("real/arxiv-metadata.jsonl")
    assert cli("number", "--arxiv-metadata", path) == (
        0,
        f"{REAL_NUMBER}  arXiv:2506.17974v1\n",
        "",
    )
    computed = number_from_arxiv(*read_shared_rows("real/arxiv-metadata.jsonl"))
    assert computed[:3] == (REAL_NUMBER, real["canonical_sha256"], real["canonical_record"])
    (report,) = audit_many(REAL_BUNDLE, arxiv_metadata=path)
    assert (report.passed, report.checks["arxiv"]) == (True, "ok")


def test_real_records_are_reproduced_from_rows():
    for entry in read_shared_rows("real/records.jsonl"):
        source, metadata = (entry["canonical_record"][name] for name in ("source", "metadata"))
        row = ROW | {
            "id": source["id"],
            "license": metadata["license"] or None,
            "categories": " ".join([metadata["primary_cat"], *metadata["cross_cats_sorted"][::-1]]),
            "versions": [
                {"version": f"v{version}", "created": metadata["submitted_at"]}
                for version in range(1, source["version"] + 1)
            ],
        }
        record = number_from_arxiv(row).canonical_record
        # Only the hashes of the title and abstract are available.
        record["metadata"] |= {name: metadata[name] for name in metadata if "canon" in name}
        assert pith_number(record) == entry["pith_number"]


def make_record_with(**changes):
    return make_record(paper=make_paper(**changes))


ROWS = {
    "unchanged": ({}, RECORD),
    "wrapped and in capitals": (
        {"title": "  " + ROW["title"].upper().replace(" ", "\n  ")},
        RECORD,
    ),
    "another zone": ({"versions": [V1 | {"created": "2025-01-01T22:04:05-05:00"}]}, RECORD),
    "the latest version, at the first one's time": ({"versions": [V2, V1]}, make_record(version=2)),
    "ten is after two": ({"versions": [V1, {"version": "v10"}, V2]}, make_record(version=10)),
    "an old id": ({"id": "hep-th/9912144"}, make_record("hep-th/9912144")),
    "no license": ({"license": None}, make_record_with(license="")),
    "cross lists are sorted": (
        {"categories": "cs.CR stat.ML cs.AI"},
        make_record_with(cross_cats=["cs.AI", "stat.ML"]),
    ),
    "old id with subject class": ({"id": "Math.AG/0601001"}, make_record("math/0601001")),
    "last four-digit month": ({"id": "1412.0001"}, make_record("1412.0001")),
    "first five-digit month": ({"id": "1501.00001"}, make_record("1501.00001")),
    "commas between categories": (
        {"categories": "cs.CR, cs.AI"},
        make_record_with(cross_cats=["cs.AI"]),
    ),
    "the year of submission, not of the id": (
        {"versions": [V1 | {"created": "Tue, 31 Dec 2024 23:00:00 GMT"}]},
        make_record_with(submitted_at="2024-12-31T23:00:00Z"),
    ),
}


@pytest.mark.parametrize(("changes", "record"), ROWS.values(), ids=ROWS)
def test_row_yields_expected_record(run_number, changes, record):
    computed = number_from_arxiv(ROW | changes)
    assert (computed.canonical_record, computed.pith_number) == (record, pith_number(record))
    printed = run_number(encode_lines(ROW | changes), "--format", "jsonl").json
    assert printed == computed._asdict() | {"unconfirmed": []}


INVALID_ROWS = {
    "no title": ("/title", REMOVED, "the title must be text"),
    "a blank abstract": ("/abstract", " ", "the abstract must be text"),
    "an id that a spreadsheet made a number": ("/id", 2501.99999, "the id must be text"),
    "an id with a version": ("/id", "2501.99999v1", "a bare arXiv id"),
    "an id with a prefix": ("/id", "arXiv:2501.99999", "a bare arXiv id"),
    "no category": ("/categories", ",", "the categories must be"),
    "a license that is no text": ("/license", 0, "the license must be"),
    "no version 1": ("/versions", [V2], "the versions must be"),
    "a time without a zone": ("/versions/0/created", "2025-01-02 03:04:05", "with its zone"),
    "time without seconds": ("/versions/0/created", "2025-01-02T03:04-05:00", "to the second"),
    "version 0": ("/versions", [V1, {"version": "v0"}], "the versions must be"),
    "too few digits": ("/id", "1501.0001", "1501. and 5 digits"),
    "too many digits": ("/id", "1412.00001", "1412. and 4 digits"),
    "month 13": ("/id", "2513.00001", "a bare arXiv id"),
    "month 0": ("/id", "hep-th/9900144", "a bare arXiv id"),
    "new style before April 2007": ("/id", "0703.0001", "a bare arXiv id"),
    "old style after March 2007": ("/id", "hep-th/0704001", "a bare arXiv id"),
    "unknown archive": ("/id", "hepth/9912144", "a bare arXiv id"),
    "non-ASCII title": ("/title", "Tur\u00e1n", "with TeX"),
    "no-break space in abstract": ("/abstract", "A\u00a0B", "00A0"),
    "label without id": ("/categories", "Machine Learning", "actual Machine"),
    "unknown category": ("/categories", "cs.CR cs.ML", "actual cs.ML"),
    "id before label": ("/categories", "cs.AI Machine Learning (cs.LG)", "category ids"),
    "alias as primary": ("/categories", "math.IT cs.IT", "cs.IT before its alias"),
    "late alias as primary": ("/categories", "cs.NA", "math.NA before its alias"),
    "unknown license": ("/license", "CC BY", "URL of a license"),
    "license without host": ("/license", "http://", "URL of a license"),
    "absent license": ("/license", REMOVED, "empty if the paper has none"),
}


@pytest.mark.parametrize(("pointer", "value", "cause"), INVALID_ROWS.values(), ids=INVALID_ROWS)
def test_invalid_row_is_reported_and_other_rows_are_numbered(run_number, pointer, value, cause):
    invalid_row = edit_member(ROW, pointer, value)
    with pytest.raises(InputError, match=cause):
        number_from_arxiv(invalid_row)
    outcome = run_number(encode_lines(invalid_row, ROW, invalid_row))
    assert (outcome.status, outcome.out) == (1, LINE)
    first, last = outcome.err.splitlines()
    assert ("snapshot.json:1: " in first, "snapshot.json:3: " in last) == (True, True)
    assert cause in first


def test_invalid_row_messages_are_truncated(run_number):
    outcome = run_number(encode_lines(ROW, *[b"{"] * 100))
    assert len(outcome.err.splitlines()) == 21
    assert "80 more rows" in outcome.err


def zip_content(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("snapshot.json", content)
    return buffer.getvalue()


TWO_ROWS = encode_lines(OTHER_ROW, ROW)
FILE_ENCODINGS = {
    "CRLF and blank lines": TWO_ROWS.replace(b"\n", b"\r\n\r\n"),
    "no last line end": TWO_ROWS.strip(),
    "a BOM": TWO_ROWS.decode().encode("utf-8-sig"),
    "UTF-16": TWO_ROWS.decode().encode("utf-16"),
    "sorted keys": encode_lines(
        *(json.dumps(row, sort_keys=True).encode() for row in (OTHER_ROW, ROW))
    ),
    "a JSON list": json.dumps([OTHER_ROW, ROW], indent=2).encode(),
    "gzip": gzip.compress(TWO_ROWS),
    "zip": zip_content(TWO_ROWS),
}


@pytest.mark.parametrize("content", FILE_ENCODINGS.values(), ids=FILE_ENCODINGS)
def test_file_encoding_does_not_change_output(run_number, content):
    assert run_number(content) == run_number(TWO_ROWS)
    assert run_number(content, "2501.99999") == (0, LINE, "")


NON_METADATA_FILES = {
    "empty": (b"", "empty"),
    "bundles": (encode_lines(*[SIGNER.bundle()] * 3), "the id must be text"),
    "a web page": (b"<html>\n</html>\n", "HTML"),
    "truncated gzip": (gzip.compress(TWO_ROWS)[:-30], "truncated"),
}


@pytest.mark.parametrize(("content", "cause"), NON_METADATA_FILES.values(), ids=NON_METADATA_FILES)
def test_non_metadata_file_is_rejected_with_one_error(cli, run_number, tmp_path, content, cause):
    path = write_document(tmp_path / "rows.json", content)
    for outcome in (run_number(content), cli("verify", REAL_BUNDLE, "--arxiv-metadata", path)):
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
        assert cause in outcome.err


def test_rows_are_streamed(monkeypatch):
    stream = io.BytesIO(encode_lines(ROW) * 5000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    assert next(read_metadata(["-"])).row.record == RECORD
    assert stream.tell() < len(stream.getvalue()) / 5


@pytest.mark.parametrize(
    ("rows", "requested_id", "cause"),
    [
        ([OTHER_ROW], "2501.99999", "no row"),
        ([ROW | {"versions": [V1, V2]}], "2501.99999v1", "of arXiv:2501.99999v2 only"),
        ([OTHER_ROW, ROW | {"title": ""}], "2501.99999", "could not be read"),
    ],
    ids=["no row", "a later version", "an invalid row"],
)
def test_unresolved_id_exits_1_with_reason(run_number, rows, requested_id, cause):
    outcome = run_number(encode_lines(*rows), requested_id)
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err.splitlines()[-1]


def test_id_argument_accepts_url(run_number):
    assert run_number(TWO_ROWS, "https://arxiv.org/abs/2501.99999v1") == (0, LINE, "")


def test_paper_options_yield_number(cli):
    assert cli("number", *build_arguments(OPTIONS)) == (0, LINE, "")
    later = cli("number", *build_arguments(OPTIONS | {"--id": "2501.99999v3"}), "--format", "jsonl")
    assert later.json["canonical_record"] == make_record(version=3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"--license": None}, "also --license"),
        ({"--id": "2501.99999"}, "each version has its own number"),
        ({"--id": REAL_NUMBER}, "not an arXiv id"),
        ({"--submitted-at": "2025-01-02"}, "with its zone"),
        ({"--arxiv-metadata": "rows.jsonl"}, "not both"),
        ({"--id": "1501.0001v1"}, "5 digits"),
        ({"--id": "2513.00001v1"}, "YYMM"),
        ({"--id": "2501.99999v0"}, "versions start at v1"),
        ({"--submitted-at": "2019-01-02T03:04:05Z"}, "month of the id"),
        ({"--submitted-at": "2025-02-01T00:00:00Z"}, "month of the id"),
        ({"--title": "Title: A Paper"}, "label of arXiv's page"),
        ({"--title": "[2501.99999] A Paper"}, "label of arXiv's page"),
        ({"--abstract": "Abstract:Text"}, "label of arXiv's page"),
        ({"--title": "Tur\u00e1n"}, "with TeX"),
        ({"--abstract": "Code is at this https URL."}, "write the URL"),
        ({"--categories": "math.NA", "--submitted-at": "2019-01-02T03:04:05Z"}, "cs.NA and"),
        ({"--categories": "math.AG", "--submitted-at": "1995-01-02T03:04:05Z"}, "alg-geom and"),
    ],
)
def test_invalid_options_exit_2(cli, changes, cause):
    outcome = cli("number", *build_arguments(OPTIONS | changes))
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_output_file_never_overwrites_input(run_number, tmp_path):
    assert run_number(encode_lines(ROW), "-o", tmp_path / "numbers.txt") == (0, "", "")
    assert (tmp_path / "numbers.txt").read_text() == LINE
    assert run_number(TWO_ROWS, "-o", tmp_path / "arxiv-metadata-oai-snapshot.json").status == 2


@pytest.fixture
def audit_with_rows(tmp_path):
    def audit_with_rows(rows, document=None):
        path = write_document(tmp_path / "rows.jsonl", encode_lines(*rows))
        raw = to_bytes(document or SIGNER.bundle())
        (report,) = audit_many(raw, keys=SIGNER.key, arxiv_metadata=path)
        return report

    return audit_with_rows


MISMATCHES = {
    "title_canon_sha256": {"title": "Another Title"},
    "abstract_canon_sha256": {"abstract": "Another abstract."},
    "license": {"license": None},
    "primary_cat": {"categories": "cs.AI"},
    "cross_cats_sorted": {"categories": "cs.CR cs.AI"},
    "submitted_at": {"versions": [V2 | {"version": "v1"}]},
}


@pytest.mark.parametrize(("field", "changes"), MISMATCHES.items(), ids=MISMATCHES)
def test_verify_reports_mismatched_member(audit_with_rows, field, changes):
    report = audit_with_rows([OTHER_ROW, ROW | changes])
    (mismatch,) = report.findings
    assert (report.verdict, mismatch.code) == ("failed", "record.arxiv-mismatch")
    assert mismatch.pointer == f"/canonical_record/metadata/{field}"
    assert field in mismatch.problem


def sign_record(record):
    return {"canonical_record": record, "receipt": SIGNER.receipt(record)}


DOCUMENTS = {
    "bundle": SIGNER.bundle(),
    "state": SIGNER.bundle()["state"],
    "signed record": sign_record(RECORD),
    "bare record": RECORD,
}


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_verify_compares_every_kind_with_a_record(audit_with_rows, document):
    assert audit_with_rows([ROW], document).checks["arxiv"] == "ok"
    assert audit_with_rows([ROW | {"title": "Another"}], document).verdict == "failed"


UNCHECKED_CASES = {
    "no row": ([OTHER_ROW], "no row for arXiv:2501.99999v1", "not-run"),
    "no row, and an invalid line": ([OTHER_ROW, b"{"], "1 line of it could not be read", "not-run"),
    "a later version": ([ROW | {"versions": [V1, V2], "title": "New"}], "later version", "not-run"),
    "an invalid row": (
        [OTHER_ROW, {"title": ""} | ROW | {"title": ""}],
        "title must be",
        "not-run",
    ),
    "unknown primary category": ([ROW | {"categories": "Cryptography"}], "category ids", "partial"),
    "unknown cross category": ([ROW | {"categories": "cs.CR cs.ML"}], "category ids", "partial"),
    "unknown license": ([ROW | {"license": "CC BY"}], "URL of a license", "partial"),
    "a non-ASCII title": ([ROW | {"title": "\u00c9tude"}], "non-ASCII", "partial"),
}


@pytest.mark.parametrize(("rows", "cause", "status"), UNCHECKED_CASES.values(), ids=UNCHECKED_CASES)
def test_unchecked_record_warns_with_cause(audit_with_rows, rows, cause, status):
    report = audit_with_rows(rows)
    assert (report.passed, get_codes(report, "warning")) == (True, ["record.arxiv-unchecked"])
    assert cause in report.findings[0].problem
    assert report.checks["arxiv"] == status


def test_row_of_earlier_version_is_reported(audit_with_rows):
    report = audit_with_rows([ROW], SIGNER.bundle(make_record(version=2)))
    assert "an earlier version" in report.findings[0].problem


def test_verify_exit_status(cli, tmp_path):
    path = write_document(tmp_path / "bundle.json", SIGNER.bundle())

    def get_status(row, *arguments):
        return cli(
            "verify",
            path,
            *TEST_KEY_ARGUMENTS,
            "--arxiv-metadata",
            "-",
            *arguments,
            stdin=encode_lines(row),
        ).status

    assert (get_status(ROW, "--strict"), get_status(ROW | {"title": "Another"})) == (0, 1)
    assert (get_status(OTHER_ROW), get_status(OTHER_ROW, "--strict")) == (0, 1)
    with pytest.raises(UsageError, match="no such file"):
        list(audit_many(path, arxiv_metadata=tmp_path / "absent.jsonl"))


def test_metadata_file_is_read_once(tmp_path):
    ids = [f"2501.{index:05}" for index in range(20)]
    path = write_document(
        tmp_path / "rows.jsonl",
        encode_lines(*(ROW | {"id": arxiv_id} for arxiv_id in reversed(ids))),
    )
    bundles = [to_bytes(SIGNER.bundle(make_record(arxiv_id))) for arxiv_id in ids]
    with mock.patch("builtins.open", wraps=open) as opened:
        reports = list(audit_many(bundles, keys=SIGNER.key, arxiv_metadata=path))
    assert [report.checks["arxiv"] for report in reports] == ["ok"] * 20
    assert [call.args[0] for call in opened.call_args_list].count(str(path)) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("quant-ph cs.IT", "quant-ph cs.IT math.IT"),
        ("quant-ph math.IT", "quant-ph cs.IT math.IT"),
        ("math-ph", "math-ph math.MP"),
        ("math.ST math.NA", "math.ST cs.NA math.NA stat.TH"),
        ("cs.SY eess.SY", "cs.SY eess.SY"),
        ("CS.lg; cs.ai, cs.LG cs.AI", "cs.LG cs.AI"),
        ("Machine Learning (cs.LG)", "cs.LG"),
        (
            "Distributed, Parallel, and Cluster Computing (cs.DC); Quantum Physics (quant-ph)",
            "cs.DC quant-ph",
        ),
    ],
)
def test_categories_are_normalized(cli, audit_with_rows, text, expected):
    primary, *cross_categories = expected.split()
    record = make_record_with(primary_cat=primary, cross_cats=cross_categories)
    row = ROW | {"categories": text}
    assert number_from_arxiv(row).canonical_record == record
    outcome = cli("number", *build_arguments(OPTIONS | {"--categories": text}))
    assert outcome.out.split()[0] == pith_number(record)
    assert audit_with_rows([row], sign_record(record)).checks["arxiv"] == "ok"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://creativecommons.org/licenses/by/4.0", CC_BY),
        (" www.creativecommons.org/licenses/BY/4.0/deed.en\n", CC_BY),
        ("CC BY 4.0", CC_BY),
        ("CC-BY-4.0", CC_BY),
        ("CC0-1.0", "http://creativecommons.org/publicdomain/zero/1.0/"),
        (f"{ARXIV_LICENSE}license.html", ARXIV_LICENSE),
        ("http://arxiv.org/licenses/assumed-1991-2003/", ""),
        (" ", ""),
    ],
)
def test_license_is_normalized(text, expected):
    record = number_from_arxiv(ROW | {"license": text}).canonical_record
    assert record == make_record_with(license=expected)


def test_real_snapshot_rows_are_neither_changed_nor_rejected():
    for row in read_shared_rows("conformance/arxiv/snapshot-rows.jsonl"):
        record = number_from_arxiv(row).canonical_record
        primary, *cross_categories = row["categories"].split()
        assert record["source"]["id"] == row["id"]
        assert record["metadata"]["primary_cat"] == primary
        assert record["metadata"]["cross_cats_sorted"] == sorted(cross_categories)
        assert record["metadata"]["license"] == (row["license"] or "")


def test_row_from_before_an_alias_existed_is_unchanged():
    versions = [V1 | {"created": "2019-01-02T03:04:05Z"}]
    numbered = number_from_arxiv(ROW | {"categories": "math.NA", "versions": versions})
    assert numbered.canonical_record["metadata"]["cross_cats_sorted"] == []


@pytest.mark.parametrize(
    ("changes", "categories", "expected_code"),
    [
        ({"cross_cats": ["math.NA"]}, "cs.CR math.NA cs.NA", "record.arxiv-unchecked"),
        (
            {"primary_cat": "alg-geom", "cross_cats": ["math.AG"]},
            "math.AG",
            "record.arxiv-unchecked",
        ),
        ({"license": CC_BY.replace("http", "https")}, "cs.CR", "record.arxiv-unchecked"),
        ({"cross_cats": ["cs.IT"]}, "cs.CR cs.IT cs.AI", "record.arxiv-mismatch"),
        ({"license": "MIT"}, "cs.CR", "record.arxiv-mismatch"),
    ],
)
def test_only_alias_differences_are_warnings(audit_with_rows, changes, categories, expected_code):
    report = audit_with_rows(
        [ROW | {"categories": categories}], sign_record(make_record_with(**changes))
    )
    assert {finding.code for finding in report.findings} == {expected_code}


def test_row_with_subject_class_is_found_by_id(run_number, audit_with_rows):
    rows, record = [OTHER_ROW, ROW | {"id": "math.AG/0601001"}], make_record("math/0601001")
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    assert run_number(content, "math/0601001").out.split()[0] == pith_number(record)
    assert audit_with_rows(rows, SIGNER.bundle(record)).checks["arxiv"] == "ok"


def test_metadata_files_accumulate(run_number, tmp_path):
    path = write_document(tmp_path / "second.jsonl", encode_lines(ROW))
    outcome = run_number(encode_lines(OTHER_ROW), *["--arxiv-metadata", path] * 2)
    assert outcome == run_number(TWO_ROWS)


@pytest.mark.parametrize(
    "created",
    [
        "Thu, 2 Jan 2025 03:04:05 GMT",
        "Thu, 29 Feb 2024 23:59:59 GMT",
        "Mon, 09 Dec 1996 00:00:00 GMT",
        "Sat, 29 Feb 2025 03:04:05 GMT",
        "Thu, 0 Jan 2025 03:04:05 GMT",
        "Thu, 2 Jan 2025 24:00:00 GMT",
        "Thu, 2 Jan 2025 23:59:60 GMT",
    ],
)
def test_snapshot_time_is_parsed_like_its_numeric_zone_form(created):
    def compute_number_or_none(time):
        try:
            return number_from_arxiv(ROW | {"versions": [V1 | {"created": time}]})
        except InputError:
            return None

    numeric_zone_form = created.replace("GMT", "+0000")
    assert compute_number_or_none(created) == compute_number_or_none(numeric_zone_form)
