"""Parsing an OpenTimestamps proof, and the status of its attestations."""

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimestamps.core import notary, timestamp

from tests.helpers.support import get_shared_path
from tests.helpers.timestamps import (
    BITCOIN,
    BLOCK_TIME,
    CALENDAR,
    HEIGHT,
    PENDING,
    RECORD_DIGEST,
    compute_merkle_root,
    make_proof,
)
from verifier.common.timestamps import PROOF_MAGIC
from verifier.core.block_headers import BlockHeader, load_block_headers
from verifier.core.timestamp_proofs import Attestation, ProofError, check_timestamp_proof

ROOT = compute_merkle_root(RECORD_DIGEST)[::-1].hex()
HEADER = BlockHeader(ROOT, 1_800_000_000)
PROOF = make_proof(RECORD_DIGEST, BITCOIN, PENDING)
PREFIX = PROOF_MAGIC + b"\x01\x08" + RECORD_DIGEST
LEAF = b"\0" + BITCOIN.TAG + b"\x01\x07"


def test_magic_is_that_of_the_library():
    assert PROOF_MAGIC == timestamp.DetachedTimestampFile.HEADER_MAGIC


@pytest.mark.parametrize(
    ("name", "status", "notaries"),
    [
        ("hello-world", "confirmed", {"Bitcoin"}),
        ("bad-stamp", "contradicted", {"Bitcoin"}),
        ("incomplete", "pending", {"https://alice.btc.calendar.opentimestamps.org"}),
        ("two-calendars", "pending", {"https://bob.btc.calendar.opentimestamps.org"}),
        ("different-blockchains", "unconfirmed", {"Bitcoin", "Ethereum"}),
        ("unknown-notary", "unsupported", {"unknown type 0102030405060708"}),
    ],
)
def test_public_examples(name, status, notaries):
    directory = get_shared_path("conformance/opentimestamps")
    headers = load_block_headers(directory / "block-headers.txt")
    proof = check_timestamp_proof((directory / f"{name}.txt.ots").read_bytes(), headers)
    assert proof.digest == sha256((directory / f"{name}.txt").read_bytes()).hexdigest()
    assert proof.status == status
    assert notaries <= {item.notary for item in proof.attestations}
    expected_time = "2015-05-28T15:41:18Z" if status == "confirmed" else None
    assert {item.time for item in proof.attestations} == {expected_time}


@pytest.mark.parametrize(
    ("headers", "status", "time"),
    [
        ({HEIGHT: HEADER}, "confirmed", BLOCK_TIME),
        ({HEIGHT + 1: HEADER}, "unconfirmed", None),
        ({HEIGHT: HEADER._replace(merkle_root="00" * 32)}, "contradicted", None),
    ],
)
@pytest.mark.usefixtures("non_utc_time_zone")
def test_only_a_matching_header_gives_a_time(headers, status, time):
    expected = Attestation(status, "Bitcoin", HEIGHT, ROOT, time), Attestation("pending", CALENDAR)
    assert check_timestamp_proof(PROOF, headers) == ("sha256", RECORD_DIGEST.hex(), expected)


def test_contradiction_decides_and_then_the_earliest_confirmation():
    raw = make_proof(RECORD_DIGEST, *map(notary.BitcoinBlockHeaderAttestation, (9, 10, 11)))
    headers = {10: HEADER, 9: HEADER._replace(time=1)}
    assert check_timestamp_proof(raw, headers).attestations[0].height == 9
    assert check_timestamp_proof(raw, headers | {11: BlockHeader("", 0)}).status == "contradicted"


def test_bitcoin_header_does_not_confirm_another_chain():
    others = notary.LitecoinBlockHeaderAttestation(HEIGHT), notary.UnknownAttestation(bytes(8), b"")
    proof = check_timestamp_proof(make_proof(RECORD_DIGEST, *others), {HEIGHT: HEADER})
    assert proof.attestations == (
        Attestation("unsupported", "Litecoin", HEIGHT),
        Attestation("unsupported", "unknown type 0000000000000000"),
    )


def test_every_operation_is_available_without_a_warning(recwarn):
    # sha1, ripemd160, keccak256, reverse, hexlify, prepend and sha256.
    raw = PREFIX + b"\x02\x03\x67\xf2\xf3\xf1\x01a\x08" + LEAF
    assert check_timestamp_proof(raw, {}).status == "unconfirmed"
    assert not recwarn


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (PROOF[:-1], "truncated"),
        (PROOF + b"\n", "Trailing garbage"),
        (PROOF_MAGIC + b"\x02", "Version 2"),
        (PREFIX + b"\x99", "Unknown operation"),
        (PREFIX + b"\x08" * 300 + LEAF, "depth limit"),
        (PREFIX + b"\xf3" * 8 + LEAF, "too long"),
        (PREFIX + (b"\xff" + LEAF) * 2000 + LEAF, "more than 4,000 fields"),
        (PROOF + bytes(32 * 1024), "larger than 32 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_proof_is_rejected(raw, message):
    with pytest.raises(ProofError, match=message):
        check_timestamp_proof(raw, {})


@given(st.integers(0, len(PROOF)), st.integers(0, 3), st.binary(max_size=4))
def test_edited_proof_has_a_time_only_for_the_same_digest(index, length, replacement):
    raw = PROOF[:index] + replacement + PROOF[index + length :]
    try:
        proof = check_timestamp_proof(raw, {HEIGHT: HEADER})
    except ProofError:
        return
    assert proof.status != "confirmed" or proof.digest == RECORD_DIGEST.hex()
