"""The diagnosis names a change exactly, or says nothing."""

import copy
import json

import pytest

from tests.helpers.support import (
    REAL_BUNDLE,
    RECORD,
    REMOVED,
    SIGNER,
    audit_value,
    edit_member,
    get_shared_path,
    write_document,
)
from verifier import audit, canonical_sha256, event_content_sha256
from verifier.cli import main
from verifier.common.findings import make_finding
from verifier.common.text import ABSENT, build_pointer
from verifier.core import backends
from verifier.core.canonical import omit_members
from verifier.documents.diagnosis import budget
from verifier.testing import Signer, make_paper, snapshot_payload, to_bytes

SNAPSHOT = "/events/1/payload/graph_snapshot"
QUOTED_SNAPSHOT = "/state/current/graph_snapshots/0/payload/graph_snapshot"
AUTHORS = f"{SNAPSHOT}/paper/authors_text"
ADDED, ALTERED, MISSING = (f"diagnosis.{name}-member" for name in ("added", "altered", "removed"))


def make_bundle(signer=SIGNER, **sections):
    payload = snapshot_payload(RECORD, **sections)
    return signer.bundle(RECORD, [signer.record_created(RECORD), signer.snapshot(RECORD, payload)])


BUNDLE = make_bundle(paper=make_paper(authors_text="A. Author"))


def list_diagnoses(report):
    return [finding for finding in report.findings if finding.code.startswith("diagnosis.")]


def diagnose_value(document, **options):
    """Return (code, pointer, expected, actual) of each diagnosis of the failed `document`."""
    report = audit_value(document, **options)
    assert report.verdict == "failed"
    findings = list_diagnoses(report)
    assert list(report.findings[: len(findings)]) == findings
    return [(item.code, item.pointer, item.expected, item.actual) for item in findings]


def iterate_single_changes(value, path):
    """Yield (path, original, present) for a replacement, removal and addition at each member."""
    if isinstance(value, dict | list):
        yield (*path, "extra" if isinstance(value, dict) else len(value)), ABSENT, "new"
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), member, ABSENT
            yield (*path, key), member, "changed"
            if type(member) in (int, bool):
                yield (*path, key), member, member + 1 if type(member) is int else not member
            elif isinstance(member, str) and member:
                yield (*path, key), member, member[:-1] + ("0" if member[-1] != "0" else "1")
            yield from iterate_single_changes(member, (*path, key))


def test_every_single_change_of_real_payloads_and_records_is_named_exactly():
    # A finding quotes the first members of a large object, so all copies need the same order.
    text = json.dumps(json.loads(REAL_BUNDLE.read_bytes()), sort_keys=True)
    bundle = json.loads(text)
    current = ("state", "current")
    roots = [
        ("canonical_record",),
        ("events", 0, "payload"),
        ("events", 1, "payload"),
        (*current, "canonical_record"),
        (*current, "record_created", "payload"),
        (*current, "graph_snapshots", 0, "payload"),
    ]
    change_count, wrong = 0, []
    for root in roots:
        value = bundle
        for segment in root:
            value = value[segment]
        for path, original, present in iterate_single_changes(value, root):
            changed = parent = json.loads(text)
            for segment in path[:-1]:
                parent = parent[segment]
            if present is ABSENT:
                del parent[path[-1]]
            elif original is ABSENT and isinstance(parent, list):
                parent.append(present)
            else:
                parent[path[-1]] = present
            report = audit(to_bytes(changed))
            code = ADDED if original is ABSENT else MISSING if present is ABSENT else ALTERED
            expected = make_finding(
                code, "", build_pointer(path), expected=original, actual=present
            )
            findings = list_diagnoses(report)
            actual = [finding._replace(problem="") for finding in findings]
            if len(str(original)) > 120 and isinstance(original, str) and present != "changed":
                # Long values are shown from near their first difference.
                actual, expected = [finding[:4] for finding in actual], expected[:4]
            change_count += 1
            assert report.verdict == "failed"
            if actual != [expected] or "the signed " not in findings[0].problem:
                wrong.append((path, findings))
    assert change_count == 576
    assert wrong == []


@pytest.mark.parametrize(
    "pointer",
    [
        "/_downloaded_at",
        "/fetched",
        "/state/cached",
        "/events/0/_id",
        "/events/1/signature/note",
        "/public_keys/0/note",
        "/source_aliases/0/note",
    ],
)
def test_added_member_is_named(pointer):
    assert diagnose_value(edit_member(BUNDLE, pointer, "x")) == [(ADDED, pointer, "nothing", "x")]


@pytest.mark.parametrize("names", [("_etag", "_url"), ("etag", "url")])
def test_several_added_members_are_named(names):
    diagnoses = diagnose_value(BUNDLE | dict.fromkeys(names, 1))
    assert sorted(pointer for _, pointer, _, _ in diagnoses) == [f"/{name}" for name in names]


