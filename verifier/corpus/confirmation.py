"""Compare a graph, or a record's unsigned content, with the snapshots of verified bundles."""

from collections.abc import Sequence
from dataclasses import replace

from verifier.common.findings import make_finding
from verifier.common.text import build_pointer
from verifier.core.number import get_number_suffix, hash_normalized_text
from verifier.core.report import Report, Status
from verifier.corpus.index import IndexedCopy
from verifier.documents.content import UNSIGNED_CONTENT, make_content_warning
from verifier.documents.result import ContentDigests, GraphSummary


def confirm_content(
    record: Report, content: ContentDigests, snapshots: Sequence[tuple[str, ContentDigests]]
) -> Report:
    """Return the report `record`, with its `content` digests compared with `snapshots`.

    `snapshots` has (bundle name, digests) for each snapshot of a verified bundle with the same
    number. A member is confirmed if any snapshot has an equal value. A `paper` member is an error
    if snapshots have only other values for it. Any other member keeps the warning.
    """
    if not snapshots:
        return record
    findings = [finding for finding in record.findings if finding.code != UNSIGNED_CONTENT]
    confirmed_pointers, unconfirmed_paths, errors = set(), [], []
    for path, digest in content.items():
        bundle_names = {digests[path]: name for name, digests in snapshots if path in digests}
        if digest in bundle_names:
            confirmed_pointers.add(build_pointer(path))
        elif bundle_names and path[0] == "paper":
            bundle_name = min(bundle_names.values())
            message = f"the value differs from the signed snapshot in {bundle_name}"
            errors.append(make_finding("record.paper-mismatch", message, build_pointer(path)))
        else:
            unconfirmed_paths.append(path)
    findings += errors
    if unconfirmed_paths and record.signed:
        findings.append(make_content_warning(unconfirmed_paths))
    status: Status = "failed" if errors else "partial" if unconfirmed_paths else "ok"
    return replace(
        record,
        findings=tuple(findings),
        checks={**record.checks, "content": status},
        unauthenticated=tuple(
            pointer for pointer in record.unauthenticated if pointer not in confirmed_pointers
        ),
    )


def confirm_graph(report: Report, graph: GraphSummary, copies: Sequence[IndexedCopy]) -> Report:
    """Return `report`, verified if a bundle in `copies` has a snapshot equal to `graph`.

    `copies` are verified, and may include records and other versions. The report gets a warning if
    the bundles of its version have only other snapshots.
    """
    bundles = [copy for copy in copies if copy.history and copy.source == report.source]
    # Corrected metadata can give one snapshot two numbers. The number in the path is preferred.
    bundles.sort(key=lambda bundle: get_number_suffix(bundle.number) not in report.input.upper())
    for bundle in bundles:
        assert bundle.history
        if any(event.snapshot_digest == graph.digest for event in bundle.history.events):
            title_hash = bundle.record["metadata"]["title_canon_sha256"]
            is_title_confirmed = graph.title and hash_normalized_text(graph.title) == title_hash
            note = make_finding("corpus.vouched", f"{bundle.name} has an equal snapshot")
            return replace(
                report,
                pith_number=bundle.number,
                title=graph.title if is_title_confirmed else None,
                signed=True,
                signed_by=bundle.signed_by,
                unauthenticated=(),
            ).with_check("vouched", note)
    if not bundles:
        return report
    message = f"the verified bundle {bundles[0].name} has no snapshot equal to this graph"
    return report.with_findings(make_finding("corpus.graph-differs", message))
