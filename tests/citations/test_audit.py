"""The findings, on synthetic pages and on the four real ones."""

from datetime import date

import pytest

from tests.helpers.support import get_codes, get_shared_path
from verifier.citations.audit import audit_citations
from verifier.citations.labels import classify_non_title, make_work_key
from verifier.citations.model import PLACEHOLDER
from verifier.common.errors import UsageError
from verifier.core.number import Source
from verifier.testing.ledgers import CHECKED, Citation, make_ledger, write_ledger

A, B = Citation("Alpha"), Citation("Beta")
EARLIER, LATER = date(2026, 8, 11), date(2026, 8, 12)
ID = "00000000-0000-0000-0000-000000000001"


def collect_codes(*ledgers):
    pages = audit_citations(*map(write_ledger, ledgers)).pages
    return [[code.removeprefix("citation.") for code in get_codes(page)] for page in pages]


def make_paper_ledger(title, number, **options):
    return make_ledger(title=title, source=Source("arxiv", f"2501.0000{number}", 1), **options)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("2501.99999 v1", "2501.99998 v1", "id-mismatch"),
        ("· outbound", "· inbound", "wrong-section"),
        ("cites Alpha.", "cites Gamma.", "label-mismatch"),
        ("Verifiers Alpha", "Verifier Alpha", "label-mismatch"),
        ("Beta cites", "Gamma cites", "label-mismatch"),
        ("local_arxiv", "no resolver link", "standing-mismatch"),
        (f"as of {CHECKED}", "as of 2026-08-11T06:30:01Z", "standing-mismatch"),
        (
            f"No event found in the named queried sources as of {CHECKED}",
            "Unavailable: x",
            "standing-mismatch",
        ),
        ("verified exact;", "verified fuzzy;", "count-mismatch"),
        ("verified exact;", "novel;", "count-mismatch"),
    ],
)
def test_violated_invariant_is_an_error(old, new, code):
    text = write_ledger(make_ledger([A], [B])).decode()
    (page,) = audit_citations(text.replace(old, new, 1).encode()).pages
    assert set(get_codes(page, "error")) == {f"citation.{code}"}


def test_more_references_than_the_total_is_an_error():
    assert collect_codes(make_ledger([A, B], unlisted_outbound=-1)) == [["count-mismatch"]]


def test_timestamps_are_compared_by_value():
    raw = write_ledger(make_ledger([A])).replace(b"00.5+00:00.", b"00.500Z.")
    assert audit_citations(raw).pages[0].findings == []


def test_capped_counts_within_bounds_are_warnings():
    ledger = make_ledger([A], [B], unlisted_inbound=5)
    ledger.summary.inbound = 6
    ledger.coverage.standing.total = 7
    assert collect_codes(ledger) == [["count-unconfirmed"] * 3]


@pytest.mark.parametrize("unlisted", ["unlisted_outbound", "unlisted_inbound"])
@pytest.mark.parametrize(
    ("measured", "total", "error_count"),
    [(2, 2, 0), (3, 3, 0), (2, 8, 0), (8, 8, 0), (8, 9, 1), (4, 3, 1), (1, 3, 1), (900, 900, 2)],
)
def test_capped_standing_counts_are_bounded(unlisted, measured, total, error_count):
    ledger = make_ledger([A, Citation("C", "unresolved")], [B], **{unlisted: 5})
    ledger.coverage.standing.measured, ledger.coverage.standing.total = measured, total
    (page,) = audit_citations(write_ledger(ledger)).pages
    assert get_codes(page, "error") == ["citation.count-mismatch"] * error_count


@pytest.mark.parametrize(
    ("outbound", "expected"),
    [
        ([A, B], []),
        ([A._replace(id=ID), B._replace(id=ID)], ["repeated-id"]),
        ([Citation("A", "unresolved")], ["unchecked"]),
        ([Citation(PLACEHOLDER, "unresolved", "raw_fallback")] * 2, ["placeholder-checked"] * 2),
        ([A._replace(observed="2026-08-11T23:59:59Z")], ["stale-check"]),
        ([A._replace(observed="2026-08-11T23:00:00-02:00")], ["future-time", "stale-check"]),
        ([Citation("Deep Li- braries,"), Citation("deep libraries")], ["repeated-work"]),
        ([Citation("[Online]")] * 2, ["not-a-title"] * 2),
        ([Citation("Smith, J", "malformed identifier")], []),
        ([A._replace(reference=2020)], ["year-as-number"]),
        ([A, Citation("Two Words", reference=280)], []),
        ([A, B._replace(reference=280)], ["not-a-title"]),
        ([A._replace(reference=2), B._replace(reference=1)], ["out-of-order"]),
        ([A, B._replace(reference=3)], ["numbering-gap"]),
        ([Citation(f"Work {number}") for number in range(2100)], []),
    ],
)
def test_findings_on_one_page(outbound, expected):
    assert collect_codes(make_ledger(outbound)) == [expected]


