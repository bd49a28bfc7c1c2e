"""The digest, `store log`, `acknowledge`, `export` and `check`, and `Store`."""

import csv
import io
import zipfile

import bagit
import pytest

from tests.helpers.histories import (
    KEY_ARGUMENTS,
    TRUSTED_KEYS,
    make_build,
    make_finding,
    make_snapshot,
)
from tests.helpers.stores import PAPER, MonitoredDirectory, make_other_bundle
from tests.helpers.support import RECORD, SIGNER
from tools.signed_documents import make_valid_documents
from verifier.core.number import pith_number
from verifier.store.api import Store
from verifier.testing import make_paper, make_record, snapshot_payload, to_bytes

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:bagit")

BUILDS = [
    make_build(4, make_snapshot("a")),
    make_build(5, make_snapshot("b", 2), make_finding(1), make_finding(2, "advisory")),
]


@pytest.fixture
def changed(monitor):
    """Return `monitor` after two runs; `digest` is the output of the second."""
    for day, build in enumerate(BUILDS, 1):
        monitor.write(make_other_bundle(1, day), "rebuilt.json")
        monitor.write(make_other_bundle(2), "unchanged.json")
        monitor.write(make_other_bundle(3, version=day), f"v{day}.json")
        monitor.write(build)
        monitor.digest = monitor.verify().out.partition("store: ")[2].splitlines()
    return monitor


def test_digest_lists_the_worst_first(changed):
    assert changed.digest[0] == "run 2: 1 new, 1 changed, 1 rebuilt, 2 unchanged"
    expected = ("critical", "advisory", "verdict changed", "version 2, after 1")
    assert all(text in line for text, line in zip(expected, changed.digest[1:], strict=True))


def test_digest_names_the_lost_statement_whatever_the_path_length(monitor):
    for build in (BUILDS[1], make_build(6, make_snapshot("c", 2), make_finding(1))):
        monitor.write(build, f"{'a' * 100}.json")
        digest = monitor.verify("--format", "json").err.splitlines()
    assert digest[1].endswith("different content for the same time")
    assert "lost: a build lacks the advisory finding" in digest[2]


def test_digest_fits_a_screen(monitor):
    monitor.write(make_build(4, *map(make_finding, range(30))))
    digest = monitor.verify("--format", "json").err.splitlines()
    assert (len(digest), "and 18 more" in digest[-1]) == (14, True)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ((), 8),
        ((PAPER,), 4),
        ((pith_number(RECORD)[-26:-18].lower(), "2501.00003v2"), 5),
        ((PAPER, "--since", "2026-10-02"), 3),
        (("--since", "2026-10-02T11:00:00+02:00"), 0),
    ],
)
def test_log_selects_by_paper_and_time(arguments, count, changed):
    assert len(changed.run_action("log", *arguments, "--format=json").json["changes"]) == count


