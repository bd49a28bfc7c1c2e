"""A signer with a test key, for testing inner rules behind valid outer signatures.

It signs its input without validating it. Each method is deterministic, and returns a new value
that shares no state with its arguments.
"""

import json
from collections.abc import Iterable, Sequence
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from verifier.common.timestamps import parse_timestamp
from verifier.core.canonical import (
    EVENT_UNHASHED_MEMBERS,
    Form,
    canonical_sha256,
    canonicalize,
    omit_members,
)
from verifier.core.keys import Key
from verifier.core.merge import (
    GRAPH_SNAPSHOT,
    MERGE_VERSION,
    RECORD_CREATED,
    build_state,
    merge_events,
)
from verifier.core.number import format_short_number, pith_number
from verifier.core.parser import Json, JsonObject
from verifier.core.signature import encode_base64
from verifier.documents.event import parse_event
from verifier.documents.signatures import SIGNED_MESSAGES
from verifier.testing.papers import BUILDER, CREATED_AT, make_aliases, make_record, snapshot_payload

BUILT_AT = "2026-08-17T14:35:27Z"


def to_bytes(document: Json) -> bytes:
    """Return `document` as Pith serves it: compact JSON in UTF-8."""
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()


def _copy_json(value: JsonObject) -> JsonObject:
    # Unlike `deepcopy`, this also separates members that reference the same object.
    copied: JsonObject = json.loads(to_bytes(value))
    return copied


