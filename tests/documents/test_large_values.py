"""Limits on value counts, and memory use on large values."""

import json
import sys
import tracemalloc

import pytest

from benchmarks import large_values
from verifier.common.errors import InputError
from verifier.common.limits import MAX_CONTAINERS, MAX_LONG_NUMBERS, MAX_VALUES
from verifier.core import accelerated, parser
from verifier.core.accelerated import encode_fast, parse_json
from verifier.core.differences import find_differences
from verifier.core.parser import encode_reference, parse_json_reference
from verifier.render.json import format_json
from verifier.testing import to_bytes

both_parsers = pytest.mark.parametrize("parse_json", [parse_json, parse_json_reference])


def get_outcome(parse_json, raw):
    try:
        parsed = parse_json(raw)
    except InputError as error:
        return error.finding
    return parsed.encode(parsed.value)


@both_parsers
@pytest.mark.parametrize(
    ("item", "count"),
    [("0", MAX_VALUES), ("{}", MAX_CONTAINERS), ("1" * 100, MAX_LONG_NUMBERS + 1)],
    ids=["values", "containers", "long-numbers"],
)
def test_parser_rejects_one_value_past_a_limit(parse_json, item, count):
    raw = large_values.repeat_item(item, count).encode()
    assert get_outcome(parse_json, raw).code == "input.too-many-values"


@both_parsers
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("chunk_bytes", [1, 3, 1000])
def test_value_count_ignores_strings_and_whitespace(parse_json, encoding, chunk_bytes, monkeypatch):
    text = r'{"[,\"{": ["\\", [ ], {"": "],\\\","}, [""], [0], "\u0022,"]}'
    monkeypatch.setattr(parser, "_MAX_UNCOUNTED_BYTES", 0)
    monkeypatch.setattr(parser, "_SCAN_CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(parser, "MAX_VALUES", 11)
    monkeypatch.setattr(parser, "MAX_CONTAINERS", 6)
    assert parse_json(text.encode(encoding)).value == json.loads(text)
    monkeypatch.setattr(parser, "MAX_CONTAINERS", 5)
    assert "has 6 arrays and objects" in get_outcome(parse_json, text.encode(encoding)).message
    monkeypatch.setattr(parser, "MAX_VALUES", 10)
    assert "has 11 values" in get_outcome(parse_json, text.encode(encoding)).message


@pytest.mark.parametrize(
    "text",
    [
        *('{"b":[1e-7,-0.0,-0,1E2,true],"a":"\xe9"}', '{"a":1,"a":1}', '{"a":[-1e400]}', "NaN"),
        *('"\\ud800"', "9" * 4300, "-" + "9" * 4300, "1" + "0" * 4300, "1,2"),
        *("[" * 200 + "]" * 200, "[" * 201 + "]" * 201),
    ],
    ids=lambda text: f"{text[:12]}-{len(text)}",
)
def test_large_document_parser_agrees_with_reference(text, monkeypatch):
    monkeypatch.setattr(accelerated, "_MAX_ORJSON_BYTES", 0)
    assert get_outcome(parse_json, text.encode()) == get_outcome(
        parse_json_reference, text.encode()
    )


@both_parsers
def test_parser_limits_the_members_of_one_object(parse_json, monkeypatch):
    monkeypatch.setattr(accelerated, "_MAX_ORJSON_BYTES", 0)
    monkeypatch.setattr(parser, "MAX_OBJECT_MEMBERS", 2)
    monkeypatch.setattr(accelerated, "MAX_OBJECT_MEMBERS", 2)
    assert parse_json(b'[{"a":0,"b":0}]').value == [{"a": 0, "b": 0}]
    finding = get_outcome(parse_json, b'[{"a":0,"b":0,"c":0}]')
    assert (finding.code, finding.pointer) == ("input.too-many-values", "/0")


def test_large_document_is_not_encoded_by_orjson():
    assert parse_json(to_bytes("a" * 2**20)).encode is encode_reference


def test_encoded_bytes_do_not_retain_the_encoder_buffer():
    tracemalloc.start()
    retained = [encode_fast(number) for number in range(1000)]
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert allocated_bytes < 100 * len(retained)


def test_differences_ends_with_whole_values_after_the_limit():
    old, new = [0] * 10_001, [1] * 10_001
    assert list(find_differences(old[1:], new[1:], "/a"))[-1] == ("/a/9999", 0, 1)
    assert list(find_differences(old, new, "/a"))[10_000:] == [("/a", old, new)]


def test_differences_does_not_enter_objects_of_very_different_sizes():
    large = dict.fromkeys(map(str, range(101)), 0)
    assert list(find_differences({"a": large}, {"a": {}})) == [("/a", large, {})]


def test_format_json_omits_indentation_that_exceeds_the_limit():
    value = [0] * 30_000
    assert "\n" in format_json(value, indent=True)
    for _ in range(190):
        value = [value]
    assert format_json(value, indent=True).encode() == encode_reference(value)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_verify_stays_within_memory_goal_on_many_mirror_hints():
    original = large_values.build_original("bundle")
    path, build_value = ("state", "current", "mirror_hints"), large_values.build_shapes(0.05)
    large = large_values.replace_member(original, path, build_value["integers"])
    result = large_values.measure_command("verify", original, large)
    assert not result.has_crashed
    assert result.memory_ratio < 1
