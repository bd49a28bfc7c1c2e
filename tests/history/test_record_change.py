"""`compare` gives one result for two files and for two directories, in the user's terms."""

import json

import pytest

from tests.helpers.copies import (
    JULY,
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    POSITIVE_SNAPSHOT,
    VERDICT_POINTER,
    make_copy,
)
from tests.helpers.html_reports import extract_text
from tests.helpers.integrity_cases import (
    make_integrity_event,
    make_integrity_finding,
    make_integrity_report,
)
from tests.helpers.support import RECORD, SIGNER, is_schema_valid_reference, write_document
from verifier import Policy, UsageError, audit, compare, compare_folders
from verifier.testing import Signer, make_paper, make_record, to_bytes

NEXT_SIGNER = Signer("next")
KEYS = [SIGNER.key, NEXT_SIGNER.key]
KEY_ARGUMENTS = ("--key", SIGNER.key.raw.hex(), "--key", NEXT_SIGNER.key.raw.hex())
CRITICAL = make_integrity_finding("critical")
ADVISORY = make_integrity_finding(ref_index=4, audited_at="2026-08-01T00:00:00Z")


def make_finding_event(finding, created_at=MAY, record=RECORD):
    payload = make_integrity_event(finding)["payload"]
    return SIGNER.event(record, "integrity", payload, target="integrity", created_at=created_at)


OLD_BUNDLE = make_copy(MAY, POSITIVE_SNAPSHOT)
REVIEWED_BUNDLE = make_copy(JUNE, LATER_SNAPSHOT)
CONFLICTING_BUNDLE = make_copy(JUNE, POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT)
CRITICAL_EVENT = make_finding_event(CRITICAL)
CRITICAL_BUNDLE = make_copy(MAY, POSITIVE_SNAPSHOT, CRITICAL_EVENT)
RESCINDED_BUNDLE = make_copy(
    JUNE, POSITIVE_SNAPSHOT, make_finding_event(CRITICAL | {"verdict_class": "rescinded"}, JUNE)
)
CRITICAL_REPORT = make_integrity_report([CRITICAL])
ADVISORY_REPORT = make_integrity_report([ADVISORY])
UNSIGNED_REPORT = make_integrity_report([])

# Each case: old, new, outcome, the code that stops it, and a phrase of every format.
CASES = {
    "a changed verdict": (OLD_BUNDLE, REVIEWED_BUNDLE, "changed", None, "the verdict changed"),
    "a rollback": (REVIEWED_BUNDLE, OLD_BUNDLE, "rollback", "corpus.rollback", "rollback: "),
    "an earlier build": (
        make_copy(JUNE, POSITIVE_SNAPSHOT),
        OLD_BUNDLE,
        "rebuilt",
        None,
        "corpus.earlier-build",
    ),
    "a rotation": (OLD_BUNDLE, NEXT_SIGNER.adopt(OLD_BUNDLE), "rebuilt", None, ""),
    "a conflict across a rotation": (
        OLD_BUNDLE,
        NEXT_SIGNER.adopt(make_copy(JUNE, NEGATIVE_SNAPSHOT)),
        "conflict",
        "corpus.equivocation",
        "conflict: ",
    ),
    "a conflict in one bundle": (
        CONFLICTING_BUNDLE,
        CONFLICTING_BUNDLE,
        "conflict",
        "event.conflict",
        "conflict: ",
    ),
    "an added finding": (OLD_BUNDLE, CRITICAL_BUNDLE, "changed", None, "added: critical"),
    "a rescinded finding": (
        CRITICAL_BUNDLE,
        RESCINDED_BUNDLE,
        "changed",
        None,
        "rescinded: critical",
    ),
    "a dropped finding": (
        CRITICAL_BUNDLE,
        make_copy(JUNE, POSITIVE_SNAPSHOT, make_finding_event(ADVISORY, JUNE)),
        "lost",
        "corpus.lost-event",
        "lacks the critical finding",
    ),
    "an equal report": (CRITICAL_REPORT, CRITICAL_REPORT, "identical", None, ""),
    "a report with another finding": (
        CRITICAL_REPORT,
        make_integrity_report([CRITICAL, ADVISORY]),
        "changed",
        None,
        "added: advisory",
    ),
    "a report with another severity": (
        make_integrity_report([CRITICAL | {"severity": "advisory"}]),
        CRITICAL_REPORT,
        "changed",
        None,
        "added: critical",
    ),
    "a report that drops a finding": (
        CRITICAL_REPORT,
        ADVISORY_REPORT,
        "lost",
        "corpus.lost-event",
        "lacks the critical finding",
    ),
    "an unsigned report": (
        CRITICAL_REPORT,
        UNSIGNED_REPORT,
        "missing",
        "corpus.missing-record",
        "missing: ",
    ),
}


