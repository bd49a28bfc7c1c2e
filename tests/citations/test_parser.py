"""Reading pages. Every page here is synthetic."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.support import REAL_BUNDLE, ROOT, get_codes, get_shared_path
from verifier.citations import grammar
from verifier.citations.detection import is_ledger
from verifier.citations.model import PLACEHOLDER, STATES
from verifier.citations.page import audit_page
from verifier.citations.parser import parse_ledger
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.number import Source
from verifier.documents.ledger import check_ledger
from verifier.testing import make_paper
from verifier.testing.ledgers import SYNTHETIC, Citation, make_ledger, write_ledger

PAGE = (ROOT / "vectors/synthetic/ledger.txt").read_text(encoding="utf-8")
PAGE_WITHOUT_HEADER = PAGE.removeprefix(SYNTHETIC).lstrip()
RETRACTION = "Retraction: 2026-03-01, by the publisher."


def make_line_transform(template):
    return lambda text: re.sub(".+", template, text).encode()


def make_tally_transform(template):
    return lambda text: re.sub(r"(?m)^([a-z ]+)(\d+)$", template, text).encode()


def format_observation_rows(text):
    def format_row(match):
        return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in match.groups())} |"

    return re.sub(r"(?m)^(Observation .+)" + r"\n\n(.+)" * 6, format_row, text).encode()


SAVE_FORMATS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").encode(),
    "many blank lines": lambda text: text.replace("\n", "\n \n\n").encode(),
    "no final break": lambda text: text.rstrip().encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-be"),
    "site": lambda text: f"[Pith](/)\nSearch\n{text}\nAbout\nCorrections\n© 2026 Pith.".encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "dashes": make_line_transform(r"- \g<0>"),
    "bullets": make_line_transform("  \u2022 \\g<0>"),
    "hollow bullets": make_line_transform("\u25e6 \\g<0>"),
    "en dashes": make_line_transform("\u2013 \\g<0>"),
    "numbered": lambda text: re.sub("(?m)^Observation ", r" 12. \g<0>", text).encode(),
    "indented": make_line_transform(r"    \g<0>\t "),
    "table": make_line_transform(r"| \g<0> |\n|---|"),
    "observations as rows": format_observation_rows,
    "headings": lambda text: re.sub("(?m)^(Coverage v|Outbound r)", r"## \1", text).encode(),
    "space before a count": make_tally_transform(r"\1 \2"),
    "break before a count": make_tally_transform(r"\1\n\n\2"),
    "tallies as rows": make_tally_transform(r"| \1 | \2 |"),
    "break before a number": lambda text: re.sub(
        r"(?m)^(Reference) (?=\d)", r"\1\n", text
    ).encode(),
}

_words = st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1, max_size=8)
_names = st.lists(_words, min_size=1, max_size=4).map(lambda words: "A" + " ".join(words))
_citations = st.builds(
    Citation,
    _names | st.just(PLACEHOLDER),
    st.sampled_from((*STATES, "verified by doi")),
    st.sampled_from((None, "raw_fallback", "crossref")),
    st.none() | st.integers(0, 3000),
    st.sampled_from((None, None, RETRACTION)),
    st.sampled_from(("2026-08-10T09:00:00Z", "2026-08-10T09:00:00.123456+00:00")),
    st.none(),
)
_complete_arguments = {
    "outbound": st.lists(_citations, max_size=4),
    "inbound": st.lists(_citations, max_size=3),
    "title": _names,
    "source": st.sampled_from(
        [Source("arxiv", "2501.00010", 12), Source("arxiv", "solv-int/9901001", 1)]
    )
    | st.just(Source("doi", "10.1000/v1", None)),
    "external": st.sampled_from(([], ["OpenAlex: 1,204 citations, observed 2026-08-01"])),
}
_unlisted = st.sampled_from((0, 0, 1500))
complete_ledgers = st.builds(make_ledger, **_complete_arguments)
ledgers = st.builds(
    make_ledger, **_complete_arguments, unlisted_outbound=_unlisted, unlisted_inbound=_unlisted
)


@given(ledgers, st.sampled_from(sorted(SAVE_FORMATS)))
def test_ledger_round_trips_in_every_save_format(ledger, save_format):
    raw = write_ledger(ledger)
    page = audit_page(raw, "page")
    assert page.ledger == ledger
    assert get_codes(page, "error") == []
    assert parse_ledger(SAVE_FORMATS[save_format](raw.decode())) == ledger


def iter_count_fields(ledger):
    yield from ((ledger.summary, name) for name in ("shown", "total", "inbound"))
    yield from ((claim, name) for claim in ledger.coverage for name in ("measured", "total"))
    yield from ((ledger.resolution, name) for name in ("shown", "total"))
    yield from ((tally, "count") for tally in ledger.resolution.tallies)


@given(complete_ledgers, st.integers(-3, 1000).filter(bool))
def test_any_changed_count_is_detected(ledger, change):
    assert not any("count" in code for code in get_codes(audit_page(write_ledger(ledger), "page")))
    for part, name in iter_count_fields(ledger):
        original = getattr(part, name)
        setattr(part, name, original + change if original + change >= 0 else original + 1)
        finding_codes = get_codes(audit_page(write_ledger(ledger), "page"))
        # A higher inbound total is how a capped page reads, and no observation is external.
        capped = ledger.is_capped("inbound") and name == "total"
        if capped or part is ledger.coverage.external:
            assert {"citation.count-mismatch", "citation.count-unconfirmed"} & set(finding_codes)
        else:
            assert "citation.count-mismatch" in finding_codes
        setattr(part, name, original)


@pytest.mark.parametrize("save_format", SAVE_FORMATS)
def test_save_format_is_detected_and_gives_the_same_csv(cli, save_format):
    raw = SAVE_FORMATS[save_format](PAGE_WITHOUT_HEADER)
    assert raw != PAGE_WITHOUT_HEADER.encode()
    assert is_ledger(raw)
    clean = cli("citations", "-", "--format", "csv", stdin=PAGE.encode())
    assert cli("citations", "-", "--format", "csv", stdin=raw) == clean
    assert clean.status == 0


@pytest.mark.parametrize("save_format", ["crlf", "cr", "dashes", "site", "break before a count"])
def test_line_numbers_match_the_file(save_format):
    raw = SAVE_FORMATS[save_format](PAGE)
    lines = raw.decode().splitlines()
    assert [
        observation.id in lines[observation.line - 1]
        for observation in parse_ledger(raw).observations
    ] == [1] * 6


@pytest.mark.parametrize("inbound", [[], [Citation("B")], [Citation("B", "unresolved")]])
def test_page_truncated_at_any_offset_fails(inbound):
    raw = write_ledger(make_ledger([Citation("A")], inbound)).rstrip()
    passing = [end for end in range(len(raw) + 1) if audit_page(raw[:end], "page")]
    assert passing == [len(raw)]


def test_truncation_finding_has_line_and_expected_text():
    text = PAGE[: PAGE.index("Reference 2\n")]
    (finding,) = audit_page(text.encode(), "page").findings
    last = len(text.rstrip().splitlines())
    assert (finding.code, finding.line, finding.expected) == (
        "citation.truncated",
        last,
        '"Reference N"',
    )


def test_page_with_any_line_removed_fails():
    lines = PAGE_WITHOUT_HEADER.replace("\n\n", "\n").splitlines(keepends=True)
    for index, line in enumerate(lines):
        assert not audit_page("".join(lines[:index] + lines[index + 1 :]).encode(), "page"), line


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Reference 2\n", "Reference two\n", "Reference N"),
        ("Observation 7060b57e", "Observation 7060b57", "Observation UUID"),
        ("Observation 7060b57e", "Sighting 7060b57e", None),
        ("Observation 87be8a68", "Sighting 87be8a68", None),
        ("11 August", "31 June", "a date"),
        ("links, observed 2026-08", "links, observed 2026-13", "a time"),
        ("local_arxiv, observed 2026-08", "local_arxiv, observed 2026-13", "a time"),
        ("record.v1", "record.v2", "record.v1"),
        ("parse uncertain0", "unresolved0", "one tally"),
        ("unresolved2", "unresolved" + "9" * 5000, "its count"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_syntax_error_has_line_and_expected_text(old, new, expected):
    (finding,) = audit_page(PAGE.replace(old, new, 1).encode(), "page").findings
    line = PAGE[: PAGE.index(old)].count("\n") + 1
    assert finding.code == "citation.syntax"
    # An invalid first line of an observation is detected at the next line.
    assert finding.line == (line if expected else line + 2)
    assert (expected or "Observation UUID") in finding.expected


@pytest.mark.parametrize("time", ["2026-08-00T24:00:00Z", "2026-08-10T09:00:00+00:60"])
def test_version_dependent_timestamp_is_rejected(time):
    page = re.sub(r"(?<=links, observed )2026-[0-9T:.+-]+Z?(?<!\.)", time, PAGE, count=1)
    assert audit_page(page.replace(time, "2026-08-10T09:00:00+00:59").encode(), "page").ledger
    assert [finding.code for finding in audit_page(page.encode(), "page").findings] == [
        "citation.syntax"
    ]


@pytest.mark.parametrize("template", ["{page}\nFooter\n{fragment}", "{fragment}\n{page}"])
@pytest.mark.parametrize(
    "fragment", [PAGE_WITHOUT_HEADER, "This paper cites X.", "Resolution: unresolved; x"]
)
def test_observation_fragment_in_header_or_footer_fails(template, fragment):
    page = write_ledger(make_ledger([Citation("A")])).decode()
    assert not audit_page(template.format(page=page, fragment=fragment).encode(), "page")


@pytest.mark.parametrize("section", ["outbound", "inbound"])
@pytest.mark.parametrize("state", ["verified exact", "unresolved"])
def test_a_notice_under_a_known_standing_line_is_shown(section, state):
    ledger = make_ledger(**{section: [Citation("A", state)]})
    ledger.observations[0].standing_text += f"\n{RETRACTION}"
    first = audit_page(write_ledger(ledger), "page").findings[0]
    assert first.code == "citation.standing-unknown"
    assert RETRACTION in first.message


def test_an_empty_page_may_have_a_sentence_and_no_tallies():
    ledger = make_ledger()
    ledger.resolution.tallies.clear()
    text = (
        write_ledger(ledger).decode().replace("Pith citing papers\n", "None.\nPith citing papers\n")
    )
    page = audit_page(text.encode(), "page")
    assert (page.findings, page.ledger.remarks) == ([], ["None.", grammar.NO_INBOUND])


@pytest.mark.parametrize(
    "title", ["|Vcb| and |Vub|", "Observation of a New Boson", "Reference 2 | Frames", "#P is hard"]
)
def test_a_title_may_look_like_grammar_or_decoration(title):
    ledger = make_ledger([Citation(title)], [Citation(title)], title=title)
    page = audit_page(write_ledger(ledger), "page")
    assert (page.ledger, page.findings) == (ledger, [])


def test_counts_may_have_thousands_separators():
    raw = write_ledger(make_ledger(unlisted_outbound=1234)).replace(b"1234", b"1,234")
    assert parse_ledger(raw).summary.total == 1234


@pytest.mark.parametrize(
    "head",
    [
        PAGE_WITHOUT_HEADER[:40].encode(),
        PAGE[:200].encode(),
        PAGE.encode("utf-16")[:1001],
        PAGE.encode("utf-32"),
        PAGE.encode("cp1252"),
        PAGE.replace("As of", "Until").encode(),
        PAGE.replace(grammar.BANNER_TEXT, "").encode(),
    ],
    ids=range(7),
)
def test_a_damaged_page_is_still_a_ledger(head):
    assert is_ledger(head)


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"\xff\xfe\x00",
        REAL_BUNDLE.read_bytes() + b"\n" + PAGE.encode(),
        f"A page starts with {grammar.BANNER_TEXT}".encode(),
        f"# {grammar.BANNER_TEXT}\nNotes\non the\nformat".encode(),
        f"For example\n\n```text\n{PAGE_WITHOUT_HEADER}```\n".encode(),
        b"For example:\n\n" + SAVE_FORMATS["indented"](PAGE_WITHOUT_HEADER),
        make_line_transform(r"> \g<0>")(PAGE_WITHOUT_HEADER),
        (ROOT / "docs/citations.md").read_bytes(),
    ],
    ids=range(9),
)
def test_json_and_prose_are_not_ledgers(head):
    assert not is_ledger(head)


def test_check_ledger_reports_verdict_and_checks():
    result = check_ledger(PAGE.encode(), "a.txt", None)
    report = result.report
    assert (report.kind, report.verdict, report.passed) == ("citations", "unsigned", False)
    assert (str(report.source), report.title) == ("arXiv:2501.99999v1", None)
    assert result.ledger_title == make_paper()["title"]
    assert (report.checks, report.unauthenticated) == ({"grammar": "ok", "invariants": "ok"}, ("",))
    altered = check_ledger(
        PAGE.replace("unresolved2", "unresolved1").encode(), "a.txt", None
    ).report
    assert (altered.verdict, altered.checks["invariants"]) == ("failed", "failed")


@pytest.mark.parametrize(
    ("make_input", "code"),
    [
        (bytes, "citation.not-a-ledger"),
        (REAL_BUNDLE.read_bytes, "citation.not-a-ledger"),
        (lambda: PAGE.encode("cp1252"), "input.encoding"),
        (lambda: bytes(MAX_DOCUMENT_BYTES + 1), "input.too-large"),
    ],
)
def test_non_ledger_input_fails_with_its_code(make_input, code):
    report = check_ledger(make_input(), "a.txt", None).report
    assert (report.verdict, get_codes(report), report.findings[0].line) == ("failed", [code], 1)
    assert report.checks == {"grammar": "failed", "invariants": "not-run"}


@given(st.integers(0, len(PAGE)), st.integers(0, 200), st.text("\n\r|- 09·:.aZ\x00", max_size=6))
def test_no_edit_raises_or_drops_an_observation(start, length, new):
    page = audit_page((PAGE[:start] + new + PAGE[start + length :]).encode(), "page")
    assert all(finding.line >= 1 for finding in page.findings)
    assert not page or len(page.ledger.observations) == 6


def test_real_pages_parse_equally_in_every_save_format():
    paths = sorted(get_shared_path("samples").glob("citations-*.txt"))
    assert len(paths) == 4
    for path in paths:
        raw = path.read_bytes()
        assert is_ledger(raw)
        for name, save in SAVE_FORMATS.items():
            assert parse_ledger(save(raw.decode())) == parse_ledger(raw), name
