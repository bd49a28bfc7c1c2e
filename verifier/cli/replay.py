"""`pith-verify replay`."""

import argparse

from verifier.cli.options import add_key_options, load_keyring
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED, print_error, print_note
from verifier.render.output import open_output

EXAMPLES = """\
  pith-verify replay path/to/bundle.json
  pith-verify replay path/to/old.json path/to/new.json --key-file path/to/key.pub"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "bundles", nargs="+", metavar="BUNDLE", help="copies of one record; - is standard input"
    )
    add_key_options(parser)


def run(args: argparse.Namespace) -> int:
    """Replay `args.bundles` and return the exit status. Raises `UsageError` or `OSError`."""
    from verifier.core.report import VerificationError
    from verifier.corpus.copies import read_copies
    from verifier.history.replay import replay_copies
    from verifier.render.json import format_json

    keyring = load_keyring(args)
    copies = [copy for path in dict.fromkeys(args.bundles) for copy in read_copies(path, keyring)]
    try:
        replay = replay_copies(copies)
    except VerificationError as error:
        print_error(f"{error.report.name} cannot be replayed: {error}")
        return EXIT_NOT_PASSED
    with open_output(None) as stream:
        print(format_json(replay.state, indent=True, sort=True), file=stream)
    for report in replay.reports:
        if report.verdict != "verified":
            message = f"{report.name} is not verified: {VerificationError(report)}"
            hint = "the state is built from the valid events only; see its invalid_events"
            print_error(message, hint if replay.invalid_events else None)
    if any(group["conflict"] for group in replay.equivocations):
        print_note("signed events are in conflict; see the state's equivocations, or run compare")
    return EXIT_PASSED if replay else EXIT_NOT_PASSED
