"""Each shortcut in the audit of a bundle gives the result of the general code."""

import subprocess
import sys
from pathlib import Path

import pytest

import verifier
from verifier.core.backends import get_backend, get_reference_backend
from verifier.testing import Signer, to_bytes

REAL_BUNDLE = Path(__file__).parents[2] / "vectors/real/bundle-2506.17974.json"


@pytest.mark.parametrize("load_backend", [get_backend, get_reference_backend])
@pytest.mark.parametrize(
    ("raw", "expected"),
    [('{"b":"é","a":1.50}', '{"a":1.5,"b":"é"}'), ('{"b":1e-7,"a":1}', '{"a":1,"b":1e-07}')],
)
def test_transient_encoder_returns_the_pith_form(load_backend, raw, expected):
    backend = load_backend()
    value, encode = backend.parse_json(raw.encode())
    assert backend.get_transient_encoder(encode)(value) == expected.encode()


@pytest.mark.parametrize("version", [True, 1.0])
def test_source_version_of_another_type_is_a_mismatch(version):
    signer = Signer()
    bundle = signer.bundle()
    assert bundle["source"]["version"] == version
    bundle["source"] = bundle["source"] | {"version": version}
    (finding,) = verifier.audit(to_bytes(signer.seal(bundle)), keys=signer.key).findings
    assert (finding.code, finding.pointer) == ("record.source-mismatch", "/source/version")


def test_verify_of_one_bundle_imports_no_unused_checks():
    script = (
        "import sys; from verifier.cli import main; "
        "status = main(['verify', sys.argv[1]]); print(*sys.modules); sys.exit(status)"
    )
    command = [sys.executable, "-c", script, REAL_BUNDLE]
    words = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    assert "verifier.documents.bundle" in words
    unused_modules = {"verifier.documents.integrity", "verifier.history.updates", "lazy_loader"}
    assert not unused_modules & set(words)
