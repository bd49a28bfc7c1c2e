"""Which reports a policy passes."""

import pytest

from verifier import (
    Policy,
    Report,
    UsageError,
)
from verifier.common.findings import make_finding

ERROR = make_finding("event.hash-mismatch", "an error")
WARNING = make_finding("event.equivocation", "a warning")
NOTE = make_finding("event.ascii-form", "a note")


def make_report(kind, *findings, signed=True):
    return Report("a.json", None, kind, signed=signed, findings=findings)


POLICIES = {
    "a warning passes": ({}, make_report("bundle", WARNING), []),
    "an error": ({}, make_report("bundle", WARNING, ERROR), [ERROR.code]),
    "strict": ({"strict": True}, make_report("bundle", NOTE, WARNING), [WARNING.code]),
    "a code": ({"fail_on": NOTE.code}, make_report("bundle", NOTE, WARNING), [NOTE.code]),
    "a prefix": ({"fail_on": ["key.", "event."]}, make_report("bundle", NOTE), [NOTE.code]),
    "a gate on lesser findings stops a critical one": (
        {"fail_on": "integrity.finding"},
        make_report("bundle", make_finding("integrity.critical", "a finding")),
        ["integrity.critical"],
    ),
    "another prefix": ({"fail_on": ["key."]}, make_report("bundle", NOTE), []),
    "warn_on overrides strict": (
        {"strict": True, "warn_on": WARNING.code},
        make_report("bundle", WARNING),
        [],
    ),
    "warn_on overrides fail_on for its codes only": (
        {"fail_on": [NOTE.code, WARNING.code], "warn_on": WARNING.code[:-1]},
        make_report("bundle", NOTE, WARNING),
        [NOTE.code],
    ),
    "warn_on with an error": ({"warn_on": ERROR.code}, make_report("bundle", ERROR), [ERROR.code]),
    "warn_on with a proof": (
        {"warn_on": WARNING.code},
        make_report("proof", WARNING),
        [WARNING.code],
    ),
    "warn_on with an unsigned state": (
        {"warn_on": "input."},
        make_report("state", signed=False),
        ["input.unsigned"],
    ),
    "warn_on with an unsigned bundle": (
        {"warn_on": "input."},
        make_report("bundle", signed=False),
        ["input.unsigned"],
    ),
    "warn_on with a wrong kind": (
        {"warn_on": "input.", "kinds": "bundle"},
        make_report("record"),
        ["input.wrong-kind"],
    ),
    **{
        f"{code} stops by default": ({}, make_report("bundle", make_finding(code, "x")), [code])
        for code in (
            "corpus.equivocation",
            "corpus.lost-event",
            "corpus.rollback",
            "event.conflict",
        )
    },
    "warn_on with a missing document": (
        {"warn_on": "corpus.missing-record"},
        make_report("unknown", make_finding("corpus.missing-record", "x"), signed=False),
        [],
    ),
    "a proof": ({}, make_report("proof", NOTE, WARNING), [WARNING.code]),
    "unsigned": ({}, make_report("state", signed=False), ["input.unsigned"]),
    "unsigned and allowed": ({"allow_unsigned": "state"}, make_report("state", signed=False), []),
    "another kind is allowed": (
        {"allow_unsigned": "record"},
        make_report("state", signed=False),
        ["input.unsigned"],
    ),
    "a bundle with no signer": ({}, make_report("bundle", signed=False), ["input.unsigned"]),
    "the right kind": ({"kinds": ["record", "bundle"]}, make_report("bundle"), []),
    "the wrong kind": ({"kinds": "bundle"}, make_report("record"), ["input.wrong-kind"]),
    "no kind": ({"kinds": "bundle"}, make_report("unknown", ERROR), [ERROR.code]),
}


@pytest.mark.parametrize(("options", "document", "expected"), POLICIES.values(), ids=POLICIES)
def test_policy_returns_blocking_findings(options, document, expected):
    policy = Policy(**options)
    stops = policy.stops(document)
    assert [stop.code for stop in stops] == expected
    assert all(stop.problem for stop in stops)
    entry = document.to_dict(stops)
    assert entry["passed"] is policy.passes(document) is (not expected)
    assert entry.get("stopped_by") == (expected or None)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"allow_unsigned": ["bundle"]}, "'bundle' is not a kind that may be unsigned: state, "),
        ({"allow_unsigned": ["proof"]}, "may be unsigned"),
        ({"kinds": ["unknown"]}, "not a kind that is known"),
        ({"fail_on": ["event.", "evnet."]}, "'evnet.'"),
        ({"warn_on": ["evnet."]}, "'evnet.'"),
        ({"warn_on": [""]}, "no finding code"),
        ({"fail_on": [""]}, "no finding code"),
    ],
)
def test_policy_rejects_unknown_kinds_and_codes(options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        Policy(**options)


def test_policy_to_dict_is_normalized():
    policy = Policy(allow_unsigned=["state", "record", "state"], fail_on="key.", kinds=["state"])
    assert policy.to_dict() == {
        "strict": False,
        "allow_unsigned": ["record", "state"],
        "fail_on": ["key."],
        "warn_on": [],
        "kinds": ["state"],
    }


def test_policy_names_the_allowed_kinds():
    (stop,) = Policy(kinds=["state", "bundle"]).stops(make_report("record"))
    assert (stop.expected, stop.actual) == ("bundle or state", "record")
