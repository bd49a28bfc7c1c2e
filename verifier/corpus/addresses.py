"""Check that a document at a Pith address is of the paper and kind that the address names.

With S for a number's suffix, the addresses are `pith/S/...`, `pith/S.json` and
`pith/<arXiv id>/...`, anywhere in a path. `S/bundle.json`, `S/state.json` and `S/graph.json` are
addresses in any directory, since `pith` may have been renamed and a graph is in `api/pith-number`.
"""

import os
import re
from functools import cache, cached_property

from verifier.common.findings import make_finding
from verifier.core.identifiers import ARXIV_ID, Identifier, build_identifier
from verifier.core.number import Source
from verifier.core.report import Report
from verifier.corpus.index import RecordIndex

_KIND_BY_FILE_NAME = {
    f"{kind}.json{extension}": kind
    for kind in ("bundle", "state", "graph", "integrity")
    for extension in ("", ".gz", ".bz2", ".xz", ".zst")
}
# Standard input and the unnamed bytes given to `audit_many` are in no directory.
_PSEUDO_PATH = r"(-|<input \d+>)($|!/)"
_BARE_FILE_NAMES = ("bundle.json", "state.json", "graph.json")


@cache
def _compile_address_pattern() -> re.Pattern[str]:
    number = r"(?:pith:(?P<year>\d{4}):)?(?P<prefix>[a-z2-7]{26})"
    before_bare_address = r"(?=(?-i:[A-Z2-7]{26}/(?:bundle|state|graph)\.json)[^/]*$)"
    pattern = rf"/(?:pith/|{before_bare_address})(?:{number}|{ARXIV_ID})(?=/|\.json)"
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


class AddressChecker:
    """Checks paths relative to the working directory, which may be inside the mirror."""

    @cached_property
    def _working_directory(self) -> str:
        return os.getcwd().replace(os.sep, "/")

    def check_path(self, report: Report) -> tuple[Report, bool]:
        """Return `report` with the `address` check, and False if it needs `check_against_index`."""
        is_complete = True
        for paper in self._parse_addresses(report.input):
            actual = report.pith_number if paper.prefix else report.source
            file_name = report.input.rpartition("/")[2].partition("#")[0].lower()
            kind = _KIND_BY_FILE_NAME.get(file_name, report.kind)
            if actual and not _matches_paper(report, paper):
                report = _reject_address(report, "the path names another paper", paper, actual)
            elif report.kind not in (kind, "unknown"):
                message = "the path names another kind of document"
                report = _reject_address(report, message, kind, report.kind)
            elif actual:
                report = report.with_check("address")
            else:
                status = report.checks.get("address", "not-run")
                report, is_complete = report.with_check("address", status=status), not report.source
        return report, is_complete

    def check_against_index(self, report: Report, index: RecordIndex) -> Report:
        """Return `report` with its source checked against `index`, for each number in its path."""
        if report.kind == "graph" and report.pith_number:
            return self.check_path(report)[0]  # The confirming bundle supplied the number.
        for paper in self._parse_addresses(report.input):
            for copy in index.find_by_suffix(paper.prefix)[:1] if paper.prefix else ():
                if _is_same_source(report, copy.source):
                    report = report.with_check("address")
                else:
                    message = f"the path names another paper, according to {copy.name}"
                    report = _reject_address(report, message, copy.source, report.source)
        return report

    def _parse_addresses(self, name: str) -> list[Identifier]:
        """Return the identifier in each Pith address in the absolute path of the input `name`."""
        path = name.replace("\\", "/")
        if not (os.path.isabs(path) or (path[:1] in "-<" and re.match(_PSEUDO_PATH, path))):
            path = f"{self._working_directory}/{path}"
        if not ("/pith/" in path.lower() or path.rpartition("/")[2].startswith(_BARE_FILE_NAMES)):
            return []
        if "/." in path or "//" in path:
            path = os.path.normpath(path).replace(os.sep, "/")
        return [build_identifier(match) for match in _compile_address_pattern().finditer(path)]


def _is_same_source(report: Report, source: Source) -> bool:
    """Return True if `report` is about the paper `source`; a graph must also have its version."""
    if report.kind == "graph":
        return report.source == source
    return report.source is not None and report.source.id == source.id


def _matches_paper(report: Report, paper: Identifier) -> bool:
    """Return True if `paper` identifies the number and source of `report`."""
    # An integrity report may omit the version of its paper.
    if report.source and report.source.version is None:
        paper = paper._replace(version=None)
    return paper.matches(report.pith_number, report.source)


def _reject_address(report: Report, message: str, expected: object, actual: object) -> Report:
    """Return `report` with a failed `address` check that has `message`, `expected` and `actual`."""
    code = "corpus.wrong-address"
    error = make_finding(code, message, expected=str(expected), actual=str(actual))
    return report.with_check("address", error)
