"""`pith-verify conformance`: the conformance suite, for any implementation."""

import argparse
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED
from verifier.common.errors import UsageError

EXAMPLES = """\
  pith-verify conformance --only 'signatures/real*' -- pith-verify
  pith-verify conformance --only 'canonical/nan' --format junit -- pith-verify > results.xml"""

_PACKAGE = Path(__file__).parents[1]
# A wheel has the suite inside the package, a checkout beside it.
_VECTORS_DIRECTORY = (_PACKAGE if (_PACKAGE / "vectors").is_dir() else _PACKAGE.parent) / "vectors"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.usage = "%(prog)s [OPTION...] -- COMMAND..."
    readme_path = str(_VECTORS_DIRECTORY / "README.md")
    parser.description = (
        f"{parser.description}\n\nCOMMAND must accept pith-verify's arguments. The protocol and "
        f"the cases are described in\n{readme_path}"
    )
    _load_runner().add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Run the cases against `args.command` and return the exit status.

    Raises `UsageError` for an invalid selection or case, and `OSError` if it cannot be started.
    """
    try:
        return EXIT_PASSED if _load_runner().run_suite(args) else EXIT_NOT_PASSED
    except ValueError as error:
        raise UsageError(str(error)) from None


@cache
def _load_runner() -> ModuleType:
    """Return the module `run.py`, which is a script so that it also runs without this package."""
    loader = SourceFileLoader("conformance_runner", str(_VECTORS_DIRECTORY / "run.py"))
    runner = ModuleType(loader.name)
    runner.__file__ = loader.path
    loader.exec_module(runner)
    return runner
