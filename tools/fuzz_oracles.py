"""One function per parser. Each parses the bytes `raw` and asserts properties of the result.

A function raises what its parser raises, and `AssertionError` if a property is violated.
"""

import asyncio
import gzip
import io
import os
import re
import tarfile
import warnings
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import httpx

from tests.helpers.archives import HardLink, build_tar, build_zip
from tests.helpers.timestamps import HEIGHT, compute_merkle_root
from verifier.citations.grammar import NO_INBOUND
from verifier.citations.page import audit_page
from verifier.citations.parser import parse_ledger
from verifier.cli import canonicalize
from verifier.common.errors import InputError, UsageError
from verifier.core import accelerated
from verifier.core.arxiv import compute_number
from verifier.core.block_headers import BlockHeader, load_block_headers
from verifier.core.identifiers import parse_identifier
from verifier.core.keys import load_keys, read_keys
from verifier.core.number import Source, pith_number
from verifier.core.parser import parse_json_reference
from verifier.core.report import Report
from verifier.core.timestamp_proofs import check_timestamp_proof
from verifier.corpus import git_tree
from verifier.corpus.addresses import AddressChecker
from verifier.inputs.arxiv_raw import OaiError, read_oai_items
from verifier.inputs.items import Document
from verifier.inputs.metadata_rows import LocatedRow, read_metadata
from verifier.inputs.paper_lists import read_paper_lists
from verifier.inputs.path_lists import InputPaths
from verifier.inputs.reader import read_stream
from verifier.inputs.selection import Selection, looks_like_document
from verifier.inputs.splitter import DocumentSplitter
from verifier.mirror import mirrors, responses, validators
from verifier.mirror.proxies import matches_no_proxy
from verifier.testing import to_bytes
from verifier.testing.ledgers import write_ledger

STAMPED_DIGEST = bytes(range(32))
_ARRAY_SYNTAX = rb"(?:[ \t\r\n,\[\]]|\xef\xbb\xbf)"
_get_temporary_directory = cache(TemporaryDirectory)
_get_event_loop = cache(asyncio.new_event_loop)


def _write_input(raw, name="input"):
    path = Path(_get_temporary_directory().name, name)
    path.write_bytes(raw)
    return str(path)


@contextmanager
def _forbid_errors():
    """Raise `AssertionError` for an error in the block, which a target might otherwise permit."""
    try:
        yield
    except ValueError as error:
        raise AssertionError(f"a parser's result is rejected: {error}") from error


def _read_items(raw, name="input"):
    return list(read_stream(name, io.BytesIO(raw), Selection()))


def check_json(raw):
    """The default parser gives the reference parser's canonical bytes, or its finding."""
    outcomes = []
    for parse in (accelerated.parse_json, parse_json_reference):
        try:
            value, encode = parse(raw)
            outcomes.append(encode(value))
        except InputError as error:
            outcomes.append(error.finding)
    assert outcomes[0] == outcomes[1], outcomes


def check_splitter(raw):
    """Unless it reports a failure, the splitter omits only whitespace and array punctuation."""
    for is_line_delimited in (False, True):
        stream = io.BytesIO(raw)
        splitter = DocumentSplitter(
            "input", lambda _, read=stream.read: read(61), is_line_delimited=is_line_delimited
        )
        items, offset = list(splitter), 0
        if any(isinstance(item, Report) for item in items):
            continue
        for document in items:
            start = raw.find(document.raw, offset)
            assert start >= 0, f"{document} is not in the input"
            assert re.fullmatch(_ARRAY_SYNTAX + b"*", raw[offset:start]), f"bytes lost at {offset}"
            offset = start + len(document.raw)
        assert re.fullmatch(_ARRAY_SYNTAX + b"*", raw[offset:]), f"bytes lost at {offset}"


def check_layout(raw):
    """A named file yields an item, and a valid JSON object yields itself, whatever its name."""
    looks_like_document(raw)
    results = [_read_items(raw, name) for name in ("input.json", "input.jsonl")]
    assert all(results) or raw[:2] == b"PK" or b"\0" in raw, "a named file yields no item"
    if isinstance(value := parse_json_reference(raw).value, dict):
        with _forbid_errors():
            assert [parse_json_reference(item.raw).value for item in results[0]] == [value]


def check_archive(raw):
    """Unless it reports a failure, the reader has an item for each file that the library lists."""
    items = _read_items(raw)
    if any(isinstance(item, Report) or item.name == "input" for item in items):
        return
    if raw.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            names = [entry.filename for entry in archive.infolist() if entry.file_size]
    elif tarfile.is_tarfile(io.BytesIO(raw)):
        with tarfile.open(fileobj=io.BytesIO(raw)) as archive:
            names = [entry.name for entry in archive if entry.isfile()]
    else:
        return
    for name in filter(re.compile(r"\w+\.json", re.ASCII).fullmatch, names):
        assert any(item.name.startswith(f"input!/{name}") for item in items), f"{name} is lost"


