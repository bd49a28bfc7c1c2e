"""States, records, manifests and proofs, and the detection of a document's kind."""

import json

import pytest

from tests.helpers.kind_cases import (
    BUNDLE,
    KIND_CASES,
    MANIFEST,
    PROOF,
    SERVED_RECORD,
    STATE,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    audit_value,
    get_codes,
    get_shared_path,
)
from verifier import VerificationError, audit, verify
from verifier.core.canonical import omit_members
from verifier.core.kinds import BUNDLE_MARKERS
from verifier.documents.audit import audit_document, make_settings
from verifier.testing import to_bytes


@pytest.mark.parametrize(
    ("document", "kind", "verdict", "expected"), KIND_CASES.values(), ids=KIND_CASES
)
def test_audit_gives_expected_kind_verdict_and_codes(document, kind, verdict, expected):
    report = audit_value(document)
    assert (report.kind, report.verdict, get_codes(report)) == (kind, verdict, expected)
    assert report.passed == (verdict == "verified" and kind != "proof")
    if verdict == "unsigned":
        assert report.unauthenticated == ("",)


@pytest.mark.parametrize("marker", BUNDLE_MARKERS)
def test_one_bundle_marker_selects_bundle_checks(real, marker, cli):
    disguised = omit_members(real, *BUNDLE_MARKERS, "events") | {marker: real[marker]}
    disguised["receipt"] = real["events"][0]["payload"]["receipt"]
    allow_unsigned = ("--allow-unsigned", "state,record,integrity,manifest,citations")
    outcome = cli("verify", "-", *allow_unsigned, "--format", "json", stdin=to_bytes(disguised))
    (document,) = outcome.json["documents"]
    assert (outcome.status, document["kind"], document["verdict"]) == (1, "bundle", "failed")


@pytest.mark.parametrize(
    ("document", "pointer"),
    [
        (RECORD, ""),
        (SERVED_RECORD, "/canonical_record"),
        (BUNDLE, "/canonical_record"),
        (STATE, "/current/canonical_record"),
    ],
    ids=["bare", "served", "bundle", "state"],
)
def test_result_has_record_pointer(document, pointer):
    assert (
        audit_document(to_bytes(document), "a", make_settings(SIGNER.key)).record_pointer == pointer
    )


@pytest.mark.parametrize(
    ("value", "advice"),
    [([BUNDLE], "each line"), ([], "--exclude"), ([7], "--exclude"), ([{}], "--exclude")],
    ids=["documents", "empty", "number", "unknown object"],
)
def test_unknown_kind_advice_depends_on_array_items(value, advice):
    (finding,) = audit_value(value).findings
    assert (finding.code, advice in finding.message) == ("input.unknown-kind", True)


def test_state_receipt_is_not_in_signed_by():
    report = audit_value(STATE)
    assert (report.signed_by, report.checks["receipt"]) == ((), "ok")


def test_verify_returns_signed_record_and_rejects_other_verdicts():
    verified = verify(to_bytes(SERVED_RECORD), keys=SIGNER.key)
    assert (verified.kind, verified.record, verified.events) == ("record", RECORD, [])
    for document in (RECORD, STATE, MANIFEST, PROOF):
        with pytest.raises(VerificationError) as raised:
            verify(to_bytes(document), keys=SIGNER.key)
        assert raised.value.report.verdict == ("verified" if document is PROOF else "unsigned")
        assert ("event.equivocation" if document is PROOF else "does not pass") in str(raised.value)


@pytest.mark.parametrize(
    ("name", "kind", "verdict", "document_count"),
    [
        ("signed-records.jsonl", "record", "verified", 5),
        ("integrity-2604.19423.json", "integrity", "verified", 1),
        ("integrity-2604.21155.json", "integrity", "verified", 1),
        ("records.jsonl", "record", "unsigned", 16),
        ("pith-mirrors.json", "manifest", "unsigned", 1),
    ],
)
def test_real_documents_have_expected_verdict(name, kind, verdict, document_count, cli):
    path = get_shared_path(f"real/{name}")
    outcome = cli("verify", path, "--cross-check", "--format", "json")
    assert [(document["kind"], document["verdict"]) for document in outcome.json["documents"]] == [
        (kind, verdict)
    ] * document_count
    assert outcome.status == (verdict == "unsigned")
    assert cli("verify", path, "--allow-unsigned", kind).status == 0


def test_real_bundle_parts_have_expected_verdict(real):
    assert audit(json.dumps(real["state"]).encode()).verdict == "unsigned"
    assert audit(json.dumps(real["events"][0]["payload"]).encode()).verdict == "verified"
