"""Sample documents for the HTML reports, and functions that extract parts of a page."""

import hashlib
import html
import re

from tests.helpers.support import (
    RECORD,
    ROOT,
    SIGNER,
    edit_member,
)
from verifier.testing import snapshot_payload

SYNTHETIC = ROOT / "vectors/synthetic"
LEDGER = (SYNTHETIC / "ledger.txt").read_bytes()
NO_RETRACTION_TEXT = (
    b"No event found in the named queried sources as of 2026-08-11T06:30:00.5+00:00."
)
CREATED_EVENT = SIGNER.record_created(RECORD)
BUNDLE = SIGNER.bundle()
LATER_TIMESTAMP = "2026-09-01T00:00:00Z"


def make_snapshot(summary, **options):
    payload = snapshot_payload(RECORD, verdict={"one_line_summary": summary})
    return SIGNER.snapshot(RECORD, payload, **options)


def make_bundle(*events, **options):
    return SIGNER.bundle(RECORD, [CREATED_EVENT, *events], **options)


def get_section(page, name):
    return re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def extract_text(markup):
    markup = re.sub(r"<style>.*?</style>|</?(code|bdi|mark|b|a)\b[^>]*>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def get_headline(page):
    return extract_text(re.search("<h1>.*</h1>", page)[0])


def hash_file(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def edit_and_sign_bundle(pointer, value):
    return SIGNER.seal(edit_member(BUNDLE, pointer, value))


FIRST_CLAIM = make_snapshot("The claim holds here.")
CONFLICTING_CLAIM = make_snapshot("The claim fails here.")
