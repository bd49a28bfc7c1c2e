"""Checks that need more than one document: other files, a path, a policy or arXiv metadata."""

from vectors.authoring.case import (
    THIRD_PARTY,
    Cases,
    edit_members,
    expect_failed,
    expect_result,
    expect_unsigned,
    expect_verified,
    make_verify_case,
    serialize_json,
)
from vectors.authoring.documents import STATE
from vectors.authoring.events import CONFLICTING, FIRST, LATER, SUPERSEDING
from vectors.authoring.fixtures import (
    CREATED,
    MINIMAL_BUNDLE,
    OTHER_RECORD,
    OTHER_SUFFIX,
    PAPER,
    RECORD,
    SERVED_RECORD,
    SIGNED_RECORD,
    SUFFIX,
    TWO_EVENT_BUNDLE,
    make_bundle,
    make_minimal_bundle,
    make_snapshot,
    remove_members,
)
from verifier.core.parser import Json, JsonObject

_VERIFIED, _FAILED = expect_result("verified"), expect_result("failed")
_LATER_BUILD_TIME = "2026-09-01T00:00:00Z"


def _make_two_file_case(
    name: str, reason: str, first: Json, second: Json, *results: JsonObject, **options: Json
) -> JsonObject:
    return make_verify_case(
        name, reason, {"a.json": first, "b.json": second}, list(results), **options
    )


def _make_metadata_row(**changes: Json) -> str:
    row = {
        "id": "2501.99999",
        "title": "A Test\n  Paper",
        "abstract": f"  {PAPER['abstract_excerpt']}\n",
        "categories": "cs.CR",
        "license": None,
        "versions": [{"version": "v1", "created": "Thu, 2 Jan 2025 03:04:05 GMT"}],
    }
    return serialize_json(row | changes) + "\n"


def generate_policy_cases() -> Cases:
    """Yield the cases for the exit status under each policy option."""
    yield _make_two_file_case(
        "bad-then-good",
        "A later success does not clear a failure.",
        "{}",
        SIGNED_RECORD,
        _FAILED,
        _VERIFIED,
    )
    yield _make_two_file_case(
        "good-then-bad",
        "An earlier success does not mask a failure.",
        SIGNED_RECORD,
        "{}",
        _VERIFIED,
        _FAILED,
    )
    yield expect_unsigned(
        "unsigned-stops", "By default only verified passes.", STATE, stopped_by="input.unsigned"
    )
    yield expect_unsigned(
        "unsigned-allowed",
        "A kind may be allowed to pass unsigned.",
        RECORD,
        passes=True,
        policy={"allow_unsigned": ["record"]},
    )
    yield expect_unsigned(
        "another-kind-allowed",
        "--allow-unsigned applies only to the listed kinds.",
        RECORD,
        stopped_by="input.unsigned",
        policy={"allow_unsigned": ["state"]},
    )
    allow_all_unsigned = {
        "allow_unsigned": ["state", "record", "integrity", "manifest", "citations"]
    }
    yield expect_failed(
        "unsigned-bundle-never-allowed",
        "No option lets a failure pass.",
        remove_members(MINIMAL_BUNDLE, "bundle_signature"),
        "bundle.unsigned",
        policy=allow_all_unsigned,
    )
    yield expect_verified(
        "wrong-kind",
        "A verified record does not satisfy --kind bundle.",
        SIGNED_RECORD,
        stopped_by="input.wrong-kind",
        policy={"kind": ["bundle"]},
    )
    timestamped_bundle, warning_code = (
        make_bundle(CREATED, timestamp_proofs=[{}]),
        "bundle.timestamps-unchecked",
    )
    yield expect_verified(
        "strict",
        "With --strict a warning fails the run and does not change the verdict.",
        timestamped_bundle,
        warning_code,
        stopped_by=warning_code,
        policy={"strict": True},
    )
    yield expect_verified(
        "fail-on-prefix",
        "A --fail-on prefix matches every code that starts with it.",
        timestamped_bundle,
        warning_code,
        stopped_by=warning_code,
        policy={"fail_on": ["bundle."]},
    )
    yield expect_verified(
        "warn-on",
        "--warn-on overrides both --strict and --fail-on.",
        timestamped_bundle,
        warning_code,
        policy={"strict": True, "fail_on": ["bundle."], "warn_on": [warning_code]},
    )
    yield expect_failed(
        "warn-on-error",
        "--warn-on never applies to an error.",
        remove_members(MINIMAL_BUNDLE, "bundle_signature"),
        "bundle.unsigned",
        policy={"warn_on": ["bundle."]},
    )


