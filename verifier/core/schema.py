"""Validate a value against a packaged JSON Schema, and describe its violations as findings."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from verifier.common.findings import Finding, make_finding
from verifier.common.text import build_pointer
from verifier.core.backends import get_backend, iterate_schema_errors
from verifier.core.parser import Json

WHOLE_BUNDLE = "whole-bundle"
"""The schema `bundle` together with the schemas of its events and state."""
_MAX_ERRORS = 20


def is_schema_valid(name: str, value: Json) -> bool:
    """Return True if the active backend accepts `value` under the schema `name`."""
    return get_backend().is_schema_valid(name, value)


def list_violations(name: str, value: Json, pointer: str) -> list[Finding]:
    """Return the findings for `value`, located at `pointer`, under the schema `name`.

    The list is never empty, so a rejected value is an error even if the validators disagree.
    """
    errors = islice(iterate_schema_errors(name, value), _MAX_ERRORS)
    findings = (finding for error in errors for finding in _describe_error(error, pointer))
    return list(dict.fromkeys(findings)) or [make_malformed_finding(name, pointer)]


def make_malformed_finding(name: str, pointer: str) -> Finding:
    """Return a finding without details for a value at `pointer` that violates the schema `name`."""
    return make_finding("schema.invalid", f"not a well-formed {name}", pointer)


def _describe_error(error: Any, prefix: str) -> Iterator[Finding]:
    pointer = build_pointer(error.absolute_path, prefix)
    keyword, constraint, value = error.validator, error.validator_value, error.instance
    if keyword == "required":
        for name in constraint:
            if name not in value:
                message = f'the member "{name}" is missing'
                yield make_finding("schema.invalid", message, build_pointer([name], pointer))
        return
    if keyword == "type":
        types = constraint if isinstance(constraint, str) else " or ".join(constraint)
        expected = f"of type {types}"
    else:
        title = error.schema.get("title")
        expected = title or f"within the rule {keyword}: {json.dumps(constraint)}"
    yield make_finding("schema.invalid", f"the value must be {expected}", pointer, actual=value)
