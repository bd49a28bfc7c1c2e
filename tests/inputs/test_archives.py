"""Zip and tar archives: detection, member names, damage and truncation."""

import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.inputs import (
    ALTERED,
    ARCHIVE_BUILDERS,
    COMPRESSORS,
    HASH_MISMATCH,
    SKIPPED,
    UNREADABLE,
    VALID,
    VERIFIED,
    read_archive,
    read_directory,
    summarize_items,
)
from tests.helpers.support import SIGNER, write_document
from verifier import audit_many
from verifier.inputs.reader import read_stream
from verifier.inputs.selection import Selection


def build_v7_tar(files):
    raw = bytearray(build_tar(files, tarfile.USTAR_FORMAT))
    raw[257:265], raw[148:156] = bytes(8), b" " * 8
    raw[148:155] = b"%06o\0" % sum(raw[:512])
    return bytes(raw)


@pytest.mark.parametrize(
    ("content", "inner_name"),
    [
        (gzip.compress(ALTERED), ""),
        (zstd.compress(lzma.compress(ALTERED)), ""),
        (build_zip({"a": ALTERED}), "!/a"),
        (build_v7_tar({"a": ALTERED}), "!/a"),
        (build_tar({"BZh": ALTERED}), "!/BZh"),
        (gzip.compress(build_zip({"a": ALTERED})), "!/a"),
        (build_zip({"b": lzma.compress(build_tar({"a": gzip.compress(ALTERED)}))}), "!/b!/a"),
    ],
    ids=["gzip", "xz in zstd", "zip", "V7 tar", "tar like bzip2", "zip in gzip", "four layers"],
)
def test_container_is_detected_by_content(content, inner_name):
    files, expected = {"x": content}, {f"x{inner_name}": ALTERED}
    assert read_directory(files) == expected
    assert read_archive(build_tar(files)) == read_archive(build_zip(files)) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x", b"7z\xbc\xaf\x27\x1c\0\4"),
        ("x.json", b"Rar!\x1a\x07\0"),
        ("x", build_zip({"a": ALTERED})[:-30]),
        ("x", gzip.compress(ALTERED)[:50]),
        ("x", build_tar({"a": b"notes", "b": ALTERED})[:1024]),
        ("x.zip", b"XX" + build_zip({"a": ALTERED})[2:]),
        ("x.tgz", gzip.compress(bytes(512) + build_tar({"a": ALTERED}))),
        ("x.zip", b""),
        ("x", build_zip({"a": ALTERED}, zipfile.ZIP_LZMA)),
        ("x", build_zip({"a": ALTERED}) + build_zip({})),
        ("x", lzma.compress(ALTERED, lzma.FORMAT_ALONE, preset=0)),
        ("x", b"#!/bin/sh\n" + gzip.compress(ALTERED)),
        ("x", b"MZ" + bytes(100_000) + build_zip({"a": ALTERED})),
        ("x", build_tar({"a" * 5000: ALTERED})),
    ],
    ids=[
        "7-Zip",
        "RAR",
        "truncated zip",
        "truncated gzip",
        "truncated tar",
        "zip magic",
        "tar header",
        "empty file",
        "LZMA in zip",
        "two zips",
        "LZMA",
        "shell stub",
        "binary stub",
        "long path",
    ],
)
def test_damaged_or_unsupported_archive_fails(name, content):
    assert UNREADABLE in read_directory({name: content}).values()


