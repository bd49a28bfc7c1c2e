"""Retries, timeouts, size limits, redirects and TLS."""

import asyncio
import gzip
import socket
import tracemalloc
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.helpers.mirror_server import HOST, make_redirect, reply, send_raw
from tests.helpers.mirrors import FORGED, NUMBER, OK, PATH, VALID, list_files
from tests.helpers.support import REAL_NUMBER, TEST_KEY_ARGUMENTS, write_document
from verifier.cli import fetch as command
from verifier.mirror import download, responses

SERIAL = ("--connections", "1")
GZIPPED = gzip.compress(VALID)
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
TRANSIENT = {
    "busy": (reply(status=503), "HTTP 503"),
    "disconnects": (send_raw(b""), "truncated"),
    "short body": (reply(VALID, content_length=len(VALID) + 1), "truncated"),
    "no length": (send_raw(OK + b"\r\n" + VALID[:-9]), "truncated"),
    "no length and no body": (send_raw(OK + b"\r\n"), "truncated"),
    "no last chunk": (send_raw(CHUNKED + b"%x\r\n%b\r\n" % (len(VALID), VALID)), "truncated"),
    "short gzip": (reply(GZIPPED[:-4], content_encoding="gzip"), "truncated"),
    "not gzip": (reply(VALID, content_encoding="gzip"), "corrupt"),
}


@pytest.mark.parametrize("case", TRANSIENT)
def test_transient_failure_is_attempted_three_times(
    serve, fetch, output_directory, bundle_path, delays, case
):
    step, cause = TRANSIENT[case]
    server = serve(step)
    result = fetch(server)
    assert (result.status, len(server.paths), delays, list_files(output_directory)) == (
        2,
        3,
        [1, 2],
        [],
    )
    assert cause in result.err
    assert (fetch(serve(step, step, VALID)).status, bundle_path.read_bytes()) == (0, VALID)


@pytest.mark.parametrize(
    ("step", "expected_status"),
    [
        *((reply(VALID, status), 2) for status in (206, 302, 403)),
        (reply(VALID, 404), 1),
        (reply(content_encoding="br"), 2),
    ],
)
def test_permanent_failure_is_reported_without_retry(
    serve, fetch, bundle_path, step, expected_status
):
    write_document(bundle_path, VALID)
    server = serve(step)
    assert (fetch(server).status, len(server.paths)) == (expected_status, 1)


def test_forged_copy_takes_precedence_and_verified_copy_is_saved(serve, fetch, bundle_path):
    missing = serve(reply(status=404))
    result = fetch(missing, serve(FORGED), serve(VALID))
    assert (result.status, bundle_path.read_bytes()) == (1, VALID)
    assert f"{missing.url}: HTTP 404" in result.err


def test_connection_refused_is_reported(allowed_ports, fetch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind((HOST, 0))
        allowed_ports.add(port := unlistening_socket.getsockname()[1])
        result = fetch(f"http://{HOST}:{port}")
    assert result.status == 2
    assert "cannot connect" in result.err


def test_mirror_is_skipped_after_consecutive_failures(serve, fetch):
    server = serve(reply(status=500))
    result = fetch(server, numbers=[letter * 26 for letter in "ABCDE"], options=SERIAL)
    assert (result.status, len(server.paths), result.err.count("skipped after")) == (2, 9, 2)


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n"], ids=["headers", "body"])
def test_slow_response_exceeds_attempt_timeout(serve, fetch, monkeypatch, start):
    monkeypatch.setattr(command, "DEFAULT_TIMEOUT_SECONDS", 0.1)
    result = fetch(serve(send_raw(start, b"x", 0.01)))
    assert result.status == 2
    assert "timed out after 0.1 s" in result.err


def test_idle_connection_exceeds_read_timeout(serve, fetch, monkeypatch):
    monkeypatch.setattr(download, "READ_TIMEOUT_SECONDS", 0.05)
    assert "no data received for 0.05 s" in fetch(serve(send_raw(b"", b"", 1))).err


def test_slow_response_within_timeout_succeeds(serve, fetch):
    def reply_slowly(handler):
        handler.server.stopped.wait(0.1)
        reply(VALID)(handler)

    assert fetch(serve(reply_slowly), options=[*TEST_KEY_ARGUMENTS, "--timeout", "20"]).status == 0


def format_date_offset(seconds):
    return format_datetime(datetime.now(UTC) + timedelta(seconds=seconds), usegmt=True)


@pytest.mark.parametrize(
    ("value", "expected_delay"), [("60", 60), (40, 40), (-40, 1), ("0", 1), ("-5", 1), ("soon", 1)]
)
def test_retry_after_delays_retry(serve, fetch, delays, value, expected_delay):
    header = value if isinstance(value, str) else format_date_offset(value)
    assert fetch(serve(reply(status=429, retry_after=header), VALID)).status == 0
    assert delays == [pytest.approx(expected_delay, rel=0.25)]


@pytest.mark.parametrize("value", ["600", "9" * 5000, "Fri, 31 Dec 9999 23:59:59 GMT"], ids=len)
def test_excessive_retry_after_skips_remaining_numbers(serve, fetch, delays, value):
    server = serve(reply(status=503, retry_after=value), VALID)
    result = fetch(server, numbers=[NUMBER, REAL_NUMBER], options=SERIAL)
    assert (result.status, len(server.paths), delays) == (2, 1, [])
    assert "more than 60 s" in result.err


@pytest.mark.parametrize(
    "body", [GZIPPED, gzip.compress(VALID[:99]) + gzip.compress(VALID[99:])], ids=len
)
def test_gzip_response_is_saved_decoded(serve, fetch, bundle_path, body):
    assert fetch(serve(reply(body, content_encoding="gzip"))).status == 0
    assert bundle_path.read_bytes() == VALID


@pytest.mark.parametrize(
    "step", [VALID, reply(GZIPPED, content_encoding="gzip")], ids=["plain", "gzip"]
)
def test_size_limit_is_exact(serve, fetch, monkeypatch, step):
    for limit, status in ((len(VALID) - 1, 1), (len(VALID), 0)):
        monkeypatch.setattr(responses, "MAX_DOCUMENT_BYTES", limit)
        assert fetch(serve(step)).status == status


def test_unbounded_response_is_rejected(serve, fetch):
    server = serve(send_raw(OK + b"\r\n", b" " * 2**20))
    result = fetch(server)
    assert (result.status, len(server.paths)) == (1, 1)
    assert "input.too-large" in result.out


def test_decompression_stops_at_size_limit(serve, fetch, monkeypatch):
    size = 32 << 20
    server = serve(VALID, reply(gzip.compress(bytes(size)), content_encoding="gzip"))
    fetch(server)  # Excludes imports from the measurement.
    monkeypatch.setattr(responses, "MAX_DOCUMENT_BYTES", 1 << 20)
    monkeypatch.setattr("verifier.mirror.directory.MAX_DOCUMENT_BYTES", 1 << 20)
    tracemalloc.start()
    try:
        assert "input.too-large" in fetch(server).out
        assert tracemalloc.get_traced_memory()[1] < size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("count", "status"), [(5, 0), (6, 2)])
