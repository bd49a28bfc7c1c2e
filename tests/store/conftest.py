from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from tests.helpers.stores import MonitoredDirectory


@pytest.fixture
def monitor(cli, tmp_path, monkeypatch):
    """Return a monitored directory. Run N starts on day N of October 2026."""
    start = datetime(2026, 10, 1, 8, tzinfo=UTC)
    times = (start + timedelta(days) for days in count())
    monkeypatch.setattr("verifier.store.database.get_current_time", times.__next__)
    return MonitoredDirectory(cli, tmp_path)
