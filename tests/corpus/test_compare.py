"""The comparison of two downloads of many records."""

import json
import re
import shutil
from hashlib import sha256

import pytest

from tests.helpers.copies import (
    JULY,
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    OTHER_RECORD,
    POSITIVE_SNAPSHOT,
    RELICENSED_RECORD,
    VERDICT_POINTER,
    make_copy,
    make_note,
)
from tests.helpers.integrity_cases import INTEGRITY_REPORT
from tests.helpers.support import (
    RECORD,
    ROOT,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    is_schema_valid_reference,
    write_document,
)
from verifier import UsageError, compare_folders, pith_number
from verifier.core.keys import make_keyring
from verifier.corpus.compare import compare_downloads
from verifier.documents.proof import make_proof
from verifier.testing import Signer, make_record, to_bytes

SYNTHETIC_DIRECTORY = ROOT / "vectors/synthetic"
OLD_BUNDLE, OTHER_BUNDLE = make_copy(MAY, POSITIVE_SNAPSHOT), make_copy(MAY, record=OTHER_RECORD)
TIED_BUNDLES = [make_copy(JUNE), make_copy(JUNE, make_note("a"))]
SIGNED_RECORD = {"canonical_record": RECORD, "receipt": SIGNER.receipt(RECORD)}


@pytest.fixture
def write_downloads(tmp_path):
    """Return a function that writes two downloads with no file name in common."""

    def write_directories(old, new):
        for side, documents in (("old", old), ("new", new)):
            (tmp_path / side).mkdir()
            for number, document in enumerate(documents):
                write_document(tmp_path / side / f"{side}-{number}" / f"{side}.json", document)
        return tmp_path / "old", tmp_path / "new"

    return write_directories


def compare_paths(*paths, **options):
    return compare_folders(*paths, keys=SIGNER.key, **options)


def get_nonzero_counts(result):
    return {status: count for status, count in result.counts.items() if count}


