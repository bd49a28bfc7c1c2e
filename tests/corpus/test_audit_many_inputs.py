"""How `audit_many` splits and addresses its inputs."""

import json

import pytest

from tests.helpers.state_samples import (
    VALID_BUNDLE,
)
from tests.helpers.support import (
    REMOVED,
    SIGNER,
    edit_member,
    get_codes,
)
from verifier import audit_many
from verifier.testing import make_record, to_bytes


@pytest.mark.parametrize("first", [b"Saved on Monday", to_bytes(VALID_BUNDLE)[:999], b"[1]"])
def test_audit_many_continues_after_invalid_first_line(first):
    reports = audit_many(b"\n".join([first, *[to_bytes(VALID_BUNDLE)] * 2]), keys=SIGNER.key)
    assert [report.verdict for report in reports] == ["failed", "verified", "verified"]


def test_audit_many_does_not_split_multiline_document():
    text = f'{{"source":\n{json.dumps(VALID_BUNDLE["source"])}\n,'.encode()
    raw = text + to_bytes(edit_member(VALID_BUNDLE, "/source", REMOVED))[1:]
    assert [report.verdict for report in audit_many(raw, keys=SIGNER.key)] == ["verified"]


@pytest.mark.parametrize("name", ["bundle.json", "state.json"])
@pytest.mark.parametrize(
    ("paper", "errors"), [("2501.99999", []), ("2501.00001", ["corpus.wrong-address"])]
)
def test_audit_many_checks_number_address_in_any_directory(name, paper, errors):
    suffix = SIGNER.bundle(make_record(paper))["pith_number"][-26:]
    document = VALID_BUNDLE if name == "bundle.json" else VALID_BUNDLE["state"]
    (report,) = audit_many([(f"/latest/{suffix}/{name}", to_bytes(document))], keys=SIGNER.key)
    assert get_codes(report, "error") == errors
    assert report.checks["address"] == ("failed" if errors else "ok")
