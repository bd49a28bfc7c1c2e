"""Every finding code, with its default severity, its meaning and advice for the user."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]


class Code(NamedTuple):
    """The description of one finding code."""

    severity: Severity
    meaning: str
    advice: str


CODES: dict[str, Code] = {}


def _define_codes(severity: Severity, advice: str, meanings: dict[str, str]) -> None:
    """Add each code of `meanings` to `CODES`, with the shared `severity` and `advice`."""
    CODES.update({code: Code(severity, meaning, advice) for code, meaning in meanings.items()})


_define_codes(
    "error",
    "Download the document again.",
    {"input.empty": "The input is empty.", "input.truncated": "The JSON text is truncated."},
)
_define_codes(
    "error",
    "Check that this is the right file; no known Pith document is near the limit.",
    {
        "input.too-deep": "Values are nested more than 200 deep.",
        "input.too-large": "The document is larger than 64 MiB.",
        "input.too-many-digits": "An integer has more than 4,300 digits.",
        "input.too-many-events": "There are more than 100,000 events.",
        "input.too-many-values": "The number of values, members or keys exceeds a limit.",
    },
)
_define_codes(
    "error",
    "Do not rely on this copy: it was modified after it was created. Download it again.",
    {
        "bundle.bad-signature": "The bundle has an invalid signature.",
        "bundle.hash-mismatch": "The bundle does not match its hash.",
        "event.bad-signature": "An event has an invalid signature.",
        "event.hash-mismatch": "An event does not match its hash.",
        "event.id-mismatch": "An event's id differs from its hash.",
        "input.ambiguous-kind": "The document has the markers of two kinds.",
        "input.duplicate-key": "An object has a duplicate key.",
        "integrity.bad-signature": "An integrity finding has an invalid signature.",
        "integrity.finding-mismatch": "A listed finding contradicts its signed event.",
        "integrity.hash-mismatch": "An integrity finding does not match its hash.",
        "integrity.hidden-critical": "A signed critical finding is missing from the list.",
        "integrity.other-paper": "Part of an integrity report is about another paper.",
        "integrity.summary-mismatch": "The summary, `clean` or the hash contradicts the findings.",
        "receipt.bad-signature": "The receipt has an invalid signature.",
        "receipt.hash-mismatch": "The receipt is for another record.",
        "record.hash-mismatch": "The record does not match its hash.",
        "record.paper-mismatch": "An unsigned member contradicts the record or its snapshots.",
        "state.hash-mismatch": "The state does not match its hash.",
    },
)
_define_codes(
    "error",
    "Do not rely on this copy. If a new download is identical, notify its publisher.",
    {
        "event.no-record": "There is no `record_created` event.",
        "event.record-mismatch": "A `record_created` event contains another record.",
        "event.signer-mismatch": "An event's `signer` is not the signing key.",
        "event.source-mismatch": "A snapshot is of another paper.",
        "event.subject-mismatch": "An event is about another number.",
        "input.lone-surrogate": "A string contains an unpaired surrogate.",
        "input.non-finite": "A number is NaN, infinite, or too large for a double.",
        "input.too-many-findings": "Verification stopped at the limit on findings.",
        "key.inconsistent": "A listed key is malformed or has wrong fingerprints.",
        "record.alias-mismatch": "An alias identifies another paper.",
        "record.number-mismatch": "A stated Pith Number is not the record's.",
        "record.source-mismatch": "The stated source is not the record's.",
        "schema.invalid": "A required member is missing or malformed.",
        "state.count-mismatch": "A count in the state is wrong.",
        "state.hidden-conflict": "Events conflict, but the state lists no equivocation.",
        "state.mismatch": "The state differs from the replayed state.",
        "state.misquoted-event": "The state's copy of an event differs from it.",
        "state.missing-event": "The state omits a record or snapshot event.",
        "state.unknown-event": "The state references an event that the bundle lacks.",
    },
)
_define_codes(
    "error",
    "No signature covers this content. Download a signed copy.",
    {
        "bundle.unsigned": "The bundle has no signature.",
        "event.unsigned": "An event has no signature.",
        "receipt.unsigned": "The receipt has no signature.",
    },
)
_define_codes(
    "error",
    "Do not rely on this copy, unless your key file assigns the key a wrong id.",
    {
        "bundle.signature-label": "The bundle has a wrong signature label.",
        "event.signature-label": "An event has a wrong signature label.",
        "integrity.signature-label": "An integrity finding has a wrong signature label.",
        "receipt.signature-label": "The receipt has a wrong signature label.",
    },
)
_define_codes(
    "note",
    "No action is required.",
    {
        "bundle.ascii-form": "The bundle was hashed in the `pith-ascii` form.",
        "event.ascii-form": "The event was hashed in the `pith-ascii` form.",
        "state.ascii-form": "The state was hashed in the `pith-ascii` form.",
    },
)
_define_codes(
    "warning",
    "Do not rely on that member. The signature is valid, so the error is the signer's.",
    {
        "event.paper-mismatch": "A snapshot's `paper` contradicts the record.",
        "event.snapshot-hash": "A section of a snapshot does not match its hash.",
    },
)
_define_codes(
    "warning",
    "Download the document again, and keep its bytes unchanged. This copy still fails.",
    {
        "diagnosis.added-member": "A failed document matches its hash without a member.",
        "diagnosis.altered-member": "A failed document matches its hash with another value.",
        "diagnosis.misdecoded-text": "A failed document has text that was decoded incorrectly.",
        "diagnosis.reformatted-numbers": "A failed document has numbers in another notation.",
        "diagnosis.removed-member": "A failed document matches its hash with a member restored.",
    },
)
_define_codes(
    "error",
    "Save the whole page again as text, one page per file.",
    {
        "citation.not-a-ledger": "The file is not a Paper Citation Record.",
        "citation.syntax": "A line of the page cannot be parsed.",
        "citation.truncated": "The page is truncated.",
    },
)
_define_codes(
    "error",
    "Save the page again. If it is identical, do not rely on its counts.",
    {
        "citation.count-mismatch": "A count contradicts the observations or another count.",
        "citation.id-mismatch": "The page has two paper ids; a warning outside arXiv.",
        "citation.label-mismatch": "An observation's titles contradict its label or paper.",
        "citation.repeated-id": "Two observations of a page have the same id.",
        "citation.standing-mismatch": "A standing line contradicts the method or check time.",
        "citation.wrong-section": "An observation's direction differs from its section's.",
    },
)
_define_codes(
    "warning",
    "Look up the work yourself: the page does not show that it has no notice.",
    {
        "citation.placeholder-checked": 'An unidentified work has "No event found".',
        "citation.stale-check": "The retraction check predates the observation.",
        "citation.unchecked": "An unchecked work is counted as checked for retractions.",
    },
)
_define_codes(
    "warning",
    "Compare with the paper's bibliography.",
    {
        "citation.not-a-title": "A verified label is probably not a title.",
        "citation.out-of-order": "The outbound reference numbers do not ascend.",
        "citation.repeated-work": "One work is counted twice.",
        "citation.year-as-number": "A reference number is a year.",
    },
)

# Codes with their own advice: (code, severity, meaning, advice).
# fmt: off
_INDIVIDUAL_CODES: tuple[tuple[str, Severity, str, str], ...] = (
    ("bundle.timestamps-unchecked", "warning", "The bundle's timestamp proofs were not checked.",
     "Rely on no date from them. The message names the cause."),
    ("citation.count-unconfirmed", "warning",
     "The page does not support a count of a capped list or of external measurements.",
     "Treat the observations as incomplete."),
    ("citation.future-time", "warning", "A timestamp is after the page's date.",
     "Save the page again."),
    ("citation.id-conflict", "warning", "An observation id has different content on another page.",
     "Keep both pages: the observation was rewritten, or one page was modified."),
    ("citation.numbering-gap", "note", "Reference numbers are skipped.",
     "References may be missing. Compare with the paper's bibliography."),
    ("citation.other-id", "warning", "A signed record has the ledger's title under another id.",
     "Check the ledger's id: it is wrong, or two papers share a title."),
    ("citation.resolved-elsewhere", "note",
     "A work that is unresolved here is verified on another page.",
     "Read the work's standing on the other page."),
    ("citation.standing-unknown", "warning",
     "A standing line has an unknown form: a possible retraction.",
     "Read the line, and the notice at the work's publisher."),
    ("citation.subject-confirmed", "note",
     "A signed record confirms the ledger's paper, but not its observations.",
     "The observations remain unsigned."),
    ("citation.title-mismatch", "error", "The ledger's title does not match the signed hash.",
     "Save the page again, and compare its title with arXiv's, including TeX."),
    ("citation.title-unconfirmed", "warning", "A non-ASCII title does not match the signed hash.",
     "The hash rule for such text is unknown. Compare the title with arXiv's manually."),
    ("citation.unlisted", "warning", "The other paper's complete, later page lacks this citation.",
     "Look for the citation in the citing paper's bibliography."),
    ("citation.version-mismatch", "error",
     "The run's signed records are of other versions than the ledger.",
     "Add the bundle of the ledger's version, or check the ledger separately."),
    ("corpus.changed", "note", "The paper's signed content changed since an earlier download.",
     "Read the change."),
    ("corpus.earlier-build", "note",
     "A later download is an earlier build with the same statements.",
     "No action is required."),
    ("corpus.equivocation", "warning", "Two copies contain conflicting snapshots by one signer.",
     "Keep both files, and write a proof with `pith-verify compare A B --proof FILE`."),
    ("corpus.graph-differs", "warning", "The paper's verified bundle has only other snapshots.",
     "Download both again: they are from different builds, or the graph was modified."),
    ("corpus.lost-event", "warning", "The newer copy lacks an event, and nothing replaces it.",
     "Keep the older file. `pith-verify compare A B` shows the lost event."),
    ("corpus.missing-paper", "warning", "A listed paper has no verified document.",
     "Fetch its bundle, or remove it from the list."),
    ("corpus.missing-record", "warning",
     "A record or signed integrity report of an earlier download is missing.",
     "Restore it. For a deliberate deletion, use --allow-missing ID."),
    ("corpus.rollback", "warning", "A later download is an earlier build that lacks a statement.",
     "Download it again, or restore the later build. Accept it with --warn-on corpus.rollback."),
    ("corpus.state-differs", "warning", "A verified bundle with this number has another state.",
     "Download both again: they are from different builds, or the state was modified."),
    ("corpus.vouched", "note", "A verified bundle in the run has an equal state or snapshot.",
     "Keep the bundle with this document, which is unsigned without it."),
    ("corpus.wrong-address", "error", "The path is the Pith address of another paper or kind.",
     "The mirror serves the wrong document at this address. Fetch that number again."),
    ("event.conflict", "warning", "One signer signed different snapshots for the same time.",
     "Keep the file, and write a proof with `pith-verify compare FILE FILE --proof PROOF`."),
    ("event.cosigned", "warning", "An event is signed by a key that only the bundle lists.",
     "If you know that key, trust it with --key, together with the bundle's signer."),
    ("event.equivocation", "warning",
     "One key signed different, unordered statements about one target.",
     "Read the events before relying on them. Gate with --fail-on event.equivocation."),
    ("event.finding-group", "note", "Several integrity findings share a target.",
     "No action is required: replay counts them as an equivocation, but they do not conflict."),
    ("event.inconclusive-proof", "note",
     "A proof is about an event type of which several may be valid together.",
     "Read both events: they are signed, but may not contradict each other."),
    ("event.missing-previous", "warning", "An event's `prev_event` is not in the bundle.",
     "An event may have been withheld. Compare with a copy from another date or mirror."),
    ("event.no-conflict", "error", "The events of an equivocation proof do not conflict.",
     "Ignore the file: it proves nothing about the signer."),
    ("event.unknown-type", "note", "Signed events of an unknown type were not interpreted.",
     "Read them: they may be corrections or challenges."),
    ("input.cross-check", "error", "The default and reference libraries disagree.",
     "This is a bug in pith-verify or a library. Report it with the document."),
    ("input.encoding", "error", "The bytes are not UTF-8, UTF-16 or UTF-32.",
     "Save it as UTF-8, or download it again."),
    ("input.not-json", "error", "The text is not JSON.",
     "Check the URL, and download it again."),
    ("input.unknown-kind", "error", "The JSON is not a Pith document.",
     "If the file is unrelated to Pith, omit it with --exclude GLOB."),
    ("input.unreadable", "error", "The input could not be read to its end.",
     "Fix the path, its permissions or the archive, or omit it with --exclude."),
    ("input.unsigned", "error", "The policy rejects this unsigned document.",
     "Use the paper's signed bundle, or accept the kind with --allow-unsigned KIND."),
    ("input.wrong-kind", "error", "The policy rejects this kind of document.",
     "Use a document of an allowed kind, or add this kind to --kind."),
    ("integrity.critical", "warning", "The document reports a critical finding about the paper.",
     "A verified report is not a clean paper. Gate with --fail-on integrity.critical."),
    ("integrity.finding", "note", "The document reports a non-critical finding.",
     "Read the finding."),
    ("integrity.unlisted-finding", "warning",
     "A signed non-critical finding is missing from the list.",
     "Download the document again."),
    ("integrity.unsigned", "warning",
     "An integrity finding has no signature, so the report is unsigned.",
     "Anyone could have written that finding. Download the report again."),
    ("key.not-in-force", "warning", "A mirror manifest lists an untrusted key.",
     "Do not take keys from a manifest. Bundles signed with that key will fail."),
    ("key.rotated", "warning", "The bundle was built after the key's `rotates_at`.",
     "Ask the key's owner whether it was still in use at that time."),
    ("key.untrusted", "error", "A signature is by an untrusted key.",
     "Check --key and --key-file. Trust only keys obtained independently of the document."),
    ("record.arxiv-mismatch", "error",
     "The record differs from arXiv's metadata for the same version.",
     "Compare the member with the paper's page on arXiv."),
    ("record.arxiv-unchecked", "warning",
     "arXiv's metadata neither confirms nor contradicts the record.",
     "Use a snapshot whose row ends at the record's version, or compare manually."),
    ("record.text-unconfirmed", "note",
     "Non-ASCII text does not match its hash, whose rule is unknown.",
     "Take the text from arXiv, not from this document."),
    ("record.unexpected", "error", "The document is not about the expected paper.",
     "Check --expect and the document's origin."),
    ("record.unsigned-content", "warning",
     "A record has authors or other content that its receipt does not cover.",
     "Verify the record together with its bundle, or take the content from the bundle."),
    ("schema.unsupported-version", "error", "The format version is unknown.",
     "Upgrade pith-verify."),
    ("state.not-reproduced", "warning", "Replay did not reproduce some signed parts of the state.",
     "Treat those parts as the signer's claim, or read the events."),
    ("timestamp.confirmed", "note", "A given Bitcoin block header confirms a timestamp proof.",
     "The date is as reliable as the source of the header."),
    ("timestamp.contradicted", "error",
     "A given Bitcoin block header contradicts a timestamp proof.",
     "Check the header's height. If it is right, the proof is false."),
    ("timestamp.pending", "warning", "A timestamp proof is not yet anchored in a block.",
     "Get a later copy of the proof; for a file, run `ots upgrade`."),
    ("timestamp.unconfirmed", "warning", "No given block header confirms a timestamp proof.",
     "If it names a Bitcoin block, give that block's header with --block-headers."),
    ("timestamp.unrelated", "warning", "A bundle's timestamp proof does not stamp its record.",
     "Do not take it as a date of this record."),
)
# fmt: on
CODES.update({row[0]: Code(*row[1:]) for row in _INDIVIDUAL_CODES})
