"""Read a server's address in the ways that people write it."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit, urlunsplit

_OLLAMA_PORT = 11434
_OLLAMA_PATH = re.compile(r"(/api(/chat)?|/v1(/chat/completions)?)?/*$")
_EVERY_INTERFACE = re.compile(r"(?<=://)(0\.0\.0\.0|\[::\])?(?=[:/]|$)")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan")


def custom_base(address: str) -> str:
    """From a bare host, a base such as `/v1`, or the whole `/chat/completions` URL."""
    address = address.strip()
    if not address:
        return ""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
    except ValueError:
        return address  # The client refuses it, and says why.
    scheme = parts.scheme or ("http" if _is_local(parts.hostname or "") else "https")
    path = (parts.path.rstrip("/") or "/v1").removesuffix("/chat/completions")
    return urlunsplit((scheme, parts.netloc, path, parts.query, ""))


def ollama_base(address: str) -> str:
    """From `OLLAMA_HOST`, which also tells Ollama where to listen, and so may be `0.0.0.0` or `:8080`."""
    address = address.strip().strip("\"'")
    if "://" not in address:
        host, slash, path = address.partition("/")
        if host.count(":") > 1 and not host.startswith("["):
            host = f"[{host}]"
        port = "" if re.search(r":\d+$", host) else f":{_OLLAMA_PORT}"
        address = f"http://{host}{port}{slash}{path}"
    scheme, _, rest = _EVERY_INTERFACE.sub("127.0.0.1", address, count=1).partition("://")
    return f"{scheme}://{_OLLAMA_PATH.sub('', rest, count=1)}"


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
