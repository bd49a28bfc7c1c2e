"""`pith-verify fuzz` against correct, incorrect and misbehaving commands."""

import contextlib
import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers.support import REAL_BUNDLE, ROOT
from verifier.core.canonical import FORMS
from verifier.testing.fuzzing import runner
from verifier.testing.fuzzing.cases import INVALID_CASES, build_edge_cases
from verifier.testing.fuzzing.formatting import format_difference
from verifier.testing.fuzzing.runner import Difference
from verifier.testing.fuzzing.target import Response

PYTHON = (sys.executable, "-I", "-S", "-c")
NODE_EXAMPLE = ("node", ROOT / "examples/canonicalize.mjs")
REFERENCE_PROGRAM = (
    "import json,sys; sys.stdout.buffer.write(json.dumps(json.loads(sys.stdin.buffer.read()),"
    'sort_keys=True,separators=(",",":"),ensure_ascii=False).encode())'
)
LINE_MODE_PROGRAM = """
import json, re, sys
def dump(value, sort_keys=True, ensure_ascii=False):
    return json.dumps(value, sort_keys=sort_keys, separators=(",", ":"), ensure_ascii=ensure_ascii)
def load(text, **hooks):
    return json.loads(text, **hooks)
def sort_by_utf16(members):
    return dict(sorted(members, key=lambda member: member[0].encode("utf-16-be")))
for number, line in enumerate(sys.stdin.buffer):
    try:
        output = ({}).encode()
    except ValueError:
        output = b""
    sys.stdout.buffer.write(output + b"\\n")
    sys.stdout.buffer.flush()
"""


