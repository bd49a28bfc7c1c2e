"""Compute the canonical record from a row of arXiv's metadata snapshot.

A value is normalized only if the form that arXiv stores is certain. Any other value yields no
number, and a record that differs from it is reported as unchecked, not as a mismatch.
"""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import NamedTuple

from verifier.common.errors import InputError
from verifier.common.findings import Finding, make_finding
from verifier.common.text import ABSENT
from verifier.core.arxiv_categories import (
    CATEGORIES,
    find_canonical_primary,
    list_cross_categories,
    parse_categories,
    resolve_aliases,
)
from verifier.core.backends import get_backend
from verifier.core.identifiers import validate_arxiv_id
from verifier.core.number import Source, format_pith_number, hash_normalized_text
from verifier.core.parser import Json, JsonObject

# The license URLs are those of `arxiv.license` in github.com/arXiv/arxiv-base.
_CREATIVE_COMMONS = "http://creativecommons.org/"
_URLS_BY_LABEL = {
    f"CC {terms} {version}": f"{_CREATIVE_COMMONS}licenses/{terms}/{version}/"
    for version, variants in (("3.0", "by by-nc-sa"), ("4.0", "by by-sa by-nc-sa by-nc-nd"))
    for terms in variants.split()
} | {"CC0 1.0": f"{_CREATIVE_COMMONS}publicdomain/zero/1.0/"}
_LICENSES = frozenset(
    {
        "",
        "http://arxiv.org/licenses/nonexclusive-distrib/1.0/",
        f"{_CREATIVE_COMMONS}licenses/publicdomain/",
        *_URLS_BY_LABEL.values(),
    }
)
# An abstract page links to this URL if the paper has no stored license.
_ASSUMED_LICENSE = "http://arxiv.org/licenses/assumed-1991-2003/"
_URL_AFFIXES = re.compile(r"^(?:https?://)?(?:www\.)?|/(?:license\.html|legalcode|deed\.\w+)?$")
_VERSION = re.compile("v([1-9][0-9]{0,5})")
_TIME_WITH_SECONDS = re.compile(r":\d\d:\d\d|T\d{6}")


class Numbered(NamedTuple):
    """A paper's record and number, computed from its metadata."""

    pith_number: str
    canonical_sha256: str
    canonical_record: JsonObject
    unconfirmed: tuple[str, ...] = ()
    """Always empty: `number_from_arxiv` rejects a row whose number it cannot determine."""

    @property
    def source(self) -> Source:
        return Source(**self.canonical_record["source"])


class ParsedRow(NamedTuple):
    """The canonical record of a row, and the reason for each undetermined `metadata` member."""

    record: JsonObject
    undetermined: dict[str, Finding]

    @property
    def source(self) -> Source:
        return Source(**self.record["source"])


def number_from_arxiv(row: JsonObject) -> Numbered:
    """Return the record and number of the latest version in `row`, a row of arXiv's snapshot.

    Raises `InputError` if `row` is malformed or does not determine the values that arXiv stores.
    """
    return compute_number(parse_row(row))


def compute_number(row: ParsedRow) -> Numbered:
    """Return the number of `row`. Raises `InputError` if a member of its record is undetermined."""
    record, undetermined = row
    if undetermined:
        raise InputError(next(iter(undetermined.values())))
    digest = sha256(get_backend().encode_json(record)).digest()
    return Numbered(format_pith_number(record, digest), digest.hex(), record)


def parse_row(row: Json) -> ParsedRow:
    """Return the normalized record of `row`. Raises `InputError` if `row` is malformed."""
    if not isinstance(row, dict):
        raise InputError(_make_schema_finding("", "an object", row))
    arxiv_id = validate_arxiv_id(_get_text(row, "id"))
    title, abstract = _get_text(row, "title"), _get_text(row, "abstract")
    version, submitted_at = _parse_versions(row.get("versions", ABSENT))
    undetermined: dict[str, Finding] = {}
    primary, cross_categories = _read_categories(row, int(submitted_at[:4]), undetermined)
    for name, text in (("title", title), ("abstract", abstract)):
        if not text.isascii():
            expected = r"arXiv's stored text, with TeX for non-ASCII characters (Tur\'an)"
            character = next(character for character in text if not character.isascii())
            actual = f"{character} (U+{ord(character):04X})"
            undetermined[f"{name}_canon_sha256"] = _make_schema_finding(name, expected, actual)
    record = {
        "source": {"id": arxiv_id, "kind": "arxiv", "version": version},
        "metadata": {
            "license": _read_license(row, undetermined),
            "primary_cat": primary,
            "submitted_at": submitted_at,
            "cross_cats_sorted": cross_categories,
            "title_canon_sha256": hash_normalized_text(title),
            "abstract_canon_sha256": hash_normalized_text(abstract),
        },
        "schema_version": "1.0",
    }
    return ParsedRow(record, undetermined)


def _get_text(row: JsonObject, name: str) -> str:
    value = row.get(name, ABSENT)
    if not isinstance(value, str) or not value or value.isspace():
        raise InputError(_make_schema_finding(name, "text", value))
    return value


