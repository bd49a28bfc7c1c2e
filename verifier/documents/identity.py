"""The values that a canonical record determines, and the checks of members that repeat them.

A member that repeats such a value may be absent unless the schema requires it. If it is present,
it must match. In each function, `identity` is the record and `pointer` locates the checked value.
"""

from hashlib import sha256

from verifier.common.text import ABSENT
from verifier.core.number import (
    ARXIV_DOI,
    Source,
    format_pith_number,
    format_short_number,
    get_number_suffix,
    hash_normalized_text,
)
from verifier.core.parser import Json, JsonObject
from verifier.documents.context import Check, VerificationContext
from verifier.documents.result import RecordIdentity
from verifier.documents.signatures import require_digest

SOURCE_MEMBERS = ("kind", "id", "version")
_FLAT_SOURCE_MEMBERS = {"source_kind": "kind", "source_id": "id", "source_version": "version"}
PAPER_TO_METADATA = {
    "primary_cat": "primary_cat",
    "submitted_at": "submitted_at",
    "license": "license",
    "cross_cats": "cross_cats_sorted",
}
_EXCERPT_LENGTH = 600
# Normalizing a text for its hash takes over 20 times its size in memory.
MAX_TEXT_LENGTH = 100_000


def identify_record(
    context: VerificationContext, record: JsonObject, pointer: str
) -> RecordIdentity:
    """Return the identity of the well-formed `record` at `pointer`, and store it in `context`."""
    canonical = context.encode(record)
    digest = sha256(canonical).digest()
    stated = record["source"]
    source = Source(stated["kind"], stated["id"], int(stated["version"]))
    number = format_pith_number(record, digest)
    builder = context.builder
    builder.pith_number, builder.source = number, source
    builder.canonical_record, builder.record_pointer = canonical, pointer
    return RecordIdentity(record, canonical, digest, number, source, context.encode)


def check_created_record(
    check: Check, payload: JsonObject, pointer: str, identity: RecordIdentity
) -> None:
    """Fail `check` unless the `record_created` `payload` has the record and matching claims."""
    record = payload["canonical_record"]
    if check.context.encode_transient(record) == identity.canonical:
        check_claims(check, payload, pointer, identity)
    else:
        code, message = "event.record-mismatch", "the event contains a different record"
        check.report_difference(
            code, message, f"{pointer}/canonical_record", identity.record, record
        )


def check_claims(check: Check, parent: JsonObject, pointer: str, identity: RecordIdentity) -> None:
    """Fail `check` if a hash, number or source that `parent` states differs from the record's."""
    if "canonical_sha256" in parent:
        hash_pointer = f"{pointer}/canonical_sha256"
        require_digest(check, "record", parent["canonical_sha256"], identity.digest, hash_pointer)
    code, origin, number = "record.number-mismatch", "the record's number", identity.number
    if "pith_number" in parent:
        check.require_member(code, parent, pointer, "pith_number", number, origin)
    if "short_pith_number" in parent:
        short_number = format_short_number(number)
        check.require_member(code, parent, pointer, "short_pith_number", short_number, origin)
    code, source = "record.source-mismatch", identity.record["source"]
    if "source" in parent:
        check_source(check, code, parent["source"], f"{pointer}/source", identity)
    for name, member in _FLAT_SOURCE_MEMBERS.items():
        if name in parent:
            check.require_member(code, parent, pointer, name, source[member], "the record's source")


def check_source(
    check: Check, code: str, source: Json, pointer: str, identity: RecordIdentity
) -> None:
    """Add a finding with `code` to `check` for each difference of `source` from the record's."""
    expected, origin = identity.record["source"], "the record's source"
    # The schema makes `kind` and `id` strings; only for `version` does `==` equate two types.
    if source == expected and type(source["version"]) is type(expected["version"]) is int:
        return
    if isinstance(source, dict):
        for name in SOURCE_MEMBERS:
            check.require_member(code, source, pointer, name, expected[name], origin)
    else:
        message = "source is not an object"
        check.add_finding(code, message, pointer, expected=expected, actual=source)


def build_known_aliases(identity: RecordIdentity) -> dict[str, str]:
    """Return the alias values that follow from `identity`, by alias kind."""
    suffix, source = get_number_suffix(identity.number), identity.source
    known = {"pith_short_8": suffix[:8], "pith_short_12": suffix[:12], "pith_short_16": suffix[:16]}
    if source.kind == "arxiv":
        known["arxiv"] = source.id
        known["arxiv_version"] = f"{source.id}v{source.version}"
        known["doi"] = ARXIV_DOI + source.id
    return known


