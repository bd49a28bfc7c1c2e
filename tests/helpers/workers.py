"""Helpers for tests of a command that runs worker processes."""

from tests.helpers.inputs import VALID
from tests.helpers.processes import wait_until
from tests.helpers.support import write_document

JSON_LINES = (VALID + b"\n") * 300
"""Enough documents for several batches."""
SITECUSTOMIZE_TEMPLATE = """
import multiprocessing, os
multiprocessing.set_start_method({method!r})
del os.environ["PYTHONPATH"]  # The workers start as they would without this file.
"""


def make_start_environment(method, tmp_path, extra_code=""):
    """Return the environment in which the command uses the start `method` and runs `extra_code`."""
    script = write_document(
        tmp_path / "site/sitecustomize.py",
        (SITECUSTOMIZE_TEMPLATE.format(method=method) + extra_code).encode(),
    )
    return {"PYTHONPATH": str(script.parent)}


def write_input_until(process, condition):
    """Write to the standard input of `process`, which keeps it running, until `condition()`."""

    def write_and_check():
        process.stdin.write(JSON_LINES)
        return condition()

    return wait_until(write_and_check)
