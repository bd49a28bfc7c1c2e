"""A cached run gives the report of an uncached one, and audits no unchanged bytes."""

import dataclasses
import gzip
import os
import shutil
from operator import itemgetter
from random import Random

import pytest

from tests.helpers.histories import generate_history
from tests.helpers.stores import make_other_bundle
from tests.helpers.support import REAL_BUNDLE, RECORD, SIGNER, TEST_KEY_ARGUMENTS, write_document
from tools.signed_documents import make_valid_documents
from verifier.core.number import pith_number
from verifier.core.report import Report
from verifier.documents import audit
from verifier.documents.result import AuditResult
from verifier.testing import to_bytes

DOCUMENTS = [to_bytes(document) for document in make_valid_documents(SIGNER).values()]
SUFFIX = pith_number(RECORD)[-26:]
NAMES = ("a.json", "b.json", "c.json", "d/e.json", f"pith/{SUFFIX}/bundle.json", "f.jsonl")


@pytest.fixture
def audited_names(monkeypatch):
    names, check = [], audit.check_json_document

    def record_call(raw, name, *arguments):
        names.append(os.path.basename(name))
        return check(raw, name, *arguments)

    monkeypatch.setattr(audit, "check_json_document", record_call)
    return names


@pytest.mark.parametrize("seed", range(6))
def test_cached_report_equals_uncached_report(seed, monitor, tmp_path):
    random = Random(seed)
    pool = [*DOCUMENTS, make_other_bundle(1), make_other_bundle(1, 2), DOCUMENTS[0][:-9]]
    pool += [to_bytes(download.bundle) for download in generate_history(seed, 2)]
    options = ("--format", "json", *random.choice([(), (), ("--expect", "2501.99999")]))
    for name in NAMES:
        monitor.write(random.choice(pool), name)
    monitor.verify(*options)
    for _ in range(2):
        name = random.choice(NAMES)
        monitor.write(b"\n".join(random.sample(pool, 1 + name.endswith("l"))), name)
        shutil.copy(monitor.store, tmp_path / "backup")
        uncached = monitor.verify(*options, "--reverify")
        shutil.copy(tmp_path / "backup", monitor.store)
        assert monitor.verify(*options)[:2] == uncached[:2]
        assert uncached.status != 2


def test_cached_bundle_confirms_state_and_record_as_without_store(monitor, cli):
    monitor.write(make_other_bundle(1), "0.json")
    for index, raw in enumerate(DOCUMENTS, 1):
        monitor.write(raw, f"{index}.json")
    options = ("--format", "json", *TEST_KEY_ARGUMENTS)
    expected = cli("verify", monitor.directory, *options).json["documents"]
    for _ in range(3):
        entries = monitor.verify(*options, keys=()).json["documents"]
        assert sorted(entries, key=itemgetter("input")) == sorted(expected, key=itemgetter("input"))


def test_replaced_cached_bundle_still_confirms_a_record(monitor):
    monitor.write(make_other_bundle(1), "0.json")
    for day in (1, 2):
        monitor.write(SIGNER.bundle(built_at=f"2026-09-0{day}T00:00:00Z"), "1.json")
        monitor.verify()
    monitor.write(SIGNER.bundle(built_at="2026-09-03T00:00:00Z"), "2.json")
    monitor.write(DOCUMENTS[2], "3.json")
    assert not monitor.list_stops("--fail-on", "record.unsigned-content")


@pytest.mark.parametrize(
    ("options", "is_cached"),
    [
        ((), True),
        (("--strict",), True),
        (("--reverify",), False),
        (("--cross-check",), False),
        (("--expect", "2501.00002"), False),
        (("--key", "pith-v1-2026-05"), False),
    ],
)
def test_cache_is_used_only_under_equal_settings(options, is_cached, monitor, audited_names):
    for index in (1, 2):
        monitor.write(make_other_bundle(index), f"{index}.json")
    monitor.verify()
    audited_names.clear()
    monitor.verify(*options)
    assert ("2.json" not in audited_names) == is_cached


def test_other_code_discards_the_cache(monitor, audited_names, monkeypatch):
    for index in (1, 2):
        monitor.write(make_other_bundle(index), f"{index}.json")
    monitor.verify()
    audited_names.clear()
    monkeypatch.setattr("verifier.store.cache.compute_code_digest", lambda: "other")
    assert monitor.verify().status == 0
    assert "2.json" in audited_names
    assert monitor.query("SELECT count(*) FROM cache") == [(2,)]


def test_edit_with_equal_size_and_time_fails(monitor):
    monitor.write(make_other_bundle(1), "1.json")
    path = monitor.write(make_other_bundle(2))
    monitor.verify()
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Synthetic", b"Synthetix"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "1 failed" in monitor.verify().out


def test_unchanged_run_writes_nothing_per_document(monitor):
    for index in range(1, 13):
        monitor.write(make_other_bundle(index), f"{index}.json")
    monitor.verify()
    tables = ("cache", "locations", "stored_copies", "stored_changes")
    before = [sorted(monitor.query(f"SELECT * FROM {table}")) for table in tables]
    assert "0 new, 0 changed, 0 rebuilt, 12 unchanged" in monitor.verify("--jobs", "2").out
    assert [sorted(monitor.query(f"SELECT * FROM {table}")) for table in tables] == before
    times = set(monitor.query("SELECT first_seen, last_seen FROM records"))
    assert times == {("2026-10-01T08:00:00Z", "2026-10-02T08:00:00Z")}


def test_cache_knows_every_field():
    """A new field must be added to `StoredResults`, or a cached result would lack it."""
    assert len(dataclasses.fields(Report)) == 12
    assert AuditResult._fields.index("unsigned_content") == 5


def test_array_of_one_bundle_gives_the_same_report_from_the_cache(cli, tmp_path):
    path = write_document(tmp_path / "a.json", b"[%b]" % REAL_BUNDLE.read_bytes())
    for _ in range(2):
        result = cli("verify", path, "--store", tmp_path / "audit.db")
        assert (result.status, "of 2 events" in result.out) == (0, True)


@pytest.mark.parametrize("padding", [b"", b" "], ids=["equal bytes", "equal content"])
def test_cached_duplicate_keeps_its_position_in_the_report(padding, monitor):
    monitor.write(make_other_bundle(1), "1.json")
    monitor.write(make_other_bundle(1) + padding, "2.json")
    monitor.write(make_other_bundle(2), "3.json")
    monitor.verify()
    expected = monitor.verify("--format", "json", "--reverify").out
    assert monitor.verify("--format", "json").out == expected


def test_small_files_are_looked_up_in_order_among_other_inputs(monitor, audited_names, monkeypatch):
    monkeypatch.setattr("verifier.corpus.cache._FILES_PER_BATCH", 2)
    names = ["1.txt", "2.json", "3.json", "4.json", "5.json", "6.json.gz", "7.json", "8.json"]
    for index, name in enumerate(names, 1):
        raw = b"text" if name == "1.txt" else make_other_bundle(index)
        monitor.write(gzip.compress(raw) if name.endswith(".gz") else raw, name)
    monitor.verify()
    monitor.write(make_other_bundle(4) + b"\n" + make_other_bundle(9), "4.json")
    audited_names.clear()
    entries = monitor.verify("--format", "json").json["documents"]
    expected = [*names[1:3], "4.json:1", "4.json:2", *names[4:]]
    assert [os.path.basename(entry["input"]) for entry in entries] == expected
    assert audited_names == ["2.json", "4.json"]
