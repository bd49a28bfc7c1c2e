"""A progress bar for long runs, on a terminal only."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from time import monotonic

from verifier.documents.result import AuditResult
from verifier.inputs.selection import is_named_as_input

_DISPLAY_DELAY_SECONDS = 0.5


def show_progress(
    results: Iterator[AuditResult], inputs: Sequence[str] = ()
) -> Iterator[AuditResult]:
    """Yield `results`, and show their count and rate; also a bar once `inputs` are counted."""
    if not sys.stderr.isatty():
        yield from results
        return
    deadline, result_count = monotonic() + _DISPLAY_DELAY_SECONDS, 0
    for result in results:
        yield result
        result_count += 1
        if monotonic() > deadline:
            break
    else:
        return
    from threading import Thread

    from tqdm import tqdm

    shares_terminal = sys.stdout.isatty()
    with tqdm(desc="Checking", unit=" documents", initial=result_count, leave=False) as bar:
        Thread(target=lambda: setattr(bar, "total", _estimate_total(inputs)), daemon=True).start()
        for result in results:
            if shares_terminal and (result.report.findings or not result.report.passed):
                bar.clear()
            yield result
            bar.update()


def _estimate_total(inputs: Sequence[str]) -> int | None:
    """Return the estimated document count of `inputs`, or None if one is a stream or archive."""
    if not all(os.path.isdir(path) or path.endswith(".json") for path in inputs):
        return None
    file_names = (name for path in inputs for _, _, names in os.walk(path) for name in names)
    return sum(map(is_named_as_input, chain(inputs, file_names))) or None
