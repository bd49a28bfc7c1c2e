"""The encodings of signatures and keys, and which keys are trusted."""

import json

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ed25519, x25519

from tests.helpers.support import (
    GROUP_ORDER,
    REAL_BUNDLE,
    RECORD,
    SIGNER,
    TEST_KEY_ARGUMENTS,
    audit_value,
    get_codes,
    get_shared_path,
    write_document,
)
from verifier import PITH_KEY, Key, UsageError, VerificationError, audit, verify_receipt
from verifier.common.timestamps import parse_timestamp
from verifier.core.backends import get_backend
from verifier.core.keys import make_keyring, read_key_file
from verifier.core.signature import decode_base64, encode_base64
from verifier.testing import Signer, make_record

RAW = REAL_BUNDLE.read_bytes()


def encode_pem(public_key):
    return public_key.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo).decode()


PITH_PEM = encode_pem(ed25519.Ed25519PublicKey.from_public_bytes(PITH_KEY.raw))
PITH_JSON = json.loads(RAW)["public_keys"][0]


def test_built_in_key_matches_the_published_key():
    manifest = json.loads(get_shared_path("real/pith-mirrors.json").read_bytes())
    assert PITH_KEY.to_dict().items() <= manifest["mirrors"][0]["public_key"].items()


def add_group_order(signature_b64):
    raw = decode_base64(signature_b64, 64)
    s = int.from_bytes(raw[32:], "little") + GROUP_ORDER
    return encode_base64(raw[:32] + s.to_bytes(32, "little"))


@pytest.mark.parametrize(
    "reencode",
    [
        lambda text: text.replace("CA==", "CB=="),
        lambda text: text + "\n",
        lambda text: text.rstrip("="),
        lambda text: text.replace("+", "-").replace("/", "_"),
        lambda text: "é" + text,
        lambda text: text[:-4] + "CAAA",
        add_group_order,
    ],
    ids=["spare bits", "line break", "no padding", "url-safe", "non-ASCII", "too long", "S + L"],
)
def test_signature_has_one_encoding(real, reencode):
    block = real["bundle_signature"]
    block["signature_b64"] = reencode(block["signature_b64"])
    assert get_codes(audit_value(real, keys=None)) == ["bundle.bad-signature"]


def test_embedded_key_is_not_trusted(real):
    forger = Signer("forger", key_id=PITH_KEY.key_id)
    report = audit_value(forger.adopt(real), keys=None)
    assert (report.verdict, report.signed_by, get_codes(report)) == (
        "failed",
        (),
        ["key.untrusted"],
    )
    assert forger.key.fingerprint in report.findings[0].message
    assert PITH_KEY.fingerprint in report.findings[0].message


def test_key_option_replaces_the_built_in_key(cli):
    outcome = cli("verify", REAL_BUNDLE, *TEST_KEY_ARGUMENTS, "--format", "json")
    assert outcome.status == 1
    assert [finding["code"] for finding in outcome.json["documents"][0]["findings"]] == [
        "key.untrusted"
    ]
    assert cli("verify", REAL_BUNDLE, *TEST_KEY_ARGUMENTS, "--key", PITH_KEY.key_id).status == 0


