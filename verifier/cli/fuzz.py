"""`pith-verify fuzz`: differential testing of an external canonicalizer."""

import argparse
from collections.abc import Iterable
from contextlib import suppress

from verifier.cli.options import parse_positive_integer
from verifier.cli.status import EXIT_NOT_PASSED, EXIT_PASSED
from verifier.core.canonical import FORMS
from verifier.corpus.output_paths import validate_output_paths

EXAMPLES = """\
  pith-verify fuzz --cases 5 -- pith-verify canonicalize -
  pith-verify fuzz --form jcs --seed 7 --cases 5 -- pith-verify canonicalize - --form jcs"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `fuzz` to `parser`."""
    parser.usage = "%(prog)s [OPTION...] -- COMMAND..."
    add = parser.add_argument
    add(
        "command",
        nargs="+",
        metavar="COMMAND",
        help="reads one JSON text from standard input and writes its canonical bytes without a "
        "trailing newline, or rejects it with a nonzero exit status",
    )
    add("--form", choices=FORMS, default="pith", help="canonical form (default: pith)")
    add("--seed", type=int, metavar="N", help="seed of the generated inputs (default: random)")
    add(
        "--cases",
        type=_parse_case_count,
        default=150,
        metavar="N",
        help="number of generated inputs, run after the fixed cases (default: %(default)s)",
    )
    add(
        "--lines",
        action="store_true",
        help="use one process, with one input and output per line; an empty line is a rejection",
    )
    add("--refusals", action="store_true", help="also require that invalid input is rejected")
    add(
        "--timeout",
        type=_parse_timeout,
        default=10,
        metavar="SECONDS",
        help="timeout for each response (default: %(default)s)",
    )
    add("--format", choices=("text", "json"), default="text", help="default: text")
    add("--save", metavar="FILE", help="write the input of the first difference to FILE")


def run(args: argparse.Namespace) -> int:
    """Fuzz `args.command`, print the report in `args.format`, and return the exit status.

    Raises `UsageError` if the command cannot be started or `args.save` is one of its arguments.
    """
    from random import randrange

    from verifier.common.files import open_atomic_write
    from verifier.render.json import format_json
    from verifier.testing.fuzzing import cases, formatting, runner, target

    validate_output_paths([args.save], args.command)
    seed = randrange(1_000_000) if args.seed is None else args.seed
    command = target.TargetCommand(args.command, line_mode=args.lines, timeout=args.timeout)
    fuzzer, differences = runner.FuzzRunner(command, args.form), []
    generated = _show_progress(cases.generate_cases(seed, args.cases), args.cases)
    for difference in fuzzer.find_differences(generated, strict=args.refusals):
        differences.append(difference)
        if args.format == "text":
            print(formatting.format_difference(difference, command), end="\n\n", flush=True)
    summary = formatting.FuzzSummary(args.form, seed, args.refusals, fuzzer.case_count, differences)
    if args.format == "json":
        print(format_json(formatting.serialize_summary(summary, command), indent=True))
    else:
        print(formatting.format_summary(summary))
    if differences and args.save:
        with open_atomic_write(args.save) as stream:
            stream.write(differences[0].text)
    return EXIT_NOT_PASSED if differences else EXIT_PASSED


def _show_progress(cases: Iterable[bytes], total: int) -> Iterable[bytes]:
    from tqdm import tqdm

    # `disable=None` shows the bar on a terminal only.
    yield from tqdm(cases, total=total, unit=" cases", leave=False, delay=0.5, disable=None)


def _parse_case_count(text: str) -> int:
    return 0 if text == "0" else parse_positive_integer(text)


def _parse_timeout(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 86_400:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds in (0, 86400]")
