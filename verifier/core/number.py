"""Pith Numbers, and the hash of a title or abstract."""

from base64 import b32encode
from hashlib import sha256
from typing import NamedTuple

from verifier.common.errors import InputError
from verifier.core import schema
from verifier.core.canonical import canonicalize
from verifier.core.parser import JsonObject

SUFFIX_LENGTH = 26
SHORT_LENGTH = 8
ARXIV_DOI = "10.48550/arxiv."


class Source(NamedTuple):
    """The paper that a document is about."""

    kind: str
    id: str
    version: int | None

    def __str__(self) -> str:
        kind = "arXiv" if self.kind == "arxiv" else self.kind
        return f"{kind}:{self.id}" + ("" if self.version is None else f"v{self.version}")


def pith_number(record: JsonObject) -> str:
    """Return the number, `pith:YYYY:S`, of `record`. Raises `InputError` if it is invalid."""
    digest = sha256(canonicalize(record)).digest()
    if not schema.is_schema_valid("record", record):
        raise InputError(schema.list_violations("record", record, "")[0])
    return format_pith_number(record, digest)


def format_pith_number(record: JsonObject, digest: bytes) -> str:
    """Return the number of the valid `record` whose SHA-256 is `digest`."""
    # The year is that of the first submission, which the arXiv id need not share.
    return f"pith:{record['metadata']['submitted_at'][:4]}:{encode_base32_prefix(digest)}"


def encode_base32_prefix(digest: bytes) -> str:
    """Return the first `SUFFIX_LENGTH` base32 characters of the SHA-256 `digest`."""
    return b32encode(digest)[:SUFFIX_LENGTH].decode()


def get_number_suffix(number: str) -> str:
    """Return `S` of the `number` `pith:YYYY:S`."""
    return number[-SUFFIX_LENGTH:]


def format_short_number(number: str) -> str:
    """Return `pith:` and the first `SHORT_LENGTH` characters of the suffix of `number`."""
    return f"pith:{get_number_suffix(number)[:SHORT_LENGTH]}"


def hash_normalized_text(text: str) -> str:
    """Return the canonical hash of the title or abstract `text`. Confirmed for ASCII only."""
    return sha256(" ".join(text.split()).lower().encode()).hexdigest()
