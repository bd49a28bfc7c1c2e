"""The audited pages of a run in temporary storage, so that memory does not grow with them.

A run has two parallel stages: the audit of each page, and the formatting of each page with its
cross-page findings. The parent process only reads the inputs, uses the index and writes.
"""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice

from verifier.citations.cross_checks import (
    CitationIndex,
    IndexRows,
    Matches,
    build_index_rows,
    check_matches,
)
from verifier.citations.page import PageAudit, audit_page
from verifier.citations.totals import Totals, count_page
from verifier.common.errors import UsageError
from verifier.common.parallel_map import Workload, map_with_jobs, map_with_lookahead
from verifier.common.scratch import create_spool_file
from verifier.core.policy import Policy

type NamedPage = tuple[str, bytes]
type _StoredPage = tuple[bytes, Matches]
"""A pickled `PageAudit`, and its matches on other pages."""

_MIN_AUDIT_BYTES = 256 * 1024
_MIN_LOAD_BYTES = 96 * 1024
_MAX_SERIAL_AUDITS = 100
_MAX_SERIAL_LOADS = 400


def audit_and_index_pages[Output](
    pages: Iterable[NamedPage],
    index: CitationIndex,
    convert: Callable[[PageAudit], Output],
    jobs: int | None,
) -> Generator[Output]:
    """Audit each of `pages` alone, add it to `index`, and yield the picklable `convert` of it.

    Uses up to `jobs` processes. Raises `UsageError` if `pages` is empty, and as `map_with_jobs`.
    """
    workload = Workload(
        partial(_audit_named_page, convert),
        min_item_bytes=_MIN_AUDIT_BYTES,
        max_serial_count=_MAX_SERIAL_AUDITS,
    )
    sized_pages = ((page, len(page[1])) for page in pages)
    with closing(map_with_lookahead(workload, sized_pages, jobs)) as audits:
        for output, rows in audits:
            index.add_page(rows)
            yield output
    if not index.page_count:
        raise UsageError("nothing to check: no page was given")
    index.index_ids()


class CitationRun:
    """What the renderers read: any number of passes over the pages, in up to `jobs` processes."""

    def __init__(self, policy: Policy, jobs: int | None) -> None:
        self.policy = policy
        self._jobs = jobs
        self._totals: Totals | None = None
        self._resources = ExitStack()
        self._index = self._resources.enter_context(closing(CitationIndex()))
        self._spool = self._resources.enter_context(create_spool_file())

    def audit_pages(self, pages: Iterable[NamedPage]) -> None:
        """Audit and store all `pages` of the run. Raises as `audit_and_index_pages` does."""
        audits = audit_and_index_pages(pages, self._index, pickle.dumps, self._jobs)
        with closing(audits):
            for pickled_page in audits:
                pickle.dump(pickled_page, self._spool)

    @property
    def totals(self) -> Totals:
        """The counts under `policy`. Available once `map_pages` has completed a pass."""
        assert self._totals is not None
        return self._totals

    def map_pages[Output](self, function: Callable[[PageAudit], Output]) -> Iterator[Output]:
        """Yield the picklable `function` of each page in input order. Raises as `map_with_jobs`."""
        workload = Workload(
            partial(_convert_and_count, function, self.policy),
            min_item_bytes=_MIN_LOAD_BYTES,
            max_serial_count=1 if self._index.page_count > _MAX_SERIAL_LOADS else _MAX_SERIAL_LOADS,
        )
        items = (
            ((pickled_page, self._index.find_matches(page_index)), len(pickled_page))
            for page_index, pickled_page in enumerate(self._read_pickled_pages())
        )
        results = self._resources.enter_context(closing(map_with_jobs(workload, items, self._jobs)))
        totals = Totals()
        for output, page_totals in results:
            totals = totals.merge(page_totals)
            yield output
        self._totals = totals

    def load_pages(self, page_indexes: Sequence[int]) -> list[PageAudit]:
        """Return the page at each of `page_indexes`, which is not empty."""
        pickled_pages = islice(self._read_pickled_pages(), max(page_indexes) + 1)
        pages = {
            index: _load_page((pickled_page, self._index.find_matches(index)))
            for index, pickled_page in enumerate(pickled_pages)
            if index in page_indexes
        }
        return [pages[index] for index in page_indexes]

    def close(self) -> None:
        """Stop the workers, and delete the temporary data."""
        self._resources.close()

    def _read_pickled_pages(self) -> Iterator[bytes]:
        offset = 0
        for _ in range(self._index.page_count):
            self._spool.seek(offset)
            pickled_page, offset = pickle.load(self._spool), self._spool.tell()
            yield pickled_page


def _audit_named_page[Output](
    convert: Callable[[PageAudit], Output], named_page: NamedPage
) -> tuple[Output, IndexRows | None]:
    name, raw = named_page
    page = audit_page(raw, name)
    return convert(page), build_index_rows(page)


def _load_page(stored: _StoredPage) -> PageAudit:
    pickled_page, matches = stored
    page: PageAudit = pickle.loads(pickled_page)
    page.findings += check_matches(matches)
    return page


def _convert_and_count[Output](
    function: Callable[[PageAudit], Output], policy: Policy, stored: _StoredPage
) -> tuple[Output, Totals]:
    page = _load_page(stored)
    return function(page), count_page(page, policy)
