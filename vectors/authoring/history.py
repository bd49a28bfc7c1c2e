"""Key rotations, reissued receipts and integrity findings, in one bundle and between copies."""

from vectors.authoring.case import (
    AUTHOR,
    REGISTRY,
    Cases,
    expect_failed,
    expect_result,
    expect_verified,
    make_verify_case,
    serialize_json,
)
from vectors.authoring.events import CONFLICTING, EQUIVOCATION, FIRST, LATER
from vectors.authoring.fixtures import (
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_RECORD,
    RECORD,
    SIGNED_RECORD,
    TIME_1200,
    TIME_1300,
    edit_and_sign_event,
    make_bundle,
    make_minimal_bundle,
    make_remark,
    make_snapshot,
)
from verifier.core.parser import Json, JsonObject
from verifier.documents.proof import make_proof
from verifier.testing import Signer

_CRITICAL, _ADVISORY, _GROUP = "integrity.critical", "integrity.finding", "event.finding-group"
_NOT_REPRODUCED = ("state.not-reproduced",)
_LATER_BUILD_TIME = "2026-09-01T00:00:00Z"
# All test signers have one `signer_id`, so a second trusted key is a rotation.
_ROTATED_KEYS = (REGISTRY, AUTHOR)
_REWRITTEN = make_snapshot("b", created_at=TIME_1200, signer=AUTHOR)
_REISSUED = edit_and_sign_event(CREATED, {"payload/receipt/last_reissued_at": TIME_1300})


def _make_entry(index: int, severity: str) -> JsonObject:
    return {"detector": "doi", "ref_index": index, "severity": severity, "note": "No such DOI."}


def _make_finding(
    index: int, severity: str, signer: Signer = REGISTRY, **members: Json
) -> JsonObject:
    payload = _make_entry(index, severity) | {"evidence_hash": str(index) * 64, **members}
    payload["event_type"] = "pith.integrity.v1"
    return signer.event(RECORD, "pith.integrity.v1", payload, target="integrity")


_FINDING, _OTHER_FINDING = _make_finding(1, "critical"), _make_finding(2, "advisory")
_RESCISSION = _make_finding(1, "critical", verdict_class="rescinded")


def generate_conflict_cases() -> Cases:
    """Yield the cases for conflicts inside one bundle or proof."""
    conflict = make_bundle(CREATED, FIRST, CONFLICTING, equivocations=[[FIRST, CONFLICTING]])
    yield expect_verified(
        "conflict-accepted",
        "A policy can accept a conflict.",
        conflict,
        "event.conflict",
        EQUIVOCATION,
        other_codes=_NOT_REPRODUCED,
        policy={"warn_on": ["event.conflict"]},
    )
    yield expect_verified(
        "conflict-across-keys",
        "Trusted keys with one signer_id are one signer, whose snapshots can conflict.",
        make_bundle(CREATED, FIRST, _REWRITTEN),
        "event.conflict",
        other_codes=_NOT_REPRODUCED,
        stopped_by="event.conflict",
        keys=_ROTATED_KEYS,
    )
    yield expect_verified(
        "two-receipts",
        "A reissued receipt is no conflict, so the state need not list it.",
        make_bundle(CREATED, _REISSUED),
        EQUIVOCATION,
        other_codes=_NOT_REPRODUCED,
    )
    yield expect_verified(
        "proof-across-keys",
        "A key rotation does not hide a rewritten snapshot.",
        make_proof(FIRST, _REWRITTEN),
        EQUIVOCATION,
        stopped_by=EQUIVOCATION,
        keys=_ROTATED_KEYS,
    )
    yield expect_verified(
        "proof-of-unknown-type",
        "Both events are signed, but they may not contradict each other.",
        make_proof(make_remark("a"), make_remark("b")),
        EQUIVOCATION,
        "event.inconclusive-proof",
        stopped_by=EQUIVOCATION,
    )
    yield expect_failed(
        "proof-of-unknown-type-across-keys",
        "Only snapshots conflict across keys.",
        make_proof(make_remark("a"), make_remark("b", signer=AUTHOR)),
        "event.no-conflict",
        keys=_ROTATED_KEYS,
    )


def generate_finding_cases() -> Cases:
    """Yield the cases for integrity findings inside one bundle."""
    yield expect_verified(
        "critical-event",
        "A critical finding in an event stops a policy for that code.",
        make_bundle(CREATED, _FINDING),
        _CRITICAL,
        stopped_by=_CRITICAL,
        policy={"fail_on": [_CRITICAL]},
    )
    listing = make_snapshot("", {"integrity": {"findings": [_make_entry(2, "advisory")]}})
    yield expect_verified(
        "advisory-in-snapshot",
        "A snapshot's findings of any severity are reported.",
        make_bundle(CREATED, listing),
        _ADVISORY,
        stopped_by=_ADVISORY,
        policy={"fail_on": [_ADVISORY]},
    )
    for name, reason, second, codes in (
        ("two-findings", "Findings may share a target.", _OTHER_FINDING, (_CRITICAL, _ADVISORY)),
        ("rescinded-event", "A rescinded finding is not reported.", _RESCISSION, ()),
    ):
        bundle = make_bundle(CREATED, _FINDING, second, equivocations=[[_FINDING, second]])
        yield expect_verified(name, reason, bundle, _GROUP, *codes, other_codes=_NOT_REPRODUCED)
    cosigned = _make_finding(1, "critical", AUTHOR, verdict_class="rescinded")
    yield expect_verified(
        "rescinded-by-cosigner",
        "A cosigner cannot rescind a trusted key's finding.",
        make_bundle(CREATED, _FINDING, cosigned, cosigners=[AUTHOR]),
        _CRITICAL,
        "event.cosigned",
        other_codes=_NOT_REPRODUCED,
    )


