"""Standalone states, records, mirror manifests and equivocation proofs."""

from vectors.authoring.case import (
    AUTHOR,
    DELETE,
    REGISTRY,
    THIRD_PARTY,
    Cases,
    edit_members,
    expect_failed,
    expect_unsigned,
    expect_verified,
)
from vectors.authoring.events import CONFLICTING, EQUIVOCATION, FIRST, LATER
from vectors.authoring.fixtures import (
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_NUMBER,
    OTHER_RECORD,
    OTHER_SUFFIX,
    RECORD,
    SERVED_RECORD,
    SIGNED_RECORD,
    TIME_1200,
    TWO_EVENT_BUNDLE,
    ZERO_HASH,
    edit_and_sign_bundle,
    edit_and_sign_event,
    get_event_ids,
    make_alias,
    make_snapshot,
    remove_members,
)
from verifier.core.parser import JsonObject
from verifier.testing import Signer

STATE = MINIMAL_BUNDLE["state"]


def _edit_state(changes: JsonObject) -> JsonObject:
    state: JsonObject = edit_and_sign_bundle(
        {f"state/{path}": value for path, value in changes.items()}
    )["state"]
    return state


def _make_manifest(signer: Signer = REGISTRY) -> JsonObject:
    mirror = {
        "name": "Test",
        "base_url": "https://mirror.example",
        "public_key": signer.key.to_dict(),
    }
    return {"manifest_type": "pith_mirror_manifest", "manifest_version": "1.0", "mirrors": [mirror]}


def _make_proof(*events: JsonObject) -> JsonObject:
    return {"proof_type": "pith_equivocation_proof", "proof_version": 1, "events": list(events)}


def generate_state_cases() -> Cases:
    """Yield the cases for a state outside its bundle."""
    yield expect_unsigned(
        "state",
        "Anyone can compute a state hash, so a state is unsigned despite its valid receipt.",
        TWO_EVENT_BUNDLE["state"],
    )
    yield expect_failed(
        "state-changed",
        "An unsigned document must still be consistent.",
        edit_members(STATE, {"current/corrections": ["x"]}),
        "state.hash-mismatch",
    )
    yield expect_failed(
        "state-number",
        "A state's number is derived from its record.",
        _edit_state({"pith_number": OTHER_NUMBER}),
        "record.number-mismatch",
    )
    yield expect_failed(
        "state-alias",
        "A state's aliases are compared with its record.",
        _edit_state({"current/source_aliases": [make_alias("arxiv", "2501.00001")]}),
        "record.alias-mismatch",
    )
    yield expect_failed(
        "state-count",
        "A count must equal the length of its list, even without events.",
        _edit_state({"equivocation_count": 1}),
        "state.count-mismatch",
    )
    yield expect_failed(
        "state-version",
        "An unknown version fails instead of being reported as unsigned.",
        _edit_state({"state_version": "2.0"}),
        "schema.unsupported-version",
    )
    yield expect_failed(
        "state-with-a-receipt",
        "Adding a signed record to a state must not make it verified.",
        _edit_state(SIGNED_RECORD),
        "input.ambiguous-kind",
    )
    yield expect_failed(
        "bundle-as-state",
        "A type member must not turn a bundle into a kind that may be unsigned.",
        remove_members(MINIMAL_BUNDLE, "bundle_signature")
        | {"state_type": "pith_open_graph_state"},
        "input.ambiguous-kind",
    )


