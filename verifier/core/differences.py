"""Find the members in which two JSON values differ."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from verifier.common.text import ABSENT, build_pointer
from verifier.core.parser import Json

# One large object may be compared with many small ones, so the cost must follow the smaller.
_MAX_MEMBER_COUNT_DIFFERENCE = 100
_MAX_LISTED_DIFFERENCES = 10_000


class Difference(NamedTuple):
    """Either value is `ABSENT` where its side has no such member."""

    pointer: str
    first: Json
    second: Json


def find_differences(first: Json, second: Json, start: str = "") -> Iterator[Difference]:
    """Yield the innermost members in which `first` and `second` differ, in key order.

    Pointers begin with `start`. If there are too many, the last difference is of the whole values.
    """
    leaves = _compare_trees(first, second, ())
    for path, first_leaf, second_leaf in islice(leaves, _MAX_LISTED_DIFFERENCES):
        yield Difference(build_pointer(path, start), first_leaf, second_leaf)
    if next(leaves, None):
        yield Difference(start, first, second)


def _compare_trees(
    first: Json, second: Json, path: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Json, Json]]:
    if (
        isinstance(first, dict)
        and isinstance(second, dict)
        and abs(len(first) - len(second)) <= _MAX_MEMBER_COUNT_DIFFERENCE
    ):
        for name in sorted(first.keys() | second.keys()):
            yield from _compare_trees(
                first.get(name, ABSENT), second.get(name, ABSENT), (*path, name)
            )
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, (first_item, second_item) in enumerate(zip(first, second, strict=True)):
            yield from _compare_trees(first_item, second_item, (*path, index))
    # `==` equates 1.0 with 1, and -0.0 with 0.0.
    elif first != second or (not isinstance(first, str) and repr(first) != repr(second)):
        yield path, first, second
