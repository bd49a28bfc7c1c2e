"""Opening, creating and locking a store.

Invariants:

- Every access is in a transaction, and a writer excludes all other access.
- A transaction is committed whole or not at all, also after SIGKILL or on a full disk.
- A file that is rejected or only read is not modified: the first write upgrades an earlier format.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from verifier.common.errors import UsageError
from verifier.common.files import PARTIAL_SUFFIX
from verifier.common.version import __version__
from verifier.store.schema import APPLICATION_ID, MIGRATIONS

LOCK_TIMEOUT_SECONDS = 1800
JOURNAL_SUFFIX = "-journal"
# SQLite's own wait cannot be interrupted, so it is kept short and repeated.
_BUSY_TIMEOUT_SECONDS = 0.2
# A compressed bundle has about 3.4 kB; smaller pages would waste up to a fifth of the file.
_PAGE_BYTES = 32 * 1024
_CACHE_KIBIBYTES = 48 * 1024
_SCAN_CACHE_KIBIBYTES = 1024


class StoreError(UsageError):
    """The store cannot be used: it is no store, damaged, too new, locked or not writable."""


class Database:
    """A connection to the store at `path`, which is created if `create` is set and it is absent.

    Raises `StoreError`, or `OSError` if creation fails.
    """

    def __init__(self, path: str, *, create: bool) -> None:
        self.path = path
        if create and path and not os.path.lexists(path):
            _create_store(path)
        if not os.path.isfile(path):
            cause = "it is not a file" if os.path.exists(path) else "no such file"
            raise StoreError(f"store {path}: {cause}")
        with self.translate_errors():
            # `Path.as_uri` would import urllib.request, which costs a fifth of a short command.
            absolute_path = os.path.join(os.getcwd(), path).replace(os.sep, "/").lstrip("/")
            uri = f"file:///{quote(os.fsencode(absolute_path), safe='/:')}"
            self._check_header(uri)
            self.connection = sqlite3.connect(
                f"{uri}?mode=rw", timeout=_BUSY_TIMEOUT_SECONDS, autocommit=True, uri=True
            )
        self.execute = self.connection.execute
        try:
            self._configure_connection()
        except BaseException:
            self.connection.close()
            raise

    @contextmanager
    def open_transaction(self, *, write: bool = False) -> Iterator[None]:
        """Run the block in a transaction, exclusive if `write`. Raises `StoreError`."""
        if self.connection.in_transaction and not write:
            yield
            return
        with self.translate_errors():
            try:
                self._begin("BEGIN EXCLUSIVE" if write else "BEGIN")
                if write:
                    self._upgrade_schema()
                yield
                if self.connection.in_transaction:  # The block may have committed already.
                    self.execute("COMMIT")
            finally:
                if self.connection.in_transaction:
                    self.execute("ROLLBACK")

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise `StoreError`, which names the store, for an SQLite error in the block."""
        try:
            yield
        except sqlite3.Error as error:
            causes = {
                sqlite3.SQLITE_NOTADB: "this is not an audit store",
                sqlite3.SQLITE_CORRUPT: "the file is damaged",
                sqlite3.SQLITE_FULL: "no space is left on its disk or in TMPDIR",
                sqlite3.SQLITE_BUSY: f"another run held the lock for {LOCK_TIMEOUT_SECONDS} s",
            }
            cause = causes.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, error)
            raise StoreError(f"store {self.path}: {cause}") from None

    def make_damage_error(self, detail: str) -> StoreError:
        """Return the error for the damage that `detail` describes."""
        return StoreError(f"store {self.path}: the file is damaged: {detail}")

    def check_structure(self, pragma: str = "quick_check") -> None:
        """Raise `StoreError` if SQLite's check `pragma` fails."""
        # Each page is read once, so a large cache would only cost its allocation.
        cache_size = self.query_value("PRAGMA cache_size")
        self.execute(f"PRAGMA cache_size = -{_SCAN_CACHE_KIBIBYTES}")
        message = self.query_value(f"PRAGMA {pragma}(1)")
        self.execute(f"PRAGMA cache_size = {cache_size}")
        if message != "ok":
            raise self.make_damage_error(message.splitlines()[-1])

    def query_value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first row of `query` with `parameters`, or None."""
        row = self.execute(query, parameters).fetchone()
        return row and row[0]

    def insert_row(self, statement: str, *parameters: object) -> int:
        """Execute the INSERT `statement` with `parameters`, and return the row's id."""
        return self.execute(statement, parameters).lastrowid or 0

    def insert_run(self, command: str, trusted_keys: str = "") -> int:
        """Add a run of `command` under the fingerprints `trusted_keys`, and return its id."""
        statement = "INSERT INTO runs (started_at, command, tool_version, trusted_keys)"
        values = format_time(get_current_time()), command, __version__, trusted_keys
        return self.insert_row(f"{statement} VALUES (?, ?, ?, ?)", *values)

    def _begin(self, statement: str) -> None:
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            try:
                if not self.connection.in_transaction or statement != "BEGIN":
                    self.execute(statement)
                self.execute("PRAGMA schema_version")  # Takes a reader's lock.
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            else:
                return

    def _configure_connection(self) -> None:
        with self.open_transaction():
            self._read_version(self.connection)
            self.execute(f"PRAGMA cache_size = -{_CACHE_KIBIBYTES}")
            self.execute("PRAGMA trusted_schema = OFF")
            # Some builds default to ON, which would zero and journal every freed page.
            self.execute("PRAGMA secure_delete = OFF")

    def _upgrade_schema(self) -> None:
        if (version := self._read_version(self.connection)) < len(MIGRATIONS):
            self.check_structure()
            _migrate_schema(self.connection, version)

    def _check_header(self, uri: str) -> None:
        """Reject a foreign or newer file at `uri` before SQLite applies its journal or WAL."""
        with closing(sqlite3.connect(f"{uri}?mode=ro&immutable=1", uri=True)) as connection:
            # Otherwise a commit that is in progress or was killed would look like truncation.
            connection.execute("PRAGMA writable_schema = ON")
            self._read_version(connection)

    def _read_version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        (application_id,) = connection.execute("PRAGMA application_id").fetchone()
        if application_id != APPLICATION_ID or version < 1:
            cause = "this is not an audit store"
            if not os.path.getsize(self.path):
                cause = "the file is empty; a new store needs a path that does not exist"
            raise StoreError(f"store {self.path}: {cause}")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"store {self.path}: its format version {version} is newer than "
                f"{len(MIGRATIONS)}; upgrade pith-verify"
            )
        return version


