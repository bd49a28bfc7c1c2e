"""The state that results from replaying a set of events."""

import json

from vectors.authoring.case import AUTHOR, REGISTRY, Cases, edit_members, make_case
from vectors.authoring.events import CHAINED, CONFLICTING, FIRST, FORGED, SUPERSEDING
from vectors.authoring.fixtures import (
    CREATED,
    PITH_KEY,
    REAL_BUNDLE,
    REAL_BUNDLE_TEXT,
    SNAPSHOT,
    TIME_1200,
    ZERO_HASH,
    get_event_ids,
    make_bundle,
    make_remark,
    make_snapshot,
    summarize_event,
)
from verifier.core.parser import Json, JsonObject


def _expect_state(
    name: str,
    reason: str,
    copies: list[Json],
    state: JsonObject,
    passes: bool = True,
    **options: Json,
) -> JsonObject:
    files = {f"copy-{index}.json": copy for index, copy in enumerate(copies, 1)}
    return make_case("replay", name, reason, files, {"passes": passes, "state": state}, **options)


def _expect_counts(valid: int, invalid: int = 0, equivocations: int = 0) -> JsonObject:
    return {
        "/event_count": valid + invalid,
        "/valid_event_count": valid,
        "/invalid_event_count": invalid,
        "/equivocation_count": equivocations,
    }


def _expect_applied(*events: JsonObject) -> JsonObject:
    return {"/applied_event_ids": get_event_ids(CREATED, *events)}


def _expect_order(name: str, reason: str, *events: JsonObject) -> JsonObject:
    """Return a case that expects `events` in the given order from a bundle that reverses them."""
    return _expect_state(
        name, reason, [make_bundle(*events[::-1], CREATED)], _expect_applied(*events)
    )


def _make_snapshots_at(*times: str) -> list[JsonObject]:
    return [make_snapshot(created_at=time) for time in times]


def generate_order_cases() -> Cases:
    """Yield the cases for the order in which events are applied."""
    yield _expect_state(
        "real",
        "Replay reproduces the state that Pith published.",
        [REAL_BUNDLE],
        {"": json.loads(REAL_BUNDLE_TEXT)["state"]},
        keys=[PITH_KEY],
    )
    yield _expect_order(
        "record-first",
        "record_created is applied first, even before an earlier event.",
        *_make_snapshots_at("2020-01-01T00:00:00Z"),
    )
    yield _expect_order(
        "by-instant",
        "Timestamps are compared as instants, not as strings.",
        *_make_snapshots_at("2026-07-06T13:00:00+02:00", TIME_1200, "2026-07-06T08:00:00-05:00"),
    )
    yield _expect_order(
        "by-fraction",
        "String comparison would sort fractional seconds before the whole second.",
        *_make_snapshots_at(TIME_1200, "2026-07-06T12:00:00.25Z", "2026-07-06T12:00:00.5Z"),
    )
    simultaneous_events = _make_snapshots_at(
        TIME_1200, "2026-07-06T12:00:00+00:00", "2026-07-06T12:00:00.0Z"
    )
    yield _expect_order(
        "by-id",
        "Events with equal timestamps are ordered by id.",
        *sorted(simultaneous_events, key=get_event_ids),
    )


def generate_count_cases() -> Cases:
    """Yield the cases for the counts and the applied events of a state."""
    expected_snapshots = {"/current/graph_snapshots": [summarize_event(SUPERSEDING)]}
    yield _expect_state(
        "retired",
        "A superseded event is valid and not applied.",
        [make_bundle(CREATED, FIRST, SUPERSEDING, superseded=[FIRST])],
        _expect_counts(3) | _expect_applied(SUPERSEDING) | expected_snapshots,
    )
    remarks = [make_remark(value) for value in "abc"]
    yield _expect_state(
        "group-counts-once",
        "Three conflicting events count as one equivocation.",
        [make_bundle(CREATED, *remarks)],
        _expect_counts(4, equivocations=1),
    )
    yield _expect_state(
        "two-groups",
        "Each target has its own group.",
        [
            make_bundle(
                CREATED, *(make_remark(value, target=target) for value in "ab" for target in "xy")
            )
        ],
        _expect_counts(5, equivocations=2),
    )
    yield _expect_state(
        "invalid",
        "An invalid event is counted and not applied.",
        [make_bundle(CREATED, FORGED)],
        _expect_counts(1, 1) | _expect_applied(),
        passes=False,
    )
    forged = edit_members(SUPERSEDING, {"signature/signature_b64": REGISTRY.sign(ZERO_HASH)})
    yield _expect_state(
        "invalid-retires-nothing",
        "A forged event neither supersedes nor equivocates.",
        [make_bundle(CREATED, FIRST, forged, superseded=[FIRST])],
        _expect_counts(2, 1) | _expect_applied(FIRST),
        passes=False,
    )
    cosigner_event = make_remark(signer=AUTHOR, supersedes=get_event_ids(FIRST))
    yield _expect_state(
        "cosigner-retires-nothing",
        "Only the same key can supersede an event.",
        [make_bundle(CREATED, FIRST, cosigner_event, cosigners=[AUTHOR])],
        {"/current/graph_snapshots": [summarize_event(FIRST)]},
    )


def generate_union_cases() -> Cases:
    """Yield the cases that replay the events of two copies of a bundle."""
    first_bundle = make_bundle(CREATED, FIRST)
    yield _expect_state(
        "union",
        "Copies share events, which count once.",
        [make_bundle(CREATED, SNAPSHOT), make_bundle(CREATED)],
        _expect_counts(2) | _expect_applied(SNAPSHOT),
    )
    yield _expect_state(
        "union-retires",
        "An event in one copy supersedes an event in another.",
        [first_bundle, make_bundle(CREATED, SUPERSEDING)],
        _expect_counts(3) | _expect_applied(SUPERSEDING),
    )
    yield _expect_state(
        "union-completes-a-chain",
        "A prev_event that is absent from one copy may come from another.",
        [make_bundle(CREATED, CHAINED), first_bundle],
        _expect_counts(3) | _expect_applied(FIRST, CHAINED),
    )
    yield _expect_state(
        "union-equivocates",
        "Each copy is consistent, but their union contains an equivocation.",
        [first_bundle, make_bundle(CREATED, CONFLICTING)],
        _expect_counts(3, equivocations=1),
    )


GENERATORS = (generate_order_cases, generate_count_cases, generate_union_cases)
