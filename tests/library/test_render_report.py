"""`render_report`."""

import json

import pytest

from tests.helpers.support import REAL_BUNDLE, ROOT, SIGNER
from verifier import (
    PITH_KEY,
    Policy,
    UsageError,
    audit,
    audit_many,
    read_key_file,
    render_report,
    verify,
)
from verifier.core import backends
from verifier.render import get_formats
from verifier.testing import to_bytes

FORMATS = get_formats("verify")
KEY_FILE = ROOT / "vectors/synthetic/test-key.pub"
RAW = REAL_BUNDLE.read_bytes()


@pytest.fixture(autouse=True)
def _unset_job_summary(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.mark.parametrize("format_name", FORMATS)
def test_render_report_equals_command_output(format_name, cli, tmp_path):
    (tmp_path / "modified.json").write_bytes(RAW.replace(b"Trustworthy", b"\\u001b[2J<b>"))
    paths = [REAL_BUNDLE, ROOT / "vectors/synthetic/june", tmp_path]
    keys = [PITH_KEY, read_key_file(KEY_FILE)]
    options = ("--key", PITH_KEY.key_id, "--key-file", KEY_FILE, "--strict", "--cross-check")
    result = cli("verify", *paths, *options, "--format", format_name)
    reports = audit_many(paths, keys=keys, cross_check=True)
    assert result.status == 1
    assert render_report(reports, format_name, keys=keys, policy=Policy(strict=True)) == result.out


@pytest.mark.parametrize("format_name", FORMATS)
def test_render_report_renders_one_report_without_verifying(format_name, monkeypatch):
    ledger = (ROOT / "vectors/synthetic/ledger.txt").read_bytes()
    state = to_bytes(json.loads(RAW)["state"])
    reports = [audit(raw) for raw in (RAW, RAW.replace(b"Trustworthy", b"x"), ledger, state, b"")]
    monkeypatch.setattr(backends, "_installed_backend", object())
    outputs = [render_report(report, format_name) for report in reports]
    assert outputs == [render_report([report], format_name) for report in reports]
    assert len(set(outputs)) == len(reports)


def test_render_report_states_expect_and_applies_policy():
    report = audit(RAW, expect="2506.17974")
    output = render_report(report, "json", expect="2506.17974", policy=Policy(kinds="record"))
    result = json.loads(output)
    assert result["policy"]["expect"] == "arXiv:2506.17974"
    assert result["documents"][0]["stopped_by"] == ["input.wrong-kind"]
    assert not result["summary"]["passed"]


@pytest.mark.parametrize(
    ("reports", "options", "message"),
    [
        ([], {}, "reports is empty"),
        (audit(RAW), {"format": "pdf"}, "format must be one of text, json"),
        (audit(to_bytes(SIGNER.bundle()), keys=SIGNER.key), {}, "under other keys"),
        (audit(RAW), {"expect": "2506.17974"}, "not audited with expect"),
        (audit(RAW, expect="2506.17974"), {"expect": "2501.00001"}, "not audited with expect"),
    ],
)
def test_render_report_rejects_invalid_arguments(reports, options, message):
    with pytest.raises(UsageError, match=message):
        render_report(reports, **options)


def test_render_report_rejects_another_result_type():
    with pytest.raises(TypeError, match="only Report objects"):
        render_report(verify(RAW))
