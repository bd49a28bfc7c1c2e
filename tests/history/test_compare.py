"""The comparison of two bundles of one record."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.comparisons import compare_documents, get_change_kinds, get_pointers, run_compare
from tests.helpers.copies import (
    AUTHOR,
    CREATED_EVENT,
    JULY,
    JUNE,
    LATER_SNAPSHOT,
    MAY,
    NEGATIVE_SNAPSHOT,
    OTHER_RECORD,
    POSITIVE_SNAPSHOT,
    RELICENSED_RECORD,
    VERDICT_POINTER,
    make_copy,
    make_note,
    make_snapshot,
)
from tests.helpers.support import (
    REAL_BUNDLE,
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    edit_member,
    is_schema_valid_reference,
    write_document,
)
from verifier import UsageError, compare
from verifier.testing import to_bytes

NOTE = make_note("a")
SUPERSEDED_IDS = [NOTE["event_id"]]


HISTORY_CASES = {
    "equal events": ([POSITIVE_SNAPSHOT], [POSITIVE_SNAPSHOT], "rebuilt", []),
    "reordered and repeated": (
        [POSITIVE_SNAPSHOT, NOTE],
        [NOTE, POSITIVE_SNAPSHOT, NOTE],
        "rebuilt",
        [],
    ),
    "an event added": ([POSITIVE_SNAPSHOT], [POSITIVE_SNAPSHOT, NOTE], "changed", ["added"]),
    "a later snapshot": ([POSITIVE_SNAPSHOT], [LATER_SNAPSHOT], "changed", ["replaced"]),
    "two replaced by one": (
        [POSITIVE_SNAPSHOT, LATER_SNAPSHOT],
        [make_snapshot("x", JULY)],
        "changed",
        ["replaced"] * 2,
    ),
    "superseded and kept": (
        [NOTE],
        [NOTE, make_note("b", supersedes=SUPERSEDED_IDS)],
        "changed",
        ["superseded"],
    ),
    "superseded and dropped": (
        [NOTE],
        [make_note("b", supersedes=SUPERSEDED_IDS)],
        "changed",
        ["superseded"],
    ),
    "one instant in another notation": (
        [NOTE],
        [make_note("a", "2026-05-20T14:00:00+02:00")],
        "rebuilt",
        [],
    ),
    "truncated event log": ([POSITIVE_SNAPSHOT, NOTE], [POSITIVE_SNAPSHOT], "lost", ["lost"]),
    "an earlier snapshot again": ([LATER_SNAPSHOT], [POSITIVE_SNAPSHOT], "lost", ["lost", "added"]),
    "another key cannot supersede": (
        [NOTE],
        [make_note("b", JUNE, AUTHOR, supersedes=SUPERSEDED_IDS)],
        "lost",
        ["lost", "added"],
    ),
    "another target does not replace": (
        [NOTE],
        [make_note("b", JUNE, target="other")],
        "lost",
        ["lost", "added"],
    ),
    "superseding event removed": (
        [NOTE, make_note("b", supersedes=SUPERSEDED_IDS)],
        [NOTE],
        "lost",
        ["lost"],
    ),
    "two payloads for one instant": (
        [POSITIVE_SNAPSHOT],
        [NEGATIVE_SNAPSHOT],
        "conflict",
        ["conflict"],
    ),
    "one instant in two time zones": (
        [POSITIVE_SNAPSHOT],
        [make_snapshot("b", "2026-05-20T14:00:00+02:00")],
        "conflict",
        ["conflict"],
    ),
    "1 is not 1.0": ([make_snapshot(1)], [make_snapshot(1.0)], "conflict", ["conflict"]),
    "another type cannot conflict": ([NOTE], [make_note("b")], "lost", ["lost", "added"]),
    "another type does not replace": ([NOTE], [make_note("b", JUNE)], "lost", ["lost", "added"]),
    "a later event undoes no conflict": (
        [POSITIVE_SNAPSHOT],
        [NEGATIVE_SNAPSHOT, LATER_SNAPSHOT],
        "conflict",
        ["conflict", "added"],
    ),
    "a conflict and a loss": (
        [POSITIVE_SNAPSHOT, NOTE],
        [NEGATIVE_SNAPSHOT],
        "conflict",
        ["conflict", "lost"],
    ),
}


@pytest.mark.parametrize(
    ("old", "new", "outcome", "changes"), HISTORY_CASES.values(), ids=HISTORY_CASES
)
def test_compare_classifies_changes_between_builds(cli, tmp_path, old, new, outcome, changes):
    older, newer = make_copy(MAY, *old), make_copy(JUNE, *new)
    status = 1 if outcome in ("lost", "conflict") else 0
    result = compare_documents(older, newer)
    assert (result.outcome, get_change_kinds(result)) == (outcome, changes)
    assert bool(result) == (status == 0)
    assert (result.proof is not None) == (outcome == "conflict")
    text_output, json_output = (
        run_compare(cli, tmp_path, older, newer),
        run_compare(cli, tmp_path, older, newer, "--format", "json"),
    )
    assert text_output.status == json_output.status == status
    assert text_output.out.splitlines()[-1].startswith(f"{outcome.upper()}: ")
    assert json_output.json["outcome"] == outcome
    assert is_schema_valid_reference("comparison", json_output.json)


def test_compare_reports_real_bundle_as_identical_to_itself(cli):
    outcome = cli("compare", REAL_BUNDLE, "-", stdin=REAL_BUNDLE.read_bytes())
    assert (outcome.status, outcome.err) == (0, "")
    assert "IDENTICAL" in outcome.out


def test_compare_reports_resigned_events_as_rebuilt(real):
    old = SIGNER.adopt(real)
    new = edit_member(old, "/built_at", "2026-09-01T00:00:00Z")
    for event in new["events"]:
        event["signature"]["signed_at"] = new["built_at"]
    result = compare_documents(old, SIGNER.seal(new))
    assert (result.outcome, get_pointers(result), bool(result)) == ("rebuilt", ["/built_at"], True)


@pytest.mark.parametrize("encode", [dict, to_bytes])
def test_compare_does_not_report_reordered_events_as_identical(encode):
    old, new = make_copy(MAY, POSITIVE_SNAPSHOT, NOTE), make_copy(MAY, NOTE, POSITIVE_SNAPSHOT)
    result = compare_documents(encode(old), encode(new))
    assert (result.outcome, result.differences) == ("rebuilt", [])


def test_compare_does_not_report_other_signatures_as_identical(cli, tmp_path):
    old = make_copy(MAY, POSITIVE_SNAPSHOT)
    new = SIGNER.seal(edit_member(old, "/events/1/signature/signed_at", JUNE))
    assert run_compare(cli, tmp_path, old, new, "--format", "json").json["outcome"] == "rebuilt"


def test_compare_lists_state_differences_only_for_equal_events():
    old = make_copy(MAY, POSITIVE_SNAPSHOT)
    new = SIGNER.seal(edit_member(old, "/state/extra", 1))
    assert get_pointers(compare_documents(old, new)) == ["/state/extra"]
    assert get_pointers(compare_documents(old, make_copy(MAY, POSITIVE_SNAPSHOT, NOTE))) == []


def test_compare_accepts_reissued_receipt():
    payload = edit_member(CREATED_EVENT["payload"], "/receipt/signed_at", JUNE)
    reissued = SIGNER.seal_event(CREATED_EVENT | {"payload": payload, "created_at": JUNE})
    result = compare_documents(
        make_copy(MAY, POSITIVE_SNAPSHOT),
        SIGNER.bundle(RECORD, [reissued, LATER_SNAPSHOT], built_at=JUNE),
    )
    assert (result.outcome, get_change_kinds(result), result.proof) == (
        "changed",
        ["replaced"],
        None,
    )


@settings(max_examples=max(15, settings.default.max_examples // 8))
@given(st.lists(st.sampled_from(["rebuild", "add", "replace", "supersede"]), max_size=5))
def test_compare_accepts_routine_updates(steps):
    current, log = POSITIVE_SNAPSHOT, [NOTE]
    builds = [make_copy(MAY, current, *log)]
    for day, step in enumerate(steps, 1):
        now = f"2026-06-{day:02}T00:00:00Z"
        if step == "replace":
            current = make_snapshot(f"day {day}", now)
        elif step != "rebuild":
            last = log[-1]["event_id"]
            link = {"prev_event": last} if step == "add" else {"supersedes": [last]}
            log.append(make_note(day, now, **link))
        builds.append(make_copy(now, current, *log))
    for earlier in builds:
        result = compare_documents(earlier, builds[-1])
        assert result.passed
        assert result.proof is None


def test_compare_detects_truncated_event_log():
    full = make_copy(MAY, POSITIVE_SNAPSHOT, NOTE)
    truncated = make_copy(JUNE, POSITIVE_SNAPSHOT)
    assert (
        audit_value(truncated | {"bundle_signature": full["bundle_signature"]}).verdict == "failed"
    )
    assert audit_value(truncated).verdict == "verified"
    (change,) = compare_documents(full, truncated).changes
    assert (change.kind, change.event.id) == ("lost", NOTE["event_id"])


def test_compare_lists_differing_members(cli, tmp_path):
    newer = SIGNER.seal(make_copy(JUNE, NEGATIVE_SNAPSHOT) | {"extra": 1})
    out = run_compare(cli, tmp_path, make_copy(MAY, POSITIVE_SNAPSHOT), newer).out
    assert f'{VERDICT_POINTER}: "holds" -> "fails"' in out
    assert "/extra: nothing -> 1" in out
    assert POSITIVE_SNAPSHOT["event_id"] in out
    assert NEGATIVE_SNAPSHOT["event_id"] in out
    json_output = run_compare(
        cli, tmp_path, make_copy(MAY, POSITIVE_SNAPSHOT), newer, "--format", "json"
    ).json
    assert json_output["changes"][0]["differences"] == [
        {"pointer": VERDICT_POINTER, "older": "holds", "newer": "fails"}
    ]
    assert {"pointer": "/extra", "newer": 1} in json_output["differences"]


def test_compare_stops_conflict_within_one_copy(cli, tmp_path):
    outcome = run_compare(
        cli,
        tmp_path,
        make_copy(MAY, POSITIVE_SNAPSHOT),
        make_copy(JUNE, POSITIVE_SNAPSHOT, NEGATIVE_SNAPSHOT),
    )
    assert outcome.status == 1
    assert "event.conflict" in outcome.out
    assert "--proof" in outcome.err


@pytest.mark.parametrize("index", [0, 1])
def test_compare_verifies_both_copies_first(cli, tmp_path, index):
    pair = [make_copy(MAY, POSITIVE_SNAPSHOT), make_copy(JUNE, POSITIVE_SNAPSHOT)]
    pair[index] = edit_member(pair[index], f"/events/1{VERDICT_POINTER}", "forged")
    result = compare_documents(*pair)
    assert (result.outcome, result.changes, result.proof) == ("failed", [], None)
    outcome = run_compare(cli, tmp_path, *pair)
    assert outcome.status == 1
    assert "event.hash-mismatch" in outcome.out
    assert is_schema_valid_reference(
        "comparison", run_compare(cli, tmp_path, *pair, "--format", "json").json
    )


def test_compare_trusts_only_given_keys():
    assert (
        compare(make_copy(MAY, POSITIVE_SNAPSHOT), make_copy(JUNE, POSITIVE_SNAPSHOT)).outcome
        == "failed"
    )


def test_compare_lists_metadata_of_renumbered_version(cli, tmp_path):
    pair = make_copy(MAY), make_copy(JUNE, record=RELICENSED_RECORD)
    result = compare_documents(*pair)
    assert result.outcome == "renumbered"
    assert get_pointers(result) == ["/canonical_record/metadata/license"]
    assert run_compare(cli, tmp_path, *pair).status == 1


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ((make_copy(MAY), make_copy(JUNE, record=OTHER_RECORD)), "different records"),
        ((make_copy(MAY), make_copy(JUNE, record=OTHER_RECORD)["state"]), "different records"),
        (
            (make_copy(MAY)["state"], make_copy(MAY)["state"]),
            "two bundles, or a bundle and a state",
        ),
        ((make_copy(MAY), RECORD), "two bundles, or a bundle and a state"),
    ],
    ids=["two papers", "another paper's state", "two states", "a record"],
)
def test_compare_rejects_incomparable_documents(cli, tmp_path, pair, cause):
    with pytest.raises(UsageError, match=cause):
        compare_documents(*pair)
    outcome = run_compare(cli, tmp_path, *pair)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


ENCODERS = {
    "pretty-printed with CRLF": lambda value: (
        json.dumps(value, indent=2).replace("\n", "\r\n").encode()
    ),
    "UTF-16": lambda value: json.dumps(value).encode("utf-16"),
    "with a BOM": lambda value: json.dumps(value).encode("utf-8-sig"),
    "compressed": lambda value: gzip.compress(to_bytes(value)),
}


@pytest.mark.parametrize("encode", ENCODERS.values(), ids=ENCODERS)
def test_compare_ignores_file_encoding(cli, tmp_path, encode):
    bundle = make_copy(MAY, POSITIVE_SNAPSHOT)
    assert "IDENTICAL" in run_compare(cli, tmp_path, bundle, encode(bundle)).out
    assert cli("replay", tmp_path / "b.json", *TEST_KEY_ARGUMENTS).json == bundle["state"]


def test_compare_writes_json_file_and_prints_text(cli, tmp_path):
    pair = make_copy(MAY, POSITIVE_SNAPSHOT), make_copy(JUNE, LATER_SNAPSHOT)
    outcome = run_compare(cli, tmp_path, *pair, "--format", "json", "-o", tmp_path / "out.json")
    assert outcome.out == run_compare(cli, tmp_path, *pair).out
    json_output = json.loads((tmp_path / "out.json").read_bytes())
    assert json_output["changes"] == compare_documents(*pair).to_dict()["changes"]
    assert run_compare(cli, tmp_path, *pair, "-o", tmp_path / "out.txt").out == ""
    assert (tmp_path / "out.txt").read_text() == outcome.out


def test_comparison_schema_allows_new_members_only(cli, tmp_path):
    json_output = run_compare(
        cli,
        tmp_path,
        make_copy(MAY, POSITIVE_SNAPSHOT),
        make_copy(JUNE, LATER_SNAPSHOT),
        "--format",
        "json",
    ).json
    for pointer in ("/new", "/older/new", "/changes/0/new"):
        assert is_schema_valid_reference("comparison", edit_member(json_output, pointer, 1))
    for pointer in ("/outcome", "/compared", "/older/verdict", "/changes/0/change"):
        assert not is_schema_valid_reference(
            "comparison", edit_member(json_output, pointer, "other")
        )


def test_compare_usage_error_overwrites_no_file(cli, tmp_path):
    pair, first_path, second_path = (
        (make_copy(MAY, POSITIVE_SNAPSHOT), make_copy(JUNE, NEGATIVE_SNAPSHOT)),
        tmp_path / "a.json",
        tmp_path / "b.json",
    )
    for arguments in (["-o", first_path], ["--proof", second_path], ["--proof", "-"]):
        assert run_compare(cli, tmp_path, *pair, *arguments).status == 2
        assert (first_path.read_bytes(), second_path.read_bytes()) == tuple(map(to_bytes, pair))
    multi_document_path = write_document(tmp_path / "several.json", b"\n".join(map(to_bytes, pair)))
    for paths in (
        ("-", "-"),
        (first_path, tmp_path / "absent.json"),
        (first_path, tmp_path),
        (first_path, multi_document_path),
    ):
        assert cli("compare", *paths, *TEST_KEY_ARGUMENTS)[:2] == (2, "")


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_compare_escapes_document_text(cli, tmp_path, output_format):
    control_text = "\x1b[2J\u202e\n::error::##[error]"
    old, new = (
        SIGNER.event(RECORD, control_text, {control_text: text}, target=control_text)
        for text in (control_text, "b")
    )
    outcome = run_compare(
        cli, tmp_path, make_copy(MAY, old), make_copy(JUNE, new), "--format", output_format
    )
    assert outcome.status == 1
    assert not any(sequence in outcome.out for sequence in ("\x1b", "\u202e", "\n::", "##["))


@pytest.mark.parametrize(
    "document", [make_copy(MAY), make_copy(MAY)["state"]], ids=["bundle", "state"]
)
def test_compare_fails_copy_at_wrong_address(cli, tmp_path, document):
    valid_path = write_document(tmp_path / "a.json", make_copy(MAY))
    misaddressed_path = write_document(tmp_path / "pith" / f"{'A' * 26}.json", document)
    json_output = cli(
        "compare", valid_path, misaddressed_path, *TEST_KEY_ARGUMENTS, "--format", "json"
    )
    assert (json_output.status, json_output.json["outcome"]) == (1, "failed")
    assert [finding["code"] for finding in json_output.json["newer"]["findings"]] == [
        "corpus.wrong-address"
    ]


def test_compare_ignores_file_extension(cli, tmp_path):
    paths = (write_document(tmp_path / name, make_copy(MAY)) for name in ("a.zip", "b.jsonl"))
    assert "IDENTICAL" in cli("compare", *paths, *TEST_KEY_ARGUMENTS).out


def test_compare_pairs_added_event_with_equivocating_event():
    added = {
        change.event.id: change
        for change in compare_documents(
            make_copy(MAY, POSITIVE_SNAPSHOT),
            make_copy(JUNE, POSITIVE_SNAPSHOT, LATER_SNAPSHOT, NOTE),
        ).changes
    }
    assert added[NOTE["event_id"]].other is None
    change = added[LATER_SNAPSHOT["event_id"]]
    assert (change.kind, change.other.id) == ("added", POSITIVE_SNAPSHOT["event_id"])
    assert (VERDICT_POINTER, "holds", "reviewed") in change.differences
