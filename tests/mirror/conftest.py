"""Fixtures that run `fetch` against loopback servers only."""

import pytest

from tests.helpers.mirror_server import MirrorServer, make_certificate, restrict_connections
from tests.helpers.mirrors import NUMBER, PATH
from tests.helpers.support import TEST_KEY_ARGUMENTS
from verifier.mirror import download


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls") / "mirror.pem")


@pytest.fixture(autouse=True)
def allowed_ports(monkeypatch, certificate):
    """The loopback ports that a test may use. Any other connection fails the test."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    allowed = set()
    blocked_addresses = restrict_connections(monkeypatch, allowed)
    yield allowed
    assert not blocked_addresses


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """The requested sleep durations, recorded without sleeping."""
    recorded_delays = []

    async def record_delay(seconds):
        recorded_delays.append(seconds)

    monkeypatch.setattr(download, "sleep", record_delay)
    return recorded_delays


@pytest.fixture
def serve(allowed_ports):
    servers = []

    def start(*script, **options):
        servers.append(MirrorServer(*script, **options))
        allowed_ports.add(servers[-1].server_port)
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "mirror"


@pytest.fixture
def bundle_path(output_directory):
    return output_directory / PATH[1:]


@pytest.fixture
def fetch(cli, output_directory):
    """Runs `fetch`. Without `oai`, the OAI-PMH URL is a path on the first mirror."""

    def run(mirror, *others, numbers=(NUMBER,), options=TEST_KEY_ARGUMENTS, oai=None):
        urls = [getattr(server, "url", server) for server in (mirror, *others)]
        return cli(
            "fetch",
            *numbers,
            *(f"--mirror={url}" for url in urls),
            f"--arxiv-oai-url={getattr(oai, 'url', oai) or f'{urls[0]}/oai'}",
            "-o",
            output_directory,
            *options,
        )

    return run
