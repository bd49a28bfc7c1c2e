"""The scratch database of a comparison: the verified copies of two downloads, and their events."""

import marshal
import pickle
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.scratch import open_scratch_database
from verifier.core.backends import parse_json
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.documents.result import AuditResult
from verifier.history.faults import Copy
from verifier.inputs.items import Document, InputItem


class IndexedCopy(NamedTuple):
    """A verified bundle, signed record or integrity report."""

    copy: Copy
    number: str | None
    """None for an integrity report."""
    source: Source
    title: str | None
    sha256: str | None
    canonical_record: bytes | None


class ComparisonIndex:
    """Groups copies by paper, so that only one paper's copies are in memory at a time."""

    def __init__(self) -> None:
        self._database = open_scratch_database(
            "CREATE TABLE copies (source_id TEXT, details BLOB)",
            "CREATE INDEX by_source_id ON copies (source_id)",
            "CREATE TABLE events (id TEXT PRIMARY KEY, document BLOB)",
        )

    def add(self, result: AuditResult, path: str, *, is_current: bool) -> None:
        """Add the verified `result`, at `path` in the later download if `is_current`."""
        report, source = result.report, result.report.source
        assert source
        copy = Copy(report.name, result.history, is_current, path)
        number, record = report.pith_number, result.canonical_record
        details = pickle.dumps(
            IndexedCopy(copy, number, source, report.title, report.sha256, record)
        )
        row = f"{source.kind}:{source.id}", details
        self._database.execute("INSERT INTO copies VALUES (?, ?)", row)

    def group_by_paper(self) -> Iterator[list[IndexedCopy]]:
        """Yield the copies of all versions of each paper, in insertion order."""
        rows = self._database.execute("SELECT * FROM copies ORDER BY source_id, rowid")
        for _, group in groupby(rows, itemgetter(0)):
            yield [pickle.loads(details) for _, details in group]

    def read_events(
        self, items: Iterable[InputItem], required: Mapping[str | None, set[str]]
    ) -> None:
        """Store the `required` events, whose ids are keyed by the SHA-256 of a verified bundle.

        A copy has no payloads, so `items` are read again; only the verified bytes are used. Raises
        `UsageError` if a required bundle is no longer among them.
        """
        pending = dict(required)
        for item in items if pending else ():
            digest = sha256(item.raw).hexdigest() if isinstance(item, Document) else ""
            if isinstance(item, Document) and (event_ids := pending.pop(digest, None)):
                rows = (
                    (event["event_id"], marshal.dumps(event))
                    for event in parse_json(item.raw).value["events"]
                    if event["event_id"] in event_ids
                )
                self._database.executemany("REPLACE INTO events VALUES (?, ?)", rows)
                if not pending:
                    break
        if pending:
            raise UsageError("a file changed while the downloads were compared; compare them again")

    def get_events(self, event_ids: Iterable[str]) -> dict[str, JsonObject]:
        """Return, by id, those of `event_ids` that `read_events` stored."""
        query = "SELECT document FROM events WHERE id = ?"
        return {
            event_id: marshal.loads(document)
            for event_id in event_ids
            for (document,) in self._database.execute(query, [event_id])
        }

    def close(self) -> None:
        """Delete the database."""
        self._database.close()
