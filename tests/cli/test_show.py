"""`pith-verify show`: what it presents as signed, as current, and not at all."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from jsonschema import Draft202012Validator

from tests.helpers.html_reports import (
    CONFLICTING_CLAIM,
    FIRST_CLAIM,
    LATER_TIMESTAMP,
    LEDGER,
    extract_text,
    make_bundle,
    make_snapshot,
)
from tests.helpers.integrity_cases import (
    ADVISORY,
    CRITICAL,
    MIXED_REPORT,
    make_integrity_event,
    make_integrity_report,
    make_rescission,
    remove_signature,
)
from tests.helpers.kind_cases import MANIFEST, PROOF
from tests.helpers.kind_cases import SERVED_RECORD as RECORD_WITHOUT_AUTHORS
from tests.helpers.support import (
    REAL_BUNDLE,
    RECORD,
    ROOT,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    get_shared_path,
    write_document,
)
from verifier.core.policy import Policy
from verifier.documents import dispatch
from verifier.documents.audit import audit_document, make_settings
from verifier.render.view import build_view
from verifier.testing import Signer, json_values, make_paper, snapshot_payload, to_bytes

FORMATS = ("text", "json", "html")
VALIDATOR = Draft202012Validator(json.loads((ROOT / "schemas/show.schema.json").read_bytes()))
TITLE, AUTHORS = make_paper()["title"], "Test authors"
PAPER = make_paper(authors_text=AUTHORS)
BUNDLE = make_bundle(SIGNER.snapshot(RECORD, snapshot_payload(RECORD, PAPER)))
SERVED_RECORD = RECORD_WITHOUT_AUTHORS | {"paper": PAPER}
GRAPH = BUNDLE["events"][1]["payload"]["graph_snapshot"]
COSIGNER = Signer("cosigner")


def make_snapshot_with(created_at="2026-07-06T00:00:00Z", **members):
    return SIGNER.snapshot(RECORD, snapshot_payload(RECORD, **members), created_at=created_at)


def make_finding_event(event, signer=SIGNER):
    return signer.event(RECORD, "integrity", event["payload"], target=event["payload_sha256"])


def get_entries(view, section_id):
    return next(section["entries"] for section in view["sections"] if section["id"] == section_id)


def get_fields(view, section_id):
    fields = (field for entry in get_entries(view, section_id) for field in entry["fields"])
    return {field["name"]: (field["value"], field["coverage"]) for field in fields}


def list_integrity_marks(view):
    entries = get_entries(view, "integrity")
    return [
        (entry["heading"].split()[0], entry["coverage"], entry["status"])
        for entry in entries
        if entry["heading"] != "Summary"
    ]


@pytest.fixture
def show(cli, tmp_path):
    """Return a function that runs `show` on documents under the test key."""

    def run_show(*documents, format_name="json", options=()):
        paths = [
            write_document(tmp_path / f"input{index}", document)
            for index, document in enumerate(documents)
        ]
        return cli("show", *paths, *TEST_KEY_ARGUMENTS, "--format", format_name, *options)

    return run_show


@pytest.fixture
def get_view(show):
    """Return a function that gives the JSON view of the first of some documents."""

    def show_first(*documents):
        views = show(*documents).json["documents"]
        return next(view for view in views if view["input"].endswith("input0"))

    return show_first


@pytest.mark.parametrize("format_name", FORMATS)
def test_show_prints_real_bundle(cli, format_name):
    result = cli("show", REAL_BUNDLE, "--format", format_name)
    assert result.status == 0
    for phrase in ("Trustworthy Efficient", "Caesar Wu", "We propose LQ-SGD", "graph_snapshot"):
        assert phrase in result.out
    assert "[not signed]" not in result.out


def test_show_prints_real_integrity_finding(cli):
    result = cli("show", get_shared_path("real/integrity-2604.21155.json"))
    assert result.status == 0
    assert "\n  advisory finding by doi_compliance\n" in result.out
    assert "[not signed] Summary" in result.out


KIND_CASES = {
    "bundle": (BUNDLE, 0, {"signed"}),
    "state": (BUNDLE["state"], 1, {"unsigned"}),
    "record": (SERVED_RECORD, 0, {"signed", "unsigned"}),
    "graph": (GRAPH, 1, {"unsigned"}),
    "bare record": (RECORD, 1, {"unsigned"}),
    "integrity": (MIXED_REPORT, 0, {"signed", "unsigned"}),
    "manifest": (MANIFEST, 1, {"unsigned"}),
    "proof": (PROOF, 1, {"signed"}),
    "citations": (LEDGER, 1, {"unsigned"}),
    "not JSON": (b"<html>", 1, set()),
}


@pytest.mark.parametrize("case", KIND_CASES)
def test_show_marks_coverage_of_every_kind(show, case):
    document, status, coverages = KIND_CASES[case]
    result = show(document)
    VALIDATOR.validate(result.json)
    (view,) = result.json["documents"]
    assert ("do not rely" in view["meaning"]) == (view["verdict"] == "failed")
    entries = [entry for section in view["sections"] for entry in section["entries"]]
    assert {field["coverage"] for entry in entries for field in entry["fields"]} == coverages
    text, page = (show(document, format_name=name) for name in ("text", "html"))
    assert {result.status, text.status, page.status} == {status}
    assert ("[not signed]" in text.out) == ("unsigned" in coverages)
    assert ("</svg>not signed" in page.out) == ("unsigned" in coverages)


FAILED_CASES = {
    "altered": (edit_member(BUNDLE, "/built_at", LATER_TIMESTAMP), ()),
    "unexpected": (BUNDLE, ("--expect", "2401.00001")),
    "with findings": (MIXED_REPORT, ("--expect", "2401.00001")),
}


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("case", FAILED_CASES)
def test_show_omits_content_of_failed_document(show, case, format_name):
    document, options = FAILED_CASES[case]
    result = show(document, format_name=format_name, options=options)
    assert result.status == 1
    assert ("record.unexpected" if options else "bundle.hash-mismatch") in result.out
    for content in (TITLE, AUTHORS, CRITICAL["note"]):
        assert content not in result.out


def test_text_for_several_documents_ends_with_outcome_of_run(show):
    result = show(b"<html>", BUNDLE, format_name="text")
    assert result.out.endswith("\nFAILED: 1 of 2 documents passed\n")


def test_show_checks_path(cli, tmp_path):
    path = write_document(tmp_path / f"pith/{'A' * 26}/bundle.json", BUNDLE)
    result = cli("show", path, *TEST_KEY_ARGUMENTS)
    assert result.status == 1
    assert TITLE not in result.out


def test_allow_unsigned_changes_status_and_keeps_marks(show):
    result = show(BUNDLE["state"], format_name="text", options=("--allow-unsigned", "state"))
    assert result.status == 0
    assert "[not signed] Authors" in result.out


@pytest.mark.parametrize(
    "document", [BUNDLE["state"], SERVED_RECORD, GRAPH], ids=["state", "record", "graph"]
)
def test_bundle_confirms_other_document(get_view, document):
    assert get_fields(get_view(document), "paper")["authors_text"] == (AUTHORS, "unsigned")
    assert get_fields(get_view(document, BUNDLE), "paper")["authors_text"] == (AUTHORS, "signed")


def test_unconfirmed_title_is_not_the_title(get_view):
    view = get_view(edit_member(SERVED_RECORD, "/paper/title", "Forg\u00e9d"))
    assert view["title"] is None
    assert get_fields(view, "paper")["unconfirmed_title"] == ("Forg\u00e9d", "unsigned")


REPLACEMENT_CASES = {
    "later": ({"created_at": LATER_TIMESTAMP}, "earlier"),
    "chained at one instant": ({"prev_event": FIRST_CLAIM["event_id"]}, "earlier"),
    "superseding": ({"supersedes": [FIRST_CLAIM["event_id"]]}, "superseded"),
}


@pytest.mark.parametrize("case", REPLACEMENT_CASES)
def test_only_latest_snapshot_is_current(get_view, case):
    options, status = REPLACEMENT_CASES[case]
    view = get_view(make_bundle(FIRST_CLAIM, make_snapshot("Revised.", **options)))
    assert get_fields(view, "verdict") == {"one_line_summary": ("Revised.", "signed")}
    statuses = {
        entry["fields"][0]["value"]: entry["status"] for entry in get_entries(view, "events")
    }
    assert statuses.pop(FIRST_CLAIM["event_id"]) == status
    assert set(statuses.values()) == {None}


def test_next_key_of_signer_supersedes_snapshot(show):
    old = make_snapshot("Withdrawn.", created_at=LATER_TIMESTAMP)
    payload = snapshot_payload(RECORD, verdict={"one_line_summary": "Revised."})
    new = COSIGNER.snapshot(RECORD, payload, supersedes=[old["event_id"]])
    new = COSIGNER.seal_event(edit_member(new, "/signer/signer_id", old["signer"]["signer_id"]))
    result = show(make_bundle(old, new), options=("--key", COSIGNER.key.raw.hex()))
    (view,) = result.json["documents"]
    assert get_fields(view, "verdict") == {"one_line_summary": ("Revised.", "signed")}


def test_member_with_unsigned_part_is_unsigned():
    record = to_bytes(SERVED_RECORD | {"notes": [{"text": "Forged."}]})
    result = audit_document(record, "-", make_settings(SIGNER.key))
    result = result.with_report(replace(result.report, unauthenticated=("/notes/0/text",)))
    assert get_fields(build_view(result, []).to_dict(), "other") == {
        "1.text": ("Forged.", "unsigned")
    }


def test_conflicting_snapshots_are_both_marked(get_view):
    entries = get_entries(get_view(make_bundle(FIRST_CLAIM, CONFLICTING_CLAIM)), "verdict")
    assert {(entry["status"], entry["fields"][0]["value"]) for entry in entries} == {
        ("conflicting", "The claim holds here."),
        ("conflicting", "The claim fails here."),
    }


def test_finding_of_earlier_snapshot_is_marked(get_view):
    old = make_snapshot_with(integrity={"findings": [CRITICAL, ADVISORY]})
    new = make_snapshot_with(LATER_TIMESTAMP, integrity={"findings": [ADVISORY]})
    assert list_integrity_marks(get_view(make_bundle(old, new))) == [
        ("advisory", "signed", None),
        ("critical", "signed", "earlier"),
    ]


@pytest.mark.parametrize(
    ("signer", "expected"),
    [
        (SIGNER, {("signed", "rescinded"), ("signed", "rescission")}),
        (COSIGNER, {("signed", None), ("cosigned", "rescission")}),
    ],
    ids=["trusted", "cosigner"],
)
def test_only_own_signer_rescinds_finding(get_view, signer, expected):
    finding = make_finding_event(make_integrity_event(CRITICAL))
    rescission = make_finding_event(make_rescission(CRITICAL), signer)
    view = get_view(make_bundle(finding, rescission, cosigners=[COSIGNER]))
    assert {marks[1:] for marks in list_integrity_marks(view)} == expected


@pytest.mark.parametrize("format_name", ["text", "html"])
def test_cosigned_event_is_marked(show, format_name):
    event = COSIGNER.event(RECORD, "endorsement", {"text": "Replicated."})
    result = show(make_bundle(event, cosigners=[COSIGNER]), format_name=format_name)
    text = extract_text(result.out).replace("]", "")
    assert f"cosigned, not by a trusted key {event['created_at']} endorsement" in text


def test_integrity_report_marks_each_finding(get_view):
    events = [make_integrity_event(ADVISORY), remove_signature(make_rescission(ADVISORY))]
    marks = list_integrity_marks(get_view(make_integrity_report([ADVISORY, CRITICAL], events)))
    assert marks == [
        ("critical", "unsigned", None),
        ("advisory", "signed", None),
        ("advisory", "unsigned", "rescission"),
    ]


def test_verdict_does_not_present_unsigned_critical_finding_as_signed(get_view):
    view = get_view(RECORD_WITHOUT_AUTHORS | {"integrity": {"findings": [CRITICAL]}})
    assert view["verdict"] == "verified"
    assert view["meaning"].endswith("critical integrity findings that no trusted key signed.")


@pytest.mark.parametrize(
    ("document", "suffix"),
    [
        (MIXED_REPORT, "."),
        (RECORD_WITHOUT_AUTHORS | {"integrity": {"findings": [CRITICAL]}}, ", not signed by"),
    ],
)
def test_page_alert_marks_unsigned_critical_finding(cli, tmp_path, document, suffix):
    path = write_document(tmp_path / "a.json", document)
    page = cli("show", path, "--format", "html", *TEST_KEY_ARGUMENTS).out
    assert f"Critical integrity findings</a>{suffix}" in page


def test_long_content_is_bounded_with_critical_finding_first(get_view):
    findings = [*(ADVISORY | {"ref_index": index} for index in range(150)), CRITICAL]
    claims = {"items": ["x" * 9000, dict.fromkeys(map(str, range(90)), 1), *[1] * 500]}
    view = get_view(
        make_bundle(make_snapshot_with(claims=claims, integrity={"findings": findings}))
    )
    section = next(section for section in view["sections"] if section["id"] == "claims")
    long_text, many_members, *_ = section["entries"]
    assert (len(section["entries"]), section["omitted_entry_count"]) == (100, 402)
    assert len(long_text["fields"][0]["value"]) == 4000
    assert (len(many_members["fields"]), many_members["omitted_field_count"]) == (40, 50)
    assert get_entries(view, "integrity")[0]["is_critical"]
    assert view["meaning"].endswith("It has critical integrity findings.")


@settings(max_examples=25)
@given(json_values())
def test_any_payload_value_gives_valid_view(value):
    finding = dict.fromkeys(("severity", "detector", "note", "verdict_class"), value)
    integrity = {"findings": [value, finding], "detectors_run": [value, {"name": value}]}
    snapshot = make_snapshot_with(
        paper=make_paper(authors_text=value, title=value),
        verdict=value,
        claims={"items": value},
        references={"sample": [value]},
        integrity=integrity | {"summary": value},
        extra=value,
    )
    bundle = make_bundle(snapshot, SIGNER.event(RECORD, "note", {"value": value}))
    record = SERVED_RECORD | {"verdict": value, "integrity": value}
    for document in (bundle, record):
        result = audit_document(to_bytes(document), "-", make_settings(SIGNER.key))
        view = build_view(result, Policy().stops(result.report)).to_dict()
        assert get_fields(view, "paper")["source"][1] == "signed"


def test_text_escapes_commands_after_wrapping(show):
    summary = "\x1b[2J\nVERIFIED: forged " + "::error::forged " * 20
    lines = show(make_bundle(make_snapshot(summary)), format_name="text").out.splitlines()
    assert all(line.isprintable() for line in lines)
    assert not any(line.lstrip().startswith(("::", "VERIFIED: forged")) for line in lines)


def test_show_rejects_unusable_arguments(cli, tmp_path):
    path = write_document(tmp_path / "a.json", BUNDLE)
    (tmp_path / "empty").mkdir()
    many = write_document(tmp_path / "many.jsonl", (to_bytes(RECORD) + b"\n") * 101)
    for arguments, message in (
        ((path, tmp_path / "absent.json"), "no such file"),
        ((tmp_path / "empty",), "no document"),
        ((many,), "up to 100 documents"),
        ((path, "-o", path), "will not be overwritten"),
    ):
        result = cli("show", *arguments)
        assert (result.status, result.out) == (2, "")
        assert message in result.err


def test_show_audits_each_document_once(cli, monkeypatch):
    calls, check = [], dispatch.check_json_document
    monkeypatch.setattr(
        "verifier.documents.audit.check_json_document",
        lambda *arguments: calls.append(arguments) or check(*arguments),
    )
    assert cli("show", REAL_BUNDLE).status == 0
    assert len(calls) == 1
