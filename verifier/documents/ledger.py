"""A citation ledger as a document of `verify`. Nothing on the page is signed."""

from verifier.citations.page import audit_page
from verifier.core.report import Report
from verifier.documents.result import AuditResult


def check_ledger(raw: bytes, name: str, line: int | None) -> AuditResult:
    """Return the `unsigned` or `failed` result for the page `raw`, located at `name` and `line`."""
    page = audit_page(raw, name)
    subject = page.ledger and page.ledger.subject
    source, title = (subject.source, subject.title) if subject else (None, None)
    report = Report(name, page.sha256, "citations", line, source=source, unauthenticated=("",))
    if subject:
        report = report.with_check("grammar").with_check("invariants", *page.findings)
    else:
        report = report.with_check("grammar", *page.findings)
        report = report.with_check("invariants", status="not-run")
    return AuditResult(report, ledger_title=title, ledger_page=page)
