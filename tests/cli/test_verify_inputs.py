"""Invalid, oversized, re-encoded and piped inputs."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.helpers.cli_samples import (
    REAL_BYTES,
    REAL_VALUE,
)
from tests.helpers.processes import run_command
from tests.helpers.support import (
    COMMAND,
    REAL_NUMBER,
    write_document,
)

pytestmark = pytest.mark.usefixtures("sample_directory")


def get_finding_codes(outcome):
    return [finding["code"] for entry in outcome.json["documents"] for finding in entry["findings"]]


@pytest.mark.parametrize(
    ("content", "code", "message_part"),
    [
        (REAL_BYTES[:5000], "input.truncated", "cut off"),
        (REAL_BYTES.rstrip()[:-1], "input.truncated", "cut off"),
        (REAL_BYTES.decode().encode("utf-16")[:5001], "input.truncated", "cut off"),
        (b"<!DOCTYPE html>\n<html>\n<h1>502 Bad Gateway</h1>\n", "input.not-json", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "input.not-json", "Git LFS"),
        (b"", "input.empty", "empty"),
        (b"\xef\xbb\xbf \r\n\r\n", "input.empty", "empty"),
        (b"{}", "input.unknown-kind", "--exclude"),
        (b'{"detail": "Not Found"}', "input.unknown-kind", "not a Pith"),
        (b"\x89PNG\r\n\x1a\n", "input.encoding", "UTF-8"),
        (b"[" * 100_000, "input.too-deep", "200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("name", ["input.json", "-"])
def test_verify_reports_invalid_input_and_continues(cli, name, content, code, message_part):
    write_document(Path("input.json"), content)
    outcome = cli("verify", name, "good.json", "--format", "json", stdin=content)
    invalid_entry, valid_entry = outcome.json["documents"]
    assert (outcome.status, outcome.err, get_finding_codes(outcome)) == (1, "", [code])
    assert message_part in invalid_entry["findings"][0]["message"]
    assert valid_entry["passed"]


@pytest.mark.parametrize("command", ["verify", "canonicalize"])
@pytest.mark.parametrize(
    "start", [b"", b"{\n", REAL_BYTES[:100]], ids=["zeros", "pretty", "one line"]
)
def test_oversized_stdin_is_rejected_without_full_read(command, start):
    os.truncate(write_document(Path("huge.json"), start), 4 << 30)
    with open("huge.json", "rb") as stream:
        result = subprocess.run([COMMAND, command, "-"], stdin=stream, capture_output=True)
        assert stream.tell() < 65 << 20
    assert result.returncode == 1
    assert b"input.too-large" in result.stdout + result.stderr


def test_oversized_file_is_rejected_by_path_and_in_directory(cli):
    os.truncate(write_document(Path("directory/huge.json"), REAL_BYTES[:100]), 4 << 30)
    outcome = cli("verify", "directory", "directory/huge.json", "--format", "json")
    assert (outcome.status, get_finding_codes(outcome)) == (1, ["input.too-large"] * 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("indent", [None, 0, 2, 400], ids=lambda indent: f"indent {indent}")
def test_verify_output_is_independent_of_input_encoding(cli, encoding, indent):
    content = (json.dumps(REAL_VALUE, indent=indent) + "\n").replace("\n", "\r\n").encode(encoding)
    expected = cli("verify", "good.json")
    write_document(Path("good.json"), content)
    assert cli("verify", "good.json") == expected
    assert cli("verify", "-", stdin=content).out == expected.out.replace("good.json", "-")


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_verify_reads_pipe(name):
    result = run_command("verify", name, stdin=REAL_BYTES)
    assert (result.returncode, REAL_NUMBER.encode() in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("path", "expected_paper"),
    [
        ("2506.17974", "arXiv:2506.17974"),
        (f"https://pith.science/pith/{'A' * 26}/bundle.json", f"pith:{'A' * 26}"),
        ("downloads", None),
        ("absent.json", None),
    ],
)
def test_identifier_as_input_suggests_fetch(cli, tmp_path, monkeypatch, path, expected_paper):
    monkeypatch.chdir(tmp_path)
    status, _, stderr = cli("verify", path)
    suggested = re.findall(r"pith-verify fetch (\S+)", stderr)
    assert (status, suggested) == (2, [expected_paper] if expected_paper else [])