def test_members_with_equal_names_are_both_audited():
    archive = build_tar([("a.json", ALTERED), ("a.json", VALID)])
    assert [report.passed for report in audit_many([archive], keys=SIGNER.key)] == [False, True]


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_member_may_be_json_lines_a_link_or_an_archive(run_verify, kind):
    inner = build_zip({"a.json": VALID})
    files = {
        "a.jsonl": VALID + b"\n" + ALTERED,
        "b.json": "a.jsonl",
        "c": "a.jsonl",
        "d.json": inner,
    }
    write_document(Path("m"), ARCHIVE_BUILDERS[kind](files | {"e.zip": inner}))
    assert run_verify("m") == {
        "m!/a.jsonl:1": VERIFIED,
        "m!/a.jsonl:2": HASH_MISMATCH,
        "m!/b.json:1": VERIFIED,
        "m!/b.json:2": HASH_MISMATCH,
        "m!/c:1": VERIFIED,
        "m!/c:2": HASH_MISMATCH,
        "m!/d.json!/a.json": VERIFIED,
        "m!/e.zip!/a.json": VERIFIED,
    }


@pytest.mark.parametrize("build", [build_tar, build_zip])
def test_backslash_separates_directories(build):
    raw = build({"a\\b.json": VALID, "a\\package.json": b"{}"})
    expected = {"a/b.json": VALID, "a/package.json": SKIPPED}
    assert read_archive(raw, exclude=["package.json"]) == expected


def test_zip_name_is_utf8_without_the_flag():
    raw = build_zip({"XX.json": VALID}, zipfile.ZIP_STORED).replace(b"XX.json", "é.json".encode())
    assert read_archive(raw) == {"é.json": VALID}


@pytest.mark.parametrize(
    ("archive", "expected_message"),
    [
        (build_zip({"a.json": VALID}, zipfile.ZIP_BZIP2), "only stored and deflated"),
        (build_zip({"a.json": VALID}, zipfile.ZIP_STORED).replace(b"cs.CR", b"cs.XX"), "CRC"),
        (build_tar({"a.json": VALID}) + build_tar({"b.json": ALTERED}), "after its end marker"),
        (build_tar({"a.json": VALID, "b.json": ALTERED}).replace(b"b.json", b"c.json"), "damaged"),
        (gzip.compress(build_tar({"a.json": VALID}))[:-8] + bytes(8), "CRC"),
    ],
    ids=["bzip2 in zip", "zip checksum", "two tars", "tar header", "gzip checksum"],
)
def test_archive_error_names_its_cause(archive, expected_message):
    *_, last_report = audit_many([archive], keys=SIGNER.key)
    assert [finding.code for finding in last_report.findings] == [UNREADABLE]
    assert expected_message in last_report.findings[0].message


