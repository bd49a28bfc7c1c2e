import pytest

from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document
from verifier.testing import to_bytes


@pytest.fixture
def run_verify(cli, tmp_path, monkeypatch):
    """Return a function that writes `files` and runs `verify` in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def run_command(format_name, *arguments, files=(), **options):
        for path in files:
            write_document(tmp_path / path, files[path])
        return cli("verify", *TEST_KEY_ARGUMENTS, "--format", format_name, *arguments, **options)

    return run_command


@pytest.fixture
def render_page(run_verify):
    """Return a function that gives the HTML report on one document, read from standard input."""

    def render_document(document, *options):
        raw = document if isinstance(document, bytes) else to_bytes(document)
        return run_verify("html", "-", *options, stdin=raw).out

    return render_document
