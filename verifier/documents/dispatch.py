"""Parse one JSON document, run the checks of its kind, and build its result."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256

from verifier.common.errors import InputError
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.backends import Backend, get_backend
from verifier.core.keys import Keyring
from verifier.core.kinds import Kind, check_array_lengths, detect_kind
from verifier.core.parser import JsonObject
from verifier.core.report import Report
from verifier.documents.context import VerificationContext
from verifier.documents.result import AuditResult, BundleContents

_MAX_UNAUTHENTICATED_POINTERS = 20_000

type _Checker = Callable[[VerificationContext, JsonObject], BundleContents | None]


@cache
def _load_checker(kind: Kind) -> tuple[_Checker, tuple[str, ...]]:
    """Return the function that checks a document of `kind`, and the names of its checks."""
    if kind == "bundle":
        # Most runs have only bundles, and start faster without the other modules.
        from verifier.documents import bundle

        return bundle.check_bundle, bundle.CHECKS
    from verifier.documents import graph, integrity, manifest, proof, record, state

    checkers: dict[Kind, tuple[_Checker, tuple[str, ...]]] = {
        "state": (state.check_state, state.CHECKS),
        "record": (record.check_record, record.CHECKS),
        "graph": (graph.check_graph, graph.CHECKS),
        "integrity": (integrity.check_integrity_report, integrity.CHECKS),
        "manifest": (manifest.check_manifest, manifest.CHECKS),
        "proof": (proof.check_proof, proof.CHECKS),
    }
    return checkers[kind]


def check_json_document(
    raw: bytes,
    name: str,
    line: int | None,
    keyring: Keyring,
    backend: Backend | None = None,
    hash_input: bool = True,
) -> AuditResult:
    """Return the result for the bytes `raw`, located at `name` and `line`. Raises nothing.

    `keyring` has the trusted keys and `backend` the libraries. Unless `hash_input` is set, the
    report has no `sha256`.
    """
    digest = sha256(raw).hexdigest() if hash_input and len(raw) <= MAX_DOCUMENT_BYTES else None
    backend = backend or get_backend()
    kind: Kind = "unknown"
    try:
        parsed = backend.parse_json(raw)
        kind = detect_kind(parsed.value)
        check_array_lengths(parsed.value)
    except InputError as error:
        report = Report(name, digest, kind, line, unauthenticated=("",), findings=(error.finding,))
        return AuditResult(report)
    context = VerificationContext(parsed, keyring, backend)
    builder = context.builder
    checker, check_names = _load_checker(kind)
    try:
        contents = checker(context, parsed.value)
    except InputError as error:
        # A limit was exceeded. Any check may be incomplete, so none counts as passed.
        for check in context.checks.values():
            check.downgrade_status("not-run")
        statuses, findings = context.collect_checks(check_names)
        findings, builder.signed, contents = (error.finding, *findings), False, None
    else:
        statuses, findings = context.collect_checks(check_names)
    # The pointer "" marks the whole document as unauthenticated, which also bounds the report.
    is_itemized = builder.signed and len(builder.unauthenticated) <= _MAX_UNAUTHENTICATED_POINTERS
    report = Report(
        name,
        digest,
        kind,
        line,
        builder.pith_number,
        builder.source,
        builder.title,
        builder.signed,
        builder.signed_by,
        statuses,
        tuple(builder.unauthenticated) if is_itemized else ("",),
        findings,
    )
    return AuditResult(
        report,
        builder.canonical_record,
        builder.record_pointer,
        builder.state_digest,
        builder.history,
        builder.unsigned_content,
        document=parsed.value,
        contents=contents,
        graph=builder.graph,
        encode=parsed.encode,
    )
