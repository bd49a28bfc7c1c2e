"""The entry points for one document: argument types, required kind and cross-check."""

import pytest

from tests.helpers.bundle_cases import OPEN_BUNDLE
from tests.helpers.support import RECORD, SIGNER, get_codes
from verifier import Policy, PolicyError, VerificationError, audit, verify, verify_receipt
from verifier.core.backends import get_reference_backend
from verifier.testing import make_record, to_bytes

BUNDLE_BYTES = to_bytes(SIGNER.bundle())


def test_verify_requires_given_kind():
    assert verify(BUNDLE_BYTES, keys=SIGNER.key, kind="bundle").record == RECORD
    with pytest.raises(VerificationError) as error_info:
        verify(BUNDLE_BYTES, keys=SIGNER.key, kind="record")
    assert len(get_codes(error_info.value.report, "error")) == 1


def test_verify_receipt_accepts_only_its_record():
    receipt = SIGNER.receipt(RECORD)
    verify_receipt(RECORD, receipt, keys=SIGNER.key)
    with pytest.raises(VerificationError, match=r"receipt\.hash-mismatch"):
        verify_receipt(make_record("2501.00001"), receipt, keys=SIGNER.key)


def test_verify_receipt_rejects_non_json_value():
    with pytest.raises(VerificationError, match=r"input\.non-finite"):
        verify_receipt(RECORD | {"x": float("nan")}, SIGNER.receipt(RECORD), keys=SIGNER.key)


def test_cross_check_fails_if_backends_disagree(monkeypatch):
    backend = get_reference_backend()._replace(verify_signature=lambda *_: False)
    monkeypatch.setattr("verifier.documents.audit.get_reference_backend", lambda: backend)
    report = audit(BUNDLE_BYTES, keys=SIGNER.key, cross_check=True)
    (finding,) = report.findings
    assert (report.verdict, finding.code) == ("failed", "input.cross-check")
    assert finding.expected.startswith("failed receipt.bad-signature")
    assert finding.actual == "verified"
    assert report.checks["cross-check"] == "failed"


def test_cross_check_is_listed_only_if_requested():
    assert audit(BUNDLE_BYTES, keys=SIGNER.key, cross_check=True).checks["cross-check"] == "ok"
    assert "cross-check" not in audit(BUNDLE_BYTES, keys=SIGNER.key).checks


def test_verify_applies_expect_and_cross_check():
    verified = verify(BUNDLE_BYTES, keys=SIGNER.key, expect="2501.99999", cross_check=True)
    assert [verified.report.checks[name] for name in ("expected", "cross-check")] == ["ok", "ok"]
    with pytest.raises(VerificationError, match=r"record\.unexpected"):
        verify(BUNDLE_BYTES, keys=SIGNER.key, expect="2501.00001")


def test_verify_applies_policy():
    raw = to_bytes(OPEN_BUNDLE)
    assert verify(raw, keys=SIGNER.key).pith_number == OPEN_BUNDLE["pith_number"]
    with pytest.raises(PolicyError, match=r"^event\.unknown-type: ") as error_info:
        verify(raw, keys=SIGNER.key, policy=Policy(fail_on=["event.unknown-type"]))
    assert error_info.value.report.verdict == "verified"
