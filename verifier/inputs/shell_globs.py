"""Decide which deleted paths a shell glob would have named.

The shell expands `records/2025*.json` before the run starts, so a deleted file is not among the
run's paths. A deleted path belongs to the run if the narrowest glob that matches it and some named
paths matches no omitted path: one that exists, and that the run does not name.

Paths are absolute, with `/` as the separator. Nothing here lists a directory.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import NamedTuple

_TOKEN_PATTERN = r"(?s)\d+|[^\W\d_]+|."
_ANY_PATH_KEY = ""
# Slices of the sorted named paths, relative to the index that a deleted path would have.
_NEIGHBOR_SLICES = ((-1, 0), (0, 1), (-2, 0), (-1, 1), (0, 2))


class _Component(NamedTuple):
    """One component of a glob: `prefix*suffix`, or the name `prefix` if `suffix` is None."""

    prefix: str
    suffix: str | None = None

    def matches(self, name: str) -> bool:
        """Return True if a shell would match `name`. A leading `*` matches no hidden name."""
        if self.suffix is None:
            return name == self.prefix
        is_visible = bool(self.prefix) or not name.startswith(".")
        return is_visible and name.startswith(self.prefix) and name.endswith(self.suffix)


class _Glob(NamedTuple):
    """A glob, with `**` before the last of its `components` if it `is_recursive`."""

    components: tuple[_Component, ...]
    is_recursive: bool = False

    @property
    def root(self) -> list[str]:
        """The directory names before the first wildcard."""
        literals = takewhile(lambda component: component.suffix is None, self.components[:-1])
        return [component.prefix for component in literals]

    @property
    def wildcard_count(self) -> int:
        """The number of components with a `*`."""
        return sum(component.suffix is not None for component in self.components)

    def matches(self, path: str) -> bool:
        """Return True if a shell would match `path`."""
        names, components = path.split("/"), self.components
        if self.is_recursive:
            directories = [_Component("", "")] * (len(names) - len(components))
            components = (*components[:-1], *directories, components[-1])
        matches = map(_Component.matches, components, names, strict=True)
        return len(names) == len(components) and all(matches)


class _PathGroup:
    """Named `paths` that one glob may have given."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths, key=_get_sort_key)

    @cached_property
    def common_glob(self) -> _Glob:
        """The narrowest glob of all the paths."""
        return _merge_globs([*map(_make_literal, self._paths)])

    def list_globs(self, deleted_path: str) -> Iterator[_Glob]:
        """Yield `common_glob`, then the narrowest globs of a few neighbors of `deleted_path`."""
        yield self.common_glob
        index = bisect_left(self._paths, _get_sort_key(deleted_path), key=_get_sort_key)
        for start, end in _NEIGHBOR_SLICES:
            if index + start >= 0 and index + end <= len(self._paths):
                yield _merge_globs([*map(_make_literal, self._paths[index + start : index + end])])


class _RunScope:
    """The globs that match some `named_paths`, and none of the `omitted_paths` that `is_present`.

    `list_keys` returns what the matches of one glob may share with a path, the widest first.
    `extend_glob` widens a glob to a path, or returns None if that is implausible.
    """

    def __init__(
        self,
        named_paths: Iterable[str],
        omitted_paths: Iterable[str],
        is_present: Callable[[str], bool],
        list_keys: Callable[[str], Iterable[str]],
        extend_glob: Callable[[_Glob, str], _Glob | None],
    ) -> None:
        paths_by_key = defaultdict(list)
        for path in named_paths:
            for key in list_keys(path):
                paths_by_key[key].append(path)
        self._get_group = cache(lambda key: _PathGroup(paths_by_key[key]))
        self._keys = paths_by_key.keys()
        self._omitted_paths, self._is_present = sorted(omitted_paths), is_present
        self._list_keys, self._extend_glob = list_keys, extend_glob
        self._has_omitted_match = cache(self._find_omitted_match)

    def __contains__(self, deleted_path: str) -> bool:
        keys = [key for key in self._list_keys(deleted_path) if key in self._keys]
        if not keys:
            return False
        if self._is_excluded(self._get_group(keys[0]).common_glob, deleted_path):
            return False
        globs = (
            self._extend_glob(glob, deleted_path)
            for key in keys
            for glob in self._get_group(key).list_globs(deleted_path)
        )
        return any(glob and not self._has_omitted_match(glob) for glob in globs)

    def _is_excluded(self, common_glob: _Glob, deleted_path: str) -> bool:
        """Return True if `common_glob` gives the named paths, and cannot cover `deleted_path` too.

        With two wildcards it shows nothing: `a/*.json b/*.json` may give the paths of `*/25*.json`.
        """
        if common_glob.wildcard_count + common_glob.is_recursive > 1:
            return False
        widened_glob = _merge_globs([common_glob, _make_literal(deleted_path)])
        return self._has_omitted_match(widened_glob) and not self._has_omitted_match(common_glob)

    def _find_omitted_match(self, glob: _Glob) -> bool:
        root, paths = glob.root, self._omitted_paths
        prefix = "/".join([*root, "" if glob.is_recursive else glob.components[len(root)].prefix])
        following = (paths[index] for index in range(bisect_left(paths, prefix), len(paths)))
        candidates = takewhile(lambda path: path.startswith(prefix), following)
        return any(glob.matches(path) and self._is_present(path) for path in candidates)


