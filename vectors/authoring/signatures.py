"""Cases that invalidate one hash or signature each. The enclosing layers are signed again."""

from base64 import b64decode, b64encode
from hashlib import sha256

from vectors.authoring.case import (
    DELETE,
    REGISTRY,
    THIRD_PARTY,
    Cases,
    edit_members,
    expect_failed,
    expect_verified,
    serialize_json,
)
from vectors.authoring.fixtures import (
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_RECORD,
    PITH_KEY,
    REAL_BUNDLE,
    REAL_BUNDLE_TEXT,
    RECORD,
    SIGNED_RECORD,
    SNAPSHOT,
    TIME_1200,
    TWO_EVENT_BUNDLE,
    ZERO_HASH,
    edit_and_sign_bundle,
    edit_and_sign_event,
    make_bundle,
    make_minimal_bundle,
    make_snapshot,
    remove_members,
)
from verifier import canonicalize
from verifier.core.canonical import omit_members
from verifier.core.parser import Json, JsonObject
from verifier.testing import Signer

_GROUP_ORDER = 2**252 + 27742317777372353535851937790883648493
_UNRELATED_SIGNATURE = REGISTRY.sign(ZERO_HASH)


def _edit_receipt(changes: JsonObject) -> JsonObject:
    return make_bundle(
        edit_and_sign_event(
            CREATED, {f"payload/receipt{path}": value for path, value in changes.items()}
        )
    )


def _edit_event_signature(changes: JsonObject) -> JsonObject:
    return make_bundle(
        edit_members(CREATED, {f"signature{path}": value for path, value in changes.items()})
    )


def _edit_bundle_signature(changes: JsonObject) -> JsonObject:
    return edit_members(
        MINIMAL_BUNDLE, {f"bundle_signature{path}": value for path, value in changes.items()}
    )


def _make_record_with_signature(signature: Json) -> JsonObject:
    return edit_members(SIGNED_RECORD, {"receipt/signature_b64": signature})


def generate_real_bundle_cases() -> Cases:
    """Yield the cases derived from the bundle that Pith served."""
    yield expect_verified(
        "real", "Pith's own bundle verifies with no finding.", REAL_BUNDLE, keys=[PITH_KEY]
    )
    yield expect_failed(
        "real-with-spare-bits",
        "CB== decodes to the same bytes as CA== in a lenient decoder.",
        REAL_BUNDLE_TEXT.replace("GnRfCA==", "GnRfCB=="),
        keys=[PITH_KEY],
    )


def generate_layer_cases() -> Cases:
    """Yield the cases for the signature block of a receipt, an event and a bundle."""
    for layer, edit_layer in (
        ("receipt", _edit_receipt),
        ("event", _edit_event_signature),
        ("bundle", _edit_bundle_signature),
    ):
        label_code = f"{layer}.signature-label"
        yield expect_failed(
            f"{layer}-signature-removed",
            f"Without its signature the {layer} is unsigned, which fails a bundle.",
            edit_layer({"": DELETE}),
            f"{layer}.unsigned",
        )
        yield expect_failed(
            f"{layer}-status",
            f"Any status other than signed_v1 makes the {layer} unsigned.",
            edit_layer({"/signature_status": "unsigned"}),
            f"{layer}.unsigned",
        )
        yield expect_failed(
            f"{layer}-signature-of-another-digest",
            f"A signature over another digest is invalid for the {layer}.",
            edit_layer({"/signature_b64": _UNRELATED_SIGNATURE}),
            f"{layer}.bad-signature",
        )
        yield expect_failed(
            f"{layer}-algorithm",
            f"The {layer} signature must declare the algorithm ed25519.",
            edit_layer({"/algorithm": "none"}),
            label_code,
        )
        other_message = "canonical_sha256_bytes" if layer == "bundle" else "bundle_sha256_bytes"
        yield expect_failed(
            f"{layer}-signed-message",
            f"signed_message must identify the digest of the {layer}.",
            edit_layer({"/signed_message": other_message}),
            label_code,
        )
    yield expect_failed(
        "bundle-key-id",
        "key_id is unsigned, so it is compared with the public_keys entry.",
        _edit_bundle_signature({"/key_id": "pith-v1-2026-05"}),
        "bundle.signature-label",
    )
    yield expect_failed(
        "bundle-fingerprint",
        "A valid signature with another key's fingerprint misidentifies the signer.",
        _edit_bundle_signature({"/public_key_fingerprint": THIRD_PARTY.key.fingerprint}),
    )
    yield expect_verified(
        "bundle-signed-at",
        "signed_at and additional members of bundle_signature are unauthenticated.",
        _edit_bundle_signature({"/signed_at": TIME_1200, "/note": "anyone's"}),
    )


