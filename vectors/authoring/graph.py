"""Cases for graph documents, and for served records that have events."""

from vectors.authoring.case import (
    REGISTRY,
    Cases,
    expect_failed,
    expect_result,
    expect_unsigned,
    expect_verified,
    make_verify_case,
)
from vectors.authoring.fixtures import (
    CREATED,
    NUMBER,
    OTHER_NUMBER,
    OTHER_RECORD,
    PAPER,
    RECORD,
    SIGNED_RECORD,
    make_bundle,
    make_minimal_bundle,
)
from verifier.testing import snapshot_payload

_SNAPSHOT = REGISTRY.snapshot(RECORD, snapshot_payload(RECORD, PAPER))
_GRAPH = _SNAPSHOT["payload"]["graph_snapshot"]
_BUNDLE = make_bundle(CREATED, _SNAPSHOT)


def generate_graph_cases() -> Cases:
    """Yield the cases of a graph alone and with its bundle."""
    yield expect_unsigned("alone", "A graph has no signature.", _GRAPH)
    yield expect_failed(
        "with-a-receipt",
        "Adding a signed record to a graph must not make it verified.",
        _GRAPH | SIGNED_RECORD,
        "input.ambiguous-kind",
    )
    yield make_verify_case(
        "vouched",
        "A verified bundle confirms a graph that equals its snapshot.",
        {"graph.json": _GRAPH, "bundle.json": _BUNDLE},
        [expect_result("verified", "corpus.vouched"), expect_result("verified")],
    )
    yield make_verify_case(
        "differs",
        "A graph that differs from every snapshot of its bundle stays unsigned.",
        {"graph.json": _GRAPH | {"builder_version": "x"}, "bundle.json": _BUNDLE},
        [expect_result("unsigned", "corpus.graph-differs"), expect_result("verified")],
    )


def generate_expected_number_cases() -> Cases:
    """Yield the cases of `--expect NUMBER` on a graph, which has no number."""
    yield make_verify_case(
        "expected-number",
        "A graph has the expected number through its verified bundle.",
        {"graph.json": _GRAPH, "bundle.json": _BUNDLE},
        [expect_result("verified", "corpus.vouched"), expect_result("verified")],
        expect=NUMBER,
    )
    yield expect_failed(
        "expected-number-alone",
        "Without its bundle, nothing shows that a graph has the expected number.",
        _GRAPH,
        "record.unexpected",
        expect=NUMBER,
    )
    yield make_verify_case(
        "expected-number-of-another-paper",
        "Another paper's bundle does not give a graph the expected number.",
        {"graph.json": _GRAPH, "bundle.json": make_minimal_bundle(OTHER_RECORD)},
        [expect_result("failed", "record.unexpected"), expect_result("verified")],
        expect=OTHER_NUMBER,
    )


def generate_served_event_cases() -> Cases:
    """Yield the cases of a served record with an `events` member."""
    record = {"record_type": "pith_number_record"} | SIGNED_RECORD
    yield expect_verified(
        "record-with-event", "A served record may list its events.", record | {"events": [CREATED]}
    )
    yield expect_failed(
        "record-with-altered-event",
        "An entry that has a content_sha256 is checked as an event.",
        record | {"events": [CREATED | {"target": "x"}]},
        "event.hash-mismatch",
    )


GENERATORS = (generate_graph_cases, generate_expected_number_cases, generate_served_event_cases)
