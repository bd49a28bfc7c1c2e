"""The members of zip and tar archives, as streams.

An archive that is truncated or damaged raises; it never just ends early.
"""

import io
import os
import stat
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import batched, chain
from operator import attrgetter
from types import SimpleNamespace
from typing import IO, Literal, NamedTuple, cast

from verifier.common.limits import HEAD_BYTES
from verifier.common.scratch import SpooledQueue
from verifier.inputs.expansion import ExpansionBudget, limit_stream
from verifier.inputs.selection import looks_like_document

MAX_PATH_LENGTH = 4096
_ZIP_BATCH_SIZE = 5000
_ZIP_END_MAGIC = b"PK\x05\x06"
_ZIP_END_RECORD = struct.Struct("<10xH8xH")  # Entry count and comment length.
_ZIP64_END_RECORD = struct.Struct("<4s28xQ16x4s16x")  # Magic, entry count and the locator's magic.
_ZIP_HEADER = struct.Struct("<26xHH")  # Lengths of the name and the extra field.
_MAX_ZIP_DESCRIPTOR_BYTES = 24
_ZIP_ENCRYPTED_FLAG, _ZIP_DESCRIPTOR_FLAG, _ZIP_UTF8_FLAG = 0x1, 0x8, 0x800
_MAX_TAR_HEADER_BYTES = 1024 * 1024
_MAX_TAR_GLOBAL_LENGTH = 1024
_PAX_HEADER_BLOCK_COUNT = 3

type MemberKind = Literal["file", "directory", "symlink", "hardlink"]


class Member(NamedTuple):
    """One entry of an archive. `open` is valid until the next entry is read, and may raise."""

    name: str
    kind: MemberKind
    open: Callable[[], IO[bytes]] | None = None
    """None for a directory, a link, a pipe or a device."""
    link_target: str = ""


def read_zip_members(
    stream: IO[bytes], budget: ExpansionBudget, *, is_outermost: bool
) -> Iterator[Member]:
    """Yield the members of the zip archive in the seekable `stream`, counting them in `budget`.

    If `is_outermost`, its bytes are the budget's input. Raises if the archive is damaged.
    """
    entries = _read_zip_index(stream)
    reader = _create_zip_reader(stream)
    for entry in entries:
        if is_outermost:
            budget.add_input_bytes(_ZIP_HEADER.size + entry.compress_size)
        name = _normalize_path(_decode_zip_name(entry))
        open_entry = partial(_open_zip_entry, reader, entry, budget)
        if name.endswith("/") and not entry.file_size:
            yield Member(name, "directory")
        elif stat.S_ISLNK(entry.external_attr >> 16) and entry.file_size <= MAX_PATH_LENGTH:
            with open_entry() as content:
                target = content.read(MAX_PATH_LENGTH)
            # Some tools extract a link as a regular file, so its content may be a document.
            if looks_like_document(target):
                yield Member(name, "file", open_entry)
            else:
                yield Member(name, "symlink", None, _normalize_path(os.fsdecode(target)))
        else:
            yield Member(name, "file", open_entry)


def _normalize_path(path: str) -> str:
    if len(path) > MAX_PATH_LENGTH:
        raise OSError(f"a path in the archive is longer than {MAX_PATH_LENGTH:,} characters")
    return path.replace("\\", "/")


def _decode_zip_name(entry: zipfile.ZipInfo) -> str:
    """Info-ZIP and macOS write UTF-8 names without setting the flag for them."""
    if not (entry.filename.isascii() or entry.flag_bits & _ZIP_UTF8_FLAG):
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _read_zip_index(stream: IO[bytes]) -> Iterator[zipfile.ZipInfo]:
    """Validate the central directory, and spool it so that forked workers do not inherit it."""
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile:
        raise EOFError("the zip archive's index is missing") from None
    with archive:
        entries = archive.infolist()
    _check_zip_coverage(stream, entries, archive.start_dir)
    _check_zip_end_record(stream, len(entries))
    if len(entries) <= _ZIP_BATCH_SIZE:
        return iter(entries)
    batches = SpooledQueue[tuple[zipfile.ZipInfo, ...]]()
    for batch in batched(entries, _ZIP_BATCH_SIZE, strict=False):
        batches.add(batch)
    return chain.from_iterable(batches.drain())


def _check_zip_coverage(stream: IO[bytes], entries: list[zipfile.ZipInfo], end: int) -> None:
    """Raise unless `entries`, their descriptors and zero padding cover `stream` up to `end`."""
    position = descriptor_size = 0
    for entry in [*sorted(entries, key=attrgetter("header_offset")), None]:
        offset = entry.header_offset if entry else end
        if offset < position:
            raise OSError("the zip archive has overlapping members")
        stream.seek(position)
        gap_size = offset - position
        if gap_size > HEAD_BYTES or stream.read(gap_size)[descriptor_size:].strip(b"\0"):
            raise OSError("the zip archive has data that its index does not list")
        if entry:
            field_size = sum(_ZIP_HEADER.unpack(stream.read(_ZIP_HEADER.size)))
            position = offset + _ZIP_HEADER.size + field_size + entry.compress_size
            descriptor_size = (
                _MAX_ZIP_DESCRIPTOR_BYTES if entry.flag_bits & _ZIP_DESCRIPTOR_FLAG else 0
            )


