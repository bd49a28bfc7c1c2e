"""Which results get a cache entry, and what invalidates one."""

from hashlib import sha256
from itertools import product

import pytest

from tests.helpers.histories import ROTATED_SIGNER, make_build, make_finding, make_snapshot
from tests.helpers.runs import LEDGER
from tests.helpers.stores import make_other_bundle
from tests.helpers.support import RECORD, SIGNER, write_document
from verifier.corpus import batch
from verifier.store import cache
from verifier.testing import make_paper, snapshot_payload, to_bytes

FIRST_BUNDLE, BUNDLE = make_other_bundle(1), make_other_bundle(2)
TAMPERED_BUNDLE = BUNDLE.replace(b"Synthetic", b"Synthetix")
ROTATED_SNAPSHOT = make_snapshot("b", 1, ROTATED_SIGNER)


def has_entry(monitor, raw):
    return bool(monitor.query("SELECT 1 FROM cache WHERE sha256 = ?", sha256(raw).digest()))


@pytest.mark.parametrize(
    ("raw", "options", "expected"),
    [
        (BUNDLE, (), True),
        (to_bytes(make_build(4, make_finding(1))), (), True),
        (BUNDLE, ("--cross-check",), False),
        (TAMPERED_BUNDLE, (), False),
        (LEDGER, (), False),
        (to_bytes(make_build(4, make_snapshot("a"), make_snapshot("b"))), (), False),
        (to_bytes(make_build(4, make_snapshot("a"), ROTATED_SNAPSHOT)), (), False),
    ],
    ids=["verified", "warning", "cross-checked", "failed", "citations", "conflict", "rotation"],
)
def test_first_copy_has_an_entry_only_if_it_needs_no_further_check(raw, options, expected, monitor):
    assert monitor.verify(*options, path=monitor.write(raw)).status != 2
    assert has_entry(monitor, raw) == expected


@pytest.mark.parametrize("is_lost", [False, True])
def test_later_build_has_an_entry_only_without_a_fault(is_lost, monitor):
    later = to_bytes(make_build(5) if is_lost else make_build(5, make_finding(1)))
    for build in (make_build(4, make_finding(1)), later):
        monitor.write(build)
        monitor.verify()
    assert has_entry(monitor, later) != is_lost


def test_reverify_deletes_a_false_entry(monitor, monkeypatch):
    monitor.write(FIRST_BUNDLE, "1.json")
    monitor.write(TAMPERED_BUNDLE, "2.json")
    with monkeypatch.context() as patch:
        audit_document = batch.audit_document

        def audit_untampered(raw, *arguments):
            return audit_document(BUNDLE if raw == TAMPERED_BUNDLE else raw, *arguments)

        patch.setattr(batch, "audit_document", audit_untampered)
        monitor.verify()
    assert has_entry(monitor, TAMPERED_BUNDLE)
    assert "1 failed" in monitor.verify("--reverify").out
    assert not has_entry(monitor, TAMPERED_BUNDLE)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_every_document_of_the_first_file_is_audited(name, monitor):
    monitor.write(b"\n".join([FIRST_BUNDLE, TAMPERED_BUNDLE]), name)
    entries = monitor.verify("--format", "json").json["documents"]
    assert [entry["verdict"] for entry in entries] == ["verified", "failed"]


def test_cached_results_have_their_lines_and_hide_no_failure(monitor, monkeypatch):
    monkeypatch.setattr("verifier.corpus.cache._MAX_HITS_PER_PLACEHOLDER", 2)
    bundles = [make_other_bundle(index) for index in range(1, 5)]
    monitor.write(b"\n".join([*bundles, TAMPERED_BUNDLE]), "a.jsonl")
    expected = monitor.verify("--format", "json").json["documents"]
    assert [entry["verdict"] for entry in expected] == [*["verified"] * 4, "failed"]
    assert monitor.verify("--format", "json").json["documents"] == expected


@pytest.mark.parametrize(("authors", "expected"), [("A", set()), ("B", {"record.paper-mismatch"})])
def test_cached_record_is_compared_with_a_later_bundle(authors, expected, monitor):
    record = {"canonical_record": RECORD, "receipt": SIGNER.receipt(RECORD)}
    raw = to_bytes(record | {"paper": make_paper(authors_text=authors)})
    monitor.write(FIRST_BUNDLE, "1.json")
    monitor.write(raw, "2.json")
    assert not monitor.list_stops()
    assert has_entry(monitor, raw)
    snapshot = SIGNER.snapshot(RECORD, snapshot_payload(RECORD, make_paper(authors_text="A")))
    monitor.write(make_build(4, snapshot), "3.json")
    assert monitor.list_stops("--fail-on", "record.unsigned-content") == expected


def test_code_digest_covers_sources_schemas_and_version(tmp_path, monkeypatch):
    compute_digest = cache.compute_code_digest.__wrapped__
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "store/cache.py"))
    digests = []
    for path, source in product(("core/keys.py", "documents/diagnosis/edits.py"), (b"old", b"new")):
        write_document(tmp_path / path, source)
        digests.append(compute_digest())
    for name, value in (("load_schema", lambda name: {"title": name}), ("__version__", "0")):
        monkeypatch.setattr(cache, name, value)
        digests.append(compute_digest())
    assert len(set(digests)) == 6
