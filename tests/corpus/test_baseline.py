"""`verify --baseline` with a directory, an archive and a git revision."""

import glob
import gzip
import json
import os
import shutil
from hashlib import sha256
from pathlib import Path

import pytest
from jsonschema import validate

from tests.helpers.integrity_cases import (
    ADVISORY,
    INTEGRITY_REPORT,
    make_integrity_event,
    make_integrity_report,
)
from tests.helpers.repository import GIT, run_program
from tests.helpers.runs import BUNDLE, OTHER_BUNDLE, SIGNED_RECORD, STATE
from tests.helpers.stores import make_other_bundle
from tests.helpers.support import (
    RECORD,
    ROOT,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    write_document,
)
from verifier.corpus import baseline_reader, batch
from verifier.render import get_formats
from verifier.testing import Signer, make_record, snapshot_payload, to_bytes

LATER_TIME = "2026-09-01T00:00:00Z"


def make_later_build(**options):
    snapshot = SIGNER.snapshot(RECORD, snapshot_payload(RECORD, verdict="revised"), **options)
    return SIGNER.bundle(RECORD, [BUNDLE["events"][0], snapshot], built_at=LATER_TIME)


UPDATED, CONFLICTING = make_later_build(created_at=LATER_TIME), make_later_build()
TRUNCATED = SIGNER.bundle(RECORD, BUNDLE["events"][:1], built_at=LATER_TIME)
REBUILT = SIGNER.bundle(built_at=LATER_TIME)
NEXT_VERSION = SIGNER.bundle(
    edit_member(RECORD, "/source/version", RECORD["source"]["version"] + 1)
)


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)


def write_records(documents, directory="records"):
    shutil.rmtree(directory, ignore_errors=True)
    Path(directory).mkdir()
    for name, document in documents.items():
        write_document(Path(directory, f"{name}.json"), document)


def commit_all():
    for command in ("init -q", "add --all", "commit -q --allow-empty -m Change"):
        run_program(*GIT, *command.split(), cwd=".")


@pytest.fixture
def run_verify(cli):
    """Return a function that gives the exit status and each (input, code) of the history checks."""

    def run(*arguments, baseline="git:HEAD"):
        options = (f"--baseline={baseline}", "--format=json", *TEST_KEY_ARGUMENTS)
        outcome = cli("verify", *arguments, *options)
        return outcome.status, {
            (document["input"], finding["code"].removeprefix("corpus."))
            for document in outcome.json["documents"]
            for finding in document["findings"]
            if finding["code"].startswith("corpus.")
        }

    return run


CASES = {
    "unchanged": ({"a": BUNDLE}, {"a": BUNDLE}, 0, []),
    "renamed": ({"a": BUNDLE}, {"b": BUNDLE}, 0, []),
    "rebuilt": ({"a": BUNDLE}, {"a": REBUILT}, 0, []),
    "added": ({}, {"a": BUNDLE}, 0, []),
    "state removed": ({"a": BUNDLE, "b": STATE}, {"a": BUNDLE}, 0, []),
    "older copy removed": ({"a": BUNDLE, "b": UPDATED}, {"b": UPDATED}, 0, []),
    "record to bundle": ({"a": SIGNED_RECORD}, {"a": BUNDLE}, 0, []),
    "updated": ({"a": BUNDLE}, {"a": UPDATED}, 0, ["changed"]),
    "new version": ({"b": BUNDLE}, {"a": NEXT_VERSION, "b": BUNDLE}, 0, ["changed"]),
    "earlier build": ({"a": REBUILT}, {"a": BUNDLE}, 0, ["earlier-build"]),
    "rollback": ({"a": UPDATED}, {"a": BUNDLE}, 1, ["rollback"]),
    "rollback at a path": ({"a": UPDATED}, {"a": BUNDLE, "b": UPDATED}, 1, ["rollback"]),
    "newer copy removed": ({"a": BUNDLE, "b": UPDATED}, {"a": BUNDLE}, 1, ["rollback"]),
    "loss": ({"a": BUNDLE}, {"a": TRUNCATED}, 1, ["lost-event"]),
    "conflict": ({"a": BUNDLE}, {"a": CONFLICTING}, 1, ["equivocation", "changed"]),
    "deleted": ({"a": BUNDLE}, {"b": OTHER_BUNDLE}, 1, ["missing-record"]),
    "all deleted": ({"a": BUNDLE}, {}, 1, ["missing-record"]),
    "bundle to record": ({"a": BUNDLE}, {"a": SIGNED_RECORD}, 1, ["missing-record"]),
    "report deleted": ({"a": INTEGRITY_REPORT}, {"b": BUNDLE}, 1, ["missing-record"]),
    "report renamed": ({"a": INTEGRITY_REPORT}, {"b": INTEGRITY_REPORT}, 0, []),
}


