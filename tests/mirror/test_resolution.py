"""Resolution of arXiv ids to numbers. The default OAI-PMH URL is only compared as a string."""

import pytest

from tests.helpers.mirror_server import make_redirect, reply, route
from tests.helpers.mirrors import (
    JSON_OPTIONS,
    NEW,
    NUMBER,
    PATH,
    SUFFIX,
    VALID,
    list_statuses,
    make_bundles,
    make_oai_record,
    make_oai_reply,
)
from tests.helpers.support import ROOT, TEST_KEY_ARGUMENTS, get_shared_path, write_document
from verifier import number_from_arxiv
from verifier.inputs.arxiv_raw import parse_oai_reply
from verifier.mirror.mirrors import select_oai_server

ID = "2501.99999"
METADATA = ("--arxiv-metadata", ROOT / "vectors/synthetic/arxiv-metadata.jsonl")
SECOND_VERSION = make_bundles(ID, version=2)
DELETED = make_oai_reply(
    '<GetRecord><record><header status="deleted">'
    f"<identifier>oai:arXiv.org:{ID}</identifier></header></record></GetRecord>"
)


@pytest.mark.parametrize(
    "name", [ID, f"10.48550/arXiv.{ID}", f"https://arxiv.org/pdf/{ID}v1.pdf"], ids=len
)
def test_arxiv_id_is_resolved_by_get_record(serve, fetch, bundle_path, name):
    mirror, oai = serve(VALID), serve(make_oai_record())
    assert fetch(mirror, numbers=[name], oai=oai).status == 0
    query = f"verb=GetRecord&identifier=oai%3AarXiv.org%3A{ID}&metadataPrefix=arXivRaw"
    assert (oai.paths, mirror.paths, bundle_path.read_bytes()) == ([f"/?{query}"], [PATH], VALID)


@pytest.mark.parametrize("arxiv_id", ["1207.7214", "1706.03762", "hep-th/9711200"])
def test_real_reply_selects_number(serve, fetch, arxiv_id):
    name = f"conformance/arxiv/arxivraw-{arxiv_id.replace('/', '_')}.xml"
    raw, mirror = get_shared_path(name).read_bytes(), serve(reply(status=404))
    result = fetch(mirror, numbers=[arxiv_id], oai=serve(raw))
    suffix = number_from_arxiv(parse_oai_reply(raw).row).pith_number[-26:]
    assert (result.status, mirror.paths) == (2, [f"/pith/{suffix}/bundle.json"])
    assert "only the number of a paper's latest version can be computed" in result.out


@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [
        (make_oai_reply('<error code="idDoesNotExist"/>'), "not-found", "has no such paper"),
        (DELETED, "not-found", "as deleted"),
        (make_oai_record(version=2), "not-found", "latest version can be computed, which is v2"),
        (make_oai_reply('<error code="cannotDisseminateFormat"/>'), "failed", "as arXivRaw"),
        (make_oai_reply('<error code="badArgument"/>'), "failed", "badArgument"),
        (make_oai_record("2501.11111"), "failed", "another paper"),
        (reply(status=404), "failed", "HTTP 404"),
        (b"<html>Sign in</html>", "failed", "reply"),
    ],
    ids=["unknown", "deleted", "version", "format", "argument", "other", "404", "page"],
)
def test_unresolved_paper_is_reported(serve, fetch, step, status, cause):
    mirror = serve(VALID)
    result = fetch(mirror, numbers=[f"{ID}v1"], oai=serve(step), options=JSON_OPTIONS)
    assert (result.status, list_statuses(result), mirror.paths) == (2, [status], [])
    assert cause in result.out


def test_every_oai_request_waits_on_one_connection(serve, fetch, delays):
    client_addresses = set()

    def record_client(step):
        return lambda handler: (client_addresses.add(handler.client_address), step(handler))

    first, second = (record_client(reply(make_oai_record(name))) for name in (ID, "2501.11111"))
    oai = serve(make_redirect("/moved"), reply(status=503), first, second)
    mirror = serve(route(make_bundles(ID, "2501.11111")))
    assert fetch(mirror, numbers=[ID, f"{ID}v1", "2501.11111"], oai=oai).status == 0
    assert (len(oai.paths), len(client_addresses)) == (4, 1)
    assert delays == [pytest.approx(3, rel=0.25)] * 3


