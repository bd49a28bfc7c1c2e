"""Compare the copies of one record or integrity report in two downloads.

The comparisons of files and of directories both call `compare_record` and apply a
`ComparisonPolicy`, so the same evidence gives the same result.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from verifier.common.findings import Finding, make_finding
from verifier.common.timestamps import parse_timestamp
from verifier.core.kinds import MAY_BE_UNSIGNED
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.core.policy import DEFAULT_POLICY, STOPPED_BY_DEFAULT, Policy
from verifier.core.report import Report
from verifier.documents.proof import make_proof
from verifier.documents.result import History
from verifier.history.event_changes import EventChange, list_event_changes
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import Copy, Fault, find_faults
from verifier.history.results import FAULT_STATUSES, RecordChange, RecordStatus
from verifier.history.updates import list_updates

STATE_DIFFERS = "corpus.state-differs"
_MAX_CACHED_POLICIES = 16


class ComparisonPolicy:
    """The user's `policy` (None for the default), as a comparison applies it."""

    def __init__(self, policy: Policy | None) -> None:
        self.policy = policy = policy or DEFAULT_POLICY
        self._record_policy, self._old_policy, self._new_policy = _derive_policies(
            policy.strict, policy.fail_on, policy.warn_on, policy.kinds
        )

    def find_document_stops(self, report: Report, *, is_current: bool) -> list[Finding]:
        """Return the findings that stop `report`, of the later download if `is_current`.

        `strict` and `fail_on` do not apply to the earlier download: a finding that was rescinded
        since then must not stop the run.
        """
        return (self._new_policy if is_current else self._old_policy).stops(report)

    def apply(self, record: RecordChange) -> RecordChange:
        """Return `record` with the `stops` among its findings and its updates."""
        if not (record.findings or record.updates):
            return record
        updates = (make_finding("corpus.changed", update.message) for update in record.updates)
        report = Report("", None, "bundle", signed=True, findings=(*record.findings, *updates))
        return record._replace(stops=self._record_policy.stops(report))


@lru_cache(_MAX_CACHED_POLICIES)  # Validating their codes is slow beside a small comparison.
def _derive_policies(
    strict: bool, fail_on: tuple[str, ...], warn_on: tuple[str, ...], kinds: tuple[str, ...]
) -> tuple[Policy, Policy, Policy]:
    """Return the policies for a record, an earlier document and a later document.

    `strict`, `fail_on`, `warn_on` and `kinds` are the attributes of the user's `Policy`.
    """
    fail_on = (*fail_on, STATE_DIFFERS)
    # A document's history findings are exempt, because its record reports them as faults.
    make_document_policy = partial(
        Policy, allow_unsigned=MAY_BE_UNSIGNED, warn_on=(*warn_on, *STOPPED_BY_DEFAULT)
    )
    return (
        Policy(strict=strict, fail_on=fail_on, warn_on=warn_on),
        make_document_policy(fail_on=STATE_DIFFERS),
        make_document_policy(fail_on=fail_on, strict=strict, kinds=kinds),
    )


def compare_record(
    copies: Sequence[Copy],
    number: str | None = None,
    source: Source | None = None,
    title: str | None = None,
) -> RecordChange:
    """Return what happened between `copies`, labeled with `number`, `source` and `title`.

    The result has no `stops`, and its changes have no `differences`.
    """
    faults = sorted(find_faults(copies), key=_get_fault_rank)
    old_copies = [copy for copy in copies if not copy.is_current]
    new_copies = [copy for copy in copies if copy.is_current]
    old, new = _get_latest_history(old_copies), _get_latest_history(new_copies)
    is_earlier = bool(old and new and _get_build_rank(new)[0] < _get_build_rank(old)[0])
    # An earlier build updates nothing: what it lacks is reported as a rollback.
    is_updated = not is_earlier and (old and old.packed) != (new and new.packed)
    old_events, new_events = (old.events, new.events) if old and new and is_updated else ([], [])
    changes = list_event_changes(old_events, new_events, faults)
    updates = list_updates(old, new) if new and is_updated else []
    status: RecordStatus = "changed" if changes or updates else "unchanged"
    if faults and faults[0].kind != "earlier-build":
        status = faults[0].kind
    elif not old_copies:
        status = "added"
    return RecordChange(
        status,
        number,
        source,
        [copy.name for copy in old_copies],
        [copy.name for copy in new_copies],
        changes,
        rolled_back=is_earlier,
        equivocates=status == "conflict",
        title=title,
        findings=list(map(make_fault_finding, faults)),
        updates=updates,
    )


def _get_fault_rank(fault: Fault) -> int:
    return (*FAULT_STATUSES, "earlier-build").index(fault.kind)


def _get_latest_history(copies: Sequence[Copy]) -> History | None:
    return max((copy.history for copy in copies if copy.history), key=_get_build_rank, default=None)


def _get_build_rank(history: History) -> tuple[int, bytes]:
    """Return the build time of `history`, and its events so that no file name breaks a tie."""
    return parse_timestamp(history.built_at), history.packed


def build_proof(
    changes: Sequence[EventChange], documents: Mapping[str, JsonObject]
) -> JsonObject | None:
    """Return the proof of the first conflict in `changes` between signed `documents`, or None."""
    for kind, event, peer, _ in changes:
        if kind == "conflict" and peer and {event.id, peer.id} <= documents.keys():
            return make_proof(documents[event.id], documents[peer.id])
    return None
