"""The limit on the work of one diagnosis. All costs are in units of one byte encoded and hashed."""

from verifier.core.parser import Encoder, Json

MEMBER_COST = 200
"""The cost of visiting one member in Python."""
SIGNATURE_COST = 20_000

_BASE_BYTES = 400_000
_BYTES_PER_DOCUMENT_BYTE = 3


class BudgetExhaustedError(Exception):
    """The diagnosis must stop. What it has confirmed so far remains valid."""


class Budget:
    """The remaining work for a document of `byte_count` bytes whose encoder is `encode`."""

    def __init__(self, byte_count: int, encode: Encoder) -> None:
        self._remaining_bytes = _BASE_BYTES + _BYTES_PER_DOCUMENT_BYTE * byte_count
        self._encode = encode

    def charge_cost(self, cost: int) -> None:
        """Subtract `cost`. Raises `BudgetExhaustedError` if it exceeds the remainder."""
        self._remaining_bytes -= cost
        if self._remaining_bytes < 0:
            raise BudgetExhaustedError

    def encode_value(self, value: Json) -> bytes:
        """Return the `pith` form of `value`, and charge its length as `charge_cost` does."""
        encoded = self._encode(value)
        self.charge_cost(MEMBER_COST + len(encoded))
        return encoded
