"""Compare a bundle with a state of the same record.

A state has no signature and no build time, so it is treated as a build at the bundle's time, with
the events that it declares. Nothing from a state can be part of a proof.
"""

from contextlib import suppress
from hashlib import sha256

from verifier.common.findings import make_finding
from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import is_json_equal, omit_members
from verifier.core.differences import Difference, find_differences
from verifier.core.keys import Keyring
from verifier.core.merge import GRAPH_SNAPSHOT, RECORD_CREATED, Event, merge_events
from verifier.core.parser import JsonObject, encode_reference
from verifier.documents.event import parse_event
from verifier.documents.result import AuditResult, BundleContents, History
from verifier.history.event_changes import EventChange, add_differences
from verifier.history.faults import Copy
from verifier.history.record_change import STATE_DIFFERS, compare_record
from verifier.history.results import RecordChange

_EVENT_TYPE_BY_MEMBER = {"record_created": RECORD_CREATED, "graph_snapshots": GRAPH_SNAPSHOT}
_COMPARED_MEMBERS = ("target", "created_at", "signer", "payload")


def compare_with_state(
    old: AuditResult, new: AuditResult, keyring: Keyring
) -> tuple[RecordChange, list[Difference]]:
    """Return the change from `old` to `new`, and the differences that it does not describe.

    One is a bundle that is verified under `keyring`, and the other is a state.
    """
    is_state_newer = old.contents is not None
    bundle, state_copy = (old, new) if is_state_newer else (new, old)
    contents, state = bundle.contents, state_copy.document
    assert contents
    assert bundle.document
    assert bundle.history
    assert state
    bundle_copy = Copy(bundle.report.name, bundle.history, not is_state_newer)
    if bundle.state_digest == state_copy.state_digest:
        equal_copy = Copy(state_copy.report.name, bundle.history, is_state_newer)
        record = compare_record([bundle_copy, equal_copy])
        return record._replace(changes=add_differences(record.changes, contents.documents)), []

    published = bundle.document["state"]
    events = _resolve_applied_events(state, published, contents.merged.valid, keyring)
    history = History.from_events(bundle.history.built_at, events)
    copies = [bundle_copy, Copy(state_copy.report.name, history, is_state_newer)]
    record = compare_record(copies)
    # A state does not list superseded events, so the bundle's superseded events are not added.
    superseded_ids = contents.documents.keys() - {event.id for event in contents.merged.applied}
    changes = [
        change
        for change in record.changes
        if change.kind != "added" or is_state_newer or change.event.id not in superseded_ids
    ]
    summaries = {summary["event_id"]: summary for _, summary in _list_summaries(state)}
    documents = {
        event_id: {member: event[member] for member in _COMPARED_MEMBERS if member in event}
        for event_id, event in (summaries | contents.documents).items()
    }
    altered = _find_altered_summaries(state, contents, is_state_newer)
    record = record._replace(changes=altered + add_differences(changes, documents))
    pair = (published, state) if is_state_newer else (state, published)
    first, second = map(_normalize_state, pair)
    # Equal events determine the whole state except its aliases.
    has_equal_events = set(state["applied_event_ids"]) == set(published["applied_event_ids"])
    if altered or (
        has_equal_events and not is_json_equal(_omit_aliases(first), _omit_aliases(second))
    ):
        message = f"conflict: {state_copy.report.name} contradicts the events of {bundle_copy.name}"
        findings = [make_finding(STATE_DIFFERS, message), *record.findings]
        record = record._replace(status="conflict", findings=findings)
    elif not record.changes:
        record = record._replace(status="unchanged", updates=[])
    if record.changes or not has_equal_events:
        # Omit the members that follow from the events.
        first, second = (
            {"current": omit_members(side["current"], *_EVENT_TYPE_BY_MEMBER)}
            for side in (first, second)
        )
    return record, list(find_differences(first, second))


def _list_summaries(state: JsonObject) -> list[tuple[str, JsonObject]]:
    """Return (member name, event summary) for each event in the `current` of `state`."""
    return [
        (member, summary)
        for member, value in state["current"].items()
        for summary in (value if isinstance(value, list) else [value])
        if isinstance(summary, dict) and isinstance(summary.get("event_id"), str)
    ]


def _resolve_applied_events(
    state: JsonObject, published: JsonObject, signed_events: list[Event], keyring: Keyring
) -> list[Event]:
    """Return the events that `state` applies, in replay order.

    An event that is not in `signed_events` is built from its summary. A summary has no type, so it
    gets the type of the events in the same member of `published`, the bundle's own state.
    """
    events = {event.id: event for event in signed_events}
    event_types = {
        member: events[summary["event_id"]].type
        for member, summary in _list_summaries(published)
        if summary["event_id"] in events
    } | _EVENT_TYPE_BY_MEMBER
    summaries = {
        summary["event_id"]: (event_types.get(member, "unknown"), summary)
        for member, summary in _list_summaries(state)
    }
    applied_ids = set(state["applied_event_ids"])
    for event_id in applied_ids - events.keys():
        event_type, summary = summaries.get(event_id, ("unknown", {}))
        labels = {"event_type": event_type, "subject_pith_number": state["pith_number"]}
        members = {member: summary[member] for member in _COMPARED_MEMBERS if member in summary}
        events[event_id] = _parse_summary(members | labels | {"event_id": event_id}, keyring)
    return merge_events(events[event_id] for event_id in applied_ids).valid


def _parse_summary(summary: JsonObject, keyring: Keyring) -> Event:
    """Return the event of `summary` under `keyring`, or a placeholder if it is malformed."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        key, created_at = summary["signer"]["public_key_fingerprint"], summary["created_at"]
        if isinstance(key, str) and isinstance(summary["target"], str):
            is_trusted = key in keyring.by_fingerprint
            return parse_event(summary, parse_timestamp(created_at), is_trusted=is_trusted)
    return Event(
        id=summary["event_id"],
        key="unknown",
        subject=summary["subject_pith_number"],
        type="unknown",
        target="unknown",
        created_at="an unknown time",
        instant=0,
        prev_event=None,
        supersedes=(),
        payload_digest=sha256(encode_reference(summary)).digest(),
    )


def _find_altered_summaries(
    state: JsonObject, contents: BundleContents, is_state_newer: bool
) -> list[EventChange]:
    """Return a conflict for each summary in `state` that differs from its event in `contents`.

    An id is the hash of its event, so one id cannot have two values. `is_state_newer` orders them.
    """
    events = {event.id: event for event in contents.merged.valid}
    conflicts = []
    for _, summary in _list_summaries(state):
        if event := events.get(summary["event_id"]):
            document = contents.documents[event.id]
            signed = {member: document.get(member, value) for member, value in summary.items()}
            old, new = (signed, summary) if is_state_newer else (summary, signed)
            if differences := list(find_differences(old, new)):
                conflicts.append(EventChange("conflict", event, event, differences))
    return conflicts


def _omit_aliases(state: JsonObject) -> JsonObject:
    return state | {"current": omit_members(state["current"], "source_aliases")}


def _normalize_state(state: JsonObject) -> JsonObject:
    """Return `state` without its hash, and with the arrays in it and in its `current` sorted."""
    current = _sort_arrays(state["current"])
    return _sort_arrays(omit_members(state, "state_sha256")) | {"current": current}


def _sort_arrays(members: JsonObject) -> JsonObject:
    return {
        name: sorted(value, key=encode_reference) if isinstance(value, list) else value
        for name, value in members.items()
    }
