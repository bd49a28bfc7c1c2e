"""The libraries under the checks. Only this module and `accelerated` import one for the core.

The default backend is `accelerated`. The reference backend has other implementations, for
`--cross-check` and for platforms without compiled libraries. Each library is imported on first
use, and a missing one raises `ModuleNotFoundError`: no other backend is selected automatically.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from verifier.common.errors import UsageError
from verifier.core import parser
from verifier.core.parser import Json, ParsedJson
from verifier.core.schema_files import list_schema_files, load_referenced_schema, load_schema
from verifier.core.signature import SIGNATURE_BYTES, decode_base64

if TYPE_CHECKING:
    from jsonschema import ValidationError


class Backend(NamedTuple):
    """One implementation of each primitive that the checks use."""

    parse_json: Callable[[bytes], ParsedJson]
    verify_signature: Callable[[bytes, str, bytes], bool]
    """Takes the public key, the signature and the message. Rejects all but canonical base64."""
    is_schema_valid: Callable[[str, Json], bool]
    is_valid_public_key: Callable[[bytes], bool]
    """Whether 32 bytes are the canonical encoding of a point of prime order."""
    validate_json_value: Callable[[Json], ParsedJson]
    encode_json: parser.Encoder
    """Only for values without floats and without integers above 64 bits."""
    compile_subschema: Callable[[str, Json], Callable[[Json], bool]]
    """Takes a schema's name and one of its subschemas, and returns a validity predicate."""
    get_transient_encoder: Callable[[parser.Encoder], parser.Encoder]
    """Returns an encoder with the same output, which may occupy far more memory than its length."""


_installed_backend: Backend | None = None


def get_backend() -> Backend:
    """Return the installed backend, or the accelerated one if none is installed."""
    return _installed_backend or _load_accelerated_backend()


def install_backend(backend: Backend | None) -> None:
    """Use `backend` for all later checks in this process. None restores the default."""
    global _installed_backend
    _installed_backend = backend


def build_portable_backend(
    verify_signature: Callable[[bytes, bytes, bytes], bool],
    is_valid_public_key: Callable[[bytes], bool],
) -> Backend:
    """Return the reference backend with the caller's Ed25519 functions, which take raw bytes.

    A result other than True, such as an unawaited promise, counts as a rejection.
    """
    return get_reference_backend()._replace(
        verify_signature=partial(_verify_decoded_signature, verify_signature),
        is_valid_public_key=lambda key: is_valid_public_key(key) is True,
    )


@cache
def get_reference_backend() -> Backend:
    """Return the backend that `--cross-check` compares with: `json`, OpenSSL and `jsonschema`."""
    return Backend(
        parser.parse_json_reference,
        partial(_verify_decoded_signature, _verify_with_openssl),
        lambda name, value: _build_reference_validator(name).is_valid(value),
        # OpenSSL has no such check.
        lambda key: _load_accelerated_backend().is_valid_public_key(key),
        parser.validate_json_reference,
        parser.encode_reference,
        lambda name, subschema: _build_reference_validator(name).evolve(schema=subschema).is_valid,
        lambda encode: encode,
    )


@cache
def _load_accelerated_backend() -> Backend:
    from verifier.core import accelerated

    return Backend(
        accelerated.parse_json,
        accelerated.verify_signature,
        accelerated.is_schema_valid,
        accelerated.is_valid_public_key,
        accelerated.validate_json_value,
        accelerated.encode_fast,
        accelerated.compile_subschema,
        accelerated.get_transient_encoder,
    )


def parse_json(raw: bytes) -> ParsedJson:
    """Parse the JSON text `raw` with the active backend, or raise `InputError`."""
    return get_backend().parse_json(raw)


def validate_json_value(value: Json) -> ParsedJson:
    """Return the Python `value` with its encoder. Raises `InputError` as `parse_json` would."""
    return get_backend().validate_json_value(value)


