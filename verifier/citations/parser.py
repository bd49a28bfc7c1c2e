"""Parses a page's bytes into a `Ledger`.

The site's header and footer are skipped only if they contain no fragment of an observation, so that
no observation is dropped.
"""

import re
from datetime import date, datetime
from typing import NoReturn

from verifier.citations import grammar
from verifier.citations.grammar import Rule
from verifier.citations.model import (
    STATES,
    Coverage,
    CoverageVector,
    Direction,
    Ledger,
    Observation,
    Resolution,
    Standing,
    Subject,
    Summary,
    Tally,
)
from verifier.common.errors import InputError
from verifier.common.findings import make_finding
from verifier.core.number import Source
from verifier.core.parser import decode_text

_MAX_FREE_LINES = 1000

_BULLET_CHARACTERS = "-*+\u2013\u2022\u25aa\u25e6"
_BULLET = re.compile(rf"\n(?:[{_BULLET_CHARACTERS}] |#{{1,6}} |[0-9]{{1,6}}\. (?=Observation ))")
_HORIZONTAL_RULE = re.compile(r"\n[-|=][-|=: ]*(?=\n)")
_ROW = re.compile(r"\n\|(.*)")
_CELL_BORDER = re.compile(r" ?(?<!\\)\| ?")
# A title may contain a pipe, so only rows that start with a grammar token are split into cells.
_SEVERAL_CELLS = re.compile(
    r"Observation [0-9a-f]{8}-|(?:measured|Reference)[ |]*[0-9]|pith\.paper"
)
_TALLY_ROW = re.compile(r"(?:[a-z][a-z ]{0,60}\| ?[0-9,]{1,11}[ |]{0,3}){1,20}")
_DECORATED = re.compile(rf"\n(?:[{_BULLET_CHARACTERS}#|=]|[0-9]{{1,6}}\. Observation )")
_SPACES = re.compile("  +")


class _Cursor:
    """A position in the page, always at the start of a non-blank line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.line = 0

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def peek(self, rule: Rule) -> re.Match[str] | None:
        return rule.pattern.match(self.text, self.position)

    def consume(self, rule: Rule) -> re.Match[str]:
        match = self.peek(rule) or self.fail(rule.expected)
        self.move_to(match.end())
        return match

    def fail(self, expected: str) -> NoReturn:
        match = self.peek(grammar.FREE_LINE)
        if match is None or match.end() == len(self.text):
            self.fail_truncated(expected)
        _raise_syntax_error(self.line, expected, match[1])

    def fail_truncated(self, expected: str) -> NoReturn:
        last_line = self.text.rstrip("\r\n").count("\n")
        message = "the page ends too early"
        raise InputError(
            make_finding("citation.truncated", message, line=last_line, expected=expected)
        )

    def reject_fragments(self, end: int, expected: str) -> None:
        if fragment := grammar.STRAY.search(self.text, self.position, end):
            self.move_to(self.text.rfind("\n", 0, fragment.start()) + 1)
            self.fail(expected)


def _raise_syntax_error(line: int, expected: str, actual: str) -> NoReturn:
    message = "this line is not understood"
    raise InputError(
        make_finding("citation.syntax", message, line=line, expected=expected, actual=actual)
    )


def parse_ledger(raw: bytes) -> Ledger:
    """Return the ledger in `raw`. Raises `InputError` with the line and the expected text."""
    cursor = _Cursor(_normalize_text(decode_text(raw)))
    _skip_header(cursor)
    subject, summary = _parse_opening(cursor)
    cursor.consume(grammar.COVERAGE_HEADING)
    coverage = CoverageVector(*(_parse_coverage(cursor, name) for name in grammar.COVERAGE))
    resolution = _parse_resolution(cursor)
    cursor.consume(grammar.EXTERNAL_HEADING)
    external = _parse_free_lines(cursor, grammar.OUTBOUND_HEADING)
    if not external:
        cursor.fail("external measurements, or a sentence that there are none")
    cursor.consume(grammar.OUTBOUND_HEADING)
    remarks = _parse_free_lines(cursor, grammar.INBOUND_HEADING)
    outbound = _parse_observations(cursor, "outbound")
    cursor.consume(grammar.INBOUND_HEADING)
    remarks += _parse_inbound_remarks(cursor)
    inbound = _parse_observations(cursor, "inbound")
    cursor.reject_fragments(
        len(cursor.text), "a whole observation, or the end of the file's one ledger"
    )
    external = [line for line in external if line != grammar.NO_EXTERNAL]
    return Ledger(subject, summary, coverage, resolution, external, outbound, inbound, remarks)


def _normalize_text(text: str) -> str:
    r"""Return `text` between two added line breaks, without indents, bullets and table pipes.

    Line numbers are preserved. In the result, `\n` ends a line of the file and `\r` a table cell;
    the grammar accepts either as a line terminator.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = f"\n{text}\n".replace("\t", " ").replace("\xa0", " ").replace("\u202f", " ")
    if "  " in text:
        text = _SPACES.sub(" ", text)
    text = text.replace(" \n", "\n").replace("\n ", "\n")
    if _DECORATED.search(text):
        text = _ROW.sub(_split_cells, _BULLET.sub("\n", _HORIZONTAL_RULE.sub("\n", text)))
    return text


