"""The check of a document against the Pith address in its path."""

import os
import tarfile
from pathlib import Path

import pytest

from tests.helpers.integrity_cases import INTEGRITY_REPORT, make_integrity_report
from tests.helpers.runs import (
    BUNDLE,
    LEDGER,
    OTHER_BUNDLE,
    OTHER_SUFFIX,
    OWN_SUFFIX,
    SIGNED_RECORD,
    STATE,
    audit_documents,
    get_first_report,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    get_codes,
    write_document,
)
from verifier import audit_many, pith_number
from verifier.testing import to_bytes

WRONG_ADDRESS = "corpus.wrong-address"


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("address", "document"),
    [
        ("pith/{S}/bundle.json", BUNDLE),
        ("site/.well-known/pith/{S}/bundle.json", BUNDLE),
        ("pith/{S}/state.json", STATE),
        ("renamed/{S}/bundle.json", BUNDLE),
        ("pith/{S}.json", SIGNED_RECORD),
        ("pith/{S}.json", RECORD),
        ("pith/{S}/old/copy.txt", BUNDLE),
        ("PITH/{s}/bundle.json", BUNDLE),
        ("pith/pith:2025:{S}/bundle.json", BUNDLE),
        ("pith//./{S}/bundle.json", BUNDLE),
        ("pith/x/../{S}/bundle.json", BUNDLE),
        ("pith\\{S}\\bundle.json", BUNDLE),
        ("pith/{id}/bundle.json", BUNDLE),
        ("pith/{id}v1/citations.txt", LEDGER),
        (f"pith/{OWN_SUFFIX}/pith/{{S}}/bundle.json", BUNDLE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_address_of_another_paper_fails(address, document):
    own_path = address.format(S=OWN_SUFFIX, s=OWN_SUFFIX.lower(), id="2501.99999")
    wrong_path = address.format(S=OTHER_SUFFIX, s=OTHER_SUFFIX.lower(), id="2501.00001")
    reports = audit_documents({"reference.json": BUNDLE, own_path: document, wrong_path: document})
    assert reports[own_path].checks["address"] == "ok"
    assert reports[own_path].verdict != "failed"
    assert (reports[wrong_path].verdict, get_codes(reports[wrong_path], "error")) == (
        "failed",
        [WRONG_ADDRESS],
    )


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("bundle.json", SIGNED_RECORD),
        ("bundle.json.gz", STATE),
        ("Bundle.JSON.zst", SIGNED_RECORD),
        ("state.json", BUNDLE),
        ("integrity.json", BUNDLE),
        ("graph.json", BUNDLE),
        ("state.json.bz2", BUNDLE),
        ("bundle.json#2", SIGNED_RECORD),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_address_of_another_kind_fails(name, document):
    (report,) = audit_documents({f"pith/{OWN_SUFFIX}/{name}": document}).values()
    assert get_codes(report) == [WRONG_ADDRESS]
    assert "another kind" in report.findings[0].message


@pytest.mark.parametrize(
    "path", [f"{OTHER_SUFFIX}/a.json", f"mypith/{OTHER_SUFFIX}.json", "pith/records/state.json"]
)
def test_address_check_ignores_other_paths(path):
    report = audit_documents({path: BUNDLE})[path]
    assert report.passed
    assert "address" not in report.checks


@pytest.mark.parametrize(
    ("directory", "argument"),
    [
        (".", "m"),
        (".", "m.tar"),
        (".", f"m/pith/{OTHER_SUFFIX}/bundle.json"),
        ("m/pith", "."),
        (f"m/pith/{OTHER_SUFFIX}", "bundle.json"),
        ("linked", "."),
    ],
)
def test_address_check_applies_to_any_argument_form(cli, directory, argument):
    write_document(Path(f"m/pith/{OTHER_SUFFIX}/bundle.json"), BUNDLE)
    with tarfile.open("m.tar", "w") as archive:
        archive.add("m/pith", "pith")
    write_document(Path("store/bundle.json"), BUNDLE)
    os.makedirs("linked/pith")
    os.symlink("../../store", f"linked/pith/{OTHER_SUFFIX}")
    os.chdir(directory)
    status, out, _ = cli("verify", argument, *TEST_KEY_ARGUMENTS)
    assert status == 1
    assert f"error {WRONG_ADDRESS}\n" in out
    assert f"{OTHER_SUFFIX}\n    actual    {pith_number(RECORD)}\n" in out


def test_address_check_ignores_stdin_and_unnamed_bytes(cli):
    os.chdir(write_document(Path(f"pith/{OTHER_SUFFIX}/-"), BUNDLE).parent)
    assert cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=to_bytes(BUNDLE)).status == 0
    assert all(audit_many(to_bytes(BUNDLE), keys=SIGNER.key))
    assert WRONG_ADDRESS in cli("verify", ".", *TEST_KEY_ARGUMENTS).out


@pytest.mark.parametrize(
    ("number", "bundle", "status"),
    [
        (OWN_SUFFIX, BUNDLE, "ok"),
        (OTHER_SUFFIX, OTHER_BUNDLE, "failed"),
        (OTHER_SUFFIX, BUNDLE, "not-run"),
    ],
    ids=["own number", "another paper's", "unknown number"],
)
def test_address_of_unnumbered_document_is_checked_against_later_bundle(number, bundle, status):
    path = f"pith/{number}/citations.txt"
    report = audit_documents({path: LEDGER, "bundle.json": bundle})[path]
    assert report.checks["address"] == status
    assert (WRONG_ADDRESS in get_codes(report)) == (status == "failed")


@pytest.mark.parametrize("output_format", ["text", "html"])
@pytest.mark.parametrize(("number", "is_reported"), [(OWN_SUFFIX, False), (OTHER_SUFFIX, True)])
def test_summary_counts_unchecked_addresses(cli, output_format, number, is_reported):
    write_document(Path(f"pith/{number}/citations.txt"), LEDGER)
    write_document(Path("bundle.json"), BUNDLE)
    status, out, _ = cli(
        "verify", ".", *TEST_KEY_ARGUMENTS, "--allow-unsigned=citations", "--format", output_format
    )
    assert status == 0
    assert ("For 1 document that passed, the address could not be checked" in out) == is_reported


@pytest.mark.parametrize(
    ("address", "document", "status"),
    [
        ("2501.99999", INTEGRITY_REPORT, "ok"),
        ("2501.99999v2", INTEGRITY_REPORT, "ok"),
        ("2501.99999v1", INTEGRITY_REPORT, "failed"),
        ("2501.99999v1", make_integrity_report([]), "ok"),
        ("2501.00001", INTEGRITY_REPORT, "failed"),
        (OWN_SUFFIX, INTEGRITY_REPORT, "ok"),
        (OTHER_SUFFIX, INTEGRITY_REPORT, "failed"),
        (f"2501.99999/pith/{OTHER_SUFFIX}", INTEGRITY_REPORT, "failed"),
        (f"{OTHER_SUFFIX}/pith/2501.99999", INTEGRITY_REPORT, "failed"),
        ("A" * 26, INTEGRITY_REPORT, "not-run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_address_of_integrity_report_is_checked(address, document, status):
    path = f"/pith/{address}/integrity.json"
    report = get_first_report((path, document), ("a.json", BUNDLE), ("b.json", OTHER_BUNDLE))
    assert report.checks["address"] == status
    assert get_codes(report, "error") == ["corpus.wrong-address"] * (status == "failed")


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_address_kind_applies_to_compressed_file(compression):
    record = BUNDLE["events"][0]["payload"]
    (finding,) = get_first_report((f"/pith/{OWN_SUFFIX}/bundle.json{compression}", record)).findings
    assert (finding.code, finding.expected, finding.actual) == (WRONG_ADDRESS, "bundle", "record")


@pytest.mark.parametrize("path", ["/pith//{}/a.json", "/pith/./{}/a.json"])
def test_address_is_parsed_from_unnormalized_path(path):
    assert get_codes(get_first_report((path.format(OTHER_SUFFIX), BUNDLE))) == [WRONG_ADDRESS]


@pytest.mark.parametrize("name", ["a.json", "-a.json", "<a>.json"])
def test_address_includes_working_directory(name, tmp_path, monkeypatch):
    (directory := tmp_path / "pith" / OTHER_SUFFIX).mkdir(parents=True)
    monkeypatch.chdir(directory)
    assert get_codes(get_first_report((name, BUNDLE))) == [WRONG_ADDRESS]


def test_address_check_adds_no_error_for_unknown_kind():
    assert get_codes(get_first_report((f"/pith/{OWN_SUFFIX}/bundle.json", {}))) == [
        "input.unknown-kind"
    ]


def test_address_error_names_source_from_bundle():
    path = f"/pith/{OTHER_SUFFIX}/integrity.json"
    finding = get_first_report((path, INTEGRITY_REPORT), ("b.json", OTHER_BUNDLE)).findings[-1]
    assert (finding.expected, finding.actual) == ("arXiv:2501.00001v1", "arXiv:2501.99999v2")
    assert "b.json" in finding.message
