"""Bundle builders, and tables of bundles with their expected finding codes."""

import copy

from tests.helpers.integrity_cases import hash_value
from tests.helpers.support import (
    RECORD,
    REMOVED,
    SIGNER,
    edit_member,
)
from verifier import pith_number
from verifier.core.canonical import omit_members
from verifier.testing import Signer, make_paper, make_record, snapshot_payload

AUTHOR = Signer("author")
OTHER_RECORD = make_record("2501.00001")
CREATED, SNAPSHOT = SIGNER.record_created(RECORD), SIGNER.snapshot(RECORD)
LATER = "2026-07-06T00:00:00Z"


def make_bundle(*events, **options):
    return SIGNER.bundle(RECORD, events, **options)


def edit_bundle(pointer, value, bundle=None):
    """Set `pointer` to `value`, then recompute only the state hash and the bundle signature."""
    return SIGNER.seal(edit_member(bundle or SIGNER.bundle(), pointer, value))


def edit_and_rebuild(pointer, value):
    return SIGNER.rebuild(edit_member(SIGNER.bundle(), pointer, value))


def edit_created_event(pointer, value):
    return make_bundle(SIGNER.seal_event(edit_member(CREATED, pointer, value)), SNAPSHOT)


def edit_snapshot(pointer, value):
    pointer = "/payload/graph_snapshot" + pointer
    return make_bundle(CREATED, SIGNER.seal_event(edit_member(SNAPSHOT, pointer, value)))


def make_challenge(text, signer=SIGNER, **options):
    return signer.event(RECORD, "challenge", {"text": text}, **options)


def make_verdict_snapshot(text, **options):
    return SIGNER.snapshot(RECORD, snapshot_payload(RECORD, verdict=text), **options)


def make_aliased_bundle(kind, value, record=RECORD):
    bundle = SIGNER.bundle(record)
    bundle["source_aliases"] = [{"alias_kind": kind, "alias_value": value}]
    return SIGNER.rebuild(bundle)


def remove_equivocations(bundle):
    return edit_bundle(
        "/state/equivocation_count", 0, edit_member(bundle, "/state/equivocations", [])
    )


def reverse_lists(bundle):
    state = (bundle := copy.deepcopy(bundle))["state"]
    current = state["current"]
    for items in (bundle["events"], state["applied_event_ids"], current["source_aliases"]):
        items.reverse()
    current["graph_snapshots"].reverse()
    return SIGNER.seal(bundle)


CHALLENGE = make_challenge("a")
# Has an event of an unknown type, so replay does not determine its whole state.
OPEN_BUNDLE = make_bundle(CREATED, SNAPSHOT, CHALLENGE)
REISSUED = SIGNER.seal_event(
    edit_member(CREATED, "/payload/receipt/signed_at", LATER) | {"created_at": LATER}
)
CREATED_WITHOUT_RECEIPT = SIGNER.seal_event(edit_member(CREATED, "/payload/receipt", REMOVED))
UNKNOWN_ID = "sha256:" + "0" * 64
REPLY = SIGNER.event(RECORD, "reply", {"event_id": UNKNOWN_ID})
SMALL_ORDER_KEY = {"key_id": "x", "algorithm": "ed25519", "public_key_b64": "AQ" + "A" * 41 + "="}
RECEIPT = "/payload/receipt"
ZENODO_RECORD = make_record() | {"source": {"kind": "zenodo", "id": "77", "version": 1}}

