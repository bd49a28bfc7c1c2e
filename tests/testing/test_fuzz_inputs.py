"""Coverage of the input generators, and results of the shrinker."""

import re
import subprocess
import sys

import pytest
from hypothesis import given

from tests.helpers.support import ROOT
from verifier import InputError
from verifier.core.backends import parse_json
from verifier.core.canonical import FORMS, encode_canonical
from verifier.testing import json_values, spellings
from verifier.testing.fuzzing.cases import INVALID_CASES, build_edge_cases, generate_cases
from verifier.testing.fuzzing.shrinking import MAX_ATTEMPTS, shrink_text
from verifier.testing.strategies import iterate_nodes


@pytest.mark.parametrize("form", FORMS)
def test_valid_cases_encode_and_invalid_cases_are_rejected(form):
    for raw in [*build_edge_cases(form).values(), *generate_cases(1, 50)]:
        assert encode_canonical(parse_json(raw), form)
    for raw in INVALID_CASES.values():
        with pytest.raises(InputError):
            parse_json(raw)


def test_generate_cases_covers_edge_values_and_notations():
    cases = list(generate_cases(1, 150))
    text = b"".join(cases).decode()
    patterns = (r"\\u00[01][A-F]", r"\\ud83d\\ude00", r"\\/", r"\dE\+0\d", r"-0[,\]]", r"\r\n")
    for pattern in (*patterns, "\x7f", "\u2028", "9007199254740993", "18446744073709551616"):
        assert re.search(pattern, text), pattern
    nodes = [entry for raw in cases for entry in iterate_nodes(parse_json(raw).value)]
    assert max(len(path) for path, _ in nodes) > 150
    assert {1e-4, 1e-7, 1e16, 1e21} <= {node for _, node in nodes if isinstance(node, float)}
    assert any(
        isinstance(node, dict) and {"\uffff", "\U00010000"} <= node.keys() for _, node in nodes
    )


def shrink_valid_json(text, predicate):
    def reproduces_failure(candidate):
        try:
            parse_json(candidate.encode())
        except InputError:
            return False
        return predicate(candidate)

    return shrink_text(text, reproduces_failure)


@pytest.mark.parametrize(
    ("text", "substring", "expected"),
    [
        ('[1, {"a": ["x", "y\\u00E9z"], "b": 2}]', "\\u00E9", '"\\u00E9"'),
        ('{"a": 1, "b],\\"\\uD83D\\uDE00": [2]}', "\\uD83D", '"\\uD83D\\uDE00"'),
        ("[true, [-12.50E+03], null]", "E+", "0E+0"),
        ("[" * 150 + "[7]" + "]" * 150, "[[[", "[[[]]]"),
    ],
)
def test_shrink_text_preserves_failing_notation(text, substring, expected):
    assert shrink_valid_json(text, lambda candidate: substring in candidate) == expected


@given(json_values().flatmap(spellings))
def test_shrink_text_reaches_one_character_if_every_input_fails(raw):
    assert len(shrink_valid_json(raw.decode(), lambda candidate: True)) == 1


def test_shrink_text_stops_at_max_attempts():
    attempts = []
    text = str(list(range(1000)))
    assert shrink_text(text, attempts.append) == text
    assert len(attempts) == MAX_ATTEMPTS


def test_million_values_tool_finds_no_difference():
    arguments = [sys.executable, ROOT / "tools/million_values.py", "--count", "500"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert re.match(r"500 distinct values .* 0 differences", result.stdout)
