"""The deleted paths that a shell glob would have named."""

from fnmatch import fnmatchcase
from random import Random

import pytest

from verifier.inputs.shell_globs import find_deleted_arguments, find_deleted_in_tree

CASES = {
    # name: named paths, omitted files, deleted file, expected in a tree, expected if named together
    "prefix": ("2501 2502", "2401", "2503", True, True),
    "prefix within a number": ("2511 2522", "2401", "2512", True, True),
    "prefix before the named paths": ("2511 2522", "2401", "2501", True, True),
    "other prefix": ("2501 2502", "2401", "2402", False, False),
    "other prefix, equal suffix": ("2025-a 2025-b", "2024-b", "2024-a", False, False),
    "other directory, equal name": ("2025/a 2025/b", "2024/b", "2024/a", False, False),
    "last directory": ("2025/a 2025/b", "", "2024/a", True, True),
    "suffix": ("a-v1 b-v1", "a-v2", "c-v1", True, True),
    "other suffix": ("a-v1 b-v1", "a-v2", "c-v2", False, False),
    "two globs": ("a1 a2 c1 c2", "b1", "c3", True, True),
    "two directories": ("a/241 b/242", "c/251", "a/252", True, True),
    "directory and a file": ("a/241 a/242 243", "c/251", "a/252", True, True),
    "two globs, first match": ("a1 a2 c11 c22", "b1", "c01", True, True),
    "two globs, middle match": ("a1 a2 c11 c33", "b1 c4/1", "c22", True, True),
    "two globs, last match": ("a11 a22 c1 c2", "b1", "a33", True, True),
    "three globs, first match": ("1111 2511 2522 3111", "2401", "2501", True, True),
    "three globs, middle match": ("1111 2511 2522 3111", "2401", "2515", True, True),
    "three globs, last match": ("1111 2511 2522 3111", "2401", "2533", True, True),
    "globs at two depths": (
        "1111 2/1 2/2 2/3 2/4 2/5 2511 2522 3111",
        "2401 2/6",
        "2533",
        True,
        True,
    ),
    "one match of three globs, before it": ("1-x 3-b 5-y", "2-x 4-y", "3-a", True, True),
    "one match of three globs, after it": ("1-x 3-b 5-y", "2-x 4-y", "3-c", True, True),
    "last match, before it": ("2025-b 2027-a", "2024-b", "2025-a", True, True),
    "last match, after it": ("2023-b 2025-a", "2024-a", "2025-b", True, True),
    "similar number": ("2501.00002", "2501.00013", "2501.00001", False, True),
    "similar name": ("2501.00002.json", "2501.00013.json", "2501.00001.json", False, True),
    "two globs at two depths": ("a1 a2 a2/x/1 a2/x/2", "b a2/x/y", "a3", True, True),
    "omitted neighbor": ("a", "b", "c", False, False),
    "omitted hidden file": ("a b", ".c", "d", True, True),
    "omitted file in a subdirectory": ("a b", "c/a", "d", True, True),
    "omitted file elsewhere": ("b/1 b/2", "a/1 c/1", "b/3", True, True),
    "hidden": ("a b", "", ".c", False, True),
    "hidden prefix": (".a .b", "c", ".c", True, True),
    "other extension": ("a.json b.json", "", "c.zip", False, True),
    "two extensions": ("a.json b.zip c.json", "d.txt", "e.zip", True, True),
    "two names": ("1/a.x 1/b.x 3/a.x 3/b.x", "1/c.x 3/c.x", "2/a.x", True, True),
    "two wildcards": ("a/1 a/2 b/3 b/4", "", "c/5", True, True),
    "sibling directory": ("a/1 a/2", "", "b/3", False, True),
    "sibling of one file": ("a/1", "", "b/2", False, True),
    "subdirectory": ("a/1 a/2", "", "a/b/3", False, True),
    "recursive": ("a/1 a/b/2", "", "a/b/c/3", True, True),
    "recursive with omitted file": ("a/1 a/b/2", "a/b/e/4", "a/b/c/3", False, False),
    "recursive with hidden directory": ("a/1 a/b/2", "a/.d/4", "a/b/c/3", True, True),
    "recursive with another name": ("a/1 a/b/1", "", "a/b/c/3", False, True),
    "other tree": ("a/1 a/b/2", "", "c/d/e/3", False, False),
}


def make_paths(names):
    return [f"/data/{name}" for name in names.split()]


@pytest.mark.parametrize("case", CASES)
def test_deleted_path_belongs_to_the_run(case):
    named, omitted, deleted = map(make_paths, CASES[case][:3])

    def is_present(path):
        return any(existing.startswith(path) for existing in named + omitted)

    actual = (
        list(find_deleted_in_tree(named, deleted, named + omitted + deleted, is_present)),
        list(find_deleted_arguments(named, deleted, omitted + deleted, is_present)),
    )
    assert actual == tuple(deleted * is_expected for is_expected in CASES[case][3:])


@pytest.mark.parametrize(
    ("named", "omitted", "expected"),
    [
        ("a1/ a2/", "b1/x", "a3"),
        ("a1/ a2/", "a4.json", "a3"),
        ("a1/ a2/", "a4/x", ""),
        ("a1/", "", ""),
        ("a1/ a2/ a3/z/", "", ""),
    ],
)
def test_deleted_directory_is_named_once(named, omitted, expected):
    named, omitted, deleted = map(make_paths, (named, omitted, "a3/x a3/y"))
    files = [f"{directory}x" for directory in named] + omitted

    def is_present(path):
        return any(file.startswith(path) for file in files)

    assert list(find_deleted_in_tree(named, deleted, files, is_present)) == make_paths(expected)


def test_glob_with_one_star_and_two_remaining_matches_shows_each_deletion():
    random, checked_count = Random(1), 0
    for _ in range(300):
        files = sorted({f"/{''.join(random.choices('012', k=4))}.json" for _ in range(30)})
        prefix, suffix = ("".join(random.choices("012", k=random.randint(0, 1))) for _ in range(2))
        deleted = random.sample(files, 5)
        matches = {file for file in files if fnmatchcase(file, f"/{prefix}*{suffix}.json")}
        named, existing = matches.difference(deleted), set(files).difference(deleted)
        if len(named) >= 2:
            checked_count += 1
            found = find_deleted_in_tree(named, deleted, files, existing.__contains__)
            assert matches - named <= set(found), (prefix, suffix)
    assert checked_count > 200
