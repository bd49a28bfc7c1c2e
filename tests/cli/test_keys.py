"""The `keys` command."""

import hashlib

from tests.helpers.support import (
    SIGNER,
    TEST_KEY_ARGUMENTS,
)


def test_keys_lists_distinct_keys_in_accepted_encodings(cli):
    assert cli("keys").out.startswith("pith-v1-2026-05 (Pith's key, built in)\n")
    out = cli("keys", *TEST_KEY_ARGUMENTS, *TEST_KEY_ARGUMENTS).out
    heading, fingerprint, hex_line, base64_line = out.splitlines()
    assert heading == "unnamed key (user-supplied)"
    assert fingerprint.split()[1] == hashlib.sha256(SIGNER.key.raw).hexdigest()[:32]
    for line in (hex_line, base64_line):
        assert cli("keys", "--key", line.split()[1]).out == out
