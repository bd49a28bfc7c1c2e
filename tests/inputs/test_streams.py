"""Compressed files."""

import gzip
import lzma
from compression import zstd
from pathlib import Path

import pytest

from tests.helpers.archives import build_tar
from tests.helpers.inputs import (
    ALTERED,
    COMPRESSORS,
    HASH_MISMATCH,
    UNREADABLE,
    VALID,
    VERIFIED,
    write_tree,
)
from tests.helpers.support import SIGNER, write_document
from verifier import audit_many


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_compressed_json_and_json_lines_are_read(run_verify, kind):
    compress = COMPRESSORS[kind]
    joined = compress(VALID + b"\n") + compress(ALTERED + b"\n")
    write_tree({f"a.json.{kind}": compress(VALID), f"b.jsonl.{kind}": joined})
    lines = {f"b.jsonl.{kind}:1": VERIFIED, f"b.jsonl.{kind}:2": HASH_MISMATCH}
    assert run_verify(".") == {f"a.json.{kind}": VERIFIED} | lines
    assert run_verify("-", stdin=compress(build_tar({"a.json": VALID}))) == {"-!/a.json": VERIFIED}


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_damaged_later_stream_fails(kind):
    first, second = (COMPRESSORS[kind]((line + b"\n") * 20) for line in (VALID, ALTERED))
    for offset in (0, 20, len(second) // 2):
        damaged = second[:offset] + bytes([second[offset] ^ 1]) + second[offset + 1 :]
        assert not all(audit_many([first + damaged], keys=SIGNER.key))


def test_xz_streams_may_have_zero_padding(run_verify):
    write_document(Path("a"), (lzma.compress(VALID + b"\n") + bytes(100_000)) * 2)
    assert run_verify("a") == {"a:1": VERIFIED, "a:2": VERIFIED}


def test_zstd_may_start_with_a_skippable_frame(run_verify):
    frame = zstd.compress(VALID)
    raw = b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame
    write_document(Path("complete"), raw)
    write_document(Path("truncated"), raw[:-1])
    assert run_verify("complete", "truncated") == {"complete": VERIFIED, "truncated": UNREADABLE}


def test_decompression_stops_at_the_size_limit(run_verify):
    write_document(
        Path("a.json.gz"), gzip.compress(b"{\n") + gzip.compress(b" " * (1 << 20)) * 4096
    )
    assert run_verify(".") == {"a.json.gz": "input.too-large"}
