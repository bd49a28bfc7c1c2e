"""`audit` returns a report for any input, agrees on both backends, and passes no forgery."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.support import REAL_BUNDLE, SIGNER, audit_value, get_codes
from tools.signed_documents import make_valid_documents, re_sign_document
from verifier import audit, canonicalize, verify
from verifier.common.text import ABSENT
from verifier.core import schema
from verifier.core.canonical import is_json_equal, omit_members
from verifier.core.kinds import KINDS
from verifier.render.json import format_json
from verifier.testing import (
    Signer,
    changed_documents,
    json_values,
    signed_bundles,
    spellings,
    to_bytes,
)
from verifier.testing.strategies import iterate_nodes, replace_node

VALID_DOCUMENTS = make_valid_documents(SIGNER)
REAL_BYTES = REAL_BUNDLE.read_bytes()
# For tests that sign or cross-check a whole document in each example.
fewer_examples = settings(max_examples=settings().max_examples // 3)


def encode_signed_content(document):
    """Return the encoded result of `verify` for `document`, with the signed body of a bundle."""
    if "proof_type" in document:
        return canonicalize([omit_members(event, "signature") for event in document["events"]])
    verified = verify(to_bytes(document), keys=SIGNER.key)
    body = omit_members(document, "bundle_signature") if verified.kind == "bundle" else None
    return canonicalize([verified.pith_number, verified.record, verified.events, body])


def test_valid_documents_cover_every_json_kind():
    reports = {kind: audit_value(document) for kind, document in VALID_DOCUMENTS.items()}
    assert reports.keys() == set(KINDS) - {"citations"}
    for kind, report in reports.items():
        verdict = "unsigned" if kind in ("state", "graph", "manifest") else "verified"
        assert (report.kind, report.verdict) == (kind, verdict)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("bundle", ("built_for",)),
        ("bundle", ("events", 1, "payload", "verdict_id")),
        ("state", ("built_for",)),
        ("record", ("canonical_record", "note")),
        ("integrity", ("events", 0, "payload", "evidence")),
        ("proof", ("events", 0, "payload", "text")),
    ],
)
def test_changed_document_passes_hash_checks_after_signing(kind, path):
    changed = replace_node(VALID_DOCUMENTS[kind], path, "changed")
    assert audit_value(changed).verdict == "failed"
    assert audit_value(re_sign_document(changed, SIGNER)).verdict != "failed"


@fewer_examples
@given(st.sampled_from([SIGNER, Signer(form="pith-ascii")]).flatmap(signed_bundles), st.data())
def test_signed_bundle_verifies_in_any_encoding_only_with_its_key(bundle, data):
    report = audit(data.draw(spellings(bundle)), keys=SIGNER.key)
    assert report.verdict == "verified"
    assert report.findings == audit(to_bytes(bundle), keys=SIGNER.key).findings
    assert audit(to_bytes(bundle), keys=Signer("author").key).verdict == "failed"


def test_whole_bundle_schema_equals_schemas_of_parts():
    bundle, outcomes = VALID_DOCUMENTS["bundle"], set()
    for path in filter(None, dict(iterate_nodes(bundle))):
        changed = replace_node(bundle, path, 0.5)
        are_parts_valid = (
            schema.is_schema_valid("bundle", changed)
            and schema.is_schema_valid("state", changed["state"])
            and all(schema.is_schema_valid("event", event) for event in changed["events"])
        )
        assert schema.is_schema_valid(schema.WHOLE_BUNDLE, changed) == are_parts_valid, path
        outcomes.add((path[0], are_parts_valid))
    assert outcomes >= {
        (part, is_valid) for part in ("events", "state") for is_valid in (True, False)
    }


@fewer_examples
@given(signed_bundles(), st.data())
def test_changed_bundle_does_not_verify(bundle, data):
    body = omit_members(bundle, "bundle_signature")
    changed = data.draw(changed_documents(body))
    report = audit(
        to_bytes(changed | {"bundle_signature": bundle["bundle_signature"]}), keys=SIGNER.key
    )
    assert report.passed == is_json_equal(changed, body)


@pytest.mark.parametrize("kind", VALID_DOCUMENTS)
@fewer_examples
@given(data=st.data())
def test_changed_document_gives_report_and_no_forgery(kind, data):
    changed = data.draw(changed_documents(VALID_DOCUMENTS[kind]))
    report = audit_value(changed)
    assert format_json(report.to_dict()).isascii()
    assert report.verdict != "failed" or get_codes(report, "error")
    if report.verdict == "verified":
        assert encode_signed_content(changed) == encode_signed_content(VALID_DOCUMENTS[kind])


@pytest.mark.parametrize(
    "kind", [kind for kind in VALID_DOCUMENTS if kind not in ("graph", "manifest")]
)
@fewer_examples
@given(data=st.data())
def test_changed_and_signed_document_gives_report(kind, data):
    report = audit_value(
        re_sign_document(data.draw(changed_documents(VALID_DOCUMENTS[kind])), SIGNER)
    )
    assert format_json(report.to_dict()).isascii()
    assert report.verdict != "failed" or get_codes(report, "error")


@pytest.mark.parametrize("kind", VALID_DOCUMENTS)
def test_removed_or_mistyped_member_gives_report(kind, monkeypatch):
    if kind == "bundle":  # Listing violations is slow; the state and proof have the same parts.
        monkeypatch.setattr("verifier.documents.context._MAX_DETAILED_SCHEMA_FAILURES", 0)
    for path, old_value in list(iterate_nodes(VALID_DOCUMENTS[kind]))[1:]:
        for new_value in (ABSENT, {} if isinstance(old_value, list) else []):
            changed = re_sign_document(replace_node(VALID_DOCUMENTS[kind], path, new_value), SIGNER)
            report = audit(to_bytes(changed), keys=SIGNER.key)
            assert report.verdict != "failed" or get_codes(report, "error"), path


@given(st.binary() | json_values().flatmap(spellings))
def test_arbitrary_bytes_give_report(raw):
    report = audit(raw, cross_check=True)
    assert report.verdict == "failed"
    assert "input.cross-check" not in get_codes(report)


@given(st.randoms(use_true_random=True), st.binary(max_size=2))
def test_corrupted_real_bundle_verifies_only_with_equal_content(random, inserted):
    start = random.randrange(len(REAL_BYTES))
    raw = REAL_BYTES[:start] + inserted + REAL_BYTES[start + random.randrange(3) :]
    report = audit(raw, cross_check=True)
    assert "input.cross-check" not in get_codes(report)
    if report.passed:
        bodies = (omit_members(json.loads(text), "bundle_signature") for text in (raw, REAL_BYTES))
        assert len(set(map(canonicalize, bodies))) == 1
