"""A scripted HTTP server on loopback, and a socket allowlist for the client."""

import ipaddress
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from verifier.testing import to_bytes

HOST = "127.0.0.1"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        script = self.server.script
        step = script.pop(0) if len(script) > 1 else script[0]
        (step if callable(step) else reply(step))(self)

    def do_CONNECT(self):
        self.do_GET()

    def handle(self):
        with suppress(OSError):  # The client disconnects when a response exceeds a limit.
            super().handle()

    def log_message(self, *_):
        pass


class MirrorServer(ThreadingHTTPServer):
    """Runs the next step of `script` (a handler or a document) per request; the last repeats."""

    def __init__(self, *script, certificate=None):
        super().__init__((HOST, 0), _Handler)
        self.script, self.requests = list(script), []
        self.stopped = threading.Event()
        self.url = f"{'https' if certificate else 'http'}://{HOST}:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


def reply(body=b"", status=200, **headers):
    """Return a step that sends `body`. An explicit `content_length` closes the connection."""
    body = body if isinstance(body, bytes) else to_bytes(body)

    def send_response(handler):
        handler.send_response_only(status)
        for name, value in ({"content_length": len(body)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)
        handler.close_connection = "content_length" in headers

    return send_response


def route(steps_by_path):
    """Return a step that runs the step whose key is in the request's path, or else sends 404."""

    def send_response(handler):
        matches = (step for key, step in steps_by_path.items() if key in handler.path)
        match = next(matches, reply(status=404))
        (match if callable(match) else reply(match))(handler)

    return send_response


def make_redirect(location):
    return reply(status=302, location=location)


def send_raw(start, repeated_chunk=None, interval_seconds=0):
    """Return a step that sends `start`, then `repeated_chunk` indefinitely or else disconnects."""

    def send_response(handler):
        handler.close_connection = True
        handler.wfile.write(start)
        while repeated_chunk is not None and not handler.server.stopped.wait(interval_seconds):
            handler.wfile.write(repeated_chunk)

    return send_response


def make_certificate(path):
    """Write a self-signed loopback certificate and its key to `path`, and return `path`."""
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test mirror")
    day = timedelta(days=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(host, critical=False).sign(key, None)
    pem = serialization.Encoding.PEM
    private_pem = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private_pem)
    return path


def restrict_connections(monkeypatch, ports):
    """Allow connections to loopback `ports` only. Return a live list of blocked addresses."""
    blocked_addresses = []
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def check_address(host, port):
        if host not in (HOST, HOST.encode()) or port not in ports:
            blocked_addresses.append((host, port))
            raise OSError("address is not in the test's allowlist")

    def connect_if_allowed(self, address):
        check_address(*address[:2])
        return connect(self, address)

    def resolve_if_allowed(host, port, *arguments, **options):
        check_address(host, port)
        return resolve(host, port, *arguments, **options)

    monkeypatch.setattr(socket.socket, "connect", connect_if_allowed)
    monkeypatch.setattr(socket, "getaddrinfo", resolve_if_allowed)
    monkeypatch.setenv("no_proxy", "*")
    return blocked_addresses
