"""Integrity reports: signed events, and the unsigned list and summary that must match them."""

import pytest

from tests.helpers.integrity_cases import (
    ADVISORY,
    ARXIV_ID,
    CRITICAL,
    CRITICAL_CODE,
    FAILING_INTEGRITY_REPORTS,
    FINDING_CODE,
    INFORMATIONAL,
    INTEGRITY_REPORT,
    MIXED_REPORT,
    SUMMARY,
    UNSIGNED_CODE,
    UNTRUSTED_SIGNER,
    hash_value,
    make_integrity_event,
    make_integrity_finding,
    make_integrity_report,
    make_rescission,
    make_unavailable_report,
    remove_signature,
)
from tests.helpers.support import REMOVED, SIGNER, audit_value, edit_member, get_codes
from verifier import Key, Source, VerificationError, verify
from verifier.core.canonical import omit_members
from verifier.documents.audit import audit_document, make_settings
from verifier.testing import to_bytes


@pytest.mark.parametrize(
    ("code", "document", "pointer"),
    FAILING_INTEGRITY_REPORTS.values(),
    ids=FAILING_INTEGRITY_REPORTS,
)
def test_integrity_report_fails_with_one_error(code, document, pointer):
    report = audit_value(document)
    errors = [(entry.code, entry.pointer) for entry in report.findings if entry.severity == "error"]
    assert (report.kind, report.verdict, errors) == ("integrity", "failed", [(code, pointer)])
    assert "failed" in report.checks.values()


def test_invalid_event_keeps_later_errors_and_skips_findings():
    document = edit_member(
        edit_member(MIXED_REPORT, "/events/0/payload/note", "x"), "/events/2/signing_key_id", "x"
    )
    report = audit_value(document)
    assert get_codes(report, "error") == ["integrity.hash-mismatch", "integrity.signature-label"]
    assert report.checks["findings"] == "not-run"


ACCENTED = make_integrity_finding(note="R\xe9f\xe9rence")
VERIFIED_REPORTS = {
    "one finding": (INTEGRITY_REPORT, [FINDING_CODE]),
    "each severity": (MIXED_REPORT, [FINDING_CODE, CRITICAL_CODE, FINDING_CODE]),
    "no pith_number": (omit_members(INTEGRITY_REPORT, "pith_number"), [FINDING_CODE]),
    "no type beside the payload": (
        edit_member(INTEGRITY_REPORT, "/events/0/event_type", REMOVED),
        [FINDING_CODE],
    ),
    "no type in the payload": (
        make_integrity_report([ADVISORY], [make_integrity_event(ADVISORY, event_type=REMOVED)]),
        [FINDING_CODE],
    ),
    "no counts by detector": (
        edit_member(INTEGRITY_REPORT, SUMMARY + "/by_detector", REMOVED),
        [FINDING_CODE],
    ),
    "zero omitted": (edit_member(INTEGRITY_REPORT, SUMMARY + "/critical", REMOVED), [FINDING_CODE]),
    "total that matches": (edit_member(INTEGRITY_REPORT, SUMMARY + "/total", 1), [FINDING_CODE]),
    "informational finding, not clean": (make_integrity_report([INFORMATIONAL]), [FINDING_CODE]),
    "informational finding, clean": (
        edit_member(make_integrity_report([INFORMATIONAL]), "/integrity/clean", True),
        [FINDING_CODE],
    ),
    "section hashed in pith": (make_integrity_report([ACCENTED]), [FINDING_CODE]),
    "section hashed in pith-ascii": (
        make_integrity_report([ACCENTED], form="pith-ascii"),
        [FINDING_CODE],
    ),
    "finding that omits a member": (
        make_integrity_report([omit_members(ADVISORY, "note")], [make_integrity_event(ADVISORY)]),
        [FINDING_CODE],
    ),
    "finding that adds a member": (
        make_integrity_report([ADVISORY | {"url": "x"}], [make_integrity_event(ADVISORY)]),
        [FINDING_CODE],
    ),
    "repeated event": (
        make_integrity_report([CRITICAL], [make_integrity_event(CRITICAL)] * 2),
        [CRITICAL_CODE],
    ),
    "non-critical event omitted": (
        make_integrity_report([], [make_integrity_event(ADVISORY)]),
        ["integrity.unlisted-finding", FINDING_CODE],
    ),
    "rescinded, and omitted": (
        make_integrity_report([], [make_integrity_event(CRITICAL), make_rescission(CRITICAL)]),
        [],
    ),
    "rescinded first": (
        make_integrity_report(
            [ADVISORY],
            [
                make_rescission(CRITICAL),
                make_integrity_event(CRITICAL),
                make_integrity_event(ADVISORY),
            ],
        ),
        [FINDING_CODE],
    ),
    "rescinded, and still listed": (
        make_integrity_report(
            [CRITICAL], [make_integrity_event(CRITICAL), make_rescission(CRITICAL)]
        ),
        [],
    ),
    **{
        f"findings that differ in {name}, in the other order": (
            make_integrity_report(
                [ADVISORY, ADVISORY | {name: "x"}],
                [make_integrity_event(ADVISORY | {name: "x"}), make_integrity_event(ADVISORY)],
            ),
            # The other members do not change the evidence_hash, so both are one finding.
            [FINDING_CODE] * (2 if name in ("detector", "ref_index", "severity") else 1),
        )
        for name in ADVISORY
    },
    "finding emitted twice": (
        make_integrity_report(
            [CRITICAL], [make_integrity_event(CRITICAL), make_integrity_event(CRITICAL, x=1)]
        ),
        ["integrity.critical"],
    ),
}


