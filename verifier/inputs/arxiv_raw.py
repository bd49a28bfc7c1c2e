"""Stream the records of OAI-PMH replies in arXiv's `arXivRaw` format.

A document type declaration is rejected, so no entity is ever defined or expanded.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import IO, NamedTuple, NoReturn
from xml.parsers import expat

from verifier.common.errors import UsageError
from verifier.common.limits import MAX_NESTING
from verifier.common.text import truncate_text
from verifier.core.identifiers import normalize_arxiv_id
from verifier.core.parser import JsonObject

MAX_RECORD_BYTES = 4 * 1024 * 1024
_CHUNK_BYTES = 64 * 1024
_OAI = "http://www.openarchives.org/OAI/2.0/ "
_RAW = "http://arxiv.org/OAI/arXivRaw/ "
_TEXT_FIELDS = {_RAW + name: name for name in ("id", "title", "abstract", "categories", "license")}
_REJECTED_FORMATS = {
    "html": "this is an HTML page",
    "http://www.w3.org/2005/Atom feed": "an Atom feed has no license",
    "http://arxiv.org/OAI/arXiv/ arXiv": (
        "the metadata prefix arXiv has no version number and no time of submission"
    ),
}
_FORMAT_HINT = "request metadataPrefix=arXivRaw from arXiv's OAI-PMH interface"


class OaiRow(NamedTuple):
    """A record, as a `row` in the layout of arXiv's snapshot."""

    row: JsonObject
    line: int


class DeletedRecord(NamedTuple):
    """A record whose header has `status="deleted"`."""

    arxiv_id: str
    line: int


class OaiError(NamedTuple):
    """A protocol error. `arxiv_id` is the requested paper, if the reply states it."""

    code: str
    message: str
    line: int
    arxiv_id: str | None = None


type OaiItem = OaiRow | DeletedRecord | OaiError


def parse_oai_reply(data: bytes, name: str = "reply") -> OaiItem:
    """Return the record or first error in `data`, a GetRecord reply called `name` in messages.

    Raises `UsageError` as `read_oai_items` does, and if there are several records.
    """
    items = list(read_oai_items(BytesIO(data), name))
    if len(items) > 1 and not isinstance(items[0], OaiError):
        raise UsageError(f"{name}: expected one record, found {len(items):,}")
    return items[0]


def read_oai_items(stream: IO[bytes], name: str) -> Iterator[OaiItem]:
    """Yield the records and errors in `stream`, an OAI-PMH reply called `name` in messages.

    Raises `UsageError` if the XML is malformed, is in another format, or has no record or error.
    """
    parser = _ReplyParser(name)
    has_items = False
    while True:
        chunk = stream.read(_CHUNK_BYTES)
        for item in parser.parse_chunk(chunk):
            has_items = True
            yield item
        if not chunk:
            break
    if not has_items:
        raise UsageError(f"{name}: the reply has no record: use GetRecord or ListRecords")


def _parse_oai_identifier(text: str) -> str:
    return normalize_arxiv_id(text.strip().rpartition(":")[2])


class _ReplyParser:
    """An incremental parser that holds one record at a time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._items: list[OaiItem] = []
        self._open_elements: list[tuple[str, dict[str, str]]] = []
        self._text: list[str] = []
        self._row: JsonObject = {}
        self._line = self._pending_bytes = 0
        self._requested_id: str | None = None
        self._deleted_id: str | None = None
        self._parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = lambda *_: self._reject(
            "an OAI-PMH reply has no DOCTYPE; this may be an HTML error page"
        )
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._text.append

    def parse_chunk(self, chunk: bytes) -> list[OaiItem]:
        """Return the items that `chunk` completes. An empty `chunk` ends the document."""
        try:
            self._parser.Parse(chunk, not chunk)
        except UsageError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # Or an unknown encoding.
            self._reject(f"malformed XML: {error}")
        items, self._items = self._items, []
        self._pending_bytes = 0 if items else self._pending_bytes + len(chunk)
        if self._pending_bytes > MAX_RECORD_BYTES:
            self._reject(f"a record is larger than {MAX_RECORD_BYTES >> 20} MiB")
        return items

    def _reject(self, reason: str) -> NoReturn:
        raise UsageError(f"{self._name}:{self._parser.CurrentLineNumber}: {reason}")

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open_elements[-1][0] if self._open_elements else None
        expected = {None: _OAI + "OAI-PMH", _OAI + "metadata": _RAW + "arXivRaw"}.get(parent, tag)
        if tag != expected:
            reason = f"expected the element {expected!r}, found {truncate_text(tag)!r}"
            self._reject(f"{_REJECTED_FORMATS.get(tag, reason)}: {_FORMAT_HINT}")
        if parent in _TEXT_FIELDS:
            self._reject(f"the element {_TEXT_FIELDS[parent]} must contain only text")
        if len(self._open_elements) == MAX_NESTING:
            self._reject(f"elements are nested more than {MAX_NESTING} deep")
        self._open_elements.append((tag, attributes))
        self._text.clear()
        if tag in (_OAI + "record", _OAI + "error"):
            self._row, self._deleted_id = {"versions": []}, None
            self._line = self._parser.CurrentLineNumber
        elif tag == _OAI + "request" and "identifier" in attributes:
            self._requested_id = _parse_oai_identifier(attributes["identifier"])

    def _end_element(self, tag: str) -> None:
        _, attributes = self._open_elements.pop()
        if not self._open_elements:
            return
        parent, parent_attributes = self._open_elements[-1]
        text = "".join(self._text).strip(" \t\r\n")
        self._text.clear()
        if parent == _RAW + "arXivRaw" and (field := _TEXT_FIELDS.get(tag)):
            if field in self._row:
                self._reject(f"the record has more than one {field}")
            self._row[field] = text
        elif parent == _RAW + "version" and tag == _RAW + "date":
            version = {"version": parent_attributes.get("version"), "created": text}
            self._row.setdefault("versions", []).append(version)
        elif tag == _OAI + "identifier" and parent_attributes.get("status") == "deleted":
            self._deleted_id = _parse_oai_identifier(text)
        elif tag == _OAI + "error":
            code, message = truncate_text(attributes.get("code", "")), truncate_text(text)
            self._items.append(OaiError(code, message, self._line, self._requested_id))
        elif tag == _OAI + "record" and self._deleted_id is not None:
            self._items.append(DeletedRecord(self._deleted_id, self._line))
        elif tag == _OAI + "record":
            # arXiv omits the element if the paper has no license.
            self._items.append(OaiRow({"license": None} | self._row, self._line))
