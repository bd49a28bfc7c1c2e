"""Candidate edits that need no second copy: they reverse what other programs commonly do."""

import codecs
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, combinations, islice, takewhile, zip_longest

from verifier.common.text import ABSENT
from verifier.core.parser import Json, iterate_levels
from verifier.core.schema_files import load_schema
from verifier.documents.diagnosis.budget import MEMBER_COST, Budget
from verifier.documents.diagnosis.edits import Edit, Path

_CODE_PAGES = ("cp1252", "latin-1", "cp437", "cp850", "mac-roman", "cp1250", "cp1251")
_SCHEMAS = ("bundle", "common", "event", "key", "receipt", "record", "signature", "state")
_MAX_MEMBERS = 20_000
_MAX_TEXT_LENGTH = 100_000
_MAX_INTEGER = 2**63
_MAX_APPENDED_MEMBERS = 4
_METADATA_PREFIXES = ("_", "$", "@")
# Pith's members with these suffixes are integers, so they are not tried as floats.
_INTEGER_SUFFIXES = (
    *("count", "version", "index", "total", "year", "resolved_work", "internal_anchors"),
    *("critical", "advisory", "informational"),
)

type _Member = tuple[Path, Json]


def guess_edits(
    body: Json,
    layer: str,
    path: Path,
    confirmed_paths: Container[Path],
    budget: Budget,
    *,
    is_exhaustive: bool,
) -> Iterator[list[Edit]]:
    """Yield candidate edits of `body`, the `layer` at `path`, the most probable first.

    Members at `confirmed_paths` are skipped. Only if `is_exhaustive` is the removal of each other
    member a candidate. Raises `BudgetExhaustedError` as `budget` does.
    """
    # Edits that a downloader makes at the top level need no traversal.
    required_names = load_schema(layer)["required"] if layer in _SCHEMAS else ()
    last_names = islice(reversed(body), _MAX_APPENDED_MEMBERS)
    names = takewhile(lambda name: name not in required_names, last_names)
    appended = [Edit((*path, name), ABSENT, body[name]) for name in names]
    if appended:
        yield appended[:1]
    members = _list_members(body, path, confirmed_paths, budget)
    yield from _guess_decodings(members, budget)
    removals = chain(
        [[Edit(path, ABSENT, value) for path, value in members if _is_metadata(path)]],
        (appended[:count] for count in range(2, len(appended) + 1)),
        _guess_single_removals(members) if is_exhaustive else (),
    )
    for candidates in zip_longest(_guess_numbers(members), removals):
        yield from filter(None, candidates)


def _list_members(
    body: Json, path: Path, confirmed_paths: Container[Path], budget: Budget
) -> list[_Member]:
    """Return the path and value of the first `_MAX_MEMBERS` members of `body`, breadth first."""
    members: list[_Member] = [(path, body)]
    for parent_path, parent in members:
        if isinstance(parent, dict | list) and parent_path not in confirmed_paths:
            children = parent.items() if isinstance(parent, dict) else enumerate(parent)
            count = min(len(parent), _MAX_MEMBERS - len(members))
            budget.charge_cost(MEMBER_COST * count)
            members += [((*parent_path, key), child) for key, child in islice(children, count)]
    return members[1:]


def _is_metadata(path: Path) -> bool:
    """Return True if only the last name of `path` has a prefix that tools give to added members."""
    return str(path[-1]).startswith(_METADATA_PREFIXES) and not any(
        str(segment).startswith(_METADATA_PREFIXES) for segment in path[:-1]
    )


def _guess_single_removals(members: list[_Member]) -> Iterator[list[Edit]]:
    """Yield the removal of each of `members`; first those that are last or have an unknown name."""
    last_paths = set({path[:-1]: path for path, _ in members}.values())
    known_names = _collect_schema_names()

    def rank_member(member: _Member) -> tuple[bool, int]:
        path = member[0]
        is_unknown = isinstance(path[-1], str) and path[-1] not in known_names
        return not _is_metadata(path), -is_unknown - (path in last_paths)

    for path, value in sorted(members, key=rank_member):
        yield [Edit(path, ABSENT, value)]


@cache
def _collect_schema_names() -> frozenset[str]:
    """Return every member name that occurs in the schemas of a bundle's parts."""
    schemas = [load_schema(name) for name in _SCHEMAS]
    nodes = chain.from_iterable(iterate_levels(schemas))
    return frozenset(name for node in nodes if isinstance(node, dict) for name in node)


def _guess_numbers(members: list[_Member]) -> Iterator[list[Edit]]:
    """Yield edits that turn integers into equal floats, or the reverse.

    A program rewrites all floats at once, and the file no longer shows which numbers those were.
    Members with one name usually have one type, so the candidates are sets of names.
    """
    to_float: dict[str, list[Edit]] = {}
    to_integer: dict[str, list[Edit]] = {}
    fraction_names = set()
    for path, value in members:
        if type(value) in (int, float) and abs(value) < _MAX_INTEGER:
            name = next(segment for segment in reversed(path) if isinstance(segment, str))
            if isinstance(value, int):
                if float(value) == value:
                    to_float.setdefault(name, []).append(Edit(path, float(value), value))
            elif value.is_integer():
                to_integer.setdefault(name, []).append(Edit(path, int(value), value))
            else:
                fraction_names.add(name)
    # A remaining `1.0` shows that the program did not write floats as integers.
    groups = to_integer or to_float
    integer_names = [name for name in groups if name.endswith(_INTEGER_SUFFIXES)]
    other_names = [name for name in groups if not name.endswith(_INTEGER_SUFFIXES)]
    name_sets = chain(
        [groups, integer_names] if to_integer else [],
        [other_names, fraction_names & groups.keys()],
        *(combinations(other_names, size) for size in (1, 2, 3)),
    )
    for names in name_sets:
        yield [edit for name in names for edit in groups[name]]
    for name in other_names:
        yield from ([edit] for edit in groups[name] if len(groups[name]) > 1)


def _guess_decodings(members: list[_Member], budget: Budget) -> Iterator[list[Edit]]:
    """Yield, for each code page, the edits that reverse its use on UTF-8 text, once or twice."""
    texts = [member for member in members if isinstance(member[1], str) and not member[1].isascii()]
    for code_page in _CODE_PAGES if texts else ():
        edits = [Edit(path, text, text) for path, text in texts]
        for _ in range(2):
            budget.charge_cost(sum(MEMBER_COST + len(edit.original) for edit in edits))
            edits = [
                edit._replace(original=original)
                for edit in edits
                if (original := _reverse_decoding(edit.original, code_page))
            ]
            if edits:
                yield edits


def find_code_page(original: str, present: str) -> str | None:
    """Return a code page that turns the UTF-8 of `original` into `present` in one or two passes."""
    for code_page in _CODE_PAGES:
        text = _reverse_decoding(present, code_page)
        if text and original in (text, _reverse_decoding(text, code_page)):
            return code_page
    return None


def _reverse_decoding(text: str, code_page: str) -> str | None:
    """Return the text whose UTF-8 gives `text` when decoded as `code_page`, or None."""
    if len(text) <= _MAX_TEXT_LENGTH:
        with suppress(UnicodeError):
            return codecs.charmap_encode(text, "strict", _build_byte_map(code_page))[0].decode()
    return None


@cache
def _build_byte_map(code_page: str) -> dict[int, int]:
    """Return the byte of each code point. Windows maps an unassigned byte to its own value."""
    return {
        ord(bytes([byte]).decode(code_page, "ignore") or chr(byte)): byte for byte in range(256)
    }
