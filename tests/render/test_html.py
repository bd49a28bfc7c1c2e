"""The verdict, findings and basis of the HTML reports."""

import re
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from tests.helpers.html_reports import (
    BUNDLE,
    CONFLICTING_CLAIM,
    CREATED_EVENT,
    FIRST_CLAIM,
    LATER_TIMESTAMP,
    LEDGER,
    SYNTHETIC,
    edit_and_sign_bundle,
    extract_text,
    get_headline,
    get_section,
    hash_file,
    make_bundle,
    make_snapshot,
)
from tests.helpers.report_formats import render_reports
from tests.helpers.support import (
    REAL_BUNDLE,
    REMOVED,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    edit_member,
    write_document,
)
from verifier import audit
from verifier.common.findings import make_finding
from verifier.common.version import __version__
from verifier.core.keys import PITH_KEY
from verifier.core.policy import Policy
from verifier.core.report import Report
from verifier.documents.audit import audit_document, make_settings
from verifier.documents.proof import make_proof
from verifier.render.run import RunOptions
from verifier.testing import make_record, to_bytes

EQUIVOCATING_BUNDLE = make_bundle(FIRST_CLAIM, make_snapshot("Later.", created_at=LATER_TIMESTAMP))
VERDICT_CASES = {
    "bundle": (BUNDLE, (), "Verified", "ok", "or that this is the latest copy"),
    "altered": (
        edit_member(BUNDLE, "/built_at", LATER_TIMESTAMP),
        (),
        "Failed",
        "failed",
        "Do not rely",
    ),
    "not JSON": (b"<html>", (), "Failed", "failed", "The text is not JSON"),
    "strict": (
        make_bundle(FIRST_CLAIM, CONFLICTING_CLAIM),
        ("--strict",),
        "Stopped (verified)",
        "failed",
        "not pass",
    ),
    "warned": (
        EQUIVOCATING_BUNDLE,
        (),
        "Verified",
        "ok",
        "1 warning: event.equivocation",
    ),
    "record": (CREATED_EVENT["payload"], (), "Verified", "ok", "outside the record"),
    "state": (BUNDLE["state"], (), "Stopped (unsigned)", "failed", "Anyone can make"),
    "allowed": (BUNDLE["state"], ("--allow-unsigned", "state"), "Unsigned", "partial", "allows it"),
    "proof": (
        make_proof(FIRST_CLAIM, CONFLICTING_CLAIM),
        (),
        "Stopped (verified)",
        "failed",
        "no third event",
    ),
    "invalid proof": (make_proof(FIRST_CLAIM, FIRST_CLAIM), (), "Failed", "failed", "Do not rely"),
    "ledger": (LEDGER, (), "Stopped (unsigned)", "failed", "No source was consulted"),
    "truncated ledger": (LEDGER[:900], (), "Failed", "failed", "Do not rely"),
}


@pytest.mark.parametrize("case", VERDICT_CASES)
def test_document_page_starts_with_verdict_and_caveat(render_page, case):
    document, options, headline, status_class, phrase = VERDICT_CASES[case]
    page = render_page(document, *options)
    assert f'<main>\n<section id="verdict" class="{status_class}">' in page
    assert get_headline(page) == headline
    verdict_section = extract_text(get_section(page, "verdict"))
    assert re.search("What this means .+ What it does not mean That ", verdict_section)
    assert phrase in verdict_section


COMMAND_CASES = {
    "document": ("verify", ["may/a.json"], "may/a.json"),
    "corpus": ("verify", ["may", "june"], "[mj]*/*.json"),
    "copies": ("compare", ["may/b.json", "june/b.json"], "*/b.json"),
    "directories": ("compare", ["may", "june"], "[mj]*/*.json"),
    "citations": ("citations", ["ledger.txt"], "ledger.txt"),
}


