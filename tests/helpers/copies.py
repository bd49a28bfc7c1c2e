"""Events and copies of one record, for the tests of comparing and of proofs."""

from tests.helpers.support import RECORD, SIGNER
from verifier.testing import Signer, make_paper, make_record, snapshot_payload

MAY, JUNE, JULY = (f"2026-0{month}-20T12:00:00Z" for month in (5, 6, 7))
AUTHOR = Signer("author")
CREATED_EVENT = SIGNER.record_created(RECORD, created_at=MAY)
OTHER_RECORD = make_record("2501.00001")
RELICENSED_RECORD = make_record(paper=make_paper(license=""))
VERDICT_POINTER = "/payload/graph_snapshot/verdict"


def make_snapshot(verdict, created_at=MAY, record=RECORD, **options):
    payload = snapshot_payload(record, verdict=verdict)
    return SIGNER.snapshot(record, payload, created_at=created_at, **options)


def make_note(text, created_at=MAY, signer=SIGNER, **options):
    return signer.event(RECORD, "note", {"text": text}, created_at=created_at, **options)


def make_copy(built_at, *events, record=RECORD):
    created = SIGNER.record_created(record, created_at=MAY)
    return SIGNER.bundle(record, [created, *events], built_at=built_at, cosigners=[AUTHOR])


POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT, LATER_SNAPSHOT = (
    make_snapshot("holds"),
    make_snapshot("fails"),
    make_snapshot("reviewed", JUNE),
)
