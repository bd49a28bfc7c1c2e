"""The package installs and runs outside the checkout.

By default a wheel, built from the sdist, is installed on the newest Python found. With
PITH_VERIFY_ALL_INSTALLS=1, the wheel, the sdist and a git URL are installed on every Python.
"""

import os
import shutil
import sys
import zipfile
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from tests.helpers.repository import copy_committed_tree, run_program
from tests.helpers.support import REAL_BUNDLE, REAL_NUMBER, ROOT
from verifier.common.version import __version__

pytestmark = pytest.mark.slow

PYTHONS = ("3.14", "3.15")
SOURCES = ("wheel", "sdist", "git")


@cache
def find_python(version):
    """Return an interpreter of `version` (the current one, from PATH or from pyenv), or None."""
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [sys.executable, shutil.which(name), *pyenv.glob(f"versions/*/bin/{name}")]
    for python in filter(None, candidates):
        if run_program(python, "--version", cwd=ROOT, status=None).startswith(f"Python {version}."):
            return python
    return None


def list_install_cases():
    if os.environ.get("PITH_VERIFY_ALL_INSTALLS"):
        return list(product(SOURCES, PYTHONS))
    return [("wheel", next(filter(find_python, reversed(PYTHONS)), PYTHONS[0]))]


@pytest.fixture(scope="module")
def distributions(tmp_path_factory):
    pytest.importorskip("build")
    directory = tmp_path_factory.mktemp("built")
    source = copy_committed_tree(directory / "source")
    run_program(sys.executable, "-m", "build", "--outdir", directory, source, cwd=directory)
    (wheel,), (sdist,) = directory.glob("*.whl"), directory.glob("*.tar.gz")
    assert_wheel_complete(wheel, source)
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{source.as_uri()}"}


def assert_wheel_complete(wheel, source):
    """Assert that `wheel` has only the package, schemas, vectors and license of `source`."""
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    dist_info = f"pith_verify-{__version__}.dist-info"
    files = [*source.glob("verifier/**/*"), *source.glob("schemas/*")]
    files += [
        *source.glob("vectors/*"),
        *source.glob("vectors/cases/*"),
        *source.glob("vectors/real/*"),
    ]
    paths = [file.relative_to(source) for file in files if file.is_file()]
    expected_names = {"verifier/" + path.as_posix().removeprefix("verifier/") for path in paths}
    assert names >= expected_names | {f"{dist_info}/licenses/LICENSE"}
    assert "verifier/render/html/templates/report.css" in names
    assert {name.split("/")[0] for name in names} == {"verifier", dist_info}


@pytest.mark.parametrize(("source", "version"), list_install_cases())
def test_installed_command_verifies_real_bundle(distributions, tmp_path, source, version):
    python = find_python(version) or pytest.skip(f"Python {version} was not found")
    scripts = tmp_path / "venv/bin"
    run_program(python, "-m", "venv", scripts.parent, cwd=tmp_path)
    run_program(
        scripts / "python",
        "-m",
        "pip",
        "install",
        "--no-compile",
        distributions[source],
        cwd=tmp_path,
    )
    command = scripts / "pith-verify"
    assert run_program(command, "--version", cwd=tmp_path) == f"pith-verify {__version__}\n"

    raw = REAL_BUNDLE.read_bytes()
    (tmp_path / "real.json").write_bytes(raw)
    (tmp_path / "invalid.json").write_bytes(raw.replace(b'"built_at"', b'"built"'))
    output = run_program(command, "verify", "real.json", "--cross-check", cwd=tmp_path)
    assert "VERIFIED" in output
    assert REAL_NUMBER in output
    assert "schema.invalid" in run_program(
        command, "verify", "invalid.json", cwd=tmp_path, status=1
    )
    page = run_program(command, "verify", "real.json", "--format", "html", cwd=tmp_path)
    assert "<title>Verified" in page

    # These cases read the real bundle and the `.part` files.
    options = ("--codes", "--only", "signatures/real", "--only", "signatures/s-plus-order")
    output = run_program(command, "conformance", *options, "--", command, cwd=tmp_path)
    assert output.startswith("2 right, 0 wrong")
    help_lines = run_program(command, "conformance", "--help", cwd=tmp_path).splitlines()
    (readme,) = (Path(line) for line in help_lines if line.endswith("README.md"))
    assert readme.is_file()
    assert readme.is_relative_to(scripts.parent)
