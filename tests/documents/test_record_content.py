"""Content outside a record's receipt, alone and in a run with bundles."""

import json
from itertools import permutations

import pytest

from tests.helpers.support import (
    REAL_BUNDLE,
    RECORD,
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    edit_member,
    get_codes,
    get_shared_path,
    write_document,
)
from verifier import audit, audit_many
from verifier.corpus.confirmation import confirm_content
from verifier.documents.audit import audit_document, make_settings
from verifier.documents.content import MAX_CONTENT_MEMBERS
from verifier.documents.identity import MAX_TEXT_LENGTH
from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes
from verifier.testing.papers import make_aliases

WARNING, ERROR = "record.unsigned-content", "record.paper-mismatch"
AUTHORS = "/paper/authors_text"
PLAIN_RECORD = {
    "record_type": "pith_number_record",
    "schema_url": "https://pith.science/schemas/pith-number/v1.json",
    "attestation_state": "computed",
    "source": dict(RECORD["source"]),
    "source_aliases": make_aliases(RECORD),
    "paper": make_paper(),
    "verification_status": {"pith_receipt": True, "author_attested": False},
    "canonical_record": RECORD,
    "receipt": SIGNER.receipt(RECORD),
}
AUTHORED_RECORD = edit_member(PLAIN_RECORD, AUTHORS, "Author A")


def make_bundle(*author_lists, record=RECORD, signer=SIGNER, **sections):
    snapshots = [
        signer.snapshot(
            record,
            snapshot_payload(record, make_paper(authors_text=authors), **sections),
            created_at=f"2026-07-0{day}T00:00:00Z",
        )
        for day, authors in enumerate(author_lists, 1)
    ]
    return signer.bundle(record, [signer.record_created(record), *snapshots])


def audit_record(*documents):
    reports = list(audit_many(map(to_bytes, documents), keys=SIGNER.key))
    assert len(reports) == len(documents)
    return next(report for report in reports if report.kind == "record")


@pytest.mark.parametrize("labels", [{}, {"builder_version": "v1"}, {"paper": {"headline": ""}}])
def test_labels_and_confirmed_members_give_no_warning(labels):
    assert get_codes(audit_value(PLAIN_RECORD | labels)) == []


@pytest.mark.parametrize(
    ("pointer", "value"),
    [
        (AUTHORS, "Author A"),
        ("/paper/headline", "Invented"),
        ("/paper/abstract_excerpt", "x" * 600),
        ("/paper/unknown", None),
        ("/source/title", "Invented"),
        ("/receipt/note", "Invented"),
        ("/receipt/signed_at", "Invented"),
        ("/builder_version", "\u0410"),
        ("/receipt/builder_version", {"authors": "Author A"}),
        ("/schema_url", "https://example.org/v1.json"),
        ("/attestation_state", "author_attested"),
        ("/verification_status", "Invented"),
        ("/verification_status/author_attested", True),
        ("/verification_status/pith_receipt", "Invented"),
        ("/verification_status/retracted", False),
        ("/source_aliases", [{"alias_kind": "doi", "alias_value": "10.1000/1"}]),
        ("/source_aliases", [make_aliases(RECORD)[0] | {"note": "Invented"}]),
        ("/source_aliases", [make_aliases(RECORD)[0] | {"note": "2026-07-06T00:00:00Z"}]),
        ("/source_aliases", [make_aliases(RECORD)[0] | {"created_at": "Invented"}]),
        ("/findings", []),
    ],
)
def test_content_gives_warning(pointer, value):
    report = audit_value(edit_member(PLAIN_RECORD, pointer, value))
    assert report.verdict == "verified"
    assert [(finding.code, finding.pointer) for finding in report.findings] == [(WARNING, pointer)]


@pytest.mark.parametrize(
    ("bundles", "expected_codes", "expected_status"),
    [
        ([make_bundle("Author A")], [], "ok"),
        ([make_bundle("Author A", "Author B")], [], "ok"),
        ([make_bundle("Author B"), make_bundle("Author B", "Author A")], [], "ok"),
        ([make_bundle("Author B")], [ERROR], "failed"),
        ([make_bundle("", "Author B")], [ERROR], "failed"),
        ([make_bundle("")], [WARNING], "partial"),
        ([make_bundle()], [WARNING], None),
        ([make_bundle("Author A", signer=Signer("untrusted"))], [WARNING], None),
        ([make_bundle("Author B", signer=Signer("untrusted"))], [WARNING], None),
        ([make_bundle("Author A", record=make_record(version=2))], [WARNING], None),
    ],
)
def test_bundles_confirm_or_contradict_in_any_order(bundles, expected_codes, expected_status):
    for documents in permutations([AUTHORED_RECORD, *bundles]):
        report = audit_record(*documents)
        assert (get_codes(report), report.checks.get("content")) == (
            expected_codes,
            expected_status,
        )
        assert (AUTHORS in report.unauthenticated) == bool(expected_codes)


