"""States, records, manifests and proofs, each with its expected kind, verdict and codes."""

from tests.helpers.support import (
    RECORD,
    REMOVED,
    SIGNER,
    edit_member,
)
from verifier import canonical_sha256, pith_number
from verifier.core.canonical import omit_members
from verifier.core.kinds import BUNDLE_MARKERS
from verifier.documents.proof import make_proof
from verifier.testing import Signer, make_paper, make_record

OTHER_RECORD = make_record("2501.00001")
BUNDLE = SIGNER.bundle()
STATE = BUNDLE["state"]
PAYLOAD = BUNDLE["events"][0]["payload"]
SERVED_RECORD = {
    "record_type": "pith_number_record",
    "pith_number": pith_number(RECORD),
    "canonical_sha256": canonical_sha256(RECORD),
    "source": RECORD["source"],
    "paper": make_paper(),
    "canonical_record": RECORD,
    "receipt": SIGNER.receipt(RECORD),
}
MANIFEST = {
    "manifest_type": "pith_mirror_manifest",
    "manifest_version": "1.0",
    "mirrors": [
        {"base_url": "https://a.example", "public_key": SIGNER.key.to_dict()},
        {"base_url": "https://b.example"},
    ],
}
INCONSISTENT_MIRROR = edit_member(MANIFEST["mirrors"][0], "/public_key/public_key_hex", "0")
SNAPSHOT = "/current/graph_snapshots/0/payload/graph_snapshot"
CREATED = "/current/record_created/payload"


def edit_state(pointer, value):
    return SIGNER.seal({"state": edit_member(STATE, pointer, value)})["state"]


def make_state_with_invalid_event(total):
    members = {"event_count": total, "invalid_event_count": 1, "invalid_events": [{}]}
    return SIGNER.seal({"state": STATE | members})["state"]


def make_note(text, record=RECORD, signer=SIGNER, kind="note", **options):
    return signer.event(record, kind, {"text": text}, **options)


NOTE = make_note("a")
PROOF = make_proof(NOTE, make_note("b"))

