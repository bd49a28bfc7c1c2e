"""Exit statuses, usage errors, and the imports and sockets that commands use."""

import os
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.helpers.cli_samples import COMMANDS, FORMATS
from tests.helpers.support import (
    COMMAND,
    REAL_BUNDLE,
    write_document,
)
from verifier import __version__
from verifier.testing.ledgers import make_ledger, write_ledger

pytestmark = pytest.mark.usefixtures("sample_directory")


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize(
    ("names", "status"), [("good good", 0), ("bad good", 1), ("good bad", 1), ("bad missing", 2)]
)
def test_exit_status_is_independent_of_order_and_format(cli, format_name, names, status):
    files = [f"{name}.json" for name in names.split()]
    assert cli("verify", *files, "--format", format_name).status == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no command"),
        ("good.json", "not a command"),
        ("verify", "nothing to check"),
        ("verify empty", "nothing to check"),
        ("verify . --include *.txt", "nothing to check"),
        ("verify good.json --exclude *.json", "1 skipped: good.json"),
        ("verify --files-from -", "nothing to check"),
        ("verify missing.json", "missing.json: no such file"),
        ("verify good.json missing.json --exclude missing.json", "missing.json: no such file"),
        ("verify --files-from missing.txt", "missing.txt"),
        ("verify - -", "only once"),
        ("verify - --files-from -", "only once"),
        ("verify good.json --stric", "--stric"),
        ("verify good.json --format yaml", "yaml"),
        ("verify good.json --report json", "FORMAT=FILE"),
        ("verify good.json --jobs 0", "positive integer"),
        ("verify good.json --exclude !", "not a glob"),
        ("verify good.json --include [[:digit:]].json", "named class"),
        ("verify good.json --fail-on evnet", "evnet"),
        ("verify good.json --fail-on=", "no finding code"),
        ("verify good.json --kind bundel", "bundel"),
        ("verify good.json --allow-unsigned bundle", "may be unsigned"),
        ("verify bad.json --key 1234", "not a key"),
        ("verify bad.json --key-file good.json", "never taken from a document"),
        ("verify good.json -o missing/report.txt", "missing/report.txt"),
        ("verify good.json -o empty", "empty"),
        ("verify good.json --output=", "name"),
        ("verify good.json -o out --report json=./out", "same file"),
        ("keys --key-file missing.pub", "missing.pub"),
        ("canonicalize missing.json", "missing.json"),
        ("canonicalize empty", "empty"),
        ("canonicalize good.json --form c14n", "c14n"),
    ],
)
def test_usage_error_or_no_document_exits_2(cli, arguments, cause):
    os.mkdir("empty")
    status, out, err = cli(*arguments.split())
    assert status == 2
    assert err.startswith("pith-verify: error: ")
    assert cause in err
    assert "PASSED" not in out
    assert sorted(os.listdir()) == ["bad.json", "empty", "good.json"]


@pytest.mark.parametrize(
    "script",
    [
        '"$0" verify good.json >/dev/full',
        '"$0" canonicalize good.json >/dev/full',
        '"$0" verify good.json --format json -o /dev/full',
    ],
)
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_report_write_error_exits_2(script):
    result = subprocess.run(["sh", "-c", script, COMMAND], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == "pith-verify: error: No space left on device\n"


def test_broken_pipe_exits_2_without_message():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([COMMAND, "verify", "good.json"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 2), ("2>&-", 0)])
def test_closed_stream_prints_no_traceback(redirection, status):
    script = f'"$0" verify "$1" {redirection}'
    result = subprocess.run(["sh", "-c", script, COMMAND, REAL_BUNDLE], capture_output=True)
    assert result.returncode == status
    assert b"Traceback" not in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "verify good.json --cross-check --expect https://arxiv.org/abs/2506.17974",
        "verify good.tar --format sarif",
        "replay good.json",
        "compare good.json good.json",
        "canonicalize good.json --form jcs",
        "citations ledger.txt",
        "keys",
    ],
)
def test_offline_commands_open_no_socket(cli, monkeypatch, arguments):
    write_document(Path("ledger.txt"), write_ledger(make_ledger()))
    with tarfile.open("good.tar", "w") as archive:
        archive.add("good.json")
    attempts = []

    def reject_call(*arguments, **_):
        attempts.append(arguments)
        raise OSError("there is no network")

    monkeypatch.setattr(socket.socket, "__init__", reject_call)
    monkeypatch.setattr(socket, "getaddrinfo", reject_call)
    assert (cli(*arguments.split()).status, attempts) == (0, [])


LIST_IMPORTS_SCRIPT = """
import contextlib, sys
from verifier.cli import main
for arguments in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main(arguments.split())
print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)
"""


def test_help_and_version_load_no_crypto_or_schema_library():
    def run_and_list_libraries(*command_lines):
        result = subprocess.run(
            [sys.executable, "-c", LIST_IMPORTS_SCRIPT, *command_lines],
            capture_output=True,
            text=True,
            check=True,
        )
        heavy_libraries = {"nacl", "vodozemac", "cryptography", "jsonschema", "jsonschema_rs"}
        heavy_libraries |= {"httpx", "jinja2", "tqdm"}
        return heavy_libraries & set(result.stderr.split()), result.stdout

    loaded, text = run_and_list_libraries(
        "--version", "--help", *(f"{name} --help" for name in COMMANDS)
    )
    assert loaded == set()
    assert text.startswith(f"pith-verify {__version__}\n")
    assert text.count("usage: pith-verify") == 1 + len(COMMANDS)
    assert "jsonschema_rs" in run_and_list_libraries("verify good.json")[0]
