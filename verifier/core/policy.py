"""The policy that decides which reports pass. No policy lets `failed` pass."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from verifier.common.codes import CODES
from verifier.common.errors import UsageError
from verifier.common.findings import Finding, make_finding
from verifier.core.kinds import KINDS, MAY_BE_UNSIGNED, Kind, Verdict
from verifier.core.parser import JsonObject

MISSING_CODES = ("corpus.missing-record", "corpus.missing-paper")
"""The codes that report an expected document as absent."""

STOPPED_BY_DEFAULT = frozenset(
    (
        "corpus.equivocation",
        "corpus.lost-event",
        "corpus.rollback",
        "event.conflict",
        *MISSING_CODES,
    )
)
"""Warnings that stop a document unless `warn_on` exempts them: the faults of a history."""


class ReportLike(Protocol):
    """The attributes of a `Report` that a policy reads."""

    @property
    def kind(self) -> Kind: ...
    @property
    def verdict(self) -> Verdict: ...
    @property
    def findings(self) -> Sequence[Finding]: ...


def is_missing_entry(report: ReportLike) -> bool:
    """Return True if `report` is the entry of a document that the run's inputs lack."""
    return bool(report.findings) and report.findings[0].code in MISSING_CODES


class Policy:
    """By default only `verified` passes. An unknown kind or code raises `UsageError`.

    `strict` stops any warning, and `fail_on` any finding whose code has one of its prefixes.
    `warn_on` exempts its prefixes from both, and from `STOPPED_BY_DEFAULT`. It never applies to an
    error or a proof, nor to the rules of `allow_unsigned` and `kinds`.
    """

    def __init__(
        self,
        *,
        strict: bool = False,
        allow_unsigned: Iterable[str] = (),
        fail_on: Iterable[str] = (),
        warn_on: Iterable[str] = (),
        kinds: Iterable[str] = (),
    ) -> None:
        self.strict = strict
        self.allow_unsigned = _validate_kinds(allow_unsigned, MAY_BE_UNSIGNED, "may be unsigned")
        self.kinds = _validate_kinds(kinds, KINDS, "is known")
        self.fail_on = _sort_distinct(fail_on)
        self.warn_on = _sort_distinct(warn_on)
        for prefix in (*self.fail_on, *self.warn_on):
            if not prefix or not any(code.startswith(prefix) for code in CODES):
                groups = ", ".join(sorted({code.partition(".")[0] for code in CODES}))
                raise UsageError(f"no finding code starts with {prefix!r}; the groups are {groups}")

    def stops(self, report: ReportLike) -> list[Finding]:
        """Return the findings that prevent `report` from passing; empty if it passes."""
        verdict, kind = report.verdict, report.kind
        stops = [finding for finding in report.findings if self._is_blocking(finding, kind)]
        if is_missing_entry(report):
            return stops  # It has no document, and so no verdict.
        if kind == "timestamp":
            # It is never signed, and `verify` reports it only beside the document that it stamps.
            return stops
        if verdict == "unsigned" and kind not in self.allow_unsigned:
            stops.append(make_finding("input.unsigned", f"this {kind} document is unsigned"))
        if self.kinds and kind not in (*self.kinds, "unknown"):
            allowed = " or ".join(self.kinds)
            message = "this kind is not allowed"
            stops.append(make_finding("input.wrong-kind", message, expected=allowed, actual=kind))
        if verdict == "failed" and not stops:
            stops.append(make_finding("input.unsigned", "no trusted key signed this document"))
        return stops

    def passes(self, report: ReportLike) -> bool:
        """Return True if `report` passes this policy."""
        return not self.stops(report)

    def _is_blocking(self, finding: Finding, kind: Kind) -> bool:
        """Return True if `finding` prevents a document of `kind` from passing."""
        code, severity = finding.code, finding.severity
        if severity == "error" or (kind == "proof" and code == "event.equivocation"):
            return True
        if code.startswith(self.warn_on):
            return False
        if code == "integrity.critical" and "integrity.finding".startswith(self.fail_on):
            return True  # A gate on lesser findings must not pass a critical one.
        is_strict_stop = self.strict and severity == "warning"
        return is_strict_stop or code in STOPPED_BY_DEFAULT or code.startswith(self.fail_on)

    def to_dict(self) -> JsonObject:
        """Return the `policy` member of a JSON report."""
        return {
            "strict": self.strict,
            "allow_unsigned": list(self.allow_unsigned),
            "fail_on": list(self.fail_on),
            "warn_on": list(self.warn_on),
            "kinds": list(self.kinds),
        }


def _sort_distinct(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(sorted(set(names)))


def _validate_kinds(
    kinds: Iterable[str], allowed: tuple[str, ...], description: str
) -> tuple[str, ...]:
    kinds = _sort_distinct(kinds)
    for kind in kinds:
        if kind not in allowed:
            raise UsageError(f"{kind!r} is not a kind that {description}: {', '.join(allowed)}")
    return kinds


DEFAULT_POLICY = Policy()
