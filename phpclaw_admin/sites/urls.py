"""Database URLs: from what people type to the one form that is stored, and back to words."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import parse_qsl, quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from phpclaw_admin.sites import charsets
from phpclaw_admin.sites.drivers.base import place_of
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import SiteSpec

_SCHEMES = {
    "mysql": "mysql",
    "mariadb": "mysql",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "pgsql": "postgresql",
    "sqlite": "sqlite",
}
_PARAMETERS = ("charset", "ssl_ca", "ssl_cert", "ssl_key", "ssl_mode", "unix_socket")
_OTHER_NAMES = {
    "host": "unix_socket",
    "socket": "unix_socket",
    "ssl": "ssl_mode",
    "sslcert": "ssl_cert",
    "sslkey": "ssl_key",
    "sslmode": "ssl_mode",
    "sslrootcert": "ssl_ca",
}
_TLS_MODES = {
    "disabled": ("disable", "false", "0"),
    "preferred": ("prefer", "allow"),
    "required": ("require", "true", "1"),
    "verify_ca": (),
    "verify_identity": ("verify_full",),
}
_LOGIN = re.compile(r"^[^:]*://[^:/]*:[^@]*@")
_FORM = "mysql://USER:PASSWORD@HOST/DATABASE, postgresql://… or sqlite:///FILE"


def parse_url(typed: str, password: str | None = None) -> URL:
    """No message here quotes the URL, for it may hold a password."""
    escaped = _with_password_escaped(typed.strip())
    try:
        url = make_url(escaped)
        url = url.set(drivername=_SCHEMES[url.get_backend_name().lower()])
    except (ArgumentError, KeyError, ValueError):
        raise SiteError(f"The database URL must have the form {_FORM}.") from None
    # A password may hold a question mark.
    query = _LOGIN.sub("", escaped).partition("?")[2]
    if not url.database:
        raise SiteError(f"The database URL names no database. Its form is {_FORM}.")
    if url.drivername == "sqlite":
        if query:
            raise SiteError("A sqlite:/// URL takes no parameters. The file is only ever read.", "options")
        return URL.create("sqlite", database=str(absolute(url.database)))
    if not url.username or not 0 <= (url.port or 0) <= 65535:
        raise SiteError(f"The database URL has no user, or an impossible port. Its form is {_FORM}.")
    return url.set(
        host=url.host or "localhost", password=password or url.password, query=_parameters(url, query)
    )


def absolute(path: str | Path) -> Path:
    try:
        return Path(str(path).strip()).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise SiteError(f"{str(path)[:200]!r} is not a usable path.") from error


def describe_database(spec: SiteSpec) -> str:
    """Where a site's data comes from, without the password."""
    if spec.connector_url:
        return f"connector at {spec.connector_url}"
    url = make_url(spec.database_url)
    if spec.dump:
        return f"snapshot of {'the uploaded ' * spec.dump_uploaded}{spec.dump}"
    if spec.dialect == "sqlite":
        return f"sqlite:///{url.database}"
    through = f" through SSH to {spec.ssh}" if spec.ssh else ""
    if "unix_socket" in url.query:
        return f"{spec.dialect}://{url.username}@/{url.database} at {place_of(url)}{through}"
    return f"{spec.dialect}://{url.username}@{place_of(url)}/{url.database}{through}"


def _with_password_escaped(typed: str) -> str:
    """People paste a password with its @ as it is. The last @ before the parameters ends it."""
    scheme, _, rest = typed.partition("://")
    login, at, place = rest.rpartition("@")
    if not at or "?" in login.partition("/")[2] or scheme.lower().startswith("sqlite"):
        return typed
    return f"{scheme}://{quote(login, safe=':%')}@{place}"


def _parameters(url: URL, query: str) -> dict[str, str]:
    parameters: dict[str, str] = {}
    # `url.query` has lost the parameters that have no value.
    for typed_name, typed in parse_qsl(query, keep_blank_values=True):
        name = _spelling(typed_name)
        name = _OTHER_NAMES.get(name, name)
        if name not in _PARAMETERS:
            raise _none_of(_PARAMETERS, name, "The database URL takes only the parameters", "options")
        value = _value(url, name, typed.strip())
        if parameters.setdefault(name, value) != value:
            raise SiteError(f"The database URL gives {name} two different values.", "options")
    if "ssl_key" in parameters and "ssl_cert" not in parameters:
        raise SiteError("ssl_key in the database URL needs ssl_cert too.", "options")
    if "ssl_ca" in parameters or "ssl_cert" in parameters:
        implied = "verify_identity" if "ssl_ca" in parameters else "required"
        parameters.setdefault("ssl_mode", implied)
    return parameters


def _value(url: URL, name: str, typed: str) -> str:
    if not typed:
        raise SiteError(f"{name} in the database URL has no value.", "options")
    if name == "ssl_mode":
        return _tls_mode(_spelling(typed))
    if name == "charset":
        known = charsets.NAMES if url.drivername == "mysql" else charsets.UTF8
        charset = typed.lower().replace("-", "")
        if charset not in known:
            raise _none_of(known, charset, "charset in the database URL must be one of", "options")
        return charset
    return typed if name == "unix_socket" else str(absolute(typed))


def _tls_mode(spelling: str) -> str:
    for mode, others in _TLS_MODES.items():
        if spelling in (mode, *others):
            return mode
    raise _none_of(list(_TLS_MODES), spelling, "ssl_mode in the database URL must be one of", "ssl_mode")


def _spelling(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def _none_of(known: Sequence[str], typed: str, rule: str, part: str) -> SiteError:
    """What was typed is not quoted: it may be a piece of a password."""
    near = get_close_matches(typed[:40], known)
    advice = f" Did you mean {' or '.join(near)}?" if near else ""
    return SiteError(f"{rule} {', '.join(known)}.{advice}", part)
