"""`verify`, which returns only content that a trusted key signed, whatever the policy allows."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload

from verifier.common.findings import Finding
from verifier.common.text import escape_control_characters
from verifier.core.block_headers import BlockHeaderSource
from verifier.core.keys import Keys
from verifier.core.kinds import Kind
from verifier.core.parser import JsonObject
from verifier.core.policy import DEFAULT_POLICY, Policy
from verifier.core.report import Report, VerificationError
from verifier.documents.audit import DEFAULT_NAME, audit_document, encode_document, make_settings

# Declared explicitly, because mypy infers that a named tuple's type parameters are invariant.
_Kind_co = TypeVar("_Kind_co", covariant=True, default=Kind)
_Number_co = TypeVar("_Number_co", covariant=True, default=str | None)
_Record_co = TypeVar("_Record_co", covariant=True, default=JsonObject | None)


class Verified(NamedTuple, Generic[_Kind_co, _Number_co, _Record_co]):
    """The content of a verified document that a trusted key signed."""

    kind: _Kind_co
    pith_number: _Number_co
    """None for an integrity report, which names its paper by arXiv id."""
    record: _Record_co
    events: list[JsonObject]
    """A bundle's events in replay order, or an integrity report's payloads; a record has none."""
    report: Report


type VerifiedRecord = Verified[Literal["bundle", "record"], str, JsonObject]
type VerifiedIntegrityReport = Verified[Literal["integrity"], None, None]


class PolicyError(VerificationError):
    """A verified document did not pass the policy. The attribute `stops` has the reasons."""

    def __init__(self, report: Report, stops: Sequence[Finding]) -> None:
        super().__init__(report)
        self.stops = tuple(stops)
        self.args = report, self.stops  # Unpickling calls the constructor with `args`.

    def __str__(self) -> str:
        return escape_control_characters(f"{self.stops[0].code}: {self.stops[0].message}")


@overload
def verify(
    data: bytes,
    *,
    kind: Literal["bundle", "record"],
    keys: Keys = ...,
    expect: str | None = ...,
    policy: Policy | None = ...,
    cross_check: bool = ...,
    block_headers: BlockHeaderSource | None = ...,
) -> VerifiedRecord: ...
@overload
def verify(
    data: bytes,
    *,
    kind: Literal["integrity"],
    keys: Keys = ...,
    expect: str | None = ...,
    policy: Policy | None = ...,
    cross_check: bool = ...,
    block_headers: BlockHeaderSource | None = ...,
) -> VerifiedIntegrityReport: ...
@overload
def verify(
    data: bytes,
    *,
    kind: Kind | None = ...,
    keys: Keys = ...,
    expect: str | None = ...,
    policy: Policy | None = ...,
    cross_check: bool = ...,
    block_headers: BlockHeaderSource | None = ...,
) -> VerifiedRecord | VerifiedIntegrityReport: ...
def verify(
    data: bytes,
    *,
    kind: Kind | None = None,
    keys: Keys = None,
    expect: str | None = None,
    policy: Policy | None = None,
    cross_check: bool = False,
    block_headers: BlockHeaderSource | None = None,
) -> Verified[Any, Any, Any]:
    """Return the authenticated content of the document `data`.

    `keys`, `expect`, `cross_check` and `block_headers` are as in `audit`. Raises
    `VerificationError` if the verdict is not `verified`, or if `kind` is set and the document has a
    different kind. Raises its subclass `PolicyError` if `policy` (default: `Policy()`) stops a
    verified document, and `UsageError` for an invalid argument.
    """
    settings = make_settings(keys, expect, cross_check, block_headers)
    result = audit_document(encode_document(data), DEFAULT_NAME, settings)
    report, document, contents = result.report, result.document, result.contents
    if kind and report.verdict == "verified":
        stops = Policy(kinds=kind).stops(report)
        report = report.with_findings(*(stop for stop in stops if stop.code == "input.wrong-kind"))
    if report.verdict != "verified" or document is None:
        raise VerificationError(report)
    if stops := (policy or DEFAULT_POLICY).stops(report):
        raise PolicyError(report, stops)
    if report.kind == "integrity":
        payloads = {event["payload_sha256"]: event["payload"] for event in document["events"]}
        return Verified(report.kind, None, None, list(payloads.values()), report)
    events = [contents.documents[event.id] for event in contents.merged.valid] if contents else []
    return Verified(report.kind, report.pith_number, document["canonical_record"], events, report)


def verify_receipt(record: JsonObject, receipt: JsonObject, *, keys: Keys = None) -> None:
    """Raise `VerificationError` unless one of `keys` signed `record` in `receipt`."""
    verify(encode_document({"canonical_record": record, "receipt": receipt}), keys=keys)
