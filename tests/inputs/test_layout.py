"""JSON Lines and single documents in any encoding."""

import gzip
import json
from pathlib import Path

import pytest

from tests.helpers.inputs import (
    ALTERED,
    ARCHIVE_BUILDERS,
    HASH_MISMATCH,
    VALID,
    VERIFIED,
)
from tests.helpers.support import SIGNER, write_document
from verifier.common.limits import HEAD_BYTES
from verifier.testing import to_bytes

LINES = [VALID, b"", ALTERED, b"not json", VALID[:500], b" \t", b"[]", VALID]
LINE_RESULTS = {
    1: VERIFIED,
    3: HASH_MISMATCH,
    4: "input.not-json",
    5: "input.truncated",
    7: "input.unknown-kind",
    8: VERIFIED,
}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "-"])
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n")],
)
def test_json_lines_continue_after_a_malformed_line(run_verify, name, encoding, line_end):
    encoded = line_end.join(line.decode() for line in LINES).encode(encoding)
    write_document(Path(name), encoded)
    assert run_verify(name, stdin=encoded) == {
        f"{name}:{line}": result for line, result in LINE_RESULTS.items()
    }


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (VALID[:500], "input.truncated"),
        (b"{", "input.truncated"),
        (b'"\xff"', "input.encoding"),
        (VALID[:-1] + b" " * 100_000 + b"}", VERIFIED),
    ],
    ids=["truncated", "truncated after one byte", "not UTF-8", "long"],
)
def test_first_line_does_not_affect_later_lines(run_verify, first, expected):
    write_document(Path("a.jsonl"), first + b"\n" + VALID + b"\n")
    assert run_verify("a.jsonl") == {"a.jsonl:1": expected, "a.jsonl:2": VERIFIED}


@pytest.mark.parametrize("indent", [0, 2])
def test_pretty_document_with_a_jsonl_name_is_one_document(run_verify, indent):
    write_document(Path("a.jsonl"), json.dumps(json.loads(VALID), indent=indent).encode())
    assert run_verify("a.jsonl") == {"a.jsonl": VERIFIED}


def test_only_a_line_feed_terminates_a_line(run_verify):
    line = to_bytes(SIGNER.sign_bundle(SIGNER.bundle() | {"note": "\u2028\x85"}))
    assert run_verify("-", stdin=line + b"\n" + line) == {"-:1": VERIFIED, "-:2": VERIFIED}


@pytest.mark.parametrize("kind", ["zip", "tar", "jsonl"])
def test_size_limit_applies_to_each_member_and_line(run_verify, monkeypatch, kind):
    limit = 4 * HEAD_BYTES
    monkeypatch.setattr("verifier.inputs.layout.MAX_DOCUMENT_BYTES", limit)
    monkeypatch.setattr("verifier.inputs.splitter.MAX_DOCUMENT_BYTES", limit)
    monkeypatch.setattr("verifier.inputs.splitter._MAX_WINDOW_BYTES", limit + len(b"\r\n"))
    files = {"1.json": VALID.ljust(limit), "2.json": VALID.ljust(limit + 1), "3.json": VALID}
    if kind == "jsonl":
        raw = gzip.compress(b"\n".join([VALID, *files.values()]))
    else:
        raw = ARCHIVE_BUILDERS[kind]({"0.json": VALID} | files)
    assert list(run_verify("-", stdin=raw).values()) == [
        VERIFIED,
        VERIFIED,
        "input.too-large",
        VERIFIED,
    ]