def test_member_added_to_both_copies_is_named_twice():
    pointers = [f"{SNAPSHOT}/paper/retracted", f"{QUOTED_SNAPSHOT}/paper/retracted"]
    bundle = edit_member(edit_member(BUNDLE, pointers[0], True), pointers[1], True)
    assert diagnose_value(bundle) == [(ADDED, pointer, "nothing", "true") for pointer in pointers]


def test_independent_changes_are_all_named():
    bundle = edit_member(BUNDLE, AUTHORS, "B. Forger") | {"_saved": 1}
    bundle = edit_member(bundle, f"{QUOTED_SNAPSHOT}/claims/count", 7)
    assert sorted(diagnose_value(bundle)) == [
        (ADDED, "/_saved", "nothing", "1"),
        (ALTERED, AUTHORS, "A. Author", "B. Forger"),
        (ALTERED, f"{QUOTED_SNAPSHOT}/claims/count", "0", "7"),
    ]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["a", "c"], (MISSING, f"{SNAPSHOT}/tags/1", "b", "nothing")),
        (["x", "a", "b", "c"], (ADDED, f"{SNAPSHOT}/tags/0", "nothing", "x")),
        (["c"], (ALTERED, f"{SNAPSHOT}/tags", '["a", "b", "c"]', '["c"]')),
    ],
)
def test_change_of_array_is_named(items, expected):
    bundle = make_bundle(tags=["a", "b", "c"])
    assert diagnose_value(edit_member(bundle, f"{SNAPSHOT}/tags", items)) == [expected]


def test_long_text_is_shown_near_its_difference():
    bundle = make_bundle(note="x" * 500 + " is true")
    ((*_, expected, actual),) = diagnose_value(
        edit_member(bundle, f"{SNAPSHOT}/note", "x" * 500 + " is false")
    )
    assert (expected[-9:], actual[-10:]) == ("x is true", "x is false")


def test_change_of_both_copies_gets_no_diagnosis():
    bundle = edit_member(BUNDLE, AUTHORS, "B. Forger")
    assert diagnose_value(edit_member(bundle, f"{QUOTED_SNAPSHOT}/paper/authors_text", "C")) == []


def rehash_snapshot_event(bundle):
    digest = event_content_sha256(bundle["events"][1])
    bundle = edit_member(bundle, "/events/1/content_sha256", digest)
    return edit_member(bundle, "/events/1/event_id", f"sha256:{digest}")


def test_signature_confirms_original_after_forger_recomputed_hash():
    bundle = rehash_snapshot_event(edit_member(BUNDLE, AUTHORS, "B. Forger"))
    assert diagnose_value(bundle) == [(ALTERED, AUTHORS, "A. Author", "B. Forger")]


@pytest.mark.parametrize("pointer", ["/extra", "/source/_fetched"])
def test_signature_confirms_added_member_after_forger_recomputed_bundle_hash(pointer):
    bundle = edit_member(BUNDLE, pointer, "new")
    digest = canonical_sha256(omit_members(bundle, "bundle_signature"))
    bundle = edit_member(bundle, "/bundle_signature/bundle_sha256", digest)
    assert diagnose_value(bundle) == [(ADDED, pointer, "nothing", "new")]


def test_diagnosis_of_forged_signature_verifies_no_signature_again(monkeypatch):
    backend, calls = backends.get_backend(), []

    def record_call(*arguments):
        calls.append(arguments)
        return backend.verify_signature(*arguments)

    monkeypatch.setattr(
        backends, "_installed_backend", backend._replace(verify_signature=record_call)
    )
    signature_b64 = BUNDLE["events"][0]["signature"]["signature_b64"]
    assert (
        diagnose_value(edit_member(BUNDLE, "/bundle_signature/signature_b64", signature_b64)) == []
    )
    assert len(calls) == len(set(calls)) == 4


def test_value_planted_with_recomputed_hash_is_not_called_signed():
    planted = edit_member(BUNDLE, f"{QUOTED_SNAPSHOT}/paper/authors_text", "B. Forger")
    planted = rehash_snapshot_event(edit_member(planted, AUTHORS, "B. Forger"))
    # The event has its signed content again, under the hash of the forged content.
    assert diagnose_value(edit_member(planted, AUTHORS, "A. Author")) == []
    (finding,) = list_diagnoses(audit_value(edit_member(planted, AUTHORS, "C")))
    assert "no trusted signature covers that hash" in finding.problem
    assert "signed" not in finding.problem


def test_value_under_untrusted_key_is_not_called_signed():
    bundle = edit_member(make_bundle(Signer("other")), AUTHORS, "B. Forger")
    (finding,) = list_diagnoses(audit_value(bundle))
    assert (finding.pointer, "signed" in finding.problem) == (AUTHORS, False)


