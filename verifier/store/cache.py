"""The results of earlier audits, by the SHA-256 of the bytes, the code and the settings.

Entries are JSON, so loading one runs no code. They have no events: `History.packed` of a cached
result is a reference to the stored copy, which `CopyReader.resolve_history` follows.

A verified copy has an entry only while it is stored, and has no fault against the other stored
copies. So an entry also means that the copy needs no comparison.
"""

import json
import sys
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from verifier.common.findings import Finding
from verifier.common.version import __version__
from verifier.core.block_headers import is_library_installed
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.core.schema_files import list_schema_files, load_schema
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult, History
from verifier.store.copies import HISTORY_REFERENCE_PREFIX
from verifier.store.database import Database

# `cross_check` bypasses the cache, and the others do not affect a check.
_IGNORED_SETTINGS = ("keyring", "cross_check", "hash_inputs", "keep_first_content")
_SAVED_FIELD_COUNT = AuditResult._fields.index("unsigned_content") + 1
_MAX_MEMOIZED_TEMPLATES = 256
_SELECT_ENTRY = "SELECT template, json, record, crc32 FROM cache WHERE sha256 = ? AND context = ?"
_encode_json = json.JSONEncoder(separators=(",", ":")).encode
_decode_json = json.JSONDecoder().raw_decode


class StoredResults:
    """The cache in `database` for `context`, which is from `open_context`."""

    def __init__(self, database: Database, context: int) -> None:
        self._database = database
        self._cursor = database.connection.cursor()
        self._context = context
        self._load_template = lru_cache(_MAX_MEMOIZED_TEMPLATES)(self._select_template)
        self._save_template = lru_cache(_MAX_MEMOIZED_TEMPLATES)(self._insert_template)

    def has_result(self, digest: bytes) -> bool:
        """Return True if the SHA-256 `digest` has an entry."""
        return self._cursor.execute(_SELECT_ENTRY, (digest, self._context)).fetchone() is not None

    def get_result(self, digest: bytes, name: str, line: int | None) -> AuditResult | None:
        """Return the result for `digest`, located at `name` and `line`, or None.

        Raises `StoreError` if the entry is damaged.
        """
        row = self._cursor.execute(_SELECT_ENTRY, (digest, self._context)).fetchone()
        if row is None:
            return None
        template_id, text, record, checksum = row
        template_checksum, kind, pointer, shared_fields = self._load_template(template_id)
        if crc32(digest + text + record, template_checksum) != checksum:
            raise self._database.make_damage_error(f"the cache entry of {digest.hex()}")
        number, source, title, state, built_at, content = _decode_json(text.decode())[0]
        source = source and Source._make(source)
        return AuditResult(
            Report(name, digest.hex(), kind, line, number, source, title, *shared_fields),
            record or None,
            pointer,
            state and bytes.fromhex(state),
            None if built_at is None else History(built_at, HISTORY_REFERENCE_PREFIX + digest),
            content and {tuple(path): bytes.fromhex(value) for path, value in content},
        )

    def put_result(self, digest: bytes, result: AuditResult) -> None:
        """Save `result` as that of the bytes with the SHA-256 `digest`.

        A result with data that an entry cannot hold, such as that of a graph, is not saved.
        """
        if any(result[_SAVED_FIELD_COUNT:]):
            return
        report, content = result.report, result.unsigned_content
        template_id, template_checksum = self._save_template(
            report.kind,
            result.record_pointer,
            report.signed,
            report.signed_by,
            tuple(report.checks.items()),
            report.unauthenticated,
            report.findings,
        )
        fields = (
            *(report.pith_number, report.source, report.title),
            result.state_digest and result.state_digest.hex(),
            result.history and result.history.built_at,
            content and [(path, value.hex()) for path, value in content.items()],
        )
        text, record = _encode_json(fields).encode(), result.canonical_record or b""
        checksum = crc32(digest + text + record, template_checksum)
        row = digest, self._context, template_id, text, record, checksum
        self._cursor.execute("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?, ?)", row)

    def delete_result(self, digest: bytes) -> None:
        """Delete every entry for the SHA-256 `digest`."""
        self._cursor.execute("DELETE FROM cache WHERE sha256 = ?", [digest])

    def _insert_template(self, *fields: object) -> tuple[int, int]:
        text, database = _encode_json(fields), self._database
        template_id = database.query_value("SELECT id FROM cache_templates WHERE json = ?", text)
        statement = "INSERT INTO cache_templates (json) VALUES (?)"
        return template_id or database.insert_row(statement, text), crc32(text.encode())

    def _select_template(self, template_id: int) -> tuple[int, Any, str, tuple[Any, ...]]:
        query = "SELECT json FROM cache_templates WHERE id = ?"
        text = self._database.query_value(query, template_id)
        try:
            kind, pointer, signed, signed_by, checks, unauthenticated, findings = json.loads(text)
            findings = tuple(map(Finding._make, findings))
            fields = signed, tuple(signed_by), dict(checks), tuple(unauthenticated), findings
        except TypeError, ValueError:
            raise self._database.make_damage_error(f"the cache template {template_id}") from None
        return crc32(text.encode()), kind, pointer, fields


def _describe_settings(settings: AuditSettings) -> str:
    """Return the trusted keys of `settings`, and every other field that can affect a report."""
    keys = [(key.raw.hex(), key.key_id, key.rotates_at) for key in settings.keyring.given]
    fields = settings._asdict().items()
    others = [(name, value) for name, value in fields if name not in _IGNORED_SETTINGS]
    # A bundle's timestamp proofs are checked only if the extra is installed.
    return sha256(ascii((keys, others, is_library_installed())).encode()).hexdigest()


def find_context(database: Database, settings: AuditSettings) -> int | None:
    """Return the id in `database` of the cache for this code and `settings`, or None."""
    query = "SELECT id FROM cache_contexts WHERE code_digest = ? AND settings = ?"
    values = compute_code_digest(), _describe_settings(settings)
    context: int | None = database.query_value(query, *values)
    return context


def open_context(database: Database, settings: AuditSettings) -> int:
    """Like `find_context`, but create the cache, and delete the entries of any other code."""
    code_digest = compute_code_digest()
    if database.query_value("SELECT 1 FROM cache_contexts WHERE code_digest != ?", code_digest):
        for table in ("cache", "cache_templates", "cache_contexts"):
            database.execute(f"DELETE FROM {table}")
    statement = "INSERT INTO cache_contexts VALUES (NULL, ?, ?)"
    values = code_digest, _describe_settings(settings)
    return find_context(database, settings) or database.insert_row(statement, *values)


@cache
def compute_code_digest() -> str:
    """Return a hash of the tool's version, sources and schemas, and of Python's version."""
    package = Path(__file__).parents[1]
    digest = sha256(f"{__version__} {sys.version_info[:2]}".encode())
    for path in sorted(package.rglob("*.py")):
        digest.update(sha256(path.read_bytes()).digest())
    for name in sorted(list_schema_files()):
        digest.update(repr(load_schema(name.removesuffix(".schema.json"))).encode())
    return digest.hexdigest()
