"""What events state, independently of their ids and signatures. All functions take valid events."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    RECORD_CREATED,
    Event,
    IntegrityFinding,
    get_conflict_key,
)

type StatementKey = Hashable


class LocatedFinding(NamedTuple):
    """An integrity finding, which is `event.findings[position]`."""

    finding: IntegrityFinding
    event: Event
    position: int


def list_statement_keys(event: Event) -> list[StatementKey]:
    """Return the statements of `event`: one per integrity finding that it signs, or else one.

    A rebuild, a key rotation, a reissued receipt and a repeated finding leave them unchanged.
    """
    if event.type == RECORD_CREATED:
        return [RECORD_CREATED]
    if event.is_finding:
        return [("finding", finding.key, finding.is_rescission) for finding in event.findings]
    return [(event.signer, event.type, event.target, event.instant, event.payload_digest)]


def make_rescission_key(key: StatementKey) -> StatementKey:
    """Return the statement that rescinds `key`, or None if `key` is not an integrity finding."""
    match key:
        case ("finding", finding_key, False):
            return "finding", finding_key, True
    return None


def unify_signers(events: Collection[Event]) -> dict[str, Event]:
    """Return `events` by id, with one `signer` for all that share a key or a `signer`.

    A key that changes its `signer_id` thus remains one signer.
    """
    names_by_key: dict[str, set[str]] = defaultdict(set)
    for event in events:
        names_by_key[event.key].add(event.signer)
    groups: dict[str, set[str]] = {}
    for names in names_by_key.values():
        if len(names) > 1:
            group = names.union(*(groups.get(name, ()) for name in names))
            groups.update(dict.fromkeys(group, group))
    signers: dict[str, str] = {}
    for name in sorted(groups):
        if name not in signers:
            signers.update(dict.fromkeys(groups[name], name))
    return {
        event.id: event._replace(signer=signers[event.signer]) if event.signer in signers else event
        for event in events
    }


def find_inactive_statements(events: dict[str, Event]) -> set[StatementKey]:
    """Return the statements that `events`, a result of `unify_signers`, supersede or rescind."""
    superseded: set[StatementKey] = set()
    for event in events.values():
        # An event that repeats a statement of the event that it supersedes keeps it active.
        own_keys = set(list_statement_keys(event)) if event.supersedes else set()
        for event_id in set(event.supersedes):
            if (target := events.get(event_id)) and target.signer == event.signer:
                superseded.update(set(list_statement_keys(target)) - own_keys)
    keys = {key for event in events.values() for key in list_statement_keys(event)} - superseded
    return superseded | {key for key in keys if make_rescission_key(key) in keys}


def find_conflicts(events: Collection[Event]) -> list[tuple[Event, Event]]:
    """Return two snapshots of `events` for each conflict key that has different active payloads."""
    if sum(event.type == GRAPH_SNAPSHOT for event in events) < 2:
        return []
    events_by_id = unify_signers(events)
    inactive = find_inactive_statements(events_by_id)
    groups: dict[Hashable, dict[bytes, Event]] = defaultdict(dict)
    for event in events_by_id.values():
        if event.type == GRAPH_SNAPSHOT and list_statement_keys(event)[0] not in inactive:
            groups[get_conflict_key(event)].setdefault(event.payload_digest, event)
    conflicts = ([*group.values()] for group in groups.values() if len(group) > 1)
    return [(first, second) for first, second, *_ in conflicts]


def list_active_findings(applied: Sequence[Event]) -> list[LocatedFinding]:
    """Return each integrity finding of the `applied` events once, unless it is rescinded.

    Of the emissions of one finding, a critical one is returned, or else the last. A snapshot's
    entry is returned only if no event signs or rescinds it.
    """
    located = [
        LocatedFinding(finding, event, position)
        for event in applied
        for position, finding in enumerate(event.findings)
    ]
    signed = [entry for entry in located if entry.finding.key]
    rescinded = {finding.key for finding, _, _ in signed if finding.is_rescission}
    by_key = {
        entry.finding.key: entry
        for entry in sorted(signed, key=lambda entry: entry.finding.severity == "critical")
        if entry.finding.key not in rescinded
    }
    listed = {entry.finding: entry for entry in located if not entry.finding.key}
    unsigned = select_unmatched_entries(listed, [finding for finding, _, _ in signed])
    return [*by_key.values(), *(listed[finding] for finding in unsigned)]


def select_unmatched_entries(
    entries: Collection[IntegrityFinding], signed: Collection[IntegrityFinding]
) -> list[IntegrityFinding]:
    """Return the snapshot `entries` that the event findings `signed` neither repeat nor rescind.

    An entry has no `evidence_hash`, and distinct findings may share a label. So a rescission whose
    finding is not in `signed` matches by label only if a single entry has that label.
    """
    contents = {(finding.label, finding.description) for finding in signed}
    emitted_keys = {finding.key for finding in signed if not finding.is_rescission}
    rescinded_labels = {finding.label for finding in signed if finding.key not in emitted_keys}
    label_counts = Counter(entry.label for entry in entries)
    return [
        entry
        for entry in entries
        if not entry.is_rescission
        and (entry.label, entry.description) not in contents
        and not (entry.label in rescinded_labels and label_counts[entry.label] == 1)
    ]
