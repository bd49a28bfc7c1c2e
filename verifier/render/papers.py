"""The paper-by-paper summary of `--papers`, as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from verifier.common.text import escape_control_characters, format_count

if TYPE_CHECKING:
    from verifier.corpus.paper_check import PaperCheck
    from verifier.inputs.paper_lists import IgnoredEntry


def describe_ignored_entries(ignored: Sequence[IgnoredEntry]) -> list[str]:
    """Return escaped lines that count and name the `ignored` entries; none if there are none."""
    if not ignored:
        return []
    heading = "1 entry has" if len(ignored) == 1 else f"{len(ignored):,} entries have"
    names = (escape_control_characters(f"  {entry.location}  {entry.label}") for entry in ignored)
    return [f"{heading} no arXiv paper:", *names]


def write_paper_summary(check: PaperCheck, out: TextIO) -> None:
    """Write one line for each paper of the finished `check` to `out`, then the totals."""
    for result in check.results:
        paper = result.paper
        if result.status == "missing":
            detail = f"{paper.location}: {result.reason}"
        else:
            detail = f"{result.document} ({result.kind})"
        line = f"{result.status:<8}  {paper.source or paper.identifier}  {detail}"
        out.write(escape_control_characters(line) + "\n")
    counts = ", ".join(f"{count:,} {name}" for name, count in check.count_statuses().items())
    out.write(f"{format_count(len(check.results), 'listed paper')}: {counts}\n")
    out.writelines(f"{line}\n" for line in describe_ignored_entries(check.ignored))
