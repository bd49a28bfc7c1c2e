"""`python -m benchmarks [SECTION...]` prints the tables of docs/performance.md."""

import compileall
import os
import subprocess
import sys
from pathlib import Path

import verifier
from benchmarks import documents
from benchmarks.commands import measure_citations, measure_number
from benchmarks.documents import KEY_OPTIONS, REAL_BUNDLE
from benchmarks.inputs import build_directory, build_file, build_jsonl, convert_directory
from benchmarks.timing import (
    COMMAND,
    ROUNDS,
    Job,
    measure_min_seconds,
    measure_peak_megabytes,
    print_table,
)
from verifier.render import get_formats

BENCHMARK_DIRECTORY = Path(__file__).parent
DOCUMENT_COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 5000))
MIRROR_SIZE = 4 * DOCUMENT_COUNT


def make_verify_job(path, count, *options, verdict="verified", **job_options):
    """Return a job that verifies `path` with `options` and expects `count` times `verdict`.

    `job_options` override fields of the `Job`.
    """
    expected_output = f"{count:,} {verdict}" if count > 1 else verdict.upper()
    job_options = {
        "expected_output": expected_output,
        "expected_status": int(verdict != "verified"),
    } | job_options
    return Job((COMMAND, "verify", path, *KEY_OPTIONS, *options), **job_options)


def make_baseline_job(script, path, count):
    """Return a job that runs the baseline `script` on `path` and expects `count` valid bundles."""
    runner = "node" if script.endswith(".mjs") else sys.executable
    return Job((runner, BENCHMARK_DIRECTORY / "baselines" / script, path), f"{count}\n")


def format_microseconds(seconds, count):
    """Return `seconds` divided by `count`, in microseconds."""
    return f"{seconds / count * 1e6:,.0f}"


def measure_peers():
    """Print the throughput on a mirror, against the fastest baselines."""
    if not (BENCHMARK_DIRECTORY / "baselines/node_modules").exists():
        subprocess.run(
            ["npm", "install", "--no-package-lock"],
            cwd=BENCHMARK_DIRECTORY / "baselines",
            check=True,
        )
    mirror = build_directory(documents.make_bundle, MIRROR_SIZE)
    times = measure_min_seconds(
        {
            "pith-verify, one core": make_verify_job(mirror, MIRROR_SIZE),
            "pith-verify, two cores": make_verify_job(mirror, MIRROR_SIZE, cores=2),
            **{
                name: make_baseline_job(name, mirror, MIRROR_SIZE)
                for name in ("peer.mjs", "lean.py", "libraries.py", "floor.py")
            },
            "floor.py, two cores": make_baseline_job("floor.py", mirror, MIRROR_SIZE)._replace(
                cores=2
            ),
        }
    )
    one_core, two_cores = list(times.values())[:2]
    rows = [
        (
            name,
            format_microseconds(seconds, MIRROR_SIZE),
            f"{seconds / one_core:.2f}",
            f"{seconds / two_cores:.2f}",
        )
        for name, seconds in times.items()
    ]
    heading = ("", "µs a bundle", "Time, over ours on one core", "Over ours on two cores")
    print_table(f"{MIRROR_SIZE:,} bundles", heading, rows)


def measure_obvious():
    """Print the throughput against the Python baselines."""
    directory = build_directory(documents.make_bundle, DOCUMENT_COUNT)
    jobs = {
        name: make_baseline_job(name, directory, DOCUMENT_COUNT)
        for name in ("lean.py", "obvious.py")
    }
    print_relative_times(
        f"{DOCUMENT_COUNT:,} bundles",
        {"pith-verify": make_verify_job(directory, DOCUMENT_COUNT), **jobs},
    )


def measure_cold():
    """Print the time for one file, including startup."""
    our_job = Job((COMMAND, "verify", REAL_BUNDLE), "VERIFIED")
    peer_jobs = {
        name: make_baseline_job(name, REAL_BUNDLE, 1) for name in ("peer.mjs", "obvious.py")
    }
    times = measure_min_seconds(
        {
            "lean.py": make_baseline_job("lean.py", REAL_BUNDLE, 1),
            "pith-verify": our_job,
            **peer_jobs,
        },
        8 * ROUNDS,
    )
    rows = [
        (name, f"{seconds * 1e3:.0f}", f"{seconds / times['lean.py']:.2f}")
        for name, seconds in times.items()
    ]
    print_table("One file, cold", ("", "ms", "Time, over lean.py's"), rows)


