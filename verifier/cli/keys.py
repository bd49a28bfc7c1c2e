"""`pith-verify keys`."""

import argparse

from verifier.cli.options import add_key_options, load_keyring
from verifier.cli.status import EXIT_PASSED
from verifier.common.text import escape_control_characters

EXAMPLES = """\
  pith-verify keys
  pith-verify keys --key pith-v1-2026-05 --format json"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    add_key_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the keys that `args` trusts and return the exit status. Raises `UsageError`."""
    from verifier.core.keys import PITH_KEY
    from verifier.render.json import format_json

    keys = list(load_keyring(args))
    if args.format == "json":
        entries = [key.to_dict() | {"built_in": key.raw == PITH_KEY.raw} for key in keys]
        print(format_json(entries, indent=True))
        return EXIT_PASSED
    for key in keys:
        origin = "Pith's key, built in" if key.raw == PITH_KEY.raw else "user-supplied"
        print(f"{escape_control_characters(key.key_id or 'unnamed key')} ({origin})")
        print(f"  fingerprint  {key.fingerprint}")
        print(f"  hex          {key.spellings['public_key_hex']}")
        print(f"  base64       {key.spellings['public_key_b64']}")
        if key.rotates_at:
            print(f"  rotates at   {escape_control_characters(key.rotates_at)}")
    return EXIT_PASSED