@pytest.mark.parametrize("case", COMMAND_CASES)
def test_page_states_basis_and_is_deterministic(cli, case):
    command, inputs, pattern = COMMAND_CASES[case]
    keys = () if command == "citations" else TEST_KEY_ARGUMENTS
    arguments = (command, *(SYNTHETIC / name for name in inputs), *keys, "--format", "html")
    page = cli(*arguments).out
    assert page == cli(*arguments).out
    basis = extract_text(get_section(page, "basis"))
    assert f"pith-verify {__version__}" in basis
    assert re.search("Policy .*pass.* Trusted keys", basis)
    assert (SIGNER.key.fingerprint if keys else "None was used") in basis
    digests = {hash_file(path) for path in SYNTHETIC.glob(pattern)}
    assert digests
    assert digests <= set(re.findall("[0-9a-f]{64}", page))


def test_basis_states_every_policy_option(render_page):
    options = "--strict --fail-on key. --allow-unsigned state --kind bundle --cross-check"
    basis = extract_text(
        get_section(render_page(BUNDLE, *options.split(), "--expect", "2501.99999"), "basis")
    )
    for phrase in ("Strict", "document: key.", "unsigned: state", "pass: bundle", "reference"):
        assert phrase in basis
    assert "2501.99999" in basis


def test_verdict_announces_custom_key(cli, render_page):
    real = cli("verify", REAL_BUNDLE, "--format", "html").out
    assert PITH_KEY.raw.hex() in get_section(real, "basis")
    assert "trusted a key that is not" not in real
    assert "trusted a key that is not" in get_section(render_page(BUNDLE), "verdict")