def print_relative_times(title, jobs):
    """Time the named `jobs` and print them under `title`, relative to the first."""
    times = measure_min_seconds(jobs)
    first = next(iter(times.values()))
    rows = [
        (name, format_microseconds(seconds, DOCUMENT_COUNT), f"{seconds / first:.2f}")
        for name, seconds in times.items()
    ]
    print_table(title, ("", "µs a document", "Time, over the first row's"), rows)


def measure_shapes():
    """Print the time per bundle for each variant of valid and failing bundle."""
    jobs = {
        name: make_verify_job(
            build_directory(factory, DOCUMENT_COUNT), DOCUMENT_COUNT, verdict=verdict
        )
        for name, factory, verdict in (
            ("As served", documents.make_bundle, "verified"),
            ("With floats", documents.make_float_bundle, "verified"),
            ("With floats below 1e-4", documents.make_tiny_float_bundle, "verified"),
            ("With non-ASCII text", documents.make_non_ascii_bundle, "verified"),
            ("Pretty-printed", documents.make_indented_bundle, "verified"),
            ("Failing: altered", documents.make_altered_bundle, "failed"),
            ("Failing: a forged signature", documents.make_forged_bundle, "failed"),
            ("Failing: a member missing", documents.make_malformed_bundle, "failed"),
            ("Failing: truncated", documents.make_truncated_bundle, "failed"),
        )
    }
    wrong_key = Job(
        (COMMAND, "verify", build_directory(documents.make_bundle, DOCUMENT_COUNT)),
        f"{DOCUMENT_COUNT:,} failed",
        1,
    )
    print_relative_times("Shapes of bundle", jobs | {"Failing: untrusted key": wrong_key})


def measure_events():
    """Print the time per event as event chains grow."""
    sizes = ((19, 1000), (2000, 10), (20_000, 1), (60_000, 1))
    jobs = {}
    for size, count in sizes:
        path = build_directory(documents.make_chain_bundle, count, size)
        jobs |= {
            size: make_verify_job(path, count),
            -size: make_baseline_job("lean.py", path, count),
        }
    times = measure_min_seconds(jobs)
    rows = [
        (
            f"{size:,}",
            f"{count:,}",
            *(format_microseconds(times[key], size * count) for key in (size, -size)),
        )
        for size, count in sizes
    ]
    print_table("Events in one chain", ("Events", "Bundles", "µs an event", "lean.py"), rows)


def measure_kinds():
    """Print the time per document of each kind."""
    jobs = {
        name: make_verify_job(
            build_directory(factory, DOCUMENT_COUNT), DOCUMENT_COUNT, verdict=verdict, **job
        )
        for name, factory, verdict, job in (
            ("bundle", documents.make_bundle, "verified", {}),
            ("record", documents.make_record, "verified", {}),
            ("state", documents.make_state, "unsigned", {}),
            ("integrity", documents.make_integrity_report, "verified", {}),
            ("manifest", documents.make_manifest, "unsigned", {}),
            ("proof", documents.make_proof, "verified", {"expected_status": 1}),
            ("citations", documents.make_citation_page, "unsigned", {}),
        )
    }
    print_relative_times("Kinds of document", jobs)


def measure_inputs():
    """Print the time per bundle for each input layout."""
    directory = build_directory(documents.make_bundle, DOCUMENT_COUNT)
    layouts = {"Mirror layout": "mirror", "Gzipped files": "gzipped"}
    layouts |= {
        f".{layout}": layout for layout in ("jsonl", "jsonl.gz", "zip", "tar", "tar.gz", "tar.xz")
    }
    jobs = {
        name: make_verify_job(convert_directory(directory, layout), DOCUMENT_COUNT)
        for name, layout in layouts.items()
    }
    list_job = make_verify_job(
        f"--files-from={convert_directory(directory, 'list')}", DOCUMENT_COUNT
    )
    print_relative_times(
        "Inputs",
        {"Directory": make_verify_job(directory, DOCUMENT_COUNT), **jobs, "--files-from": list_job},
    )


