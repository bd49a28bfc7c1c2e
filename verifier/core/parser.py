"""The reference JSON parser and encoder, on the standard library alone.

A text is accepted only if all parsers would agree on its value. Duplicate keys, NaN, infinities,
lone surrogates and input past a limit are rejected.
"""

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from verifier.common.errors import InputError
from verifier.common.findings import Finding, make_finding
from verifier.common.limits import (
    MAX_CONTAINERS,
    MAX_DOCUMENT_BYTES,
    MAX_INTEGER_DIGITS,
    MAX_LONG_NUMBERS,
    MAX_NESTING,
    MAX_OBJECT_MEMBERS,
    MAX_VALUES,
)
from verifier.common.text import build_pointer, format_value

type Json = Any
type JsonObject = dict[str, Any]
type Encoder = Callable[[Json], bytes]

INTEGER_BOUND = 10**MAX_INTEGER_DIGITS
_SCAN_CHUNK_BYTES = 256 * 1024
# No shorter text can exceed a limit of `check_value_count`.
_MAX_UNCOUNTED_BYTES = 100 * MAX_LONG_NUMBERS
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_NUMBER = b"0" * 100 + b"0*"
_SURROGATE = "[\ud800-\udfff]"
_LITERALS = ("true", "false", "null", "NaN", "Infinity", "-Infinity")
_PARTIAL_NUMBER = r"[\s,:\[]-?[0-9]+(?:\.|(?:\.[0-9]+)?[eE][+-]?)\Z"
_TOO_DEEP_MESSAGE = f"values are nested more than {MAX_NESTING} deep"
TOO_LARGE_FINDING = make_finding(
    "input.too-large", f"the document is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB"
)


class ParsedJson(NamedTuple):
    """A valid JSON value, and an encoder that is exact for it."""

    value: Json
    encode: Encoder
    """Returns the `pith` form of `value`, or of any value built from its parts."""


def encode_reference(value: Json, *, ensure_ascii: bool = False) -> bytes:
    """Return `value` encoded as Pith specifies; `ensure_ascii` selects the `pith-ascii` form."""
    return _build_encoder(ensure_ascii).encode(value).encode()


@cache
def _build_encoder(ensure_ascii: bool) -> json.JSONEncoder:
    return json.JSONEncoder(
        sort_keys=True,
        separators=(",", ":"),
        ensure_ascii=ensure_ascii,
        allow_nan=False,
        check_circular=False,  # A cycle exceeds `MAX_NESTING`.
    )


def decode_text(raw: bytes) -> str:
    """Return the text of `raw`. Raises `InputError` if it is too large or not UTF-8, -16 or -32."""
    if len(raw) > MAX_DOCUMENT_BYTES:
        raise InputError(TOO_LARGE_FINDING)
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            message = "the text is cut off in the middle of a character"
            raise InputError(make_finding("input.truncated", message)) from None
        message = f"the bytes are not {error.encoding.upper()} text: {error.reason}"
        raise InputError(
            make_finding("input.encoding", f"{message} at byte {error.start:,}")
        ) from None


def parse_json_reference(raw: bytes) -> ParsedJson:
    """Parse the JSON text `raw`. Raises `InputError`, whose finding names the cause."""
    text = decode_text(raw)
    check_value_count(text.encode())
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(_make_syntax_finding(error)) from None
    except RecursionError:
        raise InputError(make_finding("input.too-deep", _TOO_DEEP_MESSAGE)) from None
    return validate_json_reference(value)


def validate_json_reference(value: Json) -> ParsedJson:
    """Return `value` with its encoder. Raises `InputError` if any part of it is not strict JSON."""
    _validate_tree(value, [])
    return ParsedJson(value, encode_reference)


def iterate_levels(value: Json) -> Iterator[list[Json]]:
    """Yield the values at each nesting depth of `value`, starting with `[value]`."""
    level = [value]
    while level:
        yield level
        parents, level = level, []
        for parent in parents:
            if isinstance(parent, dict):
                level += parent.values()
            elif isinstance(parent, list):
                level += parent


def check_value_count(utf8: bytes) -> None:
    """Raise `InputError` if the text `utf8` has too many values, containers or long numbers.

    Builds no value. The counts are exact for valid JSON; member names are not values.
    """
    if len(utf8) <= _MAX_UNCOUNTED_BYTES:
        return
    syntax = _strip_strings(utf8)
    container_count = syntax.count(b"[") + syntax.count(b"{")
    empty_count = syntax.count(b"[]") + syntax.count(b"{}")
    # Each value is the root, is the first in its container, or follows a comma.
    value_count = 1 + container_count - empty_count + syntax.count(b",")
    for count, limit, noun in (
        (value_count, MAX_VALUES, "values"),
        (container_count, MAX_CONTAINERS, "arrays and objects"),
        (len(re.findall(_LONG_NUMBER, syntax)), MAX_LONG_NUMBERS, "numbers of 100 digits or more"),
    ):
        if count > limit:
            message = f"the document has {count:,} {noun}, and the limit is {limit:,}"
            raise InputError(make_finding("input.too-many-values", message))


