"""Properties of parsing and of the three forms. HYPOTHESIS_PROFILE=long tries many more cases."""

import json
import re

from hypothesis import example, given
from hypothesis import strategies as st

from verifier import InputError, canonicalize
from verifier.core.backends import parse_json
from verifier.core.canonical import FORMS, encode_canonical
from verifier.core.parser import parse_json_reference
from verifier.testing import json_floats, json_integers, json_keys, json_values, spellings
from verifier.testing.fuzzing.cases import INVALID_CASES, build_edge_cases
from verifier.testing.strategies import iterate_nodes, replace_node

TEXTS = json_values().flatmap(spellings)
FRAGMENTS = [
    *INVALID_CASES.values(),
    b"\\ud800",
    b"\\udc00",
    b"e999",
    b'"a":0,',
    b"\xef\xbb\xbf",
    b"],[",
]


def parse_and_encode(parse, raw):
    try:
        parsed = parse(raw)
        return [encode_canonical(parsed, form) for form in FORMS]
    except InputError as error:
        return error.finding


def describe_exactly(value):
    """Unlike `==`, this distinguishes 1 from 1.0 and true, and 0.0 from -0.0."""
    return {
        path: type(node) if isinstance(node, dict | list) else repr(node)
        for path, node in iterate_nodes(value)
    }


@st.composite
def draw_damaged_text(draw):
    raw = draw(TEXTS | json_values().map(canonicalize))
    start = draw(st.integers(0, len(raw)))
    fragment = draw(st.sampled_from(FRAGMENTS) | st.binary(max_size=3))
    return raw[:start] + fragment + raw[start + draw(st.integers(0, 3)) :]


@given(json_values(), st.data())
def test_parsers_match_the_specified_encoding_for_any_text(value, data):
    raw = data.draw(spellings(value))
    pith_forms = [
        json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=escape).encode()
        for escape in (False, True)
    ]
    expected = [*pith_forms, canonicalize(value, "jcs")]
    assert (
        parse_and_encode(parse_json, raw) == parse_and_encode(parse_json_reference, raw) == expected
    )
    assert [canonicalize(value, form) for form in FORMS] == expected


@given(draw_damaged_text() | st.binary())
def test_parsers_report_the_same_errors(raw):
    assert parse_and_encode(parse_json, raw) == parse_and_encode(parse_json_reference, raw)


def test_parsers_agree_on_the_fixed_cases():
    for raw in [
        *build_edge_cases("pith").values(),
        *build_edge_cases("jcs").values(),
        *INVALID_CASES.values(),
    ]:
        assert parse_and_encode(parse_json, raw) == parse_and_encode(parse_json_reference, raw)


@given(json_values(), st.sampled_from(FORMS))
def test_canonicalize_is_idempotent(value, form):
    canonical = canonicalize(value, form)
    assert encode_canonical(parse_json(canonical), form) == canonical


@given(json_values(), st.sampled_from(["pith", "pith-ascii"]))
def test_pith_forms_are_lossless(value, form):
    assert describe_exactly(json.loads(canonicalize(value, form))) == describe_exactly(value)


@given(json_values(20), st.data())
def test_canonicalize_is_injective(value, data):
    path, _ = data.draw(st.sampled_from(list(iterate_nodes(value))))
    similar_values = st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, "1", "\xe9", "e\u0301"])
    first, second = (
        replace_node(value, path, data.draw(similar_values | json_values(3))) for _ in range(2)
    )
    for form in ("pith", "pith-ascii"):
        same_bytes = canonicalize(first, form) == canonicalize(second, form)
        assert same_bytes == (describe_exactly(first) == describe_exactly(second))


@given(json_values())
def test_pith_ascii_is_pith_escaped_from_del_upwards(value):
    def escape(match):
        units = match[0].encode("utf-16-be").hex(" ", 2).split()
        return "".join(f"\\u{unit}" for unit in units)

    escaped = re.sub("[^\0-~]", escape, canonicalize(value).decode())
    assert canonicalize(value, "pith-ascii").decode() == escaped


def is_listed_as_different(node):
    """The table "Where pith and jcs differ" of docs/canonical-forms.md."""
    if isinstance(node, float):
        return (node.is_integer() and abs(node) < 1e21) or 1e-9 <= abs(node) < 1e-4
    if isinstance(node, dict):
        return sorted(node) != sorted(node, key=lambda key: key.encode("utf-16-be"))
    return isinstance(node, int) and abs(node) > 2**53


@given(json_values())
def test_pith_and_jcs_differ_only_as_documented(value):
    for _, node in iterate_nodes(value):
        if not any(is_listed_as_different(descendant) for _, descendant in iterate_nodes(node)):
            assert canonicalize(node) == canonicalize(node, "jcs")


@given(json_floats() | st.dictionaries(json_keys(), st.none()))
@example({"\uffff": None, "\U00010000": None})
def test_documented_floats_and_keys_always_differ(node):
    assert (canonicalize(node) != canonicalize(node, "jcs")) == is_listed_as_different(node)


@given(json_integers())
def test_integer_is_exact_in_pith_and_a_double_in_jcs(number):
    assert canonicalize(number) == str(number).encode()
    assert canonicalize(number, "jcs") == canonicalize(float(number), "jcs")
