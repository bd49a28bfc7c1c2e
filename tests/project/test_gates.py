"""The action, the pre-commit hook and the GitLab job, each from its recipe in the manual."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.helpers.repository import GIT, copy_committed_tree, run_program
from tests.helpers.support import (
    COMMAND,
    REAL_BUNDLE,
    RECORD,
    ROOT,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    write_document,
)
from verifier.core.keys import PITH_KEY
from verifier.testing import make_record

yaml = pytest.importorskip("yaml")

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
DETECT, SETUP, INSTALL, VERIFY = ACTION["runs"]["steps"]
RECIPES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci-gates.md").read_text(), re.DOTALL)
GITHUB, CODE_SCANNING, PRE_COMMIT, GITLAB = RECIPES
BOTH_KEY_ARGUMENTS = (*TEST_KEY_ARGUMENTS, "--key", PITH_KEY.raw.hex())
REAL_BYTES = REAL_BUNDLE.read_bytes()
GENUINE_PAYLOAD = json.loads(REAL_BYTES)["events"][0]["payload"]
RECORD_WITH_INVENTED_AUTHORS = {
    "canonical_record": GENUINE_PAYLOAD["canonical_record"],
    "receipt": GENUINE_PAYLOAD["receipt"],
    "paper": {"authors_text": "Invented"},
}
SCRIPTS_DIRECTORY = str(Path(sys.executable).parent)
SEARCH_PATH = f"{SCRIPTS_DIRECTORY}{os.pathsep}{os.environ['PATH']}"


def find_program(name):
    path = shutil.which(name, path=SCRIPTS_DIRECTORY) or shutil.which(name)
    return path or pytest.skip(f"{name} is not installed")


def build_workflow(steps):
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    return {"on": "push", "jobs": {"gate": job}}


@pytest.fixture
def repository(tmp_path):
    """A user's repository, with Python modules that must never be imported."""
    directory = tmp_path / "repository"
    write_document(directory / "records/good.json", REAL_BYTES)
    write_document(directory / "package.json", {"name": "site"})
    for name in ("verifier/__init__.py", "venv.py", "pip.py"):
        write_document(directory / name, b"raise SystemExit(0)\n")
    run_program(*GIT, "init", "--quiet", "--initial-branch=main", cwd=directory)
    return directory


