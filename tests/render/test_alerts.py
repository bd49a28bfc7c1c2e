"""The file and line of a CI alert."""

import gzip
import re
from urllib.parse import unquote

import pytest

from tests.helpers.report_formats import (
    ALTERED_BUNDLE,
    VALID_BUNDLE,
    build_document_tar,
    build_json_lines,
    get_sarif_location,
    parse_annotations,
    parse_failed_names,
    parse_sarif_results,
)
from tests.helpers.support import write_document
from verifier.testing import to_bytes

LOCATION_CASES = {
    "file": ("./in/../in/bad.json", {"in/bad.json": ALTERED_BUNDLE}, "in/bad.json", 1),
    "special characters": (
        "a: b,50%#é.json",
        {"a: b,50%#é.json": ALTERED_BUNDLE},
        "a: b,50%#é.json",
        1,
    ),
    "line of a document": ("a.json", {"a.json": b'{\n"a":\n,}'}, "a.json", 3),
    "JSON Lines": (
        "a.jsonl",
        {"a.jsonl": build_json_lines(VALID_BUNDLE, VALID_BUNDLE) + b"{]\n"},
        "a.jsonl",
        3,
    ),
    "compressed": (
        "a.jsonl.gz",
        {"a.jsonl.gz": gzip.compress(build_json_lines(VALID_BUNDLE, ALTERED_BUNDLE))},
        "a.jsonl.gz",
        1,
    ),
    "archive member": (
        "a.tar",
        {"a.tar": build_document_tar(("b!/c.json", ALTERED_BUNDLE))},
        "a.tar",
        1,
    ),
    "directory named like an archive": (".", {"a!/b.json": ALTERED_BUNDLE}, "a!/b.json", 1),
}


@pytest.mark.parametrize(
    ("argument", "files", "path", "line"), LOCATION_CASES.values(), ids=LOCATION_CASES
)
def test_alert_location_is_repository_file_and_line(run_verify, argument, files, path, line):
    ((_, properties, _),) = parse_annotations(run_verify("github", argument, files=files).out)
    assert (properties["file"], properties["line"]) == (path, str(line))
    uri, start_line = get_sarif_location(parse_sarif_results(run_verify("sarif", argument).out)[0])
    assert (unquote(uri), start_line) == (path, line)
    assert not re.search("[: #]", uri)


def test_alert_paths_are_relative_to_workspace(run_verify, tmp_path, monkeypatch):
    path = write_document(tmp_path / "repository/sub/bad.json", ALTERED_BUNDLE)
    outside = write_document(tmp_path / "repository-2/bad.json", ALTERED_BUNDLE)
    monkeypatch.chdir(path.parent)
    assert parse_failed_names("sarif", run_verify("sarif", path).out) == ["bad.json"]
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path / "repository"))
    uris = parse_failed_names("sarif", run_verify("sarif", "bad.json", outside).out)
    assert uris == ["sub/bad.json", outside.as_uri()]


def test_alert_for_stdin_has_no_file(run_verify):
    ((level, properties, _),) = parse_annotations(
        run_verify("github", "-", stdin=to_bytes(ALTERED_BUNDLE)).out
    )
    assert (level, list(properties)) == ("error", ["title"])
    assert parse_failed_names(
        "sarif", run_verify("sarif", "-", stdin=to_bytes(ALTERED_BUNDLE)).out
    ) == ["-"]