def write_pair(directory, old, new):
    return write_document(directory / "old/a.json", old), write_document(
        directory / "new/a.json", new
    )


@pytest.mark.parametrize(("old", "new", "outcome", "code", "phrase"), CASES.values(), ids=CASES)
def test_files_and_directories_give_equal_results(cli, tmp_path, old, new, outcome, code, phrase):
    files = write_pair(tmp_path, old, new)
    directories = [path.parent for path in files]
    reports = []
    for paths in (files, directories):
        text, page, json_output = (
            cli("compare", *paths, *KEY_ARGUMENTS, "--format", name)
            for name in ("text", "html", "json")
        )
        assert text.status == page.status == json_output.status == bool(code)
        for out in (text.out, extract_text(page.out), json_output.out) if phrase else ():
            assert phrase in out
            assert "arXiv:2501.99999" in out
            assert "bundle_type" not in old or make_paper()["title"] in out
        assert is_schema_valid_reference("comparison", json_output.json)
        reports.append(json_output.json)
        if code:
            assert cli("compare", *paths, *KEY_ARGUMENTS, "--warn-on", code).status == 0

    file_report, directory_report = reports
    assert (file_report["outcome"], file_report["stopped_by"]) == (outcome, [code] if code else [])
    names = ("records", "integrity_reports", "earlier_builds")
    entries = [entry for name in names for entry in directory_report[name]]
    assert len(entries) == bool(phrase)
    for entry in entries:
        assert entry["status"] == outcome.replace("rebuilt", "unchanged")
        for member in (
            "findings",
            "updates",
            "changes",
            "stopped_by",
            "rolled_back",
            "equivocates",
        ):
            assert entry[member] == file_report[member]


@pytest.mark.parametrize("name", ["a conflict across a rotation", "a conflict in one bundle"])
@pytest.mark.parametrize("file", ["", "a.json"], ids=["directories", "files"])
def test_compare_writes_valid_proof(cli, tmp_path, name, file):
    paths = (path.parent / file for path in write_pair(tmp_path, *CASES[name][:2]))
    assert cli("compare", *paths, *KEY_ARGUMENTS, "--proof", tmp_path / "proof.json").status == 1
    report = audit((tmp_path / "proof.json").read_bytes(), keys=KEYS)
    assert (report.kind, report.verdict) == ("proof", "verified")


def test_rollback_of_file_has_hint(cli, tmp_path):
    outcome = cli("compare", *write_pair(tmp_path, REVIEWED_BUNDLE, OLD_BUNDLE), *KEY_ARGUMENTS)
    assert "If the arguments were swapped" in outcome.out


POLICY_CASES = {
    "a new finding": (OLD_BUNDLE, CRITICAL_BUNDLE, "integrity.critical", False),
    "a retained finding": (CRITICAL_REPORT, CRITICAL_REPORT, "integrity.critical", False),
    "a rescinded finding": (CRITICAL_BUNDLE, RESCINDED_BUNDLE, "integrity.critical", True),
    "a lesser finding": (ADVISORY_REPORT, ADVISORY_REPORT, "integrity.critical", True),
    "a note": (ADVISORY_REPORT, ADVISORY_REPORT, "integrity.finding", False),
    "a change": (OLD_BUNDLE, REVIEWED_BUNDLE, "corpus.changed", False),
    "no change": (OLD_BUNDLE, make_copy(JUNE, POSITIVE_SNAPSHOT), "corpus.changed", True),
    "an earlier build": (make_copy(JUNE), make_copy(MAY), "corpus.earlier-build", False),
}


@pytest.mark.parametrize(("old", "new", "code", "passes"), POLICY_CASES.values(), ids=POLICY_CASES)
def test_fail_on_applies_to_later_download(cli, tmp_path, old, new, code, passes):
    files, policy = write_pair(tmp_path, old, new), Policy(fail_on=code)
    directories = [path.parent for path in files]
    assert compare(old, new, keys=KEYS, policy=policy).passed == passes
    assert compare_folders(*directories, keys=KEYS, policy=policy).passed == passes
    for paths in (files, directories):
        outcome = cli("compare", *paths, *KEY_ARGUMENTS, "--fail-on", code)
        assert (outcome.status, code in outcome.out.splitlines()[-1]) == (not passes, not passes)