def check_tar_headers(raw):
    """Apply `check_archive` after recomputing the header checksums, which mutations invalidate."""
    data = bytearray(raw)
    for start in range(0, len(data) - tarfile.BLOCKSIZE + 1, tarfile.BLOCKSIZE):
        if data.startswith(b"ustar", start + 257):
            data[start + 148 : start + 156] = b" " * 8
            data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + 512])
    check_archive(bytes(data))


def check_links(raw):
    """Build archives from the lines `NAME`, `NAME>SYMLINK_TARGET` and `NAME=HARDLINK_TARGET`.

    None is reported as damaged, and each regular file's content is read under its own name.
    """
    files = {}
    for index, line in enumerate(raw.decode("ascii", "ignore").replace("\0", "").split("\n")[:20]):
        name, kind, target = re.fullmatch("([^>=]*)([>=]?)(.*)", line[:200]).groups()
        content = b'{"bundle_type":%d}' % index
        files[name or "a"] = {">": target, "=": HardLink(target), "": content}[kind]
    for build_archive in (build_tar, build_zip):
        items = _read_items(build_archive(files))
        for item in items:
            assert not isinstance(item, Report) or "damaged:" not in item.findings[0].message, item
        for name, content in files.items():
            if isinstance(content, bytes) and re.fullmatch(r"(\w+/)*\w+\.json", name):
                assert Document(f"input!/{name}", content) in items, f"{name} is lost"


def check_ledger(raw):
    """The parser drops no observation, and its result survives serialization."""
    audit_page(raw, "input")
    ledger = parse_ledger(raw)
    pattern = "(?m)^Observation ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}) · (?:in|out)bound$"
    page_ids = set(re.findall(pattern, raw.decode(errors="replace")))
    assert page_ids <= {observation.id for observation in ledger.observations}
    # `write_ledger` does not pad a year to four digits, and puts all remarks in one section.
    ledger.summary.as_of, ledger.remarks = date(2026, 1, 1), [NO_INBOUND]
    with _forbid_errors():
        reparsed = parse_ledger(write_ledger(ledger) + b"Footer\n")
    assert (reparsed.coverage, reparsed.resolution) == (ledger.coverage, ledger.resolution)
    assert len(reparsed.observations) == len(ledger.observations)


def _check_round_trip(identifier):
    with _forbid_errors():
        assert parse_identifier(str(identifier)) == identifier, identifier


def check_identifier(raw):
    """A parsed identifier survives conversion to text."""
    _check_round_trip(parse_identifier(os.fsdecode(raw)))


def check_paper_list(raw):
    """A list has a paper, and each one has a valid identifier and a line of the file."""
    papers, _ = read_paper_lists([_write_input(raw)])
    assert papers
    for paper in papers:
        _check_round_trip(paper.identifier)
        assert 1 <= paper.line <= raw.count(b"\n") + raw.count(b"\r") + 1, paper


def check_metadata(raw):
    """Each number is that of a record that is valid under the schema."""
    for row in read_metadata([_write_input(raw)]):
        if isinstance(row, LocatedRow) and not row.row.undetermined:
            with _forbid_errors():
                numbered = compute_number(row.row)
                assert numbered.pith_number == pith_number(numbered.canonical_record)
                assert parse_identifier(str(numbered.source)).arxiv_id == row.arxiv_id


def check_oai_reply(raw):
    """The reply has as many records as ElementTree finds."""
    items = list(read_oai_items(io.BytesIO(raw), "input"))
    records = ElementTree.fromstring(raw).iter("{http://www.openarchives.org/OAI/2.0/}record")
    assert sum(not isinstance(item, OaiError) for item in items) == len(list(records))


def check_keys(raw):
    """A key file has a key, and each key survives conversion to Pith's key JSON."""
    keys = read_keys(_write_input(raw))
    assert keys
    for key in keys:
        with _forbid_errors():
            assert [loaded.raw for loaded in load_keys(to_bytes(key.to_dict()))] == [key.raw]


def check_block_headers(raw):
    """No input is accepted, since a mutation cannot produce the required proof of work."""
    with suppress(UsageError):
        headers = load_block_headers(_write_input(raw))
        raise AssertionError(f"{headers} are accepted without proof of work")


