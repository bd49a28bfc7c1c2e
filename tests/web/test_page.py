"""The page as a person uses it: opened from disk, with the network off."""

import json
import shutil

import pytest
from nacl.bindings import crypto_core_ed25519_add

from tests.helpers.html_reports import LEDGER, make_bundle, make_snapshot
from tests.helpers.repository import run_program
from tests.helpers.support import REAL_BUNDLE, ROOT, SIGNER, write_document
from tests.web.helpers import drop_paths, wait_for_outcome, write_mixed_directory
from verifier import PITH_KEY

MARKUP = "\"'></iframe><img src=x onerror=alert(1)><script>alert(1)<\\script>"
ORDER_2_POINT = (2**255 - 20).to_bytes(32, "little")


@pytest.fixture(scope="module")
def opened_page(context, page_path):
    context.set_offline(True)
    page = context.new_page()
    page.goto(page_path.as_uri())
    page.click("main summary")
    return page


@pytest.fixture
def page(opened_page, context, page_path):
    """Yield the page with empty options and no result. Afterwards, assert that it sent nothing."""
    opened_page.fill("#keys", "")
    opened_page.fill("#expect", " ")
    context.errors.clear()
    yield opened_page
    assert [url for url in context.request_urls if not url.startswith("blob:")] == [
        page_path.as_uri()
    ]
    assert context.errors == []


def verify_files(page, *paths):
    page.set_input_files("#files", paths)
    return wait_for_outcome(page)


def read_report(page, title):
    report = page.frame_locator("#frame").locator("body", has_text=title)
    return report.inner_text()


def save_report(page, button_name):
    with page.expect_download() as download:
        page.get_by_role("button", name=button_name).click()
    return download.value.path().read_bytes().decode()


def test_page_is_small_and_has_key_and_licenses(page_path):
    text = page_path.read_text("utf-8")
    assert page_path.stat().st_size < 15 * 2**20
    assert PITH_KEY.raw.hex() in text
    assert str(ROOT) not in text
    for name in ("Pyodide", "Python", "libsodium.js", "jinja2", "rpds_py"):
        assert f"== {name}" in text
    for name in ("musl", "HACL", "mpdecimal", "XZ", "zlib"):
        assert f"== {name} ==" in text


def test_sample_verifies_by_keyboard_and_saves_the_reports_of_the_command(page, cli, monkeypatch):
    monkeypatch.chdir(REAL_BUNDLE.parent)
    page.get_by_role("button", name="Try the real sample").press("Enter")
    assert wait_for_outcome(page) == "verified"
    assert page.evaluate("() => document.activeElement.textContent") == "Verified"
    assert "LQ-SGD" in read_report(page, "Verification report")
    assert save_report(page, "Save JSON") == cli("verify", REAL_BUNDLE.name, "--format=json").out
    assert save_report(page, "Save HTML") == cli("verify", REAL_BUNDLE.name, "--format=html").out
    page.get_by_role("button", name="Signed content").press("Space")
    assert "Pascal Bouvry" in read_report(page, "Document content")
    assert save_report(page, "Save HTML") == cli("show", REAL_BUNDLE.name, "--format=html").out


def test_altered_copy_fails_and_report_names_the_member(page):
    page.get_by_role("button", name="try an altered copy").click()
    assert wait_for_outcome(page) == "failed"
    assert "/canonical_record/metadata/primary_cat" in read_report(page, "altered.json")
    page.frame_locator("#frame").get_by_role("link").first.click()
    assert page.frames[1].url == "about:srcdoc"


def test_changing_an_option_removes_the_verdict(page):
    assert verify_files(page, REAL_BUNDLE) == "verified"
    page.get_by_label("Expected paper").fill("arXiv:2401.00001")
    assert page.locator("[data-verdict]").count() == 0
    page.get_by_label("Expected paper").press("Enter")
    assert wait_for_outcome(page) == "failed"


def test_given_keys_replace_the_built_in_key(page):
    page.get_by_label("Trusted keys").fill(SIGNER.key.raw.hex())
    assert verify_files(page, REAL_BUNDLE) == "failed"
    assert not page.is_visible("#built-in-key")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("not hex", "not a key"),
        (ORDER_2_POINT.hex(), "order"),
        (crypto_core_ed25519_add(PITH_KEY.raw, ORDER_2_POINT).hex(), "order"),
        ("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----", "does not read PEM"),
    ],
)
def test_unusable_key_gives_an_error_and_no_verdict(page, keys, message):
    page.fill("#keys", keys)
    assert message in verify_files(page, REAL_BUNDLE)


