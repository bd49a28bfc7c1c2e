"""Run the manual: `sh` and `python` blocks verbatim, and `console` lines with specific setup."""

import inspect
import json
import os
import re
import shlex
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import verifier
from tests.helpers.archives import build_zip
from tests.helpers.mirror_server import MirrorServer, restrict_connections, route
from tests.helpers.mirrors import make_oai_record
from tests.helpers.repository import copy_committed_tree, run_program
from tests.helpers.support import COMMAND, REAL_BUNDLE, ROOT, write_document
from tools import findings_page

PAGES = {
    str(path.relative_to(ROOT)): MarkdownIt().enable("table").parse(path.read_text())
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "vectors/README.md"])
}
PATH = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"


def list_code_blocks(page, language):
    return [token.content for token in PAGES[page] if token.info == language]


def list_pages_with_language(language):
    return [page for page in PAGES if list_code_blocks(page, language)]


def list_console_lines(*prefixes):
    text = "".join(block for page in PAGES for block in list_code_blocks(page, "console"))
    lines = re.findall(r"^\$ (.*?)(?: +#.*)?$", text.replace("\\\n", ""), re.MULTILINE)
    return [line for line in dict.fromkeys(lines) if line.startswith(prefixes or "")]


@pytest.fixture
def checkout(tmp_path):
    """Return a writable directory with the files that the examples read."""
    for name in ("vectors", "examples", "schemas", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run_shell(script, directory):
    return run_program("bash", "-e", "-o", "pipefail", "-c", script, cwd=directory, PATH=PATH)


@pytest.mark.parametrize("page", list_pages_with_language("sh"))
def test_shell_examples_print_documented_output(page, checkout):
    stdout = run_shell("".join(list_code_blocks(page, "sh")), checkout)
    tokens = PAGES[page]
    for command, output in pairwise(tokens):
        if (command.info, output.info) == ("sh", "text"):
            for line in output.content.splitlines():
                assert line.strip().removesuffix("...") in stdout


@pytest.mark.parametrize("page", list_pages_with_language("python"))
def test_python_examples_run(page, checkout):
    (checkout / "example.py").write_text("\n".join(list_code_blocks(page, "python")))
    run_program(sys.executable, "example.py", cwd=checkout)


def test_fetch_examples_run_against_loopback_mirror(cli, checkout, monkeypatch):
    raw = REAL_BUNDLE.read_bytes()
    paper = json.loads(raw)["events"][1]["payload"]["graph_snapshot"]["paper"]
    paper["abstract_excerpt"] += "distributed learning systems."
    server = MirrorServer(route({"/pith/": raw, "/oai?": make_oai_record("2506.17974", 1, paper)}))
    write_document(checkout / "refs.bib", b"@misc{a, url={https://arxiv.org/abs/2506.17974}}")
    restrict_connections(monkeypatch, {server.server_port})
    monkeypatch.chdir(checkout)
    manifest = {"manifest_type": "pith_mirror_manifest", "manifest_version": "1.0"}
    mirrors = [{"name": "Test", "base_url": server.url}]
    write_document(checkout / "pith-mirrors.json", manifest | {"mirrors": mirrors})
    help_examples = import_module("verifier.cli.fetch").EXAMPLES.replace("\\\n", "").splitlines()
    lines = list_console_lines("pith-verify fetch", "pith-verify verify mirror")
    lines += [line.replace("path/to/", "") for line in help_examples]
    try:
        for line in lines:
            arguments = shlex.split(re.sub(r"https://[a-z.]+\.example", server.url, line))[1:]
            if arguments[0] == "fetch" and "--mirror" not in arguments:
                arguments += ["--mirror", server.url]
            if arguments[0] == "fetch":
                arguments += ["--arxiv-oai-url", f"{server.url}/oai"]
            assert all(
                "//" not in argument or argument.startswith(server.url) for argument in arguments
            )
            assert cli(*arguments).status == 0, line
    finally:
        server.stop()


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.parametrize("line", list_console_lines("pith-verify fuzz"))
def test_node_examples_pass(line, checkout):
    assert "PASSED" in run_shell(line.replace(" -- ", " --cases 5 --seed 1 -- ", 1), checkout)


@pytest.mark.slow
def test_readme_quick_start_works_in_fresh_clone(tmp_path):
    clone = copy_committed_tree(tmp_path / "clone")
    demo, tests, install = list_console_lines("make demo", "make test", "pip install")
    assert "VERIFIED" in run_program(*demo.split(), cwd=clone, PYTHON=sys.executable)
    assert tests in (ROOT / ".ci/run").read_text().splitlines()
    run_program("bash", "-c", f". .venv/bin/activate && {install}", cwd=clone)
    installed = clone / ".venv/bin/pith-verify"
    shutil.rmtree(clone / "verifier")
    assert "VERIFIED" in run_program(installed, "verify", REAL_BUNDLE, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_benchmarks_run_on_small_inputs(tmp_path):
    clone = copy_committed_tree(tmp_path / "clone")
    # The other sections require large inputs.
    sections = "peers obvious cold memory kinds inputs formats interface shapes"
    variables = "BENCHMARK_DOCUMENTS=2 BENCHMARK_ROUNDS=1"
    stdout = run_shell(f"{variables} python -m benchmarks {sections}", clone)
    assert stdout.count("###") == len(sections.split())


PYTEST_COMMANDS = [line for line in list_console_lines() if re.search(r"\bpytest\b", line)]


@pytest.mark.parametrize("line", PYTEST_COMMANDS)
def test_documented_pytest_command_collects_tests(line):
    line = line.replace(".venv/bin/", "")
    assert "tests collected" in run_shell(f"{line} --collect-only -q -p no:cacheprovider", ROOT)


@pytest.mark.slow
def test_mutation_tool_runs_on_one_module(tmp_path):
    clone = copy_committed_tree(tmp_path / "clone")
    make_options = f"--old-file=.venv/installed-dev BIN={Path(COMMAND).parent}"
    mutation_options = "OPTIONS='--modules common/timestamps --jobs 1"
    mutation_options += " --tests tests/documents/test_expect.py'"
    stdout = run_shell(f"make mutation {make_options} {mutation_options}", clone)
    assert re.search(r"mutants, [\d,]+ tests: .*\d killed", stdout)
    assert "CoverageWarning" not in stdout


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("atheris"), reason="atheris is not installed")
def test_audit_fuzzer_runs(tmp_path):
    arguments = (sys.executable, "-m", "tools.fuzz_audit", tmp_path, "-runs=500", "-seed=1")
    assert "DONE" in run_program(*arguments, f"-artifact_prefix={tmp_path}/", cwd=ROOT)


def test_every_console_line_has_a_test():
    tested_lines = list_console_lines(
        *("pith-verify fetch", "pith-verify verify mirror", "pith-verify fuzz"),
        *("make demo", "make test", "make mutation", "pip install", "python -m benchmarks"),
    )
    assert sorted(list_console_lines()) == sorted(tested_lines + PYTEST_COMMANDS)


@pytest.mark.parametrize("page", PAGES)
def test_link_targets_exist(page):
    inline = [child for token in PAGES[page] for child in token.children or ()]
    for link in (str(child.attrs["href"]) for child in inline if child.type == "link_open"):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            assert target.exists(), link
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in slugs, link


def test_findings_page_is_current():
    assert findings_page.PAGE_PATH.read_text() == findings_page.render_page()


@pytest.mark.parametrize("name", verifier.__all__)
def test_exported_name_has_readable_annotations(name):
    exported = getattr(verifier, name)
    assert exported is not None
    if inspect.isfunction(exported):
        assert "return" in inspect.get_annotations(exported)


GLOB_EXAMPLES = re.findall(
    r"^\| `(--.*?)` \| `(.*?)` \| (read|skipped)", (ROOT / "docs/inputs.md").read_text(), re.M
)


@pytest.mark.parametrize(("options", "path", "result"), GLOB_EXAMPLES)
def test_glob_example_has_documented_result(options, path, result, cli, tmp_path, monkeypatch):
    raw = REAL_BUNDLE.read_bytes()
    file_path, _, member = path.partition("!/")
    write_document(tmp_path / "data" / file_path, build_zip({member: raw}) if member else raw)
    monkeypatch.chdir(tmp_path / "data")
    expected_status = 0 if result == "read" else 2
    assert cli("verify", "mirror", *shlex.split(options)).status == expected_status


@pytest.mark.slow
def test_first_python_example_passes_strict_type_check(tmp_path):
    example = tmp_path / "example.py"
    example.write_text(list_code_blocks("docs/python.md", "python")[0])
    assert "Success" in run_program(sys.executable, "-m", "mypy", "--strict", example, cwd=ROOT)
