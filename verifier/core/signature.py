"""The sizes of Ed25519 keys and signatures, and their one accepted base64 encoding."""

import binascii
import re

KEY_BYTES = 32
SIGNATURE_BYTES = 64
SIGNATURE_PATTERN = re.compile("[A-Za-z0-9+/]{85}[AQgw]==")
"""`SIGNATURE_BYTES` in base64. The last digit has two bits of data and four zero bits."""


def encode_base64(raw: bytes) -> str:
    """Return `raw` in padded standard base64."""
    return binascii.b2a_base64(raw, newline=False).decode()


def decode_base64(text: str, size: int) -> bytes | None:
    """Return the `size` bytes that `encode_base64` encodes as `text`, or None if there are none."""
    try:
        raw = binascii.a2b_base64(text)
    except ValueError:
        return None
    return raw if len(raw) == size and encode_base64(raw) == text else None
