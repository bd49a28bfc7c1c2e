"""The output directory, in the layout of a mirror. Every write happens under `lock_number`."""

import errno
import gzip
import os
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

from verifier.common.errors import UsageError
from verifier.common.files import is_partial_file_name, open_atomic_write
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.mirror.mirrors import BUNDLE_PATH

type Archive = Literal["evidence", "history"]

STALE_PARTIAL_FILE_SECONDS = 3600
"""Without a lock, the minimum age at which a partial file is assumed to have no writer."""


class MirrorDirectory:
    """The directory `root`, created if absent. Raises `UsageError` if it is not a directory."""

    def __init__(self, root: str) -> None:
        if root in ("", "-") or (os.path.exists(root) and not os.path.isdir(root)):
            raise UsageError(f"--output {root!r} is not a directory")
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def get_bundle_path(self, suffix: str) -> Path:
        """Return the path of the current bundle for the Pith Number `suffix`."""
        return self.root / BUNDLE_PATH.format(suffix=suffix)

    def read_bundle(self, suffix: str) -> bytes | None:
        """Return the current bundle for `suffix`, or None. Raises `UsageError` for a non-file."""
        path = self.get_bundle_path(suffix)
        if not path.exists():
            return None
        if not path.is_file():
            raise UsageError(f"{path} is not a regular file")
        with path.open("rb") as stream:
            return stream.read(MAX_DOCUMENT_BYTES + 1)

    def read_bundles(self) -> Iterator[tuple[str, bytes]]:
        """Yield the number suffix and unverified content of each current bundle."""
        for path in self.root.glob(BUNDLE_PATH.format(suffix="*")):
            if path.is_file() and (raw := self.read_bundle(path.parent.name)):
                yield path.parent.name, raw

    def save_bundle(self, suffix: str, raw: bytes) -> None:
        """Atomically replace the current bundle for `suffix` with `raw`. Raises `OSError`."""
        _write_file(self.get_bundle_path(suffix), raw)

    def get_archive_directory(self, archive: Archive, suffix: str) -> Path:
        """Return the directory of the copies of `suffix` in `archive`."""
        return self.root / archive / suffix

    def archive_copy(self, archive: Archive, suffix: str, raw: bytes) -> Path:
        """Durably add `raw` to `archive` for `suffix`, and return its path. Raises `OSError`."""
        directory = self.get_archive_directory(archive, suffix)
        path = directory / f"{sha256(raw).hexdigest()}.gz"
        _write_file(path, gzip.compress(raw, mtime=0))
        # Otherwise a power failure could persist a later replacement, but not these entries.
        for modified_directory in (directory, directory.parent, self.root):
            _sync_directory(modified_directory)
        return path

    def read_history(self, suffix: str) -> Iterator[tuple[Path, bytes]]:
        """Yield the path and unverified content of each readable history file for `suffix`."""
        paths = self.get_archive_directory("history", suffix).glob("*.gz")
        for path in filter(Path.is_file, sorted(paths)):
            with suppress(OSError, EOFError, zlib.error), gzip.open(path) as stream:
                yield path, stream.read(MAX_DOCUMENT_BYTES + 1)

    def remove_partial_files(self) -> None:
        """Delete the partial files of killed runs, but none that a concurrent run is writing."""
        paths = [
            Path(directory, name)
            for tree in ("pith", "history", "evidence")
            for directory, _, names in os.walk(self.root / tree)
            for name in filter(is_partial_file_name, names)
        ]
        paths += [path for path in self.root.iterdir() if is_partial_file_name(path.name)]
        if not paths:
            return  # The exclusive lock would wait for the saves of a concurrent run.
        with _lock_directory(self.root) as is_locked:
            for path in paths:
                # Its writer may have renamed it since the scan, or another user may own it.
                with suppress(OSError):
                    age_seconds = time.time() - path.lstat().st_mtime
                    if is_locked or age_seconds > STALE_PARTIAL_FILE_SECONDS:
                        path.unlink()

    @contextmanager
    def lock_number(self, suffix: str, *, is_exclusive: bool = True) -> Iterator[None]:
        """Exclude `remove_partial_files` and, if `is_exclusive`, other writers of `suffix`."""
        with ExitStack() as stack:
            stack.enter_context(_lock_directory(self.root, is_shared=True))
            if is_exclusive:
                directory = self.get_bundle_path(suffix).parent
                directory.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_lock_directory(directory))
            yield


@contextmanager
def _lock_directory(directory: Path, *, is_shared: bool = False) -> Iterator[bool]:
    """Lock `directory` during the block. Yields False if locking is not supported."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    try:
        is_locked = False
        with suppress(OSError):  # Some network file systems cannot lock a directory.
            fcntl.flock(descriptor, fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX)
            is_locked = True
        yield is_locked
    finally:
        os.close(descriptor)


def _write_file(path: Path, raw: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic_write(path) as stream:
        stream.write(raw)


def _sync_directory(directory: Path) -> None:
    """Flush the entries of `directory` to disk, if the platform and file system support that."""
    if sys.platform == "win32":
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
