"""Compare the records of a run with arXiv's metadata."""

import json
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from verifier.common.findings import make_finding
from verifier.common.scratch import SpooledQueue, open_scratch_database
from verifier.common.text import format_count
from verifier.core.arxiv import compare_record_metadata
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.inputs.items import SkippedFile
from verifier.inputs.metadata_rows import InvalidRow, LocatedRow, read_metadata

_SCHEMA = (
    "CREATE TABLE requested (id TEXT PRIMARY KEY)",
    "CREATE TABLE rows (id TEXT, row BLOB)",
    "CREATE INDEX by_id ON rows (id)",
)


def check_against_arxiv(
    results: Iterable[AuditResult | SkippedFile], paths: Sequence[str]
) -> Iterator[AuditResult | SkippedFile]:
    """Yield `results`, with each record compared with its rows in the metadata files `paths`.

    Reports are queued until every id is known, so that each file is read once. Raises `UsageError`
    if a file is missing, unreadable or not arXiv's metadata.
    """
    with closing(open_scratch_database(*_SCHEMA)) as database:
        execute = database.execute
        rows = read_metadata(
            paths,
            lambda arxiv_id: execute("SELECT 1 FROM requested WHERE id = ?", [arxiv_id]).fetchone(),
        )
        pending_results = SpooledQueue[AuditResult]()
        for result in results:
            if isinstance(result, SkippedFile):
                yield result
                continue
            pending_results.add(result)
            if result.report.source and result.canonical_record:
                execute("INSERT OR IGNORE INTO requested VALUES (?)", [result.report.source.id])
        unreadable_count = 0
        for row in rows:
            if row.arxiv_id is None:
                unreadable_count += 1
            else:
                execute("INSERT INTO rows VALUES (?, ?)", [row.arxiv_id, pickle.dumps(row)])
        for result in pending_results.drain():
            if (source := result.report.source) and result.canonical_record:
                cursor = execute("SELECT row FROM rows WHERE id = ?", [source.id])
                paper_rows = [pickle.loads(blob) for (blob,) in cursor]
                report = _check_report(result, source, paper_rows, unreadable_count)
                result = result.with_report(report)
            yield result


def _check_report(
    result: AuditResult, source: Source, rows: list[LocatedRow | InvalidRow], unreadable_count: int
) -> Report:
    """Return the report of `result` with the `arxiv` check, from the `rows` that match `source`.

    `unreadable_count` is the number of lines of the metadata that had no readable id.
    """
    report, pointer = result.report, result.record_pointer
    parsed_rows = [entry.row for entry in rows if isinstance(entry, LocatedRow)]
    if matching_rows := [row for row in parsed_rows if row.source == source]:
        # Not `parse_json`: the canonical form of an accepted input may exceed the input limits.
        record = json.loads(result.canonical_record or b"")
        findings = dict.fromkeys(
            difference
            for row in matching_rows
            for difference in compare_record_metadata(record, row, pointer)
        )
        return report.with_check("arxiv", *findings, status="partial" if findings else "ok")
    if not rows:
        message = f"arXiv's metadata has no row for {source}"
        if unreadable_count:
            message += f" ({format_count(unreadable_count, 'line')} of it could not be read)"
    elif isinstance(first_row := rows[0], InvalidRow):
        message = f"the row for {source} could not be read: {first_row.message}"
    else:
        row_source = first_row.row.source
        order = "a later" if (row_source.version or 0) > (source.version or 0) else "an earlier"
        message = f"arXiv's row is for {order} version, {row_source}, and cannot confirm {source}"
    warning = make_finding("record.arxiv-unchecked", message, pointer)
    return report.with_check("arxiv", warning, status="not-run")
