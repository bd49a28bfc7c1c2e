"""The lines of a ledger page: a pattern for each, and its description for error messages."""

import re
from typing import NamedTuple

from verifier.citations.detection import BANNER as _BANNER

BANNER_TEXT = "Paper Citation Record · LEDGER"
DISCLAIMER = (
    "A citation records a reference. It does not transfer a finding from one paper to another."
)
FORMAT = "pith.paper-citation-record.v1"
COVERAGE_SENTENCES = {
    "reference resolution": "Typed states for the displayed outbound observations.",
    "standing notices": "One-hop event checks from named stored sources.",
    "inbound itemization": "Pith citing papers itemized under the disclosed page cap.",
    "external citation measurements": (
        "A source-named dated measurement, never combined with another source."
    ),
}
NO_EXTERNAL = "No source-named external measurement is stored."
NO_INBOUND = "No inbound Pith citation observations are available."
EVENTS_HEADING = "Source-reported events for the cited work"
NO_EVENT = "No event found in the named queried sources as of "
UNAVAILABLE = "Unavailable: "
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_TEXT = r"[^\r\n]"
_END = r"[\r\n]+"
_GAP = r"[ \r\n]*"
_COUNT = rf"{_GAP}([0-9]{{1,3}}(?:,[0-9]{{3}}){{1,2}}|[0-9]{{1,9}})"
# Versions of Python differ on the hour 24, and on an offset of 60 minutes or more.
_TIME = r"([0-9]{4}-[0-9-]{5}T(?!24)[0-9:]{8}(?:\.[0-9]{1,9})?(?:Z|[+-][0-9]{2}:[0-5][0-9]))"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    expected: str


def _compile_rule(pattern: str, expected: str) -> Rule:
    return Rule(re.compile(pattern + _END), expected)


def _compile_literal(text: str) -> Rule:
    return _compile_rule(re.escape(text), f'"{text}"')


def _compile_heading(text: str) -> Rule:
    # A browser copies a heading in the letter case that it shows.
    return _compile_rule(f"(?i:{text})", f'the heading "{text}"')


def _compile_any_line(expected: str) -> Rule:
    return _compile_rule(f"({_TEXT}+)", expected)


BANNER = _compile_rule(rf"(?<=\n){_BANNER}", f'the line "{BANNER_TEXT}"')
TITLE = _compile_any_line("the paper's title")
SUMMARY = _compile_rule(
    rf"As of ([0-9]{{1,2}}) ({'|'.join(MONTHS)}) ([0-9]{{4}}), this Paper Citation Record "
    rf"lists{_COUNT} of{_COUNT} outbound references? and(?: at least)?{_COUNT}\+? "
    rf"inbound {_TEXT}{{0,100}}?for (?:([A-Za-z]{{1,20}}):(?!/) ?)?({_TEXT}{{1,300}})\.",
    '"As of DATE, this Paper Citation Record lists S of T outbound references and I inbound ..."',
)
PREAMBLE = (_compile_literal(DISCLAIMER), _compile_literal(FORMAT))
SUBJECT = _compile_rule(
    rf"(?!(?i:Coverage vector))({_TEXT}{{1,300}}?)(?:(?:[ \r\n]+|(?<=[0-9]))v([0-9]{{1,6}}))?",
    'the paper\'s id and version, "ID vN"',
)
COVERAGE_HEADING = _compile_heading("Coverage vector")
COVERAGE = {
    name: (
        _compile_rule(rf"measured{_COUNT} of{_COUNT}{_GAP}{name}", f'"measured A of B {name}"'),
        _compile_literal(sentence),
    )
    for name, sentence in COVERAGE_SENTENCES.items()
}
SOURCES = _compile_rule(
    rf"Source: ((?:(?!, observed){_TEXT}){{1,1000}})(?:, observed {_TIME})?",
    '"Source: NAMES, observed TIME"',
)
RESOLUTION_HEADING = _compile_heading("Reference resolution")
DISPLAYED = _compile_rule(
    rf"{_COUNT} of{_COUNT} outbound references? displayed", '"S of T outbound references displayed"'
)
TALLY = _compile_rule(
    rf"([a-z][a-z _-]{{0,60}}?)(?::| \|)?{_COUNT}", 'a state and its count, as in "unresolved 20"'
)
EXTERNAL_HEADING = _compile_heading("External citation measurements")
OUTBOUND_HEADING = _compile_heading("Outbound references")
INBOUND_HEADING = _compile_heading("Pith citing papers")
FREE_LINE = _compile_any_line("more of the page")

HEAD = _compile_rule(
    rf"Observation ({_UUID}) ?· ?(outbound|inbound)", '"Observation UUID · outbound" or "· inbound"'
)
_SENTENCES = {
    "outbound": _compile_rule(rf"This paper cites ({_TEXT}*)\.", '"This paper cites LABEL."'),
    "inbound": _compile_rule(rf"({_TEXT}+) cites this paper\.", '"LABEL cites this paper."'),
}
OBSERVATION_LINES = {
    direction: (
        HEAD,
        sentence,
        _compile_any_line("the two titles"),
        _compile_rule(rf"Reference{_COUNT}", '"Reference N"'),
        _compile_rule(
            rf"Resolution: ([^;\r\n]+); ({_TEXT}+?), observed {_TIME}",
            '"Resolution: STATE; METHOD, observed TIME"',
        ),
        _compile_heading(EVENTS_HEADING),
        _compile_rule(rf"(?!Observation |Pith citing papers\n)({_TEXT}+)", "the standing line"),
    )
    for direction, sentence in _SENTENCES.items()
}
OBSERVATION = {
    direction: re.compile("".join(rule.pattern.pattern for rule in rules))
    for direction, rules in OBSERVATION_LINES.items()
}
NO_EVENT_LINE = re.compile(rf"{NO_EVENT}{_TIME}\.")

STRAY = re.compile(
    rf"Observation [0-9a-fA-F]{{8}}|(?<=[\r\n])(?:This paper cites |Resolution: |{EVENTS_HEADING})"
    rf"| cites this paper\.[\r\n]|(?<=\n){_BANNER}\n"
)
"""A fragment of an observation, or the start of a page. Neither may be skipped."""
NOTICE = re.compile(
    r"(?i)\b(?:retracted|withdrawn|expression of concern"
    r"|(?:retraction|withdrawal|correct(?:ion|ed)|erratum|corrigendum)\b.{0,200}[:0-9])"
)
