"""The digest, the JSON output and `fetch_bundles`."""

import asyncio

import pytest

from tests.helpers.histories import make_build, make_finding
from tests.helpers.mirror_server import reply, route
from tests.helpers.mirrors import (
    CONFLICTING,
    FORGED,
    FULL,
    JSON_OPTIONS,
    NEW,
    NUMBER,
    OLD,
    REPLACED,
    SUFFIX,
    VALID,
    build_bundle,
    list_statuses,
    make_bundles,
    make_oai_record,
)
from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS, write_document
from verifier import UsageError
from verifier.core.schema import is_schema_valid
from verifier.mirror.fetch import fetch_bundles
from verifier.testing import to_bytes

NOT_FOUND, FORBIDDEN = reply(status=404), reply(status=403)
CASES = {
    # name: stored copy, responses, expected status, expected exit status
    "new": (None, [VALID], "new", 0),
    "unchanged": (VALID, [VALID], "unchanged", 0),
    "rebuilt": (VALID, [NEW], "rebuilt", 0),
    "changed": (VALID, [REPLACED], "changed", 0),
    "not found": (None, [NOT_FOUND], "not-found", 2),
    "missing": (VALID, [NOT_FOUND], "missing", 1),
    "failed download": (VALID, [FORBIDDEN], "failed", 2),
    "one failed download": (VALID, [VALID, NOT_FOUND], "failed", 2),
    "rejected": (VALID, [FORGED], "failed", 1),
    "conflict and 404": (VALID, [CONFLICTING, NOT_FOUND], "conflict", 1),
    "lost": (FULL, [NEW], "lost", 1),
    "rollback": (REPLACED, [OLD], "rollback", 1),
}


@pytest.mark.parametrize("case", CASES)
def test_json_has_status_and_matches_schema(serve, fetch, bundle_path, case):
    stored, responses, expected_status, exit_status = CASES[case]
    if stored:
        write_document(bundle_path, stored)
    result = fetch(*map(serve, responses), options=JSON_OPTIONS)
    assert (result.status, list_statuses(result)) == (exit_status, [expected_status])
    assert (result.json["passed"], result.json["summary"][expected_status]) == (not exit_status, 1)
    assert is_schema_valid("fetch", result.json)


def test_digest_lists_changes_and_counts_the_rest(serve, fetch):
    bundles = make_bundles(*(f"2501.{index:05}" for index in range(12)))
    steps = bundles | {SUFFIX: VALID}
    server, numbers = serve(route(steps)), list(steps)
    assert "new: 3 more" in fetch(server, numbers=numbers).out
    steps[SUFFIX] = REPLACED
    heading, update, _, summary = fetch(server, numbers=numbers).out.splitlines()
    title = "A Synthetic Paper for Testing Verifiers"
    assert heading == f'changed: arXiv:2501.99999v1 "{title}" ({NUMBER})'
    assert update.startswith("  the snapshot was replaced")
    assert summary.startswith("1 changed, 12 unchanged;")


@pytest.mark.parametrize("response", [NOT_FOUND, FORBIDDEN], ids=["not found", "failed request"])
@pytest.mark.parametrize(
    ("options", "expected_status"), [((), 1), (["--warn-on=corpus.rollback"], 2)]
)
def test_rollback_overrides_an_unchecked_paper(
    serve, fetch, bundle_path, response, options, expected_status
):
    write_document(bundle_path, REPLACED)
    server = serve(route({SUFFIX: OLD, "A" * 26: response}))
    result = fetch(server, numbers=["A" * 26, NUMBER], options=(*TEST_KEY_ARGUMENTS, *options))
    assert (result.status, "corpus.rollback" in result.out) == (expected_status, True)


def test_summary_has_conflict_beside_not_found(serve, fetch, bundle_path):
    write_document(bundle_path, VALID)
    result = fetch(serve(route({SUFFIX: CONFLICTING})), numbers=["A" * 26, NUMBER])
    assert result.out.startswith("conflict: ")
    assert "1 in conflict, 1 not found;" in result.out


@pytest.mark.parametrize(
    ("stored", "response", "option", "expected_status"),
    [
        (None, NOT_FOUND, "--warn-on=corpus.missing-paper", 0),
        (VALID, NOT_FOUND, "--warn-on=corpus.missing-paper", 1),
        (VALID, NOT_FOUND, "--warn-on=corpus.missing-record", 0),
        (None, FORBIDDEN, "--warn-on=corpus", 2),
        (None, FORGED, "--warn-on=key", 1),
        (VALID, REPLACED, "--fail-on=corpus.changed", 1),
        (VALID, NEW, "--fail-on=corpus.changed", 0),
    ],
    ids=["paper", "other code", "record", "error", "forged", "changed", "rebuilt"],
)
def test_policy_decides_exit_status(
    serve, fetch, bundle_path, stored, response, option, expected_status
):
    if stored:
        write_document(bundle_path, stored)
    assert fetch(serve(response), options=(*TEST_KEY_ARGUMENTS, option)).status == expected_status


@pytest.mark.parametrize(
    ("stored", "response", "use_store", "expected"),
    [
        (None, NOT_FOUND, False, "--warn-on corpus.missing-paper "),
        (REPLACED, OLD, False, "`--warn-on corpus.rollback`"),
        (REPLACED, OLD, True, "audit.db PAPER --reason TEXT`"),
        (VALID, FORGED, False, None),
    ],
    ids=["paper", "fault", "fault with a store", "forged"],
)
def test_digest_states_how_to_accept_a_stop(
    serve, fetch, bundle_path, tmp_path, stored, response, use_store, expected
):
    if stored:
        write_document(bundle_path, stored)
    options = (*TEST_KEY_ARGUMENTS, *[f"--store={tmp_path / 'audit.db'}"] * use_store)
    lines = fetch(serve(response), options=options).out.splitlines()
    hints = [line for line in lines if line.startswith("hint: ")]
    assert [expected in hint for hint in hints] == [True] * bool(expected)


def test_digest_names_papers_with_a_warning(serve, fetch):
    bundle = to_bytes(make_build(2, make_finding(1)))
    assert "integrity.critical for 1 record: arXiv:2501.99999v1\n" in fetch(serve(bundle)).out


def test_fetch_bundles_runs_inside_event_loop(serve, output_directory, bundle_path):
    options = {"mirrors": serve(VALID).url, "arxiv_oai_url": serve(make_oai_record()).url}

    async def call_fetch_bundles():
        return fetch_bundles("2501.99999", output_directory, keys=SIGNER.key, **options)

    run = asyncio.run(call_fetch_bundles())
    (result,) = run.results
    assert (run.passed, result.status, result.pith_number) == (True, "new", NUMBER)
    assert result.path == str(bundle_path)
    assert not fetch_bundles([NUMBER], output_directory, **options)
    with pytest.raises(UsageError, match="connections"):
        fetch_bundles([NUMBER], output_directory, connections=0, **options)


def test_stopped_paper_is_not_listed_as_unchanged(serve, fetch):
    server = serve(build_bundle(2, SIGNER.event(RECORD, "unknown_type", {})))
    outputs = [fetch(server, options=(*TEST_KEY_ARGUMENTS, "--fail-on=event")).out for _ in "12"]
    assert [output.partition(":")[0] for output in outputs] == ["new", "failed"]
    assert all(output.endswith("FAILED: 1 did not pass\n") for output in outputs)
