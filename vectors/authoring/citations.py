"""Paper Citation Records. Every page is synthetic and is marked as such in its first line."""

from collections.abc import Sequence
from datetime import date

from vectors.authoring.case import (
    THIRD_PARTY,
    Cases,
    expect_failed,
    expect_result,
    expect_unsigned,
    make_case,
    make_verify_case,
)
from vectors.authoring.fixtures import PAPER, RECORD, SIGNED_RECORD
from verifier import Source
from verifier.core.parser import Json, JsonObject
from verifier.testing.ledgers import CHECKED, Citation, make_ledger, write_ledger

_TITLE, _OTHER_TITLE = PAPER["title"], "Another Test Paper on Ledgers"
_OTHER_SOURCE = Source("arxiv", "2501.00001", 1)
_WORK, _CITING_WORK = Citation("Counting Things Exactly"), Citation(_OTHER_TITLE)
_SECOND_WORK = Citation("Sorting Things Quickly")
_UNRESOLVED = _WORK._replace(state="unresolved", method="raw_fallback")
_ID = "00000000-0000-4000-8000-000000000001"


def _make_page(*outbound: Citation, inbound: Sequence[Citation] = (), **options: Json) -> str:
    return write_ledger(make_ledger(outbound, inbound, **({"title": _TITLE} | options))).decode()


def _make_other_page(*outbound: Citation, **options: Json) -> str:
    return _make_page(*outbound, title=_OTHER_TITLE, source=_OTHER_SOURCE, **options)


_VALID_PAGE = _make_page(_WORK, inbound=[_CITING_WORK])


def _replace_once(old: str, new: str, page: str = _VALID_PAGE) -> str:
    assert old in page
    return page.replace(old, new, 1)


def _make_audit_case(name: str, reason: str, pages: list[str], *results: JsonObject) -> JsonObject:
    """Return a case for the `citations` command, which exits 1 only if a page has an error."""
    files = {f"page-{index}.txt": page for index, page in enumerate(pages, 1)}
    passes = all(document["verdict"] != "failed" for document in results)
    case = make_case(
        "citations", name, reason, files, {"passes": passes, "documents": list(results)}
    )
    del case["keys"]
    return case


def generate_grammar_cases() -> Cases:
    """Yield the cases for parsing a page."""
    yield expect_unsigned(
        "sound",
        "A ledger has no signature, so its best verdict is unsigned.",
        _VALID_PAGE,
        path="page.txt",
    )
    yield expect_unsigned(
        "no-references", "A paper may cite nothing.", _make_page(), path="page.txt"
    )
    windows_page = "\ufeff" + _VALID_PAGE.replace("\n\n", "\n").replace("\n", "\r\n")
    yield expect_unsigned(
        "saved-on-windows",
        "A byte order mark, CRLF and removed blank lines do not affect the result.",
        windows_page,
        path="page.txt",
    )
    truncated = _VALID_PAGE[: _VALID_PAGE.rindex("Source-reported")]
    yield expect_failed(
        "cut-off",
        "A page truncated inside an observation may have lost a retraction.",
        truncated,
        "citation.truncated",
        path="page.txt",
    )
    yield expect_failed(
        "unreadable-line",
        "A line that cannot be parsed is an error and is not skipped.",
        _replace_once("Reference 1", "Reference one"),
        "citation.syntax",
        path="page.txt",
    )
    yield _make_audit_case(
        "not-a-ledger",
        "Unrelated text must not pass as a ledger without findings.",
        ["Service unavailable\n"],
        expect_result("failed", "citation.not-a-ledger"),
    )


