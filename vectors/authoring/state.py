"""Cases that compare a bundle's published state with its events. Every signature is valid."""

from vectors.authoring.case import DELETE, Cases, edit_members, expect_failed, expect_verified
from vectors.authoring.events import FIRST, SUPERSEDING
from vectors.authoring.fixtures import (
    ABSENT_ID,
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_NUMBER,
    OTHER_RECORD,
    RECORD,
    REMARK,
    SNAPSHOT,
    THREE_EVENT_BUNDLE,
    TIME_1200,
    TWO_EVENT_BUNDLE,
    edit_and_sign_bundle,
    edit_and_sign_event,
    get_event_ids,
    make_alias,
    make_bundle,
    make_minimal_bundle,
    make_remark,
    summarize_event,
)
from verifier.core.parser import Json, JsonObject

_REMARK_BUNDLE = make_bundle(CREATED, REMARK)
_UNKNOWN_TYPE, _NOT_REPRODUCED = "event.unknown-type", "state.not-reproduced"


def _edit_state(changes: JsonObject, base_bundle: JsonObject = _REMARK_BUNDLE) -> JsonObject:
    """Return `base_bundle`, signed again, with `changes` applied to its state.

    The default bundle has an event of unknown type, so only specific differences are errors.
    """
    return edit_and_sign_bundle(
        {f"state/{path}": value for path, value in changes.items()}, base_bundle
    )


def _add_correction(entry: Json, base_bundle: JsonObject = _REMARK_BUNDLE) -> JsonObject:
    return _edit_state({"current/corrections": [entry]}, base_bundle)


def generate_count_cases() -> Cases:
    """Yield the cases for the counts of a state."""
    mismatch_code = "state.count-mismatch"
    yield expect_failed(
        "event-count",
        "event_count must equal the number of events.",
        _edit_state({"event_count": 3}),
        mismatch_code,
    )
    yield expect_failed(
        "valid-count",
        "valid_event_count must equal the number of valid events.",
        _edit_state({"valid_event_count": 1}),
        mismatch_code,
    )
    yield expect_failed(
        "invalid-count",
        "A valid event must not be declared invalid.",
        _edit_state(
            {
                "valid_event_count": 1,
                "invalid_event_count": 1,
                "invalid_events": get_event_ids(REMARK),
            }
        ),
        mismatch_code,
    )
    yield expect_failed(
        "invalid-list",
        "invalid_event_count must equal the length of invalid_events.",
        _edit_state({"invalid_events": ["x"]}),
        mismatch_code,
    )
    yield expect_failed(
        "equivocation-list",
        "An equivocation that is counted must be listed.",
        _edit_state({"equivocation_count": 1}),
        mismatch_code,
    )
    yield expect_failed(
        "repeat-counted-twice",
        "A repeated event counts once.",
        _edit_state({"event_count": 2, "valid_event_count": 2}, make_bundle(CREATED, CREATED)),
        mismatch_code,
    )
    yield expect_failed(
        "true-for-one",
        "true is not the integer 1, although Python compares them as equal.",
        _edit_state({"event_count": True}, MINIMAL_BUNDLE),
    )
    yield expect_failed(
        "float-for-one",
        "1.0 is not the integer 1, although most languages compare them as equal.",
        _edit_state({"event_count": 1.0}, MINIMAL_BUNDLE),
    )


def generate_identity_cases() -> Cases:
    """Yield the cases for the number, record and aliases of a state."""
    yield expect_failed(
        "number",
        "The state's number must match the bundle's.",
        _edit_state({"pith_number": OTHER_NUMBER}),
        "state.mismatch",
    )
    yield expect_failed(
        "record",
        "The state's record must match the bundle's.",
        _edit_state({"current/canonical_record": OTHER_RECORD}),
        "state.mismatch",
    )
    yield expect_failed(
        "record-loosely-equal",
        "Records are compared as canonical bytes.",
        _edit_state({"current/canonical_record/source/version": 1.0}),
    )
    yield expect_failed(
        "aliases",
        "The state's aliases must match the bundle's.",
        _edit_state({"current/source_aliases": []}),
        "state.mismatch",
    )
    aliases = [make_alias("arxiv", "2501.99999"), make_alias("arxiv_version", "2501.99999v1")]
    reversed_lists = {
        "current/source_aliases": aliases[::-1],
        "applied_event_ids": get_event_ids(SNAPSHOT, CREATED),
    }
    yield expect_verified(
        "lists-in-any-order",
        "The order of the state's lists is not significant.",
        _edit_state(reversed_lists, make_bundle(CREATED, SNAPSHOT, source_aliases=aliases)),
    )


