"""Descriptions of checks and verdicts. They must claim no more than was checked."""

from collections.abc import Iterable

from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.text import format_count, format_truncated_list
from verifier.core.report import Report
from verifier.documents.result import AuditResult

POSSIBLE_RETRACTION = "citation.standing-unknown"
ALWAYS_SHOWN_CODES = ("integrity.critical", POSSIBLE_RETRACTION)
"""Human-readable reports print every finding with these codes, never only a count."""

_EXTERNAL_CHECKS = {"expected", "address", "arxiv", "timestamps"}
_CHECK_DESCRIPTIONS = {
    "schema": "required members and versions",
    "record": "hash, number, source and aliases",
    "receipt": "signature on the record",
    "events": "hashes, ids, signatures and subjects",
    "state": "hash, and agreement with the replay of the events",
    "bundle": "listed keys, and the signature on the whole",
    "keys": "fingerprints of the announced keys",
    "conflict": "one signer, target and created_at; different payloads",
    "findings": "each listed finding against its signed event",
    "summary": "counts and hash against the findings",
    "expected": "the requested paper",
    "cross-check": "the same report on the reference libraries",
    "address": "the paper that the path names",
    "arxiv": "the record against arXiv's metadata",
    "content": "unsigned members against the snapshots of a verified bundle",
    "vouched": "an equal state in a verified bundle",
    "sections": "hashes of the sections, where their rule is known",
    "timestamps": "each proof against the given block headers",
    "grammar": "every line of the ledger",
    "invariants": "counts, ids and titles against each other",
    "subject": "id, version and title against the signed record",
}
_CHECK_DESCRIPTIONS_BY_KIND = {
    ("state", "state"): "hash and counts; without the events, nothing is replayed",
    ("integrity", "events"): "hashes, signatures and paper",
    ("graph", "vouched"): "an equal snapshot in a verified bundle",
    ("proof", "events"): "hashes, ids and signatures",
}
_VERIFIED_DESCRIPTIONS = {
    "bundle": "a trusted key signed this bundle",
    "record": "a trusted key signed the canonical record.",
    "state": "a verified bundle in this run has an equal state.",
    "graph": "a verified bundle in this run has an equal snapshot.",
    "integrity": "a trusted key signed each listed finding. This does not make the paper clean.",
    "proof": "the proof is valid: one trusted signer signed two payloads for one created_at.",
}


def is_genuine(report: Report) -> bool:
    """Return True if `report` is verified, or is signed and fails only external checks.

    Such a document is unmodified, even if it is not the requested paper.
    """
    failed_checks = {name for name, status in report.checks.items() if status == "failed"}
    is_mismatch = report.signed and set() < failed_checks <= _EXTERNAL_CHECKS
    return is_mismatch or report.verdict == "verified"


def format_codes(findings: Iterable[Finding], separator: str = ", ") -> str:
    """Return the distinct codes of `findings` in order, joined by `separator`."""
    return separator.join(group_findings_by_code(findings))


def format_unauthenticated(report: Report, limit: int = 10) -> str:
    """Return the first `limit` unauthenticated pointers of `report`; "" is the whole document."""
    if "" in report.unauthenticated:
        return "the whole document"
    return format_truncated_list(report.unauthenticated, limit)


def describe_check(result: AuditResult, name: str) -> str:
    """Return what the check `name` covered for `result`. Raises `KeyError` if it has none."""
    report, status = result.report, result.report.checks[name]
    description = _CHECK_DESCRIPTIONS_BY_KIND.get((report.kind, name)) or _CHECK_DESCRIPTIONS[name]
    if (report.kind, name, status) == ("bundle", "events", "ok") and result.history:
        return f"{description} of {format_count(len(result.history.events), 'event')}"
    if name == "state" and status == "partial":
        return "hash and quoted events; the rest is signed but was not reproduced"
    return description


def describe_verdict(report: Report, stops: list[Finding]) -> str:
    """Return the meaning of the verdict of `report` and, unless it failed, the codes of `stops`."""
    if report.verdict == "failed":
        if any(finding.code == "input.unreadable" for finding in report.findings):
            return "this input could not be checked."
        return "do not rely on this document."
    if report.kind == "timestamp":
        is_confirmed = report.checks["timestamps"] == "ok"
        outcome = "a given block header confirms it" if is_confirmed else "it gives no time"
        description = f"a timestamp proof has no signature; {outcome}."
    elif report.verdict == "unsigned":
        description = "it is consistent, but no signature covers all of it."
    elif report.kind == "bundle":
        description = _VERIFIED_DESCRIPTIONS["bundle"] + _describe_consistency(report)
    else:
        description = _VERIFIED_DESCRIPTIONS[report.kind]
        if any(finding.code == "event.inconclusive-proof" for finding in report.findings):
            description += " The events may not contradict each other."
    return f"{description} It does not pass: {format_codes(stops)}." if stops else description


def _describe_consistency(report: Report) -> str:
    if report.checks["state"] == "partial":
        return ", but replay could not reproduce all of its state."
    if any(finding.severity == "warning" for finding in report.findings):
        return ", but read its warnings."
    return ", and its parts agree."
