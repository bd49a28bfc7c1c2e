"""Every finding has a message, a valid pointer and, for a comparison, both values."""

import json
import re

import pytest

from tests.helpers.document_cases import CASE_DOCUMENTS, SINGLE_DOCUMENT_VECTORS
from tests.helpers.support import REMOVED, SIGNER, get_codes
from vectors import run
from verifier import Key, audit
from verifier.testing import to_bytes

WHOLE_DOCUMENT_CODES = ("input.", "record.unexpected", "schema.invalid")
COMPARISON_CODES = re.compile("mismatch|label|untrusted|unexpected|misquoted|unsupported|snapshot")


def resolve_pointer(document, pointer):
    for segment in pointer.split("/")[1:]:
        members = dict(enumerate(document)) if isinstance(document, list) else document
        name = segment.replace("~1", "/").replace("~0", "~")
        document = {str(key): value for key, value in members.items()}.get(name, REMOVED)
    return document


def has_parent(document, pointer):
    """Only the last segment of `pointer` may be absent: a finding may report a missing member."""
    parent = resolve_pointer(document, pointer.rpartition("/")[0])
    return pointer.startswith("/") and isinstance(parent, dict | list)


def assert_finding_shapes(report, raw):
    for finding in report.findings:
        assert isinstance(finding.problem, str), finding
        assert not re.search(r"\bNone\b", f"{finding.message} {finding.pointer or ''}"), finding
        if finding.pointer and "/by_detector/" not in finding.pointer:
            assert has_parent(json.loads(raw), finding.pointer), finding
        elif not finding.pointer:
            assert finding.code.startswith(WHOLE_DOCUMENT_CODES), finding
        assert finding.expected != "null" or finding.code == "integrity.finding-mismatch", finding
        if finding.actual == "null":
            assert resolve_pointer(json.loads(raw), finding.pointer) is None, finding
        if COMPARISON_CODES.search(finding.code):
            assert finding.expected not in (None, finding.actual), finding
            assert finding.actual is not None, finding


@pytest.mark.parametrize("name", SINGLE_DOCUMENT_VECTORS)
def test_audit_gives_expected_findings_for_conformance_vector(name):
    case = SINGLE_DOCUMENT_VECTORS[name]
    raw, (expected,) = run.decode_parts(case["files"][0]["bytes"]), case["expected"]["documents"]
    keys = [
        Key(bytes.fromhex(key["hex"]), key.get("key_id"), key.get("rotates_at"))
        for key in case["keys"]
    ]
    report = audit(raw, keys=keys, expect=case.get("expect"))
    actual_codes, expected_codes = set(get_codes(report)), set(expected["codes"])
    assert report.verdict == expected["verdict"]
    assert (
        expected_codes
        <= actual_codes
        <= expected_codes.union(expected.get("other_codes", actual_codes))
    )
    assert_finding_shapes(report, raw)


@pytest.mark.parametrize("name", CASE_DOCUMENTS)
def test_audit_gives_well_formed_findings_for_case_document(name):
    raw = to_bytes(CASE_DOCUMENTS[name])
    assert_finding_shapes(audit(raw, keys=SIGNER.key), raw)
