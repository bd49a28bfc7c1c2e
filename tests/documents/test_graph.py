"""Graph documents, and served records that have events."""

import json

import pytest

from tests.helpers.support import (
    RECORD,
    REMOVED,
    SIGNER,
    audit_value,
    edit_member,
    get_codes,
    get_shared_path,
    read_shared_rows,
    write_document,
)
from verifier import Policy, audit, audit_many
from verifier.core.canonical import omit_members
from verifier.core.kinds import BUNDLE_MARKERS
from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes

BUNDLE = SIGNER.bundle()
SUFFIX = BUNDLE["pith_number"][-26:]
GRAPH = BUNDLE["events"][1]["payload"]["graph_snapshot"]
PAYLOAD = BUNDLE["events"][0]["payload"]
SERVED_RECORD = {"record_type": "pith_number_record"} | PAYLOAD
OTHER_RECORD = edit_member(make_record(), "/source/version", 2)
OTHER_BUNDLE = SIGNER.bundle(OTHER_RECORD)


def audit_graph_in_run(directory, graph, bundles, graph_path="a/graph.json"):
    path = write_document(directory / graph_path, graph)
    for index, bundle in enumerate(bundles):
        write_document(directory / f"z{index}.json", bundle)
    reports = audit_many([directory], keys=SIGNER.key)
    return next(report for report in reports if report.input == str(path))


def test_real_graphs_are_unsigned_without_findings():
    raw = get_shared_path("real/graph-L35EQUUL7LYVF73WR2LY2PTI2M.json").read_bytes()
    rows = read_shared_rows("real/graph-events.jsonl")
    for graph in (json.loads(raw), *(row["event"]["payload"]["graph_snapshot"] for row in rows)):
        report = audit(to_bytes(graph))
        assert (report.kind, report.verdict, report.findings) == ("graph", "unsigned", ())
        assert not report.passed
        assert Policy(allow_unsigned=["graph"]).passes(report)


@pytest.mark.parametrize(
    ("document", "code"),
    [
        (BUNDLE | GRAPH, "input.ambiguous-kind"),
        (omit_members(BUNDLE, *BUNDLE_MARKERS, "canonical_record") | GRAPH, "input.ambiguous-kind"),
        (omit_members(BUNDLE["state"], "state_type") | GRAPH, "input.ambiguous-kind"),
        (GRAPH | PAYLOAD, "input.ambiguous-kind"),
        (GRAPH | {"receipt": PAYLOAD["receipt"]}, "input.ambiguous-kind"),
        (omit_members(GRAPH, "source"), "schema.invalid"),
    ],
)
def test_graph_markers_do_not_select_weaker_checks(document, code):
    report = audit_value(document)
    assert (report.verdict, get_codes(report)) == ("failed", [code])


@pytest.mark.parametrize("path", ["a/graph.json", f"api/pith-number/{SUFFIX}/graph.json"])
def test_bundle_with_equal_snapshot_verifies_graph(tmp_path, path):
    report = audit_graph_in_run(tmp_path, GRAPH, [OTHER_BUNDLE, BUNDLE], path)
    assert (report.verdict, get_codes(report)) == ("verified", ["corpus.vouched"])
    assert (report.pith_number, report.title) == (BUNDLE["pith_number"], GRAPH["paper"]["title"])


def test_title_that_contradicts_record_is_not_reported(tmp_path):
    payload = snapshot_payload(RECORD, make_paper(title="Another title"))
    bundle = SIGNER.bundle(RECORD, [BUNDLE["events"][0], SIGNER.snapshot(RECORD, payload)])
    report = audit_graph_in_run(tmp_path, payload["graph_snapshot"], [bundle])
    assert (report.verdict, report.title) == ("verified", None)


@pytest.mark.parametrize(
    ("pointer", "value"),
    [("/paper/title", "x"), ("/builder_version", "x"), ("/extra", None), ("/claims/count", 0.0)],
)
def test_any_difference_leaves_graph_unsigned(tmp_path, pointer, value):
    report = audit_graph_in_run(tmp_path, edit_member(GRAPH, pointer, value), [BUNDLE])
    assert (report.verdict, get_codes(report)) == ("unsigned", ["corpus.graph-differs"])


