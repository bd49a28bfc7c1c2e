"""Backend installation, and the checks without the accelerated libraries."""

import json
import subprocess
import sys

import pytest

from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER, ROOT, SIGNER
from verifier import PITH_KEY, Key, UsageError, audit
from verifier.core import backends
from verifier.core.signature import encode_base64

BLOCK_IMPORTS = """
import sys
for name in ("orjson", "jiter", "jsonschema_rs", "nacl", "vodozemac", "cryptography"):
    sys.modules[name] = None
from verifier import Key, UsageError, audit, compare, pith_number, replay, verify
raw = open(sys.argv[1], "rb").read()
"""
# The parent process supplies the Ed25519 functions over the pipes, as JavaScript would in Pyodide.
PORTABLE_SCRIPT = """
import json
from functools import partial
from verifier.core.backends import build_portable_backend, install_backend

def call_parent(name, *arguments):
    print(json.dumps([name, *(argument.hex() for argument in arguments)]), flush=True)
    return json.loads(input())

def get_codes(data):
    return sorted({finding.code for finding in audit(data).findings})

install_backend(build_portable_backend(
    partial(call_parent, "verify_signature"), partial(call_parent, "is_valid_public_key")
))
bundle = json.loads(raw)
signature = bundle["bundle_signature"]["signature_b64"].encode()
try:
    key_error = repr(Key(bytes([1]) + bytes(31)))
except UsageError as error:
    key_error = str(error)
print(json.dumps({
    "numbers": [verify(raw).pith_number, pith_number(bundle["canonical_record"])],
    "event_ids": replay(raw).state["applied_event_ids"],
    "outcome": compare(raw, raw).outcome,
    "altered": get_codes(bundle | {"built_at": "2030-01-01T00:00:00Z"}),
    "forged": get_codes(raw.replace(signature, signature.replace(b"CA==", b"BA=="))),
    "malformed": get_codes(bundle | {"public_keys": [7]}),
    "truncated": get_codes(raw[:100]),
    "key_error": key_error,
}))
"""


@pytest.fixture
def install_backend():
    yield backends.install_backend
    backends.install_backend(None)


def test_checks_run_with_only_the_supplied_ed25519_functions(real):
    command = [sys.executable, "-c", BLOCK_IMPORTS + PORTABLE_SCRIPT, REAL_BUNDLE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        while isinstance(message := json.loads(process.stdout.readline()), list):
            name, *arguments = message[0], *map(bytes.fromhex, message[1:])
            if name == "verify_signature":
                arguments[1] = encode_base64(arguments[1])
            result = getattr(backends.get_backend(), name)(*arguments)
            print(json.dumps(result), file=process.stdin, flush=True)
    assert message["numbers"] == [REAL_NUMBER, REAL_NUMBER]
    assert message["event_ids"] == real["state"]["applied_event_ids"]
    assert message["outcome"] == "identical"
    assert "bundle.hash-mismatch" in message["altered"]
    assert message["forged"] == ["bundle.bad-signature"]
    assert "schema.invalid" in message["malformed"]
    assert message["truncated"] == ["input.truncated"]
    assert "small order" in message["key_error"]


def test_missing_library_raises_unless_a_backend_is_installed():
    command = [sys.executable, "-c", BLOCK_IMPORTS + "audit(raw)", REAL_BUNDLE]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].startswith("ModuleNotFoundError")


def test_portable_backend_rejects_a_truthy_result_that_is_not_true(install_backend):
    install_backend(backends.build_portable_backend(lambda *_: object(), lambda _: object()))
    assert audit(REAL_BUNDLE.read_bytes()).verdict == "failed"
    with pytest.raises(UsageError, match="small order"):
        Key(SIGNER.key.raw)


def test_install_backend_with_none_restores_the_default(install_backend):
    default, reference = backends.get_backend(), backends.get_reference_backend()
    install_backend(reference)
    assert backends.get_backend() is reference
    assert reference.is_valid_public_key(PITH_KEY.raw)
    assert not reference.is_valid_public_key(bytes(32))
    install_backend(None)
    assert backends.get_backend() is default


def test_portable_backend_accepts_a_key_that_the_supplied_function_accepts():
    backend = backends.build_portable_backend(lambda *_: False, lambda key: key == PITH_KEY.raw)
    assert backend.is_valid_public_key(PITH_KEY.raw) is True
    assert backend.is_valid_public_key(SIGNER.key.raw) is False
