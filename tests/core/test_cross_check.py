"""The comparison of the default backend with the reference backend."""

import pytest

from tests.helpers.support import RECORD, SIGNER, audit_value, edit_member
from verifier import (
    VerificationError,
    audit,
    verify,
)
from verifier.core.backends import get_backend, get_reference_backend
from verifier.core.parser import ParsedJson, encode_reference, parse_json_reference
from verifier.documents import audit as audit_module
from verifier.testing import to_bytes

BUNDLE = SIGNER.bundle()


def parse_with_faulty_encoder(raw):
    value = parse_json_reference(raw).value
    return ParsedJson(value, lambda part: encode_reference(part) + b" ")


@pytest.mark.parametrize(
    "fault",
    [
        {"parse_json": parse_with_faulty_encoder},
        {"verify_signature": lambda *_: False},
        {"is_schema_valid": lambda *_: False},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_cross_check_fails_if_the_reference_differs(fault, monkeypatch):
    backend = get_reference_backend()._replace(**fault)
    monkeypatch.setattr(audit_module, "get_reference_backend", lambda: backend)
    raw = to_bytes(BUNDLE)
    result = audit(raw, keys=SIGNER.key, cross_check=True)
    assert (result.verdict, result.checks["cross-check"]) == ("failed", "failed")
    (finding,) = result.findings
    assert (finding.code, finding.actual) == ("input.cross-check", "verified")
    assert finding.expected.startswith("failed ")
    with pytest.raises(VerificationError, match="cross-check"):
        verify(raw, keys=SIGNER.key, cross_check=True)
    assert audit(raw, keys=SIGNER.key).passed
    assert verify(raw, keys=SIGNER.key).record == RECORD


def test_cross_check_detects_a_default_library_that_accepts_a_forgery(monkeypatch):
    forged = edit_member(BUNDLE, "/bundle_signature/signature_b64", SIGNER.sign("00" * 32))
    for library in ("dalek", "libsodium"):
        monkeypatch.setattr(f"verifier.core.accelerated._verify_with_{library}", lambda *_: True)
    assert audit(to_bytes(forged), keys=SIGNER.key).passed
    (finding,) = audit(to_bytes(forged), keys=SIGNER.key, cross_check=True).findings
    assert (finding.code, finding.expected) == ("input.cross-check", "failed bundle.bad-signature")


def test_cross_check_shares_no_document_primitive():
    assert set(get_backend()).isdisjoint(get_reference_backend())
    assert audit_value(BUNDLE).checks["cross-check"] == "ok"
