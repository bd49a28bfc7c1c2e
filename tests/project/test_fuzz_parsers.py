"""The targets of `tools/fuzz_parsers.py`."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers.support import ROOT
from tools import fuzz_oracles
from tools.fuzz_targets import TARGETS, Parser, fuzz_target, list_seeds
from verifier import UsageError

PARSERS = {parser.check.__name__: parser for parsers in TARGETS.values() for parser in parsers}


def test_every_oracle_is_in_a_target():
    names = [name for name in vars(fuzz_oracles) if name.startswith("check_")]
    assert set(names) - {"check_timestamp_proof"} == set(PARSERS)


@pytest.mark.parametrize("name", PARSERS)
def test_parser_accepts_its_seeds(name):
    assert PARSERS[name].seeds
    for raw in PARSERS[name].seeds:
        PARSERS[name].check(raw)


def test_first_byte_selects_the_parser():
    inputs = [], []
    parsers = [Parser(inputs[0].append, [b"a"]), Parser(inputs[1].append, [b"b", b""])]
    for data in [*list_seeds(parsers), b"", b"\x02c"]:
        fuzz_target(parsers, data)
    assert inputs == ([b"a", b"c"], [b"b", b""])


def test_only_documented_exceptions_are_permitted():
    fuzz_target([Parser(fuzz_oracles.check_identifier, [], (UsageError,))], b"\0?")
    with pytest.raises(UsageError):
        fuzz_target([Parser(fuzz_oracles.check_identifier, [], (KeyError,))], b"\0?")


def omit_first_item(function):
    return lambda *arguments, **options: list(function(*arguments, **options))[1:]


@pytest.mark.parametrize(
    ("oracle_name", "function_name"),
    [
        ("check_splitter", "DocumentSplitter"),
        ("check_layout", "read_stream"),
        ("check_archive", "read_stream"),
        ("check_tar_headers", "read_stream"),
        ("check_links", "read_stream"),
        ("check_oai_reply", "read_oai_items"),
        ("check_keys", "load_keys"),
    ],
)
def test_oracle_detects_a_lost_item(monkeypatch, oracle_name, function_name):
    faulty_function = omit_first_item(getattr(fuzz_oracles, function_name))
    monkeypatch.setattr(fuzz_oracles, function_name, faulty_function)
    parsers = [PARSERS[oracle_name]]
    with pytest.raises(AssertionError):
        fuzz_target(parsers, list_seeds(parsers)[0])


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("atheris"), reason="atheris is not installed")
def test_fuzzer_fails_and_saves_the_input(tmp_path):
    program = (
        "from tools import fuzz_oracles, fuzz_parsers;"
        "fuzz_oracles.parse_identifier = lambda text: text + 'a';"
        "fuzz_parsers.main()"
    )
    command = [sys.executable, "-c", program, "papers", tmp_path, "-runs=100", "-seed=1"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert process.returncode
    assert "AssertionError" in process.stdout + process.stderr
    assert len(list(tmp_path.glob("crash-*"))) == 1
