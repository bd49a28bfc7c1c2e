"""A bundle's checks as a chain of trust, from the trusted key to the bundle signature."""

from typing import NamedTuple

from verifier.common.findings import group_findings_by_code, has_error
from verifier.core.report import Report, Status

# For each link: its checks, the prefixes of its finding codes, and its claim.
_LINKS = {
    "key": ((), ("key.",), "A trusted key made signatures here"),
    "record": (
        ("record", "receipt"),
        ("record.", "receipt."),
        "Gives the number, and has a signed receipt",
    ),
    "events": (("events",), ("event.",), "Each is signed, and is about this record"),
    "state": (("state",), ("state.",), "Agrees with the replay of the events"),
    "bundle": (("bundle",), ("bundle.",), "One signature covers the whole"),
}


class Link(NamedTuple):
    """One link of the chain of trust."""

    name: str
    status: Status
    claim: str
    """True only if `status` is `ok`."""
    codes: list[str]
    """The codes of its warnings and, if it failed, of its errors."""


def build_trust_chain(report: Report) -> list[Link]:
    """Return the links for the bundle `report`, starting with the key."""
    links = []
    for name, (checks, prefixes, claim) in _LINKS.items():
        findings = [finding for finding in report.findings if finding.code.startswith(prefixes)]
        status: Status
        if checks:
            status = _combine_statuses({report.checks.get(check, "not-run") for check in checks})
        else:
            status = "failed" if has_error(findings) else "ok" if report.signed_by else "not-run"
        severities = ("error", "warning") if status == "failed" else ("warning",)
        codes = group_findings_by_code(item for item in findings if item.severity in severities)
        links.append(Link(name, status, claim, list(codes)))
    return links


def _combine_statuses(statuses: set[Status]) -> Status:
    if "failed" in statuses:
        return "failed"
    return statuses.pop() if len(statuses) == 1 else "partial"
