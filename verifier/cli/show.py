"""`pith-verify show`."""

import argparse
from functools import partial

from verifier.cli.options import (
    add_block_headers_option,
    add_key_options,
    add_list_option,
    add_output_options,
    add_policy_options,
    load_keyring,
    reject_repeated_stdin,
)
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED
from verifier.common.errors import UsageError
from verifier.corpus.output_paths import validate_output_paths
from verifier.render import load_writer
from verifier.render.output import resolve_outputs, write_reports

EXAMPLES = """\
  pith-verify show path/to/bundle.json
  pith-verify show path/to/bundle.json --format html -o paper.html"""

_UNCONFIRMED_CODES = ("timestamp.pending", "timestamp.unconfirmed")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a file, directory or archive; - is stdin")
    help_text = "the expected paper: a Pith Number or prefix, arXiv id, DOI or URL"
    add("--expect", metavar="ID", help=help_text)
    add_block_headers_option(parser)
    group = parser.add_argument_group("policy (by default, only `verified` passes)")
    add_policy_options(group)
    add_list_option(group, "--allow-unsigned", "KIND", "let unsigned documents of this kind pass")
    add_output_options(parser.add_argument_group("output"), "show")
    add_key_options(parser)


def run(args: argparse.Namespace) -> int:
    """Show the inputs of `args` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.core.policy import Policy
    from verifier.corpus.contents import audit_with_content
    from verifier.documents.audit import make_settings
    from verifier.inputs.items import SkippedFileCounter
    from verifier.inputs.path_lists import InputPaths
    from verifier.inputs.reader import read_inputs
    from verifier.inputs.selection import Selection
    from verifier.render.run import RunOptions
    from verifier.render.show import ShowRun
    from verifier.render.view import build_view

    settings = make_settings(load_keyring(args), args.expect, block_headers=args.block_headers)
    make_policy = partial(
        Policy, strict=args.strict, allow_unsigned=args.allow_unsigned, warn_on=args.warn_on
    )
    policy = make_policy(fail_on=args.fail_on)
    reject_repeated_stdin(args.inputs)
    validate_output_paths([args.output], [*args.inputs, *args.key_file, args.block_headers or ""])
    paths = InputPaths(args.inputs, [])
    option_paths = [path for path in (args.output, args.block_headers, *args.key_file) if path]
    items = read_inputs(paths, Selection((), (), option_paths))
    counter = SkippedFileCounter()
    results = counter.filter_skipped(audit_with_content(items, settings))
    views, has_document = [], False
    for result in results:
        has_document |= result.report.kind != "timestamp"
        if not has_document:
            # Proofs follow all documents, so this run checks no signature and names no paper.
            if settings.expect:
                raise UsageError("--expect needs a document, but the inputs are only .ots files")
            policy = make_policy(fail_on=[*args.fail_on, *_UNCONFIRMED_CODES])
        views.append(build_view(result, policy.stops(result.report)))
    if paths.missing:
        raise UsageError(f"{paths.missing[0]}: no such file or directory")
    if not views:
        skipped = counter.format_skipped()
        raise UsageError(f"nothing to show: the inputs contain no document{skipped}")
    show_run = ShowRun(views, RunOptions(policy, settings), counter.skipped)
    outputs = resolve_outputs(args.format, args.output)
    write_reports(show_run, outputs, lambda format_name: load_writer("show", format_name))
    return EXIT_PASSED if show_run.passed else EXIT_NOT_PASSED
