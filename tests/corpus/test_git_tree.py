"""The files of a git revision: tree objects, paths, links and deleted matches."""

import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from tests.helpers.inputs import VALID
from tests.helpers.repository import GIT
from tests.helpers.support import write_document
from verifier import UsageError
from verifier.common.limits import HEAD_BYTES
from verifier.corpus.baseline_reader import WholeFile
from verifier.corpus.git_index import find_deleted_matches
from verifier.corpus.git_tree import read_revision
from verifier.inputs.directories import MAX_LINK_VISITS
from verifier.inputs.items import SkippedFile
from verifier.inputs.selection import Selection


@pytest.fixture(autouse=True)
def _enter_empty_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)
    subprocess.run(["git", "init", "-q"], check=True)


def write_object(object_type, raw):
    command = ["git", "hash-object", "-w", "--literally", "--stdin", "-t", object_type]
    return subprocess.check_output(command, input=raw).strip()


def read_tree(template):
    """Return the items of a commit whose tree is `template`, with a bundle's object id for `@`."""
    blob_id = bytes.fromhex(write_object("blob", VALID).decode())
    tree_id = write_object("tree", template.replace(b"@", blob_id))
    commit_id = write_object("commit", b"tree %b\n\n" % tree_id)
    return list(read_revision(commit_id.decode(), ["."], Selection()))


@pytest.mark.parametrize("mode", [b"100644", b"100755", b"100664", b"0100644"])
def test_file_modes_of_all_git_versions_are_read(mode):
    (file,) = read_tree(mode + b" a.json\0@")
    assert file.document.raw == VALID


@pytest.mark.parametrize(
    "template",
    [
        pytest.param(b"100649 a.json\0@", id="mode is not octal"),
        pytest.param(b"7" * 30 + b"100644 a.json\0@", id="mode is too large"),
        pytest.param(b"644 a.json\0@", id="mode has no file type"),
        pytest.param(b"100644 a.json\0@100644 b.json\0", id="last entry is truncated"),
        pytest.param(b"40000 directory\0@", id="directory is a blob"),
    ],
)
def test_malformed_tree_raises_usage_error(template):
    with pytest.raises(UsageError, match=r"git tree [0-9a-f]+ is malformed"):
        read_tree(template)


def commit_tree(names, links=None):
    """Commit a bundle at each of `names`, and a link for each name and target of `links`."""
    for name in names:
        write_document(Path(name), VALID)
    for name, target in (links or {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, name)
    subprocess.run([*GIT, "add", "--all"], check=True)
    subprocess.run([*GIT, "-c", "commit.gpgsign=false", "commit", "-qm", "Add"], check=True)


def list_files(path, **globs):
    items = read_revision("HEAD", [path], Selection(**globs))
    return [item.document.name for item in items if isinstance(item, WholeFile)]


def test_each_form_of_a_path_has_its_files():
    commit_tree(["records/b.json", "records/old/c.json"], {"records/a.json": "absent"})
    for path in ("records", "records/", "./records", ".//records"):
        names = [os.path.normpath(name) for name in list_files(path, exclude=["/old"])]
        assert names == ["records/b.json"]
    assert list_files("records", include=["/old/c.json"]) == ["records/old/c.json"]
    assert list_files("records/b.json", include=["*.zip"]) == ["records/b.json"]
    assert list_files("records/b.json/c.json") == []


def test_link_is_followed_as_often_as_in_a_directory():
    links = {f"records/{index}": "../middle" for index in range(MAX_LINK_VISITS + 1)}
    commit_tree(["target/a.json"], links | {"middle/link": "../target"})
    expected = [f"records/{index}/link/a.json" for index in range(MAX_LINK_VISITS)]
    assert list_files("records") == expected


def test_directories_without_nested_links_have_no_visit_limit():
    indexes = range(MAX_LINK_VISITS + 1)
    links = {f"records/{index}/link": "../../target" for index in indexes}
    commit_tree(["target/nested/a.json"], links | {"alias": "records"})
    for path in ("records", "alias"):
        assert list_files(path) == [f"{path}/{index}/link/nested/a.json" for index in indexes]


def test_links_in_different_directories_are_counted_separately():
    indexes = range(MAX_LINK_VISITS + 1)
    links = {f"tree/{index}/link": "../../target" for index in indexes}
    names = ["target/a.json", *(f"tree/{index}/{index}.json" for index in indexes)]
    commit_tree(names, links | {"records/tree": "../tree"})
    assert len(list_files("records")) == 2 * len(indexes)


def test_chain_of_40_links_is_followed():
    commit_tree(["40.json"], {f"{index}.json": f"{index + 1}.json" for index in range(40)})
    assert list_files("0.json") == ["0.json"]


def test_path_is_relative_to_the_working_directory(monkeypatch):
    commit_tree(["records/a.json"])
    monkeypatch.chdir("records")
    assert list_files(".") == ["a.json"]


def test_large_file_is_read_whole():
    write_document(Path("a.json"), b" " * HEAD_BYTES + VALID)
    commit_tree([])
    (document,) = read_revision("HEAD", ["."], Selection())
    assert document.raw.strip() == VALID


@pytest.mark.parametrize("is_in_lfs", [False, True])
def test_file_with_a_json_name_is_never_skipped(is_in_lfs):
    raw, digest = b"text", sha256(b"text").hexdigest()
    if is_in_lfs:
        write_document(Path(".git/lfs/objects", digest[:2], digest[2:4], digest), raw)
        raw = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\n".encode()
    write_document(Path("a.jsonl"), raw)
    commit_tree([])
    (item,) = read_revision("HEAD", ["."], Selection())
    assert not isinstance(item, SkippedFile)


@pytest.mark.parametrize("target", ["/absent", "../..", "link"])
def test_link_that_cannot_be_followed_is_reported(target):
    commit_tree([], {"link": target})
    (report,) = read_revision("HEAD", ["."], Selection())
    assert report.findings[0].code == "input.unreadable"


def test_submodule_is_reported():
    (report,) = read_tree(b"160000 module\0@")
    assert "submodule" in report.findings[0].message


def test_absent_object_raises_usage_error():
    with pytest.raises(UsageError, match="cannot read an object"):
        read_tree(b"100644 a.json\0" + b"\1" * 20)


@pytest.mark.parametrize("revision", ["^HEAD", "--all", "absent"])
def test_unknown_revision_raises_usage_error(revision):
    commit_tree(["a.json"])
    with pytest.raises(UsageError, match="unknown git revision"):
        list(read_revision(revision, ["."], Selection()))


def test_directory_outside_a_repository_raises_usage_error(tmp_path, monkeypatch):
    shutil.rmtree(".git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(UsageError, match="needs a git repository"):
        list_files(".")


@pytest.mark.parametrize(
    ("paths", "expected"),
    [(["a.json"], ["b.json"]), (["1", "2"], ["3"]), (["1"], [])],
)
def test_deleted_matches_are_files_or_directories(paths, expected):
    commit_tree(["a.json", "b.json", "1/c.json", "2/d.json", "3/e.json"])
    os.remove("b.json")
    shutil.rmtree("3")
    assert list(find_deleted_matches("HEAD", paths)) == expected
