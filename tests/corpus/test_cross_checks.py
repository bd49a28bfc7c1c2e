"""Checks across the documents of a run: confirmed states and copies of one record."""

import os
import sys
import tempfile
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import pytest

from tests.helpers.runs import (
    BUNDLE,
    CREATED_EVENT,
    LEDGER,
    OTHER_BUNDLE,
    OTHER_SUFFIX,
    SIGNED_RECORD,
    STATE,
    audit_documents,
    get_first_report,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    get_codes,
    write_document,
)
from verifier import audit_many
from verifier.core.keys import make_keyring
from verifier.corpus.cross_checks import check_across_documents
from verifier.documents.audit import AuditSettings, audit_document
from verifier.inputs.items import SkippedFile
from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes

LATER_TIME = "2026-09-01T00:00:00Z"


def make_copy(*events, built_at=LATER_TIME):
    return SIGNER.bundle(RECORD, [SIGNER.record_created(RECORD), *events], built_at=built_at)


def make_snapshot(builder, **options):
    return SIGNER.snapshot(RECORD, snapshot_payload(RECORD, builder_version=builder), **options)


CONFLICTING_BUNDLE = make_copy(make_snapshot("conflicting"))
TRUNCATED_BUNDLE = make_copy()
UPDATED_BUNDLE = make_copy(make_snapshot("newer", created_at=LATER_TIME))


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("order", [1, -1], ids=["state first", "state last"])
@pytest.mark.parametrize(
    ("other_documents", "verdict", "expected"),
    [
        ({"b.json": BUNDLE}, "verified", ["corpus.vouched"]),
        ({"a.json": UPDATED_BUNDLE, "b.json": BUNDLE}, "verified", ["corpus.vouched"]),
        ({"b.json": UPDATED_BUNDLE}, "unsigned", ["corpus.state-differs"]),
        ({"b.json": OTHER_BUNDLE}, "unsigned", []),
        ({"b.json": SIGNED_RECORD}, "unsigned", []),
        ({"b.json": STATE}, "unsigned", []),
        ({"b.json": edit_member(BUNDLE, "/extra", 1)}, "unsigned", []),
        ({"b.json": Signer("untrusted").sign_bundle(BUNDLE)}, "unsigned", []),
        ({f"pith/{OTHER_SUFFIX}/b.json": BUNDLE}, "unsigned", []),
    ],
    ids=[
        *("equal", "one of two builds", "another build", "another paper", "record", "state"),
        *("altered bundle", "untrusted bundle", "bundle at a wrong address"),
    ],
)
def test_state_is_confirmed_only_by_verified_bundle_with_equal_state(
    other_documents, verdict, expected, order
):
    report = audit_documents([("state.json", STATE), *other_documents.items()][::order])[
        "state.json"
    ]
    assert (report.verdict, get_codes(report)) == (verdict, expected)
    assert report.signed_by == (SIGNER.key.fingerprint,) * (verdict == "verified")
    assert all("b.json" in finding.message for finding in report.findings)


@pytest.mark.parametrize("order", [1, -1], ids=["older first", "newer first"])
@pytest.mark.parametrize(
    ("newer", "code"),
    [(CONFLICTING_BUNDLE, "corpus.equivocation"), (TRUNCATED_BUNDLE, "corpus.lost-event")],
    ids=["conflict", "loss"],
)
def test_pending_copy_is_stopped_with_both_names(cli, newer, code, order):
    files = [write_document(Path("old.json"), BUNDLE), write_document(Path("new.json"), newer)][
        ::order
    ]
    outcome = cli("verify", *files, *TEST_KEY_ARGUMENTS, "--format=json")
    first, second = outcome.json["documents"]
    (finding,) = second["findings"]
    assert (outcome.status, first["findings"]) == (1, [])
    assert (finding["code"], finding["severity"]) == (code, "warning")
    assert BUNDLE["events"][1]["event_id"] in finding["message"]
    assert "old.json" in finding["message"]
    assert "new.json" in finding["message"]
    assert outcome.json["summary"]["equivocations"] == (newer is CONFLICTING_BUNDLE)
    assert finding["message"] in cli("verify", *files, *TEST_KEY_ARGUMENTS).out
    assert cli("verify", *files, *TEST_KEY_ARGUMENTS, f"--warn-on={code}").status == 0


@pytest.mark.parametrize(
    "document",
    [
        BUNDLE,
        SIGNER.bundle(built_at=LATER_TIME),
        UPDATED_BUNDLE,
        make_copy(make_snapshot("conflicting", supersedes=[BUNDLE["events"][1]["event_id"]])),
        make_copy(built_at="2026-01-01T00:00:00Z"),
        SIGNED_RECORD,
        edit_member(CONFLICTING_BUNDLE, "/extra", 1),
    ],
    ids=["same", "rebuilt", "replaced", "superseded", "earlier and shorter", "record", "forged"],
)
def test_consistent_history_gets_no_warning(document):
    for pair in permutations([("a.json", BUNDLE), ("b.json", document)]):
        for report in audit_documents(pair).values():
            is_forged = report.verdict == "failed"
            assert get_codes(report, "warning") == ["diagnosis.added-member"] * is_forged


def test_lost_event_is_detected_between_tied_copies_in_any_order():
    pair = {"full.json": BUNDLE, "short.json": make_copy(built_at=BUNDLE["built_at"])}
    for order in permutations(pair.items()):
        (finding,) = [
            finding for report in audit_documents(order).values() for finding in report.findings
        ]
        assert "short.json is not older than full.json" in finding.message


