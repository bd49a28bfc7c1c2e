"""Outside a checkout, each example in `--help` works, or names its inputs as `path/to/...`."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.helpers.repository import run_program
from tests.helpers.support import COMMAND, REAL_BUNDLE, ROOT
from verifier.cli import COMMANDS

SYNTHETIC = ROOT / "vectors/synthetic"
PLACEHOLDER_SOURCES = {
    "bundle.json": REAL_BUNDLE,
    "downloads": REAL_BUNDLE.parent,
    "old-downloads": REAL_BUNDLE.parent,
    "old.json": SYNTHETIC / "may/a.json",
    "new.json": SYNTHETIC / "june/a.json",
    "key.pub": SYNTHETIC / "test-key.pub",
    "citations.txt": SYNTHETIC / "ledger.txt",
    "arxiv-metadata.jsonl": SYNTHETIC / "arxiv-metadata.jsonl",
}
HELP_ARGUMENTS = [[], *([name] for name in COMMANDS)]


# test_docs.py runs the examples of `fetch`, against a server on loopback.
@pytest.mark.parametrize(
    "arguments", [item for item in HELP_ARGUMENTS if item != ["fetch"]], ids=str
)
def test_help_examples_run_with_only_their_placeholder_files(arguments, cli, tmp_path):
    examples = re.split(r"\nexamples?:\n", cli(*arguments, "--help").out)[1].partition("\n\n")[0]
    assert " ".join(["pith-verify", *arguments]) in examples
    assert "pith-verify fetch" not in examples
    directory = tmp_path / "path/to"
    for name in set(re.findall(r"path/to/(\S+)", examples)):
        directory.mkdir(parents=True, exist_ok=True)
        if source := PLACEHOLDER_SOURCES.get(name):
            (shutil.copytree if source.is_dir() else shutil.copy)(source, directory / name)
    search_path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
    run_program("bash", "-e", "-o", "pipefail", "-c", examples, cwd=tmp_path, PATH=search_path)


def test_package_names_no_file_that_only_a_checkout_has():
    paths = [*ROOT.glob("verifier/**/*.py"), *ROOT.glob("verifier/**/*.html")]
    pattern = re.compile(r"\b(?:docs|examples|vectors)/\S+")
    assert paths
    assert [match for path in paths for match in pattern.findall(path.read_text())] == []
