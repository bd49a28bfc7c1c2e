"""The canonical forms, their hashes and the `canonicalize` command."""

import datetime
import json
from hashlib import sha256

import pytest

from tests.helpers.support import REAL_BUNDLE, get_shared_path, read_shared_rows, write_document
from verifier import (
    InputError,
    UsageError,
    canonicalize,
    event_content_sha256,
)
from verifier.core.backends import parse_json
from verifier.core.canonical import encode_canonical, is_json_equal
from verifier.core.parser import parse_json_reference

both_parsers = pytest.mark.parametrize("parse", [parse_json, parse_json_reference])


@both_parsers
@pytest.mark.parametrize(
    ("text", "pith", "jcs"),
    [
        ("1.0", "1.0", "1"),
        ("-0.0", "-0.0", "0"),
        ("-0", "0", "0"),
        ("1E2", "100.0", "100"),
        ("1e-7", "1e-07", "1e-7"),
        ("0.00001", "1e-05", "0.00001"),
        ("1e16", "1e+16", "10000000000000000"),
        ("1e-400", "0.0", "0"),
        ("9007199254740993", "9007199254740993", "9007199254740992"),
        ("18446744073709551616", "18446744073709551616", "18446744073709552000"),
        ("[true, 1, 0.5]", "[true,1,0.5]", "[true,1,0.5]"),
        (
            '{"\U0001f600":1,"\ufb33":2}',
            '{"\ufb33":2,"\U0001f600":1}',
            '{"\U0001f600":1,"\ufb33":2}',
        ),
        (r'"\u001f\u007f\u2028\/"', '"\\u001f\x7f\u2028/"', '"\\u001f\x7f\u2028/"'),
    ],
)
def test_encode_canonical_gives_pinned_bytes(parse, text, pith, jcs):
    parsed = parse(text.encode())
    assert encode_canonical(parsed, "pith") == canonicalize(parsed.value) == pith.encode()
    assert encode_canonical(parsed, "jcs") == jcs.encode()


@pytest.mark.parametrize(
    ("value", "expected"),
    [("\x7f", rb'"\u007f"'), ("é\U0001f600", rb'"\u00e9\ud83d\ude00"'), ("a", b'"a"')],
)
def test_ascii_form_escapes_from_del_upwards(value, expected):
    assert canonicalize(value, "pith-ascii") == expected


def make_circular_list():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "value",
    [
        float("nan"),
        {1: 2},
        (1, 2),
        b"x",
        {"a"},
        "\ud800",
        datetime.date.min,
        make_circular_list(),
        [10**4300],
    ],
    ids=lambda value: type(value).__name__,
)
def test_canonicalize_rejects_non_json_values(value):
    with pytest.raises(InputError):
        canonicalize(value)


def test_jcs_rejects_an_integer_too_large_for_a_double():
    with pytest.raises(InputError, match="/a/0"):
        canonicalize({"a": [10**400]}, "jcs")


def test_canonicalize_rejects_an_unknown_form():
    with pytest.raises(UsageError, match="pith-ascii"):
        canonicalize(1, "cbor")


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_command_matches_the_rfc_8785_data(name, cli):
    source = get_shared_path(f"conformance/jcs/input/{name}.json")
    expected = get_shared_path(f"conformance/jcs/output/{name}.json").read_bytes().decode()
    assert cli("canonicalize", source, "--form", "jcs").out == expected
    assert (cli("canonicalize", source).out == expected) == (name not in ("structures", "weird"))


def test_event_hash_omits_the_signature_members(real):
    for event in real["events"]:
        assert event_content_sha256(event) == event["content_sha256"]


def test_event_hash_matches_real_graph_events():
    rows = read_shared_rows("real/graph-events.jsonl")
    assert len(rows) == 3
    for row in rows:
        assert f"sha256:{event_content_sha256(row['event'])}" == row["event_id"]


def test_command_prints_a_member_or_its_hash(cli, real):
    part = cli("canonicalize", REAL_BUNDLE, "--pointer", "/canonical_record").out
    assert sha256(part.encode()).hexdigest() == real["canonical_sha256"]
    hashed = cli("canonicalize", REAL_BUNDLE, "--pointer", "/canonical_record", "--sha256")
    assert hashed.out == real["canonical_sha256"] + "\n"
    document = json.dumps({"a/b": [0, {"~": 7}]}).encode()
    assert cli("canonicalize", "-", "--pointer", "/a~1b/1/~0", stdin=document).out == "7"


@pytest.mark.parametrize("pointer", ["events", "/events/2", "/events/01", "/nothing", "/a~2"])
def test_command_exits_2_for_an_invalid_pointer(cli, pointer):
    assert cli("canonicalize", REAL_BUNDLE, "--pointer", pointer)[:2] == (2, "")


def test_command_reports_the_finding_code(cli, tmp_path):
    status, out, err = cli("canonicalize", write_document(tmp_path / "a.json", b"[NaN]"))
    assert (status, out) == (1, "")
    assert "input.non-finite" in err
    assert cli("canonicalize", tmp_path / "absent.json").status == 2


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [([1], [1], True), ([1], [2], False), ([1], [1.0], False), ([1], [True], False)],
)
def test_is_json_equal_distinguishes_number_types(first, second, expected):
    assert is_json_equal(first, second) is expected
