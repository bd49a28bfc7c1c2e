"""Canonical records from rows of arXiv's metadata, and their comparison with signed records."""

import re
from datetime import UTC, datetime
from email.utils import format_datetime

import pytest

from tests.helpers.support import REMOVED, edit_member
from verifier import InputError, Source, canonical_sha256, number_from_arxiv, pith_number
from verifier.core.arxiv import compare_record_metadata, parse_row
from verifier.core.arxiv_categories import CATEGORIES, find_incomplete_pair, resolve_aliases

CC_BY = "http://creativecommons.org/licenses/by/4.0/"
ROW = {
    "id": "2501.00001",
    "title": "A title",
    "abstract": "An abstract.",
    "categories": "cs.LG stat.ML cs.IT",
    "license": CC_BY,
    "versions": [{"version": "v1", "created": "Wed, 1 Jan 2025 10:00:00 GMT"}, {"version": "v2"}],
}
RECORD = parse_row(ROW).record


def test_number_from_arxiv_returns_the_latest_version():
    numbered = number_from_arxiv(ROW)
    assert numbered.source == parse_row(ROW).source == Source("arxiv", "2501.00001", 2)
    assert numbered.pith_number == pith_number(numbered.canonical_record)
    assert numbered.canonical_sha256 == canonical_sha256(numbered.canonical_record)
    metadata = numbered.canonical_record["metadata"]
    assert metadata["submitted_at"] == "2025-01-01T10:00:00Z"
    assert metadata["cross_cats_sorted"] == ["cs.IT", "math.IT", "stat.ML"]


@pytest.mark.parametrize(
    ("pointer", "value"),
    [
        ("/title", " a\n  TITLE "),
        ("/categories", "Machine Learning (cs.LG); STAT.ml, math.IT"),
        ("/license", "CC BY 4.0"),
        ("/license", "https://www.creativecommons.org/licenses/by/4.0/legalcode"),
        ("/versions/0/created", "2025-01-01T11:00:00+01:00"),
        ("/versions/0/created", "Wed, 01 Jan 2025 05:00:00 -0500"),
    ],
)
def test_equivalent_row_gives_the_same_record(pointer, value):
    assert number_from_arxiv(edit_member(ROW, pointer, value)).canonical_record == RECORD


@pytest.mark.parametrize("value", [None, "", " ", "arxiv.org/licenses/assumed-1991-2003"])
def test_absent_license_is_the_empty_string(value):
    assert number_from_arxiv(ROW | {"license": value}).canonical_record["metadata"]["license"] == ""


@pytest.mark.parametrize(
    ("pointer", "value", "expected_message"),
    [
        ("/id", "2513.00001", "a bare arXiv id"),
        ("/title", " ", "must be text"),
        ("/title", "", "must be text"),
        ("/title", 7, "must be text"),
        ("/abstract", "Turán", "U+00E1"),
        ("/categories", ";", "category ids"),
        ("/categories", "cs.XX", "cs.XX"),
        ("/categories", "cs.LG cs.XX", "cs.XX"),
        ("/categories", "math.IT cs.IT", "cs.IT before its alias"),
        ("/categories", "cs.NA", "math.NA before its alias"),
        ("/license", 7, "text or null"),
        ("/license", "http://", "URL of a license"),
        ("/license", REMOVED, "URL of a license"),
        ("/versions", [], "a list that has"),
        ("/versions/0/created", "2025-01-01T10:00:00", "with its zone"),
        ("/versions/0/created", "yesterday", "with its zone"),
        ("/versions/0/created", "Sun, 30 Feb 2025 10:00:00 GMT", "with its zone"),
    ],
)
def test_number_from_arxiv_rejects_an_undetermined_row(pointer, value, expected_message):
    with pytest.raises(InputError) as raised:
        number_from_arxiv(edit_member(ROW, pointer, value))
    assert pointer.startswith(raised.value.finding.pointer)
    assert expected_message in str(raised.value)


def test_parse_row_rejects_a_non_object():
    with pytest.raises(InputError, match="the row must be an object"):
        parse_row([])


@pytest.mark.parametrize(
    ("row_changes", "metadata_changes", "expected_code"),
    [
        ({}, {}, None),
        ({"license": None}, {"license": None}, None),
        ({"title": "Another title"}, {}, "record.arxiv-mismatch"),
        ({"title": "Turán"}, {}, "record.arxiv-unchecked"),
        ({}, {"license": "CC BY 4.0"}, "record.arxiv-unchecked"),
        ({}, {"license": None}, "record.arxiv-mismatch"),
        ({}, {"primary_cat": "cs.AI"}, "record.arxiv-mismatch"),
        ({}, {"cross_cats_sorted": ["cs.IT", "stat.ML"]}, "record.arxiv-unchecked"),
        ({}, {"cross_cats_sorted": ["stat.ML", "cs.IT"]}, "record.arxiv-mismatch"),
        ({}, {"cross_cats_sorted": ["stat.ML"]}, "record.arxiv-mismatch"),
    ],
)
def test_compare_record_metadata(row_changes, metadata_changes, expected_code):
    record = RECORD | {"metadata": RECORD["metadata"] | metadata_changes}
    findings = compare_record_metadata(record, parse_row(ROW | row_changes), "")
    assert [finding.code for finding in findings] == ([expected_code] if expected_code else [])


