"""The process pool: start methods, signals, dead workers and shutdown."""

import gzip
import multiprocessing
import os
import signal
import subprocess
import sys
from itertools import islice, repeat
from pathlib import Path

import pytest

from tests.helpers.inputs import VALID
from tests.helpers.processes import (
    TIMEOUT_SECONDS,
    run_command,
    start_command,
    wait_until,
)
from tests.helpers.support import SIGNER, TEST_KEY_ARGUMENTS, write_document
from tests.helpers.workers import JSON_LINES, make_start_environment, write_input_until
from verifier import audit_many
from verifier.common import pool

requires_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


def get_group_processes(leader):
    """Map the id of each live process in the group of `leader`, but not its own, to its command."""
    commands = {}
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            state, _, group = (directory / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if int(group) == leader != int(directory.name) and state != b"Z":
                commands[int(directory.name)] = (directory / "cmdline").read_bytes()
        except OSError:  # The process has just exited.
            continue
    return commands


def get_worker_ids(process, method="fork"):
    """Return the ids of the workers of `process`, without the resource tracker of `spawn`."""
    marker = b"spawn_main" if method == "spawn" else b""
    return [pid for pid, command in get_group_processes(process.pid).items() if marker in command]


@requires_proc
@pytest.mark.parametrize(
    ("method", "target", "signum", "expected_message"),
    [
        ("fork", "group", signal.SIGINT, b"interrupted"),
        ("spawn", "group", signal.SIGINT, b"interrupted"),
        ("fork", "parent", signal.SIGTERM, b"interrupted"),
        ("fork", "group", signal.SIGTERM, b"before the run could finish"),
        ("fork", "worker", signal.SIGKILL, b"worker process was killed"),
        ("spawn", "worker", signal.SIGKILL, b"worker process was killed"),
    ],
)
def test_signal_exits_2_and_leaves_no_process_or_file(
    tmp_path, method, target, signum, expected_message
):
    report = write_document(tmp_path / "out/report.json", b"earlier")
    command = ("verify", "-", *TEST_KEY_ARGUMENTS, "--jobs=2", "--format=json", "-o", report)
    with start_command(*command, **make_start_environment(method, tmp_path)) as process:
        worker, *_ = write_input_until(process, lambda: get_worker_ids(process, method))
        open_paths = map(os.path.realpath, Path(f"/proc/{process.pid}/fd").iterdir())
        assert any(path.startswith(str(report.parent)) for path in open_paths)
        os.kill({"group": -process.pid, "parent": process.pid, "worker": worker}[target], signum)
        if target != "worker":
            process.wait(TIMEOUT_SECONDS)
        out, err = process.communicate(JSON_LINES, TIMEOUT_SECONDS)
        wait_until(lambda: not get_group_processes(process.pid))
    assert (process.returncode, out) == (2, b"")
    # A spawned worker that is still starting may print a traceback on Ctrl-C.
    assert expected_message in (err.splitlines()[0] if method == "fork" else err)
    assert [path.read_bytes() for path in report.parent.iterdir()] == [b"earlier"]


PRINT_WORKERS_SCRIPT = """
import itertools, multiprocessing, threading, verifier
inputs = itertools.repeat(b"[]")
{setup_code}
reports = verifier.audit_many(inputs, jobs=2)
next(reports), next(reports)
print(*{{type(worker).__name__ for worker in multiprocessing.active_children()}})
reports.close()
"""
START_THREAD_CODE = "threading.Thread(target=threading.Event().wait, daemon=True).start()"
START_THREAD_IN_INPUTS_CODE = f"""
def start_thread_during(rest):
    yield from [b"[]"] * 3
    {START_THREAD_CODE}
    yield from rest
inputs = start_thread_during(inputs)
"""


@requires_proc
@pytest.mark.parametrize(
    ("setup_code", "expected"),
    [
        ("", "ForkProcess"),
        ("multiprocessing.Lock()", "ForkProcess"),
        (START_THREAD_CODE, "SpawnProcess"),
        (START_THREAD_IN_INPUTS_CODE, "SpawnProcess"),
        ("multiprocessing.set_start_method('spawn')", "SpawnProcess"),
    ],
    ids=[
        "single thread",
        "after the default was used",
        "second thread",
        "inputs start a thread",
        "explicit method",
    ],
)
def test_workers_are_forked_only_with_one_thread_and_no_explicit_method(setup_code, expected):
    command = [sys.executable, "-c", PRINT_WORKERS_SCRIPT.format(setup_code=setup_code)]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert (completed.returncode, completed.stdout, completed.stderr) == (0, f"{expected}\n", "")


def test_missing_main_guard_is_named_in_the_error(tmp_path):
    script = PRINT_WORKERS_SCRIPT.format(
        setup_code="multiprocessing.set_start_method('spawn', force=True)"
    )
    command = [sys.executable, write_document(tmp_path / "script.py", script.encode())]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert (completed.returncode, completed.stdout) == (1, "")
    assert "Workers also die if your script lacks `if __name__" in completed.stderr


def test_interrupt_during_fork_is_delivered(tmp_path):
    interrupt = "os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), 15))"
    environment = make_start_environment("fork", tmp_path, interrupt)
    completed = run_command(
        "verify", "-", *TEST_KEY_ARGUMENTS, "--jobs=2", stdin=JSON_LINES, **environment
    )
    assert completed.returncode == 2
    assert completed.stderr == b"pith-verify: error: interrupted before the run could finish\n"


@requires_proc
def test_workers_exit_when_the_parent_is_killed(tmp_path):
    with start_command(
        "verify", "-", *TEST_KEY_ARGUMENTS, "--jobs=2", **make_start_environment("fork", tmp_path)
    ) as process:
        write_input_until(process, lambda: len(get_worker_ids(process)) == 2)
        process.kill()
        assert wait_until(lambda: not get_worker_ids(process))


@requires_proc
def test_large_input_uses_all_cpus():
    cpu_count = os.process_cpu_count()
    if cpu_count == 1:
        pytest.skip("there is only one core")
    with start_command("verify", "-", *TEST_KEY_ARGUMENTS) as process:
        write_input_until(process, lambda: len(get_worker_ids(process)) == cpu_count)
        assert process.communicate(timeout=TIMEOUT_SECONDS)[0].endswith(b"every document passed\n")


def test_killed_worker_stops_the_run_during_a_deferred_task(tmp_path):
    paths = [
        write_document(tmp_path / "a.json", VALID),
        write_document(tmp_path / "b.json", gzip.compress(JSON_LINES)),
    ]
    reports = audit_many(paths, keys=SIGNER.key, jobs=2)
    assert [report.line for report in islice(reports, 2)] == [None, 1]
    worker, *_ = multiprocessing.active_children()
    worker.kill()
    wait_until(lambda: not worker.is_alive())
    with pytest.raises(ChildProcessError, match="worker process was killed"):
        next(reports)


def test_concurrent_runs_have_independent_workers(monkeypatch):
    monkeypatch.setattr("verifier.common.parallel_map._INITIAL_BATCH_BYTES", 1)  # One document.
    first, second, third = (audit_many(repeat(VALID), keys=SIGNER.key, jobs=2) for _ in range(3))
    for reports in (first, second, third):
        assert all(islice(reports, 2))
    assert all(islice(first, 20))
    second.close()
    assert all(islice(first, 20))
    first.close()
    assert all(islice(third, 20))
    third.close()


CLOSE_EARLY_SCRIPT = """
import itertools, sys
from verifier import audit_many
for _ in range(8):
    reports = audit_many(itertools.repeat(sys.argv[1].encode()), jobs=3)
    next(reports)
    reports.close()
"""


def test_pool_with_pending_tasks_shuts_down_cleanly():
    command = [sys.executable, "-c", CLOSE_EARLY_SCRIPT, VALID]
    completed = subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS)
    assert (completed.returncode, completed.stderr) == (0, b"")


def test_pool_propagates_the_exception_of_a_task():
    with pool.open_process_pool(1) as (executor, _):
        futures = [executor.submit(int, text) for text in ("1", "x", "3")]
        assert isinstance(futures[1].exception(), ValueError)
        assert [future.result() for future in futures[::2]] == [1, 3]
