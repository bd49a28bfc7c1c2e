"""Pack the files that the page's Python needs. build.js runs this module inside Pyodide.

The pinned interpreter compiles and compresses them, so the result does not depend on the host.
"""

import gzip
import json
import marshal
import sys
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

_UNCHECKED_HASH_FLAGS = (1).to_bytes(4, "little")  # PEP 552.


def compress_file(path: str) -> None:
    """Write the gzip form of the file `path`, without a timestamp, to `path` + `.gz`."""
    Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes(), 4, mtime=0))


def pack_modules(stdlib_path: str, site_directory: str, output_directory: str) -> None:
    """Write `stdlib`, `site` and `site-index` to `output_directory`.

    `stdlib` is the zip `stdlib_path`. `site` is the concatenation of the files in `site_directory`,
    whose paths and sizes are in `site-index`. Both gain the bytecode of every imported module,
    because compiling would take most of the page's startup time. In `stdlib` it replaces source.
    """
    imported_paths = {getattr(module, "__file__", None) for module in [*sys.modules.values()]}
    stdlib = BytesIO()
    with ZipFile(stdlib_path) as source, ZipFile(stdlib, "w") as target:
        for name in source.namelist():
            content, path = source.read(name), f"{stdlib_path}/{name}"
            if path in imported_paths:
                target.writestr(ZipInfo(f"{name}c"), _compile_source(content, path))
            else:
                target.writestr(ZipInfo(name), content)
    files = {}
    for path in sorted(str(path) for path in Path(site_directory).rglob("*") if path.is_file()):
        files[path] = content = Path(path).read_bytes()
        if path in imported_paths and path.endswith(".py"):
            files[cache_from_source(path)] = _compile_source(content, path)
    index = [(path, len(content)) for path, content in files.items()]
    Path(output_directory, "stdlib").write_bytes(stdlib.getvalue())
    Path(output_directory, "site").write_bytes(b"".join(files.values()))
    Path(output_directory, "site-index").write_text(json.dumps(index))


def _compile_source(source: bytes, path: str) -> bytes:
    """Return the content of a `.pyc` file for `source`, which is installed at `path`."""
    code = compile(source, path, "exec", dont_inherit=True)
    return MAGIC_NUMBER + _UNCHECKED_HASH_FLAGS + source_hash(source) + marshal.dumps(code)
