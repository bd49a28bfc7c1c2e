"""The targets of `fuzz_parsers`. The first byte of an input selects one of a target's parsers."""

import gzip
import tarfile
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.helpers import timestamps
from tests.helpers.archives import HardLink, build_tar, build_zip
from tests.helpers.inputs import ARCHIVE_BUILDERS, COMPRESSORS
from tests.helpers.support import RECORD, ROOT, SIGNER
from tools import fuzz_oracles as oracles
from verifier.common.errors import InputError, UsageError
from verifier.core.number import pith_number
from verifier.core.timestamp_proofs import ProofError
from verifier.mirror.responses import DownloadError
from verifier.testing import to_bytes
from verifier.testing.ledgers import Citation, make_ledger, write_ledger


class Parser(NamedTuple):
    """A function of `fuzz_oracles`, inputs that it accepts, and its documented exception types."""

    check: Callable[[bytes], None]
    seeds: list[bytes]
    error_types: tuple[type[Exception], ...] = ()


def fuzz_target(parsers, data):
    """Pass `data[1:]` to the one of `parsers` that `data[0]` selects. Raises on a failure."""
    if data:
        parser = parsers[data[0] % len(parsers)]
        with suppress(*parser.error_types):
            parser.check(data[1:])


def list_seeds(parsers):
    """Return the seeds of all `parsers`, as inputs of `fuzz_target`."""
    return [bytes([index]) + raw for index, parser in enumerate(parsers) for raw in parser.seeds]


def _encode_texts(*texts):
    return [text.encode() for text in texts]


_NUMBER = pith_number(RECORD)
_OBJECT = rb'{"bundle_type":"a}{\"\u00e9\ud83d\ude00","b":[1,-2.5e-7,null,true,{}]}'
_OBJECTS = [_OBJECT, to_bytes(RECORD), b'{\r\n "a": [\r\n  1e3\r\n ]\r\n}\r\n']
_VALUES = [*_OBJECTS, b"[%b, %b]" % (_OBJECT, _OBJECT), _OBJECT.decode().encode("utf-16")]
_SEQUENCES = [separator.join([_OBJECT] * 3) for separator in (b"", b"\n", b"\r\n\xef\xbb\xbf")]

_FILES = {"a.json": _OBJECT, "d/b.jsonl": _SEQUENCES[1], "c.txt": b"text", "e": "d"}
_ARCHIVES = [
    *(build(_FILES) for build in ARCHIVE_BUILDERS.values()),
    *(compress(_OBJECT + b"\n") * 2 for compress in COMPRESSORS.values()),
    build_zip({"a.zip": build_zip(_FILES), "b.tgz": gzip.compress(build_tar(_FILES))}),
]
_TAR_ARCHIVES = [
    build_tar({"a.json": _OBJECT, "é" * 60: HardLink("a.json")}, tar_format)[:4096]
    for tar_format in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)
]
_LINKS = [b"d/a.json\nb.json>d/a.json\ne>d\nc.json=d/a.json", b"a.json\nd/up>..\nd/e>../f\nf>./d/"]

_LEDGER = write_ledger(
    make_ledger(
        [Citation("Counting"), Citation("Sorting", "unresolved", notice="Retraction: 2026-01-01.")],
        [Citation("Citing")],
        external=["12 citations"],
    )
)
_LEDGERS = [
    *(_LEDGER, write_ledger(make_ledger()), _LEDGER.replace(b"\n", b"\r\n")),
    _LEDGER.replace(b"\nObservation", b"\n- Observation"),
    _LEDGER.replace(b"verified exact1", b"|---|---|\n| verified exact | 1 |"),
]

_IDENTIFIERS = _encode_texts(
    *(_NUMBER, _NUMBER[10:18], "math.AG/0601001v2", "arXiv:2501.99999v1 [cs.CR] 2 Jan 2025"),
    *("oai:arXiv.org:0704.0001", "https://doi.org/10.48550/arXiv.2501.99999"),
    *("arxiv.org/pdf/hep-th%2F9912144.pdf?a", f"https://mirror.example/pith/{_NUMBER}/state.json"),
)
_PAPER_LISTS = [
    b"\n".join([*_IDENTIFIERS, b"# comment", b"A title, arXiv preprint 2501.00001; 2501.00002"]),
    to_bytes({"pith_number": _NUMBER, "canonical_record": {"source": RECORD["source"]}}),
    b'Title,arXiv ID,version,URL\r\n"A, ""B""",="2501.99999",2,\r\nC,,,arxiv.org/abs/0704.0001\r\n',
    "title;column\nA;2501.99999\n".encode("utf-16"),
    b'@string{j = "CoRR"}\n% x\n@article{a,\n eprint = {2501.99999},\n archivePrefix = "arXiv"\n}\n'
    b"@misc(b, journal = j, volume = {abs/2501.00001}, note = {\\url{arXiv:2501.00002}})\n",
]

_ROW = (ROOT / "vectors/synthetic/arxiv-metadata.jsonl").read_bytes().splitlines()[0]
_OAI_REPLIES = [
    b'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">%b</OAI-PMH>' % body
    for body in (
        b'<ListRecords><record><metadata><arXivRaw xmlns="http://arxiv.org/OAI/arXivRaw/">'
        b'<id>2501.99999</id><version version="v1"><date>Thu, 02 Jan 2025 03:04:05 GMT</date>'
        b"</version><title>&#65;</title><categories>cs.CR math.IT</categories><abstract>B"
        b"</abstract><license>CC BY 4.0</license></arXivRaw></metadata></record>"
        b'<record><header status="deleted"><identifier>oai:arXiv.org:2501.00001</identifier>'
        b"</header></record></ListRecords>",
        b'<request identifier="oai:arXiv.org:2501.00002"/><error code="idDoesNotExist">A</error>',
    )
]

