"""The rows of a store's views. Text may quote a document: escape it before printing."""

from typing import NamedTuple

FAULT_KINDS = ("conflict", "lost", "rollback", "missing")


class RecordRow(NamedTuple):
    """A Pith Number. `built_at` is that of its newest bundle."""

    pith_number: str
    arxiv_id: str
    version: int
    title: str | None
    built_at: str | None
    first_seen: str
    last_seen: str
    copy_count: int
    open_fault_count: int


class CopyRow(NamedTuple):
    """A stored document. `built_at` is signed; `first_seen` and `last_seen` are the auditor's."""

    pith_number: str | None
    """None for an integrity report, here and in the other rows."""
    arxiv_id: str
    version: int | None
    kind: str
    sha256: str
    built_at: str | None
    source: str
    first_seen: str
    last_seen: str


class ChangeRow(NamedTuple):
    """An update, a fault, or the acknowledgement or resolution of a fault."""

    run: int
    seen_at: str
    pith_number: str | None
    arxiv_id: str
    version: int | None
    title: str | None
    kind: str
    severity: str | None
    message: str
    built_at: str | None


class FindingRow(NamedTuple):
    """An integrity finding that the newest copy has and does not rescind."""

    pith_number: str | None
    arxiv_id: str
    version: int | None
    title: str | None
    severity: str
    description: str


class FaultRow(NamedTuple):
    """A history fault, whose `status` is `open`, `acknowledged` or `resolved`."""

    pith_number: str | None
    arxiv_id: str
    version: int | None
    code: str
    message: str
    status: str
    first_seen: str
    acknowledged_at: str | None
    reason: str | None


class RunRow(NamedTuple):
    """A finished run, with its counts of records and integrity reports."""

    id: int
    started_at: str
    command: str
    tool_version: str
    new: int
    changed: int
    rebuilt: int
    unchanged: int


class Digest(NamedTuple):
    """What one run found."""

    run: RunRow
    changes: list[ChangeRow]
    """The worst changes, without those of the kind `first-seen`."""
    change_count: int
    open_fault_count: int
    """In the whole store, like `acknowledged_fault_count`."""
    acknowledged_fault_count: int


class Log(NamedTuple):
    """The changes to some `papers` (all if empty) from the time `since` until `until`."""

    papers: list[str]
    since: str | None
    until: str | None
    changes: list[ChangeRow]
    faults: list[FaultRow]
    """The unresolved faults, however old."""
    runs: list[RunRow]
