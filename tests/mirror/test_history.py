"""Retention of copies that contain a statement which the current bundle lacks."""

import errno
import gzip
import os
import shutil
import stat
import sys
from hashlib import sha256
from itertools import permutations

import pytest

from tests.helpers.mirrors import (
    CONFLICTING,
    EXTRA,
    FORGED,
    FULL,
    FULL_TIED,
    LATER,
    NEW,
    OLD,
    PATH,
    REPLACED,
    SNAPSHOT,
    SUFFIX,
    VALID,
    build_bundle,
    list_files,
    read_evidence,
)
from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier.testing import Signer, to_bytes

ROTATED = Signer("rotated")
TRUST_BOTH = (*TEST_KEY_ARGUMENTS, "--key", ROTATED.key.raw.hex())


def make_finding(evidence_hash="a" * 64, verdict_class="detected", severity="critical", **options):
    finding = {"event_type": "pith.integrity.v1", "evidence_hash": evidence_hash}
    payload = {"finding": finding | {"verdict_class": verdict_class, "severity": severity}}
    return SIGNER.event(RECORD, "integrity_finding", payload, **options)


def build_reissued_bundle(**options):
    payload = SIGNER.record_created(RECORD)["payload"]
    payload["receipt"]["builder_version"] = "reissued"
    events = [SIGNER.event(RECORD, "record_created", payload, **options), SNAPSHOT]
    return to_bytes(SIGNER.bundle(RECORD, events, built_at="2026-09-09T00:00:00Z"))


def read_history(output_directory):
    paths = (output_directory / "history" / SUFFIX).glob("*")
    contents = {path.name: gzip.decompress(path.read_bytes()) for path in paths}
    assert list(contents) == [f"{sha256(raw).hexdigest()}.gz" for raw in contents.values()]
    return set(contents.values())


WITH_FINDING = build_bundle(2, SNAPSHOT, make_finding())
REEMITTED, OTHER_FINDING, RESCINDED = (
    build_bundle(3, SNAPSHOT, make_finding(created_at=LATER, **options))
    for options in ({}, {"evidence_hash": "b" * 64}, {"verdict_class": "rescinded"})
)
DOWNGRADED = build_bundle(3, SNAPSHOT, make_finding(severity="informational", created_at=LATER))
WITH_PROOF, WITH_MEMBER = (
    to_bytes(SIGNER.rebuild(SIGNER.bundle(RECORD) | members))
    for members in ({"timestamp_proofs": [{"provider": "a", "proof_b64": "AA=="}]}, {"notice": "a"})
)
RETRACTION = SIGNER.event(RECORD, "retraction", {}, supersedes=[EXTRA["event_id"]])
SUPERSEDED = build_bundle(3, SNAPSHOT, RETRACTION)
RESIGNED = to_bytes(ROTATED.bundle(RECORD, built_at="2026-09-09T00:00:00Z"))
REISSUED, REISSUED_LATER = build_reissued_bundle(), build_reissued_bundle(created_at=LATER)
CASES = {
    # name: stored copy, served copies, expected bundle.json, expected history
    "rebuild": (OLD, [NEW], NEW, []),
    "added event": (OLD, [FULL_TIED], FULL_TIED, []),
    "reissued receipt": (OLD, [REISSUED], REISSUED, []),
    "reissued receipt event": (OLD, [REISSUED_LATER], REISSUED_LATER, []),
    "key rotation": (OLD, [RESIGNED], RESIGNED, []),
    "re-emitted finding": (WITH_FINDING, [REEMITTED], REEMITTED, []),
    "replaced snapshot": (OLD, [REPLACED], REPLACED, [OLD]),
    "superseded event": (FULL, [SUPERSEDED], SUPERSEDED, [FULL]),
    "rescinded finding": (WITH_FINDING, [RESCINDED], RESCINDED, [WITH_FINDING]),
    "second mirror": (None, [OLD, REPLACED], REPLACED, [OLD]),
    "downgraded finding": (WITH_FINDING, [DOWNGRADED], DOWNGRADED, [WITH_FINDING]),
    "dropped timestamp proof": (WITH_PROOF, [NEW], NEW, [WITH_PROOF]),
    "dropped unknown member": (WITH_MEMBER, [NEW], NEW, [WITH_MEMBER]),
    "stale mirror": (REPLACED, [OLD, REPLACED], REPLACED, [OLD]),
    "equivalent served copies": (None, [OLD, NEW, REPLACED], REPLACED, [NEW]),
    "served rebuild of stored copy": (OLD, [NEW, REPLACED], REPLACED, [OLD]),
}


@pytest.mark.parametrize("case", CASES)
def test_history_retains_missing_statements(serve, fetch, cli, output_directory, bundle_path, case):
    stored, served, expected_bundle, expected_history = CASES[case]
    if stored:
        write_document(bundle_path, stored)
    servers = [serve(raw) for raw in served]
    for order in (servers, servers[::-1]):
        assert fetch(*order, options=TRUST_BOTH).status == 0
        assert bundle_path.read_bytes() == expected_bundle
        assert read_history(output_directory) == set(expected_history)
        assert len(list_files(output_directory)) == 1 + len(expected_history)
    assert cli("verify", output_directory, *TRUST_BOTH).status == 0


