"""Event validity, supersession and equivocation."""

from collections.abc import Sequence

from vectors.authoring.case import (
    AUTHOR,
    DELETE,
    REGISTRY,
    Cases,
    edit_members,
    expect_failed,
    expect_verified,
)
from vectors.authoring.fixtures import (
    ABSENT_ID,
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_NUMBER,
    OTHER_RECORD,
    PAPER,
    REMARK,
    SNAPSHOT,
    SUFFIX,
    TIME_1200,
    TIME_1300,
    TIME_1400,
    ZERO_HASH,
    edit_and_sign_bundle,
    edit_and_sign_event,
    get_event_ids,
    make_bundle,
    make_full_snapshot,
    make_remark,
    make_snapshot,
)
from verifier.core.parser import Json, JsonObject
from verifier.testing import Signer

FIRST, CONFLICTING = (
    make_snapshot("a", created_at=TIME_1200),
    make_snapshot("b", created_at=TIME_1200),
)
LATER = make_snapshot("b", created_at=TIME_1300)
SUPERSEDING = make_snapshot("b", created_at=TIME_1300, supersedes=get_event_ids(FIRST))
CHAINED = make_snapshot("b", created_at=TIME_1300, prev_event=FIRST["event_id"])
FORGED = edit_members(SNAPSHOT, {"signature/signature_b64": REGISTRY.sign(ZERO_HASH)})

EQUIVOCATION = "event.equivocation"
# Pith's state format for other event types and equivocations is unknown, so a replay may differ.
_OPTIONAL_CODES = ("state.not-reproduced", "event.unknown-type")


def _expect_valid_history(
    name: str, reason: str, events: Sequence[JsonObject], *codes: str, **bundle_options: Json
) -> JsonObject:
    """Return a case in which `events` verify, with an equivocation only if `codes` includes one."""
    return expect_verified(
        name,
        reason,
        make_bundle(CREATED, *events, **bundle_options),
        *codes,
        other_codes=_OPTIONAL_CODES,
    )


def generate_validity_cases() -> Cases:
    """Yield the cases for the validity of a single event."""
    yield expect_failed("none", "A bundle without events must not pass.", make_bundle())
    yield expect_failed(
        "no-record-created",
        "Without record_created there is no receipt.",
        make_bundle(SNAPSHOT),
        "event.no-record",
    )
    yield expect_failed(
        "no-time",
        "A required member is missing, although the signature is valid.",
        make_bundle(CREATED, edit_and_sign_event(REMARK, {"created_at": DELETE})),
        "schema.invalid",
    )
    yield expect_failed(
        "impossible-time",
        "An event with an invalid timestamp cannot be ordered for replay.",
        make_bundle(CREATED, make_remark(created_at="2026-02-30T00:00:00Z")),
        "schema.invalid",
    )
    yield expect_failed(
        "not-an-object",
        "An entry that is not an event is an error and is not skipped.",
        edit_and_sign_bundle({"events": [CREATED, None]}),
        "schema.invalid",
    )
    yield expect_failed(
        "supersedes-as-text",
        "If supersedes were a string, a membership test would match substrings.",
        make_bundle(CREATED, edit_and_sign_event(REMARK, {"supersedes": ABSENT_ID})),
        "schema.invalid",
    )
    yield expect_failed(
        "signer-is-another-key",
        "The signer member must identify the signing key, even if both keys are trusted.",
        make_bundle(CREATED, REGISTRY.seal_event(make_remark(signer=AUTHOR)), cosigners=[AUTHOR]),
        "event.signer-mismatch",
        keys=[REGISTRY, AUTHOR],
    )
    yield expect_failed(
        "subject",
        "A validly signed event about another paper is rejected.",
        make_bundle(CREATED, edit_and_sign_event(REMARK, {"subject_pith_number": OTHER_NUMBER})),
        "event.subject-mismatch",
    )
    yield expect_failed(
        "subject-year",
        "The subject must match the full number, including the year.",
        make_bundle(
            CREATED, edit_and_sign_event(REMARK, {"subject_pith_number": f"pith:2024:{SUFFIX}"})
        ),
        "event.subject-mismatch",
    )
    foreign_event = edit_and_sign_event(
        CREATED, {"payload": REGISTRY.record_created(OTHER_RECORD)["payload"]}
    )
    yield expect_failed(
        "another-record",
        "record_created must contain this bundle's record, not any signed record.",
        make_bundle(foreign_event),
        "event.record-mismatch",
    )
    yield expect_failed(
        "another-record-beside",
        "Every record_created event is checked, not only the first.",
        make_bundle(CREATED, foreign_event),
        "event.record-mismatch",
    )
    yield expect_failed(
        "payload-source",
        "The payload's source_id must match its record.",
        make_bundle(edit_and_sign_event(CREATED, {"payload/source_id": "2501.00001"})),
        "record.source-mismatch",
    )
    yield expect_failed(
        "payload-source-as-text",
        "A source that is not an object cannot match the record.",
        make_bundle(edit_and_sign_event(CREATED, {"payload/source": "arxiv"})),
        "record.source-mismatch",
    )
    declared_invalid = {
        "events": [CREATED, FORGED],
        "state/event_count": 2,
        "state/invalid_event_count": 1,
        "state/invalid_events": get_event_ids(FORGED),
    }
    yield expect_failed(
        "invalid-and-admitted",
        "An invalid event fails the bundle even if the state lists it as invalid.",
        edit_and_sign_bundle(declared_invalid, MINIMAL_BUNDLE),
        "event.bad-signature",
    )
    yield expect_failed(
        "invalid-and-retired",
        "An invalid event fails the bundle even if it is superseded.",
        make_bundle(
            CREATED,
            FORGED,
            make_snapshot("b", supersedes=get_event_ids(FORGED)),
            superseded=[FORGED],
        ),
        "event.bad-signature",
    )
    yield _expect_valid_history(
        "unknown-type",
        "Authentic bundles may contain event types unknown to the verifier.",
        [REMARK],
        "event.unknown-type",
    )


