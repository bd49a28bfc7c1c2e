"""Test utilities for this verifier and others. The signing keys are public: never trust them.

The Hypothesis strategies require the `fuzz` extra, so they are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from verifier.testing.papers import make_paper, make_record, snapshot_payload
from verifier.testing.signer import Signer, to_bytes

if TYPE_CHECKING:
    from verifier.testing.strategies import EventHistory as EventHistory
    from verifier.testing.strategies import changed_documents as changed_documents
    from verifier.testing.strategies import event_histories as event_histories
    from verifier.testing.strategies import json_floats as json_floats
    from verifier.testing.strategies import json_integers as json_integers
    from verifier.testing.strategies import json_keys as json_keys
    from verifier.testing.strategies import json_strings as json_strings
    from verifier.testing.strategies import json_values as json_values
    from verifier.testing.strategies import signed_bundles as signed_bundles
    from verifier.testing.strategies import spellings as spellings

__all__ = ["Signer", "make_paper", "make_record", "snapshot_payload", "to_bytes"]

_STRATEGIES = (
    *("json_floats", "json_integers", "json_keys", "json_strings", "json_values", "spellings"),
    *("EventHistory", "changed_documents", "event_histories", "signed_bundles"),
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _STRATEGIES:
            return getattr(import_module("verifier.testing.strategies"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
