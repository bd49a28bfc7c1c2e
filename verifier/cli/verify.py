"""`pith-verify verify`."""

import argparse
import sys
from functools import partial

from verifier.cli.options import (
    add_block_headers_option,
    add_key_options,
    add_list_option,
    add_output_options,
    add_policy_options,
    add_repeatable_option,
    add_selection_options,
    load_keyring,
    reject_repeated_stdin,
)
from verifier.cli.status import (
    EXIT_NOT_PASSED,
    EXIT_PASSED,
    EXIT_UNFINISHED,
    print_error,
    print_note,
)
from verifier.common.errors import UsageError
from verifier.common.text import escape_path
from verifier.corpus.output_paths import validate_output_paths
from verifier.render import get_formats
from verifier.render.output import Output, resolve_outputs, stream_reports

EXAMPLES = """\
  pith-verify verify path/to/bundle.json --expect arXiv:2506.17974
  pith-verify verify path/to/downloads --fail-on integrity.critical --report sarif=pith.sarif"""

_MAX_MISSING_PATHS_SHOWN = 10
_FORMATS_WITH_PAPER_SUMMARY = ("text", "github", "json", "jsonl", "sarif")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a file, directory or archive; - is stdin")
    group = parser.add_argument_group("inputs")
    add_repeatable_option(group, "--files-from", "FILE", "input paths, one per line; - is stdin")
    add_selection_options(group)

    group = parser.add_argument_group("additional checks")
    add = group.add_argument
    help_text = "the expected paper: a Pith Number or prefix, arXiv id, DOI or URL"
    add("--expect", action="append", default=[], metavar="ID", help=help_text)
    add_repeatable_option(
        group, "--arxiv-metadata", "FILE", "compare records with arXiv's metadata"
    )
    help_text = "stop deletions and rollbacks since a directory, an archive or git:REVISION"
    add("--baseline", metavar="OLD", help=help_text)
    add("--store", metavar="FILE", help="compare with the earlier runs in FILE; record this one")
    add("--reverify", action="store_true", help="use none of the store's cached results")
    add_repeatable_option(group, "--allow-missing", "ID", "accept the deletion of this paper")
    add_repeatable_option(group, "--papers", "FILE", "require a verified document per listed paper")
    add_block_headers_option(group)
    add("--cross-check", action="store_true", help="repeat the checks with the reference libraries")

    group = parser.add_argument_group("policy (by default, only `verified` passes)")
    add_policy_options(group)
    unsigned_kinds = "state, record, integrity, manifest, citations, graph"
    add_list_option(group, "--allow-unsigned", "KIND", f"allow unsigned: {unsigned_kinds}")
    add_list_option(group, "--kind", "KIND", "stop any other kind: bundle, proof, or one above")

    group = parser.add_argument_group("output")
    add_output_options(group, "verify")
    add = group.add_argument
    add(
        "--report",
        action="append",
        type=_parse_report_option,
        default=[],
        metavar="F=FILE",
        help="also write the format F to FILE (repeatable)",
    )
    add("--list-skipped", action="store_true", help="list the files that were skipped")
    add_key_options(parser)


def _parse_report_option(text: str) -> Output:
    format_name, _, path = text.partition("=")
    formats = get_formats("verify")
    if format_name not in formats or path in ("", "-"):
        raise argparse.ArgumentTypeError(f"expected FORMAT=FILE, with one of {', '.join(formats)}")
    return format_name, path


def _suggest_fetch(path: str) -> str | None:
    """Return a hint if the absent input `path` is a paper's identifier or URL, else None."""
    from verifier.core.identifiers import parse_identifier
    from verifier.core.number import SUFFIX_LENGTH

    try:
        paper = parse_identifier(path)
    except UsageError:
        return None
    # A misspelled directory of eight letters is also the prefix of a number.
    if paper.prefix and len(paper.prefix) < SUFFIX_LENGTH:
        return None
    return f"verify reads only files; to download this paper, run: pith-verify fetch {paper} -o DIR"


