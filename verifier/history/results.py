"""The result types of `compare` and `compare_folders`, and their JSON forms."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.text import ABSENT
from verifier.core.differences import Difference
from verifier.core.merge import Event
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.core.policy import DEFAULT_POLICY, Policy
from verifier.core.report import Report
from verifier.history.event_changes import FAULT_KINDS, EventChange
from verifier.history.updates import Update

type _ChangeStatus = Literal["changed", "added", "missing", "rollback", "lost", "conflict"]
type ComparisonOutcome = Literal["identical", "rebuilt", "renumbered", "failed"] | _ChangeStatus
type RecordStatus = Literal["unchanged"] | _ChangeStatus
FAULT_STATUSES: tuple[RecordStatus, ...] = (*FAULT_KINDS, "missing")
"""Worst first."""
STATUSES: tuple[RecordStatus, ...] = ("unchanged", "changed", "added", *FAULT_STATUSES[::-1])


class Comparison(NamedTuple):
    """The result of `compare`. Its truth value is `passed`."""

    outcome: ComparisonOutcome
    older: Report
    """The earlier download, whatever its build time."""
    newer: Report
    changes: list[EventChange]
    differences: list[Difference]
    """The differences outside the events, such as the build time, aliases and links."""
    proof: JsonObject | None = None
    """An equivocation proof, if signed events of the two copies are in conflict."""
    older_built_at: str | None = None
    newer_built_at: str | None = None
    findings: Sequence[Finding] = ()
    """The faults and notes between the copies, worst first."""
    updates: Sequence[Update] = ()
    stops: Sequence[Finding] = ()
    """The findings of the comparison and of `newer` that `policy` stops."""
    rolled_back: bool = False
    """True if `newer` is an earlier build than `older`."""
    policy: Policy = DEFAULT_POLICY

    @property
    def passed(self) -> bool:
        """True if neither copy failed, their numbers are equal, and `stops` is empty."""
        return self.outcome not in ("failed", "renumbered") and not self.stops

    @property
    def title(self) -> str | None:
        """The paper's title, if a verified copy has it."""
        reports = (report for report in (self.newer, self.older) if report.verdict == "verified")
        return next((report.title for report in reports if report.title), None)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> JsonObject:
        """Return the result's members of the comparison format."""
        return {
            "compared": "copies",
            "policy": self.policy.to_dict(),
            "outcome": self.outcome,
            "equivocates": self.proof is not None,
            "older": self.older.to_dict() | {"built_at": self.older_built_at},
            "newer": self.newer.to_dict() | {"built_at": self.newer_built_at},
            **_serialize_description(self),
            "differences": _serialize_differences(self.differences),
        }


class RecordChange(NamedTuple):
    """What happened to a record, or to a paper's integrity report, between two downloads."""

    status: RecordStatus
    pith_number: str | None
    """None for an integrity report."""
    source: Source | None
    old: list[str]
    """The names of its copies in the old download."""
    new: list[str]
    changes: list[EventChange]
    rolled_back: bool = False
    """True if the new download's latest build is older than the old download's."""
    equivocates: bool = False
    """True if signed events are in conflict, between copies or within one."""
    failed: tuple[str, ...] = ()
    """If missing or added, the names of its failed copies in the download without it."""
    title: str | None = None
    findings: Sequence[Finding] = ()
    """The faults and notes between the copies, worst first."""
    updates: Sequence[Update] = ()
    stops: Sequence[Finding] = ()

    @property
    def passed(self) -> bool:
        """True if the policy stops none of its findings and updates."""
        return not self.stops

    @property
    def priority(self) -> tuple[object, ...]:
        """A sort key that puts the worst first: by fault, then by worst update, then by status."""
        rank = -STATUSES.index(self.status)
        update_rank = min((update.priority for update in self.updates), default=())
        return rank if self.status in FAULT_STATUSES else 0, not update_rank, update_rank, rank

    def to_dict(self) -> JsonObject:
        """Return an entry of `records` or `integrity_reports` in the comparison format."""
        return {
            "status": self.status,
            "pith_number": self.pith_number,
            "source": str(self.source),
            "old": self.old,
            "new": self.new,
            "equivocates": self.equivocates,
            "failed": list(self.failed),
            **_serialize_description(self),
        }


class Renumbering(NamedTuple):
    """One version of one paper under two numbers."""

    source: Source
    numbers: tuple[str, str]
    names: tuple[str, str]
    differences: list[Difference]

    def to_dict(self) -> JsonObject:
        """Return an entry of `renumbered` in the comparison format."""
        differences = _serialize_differences(self.differences)
        entry = {"source": str(self.source), "differences": differences}
        return entry | {"numbers": list(self.numbers), "names": list(self.names)}


