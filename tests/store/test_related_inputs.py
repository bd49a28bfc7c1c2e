"""Deletions are found through a shell glob, a parent directory and a subdirectory."""

import shutil
import sys
import zipfile

import pytest

from tests.helpers.histories import make_build, make_challenge
from tests.helpers.stores import make_other_bundle

MISSING = {"corpus.missing-record"}


@pytest.fixture
def run(monitor):
    """Return a function that expands a pattern as a shell does, and returns the run's stops."""
    for index in (1, 2, 3):
        monitor.write(make_other_bundle(index), f"pith/{index}/paper.json")

    def list_stops(pattern, *options):
        first, *others = sorted(monitor.root.glob(pattern))
        return monitor.list_stops(*options, path=first, other_paths=others)

    return list_stops


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("mirror/pith/*/*.json", "mirror/pith/*/*.json"),
        ("mirror/pith/*", "mirror/pith/*"),
        ("mirror/pith/*/*.json", "mirror"),
        ("mirror/pith", "mirror"),
        ("mirror", "mirror/pith"),
        ("mirror", "mirror/pith/*/*.json"),
        ("mirror", "mirror/pith/*"),
    ],
)
def test_deletion_stops_each_run_until_acknowledged(run, monitor, earlier, later):
    assert run(earlier) == set()
    shutil.rmtree(monitor.directory / "pith/2")
    assert [run(later), run(later)] == [MISSING, MISSING]
    monitor.acknowledge("2501.00002")
    assert run(later) == set()


@pytest.mark.parametrize(
    ("earlier", "later", "options"),
    [
        ("mirror", "mirror/pith/1", ()),
        ("mirror/pith", "mirror", ("--exclude", "/pith/2")),
        ("mirror/pith/*", "mirror/pith/*", ("--allow-missing", "2501.00002")),
        ("mirror/pith/2", "mirror/pith/1", ()),
        ("mirror/pith/2/*.json", "mirror/pith/[13]/*.json", ()),
        ("mirror/pith/*/*.json", "mirror/pith/1/paper.json", ()),
        ("mirror", "mirror/pith/1/paper.json", ()),
    ],
)
def test_deletion_outside_the_run_passes(run, monitor, earlier, later, options):
    assert run(earlier) == set()
    shutil.rmtree(monitor.directory / "pith/2")
    assert run(later, *options) == set()


def test_omitted_or_renamed_file_is_not_missing(run, monitor):
    assert run("mirror/pith/*/*.json") == set()
    (monitor.directory / "pith/1/paper.json").rename(monitor.directory / "pith/1/renamed.json")
    assert [run("mirror/pith/[12]/*.json"), run("mirror/pith"), run("mirror")] == [set()] * 3


@pytest.mark.parametrize(("is_acknowledged", "expected"), [(False, MISSING), (True, set())])
def test_parent_directory_inherits_only_open_faults(run, monitor, is_acknowledged, expected):
    run("mirror/pith")
    shutil.rmtree(monitor.directory / "pith/2")
    assert run("mirror/pith") == MISSING
    if is_acknowledged:
        monitor.acknowledge("2501.00002")
    assert run("mirror") == expected


def test_restored_file_resolves_the_fault(run, monitor):
    run("mirror/pith/*/*.json")
    (monitor.directory / "pith/2/paper.json").unlink()
    assert run("mirror/pith/*/*.json") == MISSING
    monitor.write(make_other_bundle(2), "pith/2/paper.json")
    assert run("mirror/pith/*/*.json") == set()
    assert monitor.query("SELECT 1 FROM faults WHERE status = 'open'") == []


def test_deletion_of_a_record_that_only_a_subdirectory_run_found(run, monitor):
    run("mirror")
    path = monitor.write(make_other_bundle(4), "pith/4/paper.json")
    run("mirror/pith")
    path.unlink()
    assert [run("mirror"), run("mirror")] == [MISSING, MISSING]


def test_archive_must_have_the_members_that_its_directory_had(run, monitor):
    def write_archive(*indexes):
        with zipfile.ZipFile(monitor.directory / "papers.zip", "w") as archive:
            for index in indexes:
                archive.writestr(f"{index}.json", make_other_bundle(index))

    write_archive(4, 5)
    run("mirror")
    write_archive(4)
    assert run("mirror/papers.zip") == MISSING


@pytest.mark.parametrize("later", ["mirror", "mirror/pith"])
def test_earlier_run_of_a_file_does_not_reopen_an_acknowledged_deletion(run, monitor, later):
    run("mirror/pith/2/paper.json")
    run("mirror/pith")
    shutil.rmtree(monitor.directory / "pith/2")
    assert run("mirror/pith") == MISSING
    monitor.acknowledge("2501.00002")
    assert run(later) == set()


