"""Timestamp parsing, so that times in different zones compare correctly."""

from datetime import UTC, datetime

PROOF_MAGIC = b"\0OpenTimestamps\0\0Proof\0\xbf\x89\xe2\xe8\x84\xe8\x92\x94"
"""The first bytes of an OpenTimestamps proof."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_timestamp(text: str) -> int:
    """Return the ISO 8601 `text` in microseconds since 1970; no zone means UTC.

    Raises `ValueError` if `text` is not a valid timestamp.
    """
    time = datetime.fromisoformat(text)
    elapsed = (time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH
    return (elapsed.days * 86_400 + elapsed.seconds) * 1_000_000 + elapsed.microseconds
