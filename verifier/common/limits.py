"""The documented limits. Input that exceeds one is rejected with a finding that names it."""

MAX_DOCUMENT_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200
MAX_EVENTS = 100_000
# Pith's documents have one value in 36 bytes, so they reach MAX_DOCUMENT_BYTES first.
MAX_VALUES = 2_000_000
MAX_CONTAINERS = 400_000
"""Arrays and objects. Each occupies up to 200 bytes of memory for 2 to 5 bytes of text."""
MAX_OBJECT_MEMBERS = 200_000
"""Per object. A text of 1 MiB cannot reach this, so only larger texts are checked."""
MAX_LONG_NUMBERS = 1000
"""Numbers of 100 digits or more, whose conversion takes quadratic time."""
MAX_LISTED_KEYS = 10_000
"""Entries of `public_keys` or `mirrors`. Validating a key costs as much as a signature check."""
MAX_FINDINGS = 100_000
MAX_MALFORMED_EVENTS = 10_000
# Converting between decimal and binary takes quadratic time; Python stops at the same length.
MAX_INTEGER_DIGITS = 4300

HEAD_BYTES = 64 * 1024
"""The length of the prefix from which a file's format is detected."""
MAX_TIMESTAMP_BYTES = 32 * 1024
"""Per OpenTimestamps proof. It is below `HEAD_BYTES`, so the head of a file decides."""
