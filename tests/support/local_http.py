"""A threaded loopback HTTP server that a function answers, with control over every byte it sends."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes
    client_port: int

    @property
    def json(self):
        return json.loads(self.body)


class Exchange(BaseHTTPRequestHandler):
    """What the answering function gets: `received`, and the ways to reply."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.received = Received(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.received.append(self.received)
        self.server.answer(self)

    do_GET = do_POST = do_PATCH = answer  # noqa: N815

    def handle(self):
        self.server.sockets.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.sockets.discard(self.connection)

    def log_message(self, *_):
        pass

    def reply(self, body=b"", status=200, headers=None):
        """A whole reply. `body` is bytes, text, or anything else as JSON."""
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.start(
            status, {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}
        )
        self.wfile.write(body)

    def start(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        if self.headers.get("Connection") == "close":
            self.send_header("Connection", "close")
        self.end_headers()

    def start_chunks(self, content_type="text/event-stream"):
        self.start(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})

    def chunk(self, data):
        """Empty `data` ends the body."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def cut(self):
        self.close_connection = True

    def pause(self, seconds):
        self.server.stopping.wait(seconds)

    def client_left(self):
        self.connection.setblocking(False)
        try:
            return self.connection.recv(1) == b""
        except BlockingIOError:
            return False
        except OSError:
            return True
        finally:
            self.connection.setblocking(True)


class LocalServer(ThreadingHTTPServer):
    """Serves while inside `with`. `tls` is a server-side `ssl.SSLContext`."""

    request_queue_size = 1024

    def __init__(self, answer, *, port=0, tls=None):
        super().__init__(("127.0.0.1", port), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.received = []
        self.sockets = set()
        self.stopping = threading.Event()
        self.port = self.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """From now on the port refuses connections."""
        self.stopping.set()
        self.shutdown()
        self.server_close()
        for connection in self.sockets.copy():
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
