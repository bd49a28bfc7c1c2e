"""Fixtures for the tests of `verifier.core`."""

import time

import pytest


@pytest.fixture
def non_utc_time_zone():
    """Set the local time zone of this process to UTC+9 during the test."""
    if not hasattr(time, "tzset"):
        pytest.skip("requires time.tzset")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()