def encode_jcs(value: Json) -> bytes:
    """Return the RFC 8785 form of `value`, whose numbers are all floats."""
    import rfc8785

    return rfc8785.dumps(value)


def iterate_schema_errors(name: str, value: Json) -> Iterator[ValidationError]:
    """Yield the reference validator's errors for `value` under the schema `name`."""
    errors: Iterator[ValidationError] = _build_error_validator(name).iter_errors(value)
    return errors


@cache
def _build_reference_validator(name: str) -> Any:
    from jsonschema import Draft202012Validator

    return Draft202012Validator(load_schema(name), registry=_build_registry(name))


@cache
def _build_error_validator(name: str) -> Any:
    """Return a reference validator for the schema `name` that skips valid parts quickly."""
    from jsonschema import Draft202012Validator, validators

    predicates: dict[tuple[object, int], Callable[[Json], bool]] = {}

    def descend(validator: Any, instance: Json, subschema: Json, path: object = None) -> Any:
        # The loaded schemas are cached, so the `id` of a subschema stays unique.
        compile_subschema = get_backend().compile_subschema
        if (key := (compile_subschema, id(subschema))) not in predicates:
            predicates[key] = compile_subschema(name, subschema)
        if not predicates[key](instance):
            yield from validator.descend(instance, subschema, path=path)

    def validate_items(validator: Any, item_schema: Json, instance: Json, _schema: Json) -> Any:
        for index, item in enumerate(instance) if isinstance(instance, list) else ():
            yield from descend(validator, item, item_schema, index)

    def validate_members(validator: Any, subschemas: Json, instance: Json, _schema: Json) -> Any:
        for member, subschema in subschemas.items() if isinstance(instance, dict) else ():
            if member in instance:
                yield from descend(validator, instance[member], subschema, member)

    def validate_all(validator: Any, subschemas: Json, instance: Json, _schema: Json) -> Any:
        for subschema in subschemas:
            yield from descend(validator, instance, subschema)

    keywords = {"items": validate_items, "properties": validate_members, "allOf": validate_all}
    extend: Any = validators.extend
    validator_class = extend(Draft202012Validator, keywords)
    return validator_class(load_schema(name), registry=_build_registry(name))


def _build_registry(name: str) -> Any:
    """Return a registry of the packaged schemas, as `name` references them. It cannot fetch."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    schemas = ((file, load_referenced_schema(name, file)) for file in list_schema_files())
    return Registry().with_contents(schemas, default_specification=DRAFT202012).crawl()


def _verify_decoded_signature(
    verify: Callable[[bytes, bytes, bytes], bool], key: bytes, signature_b64: str, message: bytes
) -> bool:
    """Return True if `verify` returns True for `key`, the decoded `signature_b64` and `message`."""
    signature = decode_base64(signature_b64, SIGNATURE_BYTES)
    return signature is not None and verify(key, signature, message) is True


def _verify_with_openssl(key: bytes, signature: bytes, message: bytes) -> bool:
    """Return True if `signature` of `message` is valid under `key`. Accepts the identity as R."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        return False
    return True


def decode_public_key(key_format: Literal["der", "pem", "ssh"], data: bytes) -> bytes | None:
    """Return the raw key in `data`, or None if `data` is not a public key in `key_format`.

    Raises `UsageError` if the key is not an Ed25519 key.
    """
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        public_key = getattr(serialization, f"load_{key_format}_public_key")(data)
    except ValueError, UnsupportedAlgorithm:
        return None
    if not isinstance(public_key, Ed25519PublicKey):
        raise UsageError("the public key is not an Ed25519 key")
    return public_key.public_bytes_raw()


def is_der_private_key(data: bytes) -> bool:
    """Return True if `data` is a private key in DER, encrypted or not."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    try:
        with suppress(TypeError):  # Raised for an encrypted key.
            load_der_private_key(data, None, unsafe_skip_rsa_key_validation=True)
    except ValueError, UnsupportedAlgorithm:
        return False
    return True
