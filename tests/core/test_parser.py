"""The strict JSON parsers and their encoders."""

import json
import pickle

import pytest

from verifier import (
    InputError,
)
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.accelerated import encode_fast
from verifier.core.backends import parse_json, validate_json_value
from verifier.core.canonical import encode_canonical
from verifier.core.parser import encode_reference, parse_json_reference

both_parsers = pytest.mark.parametrize("parse", [parse_json, parse_json_reference])


@both_parsers
@pytest.mark.parametrize(
    ("raw", "code", "expected_message"),
    [
        (b"", "input.empty", "empty"),
        (b"\xef\xbb\xbf \r\n", "input.empty", "empty"),
        (b'{"title":1,"title":2}', "input.duplicate-key", '"title"'),
        (rb'{"a":{"title":1,"\u0074itle":1}}', "input.duplicate-key", '"title" (at /a)'),
        (b'{"a":0.5,"a":0.5}', "input.duplicate-key", '"a"'),
        (rb'{"\ud800":1,"\ud800":2}', "input.duplicate-key", "ud800"),
        (b"[NaN]", "input.non-finite", "NaN (at /0)"),
        (b"-Infinity", "input.non-finite", "Infinity"),
        (b'{"a":1e400}', "input.non-finite", "too large"),
        (rb'"\ud800"', "input.lone-surrogate", "U+D800"),
        (rb'{"\udc00":1}', "input.lone-surrogate", "U+DC00"),
        (b'"\xed\xa0\x80"', "input.encoding", "byte 1"),
        (b'"caf\xe9 au lait"', "input.encoding", "UTF-8"),
        (b'"caf\xc3', "input.truncated", "cut off"),
        (b'{"a":[1,tr', "input.truncated", "cut off"),
        (b'{"a":"b', "input.truncated", "cut off"),
        (b"<!DOCTYPE html><h1>502</h1>", "input.not-json", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "input.not-json", "Git LFS"),
        (b"{}\n\n x", "input.not-json", "line 3"),
        (b"1,2", "input.not-json", "column 2"),
        (b"1],[2", "input.not-json", "column 2"),
        (b"\x0c1", "input.not-json", "column 1"),
        (b"[" * 201 + b"]" * 201, "input.too-deep", "200"),
        (b"[" * 100_000, "input.too-deep", "200"),
        (b"-" + b"1" * 4301, "input.too-many-digits", "4,300"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_parser_errors_name_the_cause(parse, raw, code, expected_message):
    with pytest.raises(InputError) as raised:
        parse(raw)
    assert raised.value.finding.code == code
    assert expected_message in str(pickle.loads(pickle.dumps(raised.value)))


@both_parsers
@pytest.mark.parametrize(
    "raw", [b"[" * 200 + b"]" * 200, b"[" * 200 + b"1" + b"]" * 200, b"-" + b"9" * 4300], ids=len
)
def test_parser_accepts_input_at_a_limit(parse, raw):
    assert encode_canonical(parse(raw), "pith") == raw


def test_parser_size_limit_is_exact():
    assert parse_json(b"1" + b" " * (MAX_DOCUMENT_BYTES - 1)).value == 1
    with pytest.raises(InputError, match="64 MiB"):
        parse_json(b"1" + b" " * MAX_DOCUMENT_BYTES)


@both_parsers
@pytest.mark.parametrize("raw", [b'{"a":1}', b"[1, 2] "])
def test_parser_rejects_one_byte_over_the_size_limit(parse, raw, monkeypatch):
    for module in ("parser", "accelerated"):
        monkeypatch.setattr(f"verifier.core.{module}.MAX_DOCUMENT_BYTES", len(raw))
    assert parse(raw).value == json.loads(raw)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        parse(raw.replace(b"1", b"11"))


@pytest.mark.parametrize(
    "raw", [b'{"a":1}', b'{"a":0.5}', b' {"a": [1, 0.5]}\n', '["\xe9"]'.encode("utf-16")]
)
def test_parser_selects_the_fast_encoder_for_ordinary_text(raw):
    assert parse_json(raw).encode is validate_json_value(json.loads(raw)).encode is encode_fast


@both_parsers
@pytest.mark.parametrize(
    ("raw", "code"),
    [
        (b'X{"a":1}X', "input.not-json"),
        (b'{"a":NaN}', "input.non-finite"),
        (b'{"a":"\xff"}', "input.encoding"),
        (b"[1,", "input.truncated"),
        (b'"a', "input.truncated"),
        ("[1]".encode("utf-16")[:-1], "input.truncated"),
    ],
)
def test_parser_rejects_invalid_text_on_the_fast_path(parse, raw, code):
    with pytest.raises(InputError) as raised:
        parse(raw)
    assert raised.value.finding.code == code


def test_reference_encoder_rejects_nan():
    with pytest.raises(ValueError, match="Out of range"):
        encode_reference(float("nan"))


@pytest.mark.parametrize(
    "token", ["1e2", "1e3", "1E9", "-0", '"\x7f"', '"/"', '"\u2028"', '"\xe9"']
)
def test_parser_detects_duplicate_keys_despite_short_tokens(token):
    for count in range(1, 9):
        for digit_count in range(1, 12):
            raw = f'{{"a":{"1" * digit_count},"a":[{",".join([token] * count)}]}}'.encode()
            with pytest.raises(InputError, match="duplicate key"):
                parse_json(raw)


def test_fast_encoder_uses_the_shortest_escapes():
    text = "".join(
        chr(code_point) for code_point in range(0x110000) if not 0xD800 <= code_point <= 0xDFFF
    )
    # Seven have an escape of two bytes, and the other 27 controls need six.
    assert len(encode_fast(text)) == len(f'"{text}"'.encode()) + 7 * 1 + 27 * 5


def test_parser_reports_every_proper_prefix_as_truncated():
    raw = rb'{"a": [1, -2.5e+10, 3E-2, true, false, null], "\u00e9\ud83d\ude00\n\\": {"c": "x"}}'
    for length in range(1, len(raw)):
        for ending in (b"", b"\n"):
            with pytest.raises(InputError, match="cut off"):
                parse_json(raw[:length] + ending)


@pytest.mark.parametrize("raw", [b"[1.5.", b"[1e5e", b"[tx", b'["a"e', b"[1,]", b'"\\x', b"{}\f"])
def test_parser_does_not_report_other_syntax_errors_as_truncated(raw):
    with pytest.raises(InputError) as raised:
        parse_json(raw)
    assert raised.value.finding.code == "input.not-json"


@pytest.mark.parametrize(
    ("raw", "code"),
    [
        (b'{"a":[1,[],{},"[,"]}', None),
        (b"[1,2,3,4,5,6]", "input.too-many-values"),
        (b'{"a":1,"b":2,"c":3}', "input.too-many-values"),
        (b'{"a":1,"a":2}', "input.duplicate-key"),
        (b"[1e400]", "input.non-finite"),
        (b"[[1e400],[1]]", "input.non-finite"),
        (b"[1%b]" % (b"0" * 4300), "input.too-many-digits"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_parser_applies_the_same_rules_to_large_text(raw, code, monkeypatch):
    for name, limit in {
        "accelerated._MAX_ORJSON_BYTES": 0,
        "accelerated.MAX_OBJECT_MEMBERS": 2,
        "parser.MAX_OBJECT_MEMBERS": 2,
        "parser._MAX_UNCOUNTED_BYTES": 0,
        "parser.MAX_VALUES": 6,
    }.items():
        monkeypatch.setattr(f"verifier.core.{name}", limit)
    if code is None:
        assert parse_json(raw) == (json.loads(raw), encode_reference)
    else:
        with pytest.raises(InputError) as raised:
            parse_json(raw)
        assert raised.value.finding.code == code


@pytest.mark.parametrize("raw", [b"[1e-07]", b"[1e-05]", b"[0.5,1e-07]"])
def test_parser_selects_an_exact_encoder_for_small_floats(raw):
    assert encode_canonical(parse_json(raw), "pith") == raw