def generate_record_cases() -> Cases:
    """Yield the cases for signed and unsigned records."""
    yield expect_verified("record", "A served record is verified by its receipt.", SERVED_RECORD)
    yield expect_verified(
        "record-created-payload", "A record_created payload is a record.", CREATED["payload"]
    )
    yield expect_unsigned(
        "bare-record", "A canonical record alone is consistent and unsigned.", RECORD
    )
    yield expect_unsigned(
        "record-without-receipt",
        "A record without a receipt is unsigned.",
        remove_members(SERVED_RECORD, "receipt"),
    )
    yield expect_unsigned(
        "record-with-unsigned-receipt",
        "Any status other than signed_v1 means unsigned.",
        edit_members(SERVED_RECORD, {"receipt/signature_status": "unsigned"}),
    )
    yield expect_unsigned(
        "record-title-non-ascii",
        "A title that cannot be confirmed must not be shown as verified.",
        edit_members(SERVED_RECORD, {"paper/title": "A Test Pap\u0435r"}),
        "record.text-unconfirmed",
    )
    yield expect_verified(
        "record-authors",
        "The authors and the receipt's timestamps are not signed.",
        edit_members(
            SERVED_RECORD, {"paper/authors_text": "Anyone", "receipt/signed_at": TIME_1200}
        ),
        "record.unsigned-content",
    )
    yield expect_failed(
        "record-by-stranger",
        "A receipt from an untrusted key fails instead of being ignored.",
        SERVED_RECORD | {"receipt": THIRD_PARTY.receipt(RECORD)},
        "key.untrusted",
    )
    mismatch_code = "record.paper-mismatch"
    for name, reason, changes, code in (
        (
            "changed",
            "The receipt covers every field of the record.",
            {"canonical_record/metadata/x": 1},
            "receipt.hash-mismatch",
        ),
        (
            "number",
            "The top-level number is unsigned, so it is recomputed.",
            {"pith_number": OTHER_NUMBER},
            "record.number-mismatch",
        ),
        (
            "short-number",
            "The short number is unsigned, so it is recomputed.",
            {"short_pith_number": f"pith:{OTHER_SUFFIX[:8]}"},
            "record.number-mismatch",
        ),
        (
            "hash",
            "The declared hash is unsigned, so it is recomputed.",
            {"canonical_sha256": ZERO_HASH},
            "record.hash-mismatch",
        ),
        (
            "source",
            "The top-level source must match the canonical record.",
            {"source/version": 2},
            "record.source-mismatch",
        ),
        ("title", "An ASCII title must match its hash.", {"paper/title": "Forged"}, mismatch_code),
        (
            "title-with-controls",
            "Escape codes and CI commands in a title stay text in the report.",
            {"paper/title": "\x1b[2J\n::error::x"},
            mismatch_code,
        ),
        (
            "abstract",
            "A short ASCII abstract must match its hash.",
            {"paper/abstract_excerpt": "Forged."},
            mismatch_code,
        ),
        (
            "licence",
            "The displayed license must match the signed one.",
            {"paper/license": "CC0"},
            mismatch_code,
        ),
        (
            "category",
            "The displayed primary category must match the signed one.",
            {"paper/primary_cat": "math.NT"},
            mismatch_code,
        ),
        (
            "cross-list",
            "The displayed cross-list categories must match the signed ones.",
            {"paper/cross_cats": ["math.NT"]},
            mismatch_code,
        ),
        (
            "date",
            "The displayed date, which establishes priority, must match the signed one.",
            {"paper/submitted_at": "2025-01-01T00:00:00Z"},
            mismatch_code,
        ),
        (
            "without-metadata",
            "A record has required members.",
            {"canonical_record/metadata": DELETE},
            "schema.invalid",
        ),
    ):
        yield expect_failed(f"record-{name}", reason, edit_members(SERVED_RECORD, changes), code)
    yield expect_failed(
        "record-title-not-text",
        "A title that is not a string must not bypass the check.",
        edit_members(SERVED_RECORD, {"paper/title": ["Forged"]}),
    )
    yield expect_failed(
        "record-payload-source",
        "A payload's source_id is unsigned outside its event.",
        CREATED["payload"] | {"source_id": "2501.00001"},
        "record.source-mismatch",
    )
    yield expect_failed(
        "record-with-no-events",
        "A record must not have an events member, even an empty one.",
        SIGNED_RECORD | {"events": []},
        "input.ambiguous-kind",
    )
    yield expect_failed(
        "record-inside-a-record",
        "The top-level members describe a different paper than the signed record.",
        OTHER_RECORD | SIGNED_RECORD,
    )


