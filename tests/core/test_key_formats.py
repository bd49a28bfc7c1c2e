"""Key files in PEM, DER, OpenSSH and JWK format, with one key or several."""

import json
from base64 import b64encode, urlsafe_b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from tests.helpers.support import REAL_BUNDLE, SIGNER, write_document
from verifier import PITH_KEY, UsageError, audit, read_key_file
from verifier.core.key_formats import decode_jwk

RAW_KEYS = [SIGNER.key.raw, PITH_KEY.raw]
PUBLIC_KEYS = [ed25519.Ed25519PublicKey.from_public_bytes(raw) for raw in RAW_KEYS]
SEED = bytes(range(32))
PRIVATE_KEY = ed25519.Ed25519PrivateKey.from_private_bytes(SEED)
EC_KEY = ec.derive_private_key(7, ec.SECP256R1()).public_key()


def encode_pem(key):
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def encode_der(key):
    return key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def encode_openssh(key):
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b" audit@example.org\n"


def encode_base64url(raw):
    return urlsafe_b64encode(raw).decode().rstrip("=")


def encode_private_key(encoding, private_format=PrivateFormat.PKCS8, password=None):
    encryption = BestAvailableEncryption(password) if password else NoEncryption()
    return PRIVATE_KEY.private_bytes(encoding, private_format, encryption)


PEM = [*map(encode_pem, PUBLIC_KEYS)]
DER = [*map(encode_der, PUBLIC_KEYS)]
SSH = [*map(encode_openssh, PUBLIC_KEYS)]
JWK = [{"kty": "OKP", "crv": "Ed25519", "x": encode_base64url(raw)} for raw in RAW_KEYS]
SINGLE_KEY_FILES = {
    "der": DER[1],
    "base64 der": b64encode(DER[1]),
    "openssh": SSH[1],
    "jwk": JWK[1] | {"kid": "thumbprint", "use": "sig", "key_ops": ["verify"]},
    "jwk set": {"keys": JWK[1:]},
    "pem with text": PEM[1] + b"ED25519 Public-Key:\npub:\n    b2:d5:52\n",
    "commented key": b"# " + SSH[0] + SSH[1],
}
MULTIPLE_KEY_FILES = {
    "pem": b"# first\n" + PEM[0] + b"\nsecond\n" + PEM[1],
    "pem without newline": PEM[0].strip() + PEM[1],
    "openssh": b"# team\n" + SSH[0] + b"\n" + SSH[1],
    "hex and openssh": RAW_KEYS[0].hex().encode() + b"\n" + SSH[1],
    "jwk set": json.dumps({"keys": JWK}, indent=2).encode(),
    "key array": json.dumps([SIGNER.key.to_dict(), PITH_KEY.to_dict()]).encode(),
}
PRIVATE_KEY_FILES = {
    "pem": encode_private_key(Encoding.PEM),
    "pem after public key": PEM[1] + encode_private_key(Encoding.PEM),
    "der": encode_private_key(Encoding.DER),
    "encrypted der": encode_private_key(Encoding.DER, password=b"password"),
    "openssh": encode_private_key(Encoding.PEM, PrivateFormat.OpenSSH),
    "jwk": JWK[0] | {"d": encode_base64url(SEED)},
    "jwk set": {"keys": [JWK[1], JWK[0] | {"d": encode_base64url(SEED)}]},
}
INVALID_FILES = {
    "two der keys": (DER[0] + DER[1], "expected one SubjectPublicKeyInfo"),
    "ec der": (encode_der(EC_KEY), "not an Ed25519"),
    "ec pem": (PEM[0] + encode_pem(EC_KEY), "entry 2 of 2: the public key is not an Ed25519"),
    "truncated last pem": (PEM[0] + PEM[1][:-20], "entry 2 of 2: not a public key in PEM"),
    "truncated first pem": (PEM[0][:-25] + PEM[1], "entry 1 of 2: not a public key in PEM"),
    "pem without begin": (PEM[0] + PEM[1][10:], "outside the PEM blocks"),
    "pem and openssh": (PEM[0] + SSH[1], "outside the PEM blocks"),
    "pem and hex": (PEM[0] + RAW_KEYS[1].hex().encode(), "outside the PEM blocks"),
    "pem and jwk": (PEM[0] + json.dumps(JWK[1]).encode(), "outside the PEM blocks"),
    "ec openssh": (SSH[0] + encode_openssh(EC_KEY), "entry 2 of 2: not an Ed25519"),
    "revoked openssh": (b"@revoked * " + SSH[0], "expected ssh-ed25519 first"),
    "joined openssh": (SSH[0].strip() + SSH[1], "one key per line"),
    "truncated openssh": (SSH[0][:40], "damaged"),
    "comment before json": (b"# key\n" + json.dumps(JWK[0]).encode(), "before the JSON"),
    "only comments": (b"# " + SSH[0], "no key entries"),
    "empty jwk set": ({"keys": []}, "no key entries"),
    "number in jwk set": ({"keys": [JWK[0], 7]}, "entry 2 of 2: not a key"),
    "x25519 jwk": (JWK[0] | {"crv": "X25519"}, "not an Ed25519"),
    "encryption jwk": (JWK[0] | {"use": "enc"}, "does not allow"),
    "jwk key_ops": (JWK[0] | {"key_ops": ["encrypt"]}, "does not allow"),
    "short jwk": (JWK[0] | {"x": "AAAA"}, "not 32 bytes"),
    "null jwk": (JWK[0] | {"x": None}, "not 32 bytes"),
    "small-order jwk": (JWK[0] | {"x": encode_base64url(bytes(32))}, "small order"),
    "key and set": (JWK[0] | {"keys": JWK}, "both a key and a key set"),
    **{
        f"{kind} and {member}": (document | {member: PITH_KEY.to_dict()[member]}, "is both a")
        for kind, document in {"jwk": JWK[0], "set": {"keys": JWK}}.items()
        for member in ("public_key_b64", "public_key_hex")
    },
    "wrong base32 fingerprint": (
        PITH_KEY.to_dict() | {"fingerprint_sha256_b32_first128bits": "A" * 26},
        "does not match its bytes",
    ),
    "jwk and pith json": (JWK[0] | PITH_KEY.to_dict(), "both a JWK and"),
}


