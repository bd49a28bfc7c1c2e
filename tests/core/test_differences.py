"""Differences between JSON values."""

import pytest

from verifier.common.text import ABSENT
from verifier.core.differences import find_differences

LARGE_OBJECT = dict.fromkeys(map(str, range(101)))
CASES = {
    "equal": ({"a": [1, "b", None]}, {"a": [1, "b", None]}, []),
    "nested": ({"a/b": [0, 1]}, {"a/b": [0, 2]}, [("/x/a~1b/1", 1, 2)]),
    "absent": ({"b": None}, {"a": 1}, [("/x/a", ABSENT, 1), ("/x/b", None, ABSENT)]),
    "array length": ([1], [1, 2], [("/x", [1], [1, 2])]),
    "integer and float": (1, 1.0, [("/x", 1, 1.0)]),
    "integer and boolean": (1, True, [("/x", 1, True)]),
    "signed zero": (0.0, -0.0, [("/x", 0.0, -0.0)]),
    "member count": ({}, LARGE_OBJECT, [("/x", {}, LARGE_OBJECT)]),
}


@pytest.mark.parametrize(("first", "second", "expected"), CASES.values(), ids=CASES)
def test_find_differences_yields_the_innermost_members(first, second, expected):
    assert list(find_differences(first, second, "/x")) == expected


def test_find_differences_ends_with_the_whole_values_above_the_limit(monkeypatch):
    monkeypatch.setattr("verifier.core.differences._MAX_LISTED_DIFFERENCES", 1)
    assert list(find_differences([1, 2], [3, 2])) == [("/0", 1, 3)]
    assert list(find_differences([1, 2], [3, 4])) == [("/0", 1, 3), ("", [1, 2], [3, 4])]
