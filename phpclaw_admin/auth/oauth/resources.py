"""What a token is for: one MCP endpoint of this console, or all of them."""

import re
from urllib.parse import quote, unquote, urlsplit

from flask import request

from phpclaw_admin.net.addresses import is_loopback

#: The only scope. What a token may do follows from its user and their consent.
SCOPE = "mcp"
ACCESS_PREFIX = "pco_"
NEEDS_HTTPS = "OAuth needs HTTPS. A proxy that ends HTTPS must send X-Forwarded-Proto."
ENDPOINT_PATH = re.compile(r"(?:/s/(?P<site>[^/]+))?/mcp")
_DEFAULT_PORT = re.compile(r"^(https://[^/]*):443(?=/|$)|^(http://[^/]*):80(?=/|$)")


def issuer() -> str:
    """The console's address, as this request came to it."""
    return f"{request.scheme}://{request.host.lower()}{request.script_root}"


def is_private_channel() -> bool:
    return request.is_secure or is_loopback(urlsplit(issuer()).hostname or "")


def endpoint_path(site: str | None) -> str:
    return f"/s/{quote(site, safe='*')}/mcp" if site else "/mcp"


def canonical(address: str) -> str:
    return _DEFAULT_PORT.sub(r"\1\2", unquote(address).lower()).rstrip("/")


def own_resource(address: str | None) -> str | None:
    """Its canonical form, if it is ours. A client from before resources names none, and means the console."""
    console, resource = canonical(issuer()), canonical(address or issuer())
    is_endpoint = resource.startswith(console) and ENDPOINT_PATH.fullmatch(resource, len(console))
    return resource if is_endpoint or resource == console else None


def site_of(resource: str) -> str | None:
    """The name or the `*` in one of our own resources."""
    found = ENDPOINT_PATH.fullmatch(resource, len(canonical(issuer())))
    return found["site"] if found else None


def covers(granted: str, address: str) -> bool:
    wanted = own_resource(address)
    return wanted is not None and granted in (wanted, canonical(issuer()))