def test_document_page_shows_archive_member(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.md", "Not a document")
        archive.writestr("b.json", to_bytes(make_bundle(FIRST_CLAIM, CONFLICTING_CLAIM)))
    page = cli(
        "verify", tmp_path / "a.zip", *TEST_KEY_ARGUMENTS, "--list-skipped", "--format", "html"
    ).out
    assert "<mark>fails</mark>" in page
    assert "notes.md" in get_section(page, "skipped")


def test_corpus_page_counts_codes_and_samples_failures(cli, tmp_path):
    write_document(tmp_path / "good.json", SIGNER.bundle(make_record("2501.00001")))
    write_document(tmp_path / "warned.json", EQUIVOCATING_BUNDLE)
    for index in range(40):
        write_document(tmp_path / f"invalid{index:02}.json", b"<html>")
    last = write_document(tmp_path / "z.json", edit_member(BUNDLE, "/built_at", LATER_TIMESTAMP))
    page = cli("verify", tmp_path, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert "41 of 43 documents did not pass" in get_section(page, "verdict")
    counts = re.findall(
        r"(\d+) (\w+\.\S+) (?:error|warning)", extract_text(get_section(page, "codes"))
    )
    assert counts == [
        ("40", "input.not-json"),
        ("1", "bundle.hash-mismatch"),
        ("1", "event.equivocation"),
    ]
    stopped = get_section(page, "stopped")
    assert "26 of 41" in stopped
    assert "z.json" in stopped
    assert "invalid39" not in stopped
    assert "invalid39" in get_section(page, "inputs")
    assert f"{hash_file(last)}  failed (bundle.hash-mismatch)  {last}\n" in page
    assert "warned.json" in get_section(page, "warned")


def test_corpus_page_marks_unsigned_documents(cli):
    inputs = SYNTHETIC / "may", SYNTHETIC / "ledger.txt", "--allow-unsigned", "citations"
    verdict_section = get_section(
        cli("verify", *inputs, *TEST_KEY_ARGUMENTS, "--format", "html").out, "verdict"
    )
    assert 'class="partial"' in verdict_section
    assert "1 only because the policy allows unsigned" in verdict_section


def test_corpus_page_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("verifier.common.scratch._MAX_MEMORY_BYTES", 65_536)
    findings = (make_finding("input.not-json", "this is not JSON"),)

    def measure_peak_memory(count):
        reports = (
            Report(f"{index:0200}.json", f"{index:064}", findings=findings)
            for index in range(count)
        )
        with open(tmp_path / "report.html", "w", encoding="utf-8") as out:
            tracemalloc.start()
            try:
                render_reports("html", reports, out)
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    measure_peak_memory(2)  # Compiles the templates.
    assert measure_peak_memory(5_000) < 1.2 * measure_peak_memory(1_500)
    assert (tmp_path / "report.html").read_text("utf-8").count("(input.not-json)") == 1_500


def test_template_engine_is_imported_only_for_html():
    script = (
        "import sys; from verifier.cli import main\n"
        "for name in ('text', 'json', 'html'):\n"
        "    main(['verify', sys.argv[1], '--format', name])\n"
        "    print('jinja2' in sys.modules, file=sys.stderr)"
    )
    process = subprocess.run([sys.executable, "-c", script, REAL_BUNDLE], capture_output=True)
    assert process.stderr.split() == [b"False", b"False", b"True"]


@pytest.mark.parametrize("count", [1, 2], ids=["document", "corpus"])
def test_basis_states_globs_and_metadata(count):
    options = {"include": ["a/*"], "exclude": ["<b>"], "arxiv_metadata": "rows.jsonl"}
    run = RunOptions(Policy(), make_settings(SIGNER.key), **options)
    reports = [audit(to_bytes(BUNDLE), keys=SIGNER.key)] * count
    page = render_reports("html", reports, run=run).getvalue()
    for name in ("verdict", "basis"):
        assert re.search(
            r"matches a/\* was included.*matches <b> was excluded",
            extract_text(get_section(page, name)),
        )
    assert "rows.jsonl" in get_section(page, "basis")
    assert "matches" not in render_reports("html", reports).getvalue()


@pytest.mark.parametrize("count", [1, 2], ids=["document", "corpus"])
def test_verdict_mentions_skipped_files(cli, tmp_path, count):
    for index in range(count):
        write_document(tmp_path / f"{index}.json", BUNDLE)
    write_document(tmp_path / "notes.txt", b"Not a document")
    page = cli("verify", tmp_path, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert "1 file skipped" in get_section(page, "verdict")


WRONG_ADDRESS = f"pith/{'A' * 26}/bundle.json"
GENUINE_CASES = {
    "at a wrong address": (WRONG_ADDRESS, BUNDLE, (), True),
    "not the expected paper": ("a.json", BUNDLE, ("--expect", "2401.00001"), True),
    "signed, but inconsistent": (
        WRONG_ADDRESS,
        edit_and_sign_bundle("/state/event_count", 9),
        (),
        False,
    ),
    "altered": (WRONG_ADDRESS, edit_member(BUNDLE, "/built_at", LATER_TIMESTAMP), (), False),
}


@pytest.mark.parametrize("case", GENUINE_CASES)
def test_document_page_distinguishes_wrong_paper_from_altered_bundle(cli, tmp_path, case):
    name, document, options, is_genuine = GENUINE_CASES[case]
    page = cli(
        "verify",
        write_document(tmp_path / name, document),
        *TEST_KEY_ARGUMENTS,
        *options,
        "--format",
        "html",
    ).out
    assert get_headline(page) == "Failed"
    assert ("in part by" in page, "(as claimed)" in page) == (not is_genuine,) * 2


def test_advice_backticks_become_code_elements(cli, tmp_path, render_page):
    write_document(tmp_path / "a.json", make_bundle(FIRST_CLAIM))
    write_document(tmp_path / "b.json", make_bundle(CONFLICTING_CLAIM))
    corpus = cli("verify", tmp_path, *TEST_KEY_ARGUMENTS, "--format", "html").out
    assert "<code>pith-verify compare A B --proof FILE</code>" in corpus
    assert "`" not in corpus + render_page(edit_and_sign_bundle("/events/0", REMOVED))


@pytest.mark.parametrize("document", [BUNDLE, BUNDLE["state"]], ids=["bundle", "state"])
def test_findings_include_warnings_absent_from_replay(document):
    report = audit(to_bytes(document), keys=SIGNER.key)
    report = report.with_findings(
        make_finding("event.equivocation", "listed", "/state/equivocations"),
        *(make_finding("integrity.critical", f"critical {index}") for index in range(12)),
    )
    result = audit_document(to_bytes(document), "-", make_settings(SIGNER.key)).with_report(report)
    for count in (1, 2):
        page = render_reports("html", [result] * count).getvalue()
        assert all(
            phrase in page for phrase in ("/state/equivocations", "critical 0", "critical 11")
        )
        assert 'id="equivocations"' not in page