DOWNLOAD_CASES = {
    "rebuilt": ([OLD_BUNDLE], [make_copy(JUNE, POSITIVE_SNAPSHOT)], {"unchanged": 1}),
    "in another order": ([OLD_BUNDLE, OTHER_BUNDLE], [OTHER_BUNDLE, OLD_BUNDLE], {"unchanged": 2}),
    "one record at two addresses": (
        [OLD_BUNDLE, OLD_BUNDLE],
        [OLD_BUNDLE, OLD_BUNDLE],
        {"unchanged": 1},
    ),
    "a signed record": ([SIGNED_RECORD], [SIGNED_RECORD], {"unchanged": 1}),
    "a later snapshot": ([OLD_BUNDLE], [make_copy(JUNE, LATER_SNAPSHOT)], {"changed": 1}),
    "both builds in the new download": (
        [OLD_BUNDLE],
        [OLD_BUNDLE, make_copy(JUNE, LATER_SNAPSHOT)],
        {"changed": 1},
    ),
    "a new record": ([OLD_BUNDLE], [OLD_BUNDLE, OTHER_BUNDLE], {"unchanged": 1, "added": 1}),
    "a record removed": ([OLD_BUNDLE, OTHER_BUNDLE], [OLD_BUNDLE], {"unchanged": 1, "missing": 1}),
    "an empty new download": ([OLD_BUNDLE], [], {"missing": 1}),
    "only its signed record is left": ([OLD_BUNDLE], [SIGNED_RECORD], {"missing": 1}),
    "only its state is left": ([OLD_BUNDLE], [OLD_BUNDLE["state"]], {"missing": 1}),
    "a conflicting payload": ([OLD_BUNDLE], [make_copy(JUNE, NEGATIVE_SNAPSHOT)], {"conflict": 1}),
    "a lost event": (
        [make_copy(MAY, POSITIVE_SNAPSHOT, make_note("a"))],
        [make_copy(JUNE, POSITIVE_SNAPSHOT)],
        {"lost": 1},
    ),
    "an earlier build again": ([make_copy(JUNE, LATER_SNAPSHOT)], [OLD_BUNDLE], {"rollback": 1}),
    "a conflict within the new download": (
        [OTHER_BUNDLE],
        [OTHER_BUNDLE, OLD_BUNDLE, make_copy(JUNE, NEGATIVE_SNAPSHOT)],
        {"unchanged": 1, "conflict": 1},
    ),
    "a conflict before a later build": (
        [OLD_BUNDLE],
        [make_copy(JUNE, NEGATIVE_SNAPSHOT), make_copy(JULY, LATER_SNAPSHOT)],
        {"conflict": 1},
    ),
    "an event lost and restored in the old download": (
        [OLD_BUNDLE, make_copy(JUNE), make_copy(JULY, POSITIVE_SNAPSHOT)],
        [make_copy(JULY, POSITIVE_SNAPSHOT)],
        {"unchanged": 1},
    ),
    "a tie in one download, the shorter first": ([make_copy(MAY)], TIED_BUNDLES, {"lost": 1}),
    "a tie in one download, the shorter last": (
        [make_copy(MAY)],
        TIED_BUNDLES[::-1],
        {"lost": 1},
    ),
    "a tie across downloads, the shorter old": (TIED_BUNDLES[:1], TIED_BUNDLES[1:], {"changed": 1}),
    "a tie across downloads, the shorter new": (
        TIED_BUNDLES[1:],
        TIED_BUNDLES[:1],
        {"lost": 1},
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), DOWNLOAD_CASES.values(), ids=DOWNLOAD_CASES)
def test_compare_folders_matches_records_by_number(cli, write_downloads, old, new, expected):
    paths = write_downloads(old, new)
    status = int(not expected.keys() <= {"unchanged", "changed", "added"})
    result = compare_paths(*paths)
    assert (get_nonzero_counts(result), bool(result)) == (expected, not status)
    text, json_output = (
        cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", output_format)
        for output_format in ("text", "json")
    )
    assert text.status == json_output.status == status
    assert text.out.splitlines()[-1].startswith("FAILED" if status else "PASSED")
    assert json_output.json == json_output.json | result.to_dict()
    assert is_schema_valid_reference("comparison", json_output.json)


def test_compare_folders_ignores_names_of_tied_copies(write_downloads):
    copies = [make_copy(JUNE, POSITIVE_SNAPSHOT, LATER_SNAPSHOT), make_copy(JUNE, LATER_SNAPSHOT)]
    assert get_nonzero_counts(compare_paths(*write_downloads(copies, copies[::-1]))) == {
        "unchanged": 1
    }


def test_compare_reports_synthetic_downloads(cli):
    outcome = cli(
        "compare", SYNTHETIC_DIRECTORY / "may", SYNTHETIC_DIRECTORY / "june", *TEST_KEY_ARGUMENTS
    )
    assert "4 records: 1 unchanged, 1 changed, 1 added, 1 in conflict" in outcome.out
    assert '"The main claim holds." -> "The main claim fails."' in outcome.out


def test_compare_html_lists_hash_of_every_input(cli, write_downloads):
    old, new = OLD_BUNDLE, make_copy(JUNE, POSITIVE_SNAPSHOT)
    page = cli(
        "compare", *write_downloads([old], [new]), *TEST_KEY_ARGUMENTS, "--format", "html"
    ).out
    assert all(sha256(to_bytes(bundle)).hexdigest() in page for bundle in (old, new))


def test_compare_folders_returns_differences_and_proof_of_conflict(write_downloads):
    result = compare_paths(*write_downloads([OLD_BUNDLE], [make_copy(JUNE, NEGATIVE_SNAPSHOT)]))
    ((change,),) = (record.changes for record in result.records)
    assert change.differences == [(VERDICT_POINTER, "holds", "fails")]
    ((first, second),) = (proof["events"] for proof in result.proofs)
    assert (first, second) in (
        (POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT),
        (NEGATIVE_SNAPSHOT, POSITIVE_SNAPSHOT),
    )


