"""The real bundle verifies, and no change to it does."""

import copy
import json

import pytest

from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER, SIGNER, audit_value
from verifier import PITH_KEY, audit, canonicalize, replay, verify
from verifier.common.text import build_pointer
from verifier.testing import to_bytes

RAW = REAL_BUNDLE.read_bytes()


@pytest.fixture
def skip_schema_details(monkeypatch):
    """Report a schema failure without its violations, which are slow to list."""
    monkeypatch.setattr("verifier.documents.context._MAX_DETAILED_SCHEMA_FAILURES", 0)


def test_real_bundle_is_verified_without_findings():
    report = audit(RAW, cross_check=True)
    assert (report.verdict, report.findings) == ("verified", ())
    assert report.pith_number == REAL_NUMBER
    assert report.signed_by == (PITH_KEY.fingerprint,)
    assert report.unauthenticated == ("/bundle_signature/signed_at",)
    assert set(report.checks.values()) == {"ok"}


def test_replay_reproduces_published_state(real):
    assert canonicalize(replay(RAW).state) == canonicalize(real["state"])


def test_verify_returns_authenticated_content(real):
    verified = verify(RAW)
    assert verified.pith_number == REAL_NUMBER
    assert verified.record == real["canonical_record"]
    assert verified.events == real["events"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_real_bundle_is_verified_in_any_encoding(real, encoding, line_end, cli):
    saved = (json.dumps(real, indent=2) + "\n").replace("\n", line_end).encode(encoding)
    assert audit(saved, cross_check=True).findings == ()
    assert cli("verify", "-", stdin=saved).status == 0


def list_paths(value, path=()):
    if isinstance(value, dict | list):
        for segment, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, segment)
            yield from list_paths(member, (*path, segment))


def alter_value(value):
    """Return a different value of the same type as `value`, and if possible the same format."""
    match value:
        case bool():
            return not value
        case int():
            return value + 1
        case str() if value:
            index = max((i for i, char in enumerate(value) if char.isdigit()), default=0)
            return value[:index] + ("3" if value[index] == "2" else "2") + value[index + 1 :]
        case list():
            return [*value, "x"]
        case dict():
            return {} if value else {"x": 1}
    return "x"


def generate_variants(bundle):
    """Yield the operation, path and copy of `bundle` for each member altered and removed."""
    for path in list(list_paths(bundle)):
        for operation in ("altered", "removed"):
            changed = parent = copy.deepcopy(bundle)
            for segment in path[:-1]:
                parent = parent[segment]
            if operation == "removed":
                del parent[path[-1]]
            else:
                parent[path[-1]] = alter_value(parent[path[-1]])
            yield operation, path, changed


@pytest.mark.usefixtures("skip_schema_details")
def test_real_bundle_fails_after_any_member_change(real):
    outcomes = {
        (operation, build_pointer(path)): audit(to_bytes(variant))
        for operation, path, variant in generate_variants(real)
    }
    assert len(outcomes) > 700
    assert {change for change, report in outcomes.items() if report.verdict != "failed"} == {
        ("altered", "/bundle_signature/signed_at"),
        ("removed", "/bundle_signature/signed_at"),
    }


def expect_any_change(*pointers):
    return {(operation, pointer) for pointer in pointers for operation in ("altered", "removed")}


def expect_removal(*pointers):
    return {("removed", pointer) for pointer in pointers}


# Members that only the bundle signature covers: no inner hash, signature or rule constrains them.
UNCONSTRAINED_CHANGES = (
    expect_any_change(*(f"/events/{index}/signature/signed_at" for index in (0, 1)))
    | expect_any_change("/links", "/links/resolver", "/links/bundle", "/links/state")
    | expect_any_change(
        "/links/well_known_bundle", "/mirror_hints", "/mirror_hints/0", "/timestamp_proofs"
    )
    | expect_any_change(
        *(f"/mirror_hints/0/{name}" for name in ("mirror_type", "name", "base_url", "status"))
    )
    | expect_any_change(
        *(f"/mirror_hints/0/{name}_url" for name in ("bundle", "state", "well_known_bundle"))
    )
    | expect_any_change(
        *(f"/public_keys/0/{name}" for name in ("format", "rotates_at", "url", "notes"))
    )
    | {("altered", "/built_at")}
    # A key of another algorithm is ignored, and a bundle need not list its key.
    | {("altered", "/public_keys/0/algorithm"), ("removed", "/public_keys/0")}
    # These only repeat other members, so they may be absent but not wrong.
    | expect_removal("/short_pith_number", "/public_keys/0/public_key_hex")
    | expect_removal("/public_keys/0/fingerprint_sha256_hex")
    | expect_removal("/public_keys/0/fingerprint_sha256_b32_first128bits")
)


@pytest.mark.usefixtures("skip_schema_details")
def test_signed_bundle_accepts_only_unconstrained_changes(real):
    bundle = SIGNER.adopt(real)
    assert audit_value(bundle).findings == ()
    passing = set()
    for index, (operation, path, changed) in enumerate(generate_variants(bundle)):
        if path[0] != "bundle_signature":
            sign = SIGNER.sign_bundle if path == ("state", "state_sha256") else SIGNER.seal
            # The reference backend is slow, so it repeats only a sample of the audits.
            if audit_value(sign(changed), cross_check=index % 15 == 0).verdict != "failed":
                passing.add((operation, build_pointer(path)))
    assert passing == UNCONSTRAINED_CHANGES
