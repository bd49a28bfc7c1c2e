"""Coverage-guided fuzzing of the project's own parsers.

    pip install atheris
    python -m tools.fuzz_parsers TARGET WORK_DIRECTORY -max_total_time=600 -seed=1

Options after the directory go to libFuzzer. A failure is an exception that the parser does not
document, or a violated assertion of `tools/fuzz_oracles.py`. The first failure stops the run and
saves the input as WORK_DIRECTORY/crash-*. To reproduce it, call
`fuzz_target(TARGETS[target], crash_bytes)` of `tools/fuzz_targets.py`.
"""

import re
import sys
from functools import partial

import atheris

from tools.fuzz_engine import run_fuzzer

MAX_INPUT_BYTES = 16_384
# Unusual digits, letters, spaces and line breaks, then escapes and values.
SPECIAL_TOKENS = [
    *(character.encode() for character in "\xb2\u0663\u0130\u212a\xa0\x1c\x85\u2028\ufeff\r\0"),
    *(rb"\ud800", rb"\u0000", b"%00", b"%0A", b"null", b"[]", b"{}", b"1e999", b"9" * 40, b"../"),
]


def main():
    """Fuzz the target named on the command line. libFuzzer exits the process."""
    # The block includes the run, because the readers import some of their modules lazily.
    with atheris.instrument_imports(include=["verifier"]):
        from tools.fuzz_targets import TARGETS, fuzz_target, list_seeds

        if len(sys.argv) < 3 or sys.argv[1] not in TARGETS or sys.argv[2].startswith("-"):
            sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
        parsers = TARGETS[sys.argv[1]]
        seeds = list_seeds(parsers)
        # Regular expressions give no coverage feedback, so the words that they match are supplied.
        words = sorted(set(re.findall(rb"[A-Za-z_]{3,30}", b" ".join(seeds))))
        run_fuzzer(
            sys.argv[2:],
            seeds,
            partial(fuzz_target, parsers),
            max_input_bytes=MAX_INPUT_BYTES,
            tokens=SPECIAL_TOKENS + words,
        )


if __name__ == "__main__":
    main()