def test_redirect_count_is_limited(serve, fetch, count, status):
    server = serve(*[make_redirect("/again")] * count, VALID)
    assert (fetch(server).status, len(server.paths)) == (status, 6)


def test_redirect_body_is_not_read(serve, fetch):
    endless = send_raw(b"HTTP/1.1 302 Found\r\nLocation: /x\r\n\r\n", b"x", 0.01)
    assert fetch(serve(endless, VALID)).status == 0


@pytest.mark.parametrize(
    "target",
    [
        "ftp://{authority}/x",
        "file://{file}",
        "data:,x",
        "http://{authority}00000/",
        "http://{authority}x/",
    ],
)
def test_redirect_to_invalid_url_is_rejected(serve, fetch, tmp_path, output_directory, target):
    other = serve(VALID)
    authority, file = other.url.removeprefix("http://"), write_document(tmp_path / "b.json", VALID)
    result = fetch(serve(make_redirect(target.format(authority=authority, file=file))))
    assert (result.status, other.paths, list_files(output_directory)) == (2, [], [])
    assert "not valid" in result.err


def test_redirect_allows_https_upgrade_but_not_downgrade(serve, fetch, certificate):
    plain = serve(VALID)
    secure = serve(VALID, make_redirect(plain.url), certificate=certificate)
    entry = serve(make_redirect(secure.url))
    assert fetch(entry).status == 0
    result = fetch(entry)
    assert (result.status, plain.paths) == (2, [])
    assert "from https to http" in result.err


def test_untrusted_certificate_is_rejected(serve, fetch, certificate, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    server = serve(VALID, certificate=certificate)
    result = fetch(server)
    assert (result.status, server.paths) == (2, [])
    assert "CERTIFICATE_VERIFY_FAILED" in result.err


@pytest.mark.parametrize("clock_skew", [-86_400, 0, 86_400])
@pytest.mark.parametrize("status", [503, 307])
def test_dated_retry_after_is_relative_to_date_header(serve, fetch, delays, clock_skew, status):
    date, retry_after = format_date_offset(clock_skew), format_date_offset(clock_skew + 40)
    step = reply(status=status, location="/moved", date=date, retry_after=retry_after)
    assert fetch(serve(step, VALID)).status == 0
    assert delays == [pytest.approx(40, rel=0.25)]


def test_invalid_date_header_falls_back_to_local_clock(serve, fetch, delays):
    step = reply(status=503, date="today", retry_after=format_date_offset(40))
    assert fetch(serve(step, VALID)).status == 0
    assert delays == [pytest.approx(40, rel=0.25)]


def test_retry_after_on_redirect_does_not_count_toward_timeout(serve, fetch, monkeypatch):
    async def advance_clock(seconds):
        loop = asyncio.get_running_loop()
        get_time = loop.time
        monkeypatch.setattr(loop, "time", lambda: get_time() + seconds)

    monkeypatch.setattr(download, "sleep", advance_clock)
    server = serve(reply(status=302, location="/moved", retry_after=50), VALID)
    assert fetch(server, options=[*TEST_KEY_ARGUMENTS, "--timeout", "20"]).status == 0
    assert server.paths == [PATH, "/moved"]


def test_redirect_with_excessive_retry_after_is_not_followed(serve, fetch, delays):
    server = serve(reply(status=302, location="/moved", retry_after=61), VALID)
    result = fetch(server)
    assert (result.status, server.paths, delays) == (2, [PATH], [])
    assert "more than 60 s" in result.err


def test_status_203_is_accepted_and_verified(serve, fetch, bundle_path):
    assert (fetch(serve(reply(FORGED, 203))).status, bundle_path.exists()) == (1, False)
    assert (fetch(serve(reply(VALID, 203))).status, bundle_path.read_bytes()) == (0, VALID)
