"""Proof files and `--block-headers` in `verify`, `show` and `audit_many`."""

import json
import zipfile
from hashlib import sha256

import jsonschema_rs
import pytest

from tests.helpers import timestamps
from tests.helpers.support import ROOT, SIGNER, TEST_KEY_ARGUMENTS, get_shared_path, write_document
from tests.helpers.timestamps import (
    BITCOIN,
    BLOCK_TIME,
    BUNDLE,
    HEIGHT,
    PENDING,
    RECORD_DIGEST,
    make_proof,
    make_stamped_bundle,
    write_headers,
)
from verifier import audit_many
from verifier.corpus import timestamps as corpus_timestamps
from verifier.render import get_formats
from verifier.testing import to_bytes

RAW = to_bytes(BUNDLE)
FILE_DIGEST = sha256(RAW).digest()
RECORD_PROOF = make_proof(RECORD_DIGEST, BITCOIN)
HEADERS = ("--block-headers", "headers.txt")


@pytest.fixture(autouse=True)
def run(cli, tmp_path, monkeypatch):
    """Return the command with the test key, in a directory with `mirror/b.json` and headers."""
    timestamps.allow_minimal_work(monkeypatch)
    monkeypatch.chdir(tmp_path)
    write_document(tmp_path / "mirror/b.json", RAW)
    write_headers(tmp_path / "headers.txt", RECORD_DIGEST)
    return lambda *arguments, **options: cli(*arguments, *TEST_KEY_ARGUMENTS, **options)


def list_outcomes(result):
    return [
        (entry["input"], entry["verdict"], *(finding["code"] for finding in entry["findings"]))
        for entry in result.json["documents"]
    ]


@pytest.mark.parametrize("name", ["a.ots", "b.json.ots", "c.OTS"])
@pytest.mark.parametrize("digest", [RECORD_DIGEST, FILE_DIGEST], ids=["record", "file"])
def test_proof_file_is_matched_in_any_order_in_text(run, tmp_path, name, digest):
    write_document(tmp_path / "mirror" / name, make_proof(digest, BITCOIN))
    write_headers(tmp_path / "headers.txt", digest)
    result = run("verify", "mirror", *HEADERS, "--strict", "--kind", "bundle")
    subject = "the record in mirror/b.json" if digest == RECORD_DIGEST else "mirror/b.json"
    assert result.status == 0
    assert f"    {subject} existed by {BLOCK_TIME}" in result.out


@pytest.mark.parametrize("source", ["stdin", "list", "zip"])
def test_proof_of_a_file_is_matched_in_any_source(run, tmp_path, source):
    proof = make_proof(FILE_DIGEST, PENDING)
    write_document(tmp_path / "mirror/a.ots", proof)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.ots", proof)
        archive.writestr("b.json", RAW)
    arguments, stdin = {
        "stdin": (["-", "mirror/a.ots"], RAW),
        "list": (["--files-from", "-"], b"mirror\n"),
        "zip": (["a.zip"], b""),
    }[source]
    result = run("verify", *arguments, stdin=stdin)
    assert (result.status, "warning timestamp.pending" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("proof", "code"),
    [(RECORD_PROOF, "timestamp.contradicted"), (RECORD_PROOF[:-1], "input.unreadable")],
    ids=["false", "truncated"],
)
def test_bad_proof_file_fails_and_its_document_does_not(run, tmp_path, proof, code):
    write_document(tmp_path / "mirror/a.ots", proof)
    write_headers(tmp_path / "headers.txt", bytes(32))
    result = run("verify", "mirror", *HEADERS, "--format", "json")
    assert result.status == 1
    assert list_outcomes(result) == [
        ("mirror/b.json", "verified"),
        ("mirror/a.ots", "failed", code),
    ]
    assert result.json["policy"]["block_headers"] == "headers.txt"
    schema = json.loads((ROOT / "schemas/report.schema.json").read_bytes())
    jsonschema_rs.validate(schema, result.json)


def test_proof_of_nothing_is_skipped(run, tmp_path):
    write_document(tmp_path / "mirror/a.ots", make_proof(bytes(32), BITCOIN))
    write_document(tmp_path / "mirror/c.ots", RECORD_PROOF[:40])
    result = run("verify", "mirror", *HEADERS)
    assert (result.status, "2 other files skipped" in result.out) == (0, True)
    assert run("verify", "mirror/a.ots").status == 2
    assert run("verify", "mirror/c.ots").status == 1


@pytest.mark.parametrize(("name", "suffix"), [("a.json", b""), ("a.ots", RAW)], ids=["name", "end"])
def test_proof_cannot_replace_or_hide_a_document(run, tmp_path, name, suffix):
    write_document(tmp_path / "mirror" / name, make_proof(bytes(32), BITCOIN) + suffix)
    assert run("verify", "mirror").status == 1


