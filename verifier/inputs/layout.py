"""Decide from its content whether a stream has one document or a sequence of them.

Nothing is read past the size limit of the current document.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, cast

from verifier.common.limits import HEAD_BYTES, MAX_DOCUMENT_BYTES
from verifier.core.parser import TOO_LARGE_FINDING
from verifier.inputs.items import Document, InputItem, make_rejection_report
from verifier.inputs.splitter import (
    POSSIBLE_BOUNDARY,
    DocumentSplitter,
    find_value_end,
    skip_separators,
)
from verifier.inputs.streams import prepend_bytes, transcode_to_utf8

_LEADING_NUMBER = re.compile(rb"-?\d[\d.eE+-]*+\s")
_OBJECT_LINE = re.compile(rb"\{[^\n]*\}[ \t\r]*+(?:\n|\Z)")


def is_single_document(name: str, raw: bytes) -> bool:
    """Return True if `raw`, the whole content of the small file `name`, is one JSON object.

    The object may be malformed. If the result is False, `split_documents` decides.
    """
    if len(raw) >= HEAD_BYTES:
        return False
    is_one_line = raw.startswith(b'{"') and raw.find(b"\n") in (-1, len(raw) - 1)
    if is_one_line and not POSSIBLE_BOUNDARY.search(raw):  # As Pith serves a document.
        return True
    text = _strip_to_utf8(raw)
    return text.startswith(b"{") and not (_is_line_delimited(name, text) or _is_sequence(text))


def split_documents(name: str, head: bytes, stream: IO[bytes]) -> Iterator[InputItem]:
    """Yield the documents of the input `name`, which is `head` followed by `stream`.

    An input with one document is yielded byte for byte, with no line number.
    """
    while True:
        text = _strip_to_utf8(head)
        is_line_delimited = _is_line_delimited(name, text)
        if is_line_delimited or _is_sequence(text):
            break
        del text
        remaining_size = MAX_DOCUMENT_BYTES + 2 * HEAD_BYTES - len(head)
        if not (chunk := stream.read(max(0, min(3 * len(head), remaining_size)))):
            if len(head) > MAX_DOCUMENT_BYTES:
                yield make_rejection_report(name, TOO_LARGE_FINDING)
            else:
                yield Document(name, head)
            return
        head += chunk
        del chunk
    stream = transcode_to_utf8(prepend_bytes(head, stream), json.detect_encoding(head))
    read = cast(io.BufferedReader, stream).read1
    yield from DocumentSplitter(name, read, is_line_delimited=is_line_delimited)


def _strip_to_utf8(head: bytes) -> bytes:
    """Return `head` as UTF-8 without leading separators, for classification only."""
    encoding = json.detect_encoding(head)
    if not encoding.startswith("utf-8"):
        head = head.decode(encoding, errors="replace").encode()
    return head[skip_separators(head, 0) :]


def _is_line_delimited(name: str, text: bytes) -> bool:
    """Return True if `text`, the start of the input `name`, is JSON Lines."""
    first_end = text.find(b"\n")
    if first_end < 0 or (second_start := skip_separators(text, first_end)) == len(text):
        return False
    first_line = text[:first_end].rstrip()
    next_byte = text[second_start : second_start + 1]
    if ".jsonl" in name.lower()[-12:] or ".ndjson" in name.lower()[-12:]:
        return first_line != b"[" and (first_line != b"{" or next_byte == b"{")
    if first_line.startswith(b"{") and first_line.endswith(b"}"):
        return next_byte not in b",]}"
    # A malformed first line must not hide the rest, unless the second line may continue it.
    may_continue = first_line.startswith((b"{", b"[")) and first_line.endswith((b"[", b":", b","))
    return not may_continue and _OBJECT_LINE.match(text, second_start) is not None


def _is_sequence(text: bytes) -> bool:
    """Return True if `text` starts an array to be split, or two consecutive values."""
    if len(text) >= HEAD_BYTES and _LEADING_NUMBER.match(text):
        return True
    is_array = text.startswith(b"[")
    if is_array and (len(text) >= HEAD_BYTES or text.startswith(b"{", skip_separators(text, 1))):
        return True
    if not (is_array or (text.startswith(b"{") and POSSIBLE_BOUNDARY.search(text))):
        return False
    end = find_value_end(text, 0, len(text))
    return end is not None and text.startswith((b"{", b"["), skip_separators(text, end))
