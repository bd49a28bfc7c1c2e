"""The exceptions that end a call before any verdict."""

from verifier.common.findings import Finding, format_finding_location


class UsageError(ValueError):
    """An argument is invalid: for example a malformed key or identifier, or a missing path."""


class InputError(ValueError):
    """The input is rejected. The attribute `finding` names the cause."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        location = format_finding_location(self.finding)
        return self.finding.message + (f" (at {location})" if location else "")
