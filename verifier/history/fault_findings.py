"""The finding that reports a fault between copies."""

from verifier.common.findings import Finding, make_finding
from verifier.common.text import format_value
from verifier.core.merge import Event
from verifier.history.faults import Fault, FaultKind

_CODES: dict[FaultKind, str] = {
    "conflict": "corpus.equivocation",
    "lost": "corpus.lost-event",
    "rollback": "corpus.rollback",
    "missing": "corpus.missing-record",
    "earlier-build": "corpus.earlier-build",
}


def make_fault_finding(fault: Fault) -> Finding:
    """Return the finding for `fault`, whose message names the copies that are involved."""
    kind, name, other_name = fault.kind, fault.copy.name, fault.other_copy.name
    code, statement = _CODES[kind], fault.event and _describe_event(fault.event)
    if fault.other_event:
        if fault.copy is fault.other_copy:
            code = "event.conflict"
        message = f"conflict: {other_name} has {statement}, and {name} has {fault.other_event.id}"
        message += " with different content for the same time"
    elif kind == "lost":
        message = f"lost: {name} is not older than {other_name}, but lacks {statement}"
    elif kind == "rollback":
        message = f"rollback: {name} is an earlier build than {other_name}, and lacks {statement}"
    elif kind == "missing":
        message = f"missing: the current inputs have no verified counterpart of {name}"
    else:
        message = f"{name} is an earlier build than {other_name}, and lacks none of its statements"
    return make_finding(code, message, "/events" if statement else None)


def _describe_event(event: Event) -> str:
    """Return the integrity findings of `event`, or else its type, time and id."""
    if event.is_finding:
        return "; ".join(
            f"the {'rescission of the ' * finding.is_rescission}{finding.description}"
            for finding in event.findings[:3]
        )
    return f"the {format_value(event.type)} event of {event.created_at} ({event.id})"
