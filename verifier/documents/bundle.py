"""The checks of a bundle: a record, its events and their state, under one signature.

`check_bundle` lists the steps. Invariants:

- A bundle is signed only if a trusted key made its bundle signature. It is verified only if it is
  signed and no step reports an error.
- The keys that a bundle lists are never trusted. They may cosign events of unknown types, and only
  if the bundle is signed.
- An invalid event fails the bundle and takes no part in replay.
- A step is skipped only after an error.
"""

from collections.abc import Mapping

from verifier.common.errors import InputError
from verifier.common.findings import Finding, make_finding
from verifier.common.limits import MAX_MALFORMED_EVENTS
from verifier.common.text import build_pointer, format_count
from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import omit_members
from verifier.core.keys import Key
from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    KNOWN_TYPES,
    MERGE_VERSION,
    RECORD_CREATED,
    STATE_VERSIONS,
    Event,
    merge_events,
)
from verifier.core.parser import Json, JsonObject
from verifier.core.schema import WHOLE_BUNDLE
from verifier.documents import signatures
from verifier.documents.content import attach_alias_digest
from verifier.documents.context import Check, VerificationContext
from verifier.documents.event import check_event, check_timestamp, report_event_warnings
from verifier.documents.findings import report_event_findings
from verifier.documents.identity import (
    check_aliases,
    check_claims,
    check_created_record,
    identify_record,
)
from verifier.documents.listed_keys import check_listed_keys
from verifier.documents.published_state import check_published_state, check_state_hash
from verifier.documents.result import BundleContents, History, RecordIdentity
from verifier.documents.snapshot import check_snapshot

CHECKS = ("schema", "record", "receipt", "events", "state", "bundle")
_VERSIONS = {"bundle_version": "1.0", "merge_version": MERGE_VERSION}


def check_bundle(context: VerificationContext, bundle: JsonObject) -> BundleContents | None:
    """Run all checks of `bundle`, and record their results in `context`.

    Returns the record and events, or None if an error prevented the check of the events. Raises
    `InputError` if the number of findings exceeds a limit.
    """
    # 1. Versions and schema. A bundle that is invalid as a whole is validated in parts, so that
    # a malformed event or state does not prevent the other checks.
    schema_check = context.start_check("schema")
    is_well_formed = context.backend.is_schema_valid(WHOLE_BUNDLE, bundle)
    if not (
        schema_check.require_versions(bundle, "", _VERSIONS)
        and schema_check.require_versions(bundle.get("state"), "/state", STATE_VERSIONS)
        and (is_well_formed or schema_check.require_schema("bundle", bundle))
        and check_timestamp(schema_check, bundle, "", "built_at") is not None
    ):
        return None
    state = bundle["state"]
    malformed = {} if is_well_formed else _find_malformed_events(schema_check, bundle["events"])
    is_state_well_formed = is_well_formed or schema_check.require_schema("state", state, "/state")

    # 2. The record determines the hash, number, source and aliases that the bundle states.
    identity = identify_record(context, bundle["canonical_record"], "/canonical_record")
    record_check = context.start_check("record")
    check_claims(record_check, bundle, "", identity)
    aliases = bundle["source_aliases"]
    are_aliases_derived = check_aliases(record_check, aliases, "/source_aliases", identity)

    # 3. The listed keys are consistent, and a trusted key signed the bundle.
    bundle_check = context.start_check("bundle")
    listed_keys = check_listed_keys(bundle_check, bundle["public_keys"])
    context.builder.signed = _check_bundle_signature(bundle_check, bundle)
    if proofs := bundle.get("timestamp_proofs"):
        message = f"{format_count(len(proofs), 'timestamp proof')} not checked"
        bundle_check.add_finding("bundle.timestamps-unchecked", message, "/timestamp_proofs")

    # 4. Each event is signed and belongs to the record, and `record_created` has a valid receipt.
    if identity.number != bundle["pith_number"]:
        # Step 2 has failed. A subject mismatch for each event would only repeat that error.
        context.builder.pith_number = bundle["pith_number"]
        return None
    events_check = context.start_check("events")
    contents = _check_events(events_check, bundle, identity, malformed, listed_keys)
    events = contents.merged.valid
    if not are_aliases_derived:
        events = attach_alias_digest(events, context.encode_transient(aliases))
    context.builder.history = History.from_events(bundle["built_at"], events)

    # 5. The state matches its hash and the replay of the events.
    if is_state_well_formed:
        state_check = context.start_check("state")
        canonical_state = check_state_hash(state_check, state, "/state")
        if events_check.has_failed:
            state_check.downgrade_status("not-run")
        else:
            check_published_state(state_check, bundle, canonical_state, contents)
    return contents


def _find_malformed_events(check: Check, events: list[Json]) -> dict[int, list[Finding]]:
    """Return the schema errors of `events` by index, and add them to `check`.

    Raises `InputError` if more than `MAX_MALFORMED_EVENTS` are malformed.
    """
    malformed = {}
    for index, document in enumerate(events):
        start = len(check.findings)
        if not check.require_schema("event", document, f"/events/{index}"):
            malformed[index] = check.findings[start:]
        if len(malformed) > MAX_MALFORMED_EVENTS:
            message = f"verification stopped after {MAX_MALFORMED_EVENTS:,} malformed events"
            raise InputError(make_finding("input.too-many-findings", message, "/events"))
    return malformed


