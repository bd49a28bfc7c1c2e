"""The section of a `show` view on timestamp proofs."""

from collections.abc import Iterator

from verifier.documents.result import AuditResult, LocatedProof
from verifier.render.view_model import (
    Coverage,
    Entry,
    Section,
    flatten_value,
    make_entry,
    make_section,
)

_NOTE = (
    "Only a confirmed attestation gives a time. It shows that the digest existed, not its author."
)


def build_timestamp_section(result: AuditResult) -> Section:
    """Return the digest and attestations of each proof of `result`; empty if it has none."""
    coverage: Coverage = "signed" if result.report.verdict == "verified" else "unsigned"
    entries = (entry for proof in result.timestamps for entry in _list_entries(proof, coverage))
    note = _NOTE if result.timestamps else ""
    return make_section("timestamps", "Timestamp proofs", entries, note)


def _list_entries(located: LocatedProof, coverage: Coverage) -> Iterator[Entry]:
    pointer, proof, subject = located
    facts = {"algorithm": proof.algorithm, "digest": proof.digest, "stamps": subject}
    heading = f"Proof at {pointer}" if pointer else "Proof"
    yield make_entry(heading, coverage, flatten_value(facts | {"status": proof.status}, coverage))
    for number, attestation in enumerate(proof.attestations, 1):
        members = attestation._asdict()
        # The signature of a bundle does not cover the header that gave the time.
        time = flatten_value(members.pop("time"), "unsigned", "block_time")
        fields = [*flatten_value(members, coverage), *time]
        yield make_entry(f"Attestation {number}", coverage, fields)
