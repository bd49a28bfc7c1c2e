"""The checks of a state document.

A state has no signature, so its best verdict is `unsigned`. It becomes `verified` only through
`confirm_state`, when a verified bundle has an equal state.
"""

from collections.abc import Sequence
from dataclasses import replace

from verifier.common.findings import make_finding
from verifier.core.merge import STATE_VERSIONS
from verifier.core.parser import JsonObject
from verifier.core.report import Report
from verifier.documents.context import Check, VerificationContext
from verifier.documents.findings import report_snapshot_findings
from verifier.documents.identity import (
    check_aliases,
    check_claims,
    check_created_record,
    identify_record,
)
from verifier.documents.published_state import (
    check_list_counts,
    check_state_hash,
    report_declared_equivocations,
)
from verifier.documents.record import check_optional_receipt
from verifier.documents.snapshot import check_snapshot

CHECKS = ("schema", "record", "receipt", "state")
_UNSIGNED_MISMATCH = "record.paper-mismatch"


def check_state(context: VerificationContext, state: JsonObject) -> None:
    """Run all checks of `state`, and record their results in `context`."""
    # 1. Versions and schemas.
    check = context.start_check("schema")
    if not (
        check.require_versions(state, "", STATE_VERSIONS)
        and check.require_schema("state", state)
        and check.require_schema("state-document", state)
    ):
        return

    # 2. The record determines the number, the aliases and the `record_created` payload.
    check, current = context.start_check("record"), state["current"]
    identity = identify_record(context, current["canonical_record"], "/current/canonical_record")
    check_claims(check, state, "", identity)
    check_aliases(check, current["source_aliases"], "/current/source_aliases", identity)
    payload, pointer = current["record_created"]["payload"], "/current/record_created/payload"
    check_created_record(check, payload, pointer, identity)

    # 3. The receipt, if there is one. It signs only the record, so its key is not in `signed_by`.
    check_optional_receipt(context.start_check("receipt"), payload, pointer, identity)
    context.builder.signed_by = ()

    # 4. The state matches its hash and is consistent.
    check = context.start_check("state")
    check_state_hash(check, state, "")
    check_list_counts(check, state, "")
    _check_event_counts(check, state)
    report_declared_equivocations(check, state, "")
    for index, reference in enumerate(current.get("graph_snapshots", ())):
        if "payload" in reference:
            pointer = f"/current/graph_snapshots/{index}/payload"
            # No signature shows that the signer wrote this, so a contradiction is an error.
            check_snapshot(check, reference["payload"], pointer, identity, _UNSIGNED_MISMATCH)
            report_snapshot_findings(check, reference["payload"], pointer)


def _check_event_counts(check: Check, state: JsonObject) -> None:
    """Fail `check` if the event counts, applied ids and event references of `state` disagree."""
    code, valid_count = "state.count-mismatch", int(state["valid_event_count"])
    total = valid_count + len(state["invalid_events"])
    check.require_member(code, state, "", "event_count", total, "valid plus invalid events")
    applied_ids, current = set(state["applied_event_ids"]), state["current"]
    expected = max(valid_count, len(applied_ids))
    origin = "an integer that is at least the number of applied_event_ids"
    check.require_member(code, state, "", "valid_event_count", expected, origin)
    code, message = "state.missing-event", "applied_event_ids omits an event that is in current"
    for reference in (current["record_created"], *current.get("graph_snapshots", ())):
        if reference["event_id"] not in applied_ids:
            check.add_finding(code, message, "/applied_event_ids", expected=reference["event_id"])


def is_confirmable(report: Report) -> bool:
    """Return True if a verified bundle with an equal state would make the state `report` verified.

    Its only errors may be snapshots that contradict the record, which the signer may have signed.
    """
    errors = (finding for finding in report.findings if finding.severity == "error")
    return all(error.code == _UNSIGNED_MISMATCH for error in errors)


def confirm_state(report: Report, bundle_name: str, signed_by: Sequence[str]) -> Report:
    """Return a new report for the state `report`, given a verified bundle with an equal state.

    The keys `signed_by` of the bundle `bundle_name` signed the state. So a snapshot that
    contradicts the record is the signer's own statement, and gets a warning, as in a bundle.
    """
    findings = tuple(
        finding._replace(code="event.paper-mismatch", severity="warning")
        if finding.code == _UNSIGNED_MISMATCH
        else finding
        for finding in report.findings
    )
    return replace(
        report,
        signed=True,
        signed_by=tuple(signed_by),
        checks={**report.checks, "state": "ok"},
        unauthenticated=(),
        findings=findings,
    ).with_check("vouched", make_finding("corpus.vouched", f"{bundle_name} has an equal state"))
