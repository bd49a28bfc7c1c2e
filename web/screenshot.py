"""Regenerates docs/browser.png: `make web`, then `python -m web.screenshot`."""

from playwright.sync_api import sync_playwright

from tools.screenshot import ROOT, launch_browser

if __name__ == "__main__":
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        page = browser.new_page(viewport={"width": 1000, "height": 980})
        page.goto((ROOT / "build/web/pith-verify.html").as_uri())
        page.click("#try-sample")
        page.frame_locator("#frame").locator("#verdict").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs/browser.png")
