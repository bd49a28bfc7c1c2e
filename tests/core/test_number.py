"""Pith Numbers and title hashes."""

import pytest

from tests.helpers.support import read_shared_rows
from verifier import (
    InputError,
    canonical_sha256,
    pith_number,
)
from verifier.core.number import hash_normalized_text


def test_number_requires_a_valid_record():
    with pytest.raises(InputError, match="metadata"):
        pith_number({"source": {"kind": "arxiv", "id": "1", "version": 1}})


def test_number_and_hash_match_real_records():
    rows = read_shared_rows("real/records.jsonl") + read_shared_rows("real/signed-records.jsonl")
    assert len(rows) == 21
    for row in rows:
        assert canonical_sha256(row["canonical_record"]) == row["canonical_sha256"]
        assert pith_number(row["canonical_record"]) == row["pith_number"]


def test_number_title_hash_matches_real_titles():
    rows = read_shared_rows("real/titles.jsonl")
    assert len(rows) == 9
    assert [hash_normalized_text(row["title"]) for row in rows] == [
        row["title_canon_sha256"] for row in rows
    ]
