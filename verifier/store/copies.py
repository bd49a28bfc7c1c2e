"""The bytes of the stored copies. They are verified again before they count as evidence."""

from collections.abc import Callable, Mapping
from compression import zstd
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.common.timestamps import parse_timestamp
from verifier.core.merge import Event
from verifier.documents.audit import AuditSettings, audit_document
from verifier.documents.result import AuditResult, History
from verifier.history.faults import Copy
from verifier.store.database import Database

HISTORY_REFERENCE_PREFIX = b"sha256:"
_MAX_MEMOIZED_RESULTS = 16


class StoredCopy(NamedTuple):
    """A copy that is verified under the keys of a run."""

    digest: bytes
    result: AuditResult
    first_run: int | None = None
    """None for a copy of this run that is not stored."""
    is_permanent: bool = False

    @property
    def build_time(self) -> int:
        """`built_at` in microseconds since the Unix epoch; 0 for a signed record."""
        return parse_timestamp(self.result.history.built_at) if self.result.history else 0

    def to_copy(self, *, is_current: bool = False, path: str = "") -> Copy:
        """Return the input of `find_faults` that has `is_current` and `path`."""
        name = f"the stored copy {self.digest.hex()[:12]} from {self.result.report.name}"
        return Copy(name, self.result.history, is_current, path)


class _ReferencedHistory(History):
    """A cached result's history, whose events are loaded on first use."""

    load_result: Callable[[bytes], AuditResult]

    @property
    def events(self) -> list[Event]:
        history = self.load_result(self.packed.removeprefix(HISTORY_REFERENCE_PREFIX)).history
        assert history
        return history.events


class CopyReader:
    """Reads the copies in `database`, and audits them under the keys of `settings`."""

    def __init__(self, database: Database, settings: AuditSettings) -> None:
        self._database = database
        self._settings = settings._replace(expect=None, cross_check=False, hash_inputs=True)
        self._audit_copy = lru_cache(_MAX_MEMOIZED_RESULTS)(self._audit_stored_copy)
        self._has_replaced_contents = False
        self.known_results: Mapping[bytes, AuditResult] = {}
        """Results by document bytes, which the caller has audited under the same keys."""

    def list_copies(self, subject: int) -> tuple[list[StoredCopy], bool]:
        """Return the verified copies of `subject`, and True if no other copy is stored."""
        rows = self._database.execute(
            "SELECT sha256, first_run, is_permanent FROM stored_copies WHERE subject = ?", [subject]
        ).fetchall()
        copies = [StoredCopy(digest, self._audit_copy(digest), *rest) for digest, *rest in rows]
        verified = [copy for copy in copies if copy.result.report.verdict == "verified"]
        return verified, len(verified) == len(copies)

    def audit_first_copy(self, subject: int) -> AuditResult:
        """Return the result of the first stored copy of `subject`, whatever its verdict."""
        query = "SELECT sha256 FROM stored_copies WHERE subject = ? ORDER BY id"
        return self._audit_copy(self._database.query_value(query, subject))

    def audit_bytes(self, raw: bytes, name: str) -> AuditResult:
        """Return the result, with its content, of the bytes `raw` that came from `name`."""
        return audit_document(raw, name, self._settings)

    def audit_without_content(self, raw: bytes, name: str) -> AuditResult:
        """Return the result of `raw` from `name`, which is taken from `known_results` if there."""
        if result := self.known_results.get(raw):
            return result.with_report(replace(result.report, input=name))
        return self.audit_bytes(raw, name).without_content()

    def resolve_history(self, built_at: str, packed: bytes) -> History:
        """Return the history with `built_at` and `packed`, which may refer to a stored copy."""
        if not packed.startswith(HISTORY_REFERENCE_PREFIX):
            return History(built_at, packed)
        history = _ReferencedHistory(built_at, packed)
        history.load_result = self._audit_copy
        return history

    def retain_content(self, digest: bytes) -> None:
        """Keep `resolve_history` working for the copy `digest`, which is about to be deleted."""
        self._has_replaced_contents = True
        self._database.execute(
            "CREATE TEMP TABLE IF NOT EXISTS replaced_contents (sha256 PRIMARY KEY, zstd)"
        )
        self._database.execute(
            "REPLACE INTO temp.replaced_contents"
            " SELECT sha256, zstd FROM stored_copies JOIN contents USING (id) WHERE sha256 = ?",
            [digest],
        )

    def _audit_stored_copy(self, digest: bytes) -> AuditResult:
        query = "SELECT zstd FROM temp.replaced_contents WHERE sha256 = ?"
        if self._has_replaced_contents and (content := self._database.query_value(query, digest)):
            return self.audit_without_content(decompress_content(content), "")
        return self.audit_without_content(*read_copy(self._database, digest))


def read_copy(database: Database, digest: bytes) -> tuple[bytes, str]:
    """Return the bytes and the source of the copy in `database` with the SHA-256 `digest`.

    Raises `StoreError` if they are absent or have another hash.
    """
    query = "SELECT zstd, source FROM stored_copies JOIN contents USING (id) WHERE sha256 = ?"
    content, source = database.execute(query, [digest]).fetchone() or (b"", "")
    raw = decompress_content(content)
    if sha256(raw).digest() != digest:
        raise database.make_damage_error(f"the copy {digest.hex()} has another hash")
    return raw, source


def decompress_content(content: bytes) -> bytes:
    """Return up to `MAX_DOCUMENT_BYTES` of the Zstandard frame `content`; b"" if it is invalid."""
    try:
        return zstd.ZstdDecompressor().decompress(content, MAX_DOCUMENT_BYTES)
    except zstd.ZstdError:
        return b""