def test_compare_stops_conflict_within_new_copy(cli, write_downloads):
    paths = write_downloads([OLD_BUNDLE], [make_copy(JUNE, POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT)])
    result = compare_paths(*paths)
    assert (get_nonzero_counts(result), len(result.proofs)) == ({"conflict": 1}, 1)
    assert "event.conflict" in cli("compare", *paths, *TEST_KEY_ARGUMENTS).out


def test_compare_reports_rollback(cli, write_downloads):
    outcome = cli(
        "compare",
        *write_downloads([make_copy(JUNE, LATER_SNAPSHOT)], [OLD_BUNDLE]),
        *TEST_KEY_ARGUMENTS,
    )
    assert "1 record rolled back. If the arguments were swapped" in outcome.out


@pytest.mark.parametrize("is_old_retained", [True, False], ids=["old retained", "old removed"])
def test_compare_reports_renumbered_version(cli, write_downloads, is_old_retained):
    paths = write_downloads(
        [OLD_BUNDLE], [make_copy(JUNE, record=RELICENSED_RECORD), *[OLD_BUNDLE] * is_old_retained]
    )
    result = compare_paths(*paths)
    ((_, numbers, _, differences),) = result.renumbered
    assert numbers == (pith_number(RECORD), pith_number(RELICENSED_RECORD))
    assert differences == [("/metadata/license", RECORD["metadata"]["license"], "")]
    assert bool(result) == is_old_retained
    assert "/metadata/license" in cli("compare", *paths, *TEST_KEY_ARGUMENTS).out
    json_output = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", "json").json
    assert is_schema_valid_reference("comparison", json_output)
    assert json_output["renumbered"] == result.to_dict()["renumbered"]


def test_compare_folders_does_not_report_new_version_as_renumbered(write_downloads):
    result = compare_paths(
        *write_downloads([OLD_BUNDLE], [OLD_BUNDLE, make_copy(JUNE, record=make_record(version=2))])
    )
    assert (get_nonzero_counts(result), result.renumbered) == ({"unchanged": 1, "added": 1}, [])


@pytest.mark.parametrize("side", [0, 1])
def test_compare_fails_forged_copy_without_proof(cli, write_downloads, side):
    contents = [[OLD_BUNDLE], [OLD_BUNDLE]]
    contents[side].append(edit_member(OLD_BUNDLE, f"/events/1{VERDICT_POINTER}", "forged"))
    paths = write_downloads(*contents)
    result = compare_paths(*paths)
    assert (get_nonzero_counts(result), len(result.failed), result.proofs) == (
        {"unchanged": 1},
        1,
        [],
    )
    json_output = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", "json")
    assert json_output.status == 1
    assert is_schema_valid_reference("comparison", json_output.json)


@pytest.mark.parametrize("archive_format", ["zip", "gztar", "xztar", "bztar", "jsonl"])
def test_compare_reads_single_file_download(cli, write_downloads, tmp_path, archive_format):
    documents = [make_copy(JUNE, NEGATIVE_SNAPSHOT), OTHER_BUNDLE]
    old, new = write_downloads([OLD_BUNDLE], documents)
    if archive_format == "jsonl":
        archive_path = write_document(tmp_path / "new.jsonl", b"\n".join(map(to_bytes, documents)))
    else:
        archive_path = shutil.make_archive(new, archive_format, new)
    archive_path = shutil.move(archive_path, tmp_path / "no-extension")
    outcome = cli(
        "compare", old, archive_path, *TEST_KEY_ARGUMENTS, "--proof", tmp_path / "proof.json"
    )
    assert "2 records: 1 added, 1 in conflict" in outcome.out
    assert json.loads((tmp_path / "proof.json").read_bytes()) == compare_paths(old, new).proofs[0]