def choose_truncation_offsets(size):
    """Return offsets near both ends, around every tar block, and at regular intervals."""
    blocks = {block + step for block in range(0, size, 512) for step in (-1, 0, 1)}
    offsets = {*range(12), *range(size - 30, size), *range(0, size, size // 40), *blocks}
    return sorted(offset for offset in offsets if 0 <= offset < size)


@pytest.mark.parametrize("kind", [*ARCHIVE_BUILDERS, *(f"jsonl.{name}" for name in COMPRESSORS)])
def test_truncated_archive_fails(run_verify, kind):
    if kind.startswith("jsonl"):
        complete = COMPRESSORS[kind.partition(".")[2]]((VALID + b"\n") * 7)
    else:
        complete = ARCHIVE_BUILDERS[kind]({"a.json": VALID, "é" * 80: b"notes", "b.json": VALID})
    if kind.endswith("tar"):
        # The data after the two blocks of the end marker is optional padding.
        complete = complete[: -(-len(complete.rstrip(b"\0")) // 512) * 512 + 1024]
    assert all(audit_many([complete], keys=SIGNER.key))
    passing_offsets = [
        offset
        for offset in choose_truncation_offsets(len(complete))
        if all(audit_many([complete[:offset]], keys=SIGNER.key))
    ]
    assert passing_offsets == []
    assert UNREADABLE in run_verify(write_document(Path("m"), complete[:-1])).values()


@pytest.mark.parametrize("count", [2, 3, 4, 6, 7])
def test_spooled_zip_index_keeps_every_member(run_verify, monkeypatch, count):
    monkeypatch.setattr("verifier.inputs.archives._ZIP_BATCH_SIZE", 3)
    files = {f"{index}.json": VALID if index else ALTERED for index in reversed(range(count))}
    write_document(Path("m"), build_zip(files))
    assert list(run_verify("m").items()) == [
        (f"m!/{name}", VERIFIED if content is VALID else HASH_MISMATCH)
        for name, content in files.items()
    ]


def test_zip_entry_that_covers_the_next_fails(run_verify):
    raw = bytearray(build_zip({"a.json": VALID, "b.json": ALTERED}))
    raw[raw.index(b"PK\1\2") + 32] = 200  # The length of the first entry's comment.
    assert zipfile.ZipFile(io.BytesIO(raw)).namelist() == ["a.json"]
    write_document(Path("m"), bytes(raw))
    assert run_verify("m") == {"m": UNREADABLE}


@pytest.fixture(scope="module")
def large_zip():
    directories = {f"{index}/": b"" for index in range(2**16 + 1)}
    return build_zip({"a.json": VALID} | directories, zipfile.ZIP_STORED)


@pytest.mark.parametrize(
    ("stated_count", "expected"),
    [(None, VALID), (0xFFFF, VALID), (2, VALID), (3, UNREADABLE)],
    ids=["zip64", "saturated", "wrapped", "wrong"],
)
def test_zip_entry_count_may_exceed_16_bits(large_zip, stated_count, expected):
    raw = large_zip
    if stated_count is not None:  # As from a writer without zip64.
        end_record = raw[-22:-14] + stated_count.to_bytes(2, "little") * 2 + raw[-10:]
        raw = raw[: raw.rindex(b"PK\6\6")] + end_record
    # The index is validated before the first member is read.
    first_item = next(read_stream("m", io.BytesIO(raw), Selection()))
    assert list(summarize_items([first_item], "").values()) == [expected]


def test_zip_truncated_in_its_comment_fails(run_verify):
    raw = build_zip({"a.json": VALID})[:-2] + b"\4\0note"
    write_document(Path("complete"), raw)
    write_document(Path("truncated"), raw[:-1])
    assert run_verify("complete", "truncated") == {
        "complete!/a.json": VERIFIED,
        "truncated": UNREADABLE,
    }


def test_zip_truncated_after_a_stored_zip_fails():
    inner = build_zip({"a.json": VALID})
    outer = build_zip({"inner.zip": inner, "b.json": ALTERED}, zipfile.ZIP_STORED)
    (report,) = audit_many([outer[: outer.index(inner) + len(inner)]], keys=SIGNER.key)
    assert [finding.code for finding in report.findings] == [UNREADABLE]


def build_zip_with_gap(gap, *, is_streamed=False, is_zip64=False):
    """Return a zip archive with `gap` after each member. `is_streamed` adds data descriptors."""
    buffer = io.BytesIO()
    pipe = SimpleNamespace(write=buffer.write, tell=buffer.tell, flush=buffer.flush)
    with zipfile.ZipFile(pipe if is_streamed else buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "ab":
            with archive.open(name, "w", force_zip64=is_zip64) as member:
                member.write(VALID)
            archive.start_dir += buffer.write(gap)
    return buffer.getvalue()


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("is_zip64", [False, True])
def test_zip_may_have_only_descriptors_and_padding_between_members(is_streamed, is_zip64):
    build = partial(build_zip_with_gap, is_streamed=is_streamed, is_zip64=is_zip64)
    for padding in (b"", bytes(4000)):
        assert read_archive(build(padding) + padding) == {"a": VALID, "b": VALID}
    assert read_archive(build(build_zip({"c": ALTERED})[:-22])) == {"m": UNREADABLE}


@pytest.mark.parametrize("suffix", [ALTERED, build_zip({"b": ALTERED})[:-60]], ids=["JSON", "zip"])
def test_data_after_a_zip_fails(suffix):
    assert read_archive(build_zip({"a": VALID}) + suffix) == {"m": UNREADABLE}
