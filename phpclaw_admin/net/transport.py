"""Connection pools whose sockets are watched, and opened only to addresses that were checked."""

import os
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from phpclaw_admin.net import addresses
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.net.watch import Watch

_IDLE_CONNECTIONS_PER_HOST = 256


@dataclass(frozen=True)
class Call:
    watch: Watch
    public_only: bool


#: requests has no way to hand a connection anything about the call that it is serving.
current_call: ContextVar[Call] = ContextVar("current_call")


class _Connection(HTTPConnection):
    watch: Watch | None = None

    def request(self, *args: Any, **kwargs: Any) -> None:
        self.watch = current_call.get().watch
        if self.sock is not None:
            # TLS through a TLS proxy wraps the real socket.
            self.watch.attach(getattr(self.sock, "socket", self.sock))
        super().request(*args, **kwargs)
        # A server that waits for our acknowledgement before its next small write would stall for 40 ms.
        if hasattr(socket, "TCP_QUICKACK") and isinstance(self.sock, socket.socket):
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _new_conn(self) -> socket.socket:
        """Resolve once and connect to that very answer, so that DNS cannot change its mind."""
        call = current_call.get()
        resolve = addresses.resolve_public if call.public_only else addresses.resolve
        try:
            *others, last = resolve(self.host, self.port)
        except (OSError, UnicodeError):
            raise NetError("unreachable", f"the host name {self.host} was not found") from None
        for address in others:
            try:
                return self._connect_to(address, call.watch)
            except NetError:
                call.watch.check()
        return self._connect_to(last, call.watch)

    def _connect_to(self, address: str, watch: Watch) -> socket.socket:
        sock = None
        try:
            sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(self.timeout)
            watch.attach(sock)
            sock.connect((address, self.port))
        except (OSError, NetError) as error:
            if sock:
                sock.close()
            watch.check()
            reason = (getattr(error, "strerror", None) or "timed out").lower()
            message = f"cannot connect to {self.host}:{self.port} ({reason})"
            raise NetError("timeout" if isinstance(error, TimeoutError) else "unreachable", message) from None
        return sock


class _TLSConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection

    def _put_conn(self, conn: Any) -> None:
        if conn and conn.watch:
            conn.watch.detach()
        super()._put_conn(conn)


class _TLSPool(_Pool, HTTPSConnectionPool):
    ConnectionCls = _TLSConnection


_POOLS = {"http": _Pool, "https": _TLSPool}


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs)
        self.poolmanager.pool_classes_by_scheme = _POOLS

    def proxy_manager_for(self, proxy: str, **proxy_kwargs: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **proxy_kwargs)
        if not proxy.lower().startswith("socks"):
            manager.pool_classes_by_scheme = _POOLS
        return manager


@cache
def adapter(public_only: bool) -> HTTPAdapter:
    """Each mode has its own pools, so a checked call never reuses an unchecked connection."""
    return _Adapter(pool_maxsize=_IDLE_CONNECTIONS_PER_HOST)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=adapter.cache_clear)
