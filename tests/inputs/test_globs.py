"""The `--include` and `--exclude` globs in directories and archives."""

import gzip
import os
from random import Random
from unicodedata import normalize

import pytest
from pathspec import GitIgnoreSpec

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.inputs import (
    ALTERED,
    ARCHIVE_BUILDERS,
    HASH_MISMATCH,
    SKIPPED,
    VALID,
    VERIFIED,
    read_archive,
    read_directory,
    write_tree,
)
from verifier.inputs.globs import Globs


@pytest.mark.parametrize(
    ("options", "expected_names"),
    [
        ("--exclude b.json", "a.json sub/a.json sub/deep/c.jsonl"),
        ("--exclude a.json --exclude *.jsonl", "sub/b.json"),
        ("--exclude /a.json", "sub/a.json sub/b.json sub/deep/c.jsonl"),
        ("--exclude ./a.json", "sub/a.json sub/b.json sub/deep/c.jsonl"),
        ("--exclude sub", "a.json"),
        ("--exclude deep/", "a.json sub/a.json sub/b.json"),
        ("--exclude sub/**/", "a.json sub/a.json sub/b.json"),
        ("--exclude *.json --exclude !b.json", "sub/b.json sub/deep/c.jsonl"),
        ("--exclude *.json --exclude !sub/b.json", "sub/b.json sub/deep/c.jsonl"),
        ("--exclude *.json --exclude !./a.json", "a.json sub/deep/c.jsonl"),
        ("--exclude sub/** --exclude !sub/b.json", "a.json sub/b.json"),
        ("--exclude * --exclude !*/ --exclude !b.json --exclude !m.tar", "sub/b.json"),
        ("--include *.jsonl", "sub/deep/c.jsonl"),
        ("--include sub/*.json", "sub/a.json sub/b.json"),
        ("--include **/deep/**", "sub/deep/c.jsonl"),
        ("--include sub --exclude a.json", "sub/b.json sub/deep/c.jsonl"),
    ],
)
@pytest.mark.parametrize("prefix", ["m/", "m.tar!/"])
def test_globs_select_files_and_members(run_verify, prefix, options, expected_names):
    files = dict.fromkeys(["a.json", "sub/a.json", "sub/b.json", "sub/deep/c.jsonl"], VALID)
    write_tree({f"m/{name}": VALID for name in files} | {"m.tar": build_tar(files)})
    results = run_verify(prefix.rstrip("!/"), *options.split())
    assert [name for name in results if results[name] == VERIFIED] == [
        prefix + name for name in expected_names.split()
    ]
    assert SKIPPED in results.values()


@pytest.mark.parametrize("argument", ["m", "m/old/a.json"])
@pytest.mark.parametrize(
    ("directory", "path_prefix", "glob", "is_skipped"),
    [
        ("parent", "{root}/parent/", "parent", False),
        ("parent", "{root}/parent/", "**/parent/**", False),
        ("parent", "../parent/", "parent", False),
        ("sibling", "../parent/", "parent", False),
        ("sibling", "{root}/parent/", "parent", False),
        ("sibling", "{root}/parent/", "/{top}", False),
        (".", "parent/", "parent", True),
        ("parent", "{root}/parent/", "m/old", True),
        ("parent", "{root}/parent/", "{root}/parent/m/old", True),
        ("sibling", "{root}/parent/", "{root}/**/old", True),
        ("sibling", "../parent/", "../parent/m/old", True),
        ("sibling", "../parent/", "a.json", True),
    ],
)
def test_exclude_ignores_ancestors_of_the_input_and_working_directory(
    run_verify, tmp_path, argument, directory, path_prefix, glob, is_skipped
):
    write_tree({"parent/m/old/a.json": ALTERED, "sibling/other": VALID})
    os.chdir(directory)
    path_prefix, glob = (
        text.format(root=tmp_path, top=tmp_path.parts[1]) for text in (path_prefix, glob)
    )
    results = run_verify(path_prefix + argument, "-", "--exclude", glob, stdin=VALID)
    assert set(results.values()) == {VERIFIED, SKIPPED if is_skipped else HASH_MISMATCH}


