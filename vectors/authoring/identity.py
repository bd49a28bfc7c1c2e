"""Whether a document identifies the paper that it declares, or that the caller expects."""

from vectors.authoring.case import (
    REGISTRY,
    Cases,
    edit_members,
    expect_failed,
    expect_result,
    expect_unsigned,
    expect_verified,
    make_verify_case,
)
from vectors.authoring.fixtures import (
    CREATED,
    NUMBER,
    OTHER_NUMBER,
    OTHER_RECORD,
    OTHER_SUFFIX,
    PAPER,
    PITH_KEY,
    REAL_BUNDLE,
    RECORD,
    SIGNED_RECORD,
    SUFFIX,
    ZERO_HASH,
    edit_and_sign_bundle,
    edit_and_sign_event,
    make_alias,
    make_bundle,
    make_minimal_bundle,
)
from verifier.core.parser import JsonObject
from verifier.testing import make_record


def _make_bundle_with_number(number: str, record: JsonObject = RECORD) -> JsonObject:
    """Return a bundle of `record` that declares `number` in every member."""
    event = edit_and_sign_event(REGISTRY.record_created(record), {"subject_pith_number": number})
    return make_bundle(event, record=record, pith_number=number)


def _make_bundle_with_aliases(*pairs: tuple[str, str]) -> JsonObject:
    return make_bundle(CREATED, source_aliases=[make_alias(*pair) for pair in pairs])


def generate_number_cases() -> Cases:
    """Yield the cases for the declared Pith Number, hash and source."""
    mismatch_code = "record.number-mismatch"
    yield expect_failed(
        "number-of-another-record",
        "The number is recomputed even if all members declare the same one.",
        _make_bundle_with_number(OTHER_NUMBER),
        mismatch_code,
    )
    yield expect_failed(
        "year",
        "No receipt covers the year.",
        _make_bundle_with_number(f"pith:2024:{SUFFIX}"),
        mismatch_code,
    )
    yield expect_failed(
        "last-character",
        "All 26 characters are compared.",
        _make_bundle_with_number(NUMBER[:-1] + ("B" if NUMBER[-1] == "A" else "A")),
        mismatch_code,
    )
    yield expect_failed(
        "number-with-line-break",
        "A pattern that ends in $ may accept a trailing newline.",
        _make_bundle_with_number(NUMBER + "\n"),
    )
    yield expect_failed(
        "short-number",
        "The short number is a prefix of the long one.",
        edit_and_sign_bundle({"short_pith_number": f"pith:{OTHER_SUFFIX[:8]}"}),
        mismatch_code,
    )
    yield expect_failed(
        "stated-hash",
        "The bundle's canonical_sha256 must match its record.",
        edit_and_sign_bundle({"canonical_sha256": ZERO_HASH}),
        "record.hash-mismatch",
    )
    yield expect_failed(
        "stated-source",
        "The bundle's source must match its record.",
        edit_and_sign_bundle({"source/id": "2501.00001"}),
        "record.source-mismatch",
    )
    yield expect_failed(
        "stated-version",
        "The version is part of the source.",
        edit_and_sign_bundle({"source/version": 2}),
        "record.source-mismatch",
    )
    yield expect_failed(
        "stated-version-true", "true is not 1.", edit_and_sign_bundle({"source/version": True})
    )
    year_end_record = make_record(
        "1801.99999", paper=PAPER | {"submitted_at": "2017-12-31T23:59:59Z"}
    )
    valid_bundle = make_minimal_bundle(year_end_record)
    suffix = valid_bundle["pith_number"][-26:]
    yield expect_verified(
        "year-of-submission",
        "The year is that of submitted_at.",
        _make_bundle_with_number(f"pith:2017:{suffix}", year_end_record),
    )
    yield expect_failed(
        "year-of-the-arxiv-id",
        "The year is not that of the arXiv id.",
        _make_bundle_with_number(f"pith:2018:{suffix}", year_end_record),
        mismatch_code,
    )
    yield expect_verified(
        "old-style-id",
        "Ids before 2007 have an archive and a slash.",
        make_minimal_bundle(make_record("hep-th/9205999", 3)),
        expect="hep-th/9205999v3",
    )
    yield expect_verified(
        "other-source-kind",
        "A source need not be arXiv.",
        make_minimal_bundle(
            edit_members(RECORD, {"source/kind": "test", "source/id": "report 7"}),
            source_aliases=[],
        ),
    )


