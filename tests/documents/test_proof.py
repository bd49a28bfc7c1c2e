"""Equivocation proofs: what they prove, and that events without a conflict prove nothing."""

import pytest

from tests.helpers.kind_cases import (
    NOTE,
    OTHER_RECORD,
    PROOF,
    make_note,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    edit_member,
    get_codes,
)
from verifier import pith_number
from verifier.documents.proof import make_proof
from verifier.testing import Signer, to_bytes


def test_make_proof_ignores_event_order():
    proof = make_proof(*reversed(PROOF["events"]))
    report = audit_value(proof)
    assert (proof, report.pith_number) == (PROOF, pith_number(RECORD))
    assert report.unauthenticated == tuple(
        f"/events/{index}/signature/signed_at" for index in (0, 1)
    )


def test_proof_with_wrong_event_id_skips_conflict_check():
    report = audit_value(edit_member(PROOF, "/events/0/event_id", "x"))
    assert (get_codes(report), report.checks["conflict"]) == (["event.id-mismatch"], "not-run")


@pytest.mark.parametrize(
    ("second_event", "expected_text"),
    [
        (make_note("b", OTHER_RECORD), "differ in subject"),
        (make_note("b", prev_event=NOTE["event_id"]), "differ in prev_event"),
        (NOTE, "equal payloads"),
        (Signer(key_id="the same key").event(RECORD, "note", NOTE["payload"]), "equal payloads"),
        (make_note("b", supersedes=[NOTE["event_id"]]), "supersedes"),
        (make_note("b", created_at="2026-07-06T00:00:00Z"), "differ in instant"),
        (make_note("b", target="other"), "differ in target"),
        (make_note("b", kind="other"), "differ in type"),
        (make_note("b", signer=Signer("author")), "differ in key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_proof_without_conflict_fails(second_event, expected_text):
    for events in ([NOTE, second_event], [second_event, NOTE]):
        report = audit_value(PROOF | {"events": events}, keys=[SIGNER.key, Signer("author").key])
        assert (report.verdict, get_codes(report)) == ("failed", ["event.no-conflict"])
        assert expected_text in report.findings[0].message


def test_proof_states_its_limits_and_does_not_pass(cli):
    outcome = cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=to_bytes(PROOF | {"note": "x"}))
    assert outcome.status == 1
    assert "not that no third event superseded one" in outcome.out
    assert "/events/1/signature/signed_at, /note" in outcome.out
