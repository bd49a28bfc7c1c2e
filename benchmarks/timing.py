"""Wall-clock time and peak memory of whole processes on a fixed number of cores. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", 5))
COMMAND = Path(sys.executable).with_name("pith-verify")


class Job(NamedTuple):
    """A command line. It must exit with `expected_status` and print `expected_output`."""

    arguments: tuple
    expected_output: str = ""
    expected_status: int = 0
    cores: int = 1


def _start_job(job, stream):
    original_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(original_cores)[: job.cores])
    try:
        return psutil.Popen(list(map(str, job.arguments)), stdout=stream, stderr=subprocess.STDOUT)
    finally:
        os.sched_setaffinity(0, original_cores)


def _check_result(job, status, stream):
    stream.seek(0)
    output = stream.read()
    if status != job.expected_status or job.expected_output.encode() not in output:
        raise SystemExit(f"{job} exited with {status}: {output[-500:].decode(errors='replace')}")


def _time_job(job):
    with tempfile.TemporaryFile() as stream:
        start = time.perf_counter()
        _, status = os.waitpid(_start_job(job, stream).pid, 0)
        seconds = time.perf_counter() - start
        _check_result(job, os.waitstatus_to_exitcode(status), stream)
    return seconds


def measure_min_seconds(jobs, rounds=None):
    """Return the minimum time of each of the named `jobs` over `rounds`; exit if a run is invalid.

    The jobs are interleaved, so that background load affects all of them.
    """
    times = [[_time_job(job) for job in jobs.values()] for _ in range(rounds or ROUNDS)]
    return dict(zip(jobs, map(min, zip(*times, strict=True)), strict=True))


def measure_peak_megabytes(job):
    """Return the peak PSS and RSS of `job`, summed over its processes; exit if it is invalid."""
    peak_pss = peak_rss = 0
    with tempfile.TemporaryFile() as stream:
        process = _start_job(job, stream)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = [process, *process.children(recursive=True)]
                sizes = [member.memory_full_info() for member in processes]
                peak_pss = max(peak_pss, sum(size.pss for size in sizes))
                peak_rss = max(peak_rss, sum(size.rss for size in sizes))
            time.sleep(0.02)
        _check_result(job, process.returncode, stream)
    return peak_pss / 1e6, peak_rss / 1e6


def print_table(title, heading, rows):
    """Print a Markdown table of `heading` and `rows` under `title`."""
    print(f"\n### {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
