"""Invariants of a genuine page. A violation is an error, or a warning if the rule is unknown."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from verifier.citations.model import (
    LINKED_METHODS,
    NO_LINK,
    PLACEHOLDER_TITLE,
    Direction,
    Ledger,
    Observation,
    make_observation_finding,
)
from verifier.common.findings import Finding, make_finding
from verifier.common.timestamps import parse_timestamp

_MISMATCH = "citation.count-mismatch"
_UNCONFIRMED = "citation.count-unconfirmed"


class _Claim(NamedTuple):
    """A count that the page states."""

    name: str
    value: int
    line: int


class _Bound(NamedTuple):
    """A value that a claim is compared with."""

    name: str
    value: int


def check_invariants(ledger: Ledger) -> Iterator[Finding]:
    """Yield a finding for each count, id, label or standing line that contradicts `ledger`."""
    yield from _check_outbound_counts(ledger)
    yield from _check_tallies(ledger)
    yield from _check_inbound_counts(ledger)
    yield from _check_standing_counts(ledger)
    yield from _check_external_counts(ledger)
    yield from _check_paper_ids(ledger)
    yield from _check_unique_ids(ledger)
    yield from _check_section(ledger.outbound, "outbound", ledger.subject.title)
    yield from _check_section(ledger.inbound, "inbound", ledger.subject.title)
    yield from _check_standing_lines(ledger)


def _compare_counts(code: str, basis: str, expected: int, *claims: _Claim) -> Iterator[Finding]:
    """Yield `code` for each of `claims` that is not `expected`, the value of `basis`."""
    for name, count, line in claims:
        if count != expected:
            message = f"{name} differs from {basis}"
            yield make_finding(code, message, line=line, expected=expected, actual=count)


def _check_outbound_counts(ledger: Ledger) -> Iterator[Finding]:
    summary, coverage, resolution = ledger.summary, ledger.coverage.resolution, ledger.resolution
    yield from _compare_counts(
        _MISMATCH,
        "the number of outbound observations",
        len(ledger.outbound),
        _Claim("the opening sentence's count", summary.shown, summary.line),
        _Claim("the resolution coverage", coverage.measured, coverage.line),
        _Claim("the displayed count", resolution.shown, resolution.line),
    )
    yield from _compare_counts(
        _MISMATCH,
        "the opening sentence's total",
        summary.total,
        _Claim("the resolution coverage's total", coverage.total, coverage.line),
        _Claim("the displayed total", resolution.total, resolution.line),
    )
    if summary.shown > summary.total:
        message = f"the page lists {summary.shown:,} references of only {summary.total:,}"
        yield make_finding(_MISMATCH, message, line=summary.line)


def _check_tallies(ledger: Ledger) -> Iterator[Finding]:
    """Tallies that match their states also sum to the number of outbound observations."""
    state_counts = Counter(observation.state for observation in ledger.outbound)
    for tally in ledger.resolution.tallies:
        claim = _Claim(f'the tally "{tally.state}"', tally.count, tally.line)
        expected = state_counts.pop(tally.state, 0)
        yield from _compare_counts(_MISMATCH, "the observations in that state", expected, claim)
    for observation in ledger.outbound if state_counts else ():
        if observation.state in state_counts:
            yield make_observation_finding(
                observation, _MISMATCH, "no tally counts its state", actual=observation.state
            )


def _check_inbound_counts(ledger: Ledger) -> Iterator[Finding]:
    summary, coverage, listed_count = ledger.summary, ledger.coverage.inbound, len(ledger.inbound)
    claims = (
        _Claim("the opening sentence's count", summary.inbound, summary.line),
        _Claim("the inbound coverage", coverage.measured, coverage.line),
        _Claim("the inbound coverage's total", coverage.total, coverage.line),
    )
    basis = _Bound("the number of inbound observations", listed_count)
    if not ledger.is_capped("inbound"):
        yield from _compare_counts(_MISMATCH, *basis, *claims)
        return
    maximum = _Bound("the inbound coverage's total", coverage.total)
    for claim in claims:
        yield from _check_capped_count(claim, basis, minimum=basis, maximum=maximum)


def _check_standing_counts(ledger: Ledger) -> Iterator[Finding]:
    coverage, observations = ledger.coverage.standing, ledger.observations
    measured = _Claim("the standing coverage", coverage.measured, coverage.line)
    total = _Claim("the standing coverage's total", coverage.total, coverage.line)
    basis = _Bound("the number of observations", len(observations))
    if not (ledger.is_capped("inbound") or ledger.is_capped("outbound")):
        yield from _compare_counts(_MISMATCH, *basis, measured, total)
        return
    minimum = _Bound(
        'the number of "No event found" lines',
        sum(observation.standing == "no-event" for observation in observations),
    )
    maximum = _Bound(
        "the sum of the outbound and inbound totals",
        ledger.summary.total + ledger.coverage.inbound.total,
    )
    measured_maximum = maximum if maximum.value <= total.value else _Bound("its total", total.value)
    yield from _check_capped_count(measured, basis, minimum=minimum, maximum=measured_maximum)
    yield from _check_capped_count(total, basis, minimum=minimum, maximum=maximum)


def _check_capped_count(
    claim: _Claim, basis: _Bound, *, minimum: _Bound, maximum: _Bound
) -> Iterator[Finding]:
    """Yield an error if `claim` is outside `minimum` to `maximum`, inclusive.

    How a capped page counts is unknown, so a `claim` in that range that differs from `basis` yields
    a warning.
    """
    if claim.value > maximum.value:
        message = f"{claim.name} is {claim.value:,}, more than {maximum.name}, {maximum.value:,}"
        yield make_finding(_MISMATCH, message, line=claim.line)
    elif claim.value < minimum.value:
        message = f"{claim.name} is {claim.value:,}, less than {minimum.name}, {minimum.value:,}"
        yield make_finding(_MISMATCH, message, line=claim.line)
    else:
        yield from _compare_counts(_UNCONFIRMED, *basis, claim)


def _check_external_counts(ledger: Ledger) -> Iterator[Finding]:
    claim = ledger.coverage.external
    message = f"the external coverage is {claim.measured:,} of {claim.total:,}"
    if claim.measured > claim.total:
        yield make_finding(_MISMATCH, message, line=claim.line)
    elif bool(claim.measured) != bool(ledger.external) or claim.total != max(claim.measured, 1):
        shown = "measurements" if ledger.external else "no measurement"
        yield make_finding(_UNCONFIRMED, f"{message}, and the page shows {shown}", line=claim.line)


def _check_paper_ids(ledger: Ledger) -> Iterator[Finding]:
    source, summary_id = ledger.subject.source, ledger.summary.paper_id
    if summary_id not in (source.id, f"{source.id}v{source.version}"):
        yield make_finding(
            "citation.id-mismatch",
            "the paper's id differs from that of the opening sentence",
            line=ledger.subject.line,
            expected=summary_id,
            actual=source.id,
            # The format of the two ids is known only for arXiv.
            severity="error" if source.kind == "arxiv" else "warning",
        )


def _check_unique_ids(ledger: Ledger) -> Iterator[Finding]:
    first_by_id: dict[str, Observation] = {}
    for observation in ledger.observations:
        if (first := first_by_id.setdefault(observation.id, observation)) is not observation:
            yield make_observation_finding(
                observation, "citation.repeated-id", f"line {first.line} has the same id"
            )


def _check_section(
    observations: list[Observation], section: Direction, title: str
) -> Iterator[Finding]:
    for observation in observations:
        if observation.direction != section:
            message = "its direction differs from its section"
            yield make_observation_finding(
                observation, "citation.wrong-section", message, section, observation.direction
            )
        label = PLACEHOLDER_TITLE if observation.is_placeholder else observation.label
        # Compare lengths first: joining a long title to each label takes quadratic time.
        pair = (title, label) if section == "outbound" else (label, title)
        if len(observation.titles) < len(title) or observation.titles != " ".join(pair).strip():
            message = "its titles are not this paper's title and its label"
            expected = " ".join(part[:200] for part in pair)
            yield make_observation_finding(
                observation, "citation.label-mismatch", message, expected, observation.titles
            )


def _check_standing_lines(ledger: Ledger) -> Iterator[Finding]:
    coverage_time = ledger.coverage.standing.observed
    for observation in ledger.observations:
        if observation.standing == "unavailable" and observation.method in LINKED_METHODS:
            message = f'"Unavailable" is inconsistent with the method {observation.method}'
            yield make_observation_finding(observation, "citation.standing-mismatch", message)
        if observation.standing_as_of is None:
            continue
        if observation.method == NO_LINK:
            message = f'"No event found" is inconsistent with "{NO_LINK}"'
            yield make_observation_finding(observation, "citation.standing-mismatch", message)
        standing_time = observation.standing_as_of
        if standing_time != coverage_time and not (
            coverage_time and parse_timestamp(standing_time) == parse_timestamp(coverage_time)
        ):
            message = "its time differs from the standing coverage time"
            yield make_observation_finding(
                observation,
                "citation.standing-mismatch",
                message,
                coverage_time or "none",
                standing_time,
            )
