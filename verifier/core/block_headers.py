"""The Bitcoin block headers that the user trusts.

A header's proof of work is checked. Its height, and that it is on the main chain, are not: neither
can be derived from its 80 bytes.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import NamedTuple

from verifier.common.errors import InputError, UsageError
from verifier.common.text import escape_path, truncate_text
from verifier.core.parser import decode_text

MAX_HEADER_COUNT = 100_000
MAX_FILE_BYTES = 400 * MAX_HEADER_COUNT
MIN_DIFFICULTY = 10**10
"""Bitcoin has been above this since 2014. A CPU mines a header of difficulty 1 in minutes."""
INSTALL_HINT = "the extra `timestamps` is not installed; run: pip install opentimestamps"

_HEADER_BYTES = 80
_LINE_PATTERN = r'"?([0-9]{1,10})"?[\s,;:]+"?([0-9a-fA-F]{160})"?'


class BlockHeader(NamedTuple):
    """The fields of a header that confirm a timestamp."""

    merkle_root: str
    """Hexadecimal, in the reversed byte order that block explorers show."""
    time: int
    """Seconds since 1970, as stated by the miner."""


type BlockHeaders = dict[int, BlockHeader]
type BlockHeaderSource = str | os.PathLike[str] | Mapping[int, bytes]
"""The path of a file with lines `HEIGHT HEX`, or each header's 80 bytes by its height."""


def is_library_installed() -> bool:
    """Return True if the extra `timestamps` is installed. Does not import it."""
    return find_spec("opentimestamps") is not None


def load_block_headers(source: BlockHeaderSource) -> BlockHeaders:
    """Return the headers in `source`, sorted by height.

    Raises `UsageError` if the extra is not installed, or `source` is unreadable, empty, over a
    limit, or has an invalid header or two different ones for a height.
    """
    if not is_library_installed():
        raise UsageError(f"block headers cannot be checked: {INSTALL_HINT}")
    entries: Iterable[tuple[str, int, bytes]]
    if isinstance(source, Mapping):
        name = "block_headers"
        entries = ((f"{name}[{height!r}]", height, raw) for height, raw in source.items())
    else:
        name = escape_path(os.fspath(source))
        entries = _read_entries(source, name)
    headers: BlockHeaders = {}
    for count, (location, height, raw) in enumerate(entries, 1):
        if count > MAX_HEADER_COUNT:
            raise UsageError(f"{name} has more than {MAX_HEADER_COUNT:,} block headers")
        if not (isinstance(height, int) and isinstance(raw, bytes) and len(raw) == _HEADER_BYTES):
            raise UsageError(f"{location}: expected an integer height and {_HEADER_BYTES} bytes")
        header = _parse_header(raw, location)
        if headers.setdefault(height, header) != header:
            raise UsageError(f"{location}: block {height} already has a different header")
    if not headers:
        raise UsageError(f"{name} has no block header")
    return dict(sorted(headers.items()))


def _read_entries(path: str | os.PathLike[str], name: str) -> Iterator[tuple[str, int, bytes]]:
    """Yield the location, height and bytes of each line of the file `path`, shown as `name`."""
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
        if len(raw) > MAX_FILE_BYTES:
            raise UsageError(f"{name} is too large for {MAX_HEADER_COUNT:,} block headers")
        text = decode_text(raw)
    except (OSError, InputError) as error:
        raise UsageError(f"{name}: cannot be read: {getattr(error, 'strerror', error)}") from None
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        if not (match := re.fullmatch(_LINE_PATTERN, content)):
            raise UsageError(
                f"{name}:{number}: expected a block height and its header as 160 hexadecimal "
                f"digits, found {truncate_text(content, 40)!r}"
            )
        yield f"{name}:{number}", int(match[1]), bytes.fromhex(match[2])


def _parse_header(raw: bytes, location: str) -> BlockHeader:
    """Return the header `raw`. Raises `UsageError` at `location` if it has too little work."""
    from bitcoin import core  # type: ignore[import-untyped]

    header = core.CBlockHeader.deserialize(raw)
    try:
        core.CheckProofOfWork(header.GetHash(), header.nBits)
    except core.CheckProofOfWorkError:
        raise UsageError(f"{location}: the header has no valid proof of work") from None
    if header.difficulty < MIN_DIFFICULTY:
        raise UsageError(
            f"{location}: the header's difficulty is {header.difficulty:,.0f}, "
            f"below the minimum of {MIN_DIFFICULTY:,}"
        )
    return BlockHeader(core.b2lx(header.hashMerkleRoot), header.nTime)
