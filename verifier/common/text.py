"""Formatting of untrusted values for messages: bounded in length, and escaped for output."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Final

ABSENT: Final[Any] = object()
"""Sentinel for a missing member; `None` is JSON's null."""

_MAX_VALUE_LENGTH = 200
_MAX_CONTAINER_ITEMS = 8
_MAX_POINTER_LENGTH = 2000
# CI runners execute `::command` at the start of a line, and `##[command]` or `##vso[` anywhere.
_CI_COMMAND = re.compile(r"^( *):(?=:)|#(?=#[A-Za-z]{0,16}\[)")


def escape_control_characters(text: str) -> str:
    """Return `text` on one line, with unprintable characters and CI commands escaped."""
    if not text.isprintable():
        text = "".join(
            char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
        )
    if "::" in text or "##" in text:
        text = _CI_COMMAND.sub(lambda match: match[0][:-1] + f"\\x{ord(match[0][-1]):02x}", text)
    return text


def escape_path(path: str) -> str:
    """Return `path` as valid Unicode: bytes that are not UTF-8 become backslash escapes."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()


def truncate_text(text: str, limit: int = _MAX_VALUE_LENGTH) -> str:
    """Return at most `limit` characters of `text`, ending in "..." if it was truncated."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def format_value(value: Any, *, bare: bool = False) -> str:
    """Return the JSON `value` or `ABSENT` as truncated text; a string is unquoted if `bare`."""
    if value is ABSENT:
        return "nothing"
    if isinstance(value, str) and bare and value:
        return truncate_text(value)
    return truncate_text(json.dumps(_truncate_value(value), ensure_ascii=False, sort_keys=True))


def _truncate_value(value: Any, depth: int = 3) -> Any:
    """Return the start of `value` in constant time: many findings may quote one large value."""
    if isinstance(value, str):
        return truncate_text(value)
    if not (value and isinstance(value, dict | list)):
        return value
    if depth == 0:
        return "..."
    head, is_truncated = islice(value, _MAX_CONTAINER_ITEMS), len(value) > _MAX_CONTAINER_ITEMS
    if isinstance(value, list):
        return [_truncate_value(item, depth - 1) for item in head] + ["..."] * is_truncated
    members = {truncate_text(name): _truncate_value(value[name], depth - 1) for name in head}
    return members | ({"...": "..."} if is_truncated else {})


def format_truncated_list(items: Sequence[str], limit: int = 10) -> str:
    """Return the first `limit` of `items`, comma-separated, and the count of the remainder."""
    omitted_count = len(items) - limit
    return ", ".join(items[:limit]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def build_pointer(path: Iterable[str | int], prefix: str = "") -> str:
    """Return the JSON Pointer (RFC 6901) of `path` under `prefix`, truncated to bound reports."""
    pointer = prefix
    for segment in path:
        if len(pointer) > _MAX_POINTER_LENGTH:
            break
        pointer += "/" + truncate_text(str(segment)).replace("~", "~0").replace("/", "~1")
    return pointer