@pytest.mark.parametrize("baseline", ["old", "old.zip", "git:HEAD"])
@pytest.mark.parametrize(("old", "new", "status", "codes"), CASES.values(), ids=CASES)
def test_outcome_is_equal_for_each_kind_of_baseline(run_verify, baseline, old, new, status, codes):
    old_directory = "records" if baseline == "git:HEAD" else "old"
    write_records(old, old_directory)
    if baseline == "git:HEAD":
        commit_all()
    elif baseline == "old.zip":
        shutil.make_archive("old", "zip", "old")
        old_directory = "old.zip!"
    write_records(new)
    directory = old_directory if codes == ["missing-record"] else "records"
    expected = {(f"{directory}/a.json", code) for code in codes}
    assert run_verify("records", baseline=baseline) == (status, expected)


@pytest.mark.parametrize("format_name", get_formats("verify"))
@pytest.mark.parametrize("new", [{}, {"b": OTHER_BUNDLE}], ids=["no document", "one document"])
def test_missing_record_stops_every_format(cli, format_name, new):
    write_records({"a": BUNDLE}, "old")
    write_records(new)
    outcome = cli(
        "verify", "records", "--baseline=old", "--format", format_name, *TEST_KEY_ARGUMENTS
    )
    assert outcome.status == 1
    assert "corpus.missing-record" in outcome.out
    expected = {
        "text": "MISSING old/a.json",
        "github": "::error file=old/a.json,",
        "sarif": '"uri":"old/a.json"',
        "junit": f'tests="{len(new) + 1}" failures="1"',
    }
    assert expected.get(format_name, "old/a.json") in outcome.out
    if format_name == "json":
        validate(outcome.json, json.loads((ROOT / "schemas/report.schema.json").read_text()))
        assert (outcome.json["summary"]["verified"], outcome.json["summary"]["missing"]) == (
            len(new),
            1,
        )


def test_allow_missing_accepts_only_the_named_deletion(run_verify):
    third = SIGNER.bundle(make_record("2501.00002"))
    write_records({"a": UPDATED, "b": OTHER_BUNDLE, "c": third}, "old")
    write_records({"a": BUNDLE})
    options = ("--allow-missing=arXiv:2501.00001", f"--allow-missing={BUNDLE['pith_number']}")
    expected = {("old/c.json", "missing-record"), ("records/a.json", "rollback")}
    assert run_verify("records", *options, baseline="old") == (1, expected)
    write_records({"c": third})
    assert run_verify("records", *options, baseline="old") == (0, set())


def test_run_without_documents_does_not_pass_with_warn_on(run_verify):
    write_records({"a": BUNDLE}, "old")
    write_records({})
    assert run_verify("records", "--warn-on=corpus", baseline="old")[0] == 1


def test_text_report_shows_changes_with_the_paper(cli):
    write_records({"a": BUNDLE}, "old")
    write_records({"a": UPDATED, "b": OTHER_BUNDLE})
    outcome = cli("verify", "records", "--baseline=old", "--strict", *TEST_KEY_ARGUMENTS)
    assert outcome.status == 0
    assert f"records/a.json (arXiv:{RECORD['source']['id']}" in outcome.out
    assert "the verdict changed" in outcome.out
    assert outcome.out.endswith("PASSED: every document passed\n")


