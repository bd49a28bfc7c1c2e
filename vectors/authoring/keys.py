"""Key trust, which depends only on key bytes supplied from outside the document."""

from base64 import b32encode, b64encode
from hashlib import sha256

from vectors.authoring.case import (
    AUTHOR,
    REGISTRY,
    THIRD_PARTY,
    Cases,
    edit_members,
    expect_failed,
    expect_verified,
    make_key_entry,
)
from vectors.authoring.fixtures import (
    CREATED,
    MINIMAL_BUNDLE,
    PITH_KEY,
    REAL_BUNDLE,
    RECORD,
    SIGNED_RECORD,
    edit_and_sign_bundle,
    edit_and_sign_event,
    make_bundle,
    make_minimal_bundle,
    make_remark,
    make_snapshot,
)
from verifier.testing import Signer

_IDENTITY_POINT = bytes([1]) + bytes(31)


def generate_trusted_key_cases() -> Cases:
    """Yield the cases for trusted, untrusted and rotated keys."""
    untrusted_code = "key.untrusted"
    yield expect_failed(
        "own-key",
        "A forger signs every layer and lists the key under Pith's id.",
        make_minimal_bundle(RECORD, Signer("stranger", key_id="pith-v1-2026-05")),
        untrusted_code,
        keys=[PITH_KEY],
    )
    yield expect_failed(
        "wrong-key",
        "Supplied keys replace Pith's key, and key.untrusted is the only finding.",
        REAL_BUNDLE,
        untrusted_code,
        other_codes=(),
    )
    yield expect_verified(
        "second-key",
        "A signature from any trusted key is accepted.",
        SIGNED_RECORD,
        keys=[THIRD_PARTY, REGISTRY],
    )
    yield expect_verified(
        "key-given-twice",
        "A key supplied twice counts as one signer.",
        SIGNED_RECORD,
        keys=[REGISTRY, REGISTRY],
    )
    yield expect_failed(
        "outer-by-stranger",
        "The bundle signature needs a trusted key even if all events are authentic.",
        make_bundle(CREATED, signer=THIRD_PARTY, cosigners=[REGISTRY]),
        untrusted_code,
    )
    mislabeled_record = edit_members(
        SIGNED_RECORD, {"receipt/signature_b64": THIRD_PARTY.receipt(RECORD)["signature_b64"]}
    )
    yield expect_failed(
        "borrowed-labels",
        "Anyone can copy the trusted key's id and fingerprint.",
        mislabeled_record,
        "receipt.bad-signature",
    )
    yield expect_failed(
        "signed-by-the-other-trusted-key",
        "The signature must verify under the key that it identifies.",
        mislabeled_record,
        "receipt.bad-signature",
        keys=[REGISTRY, THIRD_PARTY],
    )
    yield expect_verified(
        "rotation",
        "The events and the bundle may be signed by different trusted keys.",
        make_bundle(CREATED, signer=AUTHOR, cosigners=[REGISTRY]),
        keys=[REGISTRY, AUTHOR],
    )
    yield expect_verified(
        "built-after-rotation",
        "A bundle built after the trusted key's rotates_at is reported.",
        MINIMAL_BUNDLE,
        "key.rotated",
        keys=[make_key_entry(REGISTRY) | {"rotates_at": "2026-08-01T00:00:00Z"}],
    )
    yield expect_verified(
        "built-at-rotation",
        "A build time equal to rotates_at in another time zone is not later.",
        MINIMAL_BUNDLE,
        keys=[make_key_entry(REGISTRY) | {"rotates_at": "2026-08-17T12:35:27-02:00"}],
    )


def generate_listed_key_cases() -> Cases:
    """Yield the cases for inconsistent entries of `public_keys`."""
    third_party_entry = THIRD_PARTY.key.to_dict()
    for name, reason, member in (
        (
            "listed-fingerprint",
            "A listed fingerprint must match the key.",
            "fingerprint_sha256_hex",
        ),
        (
            "listed-base32-fingerprint",
            "The base32 fingerprint must match the key too.",
            "fingerprint_sha256_b32_first128bits",
        ),
        (
            "listed-spellings-differ",
            "The hex and base64 members must encode the same key.",
            "public_key_hex",
        ),
    ):
        yield expect_failed(
            name,
            reason,
            edit_and_sign_bundle({f"public_keys/0/{member}": third_party_entry[member]}),
            "key.inconsistent",
        )


