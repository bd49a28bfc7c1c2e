"""The types of a document's view, and the reduction of any JSON value to bounded fields.

Text is truncated but not escaped: each format escapes it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Literal

from verifier.common.findings import Finding
from verifier.common.text import format_value, truncate_text
from verifier.core.parser import Json, JsonObject
from verifier.core.report import Report

type Coverage = Literal["signed", "cosigned", "unsigned"]
type Status = Literal["earlier", "superseded", "rescinded", "rescission", "conflicting"]

COVERAGE_LABELS: dict[Coverage, str] = {
    "signed": "",
    "cosigned": "cosigned, not by a trusted key",
    "unsigned": "not signed",
}
MAX_ENTRIES = 100
MAX_FIELDS = 40
MAX_TEXT_LENGTH = 4000
_MAX_DEPTH = 4
_MAX_NAME_LENGTH = 80
_MAX_JOINED_ITEMS = 20
_LABELS = {
    "abstract_excerpt": "Abstract excerpt",
    "authors_text": "Authors",
    "cross_cats": "Other categories",
    "detected_arxiv_id": "Detected arXiv id",
    "detected_doi": "Detected DOI",
    "primary_cat": "Category",
    "ref_index": "Reference",
}


@dataclass(frozen=True, slots=True)
class Field:
    """One value as text. `name` is its dotted path in the document's own member names."""

    name: str
    label: str
    value: str
    coverage: Coverage


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a section. `coverage` applies to `heading`, which may be empty."""

    heading: str
    coverage: Coverage
    fields: list[Field]
    omitted_field_count: int = 0
    status: Status | None = None
    """Why the entry is not a current statement; None if nothing in the document replaces it."""
    is_critical: bool = False


@dataclass(frozen=True, slots=True)
class Section:
    """A list of entries under `title`. `note` is built-in text."""

    id: str
    title: str
    entries: list[Entry]
    omitted_entry_count: int = 0
    note: str = ""


@dataclass(frozen=True, slots=True)
class DocumentView:
    """What `show` presents of one document. A failed one has no `title` and no `sections`."""

    report: Report
    stopped_by: list[str]
    meaning: str
    findings: list[Finding]
    title: str | None = None
    """Set only if a signed record confirms it."""
    sections: list[Section] = field(default_factory=list)

    def to_dict(self) -> JsonObject:
        """Return an entry of `documents` in `schemas/show.schema.json`."""
        report = self.report
        is_verified = report.verdict == "verified"
        return {
            "input": report.name,
            "sha256": report.sha256,
            "kind": report.kind,
            "verdict": report.verdict,
            "passed": not self.stopped_by,
            "stopped_by": self.stopped_by,
            "meaning": self.meaning,
            "signed_by": list(report.signed_by),
            "title": self.title,
            "source": str(report.source) if is_verified and report.source else None,
            "pith_number": report.pith_number if is_verified else None,
            "findings": [finding.to_dict() for finding in self.findings],
            "sections": [asdict(section) for section in self.sections],
        }


def make_section(section_id: str, title: str, entries: Iterable[Entry], note: str = "") -> Section:
    """Return the section `section_id` with `title`, `note` and the first non-empty `entries`."""
    remaining = (entry for entry in entries if entry.heading or entry.fields)
    shown = list(islice(remaining, MAX_ENTRIES))
    return Section(section_id, title, shown, sum(1 for _ in remaining), note)


def make_entry(
    heading: str,
    coverage: Coverage,
    fields: Iterable[Field],
    status: Status | None = None,
    *,
    is_critical: bool = False,
) -> Entry:
    """Return an entry with the first of `fields`. See `Entry` for the other parameters."""
    remaining = iter(fields)
    shown = list(islice(remaining, MAX_FIELDS))
    omitted_count = sum(1 for _ in remaining)
    return Entry(truncate_text(heading), coverage, shown, omitted_count, status, is_critical)


def flatten_value(value: Json, coverage: Coverage, *path: str) -> Iterator[Field]:
    """Yield a field with `coverage` for each non-empty leaf of the JSON `value` at `path`."""
    if value in (None, "", [], {}):
        return
    if isinstance(value, list) and _is_short_text_list(value):
        value = ", ".join(value)
    if isinstance(value, dict | list) and len(path) < _MAX_DEPTH:
        for name, member in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from flatten_value(member, coverage, *path, str(name)[:_MAX_NAME_LENGTH])
        return
    text = truncate_text(value, MAX_TEXT_LENGTH) if isinstance(value, str) else format_value(value)
    label = " / ".join(_LABELS.get(name, name.replace("_", " ")) for name in path) or "value"
    yield Field(".".join(path), label[0].upper() + label[1:], text, coverage)


def _is_short_text_list(items: list[Json]) -> bool:
    return len(items) <= _MAX_JOINED_ITEMS and all(
        isinstance(item, str) and item and " " not in item and "," not in item for item in items
    )
