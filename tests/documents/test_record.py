"""Record documents: the receipt, the title and the unauthenticated members."""

import pytest

from tests.helpers.kind_cases import (
    BUNDLE,
    PAYLOAD,
    SERVED_RECORD,
)
from tests.helpers.support import (
    RECORD,
    SIGNER,
    audit_value,
    edit_member,
)
from verifier.core.canonical import omit_members
from verifier.testing import make_paper, make_record


def test_unauthenticated_lists_members_outside_receipt():
    served = edit_member(SERVED_RECORD, "/paper/abstract_excerpt", "x" * 600)
    assert audit_value(served).unauthenticated == (
        "/paper/abstract_excerpt",
        "/paper/authors_text",
        "/paper/headline",
        "/receipt/builder_version",
        "/receipt/signed_at",
        "/record_type",
    )
    assert "/receipt/key_id" in audit_value(served, keys=SIGNER.key.raw).unauthenticated


def test_unauthenticated_omits_confirmed_members():
    confirmed = {"short_pith_number": BUNDLE["short_pith_number"], "metadata": RECORD["metadata"]}
    paper = omit_members(make_paper(), "authors_text", "headline")
    assert audit_value(PAYLOAD | confirmed | {"paper": paper}).unauthenticated == (
        "/attestation_state",
        "/receipt/builder_version",
        "/receipt/signed_at",
    )


def test_absent_receipt_is_not_run():
    assert audit_value(RECORD).checks["receipt"] == "not-run"


@pytest.mark.parametrize(("record_license", "paper_license"), [("", None), (None, "")])
def test_missing_license_may_be_empty_or_null(record_license, paper_license):
    record = make_record(paper=make_paper(license=record_license))
    served = {"canonical_record": record, "receipt": SIGNER.receipt(record)}
    assert audit_value(served | {"paper": make_paper(license=paper_license)}).passed
    assert not audit_value(served | {"paper": make_paper()}).passed


def test_report_has_title_only_if_hash_matches():
    assert audit_value(SERVED_RECORD).title == SERVED_RECORD["paper"]["title"]
    assert audit_value(edit_member(SERVED_RECORD, "/paper/title", "\u0410")).title is None