def test_lost_event_is_detected_among_many_builds_in_any_order():
    """Only the complete copy from May is older than `TRUNCATED_BUNDLE`."""
    copies = {
        f"{month}.json": SIGNER.bundle(built_at=f"2026-{month}-01T00:00:00Z")
        for month in ("05", "10", "11")
    }
    for order in permutations([*copies.items(), ("shorter.json", TRUNCATED_BUNDLE)]):
        (finding,) = [
            finding for report in audit_documents(order).values() for finding in report.findings
        ]
        assert "shorter.json is not older than 05.json" in finding.message


def test_deferred_documents_are_reported_last():
    documents = {
        "state": STATE,
        "ledger": LEDGER,
        "bad state": edit_member(STATE, "/extra", 1),
        "bundle": BUNDLE,
        "other state": OTHER_BUNDLE["state"],
        "record": RECORD,
    }
    expected = ["bad state", "bundle", "record", "state", "ledger", "other state"]
    assert list(audit_documents(documents)) == expected


def list_unlinked_files():
    """Return the unlinked files that this process has open."""
    targets = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            targets.append(os.readlink(link))
    return {target for target in targets if target.endswith("(deleted)")}


@pytest.mark.skipif(sys.platform != "linux", reason="finds open files in /proc")
def test_large_index_and_queue_spill_to_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    before, open_counts = list_unlinked_files(), []

    def generate_inputs():
        # Long names fill the index with few documents.
        padding = "x" * 200_000
        yield "first.json", to_bytes(BUNDLE)
        for number in range(120):
            open_counts.append(len(list_unlinked_files() - before))
            bundle = SIGNER.bundle(make_record(f"2501.{number:05}"))
            yield f"bundle {number} {padding}", to_bytes(bundle)
            yield f"state {number} {padding}", to_bytes(bundle["state"])
        yield "last.json", to_bytes(CONFLICTING_BUNDLE)

    results = [
        (report.passed, *get_codes(report))
        for report in audit_many(generate_inputs(), keys=SIGNER.key)
    ]
    assert (open_counts[10], open_counts[-1]) == (0, 2)
    assert results == [
        *[(True,)] * 121,
        *[(True, "corpus.vouched")] * 120,
        (False, "corpus.equivocation"),
    ]
    assert (list_unlinked_files(), os.listdir()) == (before, [])


WRONG_TITLE_BUNDLE = SIGNER.bundle(
    RECORD,
    [
        SIGNER.record_created(RECORD),
        SIGNER.snapshot(RECORD, snapshot_payload(RECORD, make_paper(title="Another"))),
    ],
)


def test_skipped_file_keeps_its_position():
    results = [
        SkippedFile("notes.txt"),
        audit_document(to_bytes(BUNDLE), "a.json", AuditSettings(make_keyring(SIGNER.key))),
    ]
    assert list(check_across_documents(results)) == results


def test_inconsistent_state_fails_unless_a_bundle_contains_it():
    state = ("state.json", WRONG_TITLE_BUNDLE["state"])
    assert get_codes(get_first_report(state, ("a.json", BUNDLE)), "error") == [
        "record.paper-mismatch"
    ]
    report = get_first_report(state, ("a.json", WRONG_TITLE_BUNDLE))
    assert (report.verdict, report.unauthenticated) == ("verified", ())
    assert (get_codes(report, "warning"), get_codes(report, "note")) == (
        ["event.paper-mismatch"],
        ["corpus.vouched"],
    )
    assert (report.checks["state"], report.checks["vouched"]) == ("ok", "ok")


def test_state_with_stale_hash_is_not_confirmed():
    stale = edit_member(BUNDLE["state"], "/state_sha256", "0" * 64)
    assert get_codes(get_first_report(("state.json", stale), ("a.json", BUNDLE))) == [
        "state.hash-mismatch"
    ]


def test_state_is_confirmed_in_either_canonical_form():
    paper = make_paper(headline="Caf\xe9")
    events = [
        SIGNER.record_created(RECORD),
        SIGNER.snapshot(RECORD, snapshot_payload(RECORD, paper)),
    ]
    bundle = SIGNER.bundle(RECORD, events)
    state = Signer(form="pith-ascii").seal(bundle)["state"]
    report = get_first_report(("state.json", state), ("a.json", bundle))
    assert (report.verdict, get_codes(report)) == (
        "verified",
        ["state.ascii-form", "corpus.vouched"],
    )


def get_last_codes(*documents):
    *_, last = audit_many(map(to_bytes, documents), keys=SIGNER.key)
    return get_codes(last)


def make_build(month, *events):
    return SIGNER.bundle(RECORD, [CREATED_EVENT, *events], built_at=f"2026-{month:02}-01T00:00:00Z")


def make_note(text, target="a"):
    return SIGNER.event(RECORD, "note", {"text": text}, target=target)


def test_conflict_and_loss_are_both_reported_after_signed_record():
    codes = get_last_codes(
        CREATED_EVENT["payload"],
        make_build(1, make_snapshot("a"), make_note(1)),
        make_build(2, make_snapshot("b")),
    )
    assert {"corpus.equivocation", "corpus.lost-event"} <= set(codes)


def test_finding_is_assigned_to_the_pending_copy_at_fault():
    builds = [make_build(1, make_note(1)), make_build(3), make_build(2, make_note(1))]
    reports = audit_documents(zip("abc", builds, strict=True))
    assert [name for name, report in reports.items() if not report.passed] == ["b"]


@pytest.mark.parametrize("months", list(permutations([2, 4, 6, 8])), ids=str)
def test_loss_is_detected_among_equal_builds(months):
    full, short = (
        [make_build(month, *events) for month in months] for events in ([make_note(1)], [])
    )
    for builds in ([*full, make_build(3)], [*short, make_build(7, make_note(1))]):
        reports = audit_many(map(to_bytes, builds), keys=SIGNER.key)
        assert sum(get_codes(report).count("corpus.lost-event") for report in reports) == 1
