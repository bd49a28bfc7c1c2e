"""The result of auditing one document: its report, and the data that later stages need."""

import marshal
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from verifier.common.findings import Finding
from verifier.core.merge import Event, IntegrityFinding, MergeResult
from verifier.core.number import Source
from verifier.core.parser import Encoder, Json, JsonObject
from verifier.core.report import Report

if TYPE_CHECKING:
    from verifier.citations.page import PageAudit
    from verifier.core.timestamp_proofs import TimestampProof

type MemberPath = tuple[str, ...]
type ContentDigests = dict[MemberPath, bytes]


class History(NamedTuple):
    """The build time and valid events of a bundle or signed integrity report, in replay order."""

    built_at: str
    packed: bytes
    """The serialized events, equal for equal events. Most histories are never deserialized."""

    @classmethod
    def from_events(cls, built_at: str, events: list[Event]) -> History:
        """Return the history of a bundle with `built_at` and the valid `events`."""
        # Versions after 2 also record object identity, so equal events could differ in bytes.
        rows = [(*event[:-1], [*map(tuple, event.findings)]) for event in events]
        return cls(built_at, marshal.dumps(rows, 2))

    @property
    def events(self) -> list[Event]:
        """The deserialized events."""
        return [
            Event._make((*fields, tuple(map(IntegrityFinding._make, findings))))
            for *fields, findings in marshal.loads(self.packed)
        ]


class RecordIdentity(NamedTuple):
    """A canonical record and the values that are derived from it."""

    record: JsonObject
    canonical: bytes
    digest: bytes
    number: str
    source: Source
    encode: Encoder
    """Returns the canonical bytes of any value in the record's document."""


class BundleContents(NamedTuple):
    """The record, aliases and events of a bundle, whatever its verdict."""

    identity: RecordIdentity
    aliases: list[JsonObject]
    merged: MergeResult
    documents: dict[str, JsonObject]
    """Each valid event by its id."""
    invalid: list[tuple[Json, list[Finding]]]
    """Each invalid entry of `events`, with its errors."""


class GraphSummary(NamedTuple):
    """The values of a graph document that a bundle can confirm."""

    digest: bytes
    """The SHA-256 of the document's `pith` form."""
    title: str | None


class LocatedProof(NamedTuple):
    """A checked timestamp proof."""

    pointer: str
    """Its location in a bundle; "" for a proof file."""
    proof: TimestampProof
    subject: str | None
    """A description of what it stamps; None if the run has nothing with its digest."""


class AuditResult(NamedTuple):
    """A report, with the data for checks across documents and for renderers."""

    report: Report
    canonical_record: bytes | None = None
    record_pointer: str = ""
    state_digest: bytes | None = None
    """The SHA-256 of the state's `pith` form without `state_sha256`."""
    history: History | None = None
    unsigned_content: ContentDigests | None = None
    """The digest of each member of a record that only a bundle can confirm."""
    ledger_title: str | None = None
    document: JsonObject | None = None
    """The parsed document, if its kind is known."""
    contents: BundleContents | None = None
    """Set for a bundle whose record gives its stated number."""
    ledger_page: PageAudit | None = None
    graph: GraphSummary | None = None
    timestamps: tuple[LocatedProof, ...] = ()
    """For `show`: the proofs of a bundle's record, or that of a proof file."""
    encode: Encoder | None = None
    """Returns the `pith` form of any value in `document`."""

    def with_report(self, report: Report) -> AuditResult:
        """Return a copy that has `report` as its report."""
        return self if report is self.report else AuditResult(report, *self[1:])

    def without_content(self) -> AuditResult:
        """Return a copy without the fields whose size is that of the document."""
        return self._replace(document=None, contents=None, ledger_page=None, encode=None)


class ResultBuilder:
    """The fields that the checks of one document set. See `Report` and `AuditResult` for each."""

    pith_number: str | None = None
    source: Source | None = None
    title: str | None = None
    signed: bool = False
    signed_by: tuple[str, ...] = ()
    unauthenticated: Sequence[str] = ()
    canonical_record: bytes | None = None
    record_pointer: str = ""
    state_digest: bytes | None = None
    history: History | None = None
    unsigned_content: ContentDigests | None = None
    graph: GraphSummary | None = None