FAILING_BUNDLES = {
    "different bundle version": (
        edit_bundle("/bundle_version", "2.0"),
        "schema.unsupported-version",
    ),
    "different state version": (
        edit_bundle("/state/state_version", "1.1"),
        "schema.unsupported-version",
    ),
    "different merge version": (edit_bundle("/merge_version", "v2"), "schema.unsupported-version"),
    "state's merge version": (
        edit_bundle("/state/merge_version", "v2"),
        "schema.unsupported-version",
    ),
    "invalid offset": (edit_bundle("/built_at", "2026-07-05T12:00:00+00:60"), "schema.invalid"),
    "invalid day": (edit_bundle("/built_at", "2026-02-30T00:00:00Z"), "schema.invalid"),
    "line break after a time": (edit_bundle("/built_at", LATER + "\n"), "schema.invalid"),
    "line break after a hash": (
        edit_bundle("/canonical_sha256", "0" * 64 + "\n"),
        "schema.invalid",
    ),
    "no state": (edit_bundle("/state", REMOVED), "schema.invalid"),
    "true for a count": (edit_bundle("/state/invalid_event_count", False), "schema.invalid"),
    "event that is a number": (edit_bundle("/events/1", 7), "schema.invalid"),
    "event on invalid day": (
        edit_bundle("/events/1", SIGNER.snapshot(RECORD, created_at="2026-13-01T00:00:00Z")),
        "schema.invalid",
    ),
    "year of the id": (
        edit_bundle("/pith_number", pith_number(RECORD).replace(":2025", ":2024")),
        "record.number-mismatch",
    ),
    "different short number": (
        edit_bundle("/short_pith_number", "pith:AAAAAAAA"),
        "record.number-mismatch",
    ),
    "different record hash": (edit_bundle("/canonical_sha256", "0" * 64), "record.hash-mismatch"),
    "true for a version": (edit_bundle("/source/version", True), "record.source-mismatch"),
    "different arXiv alias": (make_aliased_bundle("arxiv", "2501.00001"), "record.alias-mismatch"),
    "different version's alias": (
        make_aliased_bundle("arxiv_version", "2501.99999v2"),
        "record.alias-mismatch",
    ),
    "different arXiv DOI": (
        make_aliased_bundle("doi", "10.48550/arXiv.2501.00001"),
        "record.alias-mismatch",
    ),
    "different short alias": (
        make_aliased_bundle("pith_short_12", "A" * 12),
        "record.alias-mismatch",
    ),
    "different shortest alias": (
        make_aliased_bundle("pith_short_8", "A" * 8),
        "record.alias-mismatch",
    ),
    "different longest alias": (
        make_aliased_bundle("pith_short_16", "A" * 16),
        "record.alias-mismatch",
    ),
    "id as a short alias": (
        make_aliased_bundle("pith_short_8", "2501.99999"),
        "record.alias-mismatch",
    ),
    "wrong listed fingerprint": (
        edit_bundle("/public_keys/0/fingerprint_sha256_hex", "0" * 32),
        "key.inconsistent",
    ),
    "small-order listed key": (edit_bundle("/public_keys/0", SMALL_ORDER_KEY), "key.inconsistent"),
    "no events": (make_bundle(), "event.no-record"),
    "no record_created": (make_bundle(SNAPSHOT), "event.no-record"),
    "no receipt": (edit_created_event(RECEIPT, REMOVED), "receipt.unsigned"),
    "receipt marked unsigned": (
        edit_created_event(RECEIPT + "/signature_status", "x"),
        "receipt.unsigned",
    ),
    "other paper's receipt": (
        edit_created_event(RECEIPT, SIGNER.receipt(OTHER_RECORD)),
        "receipt.hash-mismatch",
    ),
    "other paper's signature": (
        edit_created_event(
            RECEIPT + "/signature_b64", SIGNER.receipt(OTHER_RECORD)["signature_b64"]
        ),
        "receipt.bad-signature",
    ),
    "receipt by a listed key": (
        SIGNER.bundle(
            RECORD,
            edit_created_event(RECEIPT, AUTHOR.receipt(RECORD))["events"],
            cosigners=[AUTHOR],
        ),
        "key.untrusted",
    ),
    "receipt's algorithm": (
        edit_created_event(RECEIPT + "/algorithm", "none"),
        "receipt.signature-label",
    ),
    "receipt's key id": (edit_created_event(RECEIPT + "/key_id", "x"), "receipt.signature-label"),
    "different record in the event": (
        edit_created_event("/payload/canonical_record", OTHER_RECORD),
        "event.record-mismatch",
    ),
    "different hash in the event": (
        edit_created_event("/payload/canonical_sha256", "0" * 64),
        "record.hash-mismatch",
    ),
    "different id in the event": (
        edit_created_event("/payload/source_id", "x"),
        "record.source-mismatch",
    ),
    "different kind in the event": (
        edit_created_event("/payload/source_kind", "x"),
        "record.source-mismatch",
    ),
    "different version in the event": (
        edit_created_event("/payload/source_version", 2),
        "record.source-mismatch",
    ),
    "bad receipt before a good one": (
        make_bundle(CREATED_WITHOUT_RECEIPT, REISSUED),
        "receipt.unsigned",
    ),
    "other paper's event": (
        make_bundle(CREATED, SIGNER.snapshot(OTHER_RECORD)),
        "event.subject-mismatch",
    ),
    "other paper's snapshot": (edit_snapshot("/source/id", "2501.00001"), "event.source-mismatch"),
    "unsigned event": (edit_bundle("/events/1/signature", REMOVED), "event.unsigned"),
    "event marked unsigned": (
        edit_bundle("/events/1/signature/signature_status", "x"),
        "event.unsigned",
    ),
    "empty signature": (edit_bundle("/events/1/signature/signature_b64", ""), "event.unsigned"),
    "altered event": (edit_bundle("/events/1/target", "x"), "event.hash-mismatch"),
    "different event id": (edit_bundle("/events/1/event_id", UNKNOWN_ID), "event.id-mismatch"),
    "different event's signature": (
        edit_bundle("/events/1/signature", CREATED["signature"]),
        "event.bad-signature",
    ),
    "event's signed message": (
        edit_bundle("/events/1/signature/signed_message", "x"),
        "event.signature-label",
    ),
    "bad repeat of a good event": (
        make_bundle(CREATED, SNAPSHOT, SNAPSHOT | {"signature": CREATED["signature"]}),
        "event.bad-signature",
    ),
    "different signer's fingerprint": (
        edit_created_event("/signer/public_key_fingerprint", "0" * 32),
        "event.signer-mismatch",
    ),
    "different signer's id": (edit_created_event("/signer/key_id", "x"), "event.signer-mismatch"),
    "snapshot by a listed key": (
        make_bundle(CREATED, AUTHOR.snapshot(RECORD), cosigners=[AUTHOR]),
        "key.untrusted",
    ),
    "unlisted co-signer": (
        make_bundle(CREATED, SNAPSHOT, make_challenge("a", AUTHOR)),
        "key.untrusted",
    ),
    "stale state hash": (
        SIGNER.sign_bundle(edit_member(SIGNER.bundle(), "/state/state_sha256", "0" * 64)),
        "state.hash-mismatch",
    ),
    "2.0 for 2": (edit_bundle("/state/event_count", 2.0), "state.count-mismatch"),
    "wrong valid count": (
        edit_bundle("/state/valid_event_count", 2, OPEN_BUNDLE),
        "state.count-mismatch",
    ),
    "count without its list": (
        edit_bundle("/state/equivocation_count", 1, OPEN_BUNDLE),
        "state.count-mismatch",
    ),
    "list without its count": (
        edit_bundle("/state/invalid_events", [{}], OPEN_BUNDLE),
        "state.count-mismatch",
    ),
    "invalid event without a source": (
        edit_bundle(
            "/state/invalid_event_count", 1, edit_member(OPEN_BUNDLE, "/state/invalid_events", [{}])
        ),
        "state.count-mismatch",
    ),
    "different number in the state": (
        edit_bundle("/state/pith_number", pith_number(OTHER_RECORD), OPEN_BUNDLE),
        "state.mismatch",
    ),
    "different record in the state": (
        edit_bundle("/state/current/canonical_record/x", 1, OPEN_BUNDLE),
        "state.mismatch",
    ),
    "other aliases in the state": (
        edit_bundle("/state/current/source_aliases/0", REMOVED, OPEN_BUNDLE),
        "state.mismatch",
    ),
    "correction without a source": (
        edit_bundle("/state/current/corrections", [{}]),
        "state.mismatch",
    ),
    "event reference without its payload": (
        edit_bundle("/state/current/graph_snapshots/0/payload", REMOVED),
        "state.mismatch",
    ),
    "event reference of no event": (
        edit_bundle("/state/x", [[{"payload": {"event_id": UNKNOWN_ID}}]], OPEN_BUNDLE),
        "state.unknown-event",
    ),
    "applied id of no event": (
        edit_bundle(
            "/state/applied_event_ids",
            [*OPEN_BUNDLE["state"]["applied_event_ids"], UNKNOWN_ID],
            OPEN_BUNDLE,
        ),
        "state.unknown-event",
    ),
    "altered reference to an unknown event": (
        edit_bundle(
            "/state/current/corrections",
            [{"event_id": CHALLENGE["event_id"], "payload": {}}],
            OPEN_BUNDLE,
        ),
        "state.misquoted-event",
    ),
    "1.0 for 1 in a event reference": (
        edit_bundle("/state/current/record_created/payload/source_version", 1.0),
        "state.misquoted-event",
    ),
    "snapshot omitted": (
        edit_bundle("/state/current/graph_snapshots", [], OPEN_BUNDLE),
        "state.missing-event",
    ),
    "no graph_snapshots member": (
        edit_bundle("/state/current/graph_snapshots", REMOVED, OPEN_BUNDLE),
        "state.missing-event",
    ),
    "record_created omitted": (
        edit_bundle("/state/current/record_created", None, OPEN_BUNDLE),
        "state.missing-event",
    ),
    "applied id omitted": (
        edit_bundle("/state/applied_event_ids/0", REMOVED, OPEN_BUNDLE),
        "state.missing-event",
    ),
    "conflict undeclared": (
        remove_equivocations(
            make_bundle(CREATED, make_verdict_snapshot("a"), make_verdict_snapshot("b"))
        ),
        "state.hidden-conflict",
    ),
    "no outer signature": (omit_members(SIGNER.bundle(), "bundle_signature"), "bundle.unsigned"),
    "null outer signature": (SIGNER.bundle() | {"bundle_signature": None}, "bundle.unsigned"),
    "event dropped, the state rebuilt": (
        make_bundle(CREATED) | {"bundle_signature": SIGNER.bundle()["bundle_signature"]},
        "bundle.hash-mismatch",
    ),
    "jcs instead of pith": (
        Signer(form="jcs").sign_bundle(SIGNER.bundle() | {"x": 1.0}),
        "bundle.hash-mismatch",
    ),
    "listed key signs the whole": (
        AUTHOR.sign_bundle(make_bundle(CREATED, make_challenge("a", AUTHOR), cosigners=[AUTHOR])),
        "key.untrusted",
    ),
    "co-signer injected": (
        make_bundle(CREATED, make_challenge("a", AUTHOR), cosigners=[AUTHOR])
        | {"bundle_signature": OPEN_BUNDLE["bundle_signature"]},
        "bundle.hash-mismatch",
    ),
}


