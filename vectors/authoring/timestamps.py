"""OpenTimestamps proofs in a bundle."""

from vectors.authoring.case import Cases, expect_failed, expect_verified
from vectors.authoring.fixtures import CREATED, MINIMAL_BUNDLE, make_bundle
from verifier.common.timestamps import PROOF_MAGIC
from verifier.core.parser import JsonObject

_RECORD_DIGEST = MINIMAL_BUNDLE["canonical_sha256"]
# An attestation is a zero byte, the tag of its type, and its payload with a length prefix.
_PENDING = "0083dfe30d2ef90c8e" + "1918" + b"https://calendar.example".hex()
_IN_BLOCK_358391 = "000588960d73d71901" + "03f7ef15"
_BLOCK_HEADERS = (
    "358391 02000000b96394585a281b7e5f438fd1c9ed492645a1fd61cb3802040000000000000000007ee445d23ad0"
    "61af4a36b809501fab1ac4f2d7e7a739817dd0cbb7ec661b8a1e376755f58616186272def6\n"
)


def _make_stamped_bundle(attestation: str, digest: str = _RECORD_DIGEST) -> JsonObject:
    """Return a bundle with a proof of version 1 that has `attestation` for the SHA-256 `digest`."""
    proof = f"{PROOF_MAGIC.hex()}0108{digest}{attestation}"
    return make_bundle(CREATED, timestamp_proofs=[{"proof": proof}])


def generate_timestamp_cases() -> Cases:
    """Yield a case for each status that needs no real anchor."""
    yield expect_verified(
        "pending",
        "A calendar's promise gives no time.",
        _make_stamped_bundle(_PENDING),
        "timestamp.pending",
    )
    yield expect_verified(
        "unconfirmed",
        "Without its header, a claimed block gives no time.",
        _make_stamped_bundle(_IN_BLOCK_358391),
        "timestamp.unconfirmed",
    )
    yield expect_failed(
        "contradicted",
        "The claimed block has another Merkle root.",
        _make_stamped_bundle(_IN_BLOCK_358391),
        "timestamp.contradicted",
        block_headers=_BLOCK_HEADERS,
    )
    yield expect_verified(
        "unrelated",
        "A proof of another digest says nothing about the record, even if it is false.",
        _make_stamped_bundle(_IN_BLOCK_358391, "00" * 32),
        "timestamp.unrelated",
        block_headers=_BLOCK_HEADERS,
    )
    yield expect_verified(
        "truncated",
        "A proof that cannot be parsed does not fail a signed bundle.",
        _make_stamped_bundle(_PENDING[:-2]),
        "bundle.timestamps-unchecked",
    )


GENERATORS = (generate_timestamp_cases,)
