"""Read the documents in files, directories and streams. A read error becomes a failed report."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from typing import IO

from verifier.common.files import is_partial_file_name
from verifier.common.limits import HEAD_BYTES
from verifier.common.text import escape_path
from verifier.inputs.items import DiscoveredInput, Document, InputItem, PendingFile, SkippedFile
from verifier.inputs.layout import is_single_document
from verifier.inputs.selection import Selection, is_named_as_input, may_be_json
from verifier.inputs.unpacking import read_file

STDIN = "-"
_O_BINARY = getattr(os, "O_BINARY", 0)


def read_inputs(paths: Iterable[str], selection: Selection | None = None) -> Iterator[InputItem]:
    """Yield the documents, failed reports and skipped files under `paths`, given `selection`."""
    inputs = find_inputs(paths, selection or Selection())
    return chain.from_iterable(map(read_discovered_input, inputs))


def find_inputs(paths: Iterable[str], selection: Selection) -> Iterator[DiscoveredInput]:
    """Like `read_inputs(paths, selection)`, but yield each `*.json` file as a `PendingFile`."""
    for path in paths:
        name = escape_path(path)
        if path != STDIN and os.path.isdir(path):
            yield from _find_in_directory(path, selection)
        elif path != STDIN and selection.is_excluded(path) and os.path.lexists(path):
            yield SkippedFile(name)
        elif path.endswith(".json") and os.path.isfile(path):
            yield PendingFile(path, selection)
        else:
            yield from read_file(name, partial(open_input, path), selection, is_input=True)


def read_discovered_input(discovered: DiscoveredInput) -> Iterable[InputItem]:
    """Return the items in `discovered` if it is a `PendingFile`, else a list of it alone."""
    if not isinstance(discovered, PendingFile):
        return [discovered]
    path, selection = discovered
    if document := read_small_document(path):
        return [document]
    return read_file(escape_path(path), partial(open_input, path), selection, is_input=True)


def read_small_document(path: str) -> Document | None:
    """Fast path: return the document at `path`, or None unless it is one small JSON object."""
    document = read_small_file(path)
    return document if document and is_single_object(document) else None


def is_single_object(document: Document) -> bool:
    """Return True if `document`, from `read_small_file`, is one JSON object and not a sequence."""
    name, raw = document.name, document.raw
    return (raw.startswith(b'{"') or may_be_json(raw)) and is_single_document(name, raw)


def read_small_file(path: str) -> Document | None:
    """Return the whole file at `path`, or None if it is unreadable or exceeds `HEAD_BYTES`."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _O_BINARY)
        try:
            raw = os.read(descriptor, HEAD_BYTES)
            is_complete = not os.read(descriptor, 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return Document(escape_path(path), raw) if is_complete else None


def read_stream(name: str, stream: IO[bytes], selection: Selection) -> Iterator[InputItem]:
    """Yield the items in `stream`, the input `name`. `selection` filters archive members."""
    return read_file(escape_path(name), lambda: nullcontext(stream), selection, is_input=True)


def open_input(path: str) -> AbstractContextManager[IO[bytes]]:
    """Return the file at `path`, or standard input for `STDIN`. Raise `OSError` on failure."""
    if path != STDIN:
        return open(path, "rb")
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return nullcontext(sys.stdin.buffer)


def _find_in_directory(directory: str, selection: Selection) -> Iterator[DiscoveredInput]:
    from verifier.inputs.directories import get_path_prefix, walk_directory

    selection = selection.within_directory(get_path_prefix(directory))
    for discovered in walk_directory(directory, selection):
        if not isinstance(discovered, str):
            yield discovered
        elif (is_input := is_named_as_input(discovered)) and discovered.endswith(".json"):
            yield PendingFile(discovered, selection)
        elif is_partial_file_name(os.path.basename(discovered)):
            yield SkippedFile(escape_path(discovered))
        else:
            opener = partial(open_input, discovered)
            yield from read_file(escape_path(discovered), opener, selection, is_input=is_input)
