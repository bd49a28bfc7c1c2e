"""Generated histories of signed bundles, and a quadratic model of the rules between copies.

The model reads the bundles' JSON, and shares no code with `verifier.history`.
"""

import json
from functools import cache
from itertools import combinations, product
from random import Random
from typing import NamedTuple

from tests.helpers.integrity_cases import make_integrity_event, make_integrity_finding
from tests.helpers.support import RECORD, SIGNER, edit_member
from verifier.core.keys import make_keyring
from verifier.documents.audit import AuditSettings, audit_document
from verifier.history.faults import Copy
from verifier.testing import Signer, snapshot_payload, to_bytes

ROTATED_SIGNER, COSIGNER = Signer("rotated"), Signer("author")
TRUSTED_KEYS = [SIGNER.key, ROTATED_SIGNER.key]
KEY_ARGUMENTS = tuple(f"--key={key.raw.hex()}" for key in TRUSTED_KEYS)
_SETTINGS = AuditSettings(make_keyring(TRUSTED_KEYS))


class Download(NamedTuple):
    bundle: dict
    is_current: bool = True
    path: str = ""


def format_day(day):
    return f"2026-09-{day:02}T12:00:00Z"


@cache
def make_created(signer=SIGNER, reissue_day=1):
    pointer = "/payload/receipt/last_reissued_at"
    event = edit_member(signer.record_created(RECORD), pointer, format_day(reissue_day))
    return signer.seal_event(event)


def make_snapshot(verdict, day=1, signer=SIGNER, *, sections=None, **options):
    payload = snapshot_payload(RECORD, verdict=verdict, **(sections or {}))
    return signer.snapshot(RECORD, payload, created_at=format_day(day), **options)


def make_finding(index, severity="critical", day=1, signer=SIGNER, **changes):
    entry = make_integrity_finding(severity, ref_index=index, audited_at=format_day(day))
    payload = make_integrity_event(entry, **changes)["payload"]
    options = {"target": "integrity", "created_at": format_day(day)}
    return signer.event(RECORD, "pith.integrity.v1", payload, **options)


def make_rescission(index, day=2, signer=SIGNER, **changes):
    return make_finding(index, day=day, signer=signer, verdict_class="rescinded", **changes)


def make_challenge(text, day=1, signer=SIGNER, **options):
    return signer.event(RECORD, "challenge", {"text": text}, created_at=format_day(day), **options)


def rename_signer(event, signer_id, signer=SIGNER):
    return signer.seal_event(edit_member(event, "/signer/signer_id", signer_id))


def make_build(day, *events, signer=SIGNER, reissue_day=1):
    cosigners = [listed for listed in (SIGNER, ROTATED_SIGNER, COSIGNER) if listed is not signer]
    events = [make_created(signer, reissue_day), *events]
    return signer.bundle(RECORD, events, built_at=format_day(day), cosigners=cosigners)


def make_copy(name, document, is_current=True, path=""):
    """Return the `Copy` of `document`, which must be verified under `TRUSTED_KEYS`."""
    result = audit_document(to_bytes(document), name, _SETTINGS)
    assert result.report.verdict == "verified", result.report.findings
    return Copy(name, result.history, is_current, path)


def _make_supersedes_option(event):
    return {"supersedes": [event["event_id"]]}


# Each takes the key of the build.
_EVENT_FACTORIES = (
    lambda signer: make_snapshot("a", 1, signer),
    lambda signer: make_snapshot("b", 1, signer),
    lambda signer: make_snapshot("b", 2, signer),
    lambda signer: make_snapshot("a", 3, signer),
    lambda signer: make_snapshot(
        "c", 1, signer, **_make_supersedes_option(make_snapshot("a", 1, signer))
    ),
    lambda signer: make_snapshot("d", 1, signer, prev_event=make_created()["event_id"]),
    lambda signer: make_snapshot("e", 3, signer, target="other"),
    lambda signer: make_finding(1, signer=signer),
    lambda signer: make_finding(1, day=2, signer=signer),
    lambda signer: make_finding(2, "advisory", signer=signer),
    lambda signer: make_rescission(1, signer=signer),
    lambda _: make_finding(1, signer=COSIGNER),
    lambda _: make_rescission(1, signer=COSIGNER),
    lambda signer: make_challenge("a", 1, signer),
    lambda signer: make_challenge("b", 1, signer),
    lambda signer: make_challenge("c", 2, signer, **_make_supersedes_option(make_challenge("a"))),
    lambda _: make_challenge("a", 1, COSIGNER),
    lambda _: make_challenge("c", 2, COSIGNER, **_make_supersedes_option(make_challenge("a"))),
)
_THEMES = ((0, 1, 2, 4), range(7), range(7, 13), range(13, 18), range(18))


