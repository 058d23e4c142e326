"""Who an app says it is: by a metadata document at its own address, or by registering here."""

import re
import secrets
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import ClientMixin, InvalidClientError
from pydantic import BaseModel, Field, ValidationError
from werkzeug.http import parse_cache_control_header

from phpclaw_admin.auth.oauth.resources import SCOPE
from phpclaw_admin.core.console import console
from phpclaw_admin.net import client as net
from phpclaw_admin.net.addresses import is_loopback
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.grants import save_client
from phpclaw_admin.store.models import OAuthClient, User
from phpclaw_admin.store.tokens import digest_of

AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
MAX_METADATA_BYTES = 16 * 1024
FETCHES_PER_MINUTE = 10
_LONGEST_ADDRESS, _MOST_REDIRECTS = 500, 20
_USUAL_CACHE_SECONDS, _LONGEST_CACHE_SECONDS = 300, 3600
#: Narrower than a URL, so that a browser and the consent page cannot read two different hosts in one.
_ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9.-]+|\[::1\])(?::\d{1,5})?(?P<rest>[/?][\w.~!$&'()*+,;=:@/?%-]*)?",
    re.ASCII | re.IGNORECASE,
)


class DocumentError(InvalidClientError):
    def __init__(self, fault: str) -> None:
        words = re.sub(r'[^ -~]|["\\]', "?", fault)
        super().__init__(f"The app's metadata document cannot be used: {words}.")


class _Metadata(BaseModel):
    client_id: str | None = None
    client_name: str | None = None
    redirect_uris: list[str] = Field(min_length=1, max_length=_MOST_REDIRECTS)
    token_endpoint_auth_method: str | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None

    @property
    def name(self) -> str:
        """One line, with nothing that hides or reorders text."""
        words = " ".join((self.client_name or "").split())
        return "".join(filter(str.isprintable, words))[:100].strip()

    @property
    def safe_redirects(self) -> list[str]:
        """An app may list others too, such as a scheme of its own. Those are never redirected to."""
        return [address for address in self.redirect_uris if _is_safe_redirect(address)]


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    name: str = ""
    redirect_uris: tuple[str, ...] = ()
    secret_digest: str | None = None

    @property
    def publisher(self) -> str | None:
        """The host that vouches for its name. A client that registered itself has none."""
        return urlsplit(self.id).hostname

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> None:
        return None

    def get_allowed_scope(self, scope: str | None) -> str:
        return SCOPE

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        listed = map(_without_local_port, self.redirect_uris)
        return _is_safe_redirect(redirect_uri) and _without_local_port(redirect_uri) in listed

    def check_client_secret(self, client_secret: str) -> bool:
        return secrets.compare_digest(self.secret_digest or "", digest_of(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.secret_digest is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


def find_client(client_id: str, asked_by: User | None) -> Client | None:
    """A document is fetched only for a signed-in user. To spend a token, the address alone is enough."""
    if _is_document_address(client_id):
        return _described_at(client_id, asked_by) if asked_by else Client(client_id)
    found = db.session.get(OAuthClient, client_id) if re.fullmatch(r"[0-9a-f]{32}", client_id) else None
    return Client(found.id, found.name, tuple(found.redirect_uris), found.secret_digest) if found else None


def register_client(body: bytes) -> dict[str, Any]:
    """The reply of RFC 7591, which says what was kept of the request. Raises `OAuth2Error`."""
    try:
        asked = _Metadata.model_validate_json(body)
    except ValidationError as error:
        raise OAuth2Error(f"Not registered: {_fault_in(error)}.", error="invalid_client_metadata") from None
    if not asked.safe_redirects:
        raise OAuth2Error("A redirect URI must use HTTPS, or be on localhost.", error="invalid_redirect_uri")
    method = asked.token_endpoint_auth_method or "client_secret_basic"
    if method not in AUTH_METHODS:
        fault = f"token_endpoint_auth_method must be one of: {', '.join(AUTH_METHODS)}."
        raise OAuth2Error(fault, error="invalid_client_metadata")
    secret = None if method == "none" else secrets.token_hex(32)
    client = OAuthClient(
        id=secrets.token_hex(16),
        name=asked.name,
        redirect_uris=asked.safe_redirects,
        secret_digest=secret and digest_of(secret),
    )
    save_client(client)
    return {
        "client_id": client.id,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
    }


def _described_at(address: str, user: User) -> Client:
    state, key = console().state, f"client-document:{address}"
    cached = state.get(key)
    text, seconds = (cached, 0) if cached else _fetch(address, user)
    try:
        document = _Metadata.model_validate_json(text)
    except ValidationError as error:
        raise DocumentError(_fault_in(error)) from None
    if document.client_id != address:
        raise DocumentError("its client_id is not its own address")
    if not document.name:
        raise DocumentError("it has no client_name")
    # ChatGPT's prefers a signed assertion, and lists `none` as its other choice.
    methods = document.token_endpoint_auth_methods_supported or []
    if "none" not in (document.token_endpoint_auth_method or "none", *methods):
        raise DocumentError("it does not allow the token_endpoint_auth_method none")
    if seconds > 0:
        state.set(key, text, seconds)
    return Client(address, document.name, tuple(document.safe_redirects))


def _fetch(address: str, user: User) -> tuple[str, int]:
    """The document, and for how many seconds it may be kept."""
    if console().state.reserve(f"client-documents:{user.id}", FETCHES_PER_MINUTE, 0) is None:
        raise DocumentError("you have asked for too many. Wait a minute")
    # A slow host must not hold one of the store's connections.
    db.session.commit()
    try:
        reply = net.fetch(
            "GET",
            address,
            deadline=10,
            max_bytes=MAX_METADATA_BYTES,
            headers={"Accept": "application/json"},
            public_only=True,
        )
    except NetError as error:
        raise DocumentError(str(error)) from None
    if reply.status != 200:
        raise DocumentError(f"its address answers with status {reply.status}")
    caching = parse_cache_control_header(reply.headers.get("Cache-Control"))
    seconds = _USUAL_CACHE_SECONDS if caching.max_age is None else caching.max_age
    is_kept = not (caching.no_store or caching.no_cache)
    return reply.body.decode("utf-8-sig", "replace"), min(seconds, _LONGEST_CACHE_SECONDS) if is_kept else 0


def _fault_in(error: ValidationError) -> str:
    match error.errors()[0]["loc"]:
        case ("redirect_uris", *_):
            return f"redirect_uris must list 1 to {_MOST_REDIRECTS} addresses"
        case (field, *_):
            return f"{field} has the wrong type"
    return "it is not a JSON object"


def _parsed(address: str) -> re.Match[str] | None:
    return _ADDRESS.fullmatch(address) if len(address) <= _LONGEST_ADDRESS else None


def _is_document_address(client_id: str) -> bool:
    if not (client_id.startswith("https://") and _parsed(client_id)):
        return False
    path = unquote(urlsplit(client_id).path)
    return bool(path.strip("/")) and not {".", ".."}.intersection(path.split("/"))


def _is_safe_redirect(address: str) -> bool:
    found = _parsed(address)
    return found is not None and (found["scheme"] == "https" or _is_local(found))


def _without_local_port(address: str) -> str:
    """An app on the user's own computer listens on whichever port is free (RFC 8252)."""
    found = _parsed(address)
    return (
        f"{found['scheme']}://{found['host']}{found['rest'] or '/'}"
        if found and _is_local(found)
        else address
    )


def _is_local(address: re.Match[str]) -> bool:
    return is_loopback(address["host"].strip("[]"))
