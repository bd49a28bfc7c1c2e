"""Control characters and unencodable names are escaped in the output."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.helpers.cli_samples import (
    ALTERED_VALUE,
    REAL_BYTES,
)
from tests.helpers.processes import run_command
from tests.helpers.support import (
    write_document,
)
from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes

pytestmark = pytest.mark.usefixtures("sample_directory")


CONTROL_TEXT = "x\x1b[2J\x9b\r\n::error::y\u202e\u2028##[group]"


def assert_escaped(text):
    assert "\\u202e" in text
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"(?m)^\s*::|##\[", text)


@pytest.mark.parametrize("extra_inputs", [[], ["good.json"]], ids=["single", "multiple"])
@pytest.mark.parametrize("location", ["file name", "skipped file", "missing file", "member name"])
def test_control_characters_in_name_are_escaped(cli, location, extra_inputs):
    write_document(Path(f"named/{CONTROL_TEXT}.json"), ALTERED_VALUE)
    write_document(Path(f"skipping/{CONTROL_TEXT}"), b"")
    write_document(Path("skipping/a.json"), REAL_BYTES)
    write_document(Path("twice.json"), b"{%b: {%b: 1, %b: 2}}" % ((to_bytes(CONTROL_TEXT),) * 3))
    name = {
        "file name": "named",
        "skipped file": "skipping",
        "missing file": CONTROL_TEXT,
        "member name": "twice.json",
    }[location]
    _, out, err = cli("verify", name, *extra_inputs, "--list-skipped")
    assert_escaped(out + err)


def test_control_characters_in_title_or_key_id_are_escaped(cli):
    signer, paper = Signer(key_id=CONTROL_TEXT), make_paper(title=CONTROL_TEXT)
    record = make_record(paper=paper)
    snapshot = signer.snapshot(record, snapshot_payload(record, paper))
    write_document(Path("x.json"), signer.bundle(record, [signer.record_created(record), snapshot]))
    key_arguments = ("--key-file", write_document(Path("key"), signer.key.to_dict()))
    verified = cli("verify", "x.json", *key_arguments)
    assert (verified.status, verified.out.count("\\x1b[2J")) == (0, 2)
    assert_escaped(verified.out)
    assert_escaped(cli("keys", *key_arguments).out)


def test_unencodable_name_is_escaped():
    write_document(Path("names/é漢.json"), b"")
    write_document(Path(os.fsdecode(b"names/\xff.json")), b"")
    result = run_command("verify", "names", "--report", "json=report", PYTHONIOENCODING="ascii")
    assert (result.returncode, result.stderr) == (1, b"")
    assert b"FAILED names/\\xe9\\u6f22.json" in result.stdout
    entries = json.loads(Path("report").read_bytes())["documents"]
    assert [entry["input"] for entry in entries] == ["names/é漢.json", "names/\\udcff.json"]
