"""Selection of the files in a directory or archive that are inputs: by glob, name and content."""

import copy
import json
import os
import re
from collections.abc import Iterable, Sequence

from verifier.common.limits import HEAD_BYTES
from verifier.core.kinds import MARKER_NAMES, MARKER_VALUES
from verifier.inputs.formats import has_archive_name
from verifier.inputs.globs import NO_MATCH, GlobMatch, Globs

_MARKER_PATTERN = "|".join(
    [rf'"{name}"\s*:' for name in MARKER_NAMES]
    + [re.escape(value).replace("/", r"\\?/") + '"' for value in MARKER_VALUES]
)
_SIGNATURE_PATTERN = rb'"signature_b64"\s*+:\s*+"(\\?[A-Za-z0-9+/]){86}=="'
# Any character of a marker may be encoded as an escape.
_ESCAPE_PATTERN = r"\\u00([2-7][0-9a-fA-F])"
# An object, an array, or whitespace up to the end of the head.
_JSON_START_PATTERN = r'\s*+(\{|\Z|\[[\[\s]*+([{"]|\Z|([-+.\deE]++|true|false|null|\])\s*+,))'
_SIDECAR_PATTERN = (
    r"(\.((md5|sha\d*|sha3-\d+|b2|b3|blake[23]b?)(sums?)?(\.txt)?|checksums?|sum|sfv|crc(32)?"
    r"|sig|sign|signature|asc|gpg|minisig|p7s|pem|crt|cert|ots|tsr|sigstore(\.json)?|intoto\.jsonl)"
    r"|zone\.identifier(:\$data)?)(\.(gz|bz2|xz|zst))?\Z"
)
# The files that `fetch` writes, and the addresses that Pith serves.
_MIRROR_PATH_PATTERN = (
    r"(?i)(\A|/)((history|evidence)/[a-z2-7]{26}/[0-9a-f]{64}\.gz\Z"
    r"|(pith/)?[a-z2-7]{26}(/(bundle|state|graph|integrity))?\.json"
    r"|pith/.*/(bundle|state|graph|integrity)\.json)"
)
_APPLE_DOUBLE_MAGIC = b"\x00\x05\x16\x07"


class Selection:
    """The `--include` and `--exclude` globs of a run, as applied in one directory or archive."""

    def __init__(
        self,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        own_files: Iterable[str] = (),
    ) -> None:
        """Raise `UsageError` for an invalid glob. `own_files` are the run's reports and keys."""
        self._include = Globs(include, is_exclude=False) if include else None
        self._exclude = Globs(exclude, is_exclude=True) if exclude else None
        self._own_paths = set(map(_resolve_parent, own_files))
        self._own_names = tuple(map(os.path.basename, self._own_paths))
        self._directory: str | None = None
        self._is_in_archive = False
        self._archive_match = NO_MATCH
        self._include_prefix = ("", "")

    def within_directory(self, prefix: str) -> Selection:
        """Return the selection for the paths in a directory argument, which start with `prefix`."""
        selection = copy.copy(self)
        selection._directory = prefix
        return selection

    def within_archive(self, path: str) -> Selection:
        """Return the selection for the members of the archive at `path`, a file or a member.

        A glob that includes an archive includes its members. If a discovered archive is not
        included, `include` sees it as a directory, so an anchored glob does not match at its root.
        """
        selection = self.within_directory("")
        selection._is_in_archive = True
        selection._archive_match = self._match_include(path)
        if self._directory is not None and not selection._archive_match.is_positive:
            selection._include_prefix = self._split_path(f"{path}/", *self._include_prefix)
        return selection

    def is_selected(self, path: str) -> bool:
        """Return True if `path` is to be read. The path of a directory ends in a slash.

        A directory or archive may contain included files, so it needs no `include` match.
        """
        if self._include and not path.endswith("/"):
            match = self._match_include(path)
            if not (match.is_positive or (match == NO_MATCH and has_archive_name(path))):
                return False
        return not self.is_excluded(path)

    def is_excluded(self, path: str) -> bool:
        """Return True if `path` matches `exclude`, or is a member in a `.git` directory."""
        if self._is_in_archive and "/.git/" in f"/{path}" and ".." not in path:
            return True
        return (
            self._exclude is not None and self._exclude.match(*self._split_path(path)).is_positive
        )

    def is_own_file(self, path: str) -> bool:
        """Return True if `path` is one of `own_files`."""
        return path.endswith(self._own_names) and _resolve_parent(path) in self._own_paths

    def _match_include(self, path: str) -> GlobMatch:
        if self._include is None:
            return NO_MATCH
        match = self._include.match(*self._split_path(path, *self._include_prefix))
        return match if match.is_positive else max(match, self._archive_match)

    def _split_path(self, path: str, argument: str = "", subpath: str = "") -> tuple[str, str]:
        """Append the part of `path` that the user gave to `argument`, and the rest to `subpath`."""
        directory = path if self._directory is None else self._directory
        return argument + directory, subpath + path.removeprefix(directory)


def _resolve_parent(path: str) -> str:
    """A final link is not resolved: one that has a report's name must not hide its target."""
    directory, name = os.path.split(path)
    return os.path.join(os.path.realpath(directory), name)


def has_json_name(name: str) -> bool:
    """Return True if the last component of the path `name` contains `.json` or `.ndjson`."""
    base = name.rpartition("/")[2].lower()
    return ".json" in base or ".ndjson" in base


def is_named_as_input(name: str, *, mirror_paths_only: bool = False) -> bool:
    """Return True if the path `name` makes a file an input, whatever its content.

    A checksum or signature file is not. `mirror_paths_only` disregards other JSON names.
    """
    if not mirror_paths_only and name.endswith(".json") and not name.endswith(".sigstore.json"):
        return True
    if re.search(_SIDECAR_PATTERN, name.rpartition("/")[2].lower()):
        return False
    if not mirror_paths_only and has_json_name(name):
        return True
    return re.search(_MIRROR_PATH_PATTERN, name) is not None


def is_apple_double(name: str, head: bytes) -> bool:
    """Return True if the file `name`, which starts with `head`, is macOS metadata (`._x.json`)."""
    return head.startswith(_APPLE_DOUBLE_MAGIC) and name.rpartition("/")[2].startswith("._")


def looks_like_document(head: bytes) -> bool:
    """Return True if `head`, the start or all of a file, is Pith JSON or a citation page."""
    from verifier.citations.detection import is_ledger

    return has_document_marker(head) if may_be_json(head) else is_ledger(head[:HEAD_BYTES])


def has_document_marker(raw: bytes) -> bool:
    """Return True if `raw` contains a member name or value that identifies a Pith document."""
    text = re.sub(_ESCAPE_PATTERN, lambda escape: chr(int(escape[1], 16)), _decode_text(raw))
    return re.search(_MARKER_PATTERN, text) is not None


def has_signed_document(raw: bytes) -> bool:
    """Return True if `raw` has a marker and a well-formed signature, unlike prose about Pith."""
    raw = raw.translate(None, b"\0\xfe\xff")  # Reduces UTF-16 and UTF-32 to ASCII.
    return re.search(_SIGNATURE_PATTERN, raw) is not None and has_document_marker(raw)


def may_be_json(head: bytes) -> bool:
    """Return True if a file that starts with `head` may be a JSON object or array."""
    return re.match(_JSON_START_PATTERN, _decode_text(head)) is not None


def _decode_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="ignore")