@pytest.mark.parametrize(
    ("categories", "year", "expected"),
    [
        (["math.NA"], 2019, ("cs.NA", "math.NA")),
        (["math.NA"], 2020, None),
        (["math.NA", "cs.NA"], 2019, None),
        (["math.AG"], 1999, ("alg-geom", "math.AG")),
        (["math.AG"], 2000, None),
    ],
)
def test_find_incomplete_pair(categories, year, expected):
    assert find_incomplete_pair(categories, year) == expected


@pytest.mark.parametrize("month", range(1, 13))
def test_parse_row_converts_each_month_name(month):
    created = format_datetime(datetime(2024, month, 15, tzinfo=UTC), usegmt=True)
    record = parse_row(edit_member(ROW, "/versions/0/created", created)).record
    assert record["metadata"]["submitted_at"] == f"2024-{month:02}-15T00:00:00Z"


@pytest.mark.usefixtures("non_utc_time_zone")
def test_parse_row_ignores_the_local_time_zone():
    row = edit_member(ROW, "/versions/0/created", "2025-01-01T11:00:00+01:00")
    assert parse_row(row).record == RECORD


@pytest.mark.parametrize(
    ("text", "expected_url"),
    [
        ("CC BY 3.0", "http://creativecommons.org/licenses/by/3.0/"),
        ("CC0-1.0", "http://creativecommons.org/publicdomain/zero/1.0/"),
        (
            "https://arxiv.org/licenses/nonexclusive-distrib/1.0/license.html",
            "http://arxiv.org/licenses/nonexclusive-distrib/1.0/",
        ),
    ],
)
def test_number_from_arxiv_normalizes_the_license(text, expected_url):
    record = number_from_arxiv(ROW | {"license": text}).canonical_record
    assert record["metadata"]["license"] == expected_url


@pytest.mark.parametrize(
    ("row_changes", "expected_members"),
    [
        ({"categories": "cs.LG cs.XX"}, {"cross_cats_sorted"}),
        ({"categories": "cs.XX cs.LG"}, {"cross_cats_sorted", "primary_cat"}),
        ({"categories": "math.IT cs.IT"}, {"primary_cat"}),
        ({"license": "MIT"}, {"license"}),
    ],
)
def test_parse_row_marks_only_the_undetermined_members(row_changes, expected_members):
    undetermined = parse_row(ROW | row_changes).undetermined
    assert undetermined.keys() == expected_members
    assert {finding.code for finding in undetermined.values()} == {"schema.invalid"}


def test_parse_row_keeps_an_unknown_license():
    assert parse_row(ROW | {"license": "MIT"}).record["metadata"]["license"] == "MIT"


def test_primary_category_alias_is_not_a_mismatch():
    row = parse_row(ROW | {"categories": "cs.IT"})
    record = edit_member(row.record, "/metadata/primary_cat", "math.IT")
    (finding,) = compare_record_metadata(record, row, "")
    assert (finding.code, finding.pointer) == ("record.arxiv-unchecked", "/metadata/primary_cat")


@pytest.mark.parametrize(
    ("categories", "year", "expected_cross_categories", "is_determined"),
    [
        ("math.NA", 2019, [], True),
        ("math.NA", 2020, ["cs.NA"], True),
        ("cs.NA", 2019, [], True),
        ("cs.NA", 2020, ["math.NA"], False),
        ("cs.NA math.NA", 2020, ["math.NA"], True),
        ("math-ph math.ST", 2019, ["math.MP", "math.ST", "stat.TH"], True),
        ("eess.SY econ.GN", 2020, ["cs.SY", "econ.GN", "q-fin.EC"], True),
    ],
)
def test_parse_row_adds_the_aliases_of_the_year(
    categories, year, expected_cross_categories, is_determined
):
    versions = [{"version": "v1", "created": f"{year}-06-01T00:00:00Z"}]
    record, undetermined = parse_row(ROW | {"categories": categories, "versions": versions})
    assert record["metadata"]["cross_cats_sorted"] == expected_cross_categories
    assert (not undetermined) == is_determined


def test_categories_are_well_formed_and_aliases_resolve_to_categories():
    pattern = re.compile(r"[a-z-]+(\.([A-Z]{2}|[a-z-]+))?")
    assert [category for category in CATEGORIES if not pattern.fullmatch(category)] == []
    assert resolve_aliases(CATEGORIES) < CATEGORIES
