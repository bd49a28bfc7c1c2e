"""Loading trusted block headers."""

import pytest

from tests.helpers import timestamps
from tests.helpers.support import get_shared_path
from tests.helpers.timestamps import GENESIS_HEADER, RECORD_DIGEST, make_header
from verifier import UsageError
from verifier.core import block_headers
from verifier.core.block_headers import load_block_headers

HEADER = make_header(RECORD_DIGEST)
HEX = HEADER.hex()


@pytest.fixture
def load(tmp_path, monkeypatch):
    timestamps.allow_minimal_work(monkeypatch)

    def load_content(content):
        path = tmp_path / "headers.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_block_headers(path)

    return load_content


def test_real_header_has_published_root_and_time():
    root = "8a1b66ecb7cbd07d8139a7e7d7f2c41aab1f5009b8364aaf61d03ad245e47e00"
    path = get_shared_path("conformance/opentimestamps/block-headers.txt")
    assert load_block_headers(path) == {358391: (root, 1432827678)}


@pytest.mark.parametrize(
    "content",
    [
        f"7 {HEX}",
        f"# From my node\r\n\r\n  7\t{HEX.upper()}  # the block\r\n",
        f'"7","{HEX}"\n7;{HEX}\n007: {HEX}\n',
        f"7 {HEX}\n".encode("utf-8-sig"),
        f"7 {HEX}\r\n".encode("utf-16"),
    ],
)
def test_saved_forms_give_the_same_header(load, content):
    root = timestamps.compute_merkle_root(RECORD_DIGEST)[::-1].hex()
    assert load(content) == load_block_headers({7: HEADER}) == {7: (root, 1_800_000_000)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "has no block header"),
        (HEX, ":1: expected a block height"),
        (f"\n7 {HEX[:-2]}", ":2: expected a block height"),
        (f"-7 {HEX}", ":1: expected a block height"),
        (f"7 {HEX}\n7 {make_header(bytes(32)).hex()}", ":2: block 7 already has a different"),
        (b"7 \xff\xff\xff\xff\xff", "cannot be read: the bytes are not UTF-8"),
    ],
)
def test_invalid_file_is_rejected(load, content, message):
    with pytest.raises(UsageError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (HEADER, "no valid proof of work"),
        (GENESIS_HEADER[:-1] + b"\0", "no valid proof of work"),
        (bytes(80), "no valid proof of work"),
        (b"\xff" * 80, "no valid proof of work"),
        (GENESIS_HEADER, "difficulty is 1, below the minimum of 10,000,000,000$"),
        (GENESIS_HEADER[:-1], "80 bytes"),
        (GENESIS_HEADER.hex(), "80 bytes"),
    ],
)
def test_header_without_enough_work_is_rejected(header, message):
    with pytest.raises(UsageError, match=message):
        load_block_headers({0: header})


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_HEADER_COUNT", "more than 1 "), ("MAX_FILE_BYTES", "too large")]
)
def test_limits(load, monkeypatch, limit, message):
    monkeypatch.setattr(block_headers, limit, 1)
    with pytest.raises(UsageError, match=message):
        load(f"1 {HEX}\n2 {HEX}")


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(UsageError, match="absent: cannot be read: No such file"):
        load_block_headers(tmp_path / "absent")


def test_headers_require_the_extra(load, monkeypatch):
    timestamps.uninstall_library(monkeypatch)
    with pytest.raises(UsageError, match="pip install opentimestamps"):
        load(f"7 {HEX}")
