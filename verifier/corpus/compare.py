"""Compare two downloads of many records.

Records are matched by number and integrity reports by arXiv id, never by file name.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from operator import attrgetter

from verifier.common.errors import UsageError
from verifier.common.findings import Finding
from verifier.common.parallel_map import validate_job_count
from verifier.core.backends import parse_json
from verifier.core.differences import find_differences
from verifier.core.keys import Keyring, Keys, make_keyring
from verifier.core.number import Source
from verifier.core.policy import Policy
from verifier.core.report import Report
from verifier.corpus.comparison_index import ComparisonIndex, IndexedCopy
from verifier.corpus.earlier import get_relative_path
from verifier.corpus.nesting import reject_nested_download
from verifier.corpus.run import PathLike, audit_items
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.history.event_changes import add_differences
from verifier.history.record_change import ComparisonPolicy, build_proof, compare_record
from verifier.history.results import FolderComparison, RecordChange, Renumbering
from verifier.history.updates import list_version_updates, sort_updates
from verifier.inputs.items import SkippedFileCounter
from verifier.inputs.reader import find_inputs, read_inputs
from verifier.inputs.selection import Selection

_COMPARED_KINDS = ("bundle", "record", "integrity")


def compare_folders(
    old: PathLike,
    new: PathLike,
    *,
    keys: Keys = None,
    policy: Policy | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    jobs: int | None = 1,
) -> FolderComparison:
    """Verify the directories or archives `old` and `new` under `keys`; return their comparison.

    `policy` decides which faults, and which findings in `new`, stop it. The globs `include` and
    `exclude` select files, and `jobs` is the number of processes (None for automatic). Raises
    `UsageError` if a path is missing, or if `old` is inside `new` or contains nothing to compare.
    """
    validate_job_count(jobs)
    paths, keyring = (os.fspath(old), os.fspath(new)), make_keyring(keys)
    return compare_downloads(paths, keyring, jobs, policy=policy, include=include, exclude=exclude)


class _Downloads(SkippedFileCounter):
    """Adds the results of the (old, new) `paths` to `index`, and collects or counts the others."""

    def __init__(
        self, paths: tuple[str, str], index: ComparisonIndex, policy: ComparisonPolicy
    ) -> None:
        super().__init__()
        self._paths, self._index, self._policy = paths, index, policy
        self._failed_names: dict[tuple[bool, str | None], list[str]] = defaultdict(list)
        self.failed: list[Report] = []
        self.document_stops: list[tuple[Report, list[Finding]]] = []
        self.compared_count = self.not_compared_count = 0

    def add(self, result: AuditResult, *, is_current: bool) -> None:
        """Add `result`, which is from the later download if `is_current`."""
        report = result.report
        path = self._get_relative_path(report.input, is_current)
        if report.verdict == "failed":
            self.failed.append(report)
            if report.kind in (*_COMPARED_KINDS, "unknown"):
                self._failed_names[is_current, report.pith_number or path].append(report.name)
            return
        if stops := self._policy.find_document_stops(report, is_current=is_current):
            self.document_stops.append((report, stops))
        if report.verdict == "verified" and report.kind in _COMPARED_KINDS:
            self._index.add(result, path, is_current=is_current)
            self.compared_count += 1
        elif not stops:
            self.not_compared_count += 1

    def add_failed_copies(self, entry: RecordChange) -> RecordChange:
        """Return `entry`; if missing or added, with the failed copies of the other download.

        A failed copy is matched by its claimed number, or else by its relative path.
        """
        if not self._failed_names or entry.status not in ("missing", "added"):
            return entry
        is_added = entry.status == "added"
        names = entry.new if is_added else entry.old
        keys = (
            entry.pith_number,
            *(self._get_relative_path(name, is_added) for name in names),
        )
        matches = (name for key in keys for name in self._failed_names.get((not is_added, key), ()))
        return entry._replace(failed=tuple(matches))

    def _get_relative_path(self, name: str, is_current: bool) -> str:
        return get_relative_path(name, [self._paths[is_current]])


def compare_downloads(
    paths: tuple[str, str],
    keyring: Keyring,
    jobs: int | None,
    track_results: Callable[[Iterator[AuditResult]], Iterator[AuditResult]] = iter,
    *,
    policy: Policy | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    own_files: Sequence[str] = (),
) -> FolderComparison:
    """Return the comparison of the (old, new) `paths` under `keyring`.

    Every result passes through `track_results`, and the command's `own_files` are not inputs.
    `jobs`, `policy`, `include`, `exclude` and the errors are as for `compare_folders`.
    """
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file or directory")
    selection, comparison_policy = Selection(include, exclude, own_files), ComparisonPolicy(policy)
    reject_nested_download(*paths, selection)
    entries, renumbered, proofs = [], list[Renumbering](), []
    unchanged_counts: Counter[str] = Counter()
    required_events: dict[str | None, set[str]] = {}
    with closing(ComparisonIndex()) as index:
        # 1. Verify each download separately: a bundle in one cannot confirm a state in the other.
        downloads = _Downloads(paths, index, comparison_policy)
        for path, is_current in zip(paths, (False, True), strict=True):
            results = audit_items(find_inputs([path], selection), AuditSettings(keyring), jobs)
            with closing(results):
                for result in track_results(downloads.filter_skipped(results)):
                    downloads.add(result, is_current=is_current)
            if not (downloads.compared_count or downloads.failed):
                expected = "bundle, signed record or signed integrity report"
                skipped = f" ({downloads.skipped:,} skipped)" if downloads.skipped else ""
                raise UsageError(f"nothing to compare: {path} contains no {expected}{skipped}")

        # 2. Compare the copies of each paper.
        for paper_copies in index.group_by_paper():
            renumbered += _find_renumberings(paper_copies)
            for entry, copies in _compare_paper(paper_copies):
                if entry.status == "unchanged":
                    unchanged_counts["record" if entry.pith_number else "integrity"] += 1
                if entry.status != "unchanged" or entry.findings:
                    entries.append(downloads.add_failed_copies(comparison_policy.apply(entry)))
                    required_events |= _locate_events(_list_paired_events(entry), copies)

        # 3. Read the changed events again, for their differences and the proofs.
        index.read_events(read_inputs(paths, selection), required_events)
        entries.sort(key=attrgetter("priority"))
        for position, entry in enumerate(entries):
            documents = index.get_events(_list_paired_events(entry))
            entries[position] = entry._replace(changes=add_differences(entry.changes, documents))
            if proof := build_proof(entry.changes, documents):
                proofs.append(proof)
    return FolderComparison(
        *paths,
        unchanged=unchanged_counts["record"],
        unchanged_integrity_reports=unchanged_counts["integrity"],
        entries=entries,
        renumbered=renumbered,
        failed=downloads.failed,
        document_stops=downloads.document_stops,
        not_compared=downloads.not_compared_count,
        skipped=downloads.skipped,
        proofs=proofs,
        include=[include] if isinstance(include, str) else list(include),
        exclude=[exclude] if isinstance(exclude, str) else list(exclude),
        policy=comparison_policy.policy,
    )


def _compare_paper(
    paper_copies: list[IndexedCopy],
) -> Iterator[tuple[RecordChange, list[IndexedCopy]]]:
    """Yield the change and the copies of each record and integrity report in `paper_copies`."""
    copies_by_number: dict[str | None, list[IndexedCopy]] = defaultdict(list)
    for item in paper_copies:
        copies_by_number[item.number].append(item)
    old_version = max(
        (
            item.source.version or 0
            for item in paper_copies
            if item.number and not item.copy.is_current
        ),
        default=0,
    )
    for number, copies in copies_by_number.items():
        # An integrity report has no title, so it takes that of a record of its paper.
        titles = (item.title for item in reversed(copies if number else paper_copies) if item.title)
        source = copies[-1].source
        entry = compare_record([item.copy for item in copies], number, source, next(titles, None))
        if number and entry.status == "added":
            updates = [*entry.updates, *list_version_updates(old_version, source.version)]
            entry = entry._replace(updates=sort_updates(updates))
        yield entry, copies


def _list_paired_events(entry: RecordChange) -> set[str]:
    """Return the ids of the bundle events that the changes of `entry` compare with each other."""
    changes = entry.changes if entry.pith_number else ()
    return {event.id for item in changes if item.other for event in (item.event, item.other)}


def _locate_events(event_ids: set[str], copies: list[IndexedCopy]) -> dict[str | None, set[str]]:
    """Return `event_ids`, keyed by the SHA-256 of the first of `copies` that contains each."""
    locations = {}
    for item in copies:
        events = item.copy.history.events if event_ids and item.copy.history else ()
        if contained_ids := event_ids.intersection(event.id for event in events):
            locations[item.sha256] = contained_ids
            event_ids -= contained_ids
    return locations


def _find_renumberings(paper_copies: list[IndexedCopy]) -> Iterator[Renumbering]:
    """Yield a `Renumbering` for each further number of one version among `paper_copies`."""
    versions: dict[Source, dict[str, IndexedCopy]] = defaultdict(dict)
    for item in paper_copies:
        if item.number:
            versions[item.source].setdefault(item.number, item)
    for source, copy_by_number in versions.items():
        (first_number, first), *later_copies = copy_by_number.items()
        for number, item in later_copies:
            old, new = (parse_json(side.canonical_record or b"").value for side in (first, item))
            names, differences = (first.copy.name, item.copy.name), find_differences(old, new)
            yield Renumbering(source, (first_number, number), names, list(differences))
