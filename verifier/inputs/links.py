"""Resolution of the links in an archive against its own members, never the file system.

The rules are those of `walk_directory`, so an archive yields the paths that its directory would.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from verifier.inputs.archives import MAX_PATH_LENGTH, MemberKind
from verifier.inputs.directories import LINK_LOOP_MESSAGE, LINK_VISITS_MESSAGE, MAX_LINK_VISITS
from verifier.inputs.expansion import BASE_ENTRY_COUNT, MAX_LINKED_PATHS_PER_MEMBER, ExpansionError

_MAX_LINK_HOPS = 40  # As in Linux.
_MAX_DIRECTORIES_PER_MEMBER = 4


class LinkedPath(NamedTuple):
    """A path that exists through a link. It ends in a slash if it may be a directory."""

    path: str
    member_index: int | None = None
    """The member that has its content. None for an error or an excluded directory."""
    error: str | None = None


@dataclass(slots=True, eq=False)
class _Link:
    target: str
    is_hard: bool
    member_index: int | None = None
    """Set for a hard link to an earlier file."""
    visit_count: int = 0


type _Directory = dict[str, _Node]
type _Node = _Directory | _Link | int


class _LinkError(Exception):
    """A link has no target in the archive."""


class _MissingTargetError(_LinkError):
    """The target is a path inside the archive, but no member has it."""


class MemberTree:
    """The directory tree that extracting an archive would create. A file is its member's index."""

    def __init__(self, members: Iterable[tuple[str, MemberKind, str]]) -> None:
        """Build the tree from the name, kind and link target of each of `members`, in order.

        Raises `ExpansionError` if the names imply too many directories.
        """
        self._root: _Directory = {}
        self._conflicts: dict[str, None] = {}
        self._counts: Counter[str] = Counter()
        for index, (name, kind, target) in enumerate(members):
            self._counts["members"] += 1
            self._add_member(index, _split_path(name), kind, target)

    def _increment_count(self, unit: str, limit_per_member: int) -> None:
        self._counts[unit] += 1
        if self._counts[unit] > BASE_ENTRY_COUNT + limit_per_member * self._counts["members"]:
            raise ExpansionError(
                f"has more than {BASE_ENTRY_COUNT:,} {unit} plus {limit_per_member} per member"
            )

    def _add_member(self, index: int, parts: list[str], kind: MemberKind, target: str) -> None:
        directory = self._root
        for depth, part in enumerate(parts if kind == "directory" else parts[:-1], 1):
            child = directory.get(part)
            if not isinstance(child, dict):
                if isinstance(child, _Link):
                    self._conflicts["/".join(parts[:depth])] = None
                self._increment_count("directories", _MAX_DIRECTORIES_PER_MEMBER)
                child = directory[part] = {}
            directory = child
        if kind == "directory":
            return
        if not parts or isinstance(directory.get(parts[-1]), dict):
            if kind != "file":
                self._conflicts["/".join(parts)] = None
        elif kind == "file":
            directory[parts[-1]] = index
        else:
            link = _Link(target, kind == "hardlink")
            # A hard link keeps the content that its target has now, even if that is replaced later.
            earlier = self._get_node(target) if link.is_hard else None
            if isinstance(earlier, int):
                link.member_index = earlier
            directory[parts[-1]] = replace(earlier) if isinstance(earlier, _Link) else link

    def _get_node(self, path: str) -> _Node | None:
        node: _Node | None = self._root
        for part in _split_path(path):
            node = node.get(part) if isinstance(node, dict) else None
        return node

    def _resolve_link(self, link: _Link, parents: list[_Directory]) -> int | list[_Directory]:
        """Return the file, or the directories from the root to the target, that `link` names."""
        parents = parents.copy()
        pending: list[str] = []
        node: _Node | None = link
        hop_count = 0
        while True:
            while isinstance(node, _Link):
                hop_count += 1
                if hop_count > _MAX_LINK_HOPS:
                    raise _LinkError(f"this link is in a loop or a chain of over {_MAX_LINK_HOPS}")
                if node.is_hard:
                    index = node.member_index
                    node = self._get_node(node.target) if index is None else index
                elif node.target.startswith("/"):
                    raise _LinkError("this link leads outside the archive")
                else:
                    pending += reversed(node.target.split("/"))
                    node = parents.pop()
            if isinstance(node, int) and not pending:
                return node
            if not isinstance(node, dict):
                raise _MissingTargetError("the target of this link is not in the archive")
            parents.append(node)
            if not pending:
                return parents
            part = pending.pop()
            if part == "..":
                parents.pop()
                if not parents:
                    raise _LinkError("this link leads outside the archive")
            node = parents.pop() if part in ("", ".", "..") else node.get(part)

    def find_linked_paths(self, is_excluded: Callable[[str], bool]) -> Iterator[LinkedPath]:
        """Yield each path through a link, without entering directories for which `is_excluded`.

        Raises `ExpansionError` if there are too many.
        """
        for path in self._conflicts:
            yield LinkedPath(f"{path}/", error="this path is both a link and a directory")
        # The path, the real parents, the identities of the directories entered, and a link flag.
        stack: list[tuple[str, list[_Directory], tuple[int, ...], bool]]
        stack = [("", [self._root], (id(self._root),), False)]
        while stack:
            prefix, parents, entered, is_linked = stack.pop()
            depth = len(stack)
            for name, node in sorted(parents[-1].items()):
                path = prefix + name
                is_link = isinstance(node, _Link)
                if is_linked:
                    self._increment_count("paths through links", MAX_LINKED_PATHS_PER_MEMBER)
                try:
                    if isinstance(node, _Link):
                        target = self._resolve_link(node, parents)
                    else:
                        target = node if isinstance(node, int) else [*parents, node]
                    if isinstance(target, int):
                        if is_linked or is_link:
                            yield LinkedPath(path, target)
                    elif not (is_linked or is_link):
                        stack.append((f"{path}/", target, (*entered, id(node)), False))
                    elif is_excluded(f"{path}/"):
                        yield LinkedPath(f"{path}/")
                    else:
                        _check_visit(path, node if is_linked else None, id(target[-1]) in entered)
                        stack.append((f"{path}/", target, (*entered, id(target[-1])), True))
                except _LinkError as error:
                    suffix = "" if isinstance(error, _MissingTargetError) else "/"
                    yield LinkedPath(path + suffix, error=str(error))
            stack[depth:] = reversed(stack[depth:])  # Enter subdirectories in the order of names.


def _check_visit(path: str, linked_node: _Node | None, is_ancestor: bool) -> None:
    if is_ancestor:
        raise _LinkError(LINK_LOOP_MESSAGE)
    if len(path) > MAX_PATH_LENGTH:
        raise _LinkError(f"this path is longer than {MAX_PATH_LENGTH:,} characters")
    if isinstance(linked_node, _Link):
        linked_node.visit_count += 1
        if linked_node.visit_count > MAX_LINK_VISITS:
            raise _LinkError(LINK_VISITS_MESSAGE)


def _split_path(path: str) -> list[str]:
    return [part for part in posixpath.normpath(f"/{path}").split("/") if part]
