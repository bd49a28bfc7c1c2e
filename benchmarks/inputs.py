"""Directories and archives of documents, generated once and cached in build/benchmarks."""

import gzip
import os
import shutil
import tarfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.documents import ROOT
from verifier.core.backends import parse_json
from verifier.core.number import pith_number
from verifier.testing import to_bytes

CACHE_DIRECTORY = Path(os.environ.get("BENCHMARK_DATA", ROOT / "build/benchmarks"))


def _get_or_create(name, write_input):
    path = CACHE_DIRECTORY / name
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        partial_path = CACHE_DIRECTORY / f"partial-{name}"
        shutil.rmtree(partial_path, ignore_errors=True)
        write_input(partial_path)
        partial_path.rename(path)
    return path


def encode_document(factory, arguments, index):
    """Return the bytes of the document `factory(index, *arguments)`."""
    document = factory(index, *arguments)
    return document if isinstance(document, bytes) else to_bytes(document)


def _generate_documents(factory, count, arguments=()):
    with ProcessPoolExecutor() as pool:
        yield from pool.map(
            partial(encode_document, factory, arguments), range(count), chunksize=50
        )


def build_directory(factory, count, *arguments):
    """Return a directory of `count` documents from `factory(index, *arguments)`."""

    def write_input(path):
        path.mkdir()
        for index, raw in enumerate(_generate_documents(factory, count, arguments)):
            (path / f"{index:06}.json").write_bytes(raw)

    return _get_or_create("-".join(map(str, (factory.__name__, *arguments, count))), write_input)


def build_file(factory, *arguments):
    """Return the path of the document `factory(0, *arguments)`."""
    return build_directory(factory, 1, *arguments) / "000000.json"


def build_jsonl(factory, count):
    """Return the path of a JSON Lines file of `count` documents from `factory`."""

    def write_input(path):
        with path.open("wb") as stream:
            stream.writelines(raw + b"\n" for raw in _generate_documents(factory, count))

    return _get_or_create(f"{factory.__name__}-{count}.jsonl", write_input)


def convert_directory(source, layout):
    """Return the path of the directory `source` converted to `layout`.

    `layout` is an archive or JSON Lines extension, `list`, `mirror` or `gzipped`.
    """
    paths = sorted(source.iterdir())

    def write_input(path):
        if layout.startswith("tar"):
            with tarfile.open(path, f"w:{layout[4:]}") as archive:
                archive.add(source, ".")
        elif layout == "zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for file in paths:
                    archive.write(file, file.name)
        elif layout.startswith("jsonl"):
            with (gzip.open if layout.endswith("gz") else open)(path, "wb") as stream:
                stream.writelines(file.read_bytes() + b"\n" for file in paths)
        elif layout == "list":
            path.write_text("".join(f"{file}\n" for file in paths))
        else:
            for file in paths:
                _copy_to_layout(path, file, layout)

    return _get_or_create(f"{source.name}.{layout}", write_input)


def _copy_to_layout(root, source, layout):
    raw = source.read_bytes()
    if layout == "mirror":
        target = root / "pith" / pith_number(parse_json(raw).value["canonical_record"])[-26:]
        target /= "bundle.json"
    else:
        target, raw = root / f"{source.name}.gz", gzip.compress(raw)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(raw)
