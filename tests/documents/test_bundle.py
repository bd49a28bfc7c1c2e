"""The rules of a bundle, each tested under a valid bundle signature."""

from hashlib import sha256

import pytest

from tests.helpers.bundle_cases import (
    CREATED,
    CREATED_WITHOUT_RECEIPT,
    FAILING_BUNDLES,
    FIRST_SNAPSHOT,
    NOT_REPRODUCED,
    OPEN_BUNDLE,
    OTHER_RECORD,
    REISSUED,
    SNAPSHOT,
    VERIFIED_BUNDLES,
    edit_bundle,
    make_bundle,
    make_verdict_snapshot,
)
from tests.helpers.support import (
    REMOVED,
    SIGNER,
    audit_value,
    edit_member,
    get_codes,
    read_shared_rows,
)
from verifier import VerificationError, audit, canonical_sha256, pith_number, verify
from verifier.common.limits import MAX_EVENTS
from verifier.core.canonical import EVENT_UNHASHED_MEMBERS, omit_members
from verifier.documents.audit import audit_document, make_settings
from verifier.testing import make_record, to_bytes


@pytest.mark.parametrize(("bundle", "code"), FAILING_BUNDLES.values(), ids=FAILING_BUNDLES)
def test_bundle_fails_with_one_error(bundle, code):
    report = audit_value(bundle)
    assert (report.verdict, get_codes(report, "error")) == ("failed", [code])
    assert "failed" in report.checks.values()
    assert not report
    with pytest.raises(VerificationError, match=code) as error_info:
        verify(to_bytes(bundle), keys=SIGNER.key)
    assert error_info.value.report.findings == report.findings


@pytest.mark.parametrize(("bundle", "expected"), VERIFIED_BUNDLES.values(), ids=VERIFIED_BUNDLES)
def test_bundle_is_verified_with_expected_findings(bundle, expected):
    report = audit_value(bundle)
    assert (report.verdict, get_codes(report)) == ("verified", expected)
    assert report.checks["state"] == ("partial" if NOT_REPRODUCED in expected else "ok")
    assert report.signed_by == (SIGNER.key.fingerprint,)


def test_bundle_accepts_unknown_members_at_every_level():
    record = make_record()
    for parent in (record, record["source"], record["metadata"]):
        parent["x"] = 1
    events = [SIGNER.record_created(record), SIGNER.snapshot(record)]
    for event in events:
        for parent in (event, event["payload"], event["signer"]):
            parent["x"] = 2
    events[0]["payload"]["receipt"]["x"] = 3
    events[1]["payload"]["graph_snapshot"]["source"]["x"] = 4
    bundle = SIGNER.bundle(record, [SIGNER.seal_event(event) for event in events])
    current = bundle["state"]["current"]
    parents = [bundle, bundle["source"], bundle["public_keys"][0], bundle["events"][0]["signature"]]
    parents += [bundle["state"], current]
    for parent in parents:
        parent["x"] = 5
    current["record_created"]["y"] = current["graph_snapshots"][0]["y"] = 6
    bundle = SIGNER.seal(bundle)
    bundle["bundle_signature"]["a/b"] = 7
    report = audit_value(bundle)
    assert (report.verdict, get_codes(report)) == ("verified", [NOT_REPRODUCED])
    assert report.findings[0].message.endswith(
        "/state/current/graph_snapshots/0/y, /state/current/record_created/y, "
        "/state/current/x, /state/x"
    )
    assert report.unauthenticated == ("/bundle_signature/a~1b", "/bundle_signature/signed_at")


def test_unknown_key_id_is_unauthenticated():
    report = audit_value(edit_bundle("/public_keys", []), keys=SIGNER.key.raw)
    assert report.passed
    assert "/bundle_signature/key_id" in report.unauthenticated