def test_finding_with_other_evidence_hash_is_retained(serve, fetch, output_directory, bundle_path):
    write_document(bundle_path, WITH_FINDING)
    fetch(serve(OTHER_FINDING))
    assert WITH_FINDING in read_history(output_directory) | read_evidence(output_directory)


def test_cosigner_cannot_restate_event_of_trusted_signer(serve, fetch, bundle_path):
    cosigner = Signer("cosigner")
    events = [
        SIGNER.record_created(RECORD),
        SNAPSHOT,
        cosigner.event(RECORD, "challenge", EXTRA["payload"]),
    ]
    bundle = SIGNER.bundle(RECORD, events, built_at="2026-09-09T00:00:00Z", cosigners=[cosigner])
    write_document(bundle_path, FULL)
    result = fetch(serve(bundle))
    assert (result.status, bundle_path.read_bytes()) == (1, FULL)
    assert "corpus.lost-event" in result.out


def test_history_file_is_earlier_download(serve, fetch, output_directory):
    assert fetch(serve(OLD), serve(REPLACED)).status == 0
    assert fetch(serve(CONFLICTING), serve(REPLACED)).status == 1
    assert read_evidence(output_directory) == {OLD, CONFLICTING}


def test_rebuilding_stale_mirror_adds_one_file(serve, fetch, output_directory, bundle_path):
    write_document(bundle_path, REPLACED)
    server = serve(OLD, VALID, NEW)
    assert [fetch(server, serve(REPLACED)).status for _ in range(3)] == [0, 0, 0]
    assert read_history(output_directory) == {OLD}


@pytest.mark.parametrize("content", [b"", gzip.compress(OLD)[:-9], gzip.compress(FORGED)], ids=len)
def test_corrupt_history_file_is_rewritten(serve, fetch, output_directory, content):
    write_document(output_directory / "history" / SUFFIX / f"{sha256(OLD).hexdigest()}.gz", content)
    assert fetch(serve(OLD), serve(REPLACED)).status == 0
    assert read_history(output_directory) == {OLD}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a directory")
@pytest.mark.parametrize("failing_index", range(5))
def test_history_is_synced_before_replacement(
    serve, fetch, output_directory, bundle_path, monkeypatch, failing_index
):
    is_directory_by_call = []

    def sync_or_fail(descriptor):
        is_directory_by_call.append(stat.S_ISDIR(os.fstat(descriptor).st_mode))
        if len(is_directory_by_call) > failing_index:
            raise OSError(errno.ENOSPC, "No space left on device")

    write_document(bundle_path, OLD)
    server = serve(REPLACED)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_or_fail)
        assert (fetch(server).status, bundle_path.read_bytes()) == (2, OLD)
    assert is_directory_by_call == [False, True, True, True, False][: failing_index + 1]
    assert (fetch(server).status, read_history(output_directory)) == (0, {OLD})
    assert len(list_files(output_directory)) == 2


def test_mirror_with_history_passes_verify_and_compare(
    serve, fetch, cli, tmp_path, output_directory, bundle_path
):
    old_directory = tmp_path / "old"
    write_document(old_directory / PATH[1:], OLD)
    server = serve(OLD, REPLACED)
    assert [fetch(server).status for _ in range(2)] == [0, 0]
    write_document(bundle_path.with_name(".0123456789ab.pith-verify-4321.partial"), FORGED)
    result = cli("verify", output_directory, *TEST_KEY_ARGUMENTS, "--format", "json")
    assert result.status == 0
    assert [document["verdict"] for document in result.json["documents"]] == ["verified"] * 2
    for baseline in (old_directory, output_directory):
        assert cli("compare", baseline, output_directory, *TEST_KEY_ARGUMENTS).status == 0


@pytest.mark.parametrize(
    ("served", "archive"),
    [(REPLACED, "history"), (CONFLICTING, "evidence")],
    ids=["history", "evidence"],
)
def test_verify_rejects_altered_archive_file(serve, fetch, cli, output_directory, served, archive):
    fetch(serve(OLD), serve(served))
    path = list_files(output_directory / archive)[0]
    path.write_bytes(gzip.compress(OLD.replace(b"2026-09-01", b"2026-09-09")))
    result = cli("verify", output_directory, *TEST_KEY_ARGUMENTS)
    assert result.status == 1
    assert path.name in result.out


def test_fetch_agrees_with_compare_and_baseline(serve, fetch, cli, tmp_path, bundle_path):
    copies = (FULL, CONFLICTING, REPLACED, WITH_FINDING, RESIGNED)
    old_path, new_path = (tmp_path / name / PATH[1:] for name in ("old", "new"))
    server, statuses = serve(), set()
    for old, new in permutations(copies, 2):
        shutil.rmtree(tmp_path / "mirror", ignore_errors=True)
        for path, raw in ((bundle_path, old), (old_path, old), (new_path, new)):
            write_document(path, raw)
        server.script[:] = [new]
        status = fetch(server, options=TRUST_BOTH).status
        baseline = ("verify", tmp_path / "new", "--baseline", tmp_path / "old")
        for arguments in (("compare", old_path, new_path), baseline):
            assert cli(*arguments, *TRUST_BOTH).status == status
        statuses.add(status)
    assert statuses == {0, 1}
