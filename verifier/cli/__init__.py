"""The `pith-verify` command.

Each command is a module here with `EXAMPLES`, `configure(parser)` and `run(args)`, which returns
the exit status. A module imports its libraries inside `run`, so that `--help` loads none of them.
"""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn, TextIO

from verifier.cli.status import EXIT_UNFINISHED, print_error
from verifier.common.errors import InputError, UsageError
from verifier.common.version import __version__

COMMANDS = {
    "verify": "verify Pith documents: hashes, signatures, identity and state",
    "show": "verify a document and print what a trusted key signed",
    "replay": "replay a record's events and print the resulting state",
    "compare": "report the changes between two copies of a record, or two directories",
    "number": "compute Pith Numbers from arXiv's metadata",
    "citations": "audit and export Paper Citation Records",
    "canonicalize": "print the canonical bytes of a JSON document",
    "fuzz": "test an external canonicalizer against a canonical form",
    "conformance": "run the conformance cases against any verifier",
    "fetch": "download bundles, verify them, and save them as a mirror",
    "store": "query, export and check an audit store",
    "keys": "show the trusted keys",
}
_EPILOG = """\
example:
  pith-verify verify path/to/bundle.json

exit status:
  0  at least one document was checked, and all passed
  1  at least one document did not pass
  2  a usage error, an invalid key, a missing path, no documents, or an unfinished run"""


class _StoreOnce(argparse.Action):
    """Store an option's value and reject a second one; argparse would keep only the last."""

    is_stored = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if option_string and self.is_stored:
            raise argparse.ArgumentError(self, "takes one value, and was given more than once")
        self.is_stored = True
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str, usage: str | None = None) -> None:
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=96)
        # No abbreviations: a new option must not change what a gate's command line means.
        super().__init__(
            prog, usage, description, epilog, formatter_class=formatter, allow_abbrev=False
        )
        for action_name in (None, "store"):
            self.register("action", action_name, _StoreOnce)

    def _print_message(self, message: str, file: object = None) -> None:
        # Only --help and --version print here. argparse would ignore a write error and exit 0.
        print(message, end="", flush=True)

    def error(self, message: str) -> NoReturn:
        print_error(message, f"see {self.prog} --help")
        raise SystemExit(EXIT_UNFINISHED)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: this process's) and return the exit status.

    Raises `SystemExit` after `--help`, `--version` or an argument error.
    """
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    try:
        return _run_and_report_errors(argv)
    except OSError:
        return EXIT_UNFINISHED  # Standard error is not writable.
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            _flush_or_discard(stream)


def _run_and_report_errors(argv: Sequence[str] | None) -> int:
    if sys.stdout is None:
        print_error("standard output is closed")
        return EXIT_UNFINISHED
    if argv is None:
        _configure_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _run_command(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        sys.stderr.flush()
    except (UsageError, InputError) as error:
        print_error(str(error))
    except KeyboardInterrupt:
        print_error("interrupted before the run could finish")
    except MemoryError:
        print_error("out of memory before the run could finish")
    except BrokenPipeError:
        pass  # The reader closed the pipe, as `head` does: no message.
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        print_error(f"{prefix}{error.strerror or error}")
    except Exception as error:
        # An uncaught exception exits 1, which is indistinguishable from EXIT_NOT_PASSED.
        hint = "this is a bug: please report it"
        if type(error).__module__ == "sqlite3":
            hint = "the index needs free space in TMPDIR"
        print_error(f"the run could not finish: {type(error).__name__}: {error}", hint)
    else:
        return status
    return EXIT_UNFINISHED


def _flush_or_discard(stream: TextIO) -> None:
    """Flush `stream`, or discard its data: Python exits 120 if its own final flush fails."""
    try:
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), stream.fileno())


def _ensure_buffered(stream: TextIO) -> TextIO:
    """Return `stream`, or a line-buffered replacement if it is unbuffered (`PYTHONUNBUFFERED`).

    An unbuffered stream ignores a short write, so a disk that fills up would truncate the output
    without an error.
    """
    if not isinstance(getattr(stream, "buffer", None), io.FileIO):
        return stream
    return open(stream.fileno(), "w", buffering=1, encoding=stream.encoding, closefd=False)


def _configure_process() -> None:
    # A CI runner cancels with SIGTERM; unwind, to stop workers and remove partial files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A spawned worker would otherwise import from the working directory, which is untrusted.
    os.environ["PYTHONSAFEPATH"] = "1"
    # JSON values have no reference cycles, so frequent collection, or one at exit, frees nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout, sys.stderr = _ensure_buffered(sys.stdout), _ensure_buffered(sys.stderr)


def build_parser(name: str) -> argparse.ArgumentParser:
    """Return a parser for the command `name`. It parses one command line only."""
    command = import_module(f"verifier.cli.{name}")
    summary = COMMANDS[name]
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = _Parser(f"pith-verify {name}", description, f"examples:\n{command.EXAMPLES}")
    command.configure(parser)
    return parser


def _run_command(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        _handle_global_arguments(arguments)
    name, *options = arguments
    parser = build_parser(name)
    args = parser.parse_args(options) if "--" in options else parser.parse_intermixed_args(options)
    status: int = import_module(f"verifier.cli.{name}").run(args)
    return status


def _handle_global_arguments(arguments: list[str]) -> NoReturn:
    """Handle `--help` and `--version`, and reject any other `arguments`. Raises `SystemExit`."""
    commands = "\n".join(f"  {name:<14}{summary}" for name, summary in COMMANDS.items())
    description = f"An independent verifier for Pith's signed records.\n\ncommands:\n{commands}"
    parser = _Parser("pith-verify", description, _EPILOG, "pith-verify COMMAND [OPTION...]")
    parser.add_argument("--version", action="version", version=f"pith-verify {__version__}")
    parser.parse_known_args(arguments[:1])
    message = f"{arguments[0]!r} is not a command" if arguments else "no command was given"
    if arguments and os.path.exists(arguments[0]):
        parser.error(f"{message}; to check this path, put verify before it")
    parser.error(f"{message}; the commands are {', '.join(COMMANDS)}")