def test_findings_list_cause_before_consequence():
    report = audit_value(edit_member(SIGNER.bundle(), "/events/1/payload/verdict_id", "x"))
    assert get_codes(report, "error") == ["event.hash-mismatch", "bundle.hash-mismatch"]
    assert list(report.checks.values())[:6] == ["ok", "ok", "ok", "failed", "not-run", "failed"]
    assert (report.unauthenticated, report.title) == (("",), None)


def test_number_mismatch_reports_stated_number_and_skips_events():
    report = audit_value(edit_bundle("/pith_number", pith_number(OTHER_RECORD)))
    assert (report.pith_number, report.checks["events"]) == (pith_number(OTHER_RECORD), "not-run")


def test_unsigned_bundle_is_wholly_unauthenticated():
    report = audit_value(
        edit_member(SIGNER.bundle(), "/bundle_signature/signature_status", "draft")
    )
    assert (report.signed, report.unauthenticated) == (False, ("",))
    assert report.findings[0].message.endswith("expected signed_v1, actual draft")


def test_invalid_event_does_not_affect_later_events():
    events = [7, CREATED_WITHOUT_RECEIPT, SNAPSHOT | {"target": "x"}, REISSUED]
    bundle = edit_bundle("/events", events)
    report = audit_value(bundle)
    assert [(finding.code, finding.pointer) for finding in report.findings] == [
        ("diagnosis.altered-member", "/events/2/target"),
        ("schema.invalid", "/events/0"),
        ("receipt.unsigned", "/events/1/payload/receipt"),
        ("event.hash-mismatch", "/events/2"),
    ]
    history = audit_document(to_bytes(bundle), "a", make_settings(SIGNER.key)).history
    assert [event.id for event in history.events] == [REISSUED["event_id"]]


def test_schema_failures_past_limit_have_no_details():
    findings = audit(to_bytes(edit_bundle("/events", [7] * 101)), keys=SIGNER.key).findings
    assert [finding.pointer for finding in findings] == [f"/events/{index}" for index in range(101)]
    assert "of type object" in findings[99].message
    assert findings[100].message == "not a well-formed event"


def test_audit_rejects_one_event_past_limit(monkeypatch):
    monkeypatch.setattr("verifier.core.kinds.MAX_EVENTS", 2)
    assert audit_value(SIGNER.bundle()).passed
    (finding,) = audit_value(OPEN_BUNDLE).findings
    assert (finding.code, finding.pointer) == ("input.too-many-events", "/events")
    assert "3 events" in finding.message


def test_absent_member_is_not_reported_as_null():
    for pointer in ("/source/id", "/state/current/corrections"):
        (finding,) = audit_value(edit_bundle(pointer, REMOVED)).findings
        assert (finding.pointer, finding.actual) == (pointer, "nothing")


def test_report_has_input_hash_up_to_size_limit(monkeypatch):
    monkeypatch.setattr("verifier.documents.dispatch.MAX_DOCUMENT_BYTES", 2)
    assert audit(b"{}").sha256 == sha256(b"{}").hexdigest()
    assert (audit(b"{ }").sha256, audit(b"{ }").unauthenticated) == (None, ("",))


def test_equivocation_message_names_events_and_differences():
    second = make_verdict_snapshot("b")
    finding, _ = audit_value(make_bundle(CREATED, FIRST_SNAPSHOT, second)).findings
    for expected_text in (
        FIRST_SNAPSHOT["event_id"],
        second["event_id"],
        "/payload/graph_snapshot/verdict",
    ):
        assert expected_text in finding.message


def test_event_signature_is_rejected_as_receipt():
    body = omit_members(SNAPSHOT, *EVENT_UNHASHED_MEMBERS)
    receipt = SIGNER.receipt(body) | {"signature_b64": SNAPSHOT["signature"]["signature_b64"]}
    assert receipt["canonical_sha256"] == canonical_sha256(body) == SNAPSHOT["content_sha256"]
    report = audit_value({"canonical_record": body, "receipt": receipt})
    assert (report.verdict, set(get_codes(report))) == ("failed", {"schema.invalid"})


