"""The keys that a document lists. Listing a key never makes it trusted."""

from verifier.common.errors import UsageError
from verifier.core.keys import Key
from verifier.core.parser import JsonObject
from verifier.core.signature import KEY_BYTES, decode_base64
from verifier.documents.context import Check


def check_listed_keys(check: Check, entries: list[JsonObject]) -> dict[str, Key]:
    """Return the keys in a bundle's `entries` by fingerprint; fail `check` on an inconsistent one.

    The listed ids replace those that the user gave to the same keys, because the bundle's
    signature covers them.
    """
    keys = {}
    key_ids: dict[str, set[str]] = {}
    for index, entry in enumerate(entries):
        if key := check_listed_key(check, entry, f"/public_keys/{index}"):
            keys[key.fingerprint] = key
            key_ids.setdefault(key.fingerprint, set()).add(entry["key_id"])
    check.context.key_ids = check.context.key_ids | key_ids
    return keys


def check_listed_key(check: Check, entry: JsonObject, pointer: str) -> Key | None:
    """Return the Ed25519 key in `entry`, at `pointer`, or None if it has none.

    Fails `check` if the key is invalid, or if a fingerprint or another encoding contradicts its
    bytes. A key of another algorithm is ignored: no accepted signature can be made with it.
    """
    if entry["algorithm"] != "ed25519":
        return None
    code, key_b64 = "key.inconsistent", entry["public_key_b64"]
    try:
        trusted_key = check.context.keyring.by_base64.get(key_b64)
        key = trusted_key or Key(decode_base64(key_b64, KEY_BYTES) or b"")
    except UsageError:
        message = "public_key_b64 is not a valid Ed25519 key in base64"
        check.add_finding(code, message, f"{pointer}/public_key_b64", actual=key_b64)
        return None
    for name, expected in key.spellings.items():
        if entry.get(name, expected) != expected:
            check.require_member(code, entry, pointer, name, expected, "the key's derived value")
    return key
