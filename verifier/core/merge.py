"""Replay: `pith-open-graph-merge-v1`, as far as it is known.

All functions take valid events only, and their results do not depend on order or duplicates.
An id is a hash over `prev_event` and `supersedes`, so neither can form a cycle.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from verifier.core.parser import JsonObject

MERGE_VERSION = "pith-open-graph-merge-v1"
STATE_VERSION = "1.0"
STATE_VERSIONS = {"state_version": STATE_VERSION, "merge_version": MERGE_VERSION}
RECORD_CREATED = "record_created"
GRAPH_SNAPSHOT = "graph_snapshot"
KNOWN_TYPES = (RECORD_CREATED, GRAPH_SNAPSHOT)


class IntegrityFinding(NamedTuple):
    """The fields of a signed integrity finding that the rules between copies use."""

    key: str | None
    """Its `evidence_hash` within the signer's scope; None if a snapshot only lists it."""
    label: str
    """A digest of its detector and reference, which a snapshot's entry shares with its event."""
    severity: str
    is_rescission: bool
    description: str


class Event(NamedTuple):
    """The fields of a valid event that replay uses."""

    id: str
    key: str
    """The fingerprint of the key that signed."""
    subject: str
    type: str
    target: str
    created_at: str
    instant: int
    """`created_at` in microseconds since the Unix epoch."""
    prev_event: str | None
    supersedes: Sequence[str]
    payload_digest: bytes
    signer: str = ""
    """Equal for trusted keys with one `signer_id`; for any other key, specific to that key."""
    content_digests: tuple[tuple[tuple[str, ...], bytes], ...] = ()
    """For a snapshot, the path and SHA-256 of each section and of each `paper` member.

    For `record_created` in a `History`, those of the bundle's aliases, if it has a further one.
    """
    snapshot_digest: bytes = b""
    """For a snapshot, the SHA-256 of `payload.graph_snapshot`."""
    findings: tuple[IntegrityFinding, ...] = ()

    @property
    def is_finding(self) -> bool:
        """Whether the event signs or rescinds integrity findings; a snapshot only lists them."""
        return bool(self.findings) and self.type != GRAPH_SNAPSHOT


get_group_key = attrgetter("key", "subject", "type", "target")
"""Grouping key for equivocation detection: (key, subject, event type, target)."""

get_conflict_key = attrgetter("signer", "subject", "type", "target", "instant", "prev_event")
"""Snapshots with the same conflict key and different payloads are a conflict."""

_get_position = attrgetter("subject", "type", "target", "instant", "prev_event")


class Equivocation(NamedTuple):
    """Applied events with one group key and different payloads, not chained by `prev_event`."""

    events: tuple[Event, ...]
    conflict: tuple[Event, Event] | None
    """The first two of `events` that conflict, if any."""

    def to_dict(self) -> JsonObject:
        """Return an entry of the state's `equivocations`."""
        first = self.events[0]
        return {
            "event_type": first.type,
            "target": first.target,
            "public_key_fingerprint": first.key,
            "event_ids": [event.id for event in self.events],
            "conflict": self.conflict is not None,
        }


class MergeResult(NamedTuple):
    """The result of replay. `valid` and `applied` (not superseded) are in replay order."""

    valid: list[Event]
    applied: list[Event]
    equivocations: list[Equivocation]


def merge_events(events: Iterable[Event]) -> MergeResult:
    """Deduplicate and sort `events`, apply `supersedes`, and return them with any equivocations."""
    by_id = {event.id: event for event in events}
    valid = sorted(by_id.values(), key=_get_replay_key)
    applied = list_applied_events(valid)
    return MergeResult(valid, applied, _find_equivocations(applied, valid))


def _get_replay_key(event: Event) -> tuple[bool, int, str]:
    return event.type != RECORD_CREATED, event.instant, event.id


def list_applied_events(events: Sequence[Event]) -> list[Event]:
    """Return `events` in order, without those that one of them with the same key supersedes."""
    superseded = {(event.key, event_id) for event in events for event_id in event.supersedes}
    return [event for event in events if (event.key, event.id) not in superseded]


def is_conflict(first: Event, second: Event) -> bool:
    """Return True if `first` and `second` are snapshots with one conflict key and two payloads."""
    return first.type == GRAPH_SNAPSHOT and is_rewrite(first, second)


