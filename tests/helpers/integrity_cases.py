"""Integrity report builders, and a table of failing reports."""

from tests.helpers.support import REMOVED, SIGNER, edit_member
from vectors.authoring.case import hash_value
from verifier.core.canonical import omit_members
from verifier.testing import Signer

ARXIV_ID = "2501.99999"
AUDITED_AT, RESCINDED_AT = "2026-07-06T12:00:00Z", "2026-07-06T13:00:00Z"
UNTRUSTED_SIGNER = Signer("stranger")


def make_integrity_finding(severity="advisory", **changes):
    return {
        "detector": "doi",
        "ref_index": 3,
        "audited_at": AUDITED_AT,
        "finding_type": "broken",
        "severity": severity,
        "verdict_class": "incontrovertible",
        "note": "No such DOI.",
        "detected_doi": "10.5555/1",
        "detected_arxiv_id": None,
    } | changes


def make_integrity_event(finding, signer=SIGNER, **changes):
    evidence = {"reference": finding["ref_index"], "pages": "183\u2013207"}
    payload = finding | {
        "arxiv_id": ARXIV_ID,
        "paper_version": 2,
        "event_type": "pith.integrity.v1",
        "evidence": evidence,
        "evidence_hash": hash_value({"d": finding["detector"], "e": evidence}),
    }
    payload = {name: value for name, value in (payload | changes).items() if value is not REMOVED}
    return {
        "event_type": "pith.integrity.v1",
        "payload": payload,
        "payload_sha256": hash_value(payload),
        "signature_b64": signer.sign(hash_value(payload)),
        "signing_key_id": signer.key.key_id,
    }


def count_severities(findings):
    severities = [entry["severity"] for entry in findings]
    return {name: severities.count(name) for name in ("critical", "advisory", "informational")}


def make_integrity_report(findings, events=None, form="pith"):
    """Return a report whose summary matches `findings`; `events` defaults to one per finding."""
    groups = {finding["detector"]: [] for finding in findings}
    for entry in findings:
        groups[entry["detector"]].append(entry)
    by_detector = {
        name: count_severities(group) | {"total": len(group)} for name, group in groups.items()
    }
    detectors = [{"name": "doi"}]
    return {
        "schema": "https://pith.science/schemas/pith-integrity/v1.json",
        "arxiv_id": ARXIV_ID,
        "pith_number": ARXIV_ID,
        "integrity": {
            "clean": not findings,
            "summary": count_severities(findings) | {"by_detector": by_detector},
            "detectors_run": detectors,
            "findings": findings,
            "snapshot_sha256": hash_value(
                {"payload": {"detectors": detectors, "findings": findings}}, form
            ),
        },
        "events": list(map(make_integrity_event, findings)) if events is None else events,
    }


def make_unavailable_report(events=(), **section):
    return make_integrity_report([], list(events)) | {"integrity": {"available": False, **section}}


def remove_signature(event):
    return omit_members(event, "signature_b64")


def make_rescission(finding, signer=SIGNER):
    withdrawn = finding | {"verdict_class": "rescinded", "audited_at": RESCINDED_AT}
    return make_integrity_event(withdrawn, signer, evidence={"reason": "It resolves after all."})


ADVISORY, CRITICAL, INFORMATIONAL = (
    make_integrity_finding(),
    make_integrity_finding("critical", ref_index=7),
    make_integrity_finding("informational"),
)
INTEGRITY_REPORT = make_integrity_report([ADVISORY])
MIXED_REPORT = make_integrity_report(
    [ADVISORY, CRITICAL, make_integrity_finding("informational", detector="a/b")]
)
FINDING_CODE, CRITICAL_CODE, UNSIGNED_CODE = (
    "integrity.finding",
    "integrity.critical",
    "integrity.unsigned",
)
HIDDEN_CODE, SUMMARY_CODE = "integrity.hidden-critical", "integrity.summary-mismatch"
SUMMARY = "/integrity/summary"


def make_edit_case(pointer, value, document=INTEGRITY_REPORT):
    """Return the edited `document`, and `pointer` as the location of its only error."""
    return edit_member(document, pointer, value), pointer