KIND_CASES = {
    "state": (STATE, "state", "unsigned", []),
    "state with no receipt": (edit_state(CREATED + "/receipt", REMOVED), "state", "unsigned", []),
    "state that references an id alone": (
        edit_state("/current/graph_snapshots/0/payload", REMOVED),
        "state",
        "unsigned",
        [],
    ),
    "state with no graph_snapshots member": (
        edit_state("/current/graph_snapshots", REMOVED),
        "state",
        "unsigned",
        [],
    ),
    "state that declares an invalid event": (
        make_state_with_invalid_event(3),
        "state",
        "unsigned",
        [],
    ),
    "state that takes an invalid event from its total": (
        make_state_with_invalid_event(1),
        "state",
        "failed",
        ["state.count-mismatch"],
    ),
    "altered state": (
        STATE | {"x": 1},
        "state",
        "failed",
        ["diagnosis.added-member", "state.hash-mismatch"],
    ),
    "state of different version": (
        edit_state("/state_version", "2"),
        "state",
        "failed",
        ["schema.unsupported-version"],
    ),
    "state with no record": (
        edit_state("/current/canonical_record/source", REMOVED),
        "state",
        "failed",
        ["diagnosis.removed-member", "schema.invalid"],
    ),
    "state under different number": (
        edit_state("/pith_number", pith_number(OTHER_RECORD)),
        "state",
        "failed",
        ["record.number-mismatch"],
    ),
    "state with different alias": (
        edit_state("/current/source_aliases/0/alias_value", "x"),
        "state",
        "failed",
        ["record.alias-mismatch"],
    ),
    "state with different receipt": (
        edit_state(CREATED + "/receipt", SIGNER.receipt(OTHER_RECORD)),
        "state",
        "failed",
        ["receipt.hash-mismatch"],
    ),
    "state that references different record": (
        edit_state(CREATED + "/canonical_record", OTHER_RECORD),
        "state",
        "failed",
        ["event.record-mismatch"],
    ),
    "state with different title": (
        edit_state(SNAPSHOT + "/paper/title", "x"),
        "state",
        "failed",
        ["record.paper-mismatch"],
    ),
    "state with a wrong total": (
        edit_state("/event_count", 3),
        "state",
        "failed",
        ["state.count-mismatch"],
    ),
    "state with a wrong list count": (
        edit_state("/equivocation_count", 1),
        "state",
        "failed",
        ["state.count-mismatch"],
    ),
    "state that applies too many": (
        edit_state("/applied_event_ids", [*STATE["applied_event_ids"], "x"]),
        "state",
        "failed",
        ["state.count-mismatch"],
    ),
    "state that omits an applied id": (
        edit_state("/applied_event_ids/1", REMOVED),
        "state",
        "failed",
        ["state.missing-event"],
    ),
    "served record": (SERVED_RECORD, "record", "verified", []),
    "record_created payload": (PAYLOAD, "record", "verified", []),
    "bare record": (RECORD, "record", "unsigned", []),
    "bare record with no hashes": (
        RECORD | {"metadata": {}},
        "record",
        "failed",
        ["schema.invalid"] * 6,
    ),
    "bare record with a receipt": (
        RECORD | {"receipt": SERVED_RECORD["receipt"]},
        "record",
        "failed",
        ["receipt.hash-mismatch"],
    ),
    "record without its receipt": (
        omit_members(SERVED_RECORD, "receipt"),
        "record",
        "unsigned",
        [],
    ),
    "empty receipt": (SERVED_RECORD | {"receipt": {}}, "record", "unsigned", []),
    "receipt marked unsigned": (
        edit_member(SERVED_RECORD, "/receipt/signature_status", "x"),
        "record",
        "unsigned",
        [],
    ),
    "unsigned receipt for different": (
        SERVED_RECORD | {"receipt": {"canonical_sha256": "x"}},
        "record",
        "failed",
        ["receipt.hash-mismatch"],
    ),
    "record under different key": (
        SERVED_RECORD | {"receipt": Signer("x").receipt(RECORD)},
        "record",
        "failed",
        ["key.untrusted"],
    ),
    "record with different receipt": (
        SERVED_RECORD | {"receipt": SIGNER.receipt(OTHER_RECORD)},
        "record",
        "failed",
        ["receipt.hash-mismatch"],
    ),
    "record under different number": (
        SERVED_RECORD | {"pith_number": pith_number(OTHER_RECORD)},
        "record",
        "failed",
        ["record.number-mismatch"],
    ),
    "record with different source": (
        SERVED_RECORD | {"source": OTHER_RECORD["source"]},
        "record",
        "failed",
        ["record.source-mismatch"],
    ),
    "record with other metadata beside it": (
        SERVED_RECORD | {"metadata": {}},
        "record",
        "failed",
        ["record.paper-mismatch"],
    ),
    "record with different alias": (
        SERVED_RECORD | {"source_aliases": SIGNER.bundle(OTHER_RECORD)["source_aliases"][:1]},
        "record",
        "failed",
        ["record.alias-mismatch"],
    ),
    "record with different title": (
        edit_member(SERVED_RECORD, "/paper/title", "x"),
        "record",
        "failed",
        ["record.paper-mismatch"],
    ),
    "record with different license": (
        edit_member(SERVED_RECORD, "/paper/license", ""),
        "record",
        "failed",
        ["record.paper-mismatch"],
    ),
    "record with a look-alike title": (
        edit_member(SERVED_RECORD, "/paper/title", "\u0410"),
        "record",
        "unsigned",
        ["record.text-unconfirmed"],
    ),
    "manifest": (MANIFEST, "manifest", "unsigned", []),
    "manifest without mirrors": (
        omit_members(MANIFEST, "mirrors"),
        "manifest",
        "failed",
        ["schema.invalid"],
    ),
    "manifest with different key": (
        edit_member(MANIFEST, "/mirrors/0/public_key", Signer("x").key.to_dict()),
        "manifest",
        "unsigned",
        ["key.not-in-force"],
    ),
    "manifest with a key of different algorithm": (
        edit_member(MANIFEST, "/mirrors/0/public_key/algorithm", "rsa"),
        "manifest",
        "unsigned",
        ["key.not-in-force"],
    ),
    "manifest with a false fingerprint": (
        edit_member(MANIFEST, "/mirrors/0/public_key/fingerprint_sha256_hex", "0"),
        "manifest",
        "failed",
        ["key.inconsistent"],
    ),
    "manifest with a false key after a mirror with none": (
        edit_member(MANIFEST, "/mirrors", [MANIFEST["mirrors"][1], INCONSISTENT_MIRROR]),
        "manifest",
        "failed",
        ["key.inconsistent"],
    ),
    "proof": (PROOF, "proof", "verified", ["event.equivocation", "event.inconclusive-proof"]),
    "proof of different version": (
        PROOF | {"proof_version": 2},
        "proof",
        "failed",
        ["schema.unsupported-version"],
    ),
    "proof of one event": (PROOF | {"events": [NOTE]}, "proof", "failed", ["schema.invalid"]),
    "proof with a malformed event": (
        PROOF | {"events": [NOTE, 7]},
        "proof",
        "failed",
        ["schema.invalid"],
    ),
    "proof with a forged event": (
        PROOF | {"events": [NOTE, NOTE | {"payload": {}}]},
        "proof",
        "failed",
        ["event.hash-mismatch"],
    ),
    "proof against different key": (
        make_proof(*(make_note(text, signer=Signer("x")) for text in "ab")),
        "proof",
        "failed",
        ["key.untrusted"],
    ),
    "empty object": ({}, "unknown", "failed", ["input.unknown-kind"]),
    "list of bundles": ([BUNDLE], "unknown", "failed", ["input.unknown-kind"]),
    "package.json": (
        {"name": "x", "source": "a.js", "schema": 1},
        "unknown",
        "failed",
        ["input.unknown-kind"],
    ),
    "state that is a record too": (
        STATE | PAYLOAD,
        "unknown",
        "failed",
        ["input.ambiguous-kind"],
    ),
    "bundle that is a manifest too": (
        BUNDLE | MANIFEST,
        "unknown",
        "failed",
        ["input.ambiguous-kind"],
    ),
    "bundle that is a record too": (
        SIGNER.seal(BUNDLE | {"record_type": "pith_number_record"}),
        "unknown",
        "failed",
        ["input.ambiguous-kind"],
    ),
    "bundle stripped to a record": (
        omit_members(BUNDLE, *BUNDLE_MARKERS) | PAYLOAD,
        "unknown",
        "failed",
        ["input.ambiguous-kind"],
    ),
}