def test_a_partial_list_has_no_gaps_and_inbound_numbers_may_repeat():
    third = [citation._replace(reference=3) for citation in (A, B)]
    assert collect_codes(make_ledger(third[:1], third, unlisted_outbound=4)) == [[]]


@pytest.mark.parametrize(
    "label",
    [
        "Okafor, C. A., and van der Berg, J.-P",
        "K., Müller, H., et al",
        "Accessed: 2024-03-01",
        "pp. 12-19",
        "As expected, Table 3 shows a lower loss",
        "In this section, we describe the data",
        "Smaller models (i.e",
    ],
)
def test_classify_non_title_detects_fragments(label):
    assert classify_non_title(label)


@pytest.mark.parametrize(
    "title",
    [
        "libfabric",
        "Attention is all you need",
        "Prediction, Learning, and Games",
        "Money, Interest Rates, and Exchange Rates",
        "We need to talk about random splits",
        "We used neural networks to detect clickbaits: You won't believe what happened next!",
        "Note on the sampling error of the difference between correlated proportions",
        "Table 2 fallacy",
        "Available energy and the second law",
        "Vitamin D",
    ],
)
def test_classify_non_title_accepts_titles(title):
    assert classify_non_title(title) is None


def test_make_work_key_normalizes_labels():
    assert make_work_key("Schrödinger\u2019s ﬁeld") == make_work_key("SCHRODINGER'S FIELD.")
    assert len({make_work_key(label) for label in ("ZeRO", "ZeRO++", "深度学习", "机器学习")}) == 4


def test_work_verified_on_another_page_is_noted():
    both = [A, Citation("alpha.", "unresolved")]
    assert (
        "resolved-elsewhere"
        not in collect_codes(make_paper_ledger("P", 1, outbound=both), make_paper_ledger("Q", 2))[0]
    )
    first, second = collect_codes(
        make_paper_ledger("P", 1, outbound=both), make_paper_ledger("Q", 2, outbound=[A])
    )
    assert (first[-1], second) == ("resolved-elsewhere", [])


@pytest.mark.parametrize(
    ("other_ledger", "expected"),
    [
        (make_paper_ledger("P", 1, outbound=[Citation("Q", id=ID)], as_of=LATER), []),
        (make_paper_ledger("Q", 2, inbound=[Citation("P", id=ID)]), []),
        (make_paper_ledger("Q", 2, inbound=[Citation("R", id=ID)]), ["id-conflict"]),
        (make_paper_ledger("P", 1, outbound=[Citation("R", id=ID)]), ["id-conflict"]),
        (
            make_paper_ledger("P", 1, outbound=[Citation("Q", "verified fuzzy", id=ID)]),
            ["id-conflict"],
        ),
        (make_paper_ledger("R", 3, outbound=[Citation("Q", id=ID)]), ["id-conflict"]),
    ],
)
def test_id_conflict_across_pages(other_ledger, expected):
    assert collect_codes(
        make_paper_ledger("P", 1, outbound=[Citation("Q", id=ID)]), other_ledger
    ) == [[], expected]


@pytest.mark.parametrize(
    ("direction", "opposite"), [("outbound", "inbound"), ("inbound", "outbound")]
)
def test_citation_missing_from_complete_page_is_unlisted(direction, opposite):
    page = make_paper_ledger("P", 1, **{direction: [Citation("q")]})
    assert collect_codes(page, make_paper_ledger("Q", 2, as_of=LATER)) == [["unlisted"], []]
    assert collect_codes(make_paper_ledger("Q", 2, as_of=LATER), page) == [[], ["unlisted"]]
    for other_ledger in (
        make_paper_ledger("Q", 2, as_of=EARLIER),
        make_paper_ledger("Q", 2, as_of=LATER, **{opposite: [Citation("P")]}),
        make_paper_ledger("Q", 2, as_of=LATER, **{f"unlisted_{opposite}": 1}),
    ):
        assert collect_codes(page, other_ledger)[0] == []


def test_audit_result_is_true_only_if_it_passed():
    warned = write_ledger(make_ledger([Citation("A", "unresolved")]))
    assert audit_citations(warned, names=["a"]).pages[0].input == "a"
    assert audit_citations(warned)
    assert not audit_citations(warned, strict=True)
    assert not audit_citations(warned, b"")


