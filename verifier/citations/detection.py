"""Detects a ledger from the first bytes of a file.

A damaged page must be detected, so that it fails instead of being skipped.
"""

import json
import re

BANNER = r"(?i:Paper Citation Record[^\w\n]{0,8}LEDGER)"

_START = r"(?m)^[^\w\n\"'`>]{0,80}"
_JSON = r'\s*(?:\{|\[\s*[]["{])'
_FENCED = r"(?ms)^(```|~~~).*?(?:^\1|\Z)"
_INDENTED = r"(?m)^    .*"
_SUMMARY = r"As of [0-9].{0,30}, this Paper Citation Record lists"
_MARKERS = (_SUMMARY, r"measured\s*[0-9]+ of", r"Observation [0-9a-f]{8}-")
_OPENING_LINE_COUNT = 3


def is_ledger(head: bytes) -> bool:
    """Return True if a file that starts with `head` is a ledger page, even a truncated one."""
    text = head.decode(json.detect_encoding(head), "ignore")
    if re.match(_JSON, text) or not ("Citation" in text or "citation" in text.lower()):
        return False
    text = _remove_quoted_blocks(text.replace("\r", "\n").replace("\xa0", " "))
    banner = re.search(rf"{_START}{BANNER}[^\w\n]*$", text)
    if banner is None:
        return all(re.search(_START + marker, text) for marker in _MARKERS[:2])
    rest = text[banner.end() :]
    has_marker = any(re.search(_START + marker, rest) for marker in _MARKERS)
    return has_marker or len(re.findall(r"\S.*", rest)) < _OPENING_LINE_COUNT


def _remove_quoted_blocks(text: str) -> str:
    """Return `text` without fenced blocks, and without indented blocks that prose introduces."""
    if "```" in text or "~~~" in text:
        text = re.sub(_FENCED, "", text)
    if "    " not in text:
        return text
    # A page that was saved with an indent has no unindented sentence before its banner.
    prefix = re.split(BANNER, text, maxsplit=1)[0]
    return re.sub(_INDENTED, "", text) if re.search(r"(?m)^\S.*[.:] *$", prefix) else text
