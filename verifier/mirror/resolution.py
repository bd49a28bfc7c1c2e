"""Resolve the listed papers to the Pith Numbers to download."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from verifier.common.errors import InputError
from verifier.core.arxiv import Numbered
from verifier.core.backends import parse_json
from verifier.core.identifiers import Identifier, normalize_arxiv_id
from verifier.core.number import get_number_suffix, pith_number
from verifier.corpus.numbering import NumberRequest
from verifier.mirror.audit_store import AuditStore
from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.oai import OaiClient
from verifier.mirror.responses import DownloadError, NotFoundError

LATEST_ONLY_MESSAGE = "only the number of a paper's latest version can be computed"

type Origin = Literal["listed", "metadata", "oai-pmh", "known", "earlier"]


class Paper(NamedTuple):
    """A listed paper."""

    identifier: Identifier
    """An arXiv id or a full Pith Number."""
    arxiv_id: str | None
    """Without a version; None if only the number is known."""


class Target(NamedTuple):
    """A number to download for the listed paper `requested`, or the `error` that prevents it.

    With both, `number` is the paper's latest known one, and a later version may exist.
    """

    requested: Identifier
    number: Identifier | None = None
    origin: Origin | None = None
    error: DownloadError | None = None
    previous_version: int | None = None
    """The paper's highest version in the mirror or the store before the run."""
    arxiv_id: str | None = None
    """The paper that the record must describe, if known."""


class Resolver:
    """Resolves `papers` from `metadata_paths`, `directory`, `audit_store` or `oai_client`.

    Raises `UsageError` if a metadata file is unreadable.
    """

    def __init__(
        self,
        papers: Sequence[Paper],
        directory: MirrorDirectory,
        metadata_paths: Sequence[str],
        oai_client: OaiClient | None,
        audit_store: AuditStore | None,
    ) -> None:
        self._papers, self._oai_client = papers, oai_client
        self._audit_store = audit_store
        self._versions = _index_mirror(directory, {paper.arxiv_id for paper in papers} - {None})
        ids = [str(paper.identifier) for paper in papers if paper.identifier.arxiv_id]
        request = NumberRequest(ids)
        self._computed: dict[str, dict[str, int]] = defaultdict(dict)
        for row in request.number_files(metadata_paths) if ids else ():
            if isinstance(row, Numbered):
                self._computed[row.source.id][row.pith_number] = row.source.version or 0
        self._reasons = request.unresolved
        self._replies: dict[str, tuple[str, int] | DownloadError] = {}

    def list_targets(self) -> Iterator[Target]:
        """Yield each distinct number once, and each paper without one. Queries OAI-PMH lazily.

        Papers that the mirror lacks come first, so that a restarted run makes progress at once.
        """
        seen_suffixes = {paper.identifier.prefix for paper in self._papers}
        for paper in sorted(self._papers, key=lambda paper: paper.arxiv_id in self._versions):
            for target in self._resolve_paper(paper):
                if target.number is None:
                    yield target
                elif target.origin == "listed" or target.number.prefix not in seen_suffixes:
                    seen_suffixes.add(target.number.prefix)
                    yield target
                elif target.error:
                    yield target._replace(number=None, origin=None)

    def _resolve_paper(self, paper: Paper) -> Iterator[Target]:
        requested = paper.identifier
        versions = self._versions.get(paper.arxiv_id, {})
        if self._audit_store and paper.arxiv_id:
            versions = self._audit_store.read_versions(paper.arxiv_id) | versions
        previous_version = max(versions.values(), default=None)
        template = Target(requested, previous_version=previous_version, arxiv_id=paper.arxiv_id)
        if requested.prefix:
            yield template._replace(number=requested, origin="listed")
        else:
            try:
                origin, numbers = self._find_numbers(requested, versions)
            except DownloadError as error:
                failure = template._replace(error=error)
                if versions and not (requested.version or isinstance(error, NotFoundError)):
                    # A separate result would also list the failed paper as unchanged.
                    latest = _to_identifier(_select_version(versions, None)[0])
                    failure = failure._replace(number=latest, origin="known")
                yield failure
            else:
                for number in numbers:
                    yield template._replace(number=_to_identifier(number), origin=origin)
        for number in versions:
            yield template._replace(number=_to_identifier(number), origin="earlier")

    def _find_numbers(
        self, requested: Identifier, versions: dict[str, int]
    ) -> tuple[Origin, list[str]]:
        """Return the origin and numbers of `requested`, whose known numbers have `versions`.

        Raises `NotFoundError` if none can be computed, and `DownloadError` if the request fails.
        """
        arxiv_id, version = str(requested.arxiv_id), requested.version
        if numbers := _select_version(self._computed.get(arxiv_id, {}), version):
            return "metadata", numbers
        if version and (numbers := _select_version(versions, version)):
            return "known", numbers
        if self._oai_client is None:
            reason = self._reasons[requested]
            raise NotFoundError(f"--arxiv-metadata: {reason}; to query arXiv, add --arxiv-oai-url")
        if arxiv_id not in self._replies:
            try:
                numbered = self._oai_client.fetch_number(arxiv_id)
                self._replies[arxiv_id] = numbered.pith_number, numbered.source.version or 0
            except DownloadError as error:
                self._replies[arxiv_id] = error
        if isinstance(reply := self._replies[arxiv_id], DownloadError):
            raise reply
        number, latest_version = reply
        if version not in (None, latest_version):
            raise NotFoundError(
                f"{LATEST_ONLY_MESSAGE}, which is v{latest_version}: "
                "list the id without a version, or this version's Pith Number"
            )
        return "oai-pmh", [number]


def _select_version(versions: dict[str, int], version: int | None) -> list[str]:
    """Return the numbers in `versions` that have `version`, by default the highest."""
    expected = version or max(versions.values(), default=None)
    return [number for number, actual in versions.items() if actual == expected]


def _to_identifier(number: str) -> Identifier:
    return Identifier(prefix=get_number_suffix(number), year=number.split(":")[1])


def _index_mirror(
    directory: MirrorDirectory, arxiv_ids: set[str | None]
) -> dict[str | None, dict[str, int]]:
    """Return the version of each number in `directory`, for each of `arxiv_ids` that has one.

    No signature is checked: a number is the hash of its record, which binds it to the paper.
    """
    index: dict[str | None, dict[str, int]] = {}
    for suffix, raw in directory.read_bundles() if arxiv_ids else ():
        with suppress(InputError):
            match parse_json(raw).value:
                case {
                    "canonical_record": {
                        "source": {"kind": "arxiv", "id": str(source_id), "version": int(version)}
                    } as record
                } if (arxiv_id := normalize_arxiv_id(source_id)) in arxiv_ids:
                    if get_number_suffix(number := pith_number(record)) == suffix:
                        index.setdefault(arxiv_id, {})[number] = version
    return {arxiv_id: dict(sorted(versions.items())) for arxiv_id, versions in index.items()}
