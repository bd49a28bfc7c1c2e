"""Options and arguments that several commands share."""

import argparse
import os
import re
from functools import partial
from typing import TYPE_CHECKING

from verifier.common.errors import UsageError
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.render import Command, get_formats

if TYPE_CHECKING:
    from verifier.core.keys import Key, Keyring


def add_repeatable_option(
    group: argparse._ActionsContainer, option: str, metavar: str, help_text: str
) -> None:
    """Add `option`, with `metavar` and `help_text`, to `group`. Its values accumulate in a list."""
    help_text += " (repeatable)"
    group.add_argument(option, action="append", default=[], metavar=metavar, help=help_text)


def add_list_option(
    group: argparse._ActionsContainer, option: str, metavar: str, help_text: str
) -> None:
    """Like `add_repeatable_option`, but split each value of `option` at commas."""
    add = partial(group.add_argument, action="extend", type=_split_commas, default=[])
    add(option, metavar=f"{metavar},...", help=help_text)


def _split_commas(text: str) -> list[str]:
    return [value.strip() for value in text.split(",")]


def add_policy_options(group: argparse._ActionsContainer) -> None:
    """Add `--strict`, `--fail-on` and `--warn-on` to `group`."""
    group.add_argument("--strict", action="store_true", help="stop a document with any warning")
    add_list_option(group, "--fail-on", "CODE", "stop a document with this finding code or prefix")
    add_list_option(group, "--warn-on", "CODE", "exempt a code or prefix from --strict, --fail-on")


def add_block_headers_option(group: argparse._ActionsContainer) -> None:
    """Add `--block-headers` to `group`."""
    help_text = "confirm timestamp proofs with these trusted Bitcoin headers: lines of HEIGHT HEX"
    group.add_argument("--block-headers", metavar="FILE", help=help_text)


def add_output_options(group: argparse._ActionsContainer, command: Command) -> None:
    """Add `--format`, with the formats of `command`, and `--output` to `group`."""
    add, formats = group.add_argument, get_formats(command)
    help_text = f"{', '.join(formats)} (default: text)"
    add("--format", choices=formats, default="text", metavar="F", help=help_text)
    add("-o", "--output", metavar="FILE", help="write that format to FILE, and print text")


def add_key_options(parser: argparse.ArgumentParser) -> None:
    """Add `--key` and `--key-file` to `parser`."""
    group = parser.add_argument_group("trust (the given keys replace Pith's built-in key)")
    add_repeatable_option(group, "--key", "KEY", "a key in hex or base64, or the built-in key's id")
    file_formats = "keys as above, Pith's key JSON, PEM, DER, OpenSSH or JWK"
    add_repeatable_option(group, "--key-file", "FILE", file_formats)


def add_selection_options(group: argparse._ActionsContainer) -> None:
    """Add `--include`, `--exclude` and `--jobs` to `group`."""
    add_repeatable_option(group, "--include", "GLOB", "in directories and archives, select matches")
    add_repeatable_option(group, "--exclude", "GLOB", "skip matching paths, as in .gitignore")
    add_jobs_option(group)


def add_jobs_option(group: argparse._ActionsContainer) -> None:
    """Add `--jobs` to `group`."""
    help_text = "number of worker processes (default: up to the CPU count)"
    group.add_argument("--jobs", type=parse_positive_integer, metavar="N", help=help_text)


def reject_repeated_stdin(paths: list[str]) -> None:
    """Raise `UsageError` if `-` occurs more than once in `paths`."""
    if paths.count("-") > 1:
        raise UsageError("standard input can be read only once")


def load_keyring(args: argparse.Namespace) -> Keyring:
    """Return the keys of `args.key` and `args.key_file`, or Pith's key if both are empty.

    Raises `UsageError` for an invalid key.
    """
    from verifier.core.keys import make_keyring, read_keys

    groups = [*map(_parse_key_option, args.key), *map(read_keys, args.key_file)]
    return make_keyring([key for group in groups for key in group] if groups else None)


def _parse_key_option(value: str) -> tuple[Key, ...]:
    from verifier.core.keys import load_keys

    try:
        return load_keys(value)
    except UsageError:
        if os.path.exists(value) or re.fullmatch(
            r"[.~]*/\S*\.\w+|\S+\.(pem|pub|der|jwks?|json|key|txt)", value
        ):
            raise UsageError("--key takes a key, not a path: use --key-file for a file") from None
        raise


def parse_positive_integer(text: str) -> int:
    """Return `text` as an integer. Raises `ArgumentTypeError` unless it is at least 1."""
    if not (text.isascii() and text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def read_document(path: str) -> bytes:
    """Return up to `MAX_DOCUMENT_BYTES` + 1 bytes of `path` (`-` is stdin). Raises `OSError`."""
    from verifier.inputs.reader import open_input

    with open_input(path) as stream:
        return stream.read(MAX_DOCUMENT_BYTES + 1)
