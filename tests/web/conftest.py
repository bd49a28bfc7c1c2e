"""Fixtures that open the built page in Chromium. The tests skip unless `make web` is current."""

import shutil

import pytest

from tests.helpers.support import ROOT

_SOURCE_PATTERNS = ("web/*.*", "schemas/*", "verifier/**/*.py", "verifier/**/templates/*")
# Lets a test send its own requests to the page's worker.
_EXPOSE_WORKER = """
window.Worker = class extends Worker {
  constructor(url) { super(url); window.pageWorker = this; }
};
"""


@pytest.fixture(scope="session")
def page_path():
    path = ROOT / "build/web/pith-verify.html"
    sources = (source for pattern in _SOURCE_PATTERNS for source in ROOT.glob(pattern))
    if not path.exists() or any(s.stat().st_mtime > path.stat().st_mtime for s in sources):
        pytest.skip("the page is missing or older than its sources: run `make web`")
    return path


@pytest.fixture(scope="module")
def context(page_path):
    """Yield a browser context whose `request_urls` and `errors` record what its pages did."""
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    from tools.screenshot import launch_browser

    with sync_api.sync_playwright() as playwright, launch_browser(playwright) as browser:
        context = browser.new_context()
        context.set_default_timeout(120_000)
        context.add_init_script(_EXPOSE_WORKER)
        context.request_urls, context.errors = [], []
        context.on("request", lambda request: context.request_urls.append(request.url))
        context.on("weberror", lambda error: context.errors.append(str(error.error)))
        context.on(
            "console", lambda line: line.type == "error" and context.errors.append(line.text)
        )
        yield context
