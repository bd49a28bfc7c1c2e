"""The part of the audit store that a run of `fetch` uses, with or without `--store`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from verifier.common.findings import Finding
from verifier.core.identifiers import Identifier
from verifier.core.keys import Keyring
from verifier.documents.result import AuditResult
from verifier.history.updates import Update

if TYPE_CHECKING:
    from verifier.store.api import Store
    from verifier.store.fetch_run import FetchRun

type NamedDocuments = Sequence[tuple[str, bytes]]


class StoreOutcome(NamedTuple):
    """The store's unacknowledged `faults` and its `updates` for one number."""

    faults: Sequence[Finding]
    acknowledged_count: int
    updates: Sequence[Update]
    known_digests: set[str]
    """The SHA-256, in hex, of each copy that was stored before."""


class AuditStore(NamedTuple):
    """An open `store`, and the recorder `run` of this run's downloads."""

    store: Store
    run: FetchRun

    def has_number(self, suffix: str) -> bool:
        """Return True if the store has the Pith Number `suffix`."""
        return bool(self.store.list_numbers(Identifier(prefix=suffix)))

    def read_versions(self, arxiv_id: str) -> dict[str, int]:
        """Return the version of each stored Pith Number of `arxiv_id`."""
        paper = Identifier(arxiv_id=arxiv_id)
        rows = self.store.list_records(paper) if self.store.list_numbers(paper) else []
        return {row.pith_number: row.version or 0 for row in rows}

    def record_copies(
        self,
        suffix: str,
        downloads: NamedDocuments,
        earlier_copies: NamedDocuments,
        results: Mapping[bytes, AuditResult],
    ) -> StoreOutcome:
        """Add the `downloads` and `earlier_copies` of `suffix`, which have the audit `results`."""
        rows = self.store.list_copies(Identifier(prefix=suffix)) if self.has_number(suffix) else []
        digests = {row.sha256 for row in rows}
        outcome = self.run.record(downloads, earlier_copies, results)
        return StoreOutcome(outcome.faults, outcome.acknowledged_count, outcome.updates, digests)


@contextmanager
def open_audit_store(path: str | None, keyring: Keyring) -> Iterator[AuditStore | None]:
    """Yield the store at `path` for a run under `keyring`, or None without a `path`.

    Raises `UsageError` if the file cannot be used as a store.
    """
    if path is None:
        yield None
        return
    from verifier.store.api import Store

    with Store(path, create=True) as store, store.open_fetch_run(keyring) as run:
        yield AuditStore(store, run)