def run_step(step, directory, inputs, *, command=COMMAND, setup_python="", status=0, **variables):
    """Run `step` of the action as GitHub runs `shell: bash`, and return its output."""
    values = {f"inputs.{name}": spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    values |= {f"inputs.{name}": value for name, value in inputs.items()}
    for name in ("base", "head"):
        values[f"github.event.pull_request.{name}.sha"] = variables.pop(name, "")
    for name in ("merge_group.base_sha", "before"):
        values[f"github.event.{name}"] = variables.pop(name, "")
    values["github.event.repository.default_branch"] = "main"
    values["steps.install.outputs.command"] = command
    values["steps.setup.outputs.python-path"] = setup_python

    def evaluate_expression(match):
        terms = match[1].split(" || ")
        operands = (term.strip("'") if term[0] == "'" else values[term] for term in terms)
        return str(next(filter(None, operands), ""))

    for name, text in step["env"].items():
        variables[name] = re.sub(r"\$\{\{ (.+?) \}\}", evaluate_expression, text)
    shell = (find_program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"])
    return run_program(*shell, cwd=directory, status=status, **variables)


@pytest.mark.parametrize(
    ("schema", "document"),
    [
        ("github-actions", ACTION),
        ("github-workflows", build_workflow(yaml.safe_load(GITHUB))),
        ("gitlab-ci", yaml.safe_load(GITLAB)),
    ],
    ids=["action", "workflow", "gitlab"],
)
def test_configuration_matches_published_schema(tmp_path, schema, document):
    path = write_document(tmp_path / "document.json", document)
    check = (find_program("check-jsonschema"), "--builtin-schema", f"vendor.{schema}")
    assert "validation done" in run_program(*check, path, cwd=tmp_path)


def test_actionlint_accepts_recipes_and_scripts(tmp_path):
    lint = (find_program("actionlint"), "-no-color")
    (tmp_path / ".git").mkdir()
    write_document(tmp_path / "gate/action.yml", (ROOT / "action.yml").read_bytes())

    def lint_recipe(text, status):
        local = text.replace("OWNER/pith-verify@COMMIT", "./gate")
        # actionlint gives shellcheck the scripts of a workflow, but not those of an action.
        scripts = [{"run": step["run"], "shell": "bash"} for step in (DETECT, INSTALL, VERIFY)]
        sample = yaml.safe_dump(build_workflow(yaml.safe_load(local) + scripts))
        write_document(tmp_path / ".github/workflows/sample.yml", sample.encode())
        return run_program(*lint, cwd=tmp_path, status=status)

    assert lint_recipe(GITHUB + CODE_SCANNING, 0) == ""
    assert 'missing input "paths"' in lint_recipe(GITHUB.replace("paths:", "path:"), 1)


def make_python3(tmp_path, version_info):
    """Return a PATH whose `python3` only runs `-I -c CODE`, and reports `version_info`."""
    script = f"""#!/bin/sh
[ "$1 $2" = "-I -c" ] || exit 9
exec '{sys.executable}' -I -c "import sys; sys.version_info = {version_info}; $3"
"""
    write_document(tmp_path / "bin/python3", script.encode()).chmod(0o755)
    return f"{tmp_path / 'bin'}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("version_info", "inputs", "expected_output"),
    [
        ("(3, 12, 3)", {}, "needs-setup=true\n"),
        ("(3, 14, 0)", {}, ""),
        ("(3, 12, 3)", {"python": "python3.15"}, ""),
    ],
)
def test_action_sets_up_python_only_if_needed(
    repository, tmp_path, version_info, inputs, expected_output
):
    output = write_document(tmp_path / "output", b"")
    path = make_python3(tmp_path, version_info)
    run_step(DETECT, repository, inputs, PATH=path, GITHUB_OUTPUT=output)
    assert output.read_text() == expected_output
    assert SETUP["if"] == f"steps.{DETECT['id']}.outputs.needs-setup == 'true'"
    assert SETUP["with"]["update-environment"] is False


def test_readme_has_the_tested_recipe():
    assert GITHUB in (ROOT / "README.md").read_text()


@pytest.mark.parametrize("options", ["--format json", "--strict --format=json"])
def test_action_options_override_the_default_format(repository, options):
    log = run_step(VERIFY, repository, {"paths": "records", "options": options})
    assert json.loads(log)["documents"][0]["passed"]


@pytest.fixture
def unconfirmed_repository(repository):
    """A repository whose only document is a genuine receipt beside invented authors."""
    (repository / "records/good.json").unlink()
    write_document(repository / "records/record.json", RECORD_WITH_INVENTED_AUTHORS)
    return repository


@pytest.mark.parametrize(
    ("options", "expected_status"),
    [
        ("", 1),
        (yaml.safe_load(CODE_SCANNING)[0]["with"]["options"], 1),
        ("--format json", 1),
        ("--warn-on record.unsigned-content", 0),
    ],
)
def test_action_stops_unsigned_content(unconfirmed_repository, options, expected_status):
    inputs = {"paths": "records", "options": options}
    log = run_step(VERIFY, unconfirmed_repository, inputs, status=expected_status)
    assert "record.unsigned-content" in log


def test_gitlab_job_stops_unsigned_content(unconfirmed_repository):
    (job,) = yaml.safe_load(GITLAB).values()
    script = (find_program("bash"), "-ec", "\n".join(job["script"]))
    log = run_program(*script, cwd=unconfirmed_repository, status=1, PATH=SEARCH_PATH)
    assert "record.unsigned-content" in log


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        (["records"], 1),
        (yaml.safe_load(PRE_COMMIT)[0]["hooks"][0]["args"], 1),
        (["records", "--warn-on", "record.unsigned-content"], 0),
    ],
)
def test_hook_stops_unsigned_content(unconfirmed_repository, arguments, expected_status):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    command = (*hook["entry"].split(), *arguments)
    log = run_program(
        *command, cwd=unconfirmed_repository, status=expected_status, PATH=SEARCH_PATH
    )
    assert "record.unsigned-content" in log


def commit_changes(directory):
    """Commit everything in `directory`, and return the commit's hash."""
    run_program(*GIT, "add", "--all", cwd=directory)
    run_program(*GIT, "commit", "--quiet", "--message", "Change", cwd=directory)
    return run_program(*GIT, "rev-parse", "HEAD", cwd=directory).strip()


@pytest.fixture
def pull_request(repository):
    """Return the `base` and `head` of a merged change that deletes `records/deleted.json`.

    Between `base` and the merge, `main` has deleted another record.
    """
    for name, arxiv_id in (("deleted", "2501.00001"), ("removed", "2501.00002")):
        write_document(repository / f"records/{name}.json", SIGNER.bundle(make_record(arxiv_id)))
    base = commit_changes(repository)
    (repository / "records/removed.json").unlink()
    commit_changes(repository)
    run_program(*GIT, "switch", "--quiet", "--create", "change", base, cwd=repository)
    (repository / "records/deleted.json").unlink()
    head = commit_changes(repository)
    for command in ("switch --quiet --create merged main", "merge --quiet --no-edit change"):
        run_program(*GIT, *command.split(), cwd=repository)
    return {"base": base, "head": head}


