"""Update the mirror directory from the responses for one Pith Number: verify, compare, archive."""

import shlex
from collections.abc import Sequence

from verifier.common.errors import InputError
from verifier.common.findings import Finding, has_error, make_finding
from verifier.common.text import format_count
from verifier.core.identifiers import Identifier
from verifier.core.keys import Keyring
from verifier.core.policy import Policy
from verifier.core.report import Report
from verifier.documents.audit import AuditSettings, audit_document
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import Copy, Fault, find_faults
from verifier.history.updates import Update, list_updates, sort_updates
from verifier.mirror.audit_store import AuditStore, StoreOutcome
from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.download import DownloadResult
from verifier.mirror.mirrors import Mirror
from verifier.mirror.responses import DownloadError
from verifier.mirror.results import STATUSES, FetchResult, Status
from verifier.mirror.selection import (
    Candidate,
    list_content_keys,
    select_current_copy,
    select_history_copies,
)

_STATUS_BY_CODE: dict[str, Status] = {
    "corpus.equivocation": "conflict",
    "event.conflict": "conflict",
    "corpus.lost-event": "lost",
    "corpus.rollback": "rollback",
}

type Responses = Sequence[tuple[Mirror, DownloadResult]]


def list_stops(policy: Policy, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return those of `findings` that prevent a verified bundle from passing `policy`."""
    if not findings:
        return ()
    return tuple(policy.stops(Report("", None, "bundle", signed=True, findings=tuple(findings))))


class Updater:
    """Updates `directory` with copies that `keyring` verifies and `policy` accepts.

    With `audit_store`, its unacknowledged faults replace those among the directory's copies.
    """

    def __init__(
        self,
        directory: MirrorDirectory,
        keyring: Keyring,
        policy: Policy,
        audit_store: AuditStore | None,
    ) -> None:
        self._directory, self._keyring = directory, keyring
        self._policy, self._audit_store = policy, audit_store

    def apply_responses(
        self, number: Identifier, responses: Responses, result: FetchResult
    ) -> Candidate | None:
        """Apply `responses` for `number`, fill in `result`, and return the copy for `bundle.json`.

        Evidence and history are then on disk, so the caller, which holds the number's lock, can
        replace that file. Raises `OSError` if a write fails, and `UsageError` if it is not a file.
        """
        suffix = str(number.prefix)
        copies = self._verify_responses(responses, number, result)
        is_replaceable = self._add_stored_copy(copies, suffix, result)
        stored = next((copy for copy in copies if copy.is_stored), None)
        history_copies = self._read_history(suffix)
        candidates = {copy.to_copy(): copy for copy in copies + history_copies}
        # The caller distinguishes a missing record from a failed download.
        faults = [fault for fault in find_faults([*candidates]) if fault.kind != "missing"]
        findings = [make_fault_finding(fault) for fault in faults]
        outcome = self._record_copies(suffix, copies + history_copies)
        result.findings += tuple(outcome.faults if outcome else findings)
        blocking_codes = {stop.code for stop in list_stops(self._policy, result.findings)}
        blocking_faults = [
            fault
            for fault, finding in zip(faults, findings, strict=True)
            if finding.code in blocking_codes
        ]
        evidence = self._save_evidence(faults, candidates, suffix, result)
        current = select_current_copy(copies, blocking_faults) if is_replaceable else None
        if current:
            for copy in select_history_copies(copies, (current, *history_copies, *evidence)):
                path = self._directory.archive_copy("history", suffix, copy.raw)
                result.notes += (f"history from {copy.format_sources()}: {path}",)
            result.path = str(self._directory.get_bundle_path(suffix))
        _describe_copies(result, copies, current, stored, outcome)
        return current

    def _verify_responses(
        self, responses: Responses, number: Identifier, result: FetchResult
    ) -> list[Candidate]:
        """Return the distinct verified copies in `responses`, and add the failures to `result`."""
        copies: dict[bytes, Candidate] = {}
        for mirror, response in responses:
            if isinstance(response, DownloadError):
                result.errors += (f"{mirror.name}: {response}",)
                continue
            if isinstance(response, InputError):
                copy: Candidate | Finding = response.finding
            else:
                copy = copies.get(response.raw) or self._verify_copy(response.raw, number)
            if isinstance(copy, Candidate):
                copies.setdefault(copy.raw, copy).mirror_names.append(mirror.name)
            else:
                result.findings += (_prefix_message(f"rejected from {mirror.name}", copy),)
        return list(copies.values())

    def _add_stored_copy(self, copies: list[Candidate], suffix: str, result: FetchResult) -> bool:
        """Add the stored bundle for `suffix` to `copies`. Return False if it fails verification.

        Such a file must not be replaced, since it may be valid under another key.
        """
        raw = self._directory.read_bundle(suffix)
        if raw is None:
            return True
        served = next((copy for copy in copies if copy.raw == raw), None)
        # The year is omitted, so that a wrong year in the listed number does not reject the file.
        stored = served or self._verify_copy(raw, Identifier(prefix=suffix))
        if not isinstance(stored, Candidate):
            prefix = "the stored file failed verification and was not replaced"
            path = self._directory.get_bundle_path(suffix)
            result.findings += (_prefix_message(prefix, stored),)
            result.notes += (f"to replace {path}, trust its key or move it",)
            return False
        stored.is_stored = True
        if not served:
            copies.insert(0, stored)
        return True

    def _read_history(self, suffix: str) -> list[Candidate]:
        """Return the files of `history/` for `suffix` that verify."""
        copies = []
        for path, raw in self._directory.read_history(suffix):
            if isinstance(copy := self._verify_copy(raw, Identifier(prefix=suffix)), Candidate):
                copy.history_path = str(path)
                copies.append(copy)
        return copies

    def _verify_copy(self, raw: bytes, number: Identifier) -> Candidate | Finding:
        """Return `raw` as a candidate if it is a verified bundle of `number`, else an error."""
        result = audit_document(raw, "", AuditSettings(self._keyring, number))
        report, history, contents = result.report, result.history, result.contents
        if report.kind not in ("bundle", "unknown"):
            message = f"this is a {report.kind} document, not a bundle"
            return make_finding("input.wrong-kind", message, severity="error")
        if report.verdict != "verified" or not (history and contents and result.document):
            return next(stop for stop in Policy().stops(report) if stop.severity == "error")
        content_keys = list_content_keys(result.document, contents, self._keyring)
        return Candidate(raw, result.without_content(), history, content_keys)

    def _record_copies(self, suffix: str, copies: list[Candidate]) -> StoreOutcome | None:
        """Add `copies` to the audit store, if there is one and a mirror served a copy."""
        served = [(name, copy.raw) for copy in copies for name in copy.mirror_names]
        if not (self._audit_store and served):
            return None
        bundle_path = str(self._directory.get_bundle_path(suffix))
        earlier = [
            (copy.history_path or bundle_path, copy.raw)
            for copy in copies
            if copy.is_stored or copy.history_path
        ]
        results = {copy.raw: copy.result for copy in copies}
        return self._audit_store.record_copies(suffix, served, earlier, results)

    def _save_evidence(
        self,
        faults: list[Fault],
        candidates: dict[Copy, Candidate],
        suffix: str,
        result: FetchResult,
    ) -> list[Candidate]:
        """Archive and return the `candidates` that `faults` name; add their paths to `result`."""
        faults = [fault for fault in faults if fault.event]
        copies = dict.fromkeys(copy for fault in faults for copy in (fault.other_copy, fault.copy))
        paths = {
            copy: str(self._directory.archive_copy("evidence", suffix, candidates[copy].raw))
            for copy in copies
        }
        notes = [f"evidence from {copy.name}: {path}" for copy, path in paths.items()]
        if conflict := next((fault for fault in faults if fault.kind == "conflict"), None):
            arguments = shlex.join((paths[conflict.other_copy], paths[conflict.copy]))
            notes.append(f"for a proof: pith-verify compare {arguments} --proof FILE")
        directory = self._directory.get_archive_directory("evidence", suffix)
        if not faults and any(directory.glob("*.gz")):
            notes.append(f"an earlier run found a conflict, loss or rollback: see {directory}")
        result.notes += tuple(notes)
        return [candidates[copy] for copy in copies]


def _prefix_message(prefix: str, finding: Finding) -> Finding:
    return finding._replace(problem=f"{prefix}: {finding.problem}")


def _describe_copies(
    result: FetchResult,
    copies: list[Candidate],
    current: Candidate | None,
    stored: Candidate | None,
    outcome: StoreOutcome | None,
) -> None:
    """Set the paper, updates and status of `result`; `current` has replaced `stored`."""
    if example := current or next(iter(copies), None):
        report = example.result.report
        result.pith_number, result.source = report.pith_number, report.source
        result.title = report.title
    statuses = [_STATUS_BY_CODE.get(finding.code) for finding in result.findings]
    if result.errors or not current or has_error(result.findings):
        statuses.append("failed")
    updates = list(outcome.updates) if outcome else []
    if outcome and outcome.acknowledged_count:
        result.notes += (f"{format_count(outcome.acknowledged_count, 'fault')} acknowledged",)
    known_digests = outcome.known_digests if outcome else set()
    is_new, is_rebuilt = not (stored or known_digests), False
    if current:
        result.saved = not current.is_stored
        is_rebuilt = result.saved and (
            bool(stored) or current.result.report.sha256 not in known_digests
        )
        if result.saved and (stored or is_new):
            updates += list_updates(stored.history if stored else None, current.history)
        if stored and not updates and current.content_keys != stored.content_keys:
            updates.append(Update("members-changed", "other signed content changed"))
        # A conflict within the bundle is already among the faults.
        result.findings += tuple(
            finding
            for finding in current.result.report.findings
            if finding.code != "event.conflict"
        )
        stale_copies = (copy for copy in copies if copy.build_time < current.build_time)
        result.stale_mirrors = tuple(name for copy in stale_copies for name in copy.mirror_names)
    result.updates = tuple(sort_updates(updates))
    statuses.append(
        "new" if is_new else "changed" if updates else "rebuilt" if is_rebuilt else "unchanged"
    )
    result.status = min(filter(None, statuses), key=STATUSES.index)
