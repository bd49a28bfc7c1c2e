"""The papers of a large run, merged over their documents in a scratch database.

Titles and integrity findings come only from documents that did not fail.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import finalize

from verifier.common.findings import Finding
from verifier.common.scratch import open_scratch_database
from verifier.common.text import escape_control_characters, truncate_text
from verifier.core.report import Report

MAX_PAPERS = 200
MAX_PAPERS_PER_TOPIC = 100
MAX_MESSAGES_PER_PAPER = 10
_MAX_TEXT_LENGTH = 800
_TOPICS = {
    "integrity.critical": "critical",
    "corpus.missing-record": "missing",
    "corpus.missing-paper": "missing",
    "corpus.changed": "changed",
}


class Paper(NamedTuple):
    """A paper, with the number of its documents by outcome."""

    name: str
    title: str | None
    verified: int
    unsigned: int
    failed: int
    stopped: int
    """The documents that did not fail, but that the policy stopped."""
    warned: int
    missing: int
    has_critical: bool


class PaperMessages(NamedTuple):
    """The first distinct messages on one topic about a paper."""

    name: str
    title: str | None
    messages: list[tuple[str, str, bool]]
    """Each message, the first document with it, and whether that document is unsigned."""
    omitted_count: int


class PaperIndex:
    """Collects any number of documents, and returns bounded selections of their papers."""

    def __init__(self) -> None:
        self._database = open_scratch_database(
            "CREATE TABLE papers (name TEXT PRIMARY KEY, title, verified, unsigned, failed,"
            " stopped, warned, missing, has_critical)",
            "CREATE TABLE messages (topic, paper, is_unsigned, message, document,"
            " UNIQUE (topic, paper, is_unsigned, message))",
        )
        finalize(self, self._database.close)

    def add_document(self, report: Report, findings: Sequence[Finding], is_stopped: bool) -> None:
        """Add `report` with its `findings`; `is_stopped` is True if it did not pass."""
        verdict, source = report.verdict, report.source
        name = _clean_text(str(source._replace(version=None))) if source else None
        messages = [(_TOPICS[item.code], item) for item in findings if item.code in _TOPICS]
        if verdict == "failed":
            messages = [(topic, finding) for topic, finding in messages if topic == "missing"]
        for topic, finding in messages:
            paper = name or _clean_text(report.pith_number or report.name)
            texts = map(_clean_text, (finding.message, report.name))
            row = (topic, paper, topic == "critical" and verdict == "unsigned", *texts)
            self._database.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?)", row)
        if name is None:
            return
        topics = {topic for topic, _ in messages}
        outcome = "missing" if "missing" in topics else verdict
        has_title = report.title and outcome in ("verified", "missing")
        self._database.execute(
            "INSERT INTO papers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " title = coalesce(title, excluded.title), verified = verified + excluded.verified,"
            " unsigned = unsigned + excluded.unsigned, failed = failed + excluded.failed,"
            " stopped = stopped + excluded.stopped, warned = warned + excluded.warned,"
            " missing = missing + excluded.missing,"
            " has_critical = max(has_critical, excluded.has_critical)",
            (
                *(name, _clean_text(str(report.title)) if has_title else None),
                *(outcome == "verified", outcome == "unsigned", outcome == "failed"),
                is_stopped and outcome in ("verified", "unsigned"),
                not is_stopped and any(finding.severity == "warning" for finding in findings),
                *(outcome == "missing", "critical" in topics and verdict == "verified"),
            ),
        )

    def count_papers(self, topic: str | None = None) -> int:
        """Return the number of papers; if `topic` is set, of those with a message on it."""
        if topic is None:
            return int(self._database.execute("SELECT count(*) FROM papers").fetchone()[0])
        query = "SELECT count(DISTINCT paper) FROM messages WHERE topic = ?"
        return int(self._database.execute(query, (topic,)).fetchone()[0])

    def list_papers(self) -> list[Paper]:
        """Return the first `MAX_PAPERS`: critical findings, then not passed, then warnings."""
        rows = self._database.execute(
            "SELECT * FROM papers ORDER BY has_critical DESC, failed + stopped + missing > 0 DESC,"
            " warned > 0 DESC, name LIMIT ?",
            (MAX_PAPERS,),
        )
        return [*map(Paper._make, rows)]

    def list_messages(self, topic: str) -> list[PaperMessages]:
        """Return the first papers with messages on `topic`; signed critical findings come first."""
        papers = self._database.execute(
            "SELECT paper, title, count(*) FROM messages LEFT JOIN papers ON name = paper"
            " WHERE topic = ? GROUP BY paper ORDER BY has_critical DESC, paper LIMIT ?",
            (topic, MAX_PAPERS_PER_TOPIC),
        )
        groups = []
        for name, title, count in papers.fetchall():
            messages = self._database.execute(
                "SELECT message, document, is_unsigned FROM messages WHERE topic = ? AND paper = ?"
                " ORDER BY is_unsigned, rowid LIMIT ?",
                (topic, name, MAX_MESSAGES_PER_PAPER),
            ).fetchall()
            groups.append(PaperMessages(name, title, messages, count - len(messages)))
        return groups


def _clean_text(text: str) -> str:
    # SQLite rejects a lone surrogate.
    return escape_control_characters(truncate_text(text, _MAX_TEXT_LENGTH))