def generate_manifest_cases() -> Cases:
    """Yield the cases for mirror manifests."""
    yield expect_unsigned(
        "manifest", "A manifest is unsigned even if it lists the trusted key.", _make_manifest()
    )
    yield expect_unsigned(
        "manifest-with-another-key",
        "A key does not become trusted by being listed in a manifest.",
        _make_manifest(THIRD_PARTY),
        "key.not-in-force",
    )
    yield expect_failed(
        "manifest-key-inconsistent",
        "The entry combines the trusted fingerprint with a different key.",
        edit_members(
            _make_manifest(THIRD_PARTY),
            {"mirrors/0/public_key/fingerprint_sha256_hex": REGISTRY.key.fingerprint},
        ),
        "key.inconsistent",
    )
    yield expect_failed(
        "manifest-without-mirrors",
        "A manifest requires the mirrors member.",
        remove_members(_make_manifest(), "mirrors"),
        "schema.invalid",
    )
    yield expect_failed(
        "manifest-with-a-receipt",
        "Adding a signed record to a manifest must not make it verified.",
        _make_manifest() | SIGNED_RECORD,
        "input.ambiguous-kind",
    )


def generate_proof_cases() -> Cases:
    """Yield the cases for equivocation proofs."""
    yield expect_verified(
        "proof",
        "A valid proof shows signer misbehavior, so it is verified and never passes.",
        _make_proof(FIRST, CONFLICTING),
        EQUIVOCATION,
        stopped_by=EQUIVOCATION,
    )
    cosigned = make_snapshot("b", created_at=TIME_1200, signer=AUTHOR)
    for name, reason, second_event in (
        ("one-event-twice", "An event does not conflict with itself.", FIRST),
        ("two-times", "A later event is an update.", LATER),
        (
            "two-targets",
            "Events with different targets do not conflict.",
            make_snapshot("b", created_at=TIME_1200, target="other"),
        ),
        (
            "two-keys",
            "Events from keys with different signer_id values do not conflict.",
            AUTHOR.seal_event(edit_members(cosigned, {"signer/signer_id": "author"})),
        ),
        (
            "two-predecessors",
            "A conflict requires the same prev_event.",
            make_snapshot("b", created_at=TIME_1200, prev_event=FIRST["event_id"]),
        ),
        (
            "superseded",
            "An explicit supersession is not an equivocation.",
            make_snapshot("b", created_at=TIME_1200, supersedes=get_event_ids(FIRST)),
        ),
        (
            "same-payload",
            "Events with equal payloads do not conflict.",
            edit_and_sign_event(FIRST, {"x": 1}),
        ),
    ):
        yield expect_failed(
            f"proof-{name}",
            reason,
            _make_proof(FIRST, second_event),
            "event.no-conflict",
            keys=[REGISTRY, AUTHOR],
        )
    yield expect_failed(
        "proof-two-papers",
        "Snapshots of two papers do not conflict.",
        _make_proof(FIRST, make_snapshot("b", created_at=TIME_1200, record=OTHER_RECORD)),
    )
    yield expect_failed(
        "proof-forged",
        "Both events of a proof need a valid signature.",
        _make_proof(FIRST, edit_members(CONFLICTING, {"signature": FIRST["signature"]})),
        "event.bad-signature",
    )
    yield expect_failed(
        "proof-by-stranger",
        "A proof against an untrusted key fails.",
        _make_proof(FIRST, CONFLICTING),
        "key.untrusted",
        keys=[THIRD_PARTY],
    )
    yield expect_failed(
        "proof-of-one-event", "A proof requires two events.", _make_proof(FIRST), "schema.invalid"
    )


GENERATORS = (
    generate_state_cases,
    generate_record_cases,
    generate_manifest_cases,
    generate_proof_cases,
)