@pytest.mark.parametrize("name", SINGLE_KEY_FILES)
def test_single_key_file_verifies_the_real_bundle(name, cli, tmp_path):
    path = write_document(tmp_path / "key", SINGLE_KEY_FILES[name])
    assert read_key_file(path) is PITH_KEY
    assert cli("verify", REAL_BUNDLE, "--key-file", path).status == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", MULTIPLE_KEY_FILES)
def test_every_key_in_a_file_is_trusted(name, encoding, cli, tmp_path):
    content = MULTIPLE_KEY_FILES[name].decode().replace("\n", "\r\n").encode(encoding)
    path = write_document(tmp_path / "keys", content)
    listed_keys = cli("keys", "--key-file", path, "--format", "json").json
    assert [bytes.fromhex(key["public_key_hex"]) for key in listed_keys] == RAW_KEYS
    assert audit(REAL_BUNDLE.read_bytes(), keys=content).passed
    with pytest.raises(UsageError, match="expected one key, found 2"):
        read_key_file(path)


@pytest.mark.parametrize("name", PRIVATE_KEY_FILES)
def test_private_key_is_rejected_and_not_printed(name, cli, tmp_path):
    path = write_document(tmp_path / "key", PRIVATE_KEY_FILES[name])
    status, out, err = cli("keys", "--key-file", path)
    assert (status, out) == (2, "")
    assert err.replace("entry 2 of 2: ", "") == (
        f"pith-verify: error: key file {path}: this is a private key: give its public key\n"
    )


@pytest.mark.parametrize("option", ["--key", "--key-file"])
def test_private_key_as_an_argument_is_not_printed(option, cli):
    text = PRIVATE_KEY_FILES["pem"].decode()
    status, _, err = cli("keys", option, text)
    assert status == 2
    assert "private key" in err
    assert text.splitlines()[1] not in err


def test_invalid_point_is_not_printed(cli):
    status, _, err = cli("keys", "--key", SEED.hex())
    assert status == 2
    assert SEED.hex() not in err


@pytest.mark.parametrize("name", INVALID_FILES)
def test_unusable_entry_rejects_the_whole_file(name, cli, tmp_path):
    content, expected_message = INVALID_FILES[name]
    status, out, err = cli("keys", "--key-file", write_document(tmp_path / "key", content))
    assert (status, out) == (2, "")
    assert expected_message in err


def test_path_given_to_key_gets_a_hint(cli, tmp_path):
    for path in (write_document(tmp_path / "key", PEM[0]), "missing/pith.pem"):
        status, _, err = cli("keys", "--key", path)
        assert status == 2
        assert "use --key-file" in err


@pytest.mark.parametrize("padding", ["", "="])
def test_jwk_accepts_the_base64url_alphabet(padding):
    raw = b"\xfb\xff" * 16
    assert encode_base64url(raw).startswith("-_")
    assert decode_jwk(JWK[0] | {"x": encode_base64url(raw) + padding}) == raw


def test_json_key_may_follow_whitespace(tmp_path):
    path = write_document(tmp_path / "key", b"\n " + json.dumps(JWK[1]).encode())
    assert read_key_file(path) is PITH_KEY


def test_key_json_without_a_key_id_keeps_the_built_in_id(tmp_path):
    path = write_document(tmp_path / "key", {"public_key_hex": PITH_KEY.raw.hex()})
    assert read_key_file(path).key_id == PITH_KEY.key_id
