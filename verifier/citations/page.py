"""The audit of one page."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, NamedTuple

from verifier.citations.invariants import check_invariants
from verifier.citations.model import Coverage, Ledger, Observation
from verifier.citations.parser import parse_ledger
from verifier.citations.quality import check_quality, check_unknown_standings
from verifier.common.errors import InputError
from verifier.common.findings import Finding
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.policy import Policy
from verifier.core.report import Report


class Recount(NamedTuple):
    """One claim of the coverage vector, with the counts recomputed from the observations."""

    claimed: Coverage
    measured: int
    total: int
    meaning: str


@dataclass(slots=True)
class PageAudit:
    """The audit of one page; true if it has no error."""

    input: str
    sha256: str | None
    """The digest of the page's bytes; None if they exceed the size limit."""
    ledger: Ledger | None
    """None if the page could not be parsed; the only finding then has the cause."""
    findings: list[Finding]

    @property
    def verdict(self) -> Literal["unsigned", "failed"]:
        """`failed` if a finding is an error, else `unsigned`."""
        has_error = any(finding.severity == "error" for finding in self.findings)
        return "failed" if has_error else "unsigned"

    def passes(
        self, *, strict: bool = False, fail_on: Iterable[str] = (), warn_on: Iterable[str] = ()
    ) -> bool:
        """Return True if no finding stops the page. The parameters are those of `Policy`."""
        return not self.find_stop_codes(make_policy(strict, fail_on, warn_on))

    def find_stop_codes(self, policy: Policy) -> list[str]:
        """Return the distinct codes that stop the page under `policy`, from `make_policy`."""
        report = Report("", None, "citations", findings=tuple(self.findings))
        return list(dict.fromkeys(finding.code for finding in policy.stops(report)))

    def __bool__(self) -> bool:
        return self.passes()

    @property
    def recounts(self) -> list[Recount]:
        """The coverage claims that can be recomputed: all but the external measurements."""
        if self.ledger is None:
            return []
        ledger, (resolution, standing, inbound, _) = self.ledger, self.ledger.coverage
        verified_count = sum(observation.is_verified for observation in ledger.outbound)
        checked_count = sum(
            observation.standing != "unavailable" for observation in ledger.observations
        )
        return [
            Recount(resolution, verified_count, resolution.total, "verified"),
            Recount(standing, checked_count, len(ledger.observations), "checked"),
            Recount(inbound, len(ledger.inbound), inbound.total, "listed"),
        ]

    def placed_findings(self) -> list[tuple[Finding, Observation | None]]:
        """Return each finding with the observation at its line, or None."""
        observations = self.ledger.observations if self.ledger else []
        observations_by_line = {observation.line: observation for observation in observations}
        return [(finding, observations_by_line.get(finding.line or 0)) for finding in self.findings]


def make_policy(strict: bool, fail_on: Iterable[str], warn_on: Iterable[str]) -> Policy:
    """Return the `Policy` with these parameters that lets an unsigned ledger pass.

    Raises `UsageError` for an unknown code in `fail_on` or `warn_on`.
    """
    return Policy(strict=strict, fail_on=fail_on, warn_on=warn_on, allow_unsigned=["citations"])


def audit_page(raw: bytes, name: str) -> PageAudit:
    """Parse and check the page `raw`, named `name`. A parse error becomes its only finding."""
    digest = sha256(raw).hexdigest() if len(raw) <= MAX_DOCUMENT_BYTES else None
    try:
        ledger = parse_ledger(raw)
    except InputError as error:
        cause = error.finding._replace(pointer=None, line=error.finding.line or 1)
        return PageAudit(name, digest, None, [cause])
    findings = [*check_unknown_standings(ledger), *check_invariants(ledger), *check_quality(ledger)]
    return PageAudit(name, digest, ledger, findings)
