"""Checks across pages, on an SQLite index. Works are matched by title, so none gives an error."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from verifier.citations.labels import make_work_key
from verifier.citations.model import Direction, Observation, abbreviate_id, make_observation_finding
from verifier.citations.page import PageAudit
from verifier.citations.quality import get_named_work_key
from verifier.common.findings import Finding
from verifier.common.scratch import open_scratch_database
from verifier.common.text import truncate_text
from verifier.common.timestamps import parse_timestamp

type _Row = tuple[Any, ...]
type IndexRows = tuple[_Row, list[_Row], list[_Row]]
"""The rows of one page for the tables `pages`, `observations` and `complete`."""
type Matches = tuple[list[_Row], ...]
"""The rows that each query selects for one page. Tuples are faster to pickle than findings."""

_MAX_KEY_LENGTH = 200
_DIRECTIONS: tuple[Direction, ...] = ("outbound", "inbound")

# `page` is the index of a page in the run; `work` and `title` are work keys.
_SCHEMA = (
    """CREATE TABLE pages (
        page INTEGER PRIMARY KEY, first_row, last_row, name, paper, title, as_of)""",
    # `resolution` is `verified` for both verified states, else the state.
    "CREATE TABLE observations (page INTEGER, id, line, section, work, resolution, content)",
    "CREATE INDEX by_work ON observations (page, section, work)",
    # The first verified outbound observation of each work on each page.
    """CREATE TABLE verified (
        page INTEGER, work, id, line, PRIMARY KEY (work, page)) WITHOUT ROWID""",
    # The latest page of each title that has no error and lists `direction` in full.
    """CREATE TABLE complete (
        page INTEGER, title, direction, as_of, PRIMARY KEY (title, direction)) WITHOUT ROWID""",
    # The first observation with each id that occurs more than once.
    "CREATE TABLE repeated (id PRIMARY KEY, first_row) WITHOUT ROWID",
)
_INSERT_VERIFIED = """
    INSERT OR IGNORE INTO verified SELECT page, work, id, line FROM observations
    WHERE rowid >= ? AND section = 'outbound' AND resolution = 'verified' AND work != ''
    ORDER BY rowid"""
_UPSERT_COMPLETE = """
    INSERT INTO complete VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET page = excluded.page, as_of = excluded.as_of WHERE excluded.as_of >= as_of"""
_INSERT_REPEATED = """
    INSERT INTO repeated SELECT id, (SELECT min(rowid) FROM observations WHERE id = o.id)
    FROM observations o GROUP BY id HAVING count(*) > 1"""

# CROSS JOIN fixes the loop order: one scan of a page's observations, with index lookups for each.
_FROM_PAGE = """
    FROM pages p CROSS JOIN observations o NOT INDEXED
        ON p.page = ? AND o.rowid BETWEEN p.first_row AND p.last_row"""
_SELECT_RESOLVED_ELSEWHERE = f"""
    SELECT o.id, o.line, o.content, v.id, v.line, vp.name {_FROM_PAGE}
    CROSS JOIN verified v ON v.work = o.work AND v.page = (
        SELECT page FROM verified WHERE work = o.work AND page != o.page ORDER BY page LIMIT 1)
    CROSS JOIN pages vp ON vp.page = v.page
    WHERE o.section = 'outbound' AND o.resolution = 'unresolved'
    ORDER BY o.rowid"""
_SELECT_REPEATED_IDS = f"""
    SELECT o.id, o.line, f.line, fp.name, o.content, p.paper, p.title, f.content, fp.paper, fp.title
    {_FROM_PAGE}
    CROSS JOIN repeated r ON r.id = o.id AND r.first_row < p.first_row
    CROSS JOIN observations f ON f.rowid = r.first_row
    CROSS JOIN pages fp ON fp.page = f.page
    ORDER BY o.rowid"""
_SELECT_UNLISTED = f"""
    SELECT o.id, o.line, cp.name, c.as_of {_FROM_PAGE}
    CROSS JOIN complete c ON c.title = o.work AND c.direction != o.section
    CROSS JOIN pages cp ON cp.page = c.page
    WHERE o.work != p.title AND c.as_of > p.as_of
        AND NOT EXISTS (SELECT 1 FROM observations INDEXED BY by_work
            WHERE page = c.page AND section = c.direction AND work = p.title)
        AND NOT EXISTS (SELECT 1 FROM observations INDEXED BY by_id
            WHERE id = o.id AND page = c.page AND section = c.direction)
    ORDER BY o.rowid"""


class _Location(NamedTuple):
    id: str
    line: int


class _Content(NamedTuple):
    """The members that no query compares. They share one column, to keep a row cheap."""

    direction: str
    label: str
    reference: str
    state: str
    method: str
    observed: str


class _Occurrence(NamedTuple):
    content: _Content
    paper: str
    title_key: str


def build_index_rows(page: PageAudit) -> IndexRows | None:
    """Return the rows of `page` for `CitationIndex.add_page`, or None if it has no ledger."""
    if (ledger := page.ledger) is None:
        return None
    title_key = _limit_key(make_work_key(ledger.subject.title))
    source, as_of = ledger.subject.source, ledger.summary.as_of.isoformat()
    name = page.input.encode(errors="surrogatepass")
    observation_rows: list[_Row] = []
    complete_rows: list[_Row] = []
    for direction, section in zip(_DIRECTIONS, (ledger.outbound, ledger.inbound), strict=True):
        for observation in section:
            work = _limit_key(get_named_work_key(observation))
            resolution = "verified" if observation.is_verified else observation.state
            content = _encode_content(observation)
            observation_rows.append(
                (observation.id, observation.line, direction, work, resolution, content)
            )
        if title_key and page.verdict != "failed" and not ledger.is_capped(direction):
            complete_rows.append((title_key, direction, as_of))
    return (name, f"{source.kind}:{source.id}", title_key, as_of), observation_rows, complete_rows


class CitationIndex:
    """The observations of a run's pages, in a temporary database."""

    def __init__(self) -> None:
        self.page_count = 0
        self._row_count = 0
        self._database = open_scratch_database(*_SCHEMA)

    def add_page(self, rows: IndexRows | None) -> None:
        """Add the next page of the run, whose `rows` are from `build_index_rows`."""
        page, database = (self.page_count,), self._database
        self.page_count += 1
        if rows is None:
            return
        page_row, observation_rows, complete_rows = rows
        first_row = self._row_count + 1
        self._row_count += len(observation_rows)
        page_row = (*page, first_row, self._row_count, *page_row)
        database.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?)", page_row)
        database.executemany(
            "INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?)",
            [page + row for row in observation_rows],
        )
        database.execute(_INSERT_VERIFIED, (first_row,))
        database.executemany(_UPSERT_COMPLETE, [page + row for row in complete_rows])

    def index_ids(self) -> None:
        """Find the repeated ids. Call it once, after all `add_page` and before `find_matches`."""
        # Ids are in random order, so one sort is faster than an update for each row.
        self._database.execute("CREATE INDEX by_id ON observations (id, page, section)")
        self._database.execute(_INSERT_REPEATED)

    def find_matches(self, page_index: int) -> Matches:
        """Return what other pages have about the page `page_index`, for `check_matches`."""
        queries = (_SELECT_RESOLVED_ELSEWHERE, _SELECT_REPEATED_IDS, _SELECT_UNLISTED)
        return tuple(self._database.execute(query, (page_index,)).fetchall() for query in queries)

    def close(self) -> None:
        """Delete the database."""
        self._database.close()


