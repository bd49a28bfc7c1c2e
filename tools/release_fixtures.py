"""`python -m tools.release_fixtures`: write tests/releases/VERSION, which later releases must open.

It has a store, the rows of its views, an evidence package, and the test key that signed it all.
Run it once per release, and never change the files of a published one.
"""

import gzip
import json
import sqlite3
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.signed_documents import make_valid_documents
from verifier import cli
from verifier.common.version import __version__
from verifier.testing import Signer, make_record, snapshot_payload, to_bytes

RELEASES_DIRECTORY = Path(__file__).resolve().parent.parent / "tests/releases"
UPDATED_PAPER, LOST_PAPER, CONFLICT_PAPER, MISSING_PAPER = (f"2501.0000{n}" for n in range(1, 5))
"""The loss and the conflict are acknowledged. The missing record is an open fault."""

_SIGNER = Signer()
_STORE_NAME, _PACKAGE_NAME = "audit.db", "evidence.zip"
_COMMON_COLUMNS = "pith_number, arxiv_id, version"
# The stable columns of docs/monitoring.md.
_COLUMNS_BY_VIEW = {
    "records": "title, built_at, first_seen, last_seen, copy_count, open_fault_count",
    "copies": "kind, sha256, built_at, source, first_seen, last_seen",
    "changes": "run, seen_at, title, kind, severity, message, built_at",
    "findings": "title, severity, description",
    "faults": "code, message, status, first_seen, acknowledged_at, reason",
}


def write_fixtures(output_directory: Path) -> None:
    """Write the fixtures of this version to the absolute path `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "key.pub").write_text(f"{_SIGNER.key.raw.hex()}\n")
    with TemporaryDirectory() as directory, chdir(directory):
        _record_runs()
        _run_command(0, "store", "export", _STORE_NAME, "-o", _PACKAGE_NAME)
        Path(_PACKAGE_NAME).copy_into(output_directory)
        with closing(sqlite3.connect(_STORE_NAME)) as connection:
            queries = [
                f"SELECT {_COMMON_COLUMNS}, {columns} FROM {view}"
                for view, columns in _COLUMNS_BY_VIEW.items()
            ]
            rows = {query: connection.execute(query).fetchall() for query in queries}
        (output_directory / "views.json").write_text(json.dumps(rows, indent=1) + "\n")
        content = gzip.compress(Path(_STORE_NAME).read_bytes(), mtime=0)
        (output_directory / f"{_STORE_NAME}.gz").write_bytes(content)


def _record_runs() -> None:
    """Audit two states of the directory `mirror`, in which the papers have their faults."""
    Path("mirror").mkdir()
    documents = make_valid_documents(_SIGNER)
    for kind in ("record", "integrity"):
        Path(f"mirror/{kind}.json").write_bytes(to_bytes(documents[kind]))
    for paper in (UPDATED_PAPER, LOST_PAPER, CONFLICT_PAPER, MISSING_PAPER):
        _write_bundle(paper, 1, verdict="a", has_correction=paper == LOST_PAPER)
    _run_command(0, "verify", "mirror", "--store", _STORE_NAME)
    _write_bundle(UPDATED_PAPER, 2, verdict="a", has_correction=True)
    _write_bundle(LOST_PAPER, 2, verdict="a")
    _write_bundle(CONFLICT_PAPER, 2, verdict="b")
    Path(f"mirror/{MISSING_PAPER}.json").unlink()
    _run_command(1, "verify", "mirror", "--store", _STORE_NAME)
    reason = "--reason=reported to Pith"
    _run_command(0, "store", "acknowledge", _STORE_NAME, LOST_PAPER, CONFLICT_PAPER, reason)


def _write_bundle(paper: str, day: int, *, verdict: str, has_correction: bool = False) -> None:
    record = make_record(paper)
    snapshot = _SIGNER.snapshot(record, snapshot_payload(record, verdict=verdict))
    events = [_SIGNER.record_created(record), snapshot]
    if has_correction:
        events.append(_SIGNER.event(record, "correction", {"text": "caf\xe9"}))
    bundle = _SIGNER.bundle(record, events, built_at=f"2026-09-{day:02}T12:00:00Z")
    Path(f"mirror/{paper}.json").write_bytes(to_bytes(bundle))


def _run_command(expected_status: int, *arguments: str) -> None:
    status = cli.main([*arguments, f"--key={_SIGNER.key.raw.hex()}"])
    if status != expected_status:
        raise SystemExit(f"{' '.join(arguments)} exited with {status}, not {expected_status}")


if __name__ == "__main__":
    write_fixtures(RELEASES_DIRECTORY / __version__)
