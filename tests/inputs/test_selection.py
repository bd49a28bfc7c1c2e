"""Which files in a directory or archive are inputs, and how skipped files are reported."""

import gzip
import json
import os
from pathlib import Path

import pytest

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.inputs import (
    ALTERED,
    ARCHIVE_BUILDERS,
    HASH_MISMATCH,
    PNG,
    SKIPPED,
    SUFFIX,
    UNREADABLE,
    VALID,
    VERIFIED,
    read_archive,
    read_directory,
    write_tree,
)
from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document

TREE = {
    ".well-known/a.json": (VALID, VERIFIED),
    "._a.json": (b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X", SKIPPED),
    "._b.json": (ALTERED, HASH_MISMATCH),
    "A.JSON": (VALID, VERIFIED),
    "README.md": (b'# Records\n\n{"bundle_type": "quoted"}\n', SKIPPED),
    "a.json.bak": (ALTERED, HASH_MISMATCH),
    "a.json.gz": (gzip.compress(VALID), VERIFIED),
    f"{'long/' * 30}é.json": (VALID, VERIFIED),
    "download": (VALID, VERIFIED),
    "download.part": (VALID[:300], "input.truncated"),
    "empty": (b"", SKIPPED),
    "empty.json": (b"", "input.empty"),
    "figure.png": (b"\x89PNG\r\n\x1a\n\xff", SKIPPED),
    "notebook.ipynb": (b'{"cells": [%b]}' % b",".join([b"{}"] * 30_000), SKIPPED),
    "package.json": (b'{"name": "x"}', "input.unknown-kind"),
    "saved.txt": (json.dumps(json.loads(ALTERED), indent=2).encode("utf-16"), HASH_MISMATCH),
}
FILES = {name: content for name, (content, _) in TREE.items()}


def test_directory_file_is_an_input_by_name_or_content(run_verify):
    write_tree(FILES)
    assert run_verify(".") == {name: expected for name, (_, expected) in TREE.items()}


@pytest.mark.parametrize("kind", ARCHIVE_BUILDERS)
def test_archive_is_read_like_a_directory_without_extraction(run_verify, kind):
    write_document(Path("mirror"), ARCHIVE_BUILDERS[kind](FILES))
    assert run_verify("mirror") == {f"mirror!/{name}": result for name, (_, result) in TREE.items()}
    assert os.listdir() == ["mirror"]


def test_file_argument_is_an_input_whatever_its_content(run_verify):
    write_tree({"README.md": b"# Records", ".git/a.json": VALID})
    assert run_verify("README.md", ".git") == {
        "README.md": "input.not-json",
        ".git/a.json": VERIFIED,
    }


def test_text_report_counts_and_lists_skipped_files(run_verify, cli):
    write_tree({"a.json": VALID, "README.md": b"#", "old.zip": build_zip({"a.txt": b"notes"})})
    assert cli("verify", ".", *TEST_KEY_ARGUMENTS).out.endswith("\n2 other files skipped\n")
    out = cli("verify", ".", "a.json", *TEST_KEY_ARGUMENTS, "--list-skipped").out
    assert out.startswith("skipped README.md\nskipped old.zip\n")
    assert "2 documents: 2 verified, 0 unsigned, 0 failed; 2 files skipped" in out


@pytest.mark.parametrize("output_format", ["text", "html"])
def test_report_names_the_first_skipped_files(cli, tmp_path, output_format):
    write_document(tmp_path / "bundle.json", VALID)
    for index in range(7):
        write_document(tmp_path / f"note-{index}.txt", b"text")
    for options, expected_count in (([], 5), (["--list-skipped"], 7)):
        output = cli(
            "verify", tmp_path, *TEST_KEY_ARGUMENTS, f"--format={output_format}", *options
        )[1]
        assert sum(f"note-{index}.txt" in output for index in range(7)) == expected_count
        assert ("names all" in output) == (not options)


def test_git_directory_is_skipped(run_verify):
    write_tree(
        {
            "a.json": VALID,
            ".git/a.json": ALTERED,
            "sub/.git/a.json": ALTERED,
            "tree/.git": b"gitdir: x",
        }
    )
    skipped = dict.fromkeys([".git/", "sub/.git/", "tree/.git"], SKIPPED)
    assert run_verify(".") == {"a.json": VERIFIED} | skipped


def test_git_directory_in_archive_is_skipped(run_verify):
    write_document(
        Path("m"), build_tar({"a.json": VALID, ".git/a.json": ALTERED, "sub/.git": ALTERED})
    )
    results = run_verify("m")
    assert (results.pop("m!/a.json"), results.pop("m!/sub/.git")) == (VERIFIED, HASH_MISMATCH)
    assert list(results.values()) == [SKIPPED]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("sub/.git", ALTERED, ""),
        (".github/x.json", ALTERED, ""),
        ("x.json/x", ALTERED, ""),
        (f"x.pith-verify-{os.getpid()}.partial/x.json", ALTERED, ""),
        ("line\nbreak/x.json", ALTERED, "--include *.json"),
        ("package.json\n", ALTERED, "--exclude package.json"),
        ("sub/report.sarif", ALTERED, "--report sarif=report.sarif"),
        ("x.txt", ALTERED.replace(b"_", b"\\u005F"), ""),
    ],
    ids=[
        *(
            "file named .git",
            "hidden directory",
            "directory named as a file",
            "named as a partial file",
        ),
        *("line break past --include", "line break into --exclude", "named as the report"),
        "markers encoded as escapes",
    ],
)
def test_file_name_does_not_hide_a_document(run_verify, name, content, options):
    write_tree({"a.json": VALID, name: content})
    assert run_verify(".", *options.split()) == {"a.json": VERIFIED, name: HASH_MISMATCH}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((kind, "vendor/../x.json") for kind in ("tar", "zip")),
        ("tar", ".git/../x.json"),
        ("tar", "../x.json"),
        ("tar", "/x.json"),
        ("zip", "x.json/"),
    ],
)
def test_member_name_does_not_hide_a_document(run_verify, kind, name):
    write_document(Path("m"), ARCHIVE_BUILDERS[kind]({"a.json": VALID, name: ALTERED}))
    assert run_verify("m", "--exclude", "vendor") == {
        "m!/a.json": VERIFIED,
        f"m!/{name}": HASH_MISMATCH,
    }


