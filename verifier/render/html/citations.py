"""The `citations` report as HTML."""

from functools import partial
from typing import NamedTuple, TextIO

from verifier.citations.audit import CitationRun
from verifier.citations.page import PageAudit
from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.scratch import SpooledQueue
from verifier.core.policy import Policy
from verifier.render.html import caveats
from verifier.render.html.chart import build_chart
from verifier.render.html.listing import Listing
from verifier.render.html.page import write_page
from verifier.render.wording import POSSIBLE_RETRACTION

_MAX_DETAILED_PAGES = 50


class _PageSummary(NamedTuple):
    name: str
    sha256: str | None
    verdict: str
    is_stopped: bool
    first_findings: list[Finding]
    """The first finding with each code."""
    retractions: list[Finding]


def write_citations(run: CitationRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out`, with details of the first pages, stopped ones first.

    `color` is ignored.
    """
    inputs = Listing()
    retractions: SpooledQueue[tuple[str, Finding]] = SpooledQueue()
    stopped_indexes: list[int] = []
    passed_indexes: list[int] = []
    for page_index, page in enumerate(run.map_pages(partial(_summarize_page, run.policy))):
        inputs.add_input(page.name, page.sha256, page.verdict, page.first_findings)
        for finding in page.retractions:
            retractions.add((page.name, finding))
        indexes = stopped_indexes if page.is_stopped else passed_indexes
        if len(indexes) < _MAX_DETAILED_PAGES:
            indexes.append(page_index)
    detailed_pages = run.load_pages((stopped_indexes + passed_indexes)[:_MAX_DETAILED_PAGES])
    policy, totals = run.policy, run.totals
    write_page(
        "citations.html",
        out,
        policy=policy,
        totals=totals,
        caveat=caveats.LEDGER_CAVEATS[not totals.stopped],
        retractions=retractions.drain(),
        pages=[(page, build_chart(page)) for page in detailed_pages],
        inputs=inputs,
    )


def _summarize_page(policy: Policy, page: PageAudit) -> _PageSummary:
    groups = group_findings_by_code(page.findings)
    return _PageSummary(
        page.input,
        page.sha256,
        page.verdict,
        is_stopped=bool(page.find_stop_codes(policy)),
        first_findings=[group[0] for group in groups.values()],
        retractions=groups.get(POSSIBLE_RETRACTION, []),
    )
