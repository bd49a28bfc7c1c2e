"""A small run whose results keep their parsed content, for `show`."""

import pickle
from collections.abc import Generator, Iterable, Iterator

from verifier.common.errors import UsageError
from verifier.common.scratch import create_spool_file
from verifier.core.block_headers import INSTALL_HINT, is_library_installed
from verifier.corpus.batch import audit_item
from verifier.corpus.cross_checks import check_across_documents
from verifier.corpus.timestamps import check_timestamp_files
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.inputs.items import InputItem, SkippedFile, TimestampFile

MAX_DOCUMENTS = 100


def audit_with_content(
    items: Iterable[InputItem], settings: AuditSettings
) -> Generator[AuditResult | SkippedFile]:
    """Yield the final result of each of `items` under `settings`, with content unless it failed.

    Each document is audited once. Its content is spooled and found again by the hash of its bytes,
    so it is exactly what was verified, and that of one document is in memory at a time. Raises
    `UsageError` above `MAX_DOCUMENTS`, and for a named timestamp proof without the extra.
    """
    settings = settings._replace(hash_inputs=True)
    offsets: dict[str | None, int] = {}

    def audit_and_spool(item: InputItem) -> AuditResult | SkippedFile:
        result = audit_item(item, settings, keep_content=True)
        if not isinstance(result, AuditResult):
            return result
        if _has_content(result):
            offsets[result.report.sha256] = spool.tell()
            pickle.dump((result.document, result.contents, result.ledger_page), spool)
        return result.without_content()

    with create_spool_file() as spool:
        results = check_across_documents(map(audit_and_spool, _validate_items(items)))
        headers = settings.block_headers
        for result in list(check_timestamp_files(results, headers, reports_named_files=True)):
            if isinstance(result, SkippedFile) or not _has_content(result):
                yield result
                continue
            spool.seek(offsets[result.report.sha256])
            document, contents, ledger_page = pickle.load(spool)
            yield result._replace(document=document, contents=contents, ledger_page=ledger_page)


def _has_content(result: AuditResult) -> bool:
    return result.report.verdict != "failed" and result.report.kind != "timestamp"


def _validate_items(items: Iterable[InputItem]) -> Iterator[InputItem]:
    document_count = 0
    for item in items:
        document_count += not isinstance(item, SkippedFile)
        if document_count > MAX_DOCUMENTS:
            raise UsageError(
                f"show takes up to {MAX_DOCUMENTS} documents; "
                "for more, use verify --format html or --format csv"
            )
        if isinstance(item, TimestampFile) and item.is_named and not is_library_installed():
            raise UsageError(f"{item.name} cannot be read: {INSTALL_HINT}")
        yield item
