"""Equivocation proofs: `compare --proof` writes them, and `verify` checks them."""

import json
from itertools import product

import pytest

from tests.helpers.copies import (
    AUTHOR,
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    OTHER_RECORD,
    POSITIVE_SNAPSHOT,
    VERDICT_POINTER,
    make_copy,
    make_note,
    make_snapshot,
)
from tests.helpers.support import (
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    edit_member,
    get_codes,
    is_schema_valid_reference,
    write_document,
)
from verifier import VerificationError, audit, compare, verify
from verifier.testing import to_bytes


def make_proof(*events):
    return {"proof_type": "pith_equivocation_proof", "proof_version": 1, "events": list(events)}


def get_comparison_proof(old, new):
    return compare(make_copy(MAY, *old), make_copy(JUNE, *new), keys=SIGNER.key).proof


PROOF = make_proof(POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT)


def test_proof_verifies_without_the_bundles(cli, tmp_path):
    old = write_document(tmp_path / "old.json", make_copy(MAY, POSITIVE_SNAPSHOT, make_note("a")))
    new = write_document(tmp_path / "new.json", make_copy(JUNE, NEGATIVE_SNAPSHOT, make_note("a")))
    path = tmp_path / "proof.json"
    assert cli("compare", old, new, *TEST_KEY_ARGUMENTS, "--proof", path).status == 1
    old.unlink()
    new.unlink()
    proof = json.loads(path.read_bytes())
    assert proof in (PROOF, make_proof(NEGATIVE_SNAPSHOT, POSITIVE_SNAPSHOT))
    assert is_schema_valid_reference("proof", proof)
    outcome = cli("verify", path, *TEST_KEY_ARGUMENTS)
    assert outcome.status == 1
    assert "the proof is valid" in outcome.out
    assert VERDICT_POINTER in outcome.out
    assert "not that no third event superseded one" in outcome.out


def test_valid_proof_is_verified_and_never_passes():
    report = audit_value(PROOF)
    assert (report.kind, report.verdict, report.passed) == ("proof", "verified", False)
    assert get_codes(report) == ["event.equivocation"]
    with pytest.raises(VerificationError):
        verify(to_bytes(PROOF), keys=SIGNER.key)


def test_proof_is_independent_of_copy_order():
    assert (
        get_comparison_proof([POSITIVE_SNAPSHOT], [NEGATIVE_SNAPSHOT])
        == get_comparison_proof([NEGATIVE_SNAPSHOT], [POSITIVE_SNAPSHOT])
        is not None
    )


CHAINED_SNAPSHOT = make_snapshot("next", prev_event=POSITIVE_SNAPSHOT["event_id"])
NON_CONFLICTING_PAIRS = {
    "two papers": (
        POSITIVE_SNAPSHOT,
        make_snapshot("fails", record=OTHER_RECORD),
        "differ in subject",
    ),
    "two links of a chain": (POSITIVE_SNAPSHOT, CHAINED_SNAPSHOT, "differ in prev_event"),
    "two later links": (
        CHAINED_SNAPSHOT,
        make_snapshot("last", prev_event=CHAINED_SNAPSHOT["event_id"]),
        "differ in prev_event",
    ),
    "one event twice": (POSITIVE_SNAPSHOT, POSITIVE_SNAPSHOT, "equal payloads"),
    "one event from two builds": (
        POSITIVE_SNAPSHOT,
        edit_member(POSITIVE_SNAPSHOT, "/signature/signed_at", JUNE),
        "equal payloads",
    ),
    "one payload in two time zones": (
        POSITIVE_SNAPSHOT,
        make_snapshot("holds", "2026-05-20T14:00:00+02:00"),
        "equal payloads",
    ),
    "a refreshed snapshot": (POSITIVE_SNAPSHOT, LATER_SNAPSHOT, "differ in instant"),
    "a correction": (
        POSITIVE_SNAPSHOT,
        make_snapshot("x", supersedes=[POSITIVE_SNAPSHOT["event_id"]]),
        "supersedes",
    ),
    "two targets": (POSITIVE_SNAPSHOT, make_snapshot("fails", target="other"), "differ in target"),
    "two types": (POSITIVE_SNAPSHOT, make_note("a", target="graph"), "differ in type"),
    "two trusted keys": (make_note("a"), make_note("b", signer=AUTHOR), "differ in key"),
}


@pytest.mark.parametrize(
    ("first", "second", "reason"), NON_CONFLICTING_PAIRS.values(), ids=NON_CONFLICTING_PAIRS
)
def test_proof_of_non_conflicting_events_fails(first, second, reason):
    for proof in (make_proof(first, second), make_proof(second, first)):
        report = audit_value(proof, keys=[SIGNER.key, AUTHOR.key])
        assert (report.verdict, get_codes(report)) == ("failed", ["event.no-conflict"])
        assert reason in report.findings[0].problem


