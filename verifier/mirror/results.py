"""The results of `fetch`. Their text may quote a document: escape it before printing."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from verifier.common.findings import Finding
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.history.updates import Update
from verifier.inputs.paper_lists import IgnoredEntry

type Status = Literal[
    "conflict",
    "lost",
    "rollback",
    "missing",
    "failed",
    "not-found",
    "changed",
    "new",
    "rebuilt",
    "unchanged",
]
STATUSES: tuple[Status, ...] = get_args(Status.__value__)
"""Worst first. A result has the first one that applies."""


@dataclass(slots=True)
class FetchResult:
    """The result for one Pith Number, or for a listed paper that has none."""

    requested: str
    """The listed paper."""
    pith_number: str | None = None
    """Without its year if that was not listed and no copy was verified."""
    resolved_by: str | None = None
    status: Status = "failed"
    source: Source | None = None
    title: str | None = None
    path: str | None = None
    """The verified `bundle.json` after the run."""
    saved: bool = False
    """Whether the run wrote `path`."""
    updates: tuple[Update, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The faults between copies, the rejected copies, and the warnings of the current copy."""
    stops: tuple[Finding, ...] = ()
    """The findings that the policy does not accept."""
    errors: tuple[str, ...] = ()
    """The failed requests."""
    stale_mirrors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """True if every request succeeded and the policy accepts every finding."""
        return not (self.stops or self.errors)

    def __bool__(self) -> bool:
        return self.passed

    def add_status(self, status: Status) -> None:
        """Set `status`, unless the current one is worse."""
        self.status = min(self.status, status, key=STATUSES.index)

    def to_dict(self) -> JsonObject:
        """Return an entry of `papers` in the JSON output."""
        return {
            "requested": self.requested,
            "pith_number": self.pith_number,
            "resolved_by": self.resolved_by,
            "status": self.status,
            "passed": self.passed,
            "source": self.source and str(self.source),
            "title": self.title,
            "path": self.path,
            "saved": self.saved,
            "updates": [
                {"kind": update.kind, "message": update.message, "severity": update.severity}
                for update in self.updates
            ],
            "findings": [finding.to_dict() for finding in self.findings],
            "stopped_by": list(dict.fromkeys(stop.code for stop in self.stops)),
            "errors": list(self.errors),
            "stale_mirrors": list(self.stale_mirrors),
            "notes": list(self.notes),
        }


@dataclass(slots=True)
class FetchRun:
    """The results of a run. It is true only if it `passed`."""

    results: list[FetchResult] = field(default_factory=list)
    ignored_entries: list[IgnoredEntry] = field(default_factory=list)
    """The entries of a list that name no arXiv paper."""
    store_conflicts: list[Finding] = field(default_factory=list)
    """The unaccepted conflicts of the audit store's other records."""
    finished: bool = False

    @property
    def passed(self) -> bool:
        """True if the run finished, every result passed, and the store has no other conflict."""
        return self.finished and all(self.results) and not self.store_conflicts

    def __bool__(self) -> bool:
        return self.passed

    def count_statuses(self) -> dict[Status, int]:
        """Return the number of results with each status, worst first."""
        statuses = [result.status for result in self.results]
        return {status: statuses.count(status) for status in STATUSES}
