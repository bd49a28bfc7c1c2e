"""Hash and signature checks, shared by all signed objects.

Invariants:

- A signature is Ed25519 over the 32 raw bytes of a digest that was computed here, never over a
  digest that the document states.
- A key is selected by its bytes or its fingerprint. Its id is a label, compared afterwards.
- The signed bytes have no domain separation. Only the schemas distinguish a record from an event
  or a bundle, so the caller must have validated the schema.

`layer` is the type of the signed object and the prefix of its finding codes: `bundle`, `event`,
`receipt`, `state` or `integrity`. `block` is an object with a signature and its labels.
"""

from collections.abc import Mapping
from hashlib import sha256
from types import MappingProxyType

from verifier.common.text import ABSENT, format_truncated_list
from verifier.core.canonical import Form, encode_ascii_form
from verifier.core.keys import Key
from verifier.core.parser import Json, JsonObject
from verifier.core.signature import SIGNATURE_PATTERN
from verifier.documents.context import Check, VerificationContext

SIGNED_MESSAGES = {
    "receipt": "canonical_sha256_bytes",
    "event": "open_graph_event_sha256_bytes",
    "bundle": "bundle_sha256_bytes",
}
CHECKED_MEMBERS = frozenset(
    ("signature_status", "algorithm", "public_key_fingerprint", "signature_b64", "signed_message")
)
"""The checked members of a signature block. `key_id` is checked only if the key has a known id."""
_CHECKED_MEMBERS_WITH_ID = CHECKED_MEMBERS | {"key_id"}

NO_KEYS: Mapping[str, Key] = MappingProxyType({})

# Which form Pith uses for events, states and bundles is unknown. Accepting both is safe, because
# a byte string encodes only one JSON value.
_PITH_FORMS: tuple[Form, ...] = ("pith", "pith-ascii")


def compute_digest(
    body: JsonObject, canonical: bytes, stated: Json, forms: tuple[Form, ...] = _PITH_FORMS
) -> tuple[Form, bytes]:
    """Return a form and the SHA-256 of `body` in that form. `canonical` is its `pith` form.

    The form is the first of `forms` whose hex digest is `stated`, or else the first of `forms`.
    """
    candidates = []
    for form in forms:
        encoded = canonical if form == "pith" else encode_ascii_form(body, canonical)
        digest = sha256(encoded).digest()
        if digest.hex() == stated:
            return form, digest
        candidates.append((form, digest))
    return candidates[0]


def check_hash(
    check: Check,
    layer: str,
    body: JsonObject,
    stated: str,
    pointer: str,
    *,
    forms: tuple[Form, ...] = _PITH_FORMS,
    canonical: bytes | None = None,
) -> bytes | None:
    """Return the digest of `body` if it is `stated` in one of `forms`; else fail `check`.

    Findings of `layer` are at `pointer`. `canonical` is the `pith` form of `body`, if the caller
    has already encoded it.
    """
    canonical = canonical or check.context.encode_transient(body)
    if forms[0] == "pith" and (digest := sha256(canonical).digest()).hex() == stated:
        return digest  # Pith's usual form needs no search, and has no finding.
    form, digest = compute_digest(body, canonical, stated, forms)
    if not require_digest(check, layer, stated, digest, pointer):
        return None
    if form != forms[0]:
        check.add_finding(f"{layer}.ascii-form", f"the {layer} hash is of the {form} form", pointer)
    return digest


def require_digest(check: Check, layer: str, stated: Json, digest: bytes, pointer: str) -> bool:
    """Return True if `stated`, at `pointer`, is `digest` in hex; else fail `check` for `layer`."""
    if stated == digest.hex():
        return True
    code, message = f"{layer}.hash-mismatch", f"the content does not match the {layer} hash"
    check.add_finding(code, message, pointer, expected=stated, actual=digest.hex())
    return False


def has_signature(block: JsonObject) -> bool:
    """Return True if `block` claims a signature. Only then does the schema require its labels."""
    return block.get("signature_status") == "signed_v1" and bool(block.get("signature_b64"))


def report_unsigned(check: Check, layer: str, block: JsonObject | None, pointer: str) -> None:
    """Fail `check` because the `block` of `layer` at `pointer` is absent or has no signature."""
    code = f"{layer}.unsigned"
    if block and block.get("signature_b64"):
        status = block.get("signature_status", ABSENT)
        message, pointer = f"the {layer} is marked as unsigned", f"{pointer}/signature_status"
        check.add_finding(code, message, pointer, expected="signed_v1", actual=status)
    else:
        check.add_finding(code, f"the {layer} is unsigned: it has no signature", pointer)


