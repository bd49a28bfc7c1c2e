"""What an acknowledgement, an exemption or a partial run covers, and what stays open."""

import pytest

from tests.helpers.histories import make_build, make_finding, make_snapshot
from tests.helpers.runs import SIGNED_RECORD
from tests.helpers.stores import make_other_bundle
from tests.helpers.support import SIGNER, write_document
from verifier import pith_number
from verifier.testing import make_record, snapshot_payload

OWN_CONFLICT, LOST = "event.conflict", "corpus.lost-event"
ROLLBACK, MISSING = "corpus.rollback", "corpus.missing-record"
OTHER_RECORD = make_record("2501.00001")
FINDING = make_finding(1)
CONFLICTING_BUILD = make_build(4, make_snapshot("a"), make_snapshot("b"))
EARLIER_BUILD, LATER_BUILD = make_build(4), make_build(5, FINDING)


def list_statuses(monitor):
    return [status for (status,) in monitor.query("SELECT status FROM faults")]


def test_conflict_within_a_first_copy_outlives_its_file(monitor):
    monitor.write(CONFLICTING_BUILD)
    assert monitor.list_stops() == {OWN_CONFLICT}
    monitor.write(make_build(5, make_snapshot("c", 2)))
    assert monitor.list_stops() == {OWN_CONFLICT}


def test_acknowledged_conflict_does_not_cover_another_paper(monitor):
    monitor.write(CONFLICTING_BUILD)
    monitor.verify()
    monitor.acknowledge()
    assert not monitor.list_stops()
    payloads = (snapshot_payload(OTHER_RECORD, verdict=verdict) for verdict in "ab")
    snapshots = (SIGNER.snapshot(OTHER_RECORD, payload) for payload in payloads)
    events = [SIGNER.record_created(OTHER_RECORD), *snapshots]
    monitor.write(SIGNER.bundle(OTHER_RECORD, events), "other.json")
    assert monitor.list_stops() == {OWN_CONFLICT}


def test_rollback_of_one_path_is_found_beside_the_later_build(monitor):
    monitor.write(LATER_BUILD)
    monitor.verify()
    monitor.write(LATER_BUILD, "backup.json")
    monitor.write(EARLIER_BUILD)
    assert monitor.list_stops() == {ROLLBACK}


@pytest.mark.parametrize("builds", [(EARLIER_BUILD, LATER_BUILD), (LATER_BUILD, EARLIER_BUILD)])
def test_two_builds_in_the_first_run_are_no_rollback_or_change(builds, monitor):
    for name, build in zip(("a.json", "b.json"), builds, strict=True):
        monitor.write(build, name)
    assert not monitor.list_stops("--fail-on", "corpus.changed")


def test_bundle_deleted_beside_a_signed_record_is_missing(monitor):
    monitor.write(SIGNED_RECORD, "record.json")
    path = monitor.write(EARLIER_BUILD)
    assert not monitor.list_stops()
    path.unlink()
    assert monitor.list_stops() == {MISSING}


def test_deleted_signed_record_is_missing(monitor):
    monitor.write(make_other_bundle(1))
    path = monitor.write(SIGNED_RECORD, "record.json")
    monitor.verify()
    path.unlink()
    assert monitor.list_stops() == {MISSING}


@pytest.mark.parametrize("paper", ["2501.00001", pith_number(OTHER_RECORD)])
def test_allow_missing_exempts_one_paper_and_resolves_nothing(paper, monitor):
    monitor.write(EARLIER_BUILD)
    path = monitor.write(make_other_bundle(1), "other.json")
    monitor.verify()
    path.unlink()
    assert monitor.list_stops("--allow-missing", "2501.00002") == {MISSING}
    assert not monitor.list_stops("--allow-missing", paper)
    assert list_statuses(monitor) == ["open"]


def test_allow_missing_does_not_prevent_resolving_a_present_paper(monitor):
    for build in (LATER_BUILD, EARLIER_BUILD, LATER_BUILD):
        monitor.write(build)
        monitor.verify("--allow-missing", "2501.99999")
    assert list_statuses(monitor) == ["resolved"]


