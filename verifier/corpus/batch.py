"""Audit a batch of documents, the unit of work that a worker receives."""

from verifier.core.report import Report
from verifier.documents.audit import AuditSettings, audit_document
from verifier.documents.result import AuditResult
from verifier.inputs.items import Document, InputItem, SkippedFile
from verifier.inputs.reader import read_small_document

type Result = AuditResult | SkippedFile
type Task = InputItem | str
"""A string is the path of a file for the worker to read."""
type BatchResult = list[Result | None]

MAX_BATCH_FINDINGS = 10_000


def audit_batch(tasks: list[Task], settings: AuditSettings) -> BatchResult:
    """Return the result of each of `tasks` under `settings`, or None for a deferred task.

    To bound the result's size, a task is deferred to the caller if it is a file that may contain
    several documents, or if the batch already has more than `MAX_BATCH_FINDINGS` findings.
    """
    items = [read_small_document(task) if isinstance(task, str) else task for task in tasks]
    results: BatchResult = [None] * len(items)
    finding_count = 0
    for index, item in enumerate(items):
        if item is not None and finding_count <= MAX_BATCH_FINDINGS:
            results[index] = result = audit_item(item, settings)
            finding_count += len(result.report.findings) if isinstance(result, AuditResult) else 0
    return results


def audit_item(item: InputItem, settings: AuditSettings, *, keep_content: bool = False) -> Result:
    """Return the result of `item` under `settings`, with its content only if `keep_content`."""
    if not isinstance(item, Document):
        return AuditResult(item) if isinstance(item, Report) else item
    result = audit_document(item.raw, item.name, settings, item.line)
    return result if keep_content else result.without_content()
