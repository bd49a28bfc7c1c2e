"""Read the inputs of the `citations` command."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from hashlib import sha256

from verifier.citations.detection import is_ledger
from verifier.common.errors import UsageError
from verifier.common.limits import HEAD_BYTES
from verifier.common.scratch import open_scratch_database
from verifier.common.text import escape_path, format_count
from verifier.core.report import Report
from verifier.inputs.items import MAX_SKIPPED_EXAMPLES, Document
from verifier.inputs.reader import STDIN, read_inputs
from verifier.inputs.selection import Selection


def read_pages(
    paths: Iterable[str], *, output_path: str | None, on_skipped: Callable[[str], None]
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and bytes of each page under `paths` once, however many paths reach it.

    A named file is always a page; in a directory or archive, pages are recognized by content.
    `output_path` is not read. `on_skipped` gets one message per path that contains other files.
    Raises `UsageError` if a path is unreadable or contains no page.
    """
    selection = Selection(own_files=[output_path] if output_path else [])
    schema = "CREATE TABLE seen (key PRIMARY KEY) WITHOUT ROWID"
    with closing(open_scratch_database(schema)) as database:

        def register_key(key: bytes) -> bool:
            return database.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount > 0

        for path in dict.fromkeys(paths):
            for page in _read_path(path, selection, on_skipped):
                # An archive may contain two members with one name.
                real_path = os.fsencode(os.path.realpath(page.location))
                if register_key(real_path + sha256(page.raw).digest()):
                    yield "<stdin>" if page.location == STDIN else page.location, page.raw


def _read_path(
    path: str, selection: Selection, on_skipped: Callable[[str], None]
) -> Iterator[Document]:
    name, has_pages = escape_path(path), False
    skipped_count, skipped_names, last_skipped_name = 0, [], None
    for item in read_inputs([path], selection):
        if isinstance(item, Report):
            raise UsageError(f"{item.name}: {item.findings[0].message}")
        if isinstance(item, Document) and (
            item.location == name or is_ledger(item.raw[:HEAD_BYTES])
        ):
            has_pages = True
            yield item
        elif item.name != last_skipped_name:  # The documents of one file are consecutive.
            skipped_count, last_skipped_name = skipped_count + 1, item.name
            if skipped_count <= MAX_SKIPPED_EXAMPLES:
                skipped_names.append(item.name)
    if not has_pages:
        raise UsageError(f"nothing to check: {name} holds no Paper Citation Record")
    if skipped_count:
        unnamed_count = skipped_count - len(skipped_names)
        names = ", ".join(skipped_names) + (f" and {unnamed_count:,} more" if unnamed_count else "")
        on_skipped(
            f"{format_count(skipped_count, 'file')} skipped as no Paper Citation Record: {names}"
        )
