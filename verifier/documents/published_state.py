"""The comparison of a bundle's published state with the replay of its events.

Invariants:

- A difference is an error where Pith's rule is known.
- Any other difference (unknown event types, the entries of `equivocations`, new members) is the
  warning `state.not-reproduced`: that part is signed, but was not recomputed.
- The order of list items is ignored.

An event reference is an object in the state whose `event_id` starts with "sha256:".
"""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import sha256

from verifier.common.text import ABSENT, build_pointer, format_count, format_truncated_list
from verifier.core.canonical import is_json_equal, omit_members
from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    KNOWN_TYPES,
    RECORD_CREATED,
    MergeResult,
    build_state,
)
from verifier.core.parser import Encoder, Json, JsonObject
from verifier.documents.context import Check
from verifier.documents.result import BundleContents
from verifier.documents.signatures import check_hash

type Path = tuple[str | int, ...]

_EVENT_COUNTS = ("event_count", "valid_event_count", "invalid_event_count")
_LIST_COUNTS = {"equivocation_count": "equivocations", "invalid_event_count": "invalid_events"}
_ALWAYS_KNOWN = (("pith_number",), ("current", "canonical_record"), ("current", "source_aliases"))
_REFERENCE_PATHS = (("current", "record_created"), ("current", "graph_snapshots"))
# An invalid reference takes a few bytes of input, and its finding takes far more memory.
_MAX_REFERENCE_ERRORS = 1000


def check_state_hash(check: Check, state: JsonObject, pointer: str) -> bytes:
    """Fail `check` unless `state`, at `pointer`, matches its `state_sha256`.

    Returns the `pith` form of `state` without that member, and stores its digest.
    """
    body, stated = omit_members(state, "state_sha256"), state["state_sha256"]
    canonical = check.context.encode_transient(body)
    pointer = f"{pointer}/state_sha256"
    digest = check_hash(check, "state", body, stated, pointer, canonical=canonical)
    # Equal states need equal digests, and `digest` may be None or that of the `pith-ascii` form.
    is_ascii_form = any(finding.code == "state.ascii-form" for finding in check.findings)
    if digest is None or is_ascii_form:
        digest = sha256(canonical).digest()
    check.context.builder.state_digest = digest
    return canonical


def check_published_state(
    check: Check, bundle: JsonObject, canonical_state: bytes, contents: BundleContents
) -> None:
    """Compare the state of `bundle` with the replay of `contents`; findings go to `check`.

    All events must be valid. `canonical_state` is the result of `check_state_hash`.
    """
    identity, aliases, merged, documents, _ = contents
    replayed = build_state(
        merged, documents, number=identity.number, record=identity.record, aliases=aliases
    )
    if check.context.encode_transient(replayed) == canonical_state:
        return

    # 1. The rules that apply to every bundle.
    state = omit_members(bundle["state"], "state_sha256")
    rule_check, code = Check(check.context), "state.count-mismatch"
    for name in _EVENT_COUNTS:
        rule_check.require_member(code, state, "/state", name, replayed[name], "the replayed value")
    check_list_counts(rule_check, state, "/state")
    _check_event_references(rule_check, state, contents)
    _check_missing_events(rule_check, state, merged)
    _check_hidden_conflicts(rule_check, state, merged)
    report_declared_equivocations(rule_check, state, "/state", len(merged.equivocations))
    check.add_findings(rule_check.findings)

    # 2. All other differences. Replay is confirmed for a bundle with one event of each known type
    # and no timestamp proof, so there each is an error, unless step 1 has reported the cause.
    event_types = tuple(event.type for event in merged.valid)
    is_fully_known = event_types == KNOWN_TYPES and not bundle.get("timestamp_proofs")
    is_strict = is_fully_known and not rule_check.has_failed
    _check_differences(check, state, replayed, is_strict)


def check_list_counts(check: Check, state: JsonObject, pointer: str) -> None:
    """Fail `check` if a count in `state`, at `pointer`, differs from the length of its list."""
    for count_name, list_name in _LIST_COUNTS.items():
        length, origin = len(state[list_name]), f"the length of {list_name}"
        check.require_member("state.count-mismatch", state, pointer, count_name, length, origin)


def report_declared_equivocations(
    check: Check, state: JsonObject, pointer: str, replayed_count: int = 0
) -> None:
    """Warn in `check` if `state`, at `pointer`, declares more equivocations than `replayed_count`.

    This is not an error, because Pith's own definition of an equivocation is unknown.
    """
    if (declared_count := len(state["equivocations"])) > replayed_count:
        message = f"the state declares {format_count(declared_count, 'equivocation')}"
        check.add_finding("event.equivocation", message, f"{pointer}/equivocations")


def _check_event_references(check: Check, state: JsonObject, contents: BundleContents) -> None:
    """Fail `check` if `state` names an event that `contents` lacks, or alters one of its members.

    `check` has only errors at this point, so it has failed if the limit stops this function.
    """
    documents, encode = contents.documents, check.context.encode
    code, message = "state.unknown-event", "the bundle has no valid event with this id"
    for index, event_id in enumerate(state["applied_event_ids"]):
        if len(check.findings) >= _MAX_REFERENCE_ERRORS:
            return
        if event_id.startswith("sha256:") and event_id not in documents:
            check.add_finding(code, message, f"/state/applied_event_ids/{index}", actual=event_id)
    signed_digests = {event.payload_digest for event in contents.merged.valid}
    for path, reference in _find_event_references(
        state, (), lambda payload: sha256(encode(payload)).digest() in signed_digests
    ):
        if len(check.findings) >= _MAX_REFERENCE_ERRORS:
            return
        event_id = reference["event_id"]
        if event_id not in documents:
            check.add_finding(code, message, build_pointer(path, "/state"), actual=event_id)
        else:
            _check_reference_members(check, reference, path, documents[event_id])