@pytest.mark.parametrize(
    ("argument", "options", "is_skipped"),
    [
        ("../m", "--exclude */*.json", False),
        ("../m", "--exclude /m", False),
        ("../m/a.json", "--exclude /a.json", False),
        ("../m", "--include *.json --include !m/a.json", False),
        ("../m", "--exclude *.json --exclude !m/a.json", False),
        ("../m", "--include m/*.json", False),
        ("../m", "--exclude m/", True),
        ("../m", "--exclude **/m/a.json", True),
        ("../m", "--exclude /a.json", True),
    ],
)
def test_glob_is_not_anchored_at_a_directory_that_is_not_an_argument(
    run_verify, argument, options, is_skipped
):
    write_tree({"m/a.json": ALTERED, "sibling/other": VALID})
    os.chdir("sibling")
    results = run_verify(argument, "-", *options.split(), stdin=VALID)
    assert set(results.values()) == {VERIFIED, SKIPPED if is_skipped else HASH_MISMATCH}


@pytest.mark.parametrize(
    ("argument", "globs", "expected_names"),
    [
        ("m/sub/x.json", "m/**", "a.json b.json"),
        ("m", "m/sub/*.json", "a.json b.json"),
        ("m", "sub/*.json", "a.json b.json"),
        (".", "m/sub/*.json", "a.json b.json"),
        ("m/sub/x.json", "m/** !b.json", "a.json"),
        ("m/sub/x.json", "!b.json m/**", "a.json b.json"),
        ("m/sub/x.json", "other/** b.json", "b.json"),
        ("m/sub/x.json", "a.json b.json !x.json", "a.json b.json"),
    ],
)
def test_glob_that_includes_an_archive_includes_its_members(
    run_verify, argument, globs, expected_names
):
    write_tree({"m/sub/x.json": build_tar({"a.json": ALTERED, "b.json": ALTERED})})
    results = run_verify(argument, *(f"--include={glob}" for glob in globs.split()))
    failed = [name for name in results if results[name] == HASH_MISMATCH]
    assert failed == [f"m/sub/x.json!/{name}" for name in expected_names.split()]


def test_glob_that_includes_a_nested_archive_includes_its_members():
    inner = build_zip({"a.json": ALTERED})
    raw = build_tar({"sub/x.zip": inner, "y.zip": inner})
    assert read_archive(raw, include=["sub/*"]) == {"sub/x.zip!/a.json": ALTERED, "y.zip": SKIPPED}


@pytest.mark.parametrize(
    ("globs", "expected_members"),
    [
        ("*.json", "a.json sub/b.json"),
        ("*.json !a.json", "sub/b.json"),
        ("sub/", "sub/b.json"),
        ("d/**/b.json", "sub/b.json"),
        ("*.json !x.*", ""),
        ("/a.json sub/*.json", ""),
    ],
)
@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_include_treats_a_discovered_archive_as_a_directory(kind, globs, expected_members):
    members = dict.fromkeys(["a.json", "sub/b.json", "c.jsonl"], ALTERED)
    files = {f"d/x.{kind}": ARCHIVE_BUILDERS[kind](members), "d/y.jsonl.gz": gzip.compress(ALTERED)}
    results = read_directory(files, include=globs.split())
    assert results == read_archive(build_tar(files), include=globs.split())
    assert results["d/y.jsonl.gz"] == SKIPPED
    assert [name for name in results if results[name] != SKIPPED] == [
        f"d/x.{kind}!/{member}" for member in expected_members.split()
    ]


