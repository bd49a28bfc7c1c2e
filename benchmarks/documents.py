"""Benchmark documents by index. Bundles have the real bundle's shape and size, and a test key."""

import json
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from vectors.run import decode_parts, load_cases
from verifier import Source, canonical_sha256, pith_number
from verifier.testing import Signer, to_bytes
from verifier.testing.ledgers import Citation, make_ledger, write_ledger

ROOT = Path(__file__).parent.parent
REAL_BUNDLE = ROOT / "vectors/real/bundle-2506.17974.json"
SIGNER = Signer()
KEY_OPTIONS = ("--key", SIGNER.key.raw.hex())

_BUNDLE_TEXT = REAL_BUNDLE.read_text()
_PAPER = json.loads(_BUNDLE_TEXT)["events"][1]["payload"]["graph_snapshot"]["paper"]
_ABSTRACT_SUFFIX = "distributed learning systems."
_RECORD = json.loads(_BUNDLE_TEXT)["canonical_record"]


def make_arxiv_id(index):
    """Return a distinct arXiv id for `index`."""
    return f"{2001 + index // 100_000}.{index % 100_000:05}"


def make_bundle(index, **snapshot):
    """Return the real bundle re-signed under the id of `index`, with extra `snapshot` members."""
    record = _RECORD | {"source": _RECORD["source"] | {"id": make_arxiv_id(index)}}
    text = _BUNDLE_TEXT.replace(_RECORD["source"]["id"], make_arxiv_id(index))
    text = text.replace(canonical_sha256(_RECORD), canonical_sha256(record))
    old_suffix, new_suffix = (pith_number(value)[-26:] for value in (_RECORD, record))
    for length in (26, 16, 12, 8):
        text = text.replace(old_suffix[:length], new_suffix[:length])
    bundle = json.loads(text)
    bundle["events"][1]["payload"]["graph_snapshot"] |= snapshot
    return SIGNER.adopt(bundle)


def make_float_bundle(index):
    """Return bundle `index` with floats in its snapshot."""
    return make_bundle(index, scores={"novelty": 0.8 + index / 1e6, "rigour": 7.0, "weight": 0.125})


def make_tiny_float_bundle(index):
    """Return bundle `index` with a float in exponent notation."""
    return make_bundle(index, scores={"p_value": 1e-07 * (index + 1), "novelty": 0.8})


def make_non_ascii_bundle(index):
    """Return bundle `index` with non-ASCII text."""
    return make_bundle(
        index, remark="Schr\u00f6dinger\u2019s na\u00efve bound \u2013 \u03b1 \u2264 1"
    )


def make_chain_bundle(index, count):
    """Return bundle `index` with `count` events; all but the first two form one chain."""
    # Of two builds with equal times, the shorter one would have lost events.
    built_at = datetime(2026, 9, 1) + timedelta(seconds=count)
    bundle = make_bundle(index) | {"built_at": f"{built_at.isoformat()}Z"}
    previous = None
    for number in range(count - 2):
        payload = {"note": f"Remark {number}", "ref_index": number}
        event = SIGNER.event(bundle["canonical_record"], "remark", payload, prev_event=previous)
        bundle["events"].append(event)
        previous = event["event_id"]
    return SIGNER.rebuild(bundle)


def make_rebuilt_bundle(index):
    """Return a later build of bundle `index`; one in ten has a new snapshot."""
    bundle = make_bundle(index) | {"built_at": "2026-09-17T00:00:00Z"}
    if index % 10 == 0:
        later = bundle["events"][1] | {"created_at": "2026-09-01T00:00:00Z"}
        bundle["events"][1] = SIGNER.seal_event(later)
    return SIGNER.rebuild(bundle)


def make_altered_bundle(index):
    """Return the bytes of bundle `index` with one character changed after signing."""
    return to_bytes(make_bundle(index)).replace(b"Trustworthy", b"Trustworthx", 1)


def make_forged_bundle(index):
    """Return bundle `index` with an invalid bundle signature."""
    bundle = make_bundle(index)
    bundle["bundle_signature"]["signature_b64"] = bundle["events"][0]["signature"]["signature_b64"]
    return bundle


def make_malformed_bundle(index):
    """Return bundle `index` without a required member."""
    bundle = make_bundle(index)
    del bundle["events"][1]["target"]
    return bundle


def make_truncated_bundle(index):
    """Return the bytes of bundle `index` without the last 1,000."""
    return to_bytes(make_bundle(index))[:-1000]


def make_indented_bundle(index):
    """Return the bytes of bundle `index`, pretty-printed."""
    return json.dumps(make_bundle(index), indent=2).encode()


def make_state(index):
    """Return the state of bundle `index`."""
    return make_bundle(index)["state"]


def make_record(index):
    """Return the record and receipt of bundle `index`."""
    return make_bundle(index)["events"][0]["payload"]


@cache
def load_conformance_case(name):
    """Return the bytes of the first file of the conformance case `name`."""
    return decode_parts(load_cases()[name]["files"][0]["bytes"])


def make_integrity_report(_):
    """Return the same integrity report for every index."""
    return load_conformance_case("integrity/advisory")


def make_manifest(_):
    """Return the same mirror manifest for every index."""
    return load_conformance_case("documents/manifest")


def make_proof(_):
    """Return the same equivocation proof for every index."""
    return load_conformance_case("documents/proof")


def make_citation_page(index, observations=31):
    """Return citation page `index` with `observations` entries (the real mean by default).

    A quarter of the works are unresolved, and pages share works.
    """
    cited = [
        Citation(
            f"Scaling the Training of Made-Up Models on Imaginary Clusters, Part {index + offset}",
            "unresolved" if offset % 4 == 3 else "verified fuzzy",
        )
        for offset in range(observations - 2)
    ]
    title = f"A Synthetic Study of Communication in Distributed Training, Number {index}"
    source = Source("arxiv", make_arxiv_id(index), 1)
    return write_ledger(make_ledger([*cited, cited[0]], cited[:1], title=title, source=source))


def make_metadata_row(index):
    """Return row `index` in the format of arXiv's snapshot, with the real paper's text."""
    paper, authors = _PAPER, _PAPER["authors_text"]
    return {
        "id": make_arxiv_id(index),
        "submitter": None,
        "authors": authors,
        "title": paper["title"],
        "comments": "12 pages, 4 figures",
        "journal-ref": None,
        "doi": None,
        "report-no": None,
        "categories": paper["primary_cat"],
        "license": paper["license"],
        "abstract": f"  {paper['abstract_excerpt']}{_ABSTRACT_SUFFIX}\n",
        "versions": [{"version": "v1", "created": "Sun, 22 Jun 2025 10:21:49 GMT"}],
        "update_date": "2025-06-24",
        "authors_parsed": [[*name.split()[::-1], ""] for name in authors.split(", ")],
    }
