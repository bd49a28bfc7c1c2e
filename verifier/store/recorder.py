"""Add the verified copies of a run to a store, and log what they changed.

A copy is permanent if it was the first with some statement, or is evidence of a fault. Of the
others only the newest of each kind is kept. A copy under an untrusted key is never deleted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Mapping, Sequence
from compression import zstd
from itertools import pairwise

from verifier.common.findings import Finding, make_finding
from verifier.common.text import escape_path
from verifier.common.timestamps import parse_timestamp
from verifier.core.identifiers import normalize_arxiv_id
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.core.statements import list_statement_keys
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult, History
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import Copy, Fault, find_faults
from verifier.history.updates import Update, list_current_findings, list_updates
from verifier.store.copies import CopyReader, StoredCopy
from verifier.store.database import Database
from verifier.store.faults import IS_OPEN_SQL, FaultLog


class Recorder:
    """Records one run of `command` under `settings`. The caller holds a write transaction."""

    def __init__(self, database: Database, command: str, settings: AuditSettings) -> None:
        database.check_structure()
        self.database = database
        self.run = database.insert_run(command, " ".join(settings.keyring.by_fingerprint))
        self.reader = CopyReader(database, settings)
        self.log = FaultLog(database, self.run)
        self.counts: Counter[str] = Counter()
        """The number of subjects that are `new`, `changed` and `rebuilt`."""
        self.first_new_subject = 1 + (database.query_value("SELECT max(id) FROM subjects") or 0)
        self._compressor = zstd.ZstdCompressor()

    def find_subject(self, key: str) -> int | None:
        """Return the id of the subject with the history key `key`, or None."""
        subject: int | None = self.database.query_value(
            "SELECT id FROM subjects WHERE key = ?", key
        )
        return subject

    def compress_content(self, raw: bytes) -> bytes:
        """Return `raw` as one Zstandard frame."""
        return self._compressor.compress(raw, zstd.ZstdCompressor.FLUSH_FRAME)

    def add_subject(self, key: str, digest: bytes, raw: bytes, result: AuditResult) -> int:
        """Store the first copy of `key`, with `digest`, `raw` and `result`; return the subject."""
        report, history = result.report, result.history
        assert report.source
        kind, source_id, version = report.source
        number = report.pith_number if result.canonical_record else None
        previous_version = self.get_latest_version(report.source) if number else None
        subject = self.database.insert_row(
            "INSERT INTO subjects VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            *(key, number, kind, normalize_arxiv_id(source_id), version),
            report.title and escape_path(report.title),
        )
        self._insert_copy(subject, StoredCopy(digest, result), self.compress_content(raw), True)
        change, message = "first-seen", f"first {report.kind}"
        if previous_version and version and previous_version < version:
            change, message = "new-version", f"version {version}, after {previous_version}"
        self.log.add_change(subject, change, message, None, history.built_at if history else None)
        if history and any(event.findings for event in history.events):
            self._log_updates(subject, None, history)
            self._replace_findings(subject, history)
        self.counts["new"] += 1
        return subject

    def get_latest_version(self, source: Source) -> int | None:
        """Return the highest stored version of the paper `source`, or None."""
        query = "SELECT max(version) FROM subjects WHERE source_id = ? AND pith_number NOT NULL"
        version: int | None = self.database.query_value(query, normalize_arxiv_id(source.id))
        return version

    def update_subject(
        self,
        subject: int,
        current: Mapping[bytes, tuple[AuditResult, bytes] | None],
        faults: list[tuple[Fault, int]],
        covered_inputs: Collection[int],
        external_copies: Sequence[Copy] = (),
    ) -> tuple[list[Fault], list[StoredCopy], list[Update]]:
        """Record `faults` and the `current` copies of `subject`.

        `current` maps a SHA-256 to the result and the compressed bytes, or to None if the copy is
        stored. `covered_inputs` and `external_copies` are as in `record_faults`. Returns the
        unacknowledged faults, the newest copy of each kind and the updates. Raises `StoreError` if
        a stored copy is damaged.
        """
        stored, is_complete = self.reader.list_copies(subject)
        # A fault cannot be resolved by a run that does not trust its evidence.
        covered_inputs = covered_inputs if is_complete else ()
        copies = {copy.digest: copy for copy in stored}
        contents = {}
        for digest, entry in current.items():
            if entry and digest not in copies:
                copies[digest], contents[digest] = StoredCopy(digest, entry[0]), entry[1]
        ordered = sorted(copies.values(), key=lambda copy: copy.build_time)
        unacknowledged, new_faults = self.log.record_faults(
            subject,
            faults,
            covered_inputs,
            has_later_build=bool(covered_inputs)
            and all(copy.build_time < ordered[-1].build_time for copy in stored),
            external_copies=external_copies,
        )
        permanent = _select_permanent_copies(ordered, new_faults)
        newest = _select_newest_copies(ordered, list(current))
        retained = permanent | {copy.digest for copy in newest}
        added = [copy for copy in ordered if copy.digest in retained and copy.digest in contents]
        updates = []
        if added:
            statement = "DELETE FROM cache WHERE sha256 IN"
            digests = "SELECT sha256 FROM stored_copies WHERE subject = ?"
            self.database.execute(f"{statement} ({digests})", [subject])
            for copy in added:
                self._insert_copy(subject, copy, contents[copy.digest], False)
            titles = [copy.result.report.title for copy in ordered if copy.digest in retained]
            title = next((escape_path(title) for title in reversed(titles) if title), None)
            statement = "UPDATE subjects SET title = coalesce(?, title) WHERE id = ?"
            self.database.execute(statement, [title, subject])
            updates = self._log_added_copies(subject, stored, added, permanent)
            self._mark_newest_copies(subject, newest)
            if not is_complete:
                message = "not compared with a stored copy that this run's keys do not verify"
                self.log.add_change(subject, "not-compared", message)
        for copy in ordered:
            if copy.digest in permanent and not copy.is_permanent:
                statement = "UPDATE stored_copies SET is_permanent = 1 WHERE sha256 = ?"
                self.database.execute(statement, [copy.digest])
            elif added and copy.first_run and copy.digest not in retained:
                if copy.digest in current:
                    self.reader.retain_content(copy.digest)
                self._delete_copy(copy.digest)
        return unacknowledged, newest, updates

    def list_other_faults(
        self, compared_subjects: Container[int], inputs: Container[int]
    ) -> list[tuple[Report, list[Finding]]]:
        """Return the open faults that must stop the run, and that its comparisons did not find.

        Those are the conflicts outside `compared_subjects`, and the faults whose evidence the run
        cannot verify; a rollback or missing record counts only in one of the run's `inputs`. Each
        subject's findings follow the report of one of its stored copies.
        """
        query = "SELECT subject, identity, input, kind, code, message, is_external"
        rows = self.database.execute(f"{query} FROM stored_faults WHERE {IS_OPEN_SQL}").fetchall()
        pending: dict[int, list[tuple[str, int, str, str, bool]]] = defaultdict(list)
        for subject, identity, input_id, kind, code, message, is_external in rows:
            applies = subject in compared_subjects and (kind == "lost" or input_id in inputs)
            if (applies or kind == "conflict") and (subject, identity) not in self.log.found_faults:
                pending[subject].append((identity, input_id, code, message, is_external))
        entries = []
        for subject, subject_rows in pending.items():
            stored, is_complete = self.reader.list_copies(subject)
            findings: list[Finding] = []
            if subject not in compared_subjects:
                faults = find_faults([copy.to_copy() for copy in stored])
                pairs = [(f, subject_rows[0][1]) for f in faults if f.kind == "conflict"]
                findings += map(make_fault_finding, self.log.record_faults(subject, pairs, ())[0])
            for identity, _, code, message, is_external in subject_rows:
                is_found = (subject, identity) in self.log.found_faults
                if not is_found and (is_external or not is_complete):
                    cause = "in a baseline" if is_external else "not verified under this run's keys"
                    text = f"{message}; an earlier run found this, and its evidence is {cause}"
                    findings.append(make_finding(code, text))
            if findings:
                result = stored[-1].result if stored else self.reader.audit_first_copy(subject)
                entries.append((result.report, findings))
        return entries

    def save_counts(self, subject_count: int) -> None:
        """Save `counts` in the run's row; the rest of the `subject_count` subjects is unchanged."""
        counts = [self.counts[name] for name in ("new", "changed", "rebuilt")]
        self.database.execute(
            "UPDATE runs SET new = ?, changed = ?, rebuilt = ?, unchanged = ? WHERE id = ?",
            [*counts, max(0, subject_count - sum(counts)), self.run],
        )

    def _insert_copy(self, subject: int, copy: StoredCopy, content: bytes, is_first: bool) -> None:
        report, history = copy.result.report, copy.result.history
        copy_id = self.database.insert_row(
            "INSERT INTO stored_copies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(subject, copy.digest, report.kind, history and history.built_at, report.name),
            *(self.run, self.run, is_first, is_first),
        )
        self.database.execute("INSERT INTO contents VALUES (?, ?)", (copy_id, content))

    def _delete_copy(self, digest: bytes) -> None:
        statement = "DELETE FROM stored_copies WHERE sha256 = ? RETURNING id"
        copy_id = self.database.query_value(statement, digest)
        self.database.execute("DELETE FROM contents WHERE id = ?", [copy_id])

    def _log_added_copies(
        self, subject: int, stored: list[StoredCopy], added: list[StoredCopy], permanent: set[bytes]
    ) -> list[Update]:
        """Log and return the updates from the newest of `stored` through the later `added`."""
        builds = sorted((c for c in stored if c.result.history), key=lambda copy: copy.build_time)
        histories = [copy.result.history for copy in builds[-1:]] or [None]
        has_changed = False
        for copy in added:
            history = copy.result.history
            if history and (not builds or copy.build_time >= builds[-1].build_time):
                histories.append(history)
            elif history and copy.digest in permanent:
                message = "an earlier build that has a new statement or is evidence of a fault"
                self.log.add_change(subject, "earlier-copy", message, None, history.built_at)
            has_changed |= copy.digest in permanent
        updates = [
            update
            for old, new in pairwise(histories)
            if new
            for update in self._log_updates(subject, old, new)
        ]
        if subject < self.first_new_subject:
            self.counts["changed" if has_changed or updates else "rebuilt"] += 1
        return sorted(updates, key=lambda update: update.priority)

    def _log_updates(self, subject: int, old: History | None, new: History) -> list[Update]:
        updates = list_updates(old, new)
        for update in updates:
            self.log.add_change(subject, update.kind, update.message, update.severity, new.built_at)
        return updates

    def _mark_newest_copies(self, subject: int, newest: list[StoredCopy]) -> None:
        for copy in newest:
            report, execute = copy.result.report, self.database.execute
            query = (
                "SELECT built_at FROM stored_copies WHERE subject = ? AND kind = ? AND is_newest"
            )
            built_at = self.database.query_value(query, subject, report.kind)
            if built_at and parse_timestamp(built_at) > copy.build_time:
                continue  # The newest copy is under a key that this run does not trust.
            statement = "UPDATE stored_copies SET is_newest = (sha256 = ?)"
            execute(
                f"{statement} WHERE subject = ? AND kind = ?", [copy.digest, subject, report.kind]
            )
            if copy.result.history:
                self._replace_findings(subject, copy.result.history)

    def _replace_findings(self, subject: int, history: History) -> None:
        self.database.execute("DELETE FROM stored_findings WHERE subject = ?", [subject])
        for row in list_finding_rows(history):
            self.database.execute("INSERT INTO stored_findings VALUES (?, ?, ?)", [subject, *row])