def test_fail_on_and_warn_on_select_the_findings_that_stop_a_page():
    raw = write_ledger(make_ledger([A._replace(notice="Retracted.")]))
    code = "citation.standing-unknown"
    audit = audit_citations(raw, fail_on=code)
    assert (audit.passed, audit.pages[0].verdict) == (False, "unsigned")
    assert audit.to_dict()["pages"][0]["stopped_by"] == [code]
    assert not audit.pages[0].passes(fail_on=[code])
    assert audit_citations(raw, fail_on=["citation.unchecked"])
    assert audit_citations(raw, strict=True, fail_on=["citation."], warn_on=iter([code]))
    assert not audit_citations(b"", warn_on=["citation."])
    with pytest.raises(UsageError, match="retraction"):
        audit_citations(raw, fail_on=["retraction"])


def test_long_titles_are_matched_in_full_across_pages():
    title = "Long " * 100
    page = make_paper_ledger("P", 1, outbound=[Citation(f"{title}A")])
    assert collect_codes(page, make_paper_ledger(f"{title}A", 2, as_of=LATER))[0] == ["unlisted"]
    assert collect_codes(page, make_paper_ledger(f"{title}B", 2, as_of=LATER))[0] == []


def test_page_name_may_contain_surrogate():
    ledgers = (
        make_paper_ledger("P", 1, outbound=[Citation("Q")]),
        make_paper_ledger("Q", 2, as_of=LATER),
    )
    audit = audit_citations(*map(write_ledger, ledgers), names=["a", "\udcff"])
    assert "\udcff, complete" in audit.pages[0].findings[0].message


def test_invalid_arguments_raise():
    with pytest.raises(UsageError, match="nothing to check"):
        audit_citations()
    with pytest.raises(UsageError, match="one name for each"):
        audit_citations(b"", names=[])
    with pytest.raises(TypeError, match="bytes, not a str"):
        audit_citations("page.txt")


# Model-labelled. An integer is a count of observations.
REAL = {
    "2411.16462": {
        "unchecked": 4,
        "year-as-number": "5ff17317 c9da347c 92cf4c5f 47a64527 c860488c",
        "numbering-gap": 1,
        "placeholder-checked": "47a64527",
        "not-a-title": "e8642751 a2377347 d209c83e 3b30d6fc e0ee32d1 c9da347c",
    },
    "2501.04266": {
        "unchecked": 20,
        "year-as-number": "c3c524c6",
        "repeated-work": "2b629f5e c3c524c6",
        "numbering-gap": 1,
        "stale-check": 14,
        "resolved-elsewhere": "bcbdff8a 432033b2",
    },
    "2504.20854": {
        "unchecked": 1,
        "repeated-work": "6b77dd6f",
        "placeholder-checked": "1e8e0d49 ec78ffa1",
    },
    "2501.11771": {"unchecked": 6, "placeholder-checked": "4b63f28e", "not-a-title": "c671f151"},
}


@pytest.fixture(scope="module")
def real_audit():
    return audit_citations(
        *(get_shared_path(f"samples/citations-{name}.txt").read_bytes() for name in REAL)
    )


@pytest.mark.parametrize("name", REAL)
def test_real_pages_have_exactly_the_expected_findings(real_audit, name):
    (page,) = (page for page in real_audit.pages if page.ledger.subject.source.id == name)
    ids = {}
    for finding, observation in page.placed_findings():
        ids.setdefault(finding.code.removeprefix("citation."), []).append(observation.id[:8])
    assert REAL[name] == {
        code: len(names) if isinstance(REAL[name].get(code), int) else " ".join(names)
        for code, names in ids.items()
    }


def test_real_pages_in_detail(real_audit):
    summary = real_audit.summary()
    assert (summary["unchecked"], summary["observations"], summary["passed"]) == (31, 125, True)
    standing = [page.recounts[1][1:3] for page in real_audit.pages]
    assert standing == [(10, 14), (14, 34), (40, 41), (30, 36)]
    messages = "".join(
        f"{finding.message}\n" for page in real_audit.pages for finding in page.findings
    )
    for expected in (
        "skips 1, 2, 8, 9, 10\n",
        "skips 13, 34, 35\n",
        "c3c524c6: the same work as 3b8c2180",
        "2b629f5e: the same work as 71fdde9f",
        "6b77dd6f: the same work as 30a1f307",
    ):
        assert expected in messages