def generate_invariant_cases() -> Cases:
    """Yield the pages that violate one invariant each."""
    count_code = "count-mismatch"
    for name, reason, page, code in (
        (
            "summary-count",
            "The count in the opening sentence must equal the observation count.",
            _replace_once("lists 1 of 1", "lists 2 of 2"),
            count_code,
        ),
        (
            "tally",
            "Each per-state count must match, even if the sum is correct.",
            _replace_once("exact1\nverified fuzzy0", "exact0\nverified fuzzy1"),
            count_code,
        ),
        (
            "inbound-count",
            "The inbound count must equal the number of inbound observations.",
            _replace_once("and 1 inbound", "and 2 inbound"),
            count_code,
        ),
        (
            "notices-count",
            "The standing notice count covers inbound and outbound citations.",
            _replace_once("2 of 2 standing", "1 of 1 standing"),
            count_code,
        ),
        (
            "two-ids",
            "Both occurrences of the paper's id must match.",
            _replace_once("arXiv:2501.99999", "arXiv:2501.00001"),
            "id-mismatch",
        ),
        (
            "repeated-id",
            "An observation's id is unique.",
            _make_page(_WORK._replace(id=_ID), _SECOND_WORK._replace(id=_ID)),
            "repeated-id",
        ),
        (
            "wrong-section",
            "An observation's direction must match its section.",
            _replace_once("\xb7 outbound", "\xb7 inbound"),
            "wrong-section",
        ),
        (
            "two-labels",
            "Both lines of an observation must have the same label.",
            _replace_once(_WORK.label, _SECOND_WORK.label),
            "label-mismatch",
        ),
        (
            "checked-without-a-link",
            "A work with no resolver link cannot have been checked.",
            _replace_once("raw_fallback", "no resolver link", _make_page(_UNRESOLVED)),
            "standing-mismatch",
        ),
        (
            "check-time",
            "Each check's timestamp must equal that of the standing coverage.",
            _replace_once(f"as of {CHECKED}", "as of 2026-08-11T07:00:00Z"),
            "standing-mismatch",
        ),
    ):
        yield expect_failed(name, reason, page, f"citation.{code}", path="page.txt")


def generate_capped_count_cases() -> Cases:
    """Yield the cases for counts on a page that lists only some of its citations."""
    page = _make_page(_WORK, inbound=[_CITING_WORK], unlisted_outbound=2, unlisted_inbound=7)
    standing, inbound = "2 of 2 standing", "and 1 inbound"
    for name, reason, old, new in (
        (
            "notices-above-totals",
            "Standing notices cannot exceed the outbound and inbound totals together.",
            standing,
            "900 of 900 standing",
        ),
        (
            "notices-total-above-totals",
            "The standing total is bounded by the outbound and inbound totals too.",
            standing,
            "2 of 12 standing",
        ),
        (
            "notices-above-own-total",
            "A measured count cannot exceed its total.",
            standing,
            "5 of 4 standing",
        ),
        (
            "notices-below-checks",
            "Each standing line that reports no event counts as measured.",
            standing,
            "1 of 2 standing",
        ),
        (
            "inbound-above-total",
            "The opening sentence cannot list more inbound citations than their total.",
            inbound,
            "and 9 inbound",
        ),
        (
            "inbound-below-observations",
            "The opening sentence counts at least the inbound observations.",
            inbound,
            "and 0 inbound",
        ),
        (
            "itemized-below-observations",
            "Each inbound observation is itemized.",
            "1 of 8 inbound",
            "0 of 8 inbound",
        ),
    ):
        altered = _replace_once(old, new, page)
        yield expect_failed(
            f"capped-{name}", reason, altered, "citation.count-mismatch", path="page.txt"
        )
    yield expect_unsigned(
        "capped-notices-at-totals",
        "Standing notices may cover every citation, listed or not.",
        _replace_once(standing, "11 of 11 standing", page),
        "citation.count-unconfirmed",
        path="page.txt",
    )


