"""Temporary storage for a run, which spills from memory to disk."""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

_MAX_MEMORY_BYTES = 16 * 1024 * 1024


def open_scratch_database(*statements: str) -> sqlite3.Connection:
    """Return a temporary SQLite database, initialized by `statements` and deleted on close."""
    import sqlite3

    # One generator uses it, but successive threads may advance that generator.
    database = sqlite3.connect("", check_same_thread=False)
    settings = (
        "page_size = 16384",
        "temp_store = FILE",
        "journal_mode = OFF",
        f"cache_size = -{_MAX_MEMORY_BYTES >> 10}",
    )
    for statement in (*(f"PRAGMA {setting}" for setting in settings), *statements):
        database.execute(statement)
    return database


def create_spool_file() -> IO[bytes]:
    """Return a temporary file that stays in memory while it is small. The caller closes it."""
    from tempfile import SpooledTemporaryFile

    return SpooledTemporaryFile(_MAX_MEMORY_BYTES)


class SpooledQueue[Value]:
    """A first-in, first-out queue of pickled values, which is drained once."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._count = 0

    def add(self, value: Value) -> None:
        """Append `value`."""
        import pickle

        if self._file is None:
            self._file = create_spool_file()
        self._file.write(pickle.dumps(value))
        self._count += 1

    def close(self) -> None:
        """Discard the values."""
        if self._file is not None:
            self._file.close()

    def drain(self) -> Iterator[Value]:
        """Yield the values in order of insertion, then close the queue."""
        if self._file is not None:
            import pickle

            with self._file as file:
                file.seek(0)
                for _ in range(self._count):
                    yield pickle.load(file)