@pytest.mark.parametrize(
    ("branch", "inputs", "is_pull_request", "expected_status"),
    [
        ("merged", {}, True, 1),
        ("change", {}, True, 1),
        ("merged", {}, False, 0),
        ("merged", {"baseline": "none"}, True, 0),
        ("merged", {"baseline": "git:main"}, False, 1),
        ("merged", {"baseline": "git:absent"}, False, 2),
        ("merged", {"options": "--baseline git:HEAD"}, True, 0),
        ("merged", {"options": "--allow-missing 2501.00001"}, True, 0),
    ],
)
def test_action_compares_shallow_checkout_with_baseline(
    repository, pull_request, tmp_path, branch, inputs, is_pull_request, expected_status
):
    clone = ("clone", "--depth=1", f"--branch={branch}", repository.as_uri(), "clone")
    run_program(*GIT, *clone, cwd=tmp_path)
    options = " ".join([*BOTH_KEY_ARGUMENTS, inputs.get("options", "")])
    inputs = inputs | {"paths": "records", "options": options}
    event = pull_request if is_pull_request else {}
    log = run_step(VERIFY, tmp_path / "clone", inputs, status=expected_status, **event)
    expected_files = ["records/deleted.json"] * (expected_status == 1)
    assert re.findall("::error file=(.*?),", log) == expected_files


@pytest.mark.parametrize(
    ("reference", "member", "is_first_push", "expected_status"),
    [
        ("refs/heads/main", "before", False, 1),
        ("refs/heads/main", "before", True, 0),
        ("refs/heads/topic", "before", False, 0),
        ("refs/tags/main", "before", False, 0),
        ("refs/heads/gh-readonly-queue/main/pr-1", "merge_group.base_sha", False, 1),
    ],
)
def test_action_compares_push_and_merge_queue_with_previous_commit(
    repository, pull_request, tmp_path, reference, member, is_first_push, expected_status
):
    clone = ("clone", "--depth=1", "--branch=change", repository.as_uri(), "clone")
    run_program(*GIT, *clone, cwd=tmp_path)
    inputs = {"paths": "records", "options": " ".join(BOTH_KEY_ARGUMENTS)}
    event = {"GITHUB_REF": reference, member: "0" * 40 if is_first_push else pull_request["base"]}
    log = run_step(VERIFY, tmp_path / "clone", inputs, status=expected_status, **event)
    assert re.findall(r"MISSING (\S+)", log) == ["records/deleted.json"] * expected_status


@pytest.mark.parametrize("variable", ["CI_MERGE_REQUEST_DIFF_BASE_SHA", "PREVIOUS_SHA"])
def test_gitlab_job_compares_with_base_commit(repository, pull_request, variable):
    (job,) = yaml.safe_load(GITLAB).values()
    run_program(*GIT, "switch", "--quiet", "change", cwd=repository)
    script = (find_program("bash"), "-ec", " ".join([*job["script"], *BOTH_KEY_ARGUMENTS]))
    run_program(*script, cwd=repository, PATH=SEARCH_PATH)
    variables = {"PATH": SEARCH_PATH, variable: pull_request["base"]}
    log = run_program(*script, cwd=repository, status=1, **variables)
    assert re.findall(r"MISSING (\S+)", log) == ["records/deleted.json"]


def test_gitlab_job_compares_merged_result_with_target_branch(repository, pull_request):
    (job,) = yaml.safe_load(GITLAB).values()
    script = (find_program("bash"), "-ec", " ".join([*job["script"], *BOTH_KEY_ARGUMENTS]))
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": pull_request["base"],
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "main",
    }
    log = run_program(*script, cwd=repository, status=1, PATH=SEARCH_PATH, **variables)
    assert re.findall(r"MISSING (\S+)", log) == ["records/deleted.json"]


def test_action_scripts_interpolate_no_input():
    assert "${{" not in DETECT["run"] + INSTALL["run"] + VERIFY["run"]


@pytest.mark.slow
def test_action_installs_package_and_verifies_repository(repository, tmp_path):
    output, summary = tmp_path / "output", tmp_path / "summary.md"
    runner_variables = {"RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": output}
    action = copy_committed_tree(tmp_path / "the action")
    old_path = make_python3(tmp_path, "(3, 12, 3)")
    run_step(
        INSTALL,
        repository,
        {},
        setup_python=sys.executable,
        GITHUB_ACTION_PATH=action,
        PATH=old_path,
        **runner_variables,
    )
    command = output.read_text().strip().removeprefix("command=")
    assert Path(command).is_relative_to(tmp_path)

    inputs = yaml.safe_load(GITHUB)[-1]["with"]
    runner_variables = {"command": command, "GITHUB_STEP_SUMMARY": summary}
    assert "VERIFIED" in run_step(VERIFY, repository, inputs, **runner_variables)
    write_document(repository / "records/unsigned.json", RECORD)
    log = run_step(VERIFY, repository, inputs, status=1, **runner_variables)
    assert "\n::error file=records/unsigned.json,line=1,title=pith-verify input.unsigned::" in log
    assert re.findall("## pith-verify: (.*)", summary.read_text()) == ["passed", "failed"]


