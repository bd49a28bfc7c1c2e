"""Builders of OpenTimestamps proofs and block headers."""

import base64
import sys
from hashlib import sha256
from itertools import count

import bitcoin.core
from opentimestamps.core import notary, op, serialize, timestamp

from tests.helpers.support import SIGNER
from verifier.core import block_headers

HEIGHT = 900_000
BLOCK_TIME = "2027-01-15T08:00:00Z"
CALENDAR = "https://calendar.example"
BITCOIN = notary.BitcoinBlockHeaderAttestation(HEIGHT)
PENDING = notary.PendingAttestation(CALENDAR)
BUNDLE = SIGNER.bundle()
RECORD_DIGEST = bytes.fromhex(BUNDLE["canonical_sha256"])
GENESIS_HEADER = bitcoin.core.CoreMainParams.GENESIS_BLOCK.get_header().serialize()

_BLOCK_SECONDS = 1_800_000_000
_REGTEST_BITS = 0x207FFFFF


def compute_merkle_root(digest):
    return sha256(digest + b"sibling").digest()


def make_proof(digest, *attestations):
    """Return a proof from `digest` to `compute_merkle_root(digest)`, which has `attestations`."""
    root = timestamp.Timestamp(digest)
    root.ops.add(op.OpAppend(b"sibling")).ops.add(op.OpSHA256()).attestations.update(attestations)
    context = serialize.BytesSerializationContext()
    timestamp.DetachedTimestampFile(op.OpSHA256(), root).serialize(context)
    return context.getbytes()


def make_header(digest, seconds=_BLOCK_SECONDS):
    """Return a header that confirms `make_proof(digest)`. It needs `allow_minimal_work`."""
    root = compute_merkle_root(digest)
    headers = (
        bitcoin.core.CBlockHeader(2, bytes(32), root, seconds, _REGTEST_BITS, nonce)
        for nonce in count()
    )
    return next(header for header in headers if header.GetHash()[-1] < 0x7F).serialize()


def write_headers(path, digest):
    """Write the line of `make_header(digest)` at `HEIGHT` to `path`, and return `path`."""
    path.write_text(f"{HEIGHT} {make_header(digest).hex()}\n")
    return path


def make_stamped_bundle(*entries):
    """Return a signed bundle with `entries` as `timestamp_proofs`; bytes are encoded in base64."""
    proofs = [
        {"ots": base64.b64encode(entry).decode()} if isinstance(entry, bytes) else entry
        for entry in entries
    ]
    return SIGNER.rebuild(BUNDLE | {"timestamp_proofs": proofs})


def allow_minimal_work(monkeypatch):
    """Accept the difficulty of Bitcoin's regression test network: no test can mine a real one."""
    monkeypatch.setattr(bitcoin.core, "coreparams", bitcoin.core.CoreRegTestParams())
    monkeypatch.setattr(block_headers, "MIN_DIFFICULTY", 0)


def uninstall_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentimestamps", None)
