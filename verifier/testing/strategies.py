"""Hypothesis strategies for JSON values, their serializations, and signed documents.

They use the generators of `pith-verify fuzz`. Each `signer` parameter defaults to `Signer()`.
"""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from verifier.common.limits import MAX_NESTING
from verifier.common.text import ABSENT
from verifier.core.merge import GRAPH_SNAPSHOT
from verifier.core.parser import Json, JsonObject
from verifier.testing.fuzzing import values
from verifier.testing.fuzzing.serialization import serialize_randomly
from verifier.testing.papers import make_paper, make_record, snapshot_payload
from verifier.testing.signer import Signer

try:
    from hypothesis import assume
    from hypothesis import strategies as st
except ModuleNotFoundError as error:
    _message = "the strategies need Hypothesis: pip install hypothesis"
    raise ModuleNotFoundError(_message, name=error.name) from None

# Few values, so that events collide. The first two are equal; the third is later but sorts first.
_TIMESTAMPS = (
    "2026-07-05T11:25:26Z",
    "2026-07-05T13:25:26+02:00",
    "2026-07-05T11:25:26.5Z",
    "2026-07-04T00:00:00Z",
)
_UNKNOWN_EVENT_ID = "sha256:" + "0" * 64
_RANDOMS = st.integers(0, 2**32).map(Random)


def _make_strategy[T](generate: Callable[[Random], T]) -> st.SearchStrategy[T]:
    return st.randoms(use_true_random=False).map(generate)


def json_floats() -> st.SearchStrategy[float]:
    """Return a strategy for finite floats, often near a notation boundary or a power of two."""
    return _make_strategy(values.generate_float)


def json_integers() -> st.SearchStrategy[int]:
    """Return a strategy for integers of up to 1,000 bits, often near 2^53, 2^63 or 2^64."""
    return _make_strategy(values.generate_integer)


def json_strings() -> st.SearchStrategy[str]:
    """Return a strategy for strings from all planes, often with control characters or U+2028."""
    return _make_strategy(values.generate_string)


def json_keys() -> st.SearchStrategy[str]:
    """Return a strategy for keys that sort differently by code point, UTF-16, case or number."""
    return _make_strategy(values.generate_key)


def json_values(max_nesting: int = MAX_NESTING) -> st.SearchStrategy[Json]:
    """Return a strategy for values up to `max_nesting` deep that every canonical form encodes."""
    return _make_strategy(lambda random: values.generate_value(random, max_nesting))


def spellings(value: Json) -> st.SearchStrategy[bytes]:
    """Return a strategy for UTF-8 texts of `value`, varying order, spacing, escapes, notation."""
    # One seed: a draw per character would exceed Hypothesis's buffer on a whole bundle.
    return _RANDOMS.map(lambda random: serialize_randomly(value, random).encode())


class EventHistory(NamedTuple):
    """Events about `record`, as arguments for `signer.bundle(record, events, cosigners=...)`."""

    record: JsonObject
    events: list[JsonObject]
    """Valid and invalid events in any order, possibly with duplicates."""
    invalid: list[JsonObject]
    """The events that have an invalid signature."""
    cosigners: list[Signer]