def generate_hash_cases() -> Cases:
    """Yield the cases for content that does not match its hash."""
    yield expect_failed(
        "bundle-changed",
        "The bundle hash covers members that no other check reads.",
        edit_members(MINIMAL_BUNDLE, {"built_at": TIME_1200}),
        "bundle.hash-mismatch",
    )
    yield expect_failed(
        "bundle-member-added",
        "Unknown members are hashed like the rest.",
        edit_members(MINIMAL_BUNDLE, {"retracted": True}),
        "bundle.hash-mismatch",
    )
    yield expect_failed(
        "bundle-stated-hash",
        "The declared hash is checked even if the signature matches the computed hash.",
        _edit_bundle_signature({"/bundle_sha256": ZERO_HASH}),
        "bundle.hash-mismatch",
    )
    forged = edit_and_sign_bundle({"built_at": TIME_1200})
    yield expect_failed(
        "bundle-rehashed",
        "A forger can recompute the hash but not the signature.",
        edit_members(
            forged,
            {"bundle_signature/signature_b64": MINIMAL_BUNDLE["bundle_signature"]["signature_b64"]},
        ),
        "bundle.bad-signature",
    )
    yield expect_failed(
        "event-changed",
        "An event's hash is checked even if the bundle signature is valid.",
        make_bundle(edit_members(CREATED, {"created_at": TIME_1200})),
        "event.hash-mismatch",
    )
    yield expect_failed(
        "event-id",
        "The event hash does not cover event_id, so the id is checked separately.",
        make_bundle(edit_members(CREATED, {"event_id": f"sha256:{ZERO_HASH}"})),
        "event.id-mismatch",
    )
    yield expect_failed(
        "receipt-stated-hash",
        "The receipt must declare the hash that it signs.",
        _edit_receipt({"/canonical_sha256": ZERO_HASH}),
        "receipt.hash-mismatch",
    )
    yield expect_failed(
        "state-hash",
        "The state hash is checked although the bundle hash covers it.",
        REGISTRY.sign_bundle(edit_members(MINIMAL_BUNDLE, {"state/state_sha256": ZERO_HASH})),
        "state.hash-mismatch",
    )
    yield expect_failed(
        "event-dropped",
        "Removing an event and rebuilding the state invalidates the bundle signature.",
        MINIMAL_BUNDLE | {"bundle_signature": TWO_EVENT_BUNDLE["bundle_signature"]},
        "bundle.hash-mismatch",
    )
    yield expect_failed(
        "integer-as-float",
        "1.0 and the signed 1 have different canonical bytes.",
        serialize_json(SIGNED_RECORD).replace('"version":1', '"version":1.0'),
    )


def generate_encoding_cases() -> Cases:
    """Yield the cases for malformed and non-canonical signatures."""
    signature_b64 = SIGNED_RECORD["receipt"]["signature_b64"]
    signature = b64decode(signature_b64)
    unreduced_scalar = (int.from_bytes(signature[32:], "little") + _GROUP_ORDER).to_bytes(
        32, "little"
    )
    digest = SIGNED_RECORD["receipt"]["canonical_sha256"]
    yield expect_failed(
        "s-plus-order",
        "S + L satisfies the equation, and RFC 8032 forbids it.",
        _make_record_with_signature(b64encode(signature[:32] + unreduced_scalar).decode()),
        "receipt.bad-signature",
    )
    yield expect_failed(
        "zero-signature",
        "64 zero bytes are not a valid signature.",
        _make_record_with_signature(b64encode(bytes(64)).decode()),
        "receipt.bad-signature",
    )
    yield expect_failed(
        "digest-hashed-again",
        "The message is the digest itself, not its hash.",
        _make_record_with_signature(REGISTRY.sign(sha256(bytes.fromhex(digest)).hexdigest())),
        "receipt.bad-signature",
    )
    yield expect_failed(
        "digest-as-hex",
        "The message is 32 raw bytes, not 64 hex digits.",
        _make_record_with_signature(REGISTRY.sign(digest.encode().hex())),
        "receipt.bad-signature",
    )
    yield expect_failed(
        "base64-line-break",
        "A signature has one base64 encoding, without a trailing newline.",
        _make_record_with_signature(signature_b64 + "\n"),
    )
    yield expect_failed(
        "base64-unpadded",
        "The padding is required.",
        _make_record_with_signature(signature_b64.rstrip("=")),
    )
    url_safe = b64encode(signature, b"-_").decode()
    assert url_safe != signature_b64
    yield expect_failed(
        "base64-url-safe",
        "The URL-safe base64 alphabet is rejected.",
        _make_record_with_signature(url_safe),
    )
    yield expect_failed(
        "signature-with-message",
        "Bytes after the 64th are not ignored.",
        _make_record_with_signature(b64encode(signature + bytes.fromhex(digest)).decode()),
    )
    yield expect_failed(
        "signature-null",
        "A receipt with the status signed_v1 must contain a signature.",
        _edit_receipt({"/signature_b64": None}),
    )


