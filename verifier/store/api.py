"""`Store`, the Python interface to an audit store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Self

from verifier.common.errors import UsageError
from verifier.common.text import escape_path
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.number import Source
from verifier.store.database import Database, format_time
from verifier.store.rows import (
    FAULT_KINDS,
    ChangeRow,
    CopyRow,
    Digest,
    FaultRow,
    FindingRow,
    Log,
    RecordRow,
    RunRow,
)

if TYPE_CHECKING:
    from verifier.core.keys import Keys
    from verifier.store.check import CheckResult
    from verifier.store.fetch_run import FetchRun

type Paper = str | Identifier
type Time = str | date | datetime | None

_MAX_DIGEST_CHANGES = 12
_WORST_FIRST = f"""
    kind NOT IN {FAULT_KINDS}, kind != 'conflict', kind != 'finding-added',
    severity IS NOT 'critical', severity IS NULL, kind != 'verdict-changed',
    kind != 'claims-changed', kind != 'new-version', id
"""


class Store:
    """The audit store at `path`, which is created if it is absent and `create` is set.

    Use it as a context manager, in one thread. `papers` are identifiers as for `--expect`; none
    means all. A time is a date or an ISO 8601 timestamp, in UTC by default. Every method raises
    `UsageError` for a paper that is not stored, an invalid time, or a store that cannot be used.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.database = Database(os.fspath(path), create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file."""
        self.database.connection.close()

    def list_records(self, *papers: Paper) -> list[RecordRow]:
        """Return a row for each Pith Number of `papers`."""
        return self._select_rows(RecordRow, "records", papers, "1 ORDER BY arxiv_id, version")

    def list_copies(self, *papers: Paper, as_of: Time = None) -> list[CopyRow]:
        """Return the stored copies of `papers` that were first seen no later than `as_of`."""
        clause = "first_seen <= ? ORDER BY subject, first_seen, built_at"
        return self._select_rows(CopyRow, "copies", papers, clause, _parse_end_time(as_of) or "Z")

    def list_changes(
        self, *papers: Paper, since: Time = None, as_of: Time = None
    ) -> list[ChangeRow]:
        """Return the changes to `papers` that were seen from `since` to `as_of`, oldest first."""
        bounds = _parse_time(since, time.min) or "", _parse_end_time(as_of) or "Z"
        clause = "seen_at BETWEEN ? AND ? ORDER BY run, id"
        return self._select_rows(ChangeRow, "changes", papers, clause, *bounds)

    def list_findings(self, *papers: Paper) -> list[FindingRow]:
        """Return the active integrity findings in the newest copies of `papers`."""
        return self._select_rows(FindingRow, "findings", papers, "1 ORDER BY arxiv_id, version")

    def list_faults(self, *papers: Paper) -> list[FaultRow]:
        """Return every history fault that a run has found in `papers`, oldest first."""
        return self._select_rows(FaultRow, "faults", papers, "1 ORDER BY id")

    def list_runs(self) -> list[RunRow]:
        """Return the runs, oldest first."""
        return self._select_rows(RunRow, "runs", (), "1 ORDER BY id")

    def list_numbers(self, paper: Paper) -> list[str]:
        """Return the stored Pith Numbers of `paper` by version; empty if it is not stored."""
        return [number for _, number in self._find_subjects(paper) if number]

    def read_copy(self, sha256: str) -> bytes:
        """Return the exact bytes of the copy whose hash is `sha256`, in hex."""
        from verifier.store.copies import read_copy

        with self.database.open_transaction():
            query = "SELECT 1 FROM stored_copies WHERE sha256 = ?"
            if not self.database.query_value(query, digest := bytes.fromhex(sha256)):
                raise UsageError(f"no stored copy has the SHA-256 {sha256}")
            return read_copy(self.database, digest)[0]

    def read_log(self, *papers: Paper, since: Time = None, as_of: Time = None) -> Log:
        """Return the changes to `papers` from `since` to `as_of`, with the runs and the faults."""
        start, end = _parse_time(since, time.min), _parse_end_time(as_of)
        with self.database.open_transaction():
            changes = self.list_changes(*papers, since=start, as_of=end)
            clause = "first_seen <= ?1 AND coalesce(resolved_at > ?1, 1) ORDER BY id"
            rows = self._select_rows(FaultRow, "faults", papers, clause, end or "Z")
            faults = [_rewind_fault(fault, end or "Z") for fault in rows]
            clause = "started_at BETWEEN ? AND ? ORDER BY id"
            runs = self._select_rows(RunRow, "runs", (), clause, start or "", end or "Z")
        return Log([str(paper) for paper in papers], start, end, changes, faults, runs)

    def read_digest(self, run_id: int) -> Digest:
        """Return what the run `run_id` found."""
        query_value, condition = self.database.query_value, "run = ? AND kind != 'first-seen'"
        clause = f"{condition} ORDER BY {_WORST_FIRST} LIMIT {_MAX_DIGEST_CHANGES}"
        count_faults = "SELECT count(*) FROM faults WHERE status = ?"
        with self.database.open_transaction():
            return Digest(
                self._select_rows(RunRow, "runs", (), "id = ?", run_id)[0],
                self._select_rows(ChangeRow, "changes", (), clause, run_id),
                query_value(f"SELECT count(*) FROM stored_changes WHERE {condition}", run_id),
                query_value(count_faults, "open"),
                query_value(count_faults, "acknowledged"),
            )

    def acknowledge_faults(self, *papers: Paper, reason: str) -> list[FaultRow]:
        """Accept the open faults of `papers` for `reason`, and return them. Others still stop runs.

        Raises `UsageError`, and changes nothing, if `reason` is blank or there is no open fault.
        """
        from verifier.store.faults import FaultLog

        if not papers or not reason.strip():
            raise UsageError("an acknowledgement needs at least one paper and a reason")
        with self.database.open_transaction(write=True):
            self.database.check_structure()
            subjects = self._require_subjects(papers)
            log = FaultLog(self.database, self.database.insert_run("acknowledge"))
            reason = escape_path(reason)
            ids = [id_ for subject in subjects for id_ in log.acknowledge_faults(subject, reason)]
            if not ids:
                raise UsageError(f"no fault is open for {', '.join(map(str, papers))}")
            clause = f"id IN ({_join_integers(ids)}) ORDER BY id"
            return self._select_rows(FaultRow, "faults", (), clause)

    def check(self, *, keys: Keys = None) -> CheckResult:
        """Verify the stored bytes under `keys` (default: Pith's), and the tables against them."""
        from verifier.core.keys import make_keyring
        from verifier.store.check import check_store

        with self.database.open_transaction():
            return check_store(self.database, make_keyring(keys))

    @contextmanager
    def open_fetch_run(self, keys: Keys) -> Iterator[FetchRun]:
        """Yield the recorder for the downloads of one `fetch` run that trusts `keys`."""
        from verifier.core.keys import make_keyring
        from verifier.store.fetch_run import FetchRun

        yield FetchRun(self.database, make_keyring(keys))

    def _select_rows[Row](
        self, row_type: type[Row], view: str, papers: Iterable[Paper], clause: str, *values: object
    ) -> list[Row]:
        columns = ", ".join(vars(row_type)["_fields"])
        with self.database.open_transaction():
            if subjects := self._require_subjects(papers):
                clause = f"subject IN ({_join_integers(subjects)}) AND {clause}"
            rows = self.database.execute(f"SELECT {columns} FROM {view} WHERE {clause}", values)
            return [row_type(*row) for row in rows]

    def _require_subjects(self, papers: Iterable[Paper]) -> list[int]:
        subjects = []
        for paper in papers:
            if not (rows := self._find_subjects(paper)):
                raise UsageError(f"the store has no record of {paper}")
            subjects += [subject for subject, _ in rows]
        return subjects

    def _find_subjects(self, paper: Paper) -> list[tuple[int, str | None]]:
        identifier = parse_identifier(paper) if isinstance(paper, str) else paper
        condition = "key BETWEEN ?1 AND ?1 || '~'" if identifier.prefix else "source_id = ?"
        query = "SELECT id, pith_number, source_kind, source_id, version FROM subjects WHERE"
        with self.database.open_transaction():
            rows = self.database.execute(
                f"{query} {condition} ORDER BY version", [identifier.prefix or identifier.arxiv_id]
            ).fetchall()
        return [row[:2] for row in rows if identifier.matches(row[1], Source(*row[2:]))]


def _rewind_fault(fault: FaultRow, end: str) -> FaultRow:
    """Return `fault` as it was at the time `end`, when it was not resolved."""
    if fault.acknowledged_at and fault.acknowledged_at <= end:
        return fault._replace(status="acknowledged")
    return fault._replace(status="open", acknowledged_at=None, reason=None)


def _join_integers(values: Iterable[int]) -> str:
    return ", ".join(f"{value:d}" for value in values)


def _parse_end_time(value: Time) -> str | None:
    return _parse_time(value, time.max)


def _parse_time(value: Time, time_of_day: time) -> str | None:
    """Return `value` as the store writes times; a date gets `time_of_day`."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            with suppress(ValueError):
                value = date.fromisoformat(value)
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        if not isinstance(value, datetime):
            value = datetime.combine(value, time_of_day)
        return format_time(value)
    except ValueError, OverflowError:
        examples = "2026-07-05 or 2026-07-05T11:25:26Z"
        raise UsageError(f"{str(value)!r} is not a date or time such as {examples}") from None
