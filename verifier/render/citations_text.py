"""The `citations` report as text: one section per page."""

from collections.abc import Iterator
from functools import partial
from shutil import copyfileobj
from typing import TextIO

from verifier.citations.audit import CitationRun
from verifier.citations.model import Ledger, Observation, abbreviate_id, format_message_prefix
from verifier.citations.page import PageAudit
from verifier.common.codes import CODES
from verifier.common.findings import Finding, group_findings_by_code
from verifier.common.text import (
    escape_control_characters,
    format_count,
    format_truncated_list,
    truncate_text,
)
from verifier.core.policy import Policy
from verifier.render.run import open_text_spool
from verifier.render.text import colorize_text, format_findings, format_verdict
from verifier.render.wording import POSSIBLE_RETRACTION

_MAX_LINES_PER_CODE = 6
_MAX_LISTED_IDS = 4
_MAX_HEADING_MESSAGE_LENGTH = 70


def write_citations(run: CitationRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out`, possible retractions first; with ANSI colors if `color`."""
    with open_text_spool(out) as page_sections:
        for retractions, section in run.map_pages(partial(_format_parts, run.policy, color)):
            out.write(retractions)
            page_sections.write(section)
        page_sections.seek(0)
        copyfileobj(page_sections, out)
    out.write("\n".join(_format_totals(run, color)) + "\n")


def _format_parts(policy: Policy, color: bool, page: PageAudit) -> tuple[str, str]:
    """Return the possible retractions of `page`, and its section."""
    section = "\n".join(_format_page(page, policy, color)) + "\n\n"
    return "".join(_format_retractions(page, color)), section


def _format_retractions(page: PageAudit, color: bool) -> Iterator[str]:
    """Yield each possible retraction of `page`, never grouped or truncated."""
    for finding in page.findings:
        if finding.code == POSSIBLE_RETRACTION:
            location = f"{escape_control_characters(page.input)}:{finding.line}"
            yield f"{colorize_text('warning', color)} {finding.code} at {location}\n"
            yield f"  {escape_control_characters(finding.problem)}\n\n"


def _format_page(page: PageAudit, policy: Policy, color: bool) -> Iterator[str]:
    stop_codes = [] if page.verdict == "failed" else page.find_stop_codes(policy)
    verdict = format_verdict(page.verdict, bool(stop_codes), color)
    yield f"{verdict} {escape_control_characters(page.input)}"
    if stop_codes:
        yield f"  stopped by {', '.join(stop_codes)}"
    if page.ledger:
        yield from _format_subject_and_coverage(page, page.ledger)
    if page.findings and page.ledger:
        yield ""
    errors = [finding for finding in page.findings if finding.severity == "error"]
    yield from format_findings(errors, color=color, advice=True)
    observations = dict(page.placed_findings())
    groups = group_findings_by_code(item for item in page.findings if item.severity != "error")
    for group in sorted(groups.values(), key=lambda group: group[0].severity == "note"):
        yield from _format_group(group, observations, color)


def _format_subject_and_coverage(page: PageAudit, ledger: Ledger) -> Iterator[str]:
    yield f"  {escape_control_characters(truncate_text(ledger.subject.title))}"
    source = escape_control_characters(str(ledger.subject.source))
    yield f"  {source}, as of {ledger.summary.as_of}\n"
    recomputed = {
        recount.claimed.name: f"{recount.measured:,} of {recount.total:,} {recount.meaning}"
        for recount in page.recounts
    }
    yield f"  {'coverage':<32}{'claimed':<17} recomputed"
    for claim in ledger.coverage:
        claimed = f"{claim.measured:,} of {claim.total:,}"
        yield f"  {claim.name:<32}{claimed:<17} {recomputed.get(claim.name, '-')}"


def _format_group(
    group: list[Finding], observations: dict[Finding, Observation | None], color: bool
) -> Iterator[str]:
    """Yield the lines for `group`, findings with one code. A shared message is printed once."""
    first = group[0]
    heading = f"  {colorize_text(first.severity, color)} {first.code} ({len(group):,})"
    locations, messages = [], []
    for finding in group:
        observation = observations[finding]
        id_prefix = f"{abbreviate_id(observation.id)} " if observation else ""
        message_prefix = format_message_prefix(observation) if observation else ""
        locations.append(f"{id_prefix}line {finding.line}")
        messages.append(finding.message.removeprefix(message_prefix))
    if first.code == POSSIBLE_RETRACTION:
        yield f"{heading}: in full at the top"
    elif len(set(messages)) == 1 and len(messages[0]) <= _MAX_HEADING_MESSAGE_LENGTH:
        yield f"{heading}: {escape_control_characters(messages[0])}"
        yield f"    {format_truncated_list(locations, _MAX_LISTED_IDS)}"
    else:
        yield f"{heading}: {CODES[first.code].meaning}"
        for location, message in zip(locations[:_MAX_LINES_PER_CODE], messages, strict=False):
            yield f"    {location}: {escape_control_characters(message)}"
        if len(group) > _MAX_LINES_PER_CODE:
            yield f"    and {len(group) - _MAX_LINES_PER_CODE:,} more; --format json has all"


def _format_totals(run: CitationRun, color: bool) -> Iterator[str]:
    totals = run.totals
    if totals.observations:
        observations = format_count(totals.observations, "observation")
        yield f"Not checked for retractions: {totals.unchecked:,} of {observations}."
    pages = format_count(totals.pages, "page")
    if totals.stopped:
        yield f"{colorize_text('FAILED', color)}: {totals.stopped:,} of {pages} did not pass"
    else:
        meaning = "A ledger is unsigned: this shows consistency, not that Pith wrote it."
        yield f"{colorize_text('PASSED', color)}: no error in {pages}. {meaning}"
