"""The timestamp proofs of a bundle, and the result of a proof file."""

import base64

import pytest
from opentimestamps.core import notary

from tests.helpers import timestamps
from tests.helpers.support import SIGNER, audit_value, get_codes
from tests.helpers.timestamps import (
    BITCOIN,
    BLOCK_TIME,
    CALENDAR,
    HEIGHT,
    PENDING,
    RECORD_DIGEST,
    make_header,
    make_proof,
    make_stamped_bundle,
)
from verifier import VerificationError, verify
from verifier.core.block_headers import load_block_headers
from verifier.documents.timestamps import MAX_BUNDLE_PROOFS, check_timestamp_file
from verifier.testing import to_bytes

PROOF = make_proof(RECORD_DIGEST, BITCOIN, PENDING)
BASE64 = base64.b64encode(PROOF).decode()
HEADERS = {HEIGHT: make_header(RECORD_DIGEST)}
OTHER_HEADERS = {HEIGHT: make_header(bytes(32))}
UNCHECKED = "bundle.timestamps-unchecked"


@pytest.fixture(autouse=True)
def _minimal_work(monkeypatch):
    timestamps.allow_minimal_work(monkeypatch)


@pytest.mark.parametrize(
    ("entry", "pointer"),
    [
        (BASE64, ""),
        ({"a": [1, None, "b", {"c/d": BASE64}]}, "/a/3/c~1d"),
        (base64.urlsafe_b64encode(PROOF).decode().rstrip("="), ""),
        (base64.encodebytes(PROOF).decode(), ""),
        (f"data:application/octet-stream;base64,{BASE64}", ""),
        (PROOF.hex(), ""),
        ("\u0130 0x" + PROOF.hex(" ").upper(), ""),
    ],
)
def test_proof_is_found_by_its_magic_and_confirmed(entry, pointer):
    report = audit_value(make_stamped_bundle(entry), block_headers=HEADERS)
    (finding,) = report.findings
    assert (finding.code, finding.pointer) == (
        "timestamp.confirmed",
        f"/timestamp_proofs/0{pointer}",
    )
    assert f"the record existed by {BLOCK_TIME}" in finding.message
    assert (report.verdict, report.checks["timestamps"]) == ("verified", "ok")


