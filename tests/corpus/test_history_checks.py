"""Which copies of a run are compared, and which report gets each finding."""

from pathlib import Path

import pytest

from tests.helpers.histories import (
    KEY_ARGUMENTS,
    make_build,
    make_challenge,
    make_finding,
    make_snapshot,
)
from tests.helpers.integrity_cases import make_integrity_finding, make_integrity_report
from tests.helpers.runs import OTHER_BUNDLE
from tests.helpers.support import SIGNER, write_document
from verifier import audit_many
from verifier.testing import make_record, to_bytes

LOST, ROLLBACK, CHANGED = "corpus.lost-event", "corpus.rollback", "corpus.changed"
FINDING, SNAPSHOT, REWRITTEN = make_finding(1), make_snapshot("a"), make_snapshot("b")
REPORT = make_integrity_report([make_integrity_finding("critical")])
LATER_REPORT = make_integrity_report(
    [make_integrity_finding(ref_index=4, audited_at="2026-08-01T00:00:00Z")]
)

# The baseline (None for no baseline), the run, and the stopping codes by file name.
CASES = {
    "two reports": (None, {"a": REPORT, "b": LATER_REPORT}, {"b": [LOST]}),
    "loss in the first report": (None, {"a": LATER_REPORT, "b": REPORT}, {"b": [LOST]}),
    "replaced report": ({"a": REPORT}, {"a": LATER_REPORT}, {"a": [CHANGED, LOST]}),
    "unchanged report": ({"a": REPORT}, {"a": REPORT}, {}),
    "loss before an equal rebuild": (
        None,
        {"a": make_build(3), "b": make_build(4, FINDING), "c": make_build(5)},
        {"c": [LOST]},
    ),
    "loss in the first copy": (
        None,
        {"a": make_build(5), "b": make_build(3), "c": make_build(4, FINDING)},
        {"c": [LOST]},
    ),
    "conflict within a copy": (
        None,
        {"a": make_build(3), "b": make_build(4, SNAPSHOT, REWRITTEN)},
        {"b": ["event.conflict"]},
    ),
    "change at an equal build time": (
        {"a": make_build(4)},
        {"a": make_build(4, FINDING)},
        {"a": [CHANGED]},
    ),
    "change in the newest copy": (
        {"a": make_build(3)},
        {"a": make_build(4), "b": make_build(6, FINDING), "c": make_build(5)},
        {"b": [CHANGED]},
    ),
    "no change since the newest earlier copy": (
        {"a": make_build(3), "b": make_build(5, FINDING), "c": make_build(4)},
        {"b": make_build(6, FINDING)},
        {},
    ),
    "rollback is no change": (
        {"a": make_build(5, SNAPSHOT)},
        {"a": make_build(4), "b": make_build(6, make_snapshot("b", 2))},
        {"a": [ROLLBACK]},
    ),
    "rollback to a duplicate": (
        {"a": make_build(4), "b": make_build(5, FINDING)},
        {"a": make_build(4), "b": make_build(4), "c": make_build(5, FINDING)},
        {"b": [ROLLBACK]},
    ),
    "second version": (
        {"a": make_build(4)},
        {"a": make_build(4), "b": SIGNER.bundle(make_record(version=2))},
        {"b": [CHANGED]},
    ),
    "second version after its report": (
        {"a": make_build(4), "report": REPORT},
        {"a": make_build(4), "report": REPORT, "b": SIGNER.bundle(make_record(version=2))},
        {"b": [CHANGED]},
    ),
    "deleted file with the bytes of a failed one": (
        {"a": make_build(4), "b": OTHER_BUNDLE},
        {"b": OTHER_BUNDLE, "pith/2501.00001/bundle": make_build(4)},
        {"a": ["corpus.missing-record"], "bundle": ["corpus.wrong-address"]},
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_finding_stops_the_expected_copy(cli, tmp_path, old, new, expected):
    for directory, documents in (("old", old or {}), ("new", new)):
        for name, document in documents.items():
            write_document(tmp_path / directory / f"{name}.json", document)
    options = ["--format=json", f"--fail-on={CHANGED}", *KEY_ARGUMENTS]
    options += [f"--baseline={tmp_path / 'old'}"] if old else []
    result = cli("verify", tmp_path / "new", *options)
    actual = {
        Path(entry["input"]).stem: sorted(entry["stopped_by"])
        for entry in result.json["documents"]
        if entry.get("stopped_by")
    }
    assert (result.status, actual) == (bool(expected), expected)


def test_baseline_summary_counts_compared_and_failed_documents(cli, tmp_path):
    for directory in ("old", "new"):
        write_document(tmp_path / directory / "a.json", OTHER_BUNDLE)
        write_document(tmp_path / directory / "b.json", REPORT)
    for name in ("c.json", "d.json"):
        write_document(
            tmp_path / "old" / name, make_build(4) | {"built_at": "2026-01-01T00:00:00Z"}
        )
    options = (f"--baseline={tmp_path / 'old'}", "--format=json", *KEY_ARGUMENTS)
    assert cli("verify", tmp_path / "new", *options).json["baseline"] == {
        "compared": 2,
        "failed": 2,
    }


def test_only_an_exact_duplicate_is_reported_at_once():
    first, second = make_challenge("a"), make_challenge("b", 2)
    retraction = make_challenge("c", 3, supersedes=[first["event_id"], second["event_id"]])
    build, other_events = make_build(4, first, retraction), make_build(4, second, retraction)
    assert build["state"] == other_events["state"]
    documents = {"a": build, "b": other_events, "c": build, "d": OTHER_BUNDLE}
    inputs = [(name, to_bytes(document)) for name, document in documents.items()]
    assert [report.name for report in audit_many(inputs, keys=SIGNER.key)] == ["a", "c", "d", "b"]
