"""`pith-verify citations`."""

import argparse

from verifier.cli.options import add_jobs_option, add_output_options, add_policy_options
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED, print_note
from verifier.corpus.output_paths import validate_output_paths
from verifier.render import load_writer
from verifier.render.output import resolve_outputs, write_reports

EXAMPLES = """\
  pith-verify citations path/to/citations.txt
  pith-verify citations path/to/citations.txt --fail-on citation.standing-unknown
  pith-verify citations path/to/citations.txt --format csv -o citations.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a saved page, a directory or archive, or -")
    add_jobs_option(parser)
    add_output_options(parser, "citations")
    add_policy_options(parser)


def run(args: argparse.Namespace) -> int:
    """Audit `args.files` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.citations.audit import open_run
    from verifier.citations.page import make_policy
    from verifier.inputs.citation_pages import read_pages

    validate_output_paths([args.output], args.files)
    pages = read_pages(args.files, output_path=args.output, on_skipped=print_note)
    outputs = resolve_outputs(args.format, args.output)
    policy = make_policy(args.strict, args.fail_on, args.warn_on)
    with open_run(pages, policy, args.jobs) as audit:
        write_reports(audit, outputs, lambda name: load_writer("citations", name))
        if outputs == [("csv", None)]:
            from verifier.render.citations_csv import format_diagnostics

            for message in format_diagnostics(audit):
                print_note(message)
        return EXIT_NOT_PASSED if audit.totals.stopped else EXIT_PASSED
