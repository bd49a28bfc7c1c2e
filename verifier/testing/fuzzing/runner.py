"""Compares the responses of a command with the output of the reference canonicalizer."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from verifier.common.errors import InputError
from verifier.core.canonical import Form, encode_canonical
from verifier.core.parser import parse_json_reference
from verifier.testing.fuzzing.cases import (
    INVALID_CASES,
    SCALAR_CASES,
    SMOKE_TEST_INPUT,
    build_edge_cases,
)
from verifier.testing.fuzzing.shrinking import shrink_text
from verifier.testing.fuzzing.target import Response, TargetCommand

# Too expensive to repeat: they end shrinking and the run.
_FATAL_OUTCOMES = ("timeout", "overflow")


class Difference(NamedTuple):
    """An input `text` for which the command's `response` differs from the reference."""

    case_name: str
    text: bytes
    expected: bytes | None
    """None if the input must be rejected."""
    response: Response
    is_reproducible: bool = True
    """Whether a new process also failed on the input."""


class FuzzRunner:
    """One run of `target` against `form`. `case_count` excludes the attempts made in shrinking."""

    def __init__(self, target: TargetCommand, form: Form) -> None:
        self.target, self.form = target, form
        self.case_count = 0
        self._supports_scalars = False

    def find_differences(self, generated: Iterable[bytes], *, strict: bool) -> Iterator[Difference]:
        """Yield each distinct shrunk difference on the fixed and the `generated` inputs.

        If `strict`, invalid inputs must be rejected too. The run ends early on a timeout, an output
        overflow or an irreproducible difference. Raises `UsageError` if the command cannot start.
        """
        seen = set()
        try:
            for difference in self._run_stages(generated, strict):
                if difference.text not in seen:
                    seen.add(difference.text)
                    yield difference
                if difference.response.outcome in _FATAL_OUTCOMES or not difference.is_reproducible:
                    return
        finally:
            self.target.stop_process()

    def _run_stages(self, generated: Iterable[bytes], strict: bool) -> Iterator[Difference]:
        if difference := self._run_case("an empty array", SMOKE_TEST_INPUT):
            yield difference
            return
        has_difference = False
        for cases in (SCALAR_CASES, build_edge_cases(self.form)):
            for name, text in cases.items():
                if difference := self._run_case(name, text):
                    has_difference = True
                    yield difference
            # If top-level scalars fail, shrinking to one would hide every later difference.
            self._supports_scalars |= not has_difference
        # After one difference, generated cases would mostly report it again.
        for number, text in enumerate(() if has_difference else generated, 1):
            if difference := self._run_case(f"generated case {number:,}", text):
                yield difference
                break
        if strict:
            yield from filter(None, (self._run_case(*case) for case in INVALID_CASES.items()))

    def _run_case(self, name: str, text: bytes) -> Difference | None:
        self.case_count += 1
        if self.target.line_mode:
            text = re.sub(b"[\r\n]", b" ", text)  # A line break in JSON can only be whitespace.
        difference = self._compare_response(name, text, self._compute_expected(text))
        if difference is None or difference.response.outcome in _FATAL_OUTCOMES:
            return difference
        self.target.stop_process()
        return self._shrink_difference(difference)

    def _compute_expected(self, text: bytes) -> bytes | None:
        try:
            return encode_canonical(parse_json_reference(text), self.form)
        except InputError:
            return None

    def _compare_response(
        self, name: str, text: bytes, expected: bytes | None
    ) -> Difference | None:
        """Return None if the target outputs `expected` for `text`, or rejects it when None."""
        response = self.target.send_input(text)
        correct = ("rejected", b"") if expected is None else ("accepted", expected)
        if (response.outcome, response.output) == correct:
            return None
        return Difference(name, text, expected, response)

    def _shrink_difference(self, original: Difference) -> Difference:
        # Each attempt gets a new process, so that the reported input reproduces on its own.
        smallest = self._compare_response(original.case_name, original.text, original.expected)
        self.target.stop_process()
        if smallest is None:
            return original._replace(is_reproducible=False)
        outcome, is_aborted = smallest.response.outcome, False
        if smallest.expected is None or outcome in _FATAL_OUTCOMES:
            return smallest

        def reproduces_failure(candidate: str) -> bool:
            nonlocal smallest, is_aborted
            if is_aborted or (expected := self._compute_expected(candidate.encode())) is None:
                return False
            if not (self._supports_scalars or expected.startswith((b"[", b"{"))):
                return False
            difference = self._compare_response(original.case_name, candidate.encode(), expected)
            self.target.stop_process()
            is_aborted = difference is not None and difference.response.outcome in _FATAL_OUTCOMES
            if difference is None or difference.response.outcome != outcome:
                return False
            smallest = difference
            return True

        shrink_text(original.text.decode(), reproduces_failure)
        return smallest
