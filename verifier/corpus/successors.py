"""Require a successor for each failed document of a baseline that names a paper.

Such a document is no evidence, but it may be genuine under a key that the run no longer trusts.
Without this check, a change of the trusted keys would hide every deletion and rollback in the same
change. Its claims can only stop a run: they show no conflict or loss, which would accuse a signer.
"""

import json
import pickle
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from verifier.common.findings import make_finding
from verifier.common.scratch import SpooledQueue, open_scratch_database
from verifier.common.timestamps import parse_timestamp
from verifier.core.identifiers import Identifier
from verifier.core.merge import RECORD_CREATED
from verifier.core.policy import is_missing_entry
from verifier.core.report import Report
from verifier.corpus.batch import Result
from verifier.corpus.index import HistoryLoader
from verifier.documents.result import AuditResult, History

_PREDECESSOR_KINDS = {
    "bundle": ("bundle", "record"),
    "record": ("record",),
    "integrity": ("integrity",),
}
"""The kinds of baseline document that a document of each kind can succeed."""


class _Claims(NamedTuple):
    """The unverified times of a failed document, as `parse_timestamp` returns them."""

    build_time: int
    event_times: set[int]

    def is_rolled_back_by(self, history: History) -> bool:
        """Return True if `history` is an earlier build that has no event at one of the times."""
        if parse_timestamp(history.built_at) >= self.build_time:
            return False
        return not self.event_times <= {event.instant for event in history.events}


class SuccessorCheck:
    """The failed documents of a baseline. The papers `allowed_missing` need no successor."""

    def __init__(self, allowed_missing: Sequence[Identifier]) -> None:
        self._allowed_missing = allowed_missing
        self._is_empty = True
        self._database = open_scratch_database(
            "CREATE TABLE failed (kind, number, paper, report BLOB, claims BLOB)",
            "CREATE INDEX by_number ON failed (number, kind)",
            "CREATE INDEX by_paper ON failed (paper, kind)",
        )

    def add_failure(self, report: Report, raw: bytes) -> None:
        """Require a successor for the failed `report` of `raw`, unless `--expect` excludes it."""
        number, source = report.pith_number, report.source
        is_exempt = report.checks.get("expected") == "failed" or any(
            paper.matches(number, source) for paper in self._allowed_missing
        )
        if report.kind in _PREDECESSOR_KINDS and source and not is_exempt:
            blobs = map(pickle.dumps, (report, _read_claims(report, raw)))
            row = report.kind, number, _get_paper_key(report), *blobs
            self._database.execute("INSERT INTO failed VALUES (?, ?, ?, ?, ?)", row)
            self._is_empty = False

    def check_results(
        self, results: Generator[Result], load_history: HistoryLoader
    ) -> Generator[Result]:
        """Yield the run's `results`, then an entry for each failure that has no counterpart.

        A rollback is deferred, since a later result may be the successor. `load_history` restores
        a history of `results`.
        """
        with closing(results), closing(SpooledQueue[tuple[AuditResult, list[int]]]()) as deferred:
            for result in results:
                if self._is_empty or not isinstance(result, AuditResult):
                    yield result
                elif row_ids := self._delete_predecessors(result, load_history):
                    deferred.add((result, row_ids))
                else:
                    yield result
            for result, row_ids in deferred.drain():
                yield result.with_report(self._add_rollbacks(result.report, row_ids))
        for (blob,) in self._database.execute("SELECT report FROM failed ORDER BY rowid"):
            yield AuditResult(_make_missing_report(pickle.loads(blob)))

    def close(self) -> None:
        """Delete the temporary database."""
        self._database.close()

    def _delete_predecessors(self, result: AuditResult, load_history: HistoryLoader) -> list[int]:
        """Delete the failures with the number or the paper of `result`, unless it rolls them back.

        Returns the ids of those that it rolls back. A failed `result` is a successor, since it
        stops the run itself. An unsigned one is not.
        """
        report, row_ids = result.report, []
        if report.verdict == "unsigned" or is_missing_entry(report):
            return []
        history = result.history if report.verdict == "verified" else None
        query = "SELECT rowid, claims FROM failed WHERE (number = ? OR paper = ?) AND kind = ?"
        for kind in _PREDECESSOR_KINDS.get(report.kind, ()):
            rows = self._database.execute(query, [report.pith_number, _get_paper_key(report), kind])
            for row_id, blob in rows.fetchall():
                if history and pickle.loads(blob).is_rolled_back_by(load_history(*history)):
                    row_ids.append(row_id)
                else:
                    self._database.execute("DELETE FROM failed WHERE rowid = ?", [row_id])
        return row_ids

    def _add_rollbacks(self, report: Report, row_ids: list[int]) -> Report:
        """Return `report` with a rollback for each failure of `row_ids` that had no successor."""
        statement = "DELETE FROM failed WHERE rowid = ? RETURNING report"
        for row_id in row_ids:
            for (blob,) in self._database.execute(statement, [row_id]).fetchall():
                failed = pickle.loads(blob)
                message = (
                    f"rollback: {failed.name} failed in the baseline, but claims a "
                    "later build with an event that this one lacks; if that is false, use "
                    f"--allow-missing {failed.pith_number or failed.source}"
                )
                report = report.with_findings(make_finding("corpus.rollback", message))
        return report


def _read_claims(report: Report, raw: bytes) -> _Claims:
    """Return the times in `raw`, the failed document of `report`, except the malformed ones.

    A receipt may be reissued, so its event has none. An integrity report's build time is that of
    its latest finding.
    """
    document, event_times = json.loads(raw), set()
    events = document.get("events")
    for event in events if isinstance(events, list) else ():
        with suppress(KeyError, TypeError, ValueError):
            if report.kind == "integrity":
                event_times.add(parse_timestamp(event["payload"]["audited_at"]))
            elif event["event_type"] != RECORD_CREATED:
                event_times.add(parse_timestamp(event["created_at"]))
    build_time = max(event_times, default=0)
    if report.kind != "integrity":
        with suppress(KeyError, TypeError, ValueError):
            build_time = parse_timestamp(document["built_at"])
    return _Claims(build_time, event_times)


def _get_paper_key(report: Report) -> str | None:
    """Return the source of `report`; without its version for an integrity report."""
    source = report.source
    return source and str(source._replace(version=None) if report.kind == "integrity" else source)


def _make_missing_report(failed: Report) -> Report:
    """Return the run's entry for the baseline's document `failed`, without its title or checks."""
    message = (
        f"missing: the current inputs have no verified counterpart of {failed.name}, "
        "which failed in the baseline"
    )
    finding = make_finding("corpus.missing-record", message)
    return replace(failed, title=None, signed=False, signed_by=(), checks={}, findings=(finding,))