class Signer:
    """Signs with a key derived from `name`, which anyone can therefore derive too.

    `key_id` defaults to `test-<name>`. `form` is the canonical form of the event, state and bundle
    hashes.
    """

    def __init__(
        self, name: str = "registry", *, key_id: str | None = None, form: Form = "pith"
    ) -> None:
        seed = sha256(f"pith-verify test key: {name}".encode()).digest()
        self._private_key = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = Key(self._private_key.public_key().public_bytes_raw(), key_id or f"test-{name}")
        self.form: Form = form

    def sign(self, digest_hex: str) -> str:
        """Return the base64 signature over the raw bytes of the digest `digest_hex`."""
        return encode_base64(self._private_key.sign(bytes.fromhex(digest_hex)))

    def receipt(self, record: JsonObject) -> JsonObject:
        """Return a signed receipt for the canonical `record`."""
        digest = canonical_sha256(record)
        labels = {"kind": "pith_receipt", "builder_version": BUILDER, "canonical_sha256": digest}
        return labels | self._make_signature("receipt", digest, CREATED_AT)

    def event(
        self,
        record: JsonObject,
        event_type: str,
        payload: JsonObject,
        *,
        target: str = "record",
        created_at: str = CREATED_AT,
        supersedes: Iterable[str] = (),
        prev_event: str | None = None,
    ) -> JsonObject:
        """Return a signed event about `record`; other parameters set same-named members."""
        body = {
            "event_type": event_type,
            "subject_pith_number": pith_number(record),
            "target": target,
            "payload": payload,
            "signer": {"signer_id": "test", "signer_type": "test", **self._get_key_labels()},
            "created_at": created_at,
            "supersedes": list(supersedes),
            "prev_event": prev_event,
            "schema_version": "1.0",
        }
        return self.seal_event(body)

    def record_created(self, record: JsonObject, **options: Json) -> JsonObject:
        """Return the signed `record_created` event of `record`; `options` are passed to `event`."""
        payload = {
            "canonical_record": record,
            "canonical_sha256": canonical_sha256(record),
            "receipt": self.receipt(record),
            **{f"source_{name}": record["source"][name] for name in ("kind", "id", "version")},
            "attestation_state": "computed",
        }
        return self.event(record, RECORD_CREATED, payload, **options)

    def snapshot(
        self, record: JsonObject, payload: JsonObject | None = None, **options: Json
    ) -> JsonObject:
        """Return a signed `graph_snapshot` event about `record`; `options` are passed to `event`.

        `payload` defaults to `snapshot_payload(record)`.
        """
        payload = payload or snapshot_payload(record)
        return self.event(record, GRAPH_SNAPSHOT, payload, **({"target": "graph"} | options))

    def bundle(
        self,
        record: JsonObject | None = None,
        events: Sequence[JsonObject] | None = None,
        *,
        built_at: str = BUILT_AT,
        cosigners: Iterable[Signer] = (),
    ) -> JsonObject:
        """Return a signed bundle of `record` and `events`, dated `built_at`.

        The defaults are `make_record()` and its creation and snapshot events. The state treats
        every event as valid. The keys of `cosigners` are added to `public_keys`.
        """
        record = record or make_record()
        if events is None:
            events = [self.record_created(record), self.snapshot(record)]
        number = pith_number(record)
        bundle = {
            "bundle_type": "pith_open_graph_bundle",
            "bundle_version": "1.0",
            "pith_number": number,
            "short_pith_number": format_short_number(number),
            "canonical_record": record,
            "canonical_sha256": canonical_sha256(record),
            "source": record["source"],
            "source_aliases": make_aliases(record),
            "events": list(events),
            "timestamp_proofs": [],
            "mirror_hints": [],
            "public_keys": [signer.key.to_dict() for signer in (self, *cosigners)],
            "merge_version": MERGE_VERSION,
            "built_at": built_at,
        }
        return self.rebuild(bundle)

    def seal_event(self, event: JsonObject) -> JsonObject:
        """Return `event` with a new hash, id and signature. Its `signer` member is unchanged."""
        body = omit_members(event, *EVENT_UNHASHED_MEMBERS)
        digest = self._compute_hash(body)
        signature = self._make_signature("event", digest, BUILT_AT)
        hashes = {"content_sha256": digest, "event_id": f"sha256:{digest}"}
        return _copy_json(body | {"signature": signature} | hashes)

    def rebuild(self, bundle: JsonObject) -> JsonObject:
        """Return `bundle` with its state replayed from its events, rehashed and signed."""
        documents = {event["event_id"]: event for event in bundle["events"]}
        events = [parse_event(e, parse_timestamp(e["created_at"])) for e in documents.values()]
        state = build_state(
            merge_events(events),
            documents,
            number=bundle["pith_number"],
            record=bundle["canonical_record"],
            aliases=bundle["source_aliases"],
        )
        return self.seal(bundle | {"state": state})

    def seal(self, bundle: JsonObject) -> JsonObject:
        """Return `bundle` with a new state hash and bundle signature, and no other change."""
        if isinstance(bundle.get("state"), dict):
            state = omit_members(bundle["state"], "state_sha256")
            bundle = bundle | {"state": state | {"state_sha256": self._compute_hash(state)}}
        return self.sign_bundle(bundle)

    def sign_bundle(self, bundle: JsonObject) -> JsonObject:
        """Return `bundle` with a new bundle signature, and no other change."""
        body = omit_members(bundle, "bundle_signature")
        digest = self._compute_hash(body)
        signature = self._make_signature("bundle", digest, BUILT_AT) | {"bundle_sha256": digest}
        return _copy_json(body | {"bundle_signature": signature})

    def adopt(self, bundle: JsonObject) -> JsonObject:
        """Return another signer's valid `bundle` with every signature replaced by this signer's."""
        bundle = _copy_json(bundle)
        for event in bundle["events"]:
            event["signer"] |= self._get_key_labels()
            if event["event_type"] == RECORD_CREATED:
                signature = self._make_signature("receipt", bundle["canonical_sha256"], CREATED_AT)
                event["payload"]["receipt"] |= signature
        bundle["events"] = [self.seal_event(event) for event in bundle["events"]]
        bundle["public_keys"] = [bundle["public_keys"][0] | self.key.to_dict()]
        return self.rebuild(bundle)

    def _compute_hash(self, value: JsonObject) -> str:
        return sha256(canonicalize(value, self.form)).hexdigest()

    def _get_key_labels(self) -> JsonObject:
        return {"key_id": self.key.key_id, "public_key_fingerprint": self.key.fingerprint}

    def _make_signature(self, layer: str, digest: str, signed_at: str) -> JsonObject:
        return {
            "signature_status": "signed_v1",
            "algorithm": "ed25519",
            **self._get_key_labels(),
            "signature_b64": self.sign(digest),
            "signed_message": SIGNED_MESSAGES[layer],
            "signed_at": signed_at,
        }
