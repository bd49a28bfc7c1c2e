"""The rules between copies of one record, or of one paper's integrity report.

`find_faults` is the only place that decides them. Its result depends on the set of copies, not on
their order or names, and takes time near linear in their total number of events.

Rules apply to statements, not event ids: Pith re-signs its events at each build, and a key rotation
changes every id. An event in any copy can supersede or rescind a statement of any other copy.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

from verifier.common.timestamps import parse_timestamp
from verifier.core.merge import GRAPH_SNAPSHOT, Event, get_conflict_key
from verifier.core.statements import (
    StatementKey,
    find_inactive_statements,
    list_statement_keys,
    unify_signers,
)
from verifier.documents.result import History

type FaultKind = Literal["conflict", "lost", "rollback", "missing", "earlier-build"]


class Copy(NamedTuple):
    """A verified bundle, signed record or integrity report."""

    name: str
    history: History | None
    """None for a signed record, which has no events."""
    is_current: bool = True
    """True in the latest download; False in a baseline, a store or the first input of `compare`."""
    path: str = ""
    """The location within its download, equal for a file that was replaced; "" if unknown."""


class Fault(NamedTuple):
    """A difference that no legitimate update explains; `earlier-build` is only informational.

    | `kind` | `copy` | `other_copy` | `event` |
    | conflict | has `other_event` | has `event`; is `copy` if that has both | |
    | lost | lacks `event`; is current if possible | has it, and is not newer | |
    | rollback | the current, earlier build | the later build | one that `copy` lacks |
    | earlier-build | the same, but it lacks no statement | the later build | None |
    | missing | the newest copy, which is not current | the same | None |
    """

    kind: FaultKind
    copy: Copy
    other_copy: Copy
    event: Event | None = None
    other_event: Event | None = None
    statement: StatementKey = None
    """The statement of `event`; it stays the same across rebuilds and key rotations."""


class _Build:
    """A copy with events, indexed by statement."""

    def __init__(self, copy: Copy, built_at: str, events: list[Event]) -> None:
        self.copy = copy
        self.time = parse_timestamp(built_at)
        # Builds of equal rank are compared in both directions.
        self.rank = self.time, copy.is_current
        self.events = events
        self.statements = {key: event for event in events for key in list_statement_keys(event)}


class _Origin(NamedTuple):
    """A statement, and the oldest build that has it."""

    key: StatementKey
    event: Event
    build: _Build


type _ConflictGroup = dict[StatementKey, dict[_Build, Event]]
"""Snapshots with one conflict key: the event of each statement in each build, oldest first."""


def find_faults(copies: Sequence[Copy]) -> list[Fault]:
    """Return the faults among the verified `copies` of one record or integrity report.

    A conflict is a fault between any two copies. A loss is one only if a current copy is involved,
    so it ends when a later download restores the statement.
    """
    builds, inactive = _index_builds(copies)
    groups = _group_conflicts(builds, inactive)
    conflicting = {key for group in groups for key in group}
    current_builds = [build for build in builds if build.copy.is_current]
    earlier_builds = [build for build in builds if not build.copy.is_current]
    losses = {
        fault.statement: fault
        for holders, successors in ((current_builds, earlier_builds), (builds, current_builds))
        for fault in _find_losses(holders, successors, inactive, conflicting)
    }
    return [
        *_find_conflicts(groups),
        *losses.values(),
        *_find_rollbacks(builds),
        *_find_missing(copies, builds),
    ]


def _index_builds(copies: Sequence[Copy]) -> tuple[list[_Build], set[StatementKey]]:
    """Return the `copies` that have events, oldest first, and their inactive statements."""
    histories = [(copy, copy.history) for copy in copies if copy.history]
    # Rebuilds have equal events, which are deserialized once.
    distinct = {history.packed: history for _, history in histories}
    event_lists = {packed: history.events for packed, history in distinct.items()}
    events = unify_signers([event for events in event_lists.values() for event in events])
    builds = [
        _Build(copy, history.built_at, [events[event.id] for event in event_lists[history.packed]])
        for copy, history in histories
    ]
    builds.sort(key=lambda build: (build.rank, build.copy.name))
    return builds, find_inactive_statements(events)


def _group_conflicts(builds: list[_Build], inactive: set[StatementKey]) -> list[_ConflictGroup]:
    """Return each group of two or more snapshots of `builds` that are not `inactive`."""
    groups: dict[Hashable, _ConflictGroup] = defaultdict(lambda: defaultdict(dict))
    for build in builds:
        for event in build.events:
            if event.type == GRAPH_SNAPSHOT:
                (key,) = list_statement_keys(event)
                if key not in inactive:
                    groups[get_conflict_key(event)][key][build] = event
    return [group for group in groups.values() if len(group) > 1]


def _find_conflicts(groups: list[_ConflictGroup]) -> Iterator[Fault]:
    """Yield a conflict between the first statement of each of `groups` and each later one."""
    for group in groups:
        (first_key, first_events), *rest = group.items()
        for _, events in rest:
            with_both = [build for build in events if build in first_events]
            build = next(reversed(with_both or events))
            first_build = next(reversed(with_both or first_events))
            pair = first_events[first_build], events[build]
            yield Fault("conflict", build.copy, first_build.copy, *pair, first_key)


def _find_losses(
    holders: list[_Build],
    successors: list[_Build],
    inactive: set[StatementKey],
    conflicting: set[StatementKey],
) -> Iterator[Fault]:
    """Yield each statement of `holders` that one of `successors` lacks and is not older than it.

    Skips the `inactive` statements. A `conflicting` snapshot is not lost in a build that has its
    counterpart: that is the conflict.

    Visits `successors` from the newest. A statement leaves `pending` at the first build that lacks
    it, and a snapshot is examined only at builds without a later one, which bounds the work.
    """

    def get_identity(key: StatementKey, event: Event) -> Hashable:
        return (event.signer, event.target, event.instant) if key in conflicting else key

    origins: dict[Hashable, _Origin] = {}
    for build in holders:
        for key, event in build.statements.items():
            if key not in inactive:
                origins.setdefault(get_identity(key, event), _Origin(key, event, build))
    pending: dict[Hashable, list[_Origin]] = defaultdict(list)
    for origin in sorted(origins.values(), key=lambda origin: origin.event.instant):
        pending[_get_replacement_key(origin.event)].append(origin)

    for build in reversed(successors):
        present = {get_identity(key, event) for key, event in build.statements.items()}
        # `events` is in time order, so this keeps the latest snapshot of each signer and target.
        latest = {_get_replacement_key(event): event.instant for event in build.events}
        for replacement_key, stack in list(pending.items()):
            replaced_before = latest.get(replacement_key, -inf) if replacement_key else -inf
            retained = []
            while stack and stack[-1].event.instant >= replaced_before:
                key, event, holder = origin = stack.pop()
                if holder.rank > build.rank:
                    continue
                if get_identity(key, event) in present:
                    retained.append(origin)
                else:
                    yield Fault("lost", build.copy, holder.copy, event, None, key)
            stack += reversed(retained)
            if not stack:
                del pending[replacement_key]


def _get_replacement_key(event: Event) -> Hashable:
    """Return the key under which a later event replaces `event`; None unless it is a snapshot."""
    return (event.signer, event.target) if event.type == GRAPH_SNAPSHOT else None


def _find_rollbacks(builds: list[_Build]) -> Iterator[Fault]:
    """Yield the rollbacks of the current download as a whole, and of each path in it."""
    by_path: dict[str, list[_Build]] = defaultdict(list)
    for build in builds:
        if build.copy.path:
            by_path[build.copy.path].append(build)
    reported = set()
    for scope in (builds, *by_path.values()):
        for fault in _find_scope_rollbacks(scope):
            if (identity := (fault.copy.name, fault.statement)) not in reported:
                reported.add(identity)
                yield fault


def _find_scope_rollbacks(builds: list[_Build]) -> Iterator[Fault]:
    """Yield what the newest current build of `builds` lacks of the later builds."""
    current_builds = [build for build in builds if build.copy.is_current]
    if not current_builds or current_builds[-1].time == builds[-1].time:
        return
    newest = current_builds[-1]
    present = {
        key for build in current_builds if build.time == newest.time for key in build.statements
    }
    absent = {
        key: Fault("rollback", newest.copy, build.copy, event, None, key)
        for build in builds
        if build.time > newest.time
        for key, event in build.statements.items()
        if key not in present
    }
    yield from absent.values() or [Fault("earlier-build", newest.copy, builds[-1].copy)]


def _find_missing(copies: Sequence[Copy], builds: list[_Build]) -> Iterator[Fault]:
    """Yield a fault if no copy is current, or if only a signed record succeeds a bundle."""
    candidates = [build.copy for build in builds] or sorted(copies, key=lambda copy: copy.name)
    if candidates and not any(copy.is_current for copy in candidates):
        yield Fault("missing", candidates[-1], candidates[-1])
