"""Documents, format names and command names for the command-line tests."""

import json

from tests.helpers.support import (
    REAL_BUNDLE,
    SIGNER,
    edit_member,
)

REAL_BYTES = REAL_BUNDLE.read_bytes()
REAL_VALUE = json.loads(REAL_BYTES)
ALTERED_VALUE = edit_member(REAL_VALUE, "/built_at", "2030-01-01T00:00:00Z")
BUNDLE = SIGNER.bundle()
BUNDLE_WITH_WARNING = SIGNER.rebuild(BUNDLE | {"timestamp_proofs": [{"kind": "ots"}]})
FORMATS = ("text", "json", "jsonl", "github", "sarif", "junit")
COMMANDS = (
    *("verify", "replay", "compare", "number", "citations"),
    *("canonicalize", "fuzz", "fetch", "keys"),
)
