"""Build the presentation-neutral view of an audited document. No I/O, and nothing is verified.

Invariants:

- A failed document has findings and no content.
- A value is `signed` only if the report shows that a trusted key signed it.
- Verdict, claims and references come from the latest applied snapshot only.
- Any JSON is accepted wherever the schemas accept it.

A kind is an entry of `_BUILDERS`. Without one, a document's members are read as a snapshot's.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import chain, islice

from verifier.common.findings import Finding
from verifier.common.text import ABSENT, format_value, truncate_text
from verifier.core.canonical import omit_members
from verifier.core.differences import find_differences
from verifier.core.merge import GRAPH_SNAPSHOT, KNOWN_TYPES, RECORD_CREATED
from verifier.core.parser import Json, JsonObject
from verifier.core.report import Report
from verifier.core.statements import find_inactive_statements, list_statement_keys, unify_signers
from verifier.documents.result import AuditResult
from verifier.render.run import combine_findings
from verifier.render.timestamps import build_timestamp_section
from verifier.render.view_events import ViewEvent, build_timeline, get_signer_key, mark_snapshots
from verifier.render.view_integrity import (
    IntegrityItem,
    build_integrity,
    describe_integrity_item,
    list_event_findings,
    list_snapshot_findings,
    mark_rescinded,
)
from verifier.render.view_model import (
    MAX_FIELDS,
    MAX_TEXT_LENGTH,
    Coverage,
    DocumentView,
    Field,
    Section,
    Status,
    flatten_value,
    make_entry,
    make_section,
)
from verifier.render.view_snapshots import Snapshot, build_paper, get_base_coverage, list_entries
from verifier.render.wording import describe_verdict

# These findings only quote the content of the integrity section.
_CONTENT_CODES = ("integrity.critical", "integrity.finding")
_MAX_CONFLICTING_SNAPSHOTS = 3
# A snapshot's member, its title, and the name of its list.
_SNAPSHOT_SECTIONS = (
    ("verdict", "Pith's verdict", ""),
    ("claims", "Claims", "items"),
    ("references", "References", "sample"),
)
_PRESENTED_MEMBERS = {
    *("paper", "source", "verdict", "claims", "references", "integrity", "builder_version"),
    *("canonical_record", "canonical_sha256", "metadata", "receipt", "record_type", "schema_url"),
    *("pith_number", "short_pith_number", "source_kind", "source_id", "source_version"),
    *("schema_version", "attestation_state"),
}
_UNDATED_NOTE = "This document has no events, so its content may be from an earlier snapshot."


def build_view(result: AuditResult, stops: list[Finding]) -> DocumentView:
    """Return the view of `result`, which must have its content. `stops` is from `Policy.stops`."""
    report = result.report
    is_failed = report.verdict == "failed"
    kept = set() if is_failed else set(stops)
    findings = [
        finding
        for finding in combine_findings(report, stops)
        if finding.code not in _CONTENT_CODES or finding in kept
    ]
    stopped_by = list(dict.fromkeys(stop.code for stop in stops))
    view = DocumentView(report, stopped_by, describe_verdict(report, stops), findings)
    if is_failed:
        return view
    sections = [*_BUILDERS.get(report.kind, _build_record)(result, result.document or {})]
    sections.append(build_timestamp_section(result))
    listed = tuple(finding for finding in report.findings if finding.code not in _CONTENT_CODES)
    meaning = describe_verdict(replace(report, findings=listed), stops)
    entries = (entry for section in sections for entry in section.entries)
    critical_coverages = {entry.coverage for entry in entries if entry.is_critical}
    if "signed" in critical_coverages:
        meaning += " It has critical integrity findings."
    elif critical_coverages:
        meaning += " It lists critical integrity findings that no trusted key signed."
    title = report.title if report.verdict == "verified" else None
    return replace(
        view,
        meaning=meaning,
        title=title and truncate_text(title, MAX_TEXT_LENGTH),
        sections=[section for section in sections if section.entries or section.note],
    )


def _build_bundle(result: AuditResult, bundle: JsonObject) -> Iterator[Section]:
    assert result.contents
    merged, events = result.contents.merged, []
    applied_ids = {event.id for event in merged.applied}
    # Replay lets only the same key supersede an event; a signer may also use its next key.
    unified = unify_signers(merged.valid)
    inactive = find_inactive_statements(unified)
    for event in unified.values():
        is_inactive = not event.is_finding and list_statement_keys(event)[0] in inactive
        coverage: Coverage = "signed" if event.key in result.report.signed_by else "cosigned"
        status: Status | None = "superseded" if is_inactive or event.id not in applied_ids else None
        events.append(ViewEvent(result.contents.documents[event.id], event.type, coverage, status))
    dates = {"bundle_built_at": bundle["built_at"]}
    return _build_history(result.report, bundle["canonical_record"], events, dates)


def _build_state(result: AuditResult, state: JsonObject) -> Iterator[Section]:
    report, current = result.report, state["current"]
    coverage = get_base_coverage(report)
    events = [ViewEvent(current[RECORD_CREATED], RECORD_CREATED, coverage)]
    for members in current.get("graph_snapshots", ()):
        events.append(ViewEvent(members, GRAPH_SNAPSHOT, coverage))
    others = omit_members(current, *KNOWN_TYPES, "graph_snapshots", "source_aliases")
    for name, items in others.items():
        for item in items if isinstance(items, list) else ():
            members = item if isinstance(item, dict) and "payload" in item else {"payload": item}
            key = get_signer_key(members)
            is_cosigned = coverage == "signed" and key not in (None, *report.signed_by)
            events.append(ViewEvent(members, name, "cosigned" if is_cosigned else coverage))
    return _build_history(report, current["canonical_record"], events, {})


def _build_history(
    report: Report, record: JsonObject, events: list[ViewEvent], dates: JsonObject
) -> Iterator[Section]:
    """Yield the sections of `record` and its `events`. `dates` are further facts of the paper."""
    events = mark_snapshots(events)
    coverage, snapshots, earlier_items = get_base_coverage(report), [], []
    for event in events:
        if event.type != GRAPH_SNAPSHOT or "payload" not in event.members:
            continue
        members = event.members["payload"][GRAPH_SNAPSHOT]
        if event.status in (None, "conflicting"):
            heading = f"snapshot {event.members['event_id']}" if event.status else ""
            snapshots.append(Snapshot(members, coverage, heading=heading))
        else:
            earlier_items += list_snapshot_findings(Snapshot(members, coverage), event.status)
    yield build_paper(report, record, snapshots[:_MAX_CONFLICTING_SNAPSHOTS], dates)
    yield from _build_snapshots(snapshots, list_event_findings(events), earlier_items)
    yield build_timeline(events)


def _build_record(result: AuditResult, document: JsonObject) -> Iterator[Section]:
    report = result.report
    pointers, parents = (
        frozenset("/".join(pointer.split("/")[: depth + 1]) for pointer in report.unauthenticated)
        for depth in (2, 1)
    )
    coverage = "unsigned" if "" in pointers else get_base_coverage(report)
    snapshot = Snapshot(document, coverage, pointers, parents)
    record = document.get("canonical_record", document) if report.kind == "record" else None
    paper = build_paper(report, record, [snapshot], {})
    is_confirmed = "content" in report.checks or report.kind == "graph"
    yield replace(paper, note=_UNDATED_NOTE) if is_confirmed else paper
    yield from _build_snapshots([snapshot], [], [])


def _build_snapshots(
    snapshots: list[Snapshot], events: list[IntegrityItem], earlier: list[IntegrityItem]
) -> Iterator[Section]:
    """Yield the sections of the latest `snapshots`, with the findings `events` and `earlier`."""
    shown = snapshots[:_MAX_CONFLICTING_SNAPSHOTS]
    for name, title, list_name in _SNAPSHOT_SECTIONS:
        entries = (list_entries(snapshot, name, list_name) for snapshot in shown)
        section = make_section(name, title, chain.from_iterable(entries))
        if not section.entries and any(name in snapshot.members for snapshot in shown):
            section = replace(section, note="None is stated.")
        yield section
    listed = [
        item
        for snapshot in snapshots
        for item in list_snapshot_findings(snapshot, "conflicting" if snapshot.heading else None)
    ]
    signed = {
        item.identity
        for item in events
        if item.coverage == "signed" and item.status != "superseded"
    }
    items = events + [item for item in listed if item.identity not in signed]
    current = signed | {item.identity for item in listed}
    items += {item.identity: item for item in earlier if item.identity not in current}.values()
    yield build_integrity(items, shown)
    entries = (
        list_entries(snapshot, name, "", truncate_text(name))
        for snapshot in shown
        for name in snapshot.members
        if name not in _PRESENTED_MEMBERS
    )
    yield make_section("other", "Other members", chain.from_iterable(entries))


def _build_integrity_report(result: AuditResult, document: JsonObject) -> Iterator[Section]:
    report, distinct = result.report, {}
    for event in document.get("events", ()):
        coverage: Coverage = "signed" if event.get("signature_b64") else "unsigned"
        if coverage == "signed" or event["payload_sha256"] not in distinct:
            distinct[event["payload_sha256"]] = IntegrityItem(event["payload"], coverage)
    items = list(mark_rescinded(list(distinct.values())))
    events = [
        # The event's own `created_at` is not signed.
        ViewEvent(
            {"created_at": members.get("audited_at")},
            describe_integrity_item(members),
            coverage,
            status,
        )
        for members, coverage, status in items
    ]
    identities = {item.identity for item in items}
    section = Snapshot(document, "unsigned")
    if report.verdict != "verified":
        listed = list_snapshot_findings(section, None)
        items += [item for item in listed if item.identity not in identities]
    yield build_paper(report, None, [], {})
    yield build_integrity(items, [section])
    yield build_timeline(events)


def _build_proof(result: AuditResult, proof: JsonObject) -> Iterator[Section]:
    first, second = proof["events"]
    differences = list(
        islice(find_differences(first["payload"], second["payload"]), MAX_FIELDS + 1)
    )
    entries = []
    for side, event in enumerate((first, second), 1):
        fields = [
            Field(row.pointer, row.pointer or "Payload", _format_side(row[side]), "signed")
            for row in differences
        ]
        entries.append(make_entry(event["event_id"], "signed", fields, "conflicting"))
    yield build_paper(result.report, None, [], {})
    yield make_section("differences", "Where the two statements differ", entries)
    yield build_timeline(
        [
            ViewEvent(event, event["event_type"], "signed", "conflicting")
            for event in (first, second)
        ]
    )


def _format_side(value: Json) -> str:
    if isinstance(value, str) and value:
        return truncate_text(value, MAX_TEXT_LENGTH)
    return "(absent)" if value is ABSENT else format_value(value)


def _build_manifest(result: AuditResult, manifest: JsonObject) -> Iterator[Section]:
    entries = (
        make_entry(f"Mirror {number}", "unsigned", flatten_value(mirror, "unsigned"))
        for number, mirror in enumerate(manifest["mirrors"], 1)
    )
    yield make_section("mirrors", "Mirrors", entries, "A key that a mirror lists is not trusted.")


def _build_ledger(result: AuditResult, _: JsonObject) -> Iterator[Section]:
    ledger = result.ledger_page and result.ledger_page.ledger
    assert ledger
    facts = {"title": ledger.subject.title, "as_of": str(ledger.summary.as_of)}
    yield build_paper(result.report, None, [], facts)
    names = ("label", "state", "method", "observed", "standing_text")
    for section_id, title, observations in (
        ("references", "References", ledger.outbound),
        ("citations", "Cited by", ledger.inbound),
    ):
        # An unknown standing may be a retraction, so it must not be among the omitted entries.
        rows = map(asdict, sorted(observations, key=lambda item: item.standing != "unknown"))
        entries = (
            make_entry(
                f"Reference {row['reference']}",
                "unsigned",
                flatten_value({name: row[name] for name in names}, "unsigned"),
            )
            for row in rows
        )
        yield make_section(section_id, title, entries)


_BUILDERS: dict[str, Callable[[AuditResult, JsonObject], Iterator[Section]]] = {
    "bundle": _build_bundle,
    "state": _build_state,
    "integrity": _build_integrity_report,
    "proof": _build_proof,
    "manifest": _build_manifest,
    "citations": _build_ledger,
    "timestamp": lambda result, document: iter(()),
}