@pytest.mark.parametrize(
    "text",
    [
        PITH_KEY.raw.hex(),
        PITH_KEY.raw.hex().upper(),
        encode_base64(PITH_KEY.raw),
        PITH_KEY.key_id,
        PITH_PEM,
        json.dumps(PITH_JSON, indent=2),
        json.dumps({"public_key_hex": PITH_KEY.raw.hex(), "key_id": "my own name for it"}),
    ],
    ids=["hex", "HEX", "base64", "id", "pem", "json", "renamed"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_key_is_accepted_in_every_encoding(text, encoding, cli, tmp_path):
    saved = (text + "\n").replace("\n", "\r\n").encode(encoding)
    assert (
        cli("verify", REAL_BUNDLE, "--key-file", write_document(tmp_path / "key", saved)).status
        == 0
    )
    assert audit(RAW, keys=[text]).passed
    assert audit(RAW, keys=saved).passed


def test_key_is_accepted_as_raw_bytes_or_parsed_json():
    assert audit(RAW, keys=PITH_JSON).passed
    assert audit(RAW, keys=PITH_KEY.raw).passed


PRIVATE_PEM = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)).private_bytes(
    pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("01" + "00" * 31, "small order"),
        ("00" * 32, "small order"),
        ("ec" + "ff" * 30 + "7f", "small order"),
        ("", "not a key"),
        (PITH_KEY.fingerprint, "fingerprint is not enough"),
        (PRIVATE_PEM.decode(), "private key"),
        (PITH_PEM.replace("MC", "XX"), "not a public key"),
        (encode_pem(x25519.X25519PublicKey.from_public_bytes(PITH_KEY.raw)), "not an Ed25519"),
        (RAW.decode(), "never taken from a document"),
        ('{"public_key_b64": ', "cut off"),
        (json.dumps(PITH_JSON | {"algorithm": "rsa"}), "algorithm"),
        (json.dumps(PITH_JSON | {"public_key_hex": SIGNER.key.raw.hex()}), "public_key_hex"),
        (json.dumps(PITH_JSON | {"rotates_at": "soon"}), "rotates_at"),
        (json.dumps(PITH_JSON | {"key_id": 7}), "must be text"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_key_exits_2(text, expected_message, cli, tmp_path):
    for option in (
        f"--key={text}",
        f"--key-file={write_document(tmp_path / 'key', text.encode())}",
    ):
        status, out, err = cli("verify", REAL_BUNDLE, option)
        assert (status, out) == (2, "")
        assert expected_message in err


@pytest.mark.parametrize(
    "content", [None, b"a" * 70_000, b"\xff\xff\xff"], ids=["absent", "huge", "binary"]
)
def test_unreadable_key_file_is_named_in_the_error(content, cli, tmp_path):
    path = write_document(tmp_path / "key", content) if content else tmp_path / "key"
    status, _, err = cli("keys", "--key-file", path)
    assert status == 2
    assert str(path) in err


@pytest.mark.parametrize("keys", [[], [7], [None], [{}], 7, b"short", "{\ud800"])
def test_unusable_keys_do_not_fall_back_to_the_built_in_key(keys):
    with pytest.raises(UsageError):
        audit(RAW, keys=keys)


def test_built_in_key_is_a_valid_point():
    assert get_backend().is_valid_public_key(PITH_KEY.raw)


def test_key_requires_32_bytes():
    with pytest.raises(UsageError, match="32 bytes"):
        Key(PITH_KEY.raw[1:])


def test_keys_command_lists_trusted_keys(cli, tmp_path):
    assert PITH_KEY.fingerprint in cli("keys").out
    key_file = write_document(
        tmp_path / "key", SIGNER.key.to_dict() | {"rotates_at": "2027-01-01T00:00:00Z"}
    )
    assert "2027-01-01" in cli("keys", "--key-file", key_file).out
    (listed_key,) = cli("keys", *TEST_KEY_ARGUMENTS, *TEST_KEY_ARGUMENTS, "--format", "json").json
    assert listed_key["fingerprint_sha256_hex"] == SIGNER.key.fingerprint
    assert not listed_key["built_in"]
    assert repr(SIGNER.key) == f"Key({SIGNER.key.fingerprint} (test-registry))"


@pytest.mark.parametrize(
    ("rotates_at", "expected"),
    [("2026-08-17T16:35:26+02:00", ["key.rotated"]), ("2026-08-17T14:35:27Z", [])],
)
def test_bundle_built_after_key_rotation_gets_a_warning(rotates_at, expected):
    unrelated_key = Key(PITH_KEY.raw, rotates_at="2020-01-01T00:00:00Z")
    keys = [unrelated_key, SIGNER.key, Key(SIGNER.key.raw, rotates_at=rotates_at)]
    report = audit_value(SIGNER.bundle(), keys=keys)
    assert (report.verdict, get_codes(report)) == ("verified", expected)


def test_verify_receipt_returns_none_or_raises(real):
    receipt = real["events"][0]["payload"]["receipt"]
    assert verify_receipt(real["canonical_record"], receipt) is None
    for record, invalid_receipt in [
        (make_record(), receipt),
        (RECORD, SIGNER.receipt(RECORD)),
        (real["canonical_record"], receipt | {"signature_status": "unsigned"}),
        (real["canonical_record"], None),
        ({"a": float("nan")}, receipt),
    ]:
        with pytest.raises(VerificationError):
            verify_receipt(record, invalid_receipt)


@pytest.mark.parametrize(
    "key",
    [PITH_KEY.raw, PITH_KEY.raw.hex(), {"public_key_hex": PITH_KEY.raw.hex()}],
    ids=["raw", "hex", "json"],
)
def test_built_in_key_keeps_its_id_in_any_encoding(real, key):
    created = real["events"][0]["payload"]
    created["receipt"]["key_id"] = "another"
    assert get_codes(audit_value(created, keys=key)) == ["receipt.signature-label"]


def test_key_file_size_limit_is_exact(tmp_path):
    padded = PITH_KEY.raw.hex().encode().ljust(64 * 1024)
    assert read_key_file(write_document(tmp_path / "key", padded)) is PITH_KEY
    with pytest.raises(UsageError, match="over 64 KiB"):
        read_key_file(write_document(tmp_path / "key", padded + b" "))


def test_rotation_time_survives_json_and_keyring_reuse():
    rotated = Key(SIGNER.key.raw, rotates_at="2020-01-01T00:00:00Z").to_dict()
    assert rotated["format"] == "raw"
    keyring = make_keyring([SIGNER.key, rotated])
    assert get_codes(audit_value(SIGNER.bundle(), keys=keyring)) == ["key.rotated"]


def test_parse_timestamp_has_microsecond_precision():
    assert repr(parse_timestamp("1970-01-01T01:00:01.000001+01:00")) == "1000001"
    assert parse_timestamp("2001-09-09T01:46:40Z") == 10**15
    assert parse_timestamp("1969-12-31T23:59:59.999999") == -1
