"""Kills, a full disk, concurrent runs, and files that are not usable stores."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from hashlib import sha256
from random import Random

import pytest

from tests.helpers.histories import (
    KEY_ARGUMENTS,
    TRUSTED_KEYS,
    make_build,
    make_finding,
    make_snapshot,
)
from tests.helpers.stores import PAPER, make_other_bundle
from tests.helpers.support import COMMAND, write_document
from verifier.store import database, schema
from verifier.store.api import Store

LOST = "corpus.lost-event"
# Forks a run for each line, and kills it at that SQL statement or that long after COMMIT starts.
KILLER = """
import os, signal, sys, time
import verifier.corpus.store_run, verifier.corpus.run, verifier.render.text
from verifier.cli import main
from verifier.store import database

for line in sys.stdin:
    index, delay = map(float, line.split())
    read_end, write_end = os.pipe()
    if not (pid := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        configure, statements = database.Database._configure_connection, []

        def trace_statement(statement):
            statements.append(statement)
            if len(statements) == index or (statement == "COMMIT" and not index):
                os.write(write_end, b"x")
                time.sleep(60 if index else 0)

        def install_trace(self):
            configure(self)
            self.execute("PRAGMA cache_size = 1")  # Uncommitted pages reach the file.
            self.connection.set_trace_callback(trace_statement)

        database.Database._configure_connection = install_trace
        os._exit(main(sys.argv[1:]))
    os.close(write_end)
    os.read(read_end, 1)
    time.sleep(delay)
    os.kill(pid, signal.SIGKILL)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


@pytest.fixture
def lossy(monitor):
    """Return `monitor` after one run, with a directory that now has a loss and new papers."""
    monitor.write(make_build(4, make_finding(1)))
    monitor.verify()
    monitor.write(make_build(5))
    for index in range(1, 4):
        monitor.write(make_other_bundle(index), f"{index}.json")
    return monitor


def list_arguments(monitor, path=None):
    return ["verify", path or monitor.directory, "--store", monitor.store, *KEY_ARGUMENTS]


def assert_loss_is_found(monitor):
    assert monitor.list_stops() == {LOST}
    with Store(monitor.store) as store:
        assert store.check(keys=TRUSTED_KEYS) == (5, [])
        assert [fault.code for fault in store.list_faults()] == [LOST]


def downgrade_store(monitor):
    """Give the store of `monitor` the format version 1."""
    monitor.query("DROP INDEX inputs_by_group")
    monitor.query("ALTER TABLE inputs DROP COLUMN group_id")
    monitor.query("PRAGMA user_version = 1")


@posix_only
def test_killed_run_loses_nothing_and_hides_no_fault(lossy):
    downgrade_store(lossy)  # The first statements of each run are those of the upgrade.
    original, random = lossy.store.read_bytes(), Random(1)
    points = [(random.randint(1, 60), 0) for _ in range(8)]
    points += [(0, random.random() * 0.002) for _ in range(4)]
    command = [sys.executable, "-c", KILLER, *list_arguments(lossy)]
    statuses, has_written = [], False
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as killer:
        for point in points:
            print(*point, file=killer.stdin)
            statuses.append(int(killer.stdout.readline()))
            has_written |= bool(point[0]) and lossy.store.read_bytes() != original
            assert_loss_is_found(lossy)
            lossy.store.write_bytes(original)
    assert statuses[:8] == [-9] * 8
    assert has_written


@posix_only
def test_file_size_limit_leaves_the_store_unchanged(lossy):
    import resource

    original = lossy.store.read_bytes()
    result = subprocess.run(
        [COMMAND, *list_arguments(lossy)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        check=False,
    )
    assert (result.returncode, b"PASSED" in result.stdout) == (2, False)
    assert str(lossy.store).encode() in result.stderr
    assert lossy.store.read_bytes() == original
    assert_loss_is_found(lossy)


def test_full_disk_leaves_the_store_unchanged(lossy, monkeypatch):
    original, check_structure = lossy.store.read_bytes(), database.Database.check_structure
    paths = [lossy.write(make_other_bundle(index), f"{index}.json") for index in range(4, 30)]

    def limit_size(self):
        self.execute("PRAGMA max_page_count = 1")
        check_structure(self)

    with monkeypatch.context() as patch:
        patch.setattr(database.Database, "check_structure", limit_size)
        result = lossy.verify()
    assert (result.status, "no space is left" in result.err) == (2, True)
    assert lossy.store.read_bytes() == original
    for path in paths:
        path.unlink()
    assert_loss_is_found(lossy)


def test_concurrent_runs_create_one_store_and_see_each_other(monitor, tmp_path):
    paths = [
        write_document(tmp_path / f"{verdict}.json", make_build(4, make_snapshot(verdict)))
        for verdict in "ab"
    ]
    commands = [[COMMAND, *list_arguments(monitor, path)] for path in paths]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert sorted(process.wait() for process in processes) == [0, 1]
    assert all(monitor.list_stops(path=path) == {"corpus.equivocation"} for path in paths)


def test_concurrent_runs_upgrade_one_store(lossy):
    downgrade_store(lossy)
    with Store(lossy.store) as store:  # Opened before the other run upgrades the file.
        assert lossy.list_stops() == {LOST}
        assert [fault.code for fault in store.acknowledge_faults(PAPER, reason="known")] == [LOST]
    assert lossy.query("PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_locked_store_is_awaited_until_the_timeout(lossy, monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_SECONDS", 0.01)
    with closing(sqlite3.connect(lossy.store, autocommit=True)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        start, result = time.monotonic(), lossy.verify()
    assert time.monotonic() - start >= 0.05
    assert (result.status, "another run held the lock" in result.err) == (2, True)


def overwrite_page(monitor):
    content = bytearray(monitor.store.read_bytes())
    content[3 * 32768 : 4 * 32768] = b"\xff" * 32768
    monitor.store.write_bytes(content)


DAMAGE = {
    "not an audit store": lambda m: shutil.copy(m.directory / "1.json", m.store),
    "this is not an audit": lambda m: m.query("PRAGMA application_id = 7"),
    "the file is empty": lambda m: m.store.write_bytes(b""),
    "version 99 is newer": lambda m: m.query("PRAGMA user_version = 99"),
    "is damaged": lambda m: m.store.write_bytes(m.store.read_bytes()[:100_000]),
    "damaged": overwrite_page,
    "has another hash": lambda m: m.query("UPDATE contents SET zstd = x'00'"),
    "no such table": lambda m: m.query("DROP TABLE stored_faults"),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_unusable_file_exits_2_and_is_unchanged(message, lossy):
    DAMAGE[message](lossy)
    original = lossy.store.read_bytes()
    result = lossy.verify()
    assert (result.status, message in result.err) == (2, True)
    assert lossy.store.read_bytes() == original


@pytest.mark.parametrize("header", [(0, 0), (schema.APPLICATION_ID, 99)])
def test_rejected_database_keeps_its_write_ahead_log(header, monitor, tmp_path):
    monitor.write(make_build(4))
    with closing(sqlite3.connect(tmp_path / "live.db", autocommit=True)) as connection:
        connection.executescript(
            f"PRAGMA application_id = {header[0]}; PRAGMA user_version = {header[1]};"
            " PRAGMA journal_mode = WAL; CREATE TABLE t (x)"
        )
        for suffix in ("", "-wal"):
            shutil.copy(tmp_path / f"live.db{suffix}", f"{monitor.store}{suffix}")
    original = {path: path.read_bytes() for path in tmp_path.glob("audit.db*")}
    assert monitor.verify().status == 2
    assert {path: path.read_bytes() for path in tmp_path.glob("audit.db*")} == original


def test_commit_that_was_killed_after_the_header_write_is_rolled_back(lossy, tmp_path):
    journal, backup = f"{lossy.store}-journal", tmp_path / "journal"
    original = lossy.store.read_bytes()
    with closing(sqlite3.connect(lossy.store, autocommit=True)) as connection:
        connection.executescript(
            "PRAGMA synchronous = OFF; BEGIN; CREATE TABLE t AS SELECT zeroblob(200000)"
        )
        shutil.copy(journal, backup)
        connection.execute("COMMIT")
    lossy.store.write_bytes(lossy.store.read_bytes()[: len(original)])
    backup.rename(journal)
    assert_loss_is_found(lossy)


def test_version_1_keeps_its_schema_and_fault_identities(lossy):
    """Existing stores contain these values: append a migration instead of changing them."""
    assert sha256(schema.MIGRATIONS[0].encode()).hexdigest()[:16] == "86f2578bbe9a42ae"
    lossy.verify()
    for verdict in "ab":
        lossy.write(make_build(6, make_snapshot(verdict)), f"{verdict}.json")
    lossy.verify()
    query = "SELECT kind, substr(identity, 1, 16) FROM stored_faults ORDER BY kind"
    assert lossy.query(query) == [("conflict", "23854a2670987435"), ("lost", "cc5ba8a2bb0b1e23")]


def test_journal_without_its_store_is_rejected(lossy):
    lossy.store.rename(f"{lossy.store}-journal")
    assert "restore this file" in lossy.verify().err


def test_migration_keeps_the_content(lossy, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE added (x)"])
    assert_loss_is_found(lossy)
    assert lossy.query("PRAGMA user_version") == [(len(schema.MIGRATIONS) + 1,)]
    assert lossy.query("SELECT * FROM added") == []


def test_failed_migration_changes_nothing(lossy, monkeypatch):
    original = lossy.store.read_bytes()
    monkeypatch.setattr(database, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE added (x); ?"])
    assert lossy.verify().status == 2
    assert lossy.store.read_bytes() == original


def test_store_is_never_an_input_or_output(monitor):
    path = monitor.write(make_build(4))
    monitor.store = monitor.directory / "audit.json"
    assert "will not be overwritten" in monitor.verify("-o", monitor.store).err
    assert not monitor.list_stops() | monitor.list_stops(monitor.store, path=path)
    for output in (monitor.store, f"{monitor.store}-journal"):
        assert "will not be overwritten" in monitor.run_action("log", "-o", output).err


@posix_only
def test_store_path_may_contain_uri_characters(monitor):
    monitor.write(make_build(4))
    monitor.store = monitor.root / "a %41?mode=memory#\xe9.db"
    monitor.verify()
    assert monitor.query("SELECT count(*) FROM records") == [(1,)]
