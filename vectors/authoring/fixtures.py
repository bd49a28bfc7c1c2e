"""The valid documents from which the cases are derived.

Each state is built from the arguments of `make_bundle`, independently of the replay under test.
"""

from collections.abc import Sequence
from pathlib import Path

from vectors.authoring.case import DELETE, REGISTRY, edit_members
from verifier import canonical_sha256, pith_number
from verifier.core.parser import Json, JsonObject
from verifier.testing import Signer, make_paper, make_record, snapshot_payload

REAL_BUNDLE_PATH = "real/bundle-2506.17974.json"
REAL_BUNDLE = [{"file": REAL_BUNDLE_PATH}]
REAL_BUNDLE_TEXT = (Path(__file__).parent.parent / REAL_BUNDLE_PATH).read_text(encoding="utf-8")
PITH_KEY = {
    "test": False,
    "hex": "b2d552b68890857171a78b36a5dccf368a953413288c353f7c9d9d6f94b709b3",
}

TIME_1200, TIME_1300, TIME_1400 = (f"2026-07-06T{hour}:00:00Z" for hour in (12, 13, 14))
ZERO_HASH = "0" * 64
ABSENT_ID = f"sha256:{ZERO_HASH}"

PAPER = make_paper(title="A Test Paper", abstract_excerpt="It does not exist.", license="")
RECORD = make_record(paper=PAPER)
OTHER_RECORD = make_record("2501.00001", paper=PAPER)
NUMBER, OTHER_NUMBER = pith_number(RECORD), pith_number(OTHER_RECORD)
SUFFIX, OTHER_SUFFIX = NUMBER[-26:], OTHER_NUMBER[-26:]

_EMPTY_LIST_MEMBERS = (
    "author_attestations",
    "timestamp_anchors",
    "storage_attestations",
    "citation_signatures",
    "replication_records",
    "corrections",
    "mirror_hints",
)


def make_snapshot(
    headline: str = "",
    changes: JsonObject | None = None,
    *,
    signer: Signer = REGISTRY,
    record: JsonObject = RECORD,
    **options: Json,
) -> JsonObject:
    """Return a minimal snapshot event of `record` with `headline`, signed by `signer`.

    `changes` has paths relative to `graph_snapshot`. `options` are passed to `Signer.snapshot`.
    """
    body = {"paper": PAPER | {"headline": headline}, "source": record["source"]}
    return signer.snapshot(record, {"graph_snapshot": edit_members(body, changes or {})}, **options)


def make_full_snapshot(changes: JsonObject) -> JsonObject:
    """Return a snapshot event with all of Pith's sections and with `changes` applied."""
    return make_snapshot("", snapshot_payload(RECORD, PAPER)["graph_snapshot"] | changes)


def make_remark(value: Json = "a", *, signer: Signer = REGISTRY, **options: Json) -> JsonObject:
    """Return an event of an unknown type with `value` in its payload, signed by `signer`.

    `options` are passed to `Signer.event`.
    """
    return signer.event(RECORD, "test_remark", {"value": value}, **options)


CREATED, SNAPSHOT, REMARK = REGISTRY.record_created(RECORD), make_snapshot(), make_remark()


def get_event_ids(*events: JsonObject) -> list[str]:
    """Return the `event_id` of each of `events`."""
    return [event["event_id"] for event in events]


def summarize_event(event: JsonObject) -> JsonObject:
    """Return the members of `event` that a state repeats."""
    names = ("event_id", "target", "created_at", "signer", "payload")
    return {name: event[name] for name in names if name in event}


def make_alias(kind: str, value: str) -> JsonObject:
    """Return a `source_aliases` entry with `kind` and `value`."""
    return {"alias_kind": kind, "alias_value": value, "created_at": TIME_1200}


def make_bundle(
    *events: JsonObject,
    superseded: Sequence[JsonObject] = (),
    equivocations: Sequence[Sequence[JsonObject]] = (),
    record: JsonObject = RECORD,
    signer: Signer = REGISTRY,
    cosigners: Sequence[Signer] = (),
    **members: Json,
) -> JsonObject:
    """Return a bundle of `record` and `events`, signed by `signer`, that lists `cosigners`.

    Its state applies every event that is not in `superseded`, and reports the event groups in
    `equivocations`. `members` override top-level members.
    """
    envelope = signer.bundle(record, cosigners=cosigners)
    envelope |= {"source_aliases": [make_alias("arxiv", record["source"]["id"])], **members}
    events_by_id = {event["event_id"]: event for event in events}
    applied = [
        event for name, event in events_by_id.items() if name not in get_event_ids(*superseded)
    ]
    created, snapshots = (
        [summarize_event(event) for event in applied if event["event_type"] == kind]
        for kind in ("record_created", "graph_snapshot")
    )
    state = {
        "state_type": "pith_open_graph_state",
        "state_version": "1.0",
        "pith_number": envelope["pith_number"],
        "merge_version": "pith-open-graph-merge-v1",
        "event_count": len(events_by_id),
        "valid_event_count": len(events_by_id),
        "invalid_event_count": 0,
        "equivocation_count": len(equivocations),
        "current": {
            "canonical_record": envelope["canonical_record"],
            "source_aliases": envelope["source_aliases"],
            "graph_snapshots": snapshots,
            **{name: [] for name in _EMPTY_LIST_MEMBERS},
            "record_created": created[0] if created else None,
        },
        "equivocations": [{"event_ids": get_event_ids(*group)} for group in equivocations],
        "invalid_events": [],
        "applied_event_ids": get_event_ids(*applied),
    }
    return signer.seal(envelope | {"events": list(events), "state": state})


def make_minimal_bundle(
    record: JsonObject, signer: Signer = REGISTRY, **members: Json
) -> JsonObject:
    """Return a bundle of `record` without a snapshot. `signer` and `members`: see `make_bundle`."""
    return make_bundle(signer.record_created(record), record=record, signer=signer, **members)


MINIMAL_BUNDLE = make_bundle(CREATED)
TWO_EVENT_BUNDLE = make_bundle(CREATED, SNAPSHOT)
THREE_EVENT_BUNDLE = make_bundle(CREATED, SNAPSHOT, REMARK)
SIGNED_RECORD = {"canonical_record": RECORD, "receipt": REGISTRY.receipt(RECORD)}
SERVED_RECORD = {
    "record_type": "pith_number_record",
    "pith_number": NUMBER,
    "short_pith_number": f"pith:{SUFFIX[:8]}",
    "schema_version": "1.0",
    "canonical_sha256": canonical_sha256(RECORD),
    "source": RECORD["source"],
    "paper": PAPER,
    **SIGNED_RECORD,
}


def edit_and_sign_bundle(
    changes: JsonObject, base_bundle: JsonObject = MINIMAL_BUNDLE
) -> JsonObject:
    """Return `base_bundle` with `changes` applied, and a valid state hash and bundle signature."""
    return REGISTRY.seal(edit_members(base_bundle, changes))


def edit_and_sign_event(event: JsonObject, changes: JsonObject) -> JsonObject:
    """Return `event` with `changes` applied, and a valid hash, id and signature."""
    return REGISTRY.seal_event(edit_members(event, changes))


def remove_members(document: JsonObject, *paths: str) -> JsonObject:
    """Return a copy of `document` without the members at `paths`."""
    return edit_members(document, dict.fromkeys(paths, DELETE))
