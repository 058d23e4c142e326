"""Running behind a reverse proxy. Forwarded headers count only when a trusted proxy sent them."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from phpclaw_admin.errors import ConfigError

_VARIABLE = "PHPCLAW_TRUSTED_PROXIES"
_THIS_MACHINE = "127.0.0.0/8 ::1"
#: It starts every link, so it must not be able to name another host, as `//host` would.
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


def init_app(app: Flask) -> None:
    app.wsgi_app = _BehindProxy(app, _trusted_networks())  # type: ignore[method-assign]


def _trusted_networks() -> list[IPv4Network | IPv6Network]:
    named = os.environ.get(_VARIABLE, "").replace(",", " ").lower().split() or _THIS_MACHINE.split()
    try:
        return [] if named == ["none"] else [ip_network(name, strict=False) for name in named]
    except ValueError:
        raise ConfigError(f"{_VARIABLE} must be addresses or networks such as 10.0.0.0/8, or none.") from None


class _BehindProxy:
    def __init__(self, app: Flask, trusted: list[IPv4Network | IPv6Network]) -> None:
        self._app, self._trusted = app, trusted
        self._direct = app.wsgi_app
        self._forwarded = ProxyFix(app.wsgi_app, x_for=0, x_proto=1, x_host=1, x_port=1)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        peer = environ.get("REMOTE_ADDR")
        # A Unix socket has no address, and is on this machine.
        if not self._is_trusted(peer or "127.0.0.1"):
            return self._direct(environ, start_response)
        environ["REMOTE_ADDR"] = self._client(environ.get("HTTP_X_FORWARDED_FOR", "")) or peer
        self._mount(environ, environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/"))
        return self._forwarded(environ, start_response)

    def _is_trusted(self, address: str) -> bool:
        try:
            parsed = ip_address(address)
        except ValueError:
            return False
        return any((getattr(parsed, "ipv4_mapped", None) or parsed) in network for network in self._trusted)

    def _client(self, forwarded_for: str) -> str:
        """Each proxy appends its peer, so what stands before the last stranger is that stranger's word."""
        hops = [hop.strip() for hop in forwarded_for.split(",")]
        return next((hop for hop in reversed(hops) if not self._is_trusted(hop)), hops[0])

    def _mount(self, environ: WSGIEnvironment, prefix: str) -> None:
        if not _PREFIX.fullmatch(prefix):
            return
        environ["SCRIPT_NAME"] = prefix
        # Some proxies take the prefix off the path, and some leave it on.
        path = environ.get("PATH_INFO", "")
        if f"{path}/".startswith(f"{prefix}/") and prefix.split("/")[1] not in self._own_folders:
            environ["PATH_INFO"] = path.removeprefix(prefix) or "/"

    @cached_property
    def _own_folders(self) -> set[str]:
        return {rule.rule.split("/")[1] for rule in self._app.url_map.iter_rules()}
