"""Limits on how far one file may expand through compression, nested archives and links.

Each allowance grows with the bytes consumed from the outermost file, so a decompression bomb fails
near its start, whatever its size, and the size of a genuine archive is not limited.
"""

import re
from typing import IO

from verifier.inputs.selection import has_document_marker
from verifier.inputs.streams import observe_stream

MAX_LAYER_COUNT = 8
"""Archives and compressions around one document; a `.tar.gz` is two layers."""
BASE_EXPANDED_BYTES = 256 * 1024 * 1024
MAX_EXPANSION_RATIO = 200
MAX_DOCUMENT_EXPANSION_RATIO = 10_000
"""Applies to documents that resemble each other, such as rebuilds of one bundle."""
BASE_ENTRY_COUNT = 20_000
MIN_BYTES_PER_ENTRY = 4
MAX_LINKED_PATHS_PER_MEMBER = 16
MAX_UNDERSIZED_COUNT = 2000
"""Values too small to be a Pith document or an arXiv row. Each costs a failed report."""
_MIN_COMPOSITE_BYTES, _MIN_RECORD_BYTES, _MIN_ARXIV_ROW_BYTES = 1024, 256, 100
MAX_REPLAY_BYTES = 1024 * 1024 * 1024
"""The largest tar archive that is copied from a pipe or another archive to resolve its links."""


class ExpansionError(Exception):
    """A limit was exceeded. Reading of the outermost file stops."""


class ExpansionBudget:
    """The bytes and entries that one outermost file has produced."""

    def __init__(self) -> None:
        self._input_bytes = 0
        self._expanded_bytes = 0
        self._document_bytes = 0
        self._entry_count = self._undersized_count = 0

    def add_input_bytes(self, byte_count: int) -> None:
        """Record that `byte_count` bytes of the outermost file were consumed."""
        self._input_bytes += byte_count

    def add_expanded_bytes(self, byte_count: int) -> None:
        """Record `byte_count` bytes of output. Raise `ExpansionError` past either ratio."""
        self._expanded_bytes += byte_count
        if (excess_bytes := self._expanded_bytes - BASE_EXPANDED_BYTES) <= 0:
            return
        for counted_bytes, ratio in (
            (excess_bytes - self._document_bytes, MAX_EXPANSION_RATIO),
            (excess_bytes, MAX_DOCUMENT_EXPANSION_RATIO),
        ):
            if counted_bytes > ratio * self._input_bytes:
                raise ExpansionError(
                    f"expands to more than {BASE_EXPANDED_BYTES >> 20} MiB "
                    f"plus {ratio:,} times its size"
                )

    def add_entry(self, count: int = 1) -> None:
        """Record `count` members or documents. Raise `ExpansionError` if there are too many."""
        self._entry_count += count
        if (self._entry_count - BASE_ENTRY_COUNT) * MIN_BYTES_PER_ENTRY > self._input_bytes:
            raise ExpansionError(
                f"expands to more than {BASE_ENTRY_COUNT:,} members and documents "
                f"plus one per {MIN_BYTES_PER_ENTRY} bytes of its size"
            )

    def add_document(self, raw: bytes) -> None:
        """Count the document `raw`. Only its padding is subject to `MAX_EXPANSION_RATIO`.

        Padding is what compresses beyond that ratio when the document is compressed alone.
        Raises `ExpansionError` past `MAX_UNDERSIZED_COUNT`.
        """
        if len(raw) < _MIN_COMPOSITE_BYTES and _is_undersized(raw):
            self._undersized_count += 1
            if self._undersized_count > MAX_UNDERSIZED_COUNT:
                raise ExpansionError(
                    f"has more than {MAX_UNDERSIZED_COUNT:,} values too small to be documents"
                )
        if self._expanded_bytes - self._document_bytes > MAX_EXPANSION_RATIO * self._input_bytes:
            from compression.zstd import compress

            self._document_bytes += min(len(raw), MAX_EXPANSION_RATIO * len(compress(raw, 1)))


def _is_undersized(raw: bytes) -> bool:
    if len(raw) < _MIN_RECORD_BYTES:
        return len(raw) < _MIN_ARXIV_ROW_BYTES or has_document_marker(raw)
    return (
        re.search(rb'"(bundle_(type|version|signature)|(state|proof|manifest)_type)"', raw)
        is not None
    )


def limit_stream(stream: IO[bytes], budget: ExpansionBudget) -> IO[bytes]:
    """Return `stream` with each read counted in `budget` as expanded bytes."""
    return observe_stream(stream, lambda chunk: budget.add_expanded_bytes(len(chunk)))
