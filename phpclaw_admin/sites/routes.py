"""Tell, without connecting, which database addresses lead to the same place."""

import socket
import time
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from phpclaw_admin.sites.drivers.base import Target
from phpclaw_admin.sites.drivers.tunnel import ssh_host

Route = tuple[object, ...]

_PORTS = {"mysql": 3306, "postgresql": 5432}
_LOOPBACK = "localhost"
_SECONDS_TO_REMEMBER = 300


def route_of(target: Target) -> Route:
    url = target.url
    if url.drivername == "sqlite":
        return (url.database,)
    period = int(time.monotonic() / _SECONDS_TO_REMEMBER)
    file, host = str(url.query.get("unix_socket", "")), (url.host or _LOOPBACK).lower()
    port = url.port or _PORTS[url.drivername]
    if not target.ssh:
        return (_LOOPBACK, Path(file).resolve(), port) if file else (_machine(host, period), port)
    gateway = _gateway(target.ssh, period)
    if file:
        return gateway, file, port
    # Any other name is for the gateway to resolve.
    return (gateway, port) if _is_loopback(host) else (gateway, host, port)


@lru_cache(maxsize=1024)
def _gateway(address: str, period: int) -> str:
    return _machine(ssh_host(address), period)


@lru_cache(maxsize=1024)
def _machine(host: str, period: int) -> str:
    try:
        address = min(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    except (OSError, ValueError):
        return host
    return _LOOPBACK if _is_loopback(address) else address


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == _LOOPBACK
