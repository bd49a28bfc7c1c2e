"""Runs the conformance cases against pith-verify, and tests the suite and its runner."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jsonschema_rs
import pytest

from tests.helpers.support import COMMAND, ROOT
from vectors import run
from vectors.authoring.__main__ import write_cases
from verifier import PITH_KEY
from verifier.common.codes import CODES
from verifier.core import backends
from verifier.testing import Signer

CASES = run.load_cases()
# The first reports a defect in a library. The second needs a record that is anchored in Bitcoin.
CODES_WITHOUT_CASE = {"input.cross-check", "timestamp.confirmed"}
# Covers each task, each kind of output and each key option.
SAMPLE_CASE_NAMES = (
    "canonical/key-order-above-ffff",
    "canonical/duplicate-key",
    "keys/built-after-rotation",
    "keys/identity-key",
    "signatures/s-plus-order",
    "replay/invalid",
    "citations/not-a-ledger",
)


@pytest.fixture
def invoke(cli):
    def invoke_in_process(arguments):
        status, stdout, stderr = cli(*arguments)
        return run.CommandResult(status, stdout.encode(), stderr.encode())

    return invoke_in_process


def get_mismatches(case, invoke, check_codes=True):
    # pytest retains `tmp_path` after the test, and some inputs are 64 MiB.
    with TemporaryDirectory() as directory:
        return run.run_case(case, invoke, Path(directory), check_codes)


def get_expected_results(case):
    return case["expected"].get("documents", ())


def expects_failure(case):
    if case["task"] == "canonicalize":
        return all("refused" in result for result in case["expected"].values())
    return any(result["verdict"] == "failed" for result in get_expected_results(case))


def is_schema_valid(case_file):
    schema = json.loads((ROOT / "schemas/vector.schema.json").read_bytes())
    return jsonschema_rs.Draft202012Validator(schema).is_valid(case_file)


def spawn_runner(*arguments, only=SAMPLE_CASE_NAMES):
    options = [f"--only={name}" for name in only]
    # With -I -S, only the standard library is importable.
    command = [sys.executable, "-I", "-S", ROOT / "vectors/run.py", *options, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", CASES)
def test_case_passes_with_default_and_reference_backends(name, invoke, monkeypatch):
    case = CASES[name]
    assert get_mismatches(case, invoke) == []
    if case["task"] == "verify":
        # A backend disagreement is a finding, and a failing case may allow additional findings.
        def invoke_with_cross_check(arguments):
            result = invoke([*arguments, "--cross-check"])
            assert b"input.cross-check" not in result.stdout
            return result

        assert get_mismatches(case, invoke_with_cross_check) == []
    elif case["task"] != "citations":  # The ledger parser uses no backend.
        monkeypatch.setattr(backends, "_installed_backend", backends.get_reference_backend())
        assert get_mismatches(case, invoke) == []


@pytest.mark.parametrize(
    "path", sorted(run.CASES_DIRECTORY.glob("*.json")), ids=lambda path: path.name
)
def test_case_file_matches_schema(path):
    assert is_schema_valid(json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    "change",
    [
        {"why": ""},
        {"keys": []},
        {"expects": "2501.99999"},
        {"task": "canonicalize"},
        {"expected": {"passes": False, "documents": [{"verdict": "failed", "code": "a.b"}]}},
        {"files": [{"path": "../outside", "bytes": ""}]},
    ],
    ids=str,
)
def test_schema_rejects_malformed_case(change):
    assert not is_schema_valid({"cases": [CASES["input/empty"] | change]})


def test_write_cases_reproduces_committed_files(tmp_path):
    write_cases(tmp_path)
    generated = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    committed = {path.name: path.read_bytes() for path in run.CASES_DIRECTORY.iterdir()}
    assert generated
    assert [name for name in generated if generated[name] != committed[name]] == []
    other_names = committed.keys() - generated.keys()
    assert [name for name in other_names if b"vectors.authoring" in committed[name]] == []


def test_suite_covers_every_finding_code():
    def collect_codes(*members):
        return {
            code
            for case in CASES.values()
            for result in get_expected_results(case)
            for member in members
            for code in result.get(member, ())
        }

    rejection_codes = {
        result["refused"]
        for case in CASES.values()
        if case["task"] == "canonicalize"
        for result in case["expected"].values()
        if "refused" in result
    }
    covered_codes = collect_codes("codes", "stopped_by") | rejection_codes
    assert covered_codes == CODES.keys() - CODES_WITHOUT_CASE
    assert collect_codes("other_codes") <= CODES.keys()


def test_suite_is_small_mostly_negative_and_has_no_duplicates():
    assert sum(path.stat().st_size for path in run.CASES_DIRECTORY.iterdir()) < 2_500_000
    assert sum(map(expects_failure, CASES.values())) > len(CASES) / 2 > 50
    invocations = {
        json.dumps(case | {"name": None, "why": None, "expected": None}) for case in CASES.values()
    }
    assert len(invocations) == len(CASES)


def test_suite_trusts_only_marked_test_keys_and_pith_key():
    test_keys = {(Signer(name).key.raw.hex(), True) for name in ("registry", "author", "stranger")}
    keys = {(key["hex"], key["test"]) for case in CASES.values() for key in case.get("keys", ())}
    assert keys == test_keys | {(PITH_KEY.raw.hex(), False)}


def test_runner_passes_installed_command(tmp_path):
    process = spawn_runner("--codes", "--keep", tmp_path, "--", COMMAND)
    sample_count = len(SAMPLE_CASE_NAMES)
    assert process.stdout == f"{sample_count} right, 0 wrong, {len(CASES) - sample_count} not run\n"
    assert process.returncode == 0
    assert (tmp_path / "canonical/duplicate-key/inputs/value.json").read_text() == '{"a":1,"a":2}'


def test_runner_fails_plain_json_dumps():
    script = (
        "import json, sys; value = json.load(open(sys.argv[2], 'rb'));"
        "print(json.dumps(value, sort_keys=True, separators=(',', ':')), end='')"
    )
    only = ["canonical/nested", "canonical/whole-float", "canonical/nan", "canonical/comment"]
    process = spawn_runner("--", sys.executable, "-I", "-S", "-c", script, only=only)
    failures = [line.split()[1] for line in process.stdout.splitlines() if line.startswith("WRONG")]
    # The script crashes on the comment with exit 1, which does not count as a rejection.
    assert failures == ["canonical/whole-float:", "canonical/nan:", "canonical/comment:"]
    assert "jcs: expected b'[1,-3]'" in process.stdout
    assert process.returncode == 1


@pytest.mark.parametrize(
    "result",
    [
        run.CommandResult(1, b"", b"Traceback:\n  fail('[input.empty]')\nNameError: fail\n"),
        run.CommandResult(2, b"", b"usage: see --help [input.empty]\n"),
        run.CommandResult(-11, b"", b""),
        run.CommandResult(1, b'{"documents":[],"pages":[]}', b""),
        run.CommandResult(0, b"null", b""),
    ],
    ids=["crash", "usage-error", "signal", "empty-report", "null-output"],
)
def test_run_case_fails_every_case_on_invalid_output(result, tmp_path):
    def is_passed(case):
        # The stub does not read the inputs, so their content is omitted.
        files = [file | {"bytes": ""} for file in case["files"]]
        return not run.run_case(case | {"files": files}, lambda _: result, tmp_path)

    assert [name for name, case in CASES.items() if is_passed(case)] == []


@pytest.mark.parametrize(
    ("name", "old", "new", "needs_codes"),
    [
        ("signatures/s-plus-order", b'"verdict":"failed"', b'"verdict":"verified"', False),
        ("signatures/s-plus-order", b"document.json", b"another.json", False),
        ("signatures/s-plus-order", b"receipt.bad-signature", b"key.untrusted", True),
        ("signatures/real", b'"findings":[]', b'"findings":[{"code":"key.rotated"}]', True),
        ("runs/wrong-kind", b"input.wrong-kind", b"input.unsigned", True),
        ("canonical/nan", b"input.non-finite", b"input.refused", True),
        ("replay/invalid", b'"valid_event_count": 1', b'"valid_event_count": true', False),
    ],
)
def test_run_case_detects_one_altered_value(name, old, new, needs_codes, invoke):
    def invoke_and_alter(arguments):
        status, stdout, stderr = invoke(arguments)
        return run.CommandResult(status, stdout.replace(old, new), stderr.replace(old, new))

    assert get_mismatches(CASES[name], invoke_and_alter)
    assert bool(get_mismatches(CASES[name], invoke_and_alter, check_codes=False)) != needs_codes


@pytest.mark.parametrize("name", ["runs/good-then-bad", "replay/invalid", "canonical/nan"])
def test_run_case_detects_failure_with_exit_0(name, invoke):
    def invoke_with_exit_0(arguments):
        return invoke(arguments)._replace(status=0)

    assert get_mismatches(CASES[name], invoke_with_exit_0, check_codes=False)


def test_run_case_detects_accepted_weak_key(invoke):
    case = CASES["keys/identity-key"]

    def invoke_without_weak_key(arguments):
        return invoke(arguments[:-2] if case["refused_key"] in arguments else arguments)

    assert "to be rejected" in get_mismatches(case, invoke_without_weak_key)[0]


def test_runner_fails_case_on_timeout():
    sleep_command = [sys.executable, "-c", "import time; time.sleep(60)"]
    process = spawn_runner("--timeout", "0.1", "--", *sleep_command, only=["input/empty"])
    assert process.returncode == 1
    assert "timed out after 0.1 s" in process.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "nothing/*", "--", COMMAND], "no case matches"),
        (["--skip", "*", "--", COMMAND], "no case to run"),
        (["--", "./no-such-command"], "no-such-command"),
    ],
)
def test_runner_exits_2_if_no_case_can_run(arguments, message, capsys):
    assert run.main(arguments) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{}, {}], "duplicate case name"),
        ([{"files": [{"path": "../../outside", "bytes": ""}]}], "outside the directory"),
        ([{"files": [{"path": "a", "bytes": [{"file": "../LICENSE"}]}]}], "outside the directory"),
        ([{"files": [{}]}], "does not follow the schema"),
    ],
)
def test_runner_rejects_malformed_case_file(changes, message, tmp_path, capsys):
    cases = [CASES["input/empty"] | change for change in changes]
    (tmp_path / "custom.json").write_text(json.dumps({"cases": cases}))
    assert run.main(["--cases", str(tmp_path), "--", COMMAND]) == 2
    assert message in capsys.readouterr().err
