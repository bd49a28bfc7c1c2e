"""Compute the Pith Numbers of requested papers, from metadata files or from one paper's fields."""

import operator
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial

from verifier.common.errors import InputError, UsageError
from verifier.common.parallel_map import Workload, map_with_lookahead
from verifier.core.arxiv import Numbered, compute_number, number_from_arxiv
from verifier.core.arxiv_categories import find_incomplete_pair
from verifier.core.backends import validate_json_value
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.number import Source
from verifier.inputs.metadata_rows import (
    IdFilter,
    InvalidRow,
    LocatedRow,
    RawRow,
    get_row_size,
    parse_raw_row,
    read_raw_rows,
)

type _RowResult[Output] = tuple[Source | None, Output] | InvalidRow | None
"""The source is set only if papers are selected by id. None is a row that is not selected."""

_MIN_ROW_BYTES = 16 * 1024
_MAX_SERIAL_ROWS = 3000

# arXiv's abstract pages display this text in place of a URL.
_PAGE_LABEL = re.compile(r"\s*(Title:|Abstract:|\[[\w./-]+\d{4}(v\d+)?\])")
_LINK_PLACEHOLDER = re.compile(r"\bthis\s+(?:https?|ftp)\s+URL\b")
_USE_SNAPSHOT_ROW = "give the paper's row of arXiv's snapshot with --arxiv-metadata"


def parse_arxiv_identifier(text: str) -> Identifier:
    """Return the arXiv id and version in `text`. Raises `UsageError` unless both are valid."""
    identifier = parse_identifier(text)
    if identifier.arxiv_id is None:
        raise UsageError(f"{text!r} is not an arXiv id")
    return identifier


def number_paper(fields: Mapping[str, str]) -> Numbered:
    """Return the number of the paper in `fields`, whose keys are the options of `number`.

    Raises `UsageError` if a field is invalid, or may differ from what arXiv stores. Unlike a row of
    the snapshot, the fields may have been copied from an abstract page.
    """
    identifier = parse_arxiv_identifier(fields["id"])
    if identifier.version is None:
        raise UsageError("each version has its own number, so --id needs one, as in 2506.17974v1")
    if placeholder := _LINK_PLACEHOLDER.search(fields["abstract"]):
        raise UsageError(
            f"--abstract has {placeholder[0]!r}, which arXiv's page displays for a link: "
            f"write the URL instead, or {_USE_SNAPSHOT_ROW}"
        )
    for name in ("title", "abstract"):
        if label := _PAGE_LABEL.match(fields[name]):
            raise UsageError(
                f"--{name} starts with {label[0].strip()!r}, a label of arXiv's page: "
                f"remove it, or {_USE_SNAPSHOT_ROW}"
            )
    versions = [
        {"version": f"v{version}", "created": fields["submitted-at"]}
        for version in (1, identifier.version)
    ]
    try:
        row = validate_json_value({**fields, "id": identifier.arxiv_id, "versions": versions}).value
        numbered = number_from_arxiv(row)
    except InputError as error:
        raise UsageError(error.finding.message) from None
    metadata = numbered.canonical_record["metadata"]
    categories = [metadata["primary_cat"], *metadata["cross_cats_sorted"]]
    year = int(metadata["submitted_at"][:4])
    if pair := find_incomplete_pair(categories, year):
        raise UsageError(
            f"--categories has one of the aliases {' and '.join(pair)}, and arXiv may store one or "
            f"both for a paper of {year}: {_USE_SNAPSHOT_ROW}"
        )
    _validate_submission_month(numbered.source.id, metadata["submitted_at"])
    return numbered


def _validate_submission_month(arxiv_id: str, submitted_at: str) -> None:
    """Raise `UsageError` unless `submitted_at` is in the month of `arxiv_id` or the year before.

    An id has the month of the first announcement, which moderation can delay.
    """
    digits = arxiv_id.rpartition("/")[2]
    id_months = int(digits[:2]) * 12 + int(digits[2:4])
    submission_months = int(submitted_at[:4]) * 12 + int(submitted_at[5:7])
    if (id_months - submission_months) % 1200 > 12:  # An id has a two-digit year.
        raise UsageError(
            f"--submitted-at {submitted_at} does not fit the month of the id {arxiv_id}: "
            f"give the time of version 1, or {_USE_SNAPSHOT_ROW}"
        )


class NumberRequest:
    """The papers to number. `unresolved` maps each one without a number yet to the reason."""

    def __init__(self, ids: Iterable[str]) -> None:
        """Request `ids`, or every row if it is empty. Raises `UsageError` for an invalid id."""
        self.unresolved = dict.fromkeys(map(parse_arxiv_identifier, ids), "there is no row for it")
        self._identifiers_by_id: dict[str | None, list[Identifier]] = {}
        for identifier in self.unresolved:
            self._identifiers_by_id.setdefault(identifier.arxiv_id, []).append(identifier)

    def number_files(self, paths: Iterable[str]) -> Iterator[Numbered | InvalidRow]:
        """Stream the results for the metadata files `paths`. Raises as `read_metadata` does."""
        return self.convert_files(paths, lambda numbered: numbered, jobs=1)

    def convert_files[Output](
        self, paths: Iterable[str], convert: Callable[[Numbered], Output], jobs: int | None
    ) -> Generator[Output | InvalidRow]:
        """Stream `convert(numbered)` for each requested row of `paths`, and the invalid rows.

        `convert` runs in up to `jobs` processes, and must be picklable unless `jobs` is 1. Raises
        as `read_metadata` and `map_with_jobs` do.
        """
        ids = frozenset(self._identifiers_by_id)
        id_filter = partial(operator.contains, ids) if ids else None
        rows = ((row, get_row_size(row)) for row in read_raw_rows(paths, id_filter))
        workload = Workload(
            partial(_number_row, id_filter, convert),
            min_item_bytes=_MIN_ROW_BYTES,
            max_serial_count=_MAX_SERIAL_ROWS,
        )
        return self._select_outputs(map_with_lookahead(workload, rows, jobs))

    def resolve_source(self, source: Source) -> bool:
        """Remove the identifiers of `source` from `unresolved`. Return True if it is requested."""
        candidates = self._identifiers_by_id.get(source.id, ())
        matches = [identifier for identifier in candidates if identifier.matches(None, source)]
        for identifier in matches:
            self.unresolved.pop(identifier, None)
        self._set_reason(source.id, f"its row has the title and abstract of {source} only")
        return bool(matches) or not self._identifiers_by_id

    def _select_outputs[Output](
        self, results: Generator[_RowResult[Output]]
    ) -> Generator[Output | InvalidRow]:
        with closing(results):
            for result in results:
                if isinstance(result, InvalidRow):
                    self._set_reason(result.arxiv_id, "its row could not be read")
                    yield result
                elif result is not None:
                    source, output = result
                    if source is None or self.resolve_source(source):
                        yield output

    def _set_reason(self, arxiv_id: str | None, reason: str) -> None:
        for identifier in self._identifiers_by_id.get(arxiv_id, ()):
            if identifier in self.unresolved:
                self.unresolved[identifier] = reason


def _number_row[Output](
    id_filter: IdFilter | None, convert: Callable[[Numbered], Output], raw_row: RawRow
) -> _RowResult[Output]:
    entry = parse_raw_row(raw_row, id_filter)
    if not isinstance(entry, LocatedRow):
        return entry
    try:
        numbered = compute_number(entry.row)
    except InputError as error:
        return InvalidRow(entry.arxiv_id, f"{entry.location}: {error.finding.message}")
    return numbered.source if id_filter else None, convert(numbered)