ASCII_SIGNER, RENAMED_SIGNER = Signer(form="pith-ascii"), Signer(key_id="the same key")
FIRST_SNAPSHOT = make_verdict_snapshot("a")
UNKNOWN_TYPE, NOT_REPRODUCED = "event.unknown-type", "state.not-reproduced"
OLD_PAPER = make_paper(
    license="", cross_cats=["math.RT", "gr-qc"], submitted_at="1992-05-18T00:00:00Z"
)
OLD_RECORD = make_record("hep-th/9205059", 3, OLD_PAPER)
PLAIN_OLD_RECORD = make_record("hep-th/9205059")

VERIFIED_BUNDLES = {
    "usual two events": (SIGNER.bundle(), []),
    "no snapshot": (make_bundle(CREATED), []),
    "old-style id": (
        SIGNER.bundle(
            OLD_RECORD,
            [
                SIGNER.record_created(OLD_RECORD),
                SIGNER.snapshot(
                    OLD_RECORD, snapshot_payload(OLD_RECORD, OLD_PAPER | {"license": None})
                ),
            ],
        ),
        [],
    ),
    "source that is not arXiv": (make_aliased_bundle("arxiv", "2501.00001", ZENODO_RECORD), []),
    "journal's DOI": (make_aliased_bundle("doi", "10.1000/182"), []),
    "DOI in arXiv's own case": (make_aliased_bundle("doi", "10.48550/arXiv.2501.99999"), []),
    "this paper in another notation": (make_aliased_bundle("arxiv", "arXiv:2501.99999v1"), []),
    "short alias in lower case": (
        make_aliased_bundle("pith_short_8", pith_number(RECORD)[10:18].lower()),
        [],
    ),
    "old-style id in upper case": (
        make_aliased_bundle("arxiv", "HEP-TH/9205059", PLAIN_OLD_RECORD),
        [],
    ),
    "event with no links": (
        make_bundle(CREATED, SIGNER.seal_event(omit_members(SNAPSHOT, "supersedes", "prev_event"))),
        [],
    ),
    "alias of a new kind": (make_aliased_bundle("isbn", "x"), []),
    "no aliases": (edit_and_rebuild("/source_aliases", []), []),
    "time with no zone": (edit_bundle("/built_at", "2026-08-17 14:35:27.5"), []),
    "early snapshot": (edit_snapshot("/integrity", REMOVED), []),
    "snapshot with no paper": (edit_snapshot("/paper", REMOVED), []),
    "claims, whose hash is unknown": (
        edit_snapshot("/claims", {"count": 1, "snapshot_sha256": "x"}),
        [],
    ),
    "repeated event": (make_bundle(CREATED, SNAPSHOT, SNAPSHOT, CREATED), []),
    "lists in different order": (
        reverse_lists(
            make_bundle(
                CREATED,
                FIRST_SNAPSHOT,
                make_verdict_snapshot("b", prev_event=FIRST_SNAPSHOT["event_id"]),
            )
        ),
        [],
    ),
    "one key under two ids": (
        make_bundle(CREATED, SNAPSHOT, RENAMED_SIGNER.snapshot(RECORD), cosigners=[RENAMED_SIGNER]),
        [],
    ),
    "two listed ids in one event": (
        make_bundle(CREATED, RENAMED_SIGNER.seal_event(SNAPSHOT), cosigners=[RENAMED_SIGNER]),
        [],
    ),
    "superseded snapshot": (
        make_bundle(
            CREATED,
            FIRST_SNAPSHOT,
            make_verdict_snapshot("b", supersedes=[FIRST_SNAPSHOT["event_id"]]),
        ),
        [],
    ),
    "floats and other text": (
        make_bundle(CREATED, make_verdict_snapshot([1e-7, 1.0, 2**70, "é\U0001f600"])),
        [],
    ),
    "hashes in the ASCII form": (
        ASCII_SIGNER.bundle(RECORD, [CREATED, ASCII_SIGNER.seal_event(make_verdict_snapshot("é"))]),
        ["event.ascii-form", "state.ascii-form", "bundle.ascii-form"],
    ),
    "integrity hash in the ASCII form": (
        edit_snapshot(
            "/integrity",
            {
                "detectors_run": [],
                "findings": ["é"],
                "snapshot_sha256": hash_value(
                    {"payload": {"detectors": [], "findings": ["é"]}}, "pith-ascii"
                ),
            },
        ),
        [],
    ),
    "different title": (edit_snapshot("/paper/title", "Another"), ["event.paper-mismatch"]),
    "title that is not a string": (edit_snapshot("/paper/title", 7), ["event.paper-mismatch"]),
    "different short abstract": (
        edit_snapshot("/paper/abstract_excerpt", "x" * 599),
        ["event.paper-mismatch"],
    ),
    "truncated abstract": (edit_snapshot("/paper/abstract_excerpt", "x" * 600), []),
    "different category": (edit_snapshot("/paper/primary_cat", "cs.AI"), ["event.paper-mismatch"]),
    "different non-ASCII title": (
        edit_snapshot("/paper/title", "Über"),
        ["record.text-unconfirmed"],
    ),
    "categories that are not strings": (
        edit_snapshot("/paper/cross_cats", [1, "a"]),
        ["event.paper-mismatch"],
    ),
    **{
        f"wrong hash of empty {name}": (
            edit_snapshot(f"/{name}/snapshot_sha256", "x"),
            ["event.snapshot-hash"],
        )
        for name in ("claims", "references", "formal_canon", "author_claims")
    },
    **{
        f"{name} that the count omits": (
            edit_snapshot("/claims", {"count": 0, name: [{}], "snapshot_sha256": "x"}),
            [],
        )
        for name in ("items", "sample")
    },
    "critical integrity finding": (
        edit_snapshot("/integrity", {"findings": [{"severity": "critical", "detector": "doi"}]}),
        ["integrity.critical"],
    ),
    "wrong integrity hash": (
        edit_snapshot("/integrity/findings", [{}]),
        ["event.snapshot-hash", "integrity.finding"],
    ),
    "unknown type": (OPEN_BUNDLE, [UNKNOWN_TYPE]),
    "unknown type in its own state member": (
        edit_bundle("/state/current/corrections", [CHALLENGE | {"status": "open"}], OPEN_BUNDLE),
        [UNKNOWN_TYPE, NOT_REPRODUCED],
    ),
    "unknown type that is not applied": (
        edit_bundle(
            "/state/applied_event_ids", SIGNER.bundle()["state"]["applied_event_ids"], OPEN_BUNDLE
        ),
        [UNKNOWN_TYPE, NOT_REPRODUCED],
    ),
    "foreign ids in the state": (
        edit_bundle(
            "/state/x", [{"event_id": 4442}, {"event_id": "x"}, REPLY], make_bundle(CREATED, REPLY)
        ),
        [UNKNOWN_TYPE, NOT_REPRODUCED],
    ),
    "co-signer": (
        make_bundle(CREATED, make_challenge("a", AUTHOR), cosigners=[AUTHOR]),
        ["event.cosigned", UNKNOWN_TYPE],
    ),
    "co-signed event twice": (
        make_bundle(CREATED, *[make_challenge("a", AUTHOR)] * 2, cosigners=[AUTHOR]),
        ["event.cosigned", UNKNOWN_TYPE],
    ),
    "missing link": (
        make_bundle(CREATED, make_verdict_snapshot("a", prev_event=UNKNOWN_ID)),
        ["event.missing-previous"],
    ),
    "conflict declared": (
        make_bundle(CREATED, FIRST_SNAPSHOT, make_verdict_snapshot("b")),
        ["event.equivocation", "event.conflict"],
    ),
    "conflict declared in another layout": (
        edit_bundle(
            "/state/equivocations",
            ["?"],
            make_bundle(CREATED, FIRST_SNAPSHOT, make_verdict_snapshot("b")),
        ),
        ["event.equivocation", "event.conflict", NOT_REPRODUCED],
    ),
    "unordered snapshots undeclared": (
        remove_equivocations(
            make_bundle(CREATED, FIRST_SNAPSHOT, make_verdict_snapshot("b", created_at=LATER))
        ),
        ["event.equivocation", NOT_REPRODUCED],
    ),
    "conflict of unknown events undeclared": (
        remove_equivocations(make_bundle(CREATED, CHALLENGE, make_challenge("b"))),
        ["event.equivocation", UNKNOWN_TYPE, NOT_REPRODUCED],
    ),
    "reissued record_created in current": (
        edit_bundle(
            "/state/current/record_created",
            make_bundle(REISSUED)["state"]["current"]["record_created"],
            make_bundle(CREATED, REISSUED),
        ),
        ["event.equivocation", NOT_REPRODUCED],
    ),
    "timestamp proofs": (
        edit_bundle(
            "/state/current/timestamp_anchors", [{}], edit_bundle("/timestamp_proofs", [{}])
        ),
        [NOT_REPRODUCED, "bundle.timestamps-unchecked"],
    ),
}
