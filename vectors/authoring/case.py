"""Helpers that build cases in the format of `schemas/vector.schema.json`."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256

from verifier import Form, canonicalize
from verifier.core.parser import Json, JsonObject
from verifier.testing import Signer, to_bytes

type Cases = Iterator[JsonObject]

REGISTRY = Signer()
AUTHOR = Signer("author")
THIRD_PARTY = Signer("stranger")
DELETE = object()


def edit_members(document: JsonObject, changes: JsonObject) -> JsonObject:
    """Return a copy of `document` with `changes` applied.

    `changes` maps a path, such as `events/0/target`, to its new value or to `DELETE`.
    """
    copy: JsonObject = json.loads(to_bytes(document))
    for path, value in changes.items():
        set_member(copy, path, value)
    return copy


def set_member(parent: Json, path: str, value: Json) -> None:
    """Set the member of `parent` at `path` to `value`, or remove it if `value` is `DELETE`."""
    *segments, last_segment = (
        int(segment) if segment.isdigit() else segment for segment in path.split("/")
    )
    for segment in segments:
        parent = parent[segment]
    if value is DELETE:
        del parent[last_segment]
    else:
        parent[last_segment] = value


def hash_value(value: Json, form: Form = "pith-ascii") -> str:
    """Return the hexadecimal SHA-256 of `value` in `form`, by default that of integrity reports."""
    return sha256(canonicalize(value, form)).hexdigest()


def serialize_json(document: Json) -> str:
    """Return `document` as compact JSON text."""
    return to_bytes(document).decode()


def repeat_text(text: str, times: int) -> JsonObject:
    """Return the part of a `bytes` member that repeats `text` `times` times."""
    return {"repeat": text, "times": times}


def encode_parts(source: JsonObject | bytes | str | list[Json]) -> Json:
    """Return `source` (a document, bytes, text or a list of parts) as a `bytes` member."""
    if isinstance(source, dict):
        return serialize_json(source)
    return [{"hex": source.hex()}] if isinstance(source, bytes) else source


def make_key_entry(key: Signer | JsonObject) -> JsonObject:
    """Return the `keys` entry for `key`, which is a signer or already an entry."""
    return {"test": True, "hex": key.key.raw.hex()} if isinstance(key, Signer) else key


def expect_result(
    verdict: str, *codes: str, other_codes: Sequence[str] | None = None
) -> JsonObject:
    """Return the expected result of one document: `verdict` and the required `codes`.

    `other_codes` lists the additional codes allowed. By default a `failed` verdict allows any,
    because one defect may cause several findings, and the other verdicts allow none.
    """
    restriction = (
        {}
        if other_codes is None and verdict == "failed"
        else {"other_codes": list(other_codes or ())}
    )
    return {"verdict": verdict, "codes": list(codes), **restriction}


def make_case(
    task: str,
    name: str,
    reason: str,
    files: JsonObject,
    expected: JsonObject,
    keys: Sequence[Signer | JsonObject] = (REGISTRY,),
    **options: Json,
) -> JsonObject:
    """Return the case `name`, in which `task` on `files` with the trusted `keys` gives `expected`.

    `reason` becomes the `why` member, and `options` become additional members.
    """
    return {
        "name": name,
        "why": reason,
        "task": task,
        "expected": expected,
        "keys": [make_key_entry(key) for key in keys],
        **options,
        "files": [{"path": path, "bytes": encode_parts(source)} for path, source in files.items()],
    }


def make_verify_case(
    name: str,
    reason: str,
    files: JsonObject,
    results: list[JsonObject],
    passes: bool | None = None,
    **options: Json,
) -> JsonObject:
    """Return the `verify` case `name`, which expects one of `results` for each of `files`.

    `passes` defaults to whether every verdict is `verified`. `reason` and `options` are as for
    `make_case`.
    """
    if passes is None:
        passes = all(result["verdict"] == "verified" for result in results)
    return make_case(
        "verify", name, reason, files, {"passes": passes, "documents": results}, **options
    )


class _SingleDocumentCaseFactory:
    """Builds single-document `verify` cases that expect the given verdict."""

    def __init__(self, verdict: str) -> None:
        self.verdict = verdict

    def __call__(
        self,
        name: str,
        reason: str,
        source: Json,
        *codes: str,
        other_codes: Sequence[str] | None = None,
        stopped_by: str | None = None,
        path: str = "document.json",
        **options: Json,
    ) -> JsonObject:
        result = expect_result(self.verdict, *codes, other_codes=other_codes)
        if stopped_by:
            result["stopped_by"] = [stopped_by]
            options["passes"] = False
        return make_verify_case(name, reason, {path: source}, [result], **options)


expect_verified, expect_unsigned, expect_failed = map(
    _SingleDocumentCaseFactory, ("verified", "unsigned", "failed")
)
