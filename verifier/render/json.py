"""The JSON reports. Users store them as evidence, so the same inputs give the same bytes."""

import json
from functools import partial
from typing import TYPE_CHECKING, TextIO

from verifier.common.findings import Finding
from verifier.core.parser import Json, JsonObject, iterate_levels
from verifier.documents.result import AuditResult
from verifier.render.run import TOOL, Renderer, RunOptions, Summary, serialize_trusted_keys

if TYPE_CHECKING:
    from verifier.citations.audit import CitationRun
    from verifier.citations.page import PageAudit
    from verifier.core.policy import Policy
    from verifier.render.run import ComparisonRun

COMPARISON_VERSION = 1
CITATIONS_VERSION = 1
# Indentation grows with depth times value count, up to 200 times the size of the document.
_MAX_INDENTATION_LEVELS = 5_000_000


def format_json(value: Json, *, indent: bool = False, sort: bool = False) -> str:
    """Return `value` as JSON in printable ASCII, which is safe in a terminal or a CI log.

    `sort` sorts the keys. `indent` is ignored where the indentation would exceed 10 MB.
    """
    if indent:
        level_count = sum(depth * len(level) for depth, level in enumerate(iterate_levels(value)))
        indent = level_count <= _MAX_INDENTATION_LEVELS
    separators = (",", ": " if indent else ":")
    text = json.dumps(value, indent=2 if indent else None, sort_keys=sort, separators=separators)
    return text.replace("##", "#\\u0023")


def build_closing_members(run: RunOptions, summary: Summary) -> JsonObject:
    """Return the members that follow the documents: `summary`, and those that `run` requests."""
    skipped = {"skipped": summary.skipped_names} if run.list_skipped else {}
    papers = {"papers": run.paper_check.to_dict()} if run.paper_check else {}
    return skipped | papers | {"summary": summary.to_dict()}


class JsonRenderer(Renderer):
    """Streams one JSON object, with one line per document."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        super().__init__(out, run)
        self._prefix = f'{format_json(run.to_dict())[:-1]},"documents":[\n'

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Write `result` with its `stops` as an element of `documents`."""
        self.out.write(self._prefix + format_json(result.report.to_dict(stops)))
        self._prefix = ",\n"

    def finish(self, summary: Summary) -> None:
        """Close `documents`, and write `summary`."""
        self.out.write(f"\n],{format_json(build_closing_members(self.run, summary))[1:]}\n")


class JsonLinesRenderer(Renderer):
    """Writes each of the JSON report's documents on a line, then a line with its other members."""

    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Write the line for `result` with its `stops`."""
        self.out.write(format_json(result.report.to_dict(stops)) + "\n")

    def finish(self, summary: Summary) -> None:
        """Write the last line, with the options and `summary`."""
        members = self.run.to_dict() | build_closing_members(self.run, summary)
        self.out.write(format_json(members) + "\n")


def write_comparison(run: ComparisonRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out` as one indented object. `color` is ignored."""
    keys = serialize_trusted_keys(run.keyring)
    header = {"comparison_version": COMPARISON_VERSION, "tool": TOOL, "trusted_keys": keys}
    print(format_json(header | run.result.to_dict(), indent=True), file=out)


def write_citations(run: CitationRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out` as one object with a line per page. `color` is ignored."""
    from verifier.citations.export import serialize_policy

    policy = serialize_policy(run.policy)
    header = {"citations_version": CITATIONS_VERSION, "tool": TOOL, "policy": policy}
    prefix = f'{format_json(header)[:-1]},"pages":[\n'
    for line in run.map_pages(partial(_format_citation_page, run.policy)):
        out.write(prefix + line)
        prefix = ",\n"
    out.write(f'\n],"summary":{format_json(run.totals.to_dict())}}}\n')


def _format_citation_page(policy: Policy, page: PageAudit) -> str:
    from verifier.citations.export import serialize_page

    return format_json(serialize_page(page, policy))
