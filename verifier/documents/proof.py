"""The checks of an equivocation proof: two conflicting events by one trusted signer.

A proof has no signature of its own. Only its two events are authenticated. Only snapshots can
conflict, but a version 1 proof about another type stays valid, with a note.
"""

from verifier.common.text import build_pointer, format_value
from verifier.core.canonical import omit_members
from verifier.core.merge import GRAPH_SNAPSHOT, Equivocation, Event, is_conflict, is_rewrite
from verifier.core.parser import JsonObject
from verifier.documents.context import Check, VerificationContext
from verifier.documents.event import check_event, describe_equivocation
from verifier.documents.signatures import CHECKED_MEMBERS

CHECKS = ("schema", "events", "conflict")

_VERSIONS = {"proof_version": 1}
# The fields of `Event` that are equal in a conflict, besides the key or the signer.
_CONFLICT_FIELDS = ("subject", "type", "target", "prev_event", "instant")


def make_proof(first: JsonObject, second: JsonObject) -> JsonObject:
    """Return the proof document for the events `first` and `second`, in either order."""
    events = sorted((first, second), key=lambda event: event["event_id"])
    return {"proof_type": "pith_equivocation_proof", **_VERSIONS, "events": events}


def check_proof(context: VerificationContext, proof: JsonObject) -> None:
    """Run all checks of `proof`, and record their results in `context`."""
    # 1. The version, and the schemas of the proof and of both events.
    check = context.start_check("schema")
    if not (check.require_versions(proof, "", _VERSIONS) and check.require_schema("proof", proof)):
        return
    for index, document in enumerate(proof["events"]):
        check.require_schema("event", document, f"/events/{index}")
    if check.has_failed:
        return

    # 2. Both events are valid under a trusted key.
    check, events = context.start_check("events"), []
    for index, document in enumerate(proof["events"]):
        event_check = Check(context)
        events.append(check_event(event_check, document, f"/events/{index}"))
        check.add_findings(event_check.findings)
    first, second = events
    if first is None or second is None:
        return

    # 3. The events conflict.
    check = context.start_check("conflict")
    is_superseded = first.id in second.supersedes or second.id in first.supersedes
    is_same_key_rewrite = first.key == second.key and is_rewrite(first, second)
    if is_superseded or not (is_conflict(first, second) or is_same_key_rewrite):
        check.add_finding("event.no-conflict", _explain_no_conflict(first, second), "/events")
        return
    documents = {document["event_id"]: document for document in proof["events"]}
    message = describe_equivocation(Equivocation((first, second), (first, second)), documents)
    message += "; this proves that the signer signed both, not that no third event superseded one"
    check.add_finding("event.equivocation", message, "/events")
    if not is_conflict(first, second):
        message = (
            f"both events are signed, but they may not contradict each other: several "
            f"{format_value(first.type)} events can be valid together"
        )
        check.add_finding("event.inconclusive-proof", message, "/events")
    context.builder.pith_number = first.subject
    context.builder.signed = True
    context.builder.unauthenticated = _list_unauthenticated(proof)


def _explain_no_conflict(first: Event, second: Event) -> str:
    if first.key != second.key and (first.signer != second.signer or first.type != GRAPH_SNAPSHOT):
        return "the events differ in key, and are not snapshots with one signer_id"
    for field in _CONFLICT_FIELDS:
        if getattr(first, field) != getattr(second, field):
            return f"the events differ in {field}"
    if first.payload_digest == second.payload_digest:
        return "the events have equal payloads"
    return "one event supersedes the other"


def _list_unauthenticated(proof: JsonObject) -> list[str]:
    """Return the sorted pointers of the members of `proof` that no signature confirms."""
    unchecked = omit_members(proof, "proof_type", "proof_version", "events")
    pointers = [build_pointer([name]) for name in unchecked]
    for index, event in enumerate(proof["events"]):
        unchecked = omit_members(event["signature"], "key_id", *CHECKED_MEMBERS)
        pointers += [build_pointer(["events", index, "signature", name]) for name in unchecked]
    return sorted(pointers)
