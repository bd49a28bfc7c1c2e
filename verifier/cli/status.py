"""Exit statuses, and diagnostics on standard error."""

import sys

from verifier.common.text import escape_control_characters

EXIT_PASSED = 0
EXIT_NOT_PASSED = 1
EXIT_UNFINISHED = 2


def print_error(message: str, hint: str | None = None) -> None:
    """Print `message` and any `hint` to standard error, with control characters escaped."""
    print(f"pith-verify: error: {escape_control_characters(message)}", file=sys.stderr)
    if hint:
        print(f"pith-verify: hint: {escape_control_characters(hint)}", file=sys.stderr)


def print_note(message: str) -> None:
    """Print `message` to standard error, with control characters escaped."""
    print(f"pith-verify: {escape_control_characters(message)}", file=sys.stderr)
