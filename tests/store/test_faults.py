"""Faults between a run and the store: detection, persistence and acknowledgement."""

import shutil

import pytest

from tests.helpers.archives import build_zip
from tests.helpers.histories import (
    ROTATED_SIGNER,
    Download,
    generate_history,
    get_model_kinds,
    make_build,
    make_finding,
    make_rescission,
    make_snapshot,
)
from tests.helpers.stores import PAPER, MonitoredDirectory, make_other_bundle
from tests.helpers.support import SIGNER, TEST_KEY_ARGUMENTS, write_document
from tools.signed_documents import make_valid_documents
from verifier.testing import make_record, to_bytes

CONFLICT, LOST = "corpus.equivocation", "corpus.lost-event"
ROLLBACK, MISSING = "corpus.rollback", "corpus.missing-record"
KINDS = {CONFLICT: "conflict", "event.conflict": "conflict", LOST: "lost", ROLLBACK: "rollback"}
FINDING, OTHER_FINDING = make_finding(1), make_finding(2)
FAULT_CASES = {
    CONFLICT: (make_build(4, make_snapshot("a")), make_build(5, make_snapshot("b"))),
    LOST: (make_build(4, FINDING), make_build(5)),
    ROLLBACK: (make_build(5, FINDING), make_build(4)),
    MISSING: (make_build(4), make_other_bundle(1)),
    "event.conflict": (make_build(4), make_build(5, make_snapshot("a"), make_snapshot("b"))),
}


@pytest.mark.parametrize("code", FAULT_CASES)
def test_fault_stops_every_run_until_acknowledged(code, monitor):
    old, new = FAULT_CASES[code]
    monitor.write(make_other_bundle(9), "other.json")
    monitor.write(old)
    assert not monitor.list_stops()
    monitor.write(new)
    assert monitor.list_stops() == monitor.list_stops() == {code}
    assert monitor.query("SELECT code, status FROM faults") == [(code, "open")]
    monitor.acknowledge()
    assert not monitor.list_stops()
    assert "1 acknowledged fault" in monitor.verify().out
    assert monitor.run_action("check").status == 0


def test_acknowledgement_survives_rebuilds_and_covers_one_fault(monitor):
    for build in (make_build(4, FINDING, OTHER_FINDING), make_build(5, OTHER_FINDING)):
        monitor.write(build)
        monitor.verify()
    monitor.acknowledge()
    monitor.write(make_build(6, OTHER_FINDING, reissue_day=2))
    assert not monitor.list_stops()
    monitor.write(make_build(7))
    assert monitor.list_stops() == {LOST}


def test_resolved_fault_needs_new_acknowledgement_if_it_returns(monitor):
    for build in (make_build(4, FINDING), make_build(5)):
        monitor.write(build)
        monitor.verify()
    monitor.acknowledge()
    monitor.write(make_build(6, FINDING))
    assert not monitor.list_stops()
    monitor.write(make_build(7))
    assert monitor.list_stops() == {LOST}
    assert monitor.query("SELECT status FROM faults") == [("resolved",), ("open",)]
    assert [day[8:10] for (day,) in monitor.query("SELECT built_at FROM copies")] == [
        "04",
        "05",
        "07",
    ]


def test_restored_file_resolves_missing_record(monitor):
    monitor.write(make_build(4))
    path = monitor.write(make_other_bundle(1), "z.json")
    monitor.verify()
    path.unlink()
    assert monitor.list_stops() == {MISSING}
    assert not monitor.list_stops("--allow-missing", "2501.00001")
    assert monitor.query("SELECT status FROM faults") == [("open",)]
    assert monitor.list_stops() == {MISSING}
    monitor.write(make_other_bundle(1), "moved.json")
    assert not monitor.list_stops()
    assert set(monitor.query("SELECT status FROM faults")) == {("resolved",)}


def test_conflict_from_another_input_stops_unrelated_runs(monitor, tmp_path):
    mine, theirs = FAULT_CASES[CONFLICT]
    monitor.write(mine)
    monitor.verify()
    assert monitor.list_stops(path=write_document(tmp_path / "theirs.json", theirs)) == {CONFLICT}
    unrelated = write_document(tmp_path / "unrelated.json", make_other_bundle(1))
    assert monitor.list_stops(path=unrelated) == {CONFLICT}
    assert monitor.list_stops() == {CONFLICT, ROLLBACK}
    assert not monitor.list_stops("--warn-on", CONFLICT, path=unrelated)
    monitor.acknowledge()
    assert not monitor.list_stops() | monitor.list_stops(path=unrelated)


