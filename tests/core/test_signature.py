"""The Ed25519 libraries accept the same signatures, so no verdict depends on the platform."""

import json
import runpy
import sys
from base64 import urlsafe_b64encode
from hashlib import sha512
from importlib.util import find_spec
from random import Random

import pytest
from nacl import bindings as sodium

from tests.helpers.support import GROUP_ORDER, get_shared_path
from verifier.core.accelerated import verify_signature
from verifier.core.backends import get_reference_backend
from verifier.core.signature import SIGNATURE_BYTES, SIGNATURE_PATTERN, decode_base64, encode_base64

HAS_DALEK = find_spec("vodozemac") is not None
default_libraries = pytest.mark.parametrize("verify_text", ["dalek", "libsodium"], indirect=True)
all_libraries = pytest.mark.parametrize(
    "verify_text", ["dalek", "libsodium", "openssl"], indirect=True
)

PRIME = 2**255 - 19
MESSAGE = bytes(range(32))
SECRET, NONCE = 3**150, 5**100


def encode_little_endian(number):
    return number.to_bytes(32, "little")


def multiply_base(scalar):
    return sodium.crypto_scalarmult_ed25519_base_noclamp(encode_little_endian(scalar))


KEY, IDENTITY = multiply_base(SECRET), encode_little_endian(1)
ORDER_8_POINT = bytes.fromhex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05")


def sign_message(point, nonce, *, s_offset=0):
    """Return a signature with R = `point`, valid if that is `multiply_base(nonce)`."""
    challenge = int.from_bytes(sha512(point + KEY + MESSAGE).digest(), "little")
    return point + encode_little_endian((nonce + challenge * SECRET) % GROUP_ORDER + s_offset)


SIGNATURE = sign_message(multiply_base(NONCE), NONCE)
SIGNATURE_B64 = encode_base64(SIGNATURE)


@pytest.fixture
def verify_text(request, monkeypatch):
    if request.param == "dalek" and not HAS_DALEK:
        pytest.skip("vodozemac is not installed")
    monkeypatch.setattr("verifier.core.accelerated._HAS_DALEK", request.param == "dalek")
    return (
        get_reference_backend().verify_signature if request.param == "openssl" else verify_signature
    )


@pytest.fixture
def verify(verify_text):
    return lambda key, signature, message: verify_text(key, encode_base64(signature), message)


@all_libraries
def test_only_canonical_base64_is_accepted(verify_text):
    assert verify_text(KEY, SIGNATURE_B64, MESSAGE)
    digits = SIGNATURE_B64.removesuffix("==")
    # The next three digits differ only in bits that decoding discards.
    variants = [f"{digits[:-1]}{chr(ord(digits[-1]) + offset)}==" for offset in (1, 2, 3)]
    variants += [digits, f"{digits}=", f"{digits}===", f"{digits}==\n", f" {digits}==", ""]
    variants += [f"{digits[:40]}\n{digits[40:]}==", f"é{digits[1:]}==", f"{digits}==AAAA"]
    variants.append(urlsafe_b64encode(SIGNATURE).decode())
    assert [text for text in variants if verify_text(KEY, text, MESSAGE)] == []


def test_signature_pattern_matches_exactly_the_canonical_encodings():
    for index in (0, 84, 85, 86, 87):
        for character in map(chr, range(256)):
            text = SIGNATURE_B64[:index] + character + SIGNATURE_B64[index + 1 :]
            is_canonical = decode_base64(text, SIGNATURE_BYTES) is not None
            assert bool(SIGNATURE_PATTERN.fullmatch(text)) == is_canonical


@all_libraries
def test_verify_signature_matches_the_rfc_8032_vectors(verify):
    vectors = json.loads(get_shared_path("conformance/ed25519/rfc8032.json").read_bytes())[
        "vectors"
    ]
    assert len(vectors) == 5
    for vector in vectors:
        key, signature, message = (
            bytes.fromhex(vector[name]) for name in ("public_key", "signature", "message")
        )
        assert verify(key, signature, message)
        assert not verify(key, signature, message + b"x")


@all_libraries
def test_signature_is_valid_under_its_own_key_only(verify):
    random = Random(1)
    for _ in range(100):
        key, secret = sodium.crypto_sign_seed_keypair(random.randbytes(32))
        signature = sodium.crypto_sign(MESSAGE, secret)[:64]
        assert verify(key, signature, MESSAGE)
        assert not verify(KEY, signature, MESSAGE)


@all_libraries
def test_signature_is_invalid_after_any_bit_flip(verify):
    concatenated = int.from_bytes(KEY + SIGNATURE + MESSAGE)
    assert verify(KEY, SIGNATURE, MESSAGE)
    for bit in range(8 * 128):
        changed = (concatenated ^ (1 << bit)).to_bytes(128)
        assert not verify(changed[:32], changed[32:96], changed[96:])


@all_libraries
def test_s_must_be_reduced(verify):
    for multiple in range(1, 15):
        assert not verify(
            KEY, sign_message(multiply_base(NONCE), NONCE, s_offset=multiple * GROUP_ORDER), MESSAGE
        )


@all_libraries
def test_r_must_have_no_small_order_component(verify):
    """Each of these would be valid under the cofactored equation."""
    for start, nonce in ((multiply_base(NONCE), NONCE), (IDENTITY, 0)):
        point = start
        for _ in range(7):
            point = sodium.crypto_core_ed25519_add(point, ORDER_8_POINT)
            assert not verify(KEY, sign_message(point, nonce), MESSAGE)
        assert sodium.crypto_core_ed25519_add(point, ORDER_8_POINT) == start


@all_libraries
@pytest.mark.parametrize("encoding", [1 + PRIME, 1 + 2**255, 1 + PRIME + 2**255])
def test_r_must_be_canonical(verify, encoding):
    assert not verify(KEY, sign_message(encode_little_endian(encoding), 0), MESSAGE)


@default_libraries
def test_r_must_not_be_the_identity(verify):
    signature_b64 = encode_base64(sign_message(IDENTITY, 0))
    assert get_reference_backend().verify_signature(KEY, signature_b64, MESSAGE)
    assert not verify(KEY, sign_message(IDENTITY, 0), MESSAGE)


@default_libraries
def test_small_order_key_and_wrong_lengths_are_rejected(verify):
    assert not verify(IDENTITY, multiply_base(NONCE) + encode_little_endian(NONCE), MESSAGE)
    assert not verify(KEY + b"\0", SIGNATURE, MESSAGE)
    assert not verify(KEY[:5], SIGNATURE, MESSAGE)
    assert not verify(KEY, SIGNATURE + MESSAGE[:1], MESSAGE[1:])


def test_dalek_is_used_if_installed(monkeypatch):
    monkeypatch.setattr("verifier.core.accelerated._verify_with_libsodium", lambda *_: False)
    assert verify_signature(KEY, SIGNATURE_B64, MESSAGE) == HAS_DALEK
    monkeypatch.setattr("verifier.core.accelerated._HAS_DALEK", False)
    assert not verify_signature(KEY, SIGNATURE_B64, MESSAGE)


def test_libsodium_is_used_without_vodozemac(monkeypatch):
    monkeypatch.setitem(sys.modules, "vodozemac", None)
    verify = runpy.run_path(find_spec("verifier.core.accelerated").origin)["verify_signature"]
    assert verify(KEY, SIGNATURE_B64, MESSAGE)
    assert not verify(KEY, SIGNATURE_B64, b"another")
