"""Parse paper identifiers: Pith Numbers, arXiv ids, DOIs and URLs."""

import re
from functools import lru_cache
from typing import NamedTuple

from verifier.common.errors import InputError, UsageError
from verifier.common.findings import make_finding
from verifier.core.number import ARXIV_DOI, SHORT_LENGTH, SUFFIX_LENGTH, Source, get_number_suffix

_NUMBER = (
    rf"(?:pith:)?(?:(?P<year>\d{{4}}):)?(?P<prefix>[a-z2-7]{{{SHORT_LENGTH},{SUFFIX_LENGTH}}})"
)
# Matches invalid ids too (month 13, v0), so that a path with one is checked and not ignored.
ARXIV_ID = r"(?P<arxiv_id>\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z-]+)?/\d{7})(?:v(?P<version>\d{1,6}))?"
_ARXIV = f"(?:arxiv: ?)?{ARXIV_ID}"
_NAME = f"(?:{_NUMBER}|{_ARXIV})"
_HOST = r"(?:https?://)?(?:[a-z]+\.)?"
_PATTERNS = (
    _NAME,
    # A citation, or the margin stamp of a PDF: arXiv:2506.17974v1 [cs.LG] 22 Jun 2025
    rf"{_ARXIV}\s*\[[a-z.-]+\](?:\s+\d\d? [a-z]{{3}} \d{{4}})?",
    rf"oai:arxiv\.org:{ARXIV_ID}",
    rf"(?:doi: ?|{_HOST}doi\.org/)?{re.escape(ARXIV_DOI)}{_ARXIV}/?",
    rf"{_HOST}arxiv\.org/(?:abs|pdf|html|src|format|e-print)/{_ARXIV}(?:\.pdf)?/?(?:[?#].*)?",
    rf"(?:{_HOST}pith\.science|https?://[^?#]+?)(?:/\.well-known)?/(?:pith|paper)/{_NAME}"
    r"(?:\.json)?(?:[/?#].*)?",
    rf"{_HOST}pith\.science/p/{_NAME}(?:[/?#].*)?",
    rf"(?:{_HOST}pith\.science|https?://[^?#]+?)/api/pith-number/{_NUMBER}(?:[/?#].*)?",
)
_FLAGS = re.ASCII | re.IGNORECASE
_YEAR_MONTH = r"\d\d(?:0[1-9]|1[0-2])"
_NEW_STYLE_ID = rf"{_YEAR_MONTH}\.\d{{4,5}}"
_OLD_STYLE_ID = rf"([a-z-]+)(?:\.[a-z-]+)?/({_YEAR_MONTH})\d{{3}}"


class Identifier(NamedTuple):
    """A Pith Number or a prefix of one, or an arXiv id."""

    prefix: str | None = None
    year: str | None = None
    arxiv_id: str | None = None
    version: int | None = None

    def matches(self, number: str | None, source: Source | None) -> bool:
        """Return True if this identifier matches the Pith Number `number` or `source`."""
        if self.prefix is not None:
            return (
                number is not None
                and get_number_suffix(number).startswith(self.prefix)
                and self.year in (None, number.split(":")[1])
            )
        return (
            source is not None
            and source.kind == "arxiv"
            and normalize_arxiv_id(source.id) == self.arxiv_id
            and self.version in (None, source.version)
        )

    def __str__(self) -> str:
        if self.prefix is None:
            return str(Source("arxiv", str(self.arxiv_id), self.version))
        return ":".join(filter(None, ("pith", self.year, self.prefix)))


@lru_cache(maxsize=64)
def parse_identifier(text: str) -> Identifier:
    """Parse `text`: a number or prefix, an arXiv id, citation, OAI id or DOI, or a URL.

    Letter case is ignored. Raises `UsageError` if `text` matches no pattern, or has an arXiv id
    or version that cannot exist.
    """
    from urllib.parse import unquote

    for pattern in _PATTERNS:
        if match := re.fullmatch(pattern, unquote(text.strip()), _FLAGS):
            return _validate_identifier(build_identifier(match), text)
    raise UsageError(
        f"{text!r} names no paper: give a Pith Number, {SHORT_LENGTH} or more of its last "
        f"{SUFFIX_LENGTH} characters from their start, an arXiv id or DOI, or a Pith or arXiv URL"
    )


def _validate_identifier(identifier: Identifier, text: str) -> Identifier:
    if identifier.version == 0:
        raise UsageError(f"{text!r} is not an arXiv id: versions start at v1")
    if identifier.arxiv_id is not None:
        try:
            validate_arxiv_id(identifier.arxiv_id)
        except InputError as error:
            raise UsageError(error.finding.message) from None
    return identifier


def validate_arxiv_id(text: str) -> str:
    """Return the versionless id `text` as arXiv stores it. Raises `InputError` if it is invalid."""
    if re.fullmatch(_NEW_STYLE_ID, text, _FLAGS) and text >= "0704":
        digit_count = 5 if text >= "1501" else 4
        if len(text) == len("YYMM.") + digit_count:
            return text
        # Padding would be a guess: a spreadsheet turns 2506.17970 into 2506.1797.
        expected = f"{text[:5]} and {digit_count} digits, with any leading and trailing zeros"
    else:
        from verifier.core.arxiv_categories import ARCHIVES

        match = re.fullmatch(_OLD_STYLE_ID, text, _FLAGS)
        if match and match[1].lower() in ARCHIVES and not "0704" <= match[2] < "9101":
            return normalize_arxiv_id(text)
        expected = (
            "a bare arXiv id: YYMM.NNNNN since April 2007 (2506.17974), "
            "or archive/YYMMNNN before (hep-th/9912144)"
        )
    message = f"the id must be {expected}"
    raise InputError(make_finding("schema.invalid", message, "/id", actual=text))


def normalize_arxiv_id(arxiv_id: str) -> str:
    """Return `arxiv_id` in lower case, without the subject class of math.AG/0601001."""
    archive, slash, digits = arxiv_id.lower().partition("/")
    return f"{archive.partition('.')[0]}/{digits}" if slash else archive


def build_identifier(match: re.Match[str]) -> Identifier:
    """Return the identifier in the named groups of `match`."""
    parts = match.groupdict()
    if parts.get("prefix"):
        return Identifier(prefix=parts["prefix"].upper(), year=parts["year"])
    version = int(parts["version"]) if parts["version"] else None
    return Identifier(arxiv_id=normalize_arxiv_id(parts["arxiv_id"]), version=version)