def test_deleted_record_is_not_stamped(run, tmp_path):
    write_document(tmp_path / "new/a.ots", RECORD_PROOF)
    result = run("verify", "new", "--baseline", "mirror", "--format", "json")
    assert list_outcomes(result) == [("mirror/b.json", "missing", "corpus.missing-record")]


def test_every_format_reports_a_proof_file(run, tmp_path):
    write_document(tmp_path / "mirror/a.ots", make_proof(RECORD_DIGEST, PENDING))
    for command in ("verify", "show"):
        for format_name in get_formats(command):
            result = run(command, "mirror", "--format", format_name)
            assert (result.status, "timestamp.pending" in result.out) == (0, True), format_name


def test_show_prints_a_date_only_if_confirmed(run, tmp_path):
    write_document(tmp_path / "a.ots", RECORD_PROOF)
    write_document(tmp_path / "a.json", make_stamped_bundle(RECORD_PROOF))
    root = timestamps.compute_merkle_root(RECORD_DIGEST)[::-1].hex()
    for name in ("a.ots", "a.json"):
        confirmed, unconfirmed = run("show", name, *HEADERS), run("show", name)
        assert (confirmed.status, unconfirmed.status) == (0, 1 if name == "a.ots" else 0)
        assert (BLOCK_TIME in confirmed.out, BLOCK_TIME in unconfirmed.out) == (True, False)
        section = run("show", name, "--format", "json").json["documents"][0]["sections"][-1]
        values = {field["value"] for entry in section["entries"] for field in entry["fields"]}
        assert {RECORD_DIGEST.hex(), root, str(HEIGHT), "unconfirmed"} <= values


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("pending.ots", *HEADERS), 1),
        (("anchored.ots",), 1),
        (("anchored.ots", "pending.ots", *HEADERS), 1),
        (("anchored.ots", *HEADERS), 0),
        (("pending.ots", "--warn-on", "timestamp"), 0),
        (("pending.ots", "mirror"), 0),
        (("anchored.ots", *HEADERS, "--expect", "2501.99999"), 2),
        (("anchored.ots", "mirror", "--expect", "2501.99999"), 0),
    ],
)
def test_show_without_a_document_passes_only_confirmed_proofs(run, tmp_path, arguments, status):
    write_document(tmp_path / "pending.ots", make_proof(RECORD_DIGEST, PENDING))
    write_document(tmp_path / "anchored.ots", RECORD_PROOF)
    result = run("show", *arguments)
    assert (result.status, RECORD_DIGEST.hex() in result.out) == (status, status != 2)


@pytest.mark.parametrize(("name", "status"), [("hello-world", 0), ("bad-stamp", 1)])
def test_show_public_examples(run, name, status):
    directory = get_shared_path("conformance/opentimestamps")
    headers = directory / "block-headers.txt"
    result = run("show", directory / f"{name}.txt.ots", "--block-headers", headers)
    assert (result.status, "2015-05-28" in result.out) == (status, status == 0)


def test_headers_file_is_not_overwritten(run):
    for command in ("verify", "show"):
        assert run(command, "mirror", *HEADERS, "-o", "headers.txt").status == 2


def test_commands_without_the_extra(run, tmp_path, monkeypatch):
    write_document(tmp_path / "mirror/a.ots", RECORD_PROOF)
    timestamps.uninstall_library(monkeypatch)
    for command in ("verify", "show"):
        assert "1 other file skipped" in run(command, "mirror").out
    for arguments, status in (
        (("verify", "mirror", *HEADERS), 2),
        (("show", "mirror/a.ots"), 2),
        (("verify", "mirror/a.ots"), 1),
    ):
        result = run(*arguments)
        assert result.status == status
        assert "pip install opentimestamps" in result.out + result.err


def test_store_cache_depends_on_the_headers_and_the_extra(run, tmp_path, monkeypatch):
    def list_codes(*options):
        result = run("verify", "mirror", "--store", "store.db", "--format", "json", *options)
        return list_outcomes(result)[0][2:]

    write_document(tmp_path / "mirror/b.json", make_stamped_bundle(RECORD_PROOF))
    assert list_codes() == ("timestamp.unconfirmed",)
    assert list_codes(*HEADERS) == list_codes(*HEADERS) == ("timestamp.confirmed",)
    write_headers(tmp_path / "headers.txt", bytes(32))
    assert list_codes(*HEADERS) == ("timestamp.contradicted",)
    assert list_codes() == ("timestamp.unconfirmed",)
    timestamps.uninstall_library(monkeypatch)
    assert list_codes() == ("bundle.timestamps-unchecked",)


def test_audit_many_takes_headers_in_workers(monkeypatch):
    monkeypatch.setattr(corpus_timestamps, "_SUBJECT_BATCH_SIZE", 2)
    inputs = [RAW, ("a.ots", RECORD_PROOF), to_bytes(make_stamped_bundle(RECORD_PROOF))]
    reports = list(audit_many(inputs, keys=SIGNER.key, block_headers="headers.txt", jobs=2))
    assert [report.checks.get("timestamps") for report in reports] == [None, "ok", "ok"]
