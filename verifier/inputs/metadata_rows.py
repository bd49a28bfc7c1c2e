"""Stream the rows of arXiv's metadata: its snapshot in JSON Lines, or `arXivRaw` XML."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, NamedTuple

from verifier.common.errors import InputError, UsageError
from verifier.common.limits import HEAD_BYTES
from verifier.common.text import escape_path
from verifier.core.arxiv import ParsedRow, parse_row
from verifier.core.backends import parse_json
from verifier.core.identifiers import normalize_arxiv_id
from verifier.core.parser import Json, JsonObject
from verifier.core.report import Report, format_location
from verifier.inputs import streams
from verifier.inputs.expansion import ExpansionBudget, limit_stream
from verifier.inputs.items import Document, InputItem
from verifier.inputs.reader import STDIN, open_input, read_inputs, read_stream
from verifier.inputs.selection import Selection

# The snapshot's rows start with their id, so a filtered-out row need not be parsed.
_LEADING_ID = re.compile(rb'\{"id": ?"([-./0-9A-Za-z]+)",')
_XML_NAME = re.compile(r"\.xml(\.(gz|bz2|xz|zst))?\Z", re.IGNORECASE)
_MAX_LEADING_INVALID_ROWS = 1000

type IdFilter = Callable[[str], object]


class InvalidRow(NamedTuple):
    """A rejected row. `arxiv_id` is None if it is unknown; `message` starts with the location."""

    arxiv_id: str | None
    message: str


class LocatedRow(NamedTuple):
    """A well-formed row, with its file name and line for error messages."""

    arxiv_id: str
    row: ParsedRow
    location: str


type RawRow = tuple[str, int | None, bytes | JsonObject] | InvalidRow
"""A row's file name, line, and JSON text or XML fields. A plain tuple is fast to pickle."""


def read_metadata(
    paths: Iterable[str], id_filter: IdFilter | None = None
) -> Iterator[LocatedRow | InvalidRow]:
    """Stream the rows of each distinct file in `paths` whose id passes `id_filter` or is unknown.

    Raises `UsageError` at once for a missing file, and during iteration for a file that is
    unreadable or is not arXiv's metadata.
    """
    rows = (parse_raw_row(row, id_filter) for row in read_raw_rows(paths, id_filter))
    return filter(None, rows)


def read_raw_rows(paths: Iterable[str], id_filter: IdFilter | None) -> Iterator[RawRow]:
    """Stream the rows of `paths` for `parse_raw_row`. Raises as `read_metadata` does.

    A row is omitted if `id_filter` rejects its id without parsing it.
    """
    distinct_paths = list(dict.fromkeys(paths))
    for path in distinct_paths:
        if path != STDIN and not os.path.exists(path):
            raise UsageError(f"{path}: no such file of arXiv's metadata")
    rows = chain.from_iterable(map(_read_file, distinct_paths))
    return filter(partial(_may_pass_filter, id_filter), rows) if id_filter else rows


def parse_raw_row(
    raw_row: RawRow, id_filter: IdFilter | None = None
) -> LocatedRow | InvalidRow | None:
    """Return the parsed `raw_row`, or None if its id is known and `id_filter` rejects it."""
    row = raw_row if isinstance(raw_row, InvalidRow) else _parse_content(*raw_row)
    return row if not id_filter or row.arxiv_id is None or id_filter(row.arxiv_id) else None


def get_row_size(raw_row: RawRow) -> int:
    """Return the approximate size of `raw_row` in bytes."""
    content = raw_row[-1]
    return len(str(content) if isinstance(content, dict) else content)


def _may_pass_filter(id_filter: IdFilter, raw_row: RawRow) -> bool:
    content = raw_row[-1]
    arxiv_id = _find_leading_id(content) if isinstance(content, bytes) else None
    return arxiv_id is None or bool(id_filter(arxiv_id))


def _find_leading_id(raw: bytes) -> str | None:
    match = _LEADING_ID.match(raw)
    return normalize_arxiv_id(match[1].decode()) if match else None


def _read_file(path: str) -> Iterator[RawRow]:
    if path != STDIN and os.path.isdir(path):
        yield from _read_json_rows(path, read_inputs([path]))
        return
    try:
        with open_input(path) as source:
            is_xml, stream = _detect_xml(source)
            if is_xml:
                yield from _read_xml_rows(escape_path(path), stream)
            else:
                yield from _read_json_rows(path, read_stream(path, stream, Selection()))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror or error}") from None


