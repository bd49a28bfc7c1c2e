"""Verification and comparison of downloaded copies, and writes to the output directory."""

import re
import shlex
import sys
from itertools import permutations

import pytest

from tests.helpers.mirror_server import send_raw
from tests.helpers.mirrors import (
    ANOTHER_PAPER,
    CONFLICTING,
    CONFLICTING_TIED,
    FORGED,
    FULL,
    FULL_TIED,
    LATER,
    NEW,
    OK,
    OLD,
    REPLACED,
    REVISED,
    SNAPSHOT,
    SUFFIX,
    VALID,
    build_bundle,
    list_files,
    read_evidence,
)
from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier.mirror.directory import MirrorDirectory


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (FORGED, "key.untrusted"),
        (ANOTHER_PAPER, "record.unexpected"),
        (VALID.replace(b"2026-09-02", b"2026-09-09"), "bundle."),
        ({"canonical_record": RECORD, "receipt": SIGNER.receipt(RECORD)}, "input.wrong-kind"),
        (SIGNER.bundle(RECORD)["state"], "input.wrong-kind"),
        (b"<html>Sign in</html>", "input.not-json"),
        (b"", "input.empty"),
        (VALID[:-9], "input.truncated"),
        (b'{"\\u001b[2J\\n::error::":{"a":1,"a":1}}', "input.duplicate-key"),
    ],
    ids=["forged", "other", "altered", "record", "state", "page", "empty", "truncated", "escapes"],
)
def test_unverified_response_is_rejected_with_mirror_name(
    serve, fetch, output_directory, bundle_path, body, code
):
    invalid_mirror = serve(body)
    assert (fetch(invalid_mirror).status, list_files(output_directory)) == (1, [])
    result = fetch(invalid_mirror, serve(VALID))
    assert (result.status, bundle_path.read_bytes(), list_files(output_directory)) == (
        1,
        VALID,
        [bundle_path],
    )
    assert re.search(f"  {code}.*: rejected from {invalid_mirror.url}: ", result.out)
    assert "\x1b" not in result.out


def test_wrong_year_does_not_reject_stored_file(serve, fetch, bundle_path):
    write_document(bundle_path, OLD)
    result = fetch(serve(VALID), numbers=[f"pith:1999:{SUFFIX}"])
    assert (result.status, bundle_path.read_bytes()) == (1, OLD)
    assert "record.unexpected" in result.out
    assert "stored file" not in result.out


def test_control_characters_in_bundle_are_escaped(serve, fetch):
    event = SIGNER.event(RECORD, "\x1b[2J\n::error::x", {})
    result = fetch(serve(build_bundle(1, SNAPSHOT, event)), serve(VALID))
    assert "[2J\\n::error::x" in result.out
    assert "\x1b" not in result.out


