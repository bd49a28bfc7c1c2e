"""What the writers share: the options and totals of a run, and the `Renderer` interface."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from io import TextIOWrapper
from typing import TYPE_CHECKING, NamedTuple, TextIO
from weakref import finalize

from verifier.common.findings import Finding
from verifier.common.scratch import create_spool_file
from verifier.common.text import format_count
from verifier.common.version import __version__
from verifier.core.keys import Keyring
from verifier.core.parser import JsonObject
from verifier.core.policy import Policy, is_missing_entry
from verifier.core.report import Report
from verifier.documents.audit import AuditSettings
from verifier.documents.result import AuditResult
from verifier.inputs.items import SkippedFileCounter

if TYPE_CHECKING:
    from verifier.corpus.baseline import BaselineSummary
    from verifier.corpus.paper_check import PaperCheck
    from verifier.history.results import Comparison, FolderComparison
    from verifier.render.html.listing import Listing

REPORT_VERSION = 1
TOOL = {"name": "pith-verify", "version": __version__}


class RunOptions(NamedTuple):
    """The options of a `verify` run that reports state or depend on."""

    policy: Policy
    settings: AuditSettings
    list_skipped: bool = False
    color: bool = False
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    arxiv_metadata: str | None = None
    arxiv_metadata_files: Sequence[str] = ()
    baseline: BaselineSummary | None = None
    allow_missing: Sequence[str] = ()
    block_headers: str | None = None
    papers: Sequence[str] = ()
    paper_check: PaperCheck | None = None
    """The check of the lists `papers`, which is complete after the last document."""

    def to_dict(self) -> JsonObject:
        """Return the members of a JSON report that precede its documents."""
        settings = self.settings
        options = {
            "expect": settings.expect and str(settings.expect),
            "cross_check": settings.cross_check,
            "arxiv_metadata": self.arxiv_metadata,
            "arxiv_metadata_files": list(self.arxiv_metadata_files),
            "include": list(self.include),
            "exclude": list(self.exclude),
            "baseline": self.baseline and self.baseline.name,
            "allow_missing": list(self.allow_missing),
            "block_headers": self.block_headers,
            "papers": list(self.papers),
        }
        return {
            "report_version": REPORT_VERSION,
            "tool": TOOL,
            "policy": self.policy.to_dict() | options,
            "trusted_keys": serialize_trusted_keys(settings.keyring),
            **({"baseline": self.baseline.to_dict()} if self.baseline else {}),
        }


class ComparisonRun(NamedTuple):
    """The result of `compare`, with the keys that it trusted."""

    result: Comparison | FolderComparison
    keyring: Keyring
    inputs: Listing | None = None
    """The documents of both directories, which only the HTML report lists."""


class Summary(SkippedFileCounter):
    """The running totals of a `verify` run."""

    def __init__(self) -> None:
        super().__init__()
        self.verdicts: dict[str, int] = {"verified": 0, "unsigned": 0, "failed": 0}
        self.stopped = self.equivocations = self._unchecked_address_count = 0
        self.missing = 0
        """The entries for which `is_missing_entry` is true. They are not among `documents`."""
        self.codes: Counter[str] = Counter()
        """The number of documents with each code among their findings and stops."""

    @property
    def documents(self) -> int:
        """The number of documents."""
        return sum(self.verdicts.values())

    @property
    def passed(self) -> bool:
        """True if there is at least one document, and the policy stopped none."""
        return self.documents > 0 and not self.stopped

    @property
    def address_caveat(self) -> str | None:
        """A sentence on the documents that passed without an address check, or None."""
        if not self._unchecked_address_count:
            return None
        documents = format_count(self._unchecked_address_count, "document")
        return f"For {documents} that passed, the address could not be checked."

    def count(self, report: Report, stops: list[Finding]) -> None:
        """Add `report` to the totals. `stops` is the result of `Policy.stops`."""
        if is_missing_entry(report):
            self.missing += 1
        else:
            self.verdicts[report.verdict] += 1
        if report.checks.get("address") == "not-run" and not stops:
            self._unchecked_address_count += 1
        if stops or report.findings:
            self.stopped += bool(stops)
            codes = [finding.code for finding in report.findings]
            self.codes.update({*codes, *(stop.code for stop in stops)})
            self.equivocations += sum(code.endswith(".equivocation") for code in codes)

    def rank_codes(self) -> list[tuple[str, int]]:
        """Return each code with its document count, by descending count and then by code."""
        return sorted(self.codes.items(), key=lambda item: (-item[1], item[0]))

    def to_dict(self) -> JsonObject:
        """Return the `summary` member of a JSON report."""
        counts = {
            "skipped": self.skipped,
            "missing": self.missing,
            "equivocations": self.equivocations,
        }
        return {**self.verdicts, **counts, "passed": self.passed}


class Renderer(ABC):
    """Streams a `verify` report to `out`. Memory use must be bounded for any document count."""

    def __init__(self, out: TextIO, run: RunOptions) -> None:
        self.out = out
        self.run = run

    @abstractmethod
    def render_document(self, result: AuditResult, stops: list[Finding]) -> None:
        """Add `result` to the report. `stops` is from `Policy.stops`, and empty if it passes."""

    @abstractmethod
    def finish(self, summary: Summary) -> None:
        """Write the remainder of the report, with the final `summary`."""


def serialize_trusted_keys(keyring: Keyring) -> list[JsonObject]:
    """Return the `trusted_keys` member of a JSON report for `keyring`."""
    return [{"key_id": key.key_id, "fingerprint": key.fingerprint} for key in keyring]


def combine_findings(report: Report, stops: list[Finding]) -> list[Finding]:
    """Return the findings of `report`, followed by those of `stops` that the policy added."""
    report_findings = set(report.findings)
    return [*report.findings, *(stop for stop in stops if stop not in report_findings)]


def open_text_spool(owner: object) -> TextIO:
    """Return a spool file for deferred output. It is closed when `owner` is collected."""
    file = TextIOWrapper(create_spool_file(), encoding="utf-8", newline="\n")
    finalize(owner, file.close)
    return file
