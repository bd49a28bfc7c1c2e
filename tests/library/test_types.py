"""The result of `verify` narrows by kind under `mypy --strict`."""

import sys

import pytest

from tests.helpers.repository import run_program
from tests.helpers.support import ROOT

PROGRAM = """
from typing import Any, assert_type

import verifier

def get_record(result: verifier.Verified) -> object:
    return assert_type(result.record, dict[str, Any] | None)

bundle = verifier.verify(b"", kind="bundle", policy=verifier.Policy(strict=True))
assert_type(bundle, verifier.VerifiedRecord)
assert_type(bundle.record, dict[str, Any])
assert_type(verifier.verify(b"", kind="record").pith_number, str)
assert_type(verifier.verify(b"", kind="integrity").record, None)
assert_type(verifier.render_report(bundle.report, "json"), str)

result = verifier.verify(b"")
get_record(result)
result.record["source"]  # type: ignore[index]
if result.kind == "integrity":
    assert_type(result, verifier.VerifiedIntegrityReport)
else:
    assert_type(result.record, dict[str, Any])
"""


@pytest.mark.slow
def test_verify_result_narrows_by_kind(tmp_path):
    (tmp_path / "service.py").write_text(PROGRAM)
    arguments = ("-m", "mypy", "--strict", tmp_path / "service.py")
    assert "Success" in run_program(sys.executable, *arguments, cwd=ROOT)