def test_metadata_precedes_oai(serve, fetch):
    oai = serve(make_oai_record("2501.11111"))
    mirror = serve(route(make_bundles(ID, "2501.11111")))
    result = fetch(mirror, numbers=[ID, "2501.11111"], oai=oai, options=(*JSON_OPTIONS, *METADATA))
    assert [paper["resolved_by"] for paper in result.json["papers"]] == ["metadata", "oai-pmh"]
    assert (result.status, len(oai.paths)) == (0, 1)


def test_metadata_disables_default_oai_server():
    assert select_oai_server(None, has_metadata=True) is None
    assert select_oai_server(None, has_metadata=False).name == "https://oaipmh.arxiv.org/oai"


def test_known_version_needs_no_oai_request(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    oai = serve(reply(status=500))
    assert (fetch(serve(VALID), numbers=[f"{ID}v1"], oai=oai).status, oai.paths) == (0, [])


def test_earlier_number_is_refreshed_with_new_version(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    mirror, oai = serve(route(SECOND_VERSION | {SUFFIX: VALID})), serve(make_oai_record(version=2))
    result = fetch(mirror, numbers=[ID], oai=oai, options=JSON_OPTIONS)
    assert (result.status, list_statuses(result), len(mirror.paths)) == (0, ["new", "unchanged"], 2)
    assert [update["kind"] for update in result.json["papers"][0]["updates"]] == ["new-version"]


def test_earlier_number_is_refreshed_if_oai_fails(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    result = fetch(serve(NEW), numbers=[ID], oai=serve(reply(status=403)), options=JSON_OPTIONS)
    assert (result.status, list_statuses(result)) == (2, ["failed"])
    assert bundle_path.read_bytes() == NEW


def test_oai_failure_is_reported_if_known_number_is_also_listed(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    oai = serve(reply(status=403))
    result = fetch(serve(VALID), numbers=[NUMBER, ID], oai=oai, options=JSON_OPTIONS)
    assert (result.status, list_statuses(result)) == (2, ["unchanged", "failed"])


def test_oai_server_is_skipped_after_denied_requests(serve, fetch):
    oai, ids = serve(reply(status=403)), [f"2501.1000{index}" for index in range(5)]
    result = fetch(serve(VALID), numbers=ids, oai=oai, options=JSON_OPTIONS)
    assert (list_statuses(result), len(oai.paths)) == (["failed"] * 5, 3)


def test_absent_new_version_names_known_version(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    result = fetch(serve(route({SUFFIX: VALID})), numbers=[ID], oai=serve(make_oai_record(ID, 2)))
    assert "differs from your record of v1" in result.out


@pytest.mark.parametrize(
    ("ids", "expected_statuses"),
    [([ID], ["new"]), (["2501.11111"], ["failed"]), ([ID, "2501.11111"], ["new", "failed"])],
)
def test_listed_number_must_match_listed_id(serve, fetch, tmp_path, ids, expected_statuses):
    text = "".join(f"{NUMBER} arXiv:{arxiv_id}\n" for arxiv_id in ids)
    path = write_document(tmp_path / "papers.txt", text.encode())
    result = fetch(serve(VALID), options=(*JSON_OPTIONS, "--papers", path))
    assert list_statuses(result) == expected_statuses
    assert result.status == (2 if "failed" in expected_statuses else 0)


def test_bibliography_names_entries_without_paper(serve, fetch, tmp_path):
    entries = f"@misc{{a, eprint={{{ID}}}, archivePrefix={{arXiv}}}}\n@book{{knuth, title={{T}}}}"
    options = (
        *TEST_KEY_ARGUMENTS,
        "--papers",
        write_document(tmp_path / "r.bib", entries.encode()),
    )
    mirror = serve(VALID)
    result = fetch(mirror, numbers=[NUMBER], oai=serve(make_oai_record()), options=options)
    assert (result.status, mirror.paths) == (0, [PATH])
    assert "1 entry has no arXiv paper" in result.out
    assert "knuth" in result.out


def test_run_without_paper_is_usage_error(serve, fetch, output_directory):
    result = fetch(serve(VALID), numbers=[])
    assert (result.status, output_directory.exists()) == (2, False)
    assert "no paper was given" in result.err
