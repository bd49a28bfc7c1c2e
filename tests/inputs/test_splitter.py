"""Arrays and concatenated documents."""

import hashlib
import io
import json
import random

import pytest

from tests.helpers.support import SIGNER, edit_member
from verifier import audit_many
from verifier.common.limits import HEAD_BYTES, MAX_NESTING
from verifier.inputs.items import Document
from verifier.inputs.layout import is_single_document, split_documents
from verifier.inputs.splitter import MAX_NON_DOCUMENT_COUNT, DocumentSplitter
from verifier.render.alerts import Repository
from verifier.testing import to_bytes

BUNDLE = SIGNER.sign_bundle(SIGNER.bundle() | {"note": 'a}{b ]\\", [{\\'})
COMPACT = to_bytes(BUNDLE)
PRETTY = json.dumps(BUNDLE, indent=2).encode()
ALTERED_COMPACT = to_bytes(edit_member(BUNDLE, "/note", "altered"))
BOM = b"\xef\xbb\xbf"
LAYOUTS = {
    "array": b"[%b,%b,%b]",
    "indented array": b"[\r\n  %b,\r\n  %b,\r\n  %b\r\n]\r\n",
    "concatenated": b"%b%b%b",
    "spaces": b"%b %b\t%b\n",
    "lines": b"%b\n%b\n%b\n",
    "mixed": b"%b\n%b%b",
    "byte order marks": BOM + b"%b" + BOM + b"%b\n" + BOM + b"%b",
    "concatenated arrays": b"[%b]\n[%b,%b]\n",
}


def audit_bytes(raw, name="in.json"):
    return list(audit_many([(name, raw)], keys=SIGNER.key))


def split_bytes(raw):
    stream = io.BytesIO(raw)
    return list(split_documents("in.json", stream.read(HEAD_BYTES), stream))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("document", [COMPACT, PRETTY], ids=["compact", "pretty"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_document_is_audited_under_a_distinct_name(layout, document, name, encoding):
    raw = LAYOUTS[layout] % (COMPACT, document, ALTERED_COMPACT)
    reports = audit_bytes(raw.decode().encode(encoding), name)
    assert [report.passed for report in reports] == [True, True, False]
    assert reports[1].sha256 == hashlib.sha256(document).hexdigest()
    assert len({report.name for report in reports}) == 3


def test_names_have_the_line_and_the_ordinal_on_that_line():
    reports = audit_bytes(b"[\n%b,%b,\n\n%b]" % ((COMPACT,) * 3))
    assert [report.name for report in reports] == ["in.json:2", "in.json#2:2", "in.json:4"]
    assert {Repository().locate(report).path for report in reports} == {"in.json"}


@pytest.mark.parametrize(
    ("template", "expected_code"),
    [
        (b"[]", "input.unknown-kind"),
        (b"D\n[]\nD\n", "input.unknown-kind"),
        (b"[D][ ]", "input.unknown-kind"),
        (b"[D][" + b" " * 100_000 + b"]", "input.not-json"),
        (b"[D", "input.truncated"),
        (b"[D,", "input.truncated"),
        (b'[D,{"a":"', "input.truncated"),
        (b"DD{", "input.truncated"),
        (b"[D,]", "input.not-json"),
        (b"[D,,D]", "input.not-json"),
        (b"[D D]", "input.not-json"),
        (b"[D}", "input.not-json"),
        (b"[D]]", "input.not-json"),
        (b"[D] x", "input.not-json"),
        (b"DD\0", "input.not-json"),
        (b"[D,null]", "input.unknown-kind"),
        (b"[D,[D]]", "input.unknown-kind"),
        (b'[D,{"a":1,"a":1}]', "input.duplicate-key"),
        (b"[D," + b"[" * (MAX_NESTING + 1), "input.too-deep"),
    ],
    ids=lambda value: value[:20] if isinstance(value, bytes) else None,
)
def test_malformed_sequence_fails(template, expected_code):
    failures = [report for report in audit_bytes(template.replace(b"D", COMPACT)) if not report]
    assert failures[0].findings[0].code == expected_code


@pytest.mark.parametrize("value", [b"{}", b"0.5", b"[[[]]]"])
@pytest.mark.parametrize(
    ("prefix", "separator"), [(b"[", b","), (b"{} {}", b" "), (b"{}\n", b"\n")]
)
def test_reading_stops_after_max_non_document_count(value, prefix, separator):
    *documents, failure = split_bytes(prefix + (value + separator) * 100_000)
    assert len(documents) == MAX_NON_DOCUMENT_COUNT
    assert "the rest was not read" in failure.findings[0].message


@pytest.mark.parametrize("layout", LAYOUTS)
def test_result_is_independent_of_chunk_boundaries(layout):
    rng = random.Random(layout)
    expected = [COMPACT, PRETTY, COMPACT[:-1] + b" " * 3 * HEAD_BYTES + b"}"]
    for is_line_delimited in (False, True):
        stream = io.BytesIO(LAYOUTS[layout] % tuple(expected))
        splitter = DocumentSplitter(
            "in.json",
            lambda _, stream=stream: stream.read(rng.choice([1, 2, 3, 500])),
            is_line_delimited=is_line_delimited,
        )
        assert [document.raw for document in splitter] == expected


@pytest.mark.parametrize("seed", range(20))
def test_compact_line_fast_path_matches_the_general_path(monkeypatch, seed):
    rng, line = random.Random(seed), b'{"a":"%b"}' % (b"x" * 40)
    parts = [line, line[:-5], b'{"a":1}', b"[%b]" % line, b" ", b"\r", BOM]
    parts += [line + b"\n", line + b"\r\n", b"\n"] * 4
    raw = b"".join(rng.choices(parts, k=200))
    actual = list(DocumentSplitter("in.jsonl", io.BytesIO(raw).read, is_line_delimited=True))
    monkeypatch.setattr(DocumentSplitter, "_read_compact_lines", lambda self: ())
    assert actual == list(
        DocumentSplitter("in.jsonl", io.BytesIO(raw).read, is_line_delimited=True)
    )


@pytest.mark.parametrize("raw", [COMPACT, BOM + PRETTY + b"\n", PRETTY.decode().encode("utf-16")])
def test_single_document_keeps_its_bytes_and_name(raw):
    assert is_single_document("in.json", raw)
    assert split_bytes(raw) == [Document("in.json", raw)]


def test_array_is_streamed():
    stream = io.BytesIO(b"[" + b",".join([COMPACT] * 500) + b"]")
    assert next(split_documents("in.json", stream.read(HEAD_BYTES), stream)).raw == COMPACT
    assert stream.tell() <= 2 * HEAD_BYTES
