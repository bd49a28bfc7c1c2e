"""The time of `compare` on many builds of one record: `python -m benchmarks.compare_builds`."""

import os
from datetime import UTC, datetime, timedelta

from benchmarks.inputs import build_directory
from benchmarks.timing import COMMAND, Job, measure_min_seconds, print_table
from verifier.testing import Signer, make_record

BUILD_COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 20_000)) // 10
SIGNER, RECORD = Signer(), make_record()


def make_hourly_build(index, first_hour):
    """Return the build `first_hour` + `index` of one record; each replaces the snapshot."""
    time = (datetime(2026, 6, 1, tzinfo=UTC) + timedelta(hours=first_hour + index)).isoformat()
    events = [SIGNER.record_created(RECORD), SIGNER.snapshot(RECORD, created_at=time)]
    return SIGNER.bundle(RECORD, events, built_at=time)


def main():
    """Print the time for two directories that each hold half of the builds, at three sizes."""
    jobs = {}
    for count in (BUILD_COUNT // 4, BUILD_COUNT // 2, BUILD_COUNT):
        paths = (build_directory(make_hourly_build, count // 2, hour) for hour in (0, count // 2))
        arguments = COMMAND, "compare", *paths, "--key", SIGNER.key.raw.hex()
        jobs[count] = Job(arguments, "1 record: 1 changed")
    rows = [(f"{count:,}", f"{time:.2f} s") for count, time in measure_min_seconds(jobs).items()]
    print_table("`compare` on builds of one record", ("Builds", "Time"), rows)


if __name__ == "__main__":
    main()