@st.composite
def event_histories(
    draw: st.DrawFn,
    signer: Signer | None = None,
    *,
    max_events: int = 8,
    bad_signatures: bool = True,
) -> EventHistory:
    """Draw a `record_created` event by `signer` and up to `max_events` further events.

    They form chains and forks and supersede one another. If `bad_signatures`, some are forged.
    """
    signer, cosigner = signer or Signer(), Signer("author")
    title, categories = draw(json_strings()), draw(st.sampled_from([[], ["cs.DL"]]))
    paper = make_paper(title=title, cross_cats=categories)
    record = make_record(draw(st.sampled_from(["2501.99999", "hep-th/9299999"])), 1, paper)
    # Only snapshots can conflict, so they are drawn more often.
    event_sources = [(signer, GRAPH_SNAPSHOT)] * 3
    event_sources += [(signer, "correction"), (cosigner, "correction")]
    events, invalid, ids = [signer.record_created(record)], [], [_UNKNOWN_EVENT_ID]
    for _ in range(draw(st.integers(0, max_events))):
        author, event_type = draw(st.sampled_from(event_sources))
        payload = {"note": draw(st.sampled_from([1, 1.0, True]))}
        if event_type == GRAPH_SNAPSHOT:
            payload |= snapshot_payload(record, paper)
        event = author.event(
            record,
            event_type,
            payload,
            target=draw(st.sampled_from(["graph", "graph", "graph", "record"])),
            created_at=draw(st.sampled_from(_TIMESTAMPS)),
            prev_event=draw(st.none() | st.just(ids[-1]) | st.sampled_from(tuple(ids))),
            supersedes=draw(st.just([]) | st.lists(st.sampled_from(tuple(ids)), max_size=2)),
        )
        ids.append(event["event_id"])
        if bad_signatures and draw(st.integers(0, 5)) == 5:
            event["signature"]["signature_b64"] = Signer("forger").sign(event["content_sha256"])
            invalid.append(event)
        events.append(event)
    events += draw(st.lists(st.sampled_from(tuple(events)), max_size=2))
    return EventHistory(record, draw(st.permutations(events)), invalid, [cosigner])


@st.composite
def signed_bundles(draw: st.DrawFn, signer: Signer | None = None) -> JsonObject:
    """Draw a bundle that passes under `signer.key`; it may equivocate or have unknown members."""
    signer = signer or Signer()
    history = draw(event_histories(signer, max_events=4, bad_signatures=False))
    events = list({event["event_id"]: event for event in history.events}.values())
    if draw(st.booleans()):
        events.append(signer.event(history.record, "annotation", {"value": draw(json_values(20))}))
    bundle = signer.bundle(history.record, events, cosigners=history.cosigners)
    assume(not any(group["conflict"] for group in bundle["state"]["equivocations"]))
    return signer.seal(bundle | draw(st.dictionaries(st.just("x_extra"), json_values(20))))


@st.composite
def changed_documents(draw: st.DrawFn, document: JsonObject) -> JsonObject:
    """Draw a copy of `document` with one node removed, added or replaced, without re-signing.

    The new value is arbitrary or another node of `document`, so the result may be unchanged.
    """
    nodes = list(iterate_nodes(document))
    # Hypothesis is biased toward low indexes, so a seeded generator selects the node.
    random = draw(_RANDOMS)
    path, old_value = random.choice(nodes)
    same_type = [node for _, node in nodes if type(node) is type(old_value)]
    existing = st.just(random.choice(same_type)) | st.just(random.choice(nodes)[1])
    new_value = draw(json_values() | existing)
    if isinstance(old_value, dict) and (not path or draw(st.booleans())):
        path = (*path, draw(json_keys()))
    elif isinstance(old_value, list) and draw(st.booleans()):
        new_value = [*old_value, new_value]
    elif draw(st.integers(0, 4)) == 4:
        new_value = ABSENT
    changed: JsonObject = replace_node(document, path, new_value)
    return changed


type JsonPath = tuple[str | int, ...]


def iterate_nodes(value: Json, prefix: JsonPath = ()) -> Iterator[tuple[JsonPath, Json]]:
    """Yield (path, node) for `value` and its descendants in preorder; paths start with `prefix`."""
    yield prefix, value
    if isinstance(value, dict | list):
        for segment, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iterate_nodes(member, (*prefix, segment))


def replace_node(document: Json, path: JsonPath, value: Json) -> Json:
    """Return a copy of `document` with `value` set at `path`; `ABSENT` deletes the node."""
    if not path:
        return value
    key, changed = path[0], document.copy()
    changed[key] = replace_node(document[key], path[1:], value) if path[1:] else value
    if changed[key] is ABSENT:
        del changed[key]
    return changed