def require_program(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def make_line_mode_arguments(expression, *options):
    """Return the arguments, with `options`, to fuzz a program that prints `expression` per line."""
    return ("fuzz", "--lines", *options, "--", *PYTHON, LINE_MODE_PROGRAM.format(expression))


def get_rows(result, label):
    return re.findall(rf"^  {label} +(.*)$", result.out, re.MULTILINE)


@pytest.fixture
def select_edge_cases(monkeypatch):
    """Restrict the edge cases by name: shrinking each failing one starts dozens of processes."""

    def select(*names):
        monkeypatch.setattr(
            runner, "build_edge_cases", lambda form: {n: build_edge_cases(form)[n] for n in names}
        )

    return select


def test_fuzz_passes_reference_program(cli):
    result = cli("fuzz", "--cases", 10, "--seed", 3, "--", *PYTHON, REFERENCE_PROGRAM)
    assert (result.status, result.err) == (0, "")
    assert "PASSED  no difference from the pith form in 32 cases (--seed 3)" in result.out
    assert "add --refusals" in result.out


@pytest.mark.parametrize(
    ("case_name", "expression", "text", "expected", "actual"),
    [
        ("integral floats", 're.sub(r"\\.0\\b", "", dump(load(line)))', "1.0", "1.0", "1"),
        ("small floats", 'dump(load(line)).replace("e-07", "e-7")', "1e-7", "1e-07", "1e-7"),
        (
            "integers",
            "dump(load(line, parse_int=lambda n: int(float(n)) if len(n) < 99 else int(n)))",
            *("9007199254740993", "9007199254740993", "9007199254740992"),
        ),
        ("escape notations", 'dump(load(line)).replace("/", "\\\\/")', '"/"', '"/"', '"\\/"'),
        (
            "characters",
            'dump(load(line)).replace("\\u2028", "\\\\u2028")',
            *('"<U+2028>"', '"<U+2028>"', '"\\u2028"'),
        ),
        (
            "key order above U+FFFF",
            "dump(load(line, object_pairs_hook=sort_by_utf16), sort_keys=False)",
            '{"<U+E000>":0,"<U+10000>":0}',
            '{"<U+E000>":0,"<U+10000>":0}',
            '{"<U+10000>":0,"<U+E000>":0}',
        ),
        (
            "whitespace",
            'dump(load(line.replace(b"\\t", b"?")))',
            "<U+0009>0",
            "0",
            "a rejection (an empty line)",
        ),
        ("float notations", 'dump(load(line.replace(b"1E2", b"100")))', "1E2", "100.0", "100"),
    ],
)
def test_fuzz_fixed_cases_find_and_shrink_differences(
    cli, select_edge_cases, case_name, expression, text, expected, actual
):
    select_edge_cases(case_name)
    result = cli(*make_line_mode_arguments(expression, "--cases", 0))
    assert result.status == 1
    differences = zip(
        *(get_rows(result, label) for label in ("input", "expected", "got")), strict=True
    )
    assert (text, expected, actual) in list(differences)


def test_fuzz_seed_reproduces_generated_difference(cli, tmp_path):
    drops_cjk = 're.sub("[\\u4e00-\\u9fff]", "", dump(load(line)))'
    first = cli(*make_line_mode_arguments(drops_cjk, "--save", tmp_path / "input.json"))
    assert first.status == 1
    assert "found by: generated case" in first.out
    assert re.fullmatch("[\u4e00-\u9fff]", json.loads((tmp_path / "input.json").read_bytes()))
    seed = re.search(r"--seed (\d+)", first.out)[1]
    assert cli(*make_line_mode_arguments(drops_cjk, "--seed", seed)) == first


def test_fuzz_uses_selected_form(cli):
    expression = "dump(load(line), ensure_ascii=True)"
    assert (
        cli(*make_line_mode_arguments(expression, "--form", "pith-ascii", "--cases", 20)).status
        == 0
    )


def test_format_difference_excerpts_long_output_at_first_mismatch(cli):
    result = cli(*make_line_mode_arguments('dump(load(line)).replace("[]", "[" + " " * 500 + "]")'))
    assert get_rows(result, "got") == ["[" + " " * 71 + "... (502 bytes)"]
    expected = b'["' + "\u20ac".encode() * 99 + b'a"]'
    output = Response("accepted", expected.replace(b"a", b"b"))
    output = format_difference(Difference("long", expected, expected, output), None)
    assert output.endswith('got       ...<U+20AC><U+20AC><U+20AC>b"] (302 bytes)')


def test_fuzz_refusals_option_requires_rejection(cli):
    result = cli(*make_line_mode_arguments("dump(load(line))", "--refusals", "--cases", 0))
    assert result.status == 1
    assert {'{"a":1,"a":1}', "[NaN]", "[1e400]"} <= set(get_rows(result, "input"))
    assert set(get_rows(result, "expected")) == {"a rejection"}
    assert "[01]" not in get_rows(result, "input")


@pytest.mark.parametrize(
    ("options", "program", "message"),
    [
        (["--timeout", 0.2], "import time; time.sleep(60)", "timed out after 0.2 s"),
        (
            ["--timeout", 0.2, "--lines"],
            "import sys; sys.stdin.read()",
            "write and flush one output line",
        ),
        ([], "import os; os.kill(os.getpid(), 9)", "a crash: killed by signal 9"),
        ([], "1 / 0", "exit status 1\n  stderr    ZeroDivisionError: division by zero"),
        ([], "while True: print('x' * 9999)", "4 MiB output limit exceeded"),
        (["--lines"], "while True: print(end='x' * 9999)", "4 MiB output limit exceeded"),
        (["--lines"], "pass", "the command must keep running"),
        ([], "pass", "got       (nothing)"),
        ([], REFERENCE_PROGRAM + "; print()", "must not end with a newline"),
        ([], r"import os; os.write(1, b'\x1b[2J\xff##[x]')", r"<U+001B>[2J<byte FF>\x23#[x]"),
        ([], "raise SystemExit('::error::\\x1b')", r"stderr    \x3a:error::\x1b"),
    ],
)
def test_fuzz_reports_misbehaving_command_once(cli, options, program, message):
    result = cli("fuzz", *options, "--", *PYTHON, program)
    assert result.status == 1
    assert message in result.out
    assert "FAILED  1 difference " in result.out


def test_fuzz_reports_stateful_command(cli):
    result = cli(*make_line_mode_arguments('dump(load(line)) if number < 3 else "0"'))
    assert result.status == 1
    assert "not reproducible" in result.out


def test_fuzz_line_mode_accepts_crlf(cli):
    assert cli(*make_line_mode_arguments('dump(load(line)) + "\\r"', "--cases", 0)).status == 0


@require_program("sh")
def test_fuzz_kills_child_processes_on_timeout(cli, tmp_path):
    psutil = pytest.importorskip("psutil")
    script = 'sleep 60 & echo $! > "$0"; wait'
    assert cli("fuzz", "--timeout", 1, "--", "sh", "-c", script, tmp_path / "pid").status == 1
    pid = int((tmp_path / "pid").read_text())
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(pid)
        psutil.wait_procs([child], timeout=0.2)
        assert child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-canonicalizer"], "the command was not found"),
        (["--", "jq -cSj ."], "pass each argument separately"),
        (["--", REAL_BUNDLE], "cannot start"),
        (["--"], "required: COMMAND"),
        (["--timeout", "nan", "--", "cat"], "not a number of seconds"),
        (["--cases", "-1", "--", "cat"], "not a positive integer"),
    ],
)
def test_fuzz_usage_error_exits_with_2(cli, arguments, message):
    result = cli("fuzz", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_fuzz_save_does_not_overwrite_target(cli, tmp_path):
    program = tmp_path / "target.py"
    program.write_text("pass")
    assert cli("fuzz", "--save", program, "--", sys.executable, program).status == 2
    assert program.read_text() == "pass"


def test_only_strategies_require_hypothesis(tmp_path):
    script = (
        "import sys; sys.modules['hypothesis'] = None\n"
        "from verifier.cli import main\n"
        "from verifier.testing import *\n"
        "assert main(sys.argv[1:]) == 0\n"
        "from verifier.testing import json_values"
    )
    arguments = [sys.executable, "-c", script, *make_line_mode_arguments("dump(load(line))")]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.startswith("PASSED")
    assert result.stderr.endswith("pip install hypothesis\n")
    assert list(tmp_path.iterdir()) == []


@require_program("node")
@pytest.mark.parametrize("form", FORMS)
def test_node_example_passes_each_form_in_line_mode(cli, form):
    options = ("--form", form, "--lines")
    result = cli("fuzz", *options, "--refusals", "--seed", 1, "--", *NODE_EXAMPLE, *options)
    assert result.status == 0, result.out
    assert f" in {22 + 150 + len(INVALID_CASES)} cases" in result.out


@require_program("node")
def test_node_example_passes_with_one_process_per_input(cli, select_edge_cases):
    select_edge_cases("whitespace", "characters", "a long string")
    result = cli("fuzz", "--refusals", "--cases", 2, "--seed", 1, "--", *NODE_EXAMPLE)
    assert result.status == 0, result.out


@require_program("jq")
def test_fuzz_finds_differences_in_jq(cli, select_edge_cases):
    select_edge_cases("characters")
    result = cli("fuzz", "--", "jq", "-cSj", ".")
    assert result.status == 1
    # The top-level string failure must not hide the second, which could shrink to a string.
    assert "a" in get_rows(result, "got")
    assert '["\\u007f"]' in get_rows(result, "got")


def test_json_report_of_correct_command(cli):
    options = ("--format", "json", "--seed", "7", "--cases", "3")
    result = cli(*make_line_mode_arguments("dump(load(line))", *options))
    assert result.status == 0
    assert result.json == {
        "fuzz_version": 1,
        "form": "pith",
        "seed": 7,
        "lines": True,
        "refusals": False,
        "case_count": 25,
        "passed": True,
        "differences": [],
    }


@pytest.mark.parametrize(
    ("program", "expected_members"),
    [
        (
            r"import os; os.write(1, b'[\xff')",
            {"outcome": "accepted", "actual": {"text": "[\ufffd", "base64": "W/8="}},
        ),
        (
            "import sys; sys.exit('invalid')",
            {"outcome": "rejected", "actual": None, "exit_status": 1, "stderr": "invalid\n"},
        ),
    ],
    ids=["invalid-utf8", "rejection"],
)
def test_json_report_has_exact_bytes_of_difference(program, expected_members, cli):
    result = cli("fuzz", "--format", "json", "--", *PYTHON, program)
    assert (result.status, result.json["passed"]) == (1, False)
    (difference,) = result.json["differences"]
    assert difference["input"] == difference["expected"] == {"text": "[]", "base64": "W10="}
    assert {name: difference[name] for name in expected_members} == expected_members
