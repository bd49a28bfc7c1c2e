"""What changed between two builds, in the terms of a reader of the paper. None of it is a fault."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

from verifier.common.text import format_count, format_truncated_list, format_value
from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    KNOWN_TYPES,
    Event,
    IntegrityFinding,
    list_applied_events,
)
from verifier.core.statements import list_active_findings, list_statement_keys
from verifier.documents.result import History

type UpdateKind = Literal[
    "finding-added",
    "finding-withdrawn",
    "finding-rescinded",
    "verdict-changed",
    "claims-changed",
    "new-version",
    "events-added",
    "members-changed",
]
_KIND_ORDER: tuple[UpdateKind, ...] = get_args(UpdateKind.__value__)
_SEVERITY_ORDER = {"critical": 0, "advisory": 1}


class Update(NamedTuple):
    """One legitimate change to a paper's signed content."""

    kind: UpdateKind
    message: str
    """May quote the document; escape it before printing."""
    severity: str | None = None
    """The severity of the integrity finding, for the `finding-` kinds."""

    @property
    def priority(self) -> tuple[int, int]:
        """A sort key that puts the worst update first: critical findings, then by `kind`."""
        return _SEVERITY_ORDER.get(self.severity or "", 2), _KIND_ORDER.index(self.kind)


def list_updates(old: History | None, new: History) -> list[Update]:
    """Return the updates from `old` to `new`, worst first; empty for a mere rebuild.

    If `old` is None, the updates are the findings of `new`. A lost finding is not an update:
    `find_faults` reports it.
    """
    old_events, new_events = old.events if old else [], new.events
    updates = list(_compare_findings(old_events, new_events))
    if old:
        updates += _compare_snapshots(old_events, new_events, has_finding_updates=bool(updates))
        updates += _list_added_events(old_events, new_events)
    return sort_updates(updates)


def sort_updates(updates: Iterable[Update]) -> list[Update]:
    """Return the distinct `updates`, worst first."""
    return sorted(dict.fromkeys(updates), key=attrgetter("priority"))


def list_version_updates(old_version: int | None, new_version: int | None) -> list[Update]:
    """Return a `new-version` update if both versions are known and `new_version` is higher."""
    if old_version and new_version and old_version < new_version:
        message = f"a new version appeared: v{new_version}, after v{old_version}"
        return [Update("new-version", message)]
    return []


def _compare_findings(old_events: list[Event], new_events: list[Event]) -> Iterator[Update]:
    """Yield the findings that were added, rescinded or withdrawn, each once."""
    old_findings, new_findings = _remove_common_findings(
        list_current_findings(old_events), list_current_findings(new_events)
    )
    for finding in new_findings:
        yield Update("finding-added", f"added: {finding.description}", finding.severity)
    signed = [finding for event in new_events if event.is_finding for finding in event.findings]
    rescissions = [finding for finding in signed if finding.is_rescission]
    rescinded = {name for finding in rescissions for name in (finding.key, finding.label)}
    retained_keys = {finding.key for finding in signed}
    superseded_ids = {(event.signer, name) for event in new_events for name in event.supersedes}
    retained_keys.update(
        finding.key
        for event in old_events
        if (event.signer, event.id) in superseded_ids
        for finding in event.findings
    )
    for finding in old_findings:
        if (finding.key or finding.label) in rescinded:
            yield Update("finding-rescinded", f"rescinded: {finding.description}", finding.severity)
        elif finding.key is None or finding.key in retained_keys:
            yield Update("finding-withdrawn", f"withdrawn: {finding.description}", finding.severity)


def list_current_findings(events: list[Event]) -> list[IntegrityFinding]:
    """Return the unrescinded findings of the applied `events`; only the latest snapshot counts."""
    applied = list_applied_events(events)
    snapshot = _get_latest_snapshot(applied)
    sources = [event for event in applied if event.is_finding or event is snapshot]
    return [entry.finding for entry in list_active_findings(sources)]


def _remove_common_findings(
    old: list[IntegrityFinding], new: list[IntegrityFinding]
) -> tuple[list[IntegrityFinding], list[IntegrityFinding]]:
    """Pair the findings `old` and `new` one to one, and return the unpaired ones of each.

    A pair has one severity. Two events are paired only by key. A snapshot's entry has no key, so
    it is paired by label, preferably with a finding of equal description.
    """
    old_keys, new_keys = ({(entry.key, entry.severity) for entry in side} for side in (old, new))
    common_keys = {(key, severity) for key, severity in old_keys & new_keys if key}
    old, new = (
        [entry for entry in side if (entry.key, entry.severity) not in common_keys]
        for side in (old, new)
    )
    for get_match_key in (attrgetter("label", "description"), attrgetter("label", "severity")):
        listed: dict[object, list[IntegrityFinding]] = defaultdict(list)
        signed: dict[object, list[IntegrityFinding]] = defaultdict(list)
        for finding in old:
            (signed if finding.key else listed)[get_match_key(finding)].append(finding)
        paired_old, paired_new = set(), set()
        for finding in new:
            match_key = get_match_key(finding)
            if matches := listed[match_key] or ([] if finding.key else signed[match_key]):
                paired_old.add(matches.pop())
                paired_new.add(finding)
        old = [finding for finding in old if finding not in paired_old]
        new = [finding for finding in new if finding not in paired_new]
    return old, new


def _get_latest_snapshot(events: list[Event]) -> Event | None:
    return next((event for event in reversed(events) if event.type == GRAPH_SNAPSHOT), None)


def _compare_snapshots(
    old_events: list[Event], new_events: list[Event], *, has_finding_updates: bool
) -> Iterator[Update]:
    """Yield the sections that differ between the latest applied snapshots."""
    old, new = (
        _get_latest_snapshot(list_applied_events(events)) for events in (old_events, new_events)
    )
    if new is None or (old and list_statement_keys(old) == list_statement_keys(new)):
        return
    if old is None:
        yield Update("members-changed", "a snapshot was added")
        return
    paths = {path for path, _ in set(old.content_digests) ^ set(new.content_digests)}
    names = {".".join(path) for path in paths}
    if "verdict" in names:
        yield Update("verdict-changed", "the verdict changed")
    if "claims" in names:
        yield Update("claims-changed", "the claims changed")
    other_names = names - {"verdict", "claims"} - ({"integrity"} if has_finding_updates else set())
    if other_names:
        listing = format_truncated_list(sorted(other_names))
        yield Update("members-changed", f"other members changed: {listing}")
    elif not names:
        yield Update("members-changed", "the snapshot was replaced; its sections are unchanged")


def _list_added_events(old_events: list[Event], new_events: list[Event]) -> Iterator[Update]:
    """Yield one update for the new events that are neither snapshots nor findings."""
    old_keys = {key for event in old_events for key in list_statement_keys(event)}
    added_types = [
        format_value(event.type)
        for event in new_events
        if event.type not in KNOWN_TYPES
        and not event.findings
        and old_keys.isdisjoint(list_statement_keys(event))
    ]
    if added_types:
        types = format_truncated_list(sorted(set(added_types)))
        yield Update("events-added", f"{format_count(len(added_types), 'event')} added: {types}")
