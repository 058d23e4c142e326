"""Database URLs: from what people type to the one form that is stored, and back to words."""

from pathlib import Path
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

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
_FORM = "mysql://USER:PASSWORD@HOST/DATABASE, postgresql://… or sqlite:///FILE"


def parse_url(typed: str, password: str | None = None) -> URL:
    """No message here quotes the URL, for it may hold a password."""
    try:
        url = make_url(_with_password_escaped(typed.strip()))
        url = url.set(drivername=_SCHEMES[url.get_backend_name().lower()])
    except (ArgumentError, KeyError, ValueError):
        raise SiteError(f"The database URL must have the form {_FORM}.") from None
    if not url.database:
        raise SiteError(f"The database URL names no database. Its form is {_FORM}.")
    if url.drivername == "sqlite":
        return URL.create("sqlite", database=str(absolute(url.database)))
    if not url.username or not 0 <= (url.port or 0) <= 65535:
        raise SiteError(f"The database URL has no user, or an impossible port. Its form is {_FORM}.")
    return url.set(host=url.host or "localhost", password=password or url.password, query=_parameters(url))


def absolute(path: str | Path) -> Path:
    try:
        return Path(str(path).strip()).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise SiteError(f"{str(path)[:200]!r} is not a usable path.") from error


def describe_database(spec: SiteSpec) -> str:
    """Where a site's data comes from, without the password."""
    url = make_url(spec.database_url)
    if spec.dump:
        return f"snapshot of {spec.dump}"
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


def _parameters(url: URL) -> dict[str, str]:
    parameters = {}
    for typed, values in url.normalized_query.items():
        name = typed.lower().replace("-", "_")
        name = _OTHER_NAMES.get(name, name)
        if name not in _PARAMETERS:
            raise SiteError(f"The database URL takes only the parameters {', '.join(_PARAMETERS)}.")
        is_path = name not in ("charset", "ssl_mode", "unix_socket")
        parameters[name] = str(absolute(values[-1])) if is_path else values[-1]
    if "ssl_mode" in parameters:
        parameters["ssl_mode"] = _tls_mode(parameters["ssl_mode"])
    elif "ssl_ca" in parameters or "ssl_cert" in parameters:
        parameters["ssl_mode"] = "verify_identity" if "ssl_ca" in parameters else "required"
    return parameters


def _tls_mode(typed: str) -> str:
    spelling = typed.lower().replace("-", "_")
    for mode, others in _TLS_MODES.items():
        if spelling in (mode, *others):
            return mode
    raise SiteError(f"ssl_mode in the database URL must be one of {', '.join(_TLS_MODES)}.")