def _check_reference_members(
    check: Check, reference: JsonObject, path: Path, event: JsonObject
) -> None:
    """Fail `check` for each member of `reference`, at `path`, that has another value in `event`."""
    code, message = "state.misquoted-event", "the value differs from that in the signed event"
    for name, value in reference.items():
        if name in event and not is_json_equal(value, event[name], check.context.encode):
            pointer = build_pointer((*path, name), "/state")
            check.report_difference(code, message, pointer, event[name], value)


def _find_event_references(
    value: Json, path: Path, is_signed_payload: Callable[[Json], bool]
) -> Iterator[tuple[Path, JsonObject]]:
    """Yield the path and object of each event reference in `value`, which is at `path`.

    Skips the payload of a reference, and a payload for which `is_signed_payload` is true: its
    signer may name any event in it.
    """
    is_reference = (_get_event_id(value) or "").startswith("sha256:")
    if is_reference:
        yield path, value
    for segment, child in value.items() if isinstance(value, dict) else enumerate(value):
        if not isinstance(child, dict | list):
            continue
        # Only the outermost payload is hashed; hashing nested ones too would be quadratic.
        is_outermost = "payload" not in path
        if segment == "payload" and (is_reference or (is_outermost and is_signed_payload(child))):
            continue
        yield from _find_event_references(child, (*path, segment), is_signed_payload)


def _get_event_id(value: Json) -> str | None:
    event_id = value.get("event_id") if isinstance(value, dict) else None
    return event_id if isinstance(event_id, str) else None


def _check_missing_events(check: Check, state: JsonObject, merged: MergeResult) -> None:
    """Fail `check` for each applied event of a known type in `merged` that `state` omits."""
    current = state["current"]
    applied_ids = set(state["applied_event_ids"])
    snapshot_ids = set(map(_get_event_id, current.get("graph_snapshots", ())))
    # The state has one `record_created` member, which may reference any event of that type.
    created_ids = [event.id for event in merged.applied if event.type == RECORD_CREATED]
    missing = []
    if created_ids and _get_event_id(current.get("record_created")) not in created_ids:
        missing.append((created_ids[0], "/state/current/record_created"))
    for event in merged.applied:
        if event.type == GRAPH_SNAPSHOT and event.id not in snapshot_ids:
            missing.append((event.id, "/state/current/graph_snapshots"))
        if event.type in KNOWN_TYPES and event.id not in applied_ids:
            missing.append((event.id, "/state/applied_event_ids"))
    for event_id, pointer in missing:
        check.add_finding("state.missing-event", f"the state omits the event {event_id}", pointer)


def _check_hidden_conflicts(check: Check, state: JsonObject, merged: MergeResult) -> None:
    """Fail `check` if `merged` has a conflict of one key and `state` has no equivocation."""
    for group in merged.equivocations:
        if group.conflict and not state["equivocations"]:
            first, second = group.conflict
            message = f"equivocations is empty, but {first.id} and {second.id} conflict"
            check.add_finding("state.hidden-conflict", message, "/state/equivocations")


def _check_differences(check: Check, state: JsonObject, replayed: JsonObject, strict: bool) -> None:
    """Add the differences between `state` and `replayed` to `check`.

    One in a replayed member is an error if `strict` is set, or if that member is always known. The
    others share one warning.
    """
    encode, unreproduced = check.context.encode, []
    for path, expected, actual in _find_differing_members(replayed, state, (), encode):
        pointer = build_pointer(path, "/state")
        if expected is not ABSENT and (strict or path in _ALWAYS_KNOWN):
            message = "the value differs from the replayed value"
            check.report_difference("state.mismatch", message, pointer, expected, actual)
        else:
            unreproduced.append(pointer)
    if unreproduced and not check.has_failed:
        message = f"signed, but not reproduced by replay: {format_truncated_list(unreproduced, 50)}"
        check.add_finding("state.not-reproduced", message, unreproduced[0])
        check.downgrade_status("partial")


def _find_differing_members(
    replayed: JsonObject, published: JsonObject, parent_path: Path, encode: Encoder
) -> Iterator[tuple[Path, Json, Json]]:
    """Yield the path and both values, or `ABSENT`, of each member that differs.

    `replayed` and `published` are at `parent_path`. Unlike `find_differences`, this has no limit,
    ignores list order, and descends only into `current` and references to the same event: the
    objects to which Pith may add members.
    """
    for name in sorted(replayed.keys() | published.keys()):
        expected, actual = replayed.get(name, ABSENT), published.get(name, ABSENT)
        if is_json_equal(expected, actual, encode):
            continue
        path, event_id = (*parent_path, name), _get_event_id(expected)
        has_references = path in _REFERENCE_PATHS
        is_same_event = event_id and event_id == _get_event_id(actual)
        if path == ("current",) or (has_references and is_same_event):
            yield from _find_differing_members(expected, actual, path, encode)
        elif has_references and _is_permutation(expected, actual, _get_event_id):
            by_id = {reference["event_id"]: reference for reference in expected}
            for index, item in enumerate(actual):
                reference = by_id[item["event_id"]]
                yield from _find_differing_members(reference, item, (*path, index), encode)
        elif not _is_permutation(expected, actual, encode):
            yield path, expected, actual


def _is_permutation(first: Json, second: Json, get_key: Callable[[Json], object]) -> bool:
    """Return True if `first` and `second` are lists whose items have the same keys in any order."""
    are_lists = isinstance(first, list) and isinstance(second, list)
    return are_lists and Counter(map(get_key, first)) == Counter(map(get_key, second))
