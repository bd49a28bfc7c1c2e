"""The JUnit report."""

import pytest

from tests.helpers.report_formats import (
    ALTERED_BUNDLE,
    VALID_BUNDLE,
    build_document_tar,
    parse_junit_cases,
)
from tests.helpers.support import RECORD


def test_junit_totals_match_junitparser(run_verify):
    junitparser = pytest.importorskip("junitparser")
    files = {"a.json": VALID_BUNDLE, "b.json": ALTERED_BUNDLE, "c.json": RECORD, "d.txt": b""}
    text = run_verify("junit", ".", "--list-skipped", files=files).out
    (suite,) = junitparser.JUnitXml.fromstring(text.encode())
    declared_counts = suite.tests, suite.failures, suite.errors, suite.skipped
    suite.update_statistics()
    assert (
        declared_counts
        == (suite.tests, suite.failures, suite.errors, suite.skipped)
        == (4, 2, 0, 1)
    )


def test_junit_failure_precedes_passing_case_with_same_name(run_verify):
    files = {"a.tar": build_document_tar(("b.json", VALID_BUNDLE), ("b.json", ALTERED_BUNDLE))}
    first, second = parse_junit_cases(run_verify("junit", "a.tar", files=files).out)
    assert first.get("name") == second.get("name") == "a.tar!/b.json"
    assert "bundle.hash-mismatch" in first.findtext("failure")


def test_junit_allowed_unsigned_document_states_verdict(run_verify):
    outcome = run_verify("junit", "a", "--allow-unsigned", "record", files={"a": RECORD})
    assert "verdict unsigned" in parse_junit_cases(outcome.out)[0].findtext("system-out")
