"""The checks of an integrity report: a list of findings about a paper, and an event for each.

`check_integrity_report` lists the steps. An entry is an item of the report's `findings` list.
Invariants:

- Only the payload of each event is signed, so the entries and the summary must match the payloads.
- The report is signed only if it has events, each has a trusted signature, and each entry has its
  own event.
- Events with one `evidence_hash` and severity are one finding, which needs one entry.
- Only a signed event can rescind a finding.
- Findings are shown from the payloads. One without a signature is marked as unsigned.

A finding that was removed together with its event cannot be detected.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from operator import attrgetter

from verifier.common.text import build_pointer, format_value
from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import omit_members
from verifier.core.merge import Event
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.documents import signatures
from verifier.documents.context import Check, VerificationContext
from verifier.documents.findings import (
    INTEGRITY_EVENT_TYPE,
    describe_finding,
    get_finding_code,
    is_rescission,
    parse_finding,
)
from verifier.documents.result import History
from verifier.documents.snapshot import hash_integrity_section

CHECKS = ("schema", "events", "findings", "summary")

_UNSIGNED = "integrity.unsigned"
_EPOCH = "1970-01-01T00:00:00Z"
_SEVERITIES = ("critical", "advisory", "informational")
_KEY_MEMBERS = ("detector", "ref_index", "audited_at")
_ASSESSMENT_MEMBERS = ("finding_type", "severity", "verdict_class", "note")
_ALL_MEMBERS = (*_KEY_MEMBERS, *_ASSESSMENT_MEMBERS, "detected_doi", "detected_arxiv_id")

type Payloads = dict[str, JsonObject]
"""Payloads by their pointers."""


def check_integrity_report(context: VerificationContext, document: JsonObject) -> None:
    """Run all checks of the integrity report `document`, and record their results in `context`."""
    # 1. The schema.
    if not context.start_check("schema").require_schema("integrity", document):
        return
    builder, arxiv_id, section = context.builder, document["arxiv_id"], document["integrity"]
    builder.source = Source("arxiv", arxiv_id, None)

    # 2. Each event matches its hashes and signature, and is about this paper.
    events_check = context.start_check("events")
    if "pith_number" in document:
        code, origin = "integrity.other-paper", "the report's arxiv_id"
        events_check.require_member(code, document, "", "pith_number", arxiv_id, origin)
    payloads, signed = _check_events(events_check, document.get("events", []), arxiv_id)

    # 3. The summary matches the entries.
    _check_summary(context.start_check("summary"), section)
    if events_check.has_failed:
        return

    # 4. The entries match the payloads. An active payload is one that is not rescinded.
    findings_check = context.start_check("findings")
    rescinded = {payload["evidence_hash"] for payload in signed.values() if is_rescission(payload)}
    active = {
        pointer: payload
        for pointer, payload in payloads.items()
        if payload["evidence_hash"] not in rescinded
    }
    is_matched = _check_entries(findings_check, section.get("findings", []), payloads, active)
    for pointer, payload in _select_distinct_findings(active, signed).items():
        _report_finding(findings_check, payload, pointer, is_signed=pointer in signed)

    # 5. Every event and every entry has a signature.
    if not payloads or any(finding.code == _UNSIGNED for finding in events_check.findings):
        events_check.downgrade_status("partial" if builder.signed_by else "not-run")
    elif is_matched:
        builder.signed = True
        builder.source = Source("arxiv", arxiv_id, _get_paper_version(payloads))
        builder.unauthenticated = _list_unauthenticated(context, document)
        builder.history = _build_history(document["events"])


def _check_events(
    check: Check, events: list[JsonObject], arxiv_id: str
) -> tuple[Payloads, Payloads]:
    """Return the distinct payloads of `events`, and those of them that have a signature.

    Fails `check` on a wrong hash, signature or type, or on a paper other than `arxiv_id`.
    """
    distinct: dict[bytes, tuple[str, JsonObject]] = {}
    signed = []
    for index, event in enumerate(events):
        pointer, payload = f"/events/{index}", event["payload"]
        digest = _check_ascii_hash(check, payload, event, pointer, "payload_sha256")
        if digest is None:
            continue
        payload_pointer = f"{pointer}/payload"
        distinct.setdefault(digest, (payload_pointer, payload))
        if event.get("signature_b64"):
            _check_signature(check, event, pointer, digest)
            signed.append(distinct[digest])
        else:
            check.add_finding(_UNSIGNED, "the event has no signature", pointer)
        code, origin = "integrity.other-paper", "that of the report"
        check.require_member(code, payload, payload_pointer, "arxiv_id", arxiv_id, origin)
        if "event_type" in event and "event_type" in payload:
            code, expected = "integrity.signature-label", payload["event_type"]
            check.require_member(code, event, pointer, "event_type", expected, "the signed value")
        if not is_rescission(payload):  # A rescission has the hash of the rescinded evidence.
            evidence = {"d": payload["detector"], "e": payload["evidence"]}
            _check_ascii_hash(check, evidence, payload, payload_pointer, "evidence_hash")
    return dict(distinct.values()), dict(signed)


def _check_ascii_hash(
    check: Check, body: JsonObject, parent: JsonObject, pointer: str, name: str
) -> bytes | None:
    """Return the `pith-ascii` digest of `body` if it is `parent[name]`; else fail `check`."""
    stated, pointer = parent[name], f"{pointer}/{name}"
    return signatures.check_hash(check, "integrity", body, stated, pointer, forms=("pith-ascii",))


def _check_signature(check: Check, event: JsonObject, pointer: str, digest: bytes) -> None:
    """Fail `check` unless a trusted key signed `digest` in `event`, which is at `pointer`.

    The event names its key only by id, which is a label, so each trusted key is tried.
    """
    context, signature_b64 = check.context, event["signature_b64"]
    key_id, named_key = event.get("signing_key_id"), None
    for key in context.keyring:
        if signatures.verify_with_key(context, key, signature_b64, digest):
            signatures.check_key_id(check, "integrity", event, pointer, key, "signing_key_id")
            return
        if key_id in context.key_ids[key.fingerprint]:
            named_key = key
    if named_key:
        signatures.report_bad_signature(check, "integrity", signature_b64, pointer, named_key)
    else:
        key_name = format_value(key_id, bare=True)
        signatures.report_untrusted(check, f"{pointer}/signing_key_id", key_name)


def _check_summary(check: Check, section: JsonObject) -> None:
    """Fail `check` if `clean`, the hash or a count in `section` does not match its entries."""
    code, origin = "integrity.summary-mismatch", "the value computed from the findings"
    entries = section.get("findings", [])
    counts = Counter(entry["severity"] for entry in entries)
    # Whether a paper with only informational findings is `clean` is unknown.
    if "clean" in section and counts.keys() != {"informational"}:
        check.require_member(code, section, "/integrity", "clean", not entries, origin)
    if "snapshot_sha256" in section:
        expected = hash_integrity_section(section, check.context.encode)
        check.require_member(code, section, "/integrity", "snapshot_sha256", expected, origin)
    if "summary" not in section:
        return
    summary = section["summary"]
    groups = [("/integrity/summary", summary, counts)]
    if "by_detector" in summary:
        by_detector: dict[str, Counter[str]] = defaultdict(Counter)
        for entry in entries:
            by_detector[entry["detector"]][entry["severity"]] += 1
        for name in sorted(by_detector.keys() | summary["by_detector"].keys()):
            pointer = build_pointer([name], "/integrity/summary/by_detector")
            groups.append((pointer, summary["by_detector"].get(name, {}), by_detector[name]))
    for pointer, stated, computed in groups:
        for name in (*_SEVERITIES, "total"):
            count = computed.total() if name == "total" else computed[name]
            # A total, and a count of 0, may be absent.
            if name in stated or (count and name != "total"):
                check.require_member(code, stated, pointer, name, count, origin)


def _check_entries(
    check: Check, entries: list[JsonObject], payloads: Payloads, active: Payloads
) -> bool:
    """Pair `entries` one to one with `payloads`, and return True if each entry has a payload.

    Fails `check` if a pair differs, or if a critical finding in `active` has no entry.
    """
    encode, unlisted = check.context.encode, dict(payloads)
    unpaired = {f"/integrity/findings/{index}": entry for index, entry in enumerate(entries)}
    # Several findings may have the same key members, so exact matches are paired first.
    for names in (_ALL_MEMBERS, _KEY_MEMBERS):
        candidates: dict[bytes, list[str]] = defaultdict(list)
        for pointer, payload in reversed(unlisted.items()):
            candidates[encode([payload.get(name) for name in names])].append(pointer)
        for pointer, entry in list(unpaired.items()):
            if matches := candidates[encode([entry.get(name) for name in names])]:
                del unpaired[pointer]
                code, payload = "integrity.finding-mismatch", unlisted.pop(matches.pop())
                for name in sorted(entry.keys() & payload.keys()):
                    check.require_member(code, entry, pointer, name, payload[name], "the payload")
    listed = {_get_identity(payloads[pointer]) for pointer in payloads.keys() - unlisted.keys()}
    for pointer, payload in unlisted.items():
        if pointer in active and _get_identity(payload) not in listed:
            is_critical = payload["severity"] == "critical"
            code = "integrity.hidden-critical" if is_critical else "integrity.unlisted-finding"
            check.add_finding(code, f"the list omits: {describe_finding(payload)}", pointer)
            check.downgrade_status("partial")
    for pointer, entry in unpaired.items():
        check.add_finding(_UNSIGNED, "no event signs this finding", pointer)
        _report_finding(check, entry, pointer, is_signed=False)
        check.downgrade_status("partial")
    return not unpaired


def _get_identity(payload: JsonObject) -> tuple[str, str]:
    """Return the key that the emissions of a finding share; a changed severity is reported anew."""
    return payload["evidence_hash"], payload["severity"]


def _select_distinct_findings(active: Payloads, signed: Payloads) -> Payloads:
    """Return the first of `active` for each finding, with `signed` ones counted separately."""
    pointers: dict[object, str] = {}
    for pointer, payload in active.items():
        pointers.setdefault((_get_identity(payload), pointer in signed), pointer)
    return {pointer: active[pointer] for pointer in pointers.values()}


def _report_finding(check: Check, entry: JsonObject, pointer: str, *, is_signed: bool) -> None:
    code = get_finding_code(entry["severity"])
    check.add_finding(code, describe_finding(entry) + ("" if is_signed else " (unsigned)"), pointer)


def _get_paper_version(payloads: Payloads) -> int | None:
    """Return the integer `paper_version` that all `payloads` have in common, or None."""
    first, *rest = (payload.get("paper_version") for payload in payloads.values())
    return first if type(first) is int and all(version == first for version in rest) else None


def _build_history(documents: list[JsonObject]) -> History:
    """Return the history of the signed event `documents` of a report.

    A report has no signed build time, so `built_at` is the latest `audited_at` of its payloads.
    """
    events = sorted(set(map(_parse_report_event, documents)), key=attrgetter("instant", "id"))
    return History.from_events(events[-1].created_at, events)


def _parse_report_event(document: JsonObject) -> Event:
    """Return the signed event `document` of a report; an invalid time becomes the Unix epoch."""
    payload, digest = document["payload"], document["payload_sha256"]
    created_at, instant = _EPOCH, 0
    with suppress(KeyError, TypeError, ValueError):
        created_at, instant = payload["audited_at"], parse_timestamp(payload["audited_at"])
    return Event(
        id=f"sha256:{digest}",
        key="",
        subject=payload["arxiv_id"],
        type=INTEGRITY_EVENT_TYPE,
        target="integrity",
        created_at=created_at,
        instant=instant,
        prev_event=None,
        supersedes=(),
        payload_digest=bytes.fromhex(digest),
        findings=(parse_finding(payload, ""),),
    )


def _list_unauthenticated(context: VerificationContext, document: JsonObject) -> list[str]:
    """Return the sorted pointers of the members of `document` that no signature confirms."""
    unchecked = omit_members(document, "arxiv_id", "pith_number", "events")
    pointers = [build_pointer([name]) for name in unchecked]
    checked = ["payload", "payload_sha256", "signature_b64"]
    if all(context.key_ids[fingerprint] for fingerprint in context.builder.signed_by):
        checked.append("signing_key_id")
    for index, event in enumerate(document["events"]):
        unchecked = omit_members(event, *checked)
        if "event_type" in event["payload"]:
            unchecked.pop("event_type", None)
        pointers += [build_pointer(["events", index, name]) for name in unchecked]
    return sorted(pointers)
