"""Integrity findings, wherever a signed payload contains them."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from verifier.common.text import build_pointer, format_value, truncate_text
from verifier.core.merge import GRAPH_SNAPSHOT, RECORD_CREATED, Event, IntegrityFinding
from verifier.core.parser import Json, JsonObject, encode_reference
from verifier.core.statements import list_active_findings
from verifier.documents.context import Check

INTEGRITY_EVENT_TYPE = "pith.integrity.v1"
_LABEL_MEMBERS = ("detector", "ref_index", "finding_type", "detected_doi", "detected_arxiv_id")


def iterate_finding_entries(event_type: str, payload: Json) -> Iterator[tuple[str, JsonObject]]:
    """Yield each integrity finding in `payload`, of an event of `event_type`, after its pointer.

    A snapshot lists findings. In an event of an unknown type, a finding is the payload or one of
    its members, if that has the integrity `event_type` and an `evidence_hash`.
    """
    if event_type == GRAPH_SNAPSHOT:
        section = payload["graph_snapshot"].get("integrity")
        entries = section.get("findings") if isinstance(section, dict) else None
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            if isinstance(entry, dict):
                yield f"/graph_snapshot/integrity/findings/{index}", entry
    elif event_type != RECORD_CREATED and isinstance(payload, dict):
        if _is_finding(payload):
            yield "", payload
        for name, member in payload.items():
            if _is_finding(member):
                yield build_pointer([name]), member


def _is_finding(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and value.get("event_type") == INTEGRITY_EVENT_TYPE
        and isinstance(value.get("evidence_hash"), str)
        and bool(value["evidence_hash"])
    )


def parse_finding(entry: JsonObject, scope: str | None) -> IntegrityFinding:
    """Return the summary of the integrity finding `entry`.

    `scope` is "" if a trusted key signed it as an event, the fingerprint of a cosigner that did, or
    None if a snapshot only lists it. Findings of different scopes never match each other.
    """
    attribution = f" (signed by the cosigner {scope})" if scope else ""
    label = encode_reference([scope or "", *map(entry.get, _LABEL_MEMBERS)])
    return IntegrityFinding(
        None if scope is None else f"{scope}:{truncate_text(entry['evidence_hash'])}",
        sha256(label).hexdigest(),
        format_value(entry.get("severity"), bare=True),
        is_rescission(entry),
        describe_finding(entry) + attribution,
    )


def report_event_findings(
    check: Check,
    applied: Sequence[Event],
    documents: Mapping[str, JsonObject],
    pointers: Mapping[str, str],
) -> None:
    """Add each integrity finding of the `applied` events to `check` once, unless it is rescinded.

    `documents` and `pointers` have each event and its location, by id.
    """
    if not any(event.findings for event in applied):
        return
    entry_pointers = {
        event.id: [*dict(iterate_finding_entries(event.type, documents[event.id]["payload"]))]
        for event in applied
    }
    for finding, event, position in list_active_findings(applied):
        pointer = f"{pointers[event.id]}/payload{entry_pointers[event.id][position]}"
        check.add_finding(get_finding_code(finding.severity), finding.description, pointer)


def report_snapshot_findings(check: Check, payload: JsonObject, pointer: str) -> None:
    """Add the integrity findings that the snapshot `payload`, at `pointer`, lists to `check`."""
    for entry_pointer, entry in iterate_finding_entries(GRAPH_SNAPSHOT, payload):
        if not is_rescission(entry):
            code = get_finding_code(entry.get("severity"))
            check.add_finding(code, describe_finding(entry), pointer + entry_pointer)


def get_finding_code(severity: Json) -> str:
    """Return the code that reports an integrity finding of `severity`."""
    return "integrity.critical" if severity == "critical" else "integrity.finding"


def is_rescission(entry: JsonObject) -> bool:
    """Return True if the integrity finding `entry` rescinds those with its `evidence_hash`."""
    return entry.get("verdict_class") == "rescinded"


def describe_finding(entry: JsonObject) -> str:
    """Return the severity, detector, reference index and note of the integrity finding `entry`."""
    names = ("severity", "detector", "ref_index")
    severity, detector, index = (format_value(entry.get(name), bare=True) for name in names)
    location = "" if entry.get("ref_index") is None else f" at reference {index}"
    note = truncate_text(entry["note"], 600) if isinstance(entry.get("note"), str) else "no note"
    return f"{severity} finding by {detector}{location}: {note}"
