"""The functions `verify` and `verify_receipt`."""

import pytest

from tests.helpers.support import RECORD, SIGNER
from verifier import (
    VerificationError,
    audit,
    verify,
    verify_receipt,
)
from verifier.documents import audit as audit_module
from verifier.testing import make_record, to_bytes

BUNDLE = SIGNER.bundle()


def test_verify_checks_the_expected_paper():
    assert verify(to_bytes(BUNDLE), keys=SIGNER.key, expect="2501.99999").events == BUNDLE["events"]
    with pytest.raises(VerificationError, match=r"record\.unexpected"):
        verify(to_bytes(BUNDLE), keys=SIGNER.key, expect="2501.00001")


def test_verify_receipt_trusts_only_the_given_keys(real):
    verify_receipt(RECORD, SIGNER.receipt(RECORD), keys=SIGNER.key)
    created = real["events"][0]["payload"]
    for record, receipt in [
        (created["canonical_record"], created["receipt"]),
        (make_record("2501.00001"), SIGNER.receipt(RECORD)),
    ]:
        with pytest.raises(VerificationError):
            verify_receipt(record, receipt, keys=SIGNER.key)


def test_verify_returns_the_number_and_report():
    verified = verify(BUNDLE, keys=SIGNER.key)
    assert verified.pith_number == verified.report.pith_number == BUNDLE["pith_number"]
    assert verified.report.input == audit(b"").input == "<data>"


def test_verify_rejects_a_non_json_value():
    with pytest.raises(VerificationError, match=r"input\.non-finite"):
        verify(BUNDLE | {"x": float("nan")}, keys=SIGNER.key)


def test_verify_hashes_the_input_unless_disabled():
    settings = audit_module.AuditSettings(audit_module.make_keyring(SIGNER.key))
    default_report = audit_module.audit_document(to_bytes(BUNDLE), "a", settings).report
    assert default_report.sha256
    assert "cross-check" not in default_report.checks
    settings = settings._replace(hash_inputs=False, cross_check=True)
    unhashed = audit_module.audit_document(to_bytes(BUNDLE), "a", settings).report
    assert (unhashed.sha256, unhashed.passed) == (None, True)


def test_verify_with_kind_keeps_warnings():
    stamped = SIGNER.seal(BUNDLE | {"timestamp_proofs": [{}]})
    (finding,) = verify(stamped, keys=SIGNER.key, kind="bundle").report.findings
    assert finding.code == "bundle.timestamps-unchecked"
