"""Read the documents in one file, through compressions and archives, which are detected by content.

A file is skipped only if it contains no document. A read error becomes a failed report.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, TYPE_CHECKING, NamedTuple

from verifier.common.files import is_partial_file_name
from verifier.common.limits import HEAD_BYTES, MAX_DOCUMENT_BYTES
from verifier.common.scratch import SpooledQueue, create_spool_file, open_scratch_database
from verifier.common.text import escape_path
from verifier.common.timestamps import PROOF_MAGIC
from verifier.core.report import Report
from verifier.inputs import expansion, layout, streams
from verifier.inputs.expansion import ExpansionBudget, ExpansionError, limit_stream
from verifier.inputs.formats import describe_unreadable_archive, has_zip_end, is_archive, is_tar
from verifier.inputs.items import (
    Document,
    InputItem,
    SkippedFile,
    make_timestamp_file,
    make_unreadable_report,
)
from verifier.inputs.selection import (
    Selection,
    has_document_marker,
    has_json_name,
    has_signed_document,
    is_apple_double,
    is_named_as_input,
    looks_like_document,
    may_be_json,
)

if TYPE_CHECKING:
    from verifier.inputs.archives import Member, MemberKind
    from verifier.inputs.links import MemberTree

MEMBER_SEPARATOR = "!/"
_SCAN_OVERLAP_BYTES = 8192
_LISTING_BATCH_SIZE = 256

type _Opener = Callable[[], AbstractContextManager[IO[bytes]]]
type _MemberReader = Callable[[], Iterator[Member]]


class _File(NamedTuple):
    """A file or a member, and the context in which it is read."""

    name: str
    path: str
    """The path that globs match: the name, or the path in the enclosing archive."""
    is_input: bool
    """False if only its content can make it an input."""
    selection: Selection
    budget: ExpansionBudget
    layer_count: int = 0


class _DeferredFile(SkippedFile):
    """A member of a discovered archive that is skipped only if the archive has no document."""

    content: bytes | Report


def _defer_file(name: str, content: bytes | Report) -> _DeferredFile:
    file = _DeferredFile(name)
    file.content = content
    return file


def read_file(
    name: str, opener: _Opener, selection: Selection, *, is_input: bool
) -> Iterator[InputItem]:
    """Yield the documents, errors and skipped files in the file `name`, which `opener` opens.

    `selection` filters archive members. If `is_input` is False, a file with no document is skipped.
    """
    try:
        yield from _read_file(_File(name, name, is_input, selection, ExpansionBudget()), opener)
    except ExpansionError as error:
        yield make_unreadable_report(
            name, f"{error}, so the rest was not read; unpack or exclude this file"
        )


def _read_file(file: _File, opener: _Opener) -> Iterator[InputItem]:
    try:
        with opener() as stream:
            head = stream.read(HEAD_BYTES)
            is_object = file.is_input and head.startswith(b'{"') and not is_tar(head)
            if is_object and layout.is_single_document(file.name, head):
                file.budget.add_document(head)
                yield Document(file.name, head)
            elif head.startswith(streams.COMPRESSION_MAGIC) or is_archive(head):
                yield from _read_container(file, head, stream)
            else:
                yield from _read_documents(file, head, stream)
    except OSError as error:
        yield make_unreadable_report(file.name, f"cannot be read: {error.strerror or error}")
    except MemoryError, ExpansionError:
        raise
    except Exception as error:  # Each decompressor and archive reader has errors of its own.
        yield make_unreadable_report(file.name, f"truncated or damaged: {error}")


def _read_documents(file: _File, head: bytes, stream: IO[bytes]) -> Iterator[InputItem]:
    """Read content that is neither compressed nor a supported archive."""
    name = file.name
    if is_apple_double(name, head):
        yield SkippedFile(name)
        return
    if head.startswith(PROOF_MAGIC) and name.lower().endswith(".ots"):
        if message := _find_embedded_input(head, stream):
            yield make_unreadable_report(name, message)
        else:
            yield make_timestamp_file(name, head, is_named=file.is_input)
        return
    is_deferred = not file.is_input and is_named_as_input(file.path)
    if not file.is_input and len(head) == HEAD_BYTES and (is_deferred or may_be_json(head)):
        # Padding must not hide a document's markers.
        head += stream.read(MAX_DOCUMENT_BYTES + 1 - HEAD_BYTES)
    if not (
        file.is_input
        or looks_like_document(head)
        or (has_json_name(name) and has_document_marker(head))
    ):
        if message := describe_unreadable_archive(name, head) or _find_embedded_input(head, stream):
            yield make_unreadable_report(name, message)
        else:
            yield _defer_file(name, head) if is_deferred else SkippedFile(name)
    elif not head.startswith(b"{") and (message := describe_unreadable_archive("", head)):
        yield make_unreadable_report(name, message)
    else:
        if len(head) > HEAD_BYTES:
            head, stream = head[:HEAD_BYTES], streams.prepend_bytes(head[HEAD_BYTES:], stream)
        for item in layout.split_documents(name, head, stream):
            if file.layer_count:
                file.budget.add_entry()
            if isinstance(item, Document):
                file.budget.add_document(item.raw)
            yield item


def _find_embedded_input(head: bytes, stream: IO[bytes]) -> str | None:
    """Return an error message if a document or zip archive follows other data in a file.

    The file is `head`, which does not look like a document, and the rest of `stream`.
    """
    is_json = may_be_json(head)  # If so, `head` was already searched.
    has_document = has_document_marker if is_json else has_signed_document
    window = head[-_SCAN_OVERLAP_BYTES:] if is_json else head
    while not has_document(window):
        if not (chunk := stream.read(HEAD_BYTES)):
            if not has_zip_end(window[-_SCAN_OVERLAP_BYTES:]):
                return None
            return "a zip archive follows other data; unpack or exclude this file"
        window = window[-_SCAN_OVERLAP_BYTES:] + chunk
    return "a Pith document follows other data; remove that data or exclude this file"


class _ReplayableSource:
    """A container's bytes, which can be read again: by seeking, or else from a temporary copy."""

    def __init__(self, file: _File, head: bytes, stream: IO[bytes]) -> None:
        self._budget = file.budget
        self._stream = stream
        self._is_outermost = not file.layer_count
        self.can_seek = self._is_outermost and stream.seekable()
        self._start = stream.tell() - len(head) if self.can_seek else 0
        self._copy = None if self.can_seek else create_spool_file()
        self.stream = streams.observe_stream(
            streams.prepend_bytes(head, stream), self._record_chunk
        )

    def _count_chunk(self, chunk: bytes) -> None:
        if self._is_outermost:
            self._budget.add_input_bytes(len(chunk))

    def _record_chunk(self, chunk: bytes) -> None:
        self._count_chunk(chunk)
        if self._copy is not None:
            try:
                self._copy.write(chunk)
            except OSError:  # A full disk matters only if the copy is needed.
                self.close()
            else:
                if self._copy.tell() > expansion.MAX_REPLAY_BYTES:
                    self.close()

    def rewind(self) -> IO[bytes]:
        """Return the stream at its start. Raise `OSError` if the copy was discarded."""
        stream = self._stream if self.can_seek else self._copy
        if stream is None:
            raise OSError("the tar archive is too large to resolve its links; pass it as a file")
        stream.seek(self._start)
        return streams.observe_stream(stream, self._count_chunk)

    def close(self) -> None:
        """Discard the copy."""
        if self._copy is not None:
            with suppress(OSError):
                self._copy.close()
            self._copy = None


