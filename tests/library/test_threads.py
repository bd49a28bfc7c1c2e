"""The library gives the same results in concurrent threads, from its first import onward."""

import sys

from tests.helpers.repository import run_program
from tests.helpers.support import ROOT

# Runs in a new process, so that the lazy imports and the caches are first used concurrently.
PROGRAM = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import verifier

synthetic = Path("vectors/synthetic")
raw = Path("vectors/real/bundle-2506.17974.json").read_bytes()
modified = raw.replace(b"Trustworthy", b"Doubtful")
key = (synthetic / "test-key.pub").read_text()
old, new = ((synthetic / month / "a.json").read_bytes() for month in ("may", "june"))
calls = [
    lambda: verifier.verify(raw, expect="2506.17974", cross_check=True),
    lambda: verifier.audit(modified),
    lambda: verifier.audit(raw.replace(b'"built_at"', b'"built"')),
    lambda: verifier.audit(raw, keys=key),
    lambda: verifier.audit(new, keys=key),
    lambda: verifier.audit(new),
    lambda: verifier.compare(old, new, keys=key).to_dict(),
    lambda: verifier.replay(old, new, keys=key),
    lambda: verifier.compare_folders(synthetic / "may", synthetic / "june", keys=key).to_dict(),
    lambda: list(verifier.audit_many([raw, modified, synthetic / "june"])),
    lambda: verifier.audit_citations((synthetic / "ledger.txt").read_bytes()).to_dict(),
    lambda: verifier.canonicalize({"b": 1.0, "a": 1e-7}, "jcs"),
    lambda: verifier.render_report(verifier.audit(modified), "html"),
    lambda: verifier.render_report(verifier.audit_many([raw, modified]), "junit"),
    lambda: [getattr(verifier, name) for name in verifier.__all__],
]
barrier = Barrier(len(calls), timeout=60)


def run_calls(first_index):
    barrier.wait()
    indexes = [(first_index + offset) % len(calls) for offset in range(3)]
    return {index: calls[index]() for index in indexes}


sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(len(calls)) as executor:
    results = list(executor.map(run_calls, range(len(calls))))
expected = {index: call() for index, call in enumerate(calls)}
print([expected[index].verdict for index in range(1, 6)])
matches = [result == {index: expected[index] for index in result} for result in results]
print(sum(matches), "of", len(calls))
"""


def test_concurrent_first_calls_equal_sequential_calls():
    output = run_program(sys.executable, "-c", PROGRAM, cwd=ROOT)
    assert output == "['failed', 'failed', 'failed', 'verified', 'failed']\n15 of 15\n"