FAILING_INTEGRITY_REPORTS = {
    "no findings member": ("schema.invalid", *make_edit_case("/integrity/findings", REMOVED)),
    "changed payload": (
        "integrity.hash-mismatch",
        edit_member(INTEGRITY_REPORT, "/events/0/payload/note", "x"),
        "/events/0/payload_sha256",
    ),
    "signed but wrong evidence hash": (
        "integrity.hash-mismatch",
        make_integrity_report([ADVISORY], [make_integrity_event(ADVISORY, evidence={})]),
        "/events/0/payload/evidence_hash",
    ),
    "different event's signature": (
        "integrity.bad-signature",
        *make_edit_case(
            "/events/1/signature_b64", make_integrity_event(ADVISORY)["signature_b64"], MIXED_REPORT
        ),
    ),
    "bad copy after a good event": (
        "integrity.bad-signature",
        make_integrity_report(
            [ADVISORY],
            [
                make_integrity_event(ADVISORY),
                make_integrity_event(ADVISORY) | {"signature_b64": "AAAA"},
            ],
        ),
        "/events/1/signature_b64",
    ),
    "untrusted event": (
        "key.untrusted",
        make_integrity_report([ADVISORY], [make_integrity_event(ADVISORY, UNTRUSTED_SIGNER)]),
        "/events/0/signing_key_id",
    ),
    "different key id": (
        "integrity.signature-label",
        *make_edit_case("/events/0/signing_key_id", "x"),
    ),
    "no key id": (
        "integrity.signature-label",
        *make_edit_case("/events/0/signing_key_id", REMOVED),
    ),
    "different event type": (
        "integrity.signature-label",
        *make_edit_case("/events/0/event_type", "x"),
    ),
    "other paper's number": (
        "integrity.other-paper",
        *make_edit_case("/pith_number", "2501.00001"),
    ),
    "other paper's event": (
        "integrity.other-paper",
        make_integrity_report([ADVISORY], [make_integrity_event(ADVISORY, arxiv_id="2501.00001")]),
        "/events/0/payload/arxiv_id",
    ),
    "marked clean": (SUMMARY_CODE, *make_edit_case("/integrity/clean", True)),
    "marked clean beside an informational finding": (
        SUMMARY_CODE,
        *make_edit_case("/integrity/clean", True, MIXED_REPORT),
    ),
    "not clean without a finding": (
        SUMMARY_CODE,
        *make_edit_case("/integrity/clean", False, make_integrity_report([])),
    ),
    "different section hash": (
        SUMMARY_CODE,
        *make_edit_case("/integrity/snapshot_sha256", "0" * 64),
    ),
    "wrong total": (SUMMARY_CODE, *make_edit_case(SUMMARY + "/total", 2, MIXED_REPORT)),
    "count without findings": (SUMMARY_CODE, *make_edit_case(SUMMARY + "/critical", 1)),
    "true for 1": (SUMMARY_CODE, *make_edit_case(SUMMARY + "/advisory", True)),
    **{
        f"{severity} count {change}": (
            SUMMARY_CODE,
            *make_edit_case(f"{SUMMARY}/{severity}", value, MIXED_REPORT),
        )
        for severity in count_severities([])
        for change, value in (("is wrong", 0), ("is omitted", REMOVED))
    },
    "detector's count": (
        SUMMARY_CODE,
        *make_edit_case(SUMMARY + "/by_detector/doi/critical", 0, MIXED_REPORT),
    ),
    "detector's total": (
        SUMMARY_CODE,
        *make_edit_case(SUMMARY + "/by_detector/doi/total", 1, MIXED_REPORT),
    ),
    "detector omitted": (
        SUMMARY_CODE,
        edit_member(
            MIXED_REPORT, SUMMARY + "/by_detector", {"doi": count_severities([ADVISORY, CRITICAL])}
        ),
        SUMMARY + "/by_detector/a~1b/informational",
    ),
    "detector fabricated": (
        SUMMARY_CODE,
        edit_member(INTEGRITY_REPORT, SUMMARY + "/by_detector/x", {"total": 1}),
        SUMMARY + "/by_detector/x/total",
    ),
    "summary of an unavailable section": (
        SUMMARY_CODE,
        make_unavailable_report(summary={"critical": 1}),
        SUMMARY + "/critical",
    ),
    **{
        f"finding with different {name}": (
            "integrity.finding-mismatch",
            make_integrity_report(
                [ADVISORY, CRITICAL | {name: "x"}],
                [make_integrity_event(ADVISORY), make_integrity_event(CRITICAL)],
            ),
            f"/integrity/findings/1/{name}",
        )
        for name in (*omit_members(CRITICAL, "detector", "ref_index", "audited_at"), "evidence")
    },
    **{
        f"critical finding under different {name}": (
            HIDDEN_CODE,
            make_integrity_report([CRITICAL | {name: "x"}], [make_integrity_event(CRITICAL)]),
            "/events/0/payload",
        )
        for name in ("detector", "ref_index", "audited_at")
    },
    "critical finding omitted": (
        HIDDEN_CODE,
        make_integrity_report(
            [ADVISORY], [make_integrity_event(ADVISORY), make_integrity_event(CRITICAL)]
        ),
        "/events/1/payload",
    ),
    "advisory entry for a finding that became critical": (
        HIDDEN_CODE,
        make_integrity_report(
            [ADVISORY],
            [
                make_integrity_event(ADVISORY | {"severity": level})
                for level in ("advisory", "critical")
            ],
        ),
        "/events/1/payload",
    ),
    "one entry for two critical findings": (
        HIDDEN_CODE,
        make_integrity_report(
            [CRITICAL],
            [
                make_integrity_event(CRITICAL),
                make_integrity_event(
                    CRITICAL, evidence=None, evidence_hash=hash_value({"d": "doi", "e": None})
                ),
            ],
        ),
        "/events/1/payload",
    ),
    "critical event beside no list": (
        HIDDEN_CODE,
        make_unavailable_report([make_integrity_event(CRITICAL)]),
        "/events/0/payload",
    ),
    "unsigned critical event omitted": (
        HIDDEN_CODE,
        make_integrity_report([], [remove_signature(make_integrity_event(CRITICAL))]),
        "/events/0/payload",
    ),
    "rescission of other evidence": (
        HIDDEN_CODE,
        make_integrity_report([], [make_rescission(ADVISORY), make_integrity_event(CRITICAL)]),
        "/events/1/payload",
    ),
    "unsigned rescission": (
        HIDDEN_CODE,
        make_integrity_report(
            [],
            [
                make_integrity_event(CRITICAL),
                remove_signature(make_rescission(CRITICAL | {"severity": "advisory"})),
            ],
        ),
        "/events/0/payload",
    ),
    "untrusted rescission": (
        "key.untrusted",
        make_integrity_report(
            [], [make_integrity_event(CRITICAL), make_rescission(CRITICAL, UNTRUSTED_SIGNER)]
        ),
        "/events/1/signing_key_id",
    ),
}
