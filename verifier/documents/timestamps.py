"""The checks of timestamp proofs: those in a verified bundle, and a proof file.

Invariants:

- The only error in a bundle is a proof of its record that a trusted header contradicts.
- An entry of `timestamp_proofs` is without a warning only if all its proofs are confirmed.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from verifier.common.findings import Finding, make_finding
from verifier.common.limits import MAX_TIMESTAMP_BYTES
from verifier.common.text import build_pointer, format_count, format_truncated_list
from verifier.common.timestamps import PROOF_MAGIC
from verifier.core.block_headers import INSTALL_HINT, BlockHeaders, is_library_installed
from verifier.core.parser import Json
from verifier.core.report import Report, Status
from verifier.core.timestamp_proofs import (
    Attestation,
    ProofError,
    TimestampProof,
    check_timestamp_proof,
)
from verifier.documents.result import AuditResult, LocatedProof

MAX_BUNDLE_PROOFS = 32
"""The number of proofs that are parsed in one bundle. The rest are reported as unchecked."""

_UNCHECKED = "bundle.timestamps-unchecked"
_POINTER = "/timestamp_proofs"
_MAX_LISTED_ATTESTATIONS = 4
# Base64 encodes 3 bytes at a time, so only a multiple of 3 has a fixed encoding.
_BASE64_MAGIC = b64encode(PROOF_MAGIC[:30]).decode()
_HEX_MAGIC = PROOF_MAGIC.hex().encode()
_URL_SAFE_TO_STANDARD = str.maketrans("-_", "+/")


def check_bundle_timestamps(
    result: AuditResult, entries: list[Json], headers: BlockHeaders
) -> AuditResult:
    """Return the verified bundle's `result` with its `timestamp_proofs`, `entries`, checked.

    `headers` are the trusted block headers. The findings replace the one that `check_bundle` added
    for all entries. Raises nothing.
    """
    report = result.report
    record_digest = sha256(result.canonical_record or b"").hexdigest()
    findings: list[Finding] = []
    proofs: list[LocatedProof] = []
    is_installed, found_count, unchecked_indexes, cause = is_library_installed(), 0, set(), ""
    for index, entry in enumerate(entries):
        previous_count = found_count
        for pointer, text in _find_encoded_proofs(entry, [index]):
            found_count += 1
            if not is_installed or found_count > MAX_BUNDLE_PROOFS:
                cause = f"the limit is {MAX_BUNDLE_PROOFS} proofs" if is_installed else INSTALL_HINT
                unchecked_indexes.add(index)
                break
            try:
                proof = check_timestamp_proof(_decode_proof(text), headers)
            except ProofError as error:
                findings.append(make_finding(_UNCHECKED, str(error), pointer))
                continue
            if (proof.algorithm, proof.digest) == ("sha256", record_digest):
                findings.append(_make_proof_finding(proof, "the record", pointer))
                proofs.append(LocatedProof(pointer, proof, "the record"))
            else:
                findings.append(_make_unrelated_finding(proof, record_digest, pointer))
        if found_count == previous_count:
            unchecked_indexes.add(index)
    if unchecked_indexes:
        cause = cause or "no OpenTimestamps proof in base64 or hex was found"
        message = f"{format_count(len(unchecked_indexes), 'timestamp proof')} not checked: {cause}"
        findings.append(make_finding(_UNCHECKED, message, _POINTER))
    others = tuple(finding for finding in report.findings if finding.code != _UNCHECKED)
    report = replace(report, findings=others)
    report = _add_check(report, findings) if proofs else report.with_findings(*findings)
    return result._replace(report=report, timestamps=tuple(proofs))


def _find_encoded_proofs(value: Json, path: list[str | int]) -> Iterator[tuple[str, str]]:
    """Yield the pointer of each string in `value` with a proof, and its text from the magic on.

    `path` locates `value` in `timestamp_proofs`, and is modified during the iteration.
    """
    if isinstance(value, str):
        # Hexadecimal digits with spaces take 3 characters a byte, so a truncated text is too large.
        text = "".join(value[: 4 * MAX_TIMESTAMP_BYTES].split()).translate(_URL_SAFE_TO_STANDARD)
        start = text.find(_BASE64_MAGIC)
        if start >= 0 or (start := text.encode("ascii", "replace").lower().find(_HEX_MAGIC)) >= 0:
            yield build_pointer(path, _POINTER), text[start:]
    elif isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            path.append(name)
            yield from _find_encoded_proofs(member, path)
            path.pop()


def _decode_proof(text: str) -> bytes:
    """Return the bytes of the base64 or hexadecimal `text`. Raises `ProofError` if invalid."""
    try:
        if text.startswith(_BASE64_MAGIC):
            return b64decode(text + "=" * (-len(text) % 4), validate=True)
        return bytes.fromhex(text)
    except ValueError:
        raise ProofError("the proof is not valid base64 or hex") from None


def check_timestamp_file(
    raw: bytes, name: str, headers: BlockHeaders, subject: str | None
) -> AuditResult:
    """Return the result of the proof file `name` with the bytes `raw`, given the trusted `headers`.

    `subject` describes what has the stamped digest, if the run has it. Raises nothing.
    """
    try:
        if not is_library_installed():
            raise ProofError(f"the proof cannot be checked: {INSTALL_HINT}")
        proof = check_timestamp_proof(raw, headers)
    except ProofError as error:
        findings = (make_finding("input.unreadable", str(error)),)
        return AuditResult(
            Report(name, None, "timestamp", unauthenticated=("",), findings=findings)
        )
    finding = _make_proof_finding(proof, subject or f"the digest {proof.digest}", "")
    report = Report(name, sha256(raw).hexdigest(), "timestamp", unauthenticated=("",))
    return AuditResult(
        _add_check(report, [finding]), timestamps=(LocatedProof("", proof, subject),)
    )


def _add_check(report: Report, findings: list[Finding]) -> Report:
    """Return `report` with `findings` in the check `timestamps`, `ok` if all are confirmations."""
    is_confirmed = all(finding.code == "timestamp.confirmed" for finding in findings)
    status: Status = "ok" if is_confirmed else "partial"
    return report.with_check("timestamps", *findings, status=status)


def _make_proof_finding(proof: TimestampProof, subject: str, pointer: str) -> Finding:
    """Return the finding at `pointer` for the status of `proof`, which stamps `subject`."""
    first = proof.attestations[0]
    if proof.status == "confirmed":
        message = f"{subject} existed by {first.time}, the time of {_describe_attestation(first)}"
        return make_finding("timestamp.confirmed", message, pointer)
    deciding = [
        _describe_attestation(item) for item in proof.attestations if item.status == proof.status
    ]
    listed = format_truncated_list(deciding, _MAX_LISTED_ATTESTATIONS)
    code, message = {
        "contradicted": ("timestamp.contradicted", f"it claims {listed}, unlike the given header"),
        "unconfirmed": ("timestamp.unconfirmed", f"no header was given for {listed}"),
        "pending": ("timestamp.pending", f"it is pending at {listed}"),
        "unsupported": ("timestamp.unconfirmed", f"this tool cannot check {listed}"),
    }[proof.status]
    return make_finding(code, f"the proof gives no time for {subject}: {message}", pointer)


def _make_unrelated_finding(proof: TimestampProof, expected: str, pointer: str) -> Finding:
    code, message = "timestamp.unrelated", "the proof does not stamp the record's canonical hash"
    return make_finding(code, message, pointer, expected=expected, actual=proof.digest)


def _describe_attestation(attestation: Attestation) -> str:
    block = "" if attestation.height is None else f" block {attestation.height}"
    root = f" with Merkle root {attestation.merkle_root}" if attestation.merkle_root else ""
    return attestation.notary + block + root
