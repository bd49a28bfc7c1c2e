"""Match the proof files of a run with the documents that they stamp.

A proof gets an entry of its own after all documents. So no document waits for a proof that may
follow it, and a false proof does not fail the genuine document beside it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import sha256
from itertools import chain

from verifier.common.scratch import SpooledQueue
from verifier.common.timestamps import PROOF_MAGIC
from verifier.core.block_headers import BlockHeaders, is_library_installed
from verifier.core.policy import is_missing_entry
from verifier.documents.result import AuditResult
from verifier.inputs.items import Document, InputItem, SkippedFile, TimestampFile

_SUBJECT_BATCH_SIZE = 1024
# The version and the tag of the hash function are between the magic and the digest.
_DIGEST_SLICE = slice(len(PROOF_MAGIC) + 2, len(PROOF_MAGIC) + 34)

type _Subject = tuple[str, str | None, bytes | None]
"""A document's name, its hexadecimal SHA-256, and its record's canonical hash."""


def check_timestamp_files(
    results: Iterable[AuditResult | SkippedFile],
    headers: BlockHeaders | None,
    *,
    reread_inputs: Callable[[], Iterable[InputItem]] | None = None,
    reports_named_files: bool = False,
) -> Iterator[AuditResult | SkippedFile]:
    """Yield `results`, with each proof file last and checked against the trusted `headers`.

    If the reports have no `sha256`, `reread_inputs` must return the run's items again. It is called
    only for a proof that stamps no record, so a run without proofs hashes no input.

    A proof that stamps no document stays skipped, unless the user named it and it is unreadable or
    `reports_named_files` is set. Without the extra, a named proof is unreadable.
    """
    is_installed, stamped_digests = is_library_installed(), set()
    subjects: list[_Subject] = []
    with (
        closing(SpooledQueue[TimestampFile]()) as files,
        closing(SpooledQueue[list[_Subject]]()) as subject_batches,
    ):
        for result in results:
            if isinstance(result, TimestampFile) and (is_installed or result.is_named):
                files.add(result)
                stamped_digests.add(result.raw[_DIGEST_SLICE].hex())
                continue
            if (
                is_installed
                and isinstance(result, AuditResult)
                and not is_missing_entry(result.report)
            ):
                report, record = result.report, result.canonical_record
                subjects.append((report.name, report.sha256, record and sha256(record).digest()))
                if len(subjects) == _SUBJECT_BATCH_SIZE:
                    subject_batches.add(subjects)
                    subjects = []
            yield result
        if not stamped_digests:
            return
        from verifier.documents.timestamps import check_timestamp_file

        all_subjects = chain(chain.from_iterable(subject_batches.drain()), subjects)
        descriptions = _describe_subjects(all_subjects, stamped_digests)
        if is_installed and reread_inputs and len(descriptions) < len(stamped_digests):
            hashed = (
                (item.location, sha256(item.raw).hexdigest(), None)
                for item in reread_inputs()
                if isinstance(item, Document)
            )
            descriptions = _describe_subjects(hashed, stamped_digests) | descriptions
        for file in files.drain():
            subject = descriptions.get(file.raw[_DIGEST_SLICE].hex())
            if not (subject or file.is_named):
                yield file
                continue
            result = check_timestamp_file(file.raw, file.name, headers or {}, subject)
            is_unreadable = not result.timestamps
            yield result if subject or is_unreadable or reports_named_files else file


def _describe_subjects(subjects: Iterable[_Subject], digests: set[str]) -> dict[str, str]:
    """Return a description of the first of `subjects` that has each of `digests`."""
    descriptions: dict[str, str] = {}
    for name, file_digest, record_digest in subjects:
        if file_digest in digests:
            descriptions.setdefault(file_digest, name)
        if record_digest and record_digest.hex() in digests:
            descriptions.setdefault(record_digest.hex(), f"the record in {name}")
    return descriptions
