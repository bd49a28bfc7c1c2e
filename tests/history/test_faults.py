"""The rules between copies: named cases, and generated histories compared with a model."""

from collections import Counter
from random import Random

import pytest

from tests.helpers.histories import (
    COSIGNER,
    ROTATED_SIGNER,
    TRUSTED_KEYS,
    format_day,
    generate_history,
    get_statement,
    make_build,
    make_challenge,
    make_copy,
    make_finding,
    make_rescission,
    make_snapshot,
    rename_signer,
    run_model,
)
from tests.helpers.integrity_cases import make_integrity_finding, make_integrity_report
from tests.helpers.support import RECORD, SIGNER, audit_value, get_codes
from verifier.documents.proof import make_proof
from verifier.history.fault_findings import make_fault_finding
from verifier.history.faults import find_faults

SNAPSHOT, REWRITTEN, LATER = make_snapshot("a"), make_snapshot("b"), make_snapshot("b", 2)
FINDING, RESCISSION, CHALLENGE = make_finding(1), make_rescission(1), make_challenge("a")


def make_superseding(event, signer=SIGNER):
    return make_challenge("retraction", 3, signer, supersedes=[event["event_id"]])


def find_download_faults(old, new):
    return find_faults([make_copy("old", old, False), make_copy("new", new)])


def get_kinds(faults):
    return [fault.kind for fault in faults]


# The events of an old and a new build, and the expected kinds of faults.
UPDATES = {
    "rebuild": ([SNAPSHOT, FINDING], [SNAPSHOT, FINDING], []),
    "later snapshot": ([SNAPSHOT], [LATER], []),
    "earlier snapshot": ([LATER], [SNAPSHOT], ["lost"]),
    "later snapshot of another target": ([SNAPSHOT], [make_snapshot("b", 2, target="x")], ["lost"]),
    "rewritten snapshot": ([SNAPSHOT], [REWRITTEN], ["conflict"]),
    "other snapshot for the same time": (
        [SNAPSHOT],
        [make_snapshot("b", prev_event=CHALLENGE["event_id"])],
        ["lost"],
    ),
    "rewritten and then replaced": ([SNAPSHOT], [REWRITTEN, LATER], ["conflict"]),
    "both sides of a conflict dropped": ([SNAPSHOT, REWRITTEN], [], ["conflict", "lost"]),
    "rewritten and superseded": ([SNAPSHOT], [REWRITTEN, make_superseding(SNAPSHOT)], []),
    "rotation": ([SNAPSHOT], [make_snapshot("a", 1, ROTATED_SIGNER)], []),
    "rewritten after a rotation": (
        [SNAPSHOT],
        [make_snapshot("b", 1, ROTATED_SIGNER)],
        ["conflict"],
    ),
    "superseded after a rotation": ([CHALLENGE], [make_superseding(CHALLENGE, ROTATED_SIGNER)], []),
    "one key with another signer_id": ([SNAPSHOT], [rename_signer(SNAPSHOT, "x")], []),
    "rewritten under another signer_id": (
        [SNAPSHOT],
        [rename_signer(REWRITTEN, "x")],
        ["conflict"],
    ),
    "another key and signer_id": (
        [SNAPSHOT],
        [rename_signer(make_snapshot("a", 1, ROTATED_SIGNER), "x", ROTATED_SIGNER)],
        ["lost"],
    ),
    "findings with one target": ([FINDING], [FINDING, make_finding(2)], []),
    "finding emitted again": ([FINDING], [make_finding(1, day=2)], []),
    "finding dropped for a later one": ([FINDING], [make_finding(2, day=2)], ["lost"]),
    "finding rescinded": ([FINDING], [RESCISSION], []),
    "rescission dropped": ([FINDING, RESCISSION], [FINDING], ["lost"]),
    "rescission superseded": ([FINDING], [RESCISSION, make_superseding(RESCISSION)], ["lost"]),
    "finding rescinded by a cosigner": ([FINDING], [make_rescission(1, 2, COSIGNER)], ["lost"]),
    "finding repeated by a cosigner": ([FINDING], [make_finding(1, signer=COSIGNER)], ["lost"]),
    "unknown type rewritten": ([CHALLENGE], [make_challenge("b")], ["lost"]),
    "unknown type with a later event": ([CHALLENGE], [make_challenge("b", 2)], ["lost"]),
    "superseded by a cosigner": ([CHALLENGE], [make_superseding(CHALLENGE, COSIGNER)], ["lost"]),
    "superseded by its own repetition": (
        [CHALLENGE, make_challenge("a", supersedes=[CHALLENGE["event_id"]])],
        [],
        ["lost"],
    ),
}


