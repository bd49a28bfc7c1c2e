"""`verify --baseline` against a plain run, and the cost of many builds of one record."""

import os
import shutil
import subprocess
import tempfile
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.documents import KEY_OPTIONS, SIGNER, make_bundle, make_rebuilt_bundle
from benchmarks.inputs import build_directory
from benchmarks.timing import COMMAND, Job, measure_min_seconds, print_table
from verifier.testing import to_bytes

DOCUMENT_COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 20_000))
_GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")


def make_dated_build(index):
    """Return build `index` of one record; each build has a later snapshot."""
    time = f"{datetime(2026, 9, 1, tzinfo=UTC) + timedelta(hours=index):%Y-%m-%dT%H:%M:%SZ}"
    bundle = make_bundle(0) | {"built_at": time}
    bundle["events"][1] = SIGNER.seal_event(bundle["events"][1] | {"created_at": time})
    return SIGNER.rebuild(bundle)


def _make_job(*arguments, cores=1):
    return Job((COMMAND, "verify", *arguments, *KEY_OPTIONS), "PASSED", cores=cores)


def measure_baselines():
    """Print the time of each kind of baseline, with 1% of the bundles changed."""
    old = build_directory(make_bundle, DOCUMENT_COUNT).resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        shutil.copytree(old, "records")
        for command in ("init -q", "add records", "-c gc.auto=0 commit -qm Add", "repack -qad"):
            subprocess.run([*_GIT, *command.split()], check=True)
        for index in range(0, DOCUMENT_COUNT, 100):
            Path(f"records/{index:06}.json").write_bytes(to_bytes(make_rebuilt_bundle(index)))
        options = {
            "None": (),
            "Directory": ("--baseline", old),
            "git:HEAD": ("--baseline", "git:HEAD"),
        }
        rows = []
        for cores in (1, 2):
            jobs = {
                name: _make_job("records", *extra, cores=cores) for name, extra in options.items()
            }
            times = measure_min_seconds(jobs)
            rows += [
                (name, str(cores), f"{seconds:.2f}", f"{seconds / times['None']:.2f}")
                for name, seconds in times.items()
            ]
    print_table(f"{DOCUMENT_COUNT:,} bundles", ("Baseline", "Cores", "Seconds", "Ratio"), rows)


def measure_builds():
    """Print the time for increasing numbers of builds of one record."""
    counts = [max(2, DOCUMENT_COUNT // divisor) for divisor in (40, 20, 10)]
    jobs = {count: _make_job(build_directory(make_dated_build, count)) for count in counts}
    rows = [
        (f"{count:,}", f"{seconds:.2f}") for count, seconds in measure_min_seconds(jobs).items()
    ]
    print_table("Builds of one record", ("Builds", "Seconds"), rows)


if __name__ == "__main__":
    measure_baselines()
    measure_builds()
