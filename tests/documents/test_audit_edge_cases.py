"""Documents that resemble another kind, or whose state lists more than replay finds."""

import pytest

from tests.helpers.state_samples import (
    CREATED_EVENT,
    REFERRING_BUNDLE,
    REFERRING_EVENT,
    SIGNED_RECORD,
    STATE_EQUIVOCATION_BUNDLE,
    VALID_BUNDLE,
    make_snapshot_bundle,
)
from tests.helpers.support import (
    RECORD,
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    edit_member,
    get_codes,
)
from verifier import PITH_KEY, Key, VerificationError, audit, verify
from verifier.testing import to_bytes


@pytest.mark.parametrize(
    "members",
    [
        edit_member(VALID_BUNDLE["state"], "/state_type", REMOVED),
        {"current": {}},
        {"applied_event_ids": []},
        {"state_version": "1.0"},
        {"manifest_version": "1.0"},
        {"mirrors": []},
        {"integrity": {"clean": True}, "arxiv_id": "2501.00001"},
        {"integrity": {"clean": True}, "schema": "pith-integrity/v1.json#"},
    ],
    ids=lambda members: "+".join(members)[:30],
)
def test_audit_rejects_signed_record_with_markers_of_another_kind(members):
    report = audit_value(members | SIGNED_RECORD)
    assert (report.verdict, get_codes(report)) == ("failed", ["input.ambiguous-kind"])
    assert report.findings[0].pointer[1:] in members


@pytest.mark.parametrize("members", [{"integrity": {}}, {"arxiv_id": "2501.99999"}, {"schema": 1}])
def test_audit_accepts_record_with_shared_unsigned_member(members):
    report = audit_value(members | SIGNED_RECORD)
    assert report.verdict == "verified"
    assert f"/{next(iter(members))}" in report.unauthenticated


def test_library_verify_enforces_kind():
    assert verify(to_bytes(VALID_BUNDLE), keys=SIGNER.key, kind="bundle").kind == "bundle"
    with pytest.raises(VerificationError, match=r"input\.wrong-kind"):
        verify(to_bytes(SIGNED_RECORD), keys=SIGNER.key, kind="bundle")


@pytest.mark.parametrize(
    ("document", "pointer"),
    [
        (STATE_EQUIVOCATION_BUNDLE, "/state/equivocations"),
        (STATE_EQUIVOCATION_BUNDLE["state"], "/equivocations"),
    ],
    ids=["bundle", "state"],
)
def test_audit_reports_equivocation_listed_only_in_state(cli, document, pointer):
    findings = [
        finding
        for finding in audit_value(document).findings
        if finding.code == "event.equivocation"
    ]
    assert [(finding.pointer, finding.problem) for finding in findings] == [
        (pointer, "the state declares 1 equivocation")
    ]
    arguments = ("verify", "-", *TEST_KEY_ARGUMENTS, "--allow-unsigned=state")
    assert cli(*arguments, stdin=to_bytes(document)).status == 0
    assert cli(*arguments, "--fail-on=event.equivocation", stdin=to_bytes(document)).status == 1


def test_audit_reports_replayed_equivocation_once():
    votes = [SIGNER.event(RECORD, "vote", {"for": answer}) for answer in (1, 2)]
    bundle = SIGNER.bundle(RECORD, [CREATED_EVENT, *votes])
    bundle = SIGNER.seal(edit_member(bundle, "/state/equivocations/0", {"in": "Pith's own words"}))
    assert get_codes(audit_value(bundle)).count("event.equivocation") == 1


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        (
            [{"severity": "advisory"}, "text", {"severity": "critical"}],
            [("finding", 0), ("critical", 2)],
        ),
        (7, []),
    ],
)
def test_audit_reports_findings_of_snapshot(findings, expected):
    report = audit_value(make_snapshot_bundle(integrity={"findings": findings}))
    assert report.verdict == "verified"
    prefix = "/events/1/payload/graph_snapshot"
    assert [(finding.code, finding.pointer) for finding in report.findings] == [
        (f"integrity.{name}", f"{prefix}/integrity/findings/{index}") for name, index in expected
    ]


@pytest.mark.parametrize(
    ("entry", "errors"),
    [
        ({"id": 1, "payload": REFERRING_EVENT["payload"]}, []),
        ({"id": 1, "payload": REFERRING_EVENT["payload"] | {"x": 1}}, ["state.unknown-event"]),
        ({"id": 1, "other": REFERRING_EVENT["payload"]}, ["state.unknown-event"]),
        ({"payload": {"payload": REFERRING_EVENT["payload"]}}, ["state.unknown-event"]),
    ],
    ids=["quoted", "altered", "not as a payload", "inside an invented payload"],
)
def test_audit_allows_unknown_event_id_only_in_signed_payload(entry, errors):
    bundle = SIGNER.seal(edit_member(REFERRING_BUNDLE, "/state/current/corrections", [entry]))
    assert get_codes(audit_value(bundle), "error") == errors


def test_audit_accepts_null_supersedes():
    event = SIGNER.seal_event(REFERRING_EVENT | {"supersedes": None})
    assert audit_value(SIGNER.bundle(RECORD, [CREATED_EVENT, event])).verdict == "verified"


def test_audit_accepts_pith_key_under_custom_id(real):
    record = to_bytes(real["events"][0]["payload"])
    assert audit(record, keys=Key(PITH_KEY.raw, "my-name-for-it")).verdict == "verified"


@pytest.mark.parametrize(
    ("value", "advice"), [([VALID_BUNDLE], "on each line"), ([1, VALID_BUNDLE], "--exclude")]
)
def test_audit_advises_on_array_of_documents(value, advice):
    (finding,) = audit_value(value).findings
    assert finding.code == "input.unknown-kind"
    assert advice in finding.message
