"""Public keys, and the keyring of trusted keys.

Trust is based on key bytes from outside the document; a key id is only a label. A `Key` cannot be
constructed from a small-order point, under which signatures can be forged.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from hashlib import sha256

from verifier.common.errors import InputError, UsageError
from verifier.common.timestamps import parse_timestamp
from verifier.core.backends import get_backend, parse_json
from verifier.core.key_formats import (
    OPENSSH_KEY_PATTERN,
    PRIVATE_KEY_MESSAGE,
    decode_der,
    decode_jwk,
    decode_openssh,
    decode_pem,
    is_der,
)
from verifier.core.number import encode_base32_prefix
from verifier.core.parser import Json, JsonObject, decode_text
from verifier.core.signature import KEY_BYTES, decode_base64, encode_base64

_MAX_KEY_FILE_BYTES = 64 * 1024
_DER_KEY_BYTES = 44
_PITH_KEY_BYTES = bytes.fromhex("b2d552b68890857171a78b36a5dccf368a953413288c353f7c9d9d6f94b709b3")


class Key:
    """The Ed25519 public key `raw`, with the label `key_id` and the rotation time `rotates_at`.

    Raises `UsageError` unless `raw` is a point of prime order and `rotates_at` a timestamp or None.
    """

    def __init__(
        self, raw: bytes, key_id: str | None = None, rotates_at: str | None = None
    ) -> None:
        if len(raw) != KEY_BYTES:
            raise UsageError(f"an Ed25519 key has {KEY_BYTES} bytes, and this has {len(raw)}")
        # The built-in key is valid, and is constructed on import, before a backend is installed.
        if raw != _PITH_KEY_BYTES and not get_backend().is_valid_public_key(raw):
            # The bytes are not quoted: they may be a private key's seed.
            raise UsageError("the key is of small order or not a valid Ed25519 point")
        try:
            if rotates_at is not None:
                parse_timestamp(rotates_at)
        except ValueError:
            raise UsageError(f"the key's rotates_at is not a time: {rotates_at!r}") from None
        self.raw = raw
        self.key_id = key_id
        self.rotates_at = rotates_at
        self.spellings = derive_key_members(raw)
        self.fingerprint = self.spellings["fingerprint_sha256_hex"]

    def __repr__(self) -> str:
        return f"Key({self})"

    def __str__(self) -> str:
        return f"{self.fingerprint} ({self.key_id})" if self.key_id else self.fingerprint

    def to_dict(self) -> JsonObject:
        """Return the key in Pith's key JSON format."""
        label = {"key_id": self.key_id or self.fingerprint, "algorithm": "ed25519", "format": "raw"}
        return label | self.spellings | {"rotates_at": self.rotates_at}


def derive_key_members(raw: bytes) -> dict[str, str]:
    """Return the members of Pith's key JSON that are derived from the key bytes `raw`."""
    digest = sha256(raw).digest()
    return {
        "public_key_b64": encode_base64(raw),
        "public_key_hex": raw.hex(),
        # Despite its name, this fingerprint has 130 bits.
        "fingerprint_sha256_b32_first128bits": encode_base32_prefix(digest),
        "fingerprint_sha256_hex": digest[:16].hex(),
    }


PITH_KEY = Key(_PITH_KEY_BYTES, "pith-v1-2026-05")

type KeyLike = Key | str | bytes | JsonObject
type Keys = KeyLike | Iterable[KeyLike] | None