def test_bad_input_gets_its_finding_and_page_continues(page, tmp_path):
    assert verify_files(page, write_document(tmp_path / "-", b"{")) == "failed"
    assert "input.truncated" in read_report(page, "./-")
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.write(b'{"bundle_type": "' + b"a" * 2**17)
        stream.truncate(5 * 2**30)  # Sparse, and larger than WebAssembly's address space.
    assert verify_files(page, tmp_path / "huge.json") == "failed"
    assert "input.too-large" in read_report(page, "huge.json")
    assert verify_files(page, write_document(tmp_path / "ledger.txt", LEDGER)) == "unsigned"


def test_verified_documents_that_conflict_do_not_pass(page, tmp_path):
    page.fill("#keys", SIGNER.key.raw.hex())
    bundles = {name: make_bundle(make_snapshot(name)) for name in ("a.json", "b.json")}
    paths = [write_document(tmp_path / name, bundle) for name, bundle in bundles.items()]
    assert verify_files(page, *paths) == "failed"
    assert page.get_attribute("#result", "data-passed") == "false"
    assert page.inner_text("#headline") == "Signed, but not passed"


def test_document_text_stays_text(page, tmp_path):
    page.fill("#keys", SIGNER.key.raw.hex())
    path = write_document(tmp_path / "<b>.json", make_bundle(make_snapshot(MARKUP)))
    assert verify_files(page, path) == "verified"
    page.click("#view-show")
    assert MARKUP in read_report(page, "Document content")
    assert page.frame_locator("#frame").locator("img, script").count() == 0
    assert page.get_attribute("#frame", "sandbox") == "allow-same-origin"


def test_files_with_equal_names_are_all_verified(page, tmp_path):
    real = REAL_BUNDLE.read_bytes()
    paths = (
        write_document(tmp_path / "x/a.json", real[:-9]),
        write_document(tmp_path / "a.json", real),
    )
    drop_paths(page, *paths)
    assert wait_for_outcome(page) == "failed"
    assert page.inner_text("#counts") == "2 documents: 1 verified, 1 failed"
    assert verify_files(page, *paths) == "failed"
    documents = json.loads(save_report(page, "Save JSON"))["documents"]
    assert {document["input"] for document in documents} == {"a.json", "copy-2/a.json"}


def test_drop_reads_a_whole_directory_or_gives_no_verdict(page, tmp_path):
    drop_paths(page, write_mixed_directory(tmp_path / "data"))
    assert wait_for_outcome(page) == "failed"
    assert page.inner_text("#counts") == "2 documents: 1 verified, 1 failed; 101 files skipped"
    # Chromium lists no dropped directory for a `file:` page, except through the directory input.
    drop_paths(page, REAL_BUNDLE, tmp_path / "data")
    assert "Drop one directory on its own" in wait_for_outcome(page)


def test_directory_without_documents_gives_no_verdict(page, tmp_path):
    write_document(tmp_path / "notes.txt", b"A note.")
    page.set_input_files("#directory", tmp_path)
    assert "the inputs contain no document" in wait_for_outcome(page)


def test_empty_directory_removes_the_previous_verdict(page, tmp_path):
    assert verify_files(page, REAL_BUNDLE) == "verified"
    drop_paths(page, tmp_path)
    assert "contains no file" in wait_for_outcome(page)


def test_cancel_stops_a_run_and_page_continues(page, tmp_path):
    line = REAL_BUNDLE.read_bytes().strip() + b"\n"
    page.set_input_files("#files", write_document(tmp_path / "many.jsonl", line * 1000))
    page.get_by_text("signatures checked").wait_for()
    page.get_by_role("button", name="Cancel").click()
    assert wait_for_outcome(page) == "Cancelled. There is no verdict."
    assert verify_files(page, REAL_BUNDLE) == "verified"


def test_policy_blocks_connections(page, context):
    """A `data:` URL needs no network, so only the policy can make this request fail."""
    script = "() => fetch('data:,').then(() => 'allowed', () => 'blocked')"
    assert page.evaluate(script) == "blocked"
    assert "connect-src 'none'" in context.errors[0]
    context.errors.clear()


def test_page_fits_phone_width(page):
    page.set_viewport_size({"width": 320, "height": 640})
    assert verify_files(page, REAL_BUNDLE) == "verified"
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
    page.set_viewport_size({"width": 1280, "height": 720})


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_pages_workflow():
    assert run_program("actionlint", ".github/workflows/pages.yml", cwd=ROOT) == ""
