"""The single-document conformance vectors, and the documents of all case tables by name."""

from tests.helpers.bundle_cases import FAILING_BUNDLES, VERIFIED_BUNDLES
from tests.helpers.integrity_cases import FAILING_INTEGRITY_REPORTS
from tests.helpers.kind_cases import KIND_CASES
from vectors import run

SINGLE_DOCUMENT_VECTORS = {
    name: case
    for name, case in run.load_cases().items()
    if case["task"] == "verify" and not name.startswith(("runs/", "citations/", "input/"))
    if len(case["files"]) == 1 and case.keys().isdisjoint(("baseline", "block_headers", "papers"))
}
CASE_DOCUMENTS = {
    **{f"bundle: {name}": row[0] for name, row in FAILING_BUNDLES.items()},
    **{f"bundle: {name}": row[0] for name, row in VERIFIED_BUNDLES.items()},
    **{f"kinds: {name}": row[0] for name, row in KIND_CASES.items()},
    **{f"integrity: {name}": row[1] for name, row in FAILING_INTEGRITY_REPORTS.items()},
}