class Keyring:
    """The trusted `keys` of a run, indexed by fingerprint. Raises `UsageError` if empty."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self.by_fingerprint: dict[str, Key] = {}
        self.key_ids: dict[str, set[str]] = {}
        self.given = tuple(keys)
        for key in self.given:
            self.by_fingerprint.setdefault(key.fingerprint, key)
            self.key_ids.setdefault(key.fingerprint, set()).update(filter(None, [key.key_id]))
        if PITH_KEY.fingerprint in self.key_ids:
            # Pith's documents use this id, whichever id the user gave the key.
            self.key_ids[PITH_KEY.fingerprint].add(str(PITH_KEY.key_id))
        self.by_base64 = {key.spellings["public_key_b64"]: key for key in self}
        if not self.given:
            raise UsageError("no key to trust was given; `keys=None` means Pith's built-in key")

    def __iter__(self) -> Iterator[Key]:
        return iter(self.by_fingerprint.values())


_BUILT_IN_KEYRING = Keyring([PITH_KEY])


def make_keyring(keys: Keys) -> Keyring:
    """Return the keyring of `keys`, or Pith's if None. Raises `UsageError` for an unusable key."""
    if keys is None:
        return _BUILT_IN_KEYRING
    if isinstance(keys, Keyring):
        return keys
    if isinstance(keys, str | bytes | dict) or not isinstance(keys, Iterable):
        return Keyring(load_keys(keys))
    return Keyring(key for source in keys for key in load_keys(source))


def load_keys(source: object) -> tuple[Key, ...]:
    """Return every key in `source`, or raise `UsageError` if any entry is not a usable key.

    `source` is a `Key`, 32 raw bytes, parsed key JSON, or the content of a key file.
    """
    if isinstance(source, Key):
        return (source,)
    if isinstance(source, dict):
        return _parse_json_keys(source)
    if not isinstance(source, str | bytes):
        raise UsageError(f"a key is a Key, text, bytes or a dict, not a {type(source).__name__}")
    if isinstance(source, bytes) and len(source) == KEY_BYTES:
        return (_make_key(source),)
    return _parse_keys(source)


def read_keys(path: str | os.PathLike[str]) -> tuple[Key, ...]:
    """Return every key in the file at `path`, or raise `UsageError`, which names the file."""
    name = os.fspath(path)
    if re.search("-----BEGIN.*PRIVATE KEY", str(name)):
        raise UsageError(f"expected the path of a key file, but {PRIVATE_KEY_MESSAGE}")
    try:
        with open(path, "rb") as stream:
            content = stream.read(_MAX_KEY_FILE_BYTES + 1)
        if len(content) > _MAX_KEY_FILE_BYTES:
            raise UsageError(f"too large for a key: over {_MAX_KEY_FILE_BYTES >> 10} KiB")
        # Never as raw bytes, since 32 hex digits are a fingerprint.
        return _parse_keys(content)
    except OSError as error:
        raise UsageError(f"key file {name}: {error.strerror}") from None
    except UsageError as error:
        raise UsageError(f"key file {name}: {error}") from None


def read_key_file(path: str | os.PathLike[str]) -> Key:
    """Return the key in the file at `path`. Raises `UsageError` unless it has exactly one."""
    keys = read_keys(path)
    if len(keys) > 1:
        raise UsageError(
            f"key file {os.fspath(path)}: expected one key, found {len(keys)}; "
            "to trust all of them, pass the file's bytes as `keys`"
        )
    return keys[0]


@lru_cache(maxsize=64)
def _parse_keys(content: str | bytes) -> tuple[Key, ...]:
    """Return the keys in `content`: DER, JSON, PEM blocks, or one key per line."""
    if isinstance(content, bytes) and is_der(content):
        return (_make_key(decode_der(content)),)
    try:
        text = content if isinstance(content, str) else decode_text(content)
        if text.lstrip().startswith(("{", "[")):
            return _parse_json_keys(parse_json(text.strip().encode()).value)
    except (InputError, UnicodeError) as error:
        raise UsageError(f"not a key: {error}") from None
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if any("-----BEGIN" in line for line in lines):
        return _parse_pem_keys("\n".join(lines))
    if any(line.startswith("{") for line in lines):
        raise UsageError("not a key: there is other text, such as a comment, before the JSON")
    return _parse_entries(_parse_key_line, lines)


def _parse_entries[T](parse_entry: Callable[[T], Key], entries: list[T]) -> tuple[Key, ...]:
    """Apply `parse_entry` to all `entries`. An error names the entry if there are several."""
    if not entries:
        raise UsageError("not a key: the input has no key entries")
    keys = []
    for position, entry in enumerate(entries, 1):
        try:
            keys.append(parse_entry(entry))
        except UsageError as error:
            location = f"entry {position} of {len(entries)}: " if len(entries) > 1 else ""
            raise UsageError(f"{location}{error}") from None
    return tuple(keys)


