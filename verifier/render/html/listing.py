"""The documents of a large run: a complete listing, and a sample with their findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from markupsafe import Markup, escape

from verifier.common.findings import Finding
from verifier.common.text import escape_control_characters
from verifier.core.report import Report
from verifier.documents.result import AuditResult
from verifier.render.html.excerpts import FindingGroup, build_finding_groups
from verifier.render.run import open_text_spool
from verifier.render.wording import format_codes

_LINES_PER_BLOCK = 500  # A browser lays out only the blocks in the viewport.
_MAX_LEADING_DOCUMENTS = 25
_MAX_DOCUMENTS_PER_CODE = 3
_MAX_FINDINGS_PER_CODE = 3


class Listing:
    """Any number of plain text `lines`. A table of 100,000 rows would stall a browser."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._file = open_text_spool(self)
        self._line_count = 0
        for line in lines:
            self._add_line(line)

    def __len__(self) -> int:
        return self._line_count

    def _add_line(self, line: str) -> None:
        self._file.write(f"{escape_control_characters(line)}\n")
        self._line_count += 1

    def add_input(
        self, name: str, sha256: str | None, verdict: str, findings: Sequence[Finding] = ()
    ) -> None:
        """Add a line with `sha256`, `verdict`, the codes of `findings` and `name`.

        `name` is last, so that it cannot imitate another column.
        """
        outcome = f"{verdict} ({format_codes(findings, ',')})" if findings else verdict
        self._add_line(f"{sha256 or 'not read in full':<64}  {outcome:<8}  {name}")

    def track_inputs(self, results: Iterator[AuditResult]) -> Iterator[AuditResult]:
        """Yield `results` unchanged, and add a line for each."""
        for result in results:
            self.add_input(result.report.name, result.report.sha256, result.report.verdict)
            yield result

    def read_blocks(self) -> Iterator[Markup]:
        """Yield all lines as blocks of escaped HTML."""
        self._file.seek(0)
        while block := "".join(islice(self._file, _LINES_PER_BLOCK)):
            yield escape(block)


class DocumentSample:
    """The first documents and the first with each code, so a frequent code hides no rare one."""

    def __init__(self) -> None:
        self.documents: list[tuple[str, str, str, list[FindingGroup]]] = []
        """The name, kind, verdict and findings of each sampled document."""
        self.total = 0
        self._code_counts: Counter[str] = Counter()

    def add_document(self, report: Report, findings: Sequence[Finding]) -> None:
        """Count `report`, and keep it with `findings` if it belongs in the sample."""
        self.total += 1
        codes = {finding.code for finding in findings}
        is_rare = any(self._code_counts[code] < _MAX_DOCUMENTS_PER_CODE for code in codes)
        if is_rare or self.total <= _MAX_LEADING_DOCUMENTS:
            self._code_counts.update(codes)
            groups = build_finding_groups(findings, _MAX_FINDINGS_PER_CODE)
            self.documents.append((report.name, report.kind, report.verdict, groups))
