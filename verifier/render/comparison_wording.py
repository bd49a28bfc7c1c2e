"""The sentences that the text and HTML reports of `compare` share. They are not escaped."""

from collections.abc import Iterator

from verifier.common.text import format_count, format_truncated_list
from verifier.core.policy import Policy
from verifier.history.results import (
    FAULT_STATUSES,
    Comparison,
    FolderComparison,
    RecordChange,
    RecordStatus,
)
from verifier.render.wording import format_codes

MAX_NAMES = 4
STATUS_PHRASES: dict[RecordStatus, str] = {
    "unchanged": "unchanged",
    "changed": "changed",
    "added": "added",
    "missing": "missing",
    "rollback": "rolled back",
    "lost": "with lost events",
    "conflict": "in conflict",
}
_SWAP_HINT = "If the arguments were swapped, name the earlier download first."
_OUTCOME_DESCRIPTIONS = {
    "identical": "the two copies are exactly the same.",
    "rebuilt": "only rebuilt. The statements are the same.",
    "changed": "events were added, superseded or replaced, and none is lost.",
    "added": "only the later integrity report is signed.",
    "missing": "the signed integrity report was replaced by an unsigned one.",
    "rollback": "the later download is an earlier build, and lacks statements of the later build.",
    "lost": "events were lost: a copy lacks them, and nothing supersedes or replaces them.",
    "conflict": "one signer signed different snapshots for the same time.",
    "renumbered": "this is one version of one paper under two numbers, since its metadata differs.",
    "failed": "a copy did not verify, so nothing was compared.",
}


def describe_outcome(comparison: Comparison) -> str:
    """Return the meaning of the outcome of `comparison`, and the effect of its policy."""
    outcome = comparison.outcome
    sentences = [_OUTCOME_DESCRIPTIONS[outcome]]
    has_state = "state" in (comparison.older.kind, comparison.newer.kind)
    if has_state and outcome not in ("identical", "failed") and not comparison.proof:
        if outcome == "conflict":
            sentences = ["the state contradicts the bundle."]
        elif outcome == "lost":
            sentences = ["events seem lost, but only a bundle can show what supersedes them."]
        sentences.append("The state is unsigned, so this result is not authenticated.")
    if comparison.stops:
        sentences.append(f"Stopped by {format_codes(comparison.stops)}.")
    elif outcome in FAULT_STATUSES:
        sentences.append("Accepted by --warn-on.")
    if (comparison.rolled_back or has_state) and outcome in ("rollback", "lost"):
        sentences.append(_SWAP_HINT)
    return " ".join(sentences)


def describe_directory_outcome(comparison: FolderComparison) -> str:
    """Return sentences that count each kind of fault in `comparison`, worst first."""
    phrases = []
    nouns = {"record": comparison.records, "integrity report": comparison.integrity_reports}
    for status in FAULT_STATUSES:
        for noun, all_entries in nouns.items():
            if entries := [entry for entry in all_entries if entry.status == status]:
                phrase = f"{format_count(len(entries), noun)} {STATUS_PHRASES[status]}"
                if failed_count := sum(bool(entry.failed) for entry in entries):
                    phrase += f" ({failed_count:,} replaced by a failed document)"
                if all(entry.passed for entry in entries):
                    phrase += " (accepted by --warn-on)"
                phrases.append(phrase)
    if comparison.failed:
        phrases.append(f"{format_count(len(comparison.failed), 'document')} failed")
    routine_entries = (entry for entry in comparison.entries if entry.status not in FAULT_STATUSES)
    for noun, stop_lists in (
        ("document", [stops for _, stops in comparison.document_stops]),
        ("change", [entry.stops for entry in routine_entries if entry.stops]),
    ):
        if stop_lists:
            codes = format_codes(stop for stops in stop_lists for stop in stops)
            phrases.append(f"{format_count(len(stop_lists), noun)} stopped by {codes}")
    sentence = ", ".join(phrases or ["nothing is missing, rolled back, lost or in conflict"]) + "."
    has_rollback = any(entry.rolled_back and entry.stops for entry in comparison.entries)
    return f"{sentence} {_SWAP_HINT}" if has_rollback else sentence


def describe_policy(policy: Policy) -> str:
    """Return the options that set `policy`, or "" for the default."""
    lists = (("--fail-on", policy.fail_on), ("--warn-on", policy.warn_on))
    options = [f"{option} {','.join(codes)}" for option, codes in lists if codes]
    return " ".join(["--strict"] * policy.strict + options)


def describe_paper(entry: RecordChange) -> str:
    """Return the id, the title and the number or kind of `entry`."""
    title = f' "{entry.title}"' if entry.title else ""
    return f"{entry.source}{title} ({entry.pith_number or 'integrity report'})"


def list_record_notes(entry: RecordChange) -> Iterator[str]:
    """Yield the sentences that explain a missing or added `entry`."""
    if entry.failed:
        side = "new" if entry.status == "missing" else "old"
        names = format_truncated_list(entry.failed, MAX_NAMES)
        yield f"The {side} directory has failed documents instead: {names}"
    elif entry.status == "missing" and entry.new:
        yield "The new directory has its signed record, but no bundle."
