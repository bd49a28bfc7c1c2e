"""A page's audit as JSON values; schemas/citations.schema.json describes them."""

from verifier.citations.model import Coverage, Ledger, Observation
from verifier.citations.page import PageAudit, Recount
from verifier.core.parser import JsonObject
from verifier.core.policy import Policy


def serialize_policy(policy: Policy) -> JsonObject:
    """Return the export's `policy` member for `policy`."""
    members = policy.to_dict()
    return {name: members[name] for name in ("strict", "fail_on", "warn_on")}


def serialize_page(page: PageAudit, policy: Policy) -> JsonObject:
    """Return the element of the export's `pages` for `page` under `policy`."""
    stop_codes = page.find_stop_codes(policy)
    return {
        "input": page.input,
        "sha256": page.sha256,
        "verdict": page.verdict,
        "passed": not stop_codes,
        "stopped_by": stop_codes,
        "findings": [
            finding.to_dict() | ({"observation": observation.id} if observation else {})
            for finding, observation in page.placed_findings()
        ],
        "ledger": _serialize_ledger(page.ledger, page.recounts) if page.ledger else None,
    }


def _serialize_ledger(ledger: Ledger, recounts: list[Recount]) -> JsonObject:
    summary = ledger.summary
    recounts_by_name = {recount.claimed.name: recount for recount in recounts}
    return {
        "subject": {"title": ledger.subject.title, **ledger.subject.source._asdict()},
        "as_of": summary.as_of.isoformat(),
        "counts": {"shown": summary.shown, "total": summary.total, "inbound": summary.inbound},
        "coverage": [
            _serialize_coverage(claim, recounts_by_name.get(claim.name))
            for claim in ledger.coverage
        ],
        "tallies": {tally.state: tally.count for tally in ledger.resolution.tallies},
        "external": ledger.external,
        "remarks": ledger.remarks,
        "observations": [
            _serialize_observation(observation) for observation in ledger.observations
        ],
    }


def _serialize_coverage(claim: Coverage, recount: Recount | None) -> JsonObject:
    return {
        "name": claim.name,
        "measured": claim.measured,
        "total": claim.total,
        "sources": claim.sources,
        "observed": claim.observed,
        "recomputed": recount
        and {"measured": recount.measured, "total": recount.total, "meaning": recount.meaning},
    }


def _serialize_observation(observation: Observation) -> JsonObject:
    return {
        "id": observation.id,
        "direction": observation.direction,
        "reference": observation.reference,
        "label": None if observation.is_placeholder else observation.label,
        "state": observation.state,
        "method": observation.method,
        "observed": observation.observed,
        "standing": observation.standing,
        "standing_as_of": observation.standing_as_of,
        "standing_text": observation.standing_text,
        "line": observation.line,
    }
