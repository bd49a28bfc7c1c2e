"""Minimizes a JSON text that reproduces a failure.

It operates on the text, not the value, because the failure may depend on an escape or a notation.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

MAX_ATTEMPTS = 200

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf"{_STRING}|[][{{}}]|[^][{{}},:\s]+")
_WHITESPACE = re.compile(rf"({_STRING})|\s+")
_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\u....|\\u....|\\.|.", re.DOTALL)
_MAX_CHUNKS = 32


class _Node(NamedTuple):
    start: int
    end: int
    children: list[_Node]
    """An array's items, or an object's alternating keys and values."""


def shrink_text(text: str, reproduces_failure: Callable[[str], bool]) -> str:
    """Return the shortest reduction of `text` that `reproduces_failure` within `MAX_ATTEMPTS`.

    `reproduces_failure` must return False for a candidate that is not strict JSON.
    """
    seen = {text}
    while True:
        for candidate in _generate_candidates(text):
            if (len(candidate), candidate) >= (len(text), text) or candidate in seen:
                continue
            if len(seen) > MAX_ATTEMPTS:
                return text
            seen.add(candidate)
            if reproduces_failure(candidate):
                text = candidate
                break
        else:
            return text


def _generate_candidates(text: str) -> Iterator[str]:
    """Yield reductions of `text`, the largest reductions first."""
    yield _WHITESPACE.sub(r"\1", text)
    nodes = [_parse_tree(text)]
    for node in nodes:
        for replacement in _shrink_node(text, node):
            yield text[: node.start] + replacement + text[node.end :]
        nodes += node.children
    for space in _WHITESPACE.finditer(text):
        for replacement in () if space[1] else ("", *space[0]):
            yield text[: space.start()] + replacement + text[space.end() :]


def _parse_tree(text: str) -> _Node:
    stack = [_Node(0, 0, [])]
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            stack.append(_Node(*token.span(), []))
        elif token[0] in ("]", "}"):
            closed = stack.pop()._replace(end=token.end())
            stack[-1].children.append(closed)
        else:
            stack[-1].children.append(_Node(*token.span(), []))
    return stack[0].children[0]


def _shrink_node(text: str, node: _Node) -> Iterator[str]:
    source = text[node.start : node.end]
    if source[0] in "[{":
        yield from _shrink_container(text, node)
    elif source[0] == '"':
        for remainder in _remove_chunks(_CHARACTER.findall(source[1:-1])):
            yield '"' + "".join(remainder) + '"'
        yield json.dumps(json.loads(source), ensure_ascii=False)
    else:
        yield from ("".join(remainder) for remainder in _remove_chunks(source) if remainder)
        yield re.sub("[2-9]", "1", source, count=1)
    yield "0"


def _shrink_container(text: str, node: _Node) -> Iterator[str]:
    opening, closing, children = text[node.start], text[node.end - 1], node.children
    values = children[1::2] if opening == "{" else children
    heads = children[::2] if opening == "{" else children
    if len(values) == 1:
        yield from (text[child.start : child.end] for child in _bisect_descendants(node))
    members = [text[head.start : value.end] for head, value in zip(heads, values, strict=True)]
    yield from (opening + ",".join(remainder) + closing for remainder in _remove_chunks(members))
    if opening == "{" and len(values) == 1:
        yield text[heads[0].start : heads[0].end]


def _bisect_descendants(node: _Node) -> Iterator[_Node]:
    """Yield from the chain of last children of `node`: the deepest, then at half the depth, etc."""
    chain = [node]
    while chain[-1].children:
        chain.append(chain[-1].children[-1])
    depth = len(chain) - 1
    while depth:
        yield chain[depth]
        depth //= 2


def _remove_chunks(parts: Sequence[str]) -> Iterator[list[str]]:
    """Yield `parts` without a chunk of halving size; above `_MAX_CHUNKS`, only the end chunks."""
    size = len(parts)
    while size:
        starts: Sequence[int] = range(0, len(parts), size)
        if len(starts) > _MAX_CHUNKS:
            starts = (0, len(parts) - size)
        for start in reversed(starts):
            yield [*parts[:start], *parts[start + size :]]
        size = (size + 1) // 2 if size > 1 else 0
