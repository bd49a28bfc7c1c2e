"""File encodings, files that are not documents, and input limits."""

import json

from vectors.authoring.case import (
    Cases,
    expect_failed,
    expect_verified,
    repeat_text,
    serialize_json,
)
from vectors.authoring.fixtures import (
    MINIMAL_BUNDLE,
    PITH_KEY,
    REAL_BUNDLE,
    SERVED_RECORD,
    SIGNED_RECORD,
)

_RECORD_TEXT = serialize_json(SIGNED_RECORD)
_MAX_DOCUMENT_BYTES = 64 * 1024 * 1024


def generate_encoding_cases() -> Cases:
    """Yield valid documents in different encodings and layouts."""
    yield expect_verified(
        "byte-order-mark",
        "A byte order mark before Pith's real bundle is ignored.",
        [{"hex": "efbbbf"}, *REAL_BUNDLE],
        keys=[PITH_KEY],
    )
    yield expect_verified(
        "utf-16",
        "PowerShell redirection writes UTF-16 with a byte order mark.",
        f"\ufeff{_RECORD_TEXT}\r\n".encode("utf-16-le"),
    )
    yield expect_verified(
        "utf-16-big-endian",
        "UTF-16 is also detected without a byte order mark.",
        _RECORD_TEXT.encode("utf-16-be"),
    )
    yield expect_verified(
        "pretty-printed",
        "Indentation, CRLF and the order of members are not signed.",
        json.dumps(MINIMAL_BUNDLE, indent=1, sort_keys=True).replace("\n", "\r\n"),
    )
    yield expect_verified(
        "escaped",
        "The signature covers the value, not its JSON encoding.",
        _RECORD_TEXT.replace("arxiv", r"\u0061rxiv"),
    )


def generate_non_document_cases() -> Cases:
    """Yield the files that are not Pith documents."""
    yield expect_failed("empty", "An empty file must not pass.", "", "input.empty")
    yield expect_failed(
        "empty-object", "An object of no known kind must not pass.", "{}", "input.unknown-kind"
    )
    yield expect_failed(
        "list",
        "An array inside an array is not a document.",
        f"[[{_RECORD_TEXT}]]",
        "input.unknown-kind",
    )
    yield expect_failed(
        "error-page",
        "A server's error page was saved as the bundle.",
        "<!doctype html><title>404</title>",
        "input.not-json",
    )
    yield expect_failed(
        "cut-off",
        "A truncated download is reported as truncated.",
        _RECORD_TEXT[:-1],
        "input.truncated",
    )
    yield expect_failed(
        "trailing-text",
        "Text after a valid document is not signed.",
        _RECORD_TEXT + " trailing text",
        "input.not-json",
    )
    yield expect_failed(
        "not-text",
        "Invalid UTF-8 is rejected as an encoding error.",
        b'{"title":"caf\xe9"}',
        "input.encoding",
    )
    # A gzip header, then a stored block that declares 255 bytes and contains two.
    truncated_gzip = bytes.fromhex("1f8b080000000000000301ff0000ff") + b'{"'
    yield expect_failed(
        "cut-off-gzip",
        "A truncated gzip file is a failure, not an empty input.",
        truncated_gzip,
        "input.unreadable",
        path="document.json.gz",
    )


def generate_ambiguous_json_cases() -> Cases:
    """Yield the documents that JSON parsers interpret differently."""
    served_text = serialize_json(SERVED_RECORD)
    yield expect_failed(
        "duplicate-title",
        "A parser that keeps the first title would return unsigned text.",
        served_text.replace('"title":', '"title":"Forged","title":'),
        "input.duplicate-key",
    )
    yield expect_failed(
        "duplicate-title-escaped",
        "An escaped duplicate key is not found by a text search.",
        served_text.replace('"title":', r'"\u0074itle":"Forged","title":'),
        "input.duplicate-key",
    )
    yield expect_failed(
        "nan-outside-the-signature",
        "NaN is rejected even in a member that is not hashed.",
        _RECORD_TEXT[:-1] + ',"x":NaN}',
        "input.non-finite",
    )
    yield expect_failed(
        "overflow-outside-the-signature",
        "An overflowing number is rejected even in a member that is not hashed.",
        _RECORD_TEXT[:-1] + ',"x":1e400}',
        "input.non-finite",
    )
    yield expect_failed(
        "lone-surrogate-outside-the-signature",
        "A lone surrogate is rejected even in a member that is not hashed.",
        _RECORD_TEXT[:-1] + r',"x":"\ud800"}',
        "input.lone-surrogate",
    )


def generate_limit_cases() -> Cases:
    """Yield the documents at and above each input limit."""
    yield expect_verified(
        "largest",
        "A document of exactly 64 MiB is accepted.",
        [_RECORD_TEXT, repeat_text(" ", _MAX_DOCUMENT_BYTES - len(_RECORD_TEXT))],
    )
    yield expect_failed(
        "too-large",
        "A valid document one byte over 64 MiB is rejected.",
        [_RECORD_TEXT, repeat_text(" ", _MAX_DOCUMENT_BYTES - len(_RECORD_TEXT) + 1)],
        "input.too-large",
    )
    yield expect_failed(
        "too-deep",
        "The depth limit also applies to a member that no check reads.",
        [_RECORD_TEXT[:-1] + ',"x":', repeat_text("[", 200), repeat_text("]", 200), "}"],
        "input.too-deep",
    )
    prefix, suffix = serialize_json(MINIMAL_BUNDLE).split('"events":[')
    yield expect_failed(
        "too-many-events",
        "More than 100,000 events are rejected before any is verified.",
        [prefix, '"events":[', repeat_text("{},", 100_000), suffix],
        "input.too-many-events",
        other_codes=(),
    )
    yield expect_failed(
        "too-many-values",
        "The limit of 2,000,000 values also applies to a member that no check reads.",
        [_RECORD_TEXT[:-1] + ',"x":[', repeat_text("0,", 2_000_000), "0]}"],
        "input.too-many-values",
    )
    prefix, suffix = serialize_json(SIGNED_RECORD | {"source_aliases": []}).split(
        '"source_aliases":['
    )
    alias_text = '{"alias_kind":"arxiv","alias_value":"x"}'
    yield expect_failed(
        "too-many-findings",
        "Verification stops after 100,000 findings, and the document fails.",
        [prefix, '"source_aliases":[', repeat_text(f"{alias_text},", 100_000), alias_text, suffix],
        "input.too-many-findings",
        other_codes=("record.alias-mismatch",),
    )


GENERATORS = (
    generate_encoding_cases,
    generate_non_document_cases,
    generate_ambiguous_json_cases,
    generate_limit_cases,
)
