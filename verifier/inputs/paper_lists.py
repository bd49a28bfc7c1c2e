"""Read lists of papers: plain text, BibTeX and CSV, which are recognized by their content.

Every entry becomes a listed paper, an ignored entry or an error.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.common.text import escape_path, truncate_text
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.number import Source
from verifier.core.report import format_location
from verifier.inputs.paper_references import (
    EXPLICIT_ID_FIELDS,
    ID_FIELDS,
    KNOWN_FIELDS,
    find_in_fields,
    find_in_line,
    match_identifier,
    normalize_field_name,
)
from verifier.inputs.reader import open_input

_MAX_HEADER_LINE = 20
_MAX_HEADER_LENGTH = 10_000
# Any other column is read as a column of ids if its content shows that it is one.
_FIXED_COLUMNS = ID_FIELDS | {"doi", "pages", "note", "extra"}
_BIBTEX_BLOCK = re.compile(r"^[ \t]*@\w+[ \t]*[{(]", re.MULTILINE)
_BIBTEX_COMMENTED_LINE = re.compile(r"^[ \t]*%[% \t]*(?:@.*|\w+[ \t]*=.*|\},?)$", re.MULTILINE)
_COMMENT = re.compile(r"^(?:%|//).*|(?:^|\s)#.*")
_ID_DIGITS = re.compile(r"\d{4}\.\d{4}|/\d{7}|\b[A-Z2-7]{26}\b")
_BIBTEX_MERGED_FIELD = re.compile(r"""[}"\d][ \t]*\n\s*(\w+)\s*=\s*[{"]""")


class ListedPaper(NamedTuple):
    """A paper, and the entry that lists it. `label` is a BibTeX key or a title."""

    identifier: Identifier
    path: str
    line: int
    label: str | None = None
    source: Identifier | None = None
    """The arXiv id, if the entry gives both it and a number. `identifier` is then the number."""

    @property
    def location(self) -> str:
        return format_location(self.path, self.line)


class IgnoredEntry(NamedTuple):
    """An entry that refers to no arXiv paper."""

    path: str
    line: int
    label: str

    @property
    def location(self) -> str:
        return format_location(self.path, self.line)


class PaperList(NamedTuple):
    """The distinct papers of some lists, in order, and the entries without one."""

    papers: list[ListedPaper]
    ignored: list[IgnoredEntry]


class _Entry(NamedTuple):
    line: int
    label: str | None
    find_identifiers: Callable[[], list[Identifier]]


class _LineError(Exception):
    """A syntax error. The arguments are the line and the message."""


def read_paper_lists(paths: Iterable[str]) -> PaperList:
    """Return the papers in the files `paths`; `-` is standard input.

    Raises `UsageError` if a file is unreadable, has a syntax error or a damaged id, or lists no
    paper.
    """
    papers: dict[tuple[Identifier, Identifier | None], ListedPaper] = {}
    ignored: list[IgnoredEntry] = []
    for path in dict.fromkeys(paths):
        paper_list = parse_paper_list(_read_text(path), escape_path(path))
        for paper in paper_list.papers:
            papers.setdefault((paper.identifier, paper.source), paper)
        ignored += paper_list.ignored
    return PaperList(list(papers.values()), ignored)


def _read_text(path: str) -> str:
    try:
        with open_input(path) as stream:
            data = stream.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror or error}") from None
    if len(data) > MAX_DOCUMENT_BYTES:
        raise UsageError(f"{path}: a list of papers is limited to {MAX_DOCUMENT_BYTES >> 20} MiB")
    # Identifiers are ASCII, so an undecodable byte can only alter a label.
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()
    if "\0" in text:
        raise UsageError(f"{path} is not a text file: save it as CSV, BibTeX or plain text")
    return text


def parse_paper_list(text: str, path: str) -> PaperList:
    """Return the papers in `text`, the content of `path`. Raises as `read_paper_lists` does."""
    result = PaperList([], [])
    try:
        for line, label, find_identifiers in _split_entries(text):
            try:
                identifiers = find_identifiers()
            except UsageError as error:
                raise _LineError(line, str(error)) from None
            label = label and truncate_text(" ".join(label.split()), 80)
            identifiers.sort(key=lambda identifier: identifier.prefix is None)
            if not identifiers:
                result.ignored.append(IgnoredEntry(path, line, label or "(no title)"))
            elif [identifier.prefix is None for identifier in identifiers] == [False, True]:
                result.papers.append(ListedPaper(identifiers[0], path, line, label, identifiers[1]))
            else:
                result.papers.extend(ListedPaper(paper, path, line, label) for paper in identifiers)
    except _LineError as error:
        raise UsageError(f"{path}:{error.args[0]}: {error.args[1]}") from None
    if not result.papers:
        raise UsageError(f"{path} lists no arXiv paper: expected a plain list, BibTeX or CSV")
    return result


def _split_entries(text: str) -> Iterator[_Entry]:
    lines = ["" if line.startswith("```") else line for line in text.split("\n")]
    if header := _find_csv_header(lines):
        return _split_csv(lines, *header)
    if _BIBTEX_BLOCK.search(text):
        return _split_bibtex(text)
    return _split_plain_list(lines)


def _split_plain_list(lines: list[str]) -> Iterator[_Entry]:
    for line_number, line in enumerate(lines, 1):
        if (line := line.strip()).startswith("{"):
            yield _Entry(line_number, None, partial(_parse_number_output, line))
        elif (line := _COMMENT.sub("", line).strip()).strip(",;"):
            label = None if match_identifier(line, allow_prefix=True) else line
            yield _Entry(line_number, label, partial(find_in_line, line))


def _parse_number_output(line: str) -> list[Identifier]:
    """Return the number and arXiv id in `line`, which `number --format jsonl` wrote."""
    try:
        value = json.loads(line)
        source = Source(**value["canonical_record"]["source"])
        return [parse_identifier(value["pith_number"]), parse_identifier(str(source))]
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise UsageError("JSON is read only as `number --format jsonl` writes it") from None


def _find_csv_header(lines: list[str]) -> tuple[int, str] | None:
    """Return the index and delimiter of the leading line with the most known column names."""
    header, best_count = None, 1
    for index, line in enumerate(lines[:_MAX_HEADER_LINE]):
        if _COMMENT.match(line):
            continue
        if _BIBTEX_BLOCK.match(line) or _ID_DIGITS.search(line):
            break
        for delimiter in "\t;,":
            cells = next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter))
            count = len(KNOWN_FIELDS.intersection(map(normalize_field_name, cells)))
            # A single column is delimited by tabs, so that a decimal comma stays in its cell.
            if count > best_count or (count == best_count and header is None):
                header, best_count = (index, delimiter), count
    return header


def _split_csv(lines: list[str], header_index: int, delimiter: str) -> Iterator[_Entry]:
    rows = _read_csv_rows(lines, header_index, delimiter)
    names = [normalize_field_name(cell) for cell in rows.pop(header_index + 1)]
    if EXPLICIT_ID_FIELDS.isdisjoint(names):
        for index, name in enumerate(names):
            column = (row[index] for row in rows.values() if len(row) > index and row[index])
            if name not in _FIXED_COLUMNS and _is_id_column(list(column)):
                names[index] = "id"
    for line, cells in rows.items():
        if any(cells[len(names) :]):
            raise _LineError(line, f"the row has {len(cells)} cells, and the header {len(names)}")
        fields = list(zip(names, cells, strict=False))
        label = dict(fields).get("title") or " ".join(cells)
        yield _Entry(line, label, partial(find_in_fields, fields))


def _read_csv_rows(lines: list[str], header_index: int, delimiter: str) -> dict[int, list[str]]:
    """Return the non-empty rows from `header_index` on, by their first line number."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    source = (f"{line}\n" for line in lines[header_index:])
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    line = header_index + 1
    try:
        for row in reader:
            # A spreadsheet's text marker and formula both keep an id from becoming a number.
            cells = [re.sub(r"""^'|^="(.*)"$""", r"\1", cell.strip()) for cell in row]
            if not rows:
                rows[line] = cells
                # A title may start with "# ", so such a row is no comment.
                allows_comments = normalize_field_name(cells[0]) != "title"
            elif any(cells) and not (allows_comments and lines[line - 1].startswith("# ")):
                rows[line] = cells
            line = header_index + reader.line_num + 1
    except csv.Error as error:
        raise _LineError(line, f"malformed CSV, check the quotation marks: {error}") from None
    return rows


