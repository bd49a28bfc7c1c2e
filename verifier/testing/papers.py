"""Synthetic papers, records and snapshots in the formats that Pith publishes."""

from verifier.core.canonical import canonical_sha256
from verifier.core.number import ARXIV_DOI, get_number_suffix, hash_normalized_text, pith_number
from verifier.core.parser import Json, JsonObject

CREATED_AT = "2026-07-05T11:25:26Z"
BUILDER = "pith-verify-test-signer"


def make_paper(**changes: Json) -> JsonObject:
    """Return a snapshot's `paper` with `changes` applied; the excerpt is the whole abstract."""
    paper = {
        "title": "A Synthetic Paper for Testing Verifiers",
        "license": "http://creativecommons.org/licenses/by/4.0/",
        "headline": "",
        "cross_cats": [],
        "primary_cat": "cs.CR",
        "authors_text": "",
        "submitted_at": "2025-01-02T03:04:05Z",
        "abstract_excerpt": "This paper does not exist. It is here to be signed with a test key.",
    }
    return paper | changes


def make_record(
    arxiv_id: str = "2501.99999", version: int = 1, paper: JsonObject | None = None
) -> JsonObject:
    """Return the canonical record of `paper` (default: `make_paper()`) at `arxiv_id`, `version`."""
    paper = paper or make_paper()
    return {
        "source": {"id": arxiv_id, "kind": "arxiv", "version": version},
        "metadata": {
            "license": paper["license"],
            "primary_cat": paper["primary_cat"],
            "submitted_at": paper["submitted_at"],
            "cross_cats_sorted": sorted(paper["cross_cats"]),
            "title_canon_sha256": hash_normalized_text(paper["title"]),
            "abstract_canon_sha256": hash_normalized_text(paper["abstract_excerpt"]),
        },
        "schema_version": "1.0",
    }


def snapshot_payload(
    record: JsonObject, paper: JsonObject | None = None, **changes: Json
) -> JsonObject:
    """Return a `graph_snapshot` payload for `record` and `paper`; `changes` replace members."""
    empty_hash = {"snapshot_sha256": canonical_sha256({"payload": []})}
    snapshot = {
        "paper": paper or make_paper(),
        "claims": {"count": 0, "items": [], **empty_hash},
        "source": dict(record["source"]),
        "integrity": {
            "clean": True,
            "summary": {"advisory": 0, "critical": 0, "by_detector": {}, "informational": 0},
            "findings": [],
            "available": True,
            "detectors_run": [],
            "snapshot_sha256": canonical_sha256({"payload": {"detectors": [], "findings": []}}),
        },
        "references": {"count": 0, "sample": [], **empty_hash},
        "formal_canon": {"evidence_count": 0, **empty_hash},
        "author_claims": {"count": 0, **empty_hash},
        "builder_version": BUILDER,
    }
    return {"graph_snapshot": snapshot | changes, "verdict_id": None}


def make_aliases(record: JsonObject) -> list[JsonObject]:
    """Return the `source_aliases` of a bundle for `record`."""
    source, suffix = record["source"], get_number_suffix(pith_number(record))
    values = {
        "arxiv": source["id"],
        "arxiv_version": f"{source['id']}v{source['version']}",
        "doi": ARXIV_DOI + source["id"],
        **{f"pith_short_{length}": suffix[:length] for length in (12, 16, 8)},
    }
    return [
        {"alias_kind": kind, "alias_value": value, "created_at": CREATED_AT}
        for kind, value in values.items()
    ]
