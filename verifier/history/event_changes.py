"""Describe which events differ between two builds. `find_faults` alone decides what is a fault."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from verifier.core.canonical import EVENT_UNHASHED_MEMBERS, omit_members
from verifier.core.differences import Difference, find_differences
from verifier.core.merge import GRAPH_SNAPSHOT, Event, merge_events
from verifier.core.parser import JsonObject
from verifier.core.statements import list_statement_keys, unify_signers
from verifier.history.faults import Fault

type ChangeKind = Literal["conflict", "lost", "rollback", "superseded", "replaced", "added"]
FAULT_KINDS: tuple[Literal["conflict", "lost", "rollback"], ...] = ("conflict", "lost", "rollback")
"""The faults that concern an event, worst first."""


class EventChange(NamedTuple):
    """The change in one event, with the members that differ."""

    kind: ChangeKind
    event: Event
    """The later download's event if `kind` is `added`, else the earlier one's."""
    other: Event | None = None
    """The event that supersedes, replaces, conflicts with or equivocates with `event`."""
    differences: Sequence[Difference] = ()

    @property
    def equivocates(self) -> bool:
        """True if `event` was added and equivocates with `other`."""
        return self.kind == "added" and self.other is not None


def list_event_changes(
    old_events: Sequence[Event], new_events: Sequence[Event], faults: Sequence[Fault]
) -> list[EventChange]:
    """Return a change for each of `faults` that has an event, then for each other changed event.

    `old_events` and `new_events` are in replay order. An event whose statements are in both is no
    change, and an event that is the `other` of a change is not also reported as added.
    """
    events_by_id = unify_signers([*old_events, *new_events])
    old_events, new_events = (
        [events_by_id[event.id] for event in events] for events in (old_events, new_events)
    )
    fault_changes = (
        EventChange(kind, fault.event, fault.other_event)
        for kind in FAULT_KINDS
        for fault in faults
        if fault.kind == kind and fault.event
    )
    changes = list(dict.fromkeys(fault_changes))
    faulty_ids = {change.event.id for change in changes}
    changes += (
        change
        for change in _list_removals(old_events, new_events)
        if change.event.id not in faulty_ids
    )
    reported_ids = faulty_ids | {change.other.id for change in changes if change.other}
    old_keys = {key for event in old_events for key in list_statement_keys(event)}
    added_events = [
        event
        for event in new_events
        if event.id not in reported_ids and not old_keys.issuperset(list_statement_keys(event))
    ]
    peers = _map_equivocating_peers(new_events) if added_events else {}
    added_events.sort(key=lambda event: event.id not in peers)
    return changes + [EventChange("added", event, peers.get(event.id)) for event in added_events]


def _list_removals(
    old_events: Sequence[Event], new_events: Sequence[Event]
) -> Iterator[EventChange]:
    """Yield each of `old_events` that one of `new_events` newly supersedes or replaces."""
    old_successors, new_successors = (
        {(event.signer, event_id): event for event in events for event_id in event.supersedes}
        for events in (old_events, new_events)
    )
    new_keys = {key for event in new_events for key in list_statement_keys(event)}
    snapshots = {
        (event.signer, event.target): event for event in new_events if event.type == GRAPH_SNAPSHOT
    }
    rescissions = {
        finding.key: event
        for event in new_events
        for finding in event.findings
        if finding.key and finding.is_rescission
    }
    for event in old_events:
        is_absent = not new_keys.issuperset(list_statement_keys(event))
        if (event.signer, event.id) in old_successors:
            continue
        if successor := new_successors.get((event.signer, event.id)):
            yield EventChange("superseded", event, successor)
        elif is_absent and event.type == GRAPH_SNAPSHOT:
            yield EventChange("replaced", event, snapshots.get((event.signer, event.target)))
        elif is_absent:
            finding_key = event.findings[0].key if event.findings else None
            yield EventChange("replaced", event, rescissions.get(finding_key or ""))


def _map_equivocating_peers(events: Sequence[Event]) -> dict[str, Event]:
    """Map the id of each equivocating event of `events` to one with a different payload.

    Integrity findings are omitted: several with one target are routine.
    """
    peers = {}
    candidates = (event for event in events if not event.is_finding)
    for group in merge_events(candidates).equivocations:
        first, *rest = group.events
        second = next(event for event in rest if event.payload_digest != first.payload_digest)
        for event in group.events:
            peers[event.id] = second if event.payload_digest == first.payload_digest else first
    return peers


def add_differences(
    changes: Iterable[EventChange], documents: Mapping[str, JsonObject]
) -> list[EventChange]:
    """Return `changes`, each with its differing members if `documents` has both event ids."""
    event_changes, compared = [], set()
    for kind, event, peer, _ in changes:
        differences: list[Difference] = []
        # One large event may replace thousands, so its members are listed only once.
        if peer and (kind, peer.id) not in compared and {event.id, peer.id} <= documents.keys():
            compared.add((kind, peer.id))
            pair = (peer, event) if kind == "added" else (event, peer)
            old, new = (omit_members(documents[item.id], *EVENT_UNHASHED_MEMBERS) for item in pair)
            differences += find_differences(old, new)
        event_changes.append(EventChange(kind, event, peer, differences))
    return event_changes
