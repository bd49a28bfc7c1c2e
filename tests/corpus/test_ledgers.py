"""A ledger in `verify`, with and without the signed record of its paper."""

import pytest

from tests.helpers.support import (
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    get_codes,
    get_shared_path,
    write_document,
)
from verifier import Source, audit_many, pith_number
from verifier.testing import make_paper, make_record, to_bytes
from verifier.testing.ledgers import Citation, make_ledger, write_ledger

BUNDLE = SIGNER.bundle()
TITLE = make_paper()["title"]
CONFIRMED = ("unsigned", ["citation.subject-confirmed"], "ok")
UNCHECKED = ("unsigned", [], None)


def make_page(**subject):
    return write_ledger(make_ledger([Citation("A Cited Work")], **subject))


def sign_record(record):
    return {"canonical_record": record, "receipt": SIGNER.receipt(record)}


SUBJECT_CASES = {
    "alone": (make_page(), [], UNCHECKED),
    "its bundle": (make_page(), [BUNDLE], CONFIRMED),
    "its signed record": (make_page(), [sign_record(RECORD)], CONFIRMED),
    "its title in capitals": (make_page(title=TITLE.upper()), [BUNDLE], CONFIRMED),
    "among other versions": (make_page(), [sign_record(make_record(version=2)), BUNDLE], CONFIRMED),
    "one of two numbers has its title": (
        make_page(),
        [sign_record(make_record(paper=make_paper(title="A Misspelled Titel"))), BUNDLE],
        CONFIRMED,
    ),
    "a page that names no version": (
        make_page(source=Source("arxiv", "2501.99999", None)),
        [BUNDLE],
        CONFIRMED,
    ),
    "another title": (
        make_page(title="Another Title"),
        [BUNDLE],
        ("failed", ["citation.title-mismatch"], "failed"),
    ),
    "another version": (
        make_page(source=Source("arxiv", "2501.99999", 2)),
        [BUNDLE],
        ("failed", ["citation.version-mismatch"], "failed"),
    ),
    "another id": (
        make_page(source=Source("arxiv", "2501.00001", 1)),
        [BUNDLE],
        ("unsigned", ["citation.other-id"], None),
    ),
    "another title that is not ASCII": (
        make_page(title="\u00c9tude"),
        [BUNDLE],
        ("unsigned", ["citation.title-unconfirmed"], "partial"),
    ),
    "a forged bundle confirms nothing": (
        make_page(),
        [edit_member(BUNDLE, "/built_at", "2026-01-01T00:00:00Z")],
        UNCHECKED,
    ),
    "an unsigned record confirms nothing": (make_page(), [RECORD, BUNDLE["state"]], UNCHECKED),
    "an unsigned record refutes nothing": (make_page(title="Another Title"), [RECORD], UNCHECKED),
}


@pytest.mark.parametrize(
    ("ledger", "other_documents", "expected"), SUBJECT_CASES.values(), ids=SUBJECT_CASES
)
def test_ledger_subject_is_compared_with_signed_records(ledger, other_documents, expected):
    documents = [ledger, *map(to_bytes, other_documents)]
    for order in (documents, documents[::-1]):
        (report,) = (
            result for result in audit_many(order, keys=SIGNER.key) if result.kind == "citations"
        )
        assert (report.verdict, get_codes(report), report.checks.get("subject")) == expected
        assert report.pith_number == (pith_number(RECORD) if expected == CONFIRMED else None)


def test_confirmed_ledger_is_reported_as_unsigned(cli, tmp_path):
    write_document(tmp_path / "ledger.txt", make_page())
    write_document(tmp_path / "bundle.json", BUNDLE)
    assert cli("verify", tmp_path, *TEST_KEY_ARGUMENTS).status == 1
    arguments = "verify", tmp_path, *TEST_KEY_ARGUMENTS, "--allow-unsigned", "citations"
    outcome = cli(*arguments)
    assert outcome.status == 0
    assert "but not its observations" in outcome.out
    ledger = cli(*arguments, "--format", "json").json["documents"][-1]
    assert (ledger["signed_by"], ledger["unauthenticated"]) == ([], [""])


def test_real_samples_pass_if_unsigned_ledgers_are_allowed(cli):
    outcome = cli("verify", "--allow-unsigned", "citations", get_shared_path("samples"))
    assert outcome.status == 0
    assert "5 documents: 1 verified, 4 unsigned, 0 failed" in outcome.out
