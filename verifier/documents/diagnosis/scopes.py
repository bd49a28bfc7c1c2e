"""The hashed parts of each kind of document, and where the document repeats their content.

The document may violate its schema, so every member is read with `get_member`. Inner parts are
repaired first: the hash of an outer part can match only after that.
"""

import re
from collections.abc import Iterator
from itertools import islice

from verifier.common.text import ABSENT, build_pointer
from verifier.core.canonical import EVENT_UNHASHED_MEMBERS
from verifier.core.merge import RECORD_CREATED
from verifier.core.parser import Json
from verifier.core.report import Report
from verifier.documents.diagnosis.edits import Path, get_member
from verifier.documents.diagnosis.search import Copies, RepairSearch, Scope
from verifier.documents.identity import PAPER_TO_METADATA, SOURCE_MEMBERS

_MAX_FAILED_EVENTS = 20
_MAX_SCANNED_ENTRIES = 200
_QUOTED_MEMBERS = ("target", "created_at", "signer", "payload")
_FINDING_MEMBERS = (
    *("detector", "ref_index", "audited_at", "finding_type", "severity", "verdict_class", "note"),
    *("detected_doi", "detected_arxiv_id"),
)
_RECORD: Path = ("canonical_record",)
_STATE: Path = ("state",)
_CURRENT: Path = (*_STATE, "current")


def repair_document(search: RepairSearch, report: Report) -> None:
    """Repair each hashed part of the document in `search`, whose failed report is `report`."""
    if report.kind == "bundle":
        _repair_bundle(search, report)
    elif report.kind == "state":
        _repair_state(search)
    elif report.kind == "record":
        _repair_served_record(search)
        _repair_events(search, report)
    elif report.kind == "integrity":
        _repair_integrity_payloads(search, report)
    elif report.kind == "proof":
        _repair_events(search, report)


def _list_entries(document: Json, *path: str | int) -> list[tuple[Path, Json]]:
    """Return the path and value of the first entries of the array at `path`, if it is one."""
    entries = get_member(document, *path)
    head = entries[:_MAX_SCANNED_ENTRIES] if isinstance(entries, list) else []
    return [((*path, index), entry) for index, entry in enumerate(head)]


def _list_failed_events(report: Report) -> list[Path]:
    """Return the paths of the first events that have an error in `report` or were not checked."""
    errors = (finding for finding in report.findings if finding.severity == "error")
    matches = (re.match(r"/events/(\d+)(/|$)", error.pointer or "") for error in errors)
    indices = dict.fromkeys(int(match[1]) for match in matches if match)
    is_unchecked = report.checks.get("events") == "not-run"
    selected = range(_MAX_FAILED_EVENTS) if is_unchecked else islice(indices, _MAX_FAILED_EVENTS)
    return [("events", index) for index in selected]


def _is_signature_rejected(report: Report, *block_path: str | int) -> bool:
    """Return True if `report` has a bad signature in the block at `block_path`."""
    pointer = build_pointer((*block_path, "signature_b64"))
    return any(
        finding.pointer == pointer and finding.code.endswith(".bad-signature")
        for finding in report.findings
    )


def _list_quotes(document: Json, state_path: Path) -> list[tuple[Path, Json]]:
    """Return the path and value of each copy of an event in the state at `state_path`."""
    path = (*state_path, "current", "record_created")
    snapshots = _list_entries(document, *state_path, "current", "graph_snapshots")
    return [(path, get_member(document, *path)), *snapshots]


def _repair_events(search: RepairSearch, report: Report) -> bool:
    """Repair the failed events from the state's copies; return True if all are then intact."""
    is_intact = True
    for path in _list_failed_events(report):
        event = get_member(search.document, *path)
        if event is not ABSENT:
            hash_and_block = get_member(event, "content_sha256"), get_member(event, "signature")
            is_rejected = _is_signature_rejected(report, *path, "signature")
            scope = Scope("event", path, *hash_and_block, EVENT_UNHASHED_MEMBERS, is_rejected)
            is_intact &= search.repair_scope(scope, _list_event_copies(search.document, path))
    return is_intact


def _list_event_copies(document: Json, path: Path) -> Iterator[Copies]:
    """Yield the values that other parts of `document` have for the event at `path`."""
    event = get_member(document, *path)
    quotes = [quote for _, quote in _list_quotes(document, _STATE)]
    # The event's id differs from its copy's if a forger recomputed it.
    for name in ("event_id", "target"):
        expected = get_member(event, name)
        if matches := [quote for quote in quotes if get_member(quote, name) == expected]:
            yield [((*path, name), get_member(matches[0], name)) for name in _QUOTED_MEMBERS]
            break
    if get_member(event, "event_type") == RECORD_CREATED:
        yield [((*path, "payload", *_RECORD), get_member(document, *_RECORD))]
    yield [((*path, "subject_pith_number"), get_member(document, "pith_number"))]


def _repair_record(search: RepairSearch, path: Path, parent: Json, copies: list[Copies]) -> bool:
    """Repair the record at `path` from `copies`, against the receipt or hash in `parent`."""
    receipt = get_member(parent, "receipt")
    stated_hash = get_member(receipt, "canonical_sha256")
    if stated_hash is ABSENT:
        stated_hash = get_member(parent, "canonical_sha256")
    return search.repair_scope(Scope("record", path, stated_hash, receipt), copies)