def is_rewrite(first: Event, second: Event) -> bool:
    """Return True if `first` and `second` have one conflict key and two payloads, of any type."""
    return (
        (first.key == second.key or first.signer == second.signer)
        and _get_position(first) == _get_position(second)
        and first.payload_digest != second.payload_digest
    )


def _find_equivocations(applied: list[Event], valid: list[Event]) -> list[Equivocation]:
    """Return the equivocations among `applied`; chains may pass through any event of `valid`."""
    if len(set(map(get_group_key, applied))) == len(applied):
        return []
    groups: dict[object, list[Event]] = defaultdict(list)
    for event in applied:
        groups[get_group_key(event)].append(event)
    spans = _compute_spans(valid)
    return [
        Equivocation(tuple(group), _find_conflict(group))
        for group in groups.values()
        if len({event.payload_digest for event in group}) > 1 and not _is_chain(group, spans)
    ]


def _compute_spans(events: list[Event]) -> dict[str, range]:
    """Return each event's range of preorder indexes (itself and descendants) by `prev_event`.

    Ancestry is then one comparison, which keeps long chains linear.
    """
    ids = {event.id for event in events}
    children: dict[str | None, list[str]] = defaultdict(list)
    for event in events:
        children[event.prev_event if event.prev_event in ids else None].append(event.id)
    starts: dict[str, int] = {}
    spans: dict[str, range] = {}
    stack = children[None]
    while stack:
        event_id = stack.pop()
        if event_id in starts:
            spans[event_id] = range(starts[event_id], len(starts))
        else:
            starts[event_id] = len(starts)
            stack += [event_id, *children[event_id]]
    return spans


def _is_chain(group: list[Event], spans: dict[str, range]) -> bool:
    """Return True if all events of `group` are ancestors or descendants of each other."""
    # Two spans are nested or disjoint, so all are nested exactly if they share an index.
    max_start = max(spans[event.id].start for event in group)
    return all(max_start in spans[event.id] for event in group)


def _find_conflict(group: list[Event]) -> tuple[Event, Event] | None:
    first_events: dict[object, Event] = {}
    for event in group:
        first = first_events.setdefault(_get_position(event), event)
        if is_conflict(first, event):
            return first, event
    return None


def summarize_event(document: JsonObject) -> JsonObject:
    """Return the members of the event `document` that a state includes."""
    return {
        "event_id": document["event_id"],
        "target": document["target"],
        "created_at": document["created_at"],
        "signer": document["signer"],
        "payload": document["payload"],
    }


def build_state(
    merged: MergeResult,
    documents: Mapping[str, JsonObject],
    *,
    number: str,
    record: JsonObject,
    aliases: list[JsonObject],
    invalid: Collection[JsonObject] = (),
) -> JsonObject:
    """Return the state of `merged`, without its hash. `documents` maps ids to event JSON.

    `number`, `record`, `aliases` and the `invalid` events are copied into it. Events of unknown
    types are applied, but omitted from `current` because their location there is unknown.
    """
    summaries: dict[str, list[JsonObject]] = {RECORD_CREATED: [], GRAPH_SNAPSHOT: []}
    for event in merged.applied:
        if event.type in summaries:
            summaries[event.type].append(summarize_event(documents[event.id]))
    return {
        "state_type": "pith_open_graph_state",
        "state_version": STATE_VERSION,
        "pith_number": number,
        "merge_version": MERGE_VERSION,
        "event_count": len(merged.valid) + len(invalid),
        "valid_event_count": len(merged.valid),
        "invalid_event_count": len(invalid),
        "equivocation_count": len(merged.equivocations),
        "current": {
            "canonical_record": record,
            "source_aliases": aliases,
            "graph_snapshots": summaries[GRAPH_SNAPSHOT],
            "author_attestations": [],
            "timestamp_anchors": [],
            "storage_attestations": [],
            "citation_signatures": [],
            "replication_records": [],
            "corrections": [],
            "mirror_hints": [],
            "record_created": next(iter(summaries[RECORD_CREATED]), None),
        },
        "equivocations": [group.to_dict() for group in merged.equivocations],
        "invalid_events": list(invalid),
        "applied_event_ids": [event.id for event in merged.applied],
    }
