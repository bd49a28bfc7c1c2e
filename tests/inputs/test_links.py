"""Symbolic and hard links in archives."""

import gzip
import os
import random
from pathlib import Path

import pytest

from tests.helpers.archives import HardLink, build_tar, build_zip
from tests.helpers.inputs import (
    ALTERED,
    PNG,
    SKIPPED,
    SUFFIX,
    UNREADABLE,
    VALID,
    read_archive,
    read_directory,
)
from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document
from verifier.inputs import expansion


@pytest.mark.parametrize("build", [build_tar, build_zip])
@pytest.mark.parametrize("target", ["../a.json", "{directory}/a.json", "/a.json", "d/../../a.json"])
def test_link_is_never_resolved_outside_the_archive(build, target):
    write_document(Path("a.json"), VALID)
    raw = build({"a.json": VALID, "d/x": PNG, "b": target.format(directory=os.getcwd())})
    assert read_archive(raw) == {"a.json": VALID, "d/x": SKIPPED, "b": UNREADABLE}


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([("b", HardLink("./a")), ("a", ALTERED)], ALTERED),
        ([("a", ALTERED), ("b", HardLink("a")), ("a", VALID)], ALTERED),
        ([("a", ALTERED), ("b", "a"), ("a", VALID)], VALID),
        ([("b", ALTERED), ("b", HardLink("b"))], ALTERED),
        ([("a", ALTERED), ("c", "a"), ("b", HardLink("c"))], ALTERED),
        ([("b", HardLink("c")), ("c", HardLink("b"))], UNREADABLE),
        ([("b", HardLink("missing"))], UNREADABLE),
        ([("d/x", VALID), ("b", "d"), ("b/a", VALID)], UNREADABLE),
        ([("d/x", VALID), ("b/a", VALID), ("b", "d")], UNREADABLE),
    ],
    ids=[
        "hard link before target",
        "hard link to replaced file",
        "symlink to replaced file",
        "hard link to itself",
        "hard link to symlink",
        "loop",
        "missing target",
        "link then directory",
        "directory then link",
    ],
)
def test_link_has_the_content_that_extraction_gives_it(members, expected):
    assert read_archive(build_tar(members))["b"] == expected


def test_zip_link_whose_target_is_a_document_is_read():
    content = '{"bundle_type": "x"}'
    results = read_directory({"x.zip": build_zip({"a": content})})
    assert results == {"x.zip!/a": content.encode()}


def test_nested_tar_is_copied_up_to_the_replay_limit(monkeypatch):
    files = {"a.json": VALID, "b.json": "a.json"}
    raw = build_zip({"x": gzip.compress(build_tar(files))})
    assert read_archive(raw) == {"x!/a.json": VALID, "x!/b.json": VALID}
    monkeypatch.setattr(expansion, "MAX_REPLAY_BYTES", 100)
    assert read_archive(raw) == {"x!/a.json": VALID, "x": UNREADABLE}
    assert read_archive(build_tar(files)) == dict.fromkeys(files, VALID)


@pytest.mark.parametrize("build", [build_tar, build_zip])
def test_directory_link_is_checked_against_its_address(cli, build):
    raw = build({f"pith/{SUFFIX}": "../d", "d/bundle.json": VALID})
    outcome = cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=raw)
    assert outcome.status == 1
    assert "corpus.wrong-address" in outcome.out


def generate_tree(rng):
    """Return files and links under random paths; no link leaves the tree."""
    directories = ["", "d/", "d/e/", "é/"]
    files = {f"{directory}keep.json": VALID for directory in directories}
    contents = [VALID, ALTERED, PNG, b"", gzip.compress(ALTERED), build_zip({"a.json": ALTERED})]
    names = ["a.json", "b", "c.json.sha256", "f.zip"]
    paths = rng.sample([directory + name for directory in directories for name in names], 8)
    for path in paths[:4]:
        files[path] = rng.choice(contents)
    for path in paths[4:]:
        target = rng.choice([*paths, *directories, "missing", f"{rng.choice(paths)}/keep.json"])
        files[path] = os.path.relpath(f"/{target}", os.path.dirname(f"/{path}"))
    return dict(rng.sample(list(files.items()), len(files)))


@pytest.mark.parametrize("seed", range(60))
def test_directory_tar_and_zip_give_the_same_results(seed):
    rng = random.Random(seed)
    files = generate_tree(rng)
    globs = rng.choice([{}, {}, {"exclude": ["b"]}, {"exclude": ["e/"]}, {"include": ["*.json"]}])
    results = [read_directory(files, **globs)]
    results += [read_archive(build(files), **globs) for build in (build_tar, build_zip)]
    if globs:  # An excluded directory is one skipped entry, but an archive lists its members.
        results = [
            {name: value for name, value in result.items() if value != SKIPPED}
            for result in results
        ]
    assert results[0] == results[1] == results[2]
