"""CSV for spreadsheets. Every CSV export uses this encoding and escaping."""

import csv
import re
from collections.abc import Callable, Iterable
from typing import TextIO

from verifier.common.text import escape_control_characters

_FORMULA_SIGNS = "-=+@\uff0d\uff1d\uff0b\uff20"
# Where the list separator is a semicolon, a spreadsheet starts a cell after each one.
_FORMULA = re.compile(f'(^|;)(?=[" ]*[{_FORMULA_SIGNS}])')
_NUMBER = re.compile(r" *[\d.,]+(e[+-]?\d+)? *", re.IGNORECASE)

type RowWriter = Callable[[Iterable[object]], object]


def start_csv(out: TextIO, columns: Iterable[str]) -> RowWriter:
    """Write the header `columns` to `out`, and return a function that writes one row.

    That function escapes nothing: pass untrusted text through `escape_cell`.
    """
    out.write("\ufeff")  # Without it, Excel reads the file in the local code page.
    writer = csv.writer(out)
    writer.writerow(columns)
    return writer.writerow


def escape_cell(text: str) -> str:
    """Return `text` on one line, with an apostrophe wherever a formula would start."""
    text = escape_control_characters(text)
    if ";" in text or text[:1] in f'" {_FORMULA_SIGNS}':
        return _FORMULA.sub(r"\1'", text)
    return text


def escape_name_cell(text: str) -> str:
    """Like `escape_cell`, but also prefix a numeric `text`, which a spreadsheet would round."""
    return f"'{text}" if _NUMBER.fullmatch(text) else escape_cell(text)