def generate_warning_cases() -> Cases:
    """Yield the pages that have a finding but no error."""
    fragment = Citation("Figure 3 shows the error of each method on the test set")
    capped = _replace_once(
        "2 of 2 standing",
        "9 of 9 standing",
        _make_page(_WORK, inbound=[_CITING_WORK], unlisted_inbound=7),
    )
    for name, reason, page, code in (
        (
            "retraction",
            "An unrecognized standing line may be a retraction, so it is reported.",
            _make_page(_WORK._replace(notice="Retracted on 1 August 2026.")),
            "standing-unknown",
        ),
        (
            "capped",
            "On a capped page the rule for this count is unknown.",
            capped,
            "count-unconfirmed",
        ),
        (
            "unavailable",
            "A work that is counted as measured for notices was not checked.",
            _make_page(_WORK._replace(state="unresolved")),
            "unchecked",
        ),
        (
            "placeholder",
            "No event can be found for a work that was never identified.",
            _make_page(_UNRESOLVED._replace(label="an unresolved cited work")),
            "placeholder-checked",
        ),
        (
            "stale-check",
            "The check is dated before the reference was observed.",
            _make_page(_WORK._replace(observed="2026-08-11T09:00:00Z")),
            "stale-check",
        ),
        (
            "fragment",
            "A heuristic detects body text that is marked as a verified work.",
            _make_page(fragment._replace(state="verified fuzzy", method="raw_fallback")),
            "not-a-title",
        ),
        ("work-twice", "One work is counted twice.", _make_page(_WORK, _WORK), "repeated-work"),
        (
            "year",
            "A year was parsed as the reference number.",
            _make_page(_WORK, _SECOND_WORK._replace(reference=2020)),
            "year-as-number",
        ),
        (
            "descending",
            "Outbound reference numbers must be in ascending order.",
            _make_page(_WORK._replace(reference=2), _SECOND_WORK._replace(reference=1)),
            "out-of-order",
        ),
        (
            "gap",
            "Reference numbers need not be consecutive, so a gap is not an error.",
            _make_page(_WORK, _SECOND_WORK._replace(reference=3)),
            "numbering-gap",
        ),
        (
            "future",
            "A timestamp is later than the page's date.",
            _make_page(_WORK, as_of=date(2026, 8, 1)),
            "future-time",
        ),
    ):
        yield expect_unsigned(name, reason, page, f"citation.{code}", path="page.txt")


def generate_cross_page_cases() -> Cases:
    """Yield the cases that compare two pages."""
    no_findings = expect_result("unsigned")
    yield _make_audit_case(
        "resolved-elsewhere",
        "One page verifies what another could not resolve.",
        [_make_page(_UNRESOLVED), _make_other_page(_WORK)],
        expect_result("unsigned", "citation.resolved-elsewhere"),
        no_findings,
    )
    yield _make_audit_case(
        "id-with-two-contents",
        "Two different citations have the same observation id.",
        [_make_page(_WORK._replace(id=_ID)), _make_other_page(_SECOND_WORK._replace(id=_ID))],
        no_findings,
        expect_result("unsigned", "citation.id-conflict"),
    )
    yield _make_audit_case(
        "citation-unlisted",
        "The citing paper's later, complete page lacks the citation.",
        [_VALID_PAGE, _make_other_page(_SECOND_WORK, as_of=date(2026, 8, 12))],
        expect_result("unsigned", "citation.unlisted"),
        no_findings,
    )


def generate_subject_cases() -> Cases:
    """Yield the cases that compare a page with a signed record."""
    for name, reason, page, verdict, code in (
        (
            "subject-confirmed",
            "A signed record confirms the subject, and the ledger stays unsigned.",
            _VALID_PAGE,
            "unsigned",
            "subject-confirmed",
        ),
        (
            "subject-title",
            "The title must match the signed title hash.",
            _make_page(title=_OTHER_TITLE),
            "failed",
            "title-mismatch",
        ),
        (
            "subject-title-non-ascii",
            "The hashing rule for non-ASCII titles is unknown.",
            _make_page(title="\xc0 Test Paper"),
            "unsigned",
            "title-unconfirmed",
        ),
        (
            "subject-version",
            "The ledger and the record identify different paper versions.",
            _make_page(source=Source("arxiv", "2501.99999", 2)),
            "failed",
            "version-mismatch",
        ),
        (
            "subject-under-another-id",
            "The signed title appears under a different arXiv id.",
            _make_page(source=_OTHER_SOURCE),
            "unsigned",
            "other-id",
        ),
    ):
        yield make_verify_case(
            name,
            reason,
            {"record.json": SIGNED_RECORD, "page.txt": page},
            [expect_result("verified"), expect_result(verdict, f"citation.{code}")],
        )
    forged = SIGNED_RECORD | {"receipt": THIRD_PARTY.receipt(RECORD)}
    yield make_verify_case(
        "subject-not-confirmed-by-a-failure",
        "A failed record does not confirm the subject.",
        {"record.json": forged, "page.txt": _VALID_PAGE},
        [expect_result("failed"), expect_result("unsigned")],
    )


GENERATORS = (
    generate_grammar_cases,
    generate_invariant_cases,
    generate_capped_count_cases,
    generate_warning_cases,
    generate_cross_page_cases,
    generate_subject_cases,
)