def generate_copy_cases() -> Cases:
    """Yield the cases that compare the statements of two copies."""
    rotated_created = AUTHOR.record_created(RECORD)
    rotated = make_snapshot("a", created_at=TIME_1200, signer=AUTHOR)
    repeated = _make_finding(1, "critical", audited_at=TIME_1300)
    for name, reason, old_event, new_events, fault in (
        ("reissued", "A reissued receipt is no loss.", FIRST, [_REISSUED, FIRST], None),
        (
            "rotated",
            "A key rotation changes no statement.",
            FIRST,
            [rotated_created, rotated],
            None,
        ),
        (
            "rewritten-after-rotation",
            "A rewritten snapshot is a conflict under any key of its signer.",
            FIRST,
            [rotated_created, _REWRITTEN],
            "corpus.equivocation",
        ),
        ("repeated", "One evidence_hash is one finding.", _FINDING, [CREATED, repeated], None),
        ("rescinded", "A rescinded finding is not lost.", _FINDING, [CREATED, _RESCISSION], None),
        (
            "finding-dropped",
            "Another finding does not replace one.",
            _FINDING,
            [CREATED, _OTHER_FINDING],
            "corpus.lost-event",
        ),
    ):
        files = {
            "a.json": make_bundle(CREATED, old_event),
            "b.json": make_bundle(*new_events, built_at=_LATER_BUILD_TIME),
        }
        results = [
            expect_result("verified", *codes, other_codes=(_CRITICAL, _ADVISORY))
            for codes in ((), (fault,) if fault else ())
        ]
        yield make_verify_case(name, reason, files, results, not fault, keys=_ROTATED_KEYS)


def generate_baseline_cases() -> Cases:
    """Yield the cases in which the order of two downloads is known."""
    earlier, rebuilt = (
        make_bundle(CREATED, FIRST),
        make_bundle(CREATED, FIRST, built_at=_LATER_BUILD_TIME),
    )
    updated = make_bundle(CREATED, LATER, built_at=_LATER_BUILD_TIME)
    for name, reason, old, new, codes, passes in (
        (
            "rollback",
            "An earlier build lacks a statement.",
            updated,
            earlier,
            [["corpus.rollback"]],
            False,
        ),
        (
            "earlier-build",
            "An earlier build with the same statements passes.",
            rebuilt,
            earlier,
            [["corpus.earlier-build"]],
            True,
        ),
        (
            "changed",
            "A later snapshot is reported, and passes.",
            earlier,
            updated,
            [["corpus.changed"]],
            True,
        ),
        (
            "missing",
            "A record of the baseline is absent from the run.",
            MINIMAL_BUNDLE,
            make_minimal_bundle(OTHER_RECORD),
            [[], ["corpus.missing-record"]],
            False,
        ),
    ):
        # Each result after the first is that of a baseline file without a successor.
        results = [expect_result("verified", *codes[0])]
        results += [expect_result("missing", *missing_codes) for missing_codes in codes[1:]]
        baseline = [{"path": "a.json", "bytes": serialize_json(old)}]
        yield make_verify_case(
            f"baseline-{name}", reason, {"a.json": new}, results, passes, baseline=baseline
        )


def generate_successor_cases() -> Cases:
    """Yield the cases in which a baseline's document needs a successor, even if it failed."""
    bundle, other = make_bundle(CREATED, FIRST), make_minimal_bundle(OTHER_RECORD)
    updated = make_bundle(CREATED, LATER, built_at=_LATER_BUILD_TIME)
    verified, missing = expect_result("verified"), expect_result("missing", "corpus.missing-record")
    for name, reason, old, new, results, passes in (
        ("renamed", "A record may move to another path.", bundle, bundle, [verified], True),
        (
            "bundle-to-record",
            "A signed record does not succeed a bundle.",
            bundle,
            SIGNED_RECORD,
            [verified, missing],
            False,
        ),
        (
            "untrusted-missing",
            "Removing a trusted key does not hide a deletion.",
            AUTHOR.adopt(bundle),
            other,
            [verified, missing],
            False,
        ),
        (
            "untrusted-rollback",
            "Removing a trusted key does not hide a rollback.",
            AUTHOR.adopt(updated),
            bundle,
            [expect_result("verified", "corpus.rollback")],
            False,
        ),
        (
            "repaired",
            "A verified bundle may replace an altered one.",
            bundle | {"built_at": _LATER_BUILD_TIME},
            bundle,
            [verified],
            True,
        ),
    ):
        # A baseline needs one verified document.
        baseline = [
            {"path": path, "bytes": serialize_json(document)}
            for path, document in (("a.json", old), ("other.json", other))
        ]
        files = {"other.json": other, "b.json": new}
        yield make_verify_case(
            f"baseline-{name}", reason, files, [verified, *results], passes, baseline=baseline
        )


def generate_paper_list_cases() -> Cases:
    """Yield the case of a listed paper that has no document."""
    yield make_verify_case(
        "missing-paper",
        "A listed paper has no verified document, and gets an entry of its own.",
        {"a.json": MINIMAL_BUNDLE},
        [expect_result("verified"), expect_result("missing", "corpus.missing-paper")],
        papers="2501.00001\n",
    )


GENERATORS = (
    generate_conflict_cases,
    generate_finding_cases,
    generate_copy_cases,
    generate_baseline_cases,
    generate_successor_cases,
    generate_paper_list_cases,
)
