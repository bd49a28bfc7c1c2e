"""Where each run found its copies, and so which records an input no longer has."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifier.common.text import escape_path
from verifier.core.identifiers import Identifier
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.history.expected_number import is_report_expected
from verifier.inputs.directories import get_path_prefix
from verifier.inputs.reader import STDIN
from verifier.inputs.selection import Selection
from verifier.inputs.unpacking import MEMBER_SEPARATOR
from verifier.store.database import Database, list_store_files
from verifier.store.related_inputs import (
    find_deleted_descendants,
    find_deleted_inputs,
    inherit_locations,
    merge_input_groups,
)

FETCH_INPUT = "<fetch>"
_STREAM_INPUT = "<stream>"
_IN_RUN = "input IN temp.run_inputs"


class _Input(NamedTuple):
    path: str
    prefix: str
    """A report's name is this, followed by the path of a location."""
    is_directory: bool
    is_stream: bool


class Location(NamedTuple):
    """A file of this run's inputs that has or had the copy `digest`."""

    name: str
    digest: bytes
    kind: str
    input_id: int
    is_read: bool
    """True if this run found the copy there."""
    is_removed: bool
    """False with `is_read` False if the run's selection omits the file."""


class LocationTracker:
    """The locations in `database` of the run `run`, which reads only `selection` and `expect`."""

    def __init__(
        self, database: Database, run: int, selection: Selection, expect: Identifier | None
    ) -> None:
        self._database, self._run = database, run
        self._selection, self._expect = selection, expect
        self.inputs: dict[int, _Input] = {}
        self._input_ids: dict[str, int] = {}
        self._unread: dict[str, int] = {}
        """The locations of the previous run that this run has not found, by name and hash."""
        database.execute("DROP TABLE IF EXISTS temp.run_inputs")
        database.execute("CREATE TEMP TABLE run_inputs (id INTEGER PRIMARY KEY)")

    def track_inputs(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield `paths`, each after it is registered as an input. The store itself is omitted.

        After the last one, the run takes over the records of related earlier inputs.
        """
        for path in paths:
            # Closing any descriptor of the store would release this process's lock on it.
            if not self._selection.is_own_file(path) or not self._is_store_file(path):
                self._add_input(path)
                yield path
        database, run = self._database, self._run
        deleted_inputs = find_deleted_inputs(database, run)
        for path, is_directory in list(find_deleted_descendants(database, run)):
            self._register_deleted_input(open_input_row(database, run, path), path, is_directory)
        inherit_locations(database, run)
        for deleted_input in deleted_inputs:
            self._register_deleted_input(*deleted_input)
        merge_input_groups(database)

    def add_location(self, key: str, report: Report) -> None:
        """Record where the copy of `report`, which has the history key `key`, was found."""
        if self._unread.pop(f"{report.input}{report.sha256}", None):
            return
        database, (input_id, prefix) = self._database, self._find_input(report.input)
        subject = database.query_value("SELECT id FROM subjects WHERE key = ?", key)
        row = subject, input_id, report.input[len(prefix) :], bytes.fromhex(str(report.sha256))
        statement = (
            "UPDATE locations INDEXED BY locations_by_subject SET last_run = NULL, is_removed = 0"
            " WHERE subject = ? AND input = ? AND path = ? AND sha256 = ?"
        )
        if not database.execute(statement, row).rowcount:
            statement = "INSERT INTO locations VALUES (NULL, ?, ?, ?, ?, ?, NULL, 0)"
            database.execute(statement, (*row, report.kind))

    def _find_input(self, name: str) -> tuple[int, str]:
        """Return the id and prefix of the innermost input that contains the file `name`."""
        end = len(name)
        while end > 0:
            for prefix in (name[: end + 1], name[:end].removesuffix("!")):
                if input_id := self._input_ids.get(prefix):
                    return input_id, prefix
            end = name.rfind("/", 0, end)
        prefix = "/" if name.startswith("/") and "/" in self._input_ids else ""
        return self._input_ids.get(prefix) or next(iter(self.inputs)), prefix

    def close_unread_locations(self) -> None:
        """After the last document, mark what was selected and not found as removed."""
        execute = self._database.execute
        statement = "UPDATE locations SET last_run = (SELECT last_run FROM inputs WHERE id = input)"
        for location_id in self._unread.values():
            execute(f"{statement} WHERE id = ?", [location_id])
        self._unread.clear()
        for location_id, _ in self._list_selected("NOT is_removed"):
            execute("UPDATE locations SET is_removed = 1 WHERE id = ?", [location_id])
        execute("UPDATE inputs SET last_run = ? WHERE id IN temp.run_inputs", [self._run])

    def find_missing_keys(self) -> dict[str, set[str]]:
        """Return, by history key, the kinds of copy that the inputs had and now lack."""
        is_absent = (
            "NOT EXISTS (SELECT 1 FROM locations INDEXED BY locations_by_subject"
            f" WHERE subject = l.subject AND kind = l.kind AND last_run IS NULL AND {_IN_RUN})"
        )
        missing: dict[str, set[str]] = {}
        for _, (key, kind, input_id) in self._list_selected(is_absent):
            if not self.inputs[input_id].is_stream:
                missing.setdefault(key, set()).add(kind)
        return missing

    def list_locations(self, subject: int) -> list[Location]:
        """Return the locations of `subject` in the run's inputs."""
        rows = self._database.execute(
            "SELECT path, sha256, kind, input, last_run IS NULL, is_removed FROM locations"
            f" INDEXED BY locations_by_subject WHERE subject = ? AND {_IN_RUN}",
            [subject],
        )
        return [Location(self.inputs[row[3]].prefix + row[0], *row[1:]) for row in rows]

    def delete_obsolete_locations(self, subject: int) -> None:
        """Forget where the deleted builds of `subject` were, if that input has another build."""
        self._database.execute(
            "DELETE FROM locations AS l WHERE subject = ? AND is_removed"
            " AND NOT EXISTS (SELECT 1 FROM stored_copies WHERE sha256 = l.sha256)"
            " AND EXISTS (SELECT 1 FROM locations INDEXED BY locations_by_subject WHERE"
            " subject = l.subject AND input = l.input AND kind = l.kind AND last_run IS NULL)",
            [subject],
        )

    def count_subjects(self) -> int:
        """Return the number of subjects that this run found."""
        query = "SELECT count(DISTINCT subject) FROM locations WHERE last_run IS NULL"
        count: int = self._database.query_value(f"{query} AND {_IN_RUN}")
        return count

    def _is_store_file(self, path: str) -> bool:
        return os.path.realpath(path) in list_store_files(self._database.path, outputs=())

    def _add_input(self, path: str) -> None:
        is_directory = path != STDIN and os.path.isdir(path)
        is_pipe = os.path.exists(path) and not (is_directory or os.path.isfile(path))
        is_stream = path == STDIN or is_pipe or path.startswith(("/dev/std", "/dev/fd/"))
        prefix = escape_path(get_path_prefix(path) if is_directory else path)
        input_id = open_input_row(self._database, self._run, _STREAM_INPUT if is_stream else path)
        self._input_ids[prefix] = input_id
        if input_id not in self.inputs:
            self._register_input(input_id, _Input(path, prefix, is_directory, is_stream))

    def _register_deleted_input(self, input_id: int, path: str, is_directory: bool) -> None:
        if input_id not in self.inputs:
            prefix = get_path_prefix(path) if is_directory else path
            self._register_input(input_id, _Input(path, prefix, is_directory, is_stream=False))

    def _register_input(self, input_id: int, root: _Input) -> None:
        self.inputs[input_id] = root
        self._database.execute("INSERT INTO temp.run_inputs VALUES (?)", [input_id])
        query = "SELECT ? || path || lower(hex(sha256)), id FROM locations WHERE input = ?"
        rows = self._database.execute(f"{query} AND last_run IS NULL", [root.prefix, input_id])
        self._unread.update(rows)

    def _list_selected(self, condition: str) -> list[tuple[int, tuple[str, str, int]]]:
        """Return the id, key, kind and input of the unread, selected locations with `condition`."""
        rows = self._database.execute(
            "SELECT l.id, key, kind, input, path, pith_number, source_kind, source_id, version"
            " FROM locations l JOIN subjects s ON s.id = subject"
            f" WHERE {_IN_RUN} AND last_run NOT NULL AND {condition}"
        )
        return [
            (location_id, (key, kind, input_id))
            for location_id, key, kind, input_id, path, number, *source in rows
            if self._is_expected(number, Source(*source))
            and _is_selected(self._selection, self.inputs[input_id], path)
        ]

    def _is_expected(self, number: str | None, source: Source) -> bool:
        """Return True unless `expect` names another paper. An integrity report has no `number`."""
        expect = self._expect
        if not expect or expect.matches(number, source):
            return True
        if number or not expect.prefix:
            return False
        query = "SELECT pith_number, source_kind, source_id, version FROM subjects"
        rows = self._database.execute(f"{query} WHERE source_id = ?", [source.id])
        records = ((row[0], Source(*row[1:])) for row in rows if expect.matches(row[0], None))
        return is_report_expected(source, records)


def open_input_row(database: Database, run: int, path: str) -> int:
    """Return the id of the input `path` in `database`, which the run `run` adds if it is new."""
    paths = {"absolute_path": path, "real_path": path, "relative_path": path}
    if path not in (FETCH_INPUT, _STREAM_INPUT):
        directory = os.path.dirname(os.path.abspath(database.path))
        absolute_path = os.path.abspath(path)
        is_same_drive = os.path.splitdrive(directory)[0] == os.path.splitdrive(absolute_path)[0]
        relative_path = os.path.relpath(absolute_path, directory) if is_same_drive else path
        values = absolute_path, os.path.realpath(path), relative_path
        paths = dict(zip(paths, map(escape_path, values), strict=True))
    for column, value in paths.items():
        input_id: int = database.query_value(f"SELECT id FROM inputs WHERE {column} = ?", value)
        if not input_id:
            continue
        # A link's own path is kept, so that the input is still recognized after it is retargeted.
        if column != "real_path" or value != paths["absolute_path"]:
            statement = "UPDATE inputs SET absolute_path = ?, real_path = ?, relative_path = ?"
            database.execute(f"{statement} WHERE id = ?", [*paths.values(), input_id])
        return input_id
    statement = f"INSERT INTO inputs ({', '.join(paths)}, last_run, group_id)"
    group_id = None if path in (FETCH_INPUT, _STREAM_INPUT) else run
    return database.insert_row(
        f"{statement} VALUES (?, ?, ?, ?, ?)", *paths.values(), run, group_id
    )


def _is_selected(selection: Selection, root: _Input, path: str) -> bool:
    """Return True if a run with `selection` would read `path` in the input `root`."""
    file_path, *member_paths = path.split(MEMBER_SEPARATOR)
    archive_path = root.prefix + file_path
    if root.is_directory:
        selection = selection.within_directory(root.prefix)
        directories = [
            file_path[: index + 1] for index, char in enumerate(file_path) if char == "/"
        ]
        if "/.git/" in f"/{file_path}":
            return False
        if not all(selection.is_selected(root.prefix + part) for part in (*directories, file_path)):
            return False
    elif selection.is_excluded(root.path):
        return False
    for member_path in member_paths:
        selection, archive_path = selection.within_archive(archive_path), member_path
        if not selection.is_selected(member_path):
            return False
    return True