@cache
def _make_event(index, signer):
    return _EVENT_FACTORIES[index](signer)


def generate_history(seed, copy_count=None):
    """Return `copy_count` downloads of `RECORD` (default: 2 to 5) that share some statements."""
    random = Random(seed)
    indexes = random.sample(random.choice(_THEMES), random.randint(1, 4))
    downloads = []
    for _ in range(copy_count or random.randint(2, 5)):
        signer = random.choice([SIGNER, SIGNER, ROTATED_SIGNER])
        events = [_make_event(index, signer) for index in indexes if random.random() < 0.65]
        day, reissue_day = random.randint(4, 6), random.randint(1, 2)
        bundle = make_build(day, *events, signer=signer, reissue_day=reissue_day)
        downloads.append(Download(bundle, random.random() < 0.6, random.choice(["", "a", "b"])))
    return downloads


def get_signer(event):
    key = event["signer"]["public_key_fingerprint"]
    is_trusted = key in [trusted_key.fingerprint for trusted_key in TRUSTED_KEYS]
    # The trusted keys share a `signer_id` in every generated history.
    return "registry" if is_trusted else key


def get_statement(event):
    signer, payload = get_signer(event), event["payload"]
    if event["event_type"] == "record_created":
        return ("record",)
    if "evidence_hash" in payload:
        return signer, payload["evidence_hash"], payload["verdict_class"] == "rescinded"
    return signer, event["event_type"], event["target"], event["created_at"], json.dumps(payload)


def _are_related_snapshots(first, second):
    are_snapshots = first["event_type"] == second["event_type"] == "graph_snapshot"
    return are_snapshots and get_statement(first)[:3] == get_statement(second)[:3]


def _is_conflict(first, second):
    return (
        _are_related_snapshots(first, second)
        and all(first[name] == second[name] for name in ("created_at", "prev_event"))
        and first["payload"] != second["payload"]
    )


def _list_active_events(events):
    inactive = set()
    for event, other_event in product(events, events):
        statement = get_statement(event)
        is_named = event["event_id"] in other_event["supersedes"]
        is_rescinded = statement[-1] is False and get_statement(other_event) == (
            *statement[:2],
            True,
        )
        if is_rescinded or (is_named and get_signer(event) == get_signer(other_event)):
            inactive.add(statement)
    return [event for event in events if get_statement(event) not in inactive]


def _is_accounted_for(event, bundle, active):
    return any(
        get_statement(other_event) == get_statement(event)
        or (other_event in active and _is_conflict(event, other_event))
        or (
            _are_related_snapshots(event, other_event)
            and other_event["created_at"] > event["created_at"]
        )
        for other_event in bundle["events"]
    )


def _list_statements(downloads):
    return {get_statement(event) for download in downloads for event in download.bundle["events"]}


def run_model(downloads):
    """Return the faults among `downloads`, as a set of (kind, statement or None)."""
    active = _list_active_events([e for download in downloads for e in download.bundle["events"]])
    faults = {
        ("conflict", get_statement(event))
        for pair in combinations(active, 2)
        if _is_conflict(*pair)
        for event in pair
    }
    for old, new in product(downloads, downloads):
        old_rank, new_rank = ((side.bundle["built_at"], side.is_current) for side in (old, new))
        if old_rank <= new_rank and (old.is_current or new.is_current):
            faults |= {
                ("lost", get_statement(event))
                for event in old.bundle["events"]
                if event in active and not _is_accounted_for(event, new.bundle, active)
            }
    paths = {download.path for download in downloads} - {""}
    for scope in (downloads, *([d for d in downloads if d.path == path] for path in paths)):
        if current := [download for download in scope if download.is_current]:
            time = max(download.bundle["built_at"] for download in current)
            later = [download for download in scope if download.bundle["built_at"] > time]
            newest = [download for download in current if download.bundle["built_at"] == time]
            absent = _list_statements(later) - _list_statements(newest)
            faults |= {("rollback", statement) for statement in absent}
            if later and not absent:
                faults.add(("earlier-build", None))
    if not any(download.is_current for download in downloads):
        faults.add(("missing", None))
    return faults


def get_model_kinds(downloads):
    """Return the kinds of the faults among `downloads` that stop a run."""
    return {kind for kind, _ in run_model(downloads)} - {"earlier-build"}
