"""The listening socket. We open it ourselves, to fail early and clearly when the port is taken."""

import errno
import ipaddress
import socket

import click

LOOPBACK = "127.0.0.1"
PORT = click.IntRange(0, 65535)


def listen(host: str, port: int) -> socket.socket:
    host = host.strip().strip("[]") or LOOPBACK
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        return socket.create_server(address, family=family, backlog=2048)
    except (socket.gaierror, UnicodeError):
        raise click.ClickException(
            f"Cannot listen on {host}: no such host. Give the port in --port."
        ) from None
    except OSError as error:
        causes = {
            errno.EADDRINUSE: "it is in use. Stop the other program, or choose another with --port",
            errno.EACCES: "permission denied. Choose one above 1023 with --port",
            errno.EADDRNOTAVAIL: "that is not an address of this machine",
        }
        cause = causes.get(error.errno or 0, error.strerror)
        raise click.ClickException(f"Cannot listen on {host} port {port}: {cause}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback
