"""Scheduling of many documents: job counts, executors, batches and progress."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from itertools import islice, repeat
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.inputs import VALID
from tests.helpers.processes import (
    run_command,
    start_in_terminal,
)
from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS, edit_member, write_document
from tests.helpers.workers import make_start_environment, write_input_until
from verifier import UsageError, audit, audit_many
from verifier.common import parallel_map, pool
from verifier.corpus import scheduler
from verifier.testing import make_record, to_bytes

EXPECTED_SUMMARY = {"verified": 254, "unsigned": 0, "failed": 51, "skipped": 1, "equivocations": 0}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Valid and invalid bundles, and findings that depend on the order of the documents."""
    directory = tmp_path_factory.mktemp("mirror")
    for index in range(300):
        bundle = SIGNER.bundle(make_record(f"2501.{index:05}"))
        write_document(
            directory / f"{index:03}.json",
            bundle if index % 6 else edit_member(bundle, "/extra", 1),
        )
    shorter_bundle = SIGNER.bundle(
        RECORD, [SIGNER.record_created(RECORD)], built_at="2027-01-01T00:00:00Z"
    )
    write_document(directory / "000-full.json", VALID)
    write_document(directory / "000-state.json", shorter_bundle["state"])
    write_document(directory / "250.jsonl", b"%b\n{\n" % VALID)
    write_document(directory / "250.txt", b"no document")
    write_document(directory / "shorter.json", shorter_bundle)
    return directory


@pytest.fixture(scope="module")
def serial_reports(mirror):
    return list(audit_many(mirror, keys=SIGNER.key))


def test_report_is_independent_of_job_count(cli, mirror):
    arguments = ("verify", mirror, *TEST_KEY_ARGUMENTS, "--format=json", "--list-skipped")
    expected = cli(*arguments, "--jobs=1")
    assert expected.json["summary"] == EXPECTED_SUMMARY | {"passed": False, "missing": 0}
    assert "corpus.lost-event" in expected.out
    for jobs in ([], ["--jobs=2"], ["--jobs=5"]):
        completed = run_command(*arguments, *jobs)
        assert (completed.returncode, completed.stdout, completed.stderr) == (
            1,
            expected.out.encode(),
            b"",
        )


def test_spawned_workers_give_the_same_report_without_importing_from_cwd(
    cli, mirror, tmp_path, monkeypatch
):
    environment = make_start_environment("spawn", tmp_path)
    for module in ("verifier", "multiprocessing", "signal", "pickle", "orjson"):
        write_document(tmp_path / f"checkout/{module}.py", b"open('imported', 'w')")
    monkeypatch.chdir(tmp_path / "checkout")
    arguments = ("verify", mirror, *TEST_KEY_ARGUMENTS, "--format=json", "--expect=2501.00299")
    query_command = [
        sys.executable,
        "-Pc",
        "import multiprocessing as m; print(m.get_start_method())",
    ]
    assert (
        subprocess.check_output(query_command, env=os.environ | environment, text=True).strip()
        == "spawn"
    )
    completed = run_command(*arguments, "--jobs=2", **environment)
    assert not Path("imported").exists()
    assert (completed.returncode, completed.stdout.decode(), completed.stderr) == (
        *cli(*arguments, "--jobs=1")[:2],
        b"",
    )


def test_terminal_shows_progress_and_streams_results():
    with start_in_terminal(
        "verify", "-", *TEST_KEY_ARGUMENTS, "--jobs=1", NO_COLOR="1"
    ) as terminal:
        write_input_until(
            terminal.process, lambda: terminal.read() and b"Checking" in terminal.shown
        )
        terminal.process.stdin.write(b"{}\n")
        write_input_until(
            terminal.process, lambda: terminal.read() and b"FAILED -:" in terminal.shown
        )
        shown = terminal.read_until_exit()
    assert " documents/s" in shown
    # A terminal displays the part of each line after its last carriage return.
    screen = [line.rpartition("\r")[2] for line in shown.split("\r\n")]
    assert screen[0].startswith("FAILED -:")
    assert screen[-2] == "FAILED: 1 did not pass"
    assert not any("Checking" in line for line in screen)


@pytest.mark.parametrize("workers", ["jobs", "threads", "processes"])
def test_audit_many_gives_the_same_reports_on_any_executor(mirror, serial_reports, workers):
    if workers == "jobs":
        reports = list(audit_many(mirror, keys=SIGNER.key, jobs=2))
    else:
        with (ThreadPoolExecutor if workers == "threads" else ProcessPoolExecutor)(2) as executor:
            reports = list(audit_many(mirror, keys=SIGNER.key, executor=executor))
            assert executor.submit(abs, -1).result() == 1
    assert reports == serial_reports
    assert multiprocessing.active_children() == []


