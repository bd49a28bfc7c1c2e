"""The `verify` report as HTML: one document in full; papers, totals and a sample for many."""

from typing import TextIO

from verifier.common.codes import CODES
from verifier.common.findings import Finding
from verifier.core.policy import is_missing_entry
from verifier.core.report import get_reported_verdict
from verifier.documents.result import AuditResult
from verifier.render.html import caveats
from verifier.render.html.chain import build_trust_chain
from verifier.render.html.excerpts import SEVERITIES
from verifier.render.html.listing import DocumentSample, Listing
from verifier.render.html.page import write_page
from verifier.render.html.papers import PaperIndex
from verifier.render.html.timeline import build_proof_view, build_timeline
from verifier.render.run import Renderer, RunOptions, Summary, combine_findings
from verifier.render.wording import describe_check, describe_verdict


class HtmlRenderer(Renderer):
    """Collects the documents, and writes the page at the end."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._only_document: tuple[AuditResult, list[Finding]] | None = None
        self._stopped, self._warned = DocumentSample(), DocumentSample()
        self._stopped_inputs, self._passed_inputs = Listing(), Listing()
        self._papers = PaperIndex()

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """List `result`, and sample it if it has `stops` or warnings."""
        report = result.report
        is_first = not (self._stopped_inputs or self._passed_inputs)
        is_missing = is_missing_entry(report)
        self._only_document = (result, stops) if is_first and not is_missing else None
        findings = combine_findings(report, stops) if stops else report.findings
        if not is_missing and (stops or any(finding.severity == "warning" for finding in findings)):
            (self._stopped if stops else self._warned).add_document(report, findings)
        self._papers.add_document(report, findings, bool(stops))
        inputs = self._stopped_inputs if stops else self._passed_inputs
        inputs.add_input(report.name, report.sha256, get_reported_verdict(report), findings)

    def finish(self, summary: Summary) -> None:
        """Write the page for the only document, or else for the corpus with `summary`."""
        if self._only_document:
            template, values = "document.html", _build_document_values(*self._only_document)
        else:
            template, values = "corpus.html", self._build_corpus_values(summary)
        values |= {"keyring": self.run.settings.keyring, "policy": self.run.to_dict()["policy"]}
        skipped = Listing(summary.skipped_names)
        write_page(template, self.out, **values, summary=summary, skipped=skipped)

    def _build_corpus_values(self, summary: Summary) -> dict[str, object]:
        codes = [(code, count, CODES[code]) for code, count in summary.rank_codes()]
        return {
            "caveat": caveats.CORPUS_CAVEATS[summary.passed],
            "codes": sorted(codes, key=lambda row: SEVERITIES.index(row[2].severity)),
            "papers": self._papers,
            "stopped": self._stopped,
            "warned": self._warned,
            "stopped_inputs": self._stopped_inputs,
            "passed_inputs": self._passed_inputs,
        }


def _build_document_values(result: AuditResult, stops: list[Finding]) -> dict[str, object]:
    report = result.report
    values: dict[str, object] = {
        "report": report,
        "result": result,
        "stops": stops,
        "meaning": describe_verdict(report, stops),
        "caveat": caveats.get_document_caveat(report),
        "check_descriptions": {name: describe_check(result, name) for name in report.checks},
        "findings": combine_findings(report, stops),
        "chain": build_trust_chain(report) if report.kind == "bundle" else None,
    }
    if result.ledger_page:
        from verifier.render.html.chart import build_chart

        values["chart"] = build_chart(result.ledger_page)
    elif result.contents:
        values |= build_timeline(result.contents)
    elif result.document and report.kind == "proof" and report.signed:
        values["equivocations"] = [build_proof_view(result.document, report.signed_by[0])]
    return values
