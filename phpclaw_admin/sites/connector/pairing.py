"""What binds one connector to one console: the site's address, and a key that only the console holds."""

import hashlib
import re
from dataclasses import dataclass, field
from secrets import token_hex
from urllib.parse import unquote, urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from phpclaw_admin.net.addresses import is_loopback
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import Kind, SiteSpec

_HOST = re.compile(r"[a-z0-9_.-]{1,253}|[0-9a-f:]{2,45}")
_PATH = re.compile(r"(?:/[\w.~%-]+){0,10}", re.ASCII)
#: People paste the address of the page that they are on.
_PAGE = re.compile(r"/(?:wp-admin|administrator|wp-login\.php|index\.php)(?:/.*)?$")


@dataclass(frozen=True)
class Pairing:
    kind: Kind
    #: As `parse_address` returns it.
    address: str
    #: The private half of an Ed25519 key, in hex.
    key: str = field(default_factory=lambda: token_hex(32), repr=False)
    #: USER:PASSWORD, for a site behind basic auth.
    basic_auth: str | None = field(default=None, repr=False)

    def sign(self, message: bytes) -> bytes:
        return self._private_key().sign(message)

    @property
    def public_key(self) -> bytes:
        return self._private_key().public_key().public_bytes_raw()

    @property
    def id(self) -> str:
        """Lets connectors for several consoles, or for several blogs of a network, lie side by side."""
        return hashlib.sha256(self.public_key).hexdigest()[:10]

    def _private_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.key))


def pairing_of(spec: SiteSpec) -> Pairing | None:
    if spec.connector_url is None:
        return None
    return Pairing(spec.kind, spec.connector_url, spec.connector_key, spec.basic_auth)


def parse_address(typed: str) -> tuple[str, str | None]:
    """The one spelling of a site's address, and any USER:PASSWORD in it. No message quotes what was typed."""
    typed = typed.strip()
    try:
        url = urlsplit(typed if "://" in typed else f"https://{typed}")
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise _malformed() from None
    path = _PAGE.sub("", url.path).rstrip("/")
    if url.scheme not in ("http", "https") or not (_HOST.fullmatch(host) and _PATH.fullmatch(path)):
        raise _malformed()
    if url.scheme == "http" and not is_loopback(host):
        raise SiteError(
            "A connector needs HTTPS. Give the site's https:// address, or connect to its database.", "url"
        )
    place = f"[{host}]" if ":" in host else host
    if port not in (None, 443 if url.scheme == "https" else 80):
        place += f":{port}"
    login = f"{unquote(url.username)}:{unquote(url.password or '')}" if url.username else None
    return f"{url.scheme}://{place}{path}", login


def _malformed() -> SiteError:
    return SiteError("Give the address of the site's home page, such as https://shop.example.com.", "url")
