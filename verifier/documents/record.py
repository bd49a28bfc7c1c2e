"""The checks of a record document: as Pith serves it, as a `record_created` payload, or bare.

A receipt signs only the canonical record. Every other member is either compared with that record
or reported as unauthenticated. Unauthenticated content for readers also gets a warning.
"""

from collections.abc import Iterator, Mapping, Set

from verifier.common.text import build_pointer
from verifier.core.canonical import omit_members
from verifier.core.merge import merge_events
from verifier.core.parser import Json, JsonObject
from verifier.documents import signatures
from verifier.documents.bundle import check_event_content
from verifier.documents.content import hash_record_content, make_content_warning
from verifier.documents.context import Check, VerificationContext
from verifier.documents.event import check_event
from verifier.documents.findings import report_event_findings
from verifier.documents.identity import (
    SOURCE_MEMBERS,
    check_aliases,
    check_claims,
    check_paper,
    identify_record,
)
from verifier.documents.result import MemberPath, RecordIdentity

CHECKS = ("schema", "record", "receipt")

_CHECKED_MEMBERS = {
    *("canonical_record", "canonical_sha256", "pith_number", "short_pith_number", "metadata"),
    *("source_kind", "source_id", "source_version"),
}


def check_record(context: VerificationContext, document: JsonObject) -> None:
    """Run all checks of the record `document`, and record their results in `context`."""
    # 1. The schema. A bare record is its own canonical record, and its claims are checked too.
    is_bare = "canonical_record" not in document
    served: JsonObject = {"canonical_record": document} | document
    schema_check = context.start_check("schema")
    if is_bare and not schema_check.require_schema("record", document):
        return
    if not schema_check.require_schema("record-document", served):
        return

    # 2. The members that repeat values of the canonical record match it.
    pointer = "" if is_bare else "/canonical_record"
    identity = identify_record(context, served["canonical_record"], pointer)
    check, code = context.start_check("record"), "record.paper-mismatch"
    check_claims(check, served, "", identity)
    check_aliases(check, served.get("source_aliases", []), "/source_aliases", identity)
    if "metadata" in served:
        metadata = identity.record["metadata"]
        check.require_member(code, served, "", "metadata", metadata, "the record's metadata")
    paper = served.get("paper", {})
    paper_members = check_paper(check, code, paper, "/paper", identity)

    # 3. A trusted key signed the receipt. A title that is not confirmed may be forged, so it
    # leaves the document unsigned.
    receipt_members = check_optional_receipt(context.start_check("receipt"), served, "", identity)
    builder = context.builder
    builder.signed = bool(receipt_members) and ("title" in paper_members or "title" not in paper)

    # 4. Each event is valid. Nothing signs their list, but valid events are not unsigned content.
    has_only_events = _check_served_events(check, served.get("events"), identity)

    # 5. All other members are unauthenticated.
    checked = {"source": set(SOURCE_MEMBERS), "paper": paper_members, "receipt": receipt_members}
    if builder.signed:
        members = _list_unauthenticated(served, checked)
        builder.unauthenticated = [build_pointer(path) for path, _ in members]
        content = omit_members(served, "events") if has_only_events else served
        members = _list_unauthenticated(content, checked)
        builder.unsigned_content = hash_record_content(members, identity)
        if builder.unsigned_content and not check.has_failed:
            check.add_findings([make_content_warning(builder.unsigned_content)])
    elif "paper" in served:
        # The whole document is reported as unsigned, but a bundle can still contradict `paper`.
        members = _list_unauthenticated({"paper": paper}, checked)
        builder.unsigned_content = hash_record_content(members, identity)


def _check_served_events(check: Check, entries: Json, identity: RecordIdentity) -> bool:
    """Fail `check` unless each of `entries` with a `content_sha256` is an event of `identity`.

    Returns True if `entries` is an array without any other entry.
    """
    if not isinstance(entries, list):
        return False
    event_count, events, documents, pointers = 0, [], {}, {}
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and "content_sha256" in entry:
            event_check, pointer = Check(check.context), f"/events/{index}"
            if event_check.require_schema("event", entry, pointer):
                event = check_event(event_check, entry, pointer)
                if not check_event_content(event_check, entry, pointer, identity) and event:
                    events.append(event)
                    documents[event.id], pointers[event.id] = entry, pointer
            check.add_findings(event_check.findings)
            event_count += 1
    report_event_findings(check, merge_events(events).applied, documents, pointers)
    return event_count == len(entries)


def check_optional_receipt(
    check: Check, parent: JsonObject, pointer: str, identity: RecordIdentity
) -> Set[str]:
    """Check the receipt in `parent`, at `pointer`, against the record `identity`.

    Returns its checked members: none, unless a trusted key signed it. Without a signature `check`
    is `not-run`, and fails only if the receipt states the hash of a different record.
    """
    receipt, pointer = parent.get("receipt") or {}, f"{pointer}/receipt"
    if not signatures.has_signature(receipt):
        if "canonical_sha256" in receipt:
            signatures.check_receipt_hash(check, receipt, pointer, identity.digest)
        check.downgrade_status("not-run")
    elif key := signatures.check_receipt(check, receipt, pointer, identity.digest):
        return signatures.get_checked_members(check.context, key) | {"kind", "canonical_sha256"}
    return set()


def _list_unauthenticated(
    served: JsonObject, checked_members: Mapping[str, Set[str]]
) -> Iterator[tuple[MemberPath, Json]]:
    """Yield the path and value of each member of `served` that no check confirmed.

    `checked_members` maps the name of a nested object to its confirmed members.
    """
    for name in sorted(served.keys() - _CHECKED_MEMBERS):
        if name in checked_members:
            for member in sorted(served[name].keys() - checked_members[name]):
                yield (name, member), served[name][member]
        else:
            yield (name,), served[name]
