"""The items that the readers yield, and the count of skipped files."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifier.common.findings import Finding, make_finding
from verifier.common.text import escape_control_characters
from verifier.core.report import Report, format_location
from verifier.inputs.selection import Selection


class Document(NamedTuple):
    """The unparsed bytes of one document. `line` is None if it is the whole file."""

    name: str
    raw: bytes
    line: int | None = None

    @property
    def location(self) -> str:
        """The name that its report will have."""
        return format_location(self.name, self.line)


class SkippedFile(NamedTuple):
    """A file that is not an input, or an excluded directory."""

    name: str


class TimestampFile(SkippedFile):
    """An OpenTimestamps proof named `*.ots`. It stays skipped unless it stamps a document."""

    raw: bytes
    """The file's first `HEAD_BYTES`."""
    is_named: bool
    """True if the user named the file; False if it was found in a directory or archive."""


def make_timestamp_file(name: str, raw: bytes, *, is_named: bool) -> TimestampFile:
    """Return the proof file `name` with the attributes `raw` and `is_named`."""
    file = TimestampFile(name)
    file.raw, file.is_named = raw, is_named
    return file


class PendingFile(NamedTuple):
    """A regular file named `*.json`. A worker can read it faster than it could be sent."""

    path: str
    selection: Selection
    """Applies to its members if the file is an archive."""


type InputItem = Document | Report | SkippedFile
"""A `Report` is the failure of an input that could not be read as a document."""
type DiscoveredInput = InputItem | PendingFile


MAX_SKIPPED_EXAMPLES = 5


class SkippedFileCounter:
    """The count and names of the files that a run has skipped."""

    def __init__(self) -> None:
        self.skipped = 0
        self.skipped_names: list[str] = []
        """All names if `keep_names` was set, else the first `MAX_SKIPPED_EXAMPLES`."""

    def format_skipped(self) -> str:
        """Return " (N skipped: NAME, ...)" with the first names, or "" if no file was skipped."""
        if not self.skipped:
            return ""
        names = [
            escape_control_characters(name) for name in self.skipped_names[:MAX_SKIPPED_EXAMPLES]
        ]
        suffix = ", ..." if self.skipped > len(names) else ""
        return f" ({self.skipped:,} skipped: {', '.join(names)}{suffix})"

    def filter_skipped[Result](
        self, results: Iterable[Result | SkippedFile], *, keep_names: bool = False
    ) -> Iterator[Result]:
        """Yield `results` except the skipped files, which are counted; see `skipped_names`."""
        for result in results:
            if not isinstance(result, SkippedFile):
                yield result
                continue
            self.skipped += 1
            if keep_names or self.skipped <= MAX_SKIPPED_EXAMPLES:
                self.skipped_names.append(result.name)


def make_rejection_report(name: str, cause: Finding, line: int | None = None) -> Report:
    """Return the failed report of the input `name` at `line`, with `cause` as its finding."""
    return Report(name, None, line=line, unauthenticated=("",), findings=(cause,))


def make_unreadable_report(name: str, message: str) -> Report:
    """Return the failed report of the input `name`, with `message` as `input.unreadable`."""
    return make_rejection_report(name, make_finding("input.unreadable", message))
