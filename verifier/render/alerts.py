"""Findings in the form that CI services need: one alert per code, at a line of a file."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from verifier.common.codes import Severity
from verifier.common.findings import Finding, format_finding_location, group_findings_by_code
from verifier.core.report import Report
from verifier.inputs.reader import STDIN
from verifier.inputs.unpacking import MEMBER_SEPARATOR

_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


class Alert(NamedTuple):
    """The findings with one code. `level` is `error` if and only if they stop the document."""

    code: str
    level: Severity
    findings: list[Finding]

    def format_lines(self, limit: int = 1) -> Iterator[str]:
        """Yield an unescaped line for each of the first `limit` findings, then the count left."""
        for finding in self.findings[:limit]:
            location = format_finding_location(finding)
            yield f"{self.code}{location and f' at {location}'}: {finding.message}"
        if len(self.findings) > limit:
            yield f"and {len(self.findings) - limit:,} more like it"


def build_alerts(report: Report, stops: list[Finding]) -> list[Alert]:
    """Return the alerts for `stops`, then for the other warnings and the notes of `report`.

    The order within a level is kept, so a cause precedes its consequences. A diagnosis directly
    follows the first alert, so that a truncated list still has it.
    """
    stop_groups = group_findings_by_code(stops)
    findings = sorted(report.findings, key=lambda finding: finding.severity == "note")
    alerts = [Alert(code, "error", group) for code, group in stop_groups.items()] + [
        Alert(code, group[0].severity, group)
        for code, group in group_findings_by_code(findings).items()
        if code not in stop_groups
    ]
    return alerts[:1] + sorted(
        alerts[1:], key=lambda alert: not alert.code.startswith("diagnosis.")
    )


class FileLocation(NamedTuple):
    """The file that contains a document."""

    path: str | None
    """Relative to the repository's root, or absolute if outside it; None for standard input."""
    member: str
    """The name inside an archive, if any."""
    has_lines: bool
    """Whether the document's line numbers are those of the file."""

    def get_line(self, report: Report, alert: Alert) -> int:
        """Return the line of the file for `alert` of `report`, or 1 if it is unknown."""
        return (self.has_lines and (report.line or alert.findings[0].line)) or 1


class Repository:
    """Its root is `GITHUB_WORKSPACE` if that contains the working directory, else the latter."""

    def __init__(self) -> None:
        self._cwd = os.path.join(os.getcwd(), "")
        workspace = os.path.join(os.path.realpath(os.environ.get("GITHUB_WORKSPACE", ".")), "")
        self._root = workspace if self._cwd.startswith(workspace) else self._cwd

    def locate(self, report: Report) -> FileLocation:
        """Return the location of the input of `report`."""
        file, member = _split_archive_member(_strip_ordinal(report))
        if file == STDIN:
            return FileLocation(None, member, has_lines=not member)
        path = os.path.normpath(os.path.join(self._cwd, file)).removeprefix(self._root)
        has_lines = not (member or file.endswith(_COMPRESSED_SUFFIXES))
        return FileLocation(path.replace(os.sep, "/"), member, has_lines)


def _strip_ordinal(report: Report) -> str:
    """Return `report.input` without the `#N` that distinguishes documents on one line."""
    if report.line is None or os.path.lexists(report.input):
        return report.input
    return re.sub(r"#\d+\Z", "", report.input)


def _split_archive_member(name: str) -> tuple[str, str]:
    """Return (file, member). Directory names may end in `!` too, so this reads the file system."""
    index = name.find(MEMBER_SEPARATOR)
    while index >= 0 and os.path.isdir(name[: index + 1]):
        index = name.find(MEMBER_SEPARATOR, index + 1)
    return (name, "") if index < 0 else (name[:index], name[index + len(MEMBER_SEPARATOR) :])