def test_run_that_excludes_a_copy_resolves_nothing(monitor):
    monitor.write(LATER_BUILD)
    monitor.write(LATER_BUILD, "backup.json")
    monitor.verify()
    monitor.write(EARLIER_BUILD)
    assert monitor.list_stops() == {ROLLBACK}
    monitor.write(LATER_BUILD)
    assert not monitor.list_stops("--exclude", "backup.json")
    assert list_statuses(monitor) == ["open"]
    assert not monitor.list_stops()
    assert list_statuses(monitor) == ["resolved"]


def test_expect_does_not_require_other_papers(monitor):
    monitor.write(EARLIER_BUILD)
    path = monitor.write(make_other_bundle(1), "other.json")
    monitor.verify()
    path.unlink()
    assert not monitor.list_stops("--expect", "2501.99999")


def test_rollback_belongs_to_the_input_with_the_earlier_build(monitor, tmp_path):
    other = write_document(tmp_path / "other/second.json", LATER_BUILD)
    first = monitor.write(LATER_BUILD)
    monitor.verify(other_paths=[other.parent])
    write_document(other, EARLIER_BUILD)
    assert monitor.list_stops(other_paths=[other.parent]) == {ROLLBACK}
    monitor.acknowledge()
    assert not monitor.list_stops(path=other.parent)
    write_document(first, EARLIER_BUILD)
    assert monitor.list_stops() == {ROLLBACK}


@pytest.mark.parametrize("source", ["store", "baseline"])
def test_fault_against_one_source_is_found_if_the_other_is_unchanged(source, monitor, tmp_path):
    old, new = make_build(4, FINDING), make_build(5)
    monitor.write(old if source == "store" else new)
    monitor.verify()
    baseline = write_document(tmp_path / "old/paper.json", new if source == "store" else old)
    monitor.write(new)
    assert monitor.list_stops("--baseline", baseline.parent) == {LOST}


def test_missing_record_belongs_to_the_input_that_had_it(monitor, tmp_path):
    monitor.write(make_other_bundle(1))
    path = write_document(tmp_path / "other/paper.json", EARLIER_BUILD)
    write_document(tmp_path / "other/kept.json", make_other_bundle(2))
    monitor.verify(other_paths=[path.parent])
    path.unlink()
    assert monitor.list_stops(other_paths=[path.parent]) == {MISSING}
    monitor.acknowledge()
    assert not monitor.list_stops(path=path.parent)


def test_signed_record_of_a_baseline_does_not_require_a_stored_bundle(monitor, tmp_path):
    monitor.verify(path=write_document(tmp_path / "bundle.json", EARLIER_BUILD))
    baseline = write_document(tmp_path / "old/paper.json", SIGNED_RECORD).parent
    monitor.write(SIGNED_RECORD)
    assert not monitor.list_stops("--baseline", baseline)


def test_unrelated_run_reports_a_conflict_once_and_resolves_no_loss(monitor, tmp_path):
    for build in (make_build(4, make_snapshot("a"), FINDING), make_build(5, make_snapshot("b"))):
        monitor.write(build)
        monitor.verify()
    unrelated = write_document(tmp_path / "unrelated.json", make_other_bundle(1))
    _, entry = monitor.verify("--format", "json", path=unrelated).json["documents"]
    assert [finding["code"] for finding in entry["findings"]] == ["corpus.equivocation"]
    assert list_statuses(monitor) == ["open", "open"]


def test_earlier_build_is_not_recorded_as_a_fault(monitor):
    for day in (5, 4):
        monitor.write(make_build(day))
        assert not monitor.list_stops()
    assert list_statuses(monitor) == []


def test_log_has_each_transition_of_a_fault(monitor):
    for build in (LATER_BUILD, EARLIER_BUILD):
        monitor.write(build)
        monitor.verify()
    monitor.acknowledge()
    monitor.write(LATER_BUILD)
    monitor.verify()
    kinds = [kind for (kind,) in monitor.query("SELECT kind FROM stored_changes WHERE run > 1")]
    assert kinds == ["rollback", "earlier-copy", "acknowledged", "resolved"]


def test_baseline_deletion_of_a_record_that_was_never_stored_is_missing(monitor, tmp_path):
    baseline = write_document(tmp_path / "old/other.json", make_other_bundle(1)).parent
    monitor.write(EARLIER_BUILD)
    assert monitor.list_stops("--baseline", baseline) == {MISSING}
    assert monitor.query("SELECT count(*) FROM stored_faults") == [(0,)]