@pytest.mark.parametrize(
    "content",
    [b" " * 70_000 + ALTERED, b'{"padding":"%b",%b' % (b"x" * 70_000, ALTERED[1:])],
    ids=["whitespace", "a long member"],
)
def test_padding_does_not_hide_a_document(run_verify, content):
    write_tree({"a.json": VALID, "b.txt": content})
    assert run_verify(".") == {"a.json": VERIFIED, "b.txt": HASH_MISMATCH}


def test_file_named_like_stdin_is_read_as_a_file(run_verify):
    write_tree({"-": ALTERED})
    assert (
        run_verify(".", stdin=VALID)
        == run_verify("--files-from", "-", stdin=b"-")
        == {"./-": HASH_MISMATCH}
    )


def test_link_with_the_report_name_does_not_hide_its_target(run_verify):
    write_tree({"m/a.json": VALID, "m/b.json": b"{"})
    os.symlink("m/b.json", "report")
    assert run_verify("m", "--report", "json=report")["m/b.json"] == "input.truncated"


def test_file_with_a_name_similar_to_a_partial_file_is_read(run_verify):
    name = f".0.pith-verify-{os.getpid()}.partial"
    write_tree({"a.json": VALID, name: ALTERED})
    assert run_verify(".") == {"a.json": VERIFIED, name: HASH_MISMATCH}


@pytest.mark.parametrize("template", [b"[%b]", b" [\n %b\n]", b"[1, %b]", b'["a", %b]', b"[[%b]]"])
def test_array_is_an_input_under_any_name(template):
    results = read_directory({"x.txt": template % ALTERED})
    assert results
    assert SKIPPED not in results.values()


