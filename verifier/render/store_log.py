"""An audit store's log as text, JSON and CSV, and the digest of one run."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import TextIO

from verifier.common.text import escape_control_characters, format_count, truncate_text
from verifier.common.version import __version__
from verifier.core.number import Source, format_short_number
from verifier.render.spreadsheet import escape_cell, start_csv
from verifier.store.rows import ChangeRow, Digest, FaultRow, Log

LOG_VERSION = 1
_CSV_COLUMNS = (
    *("run", "seen_at", "pith_number", "paper", "title", "kind", "severity", "message", "built_at"),
)
_MAX_DIGEST_LINE_LENGTH = 160


def format_paper(row: ChangeRow | FaultRow) -> str:
    """Return the arXiv id and short number of `row`, unescaped."""
    name = format_short_number(row.pith_number) if row.pith_number else "integrity report"
    return f"{Source('arxiv', row.arxiv_id, row.version)} ({name})"


def format_digest(digest: Digest) -> Iterator[str]:
    """Yield the escaped lines of `digest`, which fit a screen."""
    run = digest.run
    counts = (
        f"{getattr(run, name):,} {name}" for name in ("new", "changed", "rebuilt", "unchanged")
    )
    yield f"store: run {run.id}: {', '.join(counts)}"
    for change in digest.changes:
        line = f"  {format_paper(change)}: {_summarize_change(change)}"
        yield escape_control_characters(truncate_text(line, _MAX_DIGEST_LINE_LENGTH))
    if omitted_count := digest.change_count - len(digest.changes):
        command = f"pith-verify store log FILE --since {run.started_at}"
        yield f"  and {omitted_count:,} more: see `{command}`"
    if digest.open_fault_count:
        faults = format_count(digest.open_fault_count, "open fault")
        yield f"store: {faults}: see `pith-verify store log FILE`; accept with `store acknowledge`"
    if digest.acknowledged_fault_count:
        yield f"store: {format_count(digest.acknowledged_fault_count, 'acknowledged fault')}"


def _summarize_change(change: ChangeRow) -> str:
    """Return the message of `change` without the names of two copies, which would fill the line."""
    if change.kind == "conflict":
        return "conflict: two signed snapshots have different content for the same time"
    return re.sub(r"^(lost|rollback): .*?, (but|and) lacks ", r"\1: a build lacks ", change.message)


def write_text(log: Log, out: TextIO, *, color: bool = False) -> None:
    """Write `log` to `out`: the changes by run, then the unresolved faults. `color` is ignored."""
    out.writelines(f"{escape_control_characters(line)}\n" for line in _format_lines(log))


def _format_lines(log: Log) -> Iterator[str]:
    for (run, seen_at), changes in groupby(log.changes, lambda row: (row.run, row.seen_at)):
        yield f"{seen_at}, run {run}"
        for change in changes:
            build = f" (built {change.built_at})" if change.built_at else ""
            yield f"  {format_paper(change)}: {change.message}{build}"
    if not log.changes:
        yield "no changes"
    for fault in log.faults:
        reason = f": {fault.reason}" if fault.reason else ""
        label = f"{fault.status}: {format_paper(fault)}"
        yield f"{label}: {fault.code} since {fault.first_seen}{reason}"


def write_json(log: Log, out: TextIO, *, color: bool = False) -> None:
    """Write `log` to `out` as one JSON object. `color` is ignored."""
    tool = {"name": "pith-verify", "version": __version__}
    tables = {name: [row._asdict() for row in getattr(log, name)] for name in Log._fields[-3:]}
    json.dump({"log_version": LOG_VERSION, "tool": tool} | log._asdict() | tables, out, indent=2)
    out.write("\n")


def write_csv(log: Log, out: TextIO, *, color: bool = False) -> None:
    """Write a row for each change of `log` to `out`. `color` is ignored."""
    write_row = start_csv(out, _CSV_COLUMNS)
    for change in log.changes:
        values = change._asdict() | {"paper": Source("arxiv", change.arxiv_id, change.version)}
        write_row([escape_cell(str(values[column] or "")) for column in _CSV_COLUMNS])
