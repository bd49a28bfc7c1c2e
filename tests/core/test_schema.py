"""Schema validation and its findings."""

import pytest

from tests.helpers.support import (
    RECORD,
    SIGNER,
    audit_value,
    edit_member,
    is_schema_valid_reference,
)
from verifier.core import schema
from verifier.core.backends import get_backend, get_reference_backend

BUNDLE = SIGNER.bundle()


def test_schema_violations_are_never_empty():
    (finding,) = schema.list_violations("record", RECORD, "/here")
    assert (finding.code, finding.severity, finding.pointer) == ("schema.invalid", "error", "/here")


@pytest.mark.parametrize(
    ("pointer", "new", "message"),
    [
        ("/events/1/prev_event", 7, "of type string or null: actual 7"),
        ("/canonical_sha256", "x", "a SHA-256 in 64 lower-case hex digits: actual x"),
    ],
)
def test_schema_finding_names_the_expected_value(pointer, new, message):
    finding = audit_value(edit_member(BUNDLE, pointer, new)).findings[0]
    assert (finding.pointer, finding.message) == (pointer, f"the value must be {message}")


def test_schema_error_in_the_state_does_not_skip_events():
    result = audit_value(SIGNER.seal(edit_member(BUNDLE, "/state/event_count", "2")))
    assert [finding.pointer for finding in result.findings] == ["/state/event_count"]
    assert (result.checks["events"], result.checks["state"]) == ("ok", "not-run")


@pytest.mark.parametrize("is_valid", [schema.is_schema_valid, is_schema_valid_reference])
@pytest.mark.parametrize("pointer", ["/events/1/prev_event", "/state/state_type"])
def test_only_the_whole_bundle_schema_includes_events_and_state(is_valid, pointer):
    malformed = edit_member(BUNDLE, pointer, 7)
    assert is_valid(schema.WHOLE_BUNDLE, BUNDLE)
    assert is_valid("bundle", malformed)
    assert not is_valid(schema.WHOLE_BUNDLE, malformed)


@pytest.mark.parametrize("backend", [get_backend(), get_reference_backend()])
def test_reference_resolves_only_to_packaged_schemas(backend, tmp_path):
    path = tmp_path / "external.json"
    path.write_text("{}")
    with pytest.raises(Exception, match=r"external\.json"):
        backend.compile_subschema("bundle", {"$ref": path.as_uri()})(1)


def test_schema_violations_locate_the_invalid_array_item():
    malformed = BUNDLE | {"public_keys": [*BUNDLE["public_keys"], 7]}
    (finding,) = schema.list_violations("bundle", malformed, "")
    assert finding.pointer == "/public_keys/1"
