"""Limits on the keys, findings and pointers of one document's audit."""

from tests.helpers.support import SIGNER
from verifier import audit
from verifier.common.limits import MAX_LISTED_KEYS
from verifier.testing import to_bytes


def test_audit_rejects_too_many_listed_keys():
    bundle = SIGNER.bundle() | {"public_keys": [{}] * (MAX_LISTED_KEYS + 1)}
    (finding,) = audit(to_bytes(bundle), keys=SIGNER.key).findings
    assert (finding.code, finding.pointer) == ("input.too-many-values", "/public_keys")


def test_audit_passes_no_check_after_max_findings(monkeypatch):
    monkeypatch.setattr("verifier.documents.context.MAX_FINDINGS", 0)
    bundle = SIGNER.bundle()
    bundle["state"]["state_sha256"] = "0" * 64
    report = audit(to_bytes(SIGNER.sign_bundle(bundle)), keys=SIGNER.key)
    assert [finding.code for finding in report.findings] == ["input.too-many-findings"]
    assert (report.verdict, report.signed) == ("failed", False)
    assert set(report.checks.values()) == {"not-run"}


def test_audit_collapses_too_many_unauthenticated_pointers():
    bundle = SIGNER.bundle()
    bundle["bundle_signature"] |= dict.fromkeys(map(str, range(20_001)))
    assert audit(to_bytes(bundle), keys=SIGNER.key).unauthenticated == ("",)
