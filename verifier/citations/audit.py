"""Auditing ledgers: the entry point of the Python interface, and of the `citations` command."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import reduce

from verifier.citations.cross_checks import CitationIndex, check_matches
from verifier.citations.export import serialize_page, serialize_policy
from verifier.citations.page import PageAudit, make_policy
from verifier.citations.storage import CitationRun, NamedPage, audit_and_index_pages
from verifier.citations.totals import Totals, count_page
from verifier.common.errors import UsageError
from verifier.common.parallel_map import validate_job_count
from verifier.core.parser import JsonObject
from verifier.core.policy import Policy

__all__ = ["CitationAudit", "CitationRun", "audit_citations", "open_run"]


@dataclass(slots=True)
class CitationAudit:
    """True if it passed. That shows the pages to be consistent, not that Pith wrote them."""

    pages: list[PageAudit]
    strict: bool = False
    fail_on: tuple[str, ...] = ()
    warn_on: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """True if the policy stops no page."""
        return not self._count_pages().stopped

    def __bool__(self) -> bool:
        return self.passed

    def summary(self) -> JsonObject:
        """Return the `summary` of the JSON export."""
        return self._count_pages().to_dict()

    def to_dict(self) -> JsonObject:
        """Return the `policy`, `pages` and `summary` of the JSON export."""
        policy = self._make_policy()
        return {
            "policy": serialize_policy(policy),
            "pages": [serialize_page(page, policy) for page in self.pages],
            "summary": self.summary(),
        }

    def _make_policy(self) -> Policy:
        return make_policy(self.strict, self.fail_on, self.warn_on)

    def _count_pages(self) -> Totals:
        policy = self._make_policy()
        return reduce(Totals.merge, (count_page(page, policy) for page in self.pages), Totals())


def audit_citations(
    *pages: bytes,
    names: Sequence[str] | None = None,
    strict: bool = False,
    fail_on: Iterable[str] = (),
    warn_on: Iterable[str] = (),
    jobs: int | None = None,
) -> CitationAudit:
    """Audit `pages`, each alone and all together, and return the result. Any bytes are accepted.

    `names` has one name per page. `strict`, `fail_on` and `warn_on` are those of `Policy`.
    The audits run in `jobs` processes, by default in this one. Raises `TypeError` if a page is not
    bytes, and `UsageError` for no page, a wrong number of `names`, an unknown code or `jobs` < 1.
    """
    for page in pages:
        if not isinstance(page, bytes | bytearray | memoryview):
            raise TypeError(f"expected each page's bytes, not a {type(page).__name__}")
    if names is None:
        names = [f"<page {number}>" for number in range(1, len(pages) + 1)]
    if isinstance(names, str) or len(names) != len(pages):
        raise UsageError("`names` must be a list with one name for each page")
    policy = make_policy(strict, fail_on, warn_on)
    validate_job_count(jobs)
    named_pages = zip(map(str, names), map(bytes, pages), strict=True)
    with closing(CitationIndex()) as index:
        audited_pages = list(audit_and_index_pages(named_pages, index, _keep_page, jobs or 1))
        for page_index, audit in enumerate(audited_pages):
            audit.findings += check_matches(index.find_matches(page_index))
    return CitationAudit(audited_pages, strict, policy.fail_on, policy.warn_on)


@contextmanager
def open_run(pages: Iterable[NamedPage], policy: Policy, jobs: int | None) -> Iterator[CitationRun]:
    """Audit `pages` under `policy`, from `make_policy`, in up to `jobs` processes.

    The run is readable until the block ends. Raises `UsageError` if `pages` is empty.
    """
    with closing(CitationRun(policy, jobs)) as run:
        run.audit_pages(pages)
        yield run


def _keep_page(page: PageAudit) -> PageAudit:
    return page
