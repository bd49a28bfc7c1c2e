"""The key under which the copies of one record, or of one integrity report, are compared."""

from verifier.core.number import get_number_suffix
from verifier.documents.result import AuditResult

INTEGRITY_KEY_PREFIX = "integrity:"


def get_history_key(result: AuditResult) -> str | None:
    """Return the key that `result` shares with its other copies; None unless it is evidence.

    That is the number's suffix for a verified bundle or record, and `INTEGRITY_KEY_PREFIX` with
    the paper's id for a verified integrity report.
    """
    report = result.report
    if report.verdict != "verified":
        return None
    if result.canonical_record:
        return get_number_suffix(str(report.pith_number))
    if report.kind == "integrity" and report.source:
        return INTEGRITY_KEY_PREFIX + report.source.id
    return None
