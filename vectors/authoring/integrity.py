"""Integrity reports: signed events with an unsigned finding list and summary."""

from collections import Counter
from collections.abc import Sequence

from vectors.authoring.case import (
    DELETE,
    REGISTRY,
    THIRD_PARTY,
    Cases,
    edit_members,
    expect_failed,
    expect_unsigned,
    expect_verified,
    hash_value,
)
from vectors.authoring.fixtures import SIGNED_RECORD, TIME_1200, TIME_1300, ZERO_HASH
from verifier import Form
from verifier.core.parser import Json, JsonObject
from verifier.testing import Signer

_ARXIV_ID = "2501.99999"
_SEVERITIES = ("critical", "advisory", "informational")
_FINDING_CODE, _CRITICAL_CODE = "integrity.finding", "integrity.critical"


def _make_finding(severity: str, ref_index: int | None) -> JsonObject:
    return {
        "detector": "doi_compliance",
        "finding_type": "broken_identifier",
        "severity": severity,
        "verdict_class": "incontrovertible",
        "note": "The DOI does not resolve.",
        "detected_doi": "10.5555/1",
        "detected_arxiv_id": None,
        "ref_index": ref_index,
        "audited_at": TIME_1200,
    }


def _make_event(
    finding: JsonObject, signer: Signer = REGISTRY, form: Form = "pith-ascii", **changes: Json
) -> JsonObject:
    evidence = {"ref_index": finding["ref_index"], "printed_excerpt": "5:183\u2013207"}
    payload = finding | {
        "arxiv_id": _ARXIV_ID,
        "paper_version": 1,
        "event_type": "pith.integrity.v1",
        "evidence": evidence,
        "evidence_hash": hash_value({"d": finding["detector"], "e": evidence}),
        **changes,
    }
    digest = hash_value(payload, form)
    return {
        "event_id": int(digest[:4], 16),
        "event_type": "pith.integrity.v1",
        "payload_sha256": digest,
        "signature_b64": signer.sign(digest),
        "signing_key_id": signer.key.key_id,
        "created_at": payload["audited_at"],
        "payload": payload,
    }


def _make_report(findings: Sequence[JsonObject], events: Sequence[JsonObject]) -> JsonObject:
    """Return a report whose summary and hash match `findings`, regardless of `events`."""
    severity_counts = Counter(finding["severity"] for finding in findings)
    counts = {severity: severity_counts[severity] for severity in _SEVERITIES}
    by_detector = {"doi_compliance": {"total": len(findings), **counts}} if findings else {}
    detectors = [
        {
            "name": "doi_compliance",
            "version": "1.0.0",
            "status": "completed",
            "ran_at": TIME_1200,
            "findings_count": len(findings),
        }
    ]
    return {
        "schema": "https://pith.science/schemas/pith-integrity/v1.json",
        "pith_number": _ARXIV_ID,
        "arxiv_id": _ARXIV_ID,
        "integrity": {
            "available": True,
            "summary": counts | {"by_detector": by_detector},
            "clean": not findings,
            "detectors_run": detectors,
            "findings": list(findings),
            "snapshot_sha256": hash_value(
                {"payload": {"detectors": detectors, "findings": list(findings)}}
            ),
        },
        "events": list(events),
    }


_ADVISORY, _CRITICAL = _make_finding("advisory", 3), _make_finding("critical", 7)
_ADVISORY_EVENT, _CRITICAL_EVENT = _make_event(_ADVISORY), _make_event(_CRITICAL)
_VALID_REPORT = _make_report([_ADVISORY], [_ADVISORY_EVENT])


