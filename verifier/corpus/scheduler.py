"""Audit documents in this process or on an executor, always yielding results in input order."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from verifier.common.limits import HEAD_BYTES
from verifier.common.parallel_map import Sized, Workload, map_on_executor, map_with_jobs
from verifier.corpus.batch import BatchResult, Result, audit_batch, audit_item
from verifier.documents.audit import AuditSettings
from verifier.inputs.items import DiscoveredInput, Document, PendingFile
from verifier.inputs.reader import read_discovered_input

if TYPE_CHECKING:
    from concurrent.futures import Executor

# A tiny document still costs a report.
_MIN_ITEM_BYTES = 16 * 1024
_MAX_SERIAL_DOCUMENTS = 200


def audit_with_jobs(
    inputs: Iterable[DiscoveredInput], settings: AuditSettings, jobs: int | None
) -> Generator[Result]:
    """Yield the results of `inputs` under `settings`, using up to `jobs` processes.

    If `jobs` is None, all CPUs are used once the input exceeds the serial limits.
    Raises `ChildProcessError` if a worker dies.
    """
    workload = _AuditWorkload(settings)
    return map_with_jobs(workload, workload.read_with_sizes(inputs), jobs)


def audit_on_executor(
    executor: Executor, inputs: Iterable[DiscoveredInput], settings: AuditSettings, jobs: int
) -> Generator[Result]:
    """Yield the results of `inputs` under `settings` from `executor`, which has `jobs` workers.

    The workers receive each document's bytes, so they need no access to the files.
    """
    workload = _AuditWorkload(settings)
    return map_on_executor(executor, workload, workload.read_with_sizes(inputs), jobs)


class _AuditWorkload(Workload[DiscoveredInput, Result]):
    """Audits under `settings`. A worker may read a file itself, or defer an input to the parent."""

    def __init__(self, settings: AuditSettings) -> None:
        super().__init__(
            self._audit_serially,
            min_item_bytes=_MIN_ITEM_BYTES,
            max_serial_count=_MAX_SERIAL_DOCUMENTS,
        )
        self._settings = settings
        self._keeps_content = settings.keep_first_content

    def read_with_sizes(
        self, inputs: Iterable[DiscoveredInput]
    ) -> Iterator[Sized[DiscoveredInput]]:
        """Yield each item of `inputs` with its size. Small files are left to a pool's workers."""
        for discovered in inputs:
            if self.uses_pool and 0 < (size := _get_file_size(discovered)) < HEAD_BYTES:
                yield discovered, size
                continue
            for item in read_discovered_input(discovered):
                yield item, (len(item.raw) or 1) if isinstance(item, Document) else 0

    def make_task(self, batch: list[DiscoveredInput]) -> Callable[[], BatchResult]:
        tasks = [item.path if isinstance(item, PendingFile) else item for item in batch]
        return partial(audit_batch, tasks, self._settings)

    def complete_batch(
        self, batch: list[DiscoveredInput], outputs: BatchResult, check_workers: Callable[[], None]
    ) -> Iterator[Result]:
        """Yield `outputs`, auditing the deferred inputs of `batch` in this process."""
        for discovered, result in zip(batch, outputs, strict=True):
            if result is not None:
                yield result
                continue
            for item in read_discovered_input(discovered):
                yield audit_item(item, self._settings)
                check_workers()

    def _audit_serially(self, item: DiscoveredInput) -> Result:
        assert not isinstance(item, PendingFile)
        keep_content = self._keeps_content
        self._keeps_content &= not isinstance(item, Document)
        return audit_item(item, self._settings, keep_content=keep_content)


def _get_file_size(discovered: DiscoveredInput) -> int:
    try:
        return os.stat(discovered.path).st_size if isinstance(discovered, PendingFile) else 0
    except OSError:
        return 0
