"""Sample documents, file trees and result summaries for the tests of the readers."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd
from pathlib import Path

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.support import SIGNER, edit_member
from verifier.inputs.items import Document, SkippedFile
from verifier.inputs.reader import read_inputs, read_stream
from verifier.inputs.selection import Selection
from verifier.testing import to_bytes

VALID = to_bytes(SIGNER.bundle())
ALTERED = to_bytes(edit_member(SIGNER.bundle(), "/built_at", "2030-01-01T00:00:00Z"))
PNG = b"\x89PNG\r\n\x1a\n\0\0"
SUFFIX = "A" * 26
VERIFIED, SKIPPED = "verified", "skipped"
HASH_MISMATCH, UNREADABLE = "bundle.hash-mismatch", "input.unreadable"
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
ARCHIVE_BUILDERS = {
    "zip": build_zip,
    "stored.zip": lambda files: build_zip(files, zipfile.ZIP_STORED),
    "tar": build_tar,
    "gnu.tar": lambda files: build_tar(files, tarfile.GNU_FORMAT),
    **{
        f"tar.{name}": lambda files, compress=compress: compress(build_tar(files))
        for name, compress in COMPRESSORS.items()
    },
}


def write_tree(files, root="."):
    """Write the dict `files` under `root`. A `str` content is a symbolic link's target."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.symlink_to(content)
        else:
            path.write_bytes(content)


def summarize_entry(entry):
    """Return the first error code of `entry`, a document in a JSON report, or else its verdict."""
    codes = (finding["code"] for finding in entry["findings"] if finding["severity"] == "error")
    return next(codes, entry["verdict"])


def summarize_items(items, prefix):
    """Map each name without `prefix` to the document's bytes, `SKIPPED` or the finding's code."""
    results = {}
    for item in items:
        name = item.name.removeprefix(prefix)
        if isinstance(item, Document):
            results[name] = item.raw
        else:
            results[name] = SKIPPED if isinstance(item, SkippedFile) else item.findings[0].code
    return results


def read_directory(files, root="m", **globs):
    """Write `files` under `root`, and return the summary of reading it with `globs`."""
    write_tree(files, root)
    return summarize_items(read_inputs([root], Selection(**globs)), f"{root}/")


def read_archive(raw, **globs):
    """Return the summary of reading the archive `raw` with `globs`."""
    return summarize_items(read_stream("m", io.BytesIO(raw), Selection(**globs)), "m!/")