def test_compare_skips_excluded_files_and_own_output(cli, write_downloads):
    old, new = write_downloads([OLD_BUNDLE, OTHER_BUNDLE], [OLD_BUNDLE])
    assert compare_paths(old, new, exclude=["old-1/"])
    arguments = "compare", old, new, *TEST_KEY_ARGUMENTS, "--exclude", "old-1/", "--format", "json"
    assert [cli(*arguments, "-o", new / "report.json").status for _ in range(2)] == [0, 0]


def test_compare_folders_result_is_independent_of_jobs():
    paths = SYNTHETIC_DIRECTORY / "may", SYNTHETIC_DIRECTORY / "june"
    assert compare_paths(*paths, jobs=2).to_dict() == compare_paths(*paths).to_dict()


def test_compare_rejects_download_without_records(cli, write_downloads, tmp_path):
    old, new = write_downloads([OLD_BUNDLE["state"]], [])
    for paths in (
        (old, new),
        (new, SYNTHETIC_DIRECTORY / "may"),
        (SYNTHETIC_DIRECTORY / "may", tmp_path / "absent"),
    ):
        with pytest.raises(UsageError):
            compare_paths(*paths)
        assert cli("compare", *paths, *TEST_KEY_ARGUMENTS)[:2] == (2, "")


def test_compare_downloads_rejects_file_changed_during_run(write_downloads):
    old, new = write_downloads([OLD_BUNDLE], [make_copy(JUNE, NEGATIVE_SNAPSHOT)])

    def alter_file_during_run(results):
        for result in results:
            yield result
            write_document(
                old / "old-0/old.json",
                edit_member(OLD_BUNDLE, f"/events/1{VERDICT_POINTER}", "forged"),
            )

    with pytest.raises(UsageError, match="changed while"):
        compare_downloads((str(old), str(new)), make_keyring(SIGNER.key), 1, alter_file_during_run)


@pytest.mark.parametrize("jobs", [0, -1])
def test_compare_folders_rejects_jobs_below_one(write_downloads, jobs):
    with pytest.raises(UsageError, match="jobs must be 1 or more"):
        compare_paths(*write_downloads([OLD_BUNDLE], [OLD_BUNDLE]), jobs=jobs)


def test_compare_fails_truncated_archive(cli, write_downloads, tmp_path):
    old, new = write_downloads([OLD_BUNDLE], [OLD_BUNDLE])
    with open(shutil.make_archive(new, "zip", new), "rb") as archive:
        truncated_path = write_document(tmp_path / "truncated", archive.read(300))
    outcome = cli("compare", old, truncated_path, *TEST_KEY_ARGUMENTS)
    assert (outcome.status, "input.unreadable" in outcome.out) == (1, True)


ALTERED_STATE = SIGNER.seal(edit_member(OLD_BUNDLE, "/state/current/corrections", ["forged"]))[
    "state"
]
ACCOMPANYING_DOCUMENTS = {
    "its state": (OLD_BUNDLE["state"], None),
    "an altered, rehashed state": (ALTERED_STATE, "corpus.state-differs"),
    "a proof": (make_proof(POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT), "event.equivocation"),
}


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("document", "code"), ACCOMPANYING_DOCUMENTS.values(), ids=ACCOMPANYING_DOCUMENTS
)
def test_compare_stops_same_documents_as_verify(cli, write_downloads, side, document, code):
    contents = [[OLD_BUNDLE], [OLD_BUNDLE]]
    contents[side].insert(0, document)
    paths = write_downloads(*contents)
    status = cli("verify", paths[side], *TEST_KEY_ARGUMENTS).status
    assert status == bool(code)
    for output_format in ("text", "html", "json"):
        outcome = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", output_format)
        assert outcome.status == status
        assert code is None or code in outcome.out
    assert is_schema_valid_reference("comparison", outcome.json)
    assert (outcome.json["summary"]["unchanged"], len(outcome.json["stopped"])) == (1, status)


