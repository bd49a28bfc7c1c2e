"""`verify(policy=)`."""

import pickle

import pytest

from tests.helpers.histories import make_build, make_snapshot
from tests.helpers.support import RECORD, SIGNER
from verifier import Policy, PolicyError, VerificationError, Verified, verify
from verifier.testing import to_bytes

CODE = "event.equivocation"
EQUIVOCATING_BUNDLE = to_bytes(make_build(9, make_snapshot("a"), make_snapshot("b")))
LENIENT_POLICY = Policy(warn_on=["event."], allow_unsigned=["state", "record"])


def test_verify_returns_content_that_the_policy_exempts():
    verified = verify(EQUIVOCATING_BUNDLE, keys=SIGNER.key, policy=LENIENT_POLICY, kind="bundle")
    assert isinstance(verified, Verified)
    assert verified.record == RECORD


def test_verify_raises_policy_error_with_the_stops():
    policy = Policy(fail_on=[CODE], warn_on=["event.conflict"])
    with pytest.raises(PolicyError, match=f"^{CODE}: ") as caught:
        verify(EQUIVOCATING_BUNDLE, keys=SIGNER.key, policy=policy)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, VerificationError)
        assert error.report.verdict == "verified"
        assert [stop.code for stop in error.stops] == [CODE]


def test_verify_applies_the_default_policy():
    with pytest.raises(PolicyError, match=r"event\.conflict"):
        verify(EQUIVOCATING_BUNDLE, keys=SIGNER.key)


@pytest.mark.parametrize(
    "options", [{"kind": "record"}, {"policy": Policy(kinds="record", warn_on="event.")}]
)
def test_verify_rejects_another_kind(options):
    with pytest.raises(VerificationError, match=r"input\.wrong-kind"):
        verify(EQUIVOCATING_BUNDLE, keys=SIGNER.key, **{"policy": LENIENT_POLICY} | options)


@pytest.mark.parametrize(
    ("document", "verdict"),
    [
        (RECORD, "unsigned"),
        (SIGNER.bundle()["state"], "unsigned"),
        (SIGNER.bundle() | {"built_at": "2030-01-01T00:00:00Z"}, "failed"),
    ],
    ids=["record", "state", "modified-bundle"],
)
def test_no_policy_makes_verify_return_unauthenticated_content(document, verdict):
    with pytest.raises(VerificationError) as caught:
        verify(to_bytes(document), keys=SIGNER.key, policy=LENIENT_POLICY)
    assert caught.value.report.verdict == verdict
