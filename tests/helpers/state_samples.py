"""Bundles whose signed state or snapshot lists more than replay finds."""

from tests.helpers.support import (
    RECORD,
    SIGNER,
)
from verifier.testing import snapshot_payload

CREATED_EVENT = SIGNER.record_created(RECORD)
VALID_BUNDLE = SIGNER.bundle()
SIGNED_RECORD = CREATED_EVENT["payload"]
REFERRING_EVENT = SIGNER.event(RECORD, "remark", {"about": {"event_id": "sha256:" + "0" * 64}})
REFERRING_BUNDLE = SIGNER.bundle(RECORD, [CREATED_EVENT, REFERRING_EVENT])
STATE_EQUIVOCATION_BUNDLE = SIGNER.seal(
    REFERRING_BUNDLE
    | {"state": REFERRING_BUNDLE["state"] | {"equivocation_count": 1, "equivocations": [{}]}}
)


def make_snapshot_bundle(paper=None, **changes):
    payload = snapshot_payload(RECORD, paper, **changes)
    return SIGNER.bundle(RECORD, [CREATED_EVENT, SIGNER.snapshot(RECORD, payload)])