def generate_signature_cases() -> Cases:
    """Yield the cases for the hashes, signatures and keys of integrity events."""
    yield expect_verified(
        "advisory",
        "Payloads and evidence are hashed in pith-ascii.",
        _VALID_REPORT,
        _FINDING_CODE,
        expect=_ARXIV_ID,
    )
    yield expect_verified(
        "critical",
        "A verified report may contain critical findings.",
        _make_report([_CRITICAL], [_CRITICAL_EVENT]),
        _CRITICAL_CODE,
    )
    paper_finding = _make_finding("informational", None)
    yield expect_verified(
        "without-reference",
        "A finding need not be about one reference.",
        _make_report([paper_finding], [_make_event(paper_finding)]),
        _FINDING_CODE,
    )
    yield expect_verified(
        "event-repeated",
        "A repeated event is one finding.",
        _make_report([_CRITICAL], [_CRITICAL_EVENT] * 2),
        _CRITICAL_CODE,
    )
    yield expect_failed(
        "payload-changed",
        "The hash covers the entire payload.",
        edit_members(_VALID_REPORT, {"events/0/payload/paper_version": 2}),
        "integrity.hash-mismatch",
    )
    yield expect_failed(
        "payload-in-pith-form",
        "Payloads are known to be hashed in pith-ascii, so pith is rejected.",
        _make_report([_ADVISORY], [_make_event(_ADVISORY, form="pith")]),
        "integrity.hash-mismatch",
    )
    yield expect_failed(
        "evidence-hash",
        "The evidence hash is recomputed although it is signed.",
        _make_report([_ADVISORY], [_make_event(_ADVISORY, evidence_hash=ZERO_HASH)]),
        "integrity.hash-mismatch",
    )
    keys_with_id = [{"test": True, "hex": REGISTRY.key.raw.hex(), "key_id": REGISTRY.key.key_id}]
    yield expect_failed(
        "bad-signature",
        "The signature of another payload is invalid.",
        edit_members(_VALID_REPORT, {"events/0/signature_b64": _CRITICAL_EVENT["signature_b64"]}),
        "integrity.bad-signature",
        keys=keys_with_id,
    )
    yield expect_failed(
        "stranger",
        "A matching key id does not establish trust.",
        _make_report(
            [_ADVISORY], [_make_event(_ADVISORY, Signer("stranger", key_id=REGISTRY.key.key_id))]
        ),
    )
    yield expect_failed(
        "one-event-by-stranger",
        "Every event needs a trusted key.",
        _make_report(
            [_ADVISORY, _CRITICAL], [_ADVISORY_EVENT, _make_event(_CRITICAL, THIRD_PARTY)]
        ),
        "key.untrusted",
        keys=keys_with_id,
    )
    yield expect_failed(
        "key-id-of-another-key",
        "signing_key_id must not identify a different trusted key.",
        edit_members(_VALID_REPORT, {"events/0/signing_key_id": THIRD_PARTY.key.key_id}),
        keys=[
            *keys_with_id,
            {"test": True, "hex": THIRD_PARTY.key.raw.hex(), "key_id": THIRD_PARTY.key.key_id},
        ],
    )
    yield expect_failed(
        "key-id-changed",
        "signing_key_id differs from the id of the trusted key.",
        edit_members(_VALID_REPORT, {"events/0/signing_key_id": "pith-v1-2026-05"}),
        "integrity.signature-label",
        keys=keys_with_id,
    )
    yield expect_failed(
        "with-a-receipt",
        "Adding a signed record to a report must not make it verified.",
        _make_report([], []) | SIGNED_RECORD,
        "input.ambiguous-kind",
    )


def generate_subject_cases() -> Cases:
    """Yield the cases for the paper that a report identifies."""
    mismatch_code = "integrity.other-paper"
    yield expect_failed(
        "event-of-another-paper",
        "A signed finding is moved to another paper's report.",
        _make_report([_ADVISORY], [_make_event(_ADVISORY, arxiv_id="2501.00001")]),
        mismatch_code,
    )
    yield expect_failed(
        "two-ids",
        "pith_number must contain the same arXiv id as arxiv_id.",
        _VALID_REPORT | {"pith_number": "2501.00001"},
        mismatch_code,
    )
    yield expect_failed(
        "unexpected",
        "A report is compared with the expected paper.",
        _VALID_REPORT,
        "record.unexpected",
        expect="2501.00001",
    )


def generate_summary_cases() -> Cases:
    """Yield the cases that compare the summary with the finding list."""
    for name, reason, changes in (
        ("called-clean", "A report with a finding is not clean.", {"clean": True}),
        ("count", "The summary counts must match the findings.", {"summary/advisory": 0}),
        (
            "count-by-detector",
            "Each detector's counts must match its findings.",
            {"summary/by_detector/doi_compliance/total": 0},
        ),
        (
            "section-hash",
            "The section's hash covers the detectors.",
            {"detectors_run/0/status": "skipped"},
        ),
    ):
        edited_report = edit_members(
            _VALID_REPORT, {f"integrity/{path}": value for path, value in changes.items()}
        )
        yield expect_failed(name, reason, edited_report, "integrity.summary-mismatch")
    yield expect_failed(
        "count-true",
        "true is not 1.",
        edit_members(_VALID_REPORT, {"integrity/summary/advisory": True}),
    )


