"""A `verify` run with an audit store, which is its `ResultCache` and a `CopySource`.

The whole run is one transaction, so concurrent runs take turns and an unfinished one has no effect.
"""

import pickle
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product

from verifier.common.text import escape_path
from verifier.core.identifiers import Identifier
from verifier.core.number import Source
from verifier.core.policy import Policy
from verifier.corpus.batch import Result
from verifier.corpus.earlier import CopySource, EarlierCopy, get_relative_path
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.history.faults import Copy, Fault
from verifier.history.keys import get_history_key
from verifier.inputs.selection import Selection
from verifier.inputs.unpacking import MEMBER_SEPARATOR
from verifier.store.cache import StoredResults, open_context
from verifier.store.database import Database
from verifier.store.locations import Location, LocationTracker
from verifier.store.recorder import Recorder

_OWN_CONFLICT = "event.conflict"


class StoreRun:
    """Records a run with `settings`, `selection` and the input paths `roots` in `database`.

    With `reverify` no cached result is used. The papers `allowed_missing` may be absent, and the
    records in `other_sources` may not. The caller holds a write transaction.
    """

    def __init__(
        self,
        database: Database,
        settings: AuditSettings,
        selection: Selection,
        roots: Sequence[str],
        *,
        reverify: bool = False,
        allowed_missing: Sequence[Identifier] = (),
        other_sources: Sequence[CopySource] = (),
    ) -> None:
        self._allowed_missing, self._other_sources = allowed_missing, other_sources
        self._database, self._roots = database, roots
        self._recorder = Recorder(database, "verify", settings)
        self.run_id = self._recorder.run
        self._cache = StoredResults(database, open_context(database, settings))
        self._locations = LocationTracker(database, self.run_id, selection, settings.expect)
        self._writes_cache = not settings.cross_check
        self._reads_cache = self._writes_cache and not reverify
        self.track_inputs = self._locations.track_inputs
        self.resolve_history = self._recorder.reader.resolve_history
        query = "SELECT key FROM stored_faults JOIN subjects s ON s.id = subject"
        self._pending_keys = {
            key for (key,) in database.execute(f"{query} WHERE resolved_run ISNULL")
        }
        """The subjects with an unresolved fault, or with a copy that has no cache entry."""
        self._compared_subjects: set[int] = set()
        self._acknowledged_conflict_keys: set[str] = set()
        self._missing: dict[str, set[str]] | None = None
        # Private to this connection, so its pickles never come from the store's file.
        database.execute("DROP TABLE IF EXISTS temp.staged")
        database.execute("CREATE TEMP TABLE staged (sha256 PRIMARY KEY, result, zstd)")

    def get_result(self, digest: bytes, name: str, line: int | None) -> AuditResult | None:
        """See `ResultCache`."""
        return self._cache.get_result(digest, name, line) if self._reads_cache else None

    def put_result(self, digest: bytes, raw: bytes, result: AuditResult) -> None:
        """Store the first copy of a record at once, and stage any other until it is compared."""
        report, recorder = result.report, self._recorder
        if (key := get_history_key(result)) is None:
            if report.verdict != "failed" and report.kind != "citations":
                self._cache_result(digest, result)
            elif not self._reads_cache:
                self._cache.delete_result(digest)
            return
        if recorder.find_subject(key):
            is_compared = self._cache.has_result(digest)
        else:
            recorder.add_subject(key, digest, raw, result)
            is_compared = all(finding.code != _OWN_CONFLICT for finding in report.findings)
        if is_compared:
            self._cache_result(digest, result)
        else:
            row = digest, pickle.dumps(result), recorder.compress_content(raw)
            self._database.execute("INSERT OR IGNORE INTO temp.staged VALUES (?, ?, ?)", row)
            self._pending_keys.add(key)

    def observe_result(self, key: str, result: AuditResult) -> bool:
        """See `CopySource`."""
        self._locations.add_location(key, result.report)
        return key in self._pending_keys

    def list_missing_keys(self) -> Iterable[str]:
        """See `CopySource`."""
        find_subject = self._recorder.find_subject
        return [
            key for key in self._get_missing() if find_subject(key) not in self._compared_subjects
        ]

    def list_copies(self, key: str) -> list[EarlierCopy]:
        """Return the stored copies of `key`, once for each path at which an input had them.

        A copy that the run's selection omits is presumed to be still there, and so is current.
        """
        subject, locations = self._find_locations(key)
        entries = []
        for stored in self._recorder.reader.list_copies(subject)[0] if subject else ():
            own = [location for location in locations if location.digest == stored.digest]
            if stored.first_run == self.run_id and own:
                continue
            copies = [
                stored.to_copy(
                    is_current=not (location.is_read or location.is_removed),
                    path=get_relative_path(location.name, self._roots),
                )
                for location in own
            ]
            entries += [EarlierCopy(c, stored.result.report) for c in copies or [stored.to_copy()]]
        return entries

    def get_latest_version(self, source: Source) -> int | None:
        """Return None: a new version is in the store's digest, and not a finding."""
        return None

    def filter_faults(self, key: str, faults: list[Fault]) -> list[Fault]:
        """Record the copies and `faults` of `key`; return the faults that are not acknowledged."""
        subject, locations = self._find_locations(key)
        if not subject:
            return faults
        self._compared_subjects.add(subject)
        read = [location for location in locations if location.is_read]
        current = {location.digest: self._load_staged(location.digest) for location in read}
        is_missing = any(fault.kind == "missing" for fault in faults)
        is_exempt = is_missing and self._is_allowed_missing(subject)
        own_faults = [
            (fault, self._find_fault_input(fault, read or locations))
            for fault in faults
            if fault.kind != "missing"
            or (not is_exempt and self._is_required(key, has_record=bool(read)))
        ]
        is_complete = all(location.is_read or location.is_removed for location in locations)
        covered_inputs = (
            self._locations.inputs if is_complete and locations and not is_exempt else ()
        )
        unacknowledged, newest, _ = self._recorder.update_subject(
            subject,
            current,
            own_faults,
            covered_inputs,
            self._list_external_copies(key) if faults else (),
        )
        self._locations.delete_obsolete_locations(subject)
        if all(fault.kind == "missing" for fault in faults):
            for copy in newest:
                if staged := current.get(copy.digest):
                    self._cache_result(copy.digest, staged[0])
        has_conflict = any(fault.kind == "conflict" for fault in faults)
        if has_conflict and all(fault.kind != "conflict" for fault in unacknowledged):
            self._acknowledged_conflict_keys.add(key)
        return unacknowledged

    def complete_results(self, results: Generator[Result], policy: Policy) -> Generator[Result]:
        """Yield `results` and commit, then each other open fault that `policy` stops."""
        with closing(results):
            for result in results:
                yield self._omit_conflict(result) if self._acknowledged_conflict_keys else result
        self._get_missing()
        other_faults = self._recorder.list_other_faults(
            self._compared_subjects, self._locations.inputs
        )
        self._recorder.save_counts(self._locations.count_subjects())
        self._database.execute("COMMIT")
        for report, findings in other_faults:
            name = f"{escape_path(self._database.path)}{MEMBER_SEPARATOR}{report.sha256}"
            errors = [finding for finding in report.findings if finding.severity == "error"]
            entry = replace(report, input=name, findings=(*errors, *findings))
            if any(stop in findings for stop in policy.stops(entry)):
                yield AuditResult(entry)

    def _is_allowed_missing(self, subject: int) -> bool:
        copies = self._recorder.reader.list_copies(subject)[0] if self._allowed_missing else []
        return any(
            paper.matches(copy.result.report.pith_number, copy.result.report.source)
            for copy, paper in product(copies, self._allowed_missing)
        )

    def _list_external_copies(self, key: str) -> list[Copy]:
        """Return the copies of `key` in the other sources whose bytes are not stored."""
        query = "SELECT 1 FROM stored_copies WHERE sha256 = ?"
        return [
            entry.copy
            for source in self._other_sources
            for entry in source.list_copies(key)
            if not self._database.query_value(query, bytes.fromhex(entry.report.sha256 or ""))
        ]

    def _is_required(self, key: str, *, has_record: bool) -> bool:
        """Return True if the inputs must have `key`: its bundle, if they `has_record`."""
        kinds = set(self._get_missing().get(key, ()))
        for source in self._other_sources:
            kinds.update(entry.report.kind for entry in source.list_copies(key))
        return "bundle" in kinds if has_record else bool(kinds)

    def _omit_conflict(self, result: Result) -> Result:
        """Return `result` without the conflict within it, if that is acknowledged."""
        keys = self._acknowledged_conflict_keys
        if not isinstance(result, AuditResult) or get_history_key(result) not in keys:
            return result
        findings = tuple(entry for entry in result.report.findings if entry.code != _OWN_CONFLICT)
        return result.with_report(replace(result.report, findings=findings))

    def _cache_result(self, digest: bytes, result: AuditResult) -> None:
        if self._writes_cache:
            self._cache.put_result(digest, result)

    def _get_missing(self) -> dict[str, set[str]]:
        """Return `find_missing_keys`. The first call must follow the last document."""
        if self._missing is None:
            self._locations.close_unread_locations()
            self._missing = self._locations.find_missing_keys()
        return self._missing

    def _find_locations(self, key: str) -> tuple[int | None, list[Location]]:
        self._get_missing()
        subject = self._recorder.find_subject(key)
        return subject, self._locations.list_locations(subject) if subject else []

    def _find_fault_input(self, fault: Fault, locations: list[Location]) -> int:
        """Return the input among `locations` that has the copy at fault, or else the first one."""
        at_fault = [entry for entry in locations if fault.copy.name.startswith(entry.name)]
        return min([entry.input_id for entry in at_fault or locations] or self._locations.inputs)

    def _load_staged(self, digest: bytes) -> tuple[AuditResult, bytes] | None:
        query = "SELECT result, zstd FROM temp.staged WHERE sha256 = ?"
        row = self._database.execute(query, [digest]).fetchone()
        return (pickle.loads(row[0]), row[1]) if row else None
