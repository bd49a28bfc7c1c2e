"""The sections `number` and `citations`: throughput on one core and on two."""

import os
import sys

from benchmarks import documents
from benchmarks.inputs import build_directory, build_file, build_jsonl
from benchmarks.timing import COMMAND, Job, measure_min_seconds, measure_peak_megabytes, print_table

PAGE_COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 5000))
_CORE_COLUMNS = ("One core", "Two cores", "Gain")
_AUDIT_SCRIPT = """
import os, pathlib, sys, verifier
pages = map(pathlib.Path.read_bytes, sorted(pathlib.Path(sys.argv[1]).iterdir()))
print(sum(map(bool, verifier.audit_citations(*pages, jobs=os.process_cpu_count()).pages)))
"""


def _measure_rates(job, item_count):
    """Return the cells of `_CORE_COLUMNS` for `job`, in items per second."""
    times = measure_min_seconds({cores: job._replace(cores=cores) for cores in (1, 2)})
    rates = (f"{item_count / seconds:,.0f}" for seconds in times.values())
    return *rates, f"{times[1] / times[2]:.2f}"


def measure_number():
    """Print the throughput and peak memory of `number`."""
    rows = []
    for count, name in ((1, "text"), (20_000, "text"), (200_000, "text"), (200_000, "jsonl")):
        path = build_jsonl(documents.make_metadata_row, count)
        job = Job((COMMAND, "number", "--arxiv-metadata", path, "--format", name), "pith:")
        peak_pss, _ = measure_peak_megabytes(job._replace(cores=2))
        rows.append((f"{count:,}", name, *_measure_rates(job, count), f"{peak_pss:.0f}"))
    heading = ("Rows", "Format", *_CORE_COLUMNS, "Peak PSS on two cores, MB")
    print_table("number, rows a second", heading, rows)


def measure_citations():
    """Print the throughput of `citations` by output format and page size."""
    pages = build_directory(documents.make_citation_page, PAGE_COUNT)
    jobs = {
        f"--format {name}": Job((COMMAND, "citations", pages, "--format", name))
        for name in ("text", "json", "csv", "html")
    }
    jobs["`audit_citations`"] = Job((sys.executable, "-c", _AUDIT_SCRIPT, pages), f"{PAGE_COUNT}\n")
    rows = [(name, *_measure_rates(job, PAGE_COUNT)) for name, job in jobs.items()]
    title = f"citations, {PAGE_COUNT:,} pages of 31 observations, pages a second"
    print_table(title, ("", *_CORE_COLUMNS), rows)
    times = measure_min_seconds(
        {
            size: Job((COMMAND, "citations", build_file(documents.make_citation_page, size)))
            for size in (31, 10_000, 100_000)
        }
    )
    rows = [(f"{size:,}", f"{seconds * 1e3:,.0f}") for size, seconds in times.items()]
    print_table("citations, one page", ("Observations", "ms"), rows)
