"""`pith-verify fetch`."""

import argparse
import gc
import sys
from typing import TYPE_CHECKING, NoReturn

from verifier.cli.options import (
    add_key_options,
    add_policy_options,
    add_repeatable_option,
    load_keyring,
    parse_positive_integer,
    read_document,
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
from verifier.mirror.limits import DEFAULT_CONNECTION_COUNT, DEFAULT_TIMEOUT_SECONDS

if TYPE_CHECKING:
    from verifier.mirror.fetch import FetchSettings
    from verifier.mirror.mirrors import Mirror
    from verifier.mirror.resolution import Paper
    from verifier.mirror.results import FetchRun

EXAMPLES = """\
  pith-verify fetch arXiv:2506.17974 -o mirror
  pith-verify fetch --papers path/to/refs.bib -o mirror --store audit.db
  pith-verify fetch 7LQATNQSOGIITAWVUC7DDWU7ZH --manifest path/to/pith-mirrors.json -o mirror"""

_PROGRESS_DELAY_SECONDS = 0.5
_MAX_GC_THRESHOLD = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `fetch` to `parser`, and redact credentials in its errors."""
    add = parser.add_argument
    add("names", nargs="*", metavar="PAPER", help="an arXiv id, DOI or URL, or a full Pith Number")
    add_repeatable_option(parser, "--papers", "FILE", "a plain list, BibTeX or CSV file of papers")
    add("-o", "--output", required=True, metavar="DIR", help="save as DIR/pith/NUMBER/bundle.json")
    add("--store", metavar="FILE", help="compare with and record in this audit store")
    help_text = "text or json (default: text)"
    add("--format", choices=("text", "json"), default="text", metavar="F", help=help_text)
    group = parser.add_argument_group("servers")
    add = group.add_argument
    add_repeatable_option(group, "--mirror", "URL", "base URL instead of https://pith.science")
    add_repeatable_option(group, "--manifest", "FILE", "local manifest that lists the mirrors")
    add_repeatable_option(group, "--arxiv-metadata", "FILE", "compute numbers from this metadata")
    help_text = "OAI-PMH base URL (default: arXiv's, or none with --arxiv-metadata)"
    add("--arxiv-oai-url", metavar="URL", help=help_text)
    add(
        "--connections",
        type=parse_positive_integer,
        default=DEFAULT_CONNECTION_COUNT,
        metavar="N",
        help="parallel downloads per mirror (default: %(default)s)",
    )
    add(
        "--timeout",
        type=parse_positive_integer,
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="timeout for one download attempt (default: %(default)s)",
    )
    add_policy_options(parser.add_argument_group("policy"))
    add_key_options(parser)
    report_error = parser.error

    def report_redacted_error(message: str) -> NoReturn:
        from verifier.mirror.mirrors import redact_credentials

        report_error(redact_credentials(message))

    # After a misspelled option, argparse quotes the URL that follows it.
    parser.error = report_redacted_error  # type: ignore[method-assign]


def run(args: argparse.Namespace) -> int:
    """Fetch the papers of `args` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.core.policy import Policy
    from verifier.mirror.fetch import FetchSettings, collect_papers
    from verifier.mirror.results import FetchRun

    reject_repeated_stdin([*args.papers, *args.arxiv_metadata, *args.manifest])
    # Unlike a JSON value, each HTTP response leaves reference cycles.
    gc.set_threshold(min(gc.get_threshold()[0], _MAX_GC_THRESHOLD))
    fetch_run = FetchRun()
    papers = collect_papers(args.names, args.papers, fetch_run)
    settings = FetchSettings(
        args.output,
        _load_mirrors(args),
        load_keyring(args),
        Policy(strict=args.strict, fail_on=args.fail_on, warn_on=args.warn_on),
        args.arxiv_metadata,
        args.arxiv_oai_url,
        args.connections,
        args.timeout,
        args.store,
    )
    try:
        _fetch_with_progress(papers, settings, fetch_run)
    finally:
        # Also after an interruption: the results so far are valid.
        if fetch_run.results:
            _print_results(fetch_run, settings, args.format)
    return _get_exit_status(fetch_run)


def _get_exit_status(fetch_run: FetchRun) -> int:
    """Return the exit status of `fetch_run`. A stop overrides a paper that could not be checked.

    A caller may retry or tolerate `EXIT_UNFINISHED`, so a completed run with a fault never has it.
    """
    codes = {stop.code for result in fetch_run.results for stop in result.stops}
    if fetch_run.store_conflicts or codes - {"corpus.missing-paper"}:
        return EXIT_NOT_PASSED
    return EXIT_PASSED if fetch_run.passed else EXIT_UNFINISHED


def _fetch_with_progress(papers: list[Paper], settings: FetchSettings, fetch_run: FetchRun) -> None:
    from verifier.mirror.fetch import run_fetch

    if not sys.stderr.isatty():
        run_fetch(papers, settings, fetch_run)
        return
    from tqdm import tqdm

    with tqdm(
        desc="Fetching",
        unit=" papers",
        total=len(papers),
        leave=False,
        delay=_PROGRESS_DELAY_SECONDS,
    ) as bar:
        run_fetch(
            papers, settings, fetch_run, lambda result: bar.update(result.resolved_by != "earlier")
        )


def _print_results(fetch_run: FetchRun, settings: FetchSettings, format_name: str) -> None:
    from verifier.mirror.fetch import mark_reported
    from verifier.render.fetch import write_fetch_digest, write_fetch_json

    for result in fetch_run.results:
        for message in result.errors:
            print_error(f"{result.requested}: {message}")
    write = write_fetch_json if format_name == "json" else write_fetch_digest
    write(fetch_run, settings, sys.stdout)
    sys.stdout.flush()
    mark_reported(fetch_run, settings)


def _load_mirrors(args: argparse.Namespace) -> list[Mirror]:
    from verifier.mirror.mirrors import read_manifest, select_mirrors

    manifest_mirrors = []
    for path in args.manifest:
        if "://" in path:
            raise UsageError("--manifest takes a local file, not a URL")
        mirrors, skipped_locations = read_manifest(read_document(path), path)
        manifest_mirrors += mirrors
        for location in skipped_locations:
            print_note(f"{location} is not an http or https mirror, and is skipped")
    return select_mirrors(args.mirror, manifest_mirrors)
