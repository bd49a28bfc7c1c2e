"""`pith-verify conformance`."""

import json
import sys

import pytest
from junitparser import JUnitXml

from tests.helpers.support import COMMAND
from vectors import run

# Correct for `canonical/nested` only; otherwise it prints text that a CI service would execute.
SCRIPT = """
import json, sys
text = open(sys.argv[2]).read()
canonical = json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))
print("##[error]<&\\x1b[[ATTACHMENT|a]]" if "NaN" in text else canonical, end="")
"""
ARGUMENTS = (
    "--only=canonical/nested",
    "--only=canonical/nan",
    "--",
    sys.executable,
    "-ISc",
    SCRIPT,
)
CASES = run.load_cases()


def test_conformance_passes_this_verifier(cli):
    result = cli("conformance", "--codes", "--only", "signatures/real", "--", COMMAND)
    assert result == (0, f"1 right, 0 wrong, {len(CASES) - 1} not run\n", "")


@pytest.mark.parametrize("format_name", ["text", "json", "junit"])
def test_conformance_prints_the_escaped_report_of_run_py(format_name, cli, capsys):
    result = cli("conformance", "--format", format_name, *ARGUMENTS)
    assert result.status == run.main(["--format", format_name, *ARGUMENTS]) == 1
    assert result.out == capsys.readouterr().out
    assert "ATTACHMENT" in result.out
    assert not any(marker in result.out for marker in ("##[", "[[ATTACHMENT", "\x1b"))


def test_conformance_json_lists_each_case(cli):
    report = cli("conformance", "--format", "json", *ARGUMENTS).json
    assert report["summary"] == {"right": 1, "wrong": 1, "not_run": len(CASES) - 2, "passed": False}
    cases = {case["name"]: case for case in report["cases"]}
    assert cases["canonical/nested"]["passed"]
    assert not cases["canonical/nan"]["passed"]
    assert cases["canonical/nan"]["why"] == CASES["canonical/nan"]["why"]
    assert "expected a rejection" in cases["canonical/nan"]["mismatches"][0]


def test_conformance_junit_lists_each_case(cli, tmp_path):
    case = CASES["canonical/nan"] | {"why": "caf\xe9 \x00"}
    (tmp_path / "canonical.json").write_text(
        json.dumps({"cases": [CASES["canonical/nested"], case]})
    )
    result = cli("conformance", "--format", "junit", "--cases", tmp_path, *ARGUMENTS)
    (suite,) = JUnitXml.fromstring(result.out)
    assert (suite.tests, suite.failures) == (2, 1)
    passed_case, failed_case = suite
    assert (passed_case.name, passed_case.is_passed) == ("canonical/nested", True)
    assert failed_case.result[0].text.startswith("caf\xe9 \\x00\npith: expected a rejection")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "nothing/*", "--", COMMAND], "no case matches 'nothing/*'"),
        (["--timeout", "nan", "--", COMMAND], "'nan' is not a number of seconds"),
        (["--format", "json", "--", "./absent"], "./absent: No such file"),
        ([], "required: COMMAND"),
    ],
)
def test_conformance_exits_2_without_a_report(arguments, message, cli):
    result = cli("conformance", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_command_with_another_protocol_gets_a_hint(cli):
    result = cli("conformance", "--only", "canonical/key-order-of-digits", "--", "false")
    assert (result.status, "hint: COMMAND is called with" in result.out) == (1, True)
