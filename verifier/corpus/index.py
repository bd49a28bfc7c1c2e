"""An index of the verified bundles and signed records of a run, by number, paper and title."""

import marshal
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from verifier.common.scratch import SpooledQueue, open_scratch_database
from verifier.core.backends import parse_json
from verifier.core.number import Source, get_number_suffix
from verifier.core.parser import Json
from verifier.documents.result import AuditResult, History

if TYPE_CHECKING:
    import sqlite3

_MAX_SUFFIXES_IN_MEMORY = 500_000
_MAX_PENDING_BYTES = 256 * 1024
_SOURCE_ID_SQL = "json_extract(record, '$.source.id')"
_TITLE_HASH_SQL = "json_extract(record, '$.metadata.title_canon_sha256')"
_COLUMNS_BY_INDEX_NAME = {
    "by_suffix": "suffix, state",
    "by_source_id": _SOURCE_ID_SQL,
    "by_title_hash": _TITLE_HASH_SQL,
}

type HistoryLoader = Callable[[str, bytes], History]
"""Restores a history from its fields. That of a store's cache also loads its events."""
type _Row = tuple[
    str, bytes | None, bytes, str | None, bytes, tuple[str, str, tuple[str, ...], str]
]
"""A suffix, a state digest, a record, the fields of a history, and the rest of an `IndexedCopy`."""


class IndexedCopy(NamedTuple):
    """A verified bundle or signed record."""

    canonical_record: bytes
    history: History | None
    state_digest: bytes | None
    name: str
    number: str
    signed_by: tuple[str, ...]
    input: str
    """`name` without a line number."""

    @property
    def record(self) -> Json:
        """The parsed `canonical_record`."""
        return parse_json(self.canonical_record).value

    @property
    def source(self) -> Source:
        """The paper and version of `record`."""
        source = self.record["source"]
        return Source(source["kind"], source["id"], int(source["version"]))


class RecordIndex:
    """Copies, which are spooled until the first query moves them to a scratch database."""

    def __init__(self, load_history: HistoryLoader = History) -> None:
        self.load_history = load_history
        self._pending_rows: list[_Row] = []
        self._spooled_rows = SpooledQueue[list[_Row]]()
        self._pending_bytes = 0
        # Most suffixes are new, so with this set most runs make no query.
        self._suffixes: set[str] = set()

    @cached_property
    def _database(self) -> sqlite3.Connection:
        database = open_scratch_database(
            "CREATE TABLE copies (suffix TEXT, state BLOB, record TEXT, details BLOB)"
        )
        for rows in self._spooled_rows.drain():
            _insert_rows(database, rows)
        return database

    def add(self, result: AuditResult) -> None:
        """Add the verified `result` as a copy."""
        report, record = result.report, result.canonical_record
        assert report.pith_number
        assert record
        built_at, packed = result.history or (None, b"")
        suffix = get_number_suffix(report.pith_number)
        if len(self._suffixes) < _MAX_SUFFIXES_IN_MEMORY:
            self._suffixes.add(suffix)
        fields = report.name, report.pith_number, report.signed_by, report.input
        self._pending_rows.append((suffix, result.state_digest, record, built_at, packed, fields))
        self._pending_bytes += len(record) + len(packed) + len(report.input)
        if self._pending_bytes > _MAX_PENDING_BYTES:
            self._flush_pending_rows()

    def has_suffix(self, suffix: str) -> bool:
        """Return True if a copy's number has `suffix`. This is faster than `find_by_suffix`."""
        if suffix in self._suffixes:
            return True
        is_set_full = len(self._suffixes) == _MAX_SUFFIXES_IN_MEMORY
        return is_set_full and self.find_first(suffix) is not None

    def find_by_suffix(self, suffix: str) -> list[IndexedCopy]:
        """Return the copies whose number has `suffix`, in insertion order."""
        return self._find_copies("by_suffix", "suffix = ? ORDER BY rowid", suffix)

    def find_first(self, suffix: str, *, bundles_only: bool = False) -> IndexedCopy | None:
        """Return the first copy whose number has `suffix`; the first bundle if `bundles_only`."""
        condition = "suffix = ? AND state IS NOT NULL" if bundles_only else "suffix = ?"
        copies = self._find_copies(
            "by_suffix", f"rowid = (SELECT min(rowid) FROM copies WHERE {condition})", suffix
        )
        return next(iter(copies), None)

    def find_by_state(self, suffix: str, state_digest: bytes | None) -> list[IndexedCopy]:
        """Return the bundles whose number has `suffix` and whose state has `state_digest`."""
        return self._find_copies("by_suffix", "suffix = ? AND state = ?", suffix, state_digest)

    def find_by_source_id(self, source_id: str) -> list[IndexedCopy]:
        """Return the copies of every version of the paper `source_id`."""
        return self._find_copies("by_source_id", f"{_SOURCE_ID_SQL} = ?", source_id)

    def find_by_title_hash(self, title_sha256: str) -> list[IndexedCopy]:
        """Return the copies whose `title_canon_sha256` is `title_sha256`."""
        return self._find_copies("by_title_hash", f"{_TITLE_HASH_SQL} = ?", title_sha256)

    def close(self) -> None:
        """Delete the temporary files."""
        self._spooled_rows.close()
        if "_database" in vars(self):
            self._database.close()

    def _find_copies(self, index_name: str, condition: str, *values: object) -> list[IndexedCopy]:
        if not self._suffixes:
            return []
        database = self._database
        if self._pending_rows:
            self._flush_pending_rows()
        # Created on first use: most runs never query it, and it would slow every insertion.
        columns = _COLUMNS_BY_INDEX_NAME[index_name]
        database.execute(f"CREATE INDEX IF NOT EXISTS {index_name} ON copies ({columns})")
        copies, query = [], f"SELECT state, record, details FROM copies WHERE {condition}"
        for state_digest, record, details in database.execute(query, values):
            built_at, packed, fields = marshal.loads(details)
            history = None if built_at is None else self.load_history(built_at, packed)
            copies.append(IndexedCopy(record.encode(), history, state_digest, *fields))
        return copies

    def _flush_pending_rows(self) -> None:
        if "_database" in vars(self):
            _insert_rows(self._database, self._pending_rows)
        else:
            self._spooled_rows.add(self._pending_rows)
        self._pending_rows, self._pending_bytes = [], 0


def _insert_rows(database: sqlite3.Connection, rows: list[_Row]) -> None:
    values = (
        (suffix, state_digest, record.decode(), marshal.dumps(details))
        for suffix, state_digest, record, *details in rows
    )
    database.executemany("INSERT INTO copies VALUES (?, ?, ?, ?)", values)
