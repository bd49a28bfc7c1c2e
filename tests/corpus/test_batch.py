"""A batch keeps the order of its tasks, and defers those that could make its result large."""

from tests.helpers.inputs import ALTERED, VALID
from tests.helpers.support import SIGNER, edit_member, write_document
from verifier.corpus.batch import audit_batch, audit_item
from verifier.documents.audit import audit_document, make_settings
from verifier.documents.result import AuditResult
from verifier.inputs.items import Document, SkippedFile, make_unreadable_report
from verifier.testing import to_bytes

SETTINGS = make_settings(SIGNER.key)


def test_audit_batch_keeps_task_order_and_lines(tmp_path):
    failure = make_unreadable_report("y", "cannot be read")
    tasks = [str(tmp_path / "missing.json"), SkippedFile("x"), failure]
    tasks.append(str(write_document(tmp_path / "a.json", VALID)))
    tasks += [Document("lines", VALID, 1), Document("lines", ALTERED, 2)]
    results = audit_batch(tasks, SETTINGS)
    assert results[:3] == [None, SkippedFile("x"), AuditResult(failure)]
    outcomes = [(result.report.line, result.report.passed) for result in results[3:]]
    assert outcomes == [(None, True), (1, True), (2, False)]


def test_audit_batch_defers_tasks_after_max_findings(monkeypatch):
    raw = to_bytes(edit_member(SIGNER.bundle(), "/events", [0] * 10))
    expected = audit_document(raw, "a", SETTINGS).report
    monkeypatch.setattr("verifier.corpus.batch.MAX_BATCH_FINDINGS", 2 * len(expected.findings))
    *results, deferred = audit_batch([Document("a", raw)] * 4, SETTINGS)
    assert [result.report for result in results] == [expected] * 3
    assert deferred is None


def test_audit_item_keeps_content_only_on_request():
    document = Document("a", VALID)
    assert audit_item(document, SETTINGS).document is None
    assert audit_item(document, SETTINGS, keep_content=True).document == SIGNER.bundle()
