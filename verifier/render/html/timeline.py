"""A bundle's events in chronological order, and equivocating events side by side.

Validity, supersession and equivocation come from the audit; nothing is verified or replayed here.
"""

from collections.abc import Iterator, Mapping
from math import inf
from operator import itemgetter
from typing import NamedTuple

from verifier.common.findings import Finding
from verifier.common.text import ABSENT, format_value
from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import EVENT_UNHASHED_MEMBERS, omit_members
from verifier.core.differences import Difference, find_differences
from verifier.core.merge import RECORD_CREATED, Equivocation
from verifier.core.parser import Json, JsonObject
from verifier.documents.result import BundleContents
from verifier.render.wording import format_codes

_MAX_EVENTS = 100
_MAX_EQUIVOCATIONS = 20
_MAX_COMPARED_EVENTS = 3


class TimelineEntry(NamedTuple):
    """One event. The members of an invalid event are only its claims."""

    instant: float
    created_at: str
    type: str
    target: str
    id: str
    key: str = ""
    is_superseded: bool = False
    equivocation_number: int = 0
    """The 1-based number of its equivocation; 0 if it has none."""
    error_codes: str | None = None
    """None if the event is valid."""


class EquivocationView(NamedTuple):
    """One event of an equivocation, compared with some of the events that differ from it."""

    key: str
    event_count: int
    is_conflict: bool
    event: JsonObject
    comparisons: list[tuple[JsonObject, list[Difference]]]


def build_timeline(contents: BundleContents) -> dict[str, object]:
    """Return the template values for the events and equivocations in `contents`."""
    groups = sorted(contents.merged.equivocations, key=lambda group: group.conflict is None)
    entries = [*_build_valid_entries(contents, groups)]
    entries += (_build_invalid_entry(*invalid) for invalid in contents.invalid)
    # Truncation keeps invalid events first, then equivocating ones.
    entries.sort(key=lambda entry: (entry.error_codes is None, entry.equivocation_number or inf))
    shown = entries[:_MAX_EVENTS]
    views = [_build_group_view(group, contents.documents) for group in groups[:_MAX_EQUIVOCATIONS]]
    return {
        "timeline": sorted(shown, key=lambda entry: (entry.instant, entry.type != RECORD_CREATED)),
        "omitted_event_count": len(entries) - len(shown),
        "equivocations": views,
        "omitted_equivocation_count": len(groups) - len(views),
    }


def build_proof_view(proof: JsonObject, key: str) -> EquivocationView:
    """Return the two events of the verified `proof`; `key` is their signer's fingerprint."""
    left, right = sorted(proof["events"], key=itemgetter("event_id"))
    return EquivocationView(key, 2, True, left, [(right, _compare_events(left, right))])


def _build_valid_entries(
    contents: BundleContents, groups: list[Equivocation]
) -> Iterator[TimelineEntry]:
    numbers = {event.id: number for number, group in enumerate(groups, 1) for event in group.events}
    applied_ids = {event.id for event in contents.merged.applied}
    for event in contents.merged.valid:
        fields = event.instant, event.created_at, event.type, event.target, event.id, event.key
        yield TimelineEntry(*fields, event.id not in applied_ids, numbers.get(event.id, 0))


def _build_invalid_entry(document: Json, errors: list[Finding]) -> TimelineEntry:
    members = document if isinstance(document, dict) else {}
    created_at, event_type, target, event_id = (
        format_value(members.get(name, ABSENT), bare=True)
        for name in ("created_at", "event_type", "target", "event_id")
    )
    try:
        instant: float = parse_timestamp(created_at)
    except ValueError:
        instant, created_at = inf, "no valid time"
    codes = format_codes(errors)
    return TimelineEntry(instant, created_at, event_type, target, event_id, error_codes=codes)


def _build_group_view(group: Equivocation, documents: Mapping[str, JsonObject]) -> EquivocationView:
    first, *rest = dict.fromkeys([*(group.conflict or ()), *group.events])
    left = documents[first.id]
    differing = [documents[item.id] for item in rest if item.payload_digest != first.payload_digest]
    pairs = [(right, _compare_events(left, right)) for right in differing[:_MAX_COMPARED_EVENTS]]
    return EquivocationView(first.key, len(group.events), bool(group.conflict), left, pairs)


def _compare_events(left: JsonObject, right: JsonObject) -> list[Difference]:
    omitted = ("created_at", *EVENT_UNHASHED_MEMBERS)  # The column heading shows the time.
    return list(find_differences(omit_members(left, *omitted), omit_members(right, *omitted)))