def _split_cells(row: re.Match[str]) -> str:
    text = row[1].removesuffix("|").strip()
    if _SEVERAL_CELLS.match(text) or _TALLY_ROW.fullmatch(text):
        text = _CELL_BORDER.sub("\r", text)
    elif not row[1].startswith(" "):
        return row[0]  # No row, but a title such as "|Vcb| from B decays".
    return "\n" + text.replace("\\|", "|")


def _skip_header(cursor: _Cursor) -> None:
    banner = grammar.BANNER.pattern.search(cursor.text)
    if banner is None:
        # The text is not quoted: a link may have led to a private file.
        start = cursor.text.lstrip()[:1]
        kinds = {"": "empty", "<": "HTML, not the page's text", "{": "JSON"}
        message = f"this file is {kinds.get(start, 'not a Paper Citation Record')}"
        expected = grammar.BANNER.expected
        raise InputError(make_finding("citation.not-a-ledger", message, line=1, expected=expected))
    cursor.reject_fragments(banner.start(), grammar.BANNER.expected)
    cursor.move_to(banner.end())


def _parse_opening(cursor: _Cursor) -> tuple[Subject, Summary]:
    title = cursor.consume(grammar.TITLE)[1]
    line = cursor.line
    day, month, year, shown, total, inbound, kind, paper_id = cursor.consume(
        grammar.SUMMARY
    ).groups()
    try:
        as_of = date(int(year), grammar.MONTHS.index(month) + 1, int(day))
    except ValueError:
        _raise_syntax_error(line, "a date of the calendar", f"{day} {month} {year}")
    summary = Summary(
        as_of, _parse_count(shown), _parse_count(total), _parse_count(inbound), paper_id, line
    )
    for rule in grammar.PREAMBLE:
        cursor.consume(rule)
    line = cursor.line
    name, version = cursor.consume(grammar.SUBJECT).groups()
    kind = (kind or "unknown").lower()
    if name.lower().startswith(f"{kind}:"):
        name = name[len(kind) + 1 :]
    source = Source(kind, name, int(version) if version else None)
    return Subject(title, source, line), summary


def _parse_coverage(cursor: _Cursor, name: str) -> Coverage:
    claim, sentence = grammar.COVERAGE[name]
    line = cursor.line
    measured, total = cursor.consume(claim).groups()
    cursor.consume(sentence)
    source_line = cursor.line
    sources, observed = cursor.consume(grammar.SOURCES).groups()
    if observed and not _is_valid_timestamp(observed):
        _raise_syntax_error(source_line, "a time of the calendar", observed)
    return Coverage(
        name, _parse_count(measured), _parse_count(total), sources.split(", "), observed, line
    )


def _parse_resolution(cursor: _Cursor) -> Resolution:
    cursor.consume(grammar.RESOLUTION_HEADING)
    line = cursor.line
    shown, total = map(_parse_count, cursor.consume(grammar.DISPLAYED).groups())
    tallies: dict[str, Tally] = {}
    while not cursor.peek(grammar.EXTERNAL_HEADING):
        tally_line = cursor.line
        state, count = cursor.consume(grammar.TALLY).groups()
        if state in tallies:
            _raise_syntax_error(tally_line, "one tally for each state", f"a second for {state}")
        tallies[state] = Tally(state, _parse_count(count), tally_line)
    for state in STATES if shown else ():
        if state not in tallies:
            cursor.fail(f'the tally "{state}"')
    return Resolution(shown, total, list(tallies.values()), line)


