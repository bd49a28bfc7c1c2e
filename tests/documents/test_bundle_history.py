"""Conflicts and integrity findings inside one bundle."""

import json

import pytest

from tests.helpers.histories import (
    COSIGNER,
    ROTATED_SIGNER,
    TRUSTED_KEYS,
    make_build,
    make_challenge,
    make_created,
    make_finding,
    make_rescission,
    make_snapshot,
    rename_signer,
)
from tests.helpers.integrity_cases import make_integrity_finding
from tests.helpers.support import RECORD, SIGNER, audit_value, edit_member, get_codes
from verifier import Policy
from verifier.documents.event import parse_event
from verifier.documents.proof import make_proof
from verifier.documents.result import History
from verifier.render.wording import describe_verdict
from verifier.testing import to_bytes


def make_listing(*entries):
    return make_snapshot("a", sections={"integrity": {"findings": list(entries)}})


def audit_events(*events):
    return audit_value(make_build(9, *events), keys=TRUSTED_KEYS)


SNAPSHOT, FINDING, RESCISSION = make_snapshot("a"), make_finding(1), make_rescission(1)
ENTRY = make_integrity_finding("critical", ref_index=1)
OTHER_ENTRY = ENTRY | {"note": "Another finding for the same reference."}
CRITICAL, ADVISORY, GROUP = "integrity.critical", "integrity.finding", "event.finding-group"
CONFLICT, EQUIVOCATION = "event.conflict", "event.equivocation"
BUNDLES = {
    "conflict": ([SNAPSHOT, make_snapshot("b")], [EQUIVOCATION, CONFLICT]),
    "conflict across a rotation": ([SNAPSHOT, make_snapshot("b", 1, ROTATED_SIGNER)], [CONFLICT]),
    "conflict under two signer_ids": (
        [SNAPSHOT, rename_signer(make_snapshot("b"), "x")],
        [EQUIVOCATION, CONFLICT],
    ),
    "snapshots of two signers": (
        [SNAPSHOT, rename_signer(make_snapshot("b", 1, ROTATED_SIGNER), "x", ROTATED_SIGNER)],
        [],
    ),
    "snapshot under two keys": ([SNAPSHOT, make_snapshot("a", 1, ROTATED_SIGNER)], []),
    "superseded across a rotation": (
        [SNAPSHOT, make_snapshot("b", 1, ROTATED_SIGNER, supersedes=[SNAPSHOT["event_id"]])],
        [],
    ),
    "unordered snapshots": ([SNAPSHOT, make_snapshot("b", 2)], [EQUIVOCATION]),
    "reissued receipt": ([make_created(reissue_day=2)], [EQUIVOCATION]),
    "unknown type": (
        [make_challenge("a"), make_challenge("b")],
        [EQUIVOCATION, "event.unknown-type"],
    ),
    "finding": ([FINDING], [CRITICAL]),
    "findings with one target": (
        [FINDING, make_finding(2, "informational", 2)],
        [GROUP, ADVISORY, CRITICAL],
    ),
    "finding emitted twice": ([FINDING, make_finding(1, day=2)], [GROUP, CRITICAL]),
    "finding emitted again as advisory": (
        [FINDING, make_finding(1, "advisory", 2)],
        [GROUP, CRITICAL],
    ),
    "finding as event and entry": ([FINDING, make_listing(ENTRY)], [CRITICAL]),
    "critical entry beside an advisory event": (
        [make_finding(1, "advisory"), make_listing(ENTRY)],
        [ADVISORY, CRITICAL],
    ),
    "rescinded": ([FINDING, RESCISSION, make_listing(ENTRY)], [GROUP]),
    "rescinded without its event": ([make_rescission(1, note="Wrong."), make_listing(ENTRY)], []),
    "another entry than the rescinded event": (
        [FINDING, RESCISSION, make_listing(OTHER_ENTRY)],
        [GROUP, CRITICAL],
    ),
    "rescission that fits two entries": (
        [make_rescission(1, note="Wrong."), make_listing(ENTRY, OTHER_ENTRY)],
        [CRITICAL, CRITICAL],
    ),
    **{
        f"rescission for an entry with different {name}": (
            [make_rescission(1, note="Wrong."), make_listing(ENTRY | {name: "x"})],
            [CRITICAL],
        )
        for name in ("detector", "ref_index", "finding_type", "detected_doi", "detected_arxiv_id")
    },
    "rescission inside record_created": (
        [
            FINDING,
            SIGNER.seal_event(edit_member(make_created(), "/payload/x", RESCISSION["payload"])),
        ],
        [EQUIVOCATION, CRITICAL],
    ),
    "rescinded entry": ([make_listing(ENTRY | {"verdict_class": "rescinded"})], []),
    "rescinded by a cosigner": (
        [FINDING, make_listing(OTHER_ENTRY), make_rescission(1, signer=COSIGNER)],
        ["event.cosigned", CRITICAL, CRITICAL],
    ),
}


@pytest.mark.parametrize(("events", "expected"), BUNDLES.values(), ids=BUNDLES)
def test_audit_reports_conflicts_and_findings(events, expected):
    report = audit_events(*events)
    assert (report.verdict, get_codes(report)) == ("verified", expected)
    assert report.passed == (CONFLICT not in expected)
    assert Policy(warn_on=[CONFLICT]).passes(report)
    assert Policy(fail_on=[CRITICAL], warn_on=[CONFLICT]).passes(report) == (
        CRITICAL not in expected
    )


@pytest.mark.parametrize(
    ("signer_id", "is_trusted", "expected"),
    [
        ("pith", True, "signer_id:pith"),
        ("pith", False, SIGNER.key.fingerprint),
        ("", True, SIGNER.key.fingerprint),
        (7, True, SIGNER.key.fingerprint),
    ],
)
def test_parse_event_uses_signer_id_only_if_trusted_and_nonempty(signer_id, is_trusted, expected):
    document = edit_member(SNAPSHOT, "/signer/signer_id", signer_id)
    assert parse_event(document, 0, is_trusted=is_trusted).signer == expected


def test_audit_locates_finding_in_payload_member_and_names_cosigner():
    event = COSIGNER.event(RECORD, "audit", {"text": "a", "a/b": FINDING["payload"]})
    _, finding = audit_events(event).findings
    assert (finding.code, finding.pointer) == (CRITICAL, "/events/1/payload/a~1b")
    assert f"cosigner {COSIGNER.key.fingerprint}" in finding.message


def test_audit_reports_unrescinded_findings_of_state():
    entries = ENTRY, make_integrity_finding(), ENTRY | {"verdict_class": "rescinded"}
    report = audit_value(make_build(9, make_listing(*entries))["state"])
    assert get_codes(report) == [CRITICAL, ADVISORY]


def test_proof_of_another_type_says_that_events_may_not_contradict():
    report = audit_value(make_proof(FINDING, make_finding(2)), keys=SIGNER.key)
    assert (report.verdict, report.passed) == ("verified", False)
    assert "may not contradict each other" in describe_verdict(report, [])


def test_history_packs_equal_events_to_equal_bytes():
    event = parse_event(SNAPSHOT, 0)
    equal_event = parse_event(json.loads(to_bytes(SNAPSHOT)), 0)
    shared, distinct = (History.from_events("", [event, second]) for second in (event, equal_event))
    assert shared.packed == distinct.packed
