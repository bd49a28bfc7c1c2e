"""`python -m benchmarks.store [layouts] [scale]`: the time, memory and disk space of a store."""

import os
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks import documents, inputs
from benchmarks.__main__ import make_baseline_job
from benchmarks.timing import COMMAND, ROUNDS, Job, measure_min_seconds, print_table

COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 20_000))
SCALE_FACTOR = 10
# Not `inputs.CACHE_DIRECTORY`, which may be in tmpfs.
STORE_DIRECTORY = documents.ROOT / "build"


def make_verify_job(path, expected_output, *options):
    """Return a job that verifies `path` with `options`, and prints `expected_output`."""
    return Job((COMMAND, "verify", path, *documents.KEY_OPTIONS, *options), expected_output)


def make_store_jobs(path, count, store):
    """Return the first and the repeated run on the `count` bundles in `path`, with `store`."""
    return [
        make_verify_job(path, f"{count:,} {outcome}", "--store", store)
        for outcome in ("new", "unchanged")
    ]


def print_layouts(directory):
    """Compare runs with lean.py, which reads only a flat directory. Stores go in `directory`."""
    flat = inputs.build_directory(documents.make_bundle, COUNT)
    paths = {"flat": flat, "mirror": inputs.convert_directory(flat, "mirror")}
    jobs = {("flat", "lean.py"): make_baseline_job("lean.py", flat, COUNT)}
    for layout, path in paths.items():
        jobs[layout, "No store"] = make_verify_job(path, f"{COUNT:,} verified")
        store_jobs = make_store_jobs(path, COUNT, directory / layout)
        jobs[layout, "First run"], jobs[layout, "Repeated run"] = store_jobs
    rounds = []
    for _ in range(ROUNDS):
        rounds.append(measure_min_seconds(jobs, 1))
        for layout in paths:
            (directory / layout).unlink()
    seconds = {key: min(times[key] for times in rounds) for key in jobs}
    rows = [
        (
            layout,
            name,
            f"{value / COUNT * 1e6:.0f}",
            f"{seconds['flat', 'lean.py'] / value:.1f}",
            f"{value / seconds[layout, 'No store']:.2f}",
        )
        for (layout, name), value in seconds.items()
    ]
    heading = ("Layout", "Run", "µs a bundle", "Speed, over lean.py's", "Time, over no store")
    print_table(f"{COUNT:,} bundles, one core", heading, rows)


def measure_scale_row(count, store):
    """Return the row for `count` bundles: one first run, and `ROUNDS` repeated ones on `store`."""
    path = inputs.build_directory(documents.make_bundle, count)
    first_job, repeated_job = make_store_jobs(path, count, store)
    first_seconds = measure_min_seconds({"first": first_job}, 1)["first"]
    paper = documents.make_arxiv_id(count // 2)
    log_job = Job((COMMAND, "store", "log", store, paper), paper)
    seconds = measure_min_seconds({"repeated": repeated_job, "log": log_job})
    # The maximum over all child processes so far. On one core, a run is one process.
    peak_kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return (
        f"{count:,}",
        f"{first_seconds / count * 1e6:,.0f}",
        f"{seconds['repeated'] / count * 1e6:.0f}",
        f"{peak_kibibytes * 1024 / 1e6:.0f}",
        f"{store.stat().st_size / count / 1e3:.2f}",
        f"{seconds['log']:.2f}",
    )


def print_scale(directory):
    """Compare the costs per bundle of two flat directories. Stores go in `directory`."""
    counts = COUNT, COUNT * SCALE_FACTOR
    rows = [measure_scale_row(count, directory / str(count)) for count in counts]
    times = "First run, µs", "Repeated, µs"
    heading = ("Bundles", *times, "Peak MB", "kB per bundle", "`store log`, s")
    print_table("Scale, one core", heading, rows)


def main():
    """Print the tables that the arguments name; all by default."""
    tables = {"layouts": print_layouts, "scale": print_scale}
    if unknown_names := set(sys.argv[1:]) - tables.keys():
        raise SystemExit(f"no table is named {min(unknown_names)}; choose from {', '.join(tables)}")
    STORE_DIRECTORY.mkdir(exist_ok=True)
    for name, print_results in tables.items():
        if name in (sys.argv[1:] or tables):
            with tempfile.TemporaryDirectory(dir=STORE_DIRECTORY) as directory:
                print_results(Path(directory))


if __name__ == "__main__":
    main()
