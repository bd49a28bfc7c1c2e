"""Parse an OpenTimestamps proof, and compare its attestations with trusted block headers. No I/O.

Invariants:

- Only an attestation whose Merkle root equals that of a trusted header has a time.
- Any bytes give a proof or a `ProofError`, in bounded time and memory.
"""

import warnings
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from verifier.common.limits import MAX_TIMESTAMP_BYTES
from verifier.common.text import truncate_text
from verifier.core.block_headers import BlockHeaders

MAX_FIELD_COUNT = 4000
"""Operations and attestations. An operation of 1 byte can produce 4 KiB, which the parser keeps."""

type AttestationStatus = Literal[
    "contradicted", "confirmed", "unconfirmed", "pending", "unsupported"
]
_STATUS_PRECEDENCE = ("contradicted", "confirmed", "unconfirmed", "pending", "unsupported")


class ProofError(ValueError):
    """The bytes are not a valid proof, or exceed a limit."""


class Attestation(NamedTuple):
    """One leaf of a proof. `unsupported` is another chain, or an unknown type."""

    status: AttestationStatus
    notary: str
    """The name of a chain, the URL of a calendar, or the tag of an unknown type."""
    height: int | None = None
    merkle_root: str | None = None
    """The root that a Bitcoin block must have, in the byte order that block explorers show."""
    time: str | None = None
    """The block's time in ISO 8601. Set only if `status` is `confirmed`."""


class TimestampProof(NamedTuple):
    """The hexadecimal `digest` that a proof stamps, and its attestations."""

    algorithm: str
    digest: str
    attestations: tuple[Attestation, ...]
    """Never empty. The first decides: a contradiction, else the earliest confirmation."""

    @property
    def status(self) -> AttestationStatus:
        """The status of the deciding attestation."""
        return self.attestations[0].status


def check_timestamp_proof(raw: bytes, headers: BlockHeaders) -> TimestampProof:
    """Return the proof in `raw`, with each attestation compared with `headers`.

    Requires the extra `timestamps`. Raises `ProofError` if `raw` is invalid or exceeds a limit.
    """
    file = _deserialize_proof(raw)
    attestations = {
        _check_attestation(message, attestation, headers)
        for message, attestation in file.timestamp.all_attestations()
    }
    ordered = sorted(
        attestations,
        key=lambda item: (_STATUS_PRECEDENCE.index(item.status), item.time or "", repr(item)),
    )
    return TimestampProof(str(file.file_hash_op), file.file_digest.hex(), tuple(ordered))


def _deserialize_proof(raw: bytes) -> Any:
    """Return the library's `DetachedTimestampFile` for `raw`. The library limits the depth."""
    from opentimestamps.core import serialize, timestamp  # type: ignore[import-untyped]

    class BoundedContext(serialize.BytesDeserializationContext):  # type: ignore[misc]
        field_count = 0

        def read_bytes(self, expected_length: int) -> Any:
            self.field_count += 1
            if self.field_count > MAX_FIELD_COUNT:
                raise ProofError(f"the proof has more than {MAX_FIELD_COUNT:,} fields")
            return super().read_bytes(expected_length)

    if len(raw) > MAX_TIMESTAMP_BYTES:
        raise ProofError(f"the proof is larger than {MAX_TIMESTAMP_BYTES >> 10} KiB")
    try:
        # The library warns about the operation `reverse`, which is valid.
        with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
            return timestamp.DetachedTimestampFile.deserialize(BoundedContext(raw))
    except serialize.TruncationError:
        raise ProofError("the proof is truncated") from None
    except (serialize.DeserializationError, RecursionError) as error:
        raise ProofError(f"the proof is invalid: {truncate_text(str(error))}") from None


def _check_attestation(message: bytes, attestation: Any, headers: BlockHeaders) -> Attestation:
    """Return the status of the library's `attestation` of `message`, given `headers`."""
    from opentimestamps.core import notary

    if isinstance(attestation, notary.PendingAttestation):
        return Attestation("pending", attestation.uri)
    if isinstance(attestation, notary.UnknownAttestation):
        return Attestation("unsupported", f"unknown type {attestation.TAG.hex()}")
    chain, height = type(attestation).__name__.partition("Block")[0], attestation.height
    if not isinstance(attestation, notary.BitcoinBlockHeaderAttestation):
        return Attestation("unsupported", chain, height)
    merkle_root = message[::-1].hex()
    if (header := headers.get(height)) is None:
        return Attestation("unconfirmed", chain, height, truncate_text(merkle_root))
    if merkle_root != header.merkle_root:
        return Attestation("contradicted", chain, height, truncate_text(merkle_root))
    time = datetime.fromtimestamp(header.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Attestation("confirmed", chain, height, merkle_root, time)
