"""Split a UTF-8 stream of JSON Lines, concatenated values and arrays into documents.

Invariant: each byte is whitespace, a byte order mark, punctuation of a well-formed array, part of
a yielded `Document`, or covered by a failed report. Memory is proportional to the largest document.

Only strings and brackets are recognized; the strict parser validates each value afterwards. Every
pattern is possessive, so a scan takes linear time and constant memory.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from verifier.common.errors import InputError
from verifier.common.findings import make_finding
from verifier.common.limits import HEAD_BYTES, MAX_DOCUMENT_BYTES, MAX_NESTING
from verifier.core.parser import TOO_LARGE_FINDING
from verifier.inputs.items import Document, InputItem, make_rejection_report

# Each value costs a report, so reading stops when too many values cannot be documents.
MAX_NON_DOCUMENT_COUNT = 1000
_MAX_NON_DOCUMENT_BYTES = 1024 * 1024
_MIN_DOCUMENT_BYTES = 32
_MAX_SKIPPED_BYTES = 4 * MAX_DOCUMENT_BYTES
_MAX_WINDOW_BYTES = MAX_DOCUMENT_BYTES + len(b"\r\n")
_PRETTY_OBJECT = re.compile(rb'\{[ \t\r]*+\n\s*+"')
_LINE_BREAK_BEFORE_OBJECT = re.compile(rb'\r?\n(?=\{")')
_EMPTY_ARRAY = re.compile(rb"\[\s*+\]")
_SEPARATORS = re.compile(rb"(?:[ \t\r\n]++|\xef\xbb\xbf)*+")
POSSIBLE_BOUNDARY = re.compile(rb"\}[ \t\r\n\xef\xbb\xbf]*+[{\[]")
"""Matches between consecutive documents, and otherwise only inside a string."""

_STRING = rb'"[^"\\]*+(?:\\.?[^"\\]*+)*+"?'
_SCALAR = _STRING + rb'|.[^\s,"\[\]{}]*+'
# The pattern for `MAX_NESTING` is slow to compile, and no document from Pith needs it.
_TYPICAL_NESTING = 12


def skip_separators(text: bytes, start: int) -> int:
    """Return the offset after the whitespace and byte order marks at `text[start]`."""
    match = _SEPARATORS.match(text, start)
    return match.end() if match else start


def find_value_end(text: bytes, start: int, limit: int) -> int | None:
    """Return the offset after the value at `text[start]`, or `limit` if it is open there.

    Return None if the value is nested deeper than `MAX_NESTING`.
    """
    for max_depth in (_TYPICAL_NESTING, MAX_NESTING):
        if match := _compile_value_pattern(max_depth).match(text, start, limit):
            return match.end()
    return None


@cache
def _compile_value_pattern(max_depth: int) -> re.Pattern[bytes]:
    opening = rb'[\[{][^"\[\]{}]*+(?:(?:' + _STRING
    closing = rb')[^"\[\]{}]*+)*+(?:[\]}]|\Z)'
    container = b"|".join([opening] * max_depth) + closing * max_depth
    return re.compile(container + rb"|(?![\[{])(?:" + _SCALAR + rb")", re.DOTALL)


class DocumentSplitter:
    """Iterates over the documents of the input `name`, whose bytes come from `read(size)`.

    If `is_line_delimited`, a line feed also terminates a malformed value, so that the following
    lines are read. The Nth document that starts on a line is named `name#N`, from N = 2.
    """

    def __init__(self, name: str, read: Callable[[int], bytes], *, is_line_delimited: bool) -> None:
        self._name = name
        self._read = read
        self._is_line_delimited = is_line_delimited
        self._buffer = b""
        self._offset = 0
        self._line = 1
        self._documents_on_line = 0
        self._non_document_count = self._non_document_bytes = 0

    def __iter__(self) -> Iterator[InputItem]:
        """Yield each document. If the input cannot be split to its end, yield a failed report."""
        try:
            while first_byte := self._peek_token():
                if first_byte == b"[":
                    yield from self._read_array()
                elif self._is_line_delimited and not self._matches_pattern(_PRETTY_OBJECT):
                    yield from self._read_from_line()
                    yield from self._read_compact_lines()
                else:
                    yield self._read_value()
        except InputError as error:
            yield make_rejection_report(self._name, error.finding._replace(line=self._line))

    def _read_array(self) -> Iterator[InputItem]:
        if self._matches_pattern(_EMPTY_ARRAY):
            yield self._read_value()  # It fails in the audit, like any other non-document.
            return
        delimiter = b"["
        while delimiter != b"]":
            self._offset += 1
            if (token := self._peek_token()) in (b"", b",", b"]"):
                raise _make_array_error(token, "an element")
            yield self._read_value()
            if (delimiter := self._peek_token()) not in (b",", b"]"):
                raise _make_array_error(delimiter, "',' or ']'")
        self._offset += 1

    def _read_value(self) -> Document:
        """Consume one value, which may span lines."""
        while True:
            end = find_value_end(self._buffer, self._offset, len(self._buffer))
            if end is None:
                message = f"values are nested more than {MAX_NESTING} deep"
                raise InputError(make_finding("input.too-deep", message))
            size = end - self._offset
            if size > MAX_DOCUMENT_BYTES:
                raise InputError(TOO_LARGE_FINDING)
            if end < len(self._buffer) or not self._extend_buffer():
                return self._take_document(size)

    def _read_from_line(self) -> Iterator[InputItem]:
        """Consume the rest of the line, or only its first value if another value follows that."""
        window_size = HEAD_BYTES
        while True:
            buffer, start = self._buffer, self._offset
            limit = min(len(buffer), start + window_size)
            if (line_end := buffer.find(b"\n", start, limit)) >= 0:
                limit = line_end
            if buffer.startswith(b"{", start) and POSSIBLE_BOUNDARY.search(buffer, start, limit):
                end = find_value_end(buffer, start, limit)
                if end is not None and end < limit:
                    yield self._take_document(end - start)
                    return
            size = limit - start
            if line_end >= 0 or size >= _MAX_WINDOW_BYTES:
                break
            if limit < len(buffer):
                window_size *= 4
            elif not self._extend_buffer():
                break
        size -= buffer.endswith(b"\r", start, limit)
        if size <= MAX_DOCUMENT_BYTES:
            yield self._take_document(size)
            return
        yield make_rejection_report(self._allocate_name(), TOO_LARGE_FINDING, self._line)
        self._skip_line()

    def _read_compact_lines(self) -> Iterator[Document]:
        """Fast path of `_read_from_line`: consume the next buffered lines that are one object."""
        buffer = self._buffer
        while match := _LINE_BREAK_BEFORE_OBJECT.match(buffer, self._offset):
            start = match.end()
            if (end := buffer.find(b"\n", start, start + HEAD_BYTES)) < 0:
                return
            raw = buffer[start:end].removesuffix(b"\r")
            if len(raw) < _MIN_DOCUMENT_BYTES or POSSIBLE_BOUNDARY.search(raw):
                return
            self._offset, self._line, self._documents_on_line = end, self._line + 1, 1
            yield Document(self._name, raw, self._line)

    def _take_document(self, size: int) -> Document:
        """Consume `size` bytes. Raise `InputError` if a limit on non-documents is exceeded."""
        if size < _MIN_DOCUMENT_BYTES or not self._buffer.startswith(b"{", self._offset):
            if (
                self._non_document_count >= MAX_NON_DOCUMENT_COUNT
                or self._non_document_bytes >= _MAX_NON_DOCUMENT_BYTES
            ):
                message = "too many values are not documents, so the rest was not read"
                raise InputError(make_finding("input.unreadable", message))
            self._non_document_count += 1
            self._non_document_bytes += size
        end = self._offset + size
        document = Document(self._allocate_name(), self._buffer[self._offset : end], self._line)
        self._advance_to(end)
        return document

    def _allocate_name(self) -> str:
        self._documents_on_line += 1
        ordinal = self._documents_on_line
        return self._name if ordinal == 1 else f"{self._name}#{ordinal}"

    def _skip_line(self) -> None:
        skipped_bytes = 0
        while (line_end := self._buffer.find(b"\n", self._offset)) < 0:
            skipped_bytes += len(self._buffer) - self._offset
            self._offset = len(self._buffer)
            if skipped_bytes > _MAX_SKIPPED_BYTES:
                message = f"line {self._line:,} does not end, so the rest was not read"
                raise InputError(make_finding("input.unreadable", message))
            if not self._extend_buffer():
                return
        self._offset = line_end

    def _peek_token(self) -> bytes:
        """Skip separators and return the next byte, or b"" at the end of the input."""
        skipped_bytes = 0
        while True:
            end = skip_separators(self._buffer, self._offset)
            skipped_bytes += end - self._offset
            if skipped_bytes > _MAX_SKIPPED_BYTES:
                raise InputError(TOO_LARGE_FINDING)
            self._advance_to(end)
            # The lookahead covers a split byte order mark and the input of `_matches_pattern`.
            if len(self._buffer) - self._offset >= _MIN_DOCUMENT_BYTES or not self._extend_buffer():
                break
        return self._buffer[self._offset : self._offset + 1]

    def _matches_pattern(self, pattern: re.Pattern[bytes]) -> bool:
        return pattern.match(self._buffer, self._offset) is not None

    def _advance_to(self, end: int) -> None:
        if (line_end := self._buffer.find(b"\n", self._offset, end)) >= 0:
            self._line += self._buffer.count(b"\n", line_end, end)
            self._documents_on_line = 0
        self._offset = end

    def _extend_buffer(self) -> bool:
        """Read more input, and return False at its end. Geometric growth keeps rescans linear."""
        pending_size = len(self._buffer) - self._offset
        is_large = pending_size >= HEAD_BYTES
        missing_size = min(3 * pending_size, _MAX_WINDOW_BYTES - pending_size) if is_large else 1
        chunks = []
        while chunk := self._read(HEAD_BYTES):
            chunks.append(chunk)
            if (missing_size := missing_size - len(chunk)) <= 0:
                break
        if chunks:
            self._buffer = b"".join([self._buffer[self._offset :], *chunks])
            self._offset = 0
        return bool(chunks)


def _make_array_error(token: bytes, expected: str) -> InputError:
    if not token:
        message = "the array ends before its closing bracket"
        return InputError(make_finding("input.truncated", message))
    message = f"not JSON: expected {expected} in the array, so the rest was not read"
    return InputError(make_finding("input.not-json", message))
