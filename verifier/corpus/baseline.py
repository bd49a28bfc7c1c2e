"""`verify --baseline`: an earlier state of the inputs, as a source of copies.

The run's documents are audited first, and their results wait in a scratch database. A document of
the baseline with the same SHA-256 takes such a result, and only the others are audited.
"""

import pickle
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.scratch import SpooledQueue, open_scratch_database
from verifier.common.text import escape_path
from verifier.core.identifiers import Identifier
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.core.report import Report
from verifier.corpus.addresses import AddressChecker
from verifier.corpus.baseline_reader import BaselineItem, DigestMatcher, read_download
from verifier.corpus.batch import Result
from verifier.corpus.earlier import EarlierCopy, get_relative_path
from verifier.corpus.index import HistoryLoader
from verifier.corpus.scheduler import audit_with_jobs
from verifier.corpus.successors import SuccessorCheck
from verifier.documents.audit import AuditSettings, confirm_expected_number
from verifier.documents.result import AuditResult, History
from verifier.history.expected_number import is_report_expected
from verifier.history.faults import Copy, Fault
from verifier.history.keys import get_history_key
from verifier.inputs.items import Document, InputItem
from verifier.inputs.selection import Selection

GIT_PREFIX = "git:"
_MAX_FAILURE_EXAMPLES = 5
_SCHEMA = (
    "CREATE TABLE results (id INTEGER PRIMARY KEY, digest, result BLOB)",
    "CREATE TABLE copies (key, digest, result_id, input, line, source_id, version, is_observed)",
    "CREATE INDEX by_key ON copies (key)",
)


class BaselineSummary(NamedTuple):
    """What a baseline established."""

    name: str
    compared_count: int
    """The verified bundles, records and integrity reports."""
    failed_count: int
    failure_examples: list[str]

    def format_warning(self) -> str | None:
        """Return an unescaped sentence on the documents that failed, or None if none did."""
        if not self.failed_count:
            return None
        examples = "; ".join(self.failure_examples)
        return f"not compared: {self.failed_count:,} failed in the baseline {self.name}: {examples}"

    def to_dict(self) -> JsonObject:
        """Return the `baseline` member of a JSON report."""
        return {"compared": self.compared_count, "failed": self.failed_count}