def list_finding_rows(history: History) -> list[tuple[str, str]]:
    """Return the severity and description of each active integrity finding in `history`."""
    findings = list_current_findings(history.events)
    return [(escape_path(entry.severity), escape_path(entry.description)) for entry in findings]


def _select_permanent_copies(copies: list[StoredCopy], new_faults: list[Fault]) -> set[bytes]:
    """Return the hashes of the `copies`, in build order, that must never be deleted."""
    fault_times = {
        copy.history.built_at
        for fault in new_faults
        for copy in (fault.copy, fault.other_copy)
        if copy.history and fault.event
    }
    permanent, known = set(), set[Hashable]()
    for copy in sorted(copies, key=lambda copy: not copy.is_permanent):
        history = copy.result.history
        # A superseding event matters even if its statement is known.
        statements = {
            (key, tuple(event.supersedes))
            for event in (history.events if history else ())
            for key in list_statement_keys(event)
        } or {(copy.result.report.kind, ())}
        is_evidence = history and history.built_at in fault_times
        if copy.is_permanent or is_evidence or not statements <= known:
            permanent.add(copy.digest)
            known |= statements
    return permanent


def _select_newest_copies(
    copies: list[StoredCopy], current_digests: list[bytes]
) -> list[StoredCopy]:
    """Return the newest of `copies` of each kind. At equal times a current copy wins."""
    positions = {digest: position for position, digest in enumerate(current_digests)}
    ordered = sorted(copies, key=lambda copy: (copy.build_time, positions.get(copy.digest, -1)))
    return list({copy.result.report.kind: copy for copy in ordered}.values())
