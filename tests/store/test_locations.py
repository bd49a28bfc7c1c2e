"""Which input a document belongs to, and which deletions a run's options cover."""

import shutil

import pytest

from tests.helpers.archives import build_zip
from tests.helpers.integrity_cases import INTEGRITY_REPORT
from tests.helpers.stores import MonitoredDirectory, make_other_bundle
from tests.helpers.support import SIGNER
from verifier.testing import make_record

MISSING = {"corpus.missing-record"}
BUNDLE = SIGNER.bundle(make_record(version=2))
"""Of the paper and version of `INTEGRITY_REPORT`."""


def write_bundles(monitor, *names):
    return [monitor.write(make_other_bundle(index), name) for index, name in enumerate(names)]


def list_stops(monitor, paths, *options):
    return monitor.list_stops(*options, path=paths[0], other_paths=paths[1:])


@pytest.mark.parametrize("expect", [BUNDLE["pith_number"], "2501.99999"], ids=["number", "id"])
@pytest.mark.parametrize("deleted_index", [0, 1], ids=["bundle", "integrity report"])
def test_deletion_of_the_expected_paper_is_missing(monitor, expect, deleted_index):
    paths = [monitor.write(BUNDLE, "a.json"), monitor.write(INTEGRITY_REPORT, "b.json")]
    assert monitor.list_stops() == set()
    paths[deleted_index].unlink()
    assert monitor.list_stops("--expect", expect) >= MISSING


def test_member_belongs_to_its_own_archive(monitor):
    members = {f"{index}.json": make_other_bundle(index) for index in (1, 2)}
    paths = [*write_bundles(monitor, "a.json"), monitor.write(build_zip(members), "b.zip")]
    assert list_stops(monitor, paths) == set()
    monitor.write(build_zip({"1.json": members["1.json"]}), "b.zip")
    assert list_stops(monitor, paths[1:]) == MISSING


def test_file_belongs_to_the_working_directory(monitor, monkeypatch):
    other, _, deleted = write_bundles(monitor, "../other.json", "a.json", "b.json")
    monkeypatch.chdir(monitor.directory)
    assert list_stops(monitor, [other, "."]) == set()
    deleted.unlink()
    assert list_stops(monitor, ["."]) == MISSING


@pytest.mark.parametrize("is_glob", [False, True])
def test_deletion_is_found_after_a_move_and_from_another_directory(
    monitor, cli, tmp_path, monkeypatch, is_glob
):
    def run(directory):
        monkeypatch.chdir(directory.root if directory is before else tmp_path)
        paths = sorted(directory.directory.iterdir()) if is_glob else [directory.directory]
        return list_stops(directory, paths)

    before = MonitoredDirectory(cli, tmp_path / "old/before")
    write_bundles(before, "a.json", "b.json", "c.json")
    assert run(before) == set()
    after = MonitoredDirectory(cli, before.root.rename(tmp_path / "after"))
    (after.directory / "c.json").unlink()
    assert run(after) == MISSING


@pytest.mark.parametrize("suffix", [".json", "/paper.json"], ids=["file", "directory"])
@pytest.mark.parametrize("is_parent_earlier", [False, True])
def test_deleted_match_is_missing_once(monitor, monkeypatch, suffix, is_parent_earlier):
    monkeypatch.chdir(monitor.root)
    write_bundles(monitor, *(name + suffix for name in "abc"))
    *paths, deleted = sorted(monitor.directory.iterdir())
    earlier_paths = [monitor.directory] if is_parent_earlier else [*paths, deleted]
    assert list_stops(monitor, earlier_paths) == set()
    shutil.move(deleted, monitor.root / "trash")
    # `--include` does not apply to a named file.
    assert list_stops(monitor, paths, "--include=mirror/*/paper.json") == MISSING
    entries = monitor.verify("--format=json", path=paths[0], other_paths=paths[1:]).json
    assert [entry["verdict"] for entry in entries["documents"]].count("missing") == 1


def test_last_directory_of_a_glob_shows_a_deleted_one(monitor):
    paths = [path.parent for path in write_bundles(monitor, "a/paper.json", "b/paper.json")]
    assert list_stops(monitor, paths) == set()
    shutil.rmtree(paths[1])
    assert list_stops(monitor, paths[:1]) == MISSING


