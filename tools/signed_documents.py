"""Valid documents of every kind, and re-signing of modified ones, for tests and the fuzzer."""

from contextlib import suppress
from hashlib import sha256

from verifier.core.canonical import canonical_sha256, canonicalize
from verifier.core.number import pith_number
from verifier.core.parser import Json, JsonObject
from verifier.documents.proof import make_proof
from verifier.testing.papers import CREATED_AT, make_paper, make_record
from verifier.testing.signer import Signer

# Raised by a signing step when the document lacks the structure that the step requires.
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)


def make_valid_documents(signer: Signer) -> dict[str, JsonObject]:
    """Return a document of each JSON kind, keyed by kind, with no error under `signer.key`."""
    record, author = make_record(), Signer("author")
    first = signer.event(record, "correction", {"text": "one"})
    conflicting = signer.event(record, "correction", {"text": "another"})
    links = {"supersedes": [first["event_id"]], "prev_event": first["event_id"]}
    events = [
        signer.record_created(record),
        signer.snapshot(record),
        first,
        signer.event(record, "correction", {"text": "caf\xe9"}, **links),
        author.event(record, "author_attestation", {"weight": 0.5}),
    ]
    mirror = {"base_url": "https://mirror.example", "public_key": signer.key.to_dict()}
    return {
        "bundle": signer.bundle(record, events, cosigners=[author]),
        "state": signer.bundle(record)["state"],
        "record": {
            "record_type": "pith_number_record",
            "pith_number": pith_number(record),
            "source": dict(record["source"]),
            "paper": make_paper(),
            "canonical_record": record,
            "receipt": signer.receipt(record),
        },
        "graph": events[1]["payload"]["graph_snapshot"],
        "integrity": re_sign_document(
            _make_integrity_report(record["source"]["id"], signer), signer
        ),
        "manifest": {
            "manifest_type": "pith_mirror_manifest",
            "manifest_version": "1.0",
            "mirrors": [mirror],
        },
        "proof": make_proof(first, conflicting),
    }


def _make_integrity_report(arxiv_id: str, signer: Signer) -> JsonObject:
    finding = {
        "detector": "doi",
        "severity": "advisory",
        "verdict_class": "incontrovertible",
        "ref_index": 1,
        "audited_at": CREATED_AT,
        "note": "The DOI is truncated \u2013 a synthetic finding.",
    }
    payload = finding | {"arxiv_id": arxiv_id, "paper_version": 1, "evidence": {"doi": "10.0/x"}}
    counts = {"critical": 0, "advisory": 1, "informational": 0}
    return {
        "schema": "https://pith.science/schemas/pith-integrity/v1.json",
        "arxiv_id": arxiv_id,
        "pith_number": arxiv_id,
        "integrity": {
            "available": True,
            "clean": False,
            "summary": counts | {"by_detector": {"doi": counts | {"total": 1}}},
            "detectors_run": [{"name": "doi"}],
            "findings": [finding],
        },
        "events": [{"payload": payload, "signing_key_id": signer.key.key_id}],
    }


def re_sign_document(document: Json, signer: Signer) -> Json:
    """Return `document` rehashed and re-signed by `signer`, as far as its structure allows."""
    for step in (_sign_events, _sign_receipt, _hash_findings, _hash_state, _sign_bundle):
        with suppress(*_SHAPE_ERRORS):
            document = step(document, signer)
    return document


def _sign_events(document: JsonObject, signer: Signer) -> JsonObject:
    events = [_sign_event(event, signer) for event in document["events"]]
    if events != document["events"] and "state" in document:
        with suppress(*_SHAPE_ERRORS):
            return signer.rebuild(document | {"events": events})
    return document | {"events": events}


def _sign_event(event: Json, signer: Signer) -> Json:
    with suppress(*_SHAPE_ERRORS):
        if "signing_key_id" in event:
            return _sign_finding(event, signer)
        signed = signer.seal_event(event)
        # An unchanged event keeps its signature, which may be a cosigner's or the edited member.
        if signed["content_sha256"] != event.get("content_sha256"):
            return signed
    return event


def _sign_finding(event: JsonObject, signer: Signer) -> JsonObject:
    def compute_ascii_hash(value: Json) -> str:
        return sha256(canonicalize(value, "pith-ascii")).hexdigest()

    payload = event["payload"]
    evidence = {"d": payload.get("detector"), "e": payload.get("evidence")}
    payload = payload | {"evidence_hash": compute_ascii_hash(evidence)}
    digest = compute_ascii_hash(payload)
    signature = {"payload_sha256": digest, "signature_b64": signer.sign(digest)}
    return event | {"payload": payload} | signature


def _sign_receipt(document: JsonObject, signer: Signer) -> JsonObject:
    record = document["canonical_record"]
    if document["receipt"]["canonical_sha256"] == canonical_sha256(record):
        return document
    document = document | {"receipt": signer.receipt(record)}
    with suppress(*_SHAPE_ERRORS):
        document["pith_number"] = pith_number(record)
    return document


def _hash_findings(document: JsonObject, signer: Signer) -> JsonObject:
    section = document["integrity"]
    lists = {"detectors": section["detectors_run"], "findings": section["findings"]}
    digest = canonical_sha256({"payload": lists})
    return document | {"integrity": section | {"snapshot_sha256": digest}}


def _hash_state(document: JsonObject, signer: Signer) -> Json:
    return signer.seal({"state": document})["state"] if "state_type" in document else document


def _sign_bundle(document: JsonObject, signer: Signer) -> JsonObject:
    signed = signer.seal(document)
    declared = document["bundle_signature"]["bundle_sha256"]
    return document if signed["bundle_signature"]["bundle_sha256"] == declared else signed
