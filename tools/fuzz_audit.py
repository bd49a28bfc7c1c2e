"""Coverage-guided fuzzing of `audit`.

    pip install atheris
    python -m tools.fuzz_audit WORK_DIRECTORY -max_total_time=600 -seed=1

Options after the directory go to libFuzzer. The seeds are the files of the conformance cases. Each
input is audited unchanged, and again after re-signing, which reaches the checks behind the hashes
and signatures. A failure is an exception, a disagreement between the default and the reference
libraries (tested on one input in eight), or a verified bundle whose content is in no verified
case. The first failure stops the run and saves the input as WORK_DIRECTORY/crash-*.
"""

import sys
from collections import defaultdict
from random import Random
from zlib import crc32

import atheris

with atheris.instrument_imports(include=["verifier"]):
    import verifier.documents.ledger  # noqa: F401 (`audit` imports it lazily, uninstrumented)
    from verifier.documents.audit import audit

from tools.fuzz_engine import run_fuzzer
from tools.signed_documents import re_sign_document
from vectors import run
from verifier.common.errors import InputError
from verifier.common.text import ABSENT
from verifier.core.backends import parse_json
from verifier.core.canonical import canonicalize, omit_members
from verifier.core.keys import PITH_KEY, Keyring
from verifier.render.json import format_json
from verifier.testing import Signer, to_bytes
from verifier.testing.fuzzing.values import generate_key, generate_value
from verifier.testing.strategies import iterate_nodes, replace_node

MAX_INPUT_BYTES = 32_768
SIGNER = Signer()
KEYS = Keyring([SIGNER.key, PITH_KEY])


def load_seeds():
    """Yield the bytes of each conformance file, and whether its expected verdict is `verified`."""
    for name, case in run.load_cases().items():
        outcomes = case["expected"].get("documents", ())
        for file, outcome in zip(case["files"], outcomes, strict=False):
            is_verified = outcome["verdict"] == "verified"
            # These cases may fail because of a key, an option or a path rather than the file.
            is_ambiguous = name.startswith(("keys/", "runs/")) or "expect" in case
            raw = run.decode_parts(file["bytes"])
            if len(raw) <= MAX_INPUT_BYTES and (is_verified or not is_ambiguous):
                yield raw, is_verified


def parse_object(raw):
    """Return the JSON object in `raw`, or an empty one if `raw` is anything else."""
    try:
        value = parse_json(raw).value
    except InputError:
        return {}
    return value if isinstance(value, dict) else {}


def encode_signed_content(bundle):
    """Return the canonical bytes that the signature of `bundle` covers."""
    return canonicalize(omit_members(bundle, "bundle_signature"))


SEEDS = list(load_seeds())
AUTHENTIC_CONTENTS = {
    encode_signed_content(parse_object(raw)) for raw, is_verified in SEEDS if is_verified
}
MEMBER_VALUES = defaultdict(dict)
"""The distinct values in the seeds, by member name."""
for raw, _ in SEEDS:
    for path, value in list(iterate_nodes(parse_object(raw)))[1:]:
        MEMBER_VALUES[str(path[-1])][to_bytes(value)] = value
MEMBER_NAMES = sorted(MEMBER_VALUES)


def choose_member_value(random, name=None):
    """Return a seed value of the member `name`, or else of any member, chosen by `random`."""
    return random.choice(
        list(MEMBER_VALUES[name if name in MEMBER_VALUES else random.choice(MEMBER_NAMES)].values())
    )


def audit_and_check(raw):
    """Return the report on `raw`. Raises `AssertionError` if the libraries disagree."""
    report = audit(raw, keys=KEYS, cross_check=crc32(raw) % 8 == 0)
    assert all(finding.code != "input.cross-check" for finding in report.findings), report.findings
    format_json(report.to_dict())
    return report


def fuzz_input(raw):
    """Audit `raw` before and after re-signing. Raises `AssertionError` if a forgery verifies."""
    report = audit_and_check(raw)
    if report.kind in ("unknown", "citations"):
        return
    document = parse_json(raw).value
    if report.kind == "bundle" and report.passed:
        assert encode_signed_content(document) in AUTHENTIC_CONTENTS, "a forged bundle verifies"
    if (signed := re_sign_document(document, SIGNER)) != document:
        audit_and_check(to_bytes(signed))


def mutate_input(raw, max_size, seed):
    """Return `raw` mutated according to `seed`, in at most `max_size` bytes.

    Byte mutations rarely produce valid JSON, so most mutations edit the parsed value.
    """
    random = Random(seed)
    document = parse_object(raw)
    if not document or random.randrange(8) == 0:
        return atheris.Mutate(raw, max_size)
    path, old_value = random.choice(list(iterate_nodes(document))[1:])
    changed = to_bytes(
        replace_node(document, path, generate_replacement(path[-1], old_value, random))
    )
    return changed if len(changed) <= max_size else raw


def generate_replacement(name, old_value, random):
    """Return a replacement, chosen by `random`, for the `old_value` of the member `name`."""
    match random.randrange(8), old_value:
        case 0, _:
            return ABSENT
        case 1, _:
            return generate_value(random)
        case 2 | 3, _:
            return choose_member_value(random, str(name))
        case 4 | 5 | 6, str():
            return atheris.Mutate(old_value.encode(), len(old_value) + 20).decode(errors="replace")
        case 4 | 5 | 6, list():
            return [*old_value, random.choice(old_value or [choose_member_value(random)])]
        case 4 | 5, dict():
            return old_value | {
                random.choice([*MEMBER_NAMES, generate_key(random)]): choose_member_value(random)
            }
    return choose_member_value(random)


def main():
    """Write the seed corpus and run libFuzzer, which exits the process."""
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    seeds = (raw for raw, _ in SEEDS)
    run_fuzzer(
        sys.argv[1:],
        seeds,
        fuzz_input,
        max_input_bytes=MAX_INPUT_BYTES,
        custom_mutator=mutate_input,
    )


if __name__ == "__main__":
    main()
