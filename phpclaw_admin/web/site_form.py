"""Between the fields of the site form and a `SiteRequest`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from flask_babel import gettext as _
from sqlalchemy import URL, make_url

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.table import N_
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.sites.discovery import SiteRequest
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import Kind

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<name>[\w.-]*))(?::(?P<rest>.*))?")
#: Messages about sites name the terminal's options.
_FIELDS_FOR_OPTIONS = {
    "--url": N_("Address"),
    "--cms": N_("Kind of site"),
    "--basic-auth": N_("Basic auth"),
    "--db-url": N_("Database connection"),
    "--env-file": N_("Env file"),
    "--prefix": N_("Table prefix"),
    "--blog": N_("Blog ID"),
    "--dump": N_("Dump file"),
    "--encoding": N_("Encoding"),
    "--ssh": N_("SSH host"),
    "--site-logins": N_("Accept the site's own API credentials"),
}
_ADDRESS_FIELDS = {"name": "name", "url": "url", "redirect": "url", "cms": "cms", "basic_auth": "basic_user"}
_OPTION = re.compile(rf"(?<!\S)({'|'.join(_FIELDS_FOR_OPTIONS)})\b")


def in_form_terms(message: object) -> str:
    return _OPTION.sub(lambda option: f"“{_(_FIELDS_FOR_OPTIONS[option[0]])}”", str(message))


def field_at_fault(error: SiteError, form: Mapping[str, str]) -> str:
    """One of the fields that the chosen source shows, or "" for the form as a whole."""
    source = form.get("source")
    if source == "address":
        return _ADDRESS_FIELDS.get(error.part, "")
    if error.part in ("name", "path", "env_file", "prefix", "blog_id", "ssh", "encoding"):
        return error.part
    if source != "database":
        return "dump" if source == "dump" else "path"
    if form.get("engine") == "sqlite":
        return "file"
    return error.part if error.part in ("host", "database", "password", "ssl_mode", "options") else ""


def request_from(form: Mapping[str, str], name: str) -> SiteRequest:
    """Fields that the chosen source hides are ignored."""
    typed = defaultdict(str, {key: value.strip() for key, value in form.items()})
    source = typed["source"]
    is_dump, is_server = source == "dump", source == "database" and typed["engine"] != "sqlite"
    if source != "database":
        _required(typed, "dump" if is_dump else "path")
    return SiteRequest(
        name,
        typed["path"],
        _database_url(typed) if source == "database" else None,
        form.get("password") if is_server else None,
        prefix=typed["prefix"],
        blog_id=_number(typed["blog_id"], "blog_id", 10**9),
        env_file=typed["env_file"],
        dump=typed["dump"] if is_dump else None,
        encoding=typed["encoding"] if is_dump else None,
        ssh=None if is_dump else typed["ssh"],
        site_logins=bool(typed["site_logins"]) and not is_dump,
    )


def cms_from(form: Mapping[str, str]) -> Kind | None:
    return next((kind for kind in CMS_NAMES if kind == form.get("cms")), None)


def basic_auth_from(form: Mapping[str, str]) -> str | None:
    user, password = form.get("basic_user", "").strip(), form.get("basic_password", "")
    if bool(user) != bool(password):
        raise InvalidError(
            _("Give both the user and the password."), "basic_password" if user else "basic_user"
        )
    return f"{user}:{password}" if user else None


def fields_of(request: SiteRequest) -> dict[str, str]:
    """Every field but the name and the password, as a browser would send it."""
    fields: dict[str, object] = {
        "source": "dump" if request.dump else "database" if request.database_url else "folder"
    }
    fields |= {"url": None, "cms": None}
    if request.pairing:
        fields |= {"source": "address", "url": request.pairing.address, "cms": request.pairing.kind}
    for name in ("path", "prefix", "blog_id", "env_file", "dump", "encoding", "ssh"):
        fields[name] = getattr(request, name)
    fields |= dict.fromkeys(("host", "port", "file", "database", "user", "ssl_mode", "options"))
    fields |= {"engine": "mysql", "site_logins": int(request.site_logins)}
    if request.database_url:
        url = make_url(request.database_url)
        options = dict(url.query)
        fields |= {
            "engine": url.drivername,
            "host": options.pop("unix_socket", f"[{url.host}]" if ":" in (url.host or "") else url.host),
            "port": url.port,
            "file" if url.drivername == "sqlite" else "database": url.database,
            "user": url.username,
            "ssl_mode": options.pop("ssl_mode", None),
            "options": urlencode(options, safe="/"),
        }
    return {name: str(value or "") for name, value in fields.items()}


def _database_url(typed: Mapping[str, str]) -> str:
    if typed["engine"] == "sqlite":
        return URL.create("sqlite", database=_required(typed, "file")).render_as_string()
    host, port, socket = _place(typed["host"])
    options = dict(parse_qsl(typed["options"].removeprefix("?"), keep_blank_values=True))
    options |= {
        name: value for name, value in (("unix_socket", socket), ("ssl_mode", typed["ssl_mode"])) if value
    }
    number = _number(port or typed["port"], "host" if port else "port", 65535)
    database, user = _required(typed, "database"), _required(typed, "user")
    return URL.create(
        typed["engine"], user, None, host or "localhost", number, database, options
    ).render_as_string()


def _place(typed: str) -> tuple[str, str, str]:
    """The host, port and socket, from any spelling that `DB_HOST` may have."""
    if typed.startswith("/"):
        return "", "", typed
    found = _HOST_AND_PORT.fullmatch(f"[{typed}]" if typed.count(":") > 1 and "[" not in typed else typed)
    if not found or "://" in typed:
        raise InvalidError(_("Give a host such as db.example.com, or the path of a socket."), "host")
    host, rest = found["ipv6"] or found["name"], found["rest"] or ""
    return (host, "", rest) if rest.startswith("/") else (host, rest, "")


def _required(typed: Mapping[str, str], field: str) -> str:
    if not typed[field]:
        raise InvalidError(_("Fill this in."), field)
    return typed[field]


def _number(text: str, field: str, largest: int) -> int | None:
    if text and not (re.fullmatch(r"\d{1,10}", text) and 1 <= int(text) <= largest):
        raise InvalidError(
            _("%(text)s is not a number from 1 to %(largest)s.", text=text[:20], largest=largest), field
        )
    return int(text) if text else None
