"""Changes that were saved but not yet reported, so that a killed run does not hide them.

Once `bundle.json` is replaced, a later run finds no difference. The change is therefore written to
a file beside it first, and that file is deleted when the result has reached the user.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.number import get_number_suffix
from verifier.history.updates import Update, sort_updates
from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.results import FetchResult

UNREPORTED_FILE_NAME = ".unreported"


def save_unreported(directory: MirrorDirectory, suffix: str, result: FetchResult) -> None:
    """Record `result` for the locked number `suffix` if it is new or changed. Raises `OSError`."""
    if result.updates or result.status == "new":
        path = _get_path(directory, suffix)
        path.unlink(missing_ok=True)  # A symlink must not be followed.
        with path.open("x", encoding="ascii") as stream:
            stream.write(json.dumps([result.status == "new", result.updates]))


def restore_unreported(directory: MirrorDirectory, suffix: str, result: FetchResult) -> None:
    """Add to `result` the change to the number `suffix` that an earlier run did not report."""
    path = _get_path(directory, suffix)
    if not path.is_file():
        return
    # A partial file means that its run was killed before it replaced the bundle.
    with suppress(ValueError, TypeError, RecursionError), path.open("rb") as stream:
        is_new, rows = json.loads(stream.read(MAX_DOCUMENT_BYTES))
        updates = [Update(kind, str(message), severity) for kind, message, severity in rows]
        result.updates = tuple(sort_updates([*updates, *result.updates]))
        result.add_status("new" if is_new else "changed")


def clear_unreported(directory: MirrorDirectory, results: Iterable[FetchResult]) -> None:
    """Delete the files of the reported `results`. A failure only repeats them in the next run."""
    for result in results:
        if result.pith_number:
            with suppress(OSError):
                _get_path(directory, get_number_suffix(result.pith_number)).unlink()


def _get_path(directory: MirrorDirectory, suffix: str) -> Path:
    return directory.get_bundle_path(suffix).with_name(UNREPORTED_FILE_NAME)