@pytest.mark.parametrize(("old_events", "new_events", "expected"), UPDATES.values(), ids=UPDATES)
def test_find_faults_classifies_update(old_events, new_events, expected):
    faults = find_download_faults(make_build(4, *old_events), make_build(5, *new_events))
    assert get_kinds(faults) == expected


def test_find_faults_accepts_reissued_receipt_under_rotated_key():
    new = make_build(5, signer=ROTATED_SIGNER, reissue_day=2)
    assert find_download_faults(make_build(4), new) == []


def test_find_faults_accepts_loss_that_a_later_download_restored():
    builds = make_build(4, FINDING), make_build(5), make_build(6, FINDING)
    copies = [make_copy(f"{index}", build, index == 2) for index, build in enumerate(builds)]
    assert find_faults(copies) == []


def test_find_faults_reports_loss_in_a_later_build_of_the_earlier_download():
    faults = find_download_faults(make_build(5), make_build(4, FINDING))
    assert [(fault.kind, fault.copy.name) for fault in faults] == [
        ("lost", "old"),
        ("earlier-build", "new"),
    ]


def test_find_faults_reports_loss_in_a_current_build_that_is_not_the_newest():
    builds = make_build(4, FINDING), make_build(5), make_build(6, FINDING, make_finding(2, day=2))
    (fault,) = find_faults([make_copy(f"{index}", build) for index, build in enumerate(builds)])
    assert (fault.kind, fault.copy.name, fault.event.id) == ("lost", "1", FINDING["event_id"])


def test_find_faults_prefers_the_copy_with_both_sides_of_a_conflict():
    (fault,) = find_download_faults(make_build(4, SNAPSHOT, REWRITTEN), make_build(5, SNAPSHOT))
    assert (fault.kind, fault.copy.name, fault.other_copy.name) == ("conflict", "old", "old")


def test_find_faults_reports_each_statement_of_a_rollback():
    faults = find_download_faults(make_build(5, FINDING, CHALLENGE), make_build(4))
    assert get_kinds(faults) == ["rollback", "rollback"]
    assert {fault.event.id for fault in faults} == {FINDING["event_id"], CHALLENGE["event_id"]}


def test_find_faults_does_not_match_unknown_paths():
    earlier, later = make_build(4), make_build(5, FINDING)
    copies = [make_copy("old", later, False), make_copy("new", earlier)]
    assert find_faults([*copies, make_copy("other", later, True, "b")]) == []


@pytest.mark.parametrize("has_later_copy", [False, True])
def test_find_faults_reports_rollback_of_path_once(has_later_copy):
    earlier, later = make_build(4, SNAPSHOT), make_build(5, LATER)
    copies = [make_copy("old", later, False, "a"), make_copy("new", earlier, True, "a")]
    copies += [make_copy("other", later, True, "b")] * has_later_copy
    assert [(fault.kind, fault.copy.name) for fault in find_faults(copies)] == [("rollback", "new")]


