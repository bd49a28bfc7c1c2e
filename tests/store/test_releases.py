"""The stores and evidence packages that releases wrote, in tests/releases, stay usable."""

import gzip
import json
import zipfile
from collections import Counter
from hashlib import sha256

import bagit
import pytest

from tests.helpers.stores import MonitoredDirectory
from tools.release_fixtures import (
    CONFLICT_PAPER,
    LOST_PAPER,
    MISSING_PAPER,
    RELEASES_DIRECTORY,
    UPDATED_PAPER,
    write_fixtures,
)
from verifier import Store

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:bagit")

VERSIONS = [path.name for path in sorted(RELEASES_DIRECTORY.glob("[0-9]*"))]
DOCUMENT_COUNT = 9


@pytest.fixture(scope="module", params=[*VERSIONS, "working tree"])
def release(request, tmp_path_factory):
    """Return the directory of a release's fixtures."""
    if request.param in VERSIONS:
        return RELEASES_DIRECTORY / request.param
    write_fixtures(directory := tmp_path_factory.mktemp("release"))
    return directory


@pytest.fixture
def keys(release):
    return "--key-file", release / "key.pub"


@pytest.fixture
def monitor(release, cli, tmp_path):
    """Return a copy of the release's store, beside the directory as its last run found it."""
    monitor = MonitoredDirectory(cli, tmp_path)
    monitor.store.write_bytes(gzip.decompress((release / "audit.db.gz").read_bytes()))
    with Store(monitor.store) as store:
        for copy in store.list_copies():
            if copy.arxiv_id != MISSING_PAPER:
                name = copy.source.removeprefix("mirror/")
                monitor.write(store.read_copy(copy.sha256), name)
    return monitor


def test_a_release_is_checked_in():
    assert VERSIONS


def test_views_have_the_rows_of_the_release(release, monitor):
    for query, rows in json.loads((release / "views.json").read_text()).items():
        assert rows, query
        assert Counter(monitor.query(query)) == Counter(map(tuple, rows)), query


def test_log_has_the_faults_and_their_acknowledgements(monitor):
    log = monitor.run_action("log", "--format", "json").json
    assert {(fault["arxiv_id"], fault["code"], fault["reason"]) for fault in log["faults"]} == {
        (LOST_PAPER, "corpus.lost-event", "reported to Pith"),
        (CONFLICT_PAPER, "corpus.equivocation", "reported to Pith"),
        (MISSING_PAPER, "corpus.missing-record", None),
    }
    assert UPDATED_PAPER in monitor.run_action("log", "--format", "html").out


def test_check_passes(monitor, cli, keys):
    result = cli("store", "check", monitor.store, *keys)
    assert (result.status, f"{DOCUMENT_COUNT} stored documents" in result.out) == (0, True)


def test_reading_does_not_modify_the_store(release, monitor, cli, keys, tmp_path):
    actions = ["log"], ["check", *keys], ["export", "-o", tmp_path / "package.zip", *keys]
    for action, *options in actions:
        assert cli("store", action, monitor.store, *options).status == 0
    assert monitor.store.read_bytes() == gzip.decompress((release / "audit.db.gz").read_bytes())


def test_only_the_open_fault_stops_a_new_run(monitor, keys):
    assert monitor.list_stops(keys=keys) == {"corpus.missing-record"}
    monitor.acknowledge(MISSING_PAPER)
    result = monitor.verify(keys=keys)
    assert (result.status, "0 new, 0 changed, 0 rebuilt" in result.out) == (0, True)


def test_new_run_finds_a_rollback(monitor, keys):
    with Store(monitor.store) as store:
        first_build = store.read_copy(store.list_copies(UPDATED_PAPER)[0].sha256)
    monitor.write(first_build, f"{UPDATED_PAPER}.json")
    assert monitor.list_stops(keys=keys) == {"corpus.missing-record", "corpus.rollback"}


def test_package_is_a_valid_bag_of_the_stored_copies(release, monitor, tmp_path):
    with zipfile.ZipFile(release / "evidence.zip") as archive:
        archive.extractall(tmp_path)
    bagit.Bag(str(tmp_path / "pith-evidence")).validate()
    paths = (tmp_path / "pith-evidence/data/copies").rglob("*.json")
    digests = {(sha256(path.read_bytes()).hexdigest(),) for path in paths}
    assert digests == set(monitor.query("SELECT sha256 FROM copies"))


def test_package_is_verified_and_shows_the_signer_faults(release, cli, keys):
    entries = cli("verify", release / "evidence.zip", "--format", "json", *keys).json["documents"]
    assert [entry["verdict"] for entry in entries] == ["verified"] * (DOCUMENT_COUNT + 1)
    codes = {code for entry in entries for code in entry.get("stopped_by", ())}
    assert codes == {"corpus.lost-event", "corpus.equivocation", "event.equivocation"}
