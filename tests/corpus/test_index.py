"""The index finds its copies in memory, in the spool file and in the database."""

from contextlib import closing

import pytest

from tests.helpers.stores import make_other_bundle
from tests.helpers.support import SIGNER
from verifier.corpus.index import RecordIndex
from verifier.documents.audit import audit_document, make_settings


@pytest.mark.parametrize("max_pending_bytes", [0, 10**6], ids=["spooled", "pending"])
@pytest.mark.parametrize("max_suffix_count", [1, 10], ids=["full set", "complete set"])
def test_copies_are_found_in_insertion_order(max_pending_bytes, max_suffix_count, monkeypatch):
    monkeypatch.setattr("verifier.corpus.index._MAX_PENDING_BYTES", max_pending_bytes)
    monkeypatch.setattr("verifier.corpus.index._MAX_SUFFIXES_IN_MEMORY", max_suffix_count)
    other, *builds = (
        audit_document(make_other_bundle(index, day), f"day {day}", make_settings(SIGNER.key))
        for index, day in [(1, 1), (2, 1), (2, 2), (2, 3)]
    )
    suffix = builds[0].report.pith_number[-26:]
    with closing(RecordIndex()) as index:
        for result in (other, *builds[:2]):
            index.add(result)
        assert (index.has_suffix(suffix), index.has_suffix("A" * 26)) == (True, False)
        assert index.find_first(suffix).name == "day 1"
        index.add(builds[2])
        copies = index.find_by_suffix(suffix)
    assert [(copy.name, copy.history, copy.state_digest) for copy in copies] == [
        (result.report.name, result.history, result.state_digest) for result in builds
    ]