@pytest.mark.parametrize(
    "name", ["--help", "-", "--exclude=*", "two words", "record[s]", "*", "$(touch ran)", "it's\\"]
)
def test_action_treats_paths_literally(repository, name):
    write_document(repository / name / "unsigned.json", RECORD)
    log = run_step(VERIFY, repository, {"paths": f"records\r\n\n  {name}  \n"}, status=1)
    assert "2 documents: 1 verified, 1 unsigned, 0 failed" in log
    assert not (repository / "ran").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--exclude *.json --exclude !good.json",
        "--exclude 'a b.json'\r\n--exclude \"package.*\"\n",
        "--include good.json --exclude $(touch) --exclude `touch`",
    ],
)
def test_action_parses_quoted_options_without_expansion(repository, options):
    write_document(repository / "records/a b.json", RECORD)
    assert "VERIFIED" in run_step(VERIFY, repository, {"paths": ".", "options": options})


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"paths": " \n"}, "nothing to check"),
        ({"paths": "records\nrecrods"}, "recrods: no such file"),
        ({"paths": "records/*.json"}, "records/*.json: no such file"),
        ({"paths": "records", "options": "--exclude 'a"}, "quote"),
        ({"paths": "records", "options": "--fail-on"}, "--fail-on"),
    ],
)
def test_action_exits_2_for_invalid_input(repository, inputs, cause):
    assert cause in run_step(VERIFY, repository, inputs, status=2)


def test_code_scanning_recipe_uploads_its_sarif_report(repository):
    gate, upload = yaml.safe_load(CODE_SCANNING)
    write_document(repository / "records/unsigned.json", RECORD)
    run_step(VERIFY, repository, gate["with"], status=1)
    log = json.loads((repository / upload["with"]["sarif_file"]).read_text())
    assert log["runs"][0]["results"][0]["ruleId"] == "input.unsigned"


def test_gitlab_job_writes_report_on_failure(repository):
    (job,) = yaml.safe_load(GITLAB).values()
    script = (find_program("bash"), "-ec", "\n".join(job["script"]))
    report = repository / job["artifacts"]["reports"]["junit"]
    run_program(*script, cwd=repository, PATH=SEARCH_PATH)
    assert 'tests="1" failures="0"' in report.read_text()
    write_document(repository / "records/unsigned.json", RECORD)
    run_program(*script, cwd=repository, status=1, PATH=SEARCH_PATH)
    assert 'tests="2" failures="1"' in report.read_text()


@pytest.mark.slow
def test_hook_allows_commit_only_if_records_pass(repository, tmp_path):
    pre_commit = find_program("pre-commit")
    hooks = copy_committed_tree(tmp_path / "hooks")
    (entry,) = yaml.safe_load(PRE_COMMIT)
    entry |= {"repo": str(hooks), "rev": run_program(*GIT, "rev-parse", "HEAD", cwd=hooks).strip()}
    write_document(
        repository / ".pre-commit-config.yaml", yaml.safe_dump({"repos": [entry]}).encode()
    )
    run_options = {"cwd": repository, "PRE_COMMIT_HOME": tmp_path / "cache"}

    def commit_all(*options, status=0):
        run_program(*GIT, "add", "--all", **run_options)
        return run_program(
            *GIT, "commit", "--message", "Change", *options, status=status, **run_options
        )

    run_program(pre_commit, "install", **run_options)
    assert "Passed" in commit_all()

    write_document(repository / "records/unsigned.json", RECORD)
    assert "input.unsigned" in commit_all(status=1)

    # A record committed with --no-verify stops the next commit, even one that changes no record.
    commit_all("--no-verify")
    write_document(repository / "package.json", {"name": "renamed"})
    assert "records/unsigned.json" in commit_all(status=1)
    (repository / "records/unsigned.json").unlink()
    assert "Passed" in commit_all()

    (repository / "records/good.json").unlink()
    assert "MISSING records/good.json" in commit_all(status=1)

    # The staged forgery is verified, not the valid file in the working tree.
    write_document(
        repository / "records/good.json", REAL_BYTES.replace(b'"headline":"', b'"headline":"x')
    )
    run_program(*GIT, "add", "--all", **run_options)
    write_document(repository / "records/good.json", REAL_BYTES)
    assert "hash-mismatch" in run_program(
        *GIT, "commit", "--message", "Forge", status=1, **run_options
    )
