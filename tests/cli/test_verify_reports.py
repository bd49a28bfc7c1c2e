"""The text and JSON reports of `verify`, and its policy options."""

import hashlib
import json
import re
from pathlib import Path

import jsonschema
import pytest
from referencing import Registry, Resource

from tests.helpers.cli_samples import (
    BUNDLE,
    BUNDLE_WITH_WARNING,
    REAL_BYTES,
    REAL_VALUE,
)
from tests.helpers.processes import run_command, start_in_terminal
from tests.helpers.support import (
    REAL_NUMBER,
    RECORD,
    REMOVED,
    ROOT,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    write_document,
)
from verifier import PITH_KEY, __version__
from verifier.testing import to_bytes
from verifier.testing.ledgers import Citation, make_ledger, write_ledger

pytestmark = pytest.mark.usefixtures("sample_directory")


def test_text_report_of_real_bundle(cli):
    assert cli("verify", "good.json") == (
        0,
        f"""\
File       good.json (bundle)
Paper      Trustworthy Efficient Communication for Distributed Learning using LQ-SGD Algorithm
           arXiv:2506.17974v1
Number     {REAL_NUMBER}
Signed by  Pith's key, 8d4b5ee74e4693bcd1df2446408b0d54 (pith-v1-2026-05)

  ok       schema      required members and versions
  ok       record      hash, number, source and aliases
  ok       receipt     signature on the record
  ok       events      hashes, ids, signatures and subjects of 2 events
  ok       state       hash, and agreement with the replay of the events
  ok       bundle      listed keys, and the signature on the whole

Not covered by a signature: /bundle_signature/signed_at
VERIFIED: a trusted key signed this bundle, and its parts agree.
""",
        "",
    )


@pytest.mark.parametrize(
    ("pointer", "layer", "heading", "declared_hash"),
    [
        (
            "/canonical_record/metadata/primary_cat",
            "record",
            "record.hash-mismatch at /canonical_sha256",
            REAL_VALUE["canonical_sha256"],
        ),
        (
            "/events/1/target",
            "events",
            "event.hash-mismatch at /events/1",
            REAL_VALUE["events"][1]["content_sha256"],
        ),
        (
            "/state/extra",
            "state",
            "state.hash-mismatch at /state/state_sha256",
            REAL_VALUE["state"]["state_sha256"],
        ),
        (
            "/extra",
            "bundle",
            "bundle.hash-mismatch at /bundle_signature/bundle_sha256",
            REAL_VALUE["bundle_signature"]["bundle_sha256"],
        ),
    ],
    ids=["record", "event", "state", "bundle"],
)
def test_text_report_shows_check_pointer_values_and_advice(
    cli, pointer, layer, heading, declared_hash
):
    status, out, _ = cli("verify", "-", stdin=to_bytes(edit_member(REAL_VALUE, pointer, "changed")))
    assert status == 1
    assert re.search(r"(?m)^  failed +(\w+)", out)[1] == layer
    first, _, expected, actual, advice = out[out.index("  error ") :].splitlines()[:5]
    assert first.startswith(f"  error {heading}")
    assert expected.split() == ["expected", declared_hash]
    assert re.fullmatch(" +actual +[0-9a-f]{64}", actual)
    assert declared_hash not in actual
    assert advice.startswith("    to do     Do not rely")
    assert f"{REAL_NUMBER} (as claimed)" in out
    assert out.endswith("FAILED: do not rely on this document.\n")
    assert len(out.splitlines()) <= 41


def test_text_report_groups_repeated_findings(cli):
    alias = {"alias_kind": "arxiv", "alias_value": "1111.11111", "created_at": BUNDLE["built_at"]}
    bundle = SIGNER.rebuild(BUNDLE | {"source_aliases": [alias] * 40})
    out = cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=to_bytes(bundle)).out
    assert out.count("record.alias-mismatch") == 1
    assert re.search(r"also at   /source_aliases/1/alias_value, .* and 29 more\n", out)


def test_text_report_of_many_documents_lists_failures_and_counts(cli):
    status, out, _ = cli("verify", "good.json", "bad.json", "-", stdin=b"")
    assert status == 1
    assert re.findall(r"(?m)^FAILED (.*)", out) == ["bad.json", "-"]
    assert "good.json" not in out
    assert re.findall(r"(?m)^ +1  (\S+) \(error\)", out) == ["bundle.hash-mismatch", "input.empty"]
    assert out.endswith("3 documents: 1 verified, 0 unsigned, 2 failed\nFAILED: 2 did not pass\n")


def test_text_report_truncates_warnings_but_not_failures(cli):
    lines = b"\n".join([to_bytes(BUNDLE_WITH_WARNING)] * 53 + [b"{}"] * 53)
    out = cli("verify", "-", *TEST_KEY_ARGUMENTS, stdin=lines).out
    assert (out.count("VERIFIED -:"), out.count("FAILED -:")) == (50, 53)
    assert "3 more passed with warnings" in out


def test_text_report_lists_all_possible_retractions(cli):
    cited = [Citation(f"Work {number}", notice=f"Retracted {number}") for number in range(5)]
    ledger = write_document(Path("ledger.txt"), write_ledger(make_ledger(cited)))
    assert cli("verify", ledger).out.count("Retracted") == 5
    arguments = ("verify", "-", ledger, *TEST_KEY_ARGUMENTS, "--allow-unsigned=citations")
    assert (
        cli(*arguments, stdin=b"\n".join([to_bytes(BUNDLE_WITH_WARNING)] * 51)).out.count(
            "Retracted"
        )
        == 5
    )


def build_report_validator():
    registry = Registry().with_resources(
        (path.name, Resource.from_contents(json.loads(path.read_bytes())))
        for path in (ROOT / "schemas").glob("*.json")
    )
    schema = json.loads((ROOT / "schemas/report.schema.json").read_bytes())
    return jsonschema.Draft202012Validator(schema, registry=registry)