def test_log_keeps_document_text_as_text(monitor):
    paper = make_paper(title="=1+1 <script>\x1b[31m")
    record = make_record(paper=paper)
    snapshot = SIGNER.snapshot(record, snapshot_payload(record, paper))
    monitor.write(SIGNER.bundle(record, [SIGNER.record_created(record), snapshot]))
    monitor.write(make_build(4, make_finding(1, note="<script>\x1b[31m")), "finding.json")
    monitor.verify()
    outputs = {f: monitor.run_action("log", "--format", f).out for f in ("text", "csv", "html")}
    assert all("\\x1b" in output and "\x1b" not in output for output in outputs.values())
    assert "<script" not in outputs["html"]
    assert outputs["html"].count('class="timeline"') == 2
    rows = list(csv.DictReader(io.StringIO(outputs["csv"])))
    assert rows[-1]["title"].startswith("'=1+1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("log", "2501.00009"), "no record of 2501.00009"),
        (("log", "--since", "June"), "not a date"),
        (("log", "--as-of", "2026-10-01"), "takes no --as-of"),
        (("check", PAPER), "takes no PAPER"),
        (("acknowledge", PAPER), "--reason"),
        (("acknowledge", PAPER, "--reason", " "), "a reason"),
        (("acknowledge", PAPER, "--reason", "early"), "no fault is open"),
        (("export", PAPER), "needs -o"),
        (("export", "--as-of", "2026-09-30", "-o", "p.zip"), "nothing to export"),
    ],
)
def test_invalid_call_exits_2(arguments, message, monitor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monitor.write(BUILDS[0])
    monitor.verify()
    result = monitor.run_action(*arguments)
    assert (result.status, message in result.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.db", "mirror"]


def test_reading_never_creates_a_store(monitor):
    assert "no such file" in monitor.run_action("log").err
    assert not monitor.store.exists()


def export_package(monitor, *arguments):
    """Export and validate a package; return its path and the content of its JSON files."""
    path = monitor.root / "package.zip"
    assert monitor.run_action("export", *arguments, "-o", path).status == 0
    with zipfile.ZipFile(path) as archive:
        archive.extractall(monitor.root / "bag")
    bagit.Bag(str(monitor.root / "bag/pith-evidence")).validate()
    return path, {file.read_bytes() for file in (monitor.root / "bag").rglob("*.json")}


def test_package_is_a_valid_bag_and_passes_only_under_a_trusted_key(changed, cli):
    for kind in ("record", "integrity"):
        changed.write(make_valid_documents(SIGNER)[kind], f"{kind}.json")
    changed.verify()
    path, contents = export_package(changed, PAPER)
    assert (len(contents), set(map(to_bytes, BUILDS)) <= contents) == (4, True)
    assert "4 verified" in (result := cli("verify", path, *KEY_ARGUMENTS)).out
    assert (result.status, cli("verify", path).status) == (0, 1)
    assert cli("store", "export", changed.store, "-o", changed.root / "other.zip").status == 2


def test_package_as_of_a_date_omits_later_copies(changed):
    assert export_package(changed, PAPER, "--as-of", "2026-10-01")[1] == {to_bytes(BUILDS[0])}
    assert "critical" not in (changed.root / "bag/pith-evidence/data/report.html").read_text()


def test_package_of_another_auditor_reveals_and_proves_a_conflict(monitor, cli, tmp_path):
    other = MonitoredDirectory(cli, tmp_path / "other")
    for auditor, verdict in ((monitor, "a"), (other, "b")):
        auditor.write(make_build(4, make_snapshot(verdict)))
        assert not auditor.list_stops()
    assert monitor.list_stops(path=export_package(other)[0]) == {"corpus.equivocation"}
    result = cli("verify", export_package(monitor)[0], *KEY_ARGUMENTS, "--format", "json")
    entries = {(entry["kind"], entry["verdict"]) for entry in result.json["documents"]}
    assert (result.status, entries) == (1, {("bundle", "verified"), ("proof", "verified")})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE contents SET zstd = x'00' WHERE id = 1", "has another hash"),
        ("DELETE FROM stored_copies WHERE subject = 3", "no copy is stored"),
        ("DELETE FROM runs WHERE id = 1", "absent row of runs"),
        ("UPDATE stored_copies SET built_at = '2020'", "build time"),
        ("UPDATE stored_copies SET is_newest = NOT is_newest", "not the newest"),
        ("UPDATE subjects SET title = 'Other'", "title differs"),
        ("UPDATE subjects SET version = 9", "title differs"),
        ("DELETE FROM stored_findings", "findings differ"),
        ("DELETE FROM stored_changes", "the log lacks"),
        ("UPDATE cache SET crc32 = 0", "wrong cache entry"),
    ],
)
def test_check_finds_edited_tables(statement, message, changed):
    changed.query(statement)
    result = changed.run_action("check")
    assert (result.status, message in result.out) == (1, True)


def test_check_takes_no_key_from_the_store(changed, cli):
    assert changed.run_action("check").status == 0
    assert "is not verified" in cli("store", "check", changed.store).out


def test_check_finds_a_deleted_conflict(monitor):
    monitor.write(make_build(4, make_snapshot("a"), make_snapshot("b")))
    monitor.verify()
    monitor.query("DELETE FROM stored_faults")
    assert "conflict that is not recorded" in monitor.run_action("check").out


def test_damaged_cache_entry_stops_runs_until_reverify(changed):
    changed.query("UPDATE cache SET json = CAST(replace(json, 'Paper', 'Taper') AS BLOB)")
    assert "damaged" in changed.verify().err
    assert changed.verify("--reverify").status == changed.verify().status == 0


def test_python_interface_reads_the_views(changed):
    with Store(changed.store) as store:
        assert [row.copy_count for row in store.list_records()] == [2, 1, 1, 1, 2]
        assert len(store.list_numbers("2501.00003")) == 2
        assert {row.severity for row in store.list_findings(PAPER)} == {"critical", "advisory"}
        old, new = store.list_copies(PAPER)
        assert (old.last_seen[:10], new.last_seen[:10]) == ("2026-10-01", "2026-10-02")
        assert store.read_copy(old.sha256) == to_bytes(BUILDS[0])
        assert [run.new for run in store.list_runs()] == [4, 1]


def test_fetch_run_records_an_absence_until_the_record_returns(changed):
    suffix, download = pith_number(RECORD)[-26:], ("mirror", to_bytes(BUILDS[1]))
    with Store(changed.store) as store, store.open_fetch_run(TRUSTED_KEYS) as run:
        assert not run.record_absence("A" * 26)
        assert not run.record_absence(suffix)
        store.acknowledge_faults(PAPER, reason="withdrawn")
        assert run.record_absence(suffix)
        run.record([download], [("history", to_bytes(BUILDS[0]))])
        assert not run.record_absence(suffix)
        assert [row.last_seen[:10] for row in store.list_copies(PAPER)] == [
            "2026-10-01",
            "2026-10-03",
        ]


def test_fetch_run_shares_faults_and_acknowledgements_with_verify(changed):
    lossy_build = to_bytes(make_build(6, make_snapshot("b", 2), make_finding(1)))
    downloads = [("mirror", lossy_build), ("broken", b"{}")]
    with Store(changed.store) as store, store.open_fetch_run(TRUSTED_KEYS) as run:
        assert [finding.code for finding in run.record(downloads).faults] == ["corpus.lost-event"]
        store.acknowledge_faults(PAPER, reason="reported")
        assert run.record(downloads) == ([], 1, [])
        assert store.read_log(as_of="2026-10-03").faults[0].status == "open"
    changed.write(lossy_build)
    assert not changed.list_stops()
