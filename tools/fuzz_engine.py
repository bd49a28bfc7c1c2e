"""Start libFuzzer through atheris, for `fuzz_audit` and `fuzz_parsers`."""

import atexit
import signal
import sys
from pathlib import Path

import atheris


def run_fuzzer(arguments, seeds, fuzz_input, *, max_input_bytes, tokens=(), **setup_options):
    """Call `fuzz_input` on mutations of `seeds`, of up to `max_input_bytes`, and exit the process.

    `arguments` are the work directory, which gets the corpus and any failing input, and then
    libFuzzer's options. Mutations may insert `tokens`. `setup_options` go to `atheris.Setup`.
    """
    directory, *options = arguments
    corpus = Path(directory, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    for index, raw in enumerate(seeds):
        (corpus / f"seed-{index}").write_bytes(raw)
    defaults = [f"-artifact_prefix={directory}/", f"-max_len={max_input_bytes}", "-timeout=30"]
    if tokens:
        dictionary = Path(directory, "dictionary")
        entries = ("".join(f"\\x{byte:02x}" for byte in token) for token in tokens)
        dictionary.write_text("".join(f'"{entry}"\n' for entry in entries))
        defaults.append(f"-dict={dictionary}")
    # Python's shutdown removes the handler of the timeout's alarm, which would then kill the
    # process before libFuzzer saves a failing input.
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
    atheris.Setup([sys.argv[0], str(corpus), *defaults, *options], fuzz_input, **setup_options)
    atheris.Fuzz()
