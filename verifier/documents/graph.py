"""The checks of a graph document, which is a snapshot without its event.

A graph has neither a signature nor a record, so its best verdict is `unsigned`. It becomes
`verified` only through `confirm_graph`, when a verified bundle has an equal snapshot.
"""

from hashlib import sha256

from verifier.core.merge import GRAPH_SNAPSHOT
from verifier.core.number import Source
from verifier.core.parser import JsonObject
from verifier.documents.context import VerificationContext
from verifier.documents.findings import (
    describe_finding,
    get_finding_code,
    is_rescission,
    iterate_finding_entries,
)
from verifier.documents.identity import MAX_TEXT_LENGTH
from verifier.documents.result import GraphSummary
from verifier.documents.snapshot import check_sections

CHECKS = ("schema", "sections")


def check_graph(context: VerificationContext, graph: JsonObject) -> None:
    """Run all checks of `graph`, and record their results in `context`."""
    if not context.start_check("schema").require_schema("graph", graph):
        return
    check = context.start_check("sections")
    check_sections(check, graph, "")
    for pointer, entry in iterate_finding_entries(GRAPH_SNAPSHOT, {GRAPH_SNAPSHOT: graph}):
        if not is_rescission(entry):
            code = get_finding_code(entry.get("severity"))
            check.add_finding(
                code, describe_finding(entry), pointer.removeprefix("/graph_snapshot")
            )
    source, title = graph["source"], graph["paper"].get("title")
    is_title_usable = isinstance(title, str) and len(title) <= MAX_TEXT_LENGTH
    title = " ".join(title.split()) if is_title_usable else None
    context.builder.source = Source(source["kind"], source["id"], int(source["version"]))
    context.builder.graph = GraphSummary(sha256(context.encode(graph)).digest(), title)
