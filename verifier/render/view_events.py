"""The events of a view: which snapshot is current, and the timeline."""

from math import inf
from typing import NamedTuple

from verifier.common.text import format_value
from verifier.common.timestamps import parse_timestamp
from verifier.core.merge import GRAPH_SNAPSHOT, KNOWN_TYPES, RECORD_CREATED
from verifier.core.parser import Json, JsonObject
from verifier.render.view_model import (
    MAX_ENTRIES,
    Coverage,
    Section,
    Status,
    flatten_value,
    make_entry,
)


class ViewEvent(NamedTuple):
    """An event of any kind of document. A state's events have no schema, so members may be any."""

    members: JsonObject
    type: str
    coverage: Coverage
    status: Status | None = None

    @property
    def timestamp(self) -> float:
        """`created_at` in microseconds; before any other time if it is invalid."""
        try:
            return parse_timestamp(self.members.get("created_at", ""))
        except TypeError, ValueError:
            return -inf


def get_signer_key(event: JsonObject) -> Json:
    """Return the fingerprint that `event` states for its signer, or None."""
    signer = event.get("signer")
    return signer.get("public_key_fingerprint") if isinstance(signer, dict) else None


def mark_snapshots(events: list[ViewEvent]) -> list[ViewEvent]:
    """Return `events` with each applied snapshot but the latest marked as `earlier`.

    If several that differ are the latest, and `prev_event` does not order them, all conflict.
    """
    applied = {
        index: event
        for index, event in enumerate(events)
        if event.type == GRAPH_SNAPSHOT and not event.status
    }
    latest_time = max((event.timestamp for event in applied.values()), default=None)
    latest = {
        index: event.members for index, event in applied.items() if event.timestamp == latest_time
    }
    previous_ids = {str(members.get("prev_event")) for members in latest.values()}
    heads = [index for index in latest if latest[index]["event_id"] not in previous_ids]
    statuses: dict[int, Status | None] = dict.fromkeys(applied, "earlier")
    if any(latest[index].get("payload") != latest[heads[0]].get("payload") for index in heads):
        statuses |= dict.fromkeys(heads, "conflicting")
    elif heads:
        statuses[heads[-1]] = None
    return [
        event._replace(status=statuses.get(index, event.status))
        for index, event in enumerate(events)
    ]


def build_timeline(events: list[ViewEvent]) -> Section:
    """Return the latest of `events` in chronological order."""
    events = sorted(events, key=lambda event: (event.timestamp, event.type != RECORD_CREATED))
    entries = []
    for event in events[-MAX_ENTRIES:]:
        members = event.members
        details = {name: members.get(name) for name in ("event_id", "target")}
        if event.coverage == "cosigned":
            details["key"] = get_signer_key(members)
        if event.type not in KNOWN_TYPES:
            details["payload"] = members.get("payload")
        time = format_value(members.get("created_at", "undated"), bare=True)
        fields = flatten_value(details, event.coverage)
        entries.append(make_entry(f"{time} {event.type}", event.coverage, fields, event.status))
    return Section("events", "Events", entries, len(events) - len(entries))