@pytest.mark.parametrize(("document", "expected"), VERIFIED_REPORTS.values(), ids=VERIFIED_REPORTS)
def test_integrity_report_is_verified_with_expected_findings(document, expected):
    report = audit_value(document)
    assert (report.verdict, get_codes(report)) == ("verified", expected)
    findings = "partial" if "integrity.unlisted-finding" in expected else "ok"
    checks = dict(report.checks)
    assert checks.pop("findings") == findings
    assert set(checks.values()) == {"ok"}
    assert report.signed_by == (SIGNER.key.fingerprint,)


UNSIGNED_REPORTS = {
    "no event": (make_integrity_report([]), [], "not-run", "ok"),
    "no events member": (
        omit_members(INTEGRITY_REPORT, "events"),
        [UNSIGNED_CODE, FINDING_CODE],
        "not-run",
        "partial",
    ),
    "unavailable section": (make_unavailable_report(), [], "not-run", "ok"),
    "unavailable section with a hash": (
        make_unavailable_report(
            snapshot_sha256=hash_value({"payload": {"detectors": [], "findings": []}})
        ),
        *([], "not-run", "ok"),
    ),
    "no signature": (
        make_integrity_report([ADVISORY], [remove_signature(make_integrity_event(ADVISORY))]),
        [UNSIGNED_CODE, FINDING_CODE],
        "not-run",
        "ok",
    ),
    "one signature of two": (
        make_integrity_report(
            [ADVISORY, CRITICAL],
            [make_integrity_event(ADVISORY), remove_signature(make_integrity_event(CRITICAL))],
        ),
        *([UNSIGNED_CODE, FINDING_CODE, CRITICAL_CODE], "partial", "ok"),
    ),
    "finding fabricated": (
        make_integrity_report([ADVISORY, CRITICAL], [make_integrity_event(ADVISORY)]),
        *([UNSIGNED_CODE, "integrity.critical", FINDING_CODE], "ok", "partial"),
    ),
    "finding listed twice": (
        make_integrity_report([ADVISORY, ADVISORY], [make_integrity_event(ADVISORY)]),
        *([UNSIGNED_CODE, FINDING_CODE, FINDING_CODE], "ok", "partial"),
    ),
}


@pytest.mark.parametrize(
    ("document", "expected", "events", "findings"), UNSIGNED_REPORTS.values(), ids=UNSIGNED_REPORTS
)
def test_integrity_report_is_unsigned(document, expected, events, findings):
    report = audit_value(document)
    assert (report.verdict, get_codes(report), report.unauthenticated) == (
        "unsigned",
        expected,
        ("",),
    )
    assert (report.checks["events"], report.checks["findings"]) == (events, findings)
    with pytest.raises(VerificationError):
        verify(to_bytes(document), keys=SIGNER.key)


@pytest.mark.parametrize(
    ("event", "expected_message"),
    [
        (make_integrity_event(ADVISORY), "advisory finding by doi at reference 3: No such DOI."),
        (
            make_integrity_event(make_integrity_finding(ref_index=None, note=None)),
            "advisory finding by doi: no note",
        ),
        (
            make_integrity_event(make_integrity_finding(ref_index=None, note="x" * 601)),
            f"advisory finding by doi: {'x' * 597}...",
        ),
        (
            remove_signature(make_integrity_event(ADVISORY)),
            "advisory finding by doi at reference 3: No such DOI. (unsigned)",
        ),
    ],
    ids=["complete", "minimal", "long", "unsigned"],
)
def test_finding_message_comes_from_payload(event, expected_message):
    last = audit_value(make_integrity_report([], [event])).findings[-1]
    assert (last.message, last.pointer) == (expected_message, "/events/0/payload")


