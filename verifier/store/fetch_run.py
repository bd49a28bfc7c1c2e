"""Record the downloads of `fetch`. A run is long, so it has a transaction per batch of records."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple

from verifier.common.findings import Finding
from verifier.common.text import escape_path
from verifier.core.keys import Keyring
from verifier.core.report import Report
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import Copy, find_faults
from verifier.history.keys import get_history_key
from verifier.history.updates import Update, list_updates
from verifier.store.database import Database
from verifier.store.locations import FETCH_INPUT, open_input_row
from verifier.store.recorder import Recorder

type NamedBytes = tuple[str, bytes]


class FetchOutcome(NamedTuple):
    """What the downloads of one record mean, given everything that is stored."""

    faults: list[Finding]
    """Only the unacknowledged ones."""
    acknowledged_count: int
    updates: list[Update]


def _format_paper(report: Report) -> str:
    name = str(report.source or report.name)
    return f"{name} ({report.pith_number})" if report.pith_number else name


class FetchRun:
    """One run of `fetch` in `database` under `keyring`. Every method raises `StoreError`."""

    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database = database
        self._subjects: set[int] = set()
        with database.open_transaction(write=True):
            self._recorder = Recorder(database, "fetch", AuditSettings(keyring))
            self.run_id = self._recorder.run
            self._input_id = open_input_row(database, self.run_id, FETCH_INPUT)

    @contextmanager
    def open_batch(self) -> Iterator[None]:
        """Run the block in a write transaction. A nested batch is committed by the outermost."""
        if self._database.connection.in_transaction:
            yield
            return
        with self._database.open_transaction(write=True):
            yield
            self._recorder.save_counts(len(self._subjects))

    def record(
        self,
        downloads: Sequence[NamedBytes],
        earlier: Sequence[NamedBytes] = (),
        known_results: Mapping[bytes, AuditResult] | None = None,
    ) -> FetchOutcome:
        """Compare and store the `downloads` and the `earlier` copies of one record.

        `known_results` has the results of bytes that were already audited under the run's keys.
        Bytes that are not verified are ignored. Raises `ValueError` for several records.
        """
        reader = self._recorder.reader
        reader.known_results = known_results or {}
        entries = [
            (raw, result, is_current, key)
            for copies, is_current in ((earlier, False), (downloads, True))
            for name, raw in copies
            for result in [reader.audit_without_content(raw, escape_path(name))]
            if (key := get_history_key(result))
        ]
        if not entries:
            return FetchOutcome([], 0, [])
        (key,) = {key for *_, key in entries}
        copies = [
            Copy(result.report.name, result.history, is_current)
            for _, result, is_current, _ in entries
        ]
        current = {sha256(raw).digest(): (result, raw) for raw, result, *_ in entries}
        with self.open_batch():
            outcome = self._record_copies(key, copies, current)
            statement = "UPDATE stored_copies SET last_run = max(last_run, ?) WHERE sha256 = ?"
            for _, raw in downloads:
                self._database.execute(statement, [self.run_id, sha256(raw).digest()])
        return outcome

    def record_absence(self, suffix: str) -> bool:
        """Record that no mirror has the number `suffix`; return True if that is acknowledged."""
        recorder = self._recorder
        with self.open_batch():
            if not (subject := recorder.find_subject(suffix)):
                return False
            copies = [copy.to_copy() for copy in recorder.reader.list_copies(subject)[0]]
            faults = [(f, self._input_id) for f in find_faults(copies) if f.kind == "missing"]
            return bool(faults) and not recorder.log.record_faults(subject, faults, ())[0]

    def list_other_conflicts(self) -> list[Finding]:
        """Return the open faults that stop this run, apart from those that `record` returned.

        Each message starts with the paper and its Pith Number.
        """
        with self._database.open_transaction(write=True):
            entries = self._recorder.list_other_faults(self._subjects, [self._input_id])
        return [
            finding._replace(problem=f"{_format_paper(report)}: {finding.problem}")
            for report, findings in entries
            for finding in findings
        ]

    def _record_copies(
        self, key: str, copies: list[Copy], current: dict[bytes, tuple[AuditResult, bytes]]
    ) -> FetchOutcome:
        recorder, first_updates = self._recorder, []
        if subject := recorder.find_subject(key):
            stored, _ = recorder.reader.list_copies(subject)
            copies = [*(copy.to_copy() for copy in stored if copy.digest not in current), *copies]
        else:
            digest, (result, raw) = next(iter(current.items()))
            subject = recorder.add_subject(key, digest, raw, result)
            first_updates = list_updates(None, result.history) if result.history else []
        self._subjects.add(subject)
        faults = [
            (fault, self._input_id) for fault in find_faults(copies) if fault.kind != "missing"
        ]
        has_download = any(copy.is_current for copy in copies)
        unacknowledged, _, updates = recorder.update_subject(
            subject,
            {
                digest: (result, recorder.compress_content(raw))
                for digest, (result, raw) in current.items()
            },
            faults,
            [self._input_id] if has_download else [],
        )
        findings = list(dict.fromkeys(map(make_fault_finding, unacknowledged)))
        return FetchOutcome(findings, len(faults) - len(unacknowledged), first_updates + updates)
