"""An audit store's log as a page: the changes per run, and a timeline for each paper."""

from collections import Counter, defaultdict
from typing import TextIO

from verifier.render.html.page import write_page
from verifier.render.store_log import format_paper
from verifier.store.rows import FAULT_KINDS, ChangeRow, Log

_MAX_RUNS = 60
_MAX_PAPERS = 200
_MAX_TIMELINE_ENTRIES = 100
_STATUS_ORDER = ("failed", "partial", "ok", "note")


def write_html(log: Log, out: TextIO, *, color: bool = False) -> None:
    """Write `log` to `out` as a self-contained page. `color` is ignored."""
    by_paper: dict[str, list[tuple[str, ChangeRow]]] = defaultdict(list)
    by_run: dict[int, Counter[str]] = defaultdict(Counter)
    for change in log.changes:
        status = _classify_change(change)
        by_paper[format_paper(change)].append((status, change))
        by_run[change.run][status] += 1
    timelines = sorted(
        by_paper.items(), key=lambda item: min(_STATUS_ORDER.index(status) for status, _ in item[1])
    )
    runs = [(run, by_run[run.id]) for run in log.runs[-_MAX_RUNS:]]
    write_page(
        "store_log.html",
        out,
        log=log,
        runs=runs,
        max_change_count=max([1, *(counts.total() for _, counts in runs)]),
        timelines=timelines[:_MAX_PAPERS],
        paper_count=len(timelines),
        max_entries=_MAX_TIMELINE_ENTRIES,
        faults=sorted(log.faults, key=lambda fault: fault.status != "open")[:_MAX_PAPERS],
        open_fault_count=sum(fault.status == "open" for fault in log.faults),
        format_paper=format_paper,
    )


def _classify_change(change: ChangeRow) -> str:
    if change.kind in FAULT_KINDS:
        return "failed"
    if change.kind == "finding-added":
        return "partial"
    return "note" if change.kind in ("first-seen", "acknowledged") else "ok"
