"""Formats the results as text or JSON. Outputs are compared as bytes: they may not be JSON."""

import re
import signal
from base64 import b64encode
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate, islice, takewhile
from operator import eq
from typing import NamedTuple

from verifier.common.text import escape_control_characters, format_count, truncate_text
from verifier.core.canonical import Form
from verifier.core.parser import JsonObject
from verifier.testing.fuzzing.runner import Difference
from verifier.testing.fuzzing.target import MAX_OUTPUT_BYTES, Response, TargetCommand

FUZZ_VERSION = 1
_MAX_EXCERPT_WIDTH = 72


class FuzzSummary(NamedTuple):
    """The options and the results of a finished run."""

    form: Form
    seed: int
    has_invalid_cases: bool
    """Whether the run required the rejection of invalid input."""
    case_count: int
    differences: list[Difference]


def format_summary(summary: FuzzSummary) -> str:
    """Return the last lines of the text report for `summary`."""
    form, seed, has_invalid_cases, case_count, differences = summary
    failure = f"FAILED  {format_count(len(differences), 'difference')}"
    verdict = failure if differences else "PASSED  no difference"
    text = f"{verdict} from the {form} form in {format_count(case_count, 'case')} (--seed {seed})"
    if differences or has_invalid_cases:
        return text
    return f"{text}\nRejection of invalid input was not tested: add --refusals."


def serialize_summary(summary: FuzzSummary, target: TargetCommand) -> JsonObject:
    """Return the JSON report for `summary`, the result of fuzzing `target`."""
    return {
        "fuzz_version": FUZZ_VERSION,
        "form": summary.form,
        "seed": summary.seed,
        "lines": target.line_mode,
        "refusals": summary.has_invalid_cases,
        "case_count": summary.case_count,
        "passed": not summary.differences,
        "differences": [_serialize_difference(item, target) for item in summary.differences],
    }


def _serialize_difference(difference: Difference, target: TargetCommand) -> JsonObject:
    expected, response = difference.expected, difference.response
    return {
        "case": difference.case_name,
        "input": _serialize_bytes(difference.text),
        "expected": None if expected is None else _serialize_bytes(expected),
        "outcome": response.outcome,
        "actual": _serialize_bytes(response.output) if response.outcome == "accepted" else None,
        "exit_status": response.exit_status,
        "stderr": response.stderr.decode(errors="backslashreplace"),
        "reproducible": difference.is_reproducible,
        "hint": _get_hint(difference, target) or None,
    }


def _serialize_bytes(raw: bytes) -> JsonObject:
    """Return `raw` as readable `text`, which is lossy unless it is UTF-8, and as exact `base64`."""
    return {"text": raw.decode(errors="replace"), "base64": b64encode(raw).decode()}


def format_difference(difference: Difference, target: TargetCommand) -> str:
    """Return the lines that describe `difference`, with a hint based on the options of `target`."""
    case_name, text, expected, response, _ = difference
    offset = sum(takewhile(bool, map(eq, expected or b"", response.output, strict=False)))
    rows = {
        "input": _format_excerpt(text, 0),
        "expected": "a rejection" if expected is None else _format_excerpt(expected, offset),
        "got": _format_response(response, offset, target),
        "stderr": _summarize_stderr(response) if response.outcome != "accepted" else "",
        "hint": _get_hint(difference, target),
    }
    lines = [f"  {label:<9} {escape_control_characters(row)}" for label, row in rows.items() if row]
    return "\n".join([f"DIFFERS  found by: {case_name}", *lines])


def _format_excerpt(raw: bytes, offset: int) -> str:
    """Return the part of `raw` around `offset`, with non-ASCII characters distinct from escapes."""
    pieces = [_escape_character(char) for char in raw.decode(errors="surrogateescape")]
    if _count_fitting(pieces, _MAX_EXCERPT_WIDTH) == len(pieces):
        return "".join(pieces) or "(nothing)"
    position = len(raw[:offset].decode(errors="ignore"))
    start = position - _count_fitting(reversed(pieces[:position]), _MAX_EXCERPT_WIDTH // 3)
    end = start + _count_fitting(pieces[start:], _MAX_EXCERPT_WIDTH)
    window = "..." * (start > 0) + "".join(pieces[start:end]) + "..." * (end < len(pieces))
    return f"{window} ({len(raw):,} bytes)"


def _count_fitting(pieces: Iterable[str], width: int) -> int:
    return bisect(list(accumulate(map(len, islice(pieces, width)))), width)


def _escape_character(char: str) -> str:
    if " " <= char <= "~":
        return char
    is_byte = "\udc80" <= char <= "\udcff"
    return f"<byte {ord(char) & 0xFF:02X}>" if is_byte else f"<U+{ord(char):04X}>"


def _format_response(response: Response, offset: int, target: TargetCommand) -> str:
    match response.outcome, response.exit_status:
        case "accepted", _:
            return _format_excerpt(response.output, offset)
        case "timeout", _:
            return f"no response: the command timed out after {target.timeout:g} s and was killed"
        case "overflow", _:
            return f"{MAX_OUTPUT_BYTES >> 20} MiB output limit exceeded: the command was killed"
        case "rejected", None:
            return "a rejection (an empty line)"
        case "rejected", status:
            return f"a rejection or a crash: exit status {status}"
        case _, int(status) if status < 0:
            return f"a crash: killed by signal {-status} ({signal.strsignal(-status)})"
    return f"no response: the command exited with status {response.exit_status}"


def _summarize_stderr(response: Response) -> str:
    """Return the last stderr line of `response` that names an error, or else its last line."""
    lines = [line.strip() for line in response.stderr.decode(errors="replace").splitlines()]
    causes = [line for line in lines if re.search(r"(?i)(error|exception|panic)\b.*:", line)]
    return truncate_text(next(filter(None, reversed(causes or lines)), ""))


def _get_hint(difference: Difference, target: TargetCommand) -> str:
    response = difference.response
    if not difference.is_reproducible:
        return "not reproducible: the command is nondeterministic, stateful or writes extra lines"
    if response.outcome == "timeout":
        flush = "write and flush one output line per input line; " * target.line_mode
        return f"{flush}increase --timeout for a slow command"
    if response.outcome == "crashed" and target.line_mode:
        return "with --lines the command must keep running, and reject with an empty line"
    if response.output.rstrip(b"\r\n") == difference.expected:
        return "the output must not end with a newline"
    return ""
