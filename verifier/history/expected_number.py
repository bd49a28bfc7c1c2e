"""The rule by which a document without a Pith Number satisfies `--expect NUMBER`."""

from collections.abc import Iterable

from verifier.core.number import Source


def find_expected_number(source: Source, records: Iterable[tuple[str, Source]]) -> str | None:
    """Return the number of the first of `records` that is of the paper `source`, or None.

    `records` are the number and source of each record that has the expected number. A `source`
    without a version matches every version.
    """
    for number, record_source in records:
        if source in (record_source, record_source._replace(version=None)):
            return number
    return None


def is_report_expected(source: Source, records: Iterable[tuple[str, Source]]) -> bool:
    """Return True if a run that expects `records` must have an earlier document about `source`.

    The version is ignored, since a paper has one integrity report for all of its versions.
    """
    return find_expected_number(source._replace(version=None), records) is not None