def generate_finding_list_cases() -> Cases:
    """Yield the cases that compare the finding list with the signed events."""
    hidden_code, mismatch_code, unsigned_code = (
        "integrity.hidden-critical",
        "integrity.finding-mismatch",
        "integrity.unsigned",
    )
    yield expect_verified(
        "emitted-twice",
        "Events with one evidence_hash are one finding, which needs one entry.",
        _make_report(
            [_CRITICAL], [_CRITICAL_EVENT, _make_event(_CRITICAL | {"audited_at": TIME_1300})]
        ),
        "integrity.critical",
    )
    yield expect_failed(
        "critical-hidden",
        "A signed critical event is omitted from a list that is marked clean.",
        _make_report([], [_CRITICAL_EVENT]),
        hidden_code,
    )
    yield expect_failed(
        "critical-hidden-as-unavailable",
        "A critical event must be listed even if available is false.",
        edit_members(_make_report([], [_CRITICAL_EVENT]), {"integrity/available": False}),
        hidden_code,
    )
    yield expect_failed(
        "critical-moved",
        "A finding with another ref_index does not match the event.",
        _make_report([_CRITICAL | {"ref_index": 8}], [_CRITICAL_EVENT]),
        hidden_code,
    )
    yield expect_failed(
        "critical-behind-a-twin",
        "An otherwise identical advisory event does not mask a critical event.",
        _make_report(
            [_ADVISORY], [_make_event(_ADVISORY | {"severity": "critical"}), _ADVISORY_EVENT]
        ),
    )
    yield expect_failed(
        "downgraded",
        "The listed severity must be the signed one.",
        _make_report([_CRITICAL | {"severity": "advisory"}], [_CRITICAL_EVENT]),
        mismatch_code,
    )
    yield expect_failed(
        "reworded",
        "The listed note must be the signed one.",
        _make_report([_ADVISORY | {"note": "All is well."}], [_ADVISORY_EVENT]),
        mismatch_code,
    )
    second_finding = _ADVISORY | {"finding_type": "other", "note": "Another fault."}
    yield expect_verified(
        "twins",
        "One audit may report two findings for one reference.",
        _make_report([_ADVISORY, second_finding], [_make_event(second_finding), _ADVISORY_EVENT]),
        _FINDING_CODE,
    )
    yield expect_verified(
        "lesser-unlisted",
        "An unlisted non-critical event is reported but is not an error.",
        _make_report([], [_ADVISORY_EVENT]),
        "integrity.unlisted-finding",
        other_codes=[_FINDING_CODE],
    )
    yield expect_unsigned(
        "finding-without-event",
        "One unsigned finding makes the report unsigned.",
        _make_report([_ADVISORY, _CRITICAL], [_ADVISORY_EVENT]),
        unsigned_code,
        _CRITICAL_CODE,
        other_codes=[_FINDING_CODE],
    )
    yield expect_unsigned(
        "clean",
        "Anyone can create a report without events, so it is unsigned.",
        _make_report([], []),
        other_codes=[unsigned_code],
    )
    yield expect_unsigned(
        "no-events-member",
        "A report that lacks the member events is unsigned.",
        edit_members(_VALID_REPORT, {"events": DELETE}),
        unsigned_code,
        other_codes=[_FINDING_CODE],
    )


def generate_rescission_cases() -> Cases:
    """Yield the cases for rescinded findings."""
    hidden_code = "integrity.hidden-critical"
    rescinded = _CRITICAL | {"verdict_class": "rescinded", "audited_at": TIME_1300}
    yield expect_verified(
        "rescinded",
        "A rescinded critical finding may be omitted from the list.",
        _make_report([], [_CRITICAL_EVENT, _make_event(rescinded)]),
        other_codes=[_FINDING_CODE, "integrity.unlisted-finding"],
    )
    yield expect_failed(
        "rescinded-other-evidence",
        "A rescission applies only to the same evidence hash.",
        _make_report([], [_CRITICAL_EVENT, _make_event(rescinded | {"ref_index": 8})]),
        hidden_code,
    )
    yield expect_failed(
        "rescinded-by-stranger",
        "A rescission needs a trusted signature.",
        _make_report([], [_CRITICAL_EVENT, _make_event(rescinded, THIRD_PARTY)]),
        "key.untrusted",
    )
    yield expect_failed(
        "rescinded-without-signature",
        "An event without a signature cannot rescind a finding.",
        _make_report([], [_CRITICAL_EVENT, _make_event(rescinded) | {"signature_b64": None}]),
        hidden_code,
    )
    duplicate_events = [_CRITICAL_EVENT | {"signature_b64": None}, _CRITICAL_EVENT]
    yield expect_failed(
        "unsigned-twin-first",
        "An unsigned copy of an event does not mask the signed one.",
        _make_report([], duplicate_events),
        hidden_code,
    )
    yield expect_failed(
        "rescinded-in-the-list",
        "The unsigned list cannot rescind a finding.",
        _make_report([_CRITICAL | {"verdict_class": "rescinded"}], [_CRITICAL_EVENT]),
        "integrity.finding-mismatch",
    )


GENERATORS = (
    generate_signature_cases,
    generate_subject_cases,
    generate_summary_cases,
    generate_finding_list_cases,
    generate_rescission_cases,
)