def check_matches(matches: Matches) -> Iterator[Finding]:
    """Yield the cross-page findings of one page, given its `matches` from `find_matches`."""
    resolved_rows, repeated_rows, unlisted_rows = matches
    yield from _check_resolved_elsewhere(resolved_rows)
    yield from _check_repeated_ids(repeated_rows)
    yield from _check_unlisted_citations(unlisted_rows)


def _limit_key(key: str) -> str:
    """Hash a long `key`: a title is read once per observation, which must not be quadratic."""
    return key if len(key) <= _MAX_KEY_LENGTH else f"sha256:{sha256(key.encode()).hexdigest()}"


def _encode_content(observation: Observation) -> str:
    """Return one line for each member of `_Content`. The grammar allows no line break in one."""
    return (
        f"{observation.direction}\n{observation.label}\n{observation.reference}\n"
        f"{observation.state}\n{observation.method}\n{observation.observed}"
    )


def _decode_content(text: str) -> _Content:
    return _Content._make(text.split("\n"))


def _decode_name(name: bytes) -> str:
    return name.decode(errors="surrogatepass")


def _check_resolved_elsewhere(rows: list[_Row]) -> Iterator[Finding]:
    for observation_id, line, content, verified_id, verified_line, name in rows:
        source = f"{abbreviate_id(verified_id)} at {_decode_name(name)}:{verified_line}"
        message = f'"{truncate_text(_decode_content(content).label)}" is verified as {source}'
        location = _Location(observation_id, line)
        yield make_observation_finding(location, "citation.resolved-elsewhere", message)


def _check_repeated_ids(rows: list[_Row]) -> Iterator[Finding]:
    for observation_id, line, first_line, first_name, *columns in rows:
        later, first = (
            _Occurrence(_decode_content(content), paper, title_key)
            for content, paper, title_key in (columns[:3], columns[3:])
        )
        if fields := _list_differing_fields(later, first):
            source = f"{_decode_name(first_name)}:{first_line}"
            message = f"{source} has this id with another {', '.join(fields)}"
            location = _Location(observation_id, line)
            yield make_observation_finding(location, "citation.id-conflict", message)


def _list_differing_fields(later: _Occurrence, first: _Occurrence) -> list[str]:
    """The standing line is not compared: each day's check rewrites it."""
    new, old = later.content, first.content
    if new.direction == old.direction:
        paper_differs, label_differs = later.paper != first.paper, new.label != old.label
    else:
        # One citation on the pages of both papers. Only the citing title is sure to match.
        outbound, inbound = (later, first) if new.direction == "outbound" else (first, later)
        paper_differs = outbound.title_key != _limit_key(make_work_key(inbound.content.label))
        label_differs = False
    differs_by_field = {
        "paper": paper_differs,
        "label": label_differs,
        "reference number": new.reference != old.reference,
        "state": new.state != old.state,
        "method": new.method != old.method,
        "time": parse_timestamp(new.observed) != parse_timestamp(old.observed),
    }
    return [field for field, differs in differs_by_field.items() if differs]


def _check_unlisted_citations(rows: list[_Row]) -> Iterator[Finding]:
    for observation_id, line, name, as_of in rows:
        message = f"{_decode_name(name)}, complete as of {as_of}, lacks this citation"
        yield make_observation_finding(
            _Location(observation_id, line), "citation.unlisted", message
        )
