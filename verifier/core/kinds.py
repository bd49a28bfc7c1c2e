"""Detect the kind of a JSON document.

The kind selects the checks, so a document must not be able to select weaker ones: any one bundle
marker makes it a bundle, and markers of two kinds are an error.
"""

from typing import Literal, get_args

from verifier.common.errors import InputError
from verifier.common.findings import make_finding
from verifier.common.limits import MAX_EVENTS, MAX_LISTED_KEYS
from verifier.core.parser import Json, JsonObject

type Verdict = Literal["verified", "unsigned", "failed"]
Kind = Literal[
    "bundle",
    "state",
    "record",
    "integrity",
    "manifest",
    "citations",
    "proof",
    "graph",
    "timestamp",
    "unknown",
]

KINDS: tuple[Kind, ...] = tuple(
    kind for kind in get_args(Kind) if kind not in ("timestamp", "unknown")
)
"""The kinds of Pith's documents. A `timestamp` is an OpenTimestamps proof beside one of them."""
MAY_BE_UNSIGNED: tuple[Kind, ...] = tuple(kind for kind in KINDS if kind not in ("bundle", "proof"))

BUNDLE_MARKERS = ("bundle_type", "bundle_version", "bundle_signature", "state")
INTEGRITY_SCHEMA = "pith-integrity/v1.json"
_GRAPH_MARKERS = frozenset(("paper", "claims", "builder_version"))
_NON_RECORD_MEMBERS = (
    *("events", "current", "applied_event_ids", "state_version", "manifest_version", "mirrors"),
)
_NON_GRAPH_MEMBERS = ("receipt", "signature", "public_keys")
_TYPE_MEMBERS: tuple[tuple[str, Kind], ...] = (
    ("state_type", "state"),
    ("manifest_type", "manifest"),
    ("proof_type", "proof"),
)
_RECORD_TYPE = "pith_number_record"
MARKER_NAMES = (
    *(name for name in BUNDLE_MARKERS if name != "state"),
    *(name for name, _ in _TYPE_MEMBERS),
    *("canonical_record", "title_canon_sha256", "abstract_canon_sha256", "abstract_excerpt"),
)
"""Member names that identify a Pith document in unparsed text; "state" is too common for that."""
MARKER_VALUES = (_RECORD_TYPE, INTEGRITY_SCHEMA)
"""Suffixes of string values that identify a Pith document in unparsed text."""


def detect_kind(value: Json) -> Kind:
    """Return the kind of `value`. Raises `InputError` unless it has markers of exactly one kind."""
    if isinstance(value, list) and value and _list_marked_kinds(value[0]):
        message = "expected one Pith document, found an array of them; give one on each line"
        raise InputError(make_finding("input.unknown-kind", message))
    if value == []:
        message = "the array is empty; if it is not meant to contain documents, use --exclude"
        raise InputError(make_finding("input.unknown-kind", message))
    kinds = _list_marked_kinds(value)
    if not kinds:
        message = (
            "this JSON is not a Pith bundle, state, record, graph, integrity report, mirror "
            "manifest or proof; if it is not meant to be, skip it with --exclude"
        )
        raise InputError(make_finding("input.unknown-kind", message))
    if kinds == ["record"] and (member := _find_foreign_member(value)):
        message = "a record's receipt does not authenticate this member of another document kind"
        raise InputError(make_finding("input.ambiguous-kind", message, f"/{member}"))
    if kinds == ["graph"] and (member := _find_foreign_member(value, _NON_GRAPH_MEMBERS)):
        message = "the document has the markers of a graph, and this member of another kind"
        raise InputError(make_finding("input.ambiguous-kind", message, f"/{member}"))
    if len(kinds) > 1:
        message = f"the document has markers of these kinds: {', '.join(kinds)}"
        raise InputError(make_finding("input.ambiguous-kind", message))
    return kinds[0]


def _list_marked_kinds(value: Json) -> list[Kind]:
    """Return each kind of which `value` has a marker."""
    if not isinstance(value, dict):
        return []
    is_bundle = not value.keys().isdisjoint(BUNDLE_MARKERS)
    kinds: list[Kind] = ["bundle"] if is_bundle else []
    kinds += [kind for member, kind in _TYPE_MEMBERS if member in value]
    if isinstance(schema := value.get("schema"), str) and schema.endswith(INTEGRITY_SCHEMA):
        kinds.append("integrity")
    has_record = "canonical_record" in value or ("source" in value and "metadata" in value)
    is_served_record = value.get("record_type") == _RECORD_TYPE
    if is_served_record or (has_record and not is_bundle):
        kinds.append("record")
    # A served record may repeat the sections of its snapshot.
    if value.keys() >= _GRAPH_MARKERS and not is_served_record:
        kinds.append("graph")
    return kinds


def _find_foreign_member(document: JsonObject, further_names: tuple[str, ...] = ()) -> str | None:
    """Return a member of a record or graph `document` that belongs to another kind, or None.

    Otherwise any document would pass with its markers removed and a genuine receipt, or a graph's
    markers, added. `further_names` are foreign as well.
    """
    # A served record may have an `integrity` section, as a snapshot has.
    if "integrity" in document and ("arxiv_id" in document or "schema" in document):
        return "integrity"
    names = [name for name in (*_NON_RECORD_MEMBERS, *further_names) if name in document]
    if "events" in names and document.get("record_type") == _RECORD_TYPE:
        names.remove("events")  # `check_record` checks them.
    return next(iter(names), None)


def check_array_lengths(document: JsonObject) -> None:
    """Raise `InputError` if `document` lists more events or keys than the limits allow."""
    for name, limit, code in (
        ("events", MAX_EVENTS, "input.too-many-events"),
        ("public_keys", MAX_LISTED_KEYS, "input.too-many-values"),
        ("mirrors", MAX_LISTED_KEYS, "input.too-many-values"),
    ):
        entries = document.get(name)
        if isinstance(entries, list) and len(entries) > limit:
            message = f"there are {len(entries):,} {name}, and the limit is {limit:,}"
            raise InputError(make_finding(code, message, f"/{name}"))