EARLIER_BY_ZONE = build_bundle(2, SNAPSHOT, zone="+02:00")
LATER_BY_ZONE = build_bundle(2, SNAPSHOT, zone="-02:00")
COPIES = {
    # name: stored, served, stored afterwards, fault, evidence
    "same": (VALID, [VALID], VALID, None, []),
    "newer": (VALID, [NEW], NEW, None, []),
    "older": (VALID, [OLD], VALID, None, []),
    "earlier by zone": (VALID, [EARLIER_BY_ZONE], VALID, None, []),
    "later by zone": (VALID, [LATER_BY_ZONE], LATER_BY_ZONE, None, []),
    "reformatted": (VALID, [VALID + b"\n"], VALID, None, []),
    "snapshot replaced": (VALID, [REPLACED], REPLACED, None, []),
    "tie with extra event": (VALID, [FULL_TIED], FULL_TIED, None, []),
    "tie with missing event": (FULL_TIED, [VALID], FULL_TIED, "lost", [FULL_TIED, VALID]),
    "lost": (FULL, [NEW], FULL, "lost", [FULL, NEW]),
    "the store has the loss": (NEW, [FULL], NEW, "lost", [FULL, NEW]),
    "conflict": (VALID, [CONFLICTING], VALID, "conflict", [VALID, CONFLICTING]),
    "older conflict": (CONFLICTING, [VALID], CONFLICTING, "conflict", [VALID, CONFLICTING]),
    "rollback": (REPLACED, [OLD], REPLACED, "rollback", [REPLACED, OLD]),
    "stale beside current": (REPLACED, [OLD, REPLACED], REPLACED, None, []),
    "two builds lose": (FULL, [VALID, NEW], FULL, "lost", [FULL, NEW]),
    "two builds conflict": (
        None,
        [OLD, VALID, CONFLICTING],
        None,
        "conflict",
        [VALID, CONFLICTING],
    ),
    "newest wins": (None, [OLD, NEW, VALID], NEW, None, []),
    "mirrors conflict": (None, [VALID, CONFLICTING], None, "conflict", [VALID, CONFLICTING]),
    "tied conflict": (None, [VALID, CONFLICTING_TIED], None, "conflict", [VALID, CONFLICTING_TIED]),
    "mirror loses": (None, [FULL, NEW], FULL, "lost", [FULL, NEW]),
    "tied loss": (None, [FULL_TIED, VALID], FULL_TIED, "lost", [FULL_TIED, VALID]),
    "replaced evidence": (
        VALID,
        [CONFLICTING, REPLACED],
        REPLACED,
        "conflict",
        [VALID, CONFLICTING],
    ),
}


@pytest.mark.parametrize("case", COPIES)
def test_copy_selection_is_independent_of_mirror_order(
    serve, fetch, cli, output_directory, bundle_path, case
):
    before, served, after, fault, expected_evidence = COPIES[case]
    servers = {raw: serve(raw) for raw in served}
    for order in permutations(servers.values()):
        bundle_path.unlink(missing_ok=True)
        if before:
            write_document(bundle_path, before)
        result = fetch(*order)
        assert result.status == (1 if fault else 0)
        assert (bundle_path.read_bytes() if bundle_path.exists() else None) == after
        assert read_evidence(output_directory) == set(expected_evidence)
        if fault:
            (line,) = [line for line in result.out.splitlines() if f": {fault}: " in line]
            for raw in expected_evidence:
                assert (servers[raw].url if raw in servers else "the stored copy") in line
    if after:
        report = cli("verify", output_directory, *TEST_KEY_ARGUMENTS, "--format", "json").json
        assert {document["verdict"] for document in report["documents"]} == {"verified"}
    for path in list_files(output_directory / "evidence"):
        assert cli("verify", path, *TEST_KEY_ARGUMENTS).status == 0


@pytest.mark.parametrize(
    ("stored", "served", "code", "expected"),
    [
        (FULL, NEW, "corpus.lost-event", NEW),
        (VALID, CONFLICTING, "corpus.equivocation", CONFLICTING),
        (REPLACED, OLD, "corpus.rollback", REPLACED),
    ],
    ids=["loss", "conflict", "rollback"],
)
def test_warn_on_accepts_fault_and_keeps_evidence(
    serve, fetch, output_directory, bundle_path, stored, served, code, expected
):
    write_document(bundle_path, stored)
    result = fetch(serve(served), options=(*TEST_KEY_ARGUMENTS, "--warn-on", code))
    assert (result.status, bundle_path.read_bytes()) == (0, expected)
    assert code in result.out
    assert read_evidence(output_directory) == {stored, served}
    assert fetch(serve(expected)).status == 0


def test_fail_on_stops_run_and_saves_bundle(serve, fetch, bundle_path):
    raw = build_bundle(2, SNAPSHOT, SIGNER.snapshot(RECORD, REVISED, created_at=LATER))
    options = (*TEST_KEY_ARGUMENTS, "--fail-on", "event.equivocation")
    assert (fetch(serve(raw), options=options).status, bundle_path.read_bytes()) == (1, raw)