def check_timestamp(raw):
    """A proof has an attestation, and only one of the trusted block has a time."""
    root = compute_merkle_root(STAMPED_DIGEST)[::-1].hex()
    proof = check_timestamp_proof(raw, {HEIGHT: BlockHeader(root, 1_800_000_000)})
    assert proof.attestations
    for attestation in proof.attestations:
        if attestation.time or attestation.status == "confirmed":
            assert (attestation.height, attestation.merkle_root) == (HEIGHT, root)


def check_globs(raw):
    """The first line is a path, and the others are globs. A final `!*` excludes nothing."""
    path, *globs = os.fsdecode(raw.replace(b"\0", b"")[:200]).split("\n")
    with warnings.catch_warnings(action="error"):
        Selection(globs, globs).within_archive("input.zip").is_selected(path)
    selection = Selection(exclude=[*globs, "!*"]).within_directory("")
    assert not selection.is_excluded(f"a/{path}a")


def check_path_list(raw):
    """Each listed path is one that the operating system accepts, and none is standard input."""
    for path in InputPaths([], [_write_input(raw)]):
        assert path not in ("", "-"), path
        assert b"\0" not in os.fsencode(path), path


def check_git_objects(raw):
    """Walk a tree whose objects, in the order of the requests, are separated by form feeds."""
    replies = b"".join(b"0 tree %d\n%b\n" % (len(part), part) for part in raw.split(b"\f"))
    reader = git_tree._ObjectReader(io.BytesIO(), io.BytesIO(replies))
    tree = git_tree._Tree(reader, "0" * 40, os.path.realpath("."))
    for file in tree.find_files(".", Selection()):
        assert isinstance(file, Report) or bytes.fromhex(file.object_id) in raw


def check_pointer(raw):
    """The first line is a JSON Pointer into the JSON after it, and is the only one of its value."""
    pointer, _, text = raw.decode(errors="replace").partition("\n")
    document = parse_json_reference(text.encode()).value
    value = canonicalize._resolve_pointer(document, pointer)
    assert dict(_list_members(document, ""))[pointer] is value


def _list_members(value, pointer):
    """Yield `value`, which is at `pointer`, and each descendant, after its JSON Pointer."""
    yield pointer, value
    if isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            token = str(name).translate({ord("~"): "~0", ord("/"): "~1"})
            yield from _list_members(member, f"{pointer}/{token}")


def check_address(raw):
    """No directory name makes a bundle pass at the address of another record."""
    path = os.fsdecode(raw)
    report = Report(
        path, None, "bundle", None, f"pith:2025:{'A' * 26}", Source("arxiv", "", 1), signed=True
    )
    AddressChecker().check_path(report)
    for address in (
        f"pith/{'B' * 26}/bundle.json",
        f"{'B' * 26}/bundle.json",
        "pith/2501.99999.json",
    ):
        checked, _ = AddressChecker().check_path(replace(report, input=f"{path}/{address}"))
        assert checked.verdict == "failed"


def check_http_headers(raw):
    """The lines are the values of four headers. A delay is not negative; a validator is cached."""
    names = (b"Retry-After", b"Date", b"ETag", b"Last-Modified")
    headers = httpx.Headers(list(zip(names, raw.split(b"\n"), strict=False)))
    assert responses.parse_retry_after(headers) >= 0
    root = Path(_write_input(raw, validators.CACHE_FILE_NAME)).parent
    validator_cache = validators.ValidatorCache(root)
    if validator := validators.select_validator(headers):
        validator_cache.set_validator("server", "suffix", b"", validator)
        validator_cache.close()
        assert validators.ValidatorCache(root).get_validator("server", "suffix", b"") == validator


def check_gzip_body(raw):
    """A body is decompressed as `gzip` does it."""
    headers = {"Content-Encoding": "gzip"}
    response = httpx.Response(200, headers=headers, stream=httpx.ByteStream(raw))
    body = _get_event_loop().run_until_complete(responses.read_body(response))
    assert body == gzip.decompress(raw)


def check_no_proxy(raw):
    """No entry of `NO_PROXY` cancels a later one."""
    for host in ("mirror.example", "192.0.2.1", "[2001:db8::1]"):
        assert matches_no_proxy(httpx.URL(f"https://{host}"), f"{os.fsdecode(raw[:200])},{host}")


def check_mirror_url(raw):
    """The URL of a mirror or manifest entry is valid, and its name has no credentials."""
    if raw.startswith(b"{"):
        servers, _ = mirrors.read_manifest(raw, "input")
    else:
        url = os.fsdecode(raw)
        servers = mirrors.select_mirrors([url], [])
        servers.append(mirrors.select_oai_server(url, has_metadata=False))
    for server in servers:
        assert mirrors.is_http_url(httpx.URL(server.get_url("A" * 26))), server
        assert "@" not in server.name, server
