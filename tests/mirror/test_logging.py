"""The log messages of `fetch_bundles`."""

import logging

import httpx

from tests.helpers.mirror_server import reply
from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER
from verifier import fetch_bundles


def test_fetch_bundles_logs_attempts_without_credentials(serve, output_directory, caplog):
    server = serve(reply(status=503), REAL_BUNDLE.read_bytes())
    url = server.url.replace("//", "//user:secret1@") + "/?token=secret2"
    caplog.set_level(logging.DEBUG)
    assert fetch_bundles(REAL_NUMBER, output_directory, mirrors=url, arxiv_oai_url=server.url)
    assert "secret2" in server.paths[0]
    assert "secret" not in caplog.text
    messages = [record.message for record in caplog.records if record.name == "verifier"]
    assert "503" in messages[0]
    assert messages[1].startswith(f"download of {REAL_NUMBER[-26:]} from {server.url}")


def test_other_requests_of_the_application_are_still_logged(serve, caplog):
    server = serve(b"{}")
    caplog.set_level(logging.INFO)
    httpx.get(server.url)
    assert server.url in caplog.text
