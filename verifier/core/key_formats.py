"""Decode Ed25519 public keys from PEM, DER, OpenSSH and JWK into their 32 raw bytes.

An entry that cannot be used raises `UsageError`; none is skipped. No message quotes the input,
which may be a private key.
"""

import re

from verifier.common.errors import UsageError
from verifier.core.backends import decode_public_key, is_der_private_key
from verifier.core.parser import JsonObject
from verifier.core.signature import KEY_BYTES, decode_base64

PRIVATE_KEY_MESSAGE = "this is a private key: give its public key"
OPENSSH_KEY_PATTERN = r"(?:ssh|ecdsa|sk)-\S+\s+AAAA"


def is_der(data: bytes) -> bool:
    """Return True if `data` starts a SEQUENCE with an INTEGER or OID tag, which text never has."""
    return re.match(rb"\x30.{1,16}[\x02\x06]", data, re.DOTALL) is not None


def decode_der(data: bytes) -> bytes:
    """Return the key in `data`, a DER SubjectPublicKeyInfo, or raise `UsageError`."""
    if raw := decode_public_key("der", data):
        return raw
    if is_der_private_key(data):
        raise UsageError(PRIVATE_KEY_MESSAGE)
    raise UsageError("not a public key in DER: expected one SubjectPublicKeyInfo")


def decode_pem(block: str) -> bytes:
    """Return the key in `block`, one PEM block, or raise `UsageError`."""
    if raw := decode_public_key("pem", block.encode()):
        return raw
    raise UsageError("not a public key in PEM: expected a complete PUBLIC KEY block")


def decode_openssh(line: str) -> bytes:
    """Return the key in `line`, which is `ssh-ed25519 BASE64 [COMMENT]`, or raise `UsageError`."""
    # The library would also unwrap a certificate or a FIDO key, and drop its restrictions.
    if line.split()[0] != "ssh-ed25519":
        raise UsageError("not an Ed25519 key in OpenSSH format: expected ssh-ed25519 first")
    if len(re.findall(OPENSSH_KEY_PATTERN, line)) > 1:
        raise UsageError("several OpenSSH keys are on one line: give one key per line")
    if raw := decode_public_key("ssh", " ".join(line.split()[:2]).encode()):
        return raw
    raise UsageError("not a public key in OpenSSH format: the base64 field is damaged")


def decode_jwk(jwk: JsonObject) -> bytes:
    """Return the key in `jwk`, a JSON Web Key (RFC 8037), or raise `UsageError`."""
    if "d" in jwk:
        raise UsageError(PRIVATE_KEY_MESSAGE)
    if (jwk["kty"], jwk.get("crv")) != ("OKP", "Ed25519"):
        raise UsageError("the JWK is not an Ed25519 key: expected kty OKP and crv Ed25519")
    operations = jwk.get("key_ops", ["verify"])
    if (
        jwk.get("use", "sig") != "sig"
        or not isinstance(operations, list)
        or "verify" not in operations
    ):
        raise UsageError("the JWK's use or key_ops does not allow signature verification")
    encoded = jwk.get("x")
    if isinstance(encoded, str):
        standard_base64 = encoded.replace("-", "+").replace("_", "/").removesuffix("=") + "="
        if raw := decode_base64(standard_base64, KEY_BYTES):
            return raw
    raise UsageError(f"the JWK's x is not {KEY_BYTES} bytes in base64url")