def generate_event_summary_cases() -> Cases:
    """Yield the cases for the event ids and event summaries in a state."""
    unknown_code, misquoted_code = "state.unknown-event", "state.misquoted-event"
    absent_event = {"event_id": ABSENT_ID}
    yield expect_failed(
        "invented-event-applied",
        "An applied id must be that of a valid event.",
        _edit_state({"applied_event_ids": [*get_event_ids(CREATED, REMARK), ABSENT_ID]}),
        unknown_code,
    )
    yield expect_failed(
        "invented-event",
        "The state must not reference an event that is absent from the bundle.",
        _add_correction(absent_event),
        unknown_code,
    )
    yield expect_failed(
        "invented-event-nested",
        "Event references are detected at any depth, in any member.",
        _edit_state({"x": {"y": [[absent_event]]}}),
        unknown_code,
    )
    yield expect_failed(
        "invented-event-under-payload",
        "A payload member is exempt only inside an event summary.",
        _add_correction({"payload": absent_event}),
        unknown_code,
    )
    yield expect_failed(
        "invented-event-inside-a-quotation",
        "Only the payload of an event summary is exempt.",
        _add_correction(summarize_event(REMARK) | {"x": absent_event}),
        unknown_code,
    )
    for name, reason, changes in (
        ("payload", "An event summary must have the payload of its event.", {"payload/value": "b"}),
        (
            "time",
            "An event summary must have the timestamp of its event.",
            {"created_at": TIME_1200},
        ),
        (
            "signer",
            "An event summary must have the signer of its event.",
            {"signer/signer_id": "pith.science"},
        ),
        (
            "type",
            "Members beyond the usual five are also compared with the event.",
            {"event_type": "retraction"},
        ),
    ):
        yield expect_failed(
            f"misquoted-{name}",
            reason,
            _add_correction(edit_members(summarize_event(REMARK), changes)),
            misquoted_code,
        )
    numeric_remark = make_remark(1)
    yield expect_failed(
        "misquoted-true-for-one",
        "Event summaries are compared as canonical bytes.",
        _add_correction(
            edit_members(summarize_event(numeric_remark), {"payload/value": True}),
            make_bundle(CREATED, numeric_remark),
        ),
        misquoted_code,
    )
    for name, reason, document in (
        (
            "quoted-in-part",
            "Pith's layout for other event types is unknown, so a partial summary is accepted.",
            _add_correction({"event_id": REMARK["event_id"], "target": "record"}),
        ),
        (
            "quoted-with-a-label",
            "A summary member that the event lacks is not a mismatch.",
            _add_correction(summarize_event(REMARK) | {"status": "open"}),
        ),
        (
            "id-inside-a-payload",
            "An id in a summary's payload is signed content, not an event reference.",
            _add_correction(
                summarize_event(make_remark(absent_event)),
                make_bundle(CREATED, make_remark(absent_event)),
            ),
        ),
        (
            "id-of-another-kind",
            "Integrity events have integer ids, which are not event references.",
            _add_correction({"event_id": 3961}),
        ),
    ):
        yield expect_verified(name, reason, document, _NOT_REPRODUCED, _UNKNOWN_TYPE)


def generate_omission_cases() -> Cases:
    """Yield the cases for events that a state omits."""
    missing_code = "state.missing-event"
    yield expect_failed(
        "snapshot-left-out",
        "A snapshot that is not superseded must be in graph_snapshots.",
        _edit_state({"current/graph_snapshots": []}, THREE_EVENT_BUNDLE),
        missing_code,
    )
    yield expect_failed(
        "snapshot-in-another-place",
        "A snapshot that appears only outside graph_snapshots counts as missing.",
        _edit_state(
            {"current/graph_snapshots": [], "current/corrections": [summarize_event(SNAPSHOT)]},
            THREE_EVENT_BUNDLE,
        ),
        missing_code,
    )
    yield expect_failed(
        "not-applied",
        "record_created must be among the applied ids.",
        _edit_state({"applied_event_ids": get_event_ids(REMARK)}),
        missing_code,
    )
    yield expect_failed(
        "record-created-replaced",
        "current.record_created must not be another valid event.",
        _edit_state({"current/record_created": summarize_event(REMARK)}),
        missing_code,
    )
    yield expect_verified(
        "unknown-type-not-applied",
        "Whether Pith applies other types is unknown.",
        _edit_state({"applied_event_ids": get_event_ids(CREATED)}),
        _UNKNOWN_TYPE,
        other_codes=[_NOT_REPRODUCED],
    )
    yield expect_verified(
        "retired-still-shown",
        "Pith's use of supersedes is unknown, so keeping a superseded event is not an error.",
        make_bundle(CREATED, FIRST, SUPERSEDING),
        _NOT_REPRODUCED,
    )


