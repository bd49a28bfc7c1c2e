"""Compare a citation ledger's subject with the signed records of the run."""

from dataclasses import replace

from verifier.common.findings import make_finding
from verifier.common.text import format_truncated_list
from verifier.core.number import hash_normalized_text
from verifier.core.report import Report
from verifier.corpus.index import IndexedCopy, RecordIndex


def check_ledger_subject(ledger: Report, title: str | None, index: RecordIndex) -> Report:
    """Return the report `ledger`, with its source and `title` compared with the copies in `index`.

    The report is unchanged if it has no source, or if `title` is None, as for other kinds.
    """
    source = ledger.source
    if source is None or title is None:
        return ledger
    actual = hash_normalized_text(title)
    copies = [
        copy for copy in index.find_by_source_id(source.id) if copy.source.kind == source.kind
    ]
    if not copies:
        # Only a warning: two papers may have the same title.
        for copy in index.find_by_title_hash(actual)[:1]:
            code, message = "citation.other-id", f"{copy.name} signs this title for another paper"
            warning = make_finding(code, message, expected=str(copy.source), actual=str(source))
            ledger = ledger.with_findings(warning)
        return ledger
    # A page may omit the version, and corrected metadata gives one version a second number.
    candidates = [copy for copy in copies if source.version in (None, copy.source.version)]
    if not candidates:
        message = f"the ledger's version differs from the version that {copies[0].name} signs"
        versions = format_truncated_list(sorted({str(copy.source) for copy in copies}))
        code = "citation.version-mismatch"
        error = make_finding(code, message, expected=versions, actual=str(source))
        return ledger.with_check("subject", error)
    copy = next((copy for copy in candidates if _get_title_hash(copy) == actual), candidates[0])
    expected = _get_title_hash(copy)
    if expected == actual:
        ledger = replace(ledger, pith_number=copy.number, title=title)
        message = f"{copy.name} confirms {source} and its title; the observations remain unsigned"
        return ledger.with_check("subject", make_finding("citation.subject-confirmed", message))
    if title.isascii():
        message = f"the title's hash differs from the title_canon_sha256 of {copy.name}"
        error = make_finding("citation.title-mismatch", message, expected=expected, actual=actual)
        return ledger.with_check("subject", error)
    message = (
        f"{copy.name} confirms {source}; the title does not match title_canon_sha256, "
        "whose normalization is known for ASCII only; the observations remain unsigned"
    )
    warning = make_finding("citation.title-unconfirmed", message)
    return ledger.with_check("subject", warning, status="partial")


def _get_title_hash(copy: IndexedCopy) -> str:
    return str(copy.record["metadata"]["title_canon_sha256"])
