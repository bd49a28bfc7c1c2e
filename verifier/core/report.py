"""The report on one document. The verdict is a fact; a `Policy` decides whether it passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from types import MappingProxyType
from typing import Literal, Self

from verifier.common.findings import Finding, has_error
from verifier.common.text import escape_control_characters
from verifier.core.kinds import MAY_BE_UNSIGNED, Kind, Verdict
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.core.policy import DEFAULT_POLICY, is_missing_entry

type Status = Literal["ok", "partial", "failed", "not-run"]


@dataclass(frozen=True)  # With `slots`, every command would import `inspect`.
class Report:
    """The immutable result of auditing one document.

    Unless `verdict` is `verified`, `pith_number` and `source` are only the document's claims.
    """

    input: str
    sha256: str | None
    """The hash of the input's bytes; None if they could not all be read."""
    kind: Kind = "unknown"
    line: int | None = None
    """The document's line in a file with several documents."""
    pith_number: str | None = None
    source: Source | None = None
    title: str | None = None
    """Set only if it matches the record's title hash."""
    signed: bool = False
    """Whether a trusted key signed everything that this kind requires to be signed."""
    signed_by: tuple[str, ...] = ()
    checks: Mapping[str, Status] = field(default_factory=dict, hash=False)
    unauthenticated: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "checks", MappingProxyType(dict(self.checks)))

    def __reduce__(self) -> tuple[type[Report], tuple[object, ...]]:
        # A mapping proxy cannot be pickled.
        *leading, checks, unauthenticated, findings = _get_field_values(self)
        return Report, (*leading, checks.copy(), unauthenticated, findings)

    def __bool__(self) -> bool:
        # Otherwise `if audit(data):` would accept any document.
        return self.passed

    @property
    def verdict(self) -> Verdict:
        """`failed` on any error, else `verified` if signed, else `unsigned` if the kind allows."""
        if self.findings and has_error(self.findings):
            return "failed"
        if self.signed:
            return "verified"
        return "unsigned" if self.kind in (*MAY_BE_UNSIGNED, "timestamp") else "failed"

    @property
    def passed(self) -> bool:
        """Whether the default policy accepts the document."""
        return DEFAULT_POLICY.passes(self)

    @property
    def name(self) -> str:
        """`input`, followed by `line` if that is set."""
        return format_location(self.input, self.line)

    def with_check(self, name: str, *findings: Finding, status: Status = "ok") -> Self:
        """Return a copy with `findings` appended and the check `name` set to `status`.

        The check is `failed` instead if one of `findings` is an error, or if it had failed before.
        """
        if self.checks.get(name) == "failed" or has_error(findings):
            status = "failed"
        # Each document in a mirror takes this path, and `replace` takes twice as long.
        *leading, checks, unauthenticated, earlier_findings = _get_field_values(self)
        values = *leading, checks | {name: status}, unauthenticated, earlier_findings + findings
        return type(self)(*values)

    def with_findings(self, *findings: Finding) -> Self:
        """Return a copy with `findings` appended."""
        return replace(self, findings=self.findings + findings) if findings else self

    def to_dict(self, stops: Sequence[Finding] | None = None) -> JsonObject:
        """Return an entry of a JSON report's `documents`; `stops` is from `Policy.stops`."""
        entry = {
            "input": self.name,
            "sha256": self.sha256,
            "kind": self.kind,
            "pith_number": self.pith_number,
            "source": self.source and str(self.source),
            "title": self.title,
            "verdict": get_reported_verdict(self),
            "passed": self.passed if stops is None else not stops,
            "signed_by": list(self.signed_by),
            "checks": dict(self.checks),
            "unauthenticated": list(self.unauthenticated),
            "findings": [finding.to_dict() for finding in self.findings],
        }
        if stops:
            entry["stopped_by"] = list(dict.fromkeys(stop.code for stop in stops))
        return entry


_get_field_values = attrgetter(*(report_field.name for report_field in fields(Report)))


def get_reported_verdict(report: Report) -> Verdict | Literal["missing"]:
    """Return the verdict of `report`, or `missing` if it is the entry of an absent document."""
    return "missing" if is_missing_entry(report) else report.verdict


def format_location(name: str, line: int | None) -> str:
    """Return `name`, or "name:line" if `line` is not None."""
    return name if line is None else f"{name}:{line}"


class VerificationError(Exception):
    """A document did not pass. The attribute `report` has the findings."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        report = self.report
        for finding in report.findings:
            if finding.severity == "error":
                return escape_control_characters(f"{finding.code}: {finding.message}")
        return f"this {report.verdict} {report.kind} does not pass"
