import pytest

from tests.helpers.cli_samples import ALTERED_VALUE, REAL_BYTES
from tests.helpers.support import write_document


@pytest.fixture
def sample_directory(tmp_path, monkeypatch):
    """Change to a directory with a valid `good.json` and an altered `bad.json`."""
    monkeypatch.chdir(tmp_path)
    write_document(tmp_path / "good.json", REAL_BYTES)
    write_document(tmp_path / "bad.json", ALTERED_VALUE)