def _is_id_column(cells: list[str]) -> bool:
    """Return True if at least half of `cells`, and at least one, are identifiers."""
    return 2 * sum(match_identifier(cell) is not None for cell in cells) >= max(len(cells), 1)


def _split_bibtex(text: str) -> Iterator[_Entry]:
    import logging

    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    # Its warnings repeat the errors below, with unescaped text.
    logging.getLogger("bibtexparser").setLevel(logging.ERROR)
    for block in parse_string(_BIBTEX_COMMENTED_LINE.sub("", text)).blocks:
        line = (block.start_line or 0) + 1
        # A block with a duplicate key or field wraps a complete entry.
        while isinstance(block, model.ParsingFailedBlock):
            if block.ignore_error_block is None:
                reason = truncate_text(str(getattr(block.error, "abort_reason", block.error)))
                raise _LineError(line, f"malformed BibTeX entry: {reason.strip()}")
            block = block.ignore_error_block
        if isinstance(block, model.Entry):
            for field in block.fields:
                _reject_merged_field(str(field.value), line)
            # The parser includes a preceding comment line in a field's key.
            fields = [
                (normalize_field_name(field.key.rpartition("\n")[2]), _strip_tex(str(field.value)))
                for field in block.fields
            ]
            yield _Entry(line, block.key, partial(find_in_fields, fields))
        elif isinstance(block, model.ImplicitComment):
            for offset, comment in enumerate(block.comment.split("\n")):
                comment = _COMMENT.sub("", comment.strip())
                if _ID_DIGITS.search(comment) or re.search(r'=\s*[{"]', comment):
                    message = "a field or id is outside any BibTeX entry: check the @ and braces"
                    raise _LineError(line + offset, message)


def _reject_merged_field(value: str, line: int) -> None:
    """Raise `_LineError` for `line` if a comma is missing, so that `value` has another field."""
    for name in _BIBTEX_MERGED_FIELD.findall(value):
        if normalize_field_name(name) in KNOWN_FIELDS:
            raise _LineError(line, f"malformed BibTeX entry: no comma before the field {name}")


def _strip_tex(value: str) -> str:
    """Return `value` on one line, without commands, braces and enclosing quotation marks."""
    value = re.sub(r"\\[a-zA-Z]+|\}\{", " ", value)
    return " ".join(re.sub(r'[{}\\"]', "", value).split())
