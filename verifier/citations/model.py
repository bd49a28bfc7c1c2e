"""The parsed content of a ledger page, and findings about it. Equality ignores `line`."""

from dataclasses import dataclass, field, fields
from datetime import date
from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple, Protocol

from verifier.common.codes import CODES
from verifier.common.findings import Finding
from verifier.common.text import truncate_text
from verifier.core.number import Source

type Direction = Literal["outbound", "inbound"]
type Standing = Literal["no-event", "unavailable", "unknown"]

STATES = (
    "verified exact",
    "verified fuzzy",
    "unresolved",
    "parse uncertain",
    "malformed identifier",
    "metadata mismatch",
)
PLACEHOLDER = "an unresolved cited work"
PLACEHOLDER_TITLE = "Unresolved cited work"
NO_LINK = "no resolver link"
LINKED_METHODS = ("raw_fallback", "local_arxiv", "arxiv_id")


class _Picklable:
    """A dataclass that is pickled as constructor arguments, which is faster than the default."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        dataclass_type: type = type(self)
        return dataclass_type, _make_field_getter(dataclass_type)(self)


@cache
def _make_field_getter(dataclass_type: type) -> attrgetter[tuple[object, ...]]:
    return attrgetter(*(member.name for member in fields(dataclass_type)))


@dataclass(slots=True)
class Observation(_Picklable):
    """One citation. Timestamps keep the page's encoding."""

    id: str
    direction: Direction
    label: str
    """The label of the cited or citing work."""
    titles: str
    """The citing and the cited title, joined by a space."""
    reference: int
    """The position in the citing paper's bibliography."""
    state: str
    method: str
    observed: str
    standing: Standing
    standing_text: str
    standing_as_of: str | None
    """The time of the check that found no event."""
    line: int = field(default=0, compare=False)

    @property
    def is_placeholder(self) -> bool:
        """True if `label` is the placeholder for an unidentified work."""
        return self.label.lower() == PLACEHOLDER

    @property
    def is_verified(self) -> bool:
        """True if `state` is `verified exact` or `verified fuzzy`."""
        return self.state.startswith("verified")


@dataclass(slots=True)
class Coverage(_Picklable):
    name: str
    measured: int
    total: int
    sources: list[str]
    observed: str | None
    line: int = field(default=0, compare=False)


class CoverageVector(NamedTuple):
    resolution: Coverage
    standing: Coverage
    inbound: Coverage
    external: Coverage


@dataclass(slots=True)
class Summary(_Picklable):
    """The page's opening sentence."""

    as_of: date
    shown: int
    total: int
    inbound: int
    paper_id: str
    line: int = field(default=0, compare=False)


@dataclass(slots=True)
class Subject(_Picklable):
    title: str
    source: Source
    line: int = field(default=0, compare=False)


@dataclass(slots=True)
class Tally(_Picklable):
    state: str
    count: int
    line: int = field(default=0, compare=False)


@dataclass(slots=True)
class Resolution(_Picklable):
    """The section "Reference resolution"."""

    shown: int
    total: int
    tallies: list[Tally]
    line: int = field(default=0, compare=False)


@dataclass(slots=True)
class Ledger(_Picklable):
    subject: Subject
    summary: Summary
    coverage: CoverageVector
    resolution: Resolution
    external: list[str]
    """The lines of the external measurements; empty if none is stored."""
    outbound: list[Observation]
    inbound: list[Observation]
    remarks: list[str]
    """Sentences that precede a list of observations, or replace an empty list."""

    @property
    def observations(self) -> list[Observation]:
        """The outbound observations, then the inbound ones."""
        return self.outbound + self.inbound

    def is_capped(self, direction: Direction) -> bool:
        """Return True if the page states that its `direction` list is partial."""
        if direction == "outbound":
            return self.summary.shown < self.summary.total
        claim = self.coverage.inbound
        return max(claim.measured, len(self.inbound)) < claim.total


class ObservationLocation(Protocol):
    """The members of an observation that a finding refers to."""

    @property
    def id(self) -> str: ...
    @property
    def line(self) -> int: ...


def abbreviate_id(observation_id: str) -> str:
    """Return the first group of the UUID `observation_id`."""
    return observation_id[:8]


def format_message_prefix(observation: ObservationLocation) -> str:
    """Return the text that starts the message of each finding about `observation`."""
    return f"observation {abbreviate_id(observation.id)}: "


def make_observation_finding(
    observation: ObservationLocation,
    code: str,
    message: str,
    expected: str | None = None,
    actual: str | None = None,
) -> Finding:
    """Return a finding with `code` and `message` at the first line of `observation`.

    `expected` and `actual` are truncated; `message` is not.
    """
    values = (expected and truncate_text(expected), actual and truncate_text(actual))
    message = format_message_prefix(observation) + message
    return Finding(code, CODES[code].severity, message, None, observation.line, *values)