def find_deleted_arguments(
    named_paths: Iterable[str],
    deleted_paths: Iterable[str],
    other_paths: Iterable[str],
    is_present: Callable[[str], bool],
) -> list[str]:
    """Return the `deleted_paths` that belong to the run of `named_paths`.

    Earlier runs named all of these and `other_paths` together, so a glob of any form counts.
    `is_present` tests whether one of `other_paths` exists.
    """

    def list_keys(path: str) -> tuple[str, ...]:
        return _ANY_PATH_KEY, *_list_file_keys(path)

    scope = _RunScope(named_paths, other_paths, is_present, list_keys, _extend_glob)
    return [path for path in deleted_paths if path in scope]


def find_deleted_in_tree(
    named_paths: Collection[str],
    deleted_files: Iterable[str],
    other_files: Iterable[str],
    is_present: Callable[[str], bool],
) -> list[str]:
    """Return the `deleted_files`, or their directories, that belong to the run of `named_paths`.

    The tree also has `other_files`, whose existence `is_present` tests. No run is known to have
    used a glob, so one counts only if `_infer_glob` returns it. A named directory ends in a slash.
    """
    named_directories = {path[:-1] for path in named_paths if path.endswith("/")}
    named_files = {path for path in named_paths if not path.endswith("/")}
    remaining_files = set(other_files)
    parents = set(map(posixpath.dirname, remaining_files)) if named_directories else ()
    omitted_directories = {path for parent in parents for path in _list_directories(f"{parent}/")}
    directory_scope = _RunScope(
        named_directories,
        omitted_directories - named_directories,
        is_present,
        lambda _: [_ANY_PATH_KEY],
        partial(_infer_glob, is_directory=True),
    )
    file_scope = _RunScope(
        named_files,
        remaining_files - named_files,
        is_present,
        _list_file_keys,
        partial(_infer_glob, is_directory=False),
    )
    is_deleted_match = cache(lambda path: not is_present(path) and path in directory_scope)
    matches = []
    for file in deleted_files:
        if directory := next(filter(is_deleted_match, _list_directories(file)), None):
            matches.append(directory)
        elif not is_present(file) and file in file_scope:
            matches.append(file)
    return list(dict.fromkeys(matches))


def _extend_glob(glob: _Glob, path: str) -> _Glob | None:
    """Return `glob` widened to `path`, or None if `path` is in another tree at another depth."""
    extended = _merge_globs([glob, _make_literal(path)])
    return None if extended.is_recursive and extended.root != glob.root else extended


def _infer_glob(glob: _Glob, path: str, *, is_directory: bool) -> _Glob | None:
    """Return `glob` of some named paths widened to `path`, or None if they give no sign of that.

    It gains no wildcard, except that one file may be the last match of a single `*`. That `*` then
    stands for whole words and numbers, or any two similar names would form a glob.
    """
    extended = _extend_glob(glob, path)
    if not extended or extended.is_recursive != glob.is_recursive:
        return None
    if extended.wildcard_count > glob.wildcard_count:
        if is_directory or glob.is_recursive or extended.wildcard_count > 1:
            return None
        extended = _merge_globs([glob, _make_literal(path)], re.compile(_TOKEN_PATTERN).findall)
    return extended if extended.matches(path) else None


def _make_literal(path: str) -> _Glob:
    return _Glob(tuple(map(_Component, path.split("/"))))


def _merge_globs(globs: Sequence[_Glob], split_name: Callable[[str], list[str]] = list) -> _Glob:
    """Return the narrowest glob that covers `globs`. A `*` spans whole units of `split_name`."""
    columns = list(zip(*(glob.components[:-1] for glob in globs), strict=False))
    is_recursive = any(g.is_recursive or len(g.components) != len(columns) + 1 for g in globs)
    merged = [_merge_components(column, split_name) for column in columns]
    if is_recursive:
        merged = list(takewhile(lambda component: component.suffix is None, merged))
    name = _merge_components([glob.components[-1] for glob in globs], split_name)
    return _Glob((*merged, name), is_recursive)


def _merge_components(
    components: Sequence[_Component], split_name: Callable[[str], list[str]]
) -> _Component:
    if len(distinct := set(components)) == 1:
        return components[0]
    prefixes = [split_name(prefix) for prefix, _ in distinct]
    suffixes = [
        split_name(prefix if suffix is None else suffix)[::-1] for prefix, suffix in distinct
    ]
    prefix, reversed_suffix = map(_find_common_prefix, (prefixes, suffixes))
    return _Component("".join(prefix), "".join(reversed(reversed_suffix)))


def _find_common_prefix(sequences: list[list[str]]) -> list[str]:
    pairs = zip(min(sequences), max(sequences), strict=False)
    return [unit for unit, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _get_sort_key(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _list_file_keys(path: str) -> tuple[str, ...]:
    """Return the extension and the name of `path`, as keys that cannot equal each other."""
    return f"/{posixpath.splitext(path)[1]}", posixpath.basename(path)


def _list_directories(file: str) -> list[str]:
    """Return the directories that contain `file`, outermost first, without the root."""
    return [file[: match.start()] for match in re.finditer("(?s)(?<=.)/", file)]