def _read_categories(
    row: JsonObject, year: int, undetermined: dict[str, Finding]
) -> tuple[str, list[str]]:
    """Return the primary and cross categories of `row`; add uncertain members to `undetermined`."""
    categories = parse_categories(_get_text(row, "categories"))
    expected = "arXiv's category ids, the primary one first (cs.LG stat.ML)"
    if not categories:
        raise InputError(_make_schema_finding("categories", expected, row["categories"]))
    if not CATEGORIES.issuperset(categories):
        unknown = next(category for category in categories if category not in CATEGORIES)
        reason = _make_schema_finding("categories", expected, unknown)
        undetermined["cross_cats_sorted"] = reason
        if unknown == categories[0]:
            undetermined["primary_cat"] = reason
    elif canonical := find_canonical_primary(categories, year):
        expected = f"in arXiv's order, which has {canonical} before its alias"
        reason = _make_schema_finding("categories", expected, row["categories"])
        undetermined["primary_cat"] = reason
    return categories[0], list_cross_categories(categories, year)


def _read_license(row: JsonObject, undetermined: dict[str, Finding]) -> str:
    """Return the license URL of `row`; add `license` to `undetermined` if absent or unknown."""
    value = row.get("license", ABSENT)
    if value is not ABSENT and not isinstance(value, str | None):
        raise InputError(_make_schema_finding("license", "text or null", value))
    url = normalize_license(value) if isinstance(value, str) else ""
    if value is ABSENT or url not in _LICENSES:
        expected = (
            "the URL of a license that arXiv offers (http://creativecommons.org/licenses/by/4.0/), "
            "or empty if the paper has none"
        )
        undetermined["license"] = _make_schema_finding("license", expected, value)
    return url


def _build_lookup_key(text: str) -> str:
    return "-".join(_URL_AFFIXES.sub("", text.lower()).split())


_URLS_BY_KEY = {
    _build_lookup_key(text): url
    for text, url in ({url: url for url in _LICENSES} | _URLS_BY_LABEL).items()
} | {_build_lookup_key(_ASSUMED_LICENSE): ""}


def normalize_license(text: str) -> str:
    """Return the member of `_LICENSES` that the URL, label or SPDX id `text` names, else `text`."""
    if text in _LICENSES:
        return text
    key = _build_lookup_key(text.strip())
    # "http://" has the key of the empty string, but does not state that there is no license.
    return _URLS_BY_KEY.get(key, text) if key or text.isspace() else text


def _parse_versions(versions: Json) -> tuple[int, str]:
    """Return the highest version number in `versions`, and the UTC timestamp of version 1."""
    try:
        by_number = {int(_VERSION.fullmatch(entry["version"])[1]): entry for entry in versions}  # type: ignore[index]
        created = by_number[1]["created"]
    except TypeError, KeyError:
        expected = 'a list that has {"version": "v1", "created": TIME}'
        raise InputError(_make_schema_finding("versions", expected, versions)) from None
    try:
        is_iso = created[:4].isdigit()
        time = datetime.fromisoformat(created) if is_iso else parsedate_to_datetime(created)
        if time.tzinfo and _TIME_WITH_SECONDS.search(created):
            return max(by_number), time.astimezone(UTC).isoformat(timespec="seconds")[:-6] + "Z"
    except TypeError, KeyError, AttributeError, ValueError, OverflowError:
        pass
    message = (
        "version 1 needs a time to the second with its zone, "
        "such as Sun, 22 Jun 2025 10:21:49 GMT or 2025-06-22T10:21:49Z"
    )
    raise InputError(make_finding("schema.invalid", message, "/versions", actual=created))


def _make_schema_finding(name: str, expected: str, actual: Json) -> Finding:
    message = f"the {name or 'row'} must be {expected}"
    return make_finding("schema.invalid", message, name and f"/{name}", actual=actual)


def compare_record_metadata(record: JsonObject, row: ParsedRow, pointer: str) -> list[Finding]:
    """Return a finding for each `metadata` member of `record` (at `pointer`) that differs.

    The code is `record.arxiv-unchecked` if `row` does not determine the member, or if the values
    are equivalent. Otherwise it is `record.arxiv-mismatch`.
    """
    findings = []
    actual_metadata, expected_metadata = record["metadata"], row.record["metadata"]
    for name, expected in expected_metadata.items():
        actual = actual_metadata[name] or "" if name == "license" else actual_metadata[name]
        if actual == expected:
            continue
        code, message = "record.arxiv-unchecked", f"{name} differs from arXiv's metadata"
        if reason := row.undetermined.get(name):
            message += f", whose row cannot confirm it ({reason.message})"
        elif _is_equivalent(name, actual_metadata, expected_metadata):
            message += ", but only by an alias"
        else:
            code = "record.arxiv-mismatch"
        member_pointer = f"{pointer}/metadata/{name}"
        findings.append(
            make_finding(code, message, member_pointer, expected=expected, actual=actual)
        )
    return findings


def _is_equivalent(name: str, actual: JsonObject, expected: JsonObject) -> bool:
    """Return True if member `name` of `actual` and `expected` differs only by aliases."""
    if name == "license":
        return bool(normalize_license(actual[name] or "") == expected[name])
    if name == "primary_cat":
        return resolve_aliases([actual[name]]) == resolve_aliases([expected[name]])
    if name == "cross_cats_sorted" and actual[name] == sorted(actual[name]):
        return _resolve_cross_categories(actual) == _resolve_cross_categories(expected)
    return False


def _resolve_cross_categories(metadata: JsonObject) -> set[str]:
    primary = resolve_aliases([metadata["primary_cat"]])
    return resolve_aliases(metadata["cross_cats_sorted"]) - primary
