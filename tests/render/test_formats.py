"""Properties of every `verify` format, checked by parsing the output as its consumer does."""

import json
import os
import re
import tracemalloc

import pytest

from tests.helpers.report_formats import (
    ALTERED_BUNDLE,
    CONFLICTING_EVENTS,
    EQUIVOCATING_BUNDLE,
    VALID_BUNDLE,
    build_document_tar,
    build_json_lines,
    get_sarif_location,
    make_report,
    parse_annotations,
    parse_failed_names,
    parse_junit_cases,
    parse_markdown,
    parse_sarif_results,
    render_reports,
)
from tests.helpers.support import RECORD, SIGNER
from verifier.documents.proof import make_proof
from verifier.testing import make_paper, make_record, snapshot_payload, to_bytes

FORMATS = ("text", "json", "jsonl", "github", "sarif", "junit")

HOSTILE_TEXTS = {
    "escape codes": "\x1b[2J\x9b31m\x07\x7f",
    "workflow commands": "\n::error::x\r::stop-commands::y\u2028::add-mask::z",
    "encoded workflow commands": "%0A::error::x,title=y%25",
    "bracket commands": "##[error]x ###[group]y ##vso[task.complete]",
    "bidirectional controls": "\u202egpj.\u2066\u200b",
    "html": "\"'><img src=x onerror=y>&amp;]]><!--",
    "markdown": "` | [a](b) ![c](d) **e** \\[f](g) www.example.com {0} \\",
    "not XML": "\x01\x0b\ufffe\uffff",
    "attachment": "[[[ATTACHMENT|secret]]",
}


