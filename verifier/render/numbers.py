"""The output of `number`."""

from collections.abc import Callable, Iterable
from typing import TextIO

from verifier.common.text import format_count
from verifier.core.arxiv import Numbered
from verifier.inputs.metadata_rows import InvalidRow
from verifier.render.json import format_json

_MAX_REPORTED_ROWS = 20


def format_number(output_format: str, numbered: Numbered) -> str:
    """Return the line for `numbered` in `output_format`, which is `text` or `jsonl`."""
    if output_format == "jsonl":
        return format_json(numbered._asdict()) + "\n"
    return f"{numbered.pith_number}  {numbered.source}\n"


def write_numbers(
    results: Iterable[str | InvalidRow], output: TextIO, print_error: Callable[[str], None]
) -> int:
    """Write each line in `results` to `output`, and return the count of invalid rows.

    `print_error` receives the messages for invalid rows.
    """
    invalid_count = 0
    for result in results:
        if isinstance(result, InvalidRow):
            invalid_count += 1
            if invalid_count <= _MAX_REPORTED_ROWS:
                print_error(result.message)
        else:
            output.write(result)
    if (omitted_count := invalid_count - _MAX_REPORTED_ROWS) > 0:
        print_error(f"{format_count(omitted_count, 'more row')} could not be read")
    return invalid_count
