"""Ledgers in the HTML reports."""

import re

import pytest

from tests.helpers.html_reports import (
    LEDGER,
    NO_RETRACTION_TEXT,
    extract_text,
    get_headline,
    get_section,
    hash_file,
)
from tests.helpers.support import (
    write_document,
)


def parse_bars(page, table):
    markup = re.search(rf'<table class="bars {table}">.*?</table>', page, re.DOTALL)[0]
    widths = re.findall(r'class="track"[^>]*>(?:<rect width="(.*?)%")?', markup)
    return [float(width or 0) for width in widths], extract_text(markup)


@pytest.mark.parametrize("command", ["verify", "citations"])
def test_ledger_is_drawn_as_bars(cli, command):
    page = cli(command, "-", "--format", "html", stdin=LEDGER).out
    widths, labels = parse_bars(page, "coverage")
    assert widths == [100, 60, 100, 66.7, 100, 100, 0]
    assert "claimed 5 of 5 measured recomputed ≠ 3 of 5 verified" in labels
    assert "recomputed 1 of 1 listed" in labels
    assert parse_bars(page, "resolution")[0] == [20, 40, 40, 0, 0, 0]


def test_ledger_bars_use_observation_counts(cli):
    ledger = LEDGER.replace(b"verified exact1", b"verified exact4").replace(b"6 of 6", b"9 of 6")
    page = cli("citations", "-", "--format", "html", stdin=ledger).out
    assert get_headline(page) == "Failed"
    widths, labels = parse_bars(page, "resolution")
    assert widths[0] == 20
    assert "1 of 5 ≠ claimed 4 of 5" in labels
    assert max(parse_bars(page, "coverage")[0]) == 100


def test_ledger_page_limit_keeps_failures_retractions_and_hashes(cli, tmp_path):
    pages = [LEDGER + b"\n" * index for index in range(60)]
    pages += [LEDGER.replace(NO_RETRACTION_TEXT, b"Retracted in May.", 1), LEDGER[:900]]
    paths = [write_document(tmp_path / f"{index}.txt", raw) for index, raw in enumerate(pages)]
    page = cli("citations", *paths, "--format", "html").out
    assert "1 work may be retracted" in get_section(page, "verdict")
    assert "Retracted in May." in get_section(page, "retractions")
    assert re.search('class="page">\n<h2><bdi>(.*?)<', page)[1] == str(paths[-1])
    assert all(hash_file(path) in get_section(page, "inputs") for path in paths)


def test_ledger_verdict_mentions_unchecked_observations(cli):
    page = cli("citations", "-", "--format", "html", stdin=LEDGER).out
    assert "Not checked for retractions: 2 of 6 observations" in extract_text(
        get_section(page, "verdict")
    )
