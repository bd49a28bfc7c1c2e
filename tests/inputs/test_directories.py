"""Directory traversal: order, links, special files and unreadable entries."""

import errno
import os
from pathlib import Path

import pytest

from tests.helpers.inputs import (
    ALTERED,
    HASH_MISMATCH,
    UNREADABLE,
    VALID,
    VERIFIED,
    write_tree,
)
from tests.helpers.support import write_document


@pytest.mark.parametrize("path_prefix", ["m", "m/", "m//"])
def test_directory_is_read_in_name_order(run_verify, path_prefix):
    write_tree({f"m/{name}": VALID for name in ("b.json", "a/z.json", "c/a.json", "B.json")})
    assert list(run_verify(path_prefix)) == ["m/B.json", "m/a/z.json", "m/b.json", "m/c/a.json"]


def test_directory_too_deep_to_open_fails_despite_include(run_verify, tmp_path):
    write_document(Path("a.json"), VALID)
    for _ in range(20):
        os.mkdir("d" * 250)
        os.chdir("d" * 250)
    write_document(Path("b.json"), ALTERED)
    os.chdir(tmp_path)
    assert list(run_verify(".", "--include", "*.json").values()) == [VERIFIED, UNREADABLE]


def test_links_are_followed_and_loops_and_special_files_fail(run_verify):
    write_tree({"m/z.json": VALID, "outside/b.json": ALTERED})
    links = {"file.json": "z.json", "directory": "../outside", "loop": ".", "self": "self"}
    for name, target in (links | {"dangling": "missing", "device.json": os.devnull}).items():
        os.symlink(target, f"m/{name}")
    os.mkfifo("m/pipe.json")
    unreadable_names = ("m/dangling", "m/device.json", "m/loop", "m/pipe.json", "m/self")
    assert run_verify("m") == dict.fromkeys(unreadable_names, UNREADABLE) | {
        "m/file.json": VERIFIED,
        "m/directory/b.json": HASH_MISMATCH,
        "m/z.json": VERIFIED,
    }
    exclude_options = [argument for name in unreadable_names for argument in ("--exclude", name)]
    assert UNREADABLE not in run_verify("m", *exclude_options).values()


def test_exponentially_many_link_paths_fail(run_verify):
    write_document(Path("30/a.json"), b"")
    for level in range(30):
        os.mkdir(str(level))
        for name in "ab":
            os.symlink(f"../{level + 1}", f"{level}/{name}")
    results = run_verify("0")
    assert UNREADABLE in results.values()
    assert len(results) < 1000


@pytest.mark.parametrize("name", ["m/locked.json", "m/locked.txt", "m/locked"])
def test_permission_error_fails(run_verify, monkeypatch, name):
    write_tree({"m/locked/a.json" if name == "m/locked" else name: VALID, "m/z.json": VALID})

    def deny_access(function):
        def call_unless_denied(path, *arguments, **options):
            if str(path).rstrip("/") == name:
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *arguments, **options)

        return call_unless_denied

    # File modes do not stop root, which CI often runs as.
    for target, function in (
        ("builtins.open", open),
        ("os.open", os.open),
        ("os.scandir", os.scandir),
    ):
        monkeypatch.setattr(target, deny_access(function))
    assert run_verify("m") == {name: UNREADABLE, "m/z.json": VERIFIED}
