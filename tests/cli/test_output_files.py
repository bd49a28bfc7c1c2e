"""Report files: atomic replacement and overwrite protection."""

import os
import stat
from pathlib import Path

import pytest

from tests.helpers.cli_samples import ALTERED_VALUE, FORMATS, REAL_BYTES
from tests.helpers.support import (
    REAL_BUNDLE,
    ROOT,
    TEST_KEY_ARGUMENTS,
    write_document,
)
from verifier import PITH_KEY
from verifier.testing import to_bytes
from verifier.testing.ledgers import make_ledger, write_ledger

pytestmark = pytest.mark.usefixtures("sample_directory")


@pytest.mark.parametrize("format_name", FORMATS)
def test_report_file_is_replaced_and_excluded_from_inputs(cli, format_name):
    arguments = ("verify", ".", "--format", format_name)
    expected, text = cli(*arguments).out, cli("verify", ".").out
    for _ in range(2):
        outcome = cli(*arguments, "-o", "report.json")
        assert outcome == (1, "" if format_name == "text" else text, "")
        assert Path("report.json").read_text() == expected
    assert sorted(os.listdir()) == ["bad.json", "good.json", "report.json"]


@pytest.mark.parametrize(
    ("content", "arguments"),
    [
        (b"anything", "kept"),
        (b"anything", "link"),
        (REAL_BYTES, "good.json"),
        (REAL_BYTES, "."),
        (REAL_BYTES[:2000], "."),
        (b'{"note": 1}\n' + to_bytes(ALTERED_VALUE), "."),
        (write_ledger(make_ledger()), "."),
        (PITH_KEY.raw.hex().encode(), "good.json --key-file kept"),
        (b"good.json\n", "--files-from kept"),
    ],
    ids=[
        *("input", "input by a link", "bundle", "bundle in the directory", "truncated bundle"),
        *("bundle on a later line", "ledger", "key", "list"),
    ],
)
def test_output_never_overwrites_input_or_document(cli, content, arguments):
    protected_path = write_document(Path("kept"), content)
    os.symlink("kept", "link")
    for option in (["-o", "./kept"], ["--report", "json=link"]):
        outcome = cli("verify", *arguments.split(), *option)
        assert (outcome.status, protected_path.read_bytes()) == (2, content)
        assert "will not be overwritten" in outcome.err


def test_report_replacement_is_atomic_and_preserves_mode(cli):
    report = write_document(Path("report"), b"earlier")
    report.chmod(0o600)
    assert cli("verify", "good.json", "-o", report, "--report", "json=missing/x").status == 2
    assert cli("verify", "good.json", "-o", report, "--exclude", "*").status == 2
    assert report.read_bytes() == b"earlier"
    assert cli("verify", "good.json", "-o", report).status == 0
    assert "VERIFIED" in report.read_text()
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert sorted(os.listdir()) == ["bad.json", "good.json", "report"]


def test_proof_file_is_replaced_only_by_proof(cli, tmp_path):
    copies = [ROOT / f"vectors/synthetic/{month}/b.json" for month in ("may", "june")]
    proof = tmp_path / "proof.json"
    for _ in range(2):
        assert cli("compare", *copies, *TEST_KEY_ARGUMENTS, "--proof", proof).status == 1
    original = proof.read_bytes()
    assert cli("compare", *copies, *TEST_KEY_ARGUMENTS, "-o", proof).status == 2
    assert cli("verify", REAL_BUNDLE, "-o", proof).status == 2
    assert proof.read_bytes() == original