def _strip_strings(utf8: bytes) -> bytes:
    """Return the JSON text `utf8` without whitespace, with `0` for each string and each digit."""
    unescaped = utf8.replace(b"\\\\", b"").replace(b'\\"', b"")
    chunks, quote_count = [], 0
    # Splitting the whole text at once would allocate an object for each string.
    for offset in range(0, len(unescaped), _SCAN_CHUNK_BYTES):
        segments = unescaped[offset : offset + _SCAN_CHUNK_BYTES].replace(b'"', b'0"').split(b'"')
        unquoted = b"".join(segments[quote_count % 2 :: 2])
        chunks.append(unquoted.translate(_DIGITS_TO_ZERO, b" \t\r\n"))
        quote_count += len(segments) - 1
    return b"".join(chunks)


class _Violation(NamedTuple):
    """Placeholder for a rejected value, until `_validate_tree` determines its pointer."""

    code: str
    message: str


def _build_object(members: list[tuple[str, Json]]) -> JsonObject | _Violation:
    result: JsonObject = {}
    for name, value in members:
        if name in result:
            quoted_name = format_value(name.encode(errors="backslashreplace").decode())
            return _Violation("input.duplicate-key", f"duplicate key {quoted_name}")
        result[name] = value
    return result


def _parse_integer(digits: str) -> int | _Violation:
    return _LONG_INTEGER if len(digits.lstrip("-")) > MAX_INTEGER_DIGITS else int(digits)


_LONG_INTEGER = _Violation(
    "input.too-many-digits", f"an integer has more than {MAX_INTEGER_DIGITS:,} digits"
)
_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_int=_parse_integer)


def _validate_tree(value: Json, path: list[str | int]) -> None:
    if violation := _find_violation(value, len(path)):
        raise InputError(make_finding(violation.code, violation.message, build_pointer(path)))
    if isinstance(value, dict | list):
        for segment, member in value.items() if isinstance(value, dict) else enumerate(value):
            path.append(segment)
            _validate_tree(member, path)
            path.pop()


def _find_violation(value: Json, depth: int) -> _Violation | None:
    """Return the violation of `value` itself at nesting `depth`, ignoring its children."""
    match value:
        case str() if not value.isascii() and (surrogate := re.search(_SURROGATE, value)):
            return _Violation("input.lone-surrogate", f"lone surrogate U+{ord(surrogate[0]):04X}")
        case int() if abs(value) >= INTEGER_BOUND:
            return _LONG_INTEGER
        case float() if not math.isfinite(value):
            name = "NaN" if math.isnan(value) else "Infinity, or too large for a double"
            return _Violation("input.non-finite", f"a number is not finite: {name}")
        case str() | int() | float() | None:
            return None
        case dict() | list() if depth >= MAX_NESTING:
            return _Violation("input.too-deep", _TOO_DEEP_MESSAGE)
        case dict() if len(value) > MAX_OBJECT_MEMBERS:
            message = f"an object has more than {MAX_OBJECT_MEMBERS:,} members"
            return _Violation("input.too-many-values", message)
        case dict() if not all(isinstance(name, str) for name in value):
            return _Violation("input.not-json", "an object has a key that is not a string")
        case dict():
            return _find_violation("".join(value), depth)
        case list():
            return None
        case _Violation():
            return value
    return _Violation("input.not-json", f"a {type(value).__name__} is not a JSON value")


def _make_syntax_finding(error: json.JSONDecodeError) -> Finding:
    """Return the finding for `error`. It quotes no text: a symlink may lead to a private file."""
    text = error.doc.strip()
    if not text:
        return make_finding("input.empty", "the input is empty")
    if text.startswith("<"):
        return make_finding("input.not-json", "this is an HTML or XML page, not JSON", line=1)
    if text.startswith("version https://git-lfs."):
        return make_finding(
            "input.not-json", "this is a Git LFS pointer, not the file itself", line=1
        )
    if _is_truncated(error, text):
        message = f"the JSON is cut off after {len(text):,} characters"
        return make_finding("input.truncated", message, line=error.lineno)
    message = f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno:,}"
    return make_finding("input.not-json", message, line=error.lineno)


def _is_truncated(error: json.JSONDecodeError, text: str) -> bool:
    """Return True if `error` occurred only because the stripped `text` ends too early."""
    if not text.startswith(("{", "[", '"')) or error.msg == "Extra data":
        return False
    remainder = error.doc[error.pos :].rstrip()
    if not remainder or error.msg.startswith("Unterminated string"):
        return True
    if error.msg == "Expecting value":
        return any(literal.startswith(remainder) for literal in _LITERALS)
    if error.msg.endswith("escape"):
        return re.fullmatch(r"\\|\\?u[0-9a-fA-F]{0,4}", remainder) is not None
    return remainder.lower() in (".", "e", "e+", "e-") and bool(re.search(_PARTIAL_NUMBER, text))
