"""Validators for conditional requests (RFC 9110, section 13), and their cache in the mirror.

An entry applies only to the exact bytes that it was served with, so a missing, damaged or outdated
cache costs a full download and nothing else.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from verifier.common.files import open_atomic_write

CACHE_FILE_NAME = ".http-validators"
_VALUE_PATTERN = r'(?:W/)?"[!#-~]{0,200}"|\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT'
_LINE_PATTERN = re.compile(rf"(\w+) (\w+ (?:{_VALUE_PATTERN}))\s*", re.ASCII)


class Validator(NamedTuple):
    """The value of an `ETag` or `Last-Modified` header."""

    value: str

    @property
    def is_entity_tag(self) -> bool:
        """True for an `ETag`."""
        return self.value.endswith('"')

    def to_condition(self) -> dict[str, str]:
        """Return the header of a conditional request."""
        return {"If-None-Match" if self.is_entity_tag else "If-Modified-Since": self.value}

    def is_confirmed(self, headers: Mapping[str, str]) -> bool:
        """Return True if a 304 response with `headers` shows that the document is the same.

        A date must be repeated: a server also sends 304 for an older file, which is a rollback.
        """
        return self.is_entity_tag or headers.get("Last-Modified") == self.value


def select_validator(headers: Mapping[str, str]) -> Validator | None:
    """Return the best well-formed validator in the response `headers`, or None."""
    modified = headers.get("Last-Modified", "")
    # The file may change again within the second in which it was served.
    values = (headers.get("ETag", ""), "" if modified == headers.get("Date") else modified)
    valid_values = (value for value in values if re.fullmatch(_VALUE_PATTERN, value, re.ASCII))
    return next(map(Validator, valid_values), None)


class ValidatorCache:
    """The validators of the mirror at `root`: a line per server and number, written by `close`."""

    def __init__(self, root: Path) -> None:
        self._path = root / CACHE_FILE_NAME
        self._entries: dict[str, str] = {}
        self._is_modified = False
        if self._path.is_file():
            with self._path.open(encoding="ascii", errors="replace") as stream:
                matches = filter(None, map(_LINE_PATTERN.fullmatch, stream))
                self._entries = {match[1]: match[2] for match in matches}

    def get_validator(self, server_name: str, suffix: str, raw: bytes) -> Validator | None:
        """Return the validator with which `server_name` served `raw` for `suffix`, or None."""
        digest, _, value = self._entries.get(_make_key(server_name, suffix), "").partition(" ")
        return Validator(value) if value and digest == _compute_digest(raw) else None

    def set_validator(
        self, server_name: str, suffix: str, raw: bytes, validator: Validator
    ) -> None:
        """Record that `server_name` served `raw` for `suffix` with `validator`."""
        key, entry = _make_key(server_name, suffix), f"{_compute_digest(raw)} {validator.value}"
        self._is_modified |= self._entries.get(key) != entry
        self._entries[key] = entry

    def close(self) -> None:
        """Write the cache if it changed. A failure is ignored, since no result depends on it."""
        if self._is_modified:
            with suppress(OSError), open_atomic_write(self._path) as stream:
                stream.writelines(
                    f"{key} {entry}\n".encode() for key, entry in self._entries.items()
                )


def _make_key(server_name: str, suffix: str) -> str:
    return _compute_digest(f"{server_name} {suffix}".encode(errors="replace"))


def _compute_digest(raw: bytes) -> str:
    return sha256(raw).hexdigest()[:32]
