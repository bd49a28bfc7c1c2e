"""`pith-verify canonicalize`."""

import argparse
import re
import sys
from typing import Any

from verifier.cli.options import read_document
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED, print_error
from verifier.common.errors import InputError, UsageError

EXAMPLES = """\
  pith-verify canonicalize path/to/bundle.json --pointer /canonical_record --sha256
  echo '{"b": 1.0, "a": 1e-7}' | pith-verify canonicalize - --form jcs"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("file", metavar="FILE", help="a JSON text, or - for standard input")
    forms = ("pith", "pith-ascii", "jcs")
    parser.add_argument("--form", choices=forms, default="pith", help="default: pith")
    parser.add_argument("--pointer", default="", metavar="P", help="JSON Pointer to a value")
    parser.add_argument("--sha256", action="store_true", help="print only the SHA-256 digest")


def run(args: argparse.Namespace) -> int:
    """Canonicalize `args.file`; return the exit status. Raises `UsageError` or `OSError`."""
    from hashlib import sha256

    from verifier.core.backends import parse_json
    from verifier.core.canonical import encode_canonical
    from verifier.core.parser import ParsedJson

    try:
        value, encode = parse_json(read_document(args.file))
        selected = ParsedJson(_resolve_pointer(value, args.pointer), encode)
        canonical = encode_canonical(selected, args.form)
    except InputError as error:
        print_error(f"{args.file}: {error} [{error.finding.code}]")
        return EXIT_NOT_PASSED
    if args.sha256:
        print(sha256(canonical).hexdigest())
    else:
        sys.stdout.buffer.write(canonical)
    return EXIT_PASSED


def _resolve_pointer(value: Any, pointer: str) -> Any:
    if not re.fullmatch("(/([^/~]|~[01])*)*", pointer):
        raise UsageError(f"{pointer!r} is not a JSON Pointer, such as /events/0/payload")
    for token in pointer.split("/")[1:]:
        name = token.replace("~1", "/").replace("~0", "~")
        is_index = isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,9}", token)
        if is_index and int(token) < len(value):
            value = value[int(token)]
        elif isinstance(value, dict) and name in value:
            value = value[name]
        else:
            raise UsageError(f"the document has no value at {pointer}: there is no {name!r}")
    return value
