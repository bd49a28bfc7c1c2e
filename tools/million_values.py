"""Differential test of the default parser and encoder against the reference ones.

    python tools/million_values.py [--count 1000000] [--seed 1]

Each generated value is serialized randomly. Whether parsed by either parser or passed as a Python
value, it must encode to the reference bytes in both Pith forms, and identically in `jcs`.
Exits with 1 on any difference.
"""

import argparse
import sys
import time
from random import Random

from verifier.core.backends import parse_json, validate_json_value
from verifier.core.canonical import encode_canonical
from verifier.core.parser import encode_reference, parse_json_reference
from verifier.testing.fuzzing.serialization import serialize_randomly
from verifier.testing.fuzzing.values import generate_value


def has_difference(value, raw):
    """Return whether any parser or encoder disagrees on `value` or its serialization `raw`."""
    expected = encode_reference(value), encode_reference(value, ensure_ascii=True)
    default, reference = parse_json(raw), parse_json_reference(raw)
    # The default parser has a shorter path for compact text.
    parse_results = default, reference, parse_json(expected[0]), validate_json_value(value)
    return encode_canonical(default, "jcs") != encode_canonical(reference, "jcs") or any(
        (encode_canonical(parsed, "pith"), encode_canonical(parsed, "pith-ascii")) != expected
        for parsed in parse_results
    )


def main():
    """Compare the generated values and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    random, start = Random(args.seed), time.process_time()
    seen, difference_count, fast_count = set(), 0, 0
    while len(seen) < args.count:
        value = generate_value(random)
        if (value_hash := hash(encode_reference(value))) in seen:
            continue
        seen.add(value_hash)
        raw = serialize_randomly(value, random).encode()
        fast_count += parse_json(raw).encode is not encode_reference
        if has_difference(value, raw):
            difference_count += 1
            print(f"differs: {raw!r}", flush=True)
    print(
        f"{len(seen):,} distinct values ({fast_count:,} on the fast encoder), seed {args.seed}: "
        f"{difference_count:,} differences in {time.process_time() - start:.0f} s of CPU"
    )
    return 1 if difference_count else 0


if __name__ == "__main__":
    sys.exit(main())