def test_failed_baseline_document_is_reported_and_can_be_repaired(cli):
    write_records({"a": Signer("untrusted").adopt(BUNDLE), "b": OTHER_BUNDLE}, "old")
    write_records({"a": BUNDLE, "b": OTHER_BUNDLE})
    outcome = cli("verify", "records", "--baseline=old", "--format=github", *TEST_KEY_ARGUMENTS)
    assert outcome.status == 0
    assert "1 failed in the baseline old: old/a.json (" in outcome.err
    assert "::warning title=pith-verify::not compared: 1 failed" in outcome.out


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        ("old", "cannot read the baseline: old/truncated.tar.gz"),
        ("old/truncated.tar.gz", "cannot read the baseline: old/truncated.tar.gz"),
        ("old/error-page.zip", "no document of the baseline is verified"),
        ("untrusted", "no document of the baseline is verified"),
    ],
)
def test_unusable_baseline_exits_2(cli, baseline, cause):
    write_records({"a": BUNDLE, "b": OTHER_BUNDLE})
    archive = Path(shutil.make_archive("complete", "gztar", "records")).read_bytes()
    write_records({"a": BUNDLE}, "old")
    write_document(Path("old/truncated.tar.gz"), archive[: len(archive) // 2])
    write_document(Path("old/error-page.zip"), b"<html>404</html>")
    write_records({"b": Signer("untrusted").adopt(OTHER_BUNDLE)}, "untrusted")
    write_records({"a": BUNDLE})
    outcome = cli("verify", "records", "--baseline", baseline, *TEST_KEY_ARGUMENTS)
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_commit_may_repair_every_failed_document(run_verify):
    write_records({"a": Signer("untrusted").adopt(BUNDLE)})
    write_document(Path("records/truncated.json.gz"), b"\x1f\x8b\x08")
    commit_all()
    write_records({"a": BUNDLE})
    assert run_verify("records") == (0, set())


UNTRUSTED = Signer("untrusted").adopt(BUNDLE)
ALTERED = edit_member(BUNDLE, "/built_at", LATER_TIME)
ALTERED_REPORT = edit_member(INTEGRITY_REPORT, "/integrity/clean", True)
ALTERED_RECORD = SIGNED_RECORD | {"receipt": Signer("untrusted").receipt(RECORD)}
SUCCESSOR_CASES = {
    # name: the baseline's failed document, the new documents, options, whether it is missing
    "untrusted key": (UNTRUSTED, [], [], True),
    "altered": (ALTERED, [], [], True),
    "only a record": (UNTRUSTED, [SIGNED_RECORD], [], True),
    "only the next version": (UNTRUSTED, [NEXT_VERSION], [], True),
    "record": (ALTERED_RECORD, [], [], True),
    "repaired record": (ALTERED_RECORD, [SIGNED_RECORD], [], False),
    "record to bundle": (ALTERED_RECORD, [BUNDLE], [], False),
    "only a bundle": (ALTERED_REPORT, [BUNDLE], [], True),
    "only an unsigned report": (
        ALTERED_REPORT,
        [INTEGRITY_REPORT | {"events": []}],
        ["--allow-unsigned=integrity"],
        True,
    ),
    "another paper is allowed": (UNTRUSTED, [], ["--allow-missing=2501.00077"], True),
    "allowed": (UNTRUSTED, [], ["--allow-missing=2501.99999"], False),
    "repaired bundle": (ALTERED, [BUNDLE], [], False),
    "repaired report": (ALTERED_REPORT, [INTEGRITY_REPORT], [], False),
    "repaired source": (
        edit_member(BUNDLE, "/canonical_record/source/version", 9),
        [BUNDLE],
        [],
        False,
    ),
    "no paper": (b"{", [], [], False),
    "not the expected paper": (UNTRUSTED, [], [f"--expect={OTHER_BUNDLE['pith_number']}"], False),
}


@pytest.mark.parametrize("case", SUCCESSOR_CASES)
def test_failed_baseline_document_needs_a_successor(run_verify, case):
    failed, successors, options, is_missing = SUCCESSOR_CASES[case]
    write_records({"a": failed})
    commit_all()
    write_records({"other": OTHER_BUNDLE} | dict(enumerate(successors)))
    expected = (1, {("records/a.json", "missing-record")}) if is_missing else (0, set())
    assert run_verify("records", *options) == expected


@pytest.mark.parametrize("report", [INTEGRITY_REPORT, ALTERED_REPORT], ids=["verified", "failed"])
@pytest.mark.parametrize("is_bundle_new", [False, True])
@pytest.mark.parametrize("bundle", [NEXT_VERSION, OTHER_BUNDLE], ids=["its paper", "other paper"])
def test_expected_number_requires_only_the_report_of_its_paper(
    run_verify, report, is_bundle_new, bundle
):
    write_records({"a": report} | ({} if is_bundle_new else {"b": NEXT_VERSION, "c": OTHER_BUNDLE}))
    commit_all()
    write_records({"b": bundle})
    is_missing = bundle is NEXT_VERSION
    expected = (1, {("records/a.json", "missing-record")}) if is_missing else (0, set())
    assert run_verify("records", f"--expect={bundle['pith_number']}") == expected


def make_later_report(signer):
    finding = ADVISORY | {"audited_at": LATER_TIME}
    return make_integrity_report([finding], [make_integrity_event(finding, signer)])


UNTRUSTED_UPDATE = Signer("untrusted").adopt(UPDATED)
REISSUED = edit_member(ALTERED, "/events/0/created_at", LATER_TIME)
FAILED_ROLLBACK_CASES = {
    # name: the baseline's failed document, the new documents, whether the first is a rollback
    "untrusted key": (UNTRUSTED_UPDATE, [BUNDLE], True),
    "altered": (edit_member(UPDATED, "/bundle_signature", {}), [BUNDLE], True),
    "malformed event": (UPDATED | {"events": [None, {}, *UPDATED["events"]]}, [BUNDLE], True),
    "UTF-16": (to_bytes(UNTRUSTED_UPDATE).decode().encode("utf-16"), [BUNDLE], True),
    "beside a record": (UNTRUSTED_UPDATE, [BUNDLE, SIGNED_RECORD], True),
    "integrity report": (make_later_report(Signer("untrusted")), [INTEGRITY_REPORT], True),
    "integrity report with a build time": (
        make_later_report(Signer("untrusted")) | {"built_at": "2020-01-01T00:00:00Z"},
        [INTEGRITY_REPORT],
        True,
    ),
    "repaired report": (make_later_report(Signer("untrusted")), [make_later_report(SIGNER)], False),
    "repaired bundle": (UNTRUSTED_UPDATE, [UPDATED], False),
    "later copy has it": (UNTRUSTED_UPDATE, [BUNDLE, UPDATED], False),
    "updated": (UNTRUSTED, [UPDATED], False),
    "same events": (Signer("untrusted").adopt(REBUILT), [BUNDLE], False),
    "reissued receipt": (REISSUED, [BUNDLE], False),
    "same build": (edit_member(BUNDLE, "/events/1/created_at", LATER_TIME), [BUNDLE], False),
    "no events": (ALTERED | {"events": 1}, [BUNDLE], False),
}


@pytest.mark.parametrize("case", FAILED_ROLLBACK_CASES)
def test_rollback_of_a_failed_baseline_document_stops(run_verify, case):
    failed, successors, is_rollback = FAILED_ROLLBACK_CASES[case]
    write_records({"a": failed, "other": OTHER_BUNDLE}, "old")
    write_records({"other": OTHER_BUNDLE} | dict(enumerate(successors)))
    expected = (1, {("records/0.json", "rollback")}) if is_rollback else (0, set())
    assert run_verify("records", baseline="old") == expected


@pytest.mark.parametrize(
    ("failed", "repaired"),
    [(UNTRUSTED_UPDATE, BUNDLE), (make_later_report(Signer("untrusted")), INTEGRITY_REPORT)],
    ids=["bundle", "integrity report"],
)
def test_rollback_of_a_failed_document_names_the_option_that_accepts_it(cli, failed, repaired):
    write_records({"a": failed})
    commit_all()
    write_records({"0": OTHER_BUNDLE, "a": repaired})
    arguments = "verify", "records", "--baseline=git:HEAD", "--format=json", *TEST_KEY_ARGUMENTS
    # The second run takes the repaired document from the store's cache.
    outcomes = [cli(*arguments, "--store=audit.db") for _ in range(2)]
    assert [outcome.status for outcome in outcomes] == [1, 1]
    option = outcomes[1].json["documents"][-1]["findings"][-1]["message"].split()[-2:]
    assert cli(*arguments, *option).status == 0


def test_failed_document_in_both_states_is_not_missing(run_verify):
    write_records({"a": UNTRUSTED, "b": OTHER_BUNDLE})
    shutil.copytree("records", "old")
    assert run_verify("records", baseline="old") == (1, set())
    Path("records/a.json").unlink()
    assert run_verify("records", baseline="old") == (1, {("old/a.json", "missing-record")})


@pytest.mark.parametrize(
    ("command", "expected_status"),
    [
        ("git rm -q --cached a.json", 2),
        ("git rm -q --cached report.json", 2),
        ("git rm -q --cached archive.zip", 2),
        ("git rm -q --cached a.json && echo a.json >.gitignore", 2),
        ("mv a.json b.json && git add --update", 2),
        # The AppleDouble file is skipped before the copy is read.
        (r"mv a.json b.json && git add -u && printf '\0\5\26\7\0\2\0\0' > ._b.json", 2),
        ("mv a.json b.json", 0),
        ("git mv a.json b.json", 0),
        ("git mv a.json b.json && cp report.json untracked.json", 0),
        ("git rm -q --cached notes.txt", 0),
        ("git rm -q a.json", 1),
    ],
)
def test_untracked_copy_does_not_hide_staged_deletion(cli, monkeypatch, command, expected_status):
    write_records({"a": BUNDLE, "report": INTEGRITY_REPORT})
    write_records({"c": OTHER_BUNDLE}, "archived")
    shutil.make_archive("records/archive", "zip", "archived")
    write_document(Path("records/notes.txt"), b"text")
    commit_all()
    monkeypatch.chdir("records")
    run_program("sh", "-c", command, cwd=".")
    outcome = cli("verify", ".", "--baseline=git:HEAD", *TEST_KEY_ARGUMENTS)
    assert outcome.status == expected_status
    assert ("is untracked" in outcome.err) == (expected_status == 2)


GLOB_CASES = {
    # name: the path of each record, the run's glob, the number of remaining records, is missing
    "files": ("records/{}.json", "records/*.json", 2, True),
    "last file": ("records/{}.json", "./records/*.json", 1, True),
    "working directory": ("{}.json", "*.json", 2, True),
    "brackets in a name": ("[records]/{}.json", "?records?/*.json", 2, True),
    "file per directory": ("records/2501.{}/bundle.json", "records/*/bundle.json", 1, True),
    "directories": ("records/2501.{}/bundle.json", "records/*", 2, True),
    "one of several files": ("records/{}.json", "records/1.json", 2, False),
    "some of the directories": ("records/{}/bundle.json", "records/[12]", 3, False),
    "one directory": ("records/{}/bundle.json", "records/1", 1, False),
    "other extension": ("records/a.json{}", "records/*.json1", 1, False),
    "two wildcards": ("records/{0}/{0}.json", "records/*/*.json", 2, True),
}


@pytest.mark.parametrize("case", GLOB_CASES)
def test_deletion_is_missing_if_the_paths_are_all_matches_of_a_glob(run_verify, case):
    template, pattern, remaining_count, is_missing = GLOB_CASES[case]
    for index in range(remaining_count + 1):
        write_document(
            Path(template.format(index)), SIGNER.bundle(make_record(f"2502.0000{index}"))
        )
    commit_all()
    deleted_path = template.format(0)
    run_program(*GIT, "--literal-pathspecs", "rm", "-q", deleted_path, cwd=".")
    expected = (1, {(deleted_path, "missing-record")}) if is_missing else (0, set())
    assert run_verify(*glob.glob(pattern)) == expected
    commit_all()
    assert run_verify(*glob.glob(pattern), baseline="git:HEAD~") == expected
    assert run_verify(*glob.glob(pattern), "--allow-missing=2502.00000", baseline="git:HEAD~") == (
        0,
        set(),
    )


@pytest.mark.parametrize("directory", ["records", "link"])
@pytest.mark.parametrize(
    ("deleted_name", "pattern", "is_missing"),
    [
        ("2025-a", "2025*.json", True),
        ("2024-a", "2024*.json", True),
        ("2025-a", "*-a.json", True),
        ("2024-a", "2025*.json", False),
        ("2025-a", "2025-b.json", False),
    ],
)
def test_partial_glob_has_only_its_own_deletions(
    run_verify, directory, deleted_name, pattern, is_missing
):
    names = "2024-a", "2024-b", "2025-a", "2025-b", "2025-c"
    write_records({name: make_other_bundle(index) for index, name in enumerate(names)})
    commit_all()
    os.symlink("records", "link")
    Path(f"records/{deleted_name}.json").unlink()
    expected = (1, {(f"records/{deleted_name}.json", "missing-record")})
    outcome = run_verify(*glob.glob(f"{directory}/{pattern}"))
    assert outcome == (expected if is_missing else (0, set()))


@pytest.mark.parametrize(
    ("renamed", "expected"),
    [(UPDATED, (0, set())), (BUNDLE, (1, {("records/c.json", "rollback")}))],
)
def test_file_renamed_within_a_glob_is_compared(run_verify, renamed, expected):
    write_records({"a": UPDATED, "b": OTHER_BUNDLE})
    commit_all()
    write_records({"c": renamed, "b": OTHER_BUNDLE})
    assert run_verify("records/b.json", "records/c.json") == expected


def test_file_outside_a_sparse_checkout_is_not_deleted(run_verify):
    write_records({"a/bundle": BUNDLE, "b/bundle": OTHER_BUNDLE})
    commit_all()
    run_program(*GIT, "sparse-checkout", "set", "records/a", cwd=".")
    assert not Path("records/b").exists()
    assert run_verify("records/a/bundle.json") == (0, set())


def test_compare_rejects_earlier_download_inside_later_one(cli):
    write_records({"a": BUNDLE})
    write_records({"a": BUNDLE, "b": OTHER_BUNDLE}, "records/old")
    arguments = ("compare", "records/old", "records", *TEST_KEY_ARGUMENTS)
    outcome = cli(*arguments)
    assert (outcome.status, "is inside records" in outcome.err) == (2, True)
    outcome = cli(*arguments, "--exclude=/old/")
    assert (outcome.status, "1 record missing" in outcome.out) == (1, True)


@pytest.mark.parametrize("window_bytes", [0, 1, 10**6])
def test_baseline_audits_only_bytes_that_the_run_lacks(run_verify, monkeypatch, window_bytes):
    names, audit_document = [], batch.audit_document

    def record_audit(raw, name, *arguments):
        names.append(name)
        return audit_document(raw, name, *arguments)

    monkeypatch.setattr(batch, "audit_document", record_audit)
    monkeypatch.setattr(baseline_reader, "_MAX_WINDOW_BYTES", window_bytes)
    old = {"a": REBUILT, "b": OTHER_BUNDLE, "c": OTHER_BUNDLE, "d": STATE, "e": BUNDLE}
    write_records(old, "old")
    write_records({"a": BUNDLE, "b": STATE, "c": OTHER_BUNDLE})
    expected = {("records/a.json", "earlier-build"), ("records/b.json", "vouched")}
    assert run_verify("records", baseline="old") == (0, expected)
    assert names == ["records/a.json", "records/b.json", "records/c.json", "old/a.json"]


def test_equal_bytes_have_separate_address_checks(cli, run_verify):
    wrong_address = f"pith/{OTHER_BUNDLE['pith_number'][-26:]}"
    write_records({"a": BUNDLE}, "old")
    write_records({wrong_address: BUNDLE})
    expected = {
        (f"records/{wrong_address}.json", "wrong-address"),
        ("old/a.json", "missing-record"),
    }
    assert run_verify("records", baseline="old") == (1, expected)
    outcome = cli("verify", "old", "--baseline=records", *TEST_KEY_ARGUMENTS)
    assert (outcome.status, outcome.out) == (2, "")
    assert f"records/{wrong_address}.json (corpus.wrong-address)" in outcome.err


@pytest.mark.parametrize("baseline", ["old", "git:HEAD"])
@pytest.mark.parametrize("encode", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_baseline_file_may_have_several_documents(run_verify, baseline, encode):
    directory = "old" if baseline == "old" else "records"
    write_records({"a": encode(to_bytes(BUNDLE) + b"\n" + to_bytes(OTHER_BUNDLE))}, directory)
    commit_all()
    write_records({"a": BUNDLE})
    expected = {(f"{directory}/a.json:2", "missing-record")}
    assert run_verify("records", baseline=baseline) == (1, expected)


def test_cached_result_of_the_store_is_a_copy_of_the_baseline(run_verify):
    write_records({"a": OTHER_BUNDLE, "b": UPDATED}, "old")
    for _ in range(2):
        assert run_verify("old", "--store=audit.db", baseline="old") == (0, set())
    write_records({"a": OTHER_BUNDLE, "b": BUNDLE, "c": UPDATED})
    expected = {("records/b.json", "rollback")}
    assert run_verify("records", "--store=audit.db", baseline="old") == (1, expected)


def test_worker_processes_give_the_same_outcome(run_verify):
    bundles = {index: SIGNER.bundle(make_record(f"2502.{index:05}")) for index in range(70)}
    write_records(bundles | {"a": BUNDLE})
    commit_all()
    write_records(bundles | {"a": TRUNCATED, "69": bundles[0]})
    expected = {("records/69.json", "missing-record"), ("records/a.json", "lost-event")}
    assert run_verify("records", "--jobs=2") == (1, expected)


@pytest.mark.parametrize(
    ("path", "baseline", "cause"),
    [
        ("records", "absent", "is not a file"),
        ("records", "", "is not a file"),
        (".", "records", "is inside"),
        ("records", "git:absent", "unknown git revision"),
        ("records", "git:", "unknown git revision"),
        ("records", "git:--all", "unknown git revision"),
        ("records", "git:HEAD:records", "unknown git revision"),
        ("records", f"git:{'1' * 40}", "unknown git revision"),
        ("..", "git:HEAD", "outside the git repository"),
        ("-", "git:HEAD", "not standard input"),
    ],
)
def test_invalid_baseline_exits_2(cli, path, baseline, cause):
    write_records({"a": BUNDLE})
    commit_all()
    outcome = cli("verify", path, f"--baseline={baseline}")
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_head_is_empty_before_the_first_commit(run_verify):
    run_program(*GIT, "init", "-q", cwd=".")
    write_records({"a": BUNDLE})
    assert run_verify("records") == (0, set())


def test_git_baseline_has_the_documents_of_a_checkout(cli, monkeypatch):
    """Covers attributes, links, archives, globs and paths relative to a subdirectory."""
    write_records({"a\n\xe9": BUNDLE, "excluded/b": BUNDLE, "nested/c": BUNDLE})
    write_records({"d": BUNDLE}, "linked")
    shutil.make_archive("records/archive", "gztar", "linked")
    write_document(Path("records/notes.txt"), b"text")
    write_document(Path(".gitattributes"), b"* export-ignore\n")
    links = {"directory": "../linked", "e.json": "directory/d.json", "loop": "."}
    for name, target in links.items():
        os.symlink(target, f"records/{name}")
    commit_all()
    monkeypatch.chdir("linked")
    for path, count in {"../records": 5, ".": 1, os.path.abspath("../records/e.json"): 1}.items():
        options = ("--exclude=excluded/", "--format=json", *TEST_KEY_ARGUMENTS)
        report = cli("verify", path, "--baseline=git:HEAD", *options).json
        assert report["summary"]["verified"] == count
        assert report["baseline"] == {"compared": count, "failed": report["summary"]["failed"]}


def test_git_baseline_reads_lfs_objects(cli, run_verify):
    raw = to_bytes(UPDATED)
    digest = sha256(raw).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(raw)}\n"
    write_records({"a": pointer.encode()})
    commit_all()
    write_records({"a": BUNDLE})
    outcome = cli("verify", "records", "--baseline=git:HEAD")
    assert (outcome.status, "git lfs fetch" in outcome.err) == (2, True)
    write_document(Path(".git/lfs/objects", digest[:2], digest[2:4], digest), raw)
    assert run_verify("records") == (1, {("records/a.json", "rollback")})
