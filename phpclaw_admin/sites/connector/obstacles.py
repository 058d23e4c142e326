"""What stands between the console and a connector, and what to do. The site's own words are never shown."""

import re
import time
from collections.abc import Callable
from urllib.parse import urljoin

from phpclaw_admin.net.client import Fetched
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.connector.pairing import Pairing, parse_address
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError

#: The `part` of the error while the owner has yet to install or activate the connector.
NOT_INSTALLED = "connector"

_LET_THROUGH = "let this console's IP address make POST requests whose address contains ?phpclaw="
_REINSTALL = "Download the ZIP again and upload it over the installed one."
_REFUSALS = {
    "signature": "The connector did not accept this console's signature: it has another key, or something "
    f"changed the request on its way. {_REINSTALL}",
    "request": f"The connector could not read the request. {_REINSTALL}",
    "address": "The connector answered, but its site has another address than the one that the ZIP was made "
    "for, so it may be a copy. Make a ZIP for the address that the site's own settings give.",
    "replay": "The connector had seen this request before, so something on the way sends requests twice. "
    "Try again; if it lasts, switch off retries of POST requests in the site's proxy.",
    "storage": "The connector cannot note which requests it has seen, so it answers none. Free some disk "
    "space, or make the site's uploads or tmp folder writable.",
    "extensions": "The site's PHP lacks the sodium or zlib extension. Ask the host to switch both on.",
    "database": "The connector needs MySQL or MariaDB with PHP's mysqli extension, or Joomla on PostgreSQL. "
    "Ask the host for mysqli, or add the site by its folder or a dump.",
    "session": "The site's database would not start a read-only session with a time limit, so nothing was "
    "read. It needs MySQL 5.7 or MariaDB 10.1 or later.",
    "failure": "The connector failed on the site. The site's PHP error log says where.",
}
_CHALLENGE = re.compile(
    rb"<title>[^<]{0,40}(?:just a moment|one moment, please|attention required|checking your browser"
    rb"|bot verification|security check|access denied|captcha)|cf[-_]chl[-_]|sgcaptcha|sucuri_cloudproxy"
    rb"|_incapsula_resource|imunify360|slowaes\.decrypt",
    re.IGNORECASE,
)
_FATAL = re.compile(
    rb"(?:Fatal|Parse) error(?:</b>)?: .{0,2000}? (?:on line|in) |id=\"error-page\"", re.DOTALL
)
_CACHE_HEADERS = ("CF-Cache-Status", "X-Cache", "X-Cache-Status", "X-LiteSpeed-Cache", "X-Proxy-Cache")


def unreachable(error: NetError) -> SiteUnavailableError:
    remedy = {
        "tls": "Check the site's certificate. REQUESTS_CA_BUNDLE can name an authority of your own.",
        "timeout": "Try again when the site is less busy.",
    }.get(error.kind, "Check the address, and that the site is up.")
    return SiteUnavailableError(f"The site did not answer: {error}. {remedy}", "url")


def refusal(word: str, site_time: int) -> SiteUnavailableError:
    if word != "clock":
        return SiteUnavailableError(_REFUSALS.get(word, _REFUSALS["request"]), "refused")
    ahead = site_time - time.time()
    gap = f"{counted(round(abs(ahead) / 60), 'minute')} {'ahead of' if ahead > 0 else 'behind'}"
    return SiteUnavailableError(
        f"The site's clock is {gap} this console's, and 5 are allowed. Correct this machine's clock, or ask "
        "the host to correct the site's.",
        "clock",
    )


def cached() -> SiteUnavailableError:
    return SiteUnavailableError(
        "A cache answered in place of the site, so the reply was not used. In the site's cache or CDN, "
        "exclude addresses that contain ?phpclaw=.",
        "cache",
    )


def garbled() -> SiteUnavailableError:
    return SiteUnavailableError(
        "The connector's reply was cut off or changed on its way. Try again; if it lasts, exclude addresses "
        "that contain ?phpclaw= from whatever rewrites the site's pages.",
        "garbled",
    )


def redirect(address: str, location: str) -> SiteUnavailableError:
    try:
        target = parse_address(urljoin(f"{address}/", location))[0]
    except (SiteError, ValueError):
        target = "an address that a connector cannot use"
    return SiteUnavailableError(
        f"The site redirects to {target[:200]}, which was not followed. If that is its address now, make a "
        "ZIP for that address. Otherwise exempt addresses that contain ?phpclaw= from the redirect.",
        "redirect",
    )


def in_the_way(page: Fetched, pairing: Pairing) -> SiteUnavailableError:
    """For a page that holds no reply."""
    for part, is_so, sentence in _PAGES:
        if is_so(page, pairing):
            return SiteUnavailableError(sentence.format(status=page.status), part)
    if _is_from_a_cache(page):
        return cached()
    where = "Plugins" if pairing.kind == "wordpress" else "System, Plugins"
    return SiteUnavailableError(
        "The site answers, but this console's connector does not: it is not installed, or it is "
        f"deactivated. Upload the ZIP, and activate it under {where}.",
        NOT_INSTALLED,
    )


def _is_challenge(page: Fetched, _: Pairing) -> bool:
    # A site's own page may load such a script, but is longer.
    is_short = page.status != 200 or len(page.body) < 20_000
    return "CF-Mitigated" in page.headers or (is_short and bool(_CHALLENGE.search(page.body)))


def _asks_for_login(page: Fetched) -> bool:
    return page.status == 401 and "basic" in page.headers.get("WWW-Authenticate", "").lower()


def _is_from_a_cache(page: Fetched) -> bool:
    is_hit = any("hit" in page.headers.get(name, "").lower() for name in _CACHE_HEADERS)
    return is_hit or page.headers.get("Age", "0") != "0"


_PAGES: tuple[tuple[str, Callable[[Fetched, Pairing], bool], str], ...] = (
    (
        "basic_auth",
        lambda page, pairing: _asks_for_login(page) and not pairing.basic_auth,
        "The site asks for a user name and password before it shows any page (basic auth). Give them in "
        "--basic-auth.",
    ),
    (
        "basic_auth",
        lambda page, _: _asks_for_login(page),
        "The site refused the user name or password for basic auth. Give them again in --basic-auth.",
    ),
    (
        "challenge",
        _is_challenge,
        "A bot check stands before the site, and only a browser can pass it. In the firewall or CDN, "
        f"{_LET_THROUGH}.",
    ),
    (
        "firewall",
        lambda page, _: page.status in (400, 401, 403, 405, 406, 413, 415, 418, 429, 451),
        f"A firewall refused the request (HTTP {{status}}). In it, or through the host, {_LET_THROUGH}.",
    ),
    (
        "maintenance",
        lambda page, _: page.status == 503,
        "The site is in maintenance mode, or is too busy (HTTP 503). Try again shortly. If it lasts, switch "
        "maintenance mode off, or delete the .maintenance file that a failed update left.",
    ),
    (
        "fatal",
        lambda page, _: page.status == 500 or bool(_FATAL.search(page.body[-20_000:])),
        "The site's PHP stopped with a fatal error before the connector could answer. The host's error log "
        "names the plugin or file to mend. A direct connection works meanwhile.",
    ),
    (
        "gateway",
        lambda page, _: page.status > 500,
        "The site's web server got no answer from its PHP (HTTP {status}). Try again, or ask the host.",
    ),
)
