"""Bundles and helpers for the tests of `fetch`."""

import gzip
from datetime import datetime
from email.utils import format_datetime

from tests.helpers.support import RECORD, SIGNER, TEST_KEY_ARGUMENTS
from verifier import pith_number
from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes

NUMBER = pith_number(RECORD)
SUFFIX = NUMBER[-26:]
PATH = f"/pith/{SUFFIX}/bundle.json"
LATER = "2026-08-01T00:00:00Z"
JSON_OPTIONS = (*TEST_KEY_ARGUMENTS, "--format", "json")
OK = b"HTTP/1.1 200 OK\r\n"


def build_bundle(day, *events, zone="Z"):
    events = [SIGNER.record_created(RECORD), *events]
    return to_bytes(SIGNER.bundle(RECORD, events, built_at=f"2026-09-{day:02}T12:00:00{zone}"))


SNAPSHOT = SIGNER.snapshot(RECORD)
REVISED = snapshot_payload(RECORD, builder_version="another")
EXTRA = SIGNER.event(RECORD, "challenge", {"text": "x"})
OLD, VALID, NEW = build_bundle(1, SNAPSHOT), build_bundle(2, SNAPSHOT), build_bundle(3, SNAPSHOT)
FULL, FULL_TIED = build_bundle(1, SNAPSHOT, EXTRA), build_bundle(2, SNAPSHOT, EXTRA)
CONFLICTING, CONFLICTING_TIED = (
    build_bundle(day, SIGNER.snapshot(RECORD, REVISED)) for day in (3, 2)
)
REPLACED = build_bundle(4, SIGNER.snapshot(RECORD, REVISED, created_at=LATER))
FORGED = to_bytes(Signer("other", key_id=SIGNER.key.key_id).bundle(RECORD))
ANOTHER_PAPER = to_bytes(SIGNER.bundle(make_record("2501.11111")))


def list_files(output_directory):
    return [path for path in output_directory.rglob("*") if path.is_file()]


def read_evidence(output_directory):
    return {
        gzip.decompress(path.read_bytes()) for path in list_files(output_directory / "evidence")
    }


def make_manifest(*mirrors):
    return {"manifest_type": "pith_mirror_manifest", "manifest_version": "1.0", "mirrors": mirrors}


def make_oai_reply(content):
    return f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">{content}</OAI-PMH>'.encode()


def make_oai_record(arxiv_id="2501.99999", version=1, paper=None):
    """Return the GetRecord reply from which `make_record`, given these arguments, is computed."""
    paper = paper or make_paper()
    date = format_datetime(datetime.fromisoformat(paper["submitted_at"]), usegmt=True)
    versions = (
        f'<version version="v{n + 1}"><date>{date}</date></version>' for n in range(version)
    )
    return make_oai_reply(
        f"<GetRecord><record><header><identifier>oai:arXiv.org:{arxiv_id}</identifier></header>"
        f'<metadata><arXivRaw xmlns="http://arxiv.org/OAI/arXivRaw/"><id>{arxiv_id}</id>'
        f"{''.join(versions)}<title>{paper['title']}</title>"
        f"<categories>{paper['primary_cat']}</categories><license>{paper['license']}</license>"
        f"<abstract>{paper['abstract_excerpt']}</abstract>"
        "</arXivRaw></metadata></record></GetRecord>"
    )


def make_bundles(*arxiv_ids, version=1):
    """Return the bundle of each of `arxiv_ids` at `version`, by the suffix of its number."""
    records = (make_record(arxiv_id, version) for arxiv_id in arxiv_ids)
    return {pith_number(record)[-26:]: to_bytes(SIGNER.bundle(record)) for record in records}


def list_statuses(result):
    return [paper["status"] for paper in result.json["papers"]]
