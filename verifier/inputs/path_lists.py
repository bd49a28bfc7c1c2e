"""The paths on a command line and in its list files."""

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO

from verifier.common.errors import UsageError
from verifier.common.limits import HEAD_BYTES, MAX_DOCUMENT_BYTES
from verifier.inputs.reader import STDIN, open_input
from verifier.inputs.streams import prepend_bytes, transcode_to_utf8

_TOO_LONG_MESSAGE = "an entry in the list of paths is too long"


class InputPaths:
    """Iterates over `paths`, then over the entries of each list file, and records missing paths."""

    def __init__(self, paths: list[str], list_files: list[str]) -> None:
        """Raise `UsageError` if both arguments are empty, `OSError` for an unreadable list file."""
        if not paths and not list_files:
            raise UsageError("nothing to check: name a file or directory, or - for standard input")
        self._paths = paths
        with ExitStack() as stack:
            self._streams = [stack.enter_context(open_input(path)) for path in list_files]
            self._open_files = stack.pop_all()
        self.missing: list[str] = []

    def __iter__(self) -> Iterator[str]:
        entries = filter(None, chain.from_iterable(map(_read_entries, self._streams)))
        listed_paths = ("./-" if entry == b"-" else os.fsdecode(entry) for entry in entries)
        with self._open_files:
            for path in chain(self._paths, listed_paths):
                if path != STDIN and not os.path.lexists(path):
                    self.missing.append(path)
                yield path


def _read_entries(stream: IO[bytes]) -> Iterator[bytes]:
    head = stream.read(HEAD_BYTES)
    if b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from _read_nul_terminated(head, stream)
        return
    stream = prepend_bytes(head.removeprefix(codecs.BOM_UTF8), stream)
    stream = transcode_to_utf8(stream, json.detect_encoding(head))
    try:
        while line := stream.readline(MAX_DOCUMENT_BYTES):
            if len(line) == MAX_DOCUMENT_BYTES or b"\0" in line:
                raise UsageError(f"{_TOO_LONG_MESSAGE}, or contains a NUL byte")
            if not line.isspace():
                yield from _parse_line(line.rstrip(b"\r\n"))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"the list of paths is not valid {error.encoding.upper()} text: {error.reason}"
        ) from None


def _parse_line(line: bytes) -> list[bytes]:
    """Return the paths in `line`, split at carriage returns and without trailing whitespace.

    Whitespace is kept if a file has that exact name.
    """
    if (b"\r" in line or line[-1:].isspace()) and os.path.lexists(line):
        return [line]
    return [
        path if path[-1:].isspace() and os.path.lexists(path) else path.rstrip()
        for path in line.split(b"\r")
    ]


def _read_nul_terminated(pending: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """Read the output of `find -print0`, in which a line break is part of a name."""
    while True:
        *entries, pending = pending.split(b"\0")
        yield from entries
        if len(pending) > HEAD_BYTES:
            raise UsageError(_TOO_LONG_MESSAGE)
        if not (chunk := stream.read(HEAD_BYTES)):
            yield pending
            return
        pending += chunk
