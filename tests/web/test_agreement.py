"""The page's worker, served from loopback, writes the same reports as the command."""

import bz2
import gzip
import json
import lzma
from base64 import b64encode
from compression import zstd
from contextlib import chdir
from functools import partial
from hashlib import sha256, sha512
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from nacl import bindings as sodium
from opentimestamps.core import notary, op, serialize, timestamp

from tests.helpers.archives import build_tar, build_zip
from tests.helpers.support import GROUP_ORDER, REAL_BUNDLE, ROOT, write_document
from tests.helpers.timestamps import HEIGHT
from tests.web.helpers import drop_paths, wait_for_outcome, write_mixed_directory
from vectors import run
from verifier import Key
from verifier.testing import Signer, to_bytes

UNSUPPORTED_OPTIONS = {"arxiv_metadata", "baseline", "block_headers", "papers"}
# Each request names a subdirectory of the chosen directory. Resolves to the outcomes.
START_REQUESTS = """(requests) => {
  const chosenFiles = [...document.getElementById("test-directory").files];
  const filesByName = Map.groupBy(chosenFiles, (file) => file.webkitRelativePath.split("/")[1]);
  window.outcomes = Promise.all(requests.map((request, index) => new Promise((resolve) => {
    const files = filesByName.get(String(index)).map((file) => (
      {path: file.webkitRelativePath.split("/").slice(2).join("/"), file}
    ));
    files.sort((a, b) => request.roots.indexOf(a.path.split("/")[0])
      - request.roots.indexOf(b.path.split("/")[0]));
    const {port1, port2} = new MessageChannel();
    port1.onmessage = ({data}) => data.outcome && resolve(data.outcome);
    pageWorker.postMessage({...request, files}, [port2]);
  }))).then(JSON.stringify);
}"""
ADD_DIRECTORY_INPUT = """() => document.body.append(Object.assign(
  document.createElement("input"), {id: "test-directory", type: "file", webkitdirectory: true}
))"""


