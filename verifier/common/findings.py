"""Findings: the results of checks.

A finding may quote a document. Its text is unescaped; the code that prints it must escape it.
"""

from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from verifier.common.codes import CODES, Severity
from verifier.common.text import ABSENT, format_value

_UNSET: Final[Any] = object()


class Finding(NamedTuple):
    """One result of a check, located by a JSON Pointer or a line number."""

    code: str
    severity: Severity
    problem: str
    pointer: str | None = None
    line: int | None = None
    expected: str | None = None
    actual: str | None = None

    @property
    def message(self) -> str:
        """`problem`, followed by `expected` and `actual` if they are set."""
        values = (("expected", self.expected), ("actual", self.actual))
        details = ", ".join(f"{label} {value}" for label, value in values if value is not None)
        return f"{self.problem}: {details}" if details else self.problem

    @property
    def advice(self) -> str:
        """What the user should do about a finding with this code."""
        return CODES[self.code].advice

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as an object of the JSON report, without the unset members."""
        members = {
            "code": self.code,
            "severity": self.severity,
            "pointer": self.pointer,
            "line": self.line,
            "message": self.message,
            "expected": self.expected,
            "actual": self.actual,
        }
        return {name: value for name, value in members.items() if value is not None}


def make_finding(
    code: str,
    problem: str,
    pointer: str | None = None,
    *,
    line: int | None = None,
    expected: Any = _UNSET,
    actual: Any = _UNSET,
    severity: Severity | None = None,
) -> Finding:
    """Return a finding with `code` and the message `problem`.

    Without `pointer` and `line` it applies to the whole document. `expected` and `actual` are JSON
    values or `ABSENT`, and are stored as truncated text. `severity` defaults to that of `code`.
    """
    values = (expected, actual)
    # Quotation marks are needed only to distinguish "1" from 1.
    bare = all(value is _UNSET or value is ABSENT or isinstance(value, str) for value in values)
    texts = [None if value is _UNSET else format_value(value, bare=bare) for value in values]
    if pointer is None and line is None:
        pointer = ""
    return Finding(code, severity or CODES[code].severity, problem, pointer, line, *texts)


def has_error(findings: Iterable[Finding]) -> bool:
    """Return True if any of `findings` has the severity `error`."""
    return any(finding.severity == "error" for finding in findings)


def format_finding_location(finding: Finding) -> str:
    """Return the pointer of `finding`, else "line N", else "" for the whole document."""
    return finding.pointer or (f"line {finding.line}" if finding.line else "")


def group_findings_by_code(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Return `findings` by code. Codes and findings keep the order of first occurrence."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.code, []).append(finding)
    return groups
