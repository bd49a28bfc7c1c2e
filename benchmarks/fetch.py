"""`fetch` against a loopback server with 50 ms of latency, beside `curl --parallel`.

Run `python -m benchmarks.fetch [time | memory]`; the default is both. `BENCHMARK_DOCUMENTS` is the
number of bundles; peak memory is also measured for ten times as many, without latency. Every run
starts with an empty directory. The serial download, which latency dominates, runs only once.
"""

import argparse
import os
import tempfile
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path

from benchmarks.documents import KEY_OPTIONS, make_bundle
from benchmarks.inputs import CACHE_DIRECTORY, build_directory, convert_directory
from benchmarks.timing import (
    COMMAND,
    ROUNDS,
    Job,
    measure_min_seconds,
    measure_peak_megabytes,
    print_table,
)
from verifier.mirror.limits import DEFAULT_CONNECTION_COUNT

DOCUMENT_COUNT = int(os.environ.get("BENCHMARK_DOCUMENTS", 1000))
LATENCY_SECONDS = 0.05


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        raw = (self.server.root / self.path[1:]).read_bytes()
        time.sleep(self.server.latency_seconds)
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(raw)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(raw)


@contextmanager
def serve_bundles(count, latency_seconds):
    """Serve `count` bundles from another process; yield its URL and the bundles' numbers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.root = convert_directory(build_directory(make_bundle, count), "mirror")
        server.latency_seconds = latency_seconds
        process = get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", sorted(os.listdir(server.root / "pith"))
        finally:
            process.terminate()
            process.join()


def make_fetch_job(url, numbers, directory, *options):
    """Return a job that fetches `numbers` from `url` to a new subdirectory of `directory`."""
    list_path = Path(directory, "papers.txt")
    list_path.write_text("\n".join(numbers))
    arguments = (COMMAND, "fetch", "--papers", list_path, "-o", tempfile.mkdtemp(dir=directory))
    servers = ("--mirror", url, "--arxiv-oai-url", url)
    return Job((*arguments, *servers, *KEY_OPTIONS, *options), f"{len(numbers):,} new;", cores=2)


def make_curl_job(url, numbers, directory):
    """Return a job that downloads the same files with curl, on as many connections."""
    config_path = Path(directory, "curl.txt")
    paths = (f"pith/{number}/bundle.json" for number in numbers)
    config_path.write_text("".join(f"url = {url}/{path}\noutput = {path}\n" for path in paths))
    parallel = ("--parallel", "--parallel-immediate", "--parallel-max", DEFAULT_CONNECTION_COUNT)
    output = ("--create-dirs", "--output-dir", tempfile.mkdtemp(dir=directory))
    return Job(
        ("curl", "-sS", "--fail-early", "-f", *parallel, *output, "-K", config_path), cores=2
    )


def measure_round(url, numbers, include_serial):
    """Return the seconds that each client takes to download `numbers` from `url`."""
    with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory:
        store_path = Path(directory, "audit.db")
        jobs = {
            "`fetch`": make_fetch_job(url, numbers, directory),
            "`fetch --store`": make_fetch_job(url, numbers, directory, "--store", store_path),
            "`curl --parallel`": make_curl_job(url, numbers, directory),
        }
        if include_serial:
            serial_job = make_fetch_job(url, numbers, directory, "--connections", 1)
            jobs["`fetch --connections 1`"] = serial_job
        return measure_min_seconds(jobs, rounds=1)


def print_time_table():
    """Print the minimum time of each client."""
    with serve_bundles(DOCUMENT_COUNT, LATENCY_SECONDS) as (url, numbers):
        rounds = [measure_round(url, numbers, index == 0) for index in range(ROUNDS)]
    seconds = {name: min(times[name] for times in rounds if name in times) for name in rounds[0]}
    rows = [
        [name, f"{value:.2f}", f"{value / seconds['`fetch`']:.2f}"]
        for name, value in seconds.items()
    ]
    print_table(f"{DOCUMENT_COUNT:,} bundles", ["Client", "Seconds", "Relative time"], rows)


def print_memory_table():
    """Print the peak memory of `fetch` for `DOCUMENT_COUNT` bundles and for ten times as many."""
    rows = []
    for count in (DOCUMENT_COUNT, 10 * DOCUMENT_COUNT):
        with (
            serve_bundles(count, 0) as (url, numbers),
            tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory,
        ):
            _, peak_rss = measure_peak_megabytes(make_fetch_job(url, numbers, directory))
        rows.append([f"{count:,}", f"{peak_rss:.0f}"])
    print_table("Peak memory", ["Bundles", "RSS (MB)"], rows)


def main():
    """Print the table that the command line names, or both."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=("time", "memory"))
    table = parser.parse_args().table
    os.environ["no_proxy"] = "*"
    if table != "memory":
        print_time_table()
    if table != "time":
        print_memory_table()


if __name__ == "__main__":
    main()
