"""The comparison of a run's records with arXiv's metadata."""

import json

from tests.helpers.support import RECORD, edit_member, get_codes, write_document
from verifier import audit_many
from verifier.core import accelerated, parser

ROW = {
    "id": RECORD["source"]["id"],
    "title": "A Different Title",
    "abstract": "A different abstract.",
    "categories": "cs.LG",
    "license": None,
    "versions": [{"version": "v1", "created": "Wed, 1 Jan 2025 00:00:00 GMT"}],
}


def test_arxiv_check_compares_record_whose_canonical_form_exceeds_size_limit(tmp_path, monkeypatch):
    # Each character has 2 bytes in the UTF-16 input, and 3 in the canonical form.
    record = edit_member(RECORD, "/metadata/extra", "\u4e2d" * 5000)
    raw = json.dumps(record, ensure_ascii=False).encode("utf-16")
    for module in (accelerated, parser):
        monkeypatch.setattr(module, "MAX_DOCUMENT_BYTES", len(raw))
    (report,) = audit_many(raw, arxiv_metadata=write_document(tmp_path / "rows.jsonl", ROW))
    assert "record.arxiv-mismatch" in get_codes(report)
