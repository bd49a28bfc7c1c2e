"""Replay, compared with a simple model of its rules."""

import json
from datetime import datetime
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.support import SIGNER
from verifier import replay
from verifier.testing import event_histories


def build_bundle(history, events=None):
    events = history.events if events is None else events
    return SIGNER.bundle(history.record, events, cosigners=history.cosigners)


def get_signer(event):
    return event["signer"]["public_key_fingerprint"]


def parse_time(event):
    return datetime.fromisoformat(event["created_at"])


def has_different_payloads(first, second):
    return json.dumps(first["payload"]) != json.dumps(second["payload"])


def run_model(history):
    """Return the valid ids, the ordered applied ids, and each equivocation's conflict flag."""
    valid = {e["event_id"]: e for e in history.events if e not in history.invalid}

    def is_superseded(event):
        return any(
            get_signer(e) == get_signer(event) and event["event_id"] in e["supersedes"]
            for e in valid.values()
        )

    def is_descendant(event, ancestor):
        previous = valid.get(event["prev_event"])
        return previous is not None and (previous is ancestor or is_descendant(previous, ancestor))

    applied = [event for event in valid.values() if not is_superseded(event)]
    applied.sort(key=lambda e: (e["event_type"] != "record_created", parse_time(e), e["event_id"]))
    groups, equivocations = {}, {}
    for event in applied:
        groups.setdefault((get_signer(event), event["event_type"], event["target"]), []).append(
            event
        )
    for group in groups.values():
        pairs = list(combinations(group, 2))
        is_chain = all(
            is_descendant(first, second) or is_descendant(second, first) for first, second in pairs
        )
        if any(has_different_payloads(first, second) for first, second in pairs) and not is_chain:
            equivocations[frozenset(event["event_id"] for event in group)] = any(
                first["event_type"] == "graph_snapshot"
                and has_different_payloads(first, second)
                and parse_time(first) == parse_time(second)
                and first["prev_event"] == second["prev_event"]
                for first, second in pairs
            )
    return set(valid), [event["event_id"] for event in applied], equivocations


@given(event_histories())
def test_replay_matches_the_model(history):
    valid, applied, equivocations = run_model(history)
    result = replay(build_bundle(history), keys=SIGNER.key)
    assert result.state["valid_event_count"] == len(valid)
    assert result.state["applied_event_ids"] == applied
    actual = {frozenset(group["event_ids"]): group["conflict"] for group in result.equivocations}
    assert actual == equivocations
    assert result.state["equivocation_count"] == len(equivocations)
    invalid_ids = {event["event_id"] for event in history.invalid}
    assert sorted(entry["event_id"] for entry in result.invalid_events) == sorted(invalid_ids)
    assert bool(result) == (not invalid_ids)


@given(event_histories(), st.data())
def test_replay_ignores_event_order_and_duplicates(history, data):
    repeats = data.draw(st.lists(st.sampled_from(history.events), max_size=4))
    shuffled = data.draw(st.permutations(history.events + repeats))
    split_index = data.draw(st.integers(0, len(shuffled)))
    halves = [
        build_bundle(history, half) for half in (shuffled[:split_index], shuffled[split_index:])
    ]
    state = replay(build_bundle(history), keys=SIGNER.key).state
    assert replay(build_bundle(history, shuffled), keys=SIGNER.key).state == state
    assert replay(*halves, keys=SIGNER.key).state == state


def test_event_histories_cover_every_rule():
    seen = set()

    @given(event_histories())
    def record_rules(history):
        valid, applied, equivocations = run_model(history)
        reached = {
            "repeat": len({event["event_id"] for event in history.events}) < len(history.events),
            "bad signature": history.invalid,
            "supersession": len(applied) < len(valid),
            "chain": any(event["prev_event"] in valid for event in history.events),
            "fork": False in equivocations.values(),
            "conflict": True in equivocations.values(),
        }
        seen.update(name for name, is_reached in reached.items() if is_reached)

    record_rules()
    assert seen == {"repeat", "bad signature", "supersession", "chain", "fork", "conflict"}
