"""`pith-verify compare`."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from verifier.cli.options import (
    add_key_options,
    add_output_options,
    add_policy_options,
    add_selection_options,
    load_keyring,
    reject_repeated_stdin,
)
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED, print_note
from verifier.common.errors import UsageError
from verifier.common.text import format_count
from verifier.corpus.output_paths import validate_output_paths
from verifier.render import load_writer
from verifier.render.output import open_output, resolve_outputs, write_reports

if TYPE_CHECKING:
    from verifier.core.keys import Keyring
    from verifier.core.parser import JsonObject
    from verifier.core.policy import Policy
    from verifier.history.results import Comparison, FolderComparison
    from verifier.render.html.listing import Listing

EXAMPLES = """\
  pith-verify compare path/to/old.json path/to/new.json --key-file path/to/key.pub
  pith-verify compare path/to/old-downloads path/to/downloads --format json --proof proof.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("first", metavar="A", help="the earlier download: a file, directory or archive")
    add("second", metavar="B", help="the later download")
    add_output_options(parser, "compare")
    add("--proof", metavar="FILE", help="if events conflict, write an equivocation proof to FILE")
    add_policy_options(parser.add_argument_group("policy (for the faults, and the documents of B)"))
    add_selection_options(parser.add_argument_group("for directories"))
    add_key_options(parser)


def run(args: argparse.Namespace) -> int:
    """Compare the inputs of `args`; return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.core.policy import Policy
    from verifier.corpus.copies import is_directory_comparison, read_copy
    from verifier.render.run import ComparisonRun

    keyring = load_keyring(args)
    policy = Policy(strict=args.strict, fail_on=args.fail_on, warn_on=args.warn_on)
    paths = [args.first, args.second]
    reject_repeated_stdin(paths)
    if args.proof == "-":
        raise UsageError("--proof needs a file")
    validate_output_paths([args.output], [*paths, *args.key_file], args.proof)
    result: Comparison | FolderComparison
    listing = None
    if is_directory_comparison(*paths):
        result, listing = _compare_directories(args, keyring, policy)
        proofs = result.proofs
    else:
        from verifier.history.compare import compare_copies

        first, second = (read_copy(path, keyring) for path in paths)
        result = compare_copies(first, second, keyring, policy)
        proofs = [result.proof] if result.proof else []
    if args.proof:
        _write_proofs(args.proof, proofs)
    outputs = resolve_outputs(args.format, args.output)
    comparison = ComparisonRun(result, keyring, listing)
    write_reports(comparison, outputs, lambda name: load_writer("compare", name))
    if proofs and not args.proof:
        print_note("signed events are in conflict; --proof FILE writes a verifiable proof")
    return EXIT_PASSED if result else EXIT_NOT_PASSED


def _compare_directories(
    args: argparse.Namespace, keyring: Keyring, policy: Policy
) -> tuple[FolderComparison, Listing | None]:
    """Return the comparison and, for an HTML report, the listing of its inputs."""
    from verifier.cli.progress import show_progress
    from verifier.corpus.compare import compare_downloads

    compare = partial(
        compare_downloads,
        (args.first, args.second),
        keyring,
        args.jobs,
        policy=policy,
        include=args.include,
        exclude=args.exclude,
        own_files=[*args.key_file, *filter(None, (args.output, args.proof))],
    )
    if args.format != "html":
        return compare(show_progress), None
    from verifier.render.html.listing import Listing

    listing = Listing()
    return compare(lambda results: show_progress(listing.track_inputs(results))), listing


def _write_proofs(path: str, proofs: list[JsonObject]) -> None:
    """Write `proofs` to `path` as JSON Lines, which for a single proof is also JSON."""
    from verifier.render.json import format_json

    if not proofs:
        print_note(f"{path} was not written: no trusted key's signed events are in conflict")
        return
    with open_output(path) as stream:
        stream.writelines(f"{format_json(proof, sort=True)}\n" for proof in proofs)
    print_note(f"{format_count(len(proofs), 'equivocation proof')} written to {path}")