def generate_canonical_form_cases() -> Cases:
    """Yield the cases for the canonical form under each hash."""
    text = "\xe9 \u2013 \U0001f600"
    yield expect_verified(
        "non-ascii-pith",
        "Hashes of non-ASCII text are accepted in the pith form.",
        make_bundle(CREATED, make_snapshot(text)),
    )
    ascii_signer = Signer(form="pith-ascii")
    yield expect_verified(
        "non-ascii-pith-ascii",
        "Pith's form here is unknown, so pith-ascii is also accepted, with notes.",
        make_bundle(CREATED, make_snapshot(text, signer=ascii_signer), signer=ascii_signer),
        "event.ascii-form",
        "state.ascii-form",
        "bundle.ascii-form",
    )
    yield expect_verified(
        "delete-pith-ascii",
        "The two forms differ on U+007F, although it is ASCII.",
        make_bundle(CREATED, make_snapshot("\x7f", signer=ascii_signer)),
        "event.ascii-form",
    )
    edge_values = {"score": [1.0, -0.0, 1e-7, 2**53 + 1, 2**64], "\ufb33": 1, "\U0001f600": 2}
    yield expect_verified(
        "floats-and-keys",
        "A verifier built on RFC 8785 passes the real bundle and fails this one.",
        make_bundle(CREATED, make_snapshot("", edge_values)),
    )
    yield expect_failed(
        "signed-over-jcs",
        "RFC 8785 is never accepted instead of Pith's forms.",
        make_bundle(CREATED, make_snapshot("", {"score": 1.0}, signer=Signer(form="jcs"))),
        "event.hash-mismatch",
    )
    record = edit_members(RECORD, {"metadata/license": text})
    digest = sha256(canonicalize(record, "pith-ascii")).hexdigest()
    receipt = REGISTRY.receipt(record) | {
        "canonical_sha256": digest,
        "signature_b64": REGISTRY.sign(digest),
    }
    yield expect_failed(
        "record-in-pith-ascii",
        "A record's canonical form is published, so pith-ascii is rejected.",
        {"canonical_record": record, "receipt": receipt},
        "receipt.hash-mismatch",
    )


def generate_type_confusion_cases() -> Cases:
    """Yield the cases for reused signatures, kind detection and unknown members."""
    yield expect_failed(
        "receipt-of-another-record",
        "A valid receipt of another paper does not match this record.",
        _edit_receipt({"": REGISTRY.receipt(OTHER_RECORD)}),
        "receipt.hash-mismatch",
    )
    body = omit_members(SNAPSHOT, "signature", "content_sha256", "event_id")
    receipt = SIGNED_RECORD["receipt"] | {
        "canonical_sha256": SNAPSHOT["content_sha256"],
        "signature_b64": SNAPSHOT["signature"]["signature_b64"],
    }
    yield expect_failed(
        "event-as-record",
        "An event's signature is a valid receipt for its body; only the schema rejects it.",
        {"canonical_record": body, "receipt": receipt},
        "schema.invalid",
    )
    altered = edit_members(
        MINIMAL_BUNDLE, {"events/0/created_at": TIME_1200, "receipt": SIGNED_RECORD["receipt"]}
    )
    yield expect_failed(
        "bundle-as-record",
        "A bundle with a top-level receipt and no bundle_type is still a bundle.",
        remove_members(altered, "bundle_type"),
    )
    marker_members = ("bundle_type", "bundle_version", "bundle_signature", "state")
    yield expect_failed(
        "record-with-events",
        "A bundle without its marker members must not pass as a record, events unchecked.",
        remove_members(altered, *marker_members),
        "input.ambiguous-kind",
    )
    for member in marker_members:
        yield expect_failed(
            f"record-with-{member.replace('_', '-')}",
            f"The member {member} alone makes a document a bundle, even when null.",
            SIGNED_RECORD | {member: None},
        )
    extra_members = {"x": {"y": [1]}}
    record = edit_members(RECORD, extra_members | {"source/x": 1, "metadata/x": 1})
    event = edit_and_sign_event(
        REGISTRY.record_created(record),
        extra_members | {"payload/x": 1, "payload/receipt/x": 1, "signer/x": 1},
    )
    base_bundle = make_bundle(edit_members(event, {"signature/x": 1}), record=record)
    yield expect_verified(
        "unknown-members",
        "Unknown signed members are accepted at any depth.",
        edit_and_sign_bundle(extra_members | {"public_keys/0/x": 1}, base_bundle),
    )
    yield expect_verified(
        "no-snapshot", "A bundle needs only a record_created event.", make_minimal_bundle(RECORD)
    )


GENERATORS = (
    generate_real_bundle_cases,
    generate_layer_cases,
    generate_hash_cases,
    generate_encoding_cases,
    generate_canonical_form_cases,
    generate_type_confusion_cases,
)