@pytest.mark.parametrize(
    ("old", "new", "policy", "expected"),
    [
        (OLD_BUNDLE, CRITICAL_BUNDLE, Policy(strict=True), ["integrity.critical"]),
        (CRITICAL_BUNDLE, RESCINDED_BUNDLE, Policy(strict=True), []),
        (OLD_BUNDLE, OLD_BUNDLE, Policy(kinds="record"), ["input.wrong-kind"]),
    ],
    ids=["strict", "strict after a rescission", "kinds"],
)
def test_strict_and_kinds_apply_to_later_download(tmp_path, old, new, policy, expected):
    result = compare(old, new, keys=KEYS, policy=policy)
    assert [finding.code for finding in result.stops] == expected
    assert result.to_dict()["policy"] == policy.to_dict()
    directories = [path.parent for path in write_pair(tmp_path, old, new)]
    report = compare_folders(*directories, keys=KEYS, policy=policy).to_dict()
    assert report["passed"] == (not expected)
    assert [code for entry in report["stopped"] for code in entry["stopped_by"]] == expected


def test_record_status_is_the_worst_fault(tmp_path):
    old, new = (path.parent for path in write_pair(tmp_path, REVIEWED_BUNDLE, OLD_BUNDLE))
    write_document(old / "b.json", make_copy(JULY, LATER_SNAPSHOT))
    write_document(new / "c.json", REVIEWED_BUNDLE)
    (record,) = compare_folders(old, new, keys=KEYS).records
    assert (record.status, record.rolled_back) == ("rollback", True)
    assert [item.code for item in record.findings] == ["corpus.rollback", "corpus.earlier-build"]


def test_compare_folders_reports_deleted_integrity_report(tmp_path):
    old, new = (path.parent for path in write_pair(tmp_path, OLD_BUNDLE, OLD_BUNDLE))
    write_document(old / "integrity.json", CRITICAL_REPORT)
    result = compare_folders(old, new, keys=KEYS)
    (entry,) = result.integrity_reports
    assert (entry.status, entry.title, result.passed) == ("missing", make_paper()["title"], False)
    assert (result.counts["missing"], result.integrity_counts["missing"]) == (0, 1)


def test_compare_rejects_incomparable_integrity_reports():
    other_paper = json.loads(to_bytes(UNSIGNED_REPORT).replace(b"2501.99999", b"2501.00001"))
    with pytest.raises(UsageError, match="different records"):
        compare(CRITICAL_REPORT, other_paper, keys=KEYS)
    with pytest.raises(UsageError, match="both integrity reports are unsigned"):
        compare(UNSIGNED_REPORT, UNSIGNED_REPORT, keys=KEYS)
    assert compare(UNSIGNED_REPORT, CRITICAL_REPORT, keys=KEYS).outcome == "added"


def test_compare_folders_lists_worst_first(tmp_path):
    old, new = (path.parent for path in write_pair(tmp_path, OLD_BUNDLE, REVIEWED_BUNDLE))
    flagged = make_record("2503.00001")
    write_document(old / "deleted.json", make_copy(MAY, record=make_record("2504.00001")))
    write_document(new / "added.json", make_copy(MAY, record=make_record("2401.00001")))
    write_document(new / "v2.json", make_copy(MAY, record=make_record(version=2)))
    event = make_finding_event(CRITICAL, record=flagged)
    write_document(new / "flagged.json", make_copy(MAY, event, record=flagged))
    records = compare_folders(old, new, keys=KEYS).records
    assert [(item.status, *(update.kind for update in item.updates)) for item in records] == [
        ("missing",),
        ("added", "finding-added"),
        ("changed", "verdict-changed"),
        ("added", "new-version"),
        ("added",),
    ]
    assert (VERDICT_POINTER, "holds", "reviewed") in records[2].changes[0].differences


def test_compare_folders_detects_rollback_of_one_path(tmp_path):
    old, new = (path.parent for path in write_pair(tmp_path, REVIEWED_BUNDLE, OLD_BUNDLE))
    write_document(new / "backup.json", REVIEWED_BUNDLE)
    assert [item.status for item in compare_folders(old, new, keys=KEYS).records] == ["rollback"]