@pytest.mark.parametrize(
    ("versions", "version"), [((2, 2), 2), ((1, 2), None), (("2", "2"), None), ((REMOVED, 2), None)]
)
def test_source_version_is_common_to_all_events(versions, version):
    events = [
        make_integrity_event(finding, paper_version=value)
        for finding, value in zip((ADVISORY, CRITICAL), versions, strict=True)
    ]
    document = make_integrity_report([ADVISORY, CRITICAL], events)
    assert audit_value(document).source == Source("arxiv", ARXIV_ID, version)
    assert audit_value(document, expect=f"{ARXIV_ID}v2").passed == (version == 2)


def test_unauthenticated_lists_unsigned_members():
    document = make_integrity_report(
        [ADVISORY, CRITICAL],
        [
            make_integrity_event(ADVISORY) | {"id": 1},
            make_integrity_event(CRITICAL, event_type=REMOVED),
        ],
    )
    pointers = ["/events/0/id", "/events/1/event_type", "/integrity", "/schema"]
    assert audit_value(document).unauthenticated == tuple(pointers)
    key_ids = ["/events/0/signing_key_id", "/events/1/signing_key_id"]
    assert list(audit_value(document, keys=Key(SIGNER.key.raw)).unauthenticated) == sorted(
        pointers + key_ids
    )


def test_signature_check_tries_every_trusted_key():
    document = make_integrity_report(
        [ADVISORY, CRITICAL],
        [make_integrity_event(ADVISORY), make_integrity_event(CRITICAL, UNTRUSTED_SIGNER)],
    )
    report = audit_value(document, keys=[UNTRUSTED_SIGNER.key, SIGNER.key])
    assert report.passed
    assert report.signed_by == (SIGNER.key.fingerprint, UNTRUSTED_SIGNER.key.fingerprint)


def test_verify_returns_distinct_payloads():
    events = [
        make_integrity_event(ADVISORY),
        make_integrity_event(CRITICAL),
        make_integrity_event(ADVISORY),
    ]
    verified = verify(
        to_bytes(make_integrity_report([ADVISORY, CRITICAL], events)), keys=SIGNER.key
    )
    assert verified[:4] == ("integrity", None, None, [entry["payload"] for entry in events[:2]])
    assert verified.report.passed


def test_unsigned_report_names_its_paper_without_version():
    report = audit_value(make_integrity_report([]))
    assert report.source == Source("arxiv", ARXIV_ID, None)
    assert list(report.checks)[:4] == ["schema", "events", "findings", "summary"]


def test_entry_without_event_is_marked_unsigned():
    last = audit_value(make_integrity_report([ADVISORY], [])).findings[-1]
    assert (last.code, last.message.endswith(" (unsigned)")) == (FINDING_CODE, True)


def test_detector_count_includes_each_entry():
    document = make_integrity_report([ADVISORY, make_integrity_finding(ref_index=4)])
    assert audit_value(document).verdict == "verified"
    report = audit_value(edit_member(document, SUMMARY + "/by_detector/doi/advisory", 1))
    assert get_codes(report, "error") == ["integrity.summary-mismatch"]


def build_history(document):
    return audit_document(to_bytes(document), "a", make_settings(SIGNER.key)).history


def test_history_event_has_signed_finding():
    document = INTEGRITY_REPORT["events"][0]
    (event,) = build_history(INTEGRITY_REPORT).events
    (finding,) = event.findings
    assert (event.subject, event.type, event.target) == (ARXIV_ID, "pith.integrity.v1", "integrity")
    assert (
        event.id == f"sha256:{event.payload_digest.hex()}" == f"sha256:{document['payload_sha256']}"
    )
    assert (event.supersedes, finding.key) == ((), f":{document['payload']['evidence_hash']}")


@pytest.mark.parametrize("audited_at", [REMOVED, None, "x"], ids=["absent", "null", "invalid"])
def test_history_event_without_valid_time_is_at_epoch(audited_at):
    document = make_integrity_report([], [make_integrity_event(ADVISORY, audited_at=audited_at)])
    (event,) = build_history(document).events
    assert (event.created_at, event.instant) == ("1970-01-01T00:00:00Z", 0)


def test_history_has_events_in_time_order_and_latest_time():
    times = [f"2026-07-0{day}T12:00:00Z" for day in range(1, 7)]
    findings = [make_integrity_finding(audited_at=time) for time in reversed(times)]
    history = build_history(make_integrity_report(findings))
    assert ([event.created_at for event in history.events], history.built_at) == (times, times[-1])


def test_payload_hash_in_pith_form_fails():
    event = make_integrity_event(ADVISORY)
    digest = hash_value(event["payload"], "pith")
    event |= {"payload_sha256": digest, "signature_b64": SIGNER.sign(digest)}
    report = audit_value(make_integrity_report([ADVISORY], [event]))
    assert get_codes(report, "error") == ["integrity.hash-mismatch"]
