"""The interface to the copies of earlier downloads, with which a run is compared."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from verifier.common.text import escape_path
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.history.faults import Copy, Fault
from verifier.inputs.directories import get_path_prefix
from verifier.inputs.unpacking import MEMBER_SEPARATOR


class EarlierCopy(NamedTuple):
    """A verified document of an earlier download."""

    copy: Copy
    report: Report
    """The basis of the run's entry for the document if it is missing."""


class CopySource(Protocol):
    """Earlier copies by `get_history_key`.

    `observe_result` is called while the inputs are read, and the other methods after the last one.
    """

    def observe_result(self, key: str, result: AuditResult) -> bool:
        """Receive a verified current copy; return True if it must be compared with earlier ones."""

    def list_missing_keys(self) -> Iterable[str]:
        """Return the keys that the run must contain, and that were not observed."""

    def list_copies(self, key: str) -> list[EarlierCopy]:
        """Return the earlier copies of `key`, none of which is current."""

    def get_latest_version(self, source: Source) -> int | None:
        """Return the highest version of the paper `source` among the earlier records, if any."""

    def filter_faults(self, key: str, faults: list[Fault]) -> list[Fault]:
        """Receive all `faults` of a compared `key`; return those that the user has not accepted."""


def get_relative_path(name: str, roots: Sequence[str]) -> str:
    """Return the `Copy.path` of the input `name`: relative to `roots` if that is one path."""
    if len(roots) == 1:
        root = escape_path(roots[0])
        for prefix in (root + MEMBER_SEPARATOR, get_path_prefix(root), root):
            if name.startswith(prefix):
                return name.removeprefix(prefix)
    return os.path.normpath(name)
