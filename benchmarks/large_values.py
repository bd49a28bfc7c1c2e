"""Peak memory and CPU time with a large value at each member of each kind of document.

`python -m benchmarks.large_values` runs one process at a time, under a 2 GiB address-space cap.
It prints each run that exceeds a goal, then the maxima, and exits with 1 if any did. Linux only.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import documents
from benchmarks.inputs import encode_document
from benchmarks.timing import COMMAND, print_table
from verifier.common.limits import (
    MAX_CONTAINERS,
    MAX_DOCUMENT_BYTES,
    MAX_EVENTS,
    MAX_OBJECT_MEMBERS,
    MAX_VALUES,
)
from verifier.common.text import build_pointer
from verifier.testing import to_bytes

ADDRESS_SPACE_BYTES = 2 << 30
MAX_CPU_SECONDS = 10
PLACEHOLDER = "large value"
ASTRAL = "\U0001f600"
KINDS = {
    "bundle": documents.make_bundle,
    "state": documents.make_state,
    "record": documents.make_record,
    "integrity": documents.make_integrity_report,
    "manifest": documents.make_manifest,
    "proof": documents.make_proof,
}
COMMANDS = {
    "verify": ("verify", "{large}", "{trust}"),
    "verify --format json": ("verify", "{large}", "--format", "json", "{trust}"),
    "verify --format html": ("verify", "{large}", "--format", "html", "{trust}"),
    "verify --cross-check": ("verify", "{large}", "--cross-check", "{trust}"),
    "replay": ("replay", "{large}", "{trust}"),
    "compare": ("compare", "{original}", "{large}", "--format", "json", "{trust}"),
    "canonicalize": ("canonicalize", "{large}", "--sha256"),
}
# A child inherits its parent's peak RSS, so a small intermediate process starts the command.
LAUNCHER = f"""
import os, resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_AS, ({ADDRESS_SPACE_BYTES},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({3 * MAX_CPU_SECONDS},) * 2)
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print([os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime])
"""


class Measurement(NamedTuple):
    """One run. `memory_ratio` is the peak RSS over 20 times the input size plus 100 MB."""

    has_crashed: bool
    peak_bytes: int
    memory_ratio: float
    cpu_seconds: float

    @property
    def meets_goals(self):
        """Whether the run ended normally, within its memory and time."""
        is_within_budget = self.memory_ratio < 1 and self.cpu_seconds < MAX_CPU_SECONDS
        return is_within_budget and not self.has_crashed


def repeat_item(item, count):
    """Return the text of an array that contains the JSON text `item` `count` times."""
    return f"[{','.join([item] * count)}]"


def build_shapes(scale):
    """Return a function for each shape of large value, at `scale` times what the limits allow.

    Each takes the member's original value and returns JSON text.
    """
    size, values, containers = (
        int((limit - margin) * scale)
        for limit, margin in (
            (MAX_DOCUMENT_BYTES, 50_000),
            (MAX_VALUES, 999),
            (MAX_CONTAINERS, 999),
        )
    )

    def repeat_original(original):
        item = original[-1] if isinstance(original, list) and original else original
        text = json.dumps(item, separators=(",", ":"))
        container_count = text.count("{") + text.count("[")
        count = min(
            size // (len(text) + 1),
            values // (text.count(",") + container_count + 1),
            containers // container_count if container_count else values,
        )
        return repeat_item(text, count)

    def add_members(original):
        member_count = int((MAX_OBJECT_MEMBERS - 99) * scale)
        members = ",".join(f'"{index:x}":0' for index in range(member_count))
        is_object = isinstance(original, dict) and original
        return f"{{{members},{json.dumps(original)[1:]}" if is_object else f"{{{members}}}"

    return {
        "integers": lambda _: json.dumps(list(range(values)), separators=(",", ":")),
        "floats": lambda _: repeat_item("0.5", values),
        "zeros": lambda _: repeat_item("0", int(MAX_EVENTS * scale)),
        "empty objects": lambda _: repeat_item("{}", containers),
        "nested arrays": lambda _: repeat_item("[" * 180 + "]" * 180, containers // 180),
        "nested objects": lambda _: repeat_item('{"":' * 180 + "0" + "}" * 180, containers // 180),
        "long integers": lambda _: repeat_item("9" * 4300, int(1000 * scale)),
        "wide string": lambda _: f'"{"a" * size}{ASTRAL}"',
        "words": lambda _: f'"{"ab " * (size // 3)}"',
        "escapes": lambda _: '"' + "\x7f" * size + '"',
        "more members": add_members,
        "repeated item": repeat_original,
        "too many values": lambda _: repeat_item("{}", size // 3),
    }


def iterate_paths(value, path=()):
    """Yield the path of each member of `value`, at every depth, and of each array's last two."""
    if isinstance(value, dict):
        steps = list(value)
    else:
        steps = list(range(len(value)))[-2:] if isinstance(value, list) else []
    for step in steps:
        yield (*path, step)
        yield from iterate_paths(value[step], (*path, step))


