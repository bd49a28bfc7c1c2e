"""The members of a snapshot in a view, each with its signature coverage."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifier.common.text import build_pointer, truncate_text
from verifier.core.canonical import omit_members
from verifier.core.parser import JsonObject
from verifier.core.report import Report
from verifier.documents.identity import PAPER_TO_METADATA
from verifier.render.view_model import (
    MAX_ENTRIES,
    Coverage,
    Entry,
    Field,
    Section,
    Status,
    flatten_value,
    make_entry,
    make_section,
)

_LEADING_PAPER_MEMBERS = ("title", "authors_text", "abstract_excerpt", "headline")


class Snapshot(NamedTuple):
    """Members in the layout of a snapshot. `heading` tells conflicting snapshots apart."""

    members: JsonObject
    coverage: Coverage
    unauthenticated: frozenset[str] = frozenset()
    """The pointers of the unsigned members, truncated to two names."""
    partly_unsigned: frozenset[str] = frozenset()
    """The pointers of the top-level members that contain one of `unauthenticated`."""
    heading: str = ""

    def get_coverage(self, *path: str) -> Coverage:
        """Return the coverage of the member at `path`, which has one or two names."""
        pointers = build_pointer(path[:1]), build_pointer(path)
        if pointers[1] in self.partly_unsigned or not self.unauthenticated.isdisjoint(pointers):
            return "unsigned"
        return self.coverage

    def make_entry(self, name: str, fields: Iterable[Field], heading: str = "") -> Entry:
        """Return an entry of the member `name`, with `fields` and `heading`."""
        heading = ", ".join(filter(None, (heading, self.heading)))
        status: Status | None = "conflicting" if self.heading else None
        return make_entry(heading, self.get_coverage(name), fields, status)


def get_base_coverage(report: Report) -> Coverage:
    """Return the coverage of the content of `report` that has no mark of its own."""
    return "signed" if report.verdict == "verified" else "unsigned"


def build_paper(
    report: Report, record: JsonObject | None, snapshots: list[Snapshot], facts: JsonObject
) -> Section:
    """Return the `paper` members of `snapshots`, then the identity, `record` and `facts`."""
    coverage = get_base_coverage(report)
    identity = {"source": report.source and str(report.source), "pith_number": report.pith_number}
    if record:
        identity |= {name: record["metadata"][key] for name, key in PAPER_TO_METADATA.items()}
    entries = [
        snapshot.make_entry("paper", _list_paper_fields(report, snapshot, identity))
        for snapshot in snapshots
    ]
    entries.append(make_entry("", coverage, flatten_value(identity | facts, coverage)))
    return make_section("paper", "Paper", entries)


def _list_paper_fields(report: Report, snapshot: Snapshot, shown: JsonObject) -> Iterator[Field]:
    paper = snapshot.members.get("paper", {})
    for name, value in (
        dict.fromkeys(_LEADING_PAPER_MEMBERS) | omit_members(paper, *shown)
    ).items():
        coverage = snapshot.get_coverage("paper", name)
        is_unconfirmed = name == "title" and " ".join(str(value).split()) != report.title
        field_name = "unconfirmed_title" if is_unconfirmed else truncate_text(name)
        yield from flatten_value(value, coverage, field_name)


def list_entries(
    snapshot: Snapshot, name: str, list_name: str, heading: str = ""
) -> Iterator[Entry]:
    """Yield the member `name` of `snapshot` under `heading`, then each item of its `list_name`."""
    value, coverage, items = snapshot.members.get(name), snapshot.get_coverage(name), []
    if isinstance(value, dict):
        value = omit_members(value, "snapshot_sha256")
        if list_name and isinstance(value.get(list_name), list):
            items = value.pop(list_name)
        has_count = not {"count", "evidence_count"}.isdisjoint(value)
        if has_count and not items and all(member == 0 for member in value.values()):
            return
    entry = snapshot.make_entry(name, flatten_value(value, coverage), heading)
    if entry.fields:
        yield entry
    for number, item in enumerate(items, 1):
        # A section only counts the entries after its limit.
        fields = flatten_value(item if number <= MAX_ENTRIES else None, coverage)
        yield snapshot.make_entry(name, fields, f"Item {number}")
