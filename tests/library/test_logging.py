"""The `verifier` logger."""

import logging
import sys

from tests.helpers.repository import run_program
from tests.helpers.support import REAL_BUNDLE, ROOT
from verifier import audit, audit_many

RAW = REAL_BUNDLE.read_bytes()


def test_audit_logs_each_outcome_with_escaped_name(caplog):
    caplog.set_level(logging.DEBUG, "verifier")
    list(audit_many([("a\n\x1b[2J%s.json", RAW), ("b.json", b"{}")]))
    assert caplog.record_tuples == [
        ("verifier", logging.DEBUG, message)
        for message in (
            rf"audited a\n\x1b[2J%s.json (bundle, {len(RAW)} bytes): verified",
            "audited b.json (unknown, 2 bytes): failed input.unknown-kind",
        )
    ]


def test_logger_is_silent_above_debug(caplog):
    caplog.set_level(logging.INFO)
    assert not audit(b"{}")
    assert caplog.records == []


def test_verify_does_not_import_logging():
    program = "import sys, verifier; verifier.verify(open(sys.argv[1], 'rb').read());"
    program += "print('logging' in sys.modules)"
    assert run_program(sys.executable, "-c", program, REAL_BUNDLE, cwd=ROOT) == "False\n"
