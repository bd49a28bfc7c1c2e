"""`store check`: verify every stored copy again, and compare the tables with the results."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from verifier.common.text import escape_path
from verifier.core.identifiers import normalize_arxiv_id
from verifier.core.keys import Keyring
from verifier.core.report import VerificationError
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.history.faults import find_faults
from verifier.history.keys import get_history_key
from verifier.store.cache import StoredResults, find_context
from verifier.store.copies import CopyReader, StoredCopy, decompress_content
from verifier.store.database import Database, StoreError
from verifier.store.faults import identify_fault
from verifier.store.recorder import list_finding_rows


class CheckResult(NamedTuple):
    """The result of `Store.check`. It is true only if there is no error."""

    copy_count: int
    errors: list[str]
    """May quote a document: escape them before printing."""

    def __bool__(self) -> bool:
        return not self.errors


def check_store(database: Database, keyring: Keyring) -> CheckResult:
    """Return the result for `database` under `keyring`. Raises `StoreError` for broken pages."""
    database.check_structure("integrity_check")
    errors = [
        f"row {row_id} of {table} refers to an absent row of {parent}"
        for table, row_id, parent, _ in database.execute("PRAGMA foreign_key_check")
    ]
    checker = _SubjectChecker(database, AuditSettings(keyring))
    query = "SELECT id, key, pith_number, source_kind, source_id, version, title FROM subjects"
    for subject, key, *columns in database.execute(query):
        errors += [f"{columns[0] or key}: {e}" for e in checker.list_errors(subject, key, columns)]
    return CheckResult(database.query_value("SELECT count(*) FROM stored_copies"), errors)


class _SubjectChecker:
    def __init__(self, database: Database, settings: AuditSettings) -> None:
        self._database, self._reader = database, CopyReader(database, settings)
        context = find_context(database, settings)
        self._cache = StoredResults(database, context) if context else None

    def list_errors(self, subject: int, key: str, columns: list[Any]) -> Iterator[str]:
        """Yield the errors of `subject`, whose row has `key` and the remaining `columns`."""
        rows = self._database.execute(
            "SELECT sha256, zstd, source, kind, built_at, is_newest"
            " FROM stored_copies LEFT JOIN contents USING (id) WHERE subject = ?",
            [subject],
        )
        copies, newest, row_count = [], [], 0
        for digest, content, source, kind, built_at, is_newest in rows:
            row_count += 1
            label, raw = f"the copy {digest.hex()}", decompress_content(content or b"")
            if sha256(raw).digest() != digest:
                yield f"{label} has another hash"
                continue
            result = self._reader.audit_bytes(raw, source).without_content()
            report, history = result.report, result.history
            if report.verdict != "verified":
                yield f"{label} is not verified: {VerificationError(report)}"
                continue
            actual = get_history_key(result), report.kind, history and history.built_at
            if (key, kind, built_at) != actual:
                yield f"{label} differs from its row in paper, kind or build time"
            if not self._is_cache_correct(digest, result):
                yield f"{label} has a wrong cache entry; `verify --reverify` replaces it"
            copies.append(StoredCopy(digest, result))
            newest += copies[-1:] * is_newest
        if not row_count:
            yield "no copy is stored"
        elif len(copies) == row_count:
            yield from self._compare_tables(subject, columns, copies, newest)

    def _is_cache_correct(self, digest: bytes, result: AuditResult) -> bool:
        try:
            cached = self._cache and self._cache.get_result(digest, result.report.input, None)
        except StoreError:
            return False
        return not cached or cached._replace(history=result.history) == result

    def _compare_tables(
        self, subject: int, columns: list[Any], copies: list[StoredCopy], newest: list[StoredCopy]
    ) -> Iterator[str]:
        def select_rows(query: str) -> list[Any]:
            return self._database.execute(f"SELECT {query} WHERE subject = ?", [subject]).fetchall()

        reports = [copy.result.report for copy in copies]
        number, source_kind, source_id, version, title = columns
        papers = {
            (report.pith_number if number else None, kind, normalize_arxiv_id(id_), report_version)
            for report in reports
            for kind, id_, report_version in [report.source or ("", "", None)]
        }
        # The title is that of a build which may since have been replaced by one without a title.
        titles = {escape_path(report.title) for report in reports if report.title}
        if (number, source_kind, source_id, version) not in papers or title not in (
            titles or [title]
        ):
            yield "its number, paper or title differs from the stored copies"
        by_time = sorted(copies, key=lambda copy: copy.build_time)
        expected = {copy.result.report.kind: copy.build_time for copy in by_time}
        actual = [(copy.result.report.kind, copy.build_time) for copy in newest]
        if sorted(actual) != sorted(expected.items()):
            yield "the copy that is marked as the newest is not the newest"
        histories = filter(None, (copy.result.history for copy in newest))
        findings = [row for history in histories for row in list_finding_rows(history)]
        if sorted(select_rows("severity, description FROM stored_findings")) != sorted(findings):
            yield "its findings differ from those of the newest copy"
        if not select_rows("1 FROM stored_changes"):
            yield "the log lacks its first entry"
        for fault in find_faults([copy.to_copy() for copy in copies]):
            row = identify_fault(fault, 0), None
            query = "identity, resolved_run FROM stored_faults"
            if fault.kind == "conflict" and row not in select_rows(query):
                yield "the stored copies have a conflict that is not recorded"
