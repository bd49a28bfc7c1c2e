"""Read input paths as they were at a git revision, without a checkout.

Only stored objects are read, so no attribute or filter of the repository can hide or alter a file.
Selection and links follow the rules of `walk_directory`.
"""

import os
import re
import stat
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from io import BytesIO
from itertools import batched
from typing import IO, NamedTuple

from verifier.common.errors import UsageError
from verifier.common.files import is_partial_file_name
from verifier.common.limits import HEAD_BYTES
from verifier.common.scratch import create_spool_file
from verifier.common.text import escape_path
from verifier.corpus.baseline_reader import BaselineItem, WholeFile
from verifier.inputs.directories import (
    LINK_LOOP_MESSAGE,
    LINK_VISITS_MESSAGE,
    MAX_LINK_VISITS,
    get_path_prefix,
)
from verifier.inputs.formats import has_archive_name
from verifier.inputs.items import Document, InputItem, make_unreadable_report
from verifier.inputs.reader import STDIN, open_input
from verifier.inputs.selection import Selection, is_named_as_input
from verifier.inputs.unpacking import read_file

_SUBMODULE_MODE = 0o160000
_MAX_LINK_HOPS = 40  # As in Linux.
# The ids of one batch fit a pipe's buffer on every system, so writing them cannot block.
_BATCH_SIZE = 60
_MAX_CACHED_TREES = 32
# The mode of a directory, file, link or submodule; the name; the object id.
_TREE_ENTRY_PATTERN = rb"0*((?:4|1[026])[0-7]{4}) ([^\0]+)\0((?s:.){%d})"
_LFS_POINTER_PATTERN = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})"
)


class _Entry(NamedTuple):
    """An entry of a tree. `file_type` is a `stat.S_IF*` value or `_SUBMODULE_MODE`."""

    file_type: int
    object_id: str


class _File(NamedTuple):
    """A selected file. `selection` applies to its members if it is an archive."""

    path: str
    object_id: str
    selection: Selection
    is_input: bool


class _PathError(Exception):
    """A path cannot be followed within the revision."""


def read_revision(
    revision: str, paths: Iterable[str], selection: Selection
) -> Iterator[BaselineItem]:
    """Yield the items under `paths` at `revision`, given `selection`. An absent path has none.

    Raises `UsageError` for an unknown revision, a path outside the working directory's repository,
    or an object that is not available locally.
    """
    root = run_git("rev-parse", "--show-toplevel")
    if root is None:
        raise UsageError("--baseline git:REVISION needs a git repository that git can open here")
    if (tree_id := resolve_revision(revision)) is None:
        return
    with _open_object_reader() as reader:
        tree = _Tree(reader, tree_id, os.path.realpath(root))
        files = (file for path in paths for file in tree.find_files(path, selection))
        for batch in batched(files, _BATCH_SIZE, strict=False):
            reader.request_objects(file.object_id for file in batch if isinstance(file, _File))
            for file in batch:
                if isinstance(file, _File):
                    with reader.receive_object() as blob:
                        yield from _read_blob(file, blob)
                else:
                    yield file


def run_git(*arguments: str) -> str | None:
    """Return the output of `git arguments` without its final newline, or None if it fails."""
    try:
        process = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError("--baseline git:REVISION needs git, which is not installed") from None
    return None if process.returncode else os.fsdecode(process.stdout.removesuffix(b"\n"))


def resolve_revision(revision: str) -> str | None:
    """Return the tree of `revision`, or None for `HEAD` before a branch's first commit."""
    resolve = partial(run_git, "rev-parse", "--verify", "--quiet")
    # In two steps, since a suffix would become part of the pattern in `:/TEXT`.
    object_id = None if revision.startswith(("-", "^")) else resolve(revision)
    if tree_id := object_id and resolve(f"{object_id}^{{commit}}^{{tree}}"):
        return tree_id
    if revision == "HEAD" and not object_id and run_git("symbolic-ref", "--quiet", "HEAD"):
        return None
    raise UsageError(f"unknown git revision {revision!r}; in a shallow clone, fetch it first")


