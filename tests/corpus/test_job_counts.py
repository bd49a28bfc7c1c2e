"""The generic scheduler, and the commands other than `verify` that use it."""

import gzip
import multiprocessing
import os
from itertools import islice

import pytest

from tests.helpers.processes import run_command
from tests.helpers.support import ROOT, write_document
from tests.helpers.workers import make_start_environment
from verifier import UsageError, audit_citations
from verifier.common import parallel_map, pool
from verifier.common.parallel_map import Workload, map_with_jobs, map_with_lookahead
from verifier.testing import to_bytes
from verifier.testing.ledgers import Citation, make_ledger, write_ledger

NEGATION = {"function": int.__neg__, "min_item_bytes": 2**18, "max_serial_count": 10}
LEDGER = (ROOT / "vectors/synthetic/ledger.txt").read_bytes()
ROW = {
    "title": "A Title",
    "categories": "cs.CR",
    "license": None,
    "abstract": "An abstract.",
    "versions": [{"version": "v1", "created": "Thu, 2 Jan 2025 03:04:05 GMT"}],
}


@pytest.fixture
def pool_sizes(monkeypatch):
    """The worker count of each pool that was started. Batches are small, and there are two CPUs."""
    sizes, open_pool = [], pool.open_process_pool
    monkeypatch.setattr(parallel_map, "_INITIAL_BATCH_BYTES", 2**17)
    monkeypatch.setattr(parallel_map, "count_usable_cpus", lambda: 2)
    monkeypatch.setattr(
        pool, "open_process_pool", lambda jobs: sizes.append(jobs) or open_pool(jobs)
    )
    return sizes


@pytest.fixture(scope="module")
def pages():
    """Valid, repeated and truncated pages, with findings that depend on the other pages."""
    states = ("unresolved", "verified fuzzy")
    ledgers = [
        make_ledger(
            [Citation(f"A Study of Topic {index // 2}", states[index % 2])], title=f"Paper {index}"
        )
        for index in range(60)
    ]
    return [LEDGER, *map(write_ledger, ledgers), LEDGER[:2000], LEDGER]


@pytest.fixture(scope="module")
def page_directory(pages, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    for index, page in enumerate(pages):
        write_document(directory / f"{index:02}.txt", page)
    return directory


@pytest.fixture(scope="module")
def metadata_path(tmp_path_factory):
    rows = [ROW | {"id": f"2501.{index:05}"} for index in range(1, 301)]
    lines = [to_bytes(row if index % 10 else row | {"title": ""}) for index, row in enumerate(rows)]
    return write_document(tmp_path_factory.mktemp("metadata") / "rows.jsonl", b"\n".join(lines))


@pytest.mark.parametrize("map_items", [map_with_jobs, map_with_lookahead])
@pytest.mark.parametrize("item_count", [1, 50])
@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_read_error_follows_the_results_of_all_earlier_items(
    pool_sizes, map_items, item_count, jobs
):
    def read_items():
        yield from ((number, 1) for number in range(item_count))
        raise UsageError("damaged")

    results = map_items(Workload(**NEGATION | {"min_item_bytes": 2**14}), read_items(), jobs)
    assert list(islice(results, item_count)) == list(range(0, -item_count, -1))
    with pytest.raises(UsageError, match="damaged"):
        next(results)
    assert pool_sizes == ([] if 1 in (jobs, item_count) else [2])
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize("map_items", [map_with_jobs, map_with_lookahead])
@pytest.mark.parametrize(
    ("item_count", "size", "expected"), [(0, 1, []), (10, 1, []), (11, 1, [2]), (99, 0, [])]
)
def test_pool_starts_only_above_the_serial_limit(pool_sizes, map_items, item_count, size, expected):
    results = map_items(Workload(**NEGATION), [(1, size)] * item_count, None)
    assert list(results) == [-1] * item_count
    assert pool_sizes == expected


def get_process_id(_):
    return os.getpid()


@pytest.mark.parametrize(("map_items", "expected"), [(map_with_jobs, 10), (map_with_lookahead, 1)])
def test_lookahead_leaves_all_but_one_item_to_the_workers(pool_sizes, map_items, expected):
    workload = Workload(**NEGATION | {"function": get_process_id})
    assert list(map_items(workload, [(1, 1)] * 12, None)).count(os.getpid()) == expected


@pytest.mark.parametrize("format_name", ["text", "jsonl"])
@pytest.mark.parametrize("ids", [[], ["2501.00299", "2501.00101", "2501.00200v2", "2501.00002"]])
def test_number_output_is_independent_of_job_count(
    cli, pool_sizes, metadata_path, format_name, ids
):
    arguments = ("number", "--arxiv-metadata", metadata_path, "--format", format_name, *ids)
    expected = cli(*arguments)
    assert (expected.status, expected.out.count("\n"), pool_sizes) == (1, 2 if ids else 270, [])
    assert cli(*arguments, "--jobs=2") == expected
    assert pool_sizes == [2]


def test_number_prints_the_rows_before_a_damaged_file(cli, pool_sizes, metadata_path, tmp_path):
    damaged_path = write_document(tmp_path / "cut.gz", gzip.compress(b"{}" * 99)[:-9])
    arguments = ("number", "--arxiv-metadata", metadata_path, "--arxiv-metadata", damaged_path)
    expected = cli(*arguments, "--jobs=1")
    assert (expected.status, expected.out.count("\n")) == (2, 270)
    assert cli(*arguments, "--jobs=2") == expected


@pytest.mark.parametrize("format_name", ["text", "json", "csv", "html"])
def test_citations_output_is_independent_of_job_count(cli, pool_sizes, page_directory, format_name):
    arguments = ("citations", page_directory, "--format", format_name)
    expected = cli(*arguments)
    assert (expected.status, pool_sizes) == (1, [])
    assert "citation.resolved-elsewhere" in expected.out
    assert cli(*arguments, "--jobs=2") == expected
    assert set(pool_sizes) == {2}
    assert multiprocessing.active_children() == []


def test_audit_citations_is_independent_of_job_count(pool_sizes, pages):
    expected = audit_citations(*pages).to_dict()
    assert pool_sizes == []
    assert audit_citations(*pages, jobs=2).to_dict() == expected
    assert pool_sizes == [2]
    with pytest.raises(UsageError, match="jobs"):
        audit_citations(*pages, jobs=0)


def test_spawned_workers_give_the_same_output(cli, page_directory, metadata_path, tmp_path):
    environment = make_start_environment("spawn", tmp_path)
    for arguments in (("citations", page_directory), ("number", "--arxiv-metadata", metadata_path)):
        completed = run_command(*arguments, "--jobs=2", **environment)
        assert (completed.returncode, completed.stdout.decode()) == cli(*arguments)[:2]


def exit_in_worker(*_):
    if multiprocessing.parent_process():
        os._exit(1)
    return "", ""


def test_dead_worker_fails_citations_and_writes_no_file(
    cli, pool_sizes, page_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("verifier.render.citations_text._format_parts", exit_in_worker)
    status, _, err = cli("citations", page_directory, "--jobs=2", "-o", tmp_path / "report.txt")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "worker process was killed" in err
    assert multiprocessing.active_children() == []