def run(args: argparse.Namespace) -> int:
    """Verify the inputs of `args` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.cli.progress import show_progress
    from verifier.core.identifiers import parse_identifier
    from verifier.core.policy import Policy
    from verifier.corpus.verify_run import VerifyRequest, open_verify_run
    from verifier.documents.audit import make_settings
    from verifier.inputs.path_lists import InputPaths
    from verifier.inputs.selection import Selection
    from verifier.render.run import RunOptions

    if len(args.expect) > 1:
        raise UsageError("--expect names one paper, and was given more than once")
    if args.reverify and args.store is None:
        raise UsageError("--reverify needs --store")
    expect = next(iter(args.expect), None)
    settings = make_settings(load_keyring(args), expect, args.cross_check, args.block_headers)
    policy = Policy(
        strict=args.strict,
        allow_unsigned=args.allow_unsigned,
        fail_on=args.fail_on,
        warn_on=args.warn_on,
        kinds=args.kind,
    )
    allowed_missing = [*map(parse_identifier, args.allow_missing)]
    reject_repeated_stdin([*args.inputs, *args.files_from, *args.arxiv_metadata, *args.papers])
    paper_check = None
    if args.papers:
        from verifier.corpus.paper_check import PaperCheck
        from verifier.inputs.paper_lists import read_paper_lists

        paper_check = PaperCheck(read_paper_lists(args.papers), policy)
    paths = InputPaths(args.inputs, args.files_from)
    outputs = [*resolve_outputs(args.format, args.output), *args.report]
    output_paths = [path for _, path in outputs if path]
    option_paths = [*args.key_file, *args.files_from, *args.arxiv_metadata, *args.papers]
    option_paths += filter(None, [args.block_headers])
    if args.store is not None:
        from verifier.store.database import list_store_files

        option_paths += list_store_files(args.store, outputs=output_paths)
    validate_output_paths(output_paths, [*args.inputs, *option_paths, args.baseline or ""])

    formats = {format_name for format_name, _ in outputs}
    # Text shows no input hash, and only HTML shows a document's content.
    settings = settings._replace(
        hash_inputs=formats != {"text"}, keep_first_content="html" in formats
    )
    options = RunOptions(
        policy,
        settings,
        args.list_skipped,
        include=[*map(escape_path, args.include)],
        exclude=[*map(escape_path, args.exclude)],
        arxiv_metadata=next(map(escape_path, args.arxiv_metadata), None),
        arxiv_metadata_files=[*map(escape_path, args.arxiv_metadata)],
        allow_missing=[*map(str, allowed_missing)],
        block_headers=args.block_headers and escape_path(args.block_headers),
        papers=[*map(escape_path, args.papers)],
        paper_check=paper_check,
    )
    request = VerifyRequest(
        paths=paths,
        roots=args.inputs,
        has_path_lists=bool(args.files_from),
        selection=Selection(args.include, args.exclude, output_paths + option_paths),
        settings=settings,
        policy=policy,
        jobs=args.jobs,
        arxiv_metadata=args.arxiv_metadata,
        baseline=args.baseline,
        store=args.store,
        reverify=args.reverify,
        allowed_missing=allowed_missing,
    )
    with open_verify_run(request) as (results, baseline, store, run_id):
        if baseline and (warning := baseline.format_warning()):
            print_note(warning)
        entries = paper_check.check_results(results) if paper_check else results
        track_progress = partial(show_progress, inputs=args.inputs)
        options = options._replace(baseline=baseline)
        summary = stream_reports(entries, options, outputs, track_progress)
        if paper_check and formats.isdisjoint(_FORMATS_WITH_PAPER_SUMMARY):
            from verifier.render.papers import describe_ignored_entries

            for line in describe_ignored_entries(paper_check.ignored):
                print(line, file=sys.stderr)
        if store is not None:
            from verifier.cli.store import print_digest

            print_digest(store, run_id, use_stdout=("text", None) in outputs)
    for path in paths.missing[:_MAX_MISSING_PATHS_SHOWN]:
        print_error(f"{path}: no such file or directory", _suggest_fetch(path))
    return EXIT_UNFINISHED if paths.missing else EXIT_PASSED if summary.passed else EXIT_NOT_PASSED