_PUBLIC_KEY = Ed25519PublicKey.from_public_bytes(SIGNER.key.raw)
_DER_KEY = _PUBLIC_KEY.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
_JWK = {"kty": "OKP", "crv": "Ed25519", "x": urlsafe_b64encode(SIGNER.key.raw).decode()}
_KEY_FILES = [
    _DER_KEY,
    _PUBLIC_KEY.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo) * 2,
    _PUBLIC_KEY.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" comment",
    b"\n".join([b"# comment", b64encode(_DER_KEY), SIGNER.key.raw.hex().encode()]),
    to_bytes(SIGNER.key.to_dict() | {"rotates_at": "2027-01-01T00:00:00Z"}),
    to_bytes({"keys": [_JWK | {"use": "sig", "key_ops": ["verify"]}]}),
]
_PROOFS = [
    timestamps.make_proof(oracles.STAMPED_DIGEST, *attestations)
    for attestations in ([timestamps.BITCOIN], [timestamps.BITCOIN, timestamps.PENDING])
]
_HEADER_FILES = _encode_texts(f'# comment\n"0","{timestamps.GENESIS_HEADER.hex()}"\r\n')

_GLOBS = [b"d/a.json\n*.json\n!/d/**\n./[a-c]?/\n**/\\*", b"d/../e/\n../d/e\n/data/d/*/"]
_PATH_LISTS = [b"a\r\nb \rc\n-\n", b"a\nb\0c\0", "é\r\nb".encode("utf-16")]
_GIT_OBJECTS = [
    b"40000 d\0%b120000 e\0%b\f100644 a.json\0%b\f./d/../d" % (b"1" * 20, b"2" * 20, b"3" * 20),
    b"160000 submodule\0" + b"1" * 20,
]
_POINTERS = [b"/b/4\n" + _OBJECT, b'/a~1b/~0/0\n{"a/b":{"~":[1],"~0":2},"":3}']
_ADDRESSES = _encode_texts(
    *("-", "<input 1>!/a", f"../m.zip!/.well-known/pith/{_NUMBER}/state.json.gz"),
    *("C:\\pith\\math.AG/0601001v2/.//integrity.json#1", f"/{_NUMBER[10:]}/graph.json"),
)

_DATE = b"Thu, 02 Jan 2025 03:04:05 GMT"
_HEADER_VALUES = [b'120\n\nW/"a"', b"\n".join([_DATE, b"Thu Jan  2 03:04:00 2025", b"", _DATE])]
_MIRROR = {"base_url": "https://a.example", "bundle_pattern": "https://a.example/{suffix}.json"}
_MIRROR_URLS = [
    *(b"https://user:password@mirror.example:8443/a%40/?b=c", b"http://[2001:db8::1]"),
    to_bytes(
        {"manifest_type": "pith_mirror_manifest", "manifest_version": "1.0", "mirrors": [_MIRROR]}
    ),
]

TARGETS = {
    "documents": [
        Parser(oracles.check_json, _VALUES),
        Parser(oracles.check_splitter, [*_VALUES, *_SEQUENCES]),
        Parser(oracles.check_layout, _VALUES, (InputError,)),
    ],
    "archives": [
        Parser(oracles.check_archive, _ARCHIVES),
        Parser(oracles.check_tar_headers, _TAR_ARCHIVES),
        Parser(oracles.check_links, _LINKS),
    ],
    "citations": [Parser(oracles.check_ledger, _LEDGERS, (InputError,))],
    "papers": [
        Parser(oracles.check_identifier, _IDENTIFIERS, (UsageError,)),
        Parser(oracles.check_paper_list, _PAPER_LISTS, (UsageError,)),
    ],
    "metadata": [
        Parser(
            oracles.check_metadata,
            [_ROW, b"%b\n%b" % (_ROW, _ROW), *_OAI_REPLIES, gzip.compress(_OAI_REPLIES[0])],
            (UsageError,),
        ),
        Parser(oracles.check_oai_reply, _OAI_REPLIES, (UsageError,)),
    ],
    "trust": [
        Parser(oracles.check_keys, _KEY_FILES, (UsageError,)),
        Parser(oracles.check_block_headers, _HEADER_FILES),
        Parser(oracles.check_timestamp, _PROOFS, (ProofError,)),
    ],
    "paths": [
        Parser(oracles.check_globs, _GLOBS, (UsageError,)),
        Parser(oracles.check_path_list, _PATH_LISTS, (UsageError,)),
        Parser(oracles.check_git_objects, _GIT_OBJECTS, (UsageError,)),
    ],
    "locations": [
        Parser(oracles.check_pointer, _POINTERS, (InputError, UsageError)),
        Parser(oracles.check_address, _ADDRESSES),
    ],
    "http": [
        Parser(oracles.check_http_headers, _HEADER_VALUES),
        Parser(oracles.check_gzip_body, [gzip.compress(_OBJECT) * 2], (DownloadError, InputError)),
        Parser(oracles.check_no_proxy, [b"*.example:80, https://.a.example;[fd00::]/8 10.0.0.0/8"]),
        Parser(oracles.check_mirror_url, _MIRROR_URLS, (UsageError,)),
    ],
}
