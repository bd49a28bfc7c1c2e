"""OAI-PMH replies as arXiv's metadata."""

import gzip
import io
import lzma

import pytest

from tests.helpers.support import RECORD, get_shared_path
from verifier import UsageError, audit_many, pith_number
from verifier.inputs.arxiv_raw import DeletedRecord, OaiError, parse_oai_reply, read_oai_items
from verifier.testing import make_paper, to_bytes

PAPER = make_paper()
LINE = f"{pith_number(RECORD)}  arXiv:2501.99999v1\n"
RECORD_XML = f"""<record><header><identifier>oai:arXiv.org:2501.99999</identifier></header>
<metadata><arXivRaw xmlns="http://arxiv.org/OAI/arXivRaw/"><id>2501.99999</id>
<version version="v1"><date>Thu, 02 Jan 2025 03:04:05 GMT</date></version>
<title>{PAPER["title"].replace("e", "&#101;")}</title><categories>cs.CR</categories>
<license>{PAPER["license"]}</license><abstract>{PAPER["abstract_excerpt"]}</abstract>
</arXivRaw></metadata></record>"""
DELETED_XML = """<record><header status="deleted">
<identifier>oai:arXiv.org:2501.00001</identifier></header></record>"""
ERROR_XML = """<request identifier="oai:arXiv.org:2501.00002"/>
<error code="idDoesNotExist">Unknown</error>"""


def make_reply(body, verb="GetRecord"):
    body = f"<{verb}>{body}</{verb}>" if verb else body
    return f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">{body}</OAI-PMH>'.encode()


REPLY = make_reply(RECORD_XML)


@pytest.mark.parametrize(
    "data", [REPLY, gzip.compress(REPLY), lzma.compress(REPLY), REPLY.decode().encode("utf-16")]
)
def test_number_reads_reply_from_stdin_file_and_directory(cli, tmp_path, data):
    (tmp_path / "page.xml").write_bytes(data)
    for path in ("-", tmp_path / "page.xml", tmp_path):
        assert cli("number", "--arxiv-metadata", path, stdin=data) == (0, LINE, "")


@pytest.mark.parametrize(("category", "expected"), [(b"cs.CR", "ok"), (b"cs.LG", "failed")])
def test_record_is_compared_with_reply(tmp_path, category, expected):
    (tmp_path / "page.xml").write_bytes(REPLY.replace(b"cs.CR", category))
    (report,) = audit_many(to_bytes(RECORD), arxiv_metadata=tmp_path / "page.xml")
    assert report.checks["arxiv"] == expected


def test_number_names_deleted_record_and_error(cli):
    data = make_reply(DELETED_XML + RECORD_XML, "ListRecords")
    result = cli("number", "--arxiv-metadata", "-", stdin=data)
    assert result[:2] == (1, LINE)
    assert "deleted the record 2501.00001" in result.err
    result = cli("number", "--arxiv-metadata", "-", stdin=make_reply(ERROR_XML, None))
    assert (result.status, "idDoesNotExist" in result.err) == (1, True)


def test_parse_oai_reply_returns_one_item():
    assert parse_oai_reply(make_reply(DELETED_XML)) == DeletedRecord("2501.00001", 1)
    expected = OaiError("idDoesNotExist", "Unknown", 2, "2501.00002")
    assert parse_oai_reply(make_reply(ERROR_XML, None)) == expected
    with pytest.raises(UsageError, match="expected one record, found 2"):
        parse_oai_reply(make_reply(RECORD_XML * 2))


def test_records_are_streamed():
    stream = io.BytesIO(make_reply(RECORD_XML * 1000, "ListRecords"))
    assert next(read_oai_items(stream, "reply")).row["id"] == "2501.99999"
    assert stream.tell() < len(stream.getvalue()) / 4


INVALID_REPLIES = {
    "DOCTYPE": b'<!DOCTYPE x [<!ENTITY e "text">]>' + REPLY,
    "malformed XML": REPLY[:-20],
    "unknown encoding": b'<?xml version="1.0" encoding="x"?>' + REPLY,
    "truncated or damaged": gzip.compress(make_reply(RECORD_XML * 1000))[:-9],
    "Atom feed has no license": b'<feed xmlns="http://www.w3.org/2005/Atom"/>',
    "prefix arXiv has no version": REPLY.replace(b"arXivRaw", b"arXiv"),
    "only text": REPLY.replace(b"<title>", b"<title>A <b/>"),
    "more than one id": REPLY.replace(b"<title>", b"<id>2501.00001</id><title>"),
    "nested": make_reply("<a>" * 300),
    "larger than 4 MiB": make_reply("x" * 5_000_000),
    "has no record": make_reply("", "Identify"),
    "badResumptionToken": make_reply('<error code="badResumptionToken"/>', None),
}


@pytest.mark.parametrize("cause", INVALID_REPLIES)
def test_invalid_reply_is_rejected_with_cause(cli, cause):
    result = cli("number", "--arxiv-metadata", "-", "2401.00001", stdin=INVALID_REPLIES[cause])
    assert result.status == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("name", "source", "submitted_at", "has_license"),
    [
        ("1706.03762", "arXiv:1706.03762v7", "2017-06-12T17:57:34Z", True),
        ("hep-th_9711200", "arXiv:hep-th/9711200v3", "1997-11-27T23:53:13Z", False),
    ],
)
def test_real_reply_gives_latest_version(cli, name, source, submitted_at, has_license):
    path = get_shared_path(f"conformance/arxiv/arxivraw-{name}.xml")
    assert cli("number", "--arxiv-metadata", path).out.split()[1] == source
    record = cli("number", "--arxiv-metadata", path, "--format", "jsonl").json["canonical_record"]
    assert record["metadata"]["submitted_at"] == submitted_at
    assert bool(record["metadata"]["license"]) == has_license


@pytest.mark.parametrize(("name", "cause"), [("atom", "Atom"), ("oai-arxiv", "prefix arXiv")])
def test_real_reply_in_another_format_is_rejected(name, cause):
    with pytest.raises(UsageError, match=cause):
        parse_oai_reply(get_shared_path(f"conformance/arxiv/{name}-1706.03762.xml").read_bytes())