def test_only_the_latest_run_of_a_file_is_inherited(run, monitor):
    run("mirror")
    (monitor.directory / "pith/2/paper.json").write_bytes(make_other_bundle(4))
    assert run("mirror/pith/2") == MISSING
    monitor.acknowledge("2501.00002")
    assert run("mirror/pith") == set()


@pytest.mark.parametrize(
    ("pattern", "name"), [("mirror", "theirs.json"), ("mirror/pith/*/*.json", "a/theirs.json")]
)
def test_deleted_path_that_no_glob_gave_is_not_missing(run, monitor, pattern, name):
    path = monitor.write(make_other_bundle(4), f"../{name}").resolve()
    assert monitor.list_stops(path=path, other_paths=sorted(monitor.root.glob(pattern))) == set()
    path.unlink()
    assert run(pattern) == set()


def test_recursive_glob_shows_a_deletion_at_another_depth(run, monitor):
    path = monitor.write(make_other_bundle(4), "pith/a/b/paper.json")
    run("mirror/**/*.json")
    path.unlink()
    assert run("mirror/**/*.json") == MISSING
    for index in (1, 2, 3):
        run(f"mirror/pith/{index}/paper.json")
    assert run("mirror/**/*.json") == MISSING


def test_renamed_file_is_not_missing_from_a_narrower_run(run, monitor):
    run("mirror/pith/*/*.json")
    path = (monitor.directory / "pith/2/paper.json").rename(monitor.directory / "pith/2/new.json")
    assert [run("mirror/pith/*/*.json"), run("mirror/pith/1/*.json")] == [set(), set()]
    path.unlink()
    assert run("mirror/pith/*/*.json") == MISSING


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_omitted_file_with_an_undecodable_name_is_not_missing(run, monitor):
    monitor.write(make_other_bundle(4), "pith/4/\udcff.json")
    assert [run("mirror/pith/*/*.json"), run("mirror/pith/[123]/*.json")] == [set(), set()]


def test_directory_does_not_inherit_from_its_git_directory(run, monitor):
    monitor.write(make_other_bundle(4), ".git/paper.json")
    assert [run("mirror/.git/paper.json"), run("mirror")] == [set(), set()]


def test_rollback_of_a_file_since_a_subdirectory_run(run, monitor):
    earlier, later = make_build(1), make_build(2, make_challenge("disputed"))
    monitor.write(earlier, "pith/paper.json")
    run("mirror")
    monitor.write(later, "pith/paper.json")
    run("mirror/pith")
    monitor.write(earlier, "pith/paper.json")
    monitor.write(later, "backup/paper.json")
    assert [run("mirror"), run("mirror")] == [{"corpus.rollback"}] * 2


@pytest.mark.parametrize(
    ("pattern", "other_runs"),
    [
        ("*", ["2"]),
        ("*", ["1", "3"]),
        ("*", ["1", "2", "3"]),
        ("*", ["[13]"]),
        ("[12]", ["1"]),
        ("[12]", ["2"]),
    ],
)
def test_glob_shows_a_deletion_after_narrower_runs(run, monitor, pattern, other_runs):
    for directories in (pattern, *other_runs):
        assert run(f"mirror/pith/{directories}/*.json") == set()
    (monitor.directory / "pith/2/paper.json").unlink()
    assert [run(f"mirror/pith/{pattern}/*.json") for _ in range(2)] == [MISSING, MISSING]


def test_glob_shows_the_deletion_of_a_file_that_a_later_run_added(run, monitor):
    run("mirror/pith/*/*.json")
    path = monitor.write(make_other_bundle(4), "pith/4/paper.json")
    assert [run("mirror/pith/*/*.json"), run("mirror/pith/4/*.json")] == [set(), set()]
    path.unlink()
    assert run("mirror/pith/*/*.json") == MISSING


def test_repeated_glob_shows_a_deletion_among_files_of_a_wider_run(run, monitor):
    assert [run("mirror/pith/*/*.json"), run("mirror/pith/2/*.json")] == [set(), set()]
    path = monitor.write(make_other_bundle(4), "pith/4/paper.json")
    assert run("mirror/pith/[134]/*.json") == set()
    path.unlink()
    assert run("mirror/pith/[134]/*.json") == MISSING


def test_renamed_file_is_not_missing_after_it_was_verified_alone(run, monitor):
    run("mirror/pith/*/*.json")
    (monitor.directory / "pith/2/paper.json").rename(monitor.directory / "pith/2/new.json")
    patterns = "mirror/pith/*/*.json", "mirror/pith/*/new.json", "mirror/pith/*/paper.json"
    assert [run(pattern) for pattern in patterns] == [set()] * 3


def test_copy_that_was_verified_alone_does_not_hide_a_deletion(run, monitor):
    run("mirror/pith/*/*.json")
    (monitor.directory / "pith/2/paper.json").rename(monitor.directory / "backup.json")
    assert [run("mirror/backup.json"), run("mirror/pith/*/*.json")] == [set(), MISSING]
