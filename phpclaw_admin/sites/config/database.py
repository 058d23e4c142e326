"""The database that a site's configuration names, as a URL."""

import re
from pathlib import Path

from sqlalchemy import URL

from phpclaw_admin.sites.config.reading import SiteConfig
from phpclaw_admin.sites.config.values import integer
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.paths import confined

PASSWORD_SETTING = {"wordpress": "DB_PASSWORD", "joomla": "password"}

_HOST = re.compile(
    r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:/\s]*))(?::(?P<port>\d{1,5})?)?(?::?(?P<socket>/.*))?"
)
_USUAL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock")
_CLIENT_SSL = 2048
_DONT_VERIFY = 64


def database_url(config: SiteConfig, *, password: str | None = None, is_local: bool = True) -> URL:
    """`is_local` is false when the configuration's "localhost" is another machine."""
    if config.kind == "wordpress" and (sqlite_file := _sqlite_file(config)):
        return URL.create("sqlite", database=str(sqlite_file))
    url = _joomla_url(config, is_local) if config.kind == "joomla" else _wordpress_url(config, is_local)
    return url.set(password=password or _optional(config, PASSWORD_SETTING[config.kind]))


def _wordpress_url(config: SiteConfig, is_local: bool) -> URL:
    database, user = config.required("DB_NAME"), config.required("DB_USER")
    url = URL.create("mysql", user, database=database)
    return _at_host(url, _optional(config, "DB_HOST"), is_local).update_query_dict(_wordpress_tls(config))


def _optional(config: SiteConfig, name: str) -> str:
    """Empty when absent, but an error when it is, or may be, set to something unknown."""
    return config.required(name) if name in config.unknown or config.unread else config.text(name)


def _joomla_url(config: SiteConfig, is_local: bool) -> URL:
    schemes = {"mysqli": "mysql", "mysql": "mysql", "pdomysql": "mysql", "pgsql": "postgresql"}
    kind = (
        config.required("dbtype") if "dbtype" in config.unknown else config.text("dbtype") or "mysqli"
    ).lower()
    if kind not in schemes:
        raise SiteUnavailableError(f"dbtype in {config.file} is none of {', '.join(schemes)}.")
    database, user = config.required("db"), config.required("user")
    url = URL.create(schemes[kind], user, database=database)
    url = _at_host(url, _optional(config, "host").removeprefix("unix:"), is_local)
    if not config.is_on("dbencryption"):
        return url
    tls = {"ssl_mode": "required"}
    if config.is_on("dbsslverifyservercert"):
        tls = {"ssl_mode": "verify_identity", "ssl_ca": config.text("dbsslca")}
    if config.text("dbencryption") == "2":
        tls |= _client_certificate(config, "dbsslcert", "dbsslkey")
    return url.update_query_dict({name: value for name, value in tls.items() if value})


def _wordpress_tls(config: SiteConfig) -> dict[str, str]:
    flags = integer(config.settings.get("MYSQL_CLIENT_FLAGS"))
    if not flags & (_CLIENT_SSL | _DONT_VERIFY):
        return {}
    tls = {"ssl_mode": "required"} | _client_certificate(config, "MYSQL_SSL_CERT", "MYSQL_SSL_KEY")
    if (authority := config.text("MYSQL_SSL_CA")) and not flags & _DONT_VERIFY:
        tls |= {"ssl_mode": "verify_identity", "ssl_ca": authority}
    return tls


def _client_certificate(config: SiteConfig, certificate: str, key: str) -> dict[str, str]:
    names = {"ssl_cert": certificate, "ssl_key": key}
    return {
        parameter: str(_inside(config, config.text(name), name))
        for parameter, name in names.items()
        if config.text(name)
    }


def _at_host(url: URL, address: str, is_local: bool) -> URL:
    address = address.strip().removeprefix("p:")  # "p:" asks PHP for a persistent connection.
    is_bare_ipv6 = address.count(":") > 1 and not re.search(r"[\[/]", address)
    found = _HOST.fullmatch(f"[{address}]" if is_bare_ipv6 else address)
    if not found or int(found["port"] or 0) > 65535:
        raise SiteUnavailableError(f"The database host {address[:100]!r} is no host, host:port or socket.")
    host, socket = found["ipv6"] or found["name"] or "localhost", found["socket"]
    if is_local and url.drivername == "mysql" and host == "localhost" and not (found["port"] or socket):
        # To PHP, "localhost" means the server's socket.
        socket = next((path for path in _USUAL_SOCKETS if Path(path).is_socket()), None)
    url = url.set(host=host, port=int(found["port"]) if found["port"] else None)
    return url.update_query_dict({"unix_socket": socket}) if socket else url


def _sqlite_file(config: SiteConfig) -> Path | None:
    """The file of the SQLite drop-in, which WordPress prefers to any MySQL constants."""
    content = config.content_folder
    if not content or not config.files.find(content / "db.php") or config.text("DB_ENGINE") == "mysql":
        return None
    folder = Path(config.text("DB_DIR") or config.text("FQDBDIR") or content / "database")
    names = [config.text("DB_FILE")] if config.text("DB_FILE") else [".ht.sqlite", ".ht.sqlite.php"]
    paths = [config.text("FQDB")] if config.text("FQDB") else [str(folder / name) for name in names]
    files = (_inside(config, path, "The SQLite file") for path in paths)
    return next((file for file in files if file.is_file()), None)


def _inside(config: SiteConfig, path: str, subject: str) -> Path:
    if (file := confined(path, config.folder)) is None:
        raise SiteUnavailableError(
            f"{subject} is outside the site's folder ({path[:200]!r}). If you trust it, name it in --db-url."
        )
    return file