def generate_exact_match_cases() -> Cases:
    """Yield the cases for two-event bundles, whose state must match exactly, and the exceptions."""
    declared_equivocation = {"equivocation_count": 1, "equivocations": [{"target": "graph"}]}
    for name, reason, changes in (
        (
            "correction",
            "The state of a two-event bundle has no corrections.",
            {"current/corrections": ["x"]},
        ),
        (
            "equivocation",
            "The state of a two-event bundle has no equivocations.",
            declared_equivocation,
        ),
        (
            "applied-twice",
            "The order of a list is not significant, but its length is.",
            {"applied_event_ids": get_event_ids(CREATED, SNAPSHOT, SNAPSHOT)},
        ),
        (
            "quoted-in-part",
            "The summary of a snapshot has five members.",
            {"current/graph_snapshots/0/signer": DELETE},
        ),
    ):
        yield expect_failed(
            f"ordinary-{name}", reason, _edit_state(changes, TWO_EVENT_BUNDLE), "state.mismatch"
        )
    yield expect_failed(
        "ordinary-list-missing",
        "An empty list must not be omitted.",
        _edit_state({"current/corrections": DELETE}, TWO_EVENT_BUNDLE),
    )
    yield expect_failed(
        "ordinary-with-a-repeat",
        "A duplicate event does not disable the exact comparison.",
        _add_correction("x", make_bundle(CREATED, SNAPSHOT, SNAPSHOT)),
        "state.mismatch",
    )
    yield expect_verified(
        "ordinary-new-members",
        "New members are signed, and reported as not recomputed.",
        _edit_state({"x": 1, "current/x": []}, TWO_EVENT_BUNDLE),
        _NOT_REPRODUCED,
    )
    yield expect_verified(
        "longer-equivocation",
        "Pith may count an equivocation by an unknown rule.",
        _edit_state(declared_equivocation, THREE_EVENT_BUNDLE),
        "event.equivocation",
        _NOT_REPRODUCED,
        _UNKNOWN_TYPE,
    )
    timestamped_bundle = make_bundle(CREATED, SNAPSHOT, timestamp_proofs=[{"ots": "AA=="}])
    yield expect_verified(
        "timestamp-proofs",
        "Timestamp proofs and their anchors are reported as unchecked.",
        _edit_state({"current/timestamp_anchors": [{"block": 1}]}, timestamped_bundle),
        "bundle.timestamps-unchecked",
        _NOT_REPRODUCED,
    )


def generate_version_cases() -> Cases:
    """Yield the cases for version members."""
    for name, reason, path, value in (
        (
            "bundle-version",
            "A later bundle version may have different semantics.",
            "bundle_version",
            "2.0",
        ),
        (
            "state-version",
            "Even a later minor state version is unsupported.",
            "state/state_version",
            "1.1",
        ),
        (
            "merge-version",
            "An unknown merge version cannot be replayed.",
            "merge_version",
            "pith-open-graph-merge-v2",
        ),
        (
            "merge-version-of-the-state",
            "The state's merge_version is checked too.",
            "state/merge_version",
            "pith-open-graph-merge-v2",
        ),
    ):
        yield expect_failed(
            name, reason, edit_and_sign_bundle({path: value}), "schema.unsupported-version"
        )
    yield expect_failed(
        "no-state",
        "A bundle without a state is incomplete.",
        edit_and_sign_bundle({"state": DELETE}),
        "schema.invalid",
    )
    future_record = RECORD | {"schema_version": "9.0"}
    event = edit_and_sign_event(
        make_minimal_bundle(future_record)["events"][0],
        {"schema_version": "9.0", "payload/receipt/receipt_version": "9"},
    )
    yield expect_verified(
        "other-versions",
        "The versions of records, events and receipts are not restricted.",
        make_bundle(event, record=future_record),
    )


GENERATORS = (
    generate_count_cases,
    generate_identity_cases,
    generate_event_summary_cases,
    generate_omission_cases,
    generate_exact_match_cases,
    generate_version_cases,
)
