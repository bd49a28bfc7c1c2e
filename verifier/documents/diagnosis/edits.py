"""Edits of a JSON value: derive them from a second value, and apply them without mutation."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from verifier.common.text import ABSENT
from verifier.core.canonical import is_json_equal
from verifier.core.parser import Json
from verifier.documents.diagnosis.budget import MEMBER_COST, Budget

type Path = tuple[str | int, ...]

# Each level compares its whole subtree again, so a deeper difference is reported at this depth.
_MAX_PATH_LENGTH = 16


class Edit(NamedTuple):
    """Replaces `present` at `path` with `original`. `ABSENT` makes it an insertion or a removal."""

    path: Path
    original: Json
    present: Json


def get_member(value: Json, *path: str | int) -> Json:
    """Return the member of `value` at `path`, or `ABSENT`."""
    for segment in path:
        if isinstance(value, dict):
            value = value.get(segment, ABSENT)
        elif isinstance(value, list) and isinstance(segment, int) and segment < len(value):
            value = value[segment]
        else:
            return ABSENT
    return value


def derive_edits(path: Path, original: Json, present: Json, budget: Budget) -> Iterator[Edit]:
    """Yield the innermost edits that turn `present`, at `path`, into `original`.

    Raises `BudgetExhaustedError` if `budget` is exhausted.
    """
    budget.charge_cost(MEMBER_COST)
    if isinstance(original, dict | list):
        if is_json_equal(original, present, budget.encode_value):
            return
    elif original == present and (isinstance(original, str) or repr(original) == repr(present)):
        return
    is_comparable = type(original) is type(present) and len(path) < _MAX_PATH_LENGTH
    if is_comparable and isinstance(original, dict):
        for name in original | present:
            members = original.get(name, ABSENT), present.get(name, ABSENT)
            yield from derive_edits((*path, name), *members, budget)
    elif is_comparable and isinstance(original, list) and len(original) == len(present):
        for index, (original_item, present_item) in enumerate(zip(original, present, strict=True)):
            yield from derive_edits((*path, index), original_item, present_item, budget)
    else:
        if original is not ABSENT:
            budget.encode_value(original)  # Bounds the size of the edited document.
        is_array = is_comparable and isinstance(original, list)
        element_edit = _find_element_edit(path, original, present) if is_array else None
        yield element_edit or Edit(path, original, present)


def _find_element_edit(path: Path, original: list[Json], present: list[Json]) -> Edit | None:
    """Return the one insertion or removal that turns the array `present` into `original`."""
    pairs = zip(original, present, strict=False)
    index = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    if len(original) > len(present) and original[index + 1 :] == present[index:]:
        return Edit((*path, index), original[index], ABSENT)
    if len(original) < len(present) and original[index:] == present[index + 1 :]:
        return Edit((*path, index), ABSENT, present[index])
    return None


def apply_edits(value: Json, edits: Sequence[Edit], depth: int = 0) -> Json:
    """Return `value` with `edits`, whose paths start `depth` levels above it and do not overlap.

    Unchanged subtrees are shared with `value`.
    """
    if not edits:
        return value
    if len(edits[0].path) == depth:
        return edits[0].original
    groups: dict[str | int, list[Edit]] = {}
    for edit in edits:
        groups.setdefault(edit.path[depth], []).append(edit)
    result = value.copy()
    # Descending order keeps the remaining indices of an array valid.
    for segment in sorted(groups, reverse=True):
        member = apply_edits(get_member(value, segment), groups[segment], depth + 1)
        if member is ABSENT:
            del result[segment]
        elif isinstance(result, list) and _is_insertion(groups[segment][0], depth):
            result.insert(int(segment), member)
        else:
            result[segment] = member
    return result


def _is_insertion(edit: Edit, depth: int) -> bool:
    return edit.present is ABSENT and len(edit.path) == depth + 1


def has_overlap(first_edits: Iterable[Edit], second_edits: Iterable[Edit]) -> bool:
    """Return True if a path of `first_edits` and one of `second_edits` are equal or nested."""
    first_paths = {edit.path for edit in first_edits}
    ancestors = {path[:length] for path in first_paths for length in range(len(path))}
    return any(
        edit.path in ancestors
        or any(edit.path[:length] in first_paths for length in range(len(edit.path) + 1))
        for edit in second_edits
    )