def test_conflict_inside_bundle_is_fault(serve, fetch, output_directory, bundle_path):
    raw = build_bundle(2, SNAPSHOT, SIGNER.snapshot(RECORD, REVISED))
    result = fetch(serve(raw))
    assert (result.status, result.out.count("event.conflict: ")) == (1, 1)
    assert (bundle_path.exists(), read_evidence(output_directory)) == (False, {raw})


def test_conflict_prints_working_proof_command(serve, fetch, cli, tmp_path):
    out = fetch(serve(VALID), serve(CONFLICTING)).out
    (line,) = (line for line in out.splitlines() if "--proof" in line)
    arguments, proof = shlex.split(line.partition("pith-verify ")[2]), tmp_path / "proof.json"
    assert cli(*arguments[:-1], proof, *TEST_KEY_ARGUMENTS).status == 1
    assert (
        cli("verify", proof, *TEST_KEY_ARGUMENTS, "--format", "json").json["summary"]["verified"]
        == 1
    )


def test_existing_evidence_is_reported(serve, fetch, output_directory, bundle_path):
    server = serve(FULL)
    assert "evidence" not in fetch(server).out.replace(str(output_directory), "")
    assert "--proof" not in fetch(serve(NEW)).out
    bundle_path.unlink()
    result = fetch(server)
    assert result.status == 0
    assert f"loss or rollback: see {output_directory / 'evidence' / SUFFIX}" in result.out


def test_complete_body_without_content_length_is_accepted(serve, fetch, bundle_path):
    assert (fetch(serve(send_raw(OK + b"\r\n" + VALID))).status, bundle_path.read_bytes()) == (
        0,
        VALID,
    )


def test_stale_mirror_is_reported(serve, fetch):
    stale = serve(OLD)
    assert f"{stale.url} serves an older copy of 1 record\n" in fetch(serve(NEW), stale).out


def test_verification_warnings_are_reported(serve, fetch):
    result = fetch(
        serve(build_bundle(2, SNAPSHOT, SIGNER.snapshot(RECORD, REVISED, created_at=LATER)))
    )
    assert result.status == 0
    assert "event.equivocation" in result.out


@pytest.mark.parametrize("raw", [FORGED, ANOTHER_PAPER, b""], ids=["key", "paper", "empty"])
def test_unverified_stored_file_is_not_replaced(serve, fetch, bundle_path, raw):
    write_document(bundle_path, raw)
    result = fetch(serve(NEW))
    assert (result.status, bundle_path.read_bytes()) == (1, raw)
    assert "the stored file failed verification" in result.out


def test_failed_write_preserves_stored_copy(
    serve, fetch, output_directory, bundle_path, monkeypatch
):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    write_document(bundle_path, OLD)
    monkeypatch.setattr("os.fsync", raise_disk_full)
    assert (fetch(serve(NEW)).status, bundle_path.read_bytes(), list_files(output_directory)) == (
        2,
        OLD,
        [bundle_path],
    )


@pytest.mark.skipif(sys.platform == "win32", reason="the mirror is not locked on Windows")
def test_number_is_locked_during_read_and_save(serve, fetch, bundle_path, monkeypatch):
    import fcntl
    import os

    def wrap_with_lock_check(method):
        def check_lock_and_call(*arguments):
            other = os.open(bundle_path.parent, os.O_RDONLY)
            with pytest.raises(BlockingIOError):
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.close(other)
            return method(*arguments)

        return check_lock_and_call

    for name in ("read_history", "save_bundle"):
        method = wrap_with_lock_check(getattr(MirrorDirectory, name))
        monkeypatch.setattr(MirrorDirectory, name, method)
    assert fetch(serve(VALID)).out.startswith("new:")


def test_output_must_be_directory(serve, fetch, output_directory):
    server = serve(VALID)
    write_document(output_directory, b"mine")
    assert (fetch(server).status, output_directory.read_bytes(), server.paths) == (2, b"mine", [])
