"""Require a verified document for each paper of a list."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from verifier.common.findings import make_finding
from verifier.common.timestamps import parse_timestamp
from verifier.core.identifiers import normalize_arxiv_id
from verifier.core.kinds import Kind
from verifier.core.number import SHORT_LENGTH, Source, get_number_suffix
from verifier.core.parser import JsonObject
from verifier.core.policy import DEFAULT_POLICY, Policy, is_missing_entry
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.inputs.items import SkippedFile
from verifier.inputs.paper_lists import ListedPaper, PaperList

type PaperStatus = Literal["verified", "stopped", "missing"]


@dataclass(slots=True)
class PaperResult:
    """The outcome for one listed paper. `stopped`: the policy stops a verified document of it."""

    paper: ListedPaper
    status: PaperStatus = "missing"
    document: str | None = None
    """The newest stopped document, else the newest verified one."""
    kind: Kind | None = None
    reason: str | None = "no document has this identifier"
    """Why the paper is missing."""
    rank: tuple[int, ...] = ()
    """The sort key of `document`."""

    def add_result(self, result: AuditResult, policy: Policy) -> None:
        """Update the outcome with `result`, which claims this paper's arXiv id or number."""
        report = result.report
        if reason := _find_disqualification(self.paper, report):
            if self.status == "missing":
                self.reason = f"{report.name} {reason}"
            return
        status: PaperStatus = "verified" if policy.passes(report) else "stopped"
        if (rank := (status == "stopped", *_get_recency(result))) > self.rank:
            self.status, self.reason, self.rank = status, None, rank
            self.document, self.kind = report.name, report.kind

    def to_dict(self) -> JsonObject:
        """Return an entry of `papers.listed` in a JSON report."""
        paper = self.paper
        return {
            "paper": str(paper.identifier),
            "location": paper.location,
            "label": paper.label,
            "status": self.status,
            "document": self.document,
            "kind": self.kind,
            "reason": self.reason,
        }


def _get_recency(result: AuditResult) -> tuple[int, ...]:
    """Return a sort key: a bundle's version and build time; any other document sorts first.

    On a tie, a compressed file sorts first, as a mirror's `history/` and `evidence/` have those.
    """
    report = result.report
    if not (result.history and report.source):
        return ()
    build_time = parse_timestamp(result.history.built_at)
    return report.source.version or 0, build_time, not report.input.endswith(".gz")


def _find_disqualification(paper: ListedPaper, report: Report) -> str | None:
    """Return why `report` does not count for `paper`, or None if it counts."""
    if report.kind == "proof":
        return "is a proof of equivocation"
    if is_missing_entry(report):
        return "is an earlier copy, and no input of this run"
    if report.verdict != "verified":
        return "is unsigned" if report.verdict == "unsigned" else "failed"
    if paper.source and not paper.source.matches(None, report.source):
        return f"is for {report.source}"
    if not paper.identifier.matches(report.pith_number, report.source):
        actual = report.pith_number if paper.identifier.prefix else report.source
        return f"is for {actual}" if actual else "has no Pith Number"
    return None


class PaperCheck:
    """Matches the reports of a run with `paper_list`. Memory grows with the list alone."""

    def __init__(self, paper_list: PaperList, policy: Policy = DEFAULT_POLICY) -> None:
        self.results = [PaperResult(paper) for paper in paper_list.papers]
        self.ignored = paper_list.ignored
        self._policy = policy
        self._results_by_key: defaultdict[str, list[PaperResult]] = defaultdict(list)
        for result in self.results:
            for identifier in filter(None, (result.paper.identifier, result.paper.source)):
                key = identifier.arxiv_id or str(identifier.prefix)[:SHORT_LENGTH]
                self._results_by_key[key].append(result)

    def check_results(
        self, results: Iterable[AuditResult | SkippedFile]
    ) -> Iterator[AuditResult | SkippedFile]:
        """Yield the final `results` unchanged, then an entry for each missing paper."""
        for result in results:
            if isinstance(result, AuditResult):
                self._add_result(result)
            yield result
        for paper_result in self.results:
            if paper_result.status == "missing":
                yield AuditResult(_make_missing_report(paper_result))

    def _add_result(self, result: AuditResult) -> None:
        report = result.report
        keys = [normalize_arxiv_id(report.source.id)] if report.source else []
        if report.pith_number:
            keys.append(get_number_suffix(report.pith_number)[:SHORT_LENGTH])
        for key in keys:
            for paper_result in self._results_by_key.get(key, ()):
                paper_result.add_result(result, self._policy)

    def count_statuses(self) -> dict[str, int]:
        """Return the number of papers with each status."""
        statuses = [result.status for result in self.results]
        return {status: statuses.count(status) for status in ("verified", "stopped", "missing")}

    def to_dict(self) -> JsonObject:
        """Return the `papers` member of a JSON report, once `check_results` is exhausted."""
        return {
            "summary": self.count_statuses() | {"ignored": len(self.ignored)},
            "listed": [result.to_dict() for result in self.results],
            "ignored": [
                {"location": entry.location, "label": entry.label} for entry in self.ignored
            ],
        }


def _make_missing_report(result: PaperResult) -> Report:
    paper = result.paper
    name = f"{paper.identifier} ({paper.source})" if paper.source else str(paper.identifier)
    message = f"{name} has no verified document: {result.reason}"
    finding = make_finding("corpus.missing-paper", message, line=paper.line)
    listed = paper.source or paper.identifier
    source = Source("arxiv", listed.arxiv_id, listed.version) if listed.arxiv_id else None
    return Report(paper.path, None, line=paper.line, source=source, findings=(finding,))
