"""The default backend: jiter, orjson, jsonschema-rs, and ed25519-dalek or libsodium.

The parser accepts only text that is certainly valid, and passes all other text to the reference
parser. ed25519-dalek's strict check and libsodium accept the same signatures under a key of prime
order, which every `Key` is.
"""

import math
from binascii import a2b_base64
from collections.abc import Callable
from functools import Placeholder, cache, lru_cache, partial
from itertools import chain

import jiter
import jsonschema_rs
import orjson

from verifier.common.limits import MAX_DOCUMENT_BYTES, MAX_OBJECT_MEMBERS
from verifier.core import parser
from verifier.core.parser import Encoder, Json, ParsedJson, encode_reference
from verifier.core.schema_files import load_referenced_schema, load_schema
from verifier.core.signature import KEY_BYTES, SIGNATURE_PATTERN, encode_base64

try:
    import vodozemac
except ModuleNotFoundError:  # See its marker in pyproject.toml.
    _HAS_DALEK = False
else:
    _HAS_DALEK = True

# orjson reserves up to 128 times the size of its output, and crashes if the allocation fails.
_MAX_ORJSON_BYTES = 1024 * 1024
_encode_uncopied: Encoder = partial(orjson.dumps, Placeholder, None, orjson.OPT_SORT_KEYS)


def parse_json(raw: bytes) -> ParsedJson:
    """Parse the JSON text `raw`, or raise `InputError`, exactly as the reference parser does."""
    # Pith serves UTF-8 with these first and last bytes, and jiter rejects invalid UTF-8.
    is_as_served = raw.startswith(b'{"') and raw.endswith(b"}") and len(raw) <= MAX_DOCUMENT_BYTES
    utf8 = raw if is_as_served else parser.decode_text(raw).strip(" \t\r\n").encode()
    parser.check_value_count(utf8)
    return _parse_if_valid(utf8) or parser.parse_json_reference(raw)


def validate_json_value(value: Json) -> ParsedJson:
    """Return the Python `value` with its encoder. Raises `InputError` as `parse_json` would."""
    try:
        parsed = _parse_if_valid(orjson.dumps(value))
    except orjson.JSONEncodeError:
        parsed = None
    # orjson coerces NaN, tuples and dates, none of which is equal after the round trip.
    return parsed if parsed and parsed.value == value else parser.validate_json_reference(value)


def encode_fast(value: Json) -> bytes:
    """Return the `pith` form of `value`, which has no tiny float and no integer above 64 bits."""
    # A result of orjson keeps its whole buffer, 4 kB at least. The copy has the exact size.
    return memoryview(_encode_uncopied(value)).tobytes()


def get_transient_encoder(encode: Encoder) -> Encoder:
    """Return the equivalent of `encode` for results that the caller does not retain."""
    return _encode_uncopied if encode is encode_fast else encode


def _parse_if_valid(utf8: bytes) -> ParsedJson | None:
    """Return the value of the JSON text `utf8`, or None if it may be invalid."""
    # jiter allows an empty container one level past its limit. The brackets consume that level.
    wrapped = b"[%b]" % utf8
    if len(utf8) > _MAX_ORJSON_BYTES:
        return _parse_large_text(wrapped)
    floats: list[float] = []

    def record_float(number: jiter.LosslessFloat) -> orjson.Fragment:
        floats.append(float(number))
        return orjson.Fragment(bytes(number))

    try:
        (value,) = jiter.from_json(
            wrapped, allow_inf_nan=False, cache_mode="keys", float_mode="lossless-float"
        )
        # No token is encoded longer than its source text, and a duplicate key would drop a member.
        may_repeat = len(orjson.dumps(value, record_float)) != len(utf8)
        if floats or may_repeat:
            del value
            (value,) = jiter.from_json(wrapped, cache_mode="keys", catch_duplicate_keys=may_repeat)
    except ValueError, orjson.JSONEncodeError:  # orjson rejects an integer above 64 bits.
        return None
    if not all(map(math.isfinite, floats)):
        return None
    # orjson formats some small floats differently.
    encoders_agree = not floats or encode_fast(floats) == encode_reference(floats)
    return ParsedJson(value, encode_fast if encoders_agree else encode_reference)


def _parse_large_text(wrapped: bytes) -> ParsedJson | None:
    """Return the only element of the array `wrapped`, or None if it may be invalid. No orjson."""
    try:
        (value,) = jiter.from_json(
            wrapped, allow_inf_nan=False, cache_mode="keys", catch_duplicate_keys=True
        )
    except ValueError:
        return None
    for item in chain.from_iterable(parser.iterate_levels(value)):
        # A float that overflowed is infinite, so it also exceeds the bound.
        if type(item) in (int, float) and abs(item) >= parser.INTEGER_BOUND:
            return None
        if type(item) is dict and len(item) > MAX_OBJECT_MEMBERS:
            return None
    return ParsedJson(value, encode_reference)


def is_schema_valid(name: str, value: Json) -> bool:
    """Return True if `value` is valid under the schema `name`."""
    return _compile_schema(name)(value)


@cache
def _compile_schema(name: str) -> Callable[[Json], bool]:
    return compile_subschema(name, load_schema(name))


def compile_subschema(name: str, subschema: Json) -> Callable[[Json], bool]:
    """Return the validity predicate of `subschema`, a part of the schema `name`."""
    # This retriever replaces the library's, which could open a connection.
    retriever = partial(load_referenced_schema, name)
    # The default regex engine adds backtracking, which no pattern here needs.
    validator = jsonschema_rs.Draft202012Validator(
        subschema, retriever=retriever, pattern_options=jsonschema_rs.RegexOptions()
    )
    return validator.is_valid


def is_valid_public_key(key: bytes) -> bool:
    """Return True if the 32 bytes `key` are the canonical encoding of a point of prime order."""
    from nacl.bindings import crypto_core_ed25519_is_valid_point

    return crypto_core_ed25519_is_valid_point(key)


def verify_signature(key: bytes, signature_b64: str, message: bytes) -> bool:
    """Return True if `signature_b64` is a valid Ed25519 signature of `message` under `key`."""
    # With other lengths vodozemac panics, and libsodium reads past the key.
    if len(key) != KEY_BYTES or not SIGNATURE_PATTERN.fullmatch(signature_b64):
        return False
    verify = _verify_with_dalek if _HAS_DALEK else _verify_with_libsodium
    return verify(key, signature_b64, message)


def _verify_with_dalek(key: bytes, signature_b64: str, message: bytes) -> bool:
    try:
        signature = vodozemac.Ed25519Signature.from_base64(signature_b64)
        _load_dalek_key(key).verify_signature(message, signature)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=64)
def _load_dalek_key(key: bytes) -> vodozemac.Ed25519PublicKey:
    return vodozemac.Ed25519PublicKey.from_base64(encode_base64(key))


def _verify_with_libsodium(key: bytes, signature_b64: str, message: bytes) -> bool:
    from nacl.bindings import crypto_sign_open
    from nacl.exceptions import BadSignatureError

    try:
        crypto_sign_open(a2b_base64(signature_b64) + message, key)
    except BadSignatureError:
        return False
    return True
