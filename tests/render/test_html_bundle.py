"""A bundle's chain of trust, timeline and equivocations in the HTML report."""

import re

import pytest

from tests.helpers.html_reports import (
    BUNDLE,
    CONFLICTING_CLAIM,
    CREATED_EVENT,
    FIRST_CLAIM,
    LATER_TIMESTAMP,
    edit_and_sign_bundle,
    extract_text,
    get_headline,
    get_section,
    make_bundle,
    make_snapshot,
)
from tests.helpers.support import (
    RECORD,
    REMOVED,
    SIGNER,
    edit_member,
)
from verifier.documents.proof import make_proof
from verifier.testing import Signer

UNTRUSTED_SIGNATURE = Signer("other").sign(BUNDLE["canonical_sha256"])
INVALID_RECEIPT_EVENT = SIGNER.seal_event(
    edit_member(CREATED_EVENT, "/payload/receipt/signature_b64", UNTRUSTED_SIGNATURE)
)
CHAIN_CASES = {
    "valid": (BUNDLE, "ok ok ok ok ok", None),
    "untrusted key": (Signer("other").bundle(), "failed failed failed not-run failed", "key"),
    "receipt": (
        SIGNER.bundle(RECORD, [INVALID_RECEIPT_EVENT]),
        "ok failed failed not-run ok",
        "record",
    ),
    "event": (edit_and_sign_bundle("/events/1/target", "x"), "ok ok failed not-run ok", "events"),
    "no receipt": (
        edit_and_sign_bundle("/events/0", REMOVED),
        "ok partial failed not-run ok",
        "events",
    ),
    "state": (edit_and_sign_bundle("/state/event_count", 9), "ok ok ok failed ok", "state"),
    "partial state": (edit_and_sign_bundle("/state/novelty", 1), "ok ok ok partial ok", None),
    "bundle signature": (
        edit_member(BUNDLE, "/bundle_signature", REMOVED),
        "ok ok ok ok failed",
        "bundle",
    ),
    "unreadable": (edit_member(BUNDLE, "/events", REMOVED), " ".join(["not-run"] * 5), None),
}


@pytest.mark.parametrize("case", CHAIN_CASES)
def test_chain_shows_status_of_each_link(render_page, case):
    document, statuses, first_broken = CHAIN_CASES[case]
    chain = get_section(render_page(document), "chain")
    assert re.findall('<li class="(.*?)"', chain) == statuses.split()
    expected = [first_broken] if first_broken else []
    assert re.findall(r"first breaks at the (\w+)", extract_text(chain)) == expected
    assert extract_text(chain).count("Valid") == statuses.split().count("ok")


def test_chain_points_to_failure_outside_its_links(render_page):
    page = render_page(BUNDLE, "--expect", "2401.00001")
    assert get_headline(page) == "Failed"
    assert "The fault is outside these links" in get_section(page, "chain")


def test_chain_names_schema_failure(render_page):
    chain = get_section(render_page(edit_and_sign_bundle("/state/event_count", REMOVED)), "chain")
    assert "Not established" in chain
    assert "schema check failed" in chain


def test_timeline_orders_events_and_shows_status(render_page):
    cosigner = Signer("friend")
    early = SIGNER.event(RECORD, "early", {}, created_at="2026-09-01T01:00:00+02:00")
    late = SIGNER.event(
        RECORD, "late", {}, created_at=LATER_TIMESTAMP, supersedes=[early["event_id"]]
    )
    cosigned = cosigner.event(RECORD, "cosigned", {}, created_at="2026-10-01T00:00:00Z")
    forged = SIGNER.event(RECORD, "forged", {}, created_at="2026-08-01T00:00:00Z") | {"target": "x"}
    bundle = make_bundle(cosigned, late, forged, early, cosigners=[cosigner])
    bundle = SIGNER.seal(bundle | {"events": [7, *bundle["events"]]})
    events = extract_text(get_section(render_page(bundle), "events"))
    assert re.findall(r"(\w+) on \w+ (valid|invalid|superseded)", events) == [
        ("record_created", "valid"),
        ("forged", "invalid"),
        ("early", "superseded"),
        ("late", "valid"),
        ("cosigned", "valid"),
        ("nothing", "invalid"),
    ]
    assert f"{cosigner.key.fingerprint}, a key that only this bundle lists" in events


@pytest.mark.parametrize(
    "document",
    [make_bundle(FIRST_CLAIM, CONFLICTING_CLAIM), make_proof(FIRST_CLAIM, CONFLICTING_CLAIM)],
)
def test_equivocation_is_shown_side_by_side(render_page, document):
    section = get_section(render_page(document), "equivocations")
    assert "for one instant" in section
    assert "/verdict/one_line_summary" in section
    sides = zip(
        re.findall("sha256:[0-9a-f]+", section), re.findall("<mark>(.*?)<", section), strict=True
    )
    assert dict(sides) == {FIRST_CLAIM["event_id"]: "holds", CONFLICTING_CLAIM["event_id"]: "fails"}


def test_timeline_truncation_keeps_equivocation(render_page):
    extra_events = [SIGNER.event(RECORD, "note", {}, target=str(index)) for index in range(150)]
    pair = (
        make_snapshot("one", created_at=LATER_TIMESTAMP),
        make_snapshot("other", created_at="2026-09-02T00:00:00Z"),
    )
    page = render_page(make_bundle(*extra_events, *pair))
    assert extract_text(get_section(page, "events")).count("equivocation 1") == 2
    assert "And 53 more" in get_section(page, "events")
    assert "nothing orders" in get_section(page, "equivocations")
