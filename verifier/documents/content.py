"""Content of a record document that its receipt does not cover, and the same content in a bundle.

Every member outside the canonical record is content, unless the record confirms it or it is a
known label with a value of the expected form. Both sides are reduced to digests of canonical bytes,
so the data that a run retains does not grow with the size of the values.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import islice

from verifier.common.findings import Finding, make_finding
from verifier.common.text import build_pointer, format_truncated_list
from verifier.core.merge import RECORD_CREATED, Event
from verifier.core.parser import Encoder, Json, JsonObject
from verifier.documents.identity import PAPER_TO_METADATA, build_known_aliases
from verifier.documents.result import ContentDigests, MemberPath, RecordIdentity

UNSIGNED_CONTENT = "record.unsigned-content"
MAX_CONTENT_MEMBERS = 1000

_TOKEN = r"[\w.:-]{1,64}"
_TIMESTAMP = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(Z|[+-]\d\d:\d\d)"
_LABEL_PATTERNS: dict[MemberPath, str] = {
    ("record_type",): "pith_number_record",
    ("schema_url",): r"https://pith\.science/schemas/[\w-]{1,32}/v\d{1,3}\.json",
    ("schema_version",): _TOKEN,
    ("builder_version",): _TOKEN,
    ("attestation_state",): "computed",
    ("receipt", "key_id"): _TOKEN,
    ("receipt", "builder_version"): _TOKEN,
    ("receipt", "receipt_version"): _TOKEN,
    ("receipt", "signed_at"): _TIMESTAMP,
    ("receipt", "first_computed_at"): _TIMESTAMP,
    ("receipt", "last_reissued_at"): _TIMESTAMP,
}
# Flags of `verification_status` that may have either value, and those that must be false or 0.
_NEUTRAL_FLAGS = frozenset(("content_addressed", "pith_receipt", "graph_snapshot"))
_ENDORSEMENT_FLAGS = {
    *("author_attested", "weak_author_claims", "strong_author_claims", "externally_anchored"),
    *("storage_verified", "citation_signatures", "replication_records"),
    *("references_resolved", "formal_links_present"),
}
_TEXT_PATHS = {("paper", name) for name in ("authors_text", "headline", "abstract_excerpt")}
_EMPTY_VALUES = (None, "")
# Members of a snapshot that need no digest, because the canonical record determines them.
_OMITTED_PAPER_MEMBERS = frozenset(("title", *PAPER_TO_METADATA))
_OMITTED_SECTIONS = frozenset(("paper", "source", "builder_version"))


def hash_record_content(
    members: Iterable[tuple[MemberPath, Json]], identity: RecordIdentity
) -> ContentDigests:
    """Return the digest of each of the unauthenticated `members` that is content.

    Members after `MAX_CONTENT_MEMBERS` become one entry for the root, which no snapshot matches.
    """
    content = _select_content(members, identity)
    digests = {
        path: sha256(identity.encode(value)).digest()
        for path, value in islice(content, MAX_CONTENT_MEMBERS)
    }
    if next(content, None):
        digests[()] = b""
    return digests


def _select_content(
    members: Iterable[tuple[MemberPath, Json]], identity: RecordIdentity
) -> Iterator[tuple[MemberPath, Json]]:
    """Yield the `members` other than labels, empty text, and aliases derived from `identity`."""
    for path, value in members:
        if path == ("verification_status",) and isinstance(value, dict):
            for name, flag in value.items():
                if not _is_neutral_flag(name, flag):
                    yield (*path, name), flag
        elif path == ("source_aliases",):
            known_aliases = build_known_aliases(identity)
            if not all(_is_derived_alias(alias, known_aliases) for alias in value):
                yield path, value
        elif not _is_label(path, value):
            yield path, value


def _is_label(path: MemberPath, value: Json) -> bool:
    """Return True if `path` is a known member whose `value` is empty or matches its pattern."""
    if value in _EMPTY_VALUES:
        return path in _LABEL_PATTERNS or path in _TEXT_PATHS
    return path in _LABEL_PATTERNS and _matches_pattern(_LABEL_PATTERNS[path], value)


def _matches_pattern(pattern: str, value: Json) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) is not None


def _is_neutral_flag(name: str, flag: Json) -> bool:
    """Return True if the status `name` with the value `flag` claims no endorsement."""
    if name in _NEUTRAL_FLAGS:
        return isinstance(flag, bool)
    return name in _ENDORSEMENT_FLAGS and flag == 0


def _is_derived_alias(alias: JsonObject, known_aliases: Mapping[str, str]) -> bool:
    """Return True if `alias` is one of `known_aliases`, with at most a timestamp added."""
    return known_aliases.get(alias["alias_kind"]) == alias["alias_value"] and all(
        name == "created_at" and _matches_pattern(_TIMESTAMP, alias[name])
        for name in alias.keys() - {"alias_kind", "alias_value"}
    )


def hash_snapshot(snapshot: JsonObject, encode: Encoder) -> ContentDigests:
    """Return the content digests of `snapshot`; `encode` returns the `pith` form of a value.

    Empty `paper` members are omitted: they neither confirm nor contradict a record.
    """
    digests: ContentDigests = {}
    for name, value in snapshot.get("paper", {}).items():
        if name not in _OMITTED_PAPER_MEMBERS and value not in _EMPTY_VALUES:
            digests["paper", name] = sha256(encode(value)).digest()
    for name, value in snapshot.items():
        if name not in _OMITTED_SECTIONS:
            digests[name,] = sha256(encode(value)).digest()
    return digests


def attach_alias_digest(events: list[Event], canonical_aliases: bytes) -> list[Event]:
    """Return a bundle's `events`, with the digest of `canonical_aliases` in each `record_created`.

    That lets the bundle confirm a record with the same aliases, such as a journal's DOI.
    """
    digests = ((("source_aliases",), sha256(canonical_aliases).digest()),)
    return [
        event._replace(content_digests=digests) if event.type == RECORD_CREATED else event
        for event in events
    ]


def make_content_warning(paths: Iterable[MemberPath]) -> Finding:
    """Return the `record.unsigned-content` finding for one or more member `paths`."""
    pointers = [build_pointer(path) for path in paths]
    message = f"no verified signature covers {format_truncated_list(pointers)}"
    return make_finding(UNSIGNED_CONTENT, message, pointers[0])
