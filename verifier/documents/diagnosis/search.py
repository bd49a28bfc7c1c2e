"""Search for the edits after which one hashed part of a document matches its hash."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from verifier.common.text import ABSENT
from verifier.core.backends import get_backend
from verifier.core.canonical import encode_ascii_form, omit_members
from verifier.core.keys import Keyring
from verifier.core.parser import Json
from verifier.core.signature import SIGNATURE_PATTERN
from verifier.documents.diagnosis.budget import MEMBER_COST, SIGNATURE_COST, Budget
from verifier.documents.diagnosis.edits import (
    Edit,
    Path,
    apply_edits,
    derive_edits,
    get_member,
    has_overlap,
)
from verifier.documents.diagnosis.guesses import guess_edits

_MAX_SIGNATURE_ATTEMPTS = 4
_MAX_SINGLE_EDITS = 8
_SHA256_PATTERN = "[0-9a-f]{64}"

type Copies = Sequence[tuple[Path, Json]]
"""For each path, the value that another part of the document has for it, or `ABSENT`."""


class Scope(NamedTuple):
    """An object of the document that has its own hash."""

    layer: str
    """Its name in a message."""
    path: Path
    stated_hash: Json
    signature_block: Json = None
    unhashed_members: tuple[str, ...] = ()
    is_signature_rejected: bool = False
    """True if the audit found that the signature is not over `stated_hash`."""


class Repair(NamedTuple):
    """Edits that the hash of `layer` confirms. `is_signed` if a trusted key signed that hash."""

    layer: str
    edits: list[Edit]
    is_signed: bool


class RepairSearch:
    """The confirmed repairs of a document, and that document with all of them applied."""

    def __init__(
        self, document: Json, keyring: Keyring, budget: Budget, *, has_bad_signature: bool
    ) -> None:
        """Unless `has_bad_signature`, a scope that matches its stated hash needs no repair."""
        self.document = document
        self.repairs: list[Repair] = []
        self._keyring, self._budget = keyring, budget
        self._has_bad_signature = has_bad_signature
        self._confirmed_paths: set[Path] = set()

    def repair_scope(
        self, scope: Scope, alternatives: Iterable[Copies], required: Copies = ()
    ) -> bool:
        """Return True if `scope` is intact, or matches its hash after a repair that is then stored.

        Each candidate applies the `required` copies, then one of `alternatives` or a guess. Raises
        `BudgetExhaustedError` when the budget is exhausted.
        """
        value = get_member(self.document, *scope.path)
        if not isinstance(value, dict):
            return False
        body, depth = omit_members(value, *scope.unhashed_members), len(scope.path)
        digests = self._compute_digests(body)
        is_hash_intact = scope.stated_hash in digests
        if is_hash_intact and not self._has_bad_signature:
            return self._confirm_scope(scope)
        is_hash_signed = not scope.is_signature_rejected and self._is_signed(
            scope, [scope.stated_hash]
        )
        if (is_hash_intact and is_hash_signed) or (
            not (is_hash_intact or is_hash_signed) and self._is_signed(scope, digests)
        ):
            return self._confirm_scope(scope)

        base_edits = self._derive_edits(required, body, depth)
        self._confirmed_paths.update(path for path, value in required if value is not ABSENT)
        body = apply_edits(body, base_edits, depth)
        candidates = self._list_candidates(
            scope, body, alternatives, is_edited=bool(base_edits), is_exhaustive=not is_hash_intact
        )
        # A forger may have recomputed the stated hash. Then only the signature can confirm.
        max_attempts = _MAX_SIGNATURE_ATTEMPTS if is_hash_intact else None
        for attempt, edits in enumerate(islice(candidates, max_attempts)):
            tries_signature = not is_hash_signed and attempt < _MAX_SIGNATURE_ATTEMPTS
            self._budget.charge_cost(MEMBER_COST * sum(len(edit.path) for edit in edits))
            edited = apply_edits(body, edits, depth)
            digests = self._compute_digests(edited)
            is_match = scope.stated_hash in digests
            if is_match or (tries_signature and self._is_signed(scope, digests)):
                repair = Repair(scope.layer, base_edits + edits, is_hash_signed or not is_match)
                return self._store_repair(scope, repair, base_edits, edits)
        return False

    def confirm_path(self, path: Path) -> None:
        """Exclude the content at `path`, which is known to be intact, from later guesses."""
        self._confirmed_paths.add(path)

    def _list_candidates(
        self,
        scope: Scope,
        body: Json,
        alternatives: Iterable[Copies],
        *,
        is_edited: bool,
        is_exhaustive: bool,
    ) -> Iterator[list[Edit]]:
        """Yield candidate edits of `body`. If it `is_edited` already, the first one is empty.

        `is_exhaustive` is as for `guess_edits`.
        """
        if is_edited:
            yield []
        for copies in alternatives:
            if edits := self._derive_edits(copies, body, len(scope.path)):
                yield edits
                if 1 < len(edits) <= _MAX_SINGLE_EDITS:  # The copy may have been modified too.
                    yield from ([edit] for edit in edits)
        yield from guess_edits(
            body,
            scope.layer,
            scope.path,
            self._confirmed_paths,
            self._budget,
            is_exhaustive=is_exhaustive,
        )

    def _derive_edits(self, copies: Copies, body: Json, depth: int) -> list[Edit]:
        """Return the edits that give `body`, which is `depth` levels deep, the values `copies`."""
        edits: list[Edit] = []
        for path, value in copies:
            relative_path = path[depth:]
            parent = get_member(body, *relative_path[:-1])
            if value is not ABSENT and isinstance(parent, dict):
                edits += derive_edits(path, value, get_member(body, *relative_path), self._budget)
        return edits

    def _store_repair(
        self, scope: Scope, repair: Repair, base_edits: list[Edit], edits: list[Edit]
    ) -> bool:
        """Apply and store `repair`, which is `base_edits` and then `edits`; return True if stored.

        An edit of an already edited member would misreport the file's value, so it is rejected.
        """
        earlier_edits = [edit for earlier in self.repairs for edit in earlier.edits]
        if has_overlap(base_edits, edits) or has_overlap(earlier_edits, repair.edits):
            return False
        self.repairs.append(repair)
        self.document = apply_edits(apply_edits(self.document, base_edits), edits)
        return self._confirm_scope(scope)

    def _confirm_scope(self, scope: Scope) -> bool:
        """Exclude the content of `scope` from later guesses, and return True."""
        # An event's hash does not cover its signature block.
        self.confirm_path((*scope.path, "payload") if scope.layer == "event" else scope.path)
        return True

    def _compute_digests(self, body: Json) -> list[str]:
        """Return the hex SHA-256 of each distinct Pith form of `body`."""
        forms = [self._budget.encode_value(body)]
        if (ascii_form := encode_ascii_form(body, forms[0])) is not forms[0]:
            self._budget.charge_cost(len(ascii_form))
            forms.append(ascii_form)
        return [sha256(form).hexdigest() for form in forms]

    def _is_signed(self, scope: Scope, digests: Sequence[Json]) -> bool:
        """Return True if `scope` has a trusted key's signature over one of the hex `digests`."""
        signature_b64 = get_member(scope.signature_block, "signature_b64")
        if not (isinstance(signature_b64, str) and SIGNATURE_PATTERN.fullmatch(signature_b64)):
            return False
        fingerprint = get_member(scope.signature_block, "public_key_fingerprint")
        # An integrity event names no fingerprint.
        keys = [key for key in self._keyring if fingerprint in (key.fingerprint, ABSENT)]
        for digest in digests:
            if not (isinstance(digest, str) and re.fullmatch(_SHA256_PATTERN, digest)):
                continue
            for key in keys:
                self._budget.charge_cost(SIGNATURE_COST)
                if get_backend().verify_signature(key.raw, signature_b64, bytes.fromhex(digest)):
                    return True
        return False
