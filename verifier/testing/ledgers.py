"""Synthetic Paper Citation Records, and their serialization in the format of Pith's pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from verifier.citations import grammar, model
from verifier.citations.model import Coverage, Direction, Ledger, Observation
from verifier.core.number import Source
from verifier.testing.papers import make_paper

OBSERVED = "2026-08-10T09:00:00.25Z"
CHECKED = "2026-08-11T06:30:00.5+00:00"
SYNTHETIC = "Synthetic: this page was made up for testing. Pith did not publish it."


class Citation(NamedTuple):
    """The specification of one observation. Fields that are None are derived from the others."""

    label: str
    state: str = "verified exact"
    method: str | None = None
    reference: int | None = None
    notice: str | None = None
    """A custom standing line, such as a retraction notice."""
    observed: str = OBSERVED
    id: str | None = None


def make_ledger(
    outbound: Sequence[Citation] = (),
    inbound: Sequence[Citation] = (),
    *,
    title: str = make_paper()["title"],
    source: Source = Source("arxiv", "2501.99999", 1),  # noqa: B008
    as_of: date = date(2026, 8, 11),
    unlisted_outbound: int = 0,
    unlisted_inbound: int = 0,
    external: Sequence[str] = (),
) -> Ledger:
    """Return a ledger with consistent counts that lists `outbound` and `inbound` citations.

    `title` and `source` identify the paper (default: that of `make_record()`), and `as_of` dates
    the page. `unlisted_outbound` and `unlisted_inbound` count toward the totals without being
    listed. `external` is the lines of the section on external measurements.
    """
    shown, citing = len(outbound), len(inbound)
    total, links = shown + unlisted_outbound, ["paper_references", "paper_reference_links"]
    counts = (
        (shown, total, links, OBSERVED),
        (shown + citing, shown + citing, ["retraction_status_cache"], CHECKED),
        (citing, citing + unlisted_inbound, links, OBSERVED if citing else None),
        (len(external), len(external) or 1, ["cited_works"], None),
    )
    claims = [
        Coverage(name, *fields) for name, fields in zip(grammar.COVERAGE, counts, strict=True)
    ]
    states = Counter(dict.fromkeys(model.STATES, 0))
    states.update(citation.state for citation in outbound)
    subject = model.Subject(title, source)
    return Ledger(
        subject,
        model.Summary(as_of, shown, total, citing, source.id),
        model.CoverageVector(*claims),
        model.Resolution(shown, total, [model.Tally(*item) for item in states.items()]),
        list(external),
        [_make_observation(*item, "outbound", subject) for item in enumerate(outbound, 1)],
        [_make_observation(*item, "inbound", subject) for item in enumerate(inbound, 1)],
        [] if inbound else [grammar.NO_INBOUND],
    )


def _make_observation(
    number: int, citation: Citation, direction: Direction, subject: model.Subject
) -> Observation:
    method = citation.method or (model.NO_LINK if citation.state == "unresolved" else "local_arxiv")
    title = model.PLACEHOLDER_TITLE if citation.label == model.PLACEHOLDER else citation.label
    standing: tuple[model.Standing, str, str | None]
    if citation.notice:
        standing = ("unknown", citation.notice, None)
    elif method == model.NO_LINK:
        standing = ("unavailable", f"{grammar.UNAVAILABLE}canonical work link unavailable.", None)
    else:
        standing = ("no-event", f"{grammar.NO_EVENT}{CHECKED}.", CHECKED)
    return Observation(
        citation.id or str(uuid5(NAMESPACE_URL, f"{subject.source}/{direction}/{number}")),
        direction,
        citation.label,
        f"{subject.title} {title}" if direction == "outbound" else f"{title} {subject.title}",
        number if citation.reference is None else citation.reference,
        citation.state,
        method,
        citation.observed,
        *standing,
    )


def write_ledger(ledger: Ledger) -> bytes:
    """Return the page text of `ledger` after the `SYNTHETIC` notice. Counts are not recomputed."""
    return ("\n\n".join([SYNTHETIC, *_format_paragraphs(ledger)]) + "\n").encode()


def _format_paragraphs(ledger: Ledger) -> Iterator[str]:
    yield from _format_header(ledger)
    yield "Coverage vector"
    for claim in ledger.coverage:
        yield f"measured {claim.measured} of {claim.total} {claim.name}"
        yield grammar.COVERAGE_SENTENCES[claim.name]
        observed = [f"observed {claim.observed}"] if claim.observed else []
        yield f"Source: {', '.join(claim.sources + observed)}"
    yield "Reference resolution"
    yield f"{ledger.resolution.shown} of {ledger.resolution.total} outbound references displayed"
    yield "\n".join(f"{tally.state}{tally.count}" for tally in ledger.resolution.tallies)
    yield "External citation measurements"
    yield from ledger.external or [grammar.NO_EXTERNAL]
    yield "Outbound references"
    for observation in ledger.outbound:
        yield from _format_observation(observation, f"This paper cites {observation.label}.")
    yield "Pith citing papers"
    yield from ledger.remarks
    for observation in ledger.inbound:
        yield from _format_observation(observation, f"{observation.label} cites this paper.")


def _format_header(ledger: Ledger) -> Iterator[str]:
    summary, (kind, name, version) = ledger.summary, ledger.subject.source
    day = summary.as_of
    yield grammar.BANNER_TEXT
    yield ledger.subject.title
    yield (
        f"As of {day.day} {grammar.MONTHS[day.month - 1]} {day.year}, this Paper Citation Record "
        f"lists {summary.shown} of {summary.total} outbound references and {summary.inbound} "
        f"inbound Pith citation observation{'s' * (summary.inbound != 1)} "
        f"for {Source(kind, summary.paper_id, None)}."
    )
    yield grammar.DISCLAIMER
    yield f"{grammar.FORMAT}\n{name}" + ("" if version is None else f" v{version}")


def _format_observation(observation: Observation, sentence: str) -> Iterator[str]:
    yield f"Observation {observation.id} · {observation.direction}"
    yield sentence
    yield observation.titles
    yield f"Reference {observation.reference}"
    yield f"Resolution: {observation.state}; {observation.method}, observed {observation.observed}"
    yield grammar.EVENTS_HEADING
    yield observation.standing_text