def generate_duplicate_cases() -> Cases:
    """Yield the cases for reordered and duplicate events."""
    yield expect_verified(
        "any-order",
        "Replay does not depend on the order of the events array.",
        edit_and_sign_bundle({"events": [SNAPSHOT, CREATED]}, make_bundle(CREATED, SNAPSHOT)),
    )
    yield expect_verified(
        "repeated",
        "A duplicate event counts once and is not an equivocation.",
        make_bundle(CREATED, SNAPSHOT, SNAPSHOT),
    )
    yield expect_verified(
        "signed-again",
        "Each build signs an event again, and the copies count as one event.",
        make_bundle(CREATED, edit_members(CREATED, {"signature/signed_at": TIME_1200})),
    )
    yield expect_failed(
        "forged-copy-last",
        "A copy of an event with an already verified id is still checked.",
        make_bundle(CREATED, SNAPSHOT, FORGED),
        "event.bad-signature",
    )
    yield expect_failed(
        "altered-copy-first",
        "A later valid copy does not mask an altered one.",
        make_bundle(CREATED, edit_members(SNAPSHOT, {"created_at": TIME_1200}), SNAPSHOT),
        "event.hash-mismatch",
    )


def generate_supersession_cases() -> Cases:
    """Yield the cases for `supersedes` and `prev_event`."""
    yield expect_verified(
        "superseded",
        "A superseded snapshot is removed from the state and is not an equivocation.",
        make_bundle(CREATED, FIRST, SUPERSEDING, superseded=[FIRST]),
    )
    third_snapshot = make_snapshot("c", created_at=TIME_1400, supersedes=get_event_ids(SUPERSEDING))
    yield expect_verified(
        "superseded-twice",
        "An event stays superseded when its successor is superseded.",
        make_bundle(CREATED, FIRST, SUPERSEDING, third_snapshot, superseded=[FIRST, SUPERSEDING]),
    )
    yield _expect_valid_history(
        "superseded-by-another-type",
        "An event of any type from the same key may supersede a snapshot.",
        [FIRST, make_remark(supersedes=get_event_ids(FIRST))],
        superseded=[FIRST],
    )
    yield _expect_valid_history(
        "supersedes-nothing",
        "Superseding an absent event has no effect and is not an error.",
        [make_snapshot(supersedes=[ABSENT_ID])],
    )
    cosigner_event = make_remark(signer=AUTHOR, supersedes=get_event_ids(FIRST))
    yield expect_failed(
        "superseded-by-another-key",
        "Another key, even a trusted one, cannot supersede a snapshot.",
        make_bundle(CREATED, FIRST, cosigner_event, superseded=[FIRST], cosigners=[AUTHOR]),
        "state.missing-event",
        keys=[REGISTRY, AUTHOR],
    )
    same_id_signer = Signer("author", key_id=REGISTRY.key.key_id)
    yield expect_failed(
        "superseded-by-a-namesake",
        "A different key with the same key id cannot supersede an event.",
        make_bundle(
            CREATED,
            FIRST,
            make_remark(signer=same_id_signer, supersedes=get_event_ids(FIRST)),
            superseded=[FIRST],
            cosigners=[same_id_signer],
        ),
    )
    yield expect_failed(
        "previous-is-not-retired",
        "prev_event orders events and does not supersede them.",
        make_bundle(CREATED, FIRST, CHAINED, superseded=[FIRST]),
        "state.missing-event",
    )
    yield _expect_valid_history(
        "previous-missing",
        "A prev_event that is absent from the bundle is reported.",
        [CHAINED],
        "event.missing-previous",
    )