def generate_mirror_path_cases() -> Cases:
    """Yield the cases that compare a document with its path in a mirror."""
    mismatch_code = "corpus.wrong-address"
    yield expect_verified(
        "own-address",
        "A bundle's mirror path contains its number.",
        MINIMAL_BUNDLE,
        path=f"pith/{SUFFIX}/bundle.json",
    )
    yield expect_failed(
        "wrong-address",
        "A mirror serves an authentic bundle at the path of another number.",
        MINIMAL_BUNDLE,
        mismatch_code,
        path=f"pith/{OTHER_SUFFIX}/bundle.json",
    )
    yield expect_failed(
        "wrong-address-of-a-state",
        "An unsigned document is also compared with its mirror path.",
        STATE,
        mismatch_code,
        path=f"pith/{OTHER_SUFFIX}/state.json",
    )
    yield expect_failed(
        "record-at-a-bundle-address",
        "A mirror hides every event by serving the signed record alone.",
        SIGNED_RECORD,
        mismatch_code,
        path=f"pith/{SUFFIX}/bundle.json",
    )
    yield expect_failed(
        "wrong-address-of-a-record",
        "A record's number is compared with its file name.",
        SIGNED_RECORD,
        mismatch_code,
        path=f"pith/{OTHER_SUFFIX}.json",
    )


def generate_copy_cases() -> Cases:
    """Yield the cases that compare two copies of a bundle."""
    older_bundle, lost_event_result = (
        make_bundle(CREATED, FIRST),
        expect_result("verified", "corpus.lost-event"),
    )
    shorter_bundle = make_bundle(CREATED, built_at=_LATER_BUILD_TIME)
    yield _make_two_file_case(
        "conflict",
        "Two copies contain different snapshots with the same timestamp.",
        older_bundle,
        make_bundle(CREATED, CONFLICTING, built_at=_LATER_BUILD_TIME),
        _VERIFIED,
        expect_result("verified", "corpus.equivocation"),
        passes=False,
    )
    yield _make_two_file_case(
        "lost",
        "An event removed from a re-signed bundle is detectable only with an older copy.",
        older_bundle,
        shorter_bundle,
        _VERIFIED,
        lost_event_result,
        passes=False,
    )
    yield _make_two_file_case(
        "lost-in-either-order",
        "built_at determines the newer copy; the later input gets the warning.",
        shorter_bundle,
        older_bundle,
        _VERIFIED,
        lost_event_result,
        passes=False,
    )
    yield _make_two_file_case(
        "rolled-back",
        "An earlier snapshot does not replace a later one.",
        make_bundle(CREATED, LATER),
        make_bundle(CREATED, FIRST, built_at=_LATER_BUILD_TIME),
        _VERIFIED,
        lost_event_result,
        passes=False,
    )
    yield _make_two_file_case(
        "replaced",
        "A later snapshot replaces an earlier one.",
        older_bundle,
        make_bundle(CREATED, LATER, built_at=_LATER_BUILD_TIME),
        _VERIFIED,
        _VERIFIED,
    )
    correction = make_snapshot(
        "b", created_at=FIRST["created_at"], supersedes=SUPERSEDING["supersedes"]
    )
    yield _make_two_file_case(
        "superseded",
        "An explicit supersession with the same timestamp is not a conflict.",
        older_bundle,
        make_bundle(CREATED, correction, built_at=_LATER_BUILD_TIME),
        _VERIFIED,
        _VERIFIED,
    )
    yield _make_two_file_case(
        "forged-copy",
        "A forged copy causes no finding on an authentic one.",
        make_bundle(CREATED, CONFLICTING, signer=THIRD_PARTY),
        older_bundle,
        _FAILED,
        _VERIFIED,
    )


def generate_state_confirmation_cases() -> Cases:
    """Yield the cases in which a bundle does or does not confirm a standalone state."""
    confirmed_result = expect_result("verified", "corpus.vouched")
    yield _make_two_file_case(
        "vouched",
        "A verified bundle confirms a standalone state that equals its own.",
        MINIMAL_BUNDLE,
        STATE,
        _VERIFIED,
        confirmed_result,
    )
    yield _make_two_file_case(
        "vouched-by-a-later-file",
        "The order of the files does not matter.",
        STATE,
        MINIMAL_BUNDLE,
        confirmed_result,
        _VERIFIED,
    )
    yield _make_two_file_case(
        "state-differs",
        "A different state with the same number stays unsigned.",
        MINIMAL_BUNDLE,
        TWO_EVENT_BUNDLE["state"],
        _VERIFIED,
        expect_result("unsigned", "corpus.state-differs"),
    )
    yield _make_two_file_case(
        "not-vouched-by-a-failure",
        "A failed bundle does not confirm a state.",
        THIRD_PARTY.seal(MINIMAL_BUNDLE),
        STATE,
        _FAILED,
        expect_result("unsigned"),
    )
    yield _make_two_file_case(
        "not-vouched-by-its-hash",
        "An altered state that declares the original hash is not confirmed.",
        MINIMAL_BUNDLE,
        edit_members(STATE, {"current/corrections": ["x"]}),
        _VERIFIED,
        expect_result("failed", "state.hash-mismatch"),
    )
    yield _make_two_file_case(
        "not-vouched-by-a-record",
        "A receipt does not cover a state.",
        SIGNED_RECORD,
        STATE,
        _VERIFIED,
        expect_result("unsigned"),
    )
    yield _make_two_file_case(
        "not-vouched-by-another-paper",
        "A bundle confirms only a state with the same number.",
        make_minimal_bundle(OTHER_RECORD),
        STATE,
        _VERIFIED,
        expect_result("unsigned"),
    )


