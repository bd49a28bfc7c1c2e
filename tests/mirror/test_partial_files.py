"""Temporary files of interrupted writes."""

import errno
import os
import subprocess
import sys
import threading

import pytest

from tests.helpers.mirrors import OLD, SUFFIX, VALID, list_files
from tests.helpers.support import ROOT, write_document
from verifier.common.files import is_partial_file_name, open_atomic_write
from verifier.mirror.directory import MirrorDirectory

PARTIAL_NAME = ".0123456789ab.pith-verify-0123456789abcdef.partial"
PID_PARTIAL_NAME = ".0123456789ab.pith-verify-4321.partial"
OTHER_NAMES = ["bundle.json.partial", PARTIAL_NAME[1:], PARTIAL_NAME + ".json", "x" + PARTIAL_NAME]

requires_lock = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no directory lock")


@requires_lock
def test_fetch_removes_only_partial_files(serve, fetch, output_directory, bundle_path):
    expected_paths = {bundle_path}
    for tree in ("pith", "history", "evidence"):
        directory = output_directory / tree / ("A" * 26)
        write_document(directory / PARTIAL_NAME, VALID[:99])
        write_document(directory / PID_PARTIAL_NAME, b"")
        expected_paths |= {write_document(directory / name, b"user data") for name in OTHER_NAMES}
    assert fetch(serve(VALID)).status == 0
    assert set(list_files(output_directory)) == expected_paths


@requires_lock
def test_cleanup_waits_for_concurrent_writer(output_directory, bundle_path):
    cleanup = threading.Thread(target=MirrorDirectory(output_directory).remove_partial_files)
    with MirrorDirectory(output_directory).lock_number(SUFFIX):
        partial_path = write_document(bundle_path.with_name(PARTIAL_NAME), VALID)
        cleanup.start()
        cleanup.join(0.1)
        partial_path.replace(bundle_path)
    cleanup.join()
    assert bundle_path.read_bytes() == VALID


@requires_lock
def test_cleanup_without_lock_removes_only_stale_files(output_directory, bundle_path, monkeypatch):
    def raise_no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", raise_no_locks)
    recent_path = write_document(bundle_path.with_name(PARTIAL_NAME), b"")
    os.utime(write_document(bundle_path.with_name(PID_PARTIAL_NAME), b""), (0, 0))
    MirrorDirectory(output_directory).remove_partial_files()
    assert list_files(output_directory) == [recent_path]


def test_killed_writer_leaves_no_partial_file(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except AttributeError, OSError:
        pytest.skip("O_TMPFILE is not supported")
    path = write_document(tmp_path / "bundle.json", OLD)
    script = (
        "import os, sys; from verifier.common.files import open_atomic_write\n"
        "with open_atomic_write(sys.argv[1]) as stream: stream.write(bytes(1 << 20)); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path], cwd=ROOT).returncode == 9
    assert (list_files(tmp_path), path.read_bytes()) == ([path], OLD)


def test_named_partial_file_is_recognized_and_renamed(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path = tmp_path / "bundle.json"
    with open_atomic_write(path) as stream:
        stream.write(VALID)
        assert [is_partial_file_name(name) for name in os.listdir(tmp_path)] == [True]
    assert (list_files(tmp_path), path.read_bytes()) == ([path], VALID)
