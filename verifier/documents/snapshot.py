"""The checks of a `graph_snapshot` payload.

In a signed event, only a snapshot of a different paper is an error. Any other inconsistency is
covered by the signature, so it is the signer's own and not tampering: a warning.
"""

from hashlib import sha256

from verifier.core.parser import Encoder, Json, JsonObject
from verifier.documents.context import Check
from verifier.documents.identity import check_paper, check_source
from verifier.documents.result import RecordIdentity
from verifier.documents.signatures import compute_digest

_EMPTY_SHA256 = sha256(b'{"payload":[]}').hexdigest()
# The hash of these sections is known only if they are empty.
_COUNT_MEMBERS = {
    "claims": "count",
    "references": "count",
    "formal_canon": "evidence_count",
    "author_claims": "count",
}


def check_snapshot(
    check: Check,
    payload: JsonObject,
    pointer: str,
    identity: RecordIdentity,
    paper_code: str = "event.paper-mismatch",
) -> None:
    """Check the source, paper and section hashes in `payload`, at `pointer`, against `identity`.

    Findings go to `check`; a `paper` member that contradicts the record gets `paper_code`.
    """
    snapshot, pointer = payload["graph_snapshot"], f"{pointer}/graph_snapshot"
    check_source(check, "event.source-mismatch", snapshot["source"], f"{pointer}/source", identity)
    if check.has_failed:
        return
    check_paper(check, paper_code, snapshot.get("paper", {}), f"{pointer}/paper", identity)
    check_sections(check, snapshot, pointer)


def check_sections(check: Check, snapshot: JsonObject, pointer: str) -> None:
    """Warn in `check` about each section of `snapshot`, at `pointer`, that has a wrong hash."""
    for name, count_name in _COUNT_MEMBERS.items():
        section: Json = snapshot.get(name)
        if (
            isinstance(section, dict)
            and section.get("snapshot_sha256") != _EMPTY_SHA256
            and section.get(count_name) == 0
            and not (section.get("items") or section.get("sample"))
        ):
            _check_section_hash(check, section, f"{pointer}/{name}", _EMPTY_SHA256)
    section, pointer = snapshot.get("integrity"), f"{pointer}/integrity"
    if isinstance(section, dict) and "findings" in section and "detectors_run" in section:
        expected = hash_integrity_section(section, check.context.encode_transient)
        _check_section_hash(check, section, pointer, expected)


def _check_section_hash(check: Check, section: JsonObject, pointer: str, expected: str) -> None:
    """Add a warning to `check` if `section`, at `pointer`, states a hash other than `expected`."""
    if section.get("snapshot_sha256", expected) != expected:
        code, origin = "event.snapshot-hash", "the section's hash"
        check.require_member(code, section, pointer, "snapshot_sha256", expected, origin)


def hash_integrity_section(section: JsonObject, encode: Encoder) -> str:
    """Return the expected `snapshot_sha256` of `section`; `encode` returns the `pith` form."""
    detectors, findings = section.get("detectors_run", []), section.get("findings", [])
    body = {"payload": {"detectors": detectors, "findings": findings}}
    _, digest = compute_digest(body, encode(body), section.get("snapshot_sha256"))
    return digest.hex()