def generate_non_equivocation_cases() -> Cases:
    """Yield the histories that must not be reported as equivocations."""
    yield expect_verified(
        "chain",
        "Events ordered by prev_event may have different payloads.",
        make_bundle(CREATED, FIRST, CHAINED),
    )
    first_remark = make_remark("a")
    second_remark = make_remark("b", prev_event=first_remark["event_id"])
    yield _expect_valid_history(
        "chain-in-one-instant",
        "prev_event orders events that have equal timestamps.",
        [first_remark, second_remark, make_remark("c", prev_event=second_remark["event_id"])],
    )
    intermediate_remark = make_remark("x", target="other", prev_event=first_remark["event_id"])
    yield _expect_valid_history(
        "chain-through-another-target",
        "A prev_event chain orders two events even through another target.",
        [
            first_remark,
            intermediate_remark,
            make_remark("c", prev_event=intermediate_remark["event_id"]),
        ],
    )
    yield _expect_valid_history(
        "same-payload",
        "Events with equal payloads are not an equivocation.",
        [first_remark, make_remark("a", created_at=TIME_1300)],
    )
    yield _expect_valid_history(
        "two-targets",
        "Events with different targets are not an equivocation.",
        [first_remark, make_remark("b", target="other")],
    )
    yield _expect_valid_history(
        "two-types",
        "Events of different types are not an equivocation.",
        [SNAPSHOT, make_remark(target="graph")],
    )
    yield _expect_valid_history(
        "two-keys",
        "Events from different keys are not an equivocation.",
        [first_remark, make_remark("b", signer=AUTHOR)],
        "event.cosigned",
        cosigners=[AUTHOR],
    )
    renamed_signer = Signer(key_id="renamed")
    yield _expect_valid_history(
        "one-key-two-ids",
        "Equal payloads under two ids of one key are not an equivocation.",
        [first_remark, make_remark("a", signer=renamed_signer)],
        cosigners=[renamed_signer],
    )


def generate_equivocation_cases() -> Cases:
    """Yield the histories that contain an equivocation."""

    def expect_reported_group(
        name: str, reason: str, *group: JsonObject, **bundle_options: Json
    ) -> JsonObject:
        return _expect_valid_history(
            name, reason, group, EQUIVOCATION, equivocations=[group], **bundle_options
        )

    yield expect_verified(
        "conflict-admitted",
        "Conflicting events stay valid, so a state that reports them verifies, but does not pass.",
        make_bundle(CREATED, FIRST, CONFLICTING, equivocations=[[FIRST, CONFLICTING]]),
        EQUIVOCATION,
        "event.conflict",
        other_codes=_OPTIONAL_CODES,
        stopped_by="event.conflict",
    )
    first_remark = make_remark("a")
    fork = [
        make_remark(value, created_at=time, prev_event=first_remark["event_id"])
        for value, time in (("b", TIME_1300), ("c", TIME_1400))
    ]
    yield expect_reported_group(
        "fork", "Two successors of one event are a fork, not a chain.", first_remark, *fork
    )
    yield expect_reported_group(
        "one-and-true", "1 and true are different payloads.", make_remark(1), make_remark(True)
    )
    yield expect_reported_group(
        "one-and-one-point-zero",
        "1 and 1.0 are different payloads.",
        make_remark(1),
        make_remark(1.0),
    )
    renamed_signer = Signer(key_id="renamed")
    yield expect_reported_group(
        "under-two-ids",
        "A key under a second key id is the same signer.",
        first_remark,
        make_remark("b", signer=renamed_signer),
        cosigners=[renamed_signer],
    )
    yield _expect_valid_history(
        "at-two-times",
        "An unreported equivocation that is not a conflict is not an error.",
        [FIRST, LATER],
        EQUIVOCATION,
        "state.not-reproduced",
    )
    yield _expect_valid_history(
        "after-two-events",
        "Equal timestamps with different prev_event values are not a conflict.",
        [FIRST, make_snapshot("b", created_at=TIME_1200, prev_event=CREATED["event_id"])],
        EQUIVOCATION,
    )
    yield _expect_valid_history(
        "conflict-of-unknown-type",
        "Only snapshots can conflict; several events of another type may be valid together.",
        [first_remark, make_remark("b")],
        EQUIVOCATION,
    )
    hidden_code = "state.hidden-conflict"
    yield expect_failed(
        "conflict-hidden",
        "The state must report two different snapshots with the same timestamp.",
        make_bundle(CREATED, FIRST, CONFLICTING),
        hidden_code,
        EQUIVOCATION,
    )
    yield expect_failed(
        "conflict-in-two-zones",
        "Timestamps are compared as instants, regardless of offset and precision.",
        make_bundle(CREATED, FIRST, make_snapshot("b", created_at="2026-07-06T14:00:00.000+02:00")),
        hidden_code,
    )
    yield expect_failed(
        "conflict-in-a-larger-group",
        "A conflict is still detected in a group of three events.",
        make_bundle(CREATED, FIRST, make_snapshot("c", created_at=TIME_1300), CONFLICTING),
        hidden_code,
    )


