"""The HTML reports in Chromium, opened from files."""

import re
import shutil

import pytest

from tests.helpers.html_reports import (
    LATER_TIMESTAMP,
    LEDGER,
    NO_RETRACTION_TEXT,
    edit_and_sign_bundle,
    make_bundle,
    make_snapshot,
)
from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier.cli import main

sync_api = pytest.importorskip("playwright.sync_api")
screenshot = pytest.importorskip("tools.screenshot")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(1)<\\script>{{7*7}}&amp;<!--"
HOSTILE_TEXT = f"\u202e\x1b{MARKUP}{'W' * 90}"
PAGES = ("bundle", "broken", "ledger", "corpus", "copies", "directories", "citations", "show")

# The lowest WCAG contrast of any text against the nearest background behind it.
CONTRAST_SCRIPT = """() => {
  const getLuminance = color => {
    const [r, g, b] = color.match(/[\\d.]+/g).map(n => n / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const getBackground = element => {
    const color = getComputedStyle(element).backgroundColor;
    return color == 'rgba(0, 0, 0, 0)' ? getBackground(element.parentElement) : color;
  };
  const ratios = [...document.querySelectorAll('body *')].map(element => {
    const pair = [getComputedStyle(element).color, getBackground(element)].map(getLuminance);
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  });
  return [Math.min(...ratios), getLuminance(getBackground(document.body))];
}"""
OVERFLOW_SCRIPT = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def page_directory(tmp_path_factory):
    """Return a directory with each kind of page, for documents that contain hostile text."""
    page_directory = tmp_path_factory.mktemp("pages")
    event = SIGNER.event(RECORD, HOSTILE_TEXT, {HOSTILE_TEXT: 1}, target=HOSTILE_TEXT)
    conflicting_event = SIGNER.event(
        RECORD, HOSTILE_TEXT, {HOSTILE_TEXT: HOSTILE_TEXT}, target=HOSTILE_TEXT
    )
    name = f"{HOSTILE_TEXT}.json"
    bundle = write_document(page_directory / name, make_bundle(event, conflicting_event))
    old = write_document(page_directory / "old" / name, make_bundle(event, make_snapshot("Valid")))
    new = write_document(
        page_directory / "new" / name, make_bundle(conflicting_event, built_at=LATER_TIMESTAMP)
    )
    broken = write_document(
        page_directory / f"new/broken{name}",
        edit_and_sign_bundle("/events/1/event_type", HOSTILE_TEXT),
    )
    retracted = LEDGER.replace(NO_RETRACTION_TEXT, f"Retracted \u202e{MARKUP}".encode(), 1)
    ledger = write_document(
        page_directory / f"{HOSTILE_TEXT}.txt", retracted.replace(b"A Synthetic", MARKUP.encode())
    )
    for index in range(600):
        write_document(page_directory / f"many/{index}.json", b"<html>")
    commands = {
        "bundle": ("verify", bundle, *TEST_KEY_ARGUMENTS),
        "broken": ("verify", broken, *TEST_KEY_ARGUMENTS),
        "ledger": ("verify", ledger),
        "corpus": ("verify", bundle, old, broken, ledger, *TEST_KEY_ARGUMENTS),
        "copies": ("compare", old, new, *TEST_KEY_ARGUMENTS),
        "directories": ("compare", old.parent, new.parent, *TEST_KEY_ARGUMENTS),
        "citations": ("citations", ledger),
        "show": ("show", bundle, old, broken, ledger, *TEST_KEY_ARGUMENTS),
        "many": ("verify", page_directory / "many", "--jobs", 1),
    }
    for page, arguments in commands.items():
        main([*map(str, arguments), "--format", "html", "-o", str(page_directory / f"{page}.html")])
    return page_directory


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright, screenshot.launch_browser(playwright) as browser:
        yield browser


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def open_page(tab, page_directory):
    def load_page(name, *, width=1000, media="screen", scheme="light"):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.emulate_media(media=media, color_scheme=scheme)
        tab.goto((page_directory / f"{name}.html").as_uri())
        return tab

    return load_page


@pytest.mark.parametrize("name", PAGES)
def test_page_loads_no_resources_and_escapes_text(tab, open_page, name):
    events = []

    def record_event(event):
        events.append(getattr(event, "url", event))

    for event_name in ("request", "console"):
        tab.on(event_name, record_event)
    body_text = open_page(name).inner_text("body")
    for event_name in ("request", "console"):
        tab.remove_listener(event_name, record_event)
    assert events == [tab.url]
    assert tab.locator("script, img, link, iframe, [src], [href]:not([href^='#'])").count() == 0
    assert f"\\u202e\\x1b{MARKUP}" in body_text
    assert re.sub(r"\s", "", body_text).isprintable()
    count_broken_links = "links => links.filter(a => !document.querySelector(a.hash)).length"
    assert tab.eval_on_selector_all("a", count_broken_links) == 0


@pytest.mark.parametrize("name", PAGES)
def test_page_is_legible_in_narrow_dark_and_print_layouts(open_page, name):
    tab = open_page(name, width=320)
    for media, scheme, width, is_dark in (
        ("screen", "light", 320, False),
        ("screen", "dark", 720, True),
        ("print", "dark", 680, False),
    ):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.emulate_media(media=media, color_scheme=scheme)
        contrast, background = tab.evaluate(CONTRAST_SCRIPT)
        assert contrast >= 4.5
        assert (background < 0.5) == is_dark
        assert tab.evaluate(OVERFLOW_SCRIPT) == 0


def test_content_security_policy_blocks_injected_markup(open_page, page_directory):
    injected = "<script>document.title = 'ran'</script><style>h1 { display: none }</style><main>"
    page = (page_directory / "bundle.html").read_text("utf-8").replace("<main>", injected)
    write_document(page_directory / "injected.html", page.encode())
    tab = open_page("injected")
    assert tab.title() == "Verified: Verification report"
    assert tab.is_visible("h1")


def test_long_listing_is_collapsed_and_not_printed(open_page):
    tab = open_page("many", media="print")
    assert tab.is_visible(".collapsed")
    assert 1 <= len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) <= 4
    tab.emulate_media(media="screen")
    assert not tab.is_visible("pre >> nth=0")
    tab.click("summary")
    assert tab.is_visible("pre >> nth=0")
    assert tab.text_content("details").count("(input.not-json)") == 600


def test_readme_screenshot_can_be_regenerated(browser, tmp_path):
    screenshot.capture_report(browser, tmp_path / "report.png")
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