def test_find_faults_reports_bundle_replaced_by_record_as_missing():
    record = make_copy("record", {"canonical_record": RECORD, "receipt": SIGNER.receipt(RECORD)})
    old_record = record._replace(is_current=False)
    assert get_kinds(find_faults([make_copy("old", make_build(4), False), record])) == ["missing"]
    assert get_kinds(find_faults([old_record])) == ["missing"]
    assert find_faults([old_record, record]) == find_faults([]) == []


def make_report(*days, rescinded_index=None):
    findings = [
        make_integrity_finding("critical", ref_index=day, audited_at=format_day(day))
        | ({"verdict_class": "rescinded"} if day == rescinded_index else {})
        for day in days
    ]
    return make_integrity_report(findings)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (make_report(1, 2, 3), []),
        (make_report(1, 2, rescinded_index=2), []),
        (make_report(2, 3), ["lost"]),
        (make_report(2), ["lost"]),
        (make_report(1), ["rollback"]),
    ],
    ids=["added", "rescinded", "dropped for a later one", "first dropped", "last dropped"],
)
def test_find_faults_compares_integrity_reports(new, expected):
    assert get_kinds(find_download_faults(make_report(1, 2), new)) == expected


@pytest.mark.parametrize("audited_at", [None, 5, "2026-02-30T00:00:00Z"])
def test_integrity_report_without_valid_time_is_built_at_epoch(audited_at):
    report = make_integrity_report([make_integrity_finding(audited_at=audited_at)])
    assert make_copy("report", report).history.built_at == "1970-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("old", "new", "code", "expected_text"),
    [
        ([4, SNAPSHOT], [5, REWRITTEN], "corpus.equivocation", "conflict: old has the"),
        ([4], [5, SNAPSHOT, REWRITTEN], "event.conflict", "conflict: new has the"),
        ([4, FINDING], [5], "corpus.lost-event", "lacks the critical finding by doi"),
        ([4, RESCISSION], [5], "corpus.lost-event", "lacks the rescission of the critical"),
        ([5, LATER], [4, SNAPSHOT], "corpus.rollback", "rollback: new is an earlier build"),
        ([5, SNAPSHOT], [4, SNAPSHOT], "corpus.earlier-build", "lacks none"),
        ([5], None, "corpus.missing-record", "no verified counterpart of old"),
    ],
)
def test_make_fault_finding_names_the_fault(old, new, code, expected_text):
    current = [make_copy("new", make_build(*new))] if new else []
    (fault,) = find_faults([make_copy("old", make_build(*old), False), *current])
    finding = make_fault_finding(fault)
    assert finding.code == code
    assert expected_text in finding.message


def test_find_faults_matches_the_model():
    kind_counts = Counter()
    for seed in range(150):
        downloads = generate_history(seed)
        copies = [make_copy(f"{index}", *download) for index, download in enumerate(downloads)]
        Random(seed).shuffle(copies)
        events = {
            copy.name: {
                event["event_id"]: event for event in downloads[int(copy.name)][0]["events"]
            }
            for copy in copies
        }
        actual = set()
        for kind, copy, other_copy, event, other_event, _ in find_faults(copies):
            document = event and events[other_copy.name][event.id]
            actual.add((kind, document and get_statement(document)))
            if other_event:
                other_document = events[copy.name][other_event.id]
                actual.add((kind, get_statement(other_document)))
                proof_report = audit_value(make_proof(document, other_document), keys=TRUSTED_KEYS)
                assert get_codes(proof_report) == ["event.equivocation"], seed
            elif event:
                statements = map(get_statement, events[copy.name].values())
                assert get_statement(document) not in statements, seed
        expected = run_model(downloads)
        # If both sides of a conflict are lost, `find_faults` reports one of them.
        optional = {("lost", statement) for kind, statement in expected if kind == "conflict"}
        assert expected - optional <= actual <= expected, seed
        assert {kind for kind, _ in actual} == {kind for kind, _ in expected}, seed
        kind_counts.update({kind for kind, _ in expected} or {"none"})
    assert len(kind_counts) == 6
    assert min(kind_counts.values()) >= 5
