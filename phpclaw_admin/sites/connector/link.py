"""One round trip to a connector: a signed request, and a reply that only its sender can read."""

import hashlib
import json
import os
import re
import threading
import time
import zlib
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import urljoin, urlsplit

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from phpclaw_admin.net import client
from phpclaw_admin.net.client import Fetched
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.sites.connector import obstacles
from phpclaw_admin.sites.connector.pairing import Pairing, parse_address
from phpclaw_admin.sites.connector.replies import Envelope, Reply
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.patience import PATIENCE, Patience
from phpclaw_admin.sites.spec import Kind

#: Each request holds one of the site's PHP workers, and a shared host may give it only a few.
MAX_REQUESTS = 2
WAIT_SECONDS = 60.0
#: For connecting, and for the site to load.
LOAD_SECONDS = 20.0
MAX_REPLY_BYTES = 32_000_000
_MAX_REDIRECTS = 2
_REDIRECTS = (301, 302, 303, 307, 308)
_MARKS: dict[Kind, re.Pattern[bytes]] = {
    "wordpress": re.compile(rb"api\.w\.org|/wp-includes/|/wp-content/(?:themes|plugins)/"),
    "joomla": re.compile(rb'joomla-script-options|/media/system/|content="Joomla!'),
}
#: Where any of a site's pages gives its home page's address.
_HOME = re.compile(
    r'(?:<|href=")([^<>"]{1,500}?)/(?:index\.php/)?(?:wp-json/|(?:index\.php)?\?rest_route=/)[>"]'
    r'|"rootFull":"([^"]{1,500})"'
)

_turns: dict[str, threading.Semaphore] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_turns.clear)


def ask(pairing: Pairing, wanted: Mapping[str, object], seconds: float = 0.0) -> Reply:
    """`seconds` limits each statement. Any failure is a `SiteUnavailableError` that names the obstacle."""
    secret = X25519PrivateKey.generate()
    nonce = secret.public_key().public_bytes_raw().hex()
    with _turn(urlsplit(pairing.address).netloc):
        request = {"address": pairing.address, "time": int(time.time()), "nonce": nonce, "seconds": seconds}
        # The last statement of a batch may start just before the first one's time is up.
        page = _post(pairing, signed_form(pairing, {**request, **wanted}), LOAD_SECONDS + 2 * seconds)
    try:
        envelope = _envelope(page, pairing)
        if envelope.nonce not in (nonce, None):
            raise obstacles.cached()
        if envelope.refused:
            raise obstacles.refusal(envelope.refused, envelope.time)
        return Reply.model_validate_json(_opened(envelope.sealed, secret))
    except (ValueError, InvalidTag, zlib.error):
        raise obstacles.garbled() from None


def signed_form(pairing: Pairing, request: Mapping[str, object]) -> bytes:
    """Compressed and in hex, so that a firewall finds nothing that looks like SQL."""
    packed = zlib.compress(json.dumps(request).encode(), wbits=-15)
    signature = pairing.sign(b"phpclaw-connector\n" + packed)
    return f"request={packed.hex()}&signature={signature.hex()}".encode()


def recognise(address: str, basic_auth: str | None) -> Pairing:
    """A new pairing for the site that has a page at this address, from what a visitor gets there."""
    page = _fetch("GET", address, "", basic_auth, None, LOAD_SECONDS)
    shown = page.headers.get("Link", "").encode() + page.body
    if len(found := [kind for kind, marks in _MARKS.items() if marks.search(shown)]) == 1:
        return Pairing(found[0], _home_of(address, shown.decode(errors="replace")), basic_auth=basic_auth)
    if page.status == 401:
        raise obstacles.in_the_way(page, Pairing("wordpress", address, basic_auth=basic_auth))
    raise SiteError(
        "The site's home page does not show whether it is WordPress or Joomla. Choose in --cms.", "cms"
    )


def _home_of(address: str, page: str) -> str:
    """People give a language's or the shop's page too. A page can shorten the address, but not lead away."""
    if named := _HOME.search(page):
        with suppress(SiteError):
            home = parse_address((named[1] or named[2]).replace("\\/", "/"))[0]
            if f"{address}/".startswith(f"{home}/"):
                return home
    return address


def _post(pairing: Pairing, form: bytes, deadline: float) -> Fetched:
    return _fetch("POST", pairing.address, f"?phpclaw={pairing.id}", pairing.basic_auth, form, deadline)


def _fetch(
    method: str, address: str, query: str, basic_auth: str | None, form: bytes | None, deadline: float
) -> Fetched:
    """Follows a redirect only within the site, as from its home page to that of a language."""
    headers = {"Accept": "*/*", "Cache-Control": "no-cache"}
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    if basic_auth:
        headers["Authorization"] = f"Basic {b64encode(basic_auth.encode()).decode()}"
    url = f"{address}/"
    for _ in range(_MAX_REDIRECTS + 1):
        try:
            page = client.fetch(
                method, url + query, deadline=deadline, max_bytes=MAX_REPLY_BYTES, headers=headers, body=form
            )
        except NetError as error:
            raise obstacles.unreachable(error) from None
        if page.status not in _REDIRECTS:
            return page
        location = page.headers.get("Location", "")
        with suppress(ValueError):
            url = re.split("[?#]", urljoin(url, location))[0]
        if not url.startswith(f"{address}/"):
            break
    raise obstacles.redirect(address, location)


def _envelope(page: Fetched, pairing: Pairing) -> Envelope:
    _, mark, rest = page.body.rpartition(f"[phpclaw-{pairing.id}]".encode())
    if not mark:
        raise obstacles.in_the_way(page, pairing)
    return Envelope.model_validate_json(rest.partition(b"[/phpclaw]")[0])


def _opened(sealed: bytes, secret: X25519PrivateKey) -> bytes:
    key = hashlib.sha256(secret.exchange(X25519PublicKey.from_public_bytes(sealed[:32]))).digest()
    packed = ChaCha20Poly1305(key).decrypt(bytes(12), sealed[32:], secret.public_key().public_bytes_raw())
    return zlib.decompressobj(wbits=-15).decompress(packed, MAX_REPLY_BYTES)


@contextmanager
def _turn(host: str) -> Iterator[None]:
    """By host, for the blogs of a network share their PHP workers."""
    turns = _turns.setdefault(host, threading.Semaphore(MAX_REQUESTS))
    patience, deadline = PATIENCE.get(None) or Patience(), time.monotonic() + WAIT_SECONDS
    while not turns.acquire(timeout=0.2):
        if patience.is_over or time.monotonic() > deadline:
            raise SiteUnavailableError("The site is too busy. Try again shortly.")
    try:
        yield
    finally:
        turns.release()
