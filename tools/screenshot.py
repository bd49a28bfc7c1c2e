"""Regenerates docs/report.png: `python tools/screenshot.py`. Needs `chromium` on PATH.

The image is the top of the HTML report on the real bundle, with an author added to its snapshot.
"""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Playwright, sync_playwright

from verifier.cli import main

ROOT = Path(__file__).resolve().parent.parent
_WIDTH = 960
_OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


def launch_browser(playwright: Playwright) -> Browser:
    """Return Chromium, started by `playwright` without background networking; exit if missing."""
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("chromium is not on PATH")
    return playwright.chromium.launch(executable_path=chromium, args=_OFFLINE_FLAGS)


def capture_report(browser: Browser, output_path: Path) -> None:
    """Render the report in `browser` and save its screenshot to `output_path`."""
    bundle = json.loads((ROOT / "vectors/real/bundle-2506.17974.json").read_bytes())
    bundle["events"][1]["payload"]["graph_snapshot"]["paper"]["authors_text"] += ", Added Author"
    with TemporaryDirectory() as directory, chdir(directory):
        Path("altered.json").write_text(json.dumps(bundle))
        main(["verify", "altered.json", "--format", "html", "-o", "report.html"])
        with browser.new_page(viewport={"width": _WIDTH, "height": 1200}) as page:
            page.goto(Path("report.html").resolve().as_uri())
            bottom = page.locator(".finding").first.evaluate(
                "e => e.getBoundingClientRect().bottom"
            )
            page.screenshot(
                path=output_path, clip={"x": 0, "y": 0, "width": _WIDTH, "height": bottom + 12}
            )


if __name__ == "__main__":
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        capture_report(browser, ROOT / "docs/report.png")
