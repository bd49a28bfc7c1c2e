"""Describe confirmed repairs as findings. `expected` is the hashed value, `actual` the file's."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from verifier.common.findings import Finding, make_finding
from verifier.common.text import ABSENT, build_pointer, format_count, format_value
from verifier.core.parser import Json
from verifier.documents.diagnosis.edits import Edit
from verifier.documents.diagnosis.guesses import find_code_page
from verifier.documents.diagnosis.search import Repair

_MAX_LISTED_EDITS = 20
_CONTEXT_LENGTH = 40
_MAX_COMMON_PREFIX_LENGTH = 120
_NUMBERS, _TEXT = "diagnosis.reformatted-numbers", "diagnosis.misdecoded-text"


def describe_repairs(repairs: Iterable[Repair]) -> Iterator[Finding]:
    """Yield a finding for each edit in `repairs`, but one for all numbers and one for all text."""
    groups: dict[tuple[str, bool], list[tuple[Edit, Repair]]] = {}
    for repair in repairs:
        for edit in repair.edits:
            groups.setdefault((_classify_edit(edit), repair.is_signed), []).append((edit, repair))
    for (code, _), group in groups.items():
        listed = group[: 1 if code in (_NUMBERS, _TEXT) else _MAX_LISTED_EDITS]
        for index, (edit, repair) in enumerate(listed, 1):
            omitted_count = len(group) - len(listed) if index == len(listed) else 0
            yield _make_edit_finding(code, edit, repair, omitted_count)


def _classify_edit(edit: Edit) -> str:
    """Return the finding code for the change that `edit` reverses."""
    if edit.original is ABSENT:
        return "diagnosis.added-member"
    if edit.present is ABSENT:
        return "diagnosis.removed-member"
    types = {type(edit.original), type(edit.present)}
    if types <= {int, float} and edit.original == edit.present:
        return _NUMBERS
    if (
        types == {str}
        and not edit.present.isascii()
        and find_code_page(edit.original, edit.present)
    ):
        return _TEXT
    return "diagnosis.altered-member"


def _make_edit_finding(code: str, edit: Edit, repair: Repair, omitted_count: int) -> Finding:
    """Return the finding `code` for `edit` of `repair`; `omitted_count` more are not listed."""
    segment = edit.path[-1]
    subject = f"element {segment}" if isinstance(segment, int) else format_value(segment)
    if code == _TEXT:
        change = f"is UTF-8 that was decoded as {find_code_page(edit.original, edit.present)}"
    elif code == _NUMBERS:
        change = "is an equal number that was rewritten in another notation"
    else:
        change = "was " + code.removeprefix("diagnosis.").removesuffix("-member")
    if omitted_count:
        change += f", like {format_count(omitted_count, 'other member')}"
    content = "lacks it" if edit.original is ABSENT else "has the expected value"
    if repair.is_signed:
        evidence = f"the signed {repair.layer} {content}"
    else:
        evidence = f"the hashed {repair.layer} {content}, but no trusted signature covers that hash"
    expected, actual = _trim_common_prefix(edit.original, edit.present)
    message, pointer = f"{subject} {change} ({evidence})", build_pointer(edit.path)
    return make_finding(code, message, pointer, expected=expected, actual=actual)


def _trim_common_prefix(original: Json, present: Json) -> tuple[Json, Json]:
    """Return both values. Long strings start near their first difference, to survive truncation."""
    if isinstance(original, str) and isinstance(present, str):
        ends = range(1, min(len(original), len(present)) + 1)
        length = bisect_left(ends, True, key=lambda end: not present.startswith(original[:end]))
        if length > _MAX_COMMON_PREFIX_LENGTH:
            start = length - _CONTEXT_LENGTH
            return f"...{original[start:]}", f"...{present[start:]}"
    return original, present