@pytest.mark.parametrize("argument", [".", "a.json m.json"])
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_globs_apply_in_an_archive_with_a_json_name(run_verify, argument, jobs):
    write_tree({"a.json": VALID, "m.json": build_tar({"b.json": VALID, "vendor/c.json": ALTERED})})
    results = run_verify(*argument.split(), "--exclude", "vendor", "--jobs", jobs)
    assert results == {
        "a.json": VERIFIED,
        "m.json!/b.json": VERIFIED,
        "m.json!/vendor/c.json": SKIPPED,
    }


def test_only_exclude_applies_to_a_file_argument(run_verify):
    write_tree({"a.json": VALID, "package.json": b"{}"})
    results = run_verify("a.json", "package.json", "--include", "*.txt", "--exclude", "package*")
    assert results == {"a.json": VERIFIED, "package.json": SKIPPED}


@pytest.mark.parametrize("glob_form", ["NFC", "NFD"])
@pytest.mark.parametrize("name_form", ["NFC", "NFD"])
def test_glob_ignores_unicode_normalization(glob_form, name_form):
    files = {normalize(name_form, "é/é.json"): VALID}
    include = [normalize(glob_form, "é/?.json")]
    assert read_directory(files, include=include) == files
    assert read_archive(build_zip(files), include=include) == files


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("glob", ["[[a].json", "[a&&b].json", "[a||b].json", "[a~~b].json"])
def test_glob_with_regex_set_operator_matches_without_warning(glob):
    files = {"a.json": VALID, "c.json": VALID}
    assert read_directory(files, exclude=[glob]) == {"a.json": SKIPPED, "c.json": VALID}


@pytest.mark.parametrize("glob", ["*" * 60 + "b.json", "*a" * 30 + "*b.json", "*?[a]" * 30 + "*b*"])
def test_glob_with_many_stars_does_not_backtrack_exponentially(glob):
    matched, unmatched = "a" * 100 + "b.json", "a" * 100 + ".json"
    results = read_directory({matched: VALID, unmatched: VALID}, exclude=[glob])
    assert results == {matched: SKIPPED, unmatched: VALID}


def test_glob_with_several_stars_matches_as_pathspec_does():
    random = Random(1)
    for _ in range(300):
        glob = "".join(random.choices(["*", "*", "a", "ab", "?", "[ab]", "/a", r"\*"], k=5))
        globs, spec = Globs([glob], is_exclude=True), GitIgnoreSpec.from_lines([glob])
        for _ in range(20):
            path = "".join(random.choices(["a", "b", "ab", "a/a", "*"], k=4))
            assert globs.match("", path).is_positive == spec.match_file(path), (glob, path)


@pytest.mark.parametrize("prefix", ["**/a/" * 30, "/a/**" * 30 + "/", "**/*[!x]/*/" * 30])
def test_glob_with_many_double_stars_does_not_backtrack_exponentially(prefix):
    globs = Globs([f"{prefix}b.json"], is_exclude=True)
    paths = "a/" * 200 + "b.json", "a/" * 200 + "c.json"
    assert [globs.match("", path).is_positive for path in paths] == [True, False]


def test_glob_with_several_double_stars_matches_as_pathspec_does():
    random = Random(1)
    for _ in range(300):
        segments = random.choices(["**", "**", "a", "a", "ab", "a*", "*", "[]a]", r"\[a]"], k=5)
        glob = "/".join([*segments, random.choice(["a", "b", "a/"])])
        globs, spec = Globs([glob], is_exclude=True), GitIgnoreSpec.from_lines([glob])
        for _ in range(30):
            path = "/".join(random.choices(["a", "a", "ab", "b", "[a]"], k=random.randint(3, 9)))
            assert globs.match("", path).is_positive == spec.match_file(path), (glob, path)


@pytest.mark.parametrize("glob", ["a[!x]b.json", "a[+-9]b.json", "*[!]]*b.json"])
def test_set_does_not_match_a_slash(glob):
    files = {"a.b.json": VALID, "a/b.json": VALID}
    assert read_directory(files, exclude=[glob]) == {"a.b.json": SKIPPED, "a/b.json": VALID}