def test_no_pair_from_consistent_history_is_a_proof():
    history = [
        POSITIVE_SNAPSHOT,
        CHAINED_SNAPSHOT,
        LATER_SNAPSHOT,
        make_note("a"),
        *make_copy(MAY, record=OTHER_RECORD)["events"],
    ]
    assert {audit_value(make_proof(*pair)).verdict for pair in product(history, repeat=2)} == {
        "failed"
    }


FORGED_PROOFS = {
    "an altered payload": (
        make_proof(POSITIVE_SNAPSHOT, edit_member(POSITIVE_SNAPSHOT, VERDICT_POINTER, "fails")),
        "event.hash-mismatch",
    ),
    "an altered time": (
        make_proof(POSITIVE_SNAPSHOT, LATER_SNAPSHOT | {"created_at": MAY}),
        "event.hash-mismatch",
    ),
    "a signature from another event": (
        make_proof(
            POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT | {"signature": POSITIVE_SNAPSHOT["signature"]}
        ),
        "event.bad-signature",
    ),
    "no signature": (edit_member(PROOF, "/events/1/signature", REMOVED), "event.unsigned"),
    "signed by a key other than the stated signer": (
        make_proof(POSITIVE_SNAPSHOT, AUTHOR.seal_event(NEGATIVE_SNAPSHOT)),
        "key.untrusted",
    ),
    "a key that the proof lists": (
        make_proof(make_note("a", signer=AUTHOR), make_note("b", signer=AUTHOR))
        | {"public_keys": [AUTHOR.key.to_dict()]},
        "key.untrusted",
    ),
    "no event": (make_proof(), "schema.invalid"),
    "one event": (make_proof(POSITIVE_SNAPSHOT), "schema.invalid"),
    "three events": (
        make_proof(POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT, LATER_SNAPSHOT),
        "schema.invalid",
    ),
    "a later version": (PROOF | {"proof_version": 2}, "schema.unsupported-version"),
}


@pytest.mark.parametrize(("proof", "code"), FORGED_PROOFS.values(), ids=FORGED_PROOFS)
def test_forged_proof_fails_without_equivocation_finding(proof, code):
    report = audit_value(proof)
    assert report.verdict == "failed"
    assert code in get_codes(report)
    assert "event.equivocation" not in get_codes(report)


def test_proof_under_untrusted_key_fails():
    assert set(get_codes(audit(to_bytes(PROOF)))) == {"key.untrusted"}


def test_extra_proof_members_are_unauthenticated():
    assert "/accusation" in audit_value(PROOF | {"accusation": "fraud"}).unauthenticated


UNPROVABLE_HISTORIES = {
    "a refresh": ([POSITIVE_SNAPSHOT], [LATER_SNAPSHOT]),
    "a lost event": ([POSITIVE_SNAPSHOT], []),
    "a third event supersedes one": (
        [POSITIVE_SNAPSHOT],
        [NEGATIVE_SNAPSHOT, make_note("x", supersedes=[POSITIVE_SNAPSHOT["event_id"]])],
    ),
    "a co-signer's conflict": ([make_note("a", signer=AUTHOR)], [make_note("b", signer=AUTHOR)]),
}


@pytest.mark.parametrize(("old", "new"), UNPROVABLE_HISTORIES.values(), ids=UNPROVABLE_HISTORIES)
def test_compare_writes_no_proof_without_trusted_conflict(cli, tmp_path, old, new):
    assert get_comparison_proof(old, new) is None
    paths = (
        write_document(tmp_path / "a", make_copy(MAY, *old)),
        write_document(tmp_path / "b", make_copy(JUNE, *new)),
    )
    outcome = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--proof", tmp_path / "proof.json")
    assert "was not written" in outcome.err
    assert not (tmp_path / "proof.json").exists()


def test_compare_writes_several_proofs_as_json_lines(cli, tmp_path):
    for side, built_at, event in (
        ("old", MAY, POSITIVE_SNAPSHOT),
        ("new", JUNE, NEGATIVE_SNAPSHOT),
    ):
        snapshot = make_snapshot(side, record=OTHER_RECORD)
        write_document(tmp_path / side / "a.json", make_copy(built_at, event))
        write_document(
            tmp_path / side / "b.json", make_copy(built_at, snapshot, record=OTHER_RECORD)
        )
    path = tmp_path / "proofs.json"
    cli("compare", tmp_path / "old", tmp_path / "new", *TEST_KEY_ARGUMENTS, "--proof", path)
    documents = cli("verify", path, *TEST_KEY_ARGUMENTS, "--format", "json").json["documents"]
    assert [(entry["kind"], entry["verdict"]) for entry in documents] == [("proof", "verified")] * 2
    assert len({entry["pith_number"] for entry in documents}) == 2
