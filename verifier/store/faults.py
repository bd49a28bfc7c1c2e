"""The life cycle of a history fault: open, then acknowledged or resolved.

`find_faults` decides on every run whether a fault exists. A row here exempts one, or keeps one
open in a run that cannot verify its evidence.
"""

import json
from collections.abc import Container, Sequence
from hashlib import sha256

from verifier.common.text import escape_path
from verifier.core.statements import list_statement_keys
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import Copy, Fault
from verifier.store.database import Database

IS_OPEN_SQL = "resolved_run IS NULL AND acknowledged_run IS NULL"
# The other kinds belong to one input.
_SIGNER_FAULT_KINDS = ("conflict", "lost")


class FaultLog:
    """Records the faults that the run with the id `run` finds in `database`."""

    def __init__(self, database: Database, run: int) -> None:
        self._database, self._run = database, run
        self.found_faults: set[tuple[int, str]] = set()
        """The subject and identity of each fault that this run found."""

    def record_faults(
        self,
        subject: int,
        faults: list[tuple[Fault, int]],
        covered_inputs: Container[int],
        *,
        has_later_build: bool = False,
        external_copies: Sequence[Copy] = (),
    ) -> tuple[list[Fault], list[Fault]]:
        """Record the `faults` of `subject`, each with its input; return (unacknowledged, new).

        An earlier fault that is absent from `faults` is resolved if its input is in
        `covered_inputs`; a conflict or loss also if the run `has_later_build` than any stored one.
        If it returns later, it is new and needs another acknowledgement. A fault that one of
        `external_copies` shows is never resolved, since a later run may not have that copy.
        """
        database = self._database
        query = (
            "SELECT identity, id, input, acknowledged_run, message, kind, is_external"
            " FROM stored_faults WHERE subject = ? AND resolved_run IS NULL"
        )
        rows = {identity: row for identity, *row in database.execute(query, [subject])}
        unacknowledged, new, present = [], [], set()
        for fault, input_id in faults:
            identity = identify_fault(fault, input_id)
            if identity not in rows and identity not in present and fault.kind != "earlier-build":
                is_external = fault.event is not None and any(
                    copy in external_copies for copy in (fault.copy, fault.other_copy)
                )
                self._insert_fault(subject, identity, input_id, fault, is_external)
                new.append(fault)
            present.add(identity)
            self.found_faults.add((subject, identity))
            if identity not in rows or not rows[identity][2]:
                unacknowledged.append(fault)
        for identity, (fault_id, input_id, _, message, kind, is_external) in rows.items():
            is_covered = input_id in covered_inputs or (
                has_later_build and kind in _SIGNER_FAULT_KINDS
            )
            if identity not in present and is_covered and not is_external:
                statement = "UPDATE stored_faults SET resolved_run = ? WHERE id = ?"
                database.execute(statement, [self._run, fault_id])
                self.add_change(subject, "resolved", f"no longer found: {message}")
        return unacknowledged, new

    def acknowledge_faults(self, subject: int, reason: str) -> list[int]:
        """Acknowledge the open faults of `subject` with `reason`, and return their ids."""
        statement = (
            "UPDATE stored_faults SET acknowledged_run = ?, reason = ?"
            f" WHERE subject = ? AND {IS_OPEN_SQL} RETURNING id, code"
        )
        rows = self._database.execute(statement, [self._run, reason, subject]).fetchall()
        if rows:
            codes = ", ".join(sorted({code for _, code in rows}))
            self.add_change(subject, "acknowledged", f"acknowledged {codes}: {reason}")
        return [fault_id for fault_id, _ in rows]

    def add_change(
        self,
        subject: int,
        kind: str,
        message: str,
        severity: str | None = None,
        built_at: str | None = None,
    ) -> None:
        """Add a row of `changes` for `subject`; the other parameters are its columns."""
        row = (
            self._run,
            subject,
            kind,
            severity and escape_path(severity),
            escape_path(message),
            built_at,
        )
        self._database.execute("INSERT INTO stored_changes VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)

    def _insert_fault(
        self, subject: int, identity: str, input_id: int, fault: Fault, is_external: bool
    ) -> None:
        finding = make_fault_finding(fault)
        message, history = escape_path(finding.message), fault.copy.history
        self._database.execute(
            "INSERT INTO stored_faults"
            " (subject, identity, input, kind, code, message, first_run, is_external)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                subject,
                identity,
                input_id,
                fault.kind,
                finding.code,
                message,
                self._run,
                is_external,
            ],
        )
        self.add_change(subject, fault.kind, message, None, history.built_at if history else None)


def identify_fault(fault: Fault, input_id: int) -> str:
    """Return a value that is equal for `fault` in every run, also after a rebuild.

    A conflict or loss is the signer's. A rollback or missing record belongs to one input.
    Stores contain the value, so changing it, `list_statement_keys` or `Event.payload_digest` needs
    a migration, or acknowledgements are lost.
    """
    statements = [fault.statement]
    if fault.other_event:
        statements += list_statement_keys(fault.other_event)
    scope = None if fault.kind in _SIGNER_FAULT_KINDS else input_id
    parts = sorted(json.dumps(statement, default=bytes.hex) for statement in statements)
    return sha256(json.dumps([fault.kind, scope, parts]).encode()).hexdigest()