def _check_bundle_signature(check: Check, bundle: JsonObject) -> bool:
    """Return True if a trusted key signed the hash of `bundle`; else fail `check`."""
    block, pointer = bundle.get("bundle_signature"), "/bundle_signature"
    if block is None or not signatures.has_signature(block):
        signatures.report_unsigned(check, "bundle", block, pointer)
        return False
    body, stated = omit_members(bundle, "bundle_signature"), block["bundle_sha256"]
    digest = signatures.check_hash(check, "bundle", body, stated, f"{pointer}/bundle_sha256")
    key = signatures.check_signature(check, "bundle", block, pointer, digest) if digest else None
    if key is None:
        return False
    signatures.check_key_id(check, "bundle", block, pointer, key)
    _check_key_rotation(check, key, bundle["built_at"])
    # No signature covers the block, so each member without a check of its own is unauthenticated.
    checked = signatures.get_checked_members(check.context, key)
    check.context.builder.unauthenticated = [
        build_pointer([name], pointer)
        for name in sorted(block)
        if name not in checked and name != "bundle_sha256"
    ]
    return True


def _check_key_rotation(check: Check, signing_key: Key, built_at: str) -> None:
    """Add a finding to `check` if `built_at` is after the rotation time of `signing_key`."""
    for key in check.context.keyring.given:
        if key.raw != signing_key.raw or not key.rotates_at:
            continue
        if parse_timestamp(built_at) > parse_timestamp(key.rotates_at):
            message = f"built at {built_at}, after the key {key} rotated at {key.rotates_at}"
            check.add_finding("key.rotated", message, "/built_at")
            return


def _check_events(
    check: Check,
    bundle: JsonObject,
    identity: RecordIdentity,
    malformed: Mapping[int, list[Finding]],
    listed_keys: Mapping[str, Key],
) -> BundleContents:
    """Return the events of `bundle` as valid and invalid; fail `check` if any is invalid.

    `identity` is the bundle's record, `malformed` has the schema errors by index, and
    `listed_keys` may cosign. A repeated event is checked again, but replayed once.
    """
    context = check.context
    valid: list[Event] = []
    documents: dict[str, JsonObject] = {}
    pointers: dict[str, str] = {}
    invalid = []
    for index, document in enumerate(bundle["events"]):
        if index in malformed:
            invalid.append((document, malformed[index]))
            continue
        event_check, pointer = Check(context), f"/events/{index}"
        cosigners = signatures.NO_KEYS if document["event_type"] in KNOWN_TYPES else listed_keys
        event = check_event(event_check, document, pointer, cosigners)
        errors = check_event_content(event_check, document, pointer, identity)
        if event is None or errors:
            invalid.append((document, errors))
        elif not context.is_trusted(event.key) and not context.builder.signed:
            # The key list is unauthenticated. The report has the cause, in the check `bundle`.
            cosigner_check = Check(context)
            signatures.report_untrusted(cosigner_check, pointer, event.key)
            invalid.append((document, cosigner_check.findings))
        elif event.id not in documents:
            valid.append(event)
            documents[event.id], pointers[event.id] = document, pointer
            if not context.is_trusted(event.key):
                message = f"signed by the key {event.key}, which only this bundle lists"
                event_check.add_finding("event.cosigned", message, f"{pointer}/signer")
        if event_check.findings:
            check.add_findings(event_check.findings)
    if invalid:
        check.status = "failed"
    if not malformed and all(event["event_type"] != RECORD_CREATED for event in bundle["events"]):
        check.add_finding("event.no-record", "the bundle has no record_created event", "/events")
    merged = merge_events(valid)
    report_event_warnings(check, merged, documents, pointers)
    report_event_findings(check, merged.applied, documents, pointers)
    return BundleContents(identity, bundle["source_aliases"], merged, documents, invalid)


def check_event_content(
    check: Check, document: JsonObject, pointer: str, identity: RecordIdentity
) -> list[Finding]:
    """Check that the event `document` at `pointer` belongs to the record `identity`.

    Returns all errors that make the event invalid: those in its own `check`, and those of its
    receipt, which the report lists under the check `receipt`.
    """
    code, origin = "event.subject-mismatch", "the record's number"
    check.require_member(code, document, pointer, "subject_pith_number", identity.number, origin)
    payload, pointer = document["payload"], f"{pointer}/payload"
    receipt_findings = []
    if document["event_type"] == RECORD_CREATED:
        check_created_record(check, payload, pointer, identity)
        receipt_check = check.context.checks.get("receipt") or check.context.start_check("receipt")
        receipt, start = payload.get("receipt"), len(receipt_check.findings)
        signatures.check_receipt(receipt_check, receipt, f"{pointer}/receipt", identity.digest)
        receipt_findings = receipt_check.findings[start:]
    elif document["event_type"] == GRAPH_SNAPSHOT and not check.has_failed:
        check_snapshot(check, payload, pointer, identity)
    return [finding for finding in check.findings + receipt_findings if finding.severity == "error"]