def measure_formats():
    """Print the time per bundle for each output format."""
    directory = build_directory(documents.make_bundle, DOCUMENT_COUNT)
    print_relative_times(
        "Formats",
        {
            name: make_verify_job(directory, DOCUMENT_COUNT, "--format", name, expected_output="")
            for name in get_formats("verify")
        },
    )


def measure_interface():
    """Print the time per bundle for each function of the Python API."""
    directory = build_directory(documents.make_bundle, DOCUMENT_COUNT)
    jobs = {
        f"`{function}`": Job(
            (
                sys.executable,
                BENCHMARK_DIRECTORY / "interface.py",
                function,
                KEY_OPTIONS[1],
                directory,
                build_directory(documents.make_rebuilt_bundle, DOCUMENT_COUNT),
            ),
            f"{DOCUMENT_COUNT}\n",
        )
        for function in ("audit", "verify", "audit_many", "replay", "compare")
    }
    print_relative_times(
        "From Python (`compare` also reads a rebuild of each)",
        {"The command": make_verify_job(directory, DOCUMENT_COUNT), **jobs},
    )


def measure_history():
    """Print the time of `replay`, `compare` and `--arxiv-metadata`, relative to `verify`."""
    old, new = (
        build_directory(documents.make_bundle, DOCUMENT_COUNT),
        build_directory(documents.make_rebuilt_bundle, DOCUMENT_COUNT),
    )
    small, large = (
        build_file(documents.make_bundle),
        build_file(documents.make_chain_bundle, 20_000),
    )
    cases = {
        "replay, 2 events": ("replay", small),
        "replay, 20,000 events": ("replay", large),
        "compare, 2 events": ("compare", small, build_file(documents.make_rebuilt_bundle)),
        "compare, 2,000 with 20,000 events": (
            "compare",
            build_file(documents.make_chain_bundle, 2000),
            large,
        ),
        f"compare, directories of {DOCUMENT_COUNT:,}": ("compare", old, new),
    }
    pairs = {
        name: (
            Job((COMMAND, command, *paths, *KEY_OPTIONS)),
            Job((COMMAND, "verify", *paths, *KEY_OPTIONS)),
        )
        for name, (command, *paths) in cases.items()
    }
    for path, count in ((small, 1), (old, DOCUMENT_COUNT)):
        metadata_job = make_verify_job(
            path,
            count,
            "--strict",
            "--arxiv-metadata",
            build_jsonl(documents.make_metadata_row, count),
        )
        pairs[f"verify --arxiv-metadata, {count:,}"] = metadata_job, make_verify_job(path, count)
    rows = []
    for name, pair in pairs.items():
        our_seconds, verify_seconds = measure_min_seconds(dict(enumerate(pair))).values()
        rows.append((name, f"{our_seconds * 1e3:,.0f}", f"{our_seconds / verify_seconds:.2f}"))
    print_table("History", ("", "ms", "Time, over verifying its inputs"), rows)


def measure_memory():
    """Print the peak memory on a mirror at two sizes."""
    rows = []
    for count in (MIRROR_SIZE, 10 * MIRROR_SIZE):
        mirror = build_directory(documents.make_bundle, count)
        layouts = {
            "Directory": mirror,
            ".tar": convert_directory(mirror, "tar"),
            ".zip": convert_directory(mirror, "zip"),
        }
        for name, path in layouts.items():
            peaks = measure_peak_megabytes(make_verify_job(path, count, cores=2))
            rows.append((name, f"{count:,}", *(f"{peak:.0f}" for peak in peaks)))
    print_table("Peak memory, on two cores", ("Input", "Bundles", "PSS, MB", "RSS, MB"), rows)


SECTIONS = {
    section.__name__.removeprefix("measure_"): section
    for section in (
        *(
            measure_peers,
            measure_obvious,
            measure_cold,
            measure_memory,
            measure_shapes,
            measure_events,
            measure_kinds,
            measure_inputs,
            measure_formats,
            measure_interface,
        ),
        *(measure_history, measure_number, measure_citations),
    )
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(SECTIONS)
    if not set(names) <= SECTIONS.keys():
        raise SystemExit(f"the sections are {', '.join(SECTIONS)}")
    # An installed package has bytecode, and a fresh checkout does not.
    compileall.compile_dir(Path(verifier.__file__).parent, quiet=1)
    os.environ.pop("PYTHONUNBUFFERED", None)
    for name in names:
        SECTIONS[name]()