def _decompress_layers(file: _File, stream: IO[bytes]) -> tuple[_File, bytes, IO[bytes]]:
    """Return `file` with its layers counted, and the head and the rest of the innermost content."""
    layer_count = file.layer_count
    while True:
        head = stream.read(HEAD_BYTES)
        is_compressed = head.startswith(streams.COMPRESSION_MAGIC) and not is_tar(head)
        layer_count += is_compressed or is_archive(head)
        if layer_count > expansion.MAX_LAYER_COUNT:
            raise OSError(
                f"archives and compressions are nested more than {expansion.MAX_LAYER_COUNT} deep"
            )
        if not is_compressed:
            return file._replace(layer_count=layer_count), head, stream
        stream = limit_stream(streams.open_decompressed(head, stream), file.budget)


def _read_container(
    outer: _File, outer_head: bytes, outer_stream: IO[bytes]
) -> Iterator[InputItem]:
    """Read a compressed file or an archive."""
    with closing(_ReplayableSource(outer, outer_head, outer_stream)) as source:
        file, head, stream = _decompress_layers(outer, source.stream)
        if not is_tar(head):
            source.close()
        if not is_archive(head):
            yield from _read_documents(file, head, stream)
            return
        from shutil import copyfileobj

        from verifier.inputs.archives import read_tar_members, read_zip_members

        if is_tar(head):

            def reread_members() -> Iterator[Member]:
                _, head, stream = _decompress_layers(outer, source.rewind())
                return read_tar_members(streams.prepend_bytes(head, stream), file.budget)

            members = read_tar_members(streams.prepend_bytes(head, stream), file.budget)
            yield from _read_archive(file, members, reread_members)
            return
        # The index of a zip archive is at its end, so it needs a seekable file.
        is_outermost = source.can_seek and file.layer_count == 1
        with nullcontext(outer_stream) if is_outermost else create_spool_file() as zip_stream:
            if not is_outermost:
                zip_stream.write(head)
                copyfileobj(stream, zip_stream)
            read = partial(read_zip_members, zip_stream, file.budget)
            members = read(is_outermost=is_outermost)
            yield from _read_archive(file, members, partial(read, is_outermost=False))


