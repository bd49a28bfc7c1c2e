"""Directory traversal, in an order that does not depend on the file system."""

import os
import stat
from collections import Counter
from collections.abc import Iterator

from verifier.common.files import PARTIAL_SUFFIX
from verifier.common.text import escape_path
from verifier.core.report import Report
from verifier.inputs.items import SkippedFile, make_unreadable_report
from verifier.inputs.selection import Selection

# Links to directories of links can form exponentially many paths.
MAX_LINK_VISITS = 8
LINK_VISITS_MESSAGE = f"other links lead to this link more than {MAX_LINK_VISITS} times"
LINK_LOOP_MESSAGE = "this link leads to a parent directory, which makes a loop"
SPECIAL_FILE_MESSAGE = "this is a pipe, socket or device, not a file"

type _FileId = tuple[int, int]


def get_path_prefix(root: str) -> str:
    """Return the prefix of the paths under the directory `root`."""
    return "" if root == "." else root.rstrip("/" + os.sep) + "/"


def walk_directory(root: str, selection: Selection) -> Iterator[str | Report | SkippedFile]:
    """Yield the path of each regular file under `root` in `selection`, following links.

    `selection` comes from `within_directory`. Every other entry, except the run's own files, is
    yielded as skipped or as a failed report.
    """
    link_visits: Counter[_FileId] = Counter()
    # A stack rather than recursion, since directories may nest past the recursion limit.
    stack: list[tuple[str, bool, Iterator[str], dict[str, int]]] = []
    ancestor_ids: list[_FileId] = []  # Of a prefix of `stack`; only a link makes them necessary.

    def push_directory(prefix: str, is_link: bool, is_linked: bool) -> str | None:
        """Push the directory `prefix`, or return an error message.

        `is_link` is true if it is a symbolic link, and `is_linked` if one of its ancestors is.
        """
        if is_link or is_linked:
            ancestor_ids.extend(
                _get_file_id(os.stat(entry[0] or ".")) for entry in stack[len(ancestor_ids) :]
            )
            if _get_file_id(os.stat(prefix)) in ancestor_ids:
                return LINK_LOOP_MESSAGE
        if is_link:
            link_id = _get_file_id(os.lstat(prefix.rstrip("/")))
            link_visits[link_id] += is_linked
            if is_linked and link_visits[link_id] > MAX_LINK_VISITS:
                return LINK_VISITS_MESSAGE
        stack.append((prefix, is_link or is_linked, *_list_directory(prefix or ".")))
        return None

    try:
        push_directory(get_path_prefix(root), False, False)
    except OSError as error:
        yield make_unreadable_report(escape_path(root), f"cannot be opened: {error.strerror}")
    while stack:
        prefix, is_linked, names, entry_types = stack[-1]
        name = next(names, None)
        if name is None:
            stack.pop()
            del ancestor_ids[len(stack) :]
            continue
        path = prefix + name if prefix or name != "-" else "./-"
        entry_type = entry_types.get(name, stat.S_IFREG)
        is_plain = entry_type in (stat.S_IFREG, stat.S_IFDIR)
        file_type, message = (entry_type, None) if is_plain else _stat_entry(path)
        if file_type == stat.S_IFDIR:
            path += "/"
        if selection.is_own_file(path):
            continue
        # An entry of unknown type may be a directory.
        is_selected = selection.is_selected(f"{path}/" if file_type is None else path)
        if not is_selected or (name == ".git" and file_type == stat.S_IFDIR):
            yield SkippedFile(escape_path(path))
        elif file_type == stat.S_IFREG:
            yield path
        else:
            try:
                message = message or push_directory(path, entry_type == stat.S_IFLNK, is_linked)
            except OSError as error:
                message = f"cannot be opened: {error.strerror}"
            if message:
                yield make_unreadable_report(escape_path(path.rstrip("/")), message)


def _stat_entry(path: str) -> tuple[int | None, str | None]:
    """Return the type of `path` if known, and an error unless it is a file or directory."""
    try:
        status = os.stat(path)
    except OSError as error:
        is_dangling = isinstance(error, FileNotFoundError | NotADirectoryError)
        message = f"cannot be opened: {error.strerror}"
        return stat.S_IFLNK if is_dangling else None, message
    file_type = stat.S_IFMT(status.st_mode)
    is_special = file_type not in (stat.S_IFREG, stat.S_IFDIR)
    return file_type, SPECIAL_FILE_MESSAGE if is_special else None


def _get_file_id(status: os.stat_result) -> _FileId:
    return status.st_dev, status.st_ino


def _list_directory(directory: str) -> tuple[Iterator[str], dict[str, int]]:
    """Return the sorted names in `directory`, and the type of each that is no regular file."""
    names, entry_types = [], {}
    with os.scandir(directory) as entries:
        for entry in entries:
            name = entry.name
            if entry.is_dir(follow_symlinks=False):
                entry_types[name] = stat.S_IFDIR
            elif not entry.is_file(follow_symlinks=False):
                entry_types[name] = stat.S_IFLNK if entry.is_symlink() else 0  # 0: a special file
            elif name.endswith(PARTIAL_SUFFIX):
                continue
            names.append(name)
    names.sort()
    return iter(names), entry_types