def generate_snapshot_cases() -> Cases:
    """Yield the cases that compare a snapshot with its record and section hashes."""
    foreign_event = make_snapshot("", {"source/id": "2501.00001"})
    yield expect_failed(
        "snapshot-of-another-paper",
        "The subject matches, but the snapshot's source is another paper.",
        make_bundle(CREATED, foreign_event),
        "event.source-mismatch",
    )
    yield expect_failed(
        "retired-snapshot-of-another-paper",
        "Superseded events are checked too.",
        make_bundle(
            CREATED,
            foreign_event,
            make_snapshot("b", supersedes=get_event_ids(foreign_event)),
            superseded=[foreign_event],
        ),
        "event.source-mismatch",
    )
    yield expect_failed(
        "snapshot-of-another-version",
        "Each version of a paper has its own number.",
        make_bundle(CREATED, make_snapshot("", {"source/version": 2})),
        "event.source-mismatch",
    )
    mismatch_code = "event.paper-mismatch"
    for name, reason, changes, codes in (
        (
            "title",
            "A title mismatch within signed content is reported, but is not tampering.",
            {"paper/title": "Another"},
            [mismatch_code],
        ),
        (
            "title-respaced",
            "A title is lowercased and its whitespace collapsed before hashing.",
            {"paper/title": " a TEST\n  paper"},
            [],
        ),
        (
            "title-non-ascii",
            "The hashing rule for non-ASCII text is unknown, so a mismatch is inconclusive.",
            {"paper/title": "\xc0 Test Paper"},
            ["record.text-unconfirmed"],
        ),
        (
            "abstract-cut",
            "An excerpt of 600 characters may be truncated, so it cannot be checked.",
            {"paper/abstract_excerpt": PAPER["abstract_excerpt"].ljust(600, "x")},
            [],
        ),
        (
            "claims-not-empty",
            "The hashing rule for a non-empty section is unknown.",
            {"claims": {"count": 1, "items": ["x"], "snapshot_sha256": ZERO_HASH}},
            [],
        ),
    ):
        yield expect_verified(
            name, reason, make_bundle(CREATED, make_snapshot("", changes)), *codes
        )
    hash_code = "event.snapshot-hash"
    yield expect_verified(
        "empty-section-hash",
        "An empty section has one known hash.",
        make_bundle(CREATED, make_full_snapshot({"references/snapshot_sha256": ZERO_HASH})),
        hash_code,
    )
    yield expect_verified(
        "integrity-section-hash",
        "The integrity section's hash covers its detectors.",
        make_bundle(CREATED, make_full_snapshot({"integrity/detectors_run": [{"name": "x"}]})),
        hash_code,
    )


GENERATORS = (
    generate_validity_cases,
    generate_duplicate_cases,
    generate_supersession_cases,
    generate_non_equivocation_cases,
    generate_equivocation_cases,
    generate_snapshot_cases,
)
