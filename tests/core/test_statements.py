"""Conflicts, signers and active findings, on `Event` values without signatures."""

from itertools import permutations

import pytest

from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    Event,
    IntegrityFinding,
    build_state,
    is_rewrite,
    merge_events,
)
from verifier.core.statements import find_conflicts, list_active_findings, unify_signers

FIRST = Event("1", "key", "paper", GRAPH_SNAPSHOT, "graph", "", 0, None, (), b"1", "signer")
SECOND = FIRST._replace(id="2", payload_digest=b"2")


@pytest.mark.parametrize("field", ["subject", "target", "instant", "prev_event"])
def test_find_conflicts_requires_the_same_position(field):
    assert find_conflicts([FIRST, SECOND]) == [(FIRST, SECOND)]
    value = 1 if field == "instant" else "other"
    assert find_conflicts([FIRST, SECOND._replace(**{field: value})]) == []


def test_find_conflicts_requires_the_same_signer():
    assert len(find_conflicts([FIRST, SECOND._replace(key="other")])) == 1
    assert find_conflicts([FIRST, SECOND._replace(key="other", signer="other")]) == []


@pytest.mark.parametrize("field", ["key", "subject", "type", "target"])
def test_equivocation_requires_the_same_group_key(field):
    assert len(merge_events([FIRST, SECOND]).equivocations) == 1
    assert merge_events([FIRST, SECOND._replace(**{field: "other"})]).equivocations == []


@pytest.mark.parametrize("field", ["subject", "type", "target"])
def test_rewrite_requires_the_same_position(field):
    assert is_rewrite(FIRST, SECOND)
    assert not is_rewrite(FIRST, SECOND._replace(**{field: "other"}))


def test_equivocation_finds_a_conflict_after_its_first_event():
    earlier = FIRST._replace(id="0", instant=-1)
    (equivocation,) = merge_events([earlier, FIRST, SECOND]).equivocations
    assert equivocation.conflict == (FIRST, SECOND)


def test_build_state_counts_invalid_events_without_a_valid_one():
    state = build_state(merge_events([]), {}, number="", record={}, aliases=[], invalid=[{}])
    assert (state["event_count"], state["valid_event_count"]) == (1, 0)
    assert state["current"]["record_created"] is None


def test_unify_signers_is_transitive():
    pairs = [("k1", "a"), ("k1", "b"), ("k2", "b"), ("k2", "c"), ("k3", "d"), ("k3", "e")]
    events = [FIRST._replace(id=key + signer, key=key, signer=signer) for key, signer in pairs]
    assert [event.signer for event in unify_signers(events).values()] == list("aaaadd")


@pytest.mark.parametrize("severities", [*permutations(["advisory", "critical", "minor"])])
def test_list_active_findings_prefers_the_critical_emission(severities):
    events = [
        FIRST._replace(type="finding", findings=(IntegrityFinding("k", "", severity, False, ""),))
        for severity in severities
    ]
    assert [entry.finding.severity for entry in list_active_findings(events)] == ["critical"]
