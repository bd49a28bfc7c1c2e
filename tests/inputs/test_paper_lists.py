"""The reader of `--papers`: plain lists, BibTeX and CSV."""

import pytest

from tests.helpers.support import REAL_NUMBER, ROOT
from verifier import UsageError
from verifier.inputs.paper_lists import read_paper_lists

PAPER, OLD_PAPER = "arXiv:2506.17970", "arXiv:hep-th/9711200"


@pytest.fixture
def read_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_list(text, encoding="utf-8"):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return read_paper_lists(["list"])

    return read_list


def list_papers(paper_list):
    return [(str(paper.identifier), paper.line) for paper in paper_list.papers]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_plain_list_reads_each_identifier_form(read_list, encoding, newline):
    lines = [
        "# Turán, arXiv:2401.00001",
        "2506.17970  # not 2401.00002",
        "",
        "https://arxiv.org/pdf/hep-th/9711200v3.pdf#page=2",
        "- [Title](https://doi.org/10.48550/arXiv.1706.03762)",
        "1207.7214,Observation of a boson,2012",
        "10.1145/2401.00003",
        "arXiv:2506.17970",
        "ABCD2345",
    ]
    paper_list = read_list(newline.join(lines), encoding)
    assert list_papers(paper_list) == [
        (PAPER, 2),
        (f"{OLD_PAPER}v3", 4),
        ("arXiv:1706.03762", 5),
        ("arXiv:1207.7214", 6),
        ("pith:ABCD2345", 9),
    ]
    assert paper_list.ignored == [("list", 7, "10.1145/2401.00003")]


@pytest.mark.parametrize("output_format", ["text", "jsonl"])
def test_output_of_number_is_a_list(cli, read_list, output_format):
    metadata = ROOT / "vectors/synthetic/arxiv-metadata.jsonl"
    output = cli("number", "--arxiv-metadata", metadata, "2501.99999", "--format", output_format)
    (paper,) = read_list(output.out).papers
    assert str(paper.identifier) == "pith:2025:MHLVJ7S7C2HZL2BQFM6EBO5Y5Y"
    assert str(paper.source) == "arXiv:2501.99999v1"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("eprint={2506.17970}, archivePrefix={arXiv}", PAPER),
        ('EPRINT = "hep-th/9711200"', OLD_PAPER),
        ("\n% remark\n eprint = {2506.17970}", PAPER),
        ("doi={10.48550/ARXIV.2506.17970}", PAPER),
        ("eprint={2506.17970}, url={http://arxiv.org/abs/2506.17970v2}", f"{PAPER}v2"),
        ("journal={arXiv preprint arXiv:2506.17970}", PAPER),
        ("journal={arXiv preprint hep-th/9711200}", OLD_PAPER),
        ("journal={CoRR}, volume={abs/2506.17970}", PAPER),
        ("note={{arXiv}:2506.17970 [cs]}", PAPER),
        (r"howpublished={\url{https://arxiv.org/abs/2506.17970}}", PAPER),
        ("eprint={2506.17970}, note={Extends arXiv:2401.00001}", PAPER),
        ("url={https://example.org}, url={https://arxiv.org/abs/2506.17970}", PAPER),
        (f"url={{https://pith.science/pith/{REAL_NUMBER[-26:]}}}", f"pith:{REAL_NUMBER[-26:]}"),
        ("eprint={2506.17970}, eprinttype={jstor}", None),
        ("eprint={25061797}, eprinttype={pubmed}", None),
        ("eprint={https://example.org/doi/pdf/10.1145/2506.17970}", None),
        ("doi={10.1145/2506.17970}, pages={2506.17970}", None),
        ("abstract={Extends arXiv:2506.17970}, id={attention}", None),
        ("\n% eprint={2506.17970},\n title={T}", None),
    ],
)
def test_bibtex_entry_is_listed_or_ignored(read_list, fields, expected):
    paper_list = read_list(f"@misc{{first, eprint={{1207.7214}}}}\n@article{{key, {fields}}}")
    assert list_papers(paper_list)[1:] == ([(expected, 2)] if expected else [])
    assert paper_list.ignored == ([] if expected else [("list", 2, "key")])


