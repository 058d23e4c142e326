"""Servers on loopback that take what the console sends."""

import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.support.local_http import LocalServer


class Mailbox:
    """A real SMTP server. `url` is a destination that sends to it, and `messages` are what it has taken."""

    def __init__(self, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.options, self.messages, self.recipients = options, [], []
        #: Recipients that it turns away.
        self.refused = set()
        #: Called with each message that it has kept, before it says so.
        self.on_message = lambda message: None
        self.url = self.url_for("client@example.com")

    def url_for(self, to):
        return f"mailto://127.0.0.1:{self.port}?from=agency@example.com&to={to}"

    def start(self):
        self._server = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **self.options)
        self._server.start()
        return self

    def stop(self):
        if self._server:
            self._server.stop()
        self._server = None

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.refused:
            return f"450 {address} is not taking mail"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.recipients += envelope.rcpt_tos
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        self.on_message(self.messages[-1])
        return "250 OK"


@pytest.fixture
def mailbox():
    server = Mailbox().start()
    yield server
    server.stop()


@pytest.fixture
def webhook():
    """`url` is a destination that posts to it, `received` what it got, and `status` what it answers."""
    with LocalServer(lambda exchange: exchange.reply("ok", server.status)) as server:
        server.status, server.url = 200, f"json://127.0.0.1:{server.port}/hooks/s3cret-path"
        yield server