def generate_alias_cases() -> Cases:
    """Yield the cases for `source_aliases`."""
    for name, reason, kind, value in (
        ("alias-id", "An alias must not identify another paper.", "arxiv", "2501.00001"),
        (
            "alias-version",
            "An alias must not identify another version, which has its own number.",
            "arxiv_version",
            "2501.99999v2",
        ),
        (
            "alias-doi",
            "An alias must not be another paper's arXiv DOI.",
            "doi",
            "10.48550/arxiv.2501.00001",
        ),
        ("alias-doi-in-capitals", "DOIs are case-insensitive.", "doi", "10.48550/arXiv.2501.00001"),
        (
            "alias-short-number",
            "An alias must not be a prefix of another number.",
            "pith_short_12",
            OTHER_SUFFIX[:12],
        ),
    ):
        yield expect_failed(
            name, reason, _make_bundle_with_aliases((kind, value)), "record.alias-mismatch"
        )
    yield expect_verified(
        "alias-of-a-journal",
        "A journal DOI and an unknown alias kind are not mismatches.",
        _make_bundle_with_aliases(("doi", "10.5555/12345678"), ("test", "2501.00001")),
    )
    yield expect_verified(
        "alias-of-the-same-paper",
        "Other formats of this paper's id are not mismatches.",
        _make_bundle_with_aliases(("arxiv", "2501.99999v1"), ("arxiv", "arXiv:2501.99999")),
    )
    yield expect_verified("no-aliases", "Aliases may be missing.", _make_bundle_with_aliases())


def generate_record_alias_cases() -> Cases:
    """Yield the cases of a record whose unsigned aliases have a journal DOI."""
    bundle = _make_bundle_with_aliases(("doi", "10.5555/12345678"))
    other_bundle = _make_bundle_with_aliases(("doi", "10.5555/87654321"))
    record = SIGNED_RECORD | {"source_aliases": bundle["source_aliases"]}
    code = "record.unsigned-content"
    for name, reason, files, codes in (
        ("confirmed", "A verified bundle confirms equal aliases.", {"b.json": bundle}, []),
        (
            "differs",
            "A bundle with another DOI confirms nothing.",
            {"b.json": other_bundle},
            [code],
        ),
        ("alone", "No signature of a record covers a journal DOI.", {}, [code]),
    ):
        yield make_verify_case(
            f"record-journal-doi-{name}",
            reason,
            {"a.json": record, **files},
            [expect_result("verified", *codes), *(expect_result("verified") for _ in files)],
            not codes,
            policy={"fail_on": [code]},
        )


def generate_expect_option_cases() -> Cases:
    """Yield the cases for `--expect`."""
    for name, reason, expect in (
        (
            "number",
            "The real bundle has the number that Pith published.",
            "pith:2025:7LQATNQSOGIITAWVUC7DDWU7ZH",
        ),
        ("short-number", "A short number is a prefix.", "pith:7LQATNQS"),
        ("arxiv-id", "An id without a version matches any version.", "arXiv:2506.17974"),
        ("doi", "An arXiv DOI is accepted as the expected id.", "10.48550/arXiv.2506.17974"),
        (
            "url",
            "The URL of the abstract page is accepted as the expected id.",
            "https://arxiv.org/abs/2506.17974v1",
        ),
    ):
        yield expect_verified(f"expect-{name}", reason, REAL_BUNDLE, expect=expect, keys=[PITH_KEY])
    mismatch_code = "record.unexpected"
    for name, reason, expect in (
        ("another-number", "An authentic bundle of another paper does not match.", NUMBER),
        (
            "another-year",
            "The year is part of an expected number.",
            "pith:2024:7LQATNQSOGIITAWVUC7DDWU7ZH",
        ),
        ("another-prefix", "The last character of a prefix is compared.", "pith:7LQATNQT"),
        ("another-version", "A version that is given must match.", "2506.17974v2"),
        ("longer-version", "Version 1 is not version 11.", "2506.17974v11"),
        (
            "another-doi",
            "The id in a DOI is compared with the record.",
            "10.48550/arXiv.2506.17975",
        ),
    ):
        yield expect_failed(
            f"expect-{name}",
            reason,
            REAL_BUNDLE,
            mismatch_code,
            expect=expect,
            keys=[PITH_KEY],
            other_codes=(),
        )
    record = make_record("1412.99999")
    yield expect_failed(
        "expect-prefix-of-id",
        "An arXiv id is matched in full, never as a prefix.",
        {"canonical_record": record, "receipt": REGISTRY.receipt(record)},
        mismatch_code,
        expect="1412.9999",
    )
    yield expect_failed(
        "expect-by-alias",
        "The expected id is compared with the record, not with its aliases.",
        _make_bundle_with_aliases(("test", "2501.00001")),
        mismatch_code,
        expect="2501.00001",
    )
    yield expect_failed(
        "expect-of-another-source",
        "The same id at another source is another paper.",
        make_minimal_bundle(edit_members(RECORD, {"source/kind": "test"}), source_aliases=[]),
        mismatch_code,
        expect="arXiv:2501.99999",
    )
    yield expect_failed(
        "expect-by-unsigned-member",
        "An unsigned top-level number does not satisfy --expect.",
        SIGNED_RECORD | {"pith_number": OTHER_NUMBER},
        expect=OTHER_NUMBER,
    )
    yield expect_unsigned(
        "expect-does-not-verify",
        "Matching the expected number does not make a record verified.",
        OTHER_RECORD,
        expect=OTHER_NUMBER,
    )


GENERATORS = (
    generate_number_cases,
    generate_alias_cases,
    generate_record_alias_cases,
    generate_expect_option_cases,
)
