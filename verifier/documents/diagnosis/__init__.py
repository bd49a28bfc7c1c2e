"""Explain a failed document: find edits after which its content matches a hash again.

Invariants:

- Only warnings are added, and only to a failed report, so no verdict depends on this package.
- An edit is reported only if a hash confirms it. Its value is called signed only if a trusted key
  signed that hash.
- The work is bounded by a `Budget` that is proportional to the size of the document.
"""

from contextlib import suppress
from dataclasses import replace

from verifier.core.keys import Keyring
from verifier.core.report import Report
from verifier.documents.diagnosis.budget import Budget, BudgetExhaustedError
from verifier.documents.diagnosis.findings import describe_repairs
from verifier.documents.diagnosis.scopes import repair_document
from verifier.documents.diagnosis.search import RepairSearch
from verifier.documents.result import AuditResult

_TRIGGER_SUFFIXES = (".hash-mismatch", ".bad-signature", "schema.invalid")


def add_diagnosis(result: AuditResult, byte_count: int, keyring: Keyring) -> Report:
    """Return the report of the failed `result`, with a warning for each confirmed change first.

    `byte_count` is the size of its document, and `keyring` has the trusted keys. Raises nothing.
    """
    report = result.report
    codes = {finding.code for finding in report.findings if finding.severity == "error"}
    if not (result.encode and any(code.endswith(_TRIGGER_SUFFIXES) for code in codes)):
        return report
    has_bad_signature = any(code.endswith(".bad-signature") for code in codes)
    budget = Budget(byte_count, result.encode)
    search = RepairSearch(result.document, keyring, budget, has_bad_signature=has_bad_signature)
    with suppress(BudgetExhaustedError):
        repair_document(search, report)
    return replace(report, findings=(*describe_repairs(search.repairs), *report.findings))