def check_signature(
    check: Check,
    layer: str,
    block: JsonObject,
    pointer: str,
    digest: bytes,
    cosigners: Mapping[str, Key] = NO_KEYS,
) -> Key | None:
    """Return the key that signed `digest` in the `block` of `layer` at `pointer`.

    Fails `check` and returns None unless the signature is valid and the key is trusted or in
    `cosigners`. A wrong label also fails `check`, but the key is still returned.
    """
    for name, label in ("algorithm", "ed25519"), ("signed_message", SIGNED_MESSAGES[layer]):
        if block.get(name) != label:
            code = f"{layer}.signature-label"
            check.require_member(code, block, pointer, name, label, "the required label")
    fingerprint = block["public_key_fingerprint"]
    key = check.context.keyring.by_fingerprint.get(fingerprint) or cosigners.get(fingerprint)
    if key is None:
        report_untrusted(check, f"{pointer}/public_key_fingerprint", fingerprint)
        return None
    if not verify_with_key(check.context, key, block["signature_b64"], digest):
        report_bad_signature(check, layer, block["signature_b64"], pointer, key)
        return None
    return key


def verify_with_key(
    context: VerificationContext, key: Key, signature_b64: str, digest: bytes
) -> bool:
    """Return True if `signature_b64` is the signature of `key` over `digest`.

    A trusted `key` is then added to `signed_by` in `context`.
    """
    if not context.backend.verify_signature(key.raw, signature_b64, digest):
        return False
    if key.fingerprint not in context.builder.signed_by and context.is_trusted(key.fingerprint):
        context.builder.signed_by += (key.fingerprint,)
    return True


def report_untrusted(check: Check, pointer: str, key_name: str) -> None:
    """Fail `check` because the key `key_name`, named at `pointer`, is not in the keyring."""
    trusted = format_truncated_list([str(key) for key in check.context.keyring], 3)
    message = "the signature is by a key that is not trusted"
    check.add_finding("key.untrusted", message, pointer, expected=trusted, actual=key_name)


def report_bad_signature(
    check: Check, layer: str, signature_b64: str, pointer: str, key: Key
) -> None:
    """Fail `check` because `signature_b64`, in the `layer` block at `pointer`, is not by `key`."""
    if not SIGNATURE_PATTERN.fullmatch(signature_b64):
        message = "signature_b64 is not 64 bytes in canonical, padded, standard base64"
    else:
        message = f"the signature is not valid for the key {key}"
    check.add_finding(f"{layer}.bad-signature", message, f"{pointer}/signature_b64")


def check_key_id(
    check: Check, layer: str, block: JsonObject, pointer: str, key: Key, name: str = "key_id"
) -> None:
    """Fail `check` unless the member `name` of the `layer` `block` at `pointer` is an id of `key`.

    Checks nothing if `key` has no known id.
    """
    key_ids = check.context.key_ids[key.fingerprint]
    if key_ids and block.get(name, ABSENT) not in key_ids:
        code = f"{layer}.signature-label"
        check.require_member(code, block, pointer, name, min(key_ids), "the signing key's id")


def get_checked_members(context: VerificationContext, key: Key) -> frozenset[str]:
    """Return the checked members of a block that `key` signed; `context` has the key's ids."""
    return _CHECKED_MEMBERS_WITH_ID if context.key_ids[key.fingerprint] else CHECKED_MEMBERS


def check_receipt(
    check: Check, receipt: JsonObject | None, pointer: str, digest: bytes
) -> Key | None:
    """Return the trusted key whose `receipt`, at `pointer`, signs the record with `digest`.

    Fails `check` and returns None if there is no such key.
    """
    if receipt is None or not has_signature(receipt):
        report_unsigned(check, "receipt", receipt, pointer)
        return None
    if not check_receipt_hash(check, receipt, pointer, digest):
        return None
    if key := check_signature(check, "receipt", receipt, pointer, digest):
        check_key_id(check, "receipt", receipt, pointer, key)
    return key


def check_receipt_hash(check: Check, receipt: JsonObject, pointer: str, digest: bytes) -> bool:
    """Return True if `receipt`, at `pointer`, states the record's `digest`; else fail `check`."""
    stated = receipt.get("canonical_sha256", ABSENT)
    return require_digest(check, "receipt", stated, digest, f"{pointer}/canonical_sha256")
