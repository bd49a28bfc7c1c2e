import io
import json
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers.support import REAL_BUNDLE
from verifier.cli import main

_COMMON_SETTINGS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_COMMON_SETTINGS)
settings.register_profile("long", max_examples=20_000, **_COMMON_SETTINGS)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Return a function that runs the command in this process."""
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)

    def run_cli(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            status = exit_request.code
        return CommandResult(status, *capsys.readouterr())

    return run_cli


@pytest.fixture
def real():
    """Return a newly parsed copy of the real bundle."""
    return json.loads(REAL_BUNDLE.read_bytes())