def test_file_without_documents_is_skipped_as_a_whole():
    source = {"main.tex": b"\\relax", "00README.json": b'{"a": 1}', "a.png": PNG, "x.sty": "/x.sty"}
    files = {
        "paper.pdf": b"%PDF-1.7\n\0\xff",
        "pdf-only.tar.gz": b"%PDF-1.7\n\0\xff",
        "figure.png": PNG,
        "README.md": b'[![badge](x)](y) has "bundle_type": 1',
        "notes.docx": build_zip({"[Content_Types].xml": b"<Types/>", "word/a.png": PNG}),
        "source.tar.gz": gzip.compress(build_tar(source)),
        "single.gz": gzip.compress(b"\\documentclass{article}"),
        "empty.tar": build_tar({}),
        "empty.zip": build_zip({}),
    }
    assert read_directory(files) == dict.fromkeys(files, SKIPPED)


def test_mirror_path_is_an_input_whatever_its_content():
    names = [f"{directory}/{SUFFIX}/{'0' * 64}.gz" for directory in ("history", "evidence")]
    files = dict.fromkeys([*names, f"pith/{SUFFIX}/bundle.json"], gzip.compress(b"<html>"))
    assert read_directory(files) == dict.fromkeys(files, b"<html>")
    nested = read_directory({"x.zip": build_zip(files)}, "n")
    assert nested == {f"x.zip!/{name}": b"<html>" for name in files}


@pytest.mark.parametrize(
    "suffix",
    [
        ".sha256",
        ".sha256.gz",
        ".SHA512",
        ".md5",
        ".sig",
        ".asc",
        ".sigstore.json",
        ":Zone.Identifier",
    ],
)
@pytest.mark.parametrize(
    ("content", "is_skipped"),
    [(b"[ZoneTransfer]\r\n", True), (b'{"a": 1}', True), (ALTERED, False), (b"-" + ALTERED, False)],
    ids=["text", "JSON", "document", "damaged document"],
)
def test_sidecar_is_skipped_unless_it_contains_a_document(suffix, content, is_skipped):
    files = {f"a.json{suffix}": content}
    expected = dict.fromkeys(files, SKIPPED) if is_skipped else files
    assert read_directory(files) == read_archive(build_zip(files)) == expected


def test_partial_file_is_reported_as_skipped():
    name = f".{'0' * 12}.pith-verify-{'a' * 16}.partial"
    files = {name: ALTERED, f"a{name}": ALTERED, f"d/{name}/a.json": ALTERED}
    assert read_directory(files) == read_archive(build_tar(files)) == files | {name: SKIPPED}


def test_document_after_the_size_limit_is_not_skipped(monkeypatch):
    monkeypatch.setattr("verifier.inputs.unpacking.MAX_DOCUMENT_BYTES", 100_000)
    padding = b'{"a": 1}\n' * 30_000
    assert read_directory({"x": padding + ALTERED, "y": padding}) == {"x": UNREADABLE, "y": SKIPPED}


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"# export\n%b\n%b" % (ALTERED, ALTERED)),
        VALID[-300:] + ALTERED[:-10],
        (b"HTTP/2 200\r\n\r\n" + ALTERED).decode().encode("utf-16"),
        b"x" * 200_000 + ALTERED.replace(b"/", b"\\/"),
    ],
    ids=["comment", "chunk", "HTTP headers in UTF-16", "long prefix"],
)
def test_signed_document_after_other_data_fails(content):
    files = {"x": content}
    assert read_directory(files) == read_archive(build_zip(files)) == {"x": UNREADABLE}


def test_text_without_a_signed_document_is_skipped():
    files = {
        "prose": b'See {"bundle_type": "x", "signature_b64": "..."}',
        "unrelated": b'log {"signature_b64": "%b=="}' % (b"A" * 86),
    }
    assert read_directory(files) == dict.fromkeys(files, SKIPPED)


@pytest.mark.parametrize("build", [build_tar, build_zip])
@pytest.mark.parametrize("order", [list, reversed])
def test_discovered_archive_with_a_document_is_read_like_its_directory(build, order):
    files = {
        "a.json": VALID,
        "b.json": b"",
        "c.json": VALID[:10],
        "d.json": b"<html>" * 20_000,
        "e.jsonl.gz": gzip.compress(b'{"a": 1}\n{"a": 2}\n'),
        "link": "missing",
        "notes.txt": b"notes",
    }
    expected = {f"x!/{name}": result for name, result in read_directory(files).items()}
    assert read_directory({"x": build(dict(order(files.items())))}, "n") == expected
    del files["a.json"]
    assert read_directory({"x": build(files)}, "o") == {"x": SKIPPED}
