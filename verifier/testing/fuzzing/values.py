"""Generators of random JSON values, biased toward the inputs on which canonicalizers differ.

Every choice lists its simplest option first, so that Hypothesis can shrink through these
functions. All values are within the limits and can be encoded in all three canonical forms.
"""

import math
import struct
from random import Random

from verifier.common.limits import MAX_NESTING
from verifier.core.parser import Json

# Exponents at which Pith (-4, 16), RFC 8785 (-6, 21) or common libraries change notation or pad.
NOTATION_EXPONENTS = (0, -4, -5, -6, -7, -9, -10, 15, 16, 17, 20, 21, 22, 23, 99, 100, -99, -100)
EDGE_FLOATS = (
    *(0.0, -0.0, 1.0, 0.1, 0.1 + 0.2, 1 / 3, 4.35, 100.0, 2.0**53, 2.0**63, 2.0**64),
    *(5e-324, 2.225073858507201e-308, 2.2250738585072014e-308, 1.7976931348623157e308),
)
EDGE_INTEGERS = (0, 2**31, 2**32, 2**53, 2**63, 2**64, 10**15, 10**16, 10**17, 10**21, 2**128)
EDGE_CHARACTERS = (
    "aA0 \"\\/<>&'\x00\b\t\n\x0b\f\r\x1b\x1f\x7f\x80\x85\xa0\xe9\xff\u0301\u07ff\u0800\u2028\u2029"
    "\u212b\ud7ff\ue000\ufb33\ufeff\ufffd\ufffe\uffff\U00010000\U0001f600\U0010ffff"
)
# Some languages sort numeric keys first, and reserve keys such as `__proto__`.
EDGE_KEYS = (
    *("", "a", "b", "A", "B", "aa", "a b", "a!", "a\x00", "a\n", 'a"', "_", "1", "2", "10", "-1"),
    *("__proto__", "toJSON", "\xe9", "e\u0301", "\ue000", "\ufb33", "\uffff", "\U00010000"),
    "\U0001f600",
)
_CODE_POINT_RANGES = (
    (0x20, 0x7E),
    (0, 0x1F),
    (0x7F, 0xD7FF),
    (0xE000, 0xFFFF),
    (0x10000, 0x10FFFF),
)


def generate_float(random: Random) -> float:
    """Return a finite float from `random`, often near a notation boundary or a power of two."""
    match random.randrange(5):
        case 0:
            number = random.choice(EDGE_FLOATS)
        case 1:
            number = float(f"1e{random.choice(NOTATION_EXPONENTS)}")
        case 2:
            digits = random.randrange(10 ** random.randint(1, 17))
            number = float(f"0.{digits}e{random.randint(-11, 24)}")
        case 3:
            number = math.ldexp(1, random.randint(-1074, 1023))
        case _:
            (number,) = struct.unpack(">d", random.getrandbits(63).to_bytes(8))
    number = math.nextafter(number, random.choice((number, number, math.inf, -math.inf)))
    return random.choice((number, number, -number)) if math.isfinite(number) else 0.0


def generate_integer(random: Random) -> int:
    """Return an integer of up to 1,000 bits from `random`, often near one of `EDGE_INTEGERS`."""
    if random.randrange(2):
        number = random.getrandbits(random.choice((8, 32, 53, 54, 64, 65, 128, 1000)))
    else:
        number = random.choice(EDGE_INTEGERS) + random.choice((0, 1, -1, 2, -2))
    return random.choice((number, number, -number))


def generate_string(random: Random) -> str:
    """Return a string from `random`, with characters of every UTF-8 length and no surrogates."""
    text = "".join(_generate_character(random) for _ in range(random.randrange(6)))
    # Vectorized scanners work in blocks of 16 to 64 bytes.
    return text if random.randrange(8) < 7 else "a" * random.randrange(70) + text


def _generate_character(random: Random) -> str:
    if random.randrange(2):
        return chr(random.randint(*random.choice(_CODE_POINT_RANGES)))
    return random.choice(EDGE_CHARACTERS)


def generate_key(random: Random) -> str:
    """Return an object key from `random`, usually one of `EDGE_KEYS`."""
    return generate_string(random) if random.randrange(3) == 2 else random.choice(EDGE_KEYS)


def _generate_literal(random: Random) -> bool | None:
    return random.choice((None, False, True))


def generate_value(random: Random, max_nesting: int = MAX_NESTING) -> Json:
    """Return a small JSON value from `random`; one in 50 is nested up to `max_nesting` deep."""
    depth = min(3, max_nesting)
    value = _generate_tree(random, depth)
    if random.randrange(50) == 49:
        for _ in range(random.randint(0, max_nesting - depth)):
            value = {"a": value} if random.randrange(2) else [value]
    return value


def _generate_tree(random: Random, depth: int) -> Json:
    if not depth or random.randint(0, depth) == 0:
        weighted = (generate_float, generate_float, generate_string, generate_string)
        return random.choice((_generate_literal, generate_integer, *weighted))(random)
    indexes = range(random.randrange(5))
    if random.randrange(2):
        return {generate_key(random): _generate_tree(random, depth - 1) for _ in indexes}
    return [_generate_tree(random, depth - 1) for _ in indexes]
