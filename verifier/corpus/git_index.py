"""How git's index differs from a revision and from the working tree."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from verifier.common.errors import UsageError
from verifier.common.text import escape_path
from verifier.corpus.git_tree import resolve_revision, run_git
from verifier.inputs.items import DiscoveredInput, Document, PendingFile
from verifier.inputs.reader import find_inputs
from verifier.inputs.selection import Selection
from verifier.inputs.unpacking import MEMBER_SEPARATOR

_DELETION_OPTIONS = ("--name-only", "--no-renames", "--diff-filter=D")


def resolve_input_path(name: str) -> str:
    """Return the real, escaped path of the file that is or contains the input `name`."""
    return escape_path(os.path.realpath(name.partition(MEMBER_SEPARATOR)[0]))


def list_staged_deletions() -> set[str]:
    """Return the files that the next commit deletes or renames, as `resolve_input_path` does."""
    return set(map(escape_path, _list_files("diff", "--cached", *_DELETION_OPTIONS)))


def find_deleted_matches(revision: str, paths: Sequence[str]) -> Iterator[str]:
    """Yield each path that was deleted since `revision`, and that a glob for `paths` would name.

    A file outside a sparse checkout is not deleted. Raises `UsageError` if git cannot resolve
    `revision` or read its index.
    """
    if len(paths) == 1 and os.path.isdir(paths[0]):
        return
    tree_id = resolve_revision(revision)
    if not (deleted_files := tree_id and _list_files("diff-index", *_DELETION_OPTIONS, tree_id)):
        return
    from verifier.inputs.shell_globs import find_deleted_in_tree

    resolve_directory = cache(os.path.realpath)
    named_paths = [
        os.path.join(resolve_directory(directory), name) + "/" * os.path.isdir(path)
        for path in paths
        for directory, name in [os.path.split(os.path.abspath(path))]
    ]
    named, deleted, tracked = (
        [path.replace(os.sep, "/") for path in group]
        for group in (named_paths, deleted_files, _list_files("ls-files", "--cached"))
    )
    for path in find_deleted_in_tree(named, deleted, tracked, os.path.lexists):
        yield os.path.relpath(path).replace(os.sep, "/")


def find_untracked_inputs(paths: Iterable[str], selection: Selection) -> Iterator[DiscoveredInput]:
    """Yield the documents under `paths` in `selection` whose files are not in the index."""
    tracked_paths = set(map(escape_path, _list_files("ls-files", "--cached")))
    for item in find_inputs(paths, selection):
        if isinstance(item, PendingFile | Document):
            name = escape_path(item.path) if isinstance(item, PendingFile) else item.name
            if resolve_input_path(name) not in tracked_paths:
                yield item


def _list_files(*arguments: str) -> list[str]:
    """Return the files that `git arguments` lists at the root. Raises `UsageError` if it fails."""
    root = os.path.realpath(run_git("rev-parse", "--show-toplevel") or ".")
    if (output := run_git("-C", root, *arguments, "-z")) is None:
        raise UsageError(f"`git {arguments[0]}` cannot read the repository's index")
    return [os.path.join(root, name) for name in output.split("\0") if name]
