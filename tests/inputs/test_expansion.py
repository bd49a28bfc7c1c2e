"""Limits on nesting and expansion."""

import gzip
import io
import random
import tarfile
from compression import zstd

import pytest

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.inputs import (
    UNREADABLE,
    VALID,
    read_archive,
)
from verifier.inputs import expansion
from verifier.inputs.reader import read_stream
from verifier.inputs.selection import Selection


def get_last_error(raw):
    *_, report = read_stream("m", io.BytesIO(raw), Selection())
    assert report.findings[0].code == UNREADABLE
    return report.findings[0].message


@pytest.fixture
def reduce_limits(monkeypatch):
    monkeypatch.setattr(expansion, "BASE_EXPANDED_BYTES", 1 << 20)
    monkeypatch.setattr(expansion, "BASE_ENTRY_COUNT", 100)


def test_nesting_past_max_layer_count_fails():
    raw = VALID
    for _ in range(expansion.MAX_LAYER_COUNT // 2):
        raw = gzip.compress(build_tar({"a": raw}))
    assert list(read_archive(raw).values()) == [VALID]
    assert "nested more than 8 deep" in get_last_error(build_zip({"a": raw}))


@pytest.mark.usefixtures("reduce_limits")
@pytest.mark.parametrize(
    "build_bomb",
    [
        lambda: zstd.compress(build_tar({"a": bytes(8 << 20)})),
        lambda: zstd.compress(build_tar([("a.json", VALID.ljust(4 << 20))] * 8)),
        lambda: zstd.compress(b'{"name": "%b"}\n' % (b"x" * 40) * 5000),
        lambda: zstd.compress(build_tar([("a", b"")] * 1000)),
        lambda: build_zip({"a": build_zip(dict.fromkeys("abcdefgh", b" " * (1 << 20)))}),
    ],
    ids=["zeros", "padded documents", "lines", "members", "nested zip"],
)
def test_decompression_bomb_fails(build_bomb):
    assert "expands to more than" in get_last_error(build_bomb())


def test_link_bomb_fails():
    files = {f"d/{index}": b"" for index in range(200)} | {str(index): "d" for index in range(200)}
    assert "paths through links" in get_last_error(build_tar(files))


@pytest.mark.usefixtures("reduce_limits")
def test_similar_documents_may_exceed_the_expansion_ratio():
    rng = random.Random(0)
    prefix = b'{"bundle_type":"%b' % rng.randbytes(20_000).hex().encode()
    files = {
        f"{index}.json": prefix + rng.randbytes(32).hex().encode() + b'"}' for index in range(500)
    }
    raw = zstd.compress(build_tar(files))
    assert len(prefix) * 500 > (1 << 20) + expansion.MAX_EXPANSION_RATIO * len(raw)
    assert read_archive(raw) == files


def build_pax_header(records, header_type=tarfile.XHDTYPE):
    header = tarfile.TarInfo()
    header.type, header.size = header_type, len(records)
    return header.tobuf() + records + bytes(-len(records) % tarfile.BLOCKSIZE)


@pytest.mark.usefixtures("reduce_limits")
@pytest.mark.parametrize(
    ("headers", "expected_message"),
    [
        (build_pax_header(b"6 k=v\n" * 200_000), "a tar header is larger"),
        (build_pax_header(b"6 k=v\n" * 170_000), "members and documents"),
        (
            b"".join(
                build_pax_header(b"109 %03d=%b\n" % (index, b"v" * 100), tarfile.XGLTYPE)
                + tarfile.TarInfo("a").tobuf()
                for index in range(20)
            ),
            "global tar headers",
        ),
    ],
    ids=["one header", "blocks", "global headers"],
)
def test_tar_headers_past_their_limits_fail(headers, expected_message):
    assert expected_message in get_last_error(zstd.compress(headers + build_tar({"a": VALID})))


def test_ordinary_pax_headers_are_read():
    headers = build_pax_header(b"52 comment=%b\n" % (b"0" * 40), tarfile.XGLTYPE)
    files = {"é" * 2000: VALID, "large": b"x" * (2 << 20), "b": VALID}
    assert list(read_archive(headers + build_tar(files)).values()).count(VALID) == 2


@pytest.mark.parametrize(
    "row",
    [
        b'{"a":"%b"}' % (b"x" * 40),
        b'{"canonical_record":"%b"}' % (b"x" * 200),
        b'{"bundle_type":"%b"}' % (b"x" * 900),
    ],
)
def test_reading_stops_after_max_undersized_count(row):
    count = expansion.MAX_UNDERSIZED_COUNT + 1
    for raw in ((row + b"\n") * count, build_tar([("a.json", row)] * count)):
        assert "too small to be documents" in get_last_error(raw)


def test_small_arxiv_rows_are_not_limited():
    count, row = (
        expansion.MAX_UNDERSIZED_COUNT + 1,
        b'{"id":"2501.00001","title":"%b"}' % (b"x" * 99),
    )
    items = read_stream("m", io.BytesIO((row + b"\n") * count), Selection())
    assert [item.raw for item in items] == [row] * count
