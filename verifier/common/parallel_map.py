"""Map a function over a stream of items, in this process or in batches on workers.

Invariants:

- Results are yielded in input order, and do not depend on the number of workers.
- If reading the items raises an exception, it follows the results of all earlier items.
- Few batches are pending at a time, so memory does not grow with the input.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from verifier.common.errors import UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

type Sized[Item] = tuple[Item, int]
"""An item and its size in bytes, which is 0 if the item needs no work."""

_MAX_JOBS_PER_CPU = 4
# The standard library's limit for process pools on Windows.
_MAX_WINDOWS_WORKERS = 61
_INITIAL_BATCH_BYTES = 1024 * 1024
_MAX_BATCH_BYTES = 5 * 1024 * 1024
_MAX_PENDING_BYTES = 64 * 1024 * 1024
_MAX_SERIAL_BYTES = 4 * 1024 * 1024
_POLL_INTERVAL_SECONDS = 0.5


class Workload[Item, Result]:
    """The picklable `function` to call on each item, and the cost of an item.

    An item counts as at least `min_item_bytes` in a batch. Processing `max_serial_count` items
    takes about as long as starting a pool.
    """

    def __init__(
        self, function: Callable[[Item], Result], *, min_item_bytes: int, max_serial_count: int
    ) -> None:
        self.function = function
        self.min_item_bytes = min_item_bytes
        self.max_serial_count = max_serial_count
        self.uses_pool = False
        """Set before the first item that goes to a process pool is read."""

    def make_task(self, batch: list[Item]) -> Callable[[], list[Any]]:
        """Return a picklable function that returns one output for each item of `batch`."""
        return partial(_map_to_list, self.function, batch)

    def complete_batch(
        self, batch: list[Item], outputs: list[Any], check_workers: Callable[[], None]
    ) -> Iterable[Result]:
        """Return the results of `batch`, given the `outputs` of its task.

        An override that does slow work calls `check_workers`, which raises if a worker has died.
        """
        return outputs


def validate_job_count(jobs: int | None) -> None:
    """Raise `UsageError` unless `jobs` is None or at least 1."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")


def count_usable_cpus() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def map_with_jobs[Item, Result](
    workload: Workload[Item, Result], items: Iterable[Sized[Item]], jobs: int | None
) -> Generator[Result]:
    """Yield the results of `workload` for `items`, using up to `jobs` processes.

    If `jobs` is None, all CPUs are used once the input exceeds the serial limits.
    Raises `ChildProcessError` if a worker dies.
    """
    items = iter(items)
    for item, _ in _take_serial_items(workload, items, jobs):
        yield workload.function(item)
    yield from _map_in_batches(workload, items, jobs)


def map_with_lookahead[Item, Result](
    workload: Workload[Item, Result], items: Iterable[Sized[Item]], jobs: int | None
) -> Generator[Result]:
    """Like `map_with_jobs`, but read `items` up to the serial limits before processing any.

    So the workers get nearly all of a large input, and the first result comes later.
    """
    items = iter(items)
    head: list[Sized[Item]] = []
    try:
        head.extend(_take_serial_items(workload, items, jobs))
        next_item = next(items, None)
    except Exception:
        yield from (workload.function(item) for item, _ in head)
        raise
    if next_item is None:
        yield from (workload.function(item) for item, _ in head)
        return
    items = chain(head, [next_item], items)
    del head, next_item
    # Forked workers inherit the modules and caches that the first item loads.
    yield workload.function(next(items)[0])
    yield from _map_in_batches(workload, items, jobs)


def _take_serial_items[Item, Result](
    workload: Workload[Item, Result], items: Iterator[Sized[Item]], jobs: int | None
) -> Iterator[Sized[Item]]:
    """Yield the first `items`, which are too few to justify a pool."""
    max_serial_count = 1 if jobs and jobs > 1 else workload.max_serial_count
    item_count = byte_count = 0
    for item, size in items:
        yield item, size
        item_count += size > 0
        byte_count += size
        if item_count >= max_serial_count or byte_count >= _MAX_SERIAL_BYTES:
            return