@pytest.mark.parametrize(
    "document", [BUNDLE | {"x": 1}, Signer("x").bundle(), PAYLOAD, OTHER_BUNDLE]
)
def test_only_verified_bundle_of_same_version_is_evidence(tmp_path, document):
    report = audit_graph_in_run(tmp_path, GRAPH, [document])
    assert (report.verdict, report.findings) == ("unsigned", ())


@pytest.mark.parametrize("bundles", [[BUNDLE], [OTHER_BUNDLE]])
def test_graph_at_address_of_other_version_fails(tmp_path, bundles):
    path = f"api/pith-number/{OTHER_BUNDLE['pith_number'][-26:]}/graph.json"
    report = audit_graph_in_run(tmp_path, GRAPH, bundles, path)
    assert get_codes(report, "error") == ["corpus.wrong-address"]


def test_graph_at_address_of_bundle_fails(tmp_path):
    report = audit_graph_in_run(tmp_path, GRAPH, [BUNDLE], f"pith/{SUFFIX}/bundle.json")
    assert get_codes(report, "error") == ["corpus.wrong-address"]


@pytest.mark.parametrize(
    ("events", "verdict", "codes"),
    [
        ([], "verified", []),
        (BUNDLE["events"], "verified", []),
        ([*BUNDLE["events"], {"type": "retraction"}], "verified", ["record.unsigned-content"]),
        ("/api/events.json", "verified", ["record.unsigned-content"]),
        ([{"content_sha256": "x"}], "failed", ["schema.invalid"]),
        ([BUNDLE["events"][1] | {"target": "x"}], "failed", ["event.hash-mismatch"]),
        ([OTHER_BUNDLE["events"][1]], "failed", ["event.subject-mismatch"]),
        ([Signer("x").snapshot(RECORD)], "failed", ["key.untrusted"]),
    ],
)
def test_served_record_checks_its_events(events, verdict, codes):
    report = audit_value(SERVED_RECORD | {"events": events})
    assert (report.verdict, list(dict.fromkeys(get_codes(report)))) == (verdict, codes)
    assert {"/events", ""} & set(report.unauthenticated)


def test_served_record_may_have_sections_of_its_snapshot():
    report = audit_value(GRAPH | SERVED_RECORD)
    assert (report.kind, report.verdict) == ("record", "verified")
    assert get_codes(report) == ["record.unsigned-content"]


@pytest.mark.parametrize(("verdict_class", "count"), [("incontrovertible", 1), ("rescinded", 0)])
def test_graph_reports_its_critical_findings(verdict_class, count):
    finding = {"severity": "critical", "verdict_class": verdict_class}
    report = audit_value(GRAPH | {"integrity": {"findings": [finding]}})
    policy = Policy(allow_unsigned="graph", fail_on="integrity.critical")
    assert [stop.pointer for stop in policy.stops(report)] == ["/integrity/findings/0"] * count


def test_graph_reports_wrong_section_hash():
    (finding,) = audit_value(edit_member(GRAPH, "/claims/snapshot_sha256", "x")).findings
    assert (finding.code, finding.pointer) == ("event.snapshot-hash", "/claims/snapshot_sha256")


def test_served_record_reports_the_integrity_findings_of_its_events():
    finding = {"event_type": "pith.integrity.v1", "evidence_hash": "a" * 64, "severity": "critical"}
    events = [SIGNER.event(RECORD, "pith.integrity.v1", finding)]
    report = audit_value(SERVED_RECORD | {"events": events})
    assert (report.verdict, get_codes(report)) == ("verified", ["integrity.critical"])


def test_served_record_reports_no_integrity_finding_of_invalid_event():
    finding = {"event_type": "pith.integrity.v1", "evidence_hash": "a" * 64, "severity": "critical"}
    events = [SIGNER.event(OTHER_RECORD, "pith.integrity.v1", finding)]
    assert get_codes(audit_value(SERVED_RECORD | {"events": events})) == ["event.subject-mismatch"]


@pytest.mark.parametrize("name", ["claims", "integrity"])
def test_graph_section_may_omit_its_hash(name):
    assert audit_value(edit_member(GRAPH, f"/{name}/snapshot_sha256", REMOVED)).findings == ()
