"""Run external programs, and copy the checkout into a new git repository."""

import os
import shutil
import subprocess

import pytest

from tests.helpers.support import ROOT

GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")


def run_program(*arguments, cwd, status=0, **variables):
    """Run `arguments` in `cwd`, and return standard output and standard error, interleaved.

    The environment gains `variables`, and lacks this process's Python, git and CI settings.
    Asserts that the exit status is `status`, unless that is None.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GIT_SSL") or not name.startswith(("PYTHON", "GIT_", "GITHUB_"))
    }
    environment["GIT_CONFIG_GLOBAL"] = os.devnull
    result = subprocess.run(
        [str(argument) for argument in arguments],
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert status in (None, result.returncode), result.stdout
    return result.stdout


def copy_committed_tree(directory):
    """Create and return the repository `directory`, with the unignored files of the checkout."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    directory.mkdir()
    run_program(*GIT, "init", "--quiet", cwd=directory)
    run_program(*GIT, f"--work-tree={ROOT}", "add", "--all", cwd=directory)
    run_program(*GIT, "commit", "--quiet", "--message", "Copy", cwd=directory)
    run_program(*GIT, "checkout", "--quiet", "--", ".", cwd=directory)
    return directory
