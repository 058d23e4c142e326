"""Stand-ins for everything that the product reaches over HTTP. All of them listen on loopback."""

import socket
import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from phpclaw_admin.net import addresses
from tests.support.local_http import LocalServer
from tests.support.model_server import ModelServer

PUBLIC_NAME = "public.test"


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def serve():
    """`serve(answer)` starts a `LocalServer` for the length of the test."""
    with ExitStack() as servers:
        yield lambda answer, **options: servers.enter_context(LocalServer(answer, **options))


@pytest.fixture
def dns(monkeypatch):
    """The only names that resolve, as `{name: [address]}`. Connecting beyond 127.0.0.1 fails the test."""
    names = {"localhost": ["127.0.0.1"]}
    connect = socket.socket.connect

    def resolve(host, port):
        if host in names:
            return names[host]
        return [found[4][0] for found in socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)]

    def connect_locally(sock, address):
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            pytest.fail(f"tried to connect to {address}")
        connect(sock, address)

    monkeypatch.setattr(addresses, "resolve", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect_locally)
    return names


class _PassesForPublic(str):
    """The loopback address as `PUBLIC_NAME` has it. Reached any other way, loopback is still refused."""


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A TLS `context` for `PUBLIC_NAME`, and the `path` of the authority that vouches for it."""
    import trustme

    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(PUBLIC_NAME).configure_cert(context)
    path = tmp_path_factory.mktemp("tls") / "authority.pem"
    authority.cert_pem.write_to_path(path)
    return SimpleNamespace(context=context, path=path)


@pytest.fixture
def serve_public(serve, dns, monkeypatch, certificate):
    """`serve_public(answer)` starts an HTTPS server that passes for a public host at its `origin`."""
    is_public = addresses.is_public
    dns[PUBLIC_NAME] = [_PassesForPublic("127.0.0.1")]
    monkeypatch.setattr(addresses, "is_public", lambda ip: isinstance(ip, _PassesForPublic) or is_public(ip))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate.path))

    def start(answer):
        server = serve(answer, tls=certificate.context)
        server.origin = f"https://{PUBLIC_NAME}:{server.port}"
        return server

    return start
