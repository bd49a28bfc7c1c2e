"""The entry points for one document, used by the Python API and by every command.

Invariants:

- A report depends only on the document's bytes and the `AuditSettings`.
- Any bytes produce a report: a fault in a document is a finding, never an exception.
"""

from dataclasses import replace
from typing import NamedTuple

from verifier.common.debug_log import is_debug_enabled, log_debug
from verifier.common.errors import InputError
from verifier.common.findings import make_finding
from verifier.common.limits import HEAD_BYTES
from verifier.core.backends import get_backend, get_reference_backend, validate_json_value
from verifier.core.block_headers import BlockHeaders, BlockHeaderSource, load_block_headers
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.keys import Keyring, Keys, make_keyring
from verifier.core.parser import JsonObject
from verifier.core.report import Report, VerificationError
from verifier.documents.dispatch import check_json_document
from verifier.documents.result import AuditResult

DEFAULT_NAME = "<data>"


class AuditSettings(NamedTuple):
    """The inputs of an audit other than the document."""

    keyring: Keyring
    expect: Identifier | None = None
    cross_check: bool = False
    hash_inputs: bool = True
    """Whether a report gets the SHA-256 of its input, which is a label and not a check."""
    keep_first_content: bool = False
    """Whether a run's first result keeps its parsed content, for a page about one document."""
    block_headers: BlockHeaders | None = None
    defers_expected_number: bool = False
    """Whether the caller applies `confirm_expected_number` to each result."""


def make_settings(
    keys: Keys,
    expect: str | None = None,
    cross_check: bool = False,
    block_headers: BlockHeaderSource | None = None,
) -> AuditSettings:
    """Return the settings for the trusted `keys` and `block_headers`, `expect` and `cross_check`.

    Raises `UsageError` if `keys`, `expect` or `block_headers` is invalid.
    """
    expected = None if expect is None else parse_identifier(expect)
    headers = None if block_headers is None else load_block_headers(block_headers)
    return AuditSettings(make_keyring(keys), expected, cross_check, block_headers=headers)


def audit(
    data: bytes,
    *,
    keys: Keys = None,
    expect: str | None = None,
    cross_check: bool = False,
    block_headers: BlockHeaderSource | None = None,
) -> Report:
    """Return the report on the document `data`, whatever its bytes are.

    `keys` are the trusted keys (default: Pith's), `expect` is the paper that the document must
    name, and `cross_check` repeats the audit with the reference libraries. `block_headers` are the
    Bitcoin headers that confirm timestamp proofs. Raises `UsageError` for an invalid argument.
    """
    settings = make_settings(keys, expect, cross_check, block_headers)
    return audit_document(encode_document(data), DEFAULT_NAME, settings).report


def encode_document(data: bytes | JsonObject) -> bytes:
    """Return the bytes of the document `data`, which is bytes or a parsed object.

    Raises `VerificationError` if the object is not valid JSON, and `TypeError` for another type.
    """
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    if not isinstance(data, dict):
        raise TypeError(f"expected the document's bytes, not a {type(data).__name__}")
    try:
        parsed = validate_json_value(data)
    except InputError as error:
        raise VerificationError(Report(DEFAULT_NAME, None, findings=(error.finding,))) from None
    return parsed.encode(parsed.value)


def audit_document(
    raw: bytes, name: str, settings: AuditSettings, line: int | None = None
) -> AuditResult:
    """Return the result for the bytes `raw`, located at `name` and `line`. Raises nothing.

    Runs the checks of the document's kind, then those that `settings` requests.
    """
    keyring, hash_input = settings.keyring, settings.hash_inputs
    reference = None
    if settings.cross_check:
        # Runs first and drops the content, so that one parsed copy is in memory at a time.
        backend = get_reference_backend()
        reference = check_json_document(raw, name, line, keyring, backend, hash_input)
        reference = reference.without_content()
    result = check_json_document(raw, name, line, keyring, get_backend(), hash_input)
    if result.report.kind == "unknown" and _is_ledger(raw):
        from verifier.documents.ledger import check_ledger

        result = check_ledger(raw, name, line)
    elif reference is not None:
        result = result.with_report(_compare_backends(result, reference))
    if result.document is not None and result.report.verdict == "failed":
        from verifier.documents.diagnosis import add_diagnosis

        result = result.with_report(add_diagnosis(result, len(raw), keyring))
    entries = result.contents and result.document and result.document.get("timestamp_proofs")
    if entries and (result.report.kind, result.report.verdict) == ("bundle", "verified"):
        from verifier.documents.timestamps import check_bundle_timestamps

        result = check_bundle_timestamps(result, entries, settings.block_headers or {})
    if settings.expect:
        result = result.with_report(
            _check_expected_paper(result.report, settings.expect, settings.defers_expected_number)
        )
    if is_debug_enabled():
        report = result.report
        message = "audited %s (%s, %s bytes): %s"
        log_debug(message, report.name, report.kind, len(raw), _describe_outcome(report))
    return result


def _is_ledger(raw: bytes) -> bool:
    from verifier.citations.detection import is_ledger

    return is_ledger(raw[:HEAD_BYTES])


def _compare_backends(result: AuditResult, reference: AuditResult) -> Report:
    """Return the report of `result` with a check that fails unless it equals `reference`."""
    if result.without_content() == reference:
        return result.report.with_check("cross-check")
    message = "the default and reference libraries produce different reports"
    expected, actual = _describe_outcome(reference.report), _describe_outcome(result.report)
    error = make_finding("input.cross-check", message, expected=expected, actual=actual)
    return result.report.with_check("cross-check", error)


def _describe_outcome(report: Report) -> str:
    return " ".join([report.verdict, *dict.fromkeys(finding.code for finding in report.findings)])


def _check_expected_paper(report: Report, expected: Identifier, defers_number: bool) -> Report:
    """Return `report` with a check that fails unless it names the `expected` paper.

    A failed report that names no paper is returned unchanged. With `defers_number`, the check is
    `not-run` if `expected` is a Pith Number and the document has only an arXiv id.
    """
    number, source = report.pith_number, report.source
    if expected.matches(number, source):
        return report.with_check("expected")
    if expected.prefix and source and not number and report.verdict != "failed":
        deferred = report.with_check("expected", status="not-run")
        return deferred if defers_number else confirm_expected_number(deferred, expected, None)
    if number or source or report.verdict != "failed":
        actual = ", ".join(str(name) for name in (number, source) if name) or "no paper"
        message = f"this {report.kind} document does not name the expected paper"
        error = make_finding("record.unexpected", message, expected=str(expected), actual=actual)
        return report.with_check("expected", error)
    return report


def confirm_expected_number(report: Report, expected: Identifier, number: str | None) -> Report:
    """Return `report` with its deferred check `expected` decided.

    `number` is the Pith Number that matches `expected`, if a verified bundle or record has it for
    the paper of `report`. If it is None, the check fails.
    """
    if number:
        return replace(report, pith_number=number).with_check("expected")
    message = (
        f"this {report.kind} document has no Pith Number, and no verified bundle or record has the "
        f"expected one for {report.source}; verify it with that bundle, or expect the arXiv id"
    )
    actual = str(report.source)
    error = make_finding("record.unexpected", message, expected=str(expected), actual=actual)
    return report.with_check("expected", error)