class FolderComparison(NamedTuple):
    """The result of `compare_folders`. Its truth value is `passed`."""

    old: str
    new: str
    unchanged: int
    """The number of unchanged records."""
    unchanged_integrity_reports: int
    entries: list[RecordChange]
    """`records`, `integrity_reports` and `earlier_builds`, worst first."""
    renumbered: list[Renumbering]
    failed: list[Report]
    document_stops: list[tuple[Report, list[Finding]]]
    """Each document that did not fail but that `policy` stops, with the findings that stop it."""
    not_compared: int
    """The number of other documents: no verified bundle, record or integrity report."""
    proofs: list[JsonObject]
    skipped: int
    """The number of files and excluded directories that were not checked."""
    include: list[str]
    exclude: list[str]
    policy: Policy

    @property
    def records(self) -> list[RecordChange]:
        """The records that are not unchanged."""
        return [item for item in self.entries if item.status != "unchanged" and item.pith_number]

    @property
    def integrity_reports(self) -> list[RecordChange]:
        """The integrity reports that are not unchanged."""
        entries = self.entries
        return [item for item in entries if item.status != "unchanged" and not item.pith_number]

    @property
    def earlier_builds(self) -> list[RecordChange]:
        """The unchanged records and integrity reports whose new copy is an earlier build."""
        return [item for item in self.entries if item.status == "unchanged"]

    @property
    def stopped(self) -> list[Report]:
        """The documents of `document_stops`."""
        return [report for report, _ in self.document_stops]

    @property
    def counts(self) -> dict[RecordStatus, int]:
        """The number of records with each status."""
        return _count_statuses(self.records, self.unchanged)

    @property
    def integrity_counts(self) -> dict[RecordStatus, int]:
        """The number of integrity reports with each status."""
        return _count_statuses(self.integrity_reports, self.unchanged_integrity_reports)

    @property
    def passed(self) -> bool:
        """True if no document failed, and `policy` stops no document and no entry."""
        return not (self.failed or self.document_stops or any(item.stops for item in self.entries))

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> JsonObject:
        """Return the result's members of the comparison format."""
        document_counts = {
            "failed": len(self.failed),
            "stopped": len(self.document_stops),
            "not_compared": self.not_compared,
            "skipped": self.skipped,
        }
        return {
            "compared": "folders",
            "policy": self.policy.to_dict(),
            "old": self.old,
            "new": self.new,
            "include": self.include,
            "exclude": self.exclude,
            "passed": self.passed,
            "summary": dict[str, int](self.counts.items()) | document_counts,
            "integrity_summary": self.integrity_counts,
            "records": [entry.to_dict() for entry in self.records],
            "integrity_reports": [entry.to_dict() for entry in self.integrity_reports],
            "earlier_builds": [entry.to_dict() for entry in self.earlier_builds],
            "renumbered": [renumbering.to_dict() for renumbering in self.renumbered],
            "failed": [report.to_dict() for report in self.failed],
            "stopped": [report.to_dict(stops) for report, stops in self.document_stops],
        }


def _count_statuses(entries: list[RecordChange], unchanged_count: int) -> dict[RecordStatus, int]:
    counts = Counter(entry.status for entry in entries)
    counts["unchanged"] = unchanged_count
    return {status: counts[status] for status in STATUSES}


def _serialize_description(result: Comparison | RecordChange) -> JsonObject:
    """Return the members that a comparison of files shares with an entry for directories."""
    return {
        "title": result.title,
        "passed": result.passed,
        "stopped_by": list(group_findings_by_code(result.stops)),
        "rolled_back": result.rolled_back,
        "findings": [finding.to_dict() for finding in result.findings],
        "updates": [
            {"kind": update.kind, "message": update.message, "severity": update.severity}
            for update in result.updates
        ],
        "changes": list(map(_serialize_change, result.changes)),
    }


def _serialize_change(change: EventChange) -> JsonObject:
    return {
        "change": change.kind,
        "event": _serialize_event(change.event),
        "other": change.other and _serialize_event(change.other),
        "differences": _serialize_differences(change.differences),
    }


def _serialize_event(event: Event) -> JsonObject:
    return {
        "event_id": event.id,
        "event_type": event.type,
        "target": event.target,
        "created_at": event.created_at,
        "public_key_fingerprint": event.key,
    }


def _serialize_differences(differences: Sequence[Difference]) -> list[JsonObject]:
    """Return an object for each of `differences`, without `older` or `newer` if it is absent."""
    entries = (zip(("pointer", "older", "newer"), values, strict=True) for values in differences)
    return [{name: value for name, value in entry if value is not ABSENT} for entry in entries]