def test_acknowledged_rollback_of_one_input_does_not_cover_another(monitor, tmp_path):
    new, old = FAULT_CASES[ROLLBACK]
    monitor.write(new)
    monitor.verify()
    stale = write_document(tmp_path / "stale.json", old)
    assert monitor.list_stops(path=stale) == {ROLLBACK}
    monitor.acknowledge()
    assert not monitor.list_stops() | monitor.list_stops(path=stale)
    monitor.write(old)
    assert monitor.list_stops() == {ROLLBACK}


def test_later_build_in_another_input_invalidates_cached_result(monitor, tmp_path):
    new, old = FAULT_CASES[ROLLBACK]
    monitor.write(make_other_bundle(1), "first.json")
    monitor.write(old)
    monitor.verify()
    assert not monitor.list_stops(path=write_document(tmp_path / "new.json", new))
    assert monitor.list_stops() == {ROLLBACK}


@pytest.mark.parametrize("is_archive", [False, True])
@pytest.mark.parametrize(
    "options", [("--exclude", "b/"), ("--exclude", "two.json"), ("--include", "a/**")]
)
def test_only_selected_records_can_be_missing(options, is_archive, monitor, tmp_path):
    path = tmp_path / "dump.zip" if is_archive else None
    files = {"a/one.json": make_other_bundle(1), "b/two.json": make_other_bundle(2)}

    def write_files():
        shutil.rmtree(monitor.directory, ignore_errors=True)
        write_document(tmp_path / "dump.zip", build_zip(files))
        for name, raw in files.items():
            monitor.write(raw, name)

    write_files()
    assert not monitor.list_stops(path=path) | monitor.list_stops(*options, path=path)
    del files["b/two.json"]
    write_files()
    assert not monitor.list_stops(*options, path=path)
    assert monitor.list_stops(path=path) == {MISSING}
    assert not monitor.list_stops(*options, path=path)
    assert monitor.query("SELECT status FROM faults") == [("open",)]


def test_excluding_the_newest_copy_is_no_rollback_but_deleting_it_is(monitor):
    new, old = FAULT_CASES[ROLLBACK]
    monitor.write(old, "history/old.json")
    path = monitor.write(new)
    assert not monitor.list_stops() | monitor.list_stops("--exclude", "paper.json")
    path.unlink()
    assert monitor.list_stops() == {ROLLBACK}


def test_other_inputs_and_streams_have_no_missing_records(monitor, cli):
    paths = [monitor.write(make_other_bundle(index), f"{index}.json") for index in (1, 2)]
    assert not monitor.list_stops() | monitor.list_stops(path=paths[0])
    for path in paths:
        arguments = ("verify", "-", "--store", monitor.store, *TEST_KEY_ARGUMENTS)
        assert cli(*arguments, stdin=path.read_bytes()).status == 0


def test_input_is_recognized_after_moving_with_the_store(monitor, cli, tmp_path):
    before = MonitoredDirectory(cli, tmp_path / "before")
    before.write(make_build(4))
    before.write(make_other_bundle(1), "other.json")
    before.verify()
    after = MonitoredDirectory(cli, before.root.rename(tmp_path / "after"))
    (after.directory / "other.json").unlink()
    assert after.list_stops() == {MISSING}


def test_signed_record_replaces_no_bundle_of_the_same_input(monitor, tmp_path):
    documents = make_valid_documents(SIGNER)
    monitor.write(documents["bundle"])
    monitor.verify()
    assert not monitor.list_stops(path=write_document(tmp_path / "r.json", documents["record"]))
    monitor.write(documents["record"])
    assert monitor.list_stops() == {MISSING}


def test_missing_integrity_report_is_a_fault(monitor):
    monitor.write(make_other_bundle(1))
    path = monitor.write(make_valid_documents(SIGNER)["integrity"], "report.json")
    monitor.verify()
    path.unlink()
    assert monitor.list_stops() == {MISSING}
    monitor.acknowledge(PAPER)
    assert not monitor.list_stops()


def test_stored_copy_is_evidence_only_under_trusted_keys(monitor):
    monitor.write(make_build(4, make_finding(1, signer=ROTATED_SIGNER), signer=ROTATED_SIGNER))
    monitor.verify()
    monitor.write(make_build(5))
    assert not monitor.list_stops(keys=TEST_KEY_ARGUMENTS)
    assert monitor.query("SELECT kind FROM changes WHERE run = 2") == [("not-compared",)]
    assert monitor.list_stops() == {LOST}


