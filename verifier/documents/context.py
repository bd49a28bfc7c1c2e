"""The state of one document's verification, and the checks that collect its findings.

Invariants:

- A check that has an error is `failed`, and stays `failed`.
- A check that was never started is reported as `not-run`.
- Findings are deduplicated and truncated, but every code and severity remains. So neither the
  verdict nor a policy's decision depends on the truncation.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from verifier.common.codes import Severity
from verifier.common.errors import InputError
from verifier.common.findings import Finding, has_error, make_finding
from verifier.common.limits import MAX_FINDINGS
from verifier.common.text import ABSENT, build_pointer, truncate_text
from verifier.core import schema
from verifier.core.backends import Backend
from verifier.core.canonical import is_json_equal
from verifier.core.differences import find_differences
from verifier.core.keys import Keyring
from verifier.core.parser import Json, JsonObject, ParsedJson
from verifier.core.report import Status
from verifier.documents.result import ResultBuilder

# Listing the violations of a schema is a hundred times slower than validating against it.
_MAX_DETAILED_SCHEMA_FAILURES = 100
_MAX_FINDINGS_PER_CODE = 1000


class VerificationContext:
    """The inputs and the accumulated results of one document's checks."""

    def __init__(self, parsed: ParsedJson, keyring: Keyring, backend: Backend) -> None:
        self.builder = ResultBuilder()
        self.encode = parsed.encode
        """Returns the `pith` form of any value in the document."""
        self.encode_transient = backend.get_transient_encoder(parsed.encode)
        """A faster `encode`, only for a result that is hashed or compared and then dropped."""
        self.keyring = keyring
        self.backend = backend
        self.key_ids = keyring.key_ids
        """The known ids of each key, by fingerprint."""
        self.checks: dict[str, Check] = {}
        self.schema_failure_count = 0
        self.finding_count = 0

    def start_check(self, name: str) -> Check:
        """Return a new check that the report lists under `name`."""
        check = self.checks[name] = Check(self)
        return check

    def is_trusted(self, fingerprint: str) -> bool:
        """Return True if the keyring has the key with `fingerprint`."""
        return fingerprint in self.keyring.by_fingerprint

    def collect_checks(
        self, names: tuple[str, ...]
    ) -> tuple[dict[str, Status], tuple[Finding, ...]]:
        """Return the status of each check in `names`, and their findings in that order."""
        statuses: dict[str, Status] = {}
        findings = []
        for name in names:
            # Removing the check breaks its reference cycle with this context.
            if check := self.checks.pop(name, None):
                statuses[name] = check.status
                findings += check.findings
            else:
                statuses[name] = "not-run"
        return statuses, _truncate_findings(_deduplicate_untrusted(findings)) if findings else ()


def _deduplicate_untrusted(findings: list[Finding]) -> list[Finding]:
    """Return `findings` with only the first `key.untrusted` finding for each key."""
    unique: dict[object, Finding] = {}
    for index, finding in enumerate(findings):
        unique.setdefault(finding.actual if finding.code == "key.untrusted" else index, finding)
    return list(unique.values())


def _truncate_findings(findings: list[Finding]) -> tuple[Finding, ...]:
    """Return the first `findings` of each code and severity, then one that counts the rest."""
    counts: Counter[tuple[str, Severity]] = Counter()
    retained = []
    for finding in findings:
        counts[finding.code, finding.severity] += 1
        if counts[finding.code, finding.severity] <= _MAX_FINDINGS_PER_CODE:
            retained.append(finding)
    for (code, severity), count in counts.items():
        if count > _MAX_FINDINGS_PER_CODE:
            message = f"{_MAX_FINDINGS_PER_CODE:,} of {count:,} findings with this code are listed"
            retained.append(make_finding(code, message, severity=severity))
    return tuple(retained)


class Check:
    """A list of findings with a status, which is `ok` until an error is added.

    The report lists only a check from `start_check`. One that is constructed directly collects the
    findings of a part, such as one event, and the caller must add them to a listed check.
    """

    __slots__ = ("context", "findings", "status")

    def __init__(self, context: VerificationContext) -> None:
        self.context = context
        self.findings: list[Finding] = []
        self.status: Status = "ok"

    @property
    def has_failed(self) -> bool:
        """Whether the status is `failed`."""
        return self.status == "failed"

    def add_finding(self, code: str, message: str, pointer: str, **values: Any) -> None:
        """Add a finding with `code`, `message`, `pointer` and the `values` expected and actual.

        Raises `InputError` if the document then has more than `MAX_FINDINGS`.
        """
        self.context.finding_count += 1
        if self.context.finding_count > MAX_FINDINGS:
            message = f"verification stopped at the limit of {MAX_FINDINGS:,} findings"
            raise InputError(make_finding("input.too-many-findings", message))
        self.add_findings([make_finding(code, message, pointer, **values)])

    def add_findings(self, findings: list[Finding]) -> None:
        """Add existing `findings`, and fail the check if one of them is an error."""
        self.findings += findings
        if findings and has_error(findings):
            self.status = "failed"

    def downgrade_status(self, status: Status) -> None:
        """Set `status`, which is `partial` or `not-run`, unless the check has failed."""
        if not self.has_failed:
            self.status = status

    def require_member(
        self, code: str, parent: JsonObject, pointer: str, name: str, expected: Json, origin: str
    ) -> None:
        """Add a finding with `code` unless the member `name` of `parent` equals `expected`.

        `parent` is at `pointer`, and `origin` describes `expected` in the message.
        """
        actual = parent.get(name, ABSENT)
        # `==` is exact for strings, so the common case needs no encoding.
        if type(actual) is str and actual == expected:
            return
        if is_json_equal(actual, expected, self.context.encode_transient):
            return
        message = f"{truncate_text(name)} differs from {origin}"
        pointer = build_pointer([name], pointer)
        self.add_finding(code, message, pointer, expected=expected, actual=actual)

    def report_difference(
        self, code: str, message: str, pointer: str, expected: Json, actual: Json
    ) -> None:
        """Add a finding with `code` and `message` at the first difference below `pointer`.

        `expected` and `actual` must differ.
        """
        pointer, expected, actual = next(find_differences(expected, actual, pointer))
        self.add_finding(code, message, pointer, expected=expected, actual=actual)

    def require_schema(self, name: str, value: Json, pointer: str = "") -> bool:
        """Return True if `value`, at `pointer`, is valid under the schema `name`; else fail."""
        if self.context.backend.is_schema_valid(name, value):
            return True
        self.context.schema_failure_count += 1
        if self.context.schema_failure_count <= _MAX_DETAILED_SCHEMA_FAILURES:
            self.add_findings(schema.list_violations(name, value, pointer))
        else:
            self.add_findings([schema.make_malformed_finding(name, pointer)])
        return False

    def require_versions(
        self, parent: Json, pointer: str, versions: Mapping[str, str | int]
    ) -> bool:
        """Return True if no member of `parent`, at `pointer`, differs from `versions`; else fail.

        An absent member, or a `parent` that is not an object, is left to the schema.
        """
        is_supported = True
        for name, version in versions.items():
            if isinstance(parent, dict) and parent.get(name, version) != version:
                code, is_supported = "schema.unsupported-version", False
                self.require_member(code, parent, pointer, name, version, "the supported version")
        return is_supported
