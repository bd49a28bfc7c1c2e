"""The counts in the summary of a run."""

from operator import add
from typing import NamedTuple

from verifier.citations.page import PageAudit
from verifier.core.parser import JsonObject
from verifier.core.policy import Policy


class Totals(NamedTuple):
    """Counts over a run. `failed` and `stopped` count pages; `stopped` includes `failed`."""

    pages: int = 0
    failed: int = 0
    stopped: int = 0
    warnings: int = 0
    observations: int = 0
    unchecked: int = 0
    unknown_standing: int = 0

    def merge(self, other: Totals) -> Totals:
        """Return the sums of these counts and those of `other`."""
        return Totals._make(map(add, self, other, strict=True))

    def to_dict(self) -> JsonObject:
        """Return the `summary` of the JSON export."""
        names = ("pages", "failed", "observations", "unchecked", "unknown_standing")
        return {name: getattr(self, name) for name in names} | {"passed": not self.stopped}


def count_page(page: PageAudit, policy: Policy) -> Totals:
    """Return the totals of `page` alone under `policy`."""
    observations = page.ledger.observations if page.ledger else []
    standings = [observation.standing for observation in observations]
    severities = [finding.severity for finding in page.findings]
    return Totals(
        pages=1,
        failed=int("error" in severities),
        stopped=int(bool(page.find_stop_codes(policy))),
        warnings=severities.count("warning"),
        observations=len(standings),
        unchecked=standings.count("unavailable"),
        unknown_standing=standings.count("unknown"),
    )