@pytest.fixture
def mixed_arguments(tmp_path):
    """The arguments of a run with every verdict and several document kinds."""
    for name, document in {
        "warned.json": BUNDLE_WITH_WARNING,
        "state.json": BUNDLE["state"],
        "record.json": RECORD,
        "ledger.txt": write_ledger(make_ledger()),
        "lines.jsonl": b"{}\n[\n",
        "cut.json.gz": b"\x1f\x8b\x08",
        "notes.txt": b"no document",
    }.items():
        write_document(tmp_path / name, document)
    return (".", *TEST_KEY_ARGUMENTS, "--key", PITH_KEY.key_id, "--format", "json")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--strict --fail-on event,corpus --allow-unsigned record --kind bundle --list-skipped",
        "--cross-check --expect 2506.17974 missing.json",
    ],
)
def test_json_report_matches_schema(cli, mixed_arguments, options):
    report = cli("verify", *mixed_arguments, *options.split()).json
    validator = build_report_validator()
    validator.validate(report)
    assert len(report["documents"]) >= 9
    assert not validator.is_valid(edit_member(report, "/documents/0/verdict", "fine"))


def test_json_report_of_real_bundle(cli):
    report = cli("verify", "good.json", "--format", "json").json
    assert report["tool"] == {"name": "pith-verify", "version": __version__}
    assert report["trusted_keys"] == [
        {"key_id": "pith-v1-2026-05", "fingerprint": PITH_KEY.fingerprint}
    ]
    expected = {
        "input": "good.json",
        "sha256": hashlib.sha256(REAL_BYTES).hexdigest(),
        "kind": "bundle",
        "pith_number": REAL_NUMBER,
        "verdict": "verified",
        "passed": True,
        "signed_by": [PITH_KEY.fingerprint],
        "checks": dict.fromkeys(("schema", "record", "receipt", "events", "state", "bundle"), "ok"),
        "unauthenticated": ["/bundle_signature/signed_at"],
        "findings": [],
    }
    (entry,) = report["documents"]
    assert {name: entry[name] for name in expected} == expected
    counts = {"verified": 1, "unsigned": 0, "failed": 0, "skipped": 0, "equivocations": 0}
    assert report["summary"] == counts | {"missing": 0, "passed": True}


def test_json_report_is_independent_of_environment(mixed_arguments):
    first = run_command("verify", *mixed_arguments, PYTHONHASHSEED="1", TZ="UTC")
    second = run_command(
        "verify", *mixed_arguments, PYTHONHASHSEED="2", TZ="Asia/Tokyo", PYTHONIOENCODING="utf-16"
    )
    assert json.loads(first.stdout)["summary"]["failed"] == 4
    assert first.stdout == second.stdout


@pytest.mark.parametrize(
    ("variables", "is_colored"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)],
    ids=["terminal", "NO_COLOR", "empty NO_COLOR", "dumb terminal"],
)
def test_color_is_used_only_on_terminal(cli, variables, is_colored):
    arguments = ("verify", "good.json", "--report", "text=saved.txt")
    with start_in_terminal(*arguments, **variables) as terminal:
        output = terminal.read_until_exit().replace("\r\n", "\n")
    assert ("\x1b[1;32mVERIFIED\x1b[0m" in output) == ("\x1b" in output) == is_colored
    plain = re.sub("\x1b\\[[0-9;]*m", "", output)
    assert plain == Path("saved.txt").read_text() == cli("verify", "good.json").out


@pytest.mark.parametrize(
    ("document", "options", "verdict", "stopped_by"),
    [
        (BUNDLE, "--strict --fail-on bundle --kind record,bundle", "verified", None),
        (BUNDLE, "--kind record --kind state", "verified", "input.wrong-kind"),
        (BUNDLE_WITH_WARNING, "", "verified", None),
        (BUNDLE_WITH_WARNING, "--fail-on corpus", "verified", None),
        (BUNDLE_WITH_WARNING, "--strict", "verified", "bundle.timestamps-unchecked"),
        (
            BUNDLE_WITH_WARNING,
            "--fail-on corpus,bundle.time",
            "verified",
            "bundle.timestamps-unchecked",
        ),
        (RECORD, "", "unsigned", "input.unsigned"),
        (RECORD, "--allow-unsigned state", "unsigned", "input.unsigned"),
        (RECORD, "--allow-unsigned state,record", "unsigned", None),
        (RECORD, "--allow-unsigned record --kind bundle", "unsigned", "input.wrong-kind"),
        (
            edit_member(BUNDLE["state"], "/extra", 1),
            "--allow-unsigned state",
            "failed",
            "state.hash-mismatch",
        ),
        (
            edit_member(BUNDLE, "/bundle_signature", REMOVED),
            "--allow-unsigned state,record,integrity,manifest,citations",
            "failed",
            "bundle.unsigned",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_policy_changes_passed_but_not_verdict(cli, document, options, verdict, stopped_by):
    arguments = (
        "verify",
        write_document(Path("x.json"), document),
        *TEST_KEY_ARGUMENTS,
        *options.split(),
    )
    outcome = cli(*arguments, "--format", "json")
    (entry,) = outcome.json["documents"]
    assert (entry["verdict"], entry.get("stopped_by")) == (verdict, stopped_by and [stopped_by])
    assert entry["passed"] == outcome.json["summary"]["passed"] == (not stopped_by)
    text = cli(*arguments)
    assert text.status == outcome.status == bool(stopped_by)
    is_stopped = stopped_by and verdict != "failed"
    assert text.out.splitlines()[-1].startswith("STOPPED" if is_stopped else verdict.upper())
