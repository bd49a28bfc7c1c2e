"""The `verify` report as text, which must claim no more than was checked."""

from dataclasses import replace

import pytest

from tests.helpers.report_formats import render_reports
from tests.helpers.state_samples import (
    SIGNED_RECORD,
    STATE_EQUIVOCATION_BUNDLE,
    VALID_BUNDLE,
    make_snapshot_bundle,
)
from tests.helpers.support import (
    REAL_BUNDLE,
    TEST_KEY_ARGUMENTS,
    audit_value,
)
from verifier.testing import make_paper, to_bytes


@pytest.mark.parametrize(
    ("bundle", "ending"),
    [
        (VALID_BUNDLE, "and its parts agree."),
        (STATE_EQUIVOCATION_BUNDLE, "but replay could not reproduce all of its state."),
        (make_snapshot_bundle(make_paper(title="Another")), "but read its warnings."),
    ],
    ids=["consistent", "not reproduced", "self-contradicting"],
)
def test_text_verdict_describes_bundle_consistency(cli, bundle, ending):
    assert cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=to_bytes(bundle)).out.endswith(
        f"{ending}\n"
    )


def test_text_does_not_call_wrong_paper_partly_signed(cli):
    status, out, _ = cli("verify", REAL_BUNDLE, "--expect", "2506.17975")
    assert status == 1
    assert "in part" not in out
    assert "as claimed" not in out


def test_text_totals_mention_warnings_and_unsigned_members(cli):
    lines = b"\n".join(
        map(to_bytes, (STATE_EQUIVOCATION_BUNDLE, SIGNED_RECORD | {"authors": "Anyone"}))
    )
    out = cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=lines).out
    assert "In 1 verified record, some members are not signed" in out
    assert out.endswith("every document passed, 2 with warnings (1 equivocation)\n")


def test_text_abbreviates_similar_failures(cli):
    out = cli("verify", "-", stdin=(to_bytes(VALID_BUNDLE) + b"\n") * 30).out
    assert (out.count("FAILED -:"), out.count("error key.untrusted")) == (30, 10)
    assert "FAILED -:30: key.untrusted\n" in out


@pytest.mark.parametrize("format_name", ["text", "html"])
def test_unauthenticated_root_pointer_is_described_as_whole_document(format_name):
    report = replace(audit_value(SIGNED_RECORD), unauthenticated=("",))
    assert report.verdict == "verified"
    output = render_reports(format_name, [report]).getvalue().replace("<code>", "")
    assert "Not covered by a signature: the whole document" in output