def generate_state_title_cases() -> Cases:
    """Yield the cases for a state whose title contradicts its record."""
    retitled_bundle = make_bundle(CREATED, make_snapshot("", {"paper/title": "Another"}))
    yield expect_failed(
        "state-title",
        "A title mismatch in a standalone state cannot be attributed to the signer.",
        retitled_bundle["state"],
        "record.paper-mismatch",
    )
    warning_code = "event.paper-mismatch"
    yield _make_two_file_case(
        "state-title-vouched",
        "A bundle that confirms the state attributes its title mismatch to the signer.",
        retitled_bundle,
        retitled_bundle["state"],
        expect_result("verified", warning_code),
        expect_result("verified", warning_code, "corpus.vouched"),
    )


def generate_record_confirmation_cases() -> Cases:
    """Yield the cases that compare a record's unsigned content with a bundle."""
    record = edit_members(SERVED_RECORD, {"paper/authors_text": "Author A"})
    matching_bundle, other_bundle = (
        make_bundle(CREATED, make_snapshot("", {"paper/authors_text": authors}))
        for authors in ("Author A", "Author B")
    )
    unconfirmed_result = expect_result("verified", "record.unsigned-content")
    yield _make_two_file_case(
        "content-confirmed",
        "A verified bundle later in the run confirms a record's authors.",
        record,
        matching_bundle,
        _VERIFIED,
        _VERIFIED,
    )
    yield _make_two_file_case(
        "content-contradicted",
        "The signed snapshot and the record list different authors.",
        other_bundle,
        record,
        _VERIFIED,
        expect_result("failed", "record.paper-mismatch"),
    )
    yield _make_two_file_case(
        "content-not-in-snapshot",
        "A member that no snapshot has keeps the warning.",
        record | {"summary": "Invented"},
        matching_bundle,
        unconfirmed_result,
        _VERIFIED,
    )
    yield _make_two_file_case(
        "content-in-failed-bundle",
        "A failed bundle does not confirm a record's content.",
        record,
        THIRD_PARTY.seal(matching_bundle),
        unconfirmed_result,
        _FAILED,
    )


def generate_arxiv_cases() -> Cases:
    """Yield the cases for `--arxiv-metadata`."""
    mismatch_code, unchecked_code = "record.arxiv-mismatch", "record.arxiv-unchecked"
    yield expect_verified(
        "arxiv-agrees",
        "Line breaks and a null license in arXiv's metadata yield the same record.",
        SIGNED_RECORD,
        arxiv_metadata=_make_metadata_row(),
    )
    yield expect_failed(
        "arxiv-title",
        "A signed record may still differ from arXiv's metadata.",
        SIGNED_RECORD,
        mismatch_code,
        arxiv_metadata=_make_metadata_row(title="Another"),
    )
    first_version = {"version": "v1", "created": "Fri, 3 Jan 2025 03:04:05 GMT"}
    yield expect_failed(
        "arxiv-date",
        "A backdated record is detected.",
        SIGNED_RECORD,
        mismatch_code,
        arxiv_metadata=_make_metadata_row(versions=[first_version]),
    )
    yield expect_verified(
        "arxiv-no-row",
        "A paper that the metadata lacks is not confirmed.",
        SIGNED_RECORD,
        unchecked_code,
        arxiv_metadata=_make_metadata_row(id="2501.00001"),
    )
    versions = [
        first_version | {"created": "Thu, 2 Jan 2025 03:04:05 GMT"},
        first_version | {"version": "v2"},
    ]
    yield expect_verified(
        "arxiv-later-version",
        "The title of a later version cannot be compared with this version.",
        SIGNED_RECORD,
        unchecked_code,
        arxiv_metadata=_make_metadata_row(title="Another", versions=versions),
    )
    yield expect_verified(
        "arxiv-non-ascii",
        "The hashing rule for non-ASCII titles is unknown.",
        SIGNED_RECORD,
        unchecked_code,
        arxiv_metadata=_make_metadata_row(title="\xc0 Test Paper"),
    )


GENERATORS = (
    generate_policy_cases,
    generate_mirror_path_cases,
    generate_copy_cases,
    generate_state_confirmation_cases,
    generate_state_title_cases,
    generate_record_confirmation_cases,
    generate_arxiv_cases,
)
