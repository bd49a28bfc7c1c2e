"""Detection of archive formats from the name and the first bytes of a file."""

import re

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_UNSUPPORTED_FORMATS = {
    rb"7z\xbc\xaf\x27\x1c": "7-Zip",
    rb"Rar!\x1a\x07": "RAR",
    rb"PK\x07\x08": "split zip",
    rb"MSCF\0{4}": "Cabinet",
    rb"\x04\x22\x4d\x18": "LZ4",
    rb"LZIP\x01": "lzip",
    rb"\x89LZO\0": "lzop",
    rb"(?s)\x5d\0...(\xff{8}|.{5}\0{3})\0": "LZMA",  # Any dictionary size and content size.
    rb"\x1f\x9d": "Unix compress",
    rb"\xff\x06\0\0sNaPpY": "Snappy",
    rb"07070[127]00": "cpio",
    rb"hsqs": "SquashFS",
}
_PREFIXED_MAGIC_PATTERN = rb"\n(PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ\0|\x28\xb5\x2f\xfd|BZh\d1AY&SY)"
_ARCHIVE_NAME_PATTERN = r"(?i)\.(zip|tar|t[gx]z|tbz2?|tzst|gz|bz2|xz|zst|7z|rar|lzma|cpio|iso)\Z"
_MULTI_FILE_NAME_PATTERN = r"(?i)\.(zip|tar(\.(gz|bz2|xz|zst))?|t[gx]z|tbz2?|tzst)\Z"
_TAR_BLOCK_BYTES = 512


def has_archive_name(path: str) -> bool:
    """Return True if `path` has the suffix of a zip or tar archive, compressed or not."""
    return re.search(_MULTI_FILE_NAME_PATTERN, path) is not None


def is_tar(head: bytes) -> bool:
    """Return True if `head` starts with a tar header: POSIX, GNU, or V7 with a valid checksum."""
    if head.startswith((b"ustar\0", b"ustar  \0"), 257):
        return True
    if head[99:100] != b"\0" or not head[148:156].strip(b"\0 ").isdigit():
        return False
    import tarfile

    try:
        tarfile.TarInfo.frombuf(head[:_TAR_BLOCK_BYTES], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def is_archive(head: bytes) -> bool:
    """Return True if `head` is the start of a zip or tar archive."""
    return head.startswith(_ZIP_MAGIC) or is_tar(head)


def has_zip_end(tail: bytes) -> bool:
    """Return True if `tail`, the last bytes of a file, ends with the index of a zip archive."""
    match = re.search(rb"(?s)PK\x05\x06\0{4}(?!\0\0)(..)\1.{8}(..)", tail)
    return match is not None and match.end() + int.from_bytes(match[2], "little") == len(tail)


def describe_unreadable_archive(name: str, head: bytes) -> str | None:
    """Return an error message if the file `name` is an archive that cannot be opened, else None.

    `head` is the start of its content, which is in no supported format.
    """
    if format_name := _detect_unsupported_format(head):
        return f"the {format_name} format is not supported; unpack or exclude this file"
    # arXiv serves a PDF in place of a source archive, and an empty tar archive is all zeros.
    is_binary = b"\0" in head and head.strip(b"\0") and not head.startswith(b"%PDF")
    if (is_binary or not head) and re.search(_ARCHIVE_NAME_PATTERN, name):
        return "named as an archive, but damaged or in an unsupported format"
    return None


def _detect_unsupported_format(head: bytes) -> str | None:
    for magic, format_name in _UNSUPPORTED_FORMATS.items():
        if re.match(magic, head):
            return format_name
    # Lines of text precede the archive, as in an installer script.
    match = re.search(_PREFIXED_MAGIC_PATTERN, head)
    return "prefixed archive" if match and b"\0" not in head[: match.start()] else None
