"""Read a baseline's files alongside a run, and find those whose bytes the run has audited."""

import os
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from io import BytesIO
from itertools import chain
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.scratch import SpooledQueue
from verifier.common.text import escape_path
from verifier.core.report import Report
from verifier.corpus.cache import is_whole_document
from verifier.corpus.nesting import reject_nested_download
from verifier.inputs.items import DiscoveredInput, Document, InputItem, PendingFile
from verifier.inputs.reader import (
    STDIN,
    find_inputs,
    is_single_object,
    open_input,
    read_discovered_input,
    read_small_file,
)
from verifier.inputs.selection import Selection
from verifier.inputs.unpacking import read_file

_MAX_WINDOW_BYTES = 8 * 1024 * 1024
# A tiny document still occupies an entry.
_MIN_ENTRY_BYTES = 1024


class WholeFile(NamedTuple):
    """A small input file that was read, but not yet scanned for several documents or an archive."""

    document: Document
    selection: Selection


type BaselineItem = InputItem | WholeFile


def read_download(name: str, paths: Iterable[str], selection: Selection) -> Iterator[BaselineItem]:
    """Return the items in `selection` of the file or directory `name`.

    Raises `UsageError` if it is not found, or is inside one of the run's `paths`.
    """
    if name == STDIN or not os.path.exists(name):
        raise UsageError(f"the baseline {name!r} is not a file, a directory or git:REVISION")
    for path in paths:
        reject_nested_download(name, path, selection)
    if os.path.isdir(name):
        return _read_files(find_inputs([name], selection))
    # Unlike `find_inputs`, this reads the named file even if a glob excludes it from the run.
    return read_file(escape_path(name), partial(open_input, name), selection, is_input=True)


class DigestMatcher:
    """Pairs the documents among a baseline's `items` with the reports of a run, by SHA-256.

    Both usually come in the same order, so only a window of `items` is in memory. The window only
    saves time: every item that `pop_match` does not return is yielded by `drain_unmatched`.
    """

    def __init__(self, items: Iterator[BaselineItem]) -> None:
        self._items = items
        self._window: OrderedDict[str, tuple[Document, BaselineItem]] = OrderedDict()
        self._window_bytes = 0
        self._unmatched = SpooledQueue[InputItem]()
        self._fill_window()

    def pop_match(self, report: Report) -> Document | None:
        """Return a document in the window that has the bytes of `report`, or None."""
        if report.sha256 not in self._window:
            return None
        while True:
            digest, (document, item) = self._window.popitem(last=False)
            self._window_bytes -= len(document.raw) + _MIN_ENTRY_BYTES
            if digest == report.sha256:
                break
            self._spool_item(item)
        self._fill_window()
        if item is document or is_whole_document(document, report):
            return document
        self._spool_item(item)
        return None

    def drain_unmatched(self) -> Iterator[InputItem]:
        """Yield the items that were not matched, including the unread ones."""
        yield from self._unmatched.drain()
        for item in chain((item for _, item in self._window.values()), self._items):
            yield from _split_item(item)

    def close(self) -> None:
        """Discard the unmatched items."""
        self._unmatched.close()

    def _spool_item(self, item: BaselineItem) -> None:
        for part in _split_item(item):
            self._unmatched.add(part)

    def _fill_window(self) -> None:
        while (
            self._window_bytes < _MAX_WINDOW_BYTES and (item := next(self._items, None)) is not None
        ):
            document = item.document if isinstance(item, WholeFile) else item
            if isinstance(document, Document):
                digest = sha256(document.raw).hexdigest()
                if digest not in self._window:
                    self._window[digest] = document, item
                    self._window_bytes += len(document.raw) + _MIN_ENTRY_BYTES
                    continue
            self._spool_item(item)


def _read_files(inputs: Iterable[DiscoveredInput]) -> Iterator[BaselineItem]:
    for discovered in inputs:
        if isinstance(discovered, PendingFile) and (document := read_small_file(discovered.path)):
            yield WholeFile(document, discovered.selection)
        else:
            yield from read_discovered_input(discovered)


def _split_item(item: BaselineItem) -> Iterable[InputItem]:
    """Return the items in `item` if it is a `WholeFile`, else a list of it alone."""
    if not isinstance(item, WholeFile):
        return [item]
    document, selection = item
    if is_single_object(document):
        return [document]
    return read_file(document.name, lambda: BytesIO(document.raw), selection, is_input=True)