def replace_member(raw, path, build_value):
    """Return the document `raw` with the text `build_value(original)` at `path`."""
    document = parent = json.loads(raw)
    for step in path[:-1]:
        parent = parent[step]
    original, parent[path[-1]] = parent[path[-1]], PLACEHOLDER
    return to_bytes(document).replace(to_bytes(PLACEHOLDER), build_value(original).encode())


def build_original(kind):
    """Return the bytes of an ordinary document of `kind`."""
    return encode_document(KINDS[kind], (), 0)


def measure_command(command, original, large):
    """Run the entry `command` of `COMMANDS` on the documents `original` and `large`."""
    with tempfile.TemporaryDirectory() as directory:
        paths = {"original": Path(directory, "a.json"), "large": Path(directory, "b.json")}
        paths["original"].write_bytes(original)
        paths["large"].write_bytes(large)
        trust = "=".join(documents.KEY_OPTIONS)
        arguments = [argument.format(trust=trust, **paths) for argument in COMMANDS[command]]
        launch = [sys.executable, "-S", "-c", LAUNCHER, COMMAND, *arguments]
        result = subprocess.run(launch, capture_output=True, check=True)
    status, peak_bytes, cpu_seconds = json.loads(result.stdout)
    has_crashed = status not in (0, 1) or b"Traceback" in result.stderr
    return Measurement(has_crashed, peak_bytes, peak_bytes / (20 * len(large) + 1e8), cpu_seconds)


def select_cases(options):
    """Return a seeded sample of (kind, path, shape, command) that match the `options`."""
    cases = [
        (kind, path, shape, command)
        for kind in KINDS
        for path in iterate_paths(json.loads(build_original(kind)))
        for shape, command in product(build_shapes(1), COMMANDS)
        if kind == "bundle" or command not in ("replay", "compare")
        if options.only.search(describe_case(kind, path, shape, command))
    ]
    return random.Random(options.seed).sample(cases, min(options.runs or len(cases), len(cases)))


def describe_case(kind, path, shape, command):
    """Return the name of a case, which `--only` is matched against."""
    return f"{kind}:{build_pointer(path)}:{shape}:{command}"


def main():
    """Run the selected cases, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100, help="sample size; 0 runs every case")
    parser.add_argument("--seed", type=int, default=0, help="seed of the sample")
    parser.add_argument("--scale", type=float, default=1, help="fraction of the limits to use")
    parser.add_argument("--only", type=re.compile, default="", help="regex on the case name")
    options = parser.parse_args()
    shapes, by_command = build_shapes(options.scale), {}
    with suppress(KeyboardInterrupt):  # An interrupted run still prints its table.
        for kind, path, shape, command in select_cases(options):
            original = build_original(kind)
            result = measure_command(
                command, original, replace_member(original, path, shapes[shape])
            )
            by_command.setdefault(command, []).append(result)
            if not result.meets_goals:
                print(describe_case(kind, path, shape, command), result, flush=True)
    rows = [
        (
            f"`{command}`",
            str(len(results)),
            str(sum(not result.meets_goals for result in results)),
            f"{max(result.peak_bytes for result in results) / 1e6:,.0f}",
            f"{max(result.memory_ratio for result in results):.0%}",
            f"{max(result.cpu_seconds for result in results):.1f}",
        )
        for command, results in sorted(by_command.items())
    ]
    print_table(
        "Large values", ("Command", "Runs", "Misses", "Peak MB", "Of the goal", "CPU s"), rows
    )
    return int(not all(result.meets_goals for runs in by_command.values() for result in runs))


if __name__ == "__main__":
    sys.exit(main())