class _ObjectReader:
    """The pipes of `git cat-file --batch`, which answers requests in order."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies

    def request_objects(self, object_ids: Iterable[str]) -> None:
        """Request at most `_BATCH_SIZE` `object_ids`. All earlier ones must have been received."""
        self._requests.write("".join(f"{object_id}\n" for object_id in object_ids).encode())
        self._requests.flush()

    def receive_object(self) -> IO[bytes]:
        """Return the next object's content. Raises `UsageError` if git cannot supply it."""
        header = self._replies.readline().split()
        if not (header and header[-1].isdigit()):
            raise UsageError("git cannot read an object of the baseline; fetch the revision again")
        remaining_bytes = int(header[-1])
        content = BytesIO() if remaining_bytes <= HEAD_BYTES else create_spool_file()
        while chunk := self._replies.read(min(remaining_bytes, HEAD_BYTES)):
            remaining_bytes -= content.write(chunk)
        if self._replies.read(1) != b"\n":
            raise UsageError("git stopped within an object of the baseline")
        content.seek(0)
        return content

    def read_object(self, object_id: str) -> bytes:
        """Return the content of `object_id`. Raises as `receive_object` does."""
        self.request_objects([object_id])
        with self.receive_object() as content:
            return content.read()


@contextmanager
def _open_object_reader() -> Iterator[_ObjectReader]:
    command = ["git", "--no-replace-objects", "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        try:
            yield _ObjectReader(process.stdin, process.stdout)
        finally:
            process.kill()  # Forked workers inherit its input pipe, so it would never see the end.


class _Tree:
    """The tree `tree_id` of the repository at the directory `root`."""

    def __init__(self, reader: _ObjectReader, tree_id: str, root: str) -> None:
        self._reader, self._root = reader, root
        self._root_entry = _Entry(stat.S_IFDIR, tree_id)
        self._entry_pattern = _TREE_ENTRY_PATTERN % (len(tree_id) // 2)
        self._list_entries = lru_cache(_MAX_CACHED_TREES)(self._read_entries)

    def find_files(self, argument: str, selection: Selection) -> Iterator[_File | InputItem]:
        """Yield the files of the input path `argument` in `selection`, and unreadable paths."""
        parts = self._split_argument(argument)
        link_visits: Counter[tuple[str, ...]] = Counter()
        inner_selection = selection.within_directory(get_path_prefix(argument))
        stack: list[tuple[str, list[_Entry], list[str], tuple[str, ...], bool]]
        stack = [(argument, [self._root_entry], parts, (), False)]
        while stack:
            path, parents, parts, ancestor_ids, is_linked = stack.pop()
            is_argument = not ancestor_ids
            try:
                entries, has_link = self._resolve_path(parents, parts)
                if not entries:
                    continue
                file_type, object_id = entries[-1]
                if file_type == stat.S_IFREG:
                    if is_argument and not selection.is_excluded(path):
                        yield _File(path, object_id, selection, True)
                    elif not is_argument and _is_selected_file(path, inner_selection):
                        yield _File(path, object_id, inner_selection, is_named_as_input(path))
                    continue
                prefix = get_path_prefix(path)
                if not (is_argument or inner_selection.is_selected(prefix)):
                    continue
                if object_id in ancestor_ids:
                    raise _PathError(LINK_LOOP_MESSAGE)
                if has_link and is_linked:
                    link_visits[link := (parents[-1].object_id, *parts)] += 1
                    if link_visits[link] > MAX_LINK_VISITS:
                        raise _PathError(LINK_VISITS_MESSAGE)
                context = (*ancestor_ids, object_id), is_linked or (has_link and not is_argument)
                names = sorted(self._list_entries(object_id), reverse=True)
                stack += ((prefix + name, entries, [name], *context) for name in names)
            except _PathError as error:
                if is_argument or inner_selection.is_selected(f"{path}/"):
                    yield make_unreadable_report(escape_path(path), str(error))

    def _split_argument(self, argument: str) -> list[str]:
        """Return the components of `argument` from the root, without following links below it."""
        if argument == STDIN:
            raise UsageError("--baseline git:REVISION needs paths, not standard input")
        parts = os.path.join(os.getcwd(), argument).replace(os.sep, "/").split("/")
        for index in range(len(parts), 0, -1):
            if os.path.realpath("/".join(parts[:index]) + "/") == self._root:
                rest = parts[index:]
                if os.path.normpath(os.path.join(".", *rest)).split(os.sep)[0] != "..":
                    return rest
        raise UsageError(f"{argument} is outside the git repository, so it has no baseline")

    def _resolve_path(self, parents: list[_Entry], parts: list[str]) -> tuple[list[_Entry], bool]:
        """Return the entries from the root to `parts` under `parents`, and whether via a link.

        The list is empty if the path does not exist. Raises `_PathError` if it leaves the tree.
        """
        entries, pending, hop_count = parents.copy(), parts[::-1], 0
        while pending:
            part = pending.pop()
            if entries[-1].file_type != stat.S_IFDIR:
                return [], False
            if part == "..":
                entries.pop()
                if not entries:
                    raise _PathError("this link leads outside the repository")
            elif part not in ("", "."):
                if (entry := self._list_entries(entries[-1].object_id).get(part)) is None:
                    return [], False
                if entry.file_type == _SUBMODULE_MODE:
                    raise _PathError("this is a submodule; compare from within it")
                if entry.file_type != stat.S_IFLNK:
                    entries.append(entry)
                    continue
                target = os.fsdecode(self._reader.read_object(entry.object_id))
                hop_count += 1
                if target.startswith("/") or hop_count > _MAX_LINK_HOPS:
                    raise _PathError("this link is absolute or in a loop")
                pending += reversed(target.split("/"))
        return entries, hop_count > 0

    def _read_entries(self, tree_id: str) -> dict[str, _Entry]:
        """Return the entries of `tree_id` by name. Raises `UsageError` if one is malformed."""
        raw = self._reader.read_object(tree_id)
        if not re.fullmatch(b"(?:%b)*+" % self._entry_pattern, raw):
            raise UsageError(f"the baseline's git tree {tree_id} is malformed; run `git fsck`")
        return {
            os.fsdecode(name): _Entry(stat.S_IFMT(int(mode, 8)), object_id.hex())
            for mode, name, object_id in re.findall(self._entry_pattern, raw)
        }


def _is_selected_file(path: str, selection: Selection) -> bool:
    is_ignored = selection.is_own_file(path) or is_partial_file_name(path.rpartition("/")[2])
    return not is_ignored and selection.is_selected(path)


def _read_blob(file: _File, blob: IO[bytes]) -> Iterable[BaselineItem]:
    """Return the items in `blob`, or in the Git LFS object to which it points."""
    name = escape_path(file.path)
    head = blob.read(HEAD_BYTES)
    blob.seek(0)
    if pointer := _LFS_POINTER_PATTERN.match(head, endpos=1024):
        object_id = pointer[1].decode()
        path = os.path.join(
            _find_lfs_directory(os.getcwd()), object_id[:2], object_id[2:4], object_id
        )
        if os.path.isfile(path):
            return read_file(
                name, partial(open_input, path), file.selection, is_input=file.is_input
            )
        if file.is_input or has_archive_name(name):
            raise UsageError(f"the baseline has {name} in Git LFS; run `git lfs fetch` for it")
    if file.is_input and name.endswith(".json") and len(head) < HEAD_BYTES:
        return [WholeFile(Document(name, head), file.selection)]
    return read_file(name, lambda: blob, file.selection, is_input=file.is_input)


@lru_cache(1)
def _find_lfs_directory(working_directory: str) -> str:
    git_directory = run_git("-C", working_directory, "rev-parse", "--git-common-dir") or ""
    return os.path.join(git_directory, run_git("config", "lfs.storage") or "lfs", "objects")
