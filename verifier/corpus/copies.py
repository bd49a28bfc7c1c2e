"""Read the copies that `compare` and `replay` take, in any format that `verify` reads."""

import os
from collections.abc import Iterator
from itertools import islice

from verifier.common.errors import UsageError
from verifier.common.text import escape_path
from verifier.core.keys import Keyring
from verifier.core.report import Report
from verifier.corpus.addresses import AddressChecker
from verifier.corpus.batch import audit_item
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.inputs.reader import STDIN, read_inputs


def is_directory_comparison(first: str, second: str) -> bool:
    """Return True if the paths `first` and `second` are to be compared as downloads.

    An unreadable file is treated like the other path. Raises `UsageError` if a path is missing.
    """
    return {_is_download(first), _is_download(second)} - {None} == {True}


def read_copies(path: str, keyring: Keyring) -> Iterator[AuditResult]:
    """Yield the result of each document at `path` under `keyring`; an unreadable one has failed.

    Raises `UsageError` if `path` is missing or contains no document.
    """
    _require_path(path)
    addresses, is_empty = AddressChecker(), True
    for item in read_inputs([path]):
        copy = audit_item(item, AuditSettings(keyring), keep_content=True)
        if isinstance(copy, AuditResult):
            is_empty = False
            report = item if isinstance(item, Report) else addresses.check_path(copy.report)[0]
            yield copy.with_report(report)
    if is_empty:
        raise UsageError(f"{path} contains no document")


def read_copy(path: str, keyring: Keyring) -> AuditResult:
    """Return the only result of `path` under `keyring`. Raises `UsageError` for 0 or several."""
    copy, *extra_copies = islice(read_copies(path, keyring), 2)
    if extra_copies:
        raise UsageError(
            f"{path} contains several documents; compare takes two single copies, or two downloads "
            "that are each a directory, an archive file or a JSON Lines file"
        )
    return copy


def _is_download(path: str) -> bool | None:
    """Return True for a directory, archive or multi-document file; None for an unreadable file."""
    _require_path(path)
    if path == STDIN or not os.path.isfile(path):
        return path != STDIN and os.path.isdir(path)  # A pipe can be read only once.
    items = list(islice(read_inputs([path]), 2))
    if len(items) != 1:
        return True
    return None if isinstance(items[0], Report) else items[0].name != escape_path(path)


def _require_path(path: str) -> None:
    if path != STDIN and not os.path.lexists(path):
        raise UsageError(f"{path}: no such file or directory")