@pytest.mark.parametrize(
    "verdict",
    [
        {"score": 1.0, "claim_count": 2},
        {"scores": [0.5, 1.0, 0.0], "rank": 3, "level": 1},
        {"confidence": 1.0, "weight": 2.0, "rank": 3},
    ],
)
def test_floats_rewritten_as_integers_are_one_finding(verdict):
    def parse_like_javascript(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    bundle = json.loads(to_bytes(make_bundle(verdict=verdict)), parse_float=parse_like_javascript)
    ((code, pointer, expected, actual),) = diagnose_value(bundle)
    assert (code, expected, actual) == ("diagnosis.reformatted-numbers", "1.0", "1")
    assert pointer.startswith(f"{SNAPSHOT}/verdict/")


def test_integers_rewritten_as_floats_are_one_finding():
    ((code, _, expected, actual),) = diagnose_value(json.loads(to_bytes(BUNDLE), parse_int=float))
    assert (code, actual) == ("diagnosis.reformatted-numbers", f"{expected}.0")


@pytest.mark.parametrize("form", ["pith", "pith-ascii"])
@pytest.mark.parametrize(
    ("code_page", "pass_count"), [("cp1252", 1), ("cp1252", 2), ("latin-1", 1), ("cp437", 1)]
)
def test_misdecoded_text_is_one_finding(form, code_page, pass_count):
    authors = "Erd\u00f6s \u2013 Tur\u00e1n"
    bundle = make_bundle(Signer(form=form), paper=make_paper(authors_text=authors))
    text = json.dumps(bundle, ensure_ascii=False)
    for _ in range(pass_count):
        text = text.encode().decode(code_page)
    (finding,) = list_diagnoses(audit_value(json.loads(text)))
    assert (finding.code, finding.pointer) == ("diagnosis.misdecoded-text", AUTHORS)
    assert finding.expected == authors
    assert f"decoded as {code_page}" in finding.problem


def test_state_is_diagnosed_by_receipt_or_by_its_unsigned_hash():
    pointer = "/current/canonical_record/metadata/primary_cat"
    (finding,) = list_diagnoses(audit_value(edit_member(BUNDLE["state"], pointer, "x.Y")))
    assert (finding.pointer, "the signed record" in finding.problem) == (pointer, True)
    (finding,) = list_diagnoses(audit_value(BUNDLE["state"] | {"_saved": 1}))
    assert (finding.pointer, "signed" in finding.problem) == ("/_saved", False)


def test_record_is_diagnosed_from_its_repeated_members():
    payload, pointer = BUNDLE["events"][0]["payload"], "/canonical_record/source/version"
    assert diagnose_value(edit_member(payload, pointer, 9)) == [(ALTERED, pointer, "1", "9")]


@pytest.mark.parametrize("member", ["severity", "note", "snippet", "evidence/printed_excerpt"])
def test_real_integrity_payload_is_diagnosed(member):
    document = json.loads(get_shared_path("real/integrity-2604.21155.json").read_bytes())
    pointer = f"/events/0/payload/{member}"
    report = audit(to_bytes(edit_member(document, pointer, "critical")))
    (finding,) = list_diagnoses(report)
    assert (finding.pointer, "the signed payload" in finding.problem) == (pointer, True)


def test_malformed_documents_fail_without_exception():
    for document in (BUNDLE | {"_saved": 1}, BUNDLE["state"] | {"_saved": 1}):
        for path, _, present in iterate_single_changes(document, ()):
            if present == "changed" and len(path) <= 2 and path != ("_saved",):
                for value in (REMOVED, [[]]):
                    changed = edit_member(document, build_pointer(path), value)
                    assert audit(to_bytes(changed), keys=SIGNER.key).verdict == "failed"


@pytest.mark.parametrize("event_count", [2, 500])
def test_encoded_bytes_are_bounded_by_document_size(monkeypatch, event_count):
    bundle = make_bundle(rows=[{f"n{index}": index} for index in range(2000 // event_count)])
    event = edit_member(bundle["events"][1], "/schema_version", "9")
    bundle["events"][1:] = [copy.deepcopy(event) for _ in range(event_count - 1)]
    lengths, encode_value = [], budget.Budget.encode_value

    def record_length(self, value):
        encoded = encode_value(self, value)
        lengths.append(len(encoded))
        return encoded

    monkeypatch.setattr(budget.Budget, "encode_value", record_length)
    raw = to_bytes(bundle)
    assert list_diagnoses(audit(raw, keys=SIGNER.key)) == []
    assert 0 < sum(lengths) <= 400_000 + 3 * len(raw)


@pytest.mark.parametrize("document_count", [1, 2])
@pytest.mark.parametrize("name", ["text", "json", "github", "sarif", "junit", "html", "csv"])
def test_every_format_shows_diagnosis(tmp_path, capsys, name, document_count):
    for index in range(document_count):
        write_document(tmp_path / f"{index}.json", edit_member(BUNDLE, AUTHORS, "B. Forger"))
    assert main(["verify", str(tmp_path), "--key", SIGNER.key.raw.hex(), "--format", name]) == 1
    assert "authors_text" in capsys.readouterr().out