def _repair_bundle(search: RepairSearch, report: Report) -> None:
    """Repair the events, then the record, then the rest of the bundle.

    A part that passed its check in `report` is neither verified again nor searched.
    """
    if not _repair_events(search, report):
        return
    entries = _list_entries(search.document, "events")
    if report.checks["events"] == "ok":
        for path, _ in entries:
            search.confirm_path((*path, "payload"))
    events = [event for _, event in entries]
    created = next((e for e in events if get_member(e, "event_type") == RECORD_CREATED), ABSENT)
    payload = get_member(created, "payload")
    record = get_member(payload, *_RECORD)
    if report.checks["events"] == report.checks["receipt"] == "ok":
        search.confirm_path(_RECORD)
    else:
        _repair_record(search, _RECORD, payload, [[(_RECORD, record)]])

    document = search.document
    required: Copies = ()
    if report.checks["state"] == "ok":
        search.confirm_path(_STATE)
    else:
        required = [((*_CURRENT, *_RECORD), record), *_list_quoted_members(document, events)]
    aliases, state_aliases = ("source_aliases",), (*_CURRENT, "source_aliases")
    alternatives: list[Copies] = [
        [(aliases, get_member(document, *state_aliases))],
        [(state_aliases, get_member(document, *aliases))],
        [(_RECORD, record)],
        [(("source",), get_member(record, "source"))],
    ]
    block = get_member(document, "bundle_signature")
    is_rejected = _is_signature_rejected(report, "bundle_signature")
    stated_hash = get_member(block, "bundle_sha256")
    scope = Scope("bundle", (), stated_hash, block, ("bundle_signature",), is_rejected)
    search.repair_scope(scope, alternatives, required)


def _list_quoted_members(bundle: Json, events: list[Json]) -> Iterator[tuple[Path, Json]]:
    """Yield each path at which the state of `bundle` copies `events`, and the event's value."""
    events_by_id = {
        event["event_id"]: event for event in events if type(get_member(event, "event_id")) is str
    }
    for path, quote in _list_quotes(bundle, _STATE):
        if isinstance(event_id := get_member(quote, "event_id"), str):
            event = events_by_id.get(event_id)
            names = (name for name in _QUOTED_MEMBERS if name in quote)
            yield from (((*path, name), get_member(event, name)) for name in names)


def _repair_state(search: RepairSearch) -> None:
    """Repair both copies of the record, then the rest of the state."""
    payload_path = ("current", "record_created", "payload")
    payload = get_member(search.document, *payload_path)
    first, second = ("current", *_RECORD), (*payload_path, *_RECORD)
    for path, copy_path in ((first, second), (second, first)):
        _repair_record(search, path, payload, [[(path, get_member(search.document, *copy_path))]])
    record = get_member(search.document, *first)
    copies = [
        [((*path, "payload", "graph_snapshot", *member), value)]
        for path, _ in _list_entries(search.document, "current", "graph_snapshots")
        for member, record_member in _list_repeated_members()
        if (value := get_member(record, *record_member)) is not ABSENT
    ]
    stated_hash = get_member(search.document, "state_sha256")
    search.repair_scope(Scope("state", (), stated_hash, None, ("state_sha256",)), copies)


def _list_repeated_members() -> list[tuple[Path, Path]]:
    """Return each path in a snapshot or served record, and the record's path that it repeats."""
    members: list[tuple[Path, Path]] = [(("source", name),) * 2 for name in SOURCE_MEMBERS]
    return members + [
        (("paper", name), ("metadata", key)) for name, key in PAPER_TO_METADATA.items()
    ]


def _repair_served_record(search: RepairSearch) -> None:
    """Repair the canonical record from the members outside it."""
    document = search.document
    copies = [
        ((*_RECORD, *record_member), get_member(document, *member))
        for member, record_member in _list_repeated_members()
    ]
    flat_copies = [
        ((*_RECORD, "source", name), get_member(document, f"source_{name}"))
        for name in SOURCE_MEMBERS
    ]
    _repair_record(search, _RECORD, document, [copies, flat_copies])


def _repair_integrity_payloads(search: RepairSearch, report: Report) -> None:
    """Repair the payload of each failed event from the report's list of findings."""
    for event_path in _list_failed_events(report):
        event, path = get_member(search.document, *event_path), (*event_path, "payload")
        scope = Scope("payload", path, get_member(event, "payload_sha256"), event)
        search.repair_scope(scope, _list_payload_copies(search.document, path))


def _list_payload_copies(document: Json, path: Path) -> Iterator[Copies]:
    """Yield the values that an integrity report repeats of the payload at `path`."""
    payload = get_member(document, *path)

    def count_equal_members(entry: Json) -> int:
        return sum(get_member(entry, name) == payload.get(name) for name in _FINDING_MEMBERS)

    entries = [entry for _, entry in _list_entries(document, "integrity", "findings")]
    entry = max(entries, key=count_equal_members, default=ABSENT)
    yield [((*path, name), get_member(entry, name)) for name in _FINDING_MEMBERS]
    yield [((*path, "arxiv_id"), get_member(document, "arxiv_id"))]
    for name, evidence_name in (
        ("snippet", "printed_excerpt"),
        ("ref_index", "ref_index"),
        ("verdict_class", "verdict_class"),
    ):
        yield [((*path, name), get_member(payload, "evidence", evidence_name))]
        yield [((*path, "evidence", evidence_name), get_member(payload, name))]
