"""Earlier inputs that a run does not name, but whose records it must still have.

Without them, a shell glob would never show a deletion, and naming a parent directory or a
subdirectory would hide the deletions since the last run.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from verifier.common.text import escape_path
from verifier.store.database import Database
from verifier.store.faults import IS_OPEN_SQL

# The path of a location whose input is a file: nothing, an archive's member, or a document's index.
_IN_FILE_PATTERN = re.compile(r"$|!/|#\d+$")
_CONTAINER_END_PATTERN = re.compile(rf"(?=/|{_IN_FILE_PATTERN.pattern})")
_ESCAPED_BYTE_PATTERN = r"\\u(dc[89a-f][0-9a-f])"
_IS_PATH_SQL = "absolute_path NOT LIKE '<%>'"
_SELECT_RUN_INPUTS_SQL = (
    f"SELECT id, real_path, last_run FROM inputs WHERE {_IS_PATH_SQL} AND id IN temp.run_inputs"
)
_SELECT_INHERITABLE_SQL = (
    "SELECT path, subject, kind, sha256 FROM locations l WHERE input = ? AND (NOT is_removed"
    " OR (subject, input) IN (SELECT subject, input FROM stored_faults"
    f" WHERE {IS_OPEN_SQL}))"
)
_INSERT_SQL = (
    "INSERT INTO locations (subject, kind, sha256, input, path, last_run)"
    " SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS (SELECT 1 FROM locations"
    " INDEXED BY locations_by_subject"
    " WHERE subject = ?1 AND sha256 = ?3 AND input = ?4 AND path = ?5)"
)
_SELECT_OMITTED_PATHS_SQL = (
    "SELECT absolute_path FROM locations l INDEXED BY locations_by_subject"
    " JOIN inputs i ON i.id = input WHERE subject = ? AND kind = ? AND l.last_run IS NULL"
    " AND i.last_run >= ? AND group_id = ? AND input NOT IN temp.run_inputs"
)


class _StoredInput(NamedTuple):
    """A row of the table `inputs`."""

    id: int
    absolute_path: str
    relative_path: str
    last_run: int
    group_id: int

    def list_paths(self, store_directory: str) -> set[str]:
        """Return its path, and its path if it moved with the store to `store_directory`."""
        moved_path = _build_moved_path(store_directory, self.relative_path)
        return {_normalize_root(self.absolute_path), _normalize_root(moved_path)}


def inherit_locations(database: Database, run: int) -> None:
    """Give each input of `run` the records that overlapping inputs found in it since its last run.

    They are added as unread. For each file only the latest run that covered it counts, and a
    deleted file is inherited only while it is an open fault.
    """
    if not (other_inputs := _list_other_inputs(database, after_run=0)):
        return
    input_ids, last_runs = {}, {root: last_run for _, root, last_run in other_inputs}
    for input_id, path, last_run in database.execute(_SELECT_RUN_INPUTS_SQL):
        input_ids[root := _normalize_root(path)] = input_id
        last_runs[root] = 0 if last_run == run else last_run
    ancestors = {container for root in input_ids for container in _list_containers(root)}
    for other_id, root, last_run in other_inputs:
        containers = _list_containers(root)
        is_overlapping = root in ancestors or not input_ids.keys().isdisjoint(containers)
        if not is_overlapping or any(last_runs.get(path, 0) > last_run for path in containers):
            continue
        for path, *row in database.execute(_SELECT_INHERITABLE_SQL, [other_id]).fetchall():
            name = root + path if _IN_FILE_PATTERN.match(path) else f"{root}/{path}"
            containers = [
                container for container in _list_containers(name) if container in last_runs
            ]
            target = next((container for container in containers if container in input_ids), None)
            if target is not None and max(map(last_runs.__getitem__, containers)) == last_run:
                relative_path = name[len(target) :].removeprefix("/")
                database.execute(_INSERT_SQL, [*row, input_ids[target], relative_path, last_run])


def merge_input_groups(database: Database) -> None:
    """Give one `group_id` to the inputs of this run, and to all that are in a group with them."""
    query = f"SELECT DISTINCT group_id FROM inputs WHERE id IN temp.run_inputs AND {_IS_PATH_SQL}"
    group_ids = sorted(group_id for (group_id,) in database.execute(query))
    for group_id in group_ids[1:]:
        statement = "UPDATE inputs SET group_id = ? WHERE group_id = ?"
        database.execute(statement, [group_ids[0], group_id])


def find_deleted_inputs(database: Database, run: int) -> list[tuple[int, str, bool]]:
    """Return the inputs that no longer exist, and that a glob for the paths of `run` would name.

    Only an input that was named together with some of those paths counts. Each is returned as its
    id, its absolute path, and True if it was a directory.
    """
    select = f"SELECT {', '.join(_StoredInput._fields)} FROM inputs WHERE {_IS_PATH_SQL}"
    groups = "SELECT group_id FROM inputs WHERE id IN temp.run_inputs"
    query = f"{select} AND id NOT IN temp.run_inputs AND group_id IN ({groups})"
    others = [*map(_StoredInput._make, database.execute(query))]
    store_directory = os.path.dirname(os.path.abspath(database.path))
    deleted = {
        other: _was_directory(database, other.id)
        for other in others
        if not any(map(_is_present, other.list_paths(store_directory)))
        and not _was_renamed(database, other)
    }
    if not deleted:
        return []
    from verifier.inputs.shell_globs import find_deleted_arguments

    query = f"{select} AND id IN temp.run_inputs AND last_run < ?"
    named = [*map(_StoredInput._make, database.execute(query, [run]))]
    if len(named) == 1:
        is_directory = os.path.isdir(named[0].absolute_path)
        deleted = {other: is_directory for other in deleted if deleted[other] == is_directory}
    found: set[_StoredInput] = set()
    # The last run is tried too, since the paths of other globs in the group would count as omitted.
    for get_key, min_named_count in ((attrgetter("group_id"), 1), (attrgetter("last_run"), 2)):
        named_by_key, others_by_key = _group_inputs(named, get_key), _group_inputs(others, get_key)
        for key, members in _group_inputs(deleted.keys() - found, get_key).items():
            named_paths = [_normalize_root(entry.absolute_path) for entry in named_by_key[key]]
            if len(named_paths) < min_named_count:
                continue
            inputs, other_paths = (
                {path: entry for entry in entries for path in entry.list_paths(store_directory)}
                for entries in (members, others_by_key[key])
            )
            paths = find_deleted_arguments(named_paths, inputs, other_paths, _is_present)
            found.update(inputs[path] for path in paths)
    return [(other.id, other.absolute_path, deleted[other]) for other in sorted(found)]


def find_deleted_descendants(database: Database, run: int) -> Iterator[tuple[str, bool]]:
    """Yield the deleted paths that a glob for the paths of `run` would name in an earlier input.

    That input is a directory above them, which was read since one of them was last named. Each
    path is absolute, and is followed by True if it was a directory.
    """
    oldest_run = database.query_value(
        "SELECT min(iif(last_run = ?, 0, last_run)) FROM inputs WHERE id IN temp.run_inputs", run
    )
    if not (other_inputs := _list_other_inputs(database, after_run=oldest_run)):
        return
    named = [_normalize_root(path) for _, path, _ in database.execute(_SELECT_RUN_INPUTS_SQL)]
    if len(named) == 1 and os.path.isdir(named[0]):
        return
    ancestors = {container for path in named for container in _list_containers(path)[1:]}
    files = {
        f"{root}/{_IN_FILE_PATTERN.split(path)[0]}"
        for input_id, root, _ in other_inputs
        if root in ancestors and os.path.isdir(root)
        for path, *_ in database.execute(_SELECT_INHERITABLE_SQL, [input_id])
    }
    if deleted_files := {file for file in files if not _is_present(file)}:
        from verifier.inputs.shell_globs import find_deleted_in_tree

        named = [path + "/" * os.path.isdir(path) for path in named]
        # The store does not know the files that were added or renamed since.
        files.update(*map(_list_files, set(map(os.path.dirname, deleted_files))))
        # A named link has its target's path, so its own would count as omitted.
        files = {file for file in files if not os.path.islink(file)}
        for path in find_deleted_in_tree(named, sorted(deleted_files), files, _is_present):
            yield path, path not in deleted_files


def _list_other_inputs(database: Database, *, after_run: int) -> list[tuple[int, str, int]]:
    """Return the id, real path and last run of each input outside this run, oldest first.

    Only those that were read after the run `after_run` count. One that may have moved with the
    store is returned for both of its paths.
    """
    store_directory = os.path.dirname(os.path.abspath(database.path))
    rows = database.execute(
        "SELECT id, absolute_path, relative_path, real_path, last_run FROM inputs"
        f" WHERE {_IS_PATH_SQL} AND id NOT IN temp.run_inputs AND last_run > ? ORDER BY last_run",
        [after_run],
    )
    inputs = []
    for input_id, absolute_path, relative_path, real_path, last_run in rows:
        inputs.append((input_id, _normalize_root(real_path), last_run))
        moved_path = _build_moved_path(store_directory, relative_path)
        if moved_path != absolute_path:
            inputs.append((input_id, _normalize_root(os.path.realpath(moved_path)), last_run))
    return inputs


def _build_moved_path(store_directory: str, relative_path: str) -> str:
    """Return the path of the input at `relative_path`, if it moved with the store."""
    return os.path.normpath(os.path.join(store_directory, relative_path))


def _list_files(directory: str) -> list[str]:
    """Return the escaped paths of the files in `directory`; none if it cannot be listed."""
    _, _, names = next(os.walk(directory), ("", [], []))
    return [f"{directory}/{escape_path(name)}" for name in names]


def _group_inputs(
    inputs: Iterable[_StoredInput], get_key: Callable[[_StoredInput], int]
) -> defaultdict[int, list[_StoredInput]]:
    groups = defaultdict(list)
    for entry in inputs:
        groups[get_key(entry)].append(entry)
    return groups


def _was_directory(database: Database, input_id: int) -> bool:
    path = database.query_value("SELECT path FROM locations WHERE input = ?", input_id)
    return not _IN_FILE_PATTERN.match(path or "")


def _was_renamed(database: Database, deleted: _StoredInput) -> bool:
    """Return True if each record of `deleted` is in an input of its group that this run omits.

    That input must have had the record at or after the last run of `deleted`.
    """
    scope = deleted.last_run, deleted.group_id
    query = "SELECT DISTINCT subject, kind FROM locations WHERE input = ?"
    return all(
        any(
            _is_present(path)
            for (path,) in database.execute(_SELECT_OMITTED_PATHS_SQL, [*row, *scope])
        )
        for row in database.execute(query, [deleted.id]).fetchall()
    )


def _is_present(escaped_path: str) -> bool:
    """Return True if a path exists for which `escape_path` returns `escaped_path`."""
    path = re.sub(_ESCAPED_BYTE_PATTERN, lambda match: chr(int(match[1], 16)), escaped_path)
    return os.path.exists(path) or os.path.exists(escaped_path)


def _normalize_root(path: str) -> str:
    return path.replace(os.sep, "/").rstrip("/")


def _list_containers(name: str) -> list[str]:
    """Return `name`, then the files and directories that contain it, innermost first."""
    return [name[: match.start()] for match in _CONTAINER_END_PATTERN.finditer(name)][::-1]
