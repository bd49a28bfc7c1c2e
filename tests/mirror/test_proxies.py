"""Proxy selection from the environment. Every proxy is a loopback server."""

import os
from base64 import b64encode

import httpx
import pytest

from tests.helpers.mirror_server import HOST, make_redirect, reply
from tests.helpers.mirrors import PATH, VALID
from verifier.mirror.proxies import matches_no_proxy


@pytest.fixture
def proxy(serve, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    server = serve(VALID)
    monkeypatch.setenv("HTTP_PROXY", server.url)
    return server


@pytest.mark.parametrize(
    "no_proxy",
    [
        "",
        "localhost,fd00::/8",
        "[::1]",
        "[::1]:80",
        "fe80::1%eth0",
        "*.local,169.254/16",
        "<local>",
        "a:b",
        "[",
        ",,",
        "127.0.0.1:1",
        "10.0.0.0/8",
        "0.0.1x",
        ".",
    ],
)
def test_proxy_is_used_if_no_proxy_does_not_match(serve, fetch, proxy, monkeypatch, no_proxy):
    mirror = serve(VALID)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (fetch(mirror).status, mirror.paths, proxy.paths) == (0, [], [mirror.url + PATH])


@pytest.mark.parametrize("no_proxy", ["*", "fd00::/8,127.0.0.0/8", "[::1] 127.0.0.1", "a;127.*"])
def test_proxy_is_bypassed_if_no_proxy_matches(serve, fetch, proxy, monkeypatch, no_proxy):
    mirror = serve(VALID)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (fetch(mirror).status, mirror.paths, proxy.paths) == (0, [PATH], [])


@pytest.mark.parametrize(
    ("no_proxy", "url", "expected"),
    [
        ("a.example", "https://a.example", True),
        ("A.Example.", "https://www.a.example", True),
        ("a.example", "https://ba.example", False),
        (".a.example", "https://www.a.example", True),
        (".a.example", "https://a.example", False),
        ("*.a.example", "https://www.a.example", True),
        ("a.example:443", "https://a.example", True),
        ("a.example:443", "http://a.example", False),
        ("https://a.example/", "https://a.example", True),
        ("https://a.example", "http://a.example", False),
        ('"b.example, a.example"', "https://a.example", True),
        ("xn--bcher-kva.example", "https://b\u00fccher.example", True),
        ("fd00::/8", "http://[fd12::1]", True),
        ("[fd00::]/8", "http://[fd12::1]", True),
        ("fd00::/8", "http://192.0.2.1", False),
        ("0:0:0:0:0:0:0:1", "http://[::1]:81", True),
        ("[::1]:81", "http://[::1]:81", True),
        ("[::1]:81", "http://[::1]", False),
        ("192.0.2.7/24", "http://192.0.2.1", True),
        ("192.0.2.1", "http://192.0.2.10", False),
    ],
)
def test_no_proxy_matching(no_proxy, url, expected):
    assert matches_no_proxy(httpx.URL(url), no_proxy) is expected


def test_proxy_is_selected_again_after_redirect(serve, fetch, proxy, monkeypatch):
    target = serve(VALID)
    mirror = serve(make_redirect(target.url + PATH))
    monkeypatch.setenv("NO_PROXY", f"{HOST}:{mirror.server_port}")
    assert (fetch(mirror).status, target.paths, proxy.paths) == (0, [], [target.url + PATH])


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_https_request_is_tunneled_with_proxy_credentials(
    serve, fetch, proxy, certificate, monkeypatch, variable
):
    mirror, tunnel = serve(VALID, certificate=certificate), serve(reply(status=403))
    monkeypatch.setenv(variable, f"user:hunter2@{HOST}:{tunnel.server_port}")
    result = fetch(mirror)
    assert (result.status, mirror.paths, proxy.paths) == (2, [], [])
    target, headers = tunnel.requests[0]
    assert target == f"{HOST}:{mirror.server_port}"
    assert headers["Proxy-Authorization"] == f"Basic {b64encode(b'user:hunter2').decode()}"


def test_invalid_proxy_fails_only_requests_that_need_it(serve, fetch, proxy, monkeypatch):
    mirror = serve(VALID)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "ftp://user:hunter2@"))
    result = fetch(mirror)
    assert (result.status, mirror.paths) == (2, [])
    assert "HTTP_PROXY is not a valid" in result.err
    assert "hunter2" not in result.err
    monkeypatch.setenv("NO_PROXY", HOST)
    assert fetch(mirror).status == 0
