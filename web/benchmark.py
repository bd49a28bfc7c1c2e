"""Times the built page in Chromium: `make web`, then `python -m web.benchmark`."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.documents import make_bundle
from benchmarks.inputs import build_directory
from tools.screenshot import ROOT, launch_browser
from verifier.testing import Signer

BUNDLE_COUNT = 300


def sum_child_cpu_seconds() -> float:
    """Return the CPU time that the browser and its driver have used."""
    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


@contextmanager
def print_duration(label: str) -> Iterator[None]:
    """Print `label` with the wall-clock time and the CPU time of the block."""
    start_time, start_cpu_seconds = perf_counter(), sum_child_cpu_seconds()
    yield
    cpu_seconds = sum_child_cpu_seconds() - start_cpu_seconds
    print(f"{label}: {perf_counter() - start_time:.1f} s, CPU {cpu_seconds:.1f} s")


if __name__ == "__main__":
    directory = build_directory(make_bundle, BUNDLE_COUNT)
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        with print_duration("first verdict"):
            page.goto((ROOT / "build/web/pith-verify.html").as_uri())
            page.click("#try-sample")
            page.wait_for_selector("[data-passed=true]")
        page.click("main summary")
        page.fill("#keys", Signer().key.raw.hex())
        with print_duration(f"{BUNDLE_COUNT} bundles"):
            page.set_input_files("#directory", directory)
            page.wait_for_selector("[data-passed=true]")
