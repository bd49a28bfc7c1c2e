"""The changes of a run that ended before it reported them."""

import pytest

from tests.helpers.mirror_server import reply
from tests.helpers.mirrors import JSON_OPTIONS, REPLACED, VALID, list_statuses
from tests.helpers.support import TEST_KEY_ARGUMENTS, write_document
from verifier.mirror.unreported import UNREPORTED_FILE_NAME


@pytest.fixture
def fetch_without_report(serve, fetch, monkeypatch):
    def run(raw):
        with monkeypatch.context() as patch:
            patch.setattr("verifier.cli.fetch._print_results", lambda *_: None)
            fetch(serve(raw))

    return run


@pytest.mark.parametrize(("stored", "expected_status"), [(None, "new"), (VALID, "changed")])
def test_unreported_change_is_reported_once(
    serve, fetch, fetch_without_report, cli, output_directory, bundle_path, stored, expected_status
):
    if stored:
        write_document(bundle_path, stored)
    for _ in range(2):
        fetch_without_report(REPLACED)
    assert bundle_path.read_bytes() == REPLACED
    assert cli("verify", output_directory, *TEST_KEY_ARGUMENTS).status == 0
    options = (*JSON_OPTIONS, "--fail-on=corpus.changed")
    first, second = (fetch(serve(REPLACED), options=options) for _ in range(2))
    assert (first.status, list_statuses(first)) == (1 if stored else 0, [expected_status])
    assert (second.status, list_statuses(second)) == (0, ["unchanged"])


def test_unreported_change_is_reported_beside_404(serve, fetch, fetch_without_report, bundle_path):
    write_document(bundle_path, VALID)
    fetch_without_report(REPLACED)
    assert "the snapshot was replaced" in fetch(serve(reply(status=404))).out


@pytest.mark.parametrize("content", [b"", b"[false, [[", b'[false, [["x", "y", null]]]', b"1"])
def test_damaged_file_is_ignored(serve, fetch, bundle_path, content):
    write_document(bundle_path, VALID)
    write_document(bundle_path.with_name(UNREPORTED_FILE_NAME), content)
    assert list_statuses(fetch(serve(VALID), options=JSON_OPTIONS)) == ["unchanged"]