@pytest.mark.parametrize(
    ("entry", "code", "text"),
    [
        (
            make_proof(RECORD_DIGEST, notary.BitcoinBlockHeaderAttestation(7), PENDING),
            "timestamp.unconfirmed",
            f"7 with Merkle root {timestamps.compute_merkle_root(RECORD_DIGEST)[::-1].hex()}",
        ),
        (make_proof(RECORD_DIGEST, PENDING), "timestamp.pending", CALENDAR),
        (
            make_proof(RECORD_DIGEST, notary.LitecoinBlockHeaderAttestation(HEIGHT)),
            "timestamp.unconfirmed",
            "cannot check Litecoin",
        ),
        (make_proof(bytes(32), BITCOIN), "timestamp.unrelated", "actual " + "00" * 32),
        (PROOF[:-1], UNCHECKED, "truncated"),
        (BASE64 + "!", UNCHECKED, "not valid base64"),
        (PROOF.hex() + "0", UNCHECKED, "not valid base64"),
        (PROOF + bytes(200_000), UNCHECKED, "larger than"),
        ({"time": BLOCK_TIME}, UNCHECKED, "1 timestamp proof not checked: no OpenTimestamps"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_entry_without_a_time_is_a_warning_beside_a_confirmed_one(entry, code, text):
    report = audit_value(make_stamped_bundle(PROOF, entry), block_headers=HEADERS)
    assert get_codes(report) == ["timestamp.confirmed", code]
    warning = report.findings[1]
    assert (warning.severity, report.checks["timestamps"]) == ("warning", "partial")
    assert text in warning.message
    assert BLOCK_TIME not in warning.message
    assert report.passed


def test_contradicted_proof_fails_the_bundle():
    bundle = make_stamped_bundle(PROOF)
    report = audit_value(bundle, block_headers=OTHER_HEADERS)
    assert (report.verdict, get_codes(report)) == ("failed", ["timestamp.contradicted"])
    with pytest.raises(VerificationError, match=r"timestamp\.contradicted"):
        verify(to_bytes(bundle), keys=SIGNER.key, block_headers=OTHER_HEADERS)


def test_failed_bundle_gets_no_time():
    report = audit_value(make_stamped_bundle(PROOF), keys=None, block_headers=HEADERS)
    assert set(get_codes(report)) == {"key.untrusted", UNCHECKED}


def test_proofs_past_the_limit_are_unchecked():
    report = audit_value(make_stamped_bundle([BASE64] * (MAX_BUNDLE_PROOFS + 1), PROOF))
    assert get_codes(report) == ["timestamp.unconfirmed"] * MAX_BUNDLE_PROOFS + [UNCHECKED]
    assert report.findings[-1].message == "2 timestamp proofs not checked: the limit is 32 proofs"


def test_nothing_is_checked_without_the_extra(monkeypatch):
    timestamps.uninstall_library(monkeypatch)
    bundle_report = audit_value(make_stamped_bundle(PROOF))
    file_report = check_timestamp_file(PROOF, "a.ots", {}, None).report
    assert (bundle_report.verdict, get_codes(bundle_report)) == ("verified", [UNCHECKED])
    assert file_report.verdict == "failed"
    for report in (bundle_report, file_report):
        assert report.findings[0].message.endswith("pip install opentimestamps")


def test_proof_file_is_unsigned_and_passes():
    report = check_timestamp_file(PROOF, "a.ots", {}, None).report
    assert (report.kind, report.verdict, report.passed) == ("timestamp", "unsigned", True)
    assert (report.checks, report.unauthenticated) == ({"timestamps": "partial"}, ("",))
    assert f"no time for the digest {RECORD_DIGEST.hex()}" in report.findings[0].message


def test_bundle_without_proof_of_its_record_has_no_timestamps_check():
    report = audit_value(make_stamped_bundle(make_proof(bytes(32), BITCOIN)))
    assert (get_codes(report), report.checks.get("timestamps")) == (["timestamp.unrelated"], None)


@pytest.mark.parametrize(
    ("raw", "headers", "verdict", "code"),
    [
        (PROOF, HEADERS, "unsigned", "timestamp.confirmed"),
        (PROOF, OTHER_HEADERS, "failed", "timestamp.contradicted"),
        (PROOF[:-1], HEADERS, "failed", "input.unreadable"),
    ],
    ids=["confirmed", "contradicted", "truncated"],
)
def test_proof_file_is_compared_with_headers(raw, headers, verdict, code):
    report = check_timestamp_file(raw, "a.ots", load_block_headers(headers), None).report
    assert (report.kind, report.verdict, get_codes(report)) == ("timestamp", verdict, [code])
    assert report.unauthenticated == ("",)


def test_contradicted_proof_after_invalid_proof_in_one_entry_fails():
    report = audit_value(make_stamped_bundle([BASE64 + "!", BASE64]), block_headers=OTHER_HEADERS)
    assert (report.verdict, get_codes(report)) == ("failed", [UNCHECKED, "timestamp.contradicted"])


@pytest.mark.parametrize("text", [BASE64, PROOF.hex()], ids=["base64", "hex"])
def test_two_proofs_in_one_string_are_unchecked(text):
    assert get_codes(audit_value(make_stamped_bundle(text * 2), block_headers=HEADERS)) == [
        UNCHECKED
    ]


@pytest.mark.parametrize("suffix", ["", "a", "aa"])
def test_unpadded_base64_of_any_length_is_decoded(suffix):
    proof = make_proof(RECORD_DIGEST, notary.PendingAttestation(CALENDAR + suffix))
    bundle = make_stamped_bundle(base64.b64encode(proof).decode().rstrip("="))
    assert get_codes(audit_value(bundle)) == ["timestamp.pending"]
