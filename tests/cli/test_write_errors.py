"""A write error on standard output or standard error gives exit status 2."""

import os
import resource
import subprocess

import pytest

from tests.helpers.mirror_server import MirrorServer
from tests.helpers.support import COMMAND, REAL_BUNDLE, REAL_NUMBER, ROOT
from verifier.cli import COMMANDS

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")

ARGUMENTS = {
    "verify": [REAL_BUNDLE],
    "show": [REAL_BUNDLE],
    "store": ["log", "audit.db"],
    "conformance": ["--only", "canonical/whole-float", "--", COMMAND],
    "replay": [REAL_BUNDLE],
    "compare": [REAL_BUNDLE, REAL_BUNDLE],
    "number": ["--arxiv-metadata", ROOT / "vectors/synthetic/arxiv-metadata.jsonl"],
    "citations": [ROOT / "vectors/synthetic/ledger.txt"],
    "canonicalize": [REAL_BUNDLE],
    "fuzz": ["--cases", "0", "--lines", "--", "cat"],
    "fetch": [REAL_NUMBER, "-o", "mirror", "--mirror"],
    "keys": [],
    "--help": [],
    "--version": [],
}


def run_command(arguments, unbuffered, **options):
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "no_proxy": "*"}
    environment.pop("GITHUB_STEP_SUMMARY", None)
    return subprocess.run([COMMAND, *arguments], env=environment, timeout=60, **options)


@pytest.fixture
def full_device():
    with open("/dev/full", "wb") as stream:
        yield stream


@pytest.fixture
def mirror_url():
    server = MirrorServer(REAL_BUNDLE.read_bytes())
    yield server.url
    server.stop()


@pytest.mark.parametrize("command", [*COMMANDS, "--help", "--version"])
def test_full_stdout_exits_2(command, full_device, mirror_url, tmp_path, cli):
    arguments = [command, *ARGUMENTS[command]]
    if command == "fetch":
        arguments += [mirror_url, "--arxiv-oai-url", mirror_url]
    elif command == "store":
        cli("verify", REAL_BUNDLE, "--store", tmp_path / "audit.db")
    options = {"stdout": full_device, "cwd": tmp_path}
    result = run_command(arguments, "", stderr=subprocess.PIPE, **options)
    assert result.returncode == 2
    assert result.stderr == b"pith-verify: error: No space left on device\n"
    assert run_command(arguments, "1", stderr=full_device, **options).returncode == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [["unknown"], ["keys", "--key", "invalid"], ["compare", REAL_BUNDLE, REAL_BUNDLE, "--proof=p"]],
    ids=["argument error", "usage error", "remark"],
)
def test_full_stderr_exits_2(arguments, unbuffered, full_device, tmp_path):
    assert run_command(arguments, unbuffered, stderr=full_device, cwd=tmp_path).returncode == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["verify", "--help"], ["canonicalize", REAL_BUNDLE]])
def test_short_write_exits_2(arguments, unbuffered, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with (tmp_path / "output").open("wb") as stream:
        options = {"stdout": stream, "stderr": subprocess.PIPE, "preexec_fn": limit_file_size}
        result = run_command(arguments, unbuffered, **options)
    assert result.returncode == 2
    assert b"File too large" in result.stderr
