"""A citation ledger as the input of `audit`."""

from verifier import audit
from verifier.testing.ledgers import make_ledger, write_ledger

PAGE = write_ledger(make_ledger())


def test_valid_ledger_is_unsigned():
    report = audit(PAGE)
    assert (report.kind, report.verdict) == ("citations", "unsigned")
    assert report.checks == {"grammar": "ok", "invariants": "ok"}
    assert report.unauthenticated == ("",)


def test_unparsable_ledger_fails_and_skips_invariants():
    report = audit(PAGE[:200])
    assert (report.kind, report.verdict) == ("citations", "failed")
    assert report.checks == {"grammar": "failed", "invariants": "not-run"}
