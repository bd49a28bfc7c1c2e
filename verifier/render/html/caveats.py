"""What a result does not mean, for a reader who has only the HTML report."""

from verifier.core.report import Report

_FAILED_CAVEAT = (
    "That the paper is at fault, or that anyone acted in bad faith. A damaged download or a "
    "wrong key fails too; the findings give the cause."
)
_UNSIGNED_CAVEAT = "That Pith wrote it. Anyone can make a consistent document."
_VERIFIED_CAVEATS: dict[str, str] = {
    "bundle": (
        "That the paper, or any statement about it, is correct; or that this is the latest copy, "
        "or the only one that the key signed."
    ),
    "record": "That the paper is correct, or that the members outside the record are authentic.",
    "state": "That the paper is correct, or that this is its latest state.",
    "graph": "That any statement about the paper is correct, or that this is its latest snapshot.",
    "integrity": (
        "That the list is complete: a finding removed together with its event cannot be noticed."
    ),
    "proof": "That either statement is true, or that no third event superseded one of them.",
}

# These are indexed by whether the run passed.
CORPUS_CAVEATS = {
    True: "That any paper is correct, that these are the latest copies, or that none is absent.",
    False: "That a paper is at fault. Each document has a verdict of its own.",
}
LEDGER_CAVEATS = {
    True: "That Pith wrote a page, that a citation is real, or that no cited work was retracted. "
    "No source was consulted.",
    False: "That a paper or its citations are at fault. Only the pages' own text was examined.",
}
COMPARISON_CAVEATS = {
    True: "That the events' statements are true, or that no other copy contradicts them.",
    False: "That a paper is at fault. The comparison cannot determine which copy is right, or why.",
}


def get_document_caveat(report: Report) -> str:
    """Return the caveat for the verdict and kind of `report`."""
    if report.verdict == "verified":
        return _VERIFIED_CAVEATS[report.kind]
    if report.verdict == "failed":
        return _FAILED_CAVEAT
    return LEDGER_CAVEATS[True] if report.kind == "citations" else _UNSIGNED_CAVEAT
