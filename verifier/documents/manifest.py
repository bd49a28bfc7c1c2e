"""The checks of a mirror manifest. It has no signature, and its keys are never trusted."""

from verifier.core.parser import JsonObject
from verifier.documents.context import VerificationContext
from verifier.documents.listed_keys import check_listed_key

CHECKS = ("schema", "keys")


def check_manifest(context: VerificationContext, manifest: JsonObject) -> None:
    """Check the schema of `manifest` and each key in it. Findings go to `context`."""
    if not context.start_check("schema").require_schema("manifest", manifest):
        return
    check = context.start_check("keys")
    for index, mirror in enumerate(manifest["mirrors"]):
        if "public_key" not in mirror:
            continue
        pointer = f"/mirrors/{index}/public_key"
        key = check_listed_key(check, mirror["public_key"], pointer)
        if key is None or not context.is_trusted(key.fingerprint):
            message = "the mirror lists a key that is not trusted"
            key_name = key.fingerprint if key else mirror["public_key"]["key_id"]
            check.add_finding("key.not-in-force", message, pointer, actual=key_name)
