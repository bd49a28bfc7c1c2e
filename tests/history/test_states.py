"""The comparison of a bundle with a state."""

import pytest

from tests.helpers.comparisons import compare_documents, get_change_kinds, get_pointers, run_compare
from tests.helpers.copies import (
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    POSITIVE_SNAPSHOT,
    VERDICT_POINTER,
    make_copy,
    make_note,
)
from tests.helpers.histories import ROTATED_SIGNER, TRUSTED_KEYS
from tests.helpers.support import (
    RECORD,
    SIGNER,
    edit_member,
    is_schema_valid_reference,
)
from verifier import compare
from verifier.testing import make_paper, snapshot_payload

NOTE = make_note("a")


def make_state(*events):
    return make_copy(JUNE, *events)["state"]


def make_altered_state(pointer, value, *events):
    bundle = edit_member(make_copy(JUNE, *events), f"/state{pointer}", value)
    return SIGNER.seal(bundle)["state"]


DOI = [{"alias_kind": "doi", "alias_value": "10.1000/182"}]
STATE_CASES = {
    "equal state": ([POSITIVE_SNAPSHOT], make_state(POSITIVE_SNAPSHOT), "identical", []),
    "a later snapshot": ([POSITIVE_SNAPSHOT], make_state(LATER_SNAPSHOT), "changed", ["replaced"]),
    "an earlier snapshot": (
        [LATER_SNAPSHOT],
        make_state(POSITIVE_SNAPSHOT),
        "lost",
        ["lost", "added"],
    ),
    "event added": ([POSITIVE_SNAPSHOT], make_state(POSITIVE_SNAPSHOT, NOTE), "changed", ["added"]),
    "event removed": ([POSITIVE_SNAPSHOT, NOTE], make_state(POSITIVE_SNAPSHOT), "lost", ["lost"]),
    "conflicting payload": (
        [POSITIVE_SNAPSHOT],
        make_state(NEGATIVE_SNAPSHOT),
        "conflict",
        ["conflict"],
    ),
    "altered event summary": (
        [POSITIVE_SNAPSHOT],
        make_altered_state(
            f"/current/graph_snapshots/0{VERDICT_POINTER}", "forged", POSITIVE_SNAPSHOT
        ),
        "conflict",
        ["conflict"],
    ),
    "a correction from no event": (
        [POSITIVE_SNAPSHOT],
        make_altered_state("/current/corrections", ["forged"], POSITIVE_SNAPSHOT),
        "conflict",
        [],
    ),
    "altered record summary beside an added event": (
        [POSITIVE_SNAPSHOT],
        make_altered_state("/current/record_created/target", "forged", POSITIVE_SNAPSHOT, NOTE),
        "conflict",
        ["conflict", "added"],
    ),
    "a later snapshot under an untrusted key": (
        [POSITIVE_SNAPSHOT],
        make_altered_state(
            "/current/graph_snapshots/0/signer/public_key_fingerprint", "0" * 64, LATER_SNAPSHOT
        ),
        "lost",
        ["lost", "added"],
    ),
    "other aliases": (
        [POSITIVE_SNAPSHOT],
        make_altered_state("/current/source_aliases", DOI, POSITIVE_SNAPSHOT),
        "rebuilt",
        [],
    ),
    "a wrong hash": (
        [POSITIVE_SNAPSHOT],
        make_state(POSITIVE_SNAPSHOT) | {"state_sha256": "0" * 64},
        "failed",
        [],
    ),
}


@pytest.mark.parametrize(
    ("events", "state", "outcome", "changes"), STATE_CASES.values(), ids=STATE_CASES
)
def test_compare_classifies_bundle_against_state(cli, tmp_path, events, state, outcome, changes):
    bundle = make_copy(MAY, *events)
    result = compare_documents(bundle, state)
    assert (result.outcome, get_change_kinds(result), result.proof) == (outcome, changes, None)
    text_output = run_compare(cli, tmp_path, bundle, state)
    is_passing = outcome in ("identical", "rebuilt", "changed")
    assert (result.passed, text_output.status) == (is_passing, 0 if is_passing else 1)
    assert ("The state is unsigned" in text_output.out) == (outcome not in ("identical", "failed"))
    assert is_schema_valid_reference(
        "comparison", run_compare(cli, tmp_path, bundle, state, "--format", "json").json
    )


def test_compare_infers_unknown_event_type_in_state():
    def make_bundle_with_correction(event):
        summary = {
            name: event[name] for name in ("event_id", "target", "created_at", "signer", "payload")
        }
        return SIGNER.seal(
            edit_member(make_copy(MAY, event), "/state/current/corrections", [summary])
        )

    bundle = make_bundle_with_correction(NOTE)
    state = make_bundle_with_correction(make_note("b", JUNE))["state"]
    changes = compare_documents(bundle, state).changes
    assert [(item.kind, item.event.type) for item in changes] == [
        ("lost", "note"),
        ("added", "note"),
    ]


def test_compare_treats_state_in_first_argument_as_older():
    assert get_change_kinds(
        compare_documents(make_state(POSITIVE_SNAPSHOT), make_copy(MAY, POSITIVE_SNAPSHOT, NOTE))
    ) == ["added"]


def test_compare_reports_equal_state_in_first_argument_as_identical():
    bundle = make_copy(MAY, POSITIVE_SNAPSHOT)
    assert compare_documents(bundle["state"], bundle).outcome == "identical"


def test_compare_accepts_state_with_reordered_arrays():
    bundle = make_copy(MAY, POSITIVE_SNAPSHOT, NOTE)
    event_ids = bundle["state"]["applied_event_ids"][::-1]
    state = make_altered_state("/applied_event_ids", event_ids, POSITIVE_SNAPSHOT, NOTE)
    assert compare_documents(bundle, state).outcome == "rebuilt"


def test_compare_accepts_state_under_a_rotated_key():
    bundle = make_copy(MAY, POSITIVE_SNAPSHOT)
    state = ROTATED_SIGNER.adopt(bundle)["state"]
    result = compare(bundle, state, keys=TRUSTED_KEYS)
    assert (result.outcome, result.passed) == ("rebuilt", True)


def test_compare_lists_other_state_differences_with_new_snapshot():
    result = compare_documents(
        make_copy(MAY, POSITIVE_SNAPSHOT),
        make_altered_state("/current/corrections", ["new"], LATER_SNAPSHOT),
    )
    assert (get_change_kinds(result), get_pointers(result)) == (
        ["replaced"],
        ["/current/corrections"],
    )


def test_compare_confirms_state_with_signed_inconsistency():
    payload = snapshot_payload(RECORD, make_paper(title="Not the Title"))
    bundle = make_copy(MAY, SIGNER.snapshot(RECORD, payload))
    assert compare_documents(bundle, bundle["state"]).outcome == "identical"
    assert compare_documents(make_copy(MAY, POSITIVE_SNAPSHOT), bundle["state"]).outcome == "failed"