@pytest.mark.parametrize("code", FAULT_CASES)
def test_open_fault_stops_a_run_that_trusts_none_of_its_evidence(code, monitor):
    monitor.write(to_bytes(ROTATED_SIGNER.bundle(make_record("2501.00009"))), "other.json")
    for document in FAULT_CASES[code]:
        path = monitor.write(document)
        monitor.verify()
    keys = ("--key", ROTATED_SIGNER.key.raw.hex())
    path.unlink()
    assert code in monitor.list_stops(keys=keys)
    assert not monitor.list_stops("--warn-on", code, keys=keys)
    monitor.acknowledge()
    assert not monitor.list_stops(keys=keys)


def test_open_loss_stops_a_run_that_trusts_only_the_later_key(monitor):
    for build in (make_build(4, FINDING), make_build(5, signer=ROTATED_SIGNER)):
        monitor.write(build)
        monitor.verify()
    assert monitor.list_stops(keys=("--key", ROTATED_SIGNER.key.raw.hex())) == {LOST}
    assert monitor.query("SELECT status FROM faults") == [("open",)]


def test_earlier_build_does_not_replace_the_newest_under_another_key(monitor):
    monitor.write(make_build(6, make_finding(1, signer=ROTATED_SIGNER), signer=ROTATED_SIGNER))
    monitor.verify()
    monitor.write(make_build(5))
    monitor.verify(keys=TEST_KEY_ARGUMENTS)
    assert monitor.query("SELECT severity FROM findings") == [("critical",)]
    assert monitor.run_action("check").status == 0


@pytest.mark.parametrize("code", [CONFLICT, LOST, ROLLBACK])
def test_fault_against_a_baseline_stops_a_retry_without_it(code, monitor, tmp_path):
    old, new = FAULT_CASES[code]
    baseline = write_document(tmp_path / "old/paper.json", old).parent
    monitor.write(new)
    assert monitor.list_stops("--baseline", baseline) == monitor.list_stops() == {code}
    monitor.acknowledge()
    assert not monitor.list_stops() | monitor.list_stops("--baseline", baseline)


def test_acknowledged_loss_does_not_cover_its_return_in_another_input(monitor, tmp_path):
    builds = make_build(4, FINDING), make_build(5), make_build(6, FINDING), make_build(7)
    paths = [write_document(tmp_path / f"{i}.json", build) for i, build in enumerate(builds)]
    assert [monitor.list_stops(path=path) for path in paths[:2]] == [set(), {LOST}]
    monitor.acknowledge()
    assert [monitor.list_stops(path=path) for path in paths[2:]] == [set(), {LOST}]


def test_input_is_recognized_through_a_link_and_after_retargeting(monitor, tmp_path):
    monitor.write(make_build(4))
    path = monitor.write(make_other_bundle(1), "other.json")
    monitor.verify()
    path.unlink()
    (link := tmp_path / "latest").symlink_to(monitor.directory)
    assert monitor.list_stops(path=link) == monitor.list_stops() == {MISSING}
    link.unlink()
    link.symlink_to(shutil.copytree(monitor.directory, tmp_path / "next"))
    assert monitor.list_stops(path=link) == {MISSING}


def test_baseline_deletion_is_reported_with_a_store(monitor, tmp_path):
    old = write_document(tmp_path / "old/other.json", make_other_bundle(1)).parent
    monitor.verify(path=old)
    monitor.write(make_build(4))
    assert monitor.list_stops("--baseline", old) == {MISSING}


def test_rebuilds_add_no_copy_and_rescission_is_no_fault(monitor):
    builds = [make_build(day, FINDING, reissue_day=day) for day in range(4, 8)]
    builds += [make_build(8, FINDING, make_rescission(1)), make_build(9, make_rescission(1))]
    copy_counts = []
    for build in builds:
        monitor.write(build)
        assert not monitor.list_stops()
        copy_counts += monitor.query("SELECT copy_count FROM records")[0]
    assert copy_counts == [1, 2, 2, 2, 2, 3]
    assert monitor.query("SELECT count(*) FROM locations") == [(3,)]
    assert monitor.query("SELECT * FROM findings") == []


@pytest.mark.parametrize("seed", range(16))
def test_successive_runs_stop_as_the_model_does(seed, monitor):
    earlier = []
    for download in generate_history(seed):
        monitor.write(to_bytes(download.bundle))
        expected = get_model_kinds([*earlier, Download(download.bundle, True, "a")])
        actual = {KINDS[code] for code in monitor.list_stops()}
        # A discarded rebuild can make one statement both lost and rolled back.
        assert actual <= expected
        assert (bool(actual), "conflict" in actual) == (bool(expected), "conflict" in expected)
        earlier.append(Download(download.bundle, False, "a"))
    assert monitor.run_action("check").status == 0