def _parse_pem_keys(text: str) -> tuple[Key, ...]:
    """Return the key of each PEM block in `text`. Text around the blocks must contain none."""
    if "PRIVATE KEY" in text:
        raise UsageError(PRIVATE_KEY_MESSAGE)
    # A block without its END line extends to the next block, and is then rejected.
    parts = re.split(r"(?s)(-----BEGIN.*?(?:-----END [A-Z ]+-----|(?=-----BEGIN)|\Z))", text)
    key_data_pattern = (
        rf'(?m)-----END|{OPENSSH_KEY_PATTERN}|"kty"|"public_key_'
        rf"|^(?:[0-9a-fA-F]{{64}}|[\w+/]{{43,59}}=|{PITH_KEY.key_id})$"
    )
    if re.search(key_data_pattern, "\n".join(parts[::2])):
        raise UsageError("there is key data outside the PEM blocks: use one format per file")
    return _parse_entries(lambda block: _make_key(decode_pem(block)), parts[1::2])


def _parse_key_line(line: str) -> Key:
    """Return the key in `line`: the built-in id, hex, base64 (raw or DER), or OpenSSH."""
    if line == PITH_KEY.key_id:
        return PITH_KEY
    if re.fullmatch("[0-9a-fA-F]{64}", line):
        return _make_key(bytes.fromhex(line))
    if raw := decode_base64(line, KEY_BYTES):
        return _make_key(raw)
    if der := decode_base64(line, _DER_KEY_BYTES):
        return _make_key(decode_der(der))
    if re.search(OPENSSH_KEY_PATTERN, line):
        return _make_key(decode_openssh(line))
    # The text is not quoted: it may be a secret given by mistake.
    raise UsageError(
        f"not a key: expected 64 hex digits, 44 characters of base64, {PITH_KEY.key_id}, "
        "Pith's key JSON, PEM, DER, OpenSSH or JWK (a fingerprint is not enough)"
    )


def _parse_json_keys(value: Json) -> tuple[Key, ...]:
    """Return the keys in `value`: one key object, an array of them, or a JWK set."""
    if isinstance(value, dict) and "keys" in value:
        if value.keys() & {"kty", "public_key_b64", "public_key_hex"}:
            raise UsageError("this JSON is both a key and a key set: give one of them")
        value = value["keys"]
    return _parse_entries(_parse_json_key, value if isinstance(value, list) else [value])


def _make_key(raw: bytes) -> Key:
    return PITH_KEY if raw == PITH_KEY.raw else Key(raw)


def _parse_json_key(entry: Json) -> Key:
    """Return the key in `entry`, a JWK or Pith's key JSON, or raise `UsageError`."""
    if not isinstance(entry, dict):
        raise UsageError("not a key: expected a JSON object")
    if "kty" in entry:
        if entry.keys() & {"public_key_b64", "public_key_hex"}:
            raise UsageError("this JSON is both a JWK and Pith's key JSON: give one of them")
        # `kid` is not used as key_id: it is often a thumbprint, which no document names.
        return _make_key(decode_jwk(entry))
    encoded_key = entry.get("public_key_b64", entry.get("public_key_hex"))
    if not isinstance(encoded_key, str):
        raise UsageError(
            "this JSON has no public_key_b64 of its own; keys are never taken from a document"
        )
    if entry.get("algorithm", "ed25519") != "ed25519":
        raise UsageError("the key's algorithm is not ed25519")
    key = _parse_key_line(encoded_key)
    for name, expected in key.spellings.items():
        if entry.get(name, expected) != expected:
            raise UsageError(f"the key's {name} does not match its bytes: expected {expected}")
    labels = (entry.get("key_id", key.key_id), entry.get("rotates_at"))
    if not all(isinstance(label, str | None) for label in labels):
        raise UsageError("the key's key_id and rotates_at must be text")
    return Key(key.raw, *labels)
