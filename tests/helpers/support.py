"""Paths, a test signer and small helpers for all tests."""

import copy
import json
import sys
from pathlib import Path

import pytest

from vectors.authoring.case import DELETE, set_member
from verifier import audit
from verifier.core.backends import get_reference_backend
from verifier.testing import Signer, make_record, to_bytes

ROOT = Path(__file__).parents[2]
REAL_BUNDLE = ROOT / "vectors/real/bundle-2506.17974.json"
REAL_NUMBER = "pith:2025:7LQATNQSOGIITAWVUC7DDWU7ZH"
COMMAND = str(Path(sys.executable).with_name("pith-verify"))

GROUP_ORDER = 2**252 + 27742317777372353535851937790883648493
SIGNER = Signer()
TEST_KEY_ARGUMENTS = ("--key", SIGNER.key.raw.hex())
RECORD = make_record()


def get_shared_path(name):
    """Return the path of the public test file `name`; skip the test if it is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the public test data ../shared/{name} is absent")
    return path


def read_shared_rows(name):
    return [
        json.loads(line) for line in get_shared_path(name).read_bytes().splitlines() if line.strip()
    ]


def write_document(path, document):
    """Write `document`, bytes or a JSON value, to `path`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(document if isinstance(document, bytes) else to_bytes(document))
    return path


def audit_value(document, **options):
    """Return the report on the JSON value `document` under the test key, cross-checked."""
    report = audit(to_bytes(document), **({"keys": SIGNER.key, "cross_check": True} | options))
    assert "input.cross-check" not in get_codes(report)
    return report


def get_codes(report, severity=None):
    return [finding.code for finding in report.findings if severity in (None, finding.severity)]


REMOVED = DELETE


def edit_member(value, pointer, new_value):
    """Return a copy of `value` with the member at `pointer` set to `new_value` or `REMOVED`."""
    value = copy.deepcopy(value)
    set_member(value, pointer.removeprefix("/"), new_value)
    return value


def is_schema_valid_reference(name, value):
    """Return True if the reference backend accepts `value` under the schema `name`."""
    return get_reference_backend().is_schema_valid(name, value)
