"""The list files of `--files-from`."""

from pathlib import Path

import pytest

from tests.helpers.inputs import (
    ALTERED,
    HASH_MISMATCH,
    UNREADABLE,
    VALID,
    VERIFIED,
    summarize_entry,
    write_tree,
)
from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document
from verifier import UsageError
from verifier.common.limits import HEAD_BYTES
from verifier.inputs.path_lists import InputPaths


@pytest.mark.parametrize("source", ["list", "-"])
@pytest.mark.parametrize(
    "path_list",
    [
        "é b.json\nsub\n".encode(),
        "\r\né b.json\r\n\r\nsub".encode("utf-8-sig"),
        "é b.json\r\nsub\r\n".encode("utf-16"),
        "é b.json\0sub\0".encode(),
    ],
    ids=["plain", "BOM and blank lines", "UTF-16", "find -print0"],
)
def test_listed_paths_follow_the_arguments(run_verify, source, path_list):
    write_tree({"z.json": VALID, "é b.json": ALTERED, "sub/c.json": VALID, "list": path_list})
    results = run_verify("--files-from", source, "z.json", stdin=path_list)
    assert list(results.items()) == [
        ("z.json", VERIFIED),
        ("é b.json", HASH_MISMATCH),
        ("sub/c.json", VERIFIED),
    ]


def test_missing_listed_path_exits_2_after_the_other_paths(run_verify, cli):
    write_document(Path("a.json"), VALID)
    outcome = cli(
        "verify",
        "--files-from=-",
        "--format=json",
        *TEST_KEY_ARGUMENTS,
        stdin=b"missing.json\na.json\n",
    )
    assert (outcome.status, outcome.json["summary"]["passed"]) == (2, False)
    assert list(map(summarize_entry, outcome.json["documents"])) == [UNREADABLE, VERIFIED]
    assert "missing.json: no such file" in outcome.err


@pytest.mark.parametrize("name", ["a.json\na.json", "a.json\r", "b"])
def test_nul_terminated_paths_are_not_modified(run_verify, name):
    write_tree({"a.json": VALID, name: ALTERED})
    assert run_verify("--files-from", "-", stdin=f"{name}\0".encode()) == {name: HASH_MISMATCH}


@pytest.mark.parametrize("content", [b"a\nb\n", b"a\rb\r", b"a\r\nb", b"a \nb\t\n", b"a\0b\0"])
def test_path_lists_accumulate(tmp_path, content):
    list_files = [str(write_document(tmp_path / name, content)) for name in ("first", "second")]
    assert list(InputPaths(["x"], list_files)) == ["x", "a", "b", "a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        b"a\0" + b"b" * 2 * HEAD_BYTES,
        b"a\n" * HEAD_BYTES + b"b\0\n",
        "a\nb".encode("utf-16")[:-1],
        "a\n\ud800b".encode("utf-16", "surrogatepass"),
        "a\nb".encode("utf-32")[:-1],
    ],
    ids=[
        *("long entry", "NUL after the head"),
        *("truncated UTF-16", "lone surrogate", "truncated UTF-32"),
    ],
)
def test_malformed_path_list_raises_usage_error(content):
    write_tree({"list": content})
    with pytest.raises(UsageError, match="list of paths"):
        list(InputPaths([], ["list"]))
