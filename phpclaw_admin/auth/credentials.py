"""Who an HTTP request's headers say is calling: the one check behind the API and MCP."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from werkzeug.wrappers import Request

from phpclaw_admin.auth.lockout import PAUSE_SECONDS, Lockout
from phpclaw_admin.auth.oauth.resources import ACCESS_PREFIX
from phpclaw_admin.auth.site_logins import Credential, caller_from_site, equivalent_permission, find_account
from phpclaw_admin.caller import USE_CHAT, Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.net.addresses import client_network, is_loopback
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.tokens import TOKEN_PREFIX, user_with_token
from phpclaw_admin.store.users import caller_for, find_user

FAILURES_PER_ACCOUNT = 10
FAILURES_PER_ADDRESS = 100

#: Everyone has these, so naming one would open the API by mistake.
_TOO_WEAK = ("", "read", "exist", "level_0")
_CLIENT_HEADERS = ("X-Forwarded-For", "X-Real-IP")


class AuthenticationError(Exception):
    """`status` is 401, 403, 429 (too many failures) or 503 (the site cannot check its credential)."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def headers(self) -> dict[str, str]:
        # No Basic challenge: a browser would answer it with a password dialog.
        by_status = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": str(PAUSE_SECONDS)}}
        return by_status.get(self.status, {})


def has_credentials(request: Request) -> bool:
    return bool(request.headers.get("Authorization") or request.headers.get("X-Joomla-Token"))


def authenticate(request: Request, site: str | None = None) -> Caller:
    """The caller, who may chat. `site` says whose users a site credential is among (else the default site).

    Whether the caller may use that site is not judged here.
    """
    credential = _credential_in(request)
    if credential is None:
        raise AuthenticationError(401, "Send an API token in the header: Authorization: Bearer TOKEN.")
    if credential.secret.startswith(ACCESS_PREFIX):
        raise AuthenticationError(401, "An OAuth access token works only at the MCP address that it is for.")
    is_ours = credential.secret.startswith(TOKEN_PREFIX)
    if not (is_ours or credential.kind):
        raise AuthenticationError(401, f"That is neither a console token ({TOKEN_PREFIX}…) nor a Joomla one.")
    # A right token is never locked out: it cannot be guessed, and costs next to nothing to check.
    if is_ours and (caller := _console_user(credential)):
        return caller
    # Counted by address, so that a stranger cannot lock an account's owner out.
    address = f"api-failures:{client_network(request.remote_addr or '')}"
    account = f"{site or ''}:{credential.account}".lower()[:200]
    lockout = Lockout({address: FAILURES_PER_ADDRESS, f"{address}:{account}": FAILURES_PER_ACCOUNT})
    if lockout.is_paused:
        raise AuthenticationError(429, "Too many failed attempts. Wait a minute, then try again.")
    if not is_ours and (caller := _site_user(request, credential, site)):
        return caller
    lockout.count_failure()
    raise AuthenticationError(
        401, "The credential is wrong, expired, revoked, or not accepted for this site."
    )


def admit(caller: Caller) -> Caller:
    """The same caller, if their role lets them use the API."""
    if not (caller.can(USE_CHAT) and equivalent_permission(caller, _rest_capability())):
        raise _not_permitted()
    return caller


def _not_permitted() -> AuthenticationError:
    return AuthenticationError(403, "Your account has no permission to use this API.")


def _rest_capability() -> str:
    capability = console().config.rest_capability.strip()
    return "manage_options" if capability.lower() in _TOO_WEAK else capability


def _credential_in(request: Request) -> Credential | None:
    given = request.authorization
    if given and given.type == "bearer":
        # Read whole, since a token that looks like `name=value` would be parsed as a parameter.
        return Credential(None, request.headers["Authorization"].partition(" ")[2].strip())
    if joomla_token := request.headers.get("X-Joomla-Token"):
        return Credential(None, joomla_token.strip())
    if given and given.type == "basic":
        return Credential(given.username or "", (given.password or "").strip())
    return None


def _console_user(credential: Credential) -> Caller | None:
    user = user_with_token(credential.secret)
    if user is None or (credential.login is not None and find_user(credential.login) is not user):
        return None
    return replace(admit(caller_for(user)), recheck=partial(_still_console_user, credential))


def _still_console_user(credential: Credential) -> Caller | None:
    with suppress(AuthenticationError):
        return _console_user(credential)
    return None


def _site_user(request: Request, credential: Credential, site: str | None) -> Caller | None:
    if not (request.is_secure or _stayed_on_this_machine(request)):
        raise AuthenticationError(
            401,
            "That is not a console token, and a site's own credentials are accepted only over HTTPS. "
            "A proxy that ends HTTPS must send X-Forwarded-Proto.",
        )
    try:
        found = find_account(credential, site)
    except SiteError as error:
        # The caller is still a stranger, who is not told the site's host or database.
        raise AuthenticationError(503, "The site cannot check its credentials at the moment.") from error
    if found is None:
        return None
    if caller := caller_from_site(*found, required=_rest_capability()):
        return replace(caller, recheck=partial(_still_site_user, credential, found[0].name))
    raise _not_permitted()


def _still_site_user(credential: Credential, site: str) -> Caller | None:
    found = find_account(credential, site)
    return caller_from_site(*found, required=_rest_capability()) if found else None


def _stayed_on_this_machine(request: Request) -> bool:
    """A proxy on this machine also connects from loopback, so every sign of one is looked at."""
    headers = request.headers
    clients = [hop for name in _CLIENT_HEADERS for hop in headers.get(name, "").split(",") if hop.strip()]
    # nginx, left to its defaults, adds no header and rewrites Host, but speaks HTTP/1.0.
    proxied = request.environ.get("SERVER_PROTOCOL") == "HTTP/1.0" or any(
        name.lower().startswith(("x-forwarded-", "forwarded", "via")) for name, _ in headers
    )
    if proxied and not clients:
        return False
    host = urlsplit(f"//{request.host}").hostname
    places = (request.remote_addr or "", host or "", *clients)
    return all(is_loopback(place.strip().removeprefix("::ffff:")) for place in places)