def generate_cosigner_cases() -> Cases:
    """Yield the cases for events signed by a listed key."""
    untrusted_code, cosigned_event = "key.untrusted", make_remark(signer=AUTHOR)
    optional_codes = ["state.not-reproduced"]
    yield expect_verified(
        "cosigned",
        "Another type of event may be signed by a key that the bundle lists.",
        make_bundle(CREATED, cosigned_event, cosigners=[AUTHOR]),
        "event.cosigned",
        "event.unknown-type",
        other_codes=optional_codes,
    )
    yield expect_verified(
        "cosigner-trusted",
        "A trusted cosigner needs no warning.",
        make_bundle(CREATED, cosigned_event, cosigners=[AUTHOR]),
        "event.unknown-type",
        other_codes=optional_codes,
        keys=[REGISTRY, AUTHOR],
    )
    yield expect_failed(
        "cosigner-not-listed",
        "An event from a key that is neither trusted nor listed cannot be verified.",
        make_bundle(CREATED, cosigned_event),
        untrusted_code,
    )
    yield expect_failed(
        "cosigned-badly",
        "A listed key's signature is checked like any other.",
        make_bundle(
            CREATED,
            edit_members(
                cosigned_event,
                {"signature/signature_b64": THIRD_PARTY.sign(cosigned_event["content_sha256"])},
            ),
            cosigners=[AUTHOR],
        ),
        "event.bad-signature",
    )
    yield expect_failed(
        "cosigned-snapshot",
        "A snapshot needs a trusted key.",
        make_bundle(CREATED, make_snapshot(signer=AUTHOR), cosigners=[AUTHOR]),
        untrusted_code,
    )
    yield expect_failed(
        "cosigned-record",
        "record_created needs a trusted key even if its receipt is trusted.",
        make_bundle(AUTHOR.event(RECORD, "record_created", CREATED["payload"]), cosigners=[AUTHOR]),
        untrusted_code,
    )
    yield expect_failed(
        "cosigned-receipt",
        "The receipt needs a trusted key, even inside a trusted event.",
        make_bundle(
            edit_and_sign_event(CREATED, {"payload/receipt": AUTHOR.receipt(RECORD)}),
            cosigners=[AUTHOR],
        ),
        untrusted_code,
    )


def generate_weak_key_cases() -> Cases:
    """Yield the cases for small-order and invalid public keys."""
    for name, reason, key in (
        (
            "identity-key",
            "With the identity point as the key, anyone can sign any message.",
            _IDENTITY_POINT.hex(),
        ),
        ("order-four-key", "The all-zero key has order four.", "00" * 32),
        ("key-off-the-curve", "No point has the y coordinate 2.", "02" + "00" * 31),
    ):
        yield expect_verified(name, reason, SIGNED_RECORD, refused_key=key)
    digest = sha256(_IDENTITY_POINT).digest()
    key_entry = AUTHOR.key.to_dict() | {
        "key_id": "weak",
        "public_key_b64": b64encode(_IDENTITY_POINT).decode(),
        "public_key_hex": _IDENTITY_POINT.hex(),
        "fingerprint_sha256_hex": digest.hex()[:32],
        "fingerprint_sha256_b32_first128bits": b32encode(digest).decode()[:26],
    }
    labels = {"key_id": "weak", "public_key_fingerprint": key_entry["fingerprint_sha256_hex"]}
    event = edit_and_sign_event(
        make_remark(), {f"signer/{name}": value for name, value in labels.items()}
    )
    event["signature"] |= labels | {
        "signature_b64": b64encode(_IDENTITY_POINT + bytes(32)).decode()
    }
    yield expect_failed(
        "identity-key-listed",
        "R = identity and S = 0 verify for any event if the key is the identity point.",
        make_bundle(CREATED, event, public_keys=[REGISTRY.key.to_dict(), key_entry]),
        "key.inconsistent",
    )


GENERATORS = (
    generate_trusted_key_cases,
    generate_listed_key_cases,
    generate_cosigner_cases,
    generate_weak_key_cases,
)
