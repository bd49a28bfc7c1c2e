"""Kind detection and array limits."""

import pytest

from verifier import InputError
from verifier.common.limits import MAX_LISTED_KEYS
from verifier.core.canonical import omit_members
from verifier.core.kinds import check_array_lengths, detect_kind
from verifier.inputs.selection import has_document_marker

GRAPH = {"paper": {}, "claims": {}, "builder_version": "1"}


@pytest.mark.parametrize("member", ["arxiv_id", "schema"])
def test_detect_kind_rejects_a_record_with_an_integrity_report(member):
    record = {"canonical_record": {}, "integrity": {}}
    assert detect_kind(record) == "record"
    with pytest.raises(InputError, match="at /integrity"):
        detect_kind(record | {member: "x"})


def test_check_array_lengths_has_an_exact_limit(monkeypatch):
    monkeypatch.setattr("verifier.core.kinds.MAX_EVENTS", 2)
    check_array_lengths({"events": [1, 2]})
    with pytest.raises(InputError, match="3 events, and the limit is 2"):
        check_array_lengths({"events": [1, 2, 3]})


def test_detect_kind_identifies_an_integrity_report_by_its_schema():
    assert detect_kind({"schema": "https://pith.science/pith-integrity/v1.json"}) == "integrity"


@pytest.mark.parametrize("member", ["bundle_type", "bundle_version", "bundle_signature", "state"])
def test_one_bundle_marker_overrides_a_canonical_record(member):
    assert detect_kind({"canonical_record": {}, member: None}) == "bundle"


@pytest.mark.parametrize(
    ("document", "expected_kind"),
    [
        ({"source": {}, "metadata": {}}, "record"),
        ({"record_type": "pith_number_record"}, "record"),
        (GRAPH | {"record_type": "pith_number_record"}, "record"),
        (GRAPH, "graph"),
    ],
)
def test_detect_kind_accepts_the_minimal_markers(document, expected_kind):
    assert detect_kind(document) == expected_kind


@pytest.mark.parametrize(
    ("document", "expected_code"),
    [
        ({"source": {}}, "input.unknown-kind"),
        ({"metadata": {}}, "input.unknown-kind"),
        *((omit_members(GRAPH, name), "input.unknown-kind") for name in GRAPH),
        (GRAPH | {"receipt": {}}, "input.ambiguous-kind"),
        (GRAPH | {"signature": {}}, "input.ambiguous-kind"),
        (GRAPH | {"public_keys": []}, "input.ambiguous-kind"),
        ({"record_type": "pith_number_record", "state": {}}, "input.ambiguous-kind"),
    ],
)
def test_detect_kind_rejects_incomplete_or_mixed_markers(document, expected_code):
    with pytest.raises(InputError) as raised:
        detect_kind(document)
    assert raised.value.finding.code == expected_code


@pytest.mark.parametrize("member", ["public_keys", "mirrors"])
def test_check_array_lengths_limits_keys_and_mirrors(member):
    check_array_lengths({member: [0] * MAX_LISTED_KEYS})
    with pytest.raises(InputError) as raised:
        check_array_lengths({member: [0] * (MAX_LISTED_KEYS + 1)})
    assert raised.value.finding.code == "input.too-many-values"


@pytest.mark.parametrize(
    "name",
    [
        *("bundle_type", "bundle_version", "bundle_signature"),
        *("state_type", "manifest_type", "proof_type", "canonical_record"),
        *("title_canon_sha256", "abstract_canon_sha256", "abstract_excerpt"),
    ],
)
def test_member_name_identifies_a_truncated_document(name):
    assert has_document_marker(f'{{"{name}":'.encode())


@pytest.mark.parametrize("value", ["pith_number_record", "pith-integrity/v1.json"])
def test_string_value_identifies_a_truncated_document(value):
    assert has_document_marker(f'{{"a":"{value}"'.encode())


def test_state_member_does_not_identify_a_truncated_document():
    assert not has_document_marker(b'{"state":')
