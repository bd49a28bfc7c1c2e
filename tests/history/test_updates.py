"""Changes between two builds, in a reader's terms."""

import pytest

from tests.helpers.histories import (
    COSIGNER,
    ROTATED_SIGNER,
    make_build,
    make_challenge,
    make_copy,
    make_finding,
    make_rescission,
    make_snapshot,
)
from tests.helpers.integrity_cases import make_integrity_finding
from verifier.history.updates import list_updates, list_version_updates


def make_listing(day, *entries):
    return make_snapshot("a", day, sections={"integrity": {"findings": list(entries)}})


def get_history(events):
    return make_copy("copy", make_build(9, *events)).history


SNAPSHOT, FINDING = make_snapshot("a"), make_finding(1)
ENTRY = make_integrity_finding("critical", ref_index=1)
ADDED, WITHDRAWN, RESCINDED = (
    (f"finding-{name}", "critical") for name in ("added", "withdrawn", "rescinded")
)
MEMBERS_CHANGED = "members-changed", None
UPDATES = {
    "rotation": ([SNAPSHOT], [make_snapshot("a", 1, ROTATED_SIGNER)], []),
    "finding added": ([], [FINDING], [ADDED]),
    "finding added as event and entry": ([SNAPSHOT], [FINDING, make_listing(2, ENTRY)], [ADDED]),
    "finding emitted again": ([FINDING], [make_finding(1, day=2)], []),
    "entry becomes an event": ([make_listing(1, ENTRY)], [make_listing(1, ENTRY), FINDING], []),
    "other evidence for one reference": (
        [FINDING],
        [FINDING, make_finding(1, evidence_hash="0" * 64)],
        [ADDED],
    ),
    "evidence replaced": ([FINDING], [make_finding(1, evidence_hash="0" * 64)], [ADDED]),
    "event becomes an entry": ([SNAPSHOT, FINDING], [make_listing(2, ENTRY)], [MEMBERS_CHANGED]),
    "entry for another reference": (
        [make_listing(1, ENTRY)],
        [make_listing(2, ENTRY | {"ref_index": 2})],
        [ADDED, WITHDRAWN],
    ),
    "severity of an entry raised": (
        [make_listing(1, ENTRY | {"severity": "advisory"})],
        [make_listing(2, ENTRY)],
        [ADDED, ("finding-withdrawn", "advisory")],
    ),
    "second entry for one reference": (
        [make_listing(1, ENTRY)],
        [make_listing(2, ENTRY | {"note": "Retracted."}, ENTRY)],
        [ADDED],
    ),
    "entry reworded": (
        [make_listing(1, ENTRY)],
        [make_listing(2, ENTRY | {"note": "Reworded."})],
        [MEMBERS_CHANGED],
    ),
    "severity raised": (
        [make_finding(1, "advisory")],
        [make_finding(1, day=2)],
        [ADDED, ("finding-withdrawn", "advisory")],
    ),
    "finding rescinded": ([FINDING], [FINDING, make_rescission(1)], [RESCINDED]),
    "entry rescinded": (
        [make_listing(1, ENTRY)],
        [make_listing(1, ENTRY), make_rescission(1, note="A false positive.")],
        [RESCINDED],
    ),
    "entry withdrawn": ([make_listing(1, ENTRY)], [make_listing(2)], [WITHDRAWN]),
    "finding superseded": (
        [FINDING],
        [make_challenge("a", supersedes=[FINDING["event_id"]])],
        [WITHDRAWN, ("events-added", None)],
    ),
    "lost finding is a fault": ([FINDING], [], []),
    "cosigner cannot rescind": ([FINDING], [FINDING, make_rescission(1, signer=COSIGNER)], []),
    "first snapshot": ([], [SNAPSHOT], [MEMBERS_CHANGED]),
    "equal sections": ([SNAPSHOT], [make_snapshot("a", 2)], [MEMBERS_CHANGED]),
    "worst first": (
        [SNAPSHOT],
        [
            make_snapshot("b", 2, sections={"claims": [], "x": 1}),
            make_finding(2, "advisory"),
            FINDING,
        ],
        [
            ADDED,
            ("finding-added", "advisory"),
            ("verdict-changed", None),
            ("claims-changed", None),
            MEMBERS_CHANGED,
        ],
    ),
}


@pytest.mark.parametrize(("old_events", "new_events", "expected"), UPDATES.values(), ids=UPDATES)
def test_list_updates_names_each_change(old_events, new_events, expected):
    updates = list_updates(get_history(old_events), get_history(new_events))
    assert [(update.kind, update.severity) for update in updates] == expected


def test_list_updates_without_old_history_lists_findings():
    (update,) = list_updates(None, get_history([SNAPSHOT, FINDING]))
    assert update.message == "added: critical finding by doi at reference 1: No such DOI."


def test_list_version_updates_requires_a_higher_version():
    (update,) = list_version_updates(1, 2)
    assert update.message == "a new version appeared: v2, after v1"
    assert list_version_updates(2, 2) == list_version_updates(2, 1) == []
