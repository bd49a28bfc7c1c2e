"""Compute the state of a record from the events of one or more copies."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from verifier.common.errors import UsageError
from verifier.common.findings import Finding, make_finding
from verifier.core.canonical import is_json_equal
from verifier.core.keys import Keyring, Keys, make_keyring
from verifier.core.merge import build_state, merge_events
from verifier.core.parser import Encoder, JsonObject, encode_reference
from verifier.core.report import Report, VerificationError
from verifier.documents.audit import AuditSettings, audit_document, encode_document
from verifier.documents.result import AuditResult, BundleContents


class Replay(NamedTuple):
    """The result of `replay`. It is true only if every copy is verified, so no event is invalid."""

    state: JsonObject
    """Built from valid events only. Its aliases are signed only if a copy's outer signature is."""
    equivocations: list[JsonObject]
    invalid_events: list[JsonObject]
    """Each has `event_id`, `entry_sha256`, and `reasons` with a `code` and a `pointer` each."""
    reports: list[Report]
    """One report per copy, in argument order."""

    def __bool__(self) -> bool:
        return all(report.verdict == "verified" for report in self.reports)


def replay(bundle: bytes | JsonObject, *more: bytes | JsonObject, keys: Keys = None) -> Replay:
    """Return the replay of the events of `bundle` and `more` that are valid under `keys`.

    Raises `VerificationError` for a copy that is not a bundle with a valid record, and `UsageError`
    for copies of different records.
    """
    return replay_copies(audit_copies((bundle, *more), make_keyring(keys)))


def audit_copies(documents: Iterable[bytes | JsonObject], keyring: Keyring) -> list[AuditResult]:
    """Return the results of `documents` under `keyring`, named `<input 1>` and so on."""
    return [
        audit_document(encode_document(document), f"<input {number}>", AuditSettings(keyring))
        for number, document in enumerate(documents, 1)
    ]


def select_encoder(copies: Sequence[AuditResult]) -> Encoder:
    """Return an encoder that is exact for the values of all `copies`: theirs if they share one.

    The fast encoder is only for small values, and the union of many copies may be large.
    """
    first, *others = {copy.encode for copy in copies}
    return encode_reference if first is None or others or len(copies) > 2 else first


def replay_copies(copies: Sequence[AuditResult]) -> Replay:
    """Return the replay of the valid events of the audited `copies`. Raises as `replay` does."""
    bundles = [_require_bundle_contents(copy) for copy in copies]
    identity = bundles[0].identity
    for copy, bundle in zip(copies, bundles, strict=True):
        if bundle.identity.digest != identity.digest:
            raise UsageError(
                f"the copies are of different records: {copies[0].report.name} is "
                f"{identity.number}, {copy.report.name} is {bundle.identity.number}"
            )
    signed_bundles = [copy.contents for copy in copies if copy.contents and copy.report.signed]
    state = build_state(
        merge_events(event for bundle in bundles for event in bundle.merged.valid),
        {event_id: event for bundle in bundles for event_id, event in bundle.documents.items()},
        number=identity.number,
        record=identity.record,
        aliases=_merge_aliases(signed_bundles or bundles),
        invalid=_list_invalid_events(bundles),
    )
    # A payload is nested deeper in the state than in its event, so the input limits do not apply.
    state["state_sha256"] = sha256(select_encoder(copies)(state)).hexdigest()
    reports = [copy.report for copy in copies]
    return Replay(state, state["equivocations"], state["invalid_events"], reports)


def _require_bundle_contents(copy: AuditResult) -> BundleContents:
    """Return the contents of `copy`. Raises `VerificationError` unless its record is valid."""
    report = copy.report
    if copy.contents and report.checks["record"] == "ok":
        return copy.contents
    if report.kind not in ("bundle", "unknown"):
        message = "only a bundle has events to replay"
        error = make_finding("input.wrong-kind", message, expected="bundle", actual=report.kind)
        report = replace(report, findings=(error, *report.findings))
    raise VerificationError(report)


def _merge_aliases(bundles: Sequence[BundleContents]) -> list[JsonObject]:
    """Return the aliases as published if all `bundles` agree, else their sorted union."""
    if all(is_json_equal(bundle.aliases, bundles[0].aliases) for bundle in bundles):
        return bundles[0].aliases
    aliases = {
        (alias["alias_kind"], alias["alias_value"], encode_reference(alias)): alias
        for bundle in bundles
        for alias in bundle.aliases
    }
    return [aliases[key] for key in sorted(aliases)]


def _list_invalid_events(bundles: Sequence[BundleContents]) -> list[JsonObject]:
    """Return each distinct invalid entry of `bundles`, sorted by hash since its id is unverified.

    The result is hashed into `state_sha256`, so it contains no message text and no event index.
    """
    entries: dict[tuple[str, str | None], set[tuple[str, str]]] = {}
    for bundle in bundles:
        for entry, errors in bundle.invalid:
            digest = sha256(encode_reference(entry)).hexdigest()
            event_id = entry.get("event_id") if isinstance(entry, dict) else None
            key = digest, event_id if isinstance(event_id, str) else None
            entries.setdefault(key, set()).update(map(_get_reason, errors))
    return [
        {
            "event_id": event_id,
            "entry_sha256": digest,
            "reasons": [{"code": code, "pointer": pointer} for code, pointer in sorted(reasons)],
        }
        for (digest, event_id), reasons in sorted(entries.items())
    ]


def _get_reason(error: Finding) -> tuple[str, str]:
    """Return the code of `error`, and its JSON Pointer relative to the event."""
    # An audit locates the schema violations of only the first malformed events, so their pointers
    # would depend on the order of the events.
    pointer = "" if error.code == "schema.invalid" else error.pointer or ""
    return error.code, re.sub(r"^/events/\d+", "", pointer)
