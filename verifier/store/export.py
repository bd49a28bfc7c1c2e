"""An evidence package: a BagIt bag (RFC 8493) in a zip archive."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from typing import BinaryIO, NamedTuple

from verifier.common.errors import UsageError
from verifier.common.text import escape_control_characters
from verifier.common.version import __version__
from verifier.core.keys import Keyring
from verifier.core.parser import JsonObject, encode_reference
from verifier.core.report import VerificationError
from verifier.documents.audit import AuditSettings, audit_document
from verifier.documents.proof import make_proof
from verifier.history.faults import Copy, find_faults
from verifier.store.api import Store
from verifier.store.database import get_current_time
from verifier.store.rows import CopyRow

BAG_DIRECTORY = "pith-evidence"

_INSTRUCTIONS = """\
Evidence about Pith's signed records, exported by pith-verify {version}.

To check it, run

    pith-verify verify PACKAGE.zip

or, without Python, drop the zip on pith-verify.html, the verifier's offline page.
Take that page from a source that you trust.

Both trust Pith's built-in key, or the keys that you give, and nothing in this
package. The command exits 0 if every document is genuine and the copies agree. It
exits 1 for a proof, a conflict or a loss, which show that the signer misbehaved.
A rollback passes: only data/report.html states that the older copy arrived later.
Add --store FILE to compare these copies with those that you have seen.

    data/copies/     each copy, byte for byte as the auditor received it
    data/proofs/     an equivocation proof for each conflict, if there is one
    data/index.txt   the paper and the times of each copy
    data/report.html the auditor's log of these papers

Pith's signed word: the times inside the documents, such as built_at, created_at
and audited_at. A signature shows that Pith stated a time, not that it is true.

Only the auditor's word: first_seen, last_seen, Bagging-Date, the report, and
that no copy was omitted. Nothing signs them. The manifests detect
accidental damage only, since anyone can recompute them.
"""


class PackageSummary(NamedTuple):
    """What a package contains."""

    copy_count: int
    proof_count: int


def write_package(
    store: Store, copies: Sequence[CopyRow], keyring: Keyring, report: bytes, stream: BinaryIO
) -> PackageSummary:
    """Write the `copies` of `store`, their proofs and the HTML `report` to `stream`.

    Raises `UsageError` if `copies` is empty, or one of them is not verified under `keyring`.
    """
    if not copies:
        raise UsageError("nothing to export: the store had no copy of these papers at that time")
    settings, manifest, byte_count, proof_count = AuditSettings(keyring), [], 0, 0
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:

        def add_file(path: str, content: bytes) -> str:
            archive.writestr(f"{BAG_DIRECTORY}/{path}", content)
            return f"{sha256(content).hexdigest()}  {path}\n"

        declaration = b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
        tag_manifest = [add_file("bagit.txt", declaration)]
        for path, content in _list_payload(store, copies, settings, report):
            manifest.append(add_file(f"data/{path}", content))
            byte_count += len(content)
            proof_count += path.startswith("proofs/")
        tag_files = {
            "bag-info.txt": f"Bag-Software-Agent: pith-verify {__version__}\n"
            f"Bagging-Date: {get_current_time().date()}\n"
            f"Payload-Oxum: {byte_count}.{len(manifest)}\n",
            "manifest-sha256.txt": "".join(manifest),
            "README.txt": _INSTRUCTIONS.format(version=__version__),
        }
        tag_manifest += [add_file(path, text.encode()) for path, text in tag_files.items()]
        add_file("tagmanifest-sha256.txt", "".join(tag_manifest).encode())
    return PackageSummary(len(copies), proof_count)


def _list_payload(
    store: Store, copies: Sequence[CopyRow], settings: AuditSettings, report: bytes
) -> Iterator[tuple[str, bytes]]:
    """Yield the path under `data/` and the content of each file."""
    for _, rows in groupby(copies, lambda row: row.pith_number or row.arxiv_id):
        builds, events = [], dict[str, JsonObject]()
        for row in rows:
            raw = store.read_copy(row.sha256)
            result = audit_document(raw, row.sha256, settings)
            if result.report.verdict != "verified":
                cause = VerificationError(result.report)
                raise UsageError(f"the copy {row.sha256} is not verified; check --key: {cause}")
            builds.append(Copy(row.sha256, result.history))
            events |= result.contents.documents if result.contents else {}
            yield _get_copy_path(row), raw
        proofs = {
            encode_reference(make_proof(events[fault.event.id], events[fault.other_event.id]))
            for fault in find_faults(builds)
            if fault.event and fault.other_event
            if fault.event.key in settings.keyring.by_fingerprint
        }
        yield from ((f"proofs/{sha256(raw).hexdigest()}.json", raw) for raw in sorted(proofs))
    yield "index.txt", _format_index(copies).encode()
    yield "report.html", report


def _get_copy_path(row: CopyRow) -> str:
    # Only base32 and hex: a path must need no escaping, and must not look like a Pith address.
    directory = row.pith_number.rpartition(":")[2] if row.pith_number else "integrity"
    return f"copies/{directory}/{row.kind}-{row.sha256[:16]}.json"


def _format_index(copies: Iterable[CopyRow]) -> str:
    return "".join(
        f"data/{_get_copy_path(row)}\n"
        f"  paper: arXiv:{escape_control_characters(row.arxiv_id)}\n"
        f"  signed by Pith: built_at {row.built_at or 'none'}\n"
        f"  the auditor's word: first_seen {row.first_seen}, last_seen {row.last_seen}\n"
        for row in copies
    )