@pytest.mark.parametrize("name", FORMATS)
class TestEveryFormat:
    @pytest.mark.parametrize("order", [("bad", "good"), ("good", "bad")], ids=" ".join)
    def test_failed_document_fails_run(self, run_verify, name, order):
        outcome = run_verify(name, *order, files={"good": VALID_BUNDLE, "bad": ALTERED_BUNDLE})
        assert (outcome.status, parse_failed_names(name, outcome.out)) == (1, ["bad"])

    def test_warnings_do_not_fail_run(self, run_verify, name):
        outcome = run_verify(
            name,
            ".",
            files={"good.json": VALID_BUNDLE, "warned.json": EQUIVOCATING_BUNDLE},
        )
        assert (outcome.status, parse_failed_names(name, outcome.out)) == (0, [])
        assert "event.equivocation" in outcome.out.split('"results"')[-1]

    @pytest.mark.parametrize(
        ("document", "options"),
        [
            pytest.param(make_record("2501.00001"), [], id="unsigned"),
            pytest.param(
                make_record("2501.00001"),
                ["--allow-unsigned", "record", "--kind", "bundle"],
                id="kind",
            ),
            pytest.param(EQUIVOCATING_BUNDLE, ["--strict"], id="strict"),
            pytest.param(EQUIVOCATING_BUNDLE, ["--fail-on", "event.equivocation"], id="fail-on"),
            pytest.param(make_proof(*CONFLICTING_EVENTS), [], id="proof"),
        ],
    )
    def test_policy_stop_is_reported_as_failure(self, run_verify, name, document, options):
        files = {"good": SIGNER.bundle(make_record("2501.00002")), "stopped": document}
        outcome = run_verify(name, *files, *options, files=files)
        assert (outcome.status, parse_failed_names(name, outcome.out)) == (1, ["stopped"])

    def test_missing_path_gives_complete_report_and_status_2(self, run_verify, name):
        outcome = run_verify(name, "good", "missing", files={"good": VALID_BUNDLE})
        assert (outcome.status, parse_failed_names(name, outcome.out)) == (2, ["missing"])

    def test_report_file_equals_stdout(self, run_verify, tmp_path, name):
        files = {"in/good.json": VALID_BUNDLE, "in/bad.json": ALTERED_BUNDLE, "in/é.json": RECORD}
        printed = run_verify(name, "in", files=files)
        assert run_verify("text", "in", "--report", f"{name}=report").status == 1
        assert (tmp_path / "report").read_bytes() == printed.out.encode()

    def test_list_skipped_names_skipped_files(self, run_verify, name):
        files = {"good.json": VALID_BUNDLE, "notes.txt": b"hello"}
        is_named_by_default = name in ("text", "github", "html")
        assert ("notes.txt" in run_verify(name, ".", files=files).out) == is_named_by_default
        listed = run_verify(name, ".", "--list-skipped")
        assert listed.status == 0
        assert "notes.txt" in listed.out

    @pytest.mark.parametrize("text", HOSTILE_TEXTS.values(), ids=HOSTILE_TEXTS)
    def test_hostile_text_is_escaped(self, run_verify, tmp_path, monkeypatch, name, text):
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
        paper = make_paper(title=f"in-title{text}")
        record = make_record(paper=paper)
        snapshot = SIGNER.snapshot(record, snapshot_payload(record, paper))
        relabeled_signature = VALID_BUNDLE["bundle_signature"] | {"key_id": f"in-key-id{text}"}
        member = to_bytes(f"in-key{text}")
        files = {
            "in/title.json": SIGNER.bundle(record, [SIGNER.record_created(record), snapshot]),
            "in/key.json": VALID_BUNDLE | {"bundle_signature": relabeled_signature},
            "in/twice.json": b"{%s:1,%s:2}" % (member, member),
            f"in/{text}in-name.json": ALTERED_BUNDLE,
            f"in/{text}.txt": b"skipped",
            "all.tar": build_document_tar((f"{text}in-member.json", ALTERED_BUNDLE)),
        }
        corpus_outcome = run_verify(name, "in", "all.tar", "--list-skipped", files=files)
        assert corpus_outcome.status == 1
        assert all(marker in corpus_outcome.out for marker in ("in-key-id", "in-name", "in-member"))
        assert len(parse_failed_names(name, corpus_outcome.out)) == 4
        single_outcome = run_verify(name, "in/title.json")
        assert single_outcome.status == 0
        assert ("in-title" in single_outcome.out) == (name not in ("sarif", "junit"))

        for output in (
            corpus_outcome.out,
            single_outcome.out,
            summary.read_text() if name == "github" else "",
        ):
            assert output.replace("\n", "").isprintable()
            assert not re.search(r"##\w*\[", output)
        commands = parse_annotations(corpus_outcome.out + single_outcome.out)
        assert len(commands) == (4 if name == "github" else 0)
        for level, properties, message in commands:
            assert (level, list(properties)) == ("error", ["file", "line", "title"])
            assert not parse_annotations(message)
        if name == "github":
            kinds = {token.type.split("_")[0] for token in parse_markdown(summary)}
            tables = {"table", "thead", "tbody", "tr", "th", "td"}
            assert kinds <= {"heading", "paragraph", "inline", "text", "code"} | tables
            spans = [
                token.content for token in parse_markdown(summary) if token.type == "code_inline"
            ]
            assert sum(span.endswith(("in-name.json", "in-member.json")) for span in spans) == 2
        if name == "junit":
            assert "[[ATTACHMENT|" not in corpus_outcome.out
            tags = {
                child.tag for case in parse_junit_cases(corpus_outcome.out) for child in case.iter()
            }
            assert tags <= {"testcase", "failure", "skipped", "system-out"}
        if name == "sarif":
            for result in parse_sarif_results(corpus_outcome.out):
                assert re.fullmatch(r"[\w./%~-]+", get_sarif_location(result)[0], re.ASCII)
                unbraced = re.sub(r"\{\{|\}\}", "", result["message"]["text"])
                assert unbraced.isprintable()
                assert not re.search(r"\]\(|[<{}]", unbraced)

    def test_non_utf8_file_name_is_reported(self, run_verify, name):
        outcome = run_verify(
            name, ".", files={os.fsdecode(b"\xff.json"): ALTERED_BUNDLE, "good.json": VALID_BUNDLE}
        )
        assert (outcome.status, len(parse_failed_names(name, outcome.out))) == (1, 1)

    def test_memory_is_bounded(self, monkeypatch, name):
        monkeypatch.setattr("verifier.common.scratch._MAX_MEMORY_BYTES", 65_536)

        def measure_peak_memory(count):
            kinds = (["bundle.hash-mismatch", "key.rotated"], ["key.rotated"])
            reports = (
                make_report(f"{index}.json", *kinds[index % 2], message="x" * 2000)
                for index in range(count)
            )
            with open(os.devnull, "w") as out:
                tracemalloc.start()
                try:
                    render_reports(name, reports, out)
                    return tracemalloc.get_traced_memory()[1]
                finally:
                    tracemalloc.stop()

        assert measure_peak_memory(200) + 50_000 > measure_peak_memory(600)


def test_jsonl_has_same_content_as_json(run_verify):
    files = {
        "good.json": VALID_BUNDLE,
        "rows.jsonl": build_json_lines(ALTERED_BUNDLE, RECORD),
        "notes.txt": b"",
    }
    report = run_verify("json", ".", "--list-skipped", files=files).json
    *documents, last = map(json.loads, run_verify("jsonl", ".", "--list-skipped").out.splitlines())
    assert last | {"documents": documents} == report