def test_event_limit_is_exact_and_findings_are_truncated():
    def audit_event_count(count):
        return audit(to_bytes(SIGNER.bundle() | {"events": [0] * count}), keys=SIGNER.key)

    assert get_codes(audit_event_count(MAX_EVENTS + 1)) == ["input.too-many-events"]
    assert get_codes(audit_event_count(MAX_EVENTS))[0] == "input.too-many-findings"
    report = audit_event_count(10_000)
    assert get_codes(report).count("schema.invalid") == 1001
    assert report.findings[-1].message == "1,000 of 10,000 findings with this code are listed"


def test_real_snapshots_give_no_findings():
    for row in read_shared_rows("real/graph-events.jsonl"):
        payload = row["event"]["payload"]
        snapshot = payload["graph_snapshot"]
        record = make_record(
            snapshot["source"]["id"], snapshot["source"]["version"], snapshot["paper"]
        )
        events = [SIGNER.record_created(record), SIGNER.snapshot(record, payload)]
        assert audit_value(SIGNER.bundle(record, events)).findings == ()
        if len(snapshot["paper"]["abstract_excerpt"]) < 600:
            assert pith_number(record) == row["event"]["subject_pith_number"]


def test_audit_rejects_str_argument():
    with pytest.raises(TypeError, match="bytes"):
        audit("bundle.json")


@pytest.mark.parametrize(
    ("pointer", "invalid_reference"),
    [("/state/extra", {"event_id": "sha256:"}), ("/state/applied_event_ids", "sha256:")],
)
def test_invalid_event_references_give_bounded_report(pointer, invalid_reference):
    report = audit_value(edit_bundle(pointer, [invalid_reference] * 1500))
    assert report.verdict == "failed"
    assert get_codes(report).count("state.unknown-event") == 1000


def test_long_pointer_is_truncated_to_ancestor():
    nested, key = {"event_id": "sha256:"}, "k" * 99
    for _ in range(50):
        nested = {key: nested}
    (finding,) = audit_value(edit_bundle("/state/extra", nested)).findings
    assert (finding.code, finding.pointer) == (
        "state.unknown-event",
        "/state/extra" + f"/{key}" * 20,
    )


def test_bundle_signature_with_wrong_key_id_fails():
    report = audit_value(edit_member(SIGNER.bundle(), "/bundle_signature/key_id", "x"))
    assert [(finding.code, finding.pointer) for finding in report.findings] == [
        ("bundle.signature-label", "/bundle_signature/key_id")
    ]


def test_bundle_without_signature_keeps_trusted_events_valid():
    report = audit_value(omit_members(SIGNER.bundle(), "bundle_signature"))
    assert [report.checks[name] for name in ("events", "state", "bundle")] == ["ok", "ok", "failed"]


def test_state_hash_mismatch_stays_failed_beside_invalid_event():
    bundle = edit_member(SIGNER.bundle(), "/state/state_sha256", "0" * 64)
    report = audit_value(SIGNER.sign_bundle(edit_member(bundle, "/events/1/target", "x")))
    assert (report.checks["events"], report.checks["state"]) == ("failed", "failed")


def test_verify_returns_events_in_replay_order():
    verified = verify(to_bytes(make_bundle(SNAPSHOT, CREATED)), keys=SIGNER.key)
    assert verified.events == [CREATED, SNAPSHOT]


@pytest.mark.parametrize("name", ["event_count", "valid_event_count", "invalid_event_count"])
def test_each_event_count_is_compared_with_replay(name):
    bundle = edit_member(OPEN_BUNDLE, f"/state/{name}", OPEN_BUNDLE["state"][name] + 1)
    bundle["state"]["invalid_events"] = [{}] * bundle["state"]["invalid_event_count"]
    report = audit_value(SIGNER.seal(bundle))
    errors = [(entry.code, entry.pointer) for entry in report.findings if entry.severity == "error"]
    assert errors == [("state.count-mismatch", f"/state/{name}")]
