"""Apply the rules between copies to a run, and assign each fault to a report.

The first copy of a record is reported at once, unless it differs from an earlier download. Every
other copy is pending until the end, when `find_faults` runs once per record. A fault goes to the
copy at fault if that is pending, and else to its counterpart. A missing record gets its own entry.
"""

import marshal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from verifier.common.findings import Finding, make_finding
from verifier.common.scratch import open_scratch_database
from verifier.common.timestamps import parse_timestamp
from verifier.core.number import Source
from verifier.corpus.index import RecordIndex
from verifier.documents.result import AuditResult, History
from verifier.history.keys import get_history_key

# The rules are imported on first use: a run of one document compares nothing.
if TYPE_CHECKING:
    import sqlite3

    from verifier.corpus.earlier import CopySource, EarlierCopy
    from verifier.history.faults import Copy


class HistoryChecker:
    """Compares the copies of a run with each other and with `sources`.

    Bundles and records are added to `index`. `roots` are the run's input paths.
    """

    def __init__(
        self, index: RecordIndex, sources: Sequence[CopySource], roots: Sequence[str]
    ) -> None:
        self._index, self._sources, self._roots = index, sources, roots

    @cached_property
    def _database(self) -> sqlite3.Connection:
        # The first copy of a record is only in the index, so an ordinary bundle costs one row.
        return open_scratch_database(
            "CREATE TABLE copies (key TEXT, is_pending INTEGER, details BLOB)",
            "CREATE INDEX by_key ON copies (key)",
            "CREATE TABLE findings (copy_id INTEGER PRIMARY KEY, findings BLOB)",
        )

    def add_result(self, result: AuditResult) -> int | None:
        """Record `result` if it is evidence. Return its id for `get_findings` if it is pending."""
        if (key := get_history_key(result)) is None:
            return None
        is_pending = False
        for source in self._sources:
            is_pending |= source.observe_result(key, result)
        if not result.canonical_record:
            query = "SELECT 1 FROM copies WHERE key = ?"
            is_pending |= self._database.execute(query, [key]).fetchone() is not None
        elif self._index.has_suffix(key):
            if result.history:
                own = self._index.load_history(*result.history)
                equal_states = self._index.find_by_state(key, result.state_digest)
                # An exact duplicate adds no fault, so its report need not wait.
                is_pending |= not any(_is_same_history(own, copy.history) for copy in equal_states)
                if not equal_states:
                    self._index.add(result)
        else:
            self._index.add(result)
            if not is_pending:
                return None
        report, history = result.report, result.history
        paper = tuple(report.source) if result.canonical_record and report.source else None
        details = marshal.dumps((report.name, report.input, history and tuple(history), paper))
        row = key, is_pending, details
        copy_id = self._database.execute("INSERT INTO copies VALUES (?, ?, ?)", row).lastrowid
        return copy_id if is_pending else None

    def compare_copies(self) -> Iterator[AuditResult]:
        """Compare each record that has a pending copy or none; yield the missing ones' entries."""
        if "_database" in vars(self):
            for (key,) in self._database.execute(
                "SELECT DISTINCT key FROM copies WHERE is_pending"
            ):
                yield from self._compare_record(key)
        missing_keys = (key for source in self._sources for key in source.list_missing_keys())
        for key in dict.fromkeys(missing_keys):
            yield from self._compare_record(key)

    def get_findings(self, copy_id: int) -> list[Finding]:
        """Return the findings that `compare_copies` assigned to the pending copy `copy_id`."""
        rows = self._database.execute("SELECT findings FROM findings WHERE copy_id = ?", [copy_id])
        return [Finding._make(fields) for (blob,) in rows for fields in marshal.loads(blob)]

    def close(self) -> None:
        """Close the database if it was opened."""
        if "_database" in vars(self):
            self._database.close()

    def _compare_record(self, key: str) -> Iterator[AuditResult]:
        """Store the findings of the pending copies of `key`, and yield its entry if missing."""
        from verifier.history.fault_findings import make_fault_finding
        from verifier.history.faults import find_faults

        current, pending_ids, paper = self._load_current_copies(key)
        earlier = [entry for source in self._sources for entry in source.list_copies(key)]
        faults = find_faults([*(entry.copy for entry in earlier), *current])
        for source in self._sources:
            faults = source.filter_faults(key, faults)
        findings: dict[int, list[Finding]] = defaultdict(list)

        def assign_finding(finding: Finding, *copies: Copy) -> None:
            copy_ids = (pending_ids.get(id(copy)) for copy in (*copies, *current))
            if copy_id := next(filter(None, copy_ids), None):
                findings[copy_id].append(finding)

        for fault in faults:
            if fault.kind == "missing":
                yield _make_missing_entry(fault.copy, make_fault_finding(fault), earlier)
            # A conflict within one current bundle is already in that bundle's report.
            elif not (fault.copy is fault.other_copy and fault.copy.is_current):
                assign_finding(make_fault_finding(fault), fault.copy, fault.other_copy)
        if self._sources and current and not any(fault.kind == "rollback" for fault in faults):
            newest = max(current, key=_get_build_time)
            for message in self._list_changes(newest, earlier, paper):
                assign_finding(make_finding("corpus.changed", message), newest)
        for copy_id, assigned in findings.items():
            blob = marshal.dumps([*map(tuple, dict.fromkeys(assigned))])
            self._database.execute("INSERT INTO findings VALUES (?, ?)", [copy_id, blob])

    def _load_current_copies(self, key: str) -> tuple[list[Copy], dict[int, int], Source | None]:
        """Return the copies of `key`, each pending one's id by its `id()`, and a record's paper."""
        copies, pending_ids, paper = [], {}, None
        query = "SELECT rowid, is_pending, details FROM copies WHERE key = ? ORDER BY rowid"
        for copy_id, is_pending, details in self._database.execute(query, [key]):
            name, path, history, paper = marshal.loads(details)
            history = history and self._index.load_history(*history)
            copies.append(self._make_copy(name, path, history))
            if is_pending:
                pending_ids[id(copies[-1])] = copy_id
        if paper and (first := self._index.find_first(key)):
            first_copy = self._make_copy(first.name, first.input, first.history)
            if first_copy != copies[0]:
                copies.insert(0, first_copy)
        return copies, pending_ids, paper and Source(*paper)

    def _make_copy(self, name: str, path: str, history: History | None) -> Copy:
        from verifier.corpus.earlier import get_relative_path
        from verifier.history.faults import Copy

        return Copy(name, history, True, get_relative_path(path, self._roots))

    def _list_changes(
        self, newest: Copy, earlier: list[EarlierCopy], paper: Source | None
    ) -> list[str]:
        """Return how `newest` updates the newest of `earlier`, or an earlier version of `paper`."""
        from verifier.history.updates import list_updates, list_version_updates

        if earlier:
            old = max((entry.copy for entry in earlier), key=_get_build_time)
            if old.history and newest.history and _get_build_time(old) <= _get_build_time(newest):
                return [update.message for update in list_updates(old.history, newest.history)]
        elif paper:
            version = max(source.get_latest_version(paper) or 0 for source in self._sources)
            return [update.message for update in list_version_updates(version, paper.version)]
        return []


def _is_same_history(history: History, other: History | None) -> bool:
    """Return True if `history` and `other` are equal, though a cached one is packed differently."""
    if other is None or history.built_at != other.built_at:
        return False
    return history.packed == other.packed or history.events == other.events


def _get_build_time(copy: Copy) -> tuple[float, ...]:
    """Return a sort key by build time, in which a signed record precedes every bundle."""
    return (parse_timestamp(copy.history.built_at),) if copy.history else ()


def _make_missing_entry(copy: Copy, finding: Finding, earlier: list[EarlierCopy]) -> AuditResult:
    """Return the report of the missing `copy` among `earlier`, with only `finding`."""
    report = next(entry.report for entry in earlier if entry.copy is copy)
    return AuditResult(replace(report, findings=(finding,)))
