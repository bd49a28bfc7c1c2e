"""The options, failures and progress of a `verify` run."""

import sqlite3
from itertools import repeat

from tests.helpers.processes import wait_until
from tests.helpers.state_samples import (
    VALID_BUNDLE,
)
from tests.helpers.support import (
    REAL_BUNDLE,
    audit_value,
    write_document,
)
from verifier.cli.progress import show_progress
from verifier.common import parallel_map, pool


def test_verify_rejects_repeated_expect(cli):
    assert cli("verify", REAL_BUNDLE, "--expect=2506.17975", "--expect=2506.17974").status == 2


def test_verify_json_report_states_globs(cli):
    arguments = ("verify", REAL_BUNDLE.parent, "--format=json", "--include=*.json", "--exclude=old")
    policy = cli(*arguments).json["policy"]
    assert (policy["include"], policy["exclude"]) == (["*.json"], ["old"])


def test_verify_exits_2_on_unexpected_error(cli, monkeypatch):
    def raise_disk_full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(sqlite3, "connect", raise_disk_full)
    status, _, err = cli("verify", REAL_BUNDLE, REAL_BUNDLE)
    assert status == 2
    assert "TMPDIR" in err


def test_verify_limits_job_count(cli, monkeypatch):
    job_counts, open_pool = [], pool.open_process_pool
    monkeypatch.setattr(parallel_map, "count_usable_cpus", lambda: 2)
    monkeypatch.setattr(
        pool, "open_process_pool", lambda jobs: job_counts.append(jobs) or open_pool(1)
    )
    assert cli("verify", REAL_BUNDLE, REAL_BUNDLE, "--jobs=100000").status == 0
    assert job_counts == [8]


def test_verify_progress_shows_directory_total(tmp_path, monkeypatch, capsys):
    for index in range(999):
        write_document(tmp_path / f"{index}.json", b"{}")
    monkeypatch.setattr("verifier.cli.progress._DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    reports = show_progress(repeat(audit_value(VALID_BUNDLE)), [str(tmp_path)])
    wait_until(lambda: next(reports) and "/999 [" in capsys.readouterr().err)