def list_store_files(path: str, *, outputs: Iterable[str]) -> list[str]:
    """Return the files of the store `path`. Raises `UsageError` if `outputs` has one of them."""
    target = os.path.realpath(path)
    files = [path, target, target + JOURNAL_SUFFIX]
    if any(os.path.realpath(output) in files for output in outputs):
        raise UsageError(f"{path} is the store, and will not be overwritten")
    return files


def get_current_time() -> datetime:
    """Return the auditor's clock."""
    return datetime.now(UTC)


def format_time(instant: datetime) -> str:
    """Return `instant` (UTC if it has no zone) as the store writes it, which sorts as text."""
    utc = instant.astimezone(UTC) if instant.tzinfo else instant
    return f"{utc.replace(tzinfo=None).isoformat(timespec='seconds')}Z"


def _migrate_schema(connection: sqlite3.Connection, version: int) -> None:
    for script in MIGRATIONS[version:]:
        connection.executescript(script)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _create_store(path: str) -> None:
    """Create an empty store atomically, so that an empty file is always damage."""
    if os.path.exists(path + JOURNAL_SUFFIX) and not os.path.lexists(path):
        # SQLite would roll the journal back into the new file.
        raise StoreError(f"store {path}: restore this file, or delete {path}{JOURNAL_SUFFIX}")
    with closing(sqlite3.connect(":memory:", autocommit=True)) as connection:
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        _migrate_schema(connection, 0)
        content = connection.serialize()
    partial_path = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        with open(partial_path, "xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileExistsError):  # A concurrent run created it.
            os.link(partial_path, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.unlink(partial_path)