@pytest.mark.slow
def test_audit_many_runs_on_a_dask_cluster(mirror, serial_reports):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    # Without a dashboard, the scheduler still answers HTTP, by default on a fixed port.
    scheduler_options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", scheduler_kwargs=scheduler_options, **options) as cluster,
        Client(cluster) as client,
    ):
        executor = client.get_executor()
        assert list(audit_many(mirror, keys=SIGNER.key, executor=executor)) == serial_reports
        assert any(client.run(lambda: "verifier.documents.bundle" in sys.modules).values())


def test_audit_many_matches_the_command(cli, mirror, serial_reports):
    documents = cli("verify", mirror, *TEST_KEY_ARGUMENTS, "--format=json", "--jobs=1").json[
        "documents"
    ]
    for entry in documents:
        entry.pop("stopped_by", None)
    assert [report.to_dict() for report in serial_reports] == documents


def test_audit_many_accepts_paths_bytes_and_named_bytes(tmp_path):
    path, missing_path = write_document(tmp_path / "a.json", VALID), str(tmp_path / "missing.json")
    reports = list(audit_many([path, VALID, ("custom", VALID), missing_path], keys=SIGNER.key))
    assert [report.name for report in reports] == [str(path), "<input 2>", "custom", missing_path]
    assert [report.passed for report in reports] == [True, True, True, False]
    assert reports[0].checks == audit(VALID, keys=SIGNER.key).checks


@pytest.mark.parametrize("jobs", [1, 2])
def test_audit_many_streams_an_infinite_input_and_stops_on_close(jobs):
    reports = audit_many(repeat(VALID), keys=SIGNER.key, jobs=jobs)
    assert [report.passed for report in islice(reports, 3)] == [True] * 3
    assert len(multiprocessing.active_children()) == (jobs if jobs > 1 else 0)
    reports.close()
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize(("padding", "count", "max_batch_size"), [(0, 800, 40), (2**14, 400, 20)])
def test_batch_size_and_pending_batch_count_are_bounded(
    monkeypatch, padding, count, max_batch_size
):
    monkeypatch.setattr(parallel_map, "_INITIAL_BATCH_BYTES", 2**16)
    monkeypatch.setattr(parallel_map, "_MAX_BATCH_BYTES", 5 * 2**16)
    monkeypatch.setattr(scheduler, "_MIN_ITEM_BYTES", 2**13)
    sizes = []

    class RecordingExecutor(ThreadPoolExecutor):
        def submit(self, function, task):
            sizes.append(len(task.args[0]))
            return super().submit(function, task)

    with RecordingExecutor(1) as executor:
        reports = audit_many(repeat(b"{}" + b" " * padding, count), executor=executor, jobs=1)
        for ordinal, report in enumerate(reports, 1):
            assert report.name == f"<input {ordinal}>"
            assert sum(sizes) - ordinal < 4 * max_batch_size
    assert ordinal == sum(sizes) == count
    assert (sizes[0], max(sizes)) == (max_batch_size // 5, max_batch_size)


def test_tasks_deferred_after_max_findings_are_audited_by_the_caller(monkeypatch):
    malformed_bundle = to_bytes(edit_member(SIGNER.bundle(), "/events", [0] * 10))
    expected = audit(malformed_bundle).findings
    monkeypatch.setattr("verifier.corpus.batch.MAX_BATCH_FINDINGS", 9 * len(expected))
    futures = []

    class RecordingExecutor(ThreadPoolExecutor):
        def submit(self, *task):
            futures.append(super().submit(*task))
            return futures[-1]

    with RecordingExecutor(1) as executor:
        reports = list(audit_many([malformed_bundle] * 12, executor=executor))
    assert [report.findings for report in reports] == [expected] * 12
    assert [sum(result is not None for result in future.result()) for future in futures] == [10]


def test_cancelled_future_stops_the_run():
    class CancellingExecutor(Executor):
        def submit(self, *_):
            (future := Future()).cancel()
            return future

    with pytest.raises(CancelledError):
        next(audit_many([VALID], executor=CancellingExecutor()))


def test_audit_many_rejects_empty_input_and_zero_jobs(tmp_path):
    write_document(tmp_path / "README.md", b"no document")
    for inputs in ([], tmp_path):
        with pytest.raises(UsageError, match="nothing to check"):
            all(audit_many(inputs))
    with pytest.raises(UsageError, match="jobs"):
        audit_many([VALID], jobs=0)


def test_worker_count_is_capped_on_windows(monkeypatch):
    requested_counts, start_pool = [], pool.open_process_pool
    monkeypatch.setattr(parallel_map, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 128)
    monkeypatch.setattr(
        pool, "open_process_pool", lambda jobs: requested_counts.append(jobs) or start_pool(1)
    )
    assert all(audit_many([VALID] * 3, keys=SIGNER.key, jobs=100))
    assert requested_counts == [61]
