"""Select the copies of one record to store, given the faults that `find_faults` reports. No I/O.

The stored copy is replaced only by a copy that is not older and has no part in a blocking fault.
No signed content of any copy is discarded.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import omit_members
from verifier.core.keys import Keyring
from verifier.core.merge import RECORD_CREATED
from verifier.core.parser import JsonObject
from verifier.core.statements import StatementKey, list_statement_keys
from verifier.documents.result import AuditResult, BundleContents, History
from verifier.history.faults import Copy, Fault

_BUILD_MEMBERS = ("built_at", "bundle_signature", "links", "mirror_hints", "public_keys", "state")
"""The members of a bundle that a rebuild may change without a loss of content."""


@dataclass(eq=False)
class Candidate:
    """The bytes of a verified bundle, and the sources that supplied them."""

    raw: bytes
    result: AuditResult
    """Without its content."""
    history: History
    content_keys: frozenset[Hashable]
    """See `list_content_keys`."""
    mirror_names: list[str] = field(default_factory=list)
    is_stored: bool = False
    history_path: str = ""
    """Set for a file of `history/`."""

    @cached_property
    def build_time(self) -> int:
        """`built_at` in microseconds since the Unix epoch."""
        return parse_timestamp(self.history.built_at)

    @cached_property
    def statements(self) -> frozenset[StatementKey]:
        """The statements of its events."""
        return frozenset(key for event in self.history.events for key in list_statement_keys(event))

    def format_sources(self) -> str:
        """Return the names of the sources of this copy, which no other candidate has."""
        names = ["the stored copy"] * self.is_stored + self.mirror_names
        return " and ".join(names) or self.history_path

    def to_copy(self) -> Copy:
        """Return the input of `find_faults`; only a copy that a mirror served is current."""
        return Copy(self.format_sources(), self.history, bool(self.mirror_names))


def list_content_keys(
    bundle: JsonObject, contents: BundleContents, keyring: Keyring
) -> frozenset[Hashable]:
    """Return a key for each item of the verified `bundle` that must stay on disk.

    Stricter than statements: it distinguishes findings by their whole payload, and includes
    timestamp proofs, aliases and unknown members. A rebuild, a rotation between keys of `keyring`
    and a reissued receipt leave the result unchanged.
    """
    keys: set[Hashable] = set()
    for event in contents.merged.valid:
        is_receipt = event.type == RECORD_CREATED and event.key in keyring.by_fingerprint
        payload_digest = None if is_receipt else event.payload_digest
        keys.update((key, payload_digest) for key in list_statement_keys(event))
    aliases = [omit_members(alias, "created_at") for alias in contents.aliases]
    for name, value in (bundle | {"source_aliases": aliases}).items():
        if name not in (*_BUILD_MEMBERS, "events"):
            for entry in value if isinstance(value, list) else [value]:
                keys.add((name, sha256(contents.identity.encode(entry)).digest()))
    return frozenset(keys)


def select_current_copy(copies: list[Candidate], blocking_faults: list[Fault]) -> Candidate | None:
    """Return the copy for `bundle.json`: the newest served or stored one of `copies`, or None.

    A served copy that has a part in one of `blocking_faults` is not eligible.
    """
    stored = next((copy for copy in copies if copy.is_stored), None)
    eligible = [
        copy
        for copy in copies
        if copy.mirror_names
        # Anyone can reformat a bundle's JSON, so different bytes alone are not an update.
        and not (stored and _is_same_build(copy, stored))
        and not any(_is_implicated(copy, fault) for fault in blocking_faults)
    ]
    return max([*eligible, stored] if stored else eligible, key=_get_rank, default=None)


def _is_same_build(copy: Candidate, other: Candidate) -> bool:
    return copy.build_time == other.build_time and copy.content_keys == other.content_keys


def _get_rank(copy: Candidate) -> tuple[int, bool, int, bool, bytes]:
    is_served = bool(copy.mirror_names)
    return copy.build_time, is_served, len(copy.content_keys), copy.is_stored, copy.raw


def _is_implicated(copy: Candidate, fault: Fault) -> bool:
    """Return True if `copy` has a side of the conflict `fault`, or lacks its lost statement.

    `fault` names only the newest such copy.
    """
    if fault.event and fault.other_event:
        sides = (*list_statement_keys(fault.event), *list_statement_keys(fault.other_event))
        return not copy.statements.isdisjoint(sides)
    histories = filter(None, (fault.copy.history, fault.other_copy.history))
    times = [parse_timestamp(history.built_at) for history in histories]
    is_in_range = copy.build_time <= max(times) and (
        fault.kind != "lost" or copy.build_time >= min(times)
    )
    return is_in_range and fault.statement not in copy.statements


def select_history_copies(
    copies: list[Candidate], saved_copies: Iterable[Candidate]
) -> list[Candidate]:
    """Return the `copies` to add to the history, because `saved_copies` lack some of their content.

    The stored copy is preferred, then the newest.
    """
    retained = set[Hashable]().union(*(copy.content_keys for copy in saved_copies))
    selected = []
    for copy in sorted(copies, key=lambda copy: (copy.is_stored, _get_rank(copy)), reverse=True):
        if not copy.content_keys <= retained:
            selected.append(copy)
            retained |= copy.content_keys
    return selected
