"""Excerpts of long lists of findings and of long values."""

import json
from collections.abc import Sequence
from typing import NamedTuple, get_args

from verifier.common.codes import CODES, Code, Severity
from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.text import format_count, format_value, truncate_text
from verifier.core.parser import Json
from verifier.render.wording import ALWAYS_SHOWN_CODES

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_MAX_CONTEXT_LENGTH = 60


class FindingGroup(NamedTuple):
    """The first findings with one code and severity."""

    findings: list[Finding]
    omitted_count: int
    definition: Code


class Excerpt(NamedTuple):
    """The part of a value that differs from another value, with its context."""

    before: str
    differing: str
    after: str


def build_finding_groups(findings: Sequence[Finding], limit: int) -> list[FindingGroup]:
    """Return `findings` in groups of at most `limit`: diagnoses, then by severity, in order."""
    groups = []
    for severity in SEVERITIES:
        matching = (finding for finding in findings if finding.severity == severity)
        for code, group in group_findings_by_code(matching).items():
            shown = group if code in ALWAYS_SHOWN_CODES else group[:limit]
            groups.append(FindingGroup(shown, len(group) - len(shown), CODES[code]))
    return sorted(groups, key=lambda group: not group.findings[0].code.startswith("diagnosis."))


def build_excerpts(left: Json, right: Json) -> list[Excerpt]:
    """Return `left` and `right` as JSON. Long strings are truncated around the differing words."""
    if not (isinstance(left, str) and isinstance(right, str)):
        return [Excerpt("", format_value(value), _format_length(value)) for value in (left, right)]
    texts = [json.dumps(text, ensure_ascii=False) for text in (left, right)]
    prefix = _find_common_prefix(*texts)
    tails = [text[len(prefix) :] for text in texts]
    suffix = _find_common_prefix(*(tail[::-1] for tail in tails))[::-1]
    before = prefix if len(prefix) <= _MAX_CONTEXT_LENGTH else f"...{prefix[-_MAX_CONTEXT_LENGTH:]}"
    after = truncate_text(suffix, _MAX_CONTEXT_LENGTH)
    return [Excerpt(before, truncate_text(tail.removesuffix(suffix)), after) for tail in tails]


def _find_common_prefix(left: str, right: str) -> str:
    """Return the common prefix up to a word boundary, unless the last word is too long to show."""
    pairs = enumerate(zip(left, right, strict=False))
    length = next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))
    boundary = left.rfind(" ", 0, length) + 1
    return left[: boundary if length - boundary <= _MAX_CONTEXT_LENGTH else length]


def _format_length(value: Json) -> str:
    return f" ({format_count(len(value), 'item')})" if isinstance(value, list) and value else ""
