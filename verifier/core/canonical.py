"""The three canonical forms, and their hashes.

Pith's form is not RFC 8785: they differ on floats, on integers from 2^53, and on the order of
keys with characters above U+FFFF. `jcs` is for comparison only, and no check uses it.
"""

from hashlib import sha256
from typing import Literal, get_args

from verifier.common.errors import InputError, UsageError
from verifier.common.findings import make_finding
from verifier.common.text import build_pointer
from verifier.core.backends import encode_jcs, validate_json_value
from verifier.core.parser import Encoder, Json, JsonObject, ParsedJson, encode_reference

Form = Literal["pith", "pith-ascii", "jcs"]
FORMS: tuple[Form, ...] = get_args(Form)

EVENT_UNHASHED_MEMBERS = ("signature", "content_sha256", "event_id")
"""The members of an event that its hash does not cover."""


def canonicalize(value: Json, form: Form = "pith") -> bytes:
    """Return the canonical bytes of `value` in `form`.

    Raises `InputError` if `value` is not strict JSON, and `UsageError` if `form` is unknown.
    """
    return encode_canonical(validate_json_value(value), form)


def canonical_sha256(record: JsonObject) -> str:
    """Return the hex SHA-256 of `record` in `pith` form. Raises `InputError` unless it is JSON."""
    return sha256(canonicalize(record)).hexdigest()


def event_content_sha256(event: JsonObject) -> str:
    """Return `canonical_sha256` of `event` without its signature, hash and id members."""
    return canonical_sha256(omit_members(event, *EVENT_UNHASHED_MEMBERS))


def encode_canonical(parsed: ParsedJson, form: Form) -> bytes:
    """Return the bytes of `parsed` in `form`. Raises as `canonicalize` does."""
    value, encode = parsed
    if form == "pith":
        return encode(value)
    if form == "pith-ascii":
        return encode_ascii_form(value, encode(value))
    if form == "jcs":
        return encode_jcs(_convert_integers(value, ()))
    raise UsageError(f"unknown form {form!r}: the forms are {', '.join(FORMS)}")


def encode_ascii_form(value: Json, pith_form: bytes) -> bytes:
    """Return the `pith-ascii` form of `value`, reusing its `pith_form` if that needs no escapes."""
    if pith_form.isascii() and b"\x7f" not in pith_form:
        return pith_form
    return encode_reference(value, ensure_ascii=True)


def omit_members(value: JsonObject, *names: str) -> JsonObject:
    """Return a shallow copy of `value` without the members `names`."""
    result = value.copy()
    for name in names:
        result.pop(name, None)
    return result


def is_json_equal(first: Json, second: Json, encode: Encoder = encode_reference) -> bool:
    """Return True if `first` and `second` are equal under `encode`; `==` equates 1 and 1.0."""
    return first is second or (bool(first == second) and encode(first) == encode(second))


def _convert_integers(value: Json, path: tuple[str | int, ...]) -> Json:
    """Return `value`, located at `path`, with each integer as a float, as RFC 8785 requires."""
    if isinstance(value, dict):
        return {name: _convert_integers(member, (*path, name)) for name, member in value.items()}
    if isinstance(value, list):
        return [_convert_integers(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, bool) or not isinstance(value, int):
        return value
    try:
        return float(value)
    except OverflowError:
        message = "an integer is too large for a double, which jcs needs"
        raise InputError(make_finding("input.non-finite", message, build_pointer(path))) from None
