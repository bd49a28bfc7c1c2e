"""The `compare` report as HTML."""

import re

import pytest

from tests.helpers.html_reports import (
    BUNDLE,
    CONFLICTING_CLAIM,
    FIRST_CLAIM,
    LATER_TIMESTAMP,
    extract_text,
    get_headline,
    get_section,
    make_bundle,
    make_snapshot,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    write_document,
)
from verifier.common.text import ABSENT
from verifier.render.html.excerpts import build_excerpts
from verifier.testing import make_record

EXCERPT_CASES = {
    "late in a long text": ("a " * 500 + "yes b", "a " * 500 + "no b", ["yes", "no"]),
    "in one long word": ("a" * 500 + "1", "a" * 500 + "2", ['1"', '2"']),
    "string and number": ("1", 1, ['"1"', "1"]),
    "null and absent": (None, ABSENT, ["null", "nothing"]),
    "newline and its escape sequence": ("\n", "\\n", ['"\\n"', '"\\\\n"']),
}


@pytest.mark.parametrize("case", EXCERPT_CASES)
def test_build_excerpts_shows_difference(case):
    first, second, differing = EXCERPT_CASES[case]
    excerpts = build_excerpts(first, second)
    assert [excerpt.differing for excerpt in excerpts] == differing
    assert all(len("".join(excerpt)) < 400 for excerpt in excerpts)


COPY_CASES = {
    "identical": (BUNDLE, BUNDLE, "Identical", "ok", "exactly the same"),
    "rebuilt": (BUNDLE, SIGNER.bundle(built_at=LATER_TIMESTAMP), "Rebuilt", "ok", "/built_at"),
    "replaced": (
        make_bundle(FIRST_CLAIM),
        make_bundle(make_snapshot("New", created_at=LATER_TIMESTAMP), built_at=LATER_TIMESTAMP),
        "Changed",
        "ok",
        "replaced graph_snapshot",
    ),
    "lost": (
        make_bundle(FIRST_CLAIM),
        make_bundle(built_at=LATER_TIMESTAMP),
        "Lost",
        "failed",
        FIRST_CLAIM["event_id"],
    ),
    "conflict": (
        make_bundle(FIRST_CLAIM),
        make_bundle(CONFLICTING_CLAIM, built_at=LATER_TIMESTAMP),
        "Conflict",
        "failed",
        '"The claim holds here." "The claim fails here."',
    ),
    "unsigned state": (
        make_bundle(),
        make_bundle(FIRST_CLAIM)["state"],
        "Changed",
        "partial",
        "is not authenticated",
    ),
    "failed": (BUNDLE, b"<html>", "Failed", "failed", "input.not-json"),
}


@pytest.mark.parametrize("case", COPY_CASES)
def test_comparison_of_copies_shows_outcome(cli, tmp_path, case):
    first, second, headline, status_class, phrase = COPY_CASES[case]
    paths = write_document(tmp_path / "a.json", first), write_document(tmp_path / "b.json", second)
    page = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert get_headline(page) == headline
    assert f'id="verdict" class="{status_class}"' in page
    assert phrase in extract_text(page)


def test_comparison_of_directories_names_every_faulty_record(cli, tmp_path):
    missing_bundles = [SIGNER.bundle(make_record(f"2501.{index:05}")) for index in range(1, 31)]
    for index, bundle in enumerate([*missing_bundles, make_bundle(FIRST_CLAIM)]):
        write_document(tmp_path / f"old/{index}.json", bundle)
    renumbered = edit_member(RECORD, "/metadata/license", "another")
    for index, document in enumerate(
        [make_bundle(CONFLICTING_CLAIM), SIGNER.bundle(renumbered), b"<html>"]
    ):
        write_document(tmp_path / f"new/{index}.json", document)
    page = cli(
        "compare", tmp_path / "old", tmp_path / "new", *TEST_KEY_ARGUMENTS, "--format", "html"
    ).out
    assert "30 records missing" in get_section(page, "verdict")
    assert all(bundle["pith_number"] in get_section(page, "missing") for bundle in missing_bundles)
    assert "<mark>fails</mark>" in get_section(page, "conflict")
    assert "/metadata/license" in get_section(page, "renumbered")
    assert "input.not-json" in get_section(page, "failed")


@pytest.mark.parametrize("file", ["", "a.json"], ids=["directories", "copies"])
def test_comparison_shows_internal_conflict(cli, tmp_path, file):
    write_document(tmp_path / "old/a.json", make_bundle(FIRST_CLAIM))
    write_document(
        tmp_path / "new/a.json",
        make_bundle(FIRST_CLAIM, CONFLICTING_CLAIM, built_at=LATER_TIMESTAMP),
    )
    sides = tmp_path / "old" / file, tmp_path / "new" / file
    page = cli("compare", *sides, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert "event.conflict" in extract_text(page)
    section = get_section(page, "changes" if file else "conflict")
    assert sorted(re.findall("<mark>(.*?)<", section)) == ["fails", "holds"]
    assert "mark ok" not in section
    assert 'id="verdict" class="failed"' in page
