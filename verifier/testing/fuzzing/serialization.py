"""Randomized JSON serialization: varies member order, whitespace, escapes and number notation."""

import json
from decimal import Decimal
from random import Random

from verifier.core.parser import Json

_WHITESPACE = ("", "", "", " ", "\t", "  ", "\n", "\r\n", "\r")


def serialize_randomly(value: Json, random: Random) -> str:
    """Return a JSON text, chosen by `random`, that parses to `value` with the same number types."""
    before, after = random.choice(_WHITESPACE), random.choice(_WHITESPACE)
    match value:
        case dict():
            names = random.sample(list(value), len(value))
            members = [
                f"{serialize_randomly(name, random)}:{serialize_randomly(value[name], random)}"
                for name in names
            ]
            text = "{" + (",".join(members) or before) + "}"
        case list():
            text = (
                "["
                + (",".join([serialize_randomly(item, random) for item in value]) or before)
                + "]"
            )
        case str():
            text = '"' + "".join(_serialize_character(char, random) for char in value) + '"'
        case float():
            text = _serialize_float(value, random)
        case 0 if value is not False:
            text = random.choice(("0", "-0"))
        case _:
            text = json.dumps(value)
    return before + text + after


def _serialize_character(char: str, random: Random) -> str:
    match random.randrange(6):
        case 0 | 1 as is_uppercase:
            units = char.encode("utf-16-be").hex(" ", 2).split()
            return "".join(f"\\u{unit.upper() if is_uppercase else unit}" for unit in units)
        case 2 if char == "/":
            return "\\/"
    return json.dumps(char, ensure_ascii=False)[1:-1]


def _serialize_float(number: float, random: Random) -> str:
    # 17 or more significant digits always round-trip a double.
    exact = Decimal(random.choice((repr(number), repr(number), f"{number:.16e}", f"{number:.30e}")))
    negative, digits, exponent = exact.as_tuple()
    shift = random.choice((0, 0, exact.adjusted(), exact.adjusted() + random.randint(-3, 3)))
    text = f"{Decimal((negative, digits, int(exponent) - shift)):f}"
    if "." in text:
        text += "0" * random.randrange(3)
    elif not shift and random.randrange(2):
        return f"{text}.0"
    if "." in text and not shift:
        return text
    sign = "-" if shift < 0 else random.choice(("", "+"))
    return f"{text}{random.choice('eE')}{sign}{abs(shift):0{random.randint(1, 3)}}"
