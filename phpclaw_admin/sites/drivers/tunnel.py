"""Reach a database through the system's OpenSSH.

Each database connection gets its own `ssh -W`, whose input and output are that connection's socket.
So ssh ends when the connection or this process does, and to reconnect is simply to connect again.
"""

import re
import selectors
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from phpclaw_admin.sites.drivers.base import CONNECT_SECONDS, one_line
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError

_ADDRESS = re.compile(
    r"(?:(?P<user>\w[\w.+-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[0-9a-fA-F:]+)\])(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)
_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ControlMaster=no",
    "ForwardAgent=no",
    "LogLevel=INFO",
    f"ConnectTimeout={CONNECT_SECONDS}",
    "ServerAliveInterval=15",
)


def ssh_arguments(address: str) -> list[str]:
    """USER@HOST[:PORT] as arguments of which none can be taken for an option."""
    found = _ADDRESS.fullmatch(address)
    if not found:
        raise SiteError("Give the SSH host as USER@HOST or USER@HOST:PORT.", "ssh")
    user = ["-l", found["user"]] if found["user"] else []
    port = ["-p", found["port"]] if found["port"] else []
    return [*user, *port, "--", found["host"] or found["ipv6"]]


def ssh_host(address: str) -> str:
    """The host that an address stands for, which may be an alias in the user's SSH configuration."""
    arguments = ssh_arguments(address)
    with suppress(OSError, subprocess.TimeoutExpired):
        command = ["ssh", "-G", *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=CONNECT_SECONDS)
        if found := re.search(r"^hostname (\S+)", done.stdout.decode(errors="replace"), re.MULTILINE):
            return found[1]
    return arguments[-1]


@contextmanager
def tunnel(address: str, destination: str) -> Iterator[int]:
    """Yield a loopback port that leads to `destination`. Connections made to it outlive the block."""
    program = shutil.which("ssh")
    if program is None:
        raise SiteUnavailableError("The ssh program is not installed.", "ssh")
    if destination.startswith("/") and not forwards_to_sockets(program):
        raise SiteUnavailableError(
            "A database socket needs OpenSSH 9.4 or later. Give the database's host and port in --db-url.",
            "ssh",
        )
    options = [word for option in _OPTIONS for word in ("-o", option)]
    command = [program, *options, "-W", destination, *ssh_arguments(address)]
    carriers: list[_Carrier] = []
    stop, stopped = socket.socketpair()
    with socket.create_server(("127.0.0.1", 0)) as listener, stopped:
        acceptor = threading.Thread(target=_accept, args=(listener, stopped, command, carriers), daemon=True)
        acceptor.start()
        try:
            with stop:
                yield listener.getsockname()[1]
        except SiteUnavailableError as error:
            acceptor.join()
            if complaint := next(filter(None, [carrier.finish() for carrier in carriers]), None):
                raise _failure(address, destination, complaint) from error
            raise
        finally:
            acceptor.join()


def forwards_to_sockets(program: str) -> bool:
    """An older ssh would take no notice of the socket, and open a shell."""
    banner = subprocess.run([program, "-V"], capture_output=True, text=True).stderr
    found = re.search(r"OpenSSH_\D*(\d+)\.(\d+)", banner)
    return found is not None and (int(found[1]), int(found[2])) >= (9, 4)


class _Carrier:
    """One ssh process, and a thread that reaps it."""

    def __init__(self, command: list[str], connection: socket.socket) -> None:
        self._process = subprocess.Popen(
            command, stdin=connection.fileno(), stdout=connection.fileno(), stderr=subprocess.PIPE
        )
        self._errors = b""
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        self._reaper.start()

    def _reap(self) -> None:
        self._errors = self._process.communicate()[1]

    def finish(self) -> str | None:
        """End the process. Return what it said, if it had failed by itself."""
        self._reaper.join(0.5)
        failed = self._process.poll() == 255
        self._process.terminate()
        return self._errors.decode(errors="replace") if failed else None


def _accept(
    listener: socket.socket, stopped: socket.socket, command: list[str], carriers: list[_Carrier]
) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.register(stopped, selectors.EVENT_READ)
        # PostgreSQL's client may connect twice: with TLS, and then without.
        while all(key.fileobj is listener for key, _ in selector.select()):
            with listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                carriers.append(_Carrier(command, connection))


def _failure(address: str, destination: str, complaint: str) -> SiteUnavailableError:
    if "Host key verification failed" in complaint:
        return SiteUnavailableError(
            f"The host key of {address} is unknown or has changed. Connect once with ssh to check it.", "ssh"
        )
    if "open failed" in complaint or "forwarding failed" in complaint:
        return SiteUnavailableError(
            f"SSH to {address} works, but not from there to the host {destination}.", "host"
        )
    last_line = complaint.strip().rpartition("\n")[2]
    return SiteUnavailableError(f"SSH to {address} failed: {one_line(last_line)}.", "ssh")
