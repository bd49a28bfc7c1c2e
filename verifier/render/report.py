"""`render_report`, the Python interface to the output formats of `verify`."""

from collections.abc import Iterable
from io import StringIO

from verifier.common.errors import UsageError
from verifier.common.text import escape_control_characters
from verifier.core.keys import Keys
from verifier.core.policy import DEFAULT_POLICY, Policy
from verifier.core.report import Report
from verifier.documents.audit import AuditSettings, make_settings
from verifier.documents.result import AuditResult
from verifier.render import get_formats, load_writer
from verifier.render.run import RunOptions, Summary


def render_report(
    reports: Report | Iterable[Report],
    format: str = "text",
    *,
    keys: Keys = None,
    expect: str | None = None,
    policy: Policy | None = None,
) -> str:
    """Return one or several `reports` in the `format` of `pith-verify verify`. Verifies nothing.

    The output states `keys` and `expect`, which must be those of the audit. `policy` (default:
    `Policy()`) decides which reports pass. Raises `UsageError` for an invalid argument, for zero
    reports, and for a report that contradicts `keys` or `expect`; `TypeError` for another type.
    """
    formats = get_formats("verify")
    if format not in formats:
        raise UsageError(f"format must be one of {', '.join(formats)}, not {format!r}")
    report_list = [reports] if isinstance(reports, Report) else list(reports)
    if not report_list:
        raise UsageError("nothing to render: reports is empty")
    settings = make_settings(keys, expect)
    for report in report_list:
        _validate_report(report, settings)
    cross_check = any("cross-check" in report.checks for report in report_list)
    options = RunOptions(policy or DEFAULT_POLICY, settings._replace(cross_check=cross_check))

    output, summary = StringIO(newline=""), Summary()
    renderer = load_writer("verify", format)(output, options)
    for report in report_list:
        stops = options.policy.stops(report)
        summary.count(report, stops)
        renderer.render_document(AuditResult(report), stops)
    renderer.finish(summary)
    # As in a file that the command writes, so that the result can be encoded as UTF-8.
    return output.getvalue().encode(errors="backslashreplace").decode()


def _validate_report(report: Report, settings: AuditSettings) -> None:
    """Raise `UsageError` if `report` cannot be the result of an audit under `settings`."""
    if not isinstance(report, Report):
        raise TypeError(f"reports must contain only Report objects, not {type(report).__name__}")
    name, expected = escape_control_characters(report.name), settings.expect
    if not settings.keyring.by_fingerprint.keys() >= set(report.signed_by):
        raise UsageError(f"{name} was audited under other keys: pass the audit's keys as keys=")
    if expected and report.verdict != "failed":
        is_match = expected.matches(report.pith_number, report.source)
        if not (is_match and "expected" in report.checks):
            raise UsageError(f"{name} was not audited with expect={str(expected)!r}")