def _check_zip_end_record(stream: IO[bytes], entry_count: int) -> None:
    """Compare `entry_count` with the end record, which only zero padding may follow.

    zipfile lets an entry with a wrong length cover the next ones, and never counts them.
    """
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, size - 0xFFFF - _ZIP_END_RECORD.size - _ZIP64_END_RECORD.size))
    tail = stream.read()
    start = tail.rindex(_ZIP_END_MAGIC, 0, len(tail) - _ZIP_END_RECORD.size + len(_ZIP_END_MAGIC))
    stated_count, comment_length = _ZIP_END_RECORD.unpack_from(tail, start)
    if start >= _ZIP64_END_RECORD.size:
        magic, count, locator = _ZIP64_END_RECORD.unpack_from(tail, start - _ZIP64_END_RECORD.size)
        if (magic, locator) == (b"PK\x06\x06", b"PK\x06\x07"):
            stated_count = count
    # Without zip64, a writer's count saturates at 16 bits or wraps around.
    if stated_count not in (entry_count, min(entry_count, 0xFFFF), entry_count & 0xFFFF):
        raise EOFError("the zip archive's index lacks members that it counts")
    if (end := start + _ZIP_END_RECORD.size + comment_length) > len(tail):
        raise EOFError("the zip archive ends inside its comment")
    if tail[end:].strip(b"\0"):
        raise OSError("the zip archive has data after its end record")


def _create_zip_reader(stream: IO[bytes]) -> zipfile.ZipFile:
    """Return a `ZipFile` that opens a given `ZipInfo` in `stream` and keeps no index in memory."""
    proxy = SimpleNamespace()

    def delegate_to(file: IO[bytes]) -> None:
        vars(proxy).update(read=file.read, seek=file.seek, tell=file.tell, seekable=lambda: True)

    delegate_to(io.BytesIO(_ZIP_END_MAGIC.ljust(_ZIP_END_RECORD.size, b"\0")))
    reader = zipfile.ZipFile(cast(IO[bytes], proxy))
    delegate_to(stream)
    return reader


def _open_zip_entry(
    reader: zipfile.ZipFile, entry: zipfile.ZipInfo, budget: ExpansionBudget
) -> IO[bytes]:
    if entry.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise OSError("this member is encrypted")
    if entry.compress_type == zipfile.ZIP_STORED:
        return reader.open(entry)
    if entry.compress_type != zipfile.ZIP_DEFLATED:
        # For the other methods, zipfile puts no bound on what one read may expand to.
        raise OSError("only stored and deflated zip members are read")
    if entry.file_size > HEAD_BYTES:
        return limit_stream(reader.open(entry), budget)
    budget.add_expanded_bytes(entry.file_size)
    return reader.open(entry)


class _ForwardReader:
    """The file interface that tarfile needs, over a stream; faster than its own stream mode."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self.last_chunk = b""
        self.global_headers: dict[str, str] = {}
        self.header_start: int | None = 0
        """Set while tarfile reads the headers of one member, which it keeps in memory."""

    def read(self, size: int) -> bytes:
        if self.header_start is not None:
            if size < 0 or self._position + size - self.header_start > _MAX_TAR_HEADER_BYTES:
                raise OSError(f"a tar header is larger than {_MAX_TAR_HEADER_BYTES:,} bytes")
            # tarfile applies every global header to every member.
            if sum(map(len, chain(*self.global_headers.items()))) > _MAX_TAR_GLOBAL_LENGTH:
                raise OSError(
                    f"the global tar headers exceed {_MAX_TAR_GLOBAL_LENGTH:,} characters"
                )
        self.last_chunk = chunk = self._stream.read(size)
        self._position += len(chunk)
        return chunk

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return False

    def seek(self, position: int) -> None:
        if position < self._position:
            raise OSError("the tar archive points backwards")
        while self._position < position:
            if not self.read(min(position - self._position, HEAD_BYTES)):
                raise EOFError("the tar archive ends inside a member")


def read_tar_members(stream: IO[bytes], budget: ExpansionBudget) -> Iterator[Member]:
    """Yield the members of the tar archive in `stream`; what expands counts in `budget`.

    Raises if the archive is damaged.
    """
    source = _ForwardReader(stream)
    file = cast(IO[bytes], source)
    with tarfile.TarFile(fileobj=file, pax_headers=source.global_headers, stream=True) as archive:
        while entry := archive.next():
            # A block of pax records takes as long to parse as a member.
            block_count = (source.tell() - (source.header_start or 0)) // tarfile.BLOCKSIZE
            budget.add_entry(max(0, block_count - _PAX_HEADER_BLOCK_COUNT))
            source.header_start = None
            name = _normalize_path(entry.name)
            if entry.isdir():
                yield Member(name, "directory")
            elif entry.issym() or entry.islnk():
                kind: MemberKind = "symlink" if entry.issym() else "hardlink"
                yield Member(name, kind, None, _normalize_path(entry.linkname))
            elif entry.isdev():
                yield Member(name, "file")
            else:
                yield Member(name, "file", partial(_open_tar_entry, archive, source, entry, budget))
            source.seek(archive.offset)
            source.header_start = archive.offset
    source.header_start = None
    # tarfile treats a missing or damaged header as the end of the archive.
    if source.last_chunk != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the tar archive has a damaged header or no end marker")
    # Reading on to the very end also makes a decompressor check its checksum.
    end = source.tell()
    while rest := source.read(HEAD_BYTES):
        if rest.count(0) < len(rest):
            raise OSError("the tar archive has data after its end marker")
    if source.tell() == end or source.tell() % tarfile.BLOCKSIZE:
        raise EOFError("the tar archive ends inside its end marker")


def _open_tar_entry(
    archive: tarfile.TarFile,
    source: _ForwardReader,
    entry: tarfile.TarInfo,
    budget: ExpansionBudget,
) -> IO[bytes]:
    if not 0 <= entry.size <= HEAD_BYTES or entry.issparse():
        content = cast(IO[bytes], archive.extractfile(entry))
        return limit_stream(content, budget) if entry.issparse() else content
    data = source.read(entry.size)
    if len(data) < entry.size:
        raise EOFError("the tar archive ends inside a member")
    return io.BytesIO(data)
