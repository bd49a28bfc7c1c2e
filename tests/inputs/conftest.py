import pytest

from tests.helpers.inputs import SKIPPED, VERIFIED, summarize_entry
from tests.helpers.support import TEST_KEY_ARGUMENTS


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_verify(cli):
    """Runs `verify`, and maps each name to its first error code, its verdict or `SKIPPED`."""

    def run_command(*arguments, stdin=b""):
        options = (*TEST_KEY_ARGUMENTS, "--format=json", "--list-skipped")
        outcome = cli("verify", *arguments, *options, stdin=stdin)
        report = outcome.json
        results = {entry["input"]: summarize_entry(entry) for entry in report["documents"]}
        assert len(results) == len(report["documents"])
        assert (outcome.status, outcome.err) == (int(set(results.values()) != {VERIFIED}), "")
        assert report["summary"]["skipped"] == len(report["skipped"])
        return results | dict.fromkeys(report["skipped"], SKIPPED)

    return run_command
