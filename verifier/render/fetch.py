"""The output of `fetch`: a digest as text, or every paper as JSON."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from verifier.common.findings import Finding
from verifier.common.text import (
    escape_control_characters,
    format_count,
    format_truncated_list,
    truncate_text,
)
from verifier.core.policy import STOPPED_BY_DEFAULT
from verifier.mirror.fetch import FetchSettings
from verifier.mirror.results import STATUSES, FetchResult, FetchRun, Status
from verifier.render.json import format_json
from verifier.render.papers import describe_ignored_entries
from verifier.render.run import TOOL, serialize_trusted_keys

FETCH_VERSION = 1
_MAX_LISTED_NEW_PAPERS = 10
_MAX_NAMED_PAPERS = 5
_MAX_TITLE_LENGTH = 70
_MISSING_PAPER = "corpus.missing-paper"
_ROUTINE_STATUSES = ("new", "rebuilt", "unchanged")
_LABELS: dict[Status, str] = {
    "conflict": "in conflict",
    "lost": "with a loss",
    "rollback": "rolled back",
    "not-found": "not found",
    "rebuilt": "only rebuilt",
}


def write_fetch_digest(run: FetchRun, settings: FetchSettings, out: TextIO) -> None:
    """Write the notable results of `run` under `settings` to `out`, worst first, and the counts."""
    lines: list[str] = []
    new_count = 0
    for result in sorted(run.results, key=_get_priority):
        details = list(_format_details(result))
        is_routine = result.status in _ROUTINE_STATUSES and not details
        new_count += is_routine and result.status == "new"
        if not is_routine or (result.status == "new" and new_count <= _MAX_LISTED_NEW_PAPERS):
            lines += [_format_heading(result), *(f"  {detail}" for detail in details)]
    if new_count > _MAX_LISTED_NEW_PAPERS:
        lines.append(f"new: {new_count - _MAX_LISTED_NEW_PAPERS:,} more; --format json lists all")
    lines += (f"in the store: {_format_finding(finding)}" for finding in run.store_conflicts)
    lines += _format_shared_notes(run)
    lines += describe_ignored_entries(run.ignored_entries)
    lines += _format_hints(run, settings.store_path)
    counts = [
        f"{count:,} {_LABELS.get(status, status)}"
        for status, count in run.count_statuses().items()
        if count
    ]
    if run.store_conflicts:
        counts.insert(0, f"{format_count(len(run.store_conflicts), 'fault')} in the store")
    lines.append(f"{', '.join(counts)}; the mirror is in {settings.output_directory}")
    if not run.finished:
        lines.append("UNFINISHED: run it again for the remaining papers")
    elif not run.passed:
        failure_count = len(run.store_conflicts) + sum(not result for result in run.results)
        lines.append(f"FAILED: {failure_count:,} did not pass")
    out.writelines(f"{escape_control_characters(line)}\n" for line in lines)


def _get_priority(result: FetchResult) -> tuple[int, bool, tuple[int, ...]]:
    update_priority = result.updates[0].priority if result.updates else ()
    return STATUSES.index(result.status), not result.updates, update_priority


def _format_heading(result: FetchResult) -> str:
    name = str(result.source or result.requested)
    title = f' "{truncate_text(result.title, _MAX_TITLE_LENGTH)}"' if result.title else ""
    number = f" ({result.pith_number})" if result.pith_number not in (None, name) else ""
    return f"{result.status}: {name}{title}{number}"


def _format_details(result: FetchResult) -> Iterator[str]:
    for finding in result.findings:
        if finding in result.stops:
            yield _format_finding(finding)
        elif _is_history_fault(finding):
            yield f"accepted: {_format_finding(finding)}"
    yield from (update.message for update in result.updates)
    if result.errors:
        yield f"{format_count(len(result.errors), 'error')}: see standard error"
    yield from result.notes


def _is_history_fault(finding: Finding) -> bool:
    return finding.code in STOPPED_BY_DEFAULT


def _format_finding(finding: Finding) -> str:
    return f"{finding.code}: {finding.message}"


def _format_shared_notes(run: FetchRun) -> Iterator[str]:
    """Yield one line for each stale mirror and each warning, which many papers may share."""
    stale_counts = Counter(name for result in run.results for name in result.stale_mirrors)
    for name, count in stale_counts.items():
        yield f"{name} serves an older copy of {format_count(count, 'record')}"
    papers_by_code = defaultdict(list)
    for result in run.results:
        for code in dict.fromkeys(
            finding.code
            for finding in result.findings
            if finding.severity == "warning" and not _is_history_fault(finding)
        ):
            papers_by_code[code].append(str(result.source or result.requested))
    for code, papers in papers_by_code.items():
        records = format_count(len(papers), "record")
        names = format_truncated_list(papers, _MAX_NAMED_PAPERS)
        yield f"`pith-verify verify` reports {code} for {records}: {names}"


def _format_hints(run: FetchRun, store_path: str | None) -> Iterator[str]:
    """Yield how to accept the absent papers and the faults that stop `run`.

    With the audit store at `store_path`, a fault is acknowledged for one paper at a time.
    """
    stops = chain(run.store_conflicts, *(result.stops for result in run.results))
    codes = {stop.code for stop in stops if _is_history_fault(stop)}
    if _MISSING_PAPER in codes:
        yield f"hint: --warn-on {_MISSING_PAPER} accepts the papers that no mirror has"
    if fault_codes := sorted(codes - {_MISSING_PAPER}):
        remedy = f"--warn-on {','.join(fault_codes)}"
        if store_path:
            remedy = f"pith-verify store acknowledge {shlex.quote(store_path)} PAPER --reason TEXT"
        yield f"hint: to accept a fault after reviewing it, use `{remedy}`"


def write_fetch_json(run: FetchRun, settings: FetchSettings, out: TextIO) -> None:
    """Write `run` under `settings` to `out` as one object of `fetch.schema.json`."""
    header = {
        "fetch_version": FETCH_VERSION,
        "tool": TOOL,
        "trusted_keys": serialize_trusted_keys(settings.keyring),
        "policy": settings.policy.to_dict(),
        "mirrors": [mirror.name for mirror in settings.mirrors],
        "finished": run.finished,
        "passed": run.passed,
        "summary": run.count_statuses(),
        "ignored_entries": [
            {"location": entry.location, "label": entry.label} for entry in run.ignored_entries
        ],
        "store_conflicts": [finding.to_dict() for finding in run.store_conflicts],
    }
    out.write(f'{format_json(header)[:-1]},"papers":[')
    for index, result in enumerate(run.results):
        out.write(f"{',' if index else ''}\n{format_json(result.to_dict())}")
    out.write("\n]}\n")