def _open_content(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of `stream`, decompressed within the expansion limits if necessary."""
    budget = ExpansionBudget()
    stream = streams.observe_stream(stream, lambda chunk: budget.add_input_bytes(len(chunk)))
    head = stream.read(HEAD_BYTES)
    if head.startswith(streams.COMPRESSION_MAGIC):
        return limit_stream(streams.open_decompressed(head, stream), budget)
    return streams.prepend_bytes(head, stream)


def _detect_xml(source: IO[bytes]) -> tuple[bool, IO[bytes]]:
    """Return whether the content of `source` is XML, and a stream of all of `source`."""
    chunks: list[bytes] = []
    try:
        head = _open_content(streams.observe_stream(source, chunks.append)).read(256)
    except Exception:  # The JSON reader reports damaged compression.
        head = b""
    is_xml = head.decode(json.detect_encoding(head), "replace").lstrip().startswith("<")
    if not source.seekable():
        return is_xml, streams.prepend_bytes(b"".join(chunks), source)
    source.seek(-sum(map(len, chunks)), os.SEEK_CUR)
    return is_xml, source


def _read_xml_rows(name: str, stream: IO[bytes]) -> Iterator[RawRow]:
    """Yield the rows of the OAI-PMH reply `stream`. A deleted record or an error is invalid."""
    from verifier.inputs.arxiv_raw import DeletedRecord, OaiRow, read_oai_items

    items = read_oai_items(_open_content(stream), name)
    while True:
        try:
            item = next(items, None)
        except UsageError, MemoryError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise UsageError(f"{name}: truncated or damaged: {error}") from None
        if item is None:
            return
        location = format_location(name, item.line)
        if isinstance(item, OaiRow):
            yield name, item.line, item.row
        elif isinstance(item, DeletedRecord):
            yield InvalidRow(item.arxiv_id, f"{location}: arXiv deleted the record {item.arxiv_id}")
        else:
            message = f"{location}: OAI-PMH error {item.code}: {item.message}"
            if item.arxiv_id is None:
                raise UsageError(message)
            yield InvalidRow(item.arxiv_id, message)


def _read_json_rows(path: str, items: Iterable[InputItem]) -> Iterator[RawRow]:
    # Until one row is valid, the file may be of another kind, which is reported as one error.
    invalid_rows: list[InvalidRow] = []
    raw_rows = _extract_rows(items)
    for raw_row in islice(raw_rows, _MAX_LEADING_INVALID_ROWS):
        if not isinstance(row := parse_raw_row(raw_row), InvalidRow):
            return chain(invalid_rows, [raw_row], raw_rows)
        invalid_rows.append(row)
    cause = invalid_rows[0].message if invalid_rows else "it has no row"
    raise UsageError(f"{path} is not arXiv's metadata in JSON Lines: {cause}")


def _extract_rows(items: Iterable[InputItem]) -> Iterator[RawRow]:
    for item in items:
        if isinstance(item, Document):
            yield item.name, item.line, item.raw
        elif isinstance(item, Report):
            message = f"{item.name}: {item.findings[0].message}"
            if item.line is None:
                raise UsageError(message)
            yield InvalidRow(None, message)
        elif _XML_NAME.search(item.name):
            if not os.path.isfile(item.name):
                raise UsageError(f"{item.name}: XML is not read inside an archive: unpack it")
            yield from _read_file(item.name)


def _parse_content(
    name: str, line: int | None, content: bytes | JsonObject
) -> LocatedRow | InvalidRow:
    if not isinstance(content, bytes):
        return _parse_value(content, format_location(name, line))
    try:
        value = parse_json(content).value
    except InputError as error:
        location = format_location(name, line or error.finding.line)
        return InvalidRow(_find_leading_id(content), f"{location}: {error.finding.message}")
    return _parse_value(value, format_location(name, line))


def _parse_value(value: Json, location: str) -> LocatedRow | InvalidRow:
    try:
        row = parse_row(value)
    except InputError as error:
        has_valid_id = error.finding.pointer not in ("", "/id")
        arxiv_id = normalize_arxiv_id(value["id"]) if has_valid_id else None
        return InvalidRow(arxiv_id, f"{location}: {error.finding.message}")
    return LocatedRow(row.record["source"]["id"], row, location)
