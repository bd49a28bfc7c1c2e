"""Numbers, mirror URLs and manifests. The default URL is only compared as a string."""

from base64 import b64encode

import pytest

from tests.helpers.mirror_server import make_redirect, restrict_connections, send_raw
from tests.helpers.mirrors import FORGED, NUMBER, PATH, SUFFIX, VALID, list_files, make_manifest
from tests.helpers.support import (
    REAL_BUNDLE,
    REAL_NUMBER,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    get_shared_path,
    write_document,
)
from verifier.mirror.mirrors import read_manifest, select_mirrors


def test_restricted_sockets_block_unlisted_port(monkeypatch, serve, fetch):
    server = serve(VALID)
    with monkeypatch.context() as inner:
        blocked_addresses = restrict_connections(inner, set())
        assert fetch(server).status == 2
    assert blocked_addresses
    assert not server.requests


def test_real_bundle_is_saved_verbatim_without_following_its_urls(
    serve, fetch, cli, output_directory
):
    server = serve(REAL_BUNDLE.read_bytes())
    assert fetch(server, numbers=[REAL_NUMBER], options=()).status == 0
    path = f"pith/{REAL_NUMBER[-26:]}/bundle.json"
    assert list_files(output_directory) == [output_directory / path]
    assert (output_directory / path).read_bytes() == REAL_BUNDLE.read_bytes()
    assert server.paths == [f"/{path}"]
    assert cli("verify", output_directory).status == 0


def test_number_url_does_not_select_host(serve, fetch):
    named, mirror = serve(VALID), serve(VALID)
    result = fetch(f"{mirror.url}/base/", numbers=[named.url + PATH, SUFFIX.lower()])
    assert (result.status, named.paths, mirror.paths) == (0, [], [f"/base{PATH}"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [(SUFFIX[:25], "not a full Pith Number"), ("../x", "names no paper"), ("", "names no paper")],
)
def test_invalid_paper_is_rejected(serve, fetch, name, cause):
    server = serve(VALID)
    result = fetch(server, numbers=[NUMBER, name])
    assert (result.status, server.paths) == (2, [])
    assert cause in result.err


def test_default_bundle_url():
    (mirror,) = select_mirrors([], [])
    assert mirror.get_url(SUFFIX) == f"https://pith.science{PATH}"


def test_published_manifest_yields_default_mirror():
    mirrors, _ = read_manifest(get_shared_path("real/pith-mirrors.json").read_bytes(), "manifest")
    assert mirrors == select_mirrors([], [])


def test_manifest_supplies_patterns_but_no_keys(
    serve, cli, tmp_path, output_directory, bundle_path
):
    server = serve(VALID)
    base = {"base_url": server.url, "public_key": SIGNER.key.to_dict()}
    manifest = make_manifest(
        base,
        base | {"bundle_pattern": server.url + "/{suffix}/{0}?n={suffix}"},
        base | {"well_known_pattern": server.url + "/known/{suffix}"},
        {"base_url": server.url.replace("http", "ftp")},
    )
    arguments = (
        "fetch",
        NUMBER,
        f"--mirror={server.url}",
        f"--arxiv-oai-url={server.url}",
        "--manifest",
        write_document(tmp_path / "m.json", manifest),
        "-o",
        output_directory,
    )
    result = cli(*arguments)
    assert (result.status, bundle_path.exists()) == (1, False)
    assert "key.untrusted" in result.out
    assert "/mirrors/3 is not an http" in result.err
    assert set(server.paths) == {PATH, f"/{SUFFIX}/%7B0%7D?n={SUFFIX}", f"/known/{SUFFIX}"}
    assert cli(*arguments, *TEST_KEY_ARGUMENTS).status == 0


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (make_manifest(), "lists no http"),
        (make_manifest({"base_url": "", "bundle_pattern": "/x"}), "has no {suffix}"),
        (make_manifest("user:hunter2@"), "at /mirrors/0"),
        (VALID, "is a bundle document"),
        (b"<html>", "HTML or XML page"),
    ],
    ids=["empty", "pattern", "schema", "kind", "syntax"],
)
def test_invalid_manifest_is_usage_error(serve, fetch, tmp_path, document, cause):
    server = serve(VALID)
    result = fetch(server, options=["--manifest", write_document(tmp_path / "m.json", document)])
    assert (result.status, server.paths) == (2, [])
    assert cause in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize(
    "url",
    [
        "",
        "http://",
        "u:hunter2@{authority}",
        "ftp://u:hunter2@{authority}",
        "http://u:hunter2/x@{authority}",
        "http://u:hunter2#@{authority}",
        "http://{authority}/hunter2@{authority}",
        "http://u:hunter2@{authority}00000",
    ],
)
def test_invalid_mirror_url_is_rejected_without_quoting(serve, fetch, url):
    server = serve(VALID)
    result = fetch(server, url.format(authority=server.url.removeprefix("http://")))
    assert (result.status, server.paths) == (2, [])
    assert "--mirror 2" in result.err
    assert "hunter2" not in result.err


def test_credentials_are_not_printed_or_sent_to_other_hosts(serve, fetch):
    redirect_target = serve(VALID)
    server = serve(
        make_redirect("/moved"),
        make_redirect(redirect_target.url),
        FORGED,
        send_raw(b"hunter2\r\n\r\n"),
    )
    url = server.url.replace("//", "//user:hunter2@") + "?token=hunter2"
    results = [fetch(url) for _ in range(3)]
    results += [
        fetch(server, options=[argument, url]) for argument in ("--miror", "--manifest", NUMBER)
    ]
    assert [result.status for result in results] == [0, 1, 2, 2, 2, 2]
    assert "hunter2" not in str(results)
    sent = [
        headers["Authorization"] for _, headers in server.requests[:2] + redirect_target.requests
    ]
    assert sent == [f"Basic {b64encode(b'user:hunter2').decode()}"] * 2 + [None]
    assert server.paths[0] == f"{PATH}?token=hunter2"