@pytest.fixture(scope="module")
def page(context, page_path):
    handler = partial(SimpleHTTPRequestHandler, directory=page_path.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{page_path.name}"
        page = context.new_page()
        page.goto(url)
        page.wait_for_function("() => window.pageWorker")
        page.evaluate(ADD_DIRECTORY_INPUT)
        yield page
        server.shutdown()
    assert [request for request in context.request_urls if not request.startswith("blob:")] == [url]
    assert context.errors == []


@pytest.fixture
def compare_runs(page, cli, tmp_path):
    """Return a function that runs `{name: (files, options)}` in the worker and with the command.

    It asserts that their reports are equal, and returns the worker's outcomes by name.
    """

    def run_command(directory, request):
        html_path, key_path = tmp_path / "report.html", tmp_path / "keys.json"
        arguments = ["--jobs=1", "--format=json", f"--report=html={html_path}"]
        if request.get("keys"):
            arguments += ["--key-file", write_document(key_path, request["keys"].encode())]
        if request.get("expect"):
            arguments += ["--expect", request["expect"]]
        with chdir(directory):
            status, stdout, stderr = cli("verify", *arguments, "--", *request["roots"])
        if status == 2:
            return {"error": stderr.removeprefix("pith-verify: error: ")}
        return {"passed": status == 0, "json": stdout, "html": html_path.read_bytes().decode()}

    def compare(runs):
        requests, paths = [], []
        for index, (files, options) in enumerate(runs.values()):
            directory = tmp_path / "runs" / str(index)
            paths += [write_document(directory / path, raw) for path, raw in files.items()]
            roots = list(dict.fromkeys(path.split("/")[0] for path in files))
            requests.append({"command": "verify", "roots": roots, **options})
        page.set_input_files("#test-directory", tmp_path / "runs")
        page.evaluate(START_REQUESTS, requests)
        expected_outcomes = [
            run_command(tmp_path / "runs" / str(index), request)
            for index, request in enumerate(requests)
        ]
        outcomes = dict(zip(runs, json.loads(page.evaluate("() => outcomes")), strict=True))
        for path in paths:  # pytest retains `tmp_path`, and some inputs are 64 MiB.
            path.unlink()
        mismatches = {
            name: outcome.get("error", member)
            for (name, outcome), expected in zip(outcomes.items(), expected_outcomes, strict=True)
            for member in expected
            if outcome.get(member) != expected[member]
        }
        assert mismatches == {}
        return outcomes

    return compare


def test_conformance_cases_give_the_reports_of_the_command(compare_runs):
    cases = {name: case for name, case in run.load_cases().items() if case["task"] == "verify"}
    runs = {}
    for name, case in cases.items():
        files = {file["path"]: run.decode_parts(file["bytes"]) for file in case["files"]}
        keys = [
            {"public_key_hex": key["hex"]}
            | {label: key[label] for label in ("key_id", "rotates_at") if label in key}
            for key in case.get("keys", ())
        ]
        runs[name] = files, {"keys": json.dumps(keys), "expect": case.get("expect", "")}
    outcomes = compare_runs(runs)
    expected_verdicts = {
        name: case["expected"]["documents"][0]["verdict"]
        for name, case in cases.items()
        if len(case["files"]) == 1 and not case.keys() & UNSUPPORTED_OPTIONS
    }
    assert len(expected_verdicts) > 350
    assert {name: outcomes[name].get("verdict") for name in expected_verdicts} == expected_verdicts


def test_archives_and_directories_give_the_reports_of_the_command(compare_runs):
    real = REAL_BUNDLE.read_bytes()
    members = {"a/real.json": real, "a/cut.json": real[:-9], "notes.txt": b"A note."}
    tar = build_tar(members)
    selections = {
        f"tar.{suffix}": {f"data.tar.{suffix}": module.compress(tar)}
        for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items()
    } | {
        "zip": {"data.zip": build_zip(members)},
        "truncated zip": {"data.zip": build_zip(members)[:-30]},
        "directory": {f"data/{name}": raw for name, raw in members.items()},
        "JSON Lines": {"data.jsonl": real.strip() + b"\n" + real[:-9]},
        "JavaScript names": {"data/__proto__/cut.json": real[:-9], "data/constructor/a.json": real},
        "option-like names": {"--help": real, "--key=0.json": real[:-9]},
    }
    outcomes = compare_runs({name: (files, {}) for name, files in selections.items()})
    assert {outcome["verdict"] for outcome in outcomes.values()} == {"failed"}
    assert outcomes["zip"]["summary"].items() >= {"verified": 1, "failed": 1}.items()


def test_timestamp_proof_with_every_hash_gives_the_report_of_the_command(compare_runs):
    real = REAL_BUNDLE.read_bytes()
    root = node = timestamp.Timestamp(sha256(real).digest())
    for operation in (op.OpRIPEMD160(), op.OpSHA1(), op.OpKECCAK256(), op.OpSHA256()):
        node = node.ops.add(operation)
    node.attestations.add(notary.BitcoinBlockHeaderAttestation(HEIGHT))
    serializer = serialize.BytesSerializationContext()
    timestamp.DetachedTimestampFile(op.OpSHA256(), root).serialize(serializer)
    files = {"data/a.json": real, "data/a.json.ots": serializer.getbytes()}
    assert node.msg[::-1].hex() in compare_runs({"run": (files, {})})["run"]["json"]


def test_chosen_python_files_are_not_imported(compare_runs):
    """The modules are imported on first use, while the files are in the working directory."""
    ledger = (ROOT / "vectors/synthetic/ledger.txt").read_bytes()
    files = {f"{name}.py": b"raise SystemExit" for name in ("csv", "decimal", "difflib", "tarfile")}
    outcomes = compare_runs({"run": (files | {"a.tar": build_tar({"ledger.txt": ledger})}, {})})
    assert outcomes["run"]["summary"]["unsigned"] == 1


def test_drop_reads_directories_beside_files(page, tmp_path):
    drop_paths(
        page, write_mixed_directory(tmp_path / "data"), write_document(tmp_path / "cut.json", b"{")
    )
    assert wait_for_outcome(page) == "failed"
    assert page.inner_text("#counts").startswith("3 documents: 1 verified, 2 failed; 101 files")


def encode_little_endian(number):
    return number.to_bytes(32, "little")


def multiply_base(scalar):
    return sodium.crypto_scalarmult_ed25519_base_noclamp(encode_little_endian(scalar))


SECRET, NONCE, PRIME = 3**150, 5**100, 2**255 - 19
KEY, POINT, IDENTITY = multiply_base(SECRET), multiply_base(NONCE), encode_little_endian(1)
ORDER_8_POINT = bytes.fromhex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05")


def make_bundle(point, nonce, s_offset=0):
    """Return a bundle whose signatures have R = `point`, valid if it is `multiply_base(nonce)`."""

    def sign_digest(digest_hex):
        challenge = sha512(point + KEY + bytes.fromhex(digest_hex)).digest()
        scalar = (nonce + int.from_bytes(challenge, "little") * SECRET) % GROUP_ORDER
        return b64encode(point + encode_little_endian(scalar + s_offset)).decode()

    signer = Signer()
    signer.key, signer.sign = Key(KEY, signer.key.key_id), sign_digest
    return to_bytes(signer.bundle())


def test_signature_edge_cases_are_rejected(compare_runs):
    bundles = {"valid": make_bundle(POINT, NONCE), "identity as R": make_bundle(IDENTITY, 0)}
    for multiple in (1, 2, 14):
        bundles[f"S + {multiple} L"] = make_bundle(POINT, NONCE, multiple * GROUP_ORDER)
    for encoding in (1 + PRIME, 1 + 2**255, 1 + PRIME + 2**255):
        bundles[f"R encoded as {encoding}"] = make_bundle(encode_little_endian(encoding), 0)
    # Each of these would be valid under the cofactored equation.
    for point, nonce in ((POINT, NONCE), (IDENTITY, 0)):
        for _ in range(7):
            point = sodium.crypto_core_ed25519_add(point, ORDER_8_POINT)
            bundles[f"R = {point.hex()}"] = make_bundle(point, nonce)
    options = {"keys": KEY.hex()}
    outcomes = compare_runs({name: ({"a.json": raw}, options) for name, raw in bundles.items()})
    assert [name for name, outcome in outcomes.items() if outcome["verdict"] != "failed"] == [
        "valid"
    ]
    assert outcomes["valid"]["passed"]