@pytest.mark.parametrize(("score", "expected_pointers"), [(1, []), (True, ["/verdict"])])
def test_section_needs_equal_json_value(score, expected_pointers):
    record = AUTHORED_RECORD | {"verdict": {"id": 2**70, "score": score}}
    report = audit_record(record, make_bundle("Author A", verdict={"score": 1, "id": 2**70}))
    assert report.verdict == "verified"
    assert [finding.pointer for finding in report.findings] == expected_pointers


@pytest.mark.parametrize(
    ("authors", "expected"),
    [("Author A", ("unsigned", [])), ("", ("unsigned", [])), ("Author B", ("failed", [ERROR]))],
)
def test_bundle_can_fail_but_not_verify_unsigned_record(authors, expected):
    report = audit_record(edit_member(AUTHORED_RECORD, "/receipt", REMOVED), make_bundle(authors))
    assert (report.verdict, get_codes(report)) == expected


def make_journal_aliases(doi):
    return [*make_aliases(RECORD), {"alias_kind": "doi", "alias_value": doi}]


@pytest.mark.parametrize(
    ("aliases", "signer", "expected_codes"),
    [
        (make_journal_aliases("10.1000/1"), SIGNER, []),
        (make_journal_aliases("10.1000/2"), SIGNER, [WARNING]),
        (make_aliases(RECORD), SIGNER, [WARNING]),
        (make_journal_aliases("10.1000/1"), Signer("untrusted"), [WARNING]),
    ],
)
def test_bundle_confirms_only_equal_aliases(aliases, signer, expected_codes):
    record = PLAIN_RECORD | {"source_aliases": make_journal_aliases("10.1000/1")}
    bundle = signer.rebuild(signer.bundle() | {"source_aliases": aliases})
    for documents in permutations([record, bundle, SIGNER.bundle()]):
        report = audit_record(*documents)
        assert get_codes(report) == expected_codes
        assert ("/source_aliases" in report.unauthenticated) == bool(expected_codes)


def test_bundle_with_journal_alias_still_contradicts_authors():
    members = {"source_aliases": make_journal_aliases("10.1000/1")}
    report = audit_record(AUTHORED_RECORD, SIGNER.rebuild(make_bundle("Author B") | members))
    assert get_codes(report) == [ERROR]


def test_cached_bundle_confirms_aliases(cli, tmp_path):
    members = {"source_aliases": make_journal_aliases("10.1000/1")}
    write_document(tmp_path / "records/a.json", PLAIN_RECORD | members)
    write_document(tmp_path / "records/b.json", SIGNER.rebuild(SIGNER.bundle() | members))
    options = ("--strict", "--store", tmp_path / "audit.db", *TEST_KEY_ARGUMENTS)
    assert [cli("verify", tmp_path / "records", *options).status for _ in range(3)] == [0] * 3


def test_members_past_limit_keep_warning():
    sections = {f"section{index}": index for index in range(MAX_CONTENT_MEMBERS)}
    bundle = make_bundle("", **sections)
    assert get_codes(audit_record(PLAIN_RECORD | sections, bundle)) == []
    assert get_codes(audit_record(PLAIN_RECORD | sections | {"z": "Invented"}, bundle)) == [WARNING]


@pytest.mark.parametrize(("excess", "expected_codes"), [(0, []), (1, [ERROR])])
def test_title_past_length_limit_is_rejected(excess, expected_codes):
    title = make_paper()["title"].ljust(MAX_TEXT_LENGTH + excess)
    report = audit_value(edit_member(PLAIN_RECORD, "/paper/title", title))
    assert get_codes(report) == expected_codes
    assert (report.signed, report.title) == ((False, None) if excess else (True, title.strip()))


def test_confirm_content_does_not_modify_report():
    settings = make_settings(SIGNER.key)
    result = audit_document(to_bytes(AUTHORED_RECORD), "a", settings)
    report, content = result.report, result.unsigned_content
    assert get_codes(confirm_content(report, content, [("bundle.json", content)])) == []
    assert result == audit_document(to_bytes(AUTHORED_RECORD), "a", settings)


def test_real_bundle_confirms_real_record():
    record_path = get_shared_path("real/record-7LQATNQS.json")
    assert get_codes(audit(record_path.read_bytes())) == [WARNING]
    assert [get_codes(report) for report in audit_many([record_path, REAL_BUNDLE])] == [[], []]


def test_real_record_created_payload_gives_no_warning():
    payload = json.loads(REAL_BUNDLE.read_bytes())["state"]["current"]["record_created"]["payload"]
    assert get_codes(audit(to_bytes(payload))) == []
