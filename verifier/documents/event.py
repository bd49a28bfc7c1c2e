"""The validity of one event, and the warnings about a set of valid events."""

from collections.abc import Mapping
from hashlib import sha256
from itertools import islice

from verifier.common.text import format_count, format_truncated_list, format_value, truncate_text
from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import EVENT_UNHASHED_MEMBERS, omit_members
from verifier.core.differences import find_differences
from verifier.core.keys import Key
from verifier.core.merge import GRAPH_SNAPSHOT, KNOWN_TYPES, Equivocation, Event, MergeResult
from verifier.core.parser import Encoder, JsonObject, encode_reference
from verifier.core.statements import find_conflicts
from verifier.documents import signatures
from verifier.documents.content import hash_snapshot
from verifier.documents.context import Check
from verifier.documents.findings import iterate_finding_entries, parse_finding

_MAX_LISTED_DIFFERENCES = 8


def check_event(
    check: Check,
    document: JsonObject,
    pointer: str,
    cosigners: Mapping[str, Key] = signatures.NO_KEYS,
) -> Event | None:
    """Check the timestamp, hash, id, signature and signer of the event `document` at `pointer`.

    Returns the event, or fails `check` and returns None. The key must be trusted or in `cosigners`.
    `document` must match the schema, and `check` must be used for this event only. The caller
    checks which record the event belongs to.
    """
    instant = check_timestamp(check, document, pointer, "created_at")
    body = omit_members(document, *EVENT_UNHASHED_MEMBERS)
    digest = signatures.check_hash(check, "event", body, document["content_sha256"], pointer)
    if digest is None or instant is None:
        return None
    event_id = f"sha256:{digest.hex()}"
    check.require_member("event.id-mismatch", document, pointer, "event_id", event_id, "the hash")
    block, block_pointer = document.get("signature"), f"{pointer}/signature"
    if block is None or not signatures.has_signature(block):
        signatures.report_unsigned(check, "event", block, block_pointer)
        return None
    key = signatures.check_signature(check, "event", block, block_pointer, digest, cosigners)
    if key is None:
        return None
    _check_signer(check, document["signer"], f"{pointer}/signer", key, block["key_id"])
    if check.has_failed:
        return None
    is_trusted = check.context.is_trusted(key.fingerprint)
    return parse_event(document, instant, check.context.encode_transient, is_trusted=is_trusted)


def _check_signer(check: Check, signer: JsonObject, pointer: str, key: Key, key_id: str) -> None:
    """Fail `check` unless `signer`, at `pointer`, names the `key` that signed as `key_id`."""
    code, origin = "event.signer-mismatch", "that of the signing key"
    check.require_member(code, signer, pointer, "public_key_fingerprint", key.fingerprint, origin)
    # The two ids may differ if both are known ids of the key.
    if not {key_id, signer["key_id"]} <= check.context.key_ids[key.fingerprint]:
        check.require_member(code, signer, pointer, "key_id", key_id, origin)


def parse_event(
    document: JsonObject,
    instant: int,
    encode: Encoder = encode_reference,
    *,
    is_trusted: bool = True,
) -> Event:
    """Return the fields of the valid event `document` that replay needs.

    `instant` is its parsed `created_at`, and `encode` returns the `pith` form of its payload.
    Unless its key `is_trusted`, its `signer_id` is only a claim and is ignored.
    """
    event_type, payload = document["event_type"], document["payload"]
    key = signer = document["signer"]["public_key_fingerprint"]
    signer_id = document["signer"].get("signer_id")
    if is_trusted and signer_id and isinstance(signer_id, str):
        signer = f"signer_id:{signer_id}"
    content_digests, snapshot_digest, scope = {}, b"", "" if is_trusted else key
    if event_type == GRAPH_SNAPSHOT:
        snapshot, scope = payload["graph_snapshot"], None
        content_digests = hash_snapshot(snapshot, encode)
        snapshot_digest = sha256(encode(snapshot)).digest()
    entries = iterate_finding_entries(event_type, payload)
    return Event(
        document["event_id"],
        key,
        document["subject_pith_number"],
        event_type,
        document["target"],
        document["created_at"],
        instant,
        document.get("prev_event"),
        tuple(document.get("supersedes") or ()),
        sha256(encode(payload)).digest(),
        signer,
        tuple(content_digests.items()),
        snapshot_digest,
        tuple([parse_finding(entry, scope) for _, entry in entries]),
    )


def check_timestamp(check: Check, parent: JsonObject, pointer: str, name: str) -> int | None:
    """Return the instant in the member `name` of `parent`, at `pointer`; else fail `check`.

    The schema checks only the syntax, and so accepts 30 February.
    """
    try:
        return parse_timestamp(parent[name])
    except ValueError:
        message = f"{name} is not a valid date and time"
        check.add_finding("schema.invalid", message, f"{pointer}/{name}", actual=parent[name])
        return None


def report_event_warnings(
    check: Check,
    merged: MergeResult,
    documents: Mapping[str, JsonObject],
    pointers: Mapping[str, str],
) -> None:
    """Add findings to `check` for missing predecessors, equivocations, conflicts and unknown types.

    `documents` and `pointers` have each event of `merged` and its location, by id.
    """
    for event in merged.valid:
        if event.prev_event is not None and event.prev_event not in documents:
            message = f"prev_event is not in the bundle: {truncate_text(event.prev_event)}"
            check.add_finding("event.missing-previous", message, f"{pointers[event.id]}/prev_event")
    for group in merged.equivocations:
        pointer = pointers[group.events[0].id]
        if all(event.is_finding for event in group.events):
            message = (
                f"{len(group.events):,} integrity events share the target "
                f"{format_value(group.events[0].target)}; replay counts them as one equivocation"
            )
            check.add_finding("event.finding-group", message, pointer)
        else:
            check.add_finding(
                "event.equivocation", describe_equivocation(group, documents), pointer
            )
    for first, second in find_conflicts(merged.valid):
        message = f"conflict: the snapshots {first.id} and {second.id} have one signer, target and "
        message += f"created_at ({first.created_at}), but different payloads"
        check.add_finding("event.conflict", message, pointers[second.id])
    if unknown := [
        event for event in merged.valid if event.type not in KNOWN_TYPES and not event.is_finding
    ]:
        type_names = sorted({event.type for event in unknown})
        types = format_truncated_list([format_value(name) for name in type_names])
        message = f"{format_count(len(unknown), 'event')} signed but not interpreted: {types}"
        check.add_finding("event.unknown-type", message, pointers[unknown[0].id])


def describe_equivocation(group: Equivocation, documents: Mapping[str, JsonObject]) -> str:
    """Return a message with the events of `group` and the payload members that differ.

    `documents` has each event by its id.
    """
    first = group.events[0]
    differing = (event for event in group.events if event.payload_digest != first.payload_digest)
    pair = group.conflict or (first, next(differing))
    first_payload, second_payload = (documents[event.id]["payload"] for event in pair)
    differences = find_differences(first_payload, second_payload, "/payload")
    pointers = [difference.pointer for difference in islice(differences, _MAX_LISTED_DIFFERENCES)]
    event_ids = format_truncated_list([event.id for event in group.events], 20)
    order = "two with the same created_at" if group.conflict else "not ordered by prev_event"
    keys = " and ".join(dict.fromkeys(f"the key {event.key}" for event in group.events))
    return (
        f"{keys} signed {len(group.events):,} differing {format_value(first.type)} "
        f"events on {format_value(first.target)}, {order}: {event_ids}; "
        f"they differ in {', '.join(pointers)}"
    )
