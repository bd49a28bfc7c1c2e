"""The `show` report as text and as JSON. Users store the JSON, so it may only gain members."""

from collections.abc import Iterator
from textwrap import wrap
from typing import NamedTuple, TextIO

from verifier.common.text import escape_control_characters, format_count
from verifier.core.keys import PITH_KEY
from verifier.render.json import format_json
from verifier.render.run import TOOL, RunOptions, serialize_trusted_keys
from verifier.render.text import colorize_text, format_findings, format_verdict
from verifier.render.view_model import COVERAGE_LABELS, DocumentView, Entry, Section

SHOW_VERSION = 1
_LINE_WIDTH = 100
_MIN_LABEL_WIDTH, _MAX_LABEL_WIDTH = 18, 34


class ShowRun(NamedTuple):
    """The result of `show`, with the options that produced it."""

    views: list[DocumentView]
    options: RunOptions
    skipped_count: int = 0

    @property
    def passed(self) -> bool:
        """True if the policy stopped no document."""
        return not any(view.stopped_by for view in self.views)


def write_json(run: ShowRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out` as one indented object. `color` is ignored."""
    members = {
        "show_version": SHOW_VERSION,
        "tool": TOOL,
        "policy": run.options.policy.to_dict(),
        "trusted_keys": serialize_trusted_keys(run.options.settings.keyring),
        "passed": run.passed,
        "skipped": run.skipped_count,
        "documents": [view.to_dict() for view in run.views],
    }
    print(format_json(members, indent=True), file=out)


def write_text(run: ShowRun, out: TextIO, *, color: bool = False) -> None:
    """Write `run` to `out`, with ANSI colors if `color`."""
    blocks = ["\n".join(_format_view(view, run.options, color)) for view in run.views]
    if len(run.views) > 1:
        passed_count = sum(not view.stopped_by for view in run.views)
        outcome = colorize_text("PASSED" if run.passed else "FAILED", color)
        blocks.append(f"{outcome}: {passed_count} of {len(run.views)} documents passed")
    print(f"\n\n{'=' * _LINE_WIDTH}\n\n".join(blocks), file=out)
    if run.skipped_count:
        print(f"{format_count(run.skipped_count, 'other file')} skipped", file=out)


def _format_view(view: DocumentView, options: RunOptions, color: bool) -> Iterator[str]:
    report = view.report
    kind = "" if report.kind == "unknown" else f" ({report.kind})"
    yield f"File       {escape_control_characters(report.name)}{kind}"
    for fingerprint in report.signed_by if report.verdict == "verified" else ():
        key = options.settings.keyring.by_fingerprint[fingerprint]
        origin = "Pith's key" if key.raw == PITH_KEY.raw else "a key given by you"
        yield f"Signed by  {origin}, {escape_control_characters(str(key))}"
    for section in view.sections:
        yield ""
        yield from _format_section(section, color)
    if view.findings:
        yield "\nFindings of the verifier"
        yield from format_findings(view.findings, color=color, advice=True)
    yield f"\n{format_verdict(report.verdict, bool(view.stopped_by), color)}: {view.meaning}"


def _format_section(section: Section, color: bool) -> Iterator[str]:
    yield section.title
    for entry in section.entries:
        yield from _format_entry(entry, color)
    if section.omitted_entry_count:
        yield f"  ({section.omitted_entry_count:,} more not shown)"
    if section.note:
        yield f"  {section.note}"


def _format_entry(entry: Entry, color: bool) -> Iterator[str]:
    """Yield the lines of `entry`. Marks precede the document's text, which cannot displace them."""
    indent = "    " if entry.heading else "  "
    if entry.heading:
        marks = _format_marks(color, COVERAGE_LABELS[entry.coverage], entry.status)
        heading = escape_control_characters(entry.heading)
        yield f"  {marks}{colorize_text(heading, color and entry.is_critical, 'error')}"
    label_lengths = (min(len(field.label), _MAX_LABEL_WIDTH) for field in entry.fields)
    label_width = max([_MIN_LABEL_WIDTH, *label_lengths])
    for field in entry.fields:
        is_marked_above = entry.heading and field.coverage == entry.coverage
        marks = _format_marks(color, "" if is_marked_above else COVERAGE_LABELS[field.coverage])
        label = escape_control_characters(field.label)
        width = _LINE_WIDTH - label_width - len(indent) - 2
        text = escape_control_characters(field.value.replace("\n", " "))
        lines = wrap(text, width, break_long_words=False, break_on_hyphens=False)
        # Wrapping may move a CI command to the start of a line, so each line is escaped again.
        for line in map(escape_control_characters, lines):
            yield f"{indent}{marks}{label:<{label_width}}  {line}"
            label = ""
    if entry.omitted_field_count:
        yield f"{indent}({format_count(entry.omitted_field_count, 'more value')} not shown)"


def _format_marks(color: bool, *labels: str | None) -> str:
    return "".join(f"{colorize_text(f'[{label}]', color, 'warning')} " for label in labels if label)
