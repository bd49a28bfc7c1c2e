"""Cases for the diagnosis of a failed document. A diagnosis never changes the verdict."""

import json

from vectors.authoring.case import DELETE, Cases, edit_members, expect_failed, serialize_json
from vectors.authoring.fixtures import CREATED, MINIMAL_BUNDLE, make_bundle, make_remark


def generate_diagnosis_cases() -> Cases:
    """Yield a case for each change that a hash can confirm."""
    yield expect_failed(
        "altered-member",
        "The state has the signed value of a member that was altered in the event.",
        edit_members(MINIMAL_BUNDLE, {"events/0/payload/attestation_state": "attested"}),
        "diagnosis.altered-member",
    )
    yield expect_failed(
        "removed-member",
        "The state has the signed value of a member that was removed from the event.",
        edit_members(MINIMAL_BUNDLE, {"events/0/payload/attestation_state": DELETE}),
        "diagnosis.removed-member",
    )
    yield expect_failed(
        "added-member",
        "The bundle matches its hash without the member that a downloader added.",
        MINIMAL_BUNDLE | {"_downloaded_at": "2026-09-01"},
        "diagnosis.added-member",
    )
    yield expect_failed(
        "reformatted-number",
        "JavaScript writes 1.0 as 1, which has another hash.",
        serialize_json(make_bundle(CREATED, make_remark([1.0]))).replace("[1.0]", "[1]"),
        "diagnosis.reformatted-numbers",
    )
    text = json.dumps(make_bundle(CREATED, make_remark("Tur\u00e1n")), ensure_ascii=False)
    yield expect_failed(
        "misdecoded-text",
        "The UTF-8 of the bundle was decoded as Windows-1252 and saved again.",
        json.loads(text.encode().decode("cp1252")),
        "diagnosis.misdecoded-text",
    )


GENERATORS = (generate_diagnosis_cases,)