def _parse_free_lines(cursor: _Cursor, terminator: Rule) -> list[str]:
    """Consume and return all lines before the next observation or `terminator`."""
    lines: list[str] = []
    while not (cursor.peek(grammar.HEAD) or cursor.peek(terminator)):
        if cursor.at_end or cursor.peek(grammar.INBOUND_HEADING) or len(lines) == _MAX_FREE_LINES:
            cursor.fail(terminator.expected)
        start = cursor.peek(grammar.FREE_LINE)
        cursor.reject_fragments(start.end() if start else cursor.position, grammar.HEAD.expected)
        lines.append(cursor.consume(grammar.FREE_LINE)[1])
    return lines


def _parse_inbound_remarks(cursor: _Cursor) -> list[str]:
    if grammar.STRAY.search(cursor.text, cursor.position):
        return _parse_free_lines(cursor, grammar.HEAD)
    sentence = cursor.peek(grammar.FREE_LINE)
    if not (sentence and sentence[1].endswith(".")):
        cursor.fail("an observation, or a sentence that there are none")
    return [cursor.consume(grammar.FREE_LINE)[1]]


def _parse_observations(cursor: _Cursor, section: Direction) -> list[Observation]:
    pattern = grammar.OBSERVATION[section]
    observations: list[Observation] = []
    # A page has few distinct standing lines.
    standings: dict[tuple[str, bool], tuple[str, Standing, str | None]] = {}
    while match := pattern.match(cursor.text, cursor.position):
        line = cursor.line
        cursor.move_to(match.end())
        uuid, direction, label, titles, number, state, method, observed, text = match.groups()
        if not _is_valid_timestamp(observed):
            time_line = line + cursor.text.count("\n", match.start(), match.start(8))
            _raise_syntax_error(time_line, "a time of the calendar", observed)
        if not cursor.text.startswith("Observation ", cursor.position):
            text = " ".join([text, *_parse_standing_continuation(cursor, section, text)])
        if (key := (text, text == match[9])) not in standings:
            standings[key] = (text, *_classify_standing(text, is_single_line=key[1]))
        text, standing, as_of = standings[key]
        observations.append(
            Observation(
                uuid.lower(),
                "outbound" if direction == "outbound" else "inbound",
                label.strip(),
                titles,
                _parse_count(number),
                state,
                method,
                observed,
                standing,
                text,
                as_of,
                line,
            )
        )
    if cursor.text.startswith("Observation ", cursor.position):
        for rule in grammar.OBSERVATION_LINES[section]:  # One of them fails, and names the line.
            cursor.consume(rule)
    return observations


def _parse_standing_continuation(cursor: _Cursor, section: Direction, first_line: str) -> list[str]:
    """Consume and return the lines after `first_line`: a work may have several notices."""
    if section == "outbound":
        return _parse_free_lines(cursor, grammar.INBOUND_HEADING)
    if grammar.STRAY.search(cursor.text, cursor.position):
        return _parse_free_lines(cursor, grammar.HEAD)
    if cursor.at_end and _is_truncated_standing(first_line):
        cursor.fail_truncated("the rest of the standing line")
    # The footer has no delimiter, so only lines that match `NOTICE` are consumed.
    lines = []
    while (line := cursor.peek(grammar.FREE_LINE)) and grammar.NOTICE.search(line[1]):
        lines.append(cursor.consume(grammar.FREE_LINE)[1])
    return lines


def _is_truncated_standing(text: str) -> bool:
    if grammar.NO_EVENT.startswith(text) or grammar.UNAVAILABLE.startswith(text):
        return True
    if text.startswith(grammar.NO_EVENT):
        ends_in_timestamp = " " not in text.removeprefix(grammar.NO_EVENT)
        return ends_in_timestamp and not grammar.NO_EVENT_LINE.fullmatch(text)
    return text.startswith(grammar.UNAVAILABLE) and not text.endswith(".")


def _classify_standing(text: str, *, is_single_line: bool) -> tuple[Standing, str | None]:
    if (match := grammar.NO_EVENT_LINE.fullmatch(text)) and _is_valid_timestamp(match[1]):
        return "no-event", match[1]
    if is_single_line and text.startswith(grammar.UNAVAILABLE) and not grammar.NOTICE.search(text):
        return "unavailable", None
    return "unknown", None


def _parse_count(digits: str) -> int:
    return int(digits.replace(",", ""))


def _is_valid_timestamp(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True
