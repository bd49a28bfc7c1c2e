"""`fetch --store`."""

import shutil
from unittest.mock import Mock

import pytest

from tests.helpers.mirror_server import reply, route
from tests.helpers.mirrors import (
    CONFLICTING,
    FULL,
    JSON_OPTIONS,
    NEW,
    NUMBER,
    OLD,
    REPLACED,
    SUFFIX,
    VALID,
    list_statuses,
    make_bundles,
    make_oai_record,
)
from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document
from verifier.mirror.directory import MirrorDirectory
from verifier.store.copies import CopyReader
from verifier.store.database import StoreError
from verifier.store.recorder import Recorder


@pytest.fixture
def store_path(tmp_path):
    return tmp_path / "audit.db"


@pytest.fixture
def fetch_with_store(serve, fetch, store_path):
    def run(step, **options):
        return fetch(serve(step), options=(*JSON_OPTIONS, "--store", store_path), **options)

    return run


@pytest.mark.parametrize(
    ("first", "second", "expected_status", "exit_status"),
    [
        (VALID, REPLACED, "changed", 0),
        (VALID, NEW, "rebuilt", 0),
        (VALID, CONFLICTING, "conflict", 1),
        (FULL, NEW, "lost", 1),
        (REPLACED, OLD, "rollback", 1),
        (VALID, reply(status=404), "missing", 1),
    ],
    ids=["changed", "rebuilt", "conflict", "lost", "rollback", "missing"],
)
def test_store_replaces_deleted_mirror(
    fetch_with_store, output_directory, first, second, expected_status, exit_status
):
    assert list_statuses(fetch_with_store(first)) == ["new"]
    shutil.rmtree(output_directory)
    result = fetch_with_store(second)
    assert (result.status, list_statuses(result)) == (exit_status, [expected_status])


def test_acknowledgement_resumes_updates(fetch_with_store, cli, store_path, bundle_path):
    write_document(bundle_path, FULL)
    assert [fetch_with_store(NEW).status for _ in range(2)] == [1, 1]
    assert bundle_path.read_bytes() == FULL
    assert cli("store", "acknowledge", store_path, NUMBER, "--reason", "known").status == 0
    assert (fetch_with_store(NEW).status, bundle_path.read_bytes()) == (0, NEW)
    assert cli("store", "check", store_path, *TEST_KEY_ARGUMENTS).status == 0


def test_missing_record_stops_until_acknowledged(fetch_with_store, cli, store_path):
    not_found = reply(status=404)
    assert [fetch_with_store(step).status for step in (VALID, not_found, not_found)] == [0, 1, 1]
    assert cli("store", "acknowledge", store_path, NUMBER, "--reason", "withdrawn").status == 0
    assert [fetch_with_store(step).status for step in (not_found, VALID, not_found)] == [0, 0, 1]


def test_conflict_of_unlisted_record_stops_run(fetch_with_store):
    assert [fetch_with_store(raw).status for raw in (VALID, CONFLICTING)] == [0, 1]
    bundles = make_bundles("2501.11111")
    result = fetch_with_store(route(bundles), numbers=bundles)
    assert (result.status, len(result.json["store_conflicts"])) == (1, 1)
    assert f"arXiv:2501.99999v1 ({NUMBER}): " in result.json["store_conflicts"][0]["message"]


def test_failed_commit_saves_and_reports_nothing(fetch_with_store, output_directory, monkeypatch):
    bundles = make_bundles(*(f"2501.{index:05}" for index in range(1, 25)))
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "save_counts", Mock(side_effect=StoreError("disk full")))
        result = fetch_with_store(route(bundles), numbers=bundles)
    assert (result.status, result.out) == (2, "")
    assert not list(MirrorDirectory(output_directory).read_bundles())
    assert list_statuses(fetch_with_store(route(bundles), numbers=bundles)) == ["new"] * 24
    shutil.rmtree(output_directory)
    assert list_statuses(fetch_with_store(route(bundles), numbers=bundles)) == ["unchanged"] * 24


def test_number_listed_twice_does_not_deadlock(fetch_with_store):
    result = fetch_with_store(VALID, numbers=[NUMBER, SUFFIX])
    assert (result.status, list_statuses(result)[0]) == (0, "new")


def test_store_reuses_audit_results(fetch_with_store, monkeypatch):
    monkeypatch.setattr(CopyReader, "audit_bytes", audit_bytes := Mock())
    assert [fetch_with_store(raw).status for raw in (VALID, VALID, REPLACED)] == [0, 0, 0]
    audit_bytes.assert_not_called()


def test_stored_numbers_are_refreshed(serve, fetch_with_store, output_directory):
    fetch_with_store(VALID)
    oai = serve(make_oai_record(version=2))
    step = route(make_bundles("2501.99999", version=2) | {SUFFIX: VALID})
    for name, expected_origins in (
        ("2501.99999v1", ["known"]),
        ("2501.99999", ["oai-pmh", "earlier"]),
    ):
        shutil.rmtree(output_directory)
        result = fetch_with_store(step, numbers=[name], oai=oai)
        assert [paper["resolved_by"] for paper in result.json["papers"]] == expected_origins
    assert (list_statuses(result), len(oai.paths)) == (["new", "unchanged"], 1)
    assert [update["kind"] for update in result.json["papers"][0]["updates"]] == ["new-version"]


def test_invalid_store_is_rejected_before_any_request(serve, fetch, store_path):
    server = serve(VALID)
    result = fetch(server, options=("--store", write_document(store_path, b"user data")))
    assert (result.status, server.paths, store_path.read_bytes()) == (2, [], b"user data")


def test_summary_counts_stored_conflict_after_404(serve, fetch, fetch_with_store, store_path):
    assert [fetch_with_store(raw).status for raw in (VALID, CONFLICTING)] == [0, 1]
    result = fetch(serve(reply(status=404)), options=(*TEST_KEY_ARGUMENTS, "--store", store_path))
    assert "1 fault in the store, 1 missing;" in result.out
