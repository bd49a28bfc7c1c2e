"""Atomic file replacement."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

PARTIAL_SUFFIX = f".pith-verify-{os.urandom(8).hex()}.partial"
"""The suffix of the temporary files of this process."""

# The second field is a random token or, in files of earlier releases, a process id.
_PARTIAL_NAME_PATTERN = r"\.[0-9a-f]{12}\.pith-verify-(?:[0-9a-f]{16}|[1-9][0-9]{0,9})\.partial"


def is_partial_file_name(name: str) -> bool:
    """Return True if the base name `name` is that of a temporary file of `open_atomic_write`."""
    return name.endswith(".partial") and re.fullmatch(_PARTIAL_NAME_PATTERN, name) is not None


@contextmanager
def open_atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content atomically replaces `path` if the block raises no exception.

    On Linux the content has no name until it is complete, so a process that is killed while it
    writes leaves no partial file. Raises `OSError` if the file cannot be written.
    """
    is_device = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    if is_device or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as device:  # /dev/null, /dev/stdout or a pipe must not be replaced.
            yield device
        return
    # A symlink is replaced, not followed: one in an untrusted checkout could point to any file.
    directory = os.path.dirname(path) or os.curdir
    partial_path = os.path.join(directory, f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    unnamed_stream = _open_unnamed_file(directory)
    try:
        stream = unnamed_stream or open(partial_path, "xb")  # noqa: SIM115
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with stream:
            source_path = f"/proc/self/fd/{stream.fileno()}" if unnamed_stream else partial_path
            with suppress(FileNotFoundError):
                os.chmod(source_path, stat.S_IMODE(os.stat(path).st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if unnamed_stream:
                os.link(source_path, partial_path, follow_symlinks=True)
        os.replace(partial_path, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial_path)


def _open_unnamed_file(directory: str) -> BinaryIO | None:
    """Return a new `O_TMPFILE` file in `directory`, or None if that is not supported."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return open(os.open(directory, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
