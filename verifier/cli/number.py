"""`pith-verify number`."""

import argparse
from contextlib import closing
from functools import partial

from verifier.cli.options import add_jobs_option, add_repeatable_option
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED, print_error
from verifier.common.errors import UsageError
from verifier.corpus.output_paths import validate_output_paths
from verifier.render.output import open_output

EXAMPLES = """\
  pith-verify number --arxiv-metadata path/to/arxiv-metadata.jsonl 2501.99999
  pith-verify number --id 2501.99999v1 --title T --abstract A --categories cs.CR \\
      --submitted-at 2025-01-02T03:04:05Z --license '' --format jsonl"""

_PAPER_OPTIONS = {
    "id": "the arXiv id with its version, such as 2506.17974v1",
    "title": "the title as arXiv stores it: ASCII, with accents in TeX",
    "abstract": "the whole abstract as arXiv stores it",
    "categories": "the primary category first, such as 'cs.LG cs.AI'",
    "submitted-at": "the time of version 1 to the second, with its zone",
    "license": "the license URL, or '' if the paper has none",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("ids", nargs="*", metavar="ARXIV_ID", help="the papers to select (default: all rows)")
    add_repeatable_option(parser, "--arxiv-metadata", "FILE", "snapshot or arXivRaw; - is stdin")
    add("--format", choices=("text", "jsonl"), default="text", help="jsonl includes the records")
    add("-o", "--output", metavar="FILE", help="write to FILE")
    add_jobs_option(parser)
    add = parser.add_argument_group(
        "single paper, instead of a snapshot (all required)"
    ).add_argument
    for name, help_text in _PAPER_OPTIONS.items():
        add(f"--{name}", dest=name, metavar="TEXT", help=help_text)


def run(args: argparse.Namespace) -> int:
    """Print the numbers that `args` requests, and return the exit status. Raises `UsageError`."""
    from verifier.corpus.numbering import NumberRequest, number_paper
    from verifier.render.numbers import format_number, write_numbers

    fields = {name: vars(args)[name] for name in _PAPER_OPTIONS if vars(args)[name] is not None}
    request = NumberRequest(args.ids)
    if args.arxiv_metadata and fields:
        raise UsageError("give either --arxiv-metadata or one paper's options, not both")
    format_line = partial(format_number, args.format)
    if args.arxiv_metadata:
        results = request.convert_files(args.arxiv_metadata, format_line, args.jobs)
    elif missing := [f"--{name}" for name in _PAPER_OPTIONS if name not in fields]:
        raise UsageError(f"give --arxiv-metadata FILE, or for one paper also {', '.join(missing)}")
    else:
        results = (
            format_line(numbered)
            for numbered in [number_paper(fields)]
            if request.resolve_source(numbered.source)
        )
    validate_output_paths([args.output], args.arxiv_metadata)
    with closing(results), open_output(args.output) as output:
        invalid_count = write_numbers(results, output, print_error)
    for identifier, reason in request.unresolved.items():
        print_error(f"no number for {identifier}: {reason}")
    return EXIT_NOT_PASSED if invalid_count or request.unresolved else EXIT_PASSED
