"""Parallel downloads, shared back-off, conditional requests and interruption."""

import asyncio
import errno
import threading

import pytest

from tests.helpers.mirror_server import reply, route
from tests.helpers.mirrors import (
    JSON_OPTIONS,
    OLD,
    REPLACED,
    VALID,
    list_statuses,
    make_bundles,
)
from tests.helpers.support import TEST_KEY_ARGUMENTS
from verifier.mirror import download
from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.validators import CACHE_FILE_NAME

BUNDLES = make_bundles(*(f"2501.{index:05}" for index in range(12)))
DATE = "Tue, 01 Sep 2026 12:00:00 GMT"


@pytest.mark.parametrize(("options", "count"), [((), 4), (("--connections", "3"), 3)])
def test_connection_count_is_reached_and_not_exceeded(serve, fetch, options, count):
    barrier, client_addresses = threading.Barrier(count, timeout=10), set()

    def reply_together(handler):
        client_addresses.add(handler.client_address)
        barrier.wait()
        route(BUNDLES)(handler)

    result = fetch(serve(reply_together), numbers=BUNDLES, options=(*JSON_OPTIONS, *options))
    assert (list_statuses(result), len(client_addresses)) == (["new"] * 12, count)


@pytest.mark.parametrize(
    "step", [reply(status=429), reply(status=503, retry_after=30)], ids=["429", "retry-after"]
)
def test_back_off_delays_other_downloads(serve, fetch, monkeypatch, step):
    is_backing_off, sleeping_tasks = threading.Event(), set()

    async def record_sleep(_):
        sleeping_tasks.add(asyncio.current_task())
        is_backing_off.set()

    def reply_after_back_off(handler):
        is_backing_off.wait(10)
        route(BUNDLES)(handler)

    monkeypatch.setattr(download, "sleep", record_sleep)
    monkeypatch.setattr(download, "monotonic", lambda: 100)
    assert fetch(serve(step, reply_after_back_off), numbers=BUNDLES).status == 0
    assert len(sleeping_tasks) >= 1 + 8  # The rejected download, and all that start after it.


@pytest.mark.parametrize(
    ("headers", "condition"),
    [({"etag": 'W/"a"'}, "If-None-Match"), ({"last_modified": DATE}, "If-Modified-Since")],
    ids=["etag", "date"],
)
def test_conditional_request_confirms_stored_copy(
    serve, fetch, cli, output_directory, headers, condition
):
    server = serve(reply(VALID, **headers), reply(status=304, **headers))
    statuses = [list_statuses(fetch(server, options=JSON_OPTIONS)) for _ in range(2)]
    assert statuses == [["new"], ["unchanged"]]
    assert [sent[condition] for _, sent in server.requests] == [None, *headers.values()]
    assert cli("verify", output_directory, "--strict", *TEST_KEY_ARGUMENTS).status == 0


def test_not_modified_response_does_not_hide_rollback(serve, fetch):
    server = serve(reply(REPLACED, last_modified=DATE), reply(status=304), OLD)
    assert fetch(server).status == 0
    assert list_statuses(fetch(server, options=JSON_OPTIONS)) == ["rollback"]


def test_not_modified_copy_is_verified(serve, fetch):
    server = serve(reply(VALID, etag='"a"'), reply(status=304))
    assert [fetch(server).status, fetch(server, options=()).status] == [0, 1]


@pytest.mark.parametrize("change", ["bundle", "cache", "mirror"])
def test_outdated_validator_is_not_sent(serve, fetch, output_directory, bundle_path, change):
    server = serve(reply(VALID, etag='"a"'))
    fetch(server)
    if change == "mirror":
        server = serve(VALID)
    else:
        (bundle_path if change == "bundle" else output_directory / CACHE_FILE_NAME).write_bytes(OLD)
    assert (fetch(server).status, bundle_path.read_bytes()) == (0, VALID)
    assert "If-None-Match" not in server.requests[-1][1]


def test_interrupted_run_reports_its_results_and_resumes(serve, fetch, monkeypatch):
    server, read_history = serve(route(BUNDLES)), MirrorDirectory.read_history

    def read_or_interrupt(directory, suffix):
        if suffix == list(BUNDLES)[5]:
            raise KeyboardInterrupt
        return read_history(directory, suffix)

    with monkeypatch.context() as patch:
        patch.setattr(MirrorDirectory, "read_history", read_or_interrupt)
        result = fetch(server, numbers=BUNDLES, options=JSON_OPTIONS)
    assert (result.status, result.json["passed"], list_statuses(result)) == (2, False, ["new"] * 5)
    result = fetch(server, numbers=BUNDLES, options=JSON_OPTIONS)
    assert (result.status, list_statuses(result)) == (0, ["unchanged"] * 5 + ["new"] * 7)


def test_saves_overlap(serve, fetch, monkeypatch):
    barrier = threading.Barrier(4, timeout=10)
    monkeypatch.setattr("os.fsync", lambda _: barrier.wait())
    result = fetch(serve(route(BUNDLES)), numbers=BUNDLES, options=JSON_OPTIONS)
    assert (result.status, list_statuses(result)) == (0, ["new"] * 12)


def test_unsaved_bundle_is_reported_as_failed(serve, fetch, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    result = fetch(serve(route(BUNDLES)), numbers=BUNDLES, options=JSON_OPTIONS)
    assert (result.status, set(list_statuses(result))) == (2, {"failed"})


def test_terminal_shows_progress_bar(serve, fetch, monkeypatch):
    monkeypatch.setattr("verifier.cli.fetch._PROGRESS_DELAY_SECONDS", 0)
    assert fetch(serve(VALID)).err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "0/1" in fetch(serve(VALID)).err
