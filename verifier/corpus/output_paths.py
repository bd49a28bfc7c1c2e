"""Overwrite protection: an output path must not name an input, a document or another output."""

import os
from collections.abc import Iterable

from verifier.common.errors import UsageError


def validate_output_paths(
    outputs: Iterable[str | None], inputs: Iterable[str], proof_path: str | None = None
) -> None:
    """Raise `UsageError` if `outputs` name a file twice, or one of `inputs`, or a Pith document.

    None and `-` mean standard output. `proof_path` is one more output, and the only one that may
    replace an existing proof.
    """
    paths = [os.path.realpath(path) for path in (*outputs, proof_path) if path and path != "-"]
    if len(set(paths)) < len(paths):
        raise UsageError("two reports would be written to the same file")
    existing_paths = [path for path in paths if os.path.isfile(path)]
    input_paths = set(map(os.path.realpath, inputs)) if existing_paths else set()
    for path in existing_paths:
        ignored_kind = "proof" if proof_path and path == paths[-1] else None
        if path in input_paths or _contains_document(path, ignored_kind):
            raise UsageError(f"{path} is an input or a Pith document, and will not be overwritten")


def _contains_document(path: str, ignored_kind: str | None) -> bool:
    """Return True if a line or member of `path` is a document, even a corrupt one."""
    from verifier.documents.audit import audit_document, make_settings
    from verifier.inputs.items import Document
    from verifier.inputs.reader import read_inputs
    from verifier.inputs.selection import looks_like_document

    for item in read_inputs([path]):
        if isinstance(item, Document) and looks_like_document(item.raw):
            report = audit_document(item.raw, path, make_settings(None)).report
            codes = {finding.code for finding in report.findings}
            if report.kind != ignored_kind and "input.unknown-kind" not in codes:
                return True
    return False