class Baseline:
    """A `CopySource` for `name`: a directory, a file or `git:REVISION`.

    It is read with the run's `paths` and `selection`; `roots` are the paths on the command line.
    The papers `allowed_missing` may be absent from the run. Raises `UsageError` if the baseline is
    not found.
    """

    def __init__(
        self,
        name: str,
        paths: Sequence[str],
        roots: Sequence[str],
        selection: Selection,
        allowed_missing: Sequence[Identifier] = (),
    ) -> None:
        self._name, self._paths, self._selection = name, paths, selection
        self._allowed_missing = allowed_missing
        self._is_git = name.startswith(GIT_PREFIX)
        self._roots = roots if self._is_git else [name]
        self._matcher = DigestMatcher(self._read_items())
        self._database = open_scratch_database(*_SCHEMA)
        self._addresses = AddressChecker()
        self.successor_check = SuccessorCheck(allowed_missing)
        self._load_history: HistoryLoader = History
        self._compared_count = self._failed_count = self._run_result_count = 0
        self._failure_examples: list[str] = []
        self._expected_number: Identifier | None = None
        self._expected_records: set[tuple[str, Source]] = set()
        self._unnumbered = SpooledQueue[tuple[AuditResult, int, bytes]]()

    def load_documents(
        self,
        run_results: Iterable[Result],
        settings: AuditSettings,
        jobs: int | None,
        load_history: HistoryLoader = History,
    ) -> BaselineSummary:
        """Consume `run_results`, and audit the rest of the baseline with `settings` and `jobs`.

        `settings.hash_inputs` must be set, here and in the run. `load_history` restores a history
        of `run_results`. Raises `UsageError` if a deletion could go unnoticed. A git revision
        cannot be repaired, so it is accepted even if all of its documents fail.
        """
        self._load_history = load_history
        self._expected_number = (
            settings.expect if settings.expect and settings.expect.prefix else None
        )
        for result in run_results:
            self._run_result_count = result_id = self._insert_result(result)
            if isinstance(result, AuditResult) and (
                match := self._matcher.pop_match(result.report)
            ):
                self._add_document(result, result_id, match)
        settings = settings._replace(keep_first_content=False)
        pending: deque[bytes] = deque()
        with closing(
            audit_with_jobs(self._list_unaudited_items(pending), settings, jobs)
        ) as results:
            for result in results:
                raw = pending.popleft()
                if isinstance(result, AuditResult):
                    document = Document(result.report.input, raw, result.report.line)
                    self._add_document(result, self._insert_result(result), document)
        for result, result_id, raw in self._unnumbered.drain():
            self._add_result(result, self._decide_expected_paper(result.report), result_id, raw)
        examples = self._failure_examples
        if self._is_git:
            self._reject_untracked_successors(settings, jobs)
        elif self._failed_count and not self._compared_count:
            raise UsageError(f"no document of the baseline is verified: {'; '.join(examples)}")
        name = escape_path(self._name)
        return BaselineSummary(name, self._compared_count, self._failed_count, examples)

    def list_run_results(self) -> Generator[Result]:
        """Yield the `run_results` that `load_documents` consumed, in their order."""
        query = "SELECT result FROM results WHERE id <= ? ORDER BY id"
        for (blob,) in self._database.execute(query, [self._run_result_count]):
            yield pickle.loads(blob)

    def observe_result(self, key: str, result: AuditResult) -> bool:
        """Return False if `result` equals the only copy of `key`, or is of a new paper."""
        update = "UPDATE copies SET is_observed = 1 WHERE key = ? AND NOT is_observed"
        digests = self._database.execute(f"{update} RETURNING digest", [key]).fetchall()
        if digests:
            return digests != [(result.report.sha256,)]
        source = result.report.source
        return bool(source and self.get_latest_version(source))

    def list_missing_keys(self) -> Iterator[str]:
        """Yield the keys that were not observed."""
        query = "SELECT DISTINCT key FROM copies NOT INDEXED WHERE NOT is_observed"
        return (key for (key,) in self._database.execute(query))

    def list_copies(self, key: str) -> list[EarlierCopy]:
        """Return the copies of `key`. Each report has the path of the baseline's file."""
        query = (
            "SELECT input, line, result FROM copies JOIN results ON id = result_id WHERE key = ?"
        )
        label = f"{escape_path(self._name)}:" if self._is_git else ""
        copies = []
        for name, line, blob in self._database.execute(query, [key]):
            result = pickle.loads(blob)
            report = replace(result.report, input=name, line=line)
            path = get_relative_path(name, self._roots)
            history = result.history and self._load_history(*result.history)
            copies.append(EarlierCopy(Copy(label + report.name, history, False, path), report))
        return copies

    def get_latest_version(self, source: Source) -> int | None:
        """Return the highest version of `source` among the records, or None."""
        # Created on first use: a run without a new record never queries it.
        self._database.execute("CREATE INDEX IF NOT EXISTS by_source_id ON copies (source_id)")
        query = "SELECT max(version) FROM copies WHERE source_id = ?"
        version: int | None = self._database.execute(query, [source.id]).fetchone()[0]
        return version

    def filter_faults(self, key: str, faults: list[Fault]) -> list[Fault]:
        """Return the `faults` of `key`, except that it is missing if `allowed_missing` names it."""
        is_allowed = any(
            paper.matches(report.pith_number, report.source)
            for _, report in (self.list_copies(key)[:1] if self._allowed_missing and faults else ())
            for paper in self._allowed_missing
        )
        return [fault for fault in faults if not (is_allowed and fault.kind == "missing")]

    def close(self) -> None:
        """Delete the temporary files."""
        self._matcher.close()
        self._unnumbered.close()
        self.successor_check.close()
        self._database.close()

    def _read_items(self) -> Iterator[BaselineItem]:
        if not self._is_git:
            return read_download(self._name, self._paths, self._selection)
        from verifier.corpus.git_index import find_deleted_matches
        from verifier.corpus.git_tree import read_revision

        revision = self._name.removeprefix(GIT_PREFIX)
        paths = chain(self._paths, find_deleted_matches(revision, self._paths))
        return read_revision(revision, paths, self._selection)

    def _list_unaudited_items(self, pending: deque[bytes]) -> Iterator[InputItem]:
        """Yield the unmatched items, but add each document whose bytes already have a result.

        Appends the bytes of each yielded item to `pending`; they are empty unless it is a document.
        """
        self._database.execute("CREATE INDEX by_digest ON results (digest)")
        query = "SELECT id, result FROM results WHERE digest = ?"
        for item in self._matcher.drain_unmatched():
            if isinstance(item, Document) and (
                row := self._database.execute(query, [sha256(item.raw).hexdigest()]).fetchone()
            ):
                self._add_document(pickle.loads(row[1]), row[0], item)
            else:
                pending.append(item.raw if isinstance(item, Document) else b"")
                yield item

    def _reject_untracked_successors(self, settings: AuditSettings, jobs: int | None) -> None:
        """Raise `UsageError` if a document's deletion is staged and an untracked file has a copy.

        The run would accept that copy as the successor, but the next commit would not contain it.
        Untracked input files are audited with `settings` and `jobs`.
        """
        from verifier.corpus import git_index

        if not (deleted_paths := git_index.list_staged_deletions()):
            return
        deleted_names = {
            key: name
            for key, name in self._database.execute("SELECT key, input FROM copies")
            if git_index.resolve_input_path(name) in deleted_paths
        }
        if not deleted_names:
            return
        inputs = git_index.find_untracked_inputs(self._paths, self._selection)
        with closing(audit_with_jobs(inputs, settings, jobs)) as results:
            for result in results:
                if not isinstance(result, AuditResult):
                    continue
                if name := deleted_names.get(get_history_key(result)):
                    raise UsageError(
                        f"the deletion of {name} is staged, and its copy {result.report.input} is "
                        "untracked; `git add` or delete that copy"
                    )

    def _insert_result(self, result: Result) -> int:
        """Store `result`, note its paper if it has the expected number, and return its id."""
        digest = None
        if isinstance(result, AuditResult):
            report = result.report
            digest, number, source = report.sha256, report.pith_number, report.source
            if (
                self._expected_number
                and number
                and source
                and report.checks.get("expected") == "ok"
            ):
                self._expected_records.add((number, source))
        row = digest, pickle.dumps(result)
        return self._database.execute("INSERT INTO results VALUES (NULL, ?, ?)", row).lastrowid or 0

    def _add_document(self, result: AuditResult, result_id: int, document: Document) -> None:
        """Add the baseline's `document`, whose `result` has `result_id`.

        If a number is expected, a document without one is deferred until its paper is known.
        """
        name, raw, line = document
        report = self._addresses.check_path(replace(result.report, input=name, line=line))[0]
        if self._expected_number and report.source and not report.pith_number:
            self._unnumbered.add((result.with_report(report), result_id, raw))
        else:
            self._add_result(result, report, result_id, raw)

    def _decide_expected_paper(self, report: Report) -> Report:
        """Return the unnumbered `report`, failed as unexpected unless its paper has the number."""
        if report.source and is_report_expected(report.source, self._expected_records):
            return replace(report, checks={**report.checks, "expected": "ok"})
        if report.verdict == "failed":
            return report
        assert self._expected_number
        return confirm_expected_number(report, self._expected_number, None)

    def _add_result(self, result: AuditResult, report: Report, result_id: int, raw: bytes) -> None:
        """Add `result` of the bytes `raw` with `result_id`, as a copy or a failure as in `report`.

        Raises `UsageError` if a baseline other than a git revision is unreadable.
        """
        if report.verdict == "failed":
            if not self._is_git and _is_unreadable(report):
                raise UsageError(f"cannot read the baseline: {_describe_failure(report)}")
            self._failed_count += 1
            self.successor_check.add_failure(report, raw)
            if self._failed_count <= _MAX_FAILURE_EXAMPLES:
                self._failure_examples.append(_describe_failure(report))
        elif key := get_history_key(result):
            self._compared_count += 1
            source = report.source if result.canonical_record else None
            paper = (source.id, source.version) if source else (None, None)
            row = key, report.sha256, result_id, report.input, report.line, *paper
            self._database.execute("INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?, 0)", row)


def _is_unreadable(report: Report) -> bool:
    return any(finding.code == "input.unreadable" for finding in report.findings)


def _describe_failure(report: Report) -> str:
    """Return the name of the failed `report`, with the cause."""
    errors = [finding for finding in report.findings if finding.severity == "error"]
    cause = errors[0].code if errors else "unsigned"
    return f"{report.name} ({errors[0].message if cause == 'input.unreadable' else cause})"
