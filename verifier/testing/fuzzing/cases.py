"""The inputs of a fuzz run: fixed edge cases, invalid inputs and generated inputs.

Starting a process costs far more than encoding a value, so one input contains many values.
"""

import math
from collections.abc import Iterable, Iterator
from random import Random

from verifier.common.limits import MAX_INTEGER_DIGITS, MAX_NESTING
from verifier.core.canonical import Form
from verifier.core.parser import Json, encode_reference
from verifier.testing.fuzzing.serialization import serialize_randomly
from verifier.testing.fuzzing.values import (
    EDGE_CHARACTERS,
    EDGE_FLOATS,
    EDGE_INTEGERS,
    EDGE_KEYS,
    NOTATION_EXPONENTS,
    generate_value,
)

SMOKE_TEST_INPUT = b"[]"
"""If the command fails on this input, the remaining cases are skipped."""

SCALAR_CASES = {"a top-level number": b"1", "a top-level string": b'"a"'}
"""Some commands accept only arrays and objects, or write a top-level string without quotes."""

_VALUES_PER_INPUT = 20
_FLOAT_NOTATIONS = (
    b"[1E2,1e+2,1e-02,1.50,0.10e1,100e-2,0e0,0.000001,1e-400,9007199254740993.0,"
    b"9007199254740993.00000000001,2.4703282292062328e-324,1.7976931348623158e308,"
    b"0.1000000000000000055511151231257827021181583404541015625]"
)

INVALID_CASES = {
    "a duplicate key": b'{"a":1,"a":1}',
    "a duplicate key with an escape": b'{"a":1,"\\u0061":2}',
    "NaN": b"[NaN]",
    "Infinity": b"[-Infinity]",
    "a float too large for a double": b"[1e400]",
    "a lone high surrogate": b'["\\ud800"]',
    "a lone low surrogate in a key": b'{"\\udc00":0}',
    "bytes that are not UTF-8": b'["\xff"]',
    "a surrogate in UTF-8": b'["\xed\xa0\x80"]',
    "a raw control character": b'["\t"]',
    "an unknown escape": b'["\\x41"]',
    "a leading zero": b"[01]",
    "a decimal point without digits": b"[1.]",
    "a trailing comma": b"[1,]",
    "two top-level values": b"[] []",
    "truncated input": b'{"a":',
    "empty input": b" ",
    "nesting over the limit": b"[" * (MAX_NESTING + 1) + b"]" * (MAX_NESTING + 1),
    "an integer over the limit": b"[%b]" % (b"9" * (MAX_INTEGER_DIGITS + 1)),
}


def build_edge_cases(form: Form) -> dict[str, bytes]:
    """Return the fixed edge cases by name. Each input can be encoded in `form`."""
    powers = [float(f"1e{exponent}") for exponent in NOTATION_EXPONENTS]
    floats = [x for power in powers for x in (power, math.nextafter(power, 0), 1.5 * power)]
    integers = [edge + offset for edge in EDGE_INTEGERS for offset in (0, 1, -1)]
    characters = [*map(chr, range(0x100)), *EDGE_CHARACTERS]
    max_digits = 308 if form == "jcs" else MAX_INTEGER_DIGITS
    bmp_keys = [key for key in EDGE_KEYS if key < "\U00010000"]
    return {
        "literals and containers": b'[null,true,false,"",[],{},[[]],{"a":{"b":[1,2]}}]',
        "whitespace": b' \t\r\n{ "a" :\t[ 1 ,\r\n2 ] , "b" : { } }\n',
        "integral floats": b"[1.0,-1.0,100.0]",
        "negative zero": b"[-0,-0.0,-0e0]",
        "small floats": _encode_with_negations(number for number in floats if number < 1),
        "large floats": _encode_with_negations(number for number in floats if number >= 1),
        "shortest digits": _encode_with_negations(number for number in EDGE_FLOATS if number),
        "float notations": _FLOAT_NOTATIONS,
        "integers": _encode_with_negations(integers),
        "the longest integer": _encode_with_negations([10**max_digits - 1]),
        "characters": encode_reference(characters),
        "escapes": encode_reference(characters, ensure_ascii=True),
        "escape notations": rb'["\/\u002F\u0022\u005c\u000A\u00E9\uD83D\uDE00","\\u0041\\"]',
        "characters in keys": encode_reference([{char: 0} for char in characters]),
        "key order": _encode_in_both_orders(bmp_keys),
        "key order above U+FFFF": _encode_in_both_orders("\ue000\uffff\U00010000\U0001f600"),
        "order in arrays": b'[2,1,1,"b","a",[{"b":{"d":0,"c":0},"a":0}]]',
        "nesting": b'[{"a":' * (MAX_NESTING // 2) + b"0" + b"}]" * (MAX_NESTING // 2),
        # A reader that decodes each pipe read separately splits one of these characters.
        "a long string": encode_reference(["\u20ac" * 50_000]),
    }


def _encode_with_negations(numbers: Iterable[Json]) -> bytes:
    return encode_reference([signed for number in numbers for signed in (number, -number)])


def _encode_in_both_orders(keys: Iterable[str]) -> bytes:
    members = [b"%b:0" % encode_reference(key) for key in keys]
    return b"[{%b},{%b}]" % (b",".join(members), b",".join(reversed(members)))


def generate_cases(seed: int, count: int) -> Iterator[bytes]:
    """Yield `count` valid JSON inputs, determined by `seed`."""
    random = Random(seed)
    for _ in range(count):
        values = [generate_value(random, MAX_NESTING - 1) for _ in range(_VALUES_PER_INPUT)]
        yield serialize_randomly(values if random.randrange(10) else values[0], random).encode()