def _map_in_batches[Item, Result](
    workload: Workload[Item, Result], items: Iterator[Sized[Item]], jobs: int | None
) -> Generator[Result]:
    jobs = min(jobs or count_usable_cpus(), _MAX_JOBS_PER_CPU * count_usable_cpus())
    if sys.platform == "win32":
        jobs = min(jobs, _MAX_WINDOWS_WORKERS)
    batches = _group_into_batches(items, workload.min_item_bytes, jobs)
    if jobs == 1:
        # Reading, processing and reporting a batch at a time keeps each stage in the CPU cache.
        for batch, _ in batches:
            outputs = _run_task(workload.make_task(batch))
            yield from workload.complete_batch(batch, outputs, lambda: None)
        return
    workload.uses_pool = True
    # Reading may start threads, so none is done between choosing the start method and forking.
    if (first_batch := next(batches, None)) is None:
        return
    from verifier.common.pool import open_process_pool

    _raise_malloc_thresholds()
    batches = chain([first_batch], batches)
    with (
        open_process_pool(jobs) as (executor, check_workers),
        closing(_submit_batches(executor, workload, batches, jobs, check_workers)) as results,
    ):
        yield from results


def map_on_executor[Item, Result](
    executor: Executor, workload: Workload[Item, Result], items: Iterable[Sized[Item]], jobs: int
) -> Generator[Result]:
    """Yield the results of `workload` for `items` from `executor`, which has `jobs` workers."""
    batches = _group_into_batches(items, workload.min_item_bytes, jobs)
    return _submit_batches(executor, workload, batches, jobs, lambda: None)


def _submit_batches[Item, Result](
    executor: Executor,
    workload: Workload[Item, Result],
    batches: Iterator[Sized[list[Item]]],
    worker_count: int,
    check_workers: Callable[[], None],
) -> Generator[Result]:
    from concurrent.futures import wait

    pending: deque[tuple[list[Item], int, Future[list[Any]]]] = deque()

    def collect_oldest_batch() -> Iterable[Result]:
        batch, _, future = pending.popleft()
        check_workers()
        while not future.done():
            wait([future], _POLL_INTERVAL_SECONDS)
            check_workers()
        return workload.complete_batch(batch, future.result(), check_workers)

    read_error = None
    try:
        while True:
            try:
                batch, size = next(batches)
            except StopIteration:
                break
            except Exception as error:
                read_error = error
                break
            pending.append((batch, size, executor.submit(_run_task, workload.make_task(batch))))
            while len(pending) > 3 * worker_count or (
                len(pending) > worker_count
                and sum(size for _, size, _ in pending) > _MAX_PENDING_BYTES
            ):
                yield from collect_oldest_batch()
        while pending:
            yield from collect_oldest_batch()
    finally:
        for _, _, future in pending:
            future.cancel()
    if read_error is not None:
        raise read_error


def _group_into_batches[Item](
    items: Iterable[Sized[Item]], min_item_bytes: int, worker_count: int
) -> Iterator[Sized[list[Item]]]:
    """Yield growing batches: each has a fixed overhead, but a large last one idles the workers."""
    batch: list[Item] = []
    batch_bytes, target_bytes = 0, _INITIAL_BATCH_BYTES
    try:
        for item, size in items:
            batch.append(item)
            batch_bytes += max(size, min_item_bytes)
            if batch_bytes >= target_bytes:
                yield batch, batch_bytes
                target_bytes += batch_bytes // (8 * worker_count)
                target_bytes = min(target_bytes, _MAX_BATCH_BYTES)
                batch, batch_bytes = [], 0
    except Exception:
        if batch:
            yield batch, batch_bytes
        raise
    if batch:
        yield batch, batch_bytes


def _map_to_list[Item, Result](
    function: Callable[[Item], Result], items: list[Item]
) -> list[Result]:
    return [function(item) for item in items]


def _run_task(task: Callable[[], list[Any]]) -> list[Any]:
    _raise_malloc_thresholds()
    return task()


@cache
def _raise_malloc_thresholds() -> None:
    """Stop glibc from releasing each batch's pages. See the dynamic thresholds in `man mallopt`."""
    bytes(2 * _MAX_BATCH_BYTES)
