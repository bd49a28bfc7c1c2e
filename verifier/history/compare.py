"""Compare two files: two bundles, a bundle and a state, or two integrity reports."""

from verifier.common.errors import UsageError
from verifier.core.backends import parse_json
from verifier.core.canonical import is_json_equal, omit_members
from verifier.core.differences import Difference, find_differences
from verifier.core.keys import Keyring, Keys, make_keyring
from verifier.core.parser import Encoder, JsonObject
from verifier.core.policy import Policy
from verifier.documents.result import AuditResult
from verifier.documents.state import confirm_state, is_confirmable
from verifier.history.event_changes import add_differences
from verifier.history.faults import Copy
from verifier.history.record_change import ComparisonPolicy, build_proof, compare_record
from verifier.history.replay import audit_copies, select_encoder
from verifier.history.results import Comparison, ComparisonOutcome, RecordChange
from verifier.history.states import compare_with_state

_COMPARABLE_KINDS = ({"bundle"}, {"bundle", "state"}, {"integrity"})
# These members change at each build, or are derived from the events.
_DERIVED_MEMBERS = ("events", "state", "bundle_signature")


def compare(
    first: bytes | JsonObject,
    second: bytes | JsonObject,
    *,
    keys: Keys = None,
    policy: Policy | None = None,
) -> Comparison:
    """Verify the earlier download `first` and the later `second` under `keys`; compare them.

    They are two bundles, a bundle and a state, or two integrity reports. `policy` decides which
    faults, and which findings of `second`, stop the comparison. Raises `UsageError` for other
    kinds, and for copies of different papers.
    """
    keyring = make_keyring(keys)
    old, new = audit_copies((first, second), keyring)
    return compare_copies(old, new, keyring, policy)


def compare_copies(
    old: AuditResult, new: AuditResult, keyring: Keyring, policy: Policy | None = None
) -> Comparison:
    """Return the comparison of `old` and `new`, which were audited under `keyring`.

    `policy` and the errors are as for `compare`.
    """
    old, new = _confirm_failed_state(old, new), _confirm_failed_state(new, old)
    comparison_policy = ComparisonPolicy(policy)
    result = Comparison(
        "failed",
        old.report,
        new.report,
        changes=[],
        differences=[],
        older_built_at=_get_build_time(old),
        newer_built_at=_get_build_time(new),
        policy=comparison_policy.policy,
    )
    if "failed" in (old.report.verdict, new.report.verdict):
        return result
    _require_comparable(old, new)
    if old.canonical_record != new.canonical_record:
        first, second = (parse_json(copy.canonical_record or b"").value for copy in (old, new))
        differences = list(find_differences(first, second, "/canonical_record"))
        return result._replace(outcome="renumbered", differences=differences)

    documents = {
        event_id: document
        for copy in (old, new)
        if copy.contents
        for event_id, document in copy.contents.documents.items()
    }
    if "state" in (old.report.kind, new.report.kind):
        record, differences = compare_with_state(old, new, keyring)
        is_identical = old.state_digest == new.state_digest
    else:
        record, differences = _compare_signed_copies(old, new, documents)
        is_identical = not differences and _is_same_document(old, new)
    record = comparison_policy.apply(record)
    outcome: ComparisonOutcome = "identical" if is_identical else "rebuilt"
    return result._replace(
        outcome=outcome if record.status == "unchanged" else record.status,
        changes=record.changes,
        differences=differences,
        # An event that a state alters is in conflict with itself, which proves nothing.
        proof=build_proof([item for item in record.changes if item.event != item.other], documents),
        findings=record.findings,
        updates=record.updates,
        stops=[*record.stops, *comparison_policy.find_document_stops(new.report, is_current=True)],
        rolled_back=record.rolled_back,
    )


def _compare_signed_copies(
    old: AuditResult, new: AuditResult, documents: dict[str, JsonObject]
) -> tuple[RecordChange, list[Difference]]:
    """Return the change from `old` to `new`, and their differences outside the event `documents`.

    An unsigned integrity report is no evidence, and so counts as absent.
    """
    copies = [
        Copy(copy.report.name, copy.history, is_current)
        for copy, is_current in ((old, False), (new, True))
        if copy.report.verdict == "verified"
    ]
    record = compare_record(copies)
    record = record._replace(changes=add_differences(record.changes, documents))
    assert old.document
    assert new.document
    pair = old.document, new.document
    # The `integrity` section of a report repeats its events without a signature.
    omitted = (*_DERIVED_MEMBERS, "integrity") if record.changes else _DERIVED_MEMBERS
    first, second = (omit_members(document, *omitted) for document in pair)
    differences = _list_member_differences(first, second, select_encoder((old, new)))
    has_equal_events = old.history and new.history and old.history.packed == new.history.packed
    if old.contents and has_equal_events and old.state_digest != new.state_digest:
        first, second = (omit_members(bundle["state"], "state_sha256") for bundle in pair)
        differences += find_differences(first, second, "/state")
    return record, differences


def _list_member_differences(
    first: JsonObject, second: JsonObject, encode: Encoder
) -> list[Difference]:
    """Return the differences of `first` and `second`, skipping members that `encode` shows equal.

    Encoding a member is much faster than searching it.
    """
    common_names = first.keys() & second.keys()
    names = [name for name in common_names if is_json_equal(first[name], second[name], encode)]
    return list(find_differences(omit_members(first, *names), omit_members(second, *names)))


def _is_same_document(old: AuditResult, new: AuditResult) -> bool:
    """Return True if `old` and `new` have equal bytes, or else equal JSON values."""
    has_equal_bytes = old.report.sha256 is not None and old.report.sha256 == new.report.sha256
    return has_equal_bytes or is_json_equal(old.document, new.document)


def _get_build_time(copy: AuditResult) -> str | None:
    return copy.history.built_at if copy.history and copy.report.kind == "bundle" else None


def _confirm_failed_state(copy: AuditResult, reference: AuditResult) -> AuditResult:
    """Return `copy`, confirmed if it is a failed state that the verified `reference` contains."""
    state, bundle = copy.report, reference.report
    if (
        (state.kind, state.verdict) == ("state", "failed")
        and (bundle.kind, bundle.verdict) == ("bundle", "verified")
        and is_confirmable(state)
        and copy.state_digest == reference.state_digest
    ):
        return copy.with_report(confirm_state(state, bundle.name, bundle.signed_by))
    return copy


def _require_comparable(old: AuditResult, new: AuditResult) -> None:
    """Raise `UsageError` unless `old` and `new` have comparable kinds and one source."""
    reports = old.report, new.report
    if {report.kind for report in reports} not in _COMPARABLE_KINDS:
        kinds = ", ".join(f"{report.name} has the kind {report.kind}" for report in reports)
        expected = "two bundles, or a bundle and a state, or two integrity reports"
        raise UsageError(f"compare takes {expected}: {kinds}")
    if old.report.kind == "integrity":
        # A report covers every version of its paper.
        is_same_source = len({report.source and report.source.id for report in reports}) == 1
    else:
        is_same_source = old.report.source == new.report.source
    if not is_same_source:
        sources = ", ".join(f"{report.name} is of {report.source}" for report in reports)
        raise UsageError(f"the copies are of different records: {sources}")
    if all(report.verdict == "unsigned" for report in reports):
        raise UsageError("nothing to compare: both integrity reports are unsigned")
