"""Builders of tar and zip archives from a mapping of member names to contents."""

import io
import stat
import tarfile
import zipfile


class HardLink(str):
    """The target of a hard link in a tar archive."""


def build_tar(files, tar_format=tarfile.PAX_FORMAT):
    """Return a tar archive of `files`, a dict or pairs. A `str` content is a link target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type = tarfile.LNKTYPE if isinstance(content, HardLink) else tarfile.SYMTYPE
                entry.linkname, content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    """Return a zip archive of the dict `files`. A `str` content is a symbolic link's target."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFLNK if isinstance(content, str) else 0) << 16
            archive.writestr(entry, content, method, compresslevel=1)
    return buffer.getvalue()
