"""Adapters of binary streams: prepending, observing, decompressing and transcoding."""

import io
from collections.abc import Buffer, Callable, Iterator
from importlib import import_module
from typing import IO, Any, cast

from verifier.common.limits import HEAD_BYTES

_COMPRESSION_MODULES = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # The skippable frame with which pzstd starts.
}
COMPRESSION_MAGIC = tuple(_COMPRESSION_MODULES)


class _CallbackStream(io.RawIOBase):
    """`head`, then the results of `read(size)`, each of which may be longer than `size`."""

    def __init__(self, read: Callable[[int], bytes], head: bytes) -> None:
        self._pending = memoryview(head)
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        if not self._pending:
            self._pending = memoryview(self._read(min(len(view), HEAD_BYTES)))
        size = min(len(view), len(self._pending))
        view[:size], self._pending = self._pending[:size], self._pending[size:]
        return size


def _create_stream(read: Callable[[int], bytes], head: bytes = b"") -> IO[bytes]:
    return io.BufferedReader(_CallbackStream(read, head), HEAD_BYTES)


def prepend_bytes(head: bytes, stream: IO[bytes]) -> IO[bytes]:
    """Return a stream of `head` followed by the rest of `stream`."""
    return _create_stream(getattr(stream, "read1", stream.read), head)


def observe_stream(stream: IO[bytes], observe: Callable[[bytes], None]) -> IO[bytes]:
    """Return a stream of the rest of `stream` that calls `observe` with each chunk read."""
    read = getattr(stream, "read1", stream.read)

    def read_chunk(size: int) -> bytes:
        chunk: bytes = read(size)
        observe(chunk)
        return chunk

    return _create_stream(read_chunk)


def transcode_to_utf8(stream: IO[bytes], encoding: str) -> IO[bytes]:
    """Return `stream`, whose text is in `encoding`, as UTF-8. A read may raise `UnicodeError`."""
    if encoding.startswith("utf-8"):
        return stream
    text = io.TextIOWrapper(stream, encoding, newline="")
    return _create_stream(lambda size: text.read(size).encode())


def open_decompressed(head: bytes, stream: IO[bytes]) -> IO[bytes]:
    """Return the decompressed content of `head`, which has a `COMPRESSION_MAGIC`, and `stream`."""
    name = next(name for magic, name in _COMPRESSION_MODULES.items() if head.startswith(magic))
    source, module = prepend_bytes(head, stream), import_module(f"compression.{name}")
    if name in ("bz2", "lzma"):
        chunks = _decompress_streams(source, getattr(module, f"{name.upper()}Decompressor"))
        return _create_stream(lambda _: next(chunks, b""))
    return cast(IO[bytes], module.open(source, "rb"))


def _decompress_streams(
    source: IO[bytes], create_decompressor: Callable[[], Any]
) -> Iterator[bytes]:
    """Read concatenated streams. `bz2.open` and `lzma.open` treat a damaged later one as EOF."""
    data = b""
    while data or (data := source.read(HEAD_BYTES)):
        if not (data := data.lstrip(b"\0")):  # Zeros may pad a stream.
            continue
        decompressor = create_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or source.read(HEAD_BYTES)):
                raise EOFError("the compressed data ends before its end marker")
            if chunk := decompressor.decompress(data, HEAD_BYTES):
                yield chunk
            data = b""
        data = decompressor.unused_data