def test_bibtex_reads_duplicate_keys_and_skips_commented_entries(read_list):
    text = '@misc{a, eprint={2506.17970}}\n@misc{a, eprint="hep-th/9711200"}\n'
    text += "% @misc{b,\n%  eprint={2401.00001}\n% }\n@comment{jabref-meta: x;}"
    assert list_papers(read_list(text)) == [(PAPER, 1), (OLD_PAPER, 2)]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Key|Title|Url|Notes", 'ABCD2345|T|arxiv.org/abs/2506.17970|"a\n@misc{x,"', PAPER),
        ("Identifier|Title|Journal", "turan2025|T|arXiv preprint arXiv:2506.17970", PAPER),
        ("Year|Title|ArXiv ID", '2025|"a, b; c"|="2506.17970"', PAPER),
        ("Version|Title|arxiv_id", "2|T|'2506.17970", f"{PAPER}v2"),
        ("Year|Title|Reference", "2025|T|2506.17970\n```", PAPER),
        ("Price|Title|Preprint", "1203.5|T|2506.17970", PAPER),
    ],
)
def test_csv_row_is_listed_or_ignored(read_list, delimiter, header, row, expected):
    text = f"My papers\n{header}\n||\n|A Book|\n{row}\n".replace("|", delimiter)
    paper_list = read_list(text)
    assert list_papers(paper_list) == [(expected, 5)]
    assert paper_list.ignored == [("list", 4, "A Book")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1207.7214\n2506.1797", "list:2: .*spreadsheet may have read 2506.17970"),
        ("id,title\n704.0001,T", "list:2: .*spreadsheet may have read 0704.0001"),
        ("arxiv;title\n2506,17974;T", "list:2: .*spreadsheet may have read 2506.17974"),
        ("arxiv\n2506,1", "list:2: .*spreadsheet may have read 2506.10000"),
        ("arxiv;title\n250.617.974;T", "list:2: .*spreadsheet converted"),
        ("1207.7214\n2506.17970x", "list:2: .*names no paper"),
        ("1207.7214\nsee arXiv:2513.00001", "list:2: the id must be"),
        ('id,title\n1207.7214,"T\n2506.17970,U', "list:2: malformed CSV"),
        ("title,id\nA, B,1207.7214", "list:2: the row has 3 cells"),
        ("\n@misc{a, title={T,\n@misc{b, eprint={1207.7214}}", "list:2: malformed BibTeX"),
        ("@misc{a, title={T}},\n eprint={1207.7214}}", "list:2: .*outside any BibTeX entry"),
        ('{"id": 1}', "list:1: JSON is read only"),
        ("# empty", "lists no arXiv paper"),
        ("PK\3\4\0", "not a text file"),
    ],
)
def test_invalid_list_is_rejected_with_line_and_cause(read_list, text, message):
    with pytest.raises(UsageError, match=message):
        read_list(text)


def test_missing_list_is_rejected(tmp_path):
    with pytest.raises(UsageError, match="cannot be read"):
        read_paper_lists([str(tmp_path / "absent")])


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("Title,Url\n# of things,arXiv:2506.17970\nb,arXiv:2501.00001", 2),
        ("Id,Title\n# 2506.17970,a\n2501.00001,b", 1),
        (f"{REAL_NUMBER}\ntitle\n2501.00001", 2),
        ("@misc{a, eprint={2506.17970}, archivePrefix={arXiv.org}}", 1),
    ],
)
def test_unusual_entry_is_not_dropped(read_list, text, expected_count):
    assert len(read_list(text).papers) == expected_count


def test_bibtex_field_without_comma_is_rejected(read_list):
    with pytest.raises(UsageError, match=r"list:1: .* no comma before the field eprint"):
        read_list("@misc{a,\n title={x}\n eprint={2506.17970}\n}")