def check_aliases(
    check: Check, aliases: list[JsonObject], pointer: str, identity: RecordIdentity
) -> bool:
    """Fail `check` for each of `aliases` that has a known form and names a different paper.

    Any other alias, such as a journal's DOI, is accepted. Returns True if the record determines
    every alias.
    """
    code, message = "record.alias-mismatch", "alias_value names a different paper"
    known, source = build_known_aliases(identity), identity.source
    are_all_derived = True
    for index, alias in enumerate(aliases):
        kind, value = alias["alias_kind"], alias["alias_value"]
        if value == (expected := known.get(kind)):
            continue
        are_all_derived = False
        if expected and _is_different_paper(kind, value.lower(), expected, source):
            value_pointer = f"{pointer}/{index}/alias_value"
            check.add_finding(code, message, value_pointer, expected=expected, actual=value)
    return are_all_derived


def _is_different_paper(kind: str, value: str, expected: str, source: Source) -> bool:
    """Return True if the lower-case alias `value` of `kind` names a paper other than `source`.

    Letter case, an "arxiv:" prefix and the record's own version suffix may differ from `expected`.
    """
    if kind.startswith("pith_short"):
        return value != expected.lower()
    if kind == "doi" and not value.startswith(ARXIV_DOI):
        return False
    arxiv_id = value.removeprefix(ARXIV_DOI if kind == "doi" else "arxiv:")
    return arxiv_id.removesuffix(f"v{source.version}") != source.id.lower()


def check_paper(
    check: Check, code: str, paper: JsonObject, pointer: str, identity: RecordIdentity
) -> set[str]:
    """Return the members of `paper` that the record confirms, and store a confirmed title.

    Adds a finding with `code` to `check` for each member that contradicts the record.
    """
    metadata = identity.record["metadata"]
    confirmed = set()
    for name, member in PAPER_TO_METADATA.items():
        actual, expected = paper.get(name, ABSENT), metadata[member]
        if actual == expected or _is_equivalent(actual, expected):
            confirmed.add(name)
        elif actual is not ABSENT:
            check.require_member(code, paper, pointer, name, expected, "the record's metadata")
    title, abstract = paper.get("title", ABSENT), paper.get("abstract_excerpt", ABSENT)
    if _check_text_hash(check, code, title, f"{pointer}/title", metadata, "title"):
        confirmed.add("title")
        check.context.builder.title = " ".join(title.split())
    if isinstance(abstract, str) and len(abstract) >= _EXCERPT_LENGTH:
        return confirmed  # The excerpt may be truncated, and the hash is of the whole abstract.
    if _check_text_hash(check, code, abstract, f"{pointer}/abstract_excerpt", metadata, "abstract"):
        confirmed.add("abstract_excerpt")
    return confirmed


def _is_equivalent(actual: Json, expected: Json) -> bool:
    """Return True if `actual` is the list `expected` in any order, or if both are empty.

    A missing license is "" in a record and null in a `paper` object.
    """
    if isinstance(actual, list):
        return bool(sorted(actual, key=str) == expected)
    return actual in (None, "") and expected in (None, "")


def _check_text_hash(
    check: Check, code: str, text: Json, pointer: str, metadata: JsonObject, name: str
) -> bool:
    """Return True if `text` matches the hash that `metadata` has for `name`, title or abstract.

    A mismatch adds `code` to `check`. For non-ASCII text it is inconclusive, and adds a warning.
    """
    if text is ABSENT:
        return False
    if isinstance(text, str) and len(text) > MAX_TEXT_LENGTH:
        message = f"the {name} has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
        check.add_finding(code, message, pointer)
        return False
    expected = metadata[f"{name}_canon_sha256"]
    actual = hash_normalized_text(text) if isinstance(text, str) else text
    if actual == expected:
        return True
    message = f"the {name} does not match {name}_canon_sha256"
    if isinstance(text, str) and not text.isascii():
        message += ", whose normalization is known only for ASCII text"
        check.add_finding("record.text-unconfirmed", message, pointer)
    else:
        check.add_finding(code, message, pointer, expected=expected, actual=actual)
    return False