def test_files_show_a_deleted_directory_of_the_same_glob(monitor):
    *paths, deleted = write_bundles(monitor, "a.json", "b.json", "c/paper.json")
    assert list_stops(monitor, [*paths, deleted.parent]) == set()
    shutil.rmtree(deleted.parent)
    assert list_stops(monitor, paths) == MISSING


@pytest.mark.parametrize("named_count", [1, 2])
def test_glob_shows_a_deletion_since_the_run_of_its_directory(monitor, named_count):
    *paths, deleted = write_bundles(monitor, *(f"{index}.json" for index in range(named_count + 1)))
    assert monitor.list_stops() == set()
    deleted.unlink()
    assert list_stops(monitor, paths) == MISSING


def test_one_file_passes_after_its_neighbor_was_renamed(monitor):
    named, renamed = write_bundles(monitor, "a.json", "b.json")
    assert monitor.list_stops() == set()
    renamed.rename(monitor.directory / "c.json")
    assert list_stops(monitor, [named]) == set()


def test_directory_inherits_from_a_file_after_an_unrelated_input(monitor):
    other, deleted, _ = write_bundles(monitor, "../other.json", "a.json", "b.json")
    assert [list_stops(monitor, [path]) for path in (other, deleted)] == [set(), set()]
    deleted.unlink()
    assert monitor.list_stops("--include=/a.json", "--include=b.json") == MISSING


def test_two_globs_show_a_deletion_after_a_run_joined_them(monitor):
    a, b, c = write_bundles(monitor, "a.json", "b.json", "c.json")
    assert [list_stops(monitor, paths) for paths in ([c], [a, b], [a, b, c], [c])] == [set()] * 4
    c.unlink()
    assert list_stops(monitor, [a, b]) == MISSING


def test_last_run_shows_a_deletion_that_the_group_leaves_open(monitor):
    names = "1-draft-1", "2-final-2", "3-draft-3", "4-draft-4", "5-final-5"
    paths = write_bundles(monitor, *(f"{name}.json" for name in names))
    drafts = [path for path in paths if "draft" in path.name]
    assert [list_stops(monitor, paths), list_stops(monitor, drafts)] == [set(), set()]
    for path in (drafts.pop(), paths[-1]):
        path.unlink()
    assert list_stops(monitor, drafts) == MISSING


@pytest.mark.parametrize("earlier", ["", "pith", "pith/b/paper.json"])
def test_included_file_in_a_subdirectory_is_missing(monitor, earlier):
    _, deleted = write_bundles(monitor, "pith/a/paper.json", "pith/b/paper.json")
    assert list_stops(monitor, [monitor.directory / earlier]) == set()
    deleted.unlink()
    assert monitor.list_stops("--include=/pith/*/paper.json", "--exclude=paper.json/") == MISSING


def test_input_is_recognized_after_two_different_moves(monitor, cli, tmp_path):
    before = MonitoredDirectory(cli, tmp_path / "before")
    write_bundles(before, "a.json", "b.json")
    assert before.list_stops() == set()
    after = MonitoredDirectory(cli, before.root.rename(tmp_path / "after"))
    assert after.list_stops() == set()
    after.store = after.store.rename(tmp_path / "moved.db")
    (after.directory / "b.json").unlink()
    assert after.list_stops() == MISSING


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("mirror/pith", "mirror"),
        ("mirror", "mirror/pith"),
        ("mirror/pith/*.json", "mirror"),
        ("mirror", "mirror/pith/*.json"),
    ],
)
def test_overlapping_input_shows_a_deletion_after_a_move(cli, tmp_path, earlier, later):
    before = MonitoredDirectory(cli, tmp_path / "before")
    write_bundles(before, "pith/a.json", "pith/b.json", "pith/c.json")
    assert list_stops(before, sorted(before.root.glob(earlier))) == set()
    after = MonitoredDirectory(cli, before.root.rename(tmp_path / "after"))
    (after.directory / "pith/b.json").unlink()
    assert list_stops(after, sorted(after.root.glob(later))) == MISSING


def test_link_among_the_matches_does_not_hide_a_deletion(monitor):
    *_, deleted = write_bundles(monitor, "a.json", "b.json", "c.json")
    (monitor.directory / "latest.json").symlink_to("a.json")
    assert monitor.list_stops() == set()
    deleted.unlink()
    assert list_stops(monitor, sorted(monitor.directory.iterdir())) == MISSING