def test_compare_confirms_state_within_its_own_download_only(cli, write_downloads):
    newer = make_copy(JUNE, LATER_SNAPSHOT)
    paths = write_downloads([OLD_BUNDLE["state"], OLD_BUNDLE], [newer, OLD_BUNDLE["state"]])
    page = cli("compare", *paths, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert re.search(r"  verified  \S*old-0", page)
    assert re.search(r"  unsigned  \S*new-1", page)


def test_compare_fails_integrity_report_at_wrong_address(cli, tmp_path):
    address = tmp_path / "pith" / OTHER_BUNDLE["pith_number"][-26:]
    write_document(address / "bundle.json", OTHER_BUNDLE)
    write_document(address / "integrity.json", INTEGRITY_REPORT)
    outcome = cli("compare", tmp_path, tmp_path, *TEST_KEY_ARGUMENTS)
    assert (outcome.status, "corpus.wrong-address" in outcome.out) == (1, True)


def test_compare_reports_selection_and_skipped_count(cli, write_downloads):
    old, new = write_downloads([OLD_BUNDLE, OTHER_BUNDLE], [OLD_BUNDLE])
    write_document(new / "notes.txt", b"Not a document")
    arguments = (
        "compare",
        old,
        new,
        *TEST_KEY_ARGUMENTS,
        "--include",
        "*.json",
        "--exclude",
        "old-1/",
        "--format",
    )
    text, page, json_output = (
        cli(*arguments, output_format) for output_format in ("text", "html", "json")
    )
    for phrase in ("--include: *.json", "--exclude: old-1/", "2 files skipped"):
        assert phrase in text.out
    verdict = page.out[page.out.index('id="verdict"') : page.out.index("</section>")]
    assert all(phrase in verdict for phrase in ("*.json", "old-1/", "2 files skipped"))
    assert (json_output.json["include"], json_output.json["exclude"]) == (["*.json"], ["old-1/"])
    assert json_output.json["summary"]["skipped"] == 2


FAILED_COPIES = {
    "by its number": ("elsewhere.json", edit_member(OLD_BUNDLE, "/built_at", JUNE)),
    "by its path": ("a.json", to_bytes(OLD_BUNDLE)[:99]),
}


@pytest.mark.parametrize("is_archive", [False, True], ids=["directory", "archive"])
@pytest.mark.parametrize(("name", "document"), FAILED_COPIES.values(), ids=FAILED_COPIES)
def test_compare_names_failed_copy_of_missing_record(cli, tmp_path, name, document, is_archive):
    valid_path, invalid_path = tmp_path / "valid", tmp_path / "invalid"
    write_document(valid_path / "a.json", OLD_BUNDLE)
    write_document(valid_path / "b.json", OTHER_BUNDLE)
    write_document(invalid_path / name, document)
    invalid_path = (
        shutil.make_archive(invalid_path, "tar", invalid_path) if is_archive else invalid_path
    )
    for paths, status in (
        ((valid_path, invalid_path), "missing"),
        ((invalid_path, valid_path), "added"),
    ):
        result = compare_paths(*paths)
        assert get_nonzero_counts(result) == {status: 2}
        failed = {record.pith_number: record.failed for record in result.records}
        assert failed == {
            OLD_BUNDLE["pith_number"]: (result.failed[0].name,),
            OTHER_BUNDLE["pith_number"]: (),
        }
    for output_format in ("text", "html"):
        out = cli(
            "compare", valid_path, invalid_path, *TEST_KEY_ARGUMENTS, "--format", output_format
        ).out
        assert "2 records missing (1 replaced by a failed document)" in out
        assert "The new directory has failed documents instead" in out


def test_compare_truncates_repeated_failures_and_lists_distinct_ones(cli, write_downloads):
    records = [make_record(f"2501.{n:05}") for n in range(1, 61)]
    old, new = (
        [signer.bundle(record) for record in records] for signer in (SIGNER, Signer("other"))
    )
    out = cli("compare", *write_downloads(old, [*new, b"<html>"]), *TEST_KEY_ARGUMENTS).out
    assert out.count("\nFAILED ") + out.startswith("FAILED ") == 4
    assert all(text in out for text in ("and 57 more failed", "60  key.untrusted", "not-json"))
    assert "and 40 more missing" in out
