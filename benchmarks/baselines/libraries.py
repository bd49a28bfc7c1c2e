"""Lower bound: only the library calls that pith-verify needs for the checks of `peer.mjs`.

Usage: libraries.py FILE_OR_DIRECTORY   (prints the number of valid bundles)
Not a verifier: it trusts the bundle's first key, and has no identity checks, replay or report.
"""

import os
import sys
from base64 import b64decode
from hashlib import sha256

from verifier.core import accelerated
from verifier.core.canonical import EVENT_UNHASHED_MEMBERS, omit_members
from verifier.core.schema import WHOLE_BUNDLE


def is_valid(path):
    """Return True if the bundle at `path` matches the schema, and each hash and signature."""
    with open(path, "rb", buffering=0) as file:
        bundle, encode = accelerated.parse_json(file.read())
    if not accelerated.is_schema_valid(WHOLE_BUNDLE, bundle):
        return False
    encode = accelerated.get_transient_encoder(encode)
    key = b64decode(bundle["public_keys"][0]["public_key_b64"])
    record, state, block = bundle["canonical_record"], bundle["state"], bundle["bundle_signature"]
    parts = [
        (record, bundle["canonical_sha256"], bundle["events"][0]["payload"]["receipt"]),
        (omit_members(state, "state_sha256"), state["state_sha256"], None),
        (omit_members(bundle, "bundle_signature"), block["bundle_sha256"], block),
    ]
    for event in bundle["events"]:
        body = omit_members(event, *EVENT_UNHASHED_MEMBERS)
        parts.append((body, event["content_sha256"], event["signature"]))
    for body, stated, block in parts:
        digest = sha256(encode(body)).digest()
        if digest.hex() != stated:
            return False
        if block and not accelerated.verify_signature(key, block["signature_b64"], digest):
            return False
    return True


if __name__ == "__main__":
    target = sys.argv[1]
    print(sum(map(is_valid, os.scandir(target) if os.path.isdir(target) else [target])))
