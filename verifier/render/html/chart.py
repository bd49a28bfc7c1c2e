"""Bar charts of a ledger's claimed counts and the counts recomputed from its observations."""

from collections import Counter
from typing import NamedTuple

from verifier.citations.model import Ledger
from verifier.citations.page import PageAudit, Recount


class Bar(NamedTuple):
    """A count out of a total."""

    label: str
    percent: float


class Row(NamedTuple):
    """A claimed count and its recomputed value."""

    name: str
    claimed: Bar
    recomputed: Bar | None
    """None if the observations give no count for the claim."""
    differs: bool


class Chart(NamedTuple):
    """The two tables of a ledger."""

    ledger: Ledger
    coverage: list[Row]
    resolution: list[Row]


def build_chart(page: PageAudit) -> Chart | None:
    """Return the chart for `page`, or None if it could not be parsed."""
    if (ledger := page.ledger) is None:
        return None
    coverage = _build_coverage_rows(ledger, page.recounts)
    return Chart(ledger, coverage, _build_resolution_rows(ledger))


def _build_coverage_rows(ledger: Ledger, recounts: list[Recount]) -> list[Row]:
    recounts_by_name = {recount.claimed.name: recount for recount in recounts}
    rows = []
    for claim in ledger.coverage:
        claimed = _build_bar(claim.measured, claim.total, "measured")
        if recount := recounts_by_name.get(claim.name):
            differs = (recount.measured, recount.total) != (claim.measured, claim.total)
            recomputed = _build_bar(recount.measured, recount.total, recount.meaning)
            rows.append(Row(claim.name, claimed, recomputed, differs))
        else:
            rows.append(Row(claim.name, claimed, None, False))
    return rows


def _build_resolution_rows(ledger: Ledger) -> list[Row]:
    """Return each state's claimed and recomputed share of the outbound references."""
    tallies = {tally.state: tally.count for tally in ledger.resolution.tallies}
    counts = Counter(observation.state for observation in ledger.outbound)
    rows = []
    for state in tallies | counts:
        claimed = _build_bar(tallies.get(state, 0), len(ledger.outbound))
        recomputed = _build_bar(counts[state], len(ledger.outbound))
        rows.append(Row(state, claimed, recomputed, claimed != recomputed))
    return rows


def _build_bar(count: int, total: int, meaning: str = "") -> Bar:
    # A page that fails may claim more than its total.
    percent = round(100 * count / max(count, total, 1), 1)
    return Bar(f"{count:,} of {total:,} {meaning}".rstrip(), percent)
