"""Run `pith-verify verify` and `show` inside Pyodide, on the files in the working directory.

The page calls the command's own entry point, so it has no verification logic of its own.
"""

import io
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from jinja2 import FileSystemBytecodeCache

from verifier.cli import main
from verifier.cli.status import EXIT_PASSED, EXIT_UNFINISHED
from verifier.common.errors import UsageError
from verifier.core.backends import build_portable_backend, install_backend
from verifier.render.html.page import _load_environment

_VERDICTS_WORST_FIRST = ("failed", "unsigned", "verified")


def install_ed25519(
    verify_signature: Callable[[str, str, str], bool], is_valid_public_key: Callable[[str], bool]
) -> None:
    """Install the portable backend with two JavaScript functions, whose arguments are hex."""
    install_backend(
        build_portable_backend(
            lambda key, signature, message: verify_signature(
                key.hex(), signature.hex(), message.hex()
            ),
            lambda key: is_valid_public_key(key.hex()),
        )
    )


def install_hashes(keccak_256: Callable[[str], str], ripemd_160: Callable[[str], str]) -> None:
    """Provide the part of `Cryptodome` that `opentimestamps` calls; it has no wheel for Pyodide.

    `keccak_256` and `ripemd_160` are JavaScript functions from hex to hex.
    """

    def create_hasher(compute_hash: Callable[[str], str], data: bytes = b"") -> SimpleNamespace:
        message = bytearray(data)
        return SimpleNamespace(
            update=message.extend, digest=lambda: bytes.fromhex(compute_hash(message.hex()))
        )

    hashes = SimpleNamespace(
        keccak=SimpleNamespace(new=lambda digest_bits, data: create_hasher(keccak_256, data)),
        RIPEMD160=SimpleNamespace(new=lambda: create_hasher(ripemd_160)),
    )
    modules: dict[str, Any] = {f"Cryptodome.Hash.{name}": m for name, m in vars(hashes).items()}
    modules["Cryptodome"] = SimpleNamespace(Hash=hashes)
    sys.modules.update(modules)


def install_template_cache() -> None:
    """Load the templates from a bytecode cache beside this module, which the build fills."""
    _load_environment().bytecode_cache = FileSystemBytecodeCache(str(Path(__file__).parent))


def compile_templates() -> None:
    """Load every template, so that the cache has its bytecode."""
    environment = _load_environment()
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def run_command(command: str, paths: Iterable[str], keys: str, expect: str) -> str:
    """Run `command` (`verify` or `show`) on `paths`, and return the outcome as a JSON object.

    `keys` is the text of a key file and `expect` a paper's identifier; either may be blank. The
    object has `error` if the run did not finish, and otherwise `passed` and `html`. For `verify`
    it also has `json`, `summary` and the worst `verdict`. Several verified documents that do not
    pass together give `failed`.
    """
    stderr = io.StringIO()
    with TemporaryDirectory() as directory:
        html_path, json_path, key_path = (Path(directory, n) for n in ("html", "json", "keys"))
        options = ["--format=html", f"--output={html_path}"]
        if command == "verify":
            options += ["--jobs=1", f"--report=json={json_path}"]
        if expect.strip():
            options.append(f"--expect={expect.strip()}")
        if keys.strip():
            if message := _find_key_error(keys):
                return json.dumps({"error": f"Trusted keys: {message}"})
            key_path.write_text(keys, "utf-8")
            options.append(f"--key-file={key_path}")
        inputs = ["./-" if path == "-" else path for path in paths]
        with redirect_stderr(stderr), redirect_stdout(io.StringIO()):
            status = main([command, *options, "--", *inputs])
        if status == EXIT_UNFINISHED:
            return json.dumps({"error": stderr.getvalue().removeprefix("pith-verify: error: ")})
        outcome = {"passed": status == EXIT_PASSED, "html": html_path.read_bytes().decode()}
        if command == "verify":
            report = json_path.read_bytes().decode()
            summary = json.loads(report)["summary"]
            verdict = next((name for name in _VERDICTS_WORST_FIRST if summary[name]), "failed")
            if verdict == "verified" and summary["verified"] > 1 and status != EXIT_PASSED:
                verdict = "failed"
            outcome |= {"json": report, "summary": summary, "verdict": verdict}
    return json.dumps(outcome)


def _find_key_error(keys: str) -> str | None:
    """Return the reason why the page cannot use the key file text `keys`, or None if it can."""
    from verifier.core.keys import load_keys

    try:
        load_keys(keys)
    except UsageError as error:
        return str(error)
    except ModuleNotFoundError:  # `cryptography` has no wheel for Pyodide.
        return (
            "this page does not read PEM, DER or OpenSSH; "
            "`pith-verify keys --key-file FILE` prints the key in hex"
        )
    return None
