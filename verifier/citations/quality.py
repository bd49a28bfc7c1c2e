"""Warnings and notes for claims that the observations of a consistent page do not support."""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from itertools import pairwise

from verifier.citations.labels import classify_non_title, make_work_key
from verifier.citations.model import Ledger, Observation, abbreviate_id, make_observation_finding
from verifier.common.findings import Finding, make_finding
from verifier.common.text import format_truncated_list, truncate_text

_MIN_YEAR = 1900


def check_unknown_standings(ledger: Ledger) -> Iterator[Finding]:
    """Yield a warning for each standing line of `ledger` that may be a retraction."""
    for observation in ledger.observations:
        if observation.standing == "unknown":
            # The standing line goes in the message, which is never truncated.
            label = truncate_text(observation.label)
            message = f'"{label}" may be retracted or corrected: {observation.standing_text}'
            if ledger.inbound and observation is ledger.inbound[-1]:
                message += " [Any text after this was taken for the site's footer.]"
            yield make_observation_finding(observation, "citation.standing-unknown", message)


def check_quality(ledger: Ledger) -> Iterator[Finding]:
    """Yield the warnings and notes on the standings, times, labels and numbers of `ledger`."""
    yield from _check_standings(ledger)
    yield from _check_times(ledger)
    yield from _check_labels(ledger)
    yield from _check_repeated_works(ledger.outbound)
    yield from _check_repeated_works(ledger.inbound)
    yield from _check_years(ledger)
    yield from _check_order(ledger)
    yield from _check_gaps(ledger)


def get_named_work_key(observation: Observation) -> str:
    """Return the work key of the label of `observation`, or "" if the label is not a title."""
    if observation.is_placeholder or classify_non_title(observation.label):
        return ""
    return make_work_key(observation.label)


def _check_standings(ledger: Ledger) -> Iterator[Finding]:
    for observation in ledger.observations:
        if observation.standing == "unavailable":
            message = 'counted as checked for retractions, yet "Unavailable"'
            yield make_observation_finding(observation, "citation.unchecked", message)
        elif observation.standing == "no-event" and observation.is_placeholder:
            message = '"No event found" for a work that was never identified'
            yield make_observation_finding(observation, "citation.placeholder-checked", message)


def _check_times(ledger: Ledger) -> Iterator[Finding]:
    as_of = ledger.summary.as_of
    end_of_day = datetime.combine(as_of, time.max, UTC)
    late_message = f"observed after the page's date, {as_of}"
    for claim in ledger.coverage:
        if claim.observed and datetime.fromisoformat(claim.observed) > end_of_day:
            message = f"the {claim.name} coverage was {late_message}"
            yield make_finding(
                "citation.future-time", message, line=claim.line, actual=claim.observed
            )
    for observation in ledger.observations:
        observed = datetime.fromisoformat(observation.observed)
        if observed > end_of_day:
            yield make_observation_finding(
                observation, "citation.future-time", late_message, actual=observation.observed
            )
        if (
            observation.standing_as_of
            and datetime.fromisoformat(observation.standing_as_of) < observed
        ):
            message = '"No event found" is dated before the reference was observed'
            yield make_observation_finding(observation, "citation.stale-check", message)


def _check_labels(ledger: Ledger) -> Iterator[Finding]:
    max_reference = _compute_max_reference(ledger)
    for observation in ledger.outbound:
        if not observation.is_verified:
            continue
        reason = classify_non_title(observation.label)
        if (
            observation.reference > max_reference
            and " " not in observation.label
            and not _is_year(observation, ledger)
        ):
            reason = reason or f"a stray word, as reference {observation.reference}"
        if reason:
            message = f'{reason}: "{truncate_text(observation.label)}"'
            yield make_observation_finding(observation, "citation.not-a-title", message)


def _check_repeated_works(observations: list[Observation]) -> Iterator[Finding]:
    first_by_key: dict[str, Observation] = {}
    for observation in observations:
        first = first_by_key.setdefault(make_work_key(observation.label), observation)
        if first is not observation and get_named_work_key(observation):
            label = truncate_text(observation.label)
            message = f'the same work as {abbreviate_id(first.id)}: "{label}"'
            yield make_observation_finding(observation, "citation.repeated-work", message)


def _compute_max_reference(ledger: Ledger) -> int:
    """Return an upper bound on reference numbers, even if `ledger` misses half of them."""
    return 2 * max(ledger.summary.total, len(ledger.outbound)) + 10


def _is_year(observation: Observation, ledger: Ledger) -> bool:
    return _MIN_YEAR <= observation.reference <= ledger.summary.as_of.year + 1


def _check_years(ledger: Ledger) -> Iterator[Finding]:
    max_reference = _compute_max_reference(ledger)
    outliers = [outbound for outbound in ledger.outbound if outbound.reference > max_reference]
    for observation in outliers + ledger.inbound:
        if _is_year(observation, ledger):
            message = "its reference number is a year"
            yield make_observation_finding(observation, "citation.year-as-number", message)


def _check_order(ledger: Ledger) -> Iterator[Finding]:
    for previous, observation in pairwise(ledger.outbound):
        if observation.reference <= previous.reference:
            message = f"reference {observation.reference} follows reference {previous.reference}"
            yield make_observation_finding(observation, "citation.out-of-order", message)


def _check_gaps(ledger: Ledger) -> Iterator[Finding]:
    if ledger.is_capped("outbound"):
        return
    max_reference = _compute_max_reference(ledger)
    observations_by_reference = {
        observation.reference: observation
        for observation in ledger.outbound
        if observation.reference <= max_reference
    }
    gaps = [
        (low + 1, high)
        for low, high in pairwise([0, *sorted(observations_by_reference)])
        if high - low > 1
    ]
    if gaps:
        spans = [
            ", ".join(map(str, range(start, end))) if end - start <= 3 else f"{start} to {end - 1}"
            for start, end in gaps
        ]
        message = f"the numbering skips {format_truncated_list(spans, 20)}"
        yield make_observation_finding(
            observations_by_reference[gaps[0][1]], "citation.numbering-gap", message
        )
