"""Reject an earlier download inside the later one, where its copies would hide any deletion."""

import os

from verifier.common.errors import UsageError
from verifier.inputs.directories import get_path_prefix
from verifier.inputs.selection import Selection


def reject_nested_download(old: str, new: str, selection: Selection) -> None:
    """Raise `UsageError` if reading the path `new` with `selection` would also read `old`."""
    directory, target = os.path.join(os.path.realpath(new), ""), os.path.realpath(old)
    if target.startswith(directory):
        prefix = get_path_prefix(new)
        selection = selection.within_directory(prefix)
        suffix = "/" if os.path.isdir(target) else ""
        if selection.is_selected(prefix + target.removeprefix(directory) + suffix):
            raise UsageError(f"the earlier download {old} is inside {new}; move or --exclude it")
