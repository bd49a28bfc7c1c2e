"""Heuristics on labels: whether two name one work, and whether one names a work at all.

False negatives are preferred: a real title may be one word, a question or a full sentence.
"""

import re
import unicodedata

_KEY_SYMBOLS = "+#"  # ZeRO++ is not ZeRO.
_NON_KEY_BYTES = bytes(
    code for code in range(128) if not (chr(code).isalnum() or chr(code) in _KEY_SYMBOLS)
)
_NON_KEY_CHARACTERS = re.compile(rf"[^\w{_KEY_SYMBOLS}]+")

_INITIALS = r"[A-Z](?:\.[ -]{0,2}[A-Z]){0,3}"
_SURNAME = r"(?:(?:[Vv][ao]n|[Dd][aei]r?|[Ll][ae]) ){0,2}[A-Z][^\W\d_]+(?:-[A-Z][^\W\d_]+)?"
_AUTHOR = rf"{_SURNAME}, {_INITIALS}"
_AND = ",? (?:and |& )?"
_NON_TITLE = re.compile(
    rf"(?P<authors>(?:{_INITIALS}\.{_AND})?{_AUTHOR}(?:\.?{_AND}{_AUTHOR}){{0,99}}"
    r"(?:\.?,? et al)?[.,]{0,2}$)"
    r"|(?P<boilerplate>(?i:\[online\]|ibid|op\. cit|et al|available(?: at| online)?"
    r"|(?:last )?accessed:? (?:on )?(?:[a-z]+\.? )?[0-9][-/0-9, ]*|pp?\. ?[-\u20130-9]+)\W{0,3}$)"
    r"|(?P<prose>(?:Note that|In this (?:paper|section|work),? we|We [a-z]+ed(?=(?: \S+){13}))"
    r" [a-z0-9][^:?!]*$)"
)
_REASONS = {
    "authors": "a list of authors",
    "boilerplate": "a bibliography's stock phrase",
    "prose": "a sentence of body text",
}
_TRUNCATED_SENTENCE_SUFFIXES = ("(e.g", "(i.e", "(cf", ", e.g", ", i.e", "(Fig", "(see Fig", "(Eq")
_FIGURE = re.compile(
    r"(?:Figure|Fig\.|Table|Section|Appendix) [0-9]{1,2}[a-z]? "
    r"(?:show|present|illustrate|depict|summari[sz]e|report|compare|list|plot|describe)s "
)
_MAX_CLASSIFIED_LENGTH = 2000


def make_work_key(label: str) -> str:
    """Return `label` without case, accents, spaces and punctuation other than `+` and `#`."""
    if label.isascii():
        return label.encode().lower().translate(None, _NON_KEY_BYTES).decode()
    folded = unicodedata.normalize("NFKD", label).casefold()
    return _NON_KEY_CHARACTERS.sub("", folded).replace("_", "")


def classify_non_title(label: str) -> str | None:
    """Return what `label` appears to be instead of a title, or None if it may be a title."""
    label = label[:_MAX_CLASSIFIED_LENGTH]
    if match := _NON_TITLE.match(label):
        return _REASONS[str(match.lastgroup)]
    if label.endswith(_TRUNCATED_SENTENCE_SUFFIXES) or _FIGURE.search(label):
        return _REASONS["prose"]
    return None
