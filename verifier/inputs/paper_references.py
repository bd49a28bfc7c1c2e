"""Find the papers that one line, BibTeX entry or CSV row refers to.

A bare id counts only in a field for ids, so a part of a DOI or a page range is never a paper.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from verifier.common.errors import UsageError
from verifier.common.text import truncate_text
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.number import SUFFIX_LENGTH

type Fields = list[tuple[str, str]]
"""Names, as `normalize_field_name` returns them, and values. A name may repeat."""

EXPLICIT_ID_FIELDS = frozenset(
    ("arxiv", "arxivid", "arxivids", "arxividentifier", "arxivnumber", "arxivno", "pithnumber")
)
ID_FIELDS = EXPLICIT_ID_FIELDS | {"eprint", "id", "ids", "identifier", "paper", "paperid"}
LINK_FIELDS = frozenset(("doi", "url", "urls", "link", "pdf", "arxivurl", "arxivlink", "archiveid"))
# In order of precedence. A note may cite other papers, so it is the last resort.
_CITATION_FIELDS = frozenset(
    (
        *("journal", "journaltitle", "publication", "publicationtitle", "booktitle", "source"),
        *("volume", "number", "pages", "eid", "howpublished", "publisher", "citation", "reference"),
    )
)
_NOTE_FIELDS = frozenset(("note", "extra"))
KNOWN_FIELDS = ID_FIELDS | LINK_FIELDS | _CITATION_FIELDS | _NOTE_FIELDS | {"title"}

_MAX_IDENTIFIER_LENGTH = 2000
# Also matches invalid ids, so that they are reported.
_LOOSE_ID = r"(?:\d{3,4}\.\d+|[a-z-]{2,16}(?:\.[a-z-]{2,16})?/\d{7,})(?:v\d+)?"
_REFERENCE = re.compile(
    r"(?:\barxiv(?:\.org/(?:abs|pdf|html)/|\.|(?:\s(?:preprint|e-prints?))?[\s:,~]{0,4})|^abs/)"
    rf"({_LOOSE_ID})",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"(\d{3,4})[.,](\d{1,5})")
_SEPARATORS = re.compile(r"""[\s,;|"'`<>()\[\]]+""")


def normalize_field_name(name: str) -> str:
    """Return `name` in lower case, without spaces and the separators `_`, `-` and `.`."""
    return re.sub(r"[\s_.-]", "", name).lower()


def match_identifier(text: str, *, allow_prefix: bool = False) -> Identifier | None:
    """Return the identifier that is all of `text`, or None.

    A bare prefix of a number looks like a word or a citation key, so it needs `allow_prefix`.
    """
    if len(text) <= _MAX_IDENTIFIER_LENGTH:
        with suppress(UsageError):
            identifier = parse_identifier(text)
            is_word = text.isalnum() and not (len(text) == SUFFIX_LENGTH and text.isupper())
            return identifier if allow_prefix or not is_word else None
    return None


def find_in_line(line: str) -> list[Identifier]:
    """Return the papers in `line` of a plain list. Raises `UsageError` for a damaged id."""
    if identifier := match_identifier(line.strip('",; \t'), allow_prefix=True):
        return [identifier]
    _reject_damaged_id(re.split(r"[;\s]", line)[0].strip('"'))
    identifiers = _find_in_text(line)
    is_link = re.match(r"(?i)https?://|www\.|doi:|10\.\d+/|isbn|pmid", line)
    if not (identifiers or is_link) and re.fullmatch(r"\S+", line) and re.search(r"\d", line):
        return [parse_identifier(truncate_text(line))]
    return identifiers


def find_in_fields(fields: Fields) -> list[Identifier]:
    """Return the papers in the `fields` of one entry. Raises `UsageError` for a damaged id."""
    values = {name: value for name, value in fields if value}
    archive = (values.get("eprinttype") or values.get("archiveprefix") or "").lower()
    archive = archive.removesuffix(".org")
    identifiers: list[Identifier] = []
    for name, value in fields:
        if name in LINK_FIELDS:
            identifiers += _find_references(value)
        elif name in ID_FIELDS and (name != "eprint" or not archive or archive == "arxiv"):
            is_explicit = name in EXPLICIT_ID_FIELDS or (name, archive) == ("eprint", "arxiv")
            identifiers += _find_in_id_field(name, value, is_explicit)
    for names in (_CITATION_FIELDS, _NOTE_FIELDS):
        if not identifiers:
            for name, value in fields:
                identifiers += _find_references(value) if name in names else ()
    if version := re.fullmatch(r"[vV]?([1-9]\d{0,2})", values.get("version", "")):
        identifiers = [
            paper._replace(version=paper.version or int(version[1])) if paper.arxiv_id else paper
            for paper in identifiers
        ]
    return _merge_identifiers(identifiers)


def _find_in_id_field(name: str, value: str, is_explicit: bool) -> list[Identifier]:
    """Return the papers in `value`. If `is_explicit`, a value with a digit must have one."""
    if identifier := match_identifier(value, allow_prefix=name == "pithnumber"):
        return [identifier]
    _reject_damaged_id(value)
    identifiers = _find_in_text(value)
    if is_explicit and not identifiers and re.search(r"\d", value) and "://" not in value:
        raise UsageError(
            f"{name} is {truncate_text(value)!r}, which is not a valid identifier; "
            "if a spreadsheet converted it, format the column as text and enter it again"
        )
    return identifiers


def _find_in_text(text: str) -> list[Identifier]:
    """Return the papers that `text` refers to, including by a bare id."""
    identifiers = list(_find_references(text))
    for word in _SEPARATORS.split(text):
        word = word.strip(".:*")
        if identifier := match_identifier(word):
            identifiers.append(identifier)
        elif re.fullmatch(r"(?i)\d{3,4}\.\d{3,}(v\d+)?|pith:\S+", word):
            _reject_damaged_id(word)
            identifiers.append(parse_identifier(truncate_text(word)))
    return _merge_identifiers(identifiers)


def _find_references(text: str) -> Iterator[Identifier]:
    """Yield the papers that `text` marks as arXiv's or Pith's, by a label, DOI or URL."""
    if ":" in text and (identifier := match_identifier(text)):
        yield identifier
        return
    for match in _REFERENCE.finditer(text):
        yield parse_identifier(truncate_text(match[1]))


def _reject_damaged_id(text: str) -> None:
    """Raise `UsageError` if `text` is an id that a spreadsheet converted to a number."""
    if (match := _DECIMAL.fullmatch(text)) and not match_identifier(text):
        month = match[1].zfill(4)
        original = f"{month}.{match[2].ljust(5 if month >= '1501' else 4, '0')}"
        if match_identifier(original):
            raise UsageError(
                f"{text!r} is not an arXiv id: a spreadsheet may have read {original} as a number; "
                "format the column as text and enter the id again"
            )


def _merge_identifiers(identifiers: Iterable[Identifier]) -> list[Identifier]:
    """Return the distinct `identifiers`, without a versionless id that also has a version."""
    distinct = dict.fromkeys(identifiers)
    versioned_ids = {paper.arxiv_id for paper in distinct if paper.version}
    return [paper for paper in distinct if paper.version or paper.arxiv_id not in versioned_ids]
