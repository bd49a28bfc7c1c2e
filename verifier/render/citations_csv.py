"""The `citations` export for a spreadsheet: a row for each observation.

No file name or line number appears, so the rows do not depend on how a page was saved.
"""

import csv
from collections.abc import Iterator
from functools import partial
from io import StringIO
from typing import TextIO

from verifier.citations.audit import CitationRun
from verifier.citations.model import Ledger
from verifier.citations.page import PageAudit
from verifier.common.text import truncate_text
from verifier.core.policy import Policy
from verifier.render.spreadsheet import escape_cell, start_csv
from verifier.render.wording import POSSIBLE_RETRACTION

COLUMNS = (
    *("paper", "paper_title", "as_of", "page_verdict", "observation", "direction", "reference"),
    *("label", "state", "method", "observed", "standing", "standing_text", "findings"),
)
_MAX_ERRORS_PER_PAGE = 3
_MAX_TITLE_LENGTH = 1000


def write_citations(run: CitationRun, out: TextIO, *, color: bool = False) -> None:
    """Write a header and the rows of `run` to `out`. `color` is ignored."""
    start_csv(out, COLUMNS)
    out.writelines(run.map_pages(_format_rows))


def format_diagnostics(run: CitationRun) -> Iterator[str]:
    """Yield the possible retractions of `run`, and why each stopped page did not pass."""
    if run.totals.stopped or run.totals.unknown_standing:
        for messages in run.map_pages(partial(_list_diagnostics, run.policy)):
            yield from messages


def _list_diagnostics(policy: Policy, page: PageAudit) -> list[str]:
    retractions = [finding for finding in page.findings if finding.code == POSSIBLE_RETRACTION]
    errors = [finding for finding in page.findings if finding.severity == "error"]
    messages = [
        f"{finding.severity}: {page.input}:{finding.line}: {finding.message} [{finding.code}]"
        for finding in retractions + errors[:_MAX_ERRORS_PER_PAGE]
    ]
    if not errors and (stop_codes := page.find_stop_codes(policy)):
        messages.append(f"{page.input} is stopped by {', '.join(stop_codes)}")
    return messages


def _format_rows(page: PageAudit) -> str:
    text = StringIO(newline="")
    if page.ledger:
        csv.writer(text).writerows(_build_rows(page, page.ledger))
    return text.getvalue()


def _build_rows(page: PageAudit, ledger: Ledger) -> Iterator[tuple[str | int, ...]]:
    codes_by_line: dict[int | None, dict[str, None]] = {}
    for finding in page.findings:
        codes_by_line.setdefault(finding.line, {})[finding.code] = None
    # With its prefix, an id such as 2501.04260 is not rounded as a number.
    paper = escape_cell(str(ledger.subject.source))
    title = escape_cell(truncate_text(ledger.subject.title, _MAX_TITLE_LENGTH))
    page_cells = (paper, title, str(ledger.summary.as_of), page.verdict)
    for observation in ledger.observations:
        label = "" if observation.is_placeholder else observation.label
        yield (
            *page_cells,
            *(observation.id, observation.direction, observation.reference),
            *map(escape_cell, (label, observation.state, observation.method)),
            *(observation.observed, observation.standing, escape_cell(observation.standing_text)),
            " ".join(codes_by_line.get(observation.line, ())),
        )
