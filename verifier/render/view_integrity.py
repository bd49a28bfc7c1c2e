"""The integrity findings of a view, from events and from snapshots."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from verifier.common.text import format_value
from verifier.core.canonical import omit_members
from verifier.core.merge import GRAPH_SNAPSHOT, KNOWN_TYPES
from verifier.core.parser import JsonObject
from verifier.documents.findings import is_rescission, iterate_finding_entries, parse_finding
from verifier.render.view_events import ViewEvent, get_signer_key
from verifier.render.view_model import (
    Coverage,
    Entry,
    Section,
    Status,
    flatten_value,
    make_entry,
    make_section,
)
from verifier.render.view_snapshots import Snapshot

_SEVERITY_ORDER = {"critical": 0, "advisory": 1}
_INTEGRITY_NOTE = "The absence of a finding does not make a paper clean."


class IntegrityItem(NamedTuple):
    """An integrity finding, from a payload or from a snapshot's list."""

    members: JsonObject
    coverage: Coverage
    status: Status | None = None

    @property
    def identity(self) -> tuple[str, str]:
        """A value that a finding's event shares with its entry in a snapshot."""
        finding = parse_finding(self.members, None)
        return finding.label, finding.description


def list_snapshot_findings(snapshot: Snapshot, status: Status | None) -> list[IntegrityItem]:
    """Return the findings that `snapshot` lists, each with `status`."""
    entries = iterate_finding_entries(GRAPH_SNAPSHOT, {GRAPH_SNAPSHOT: snapshot.members})
    coverage = snapshot.get_coverage("integrity")
    return [IntegrityItem(members, coverage, status) for _, members in entries]


def list_event_findings(events: list[ViewEvent]) -> list[IntegrityItem]:
    """Return the findings in `events`, each once. Only its own signer rescinds a finding."""
    scopes: dict[str, dict[object, IntegrityItem]] = defaultdict(dict)
    for event in events:
        if event.type not in KNOWN_TYPES:
            scope = str(get_signer_key(event.members)) if event.coverage == "cosigned" else ""
            for _, members in iterate_finding_entries(event.type, event.members["payload"]):
                item = IntegrityItem(members, event.coverage, event.status)
                key = members["evidence_hash"], item.status, is_rescission(members), item.identity
                scopes[scope][key] = item
    return [item for items in scopes.values() for item in mark_rescinded([*items.values()])]


def mark_rescinded(items: list[IntegrityItem]) -> Iterator[IntegrityItem]:
    """Yield the `items` of one signer with their status. An unsigned rescission has no effect."""
    rescinded_hashes = {
        item.members["evidence_hash"]
        for item in items
        if is_rescission(item.members) and item.coverage != "unsigned" and not item.status
    }
    for item in items:
        if is_rescission(item.members):
            yield item._replace(status=item.status or "rescission")
        elif item.members["evidence_hash"] in rescinded_hashes:
            yield item._replace(status="rescinded")
        else:
            yield item


def build_integrity(items: list[IntegrityItem], snapshots: list[Snapshot]) -> Section:
    """Return `items`, current and critical ones first, then the summary in each of `snapshots`."""

    def rank_item(item: IntegrityItem) -> tuple[bool, int, bool]:
        severity = _SEVERITY_ORDER.get(str(item.members.get("severity")), len(_SEVERITY_ORDER))
        return item.status not in (None, "conflicting"), severity, item.coverage != "signed"

    entries = [*map(_make_finding_entry, sorted(items, key=rank_item))]
    for snapshot in snapshots:
        summary = snapshot.members.get("integrity")
        if isinstance(summary, dict):
            summary = _summarize_integrity(summary)
        fields = flatten_value(summary, snapshot.get_coverage("integrity"))
        if (entry := snapshot.make_entry("integrity", fields, "Summary")).fields:
            entries.append(entry)
    note = _INTEGRITY_NOTE if entries else ""
    return make_section("integrity", "Integrity findings", entries, note)


def _summarize_integrity(section: JsonObject) -> JsonObject:
    detectors = section.get("detectors_run")
    if isinstance(detectors, list):
        detectors = {
            format_value(detector.get("name"), bare=True): detector.get("status", "listed")
            for detector in detectors
            if isinstance(detector, dict)
        } or "none"
    counts = section.get("summary")
    return {
        "available": section.get("available"),
        "clean": section.get("clean"),
        "count": omit_members(counts, "by_detector") if isinstance(counts, dict) else counts,
        "detectors_run": detectors,
    }


def _make_finding_entry(item: IntegrityItem) -> Entry:
    members = item.members
    is_current = item.status in (None, "conflicting")
    omitted = ("severity", "detector", "event_type", "evidence_hash", "arxiv_id")
    details = {"note": None, "ref_index": None} | omit_members(members, *omitted)
    return make_entry(
        describe_integrity_item(members),
        item.coverage,
        flatten_value(details, item.coverage),
        item.status,
        is_critical=is_current and members.get("severity") == "critical",
    )


def describe_integrity_item(members: JsonObject) -> str:
    """Return the severity and detector of the finding `members`, as a heading."""
    severity, detector = (
        format_value(members.get(name, "unknown"), bare=True) for name in ("severity", "detector")
    )
    return f"{severity} finding by {detector}"
