"""Reports and their verdicts."""

import pickle
from dataclasses import replace

import pytest

from tests.helpers.support import SIGNER, audit_value
from verifier import (
    Policy,
    Report,
    Source,
    VerificationError,
)
from verifier.common.findings import make_finding
from verifier.core.kinds import KINDS

ERROR = make_finding("event.hash-mismatch", "an error")
WARNING = make_finding("event.equivocation", "a warning")
NOTE = make_finding("event.ascii-form", "a note")
BUNDLE = SIGNER.bundle()
MAY_BE_UNSIGNED = ["citations", "graph", "integrity", "manifest", "record", "state"]
LENIENT_POLICY = Policy(allow_unsigned=MAY_BE_UNSIGNED)


def make_report(kind, *findings, signed=True):
    return Report("a.json", None, kind, signed=signed, findings=findings)


@pytest.mark.parametrize("kind", [*KINDS, "unknown"])
def test_report_verdict_for_each_kind(kind):
    unsigned = make_report(kind, WARNING, signed=False)
    assert unsigned.verdict == ("unsigned" if kind in MAY_BE_UNSIGNED else "failed")
    assert not unsigned
    assert not Policy().passes(unsigned)
    assert LENIENT_POLICY.passes(unsigned) == (kind in MAY_BE_UNSIGNED)
    assert make_report(kind, WARNING, NOTE).verdict == "verified"
    assert make_report(kind, NOTE, ERROR).verdict == "failed"
    assert not LENIENT_POLICY.passes(make_report(kind, ERROR, signed=False))


def test_report_defaults_to_unsigned_and_unknown():
    assert Report("a.json", None, "bundle").verdict == "failed"
    assert Report("a.json", None).kind == "unknown"


def test_report_to_dict():
    document = replace(
        make_report("record", NOTE), line=7, source=Source("zenodo", "77", None), title="A title"
    )
    assert document.to_dict() == {
        "input": "a.json:7",
        "sha256": None,
        "kind": "record",
        "pith_number": None,
        "source": "zenodo:77",
        "title": "A title",
        "verdict": "verified",
        "passed": True,
        "signed_by": [],
        "checks": {},
        "unauthenticated": [],
        "findings": [NOTE.to_dict()],
    }
    assert make_report("bundle", ERROR).to_dict()["passed"] is False


def test_report_with_check_keeps_a_failure():
    document = make_report("bundle").with_check("address", WARNING)
    assert document.checks == {"address": "ok"}
    document = document.with_check("address", ERROR).with_check("address")
    assert (document.checks, document.findings) == ({"address": "failed"}, (WARNING, ERROR))


def test_report_error_names_the_first_error_finding():
    error = VerificationError(
        make_report("bundle", WARNING, ERROR, ERROR._replace(problem="later"))
    )
    assert str(error) == "event.hash-mismatch: an error"


def test_report_can_be_pickled():
    result = audit_value(BUNDLE)
    assert pickle.loads(pickle.dumps(result)) == result


def test_report_kind_names():
    assert sorted(KINDS) == sorted([*MAY_BE_UNSIGNED, "bundle", "proof"])


def test_report_checks_are_immutable():
    checks = {"address": "failed"}
    report = Report("a.json", None, checks=checks)
    checks["address"] = "ok"
    with pytest.raises(TypeError):
        report.checks["address"] = "ok"
    assert report.checks == {"address": "failed"}
