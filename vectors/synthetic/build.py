"""Generates the manual's synthetic downloads: `python vectors/synthetic/build.py`.

All are signed with a public test key. From May to June, paper a gets a new snapshot, paper b gets
a conflicting snapshot with the same timestamp, paper c is only rebuilt, and paper d is added.
"""

from collections.abc import Iterator
from pathlib import Path

from verifier.testing import Signer, make_paper, make_record, snapshot_payload, to_bytes

SIGNER = Signer()
MAY, JUNE = "2026-05-20T12:00:00Z", "2026-06-20T12:00:00Z"
FIRST_SEEN, REVIEWED = "2026-05-18T09:00:00Z", "2026-06-11T09:00:00Z"
PAPERS = {
    "a": ("2501.99999", make_paper()),
    "b": ("2501.99998", make_paper(title="A Second Synthetic Paper, Judged Twice")),
    "c": ("2501.99997", make_paper(title="A Third Synthetic Paper")),
    "d": ("2501.99996", make_paper(title="A Fourth Synthetic Paper")),
}


def build_bundle(
    name: str, built_at: str, summary: str = "", created_at: str = FIRST_SEEN
) -> bytes:
    """Return the serialized bundle of the paper `name`, built at `built_at`.

    Its snapshot has the verdict `summary` and the timestamp `created_at`.
    """
    arxiv_id, paper = PAPERS[name]
    record = make_record(arxiv_id, paper=paper)
    payload = snapshot_payload(record, paper, verdict={"one_line_summary": summary})
    events = [
        SIGNER.record_created(record, created_at=FIRST_SEEN),
        SIGNER.snapshot(record, payload, created_at=created_at),
    ]
    return to_bytes(SIGNER.bundle(record, events, built_at=built_at))


def build_metadata_row(arxiv_id: str, paper: dict[str, str]) -> bytes:
    """Return the line of arXiv's metadata snapshot for `paper` with the id `arxiv_id`."""
    row = {
        "id": arxiv_id,
        "title": paper["title"],
        "abstract": paper["abstract_excerpt"],
        "categories": paper["primary_cat"],
        "license": paper["license"],
        "versions": [{"version": "v1", "created": "Thu, 2 Jan 2025 03:04:05 GMT"}],
    }
    return to_bytes(row) + b"\n"


def generate_files() -> Iterator[tuple[str, bytes]]:
    """Yield the relative path and the content of each file."""
    yield "test-key.pub", f"{SIGNER.key.raw.hex()}\n".encode()
    yield "arxiv-metadata.jsonl", b"".join(build_metadata_row(*entry) for entry in PAPERS.values())
    yield "may/a.json", build_bundle("a", MAY)
    yield "may/b.json", build_bundle("b", MAY, "The main claim holds.")
    yield "may/c.json", build_bundle("c", MAY)
    yield "june/a.json", build_bundle("a", JUNE, "A sound method.", REVIEWED)
    yield "june/b.json", build_bundle("b", JUNE, "The main claim fails.")
    yield "june/c.json", build_bundle("c", JUNE)
    yield "june/d.json", build_bundle("d", JUNE)


if __name__ == "__main__":
    for name, content in generate_files():
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
