"""The replay of one or several copies of a record."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.copies import (
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    POSITIVE_SNAPSHOT,
    make_copy,
)
from tests.helpers.support import (
    REAL_BUNDLE,
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    write_document,
)
from verifier import UsageError, VerificationError, canonical_sha256, canonicalize, replay
from verifier.core.accelerated import encode_fast
from verifier.core.keys import make_keyring
from verifier.core.merge import Event, merge_events
from verifier.core.parser import encode_reference
from verifier.history.replay import audit_copies, replay_copies, select_encoder
from verifier.testing import Signer, make_record, snapshot_payload, to_bytes

AUTHOR = Signer("author")
CREATED_EVENT = SIGNER.record_created(RECORD, created_at="2026-07-09T00:00:00Z")


def make_note(text, signer=SIGNER, *, previous=None, supersedes=(), **options):
    links = {"prev_event": previous and previous["event_id"], "supersedes": get_ids(*supersedes)}
    return signer.event(RECORD, "note", {"text": text}, **links, **options)


def get_ids(*events):
    return [event["event_id"] for event in events]


def make_bundle(*events):
    return SIGNER.bundle(RECORD, [CREATED_EVENT, *events], cosigners=[AUTHOR])


def replay_documents(*copies):
    return replay(*map(to_bytes, copies), keys=SIGNER.key)


NOTE_A, NOTE_B = make_note("a"), make_note("b")
CHAINED_NOTE = make_note("link", target="elsewhere", previous=NOTE_A)
REWRITTEN_SNAPSHOT = SIGNER.snapshot(RECORD, snapshot_payload(RECORD, verdict="b"))
NEXT_DAY = "2026-07-06T00:00:00Z"


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([SIGNER.snapshot(RECORD), REWRITTEN_SNAPSHOT], [(2, True)]),
        ([NOTE_A, NOTE_B], [(2, False)]),
        ([NOTE_A, NOTE_B, make_note("c")], [(3, False)]),
        ([NOTE_A, make_note("b", created_at="2026-07-05T13:25:26+02:00")], [(2, False)]),
        ([NOTE_A, make_note("b", created_at=NEXT_DAY)], [(2, False)]),
        ([NOTE_A, make_note("a", created_at=NEXT_DAY)], []),
        ([make_note(1), make_note(1.0)], [(2, False)]),
        ([NOTE_A, make_note("b", previous=NOTE_A)], []),
        ([NOTE_A, CHAINED_NOTE, make_note("b", previous=CHAINED_NOTE)], []),
        ([NOTE_A, make_note("b", previous=CHAINED_NOTE)], [(2, False)]),
        ([NOTE_A, make_note("b", previous=NOTE_A), make_note("c", previous=NOTE_A)], [(3, False)]),
        ([NOTE_A, make_note("b", supersedes=[NOTE_A])], []),
        ([NOTE_A, NOTE_B, make_note("c", AUTHOR, supersedes=[NOTE_A])], [(2, False)]),
        ([NOTE_A, make_note("b", AUTHOR)], []),
        ([NOTE_A, make_note("b", target="other")], []),
        ([NOTE_A, NOTE_A], []),
    ],
    ids=[
        "only snapshots conflict",
        "two payloads for one instant",
        "a group counts once",
        "one instant in two time zones",
        "two unlinked instants",
        "the same payload twice",
        "1 is not 1.0",
        "a chain",
        "a chain through another target",
        "a chain with a link missing",
        "a fork",
        "superseded",
        "another key cannot supersede",
        "two keys",
        "two targets",
        "a duplicate",
    ],
)
def test_replay_lists_equivocations(events, expected):
    result = replay_documents(make_bundle(*events))
    assert [
        (len(group["event_ids"]), group["conflict"]) for group in result.equivocations
    ] == expected
    assert result.state["equivocation_count"] == len(expected)
    assert result.state["valid_event_count"] == len(set(get_ids(CREATED_EVENT, *events)))
    assert result


def test_replay_orders_by_record_created_then_instant_then_id():
    early = make_note("z", target="1", created_at="2026-07-05T12:00:00+02:00")
    superseded = make_note("old", target="2")
    last = make_note("new", target="2", supersedes=[superseded], created_at=NEXT_DAY)
    applied = replay_documents(make_bundle(last, NOTE_A, NOTE_B, superseded, early)).state[
        "applied_event_ids"
    ]
    assert applied == [
        *get_ids(CREATED_EVENT, early),
        *sorted(get_ids(NOTE_A, NOTE_B)),
        *get_ids(last),
    ]


def test_merge_events_handles_chain_longer_than_recursion_limit():
    chain = [
        Event(str(n), "k", "s", "t", "x", "", -n, str(n - 1), (), b"%d" % n) for n in range(5000)
    ]
    assert merge_events(chain).equivocations == []
    assert len(merge_events([*chain, chain[9]._replace(id="fork")]).equivocations) == 1


def test_replay_lists_and_excludes_invalid_events(cli, tmp_path):
    forged = NOTE_A | {"signature": NOTE_B["signature"]}
    invalid_bundle = SIGNER.seal(
        make_bundle(forged, forged) | {"events": [CREATED_EVENT, forged, forged, None]}
    )
    outcome = cli(
        "replay", write_document(tmp_path / "a.json", invalid_bundle), *TEST_KEY_ARGUMENTS
    )
    state = outcome.json
    assert outcome.status == 1
    assert "event.bad-signature" in outcome.err or "schema.invalid" in outcome.err
    assert {
        entry["event_id"]: entry["reasons"][0]["code"] for entry in state["invalid_events"]
    } == {
        NOTE_A["event_id"]: "event.bad-signature",
        None: "schema.invalid",
    }
    assert [state[f"{kind}event_count"] for kind in ("", "valid_", "invalid_")] == [3, 1, 2]
    assert state["applied_event_ids"] == get_ids(CREATED_EVENT)
    assert not replay_documents(invalid_bundle)


WRONG_RECEIPT = SIGNER.receipt(make_record("2501.00001"))
INVALID_EVENT_CASES = {
    "signature": (
        NOTE_A | {"signature": NOTE_B["signature"]},
        "event.bad-signature",
        "/signature/signature_b64",
    ),
    "hash": (NOTE_A | {"target": "altered"}, "event.hash-mismatch", ""),
    "receipt": (
        SIGNER.seal_event(edit_member(CREATED_EVENT, "/payload/receipt", WRONG_RECEIPT)),
        "receipt.hash-mismatch",
        "/payload/receipt/canonical_sha256",
    ),
    "schema": (NOTE_A | {"target": 1}, "schema.invalid", ""),
}
INVALID_EVENTS = [event for event, _, _ in INVALID_EVENT_CASES.values()]


def make_invalid_bundle(*events):
    return SIGNER.sign_bundle(make_bundle() | {"events": list(events)})


@pytest.mark.parametrize(
    ("event", "code", "pointer"), INVALID_EVENT_CASES.values(), ids=INVALID_EVENT_CASES
)
def test_invalid_event_reason_is_code_and_relative_pointer(event, code, pointer):
    (entry,) = replay_documents(make_invalid_bundle(CREATED_EVENT, event)).invalid_events
    assert entry["reasons"] == [{"code": code, "pointer": pointer}]


def test_state_hash_is_independent_of_message_text():
    result = audit_copies(
        [make_invalid_bundle(CREATED_EVENT, *INVALID_EVENTS)], make_keyring(SIGNER.key)
    )[0]
    wording = {"problem": "reworded", "expected": "reworded", "actual": "reworded"}
    invalid = [
        (event, [error._replace(**wording) for error in errors])
        for event, errors in result.contents.invalid
    ]
    reworded = result._replace(contents=result.contents._replace(invalid=invalid))
    assert len(invalid) == len(INVALID_EVENTS)
    assert replay_copies([reworded]).state == replay_copies([result]).state


# An audit reports the schema violations of only the first 100 malformed events in detail.
@pytest.mark.parametrize("malformed_count", [0, 110])
def test_state_hash_is_independent_of_event_indexes(malformed_count):
    events = [CREATED_EVENT, *INVALID_EVENTS, *range(malformed_count)]
    forward, backward = make_invalid_bundle(*events), make_invalid_bundle(*reversed(events))
    state = replay_documents(forward).state
    assert state["invalid_event_count"] == len(INVALID_EVENTS) + malformed_count
    assert replay_documents(backward).state == state
    assert replay_documents(forward, backward).state == state


def test_replay_rejects_record_created_with_wrong_receipt():
    payload = CREATED_EVENT["payload"] | {"receipt": WRONG_RECEIPT}
    result = replay_documents(
        SIGNER.bundle(RECORD, [SIGNER.seal_event(CREATED_EVENT | {"payload": payload})])
    )
    assert result.state["current"]["record_created"] is None
    assert result.invalid_events[0]["reasons"][0]["code"] == "receipt.hash-mismatch"


def test_replay_ignores_cosigners_and_aliases_of_unsigned_copy():
    forged = make_bundle(make_note("forged", AUTHOR))
    forged["source_aliases"].append({"alias_kind": "doi", "alias_value": "10.1000/forged"})
    result = replay_documents(make_bundle(), forged)
    assert result.state["applied_event_ids"] == get_ids(CREATED_EVENT)
    assert result.state["current"]["source_aliases"] == make_bundle()["source_aliases"]
    assert result.invalid_events[0]["reasons"][0]["code"] == "key.untrusted"


def test_replay_reproduces_real_state(cli, real):
    outcome = cli("replay", REAL_BUNDLE, "-", stdin=REAL_BUNDLE.read_bytes())
    assert (outcome.status, outcome.err) == (0, "")
    assert canonicalize(outcome.json) == canonicalize(real["state"])
    assert replay(real).state == real["state"]


def test_replay_ignores_argument_order_and_repetition(cli, tmp_path):
    with_doi = make_bundle(NOTE_B)
    with_doi["source_aliases"] = [{"alias_kind": "doi", "alias_value": "10.1000/182"}]
    copies = [
        make_bundle(NOTE_A),
        SIGNER.rebuild(with_doi),
        make_bundle(NOTE_A | {"signature": None}),
    ]
    paths = [write_document(tmp_path / f"{n}.json", copy) for n, copy in enumerate(copies)]
    outputs = {
        cli("replay", *order, order[0], *TEST_KEY_ARGUMENTS)[:2]
        for order in itertools.permutations(paths)
    }
    ((status, out),) = outputs
    aliases = [
        (alias["alias_kind"], alias["alias_value"])
        for alias in json.loads(out)["current"]["source_aliases"]
    ]
    assert (status, len(aliases), aliases) == (1, 7, sorted(aliases))


EVENT_POOL = [
    NOTE_A,
    NOTE_B,
    CHAINED_NOTE,
    make_note("c", previous=CHAINED_NOTE),
    make_note("d", supersedes=[NOTE_A]),
    make_note("e", AUTHOR),
]
EVENT_POOL += [SIGNER.snapshot(RECORD), SIGNER.snapshot(RECORD, created_at=NEXT_DAY)]
ALIASES = make_bundle()["source_aliases"]


def make_copy_with_aliases(events, aliases):
    return SIGNER.rebuild(make_bundle(*events) | {"source_aliases": aliases})


COPIES = st.builds(
    make_copy_with_aliases,
    st.lists(st.sampled_from(EVENT_POOL), max_size=5),
    st.sets(st.integers(0, 5)).map(lambda indexes: [ALIASES[index] for index in sorted(indexes)]),
)


def merge_copies(first, second):
    """Return the union of `first` and `second` as a re-signed bundle that can be merged again."""
    aliases = replay_documents(first, second).state["current"]["source_aliases"]
    return make_copy_with_aliases(first["events"] + second["events"], aliases)


@settings(max_examples=max(15, settings.default.max_examples // 8))
@given(COPIES, COPIES, COPIES)
def test_replay_is_commutative_associative_and_idempotent(a, b, c):
    assert replay_documents(a, b).state == replay_documents(b, a).state
    assert (
        replay_documents(merge_copies(a, b), c).state
        == replay_documents(a, merge_copies(b, c)).state
        == replay_documents(a, b, c).state
    )
    assert replay_documents(a, a).state == replay_documents(a).state == a["state"]


def test_replay_rejects_copies_of_different_records(cli, tmp_path):
    other_bundle = SIGNER.bundle(make_record("2501.00001"))
    with pytest.raises(UsageError, match="different records"):
        replay_documents(make_bundle(), other_bundle)
    paths = (
        write_document(tmp_path / "a.json", make_bundle()),
        write_document(tmp_path / "b.json", other_bundle),
    )
    assert cli("replay", *paths, *TEST_KEY_ARGUMENTS)[:2] == (2, "")


@pytest.mark.parametrize(
    ("document", "code"),
    [
        ({}, "input.unknown-kind"),
        (RECORD, "input.wrong-kind"),
        (make_bundle() | {"canonical_record": make_record("2501.00001")}, "record.hash-mismatch"),
        (make_bundle() | {"source": {}}, "record.source-mismatch"),
    ],
)
def test_replay_rejects_document_without_valid_record(document, code, cli):
    with pytest.raises(VerificationError, match=code):
        replay_documents(document)
    assert cli("replay", "-", *TEST_KEY_ARGUMENTS, stdin=to_bytes(document))[:2] == (1, "")


def test_replay_reports_conflict_but_not_update(cli, tmp_path):
    for name, event in (("fails", NEGATIVE_SNAPSHOT), ("reviewed", LATER_SNAPSHOT)):
        write_document(tmp_path / name / "old.json", make_copy(MAY, POSITIVE_SNAPSHOT))
        write_document(tmp_path / name / "new.json", make_copy(JUNE, event))
        outcome = cli("replay", tmp_path / name, *TEST_KEY_ARGUMENTS)
        assert (outcome.status, outcome.json["valid_event_count"]) == (0, 3)
        assert ("in conflict" in outcome.err) == (event is NEGATIVE_SNAPSHOT)


def test_replay_checks_address(cli, tmp_path):
    bundle = make_copy(MAY)
    for suffix, status in ((bundle["pith_number"][-26:], 0), ("A" * 26, 1)):
        outcome = cli(
            "replay",
            write_document(tmp_path / f"pith/{suffix}/bundle.json", bundle),
            *TEST_KEY_ARGUMENTS,
        )
        assert (outcome.status, "corpus.wrong-address" in outcome.err) == (status, bool(status))


@pytest.mark.parametrize("values", [[1.5], [1e-7], [1.5, 1e-7], [2**70, 1.5]])
def test_state_hash_is_exact_for_numbers_that_need_the_reference_encoder(values):
    state = replay_documents(
        *(
            make_bundle(SIGNER.snapshot(RECORD, snapshot_payload(RECORD, score=value)))
            for value in values
        )
    ).state
    assert len(state["current"]["graph_snapshots"]) == len(values)
    stated_hash = state.pop("state_sha256")
    assert stated_hash == canonical_sha256(state)


@pytest.mark.parametrize(("copy_count", "expected"), [(2, encode_fast), (3, encode_reference)])
def test_union_of_many_copies_gets_the_reference_encoder(copy_count, expected):
    copies = audit_copies([REAL_BUNDLE.read_bytes()] * copy_count, make_keyring(None))
    assert select_encoder(copies) is expected
