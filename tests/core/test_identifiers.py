"""Identifier formats, and invalid arXiv ids in paths."""

import pytest

from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER, get_codes, write_document
from verifier import InputError, UsageError, audit_many
from verifier.core.identifiers import Identifier, parse_identifier, validate_arxiv_id

SUFFIX = REAL_NUMBER[-26:]


@pytest.mark.parametrize(
    ("text", "arxiv_id", "version"),
    [
        ("2506.17974v2", "2506.17974", 2),
        ("2506.17974", "2506.17974", None),
        ("math.AG/0601001v1", "math/0601001", 1),
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "arXiv:{} [cs.LG]",
        "arXiv:{}  [cond-mat.str-el]  22 Jun 2025",
        "oai:arXiv.org:{}",
        "https://doi.org/10.48550/arXiv.{}",
        "https://arxiv.org/src/{}",
        "https://arxiv.org/format/{}",
        "export.arxiv.org/e-print/{}",
        "https://pith.science/p/{}",
    ],
)
def test_parse_identifier_accepts_arxiv_formats(template, text, arxiv_id, version):
    assert parse_identifier(template.format(text)) == Identifier(arxiv_id=arxiv_id, version=version)


@pytest.mark.parametrize(
    "template",
    [
        "pith.science/p/{}",
        "https://pith.science/api/pith-number/{}/graph.json",
        "https://mirror.example/api/pith-number/{}",
        "https://mirror.example/p/archives/pith/{}/bundle.json",
    ],
)
def test_parse_identifier_accepts_pith_urls(template):
    assert parse_identifier(template.format(SUFFIX)) == Identifier(prefix=SUFFIX)


@pytest.mark.parametrize("text", ["2506.17974 [2506.17975]", "https://example.org/p/archives"])
def test_parse_identifier_rejects_similar_text(text):
    with pytest.raises(UsageError):
        parse_identifier(text)


@pytest.mark.parametrize("arxiv_id", ["2513.17974", "2506.1797", "2506.17974v0"])
def test_path_with_invalid_arxiv_id_is_a_wrong_address(tmp_path, arxiv_id):
    path = write_document(tmp_path / "pith" / arxiv_id / "bundle.json", REAL_BUNDLE.read_bytes())
    (report,) = audit_many(path)
    assert get_codes(report) == ["corpus.wrong-address"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("2513.00001", "a bare arXiv id"),
        ("https://arxiv.org/abs/2500.00001", "a bare arXiv id"),
        ("0703.0001", "a bare arXiv id"),
        ("hep-th/9913144", "a bare arXiv id"),
        ("hep-th/0704001", "a bare arXiv id"),
        ("unknown/9912144", "a bare arXiv id"),
        ("2506.17974v0", "versions start at v1"),
        ("2506.1797", "5 digits"),
        ("1412.00001", "4 digits"),
    ],
)
def test_parse_identifier_rejects_impossible_arxiv_ids(text, expected_message, cli):
    with pytest.raises(UsageError, match=expected_message):
        parse_identifier(text)
    assert cli("verify", REAL_BUNDLE, "--expect", text)[:2] == (2, "")


@pytest.mark.parametrize("arxiv_id", ["2506.1797\u0664", "hep-th/991214\u0664"])
def test_validate_arxiv_id_rejects_non_ascii_digits(arxiv_id):
    with pytest.raises(InputError, match="a bare arXiv id"):
        validate_arxiv_id(arxiv_id)


def test_validate_arxiv_id_ignores_the_case_of_the_archive():
    assert validate_arxiv_id("HEP-TH/9912144") == "hep-th/9912144"