def _read_archive(
    archive: _File, members: Iterator[Member], reread_members: _MemberReader
) -> Iterator[InputItem]:
    """Read `members`. An archive that is not an input and has no document is one skipped file."""
    archive = archive._replace(selection=archive.selection.within_archive(archive.path))
    items = _read_members(archive, members, reread_members)
    with closing(SpooledQueue[InputItem]()) as leading_items:
        if not archive.is_input:
            has_error = False
            for item in items:
                leading_items.add(item)
                if isinstance(item, Document):
                    break
                has_error |= isinstance(item, Report)
            else:
                for item in leading_items.drain() if has_error else [SkippedFile(archive.name)]:
                    yield item if isinstance(item, Report) else SkippedFile(item.name)
                return
        for item in chain(leading_items.drain(), items):
            if not isinstance(item, _DeferredFile):
                yield item
            elif isinstance(item.content, Report):
                yield item.content
            else:
                file = archive._replace(name=item.name, is_input=True)
                yield from _read_file(file, partial(io.BytesIO, item.content))


def _read_members(
    archive: _File, members: Iterator[Member], reread_members: _MemberReader
) -> Iterator[InputItem]:
    """Read the regular members as they come, and then the paths that exist through links."""
    has_links = False
    batch: list[tuple[str, MemberKind, str]] = []
    with closing(SpooledQueue[list[tuple[str, "MemberKind", str]]]()) as batches:
        for member in members:
            archive.budget.add_entry()
            batch.append((member.name, member.kind, member.link_target))
            if len(batch) == _LISTING_BATCH_SIZE:
                batches.add(batch)
                batch = []
            if member.kind == "file":
                yield from _read_member(archive, member.name, member.open)
            elif member.kind != "directory":
                has_links = True
        if has_links:
            from verifier.inputs.links import MemberTree

            listing = chain(chain.from_iterable(batches.drain()), batch)
            yield from _read_links(archive, partial(MemberTree, listing), reread_members)


def _describe_member(archive: _File, member_name: str) -> _File:
    path = escape_path(member_name).removeprefix("./")
    # An archive that was discovered, such as a paper's source, may contain unrelated JSON.
    is_input = is_named_as_input(path, mirror_paths_only=not archive.is_input)
    name = archive.name + MEMBER_SEPARATOR + path
    return _File(name, path, is_input, archive.selection, archive.budget, archive.layer_count)


def _read_member(archive: _File, member_name: str, opener: _Opener | None) -> Iterator[InputItem]:
    file = _describe_member(archive, member_name)
    is_partial = is_partial_file_name(file.path.rpartition("/")[2])
    if is_partial or not file.selection.is_selected(file.path):
        return iter([SkippedFile(file.name)])
    if opener is None:
        from verifier.inputs.directories import SPECIAL_FILE_MESSAGE

        return iter([_report_unreadable_path(archive, member_name, SPECIAL_FILE_MESSAGE)])
    return _read_file(file, opener)


def _report_unreadable_path(archive: _File, path: str, message: str | None) -> InputItem:
    """Return an error for `path`, which has no content, or skip it if it cannot be an input."""
    file = _describe_member(archive, path.removesuffix("/"))
    is_selected = file.selection.is_selected(file.path + "/" * path.endswith("/"))
    may_be_input = archive.is_input or has_json_name(file.path) or "/pith/" in f"/{file.path}/"
    if not (message and is_selected):
        return SkippedFile(file.name)
    report = make_unreadable_report(file.name, message)
    return report if may_be_input or file.is_input else _defer_file(file.name, report)


def _read_links(
    archive: _File, build_tree: Callable[[], MemberTree], reread_members: _MemberReader
) -> Iterator[InputItem]:
    """Read each linked member under each of its paths, in one more pass over the archive."""
    from pickle import dumps, loads
    from shutil import copyfileobj

    with closing(open_scratch_database("CREATE TABLE links (member_index, path)")) as database:
        for path, index, error in build_tree().find_linked_paths(archive.selection.is_excluded):
            if index is None:
                yield _report_unreadable_path(archive, path, error)
            else:  # SQLite rejects the surrogates of a path that is not UTF-8.
                database.execute("INSERT INTO links VALUES (?, ?)", (index, dumps(path)))
        if not database.total_changes:
            return
        members = enumerate(reread_members())
        rows = database.execute("SELECT * FROM links ORDER BY member_index, rowid")
        for index, group in groupby(rows, itemgetter(0)):
            member = next((member for position, member in members if position == index), None)
            if member is None:
                raise OSError("the archive changed while it was read")
            with create_spool_file() as content:
                if member.open:
                    with member.open() as stream:
                        copyfileobj(stream, content)
                opener = partial(_reopen_copy, content, archive.budget) if member.open else None
                for _, path in group:
                    archive.budget.add_entry()
                    yield from _read_member(archive, loads(path), opener)


def _reopen_copy(content: IO[bytes], budget: ExpansionBudget) -> IO[bytes]:
    content.seek(0)
    return limit_stream(content, budget)
