"""`pith-verify store`."""

import argparse
import io
import sys
from typing import TYPE_CHECKING

from verifier.cli.options import add_key_options, load_keyring
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED
from verifier.common.errors import UsageError
from verifier.common.text import escape_control_characters, format_count
from verifier.render import get_formats, load_writer

if TYPE_CHECKING:
    from verifier.store.api import Store

EXAMPLES = """\
  pith-verify verify path/to/bundle.json --store path/to/audit.db
  pith-verify store log path/to/audit.db arXiv:2506.17974 --since 2026-07-01
  pith-verify store export path/to/audit.db arXiv:2506.17974 -o evidence.zip
  pith-verify store check path/to/audit.db"""

_OPTIONS_BY_ACTION = {
    "log": ("papers", "since", "format", "output"),
    "acknowledge": ("papers", "reason"),
    "export": ("papers", "as_of", "output"),
    "check": (),
}
_MAX_ERRORS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    help_text = "log changes, acknowledge faults, export evidence, or check the store"
    add("action", choices=_OPTIONS_BY_ACTION, metavar="ACTION", help=help_text)
    add("store", metavar="FILE", help="the file of `verify --store` or `fetch --store`")
    add("papers", nargs="*", metavar="PAPER", help="a Pith Number or arXiv id (default: all)")
    add("--since", metavar="DATE", help="log: only what was seen on or after this date or time")
    formats = get_formats("store log")
    help_text = f"log: {', '.join(formats)} (default: text)"
    add("--format", choices=formats, metavar="F", help=help_text)
    add("--reason", metavar="TEXT", help="acknowledge: why the papers' open faults are accepted")
    add("--as-of", metavar="DATE", help="export: only what was seen by this date or time")
    add("-o", "--output", metavar="FILE", help="log, export: the file to write")
    add_key_options(parser)


def run(args: argparse.Namespace) -> int:
    """Run the action of `args` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.corpus.output_paths import validate_output_paths
    from verifier.store.api import Store
    from verifier.store.database import list_store_files

    for name in ("papers", "since", "format", "reason", "as_of", "output"):
        if getattr(args, name) not in (None, []) and name not in _OPTIONS_BY_ACTION[args.action]:
            option = "PAPER" if name == "papers" else f"--{name.replace('_', '-')}"
            raise UsageError(f"store {args.action} takes no {option}")
    store_files = list_store_files(args.store, outputs=filter(None, [args.output]))
    validate_output_paths([args.output], [*store_files, *args.key_file])
    actions = {"log": _write_log, "acknowledge": _acknowledge_faults, "export": _export_package}
    with Store(args.store) as store:
        if args.action == "check":
            return _check_store(store, args)
        actions[args.action](store, args)
    return EXIT_PASSED


def print_digest(store: Store, run_id: int, *, use_stdout: bool = True) -> None:
    """Print what the run `run_id` in `store` found; to standard error unless `use_stdout`."""
    from verifier.render.store_log import format_digest

    lines = format_digest(store.read_digest(run_id))
    print(*lines, sep="\n", file=sys.stdout if use_stdout else sys.stderr)


def _write_log(store: Store, args: argparse.Namespace) -> None:
    from verifier.render.output import write_reports

    log = store.read_log(*args.papers, since=args.since)
    outputs = [(args.format or "text", args.output)]
    write_reports(log, outputs, lambda format_name: load_writer("store log", format_name))


def _acknowledge_faults(store: Store, args: argparse.Namespace) -> None:
    from verifier.render.store_log import format_paper

    if not (args.papers and args.reason):
        raise UsageError("store acknowledge needs a PAPER and --reason")
    for fault in store.acknowledge_faults(*args.papers, reason=args.reason):
        line = f"acknowledged: {format_paper(fault)}: {fault.message} [{fault.code}]"
        print(escape_control_characters(line))


def _export_package(store: Store, args: argparse.Namespace) -> None:
    from verifier.common.files import open_atomic_write
    from verifier.store.export import write_package

    if args.output in (None, "", "-"):
        raise UsageError("store export needs -o PACKAGE.zip")
    keyring, report = load_keyring(args), io.StringIO()
    with open_atomic_write(args.output) as stream, store.database.open_transaction():
        copies = store.list_copies(*args.papers, as_of=args.as_of)
        log = store.read_log(*args.papers, as_of=args.as_of)
        load_writer("store log", "html")(log, report, color=False)
        copy_count, proof_count = write_package(
            store, copies, keyring, report.getvalue().encode(), stream
        )
    contents = f"{format_count(copy_count, 'document')} and {format_count(proof_count, 'proof')}"
    print(escape_control_characters(f"{args.output}: {contents}"))


def _check_store(store: Store, args: argparse.Namespace) -> int:
    copy_count, errors = store.check(keys=load_keyring(args))
    for error in errors[:_MAX_ERRORS_SHOWN]:
        print(escape_control_characters(f"error: {error}"))
    outcome = format_count(len(errors), "error") if errors else "verified, and the tables agree"
    print(f"{format_count(copy_count, 'stored document')}: {outcome}")
    return EXIT_NOT_PASSED if errors else EXIT_PASSED
