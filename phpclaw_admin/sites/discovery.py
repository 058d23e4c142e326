"""From what an operator says about a site to a spec that is known to work."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from sqlalchemy import URL, func, make_url, select

from phpclaw_admin.sites.charsets import connection_settings
from phpclaw_admin.sites.config.database import database_url
from phpclaw_admin.sites.config.files import CONFIGURATION_FILES
from phpclaw_admin.sites.config.reading import TABLE_PREFIX, SiteConfig, read_config
from phpclaw_admin.sites.connector.pairing import Pairing, pairing_of
from phpclaw_admin.sites.detection import detect
from phpclaw_admin.sites.drivers.tunnel import ssh_arguments
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.pools import close_pools
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.report import SiteReport, check
from phpclaw_admin.sites.snapshot.importer import import_dump
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.urls import absolute, describe_database, parse_url
from phpclaw_admin.sites.wordpress_tables import options

__all__ = [
    "SiteReport",
    "SiteRequest",
    "check",
    "check_request",
    "describe_database",
    "discover",
    "forget",
    "refresh",
]

#: Is told the bytes of a dump read so far, and their total.
Progress = Callable[[int, int], None]

_NAME = re.compile(r"[a-z0-9-]{1,40}")
_SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class SiteRequest:
    """An empty string counts as not given, as a form sends it."""

    name: str
    path: str | Path | None = None
    database_url: str | None = field(default=None, repr=False)
    database_password: str | None = field(default=None, repr=False)
    prefix: str | None = None
    blog_id: int | None = None
    env_file: str | Path | None = None
    dump: str | Path | None = None
    ssh: str | None = None
    site_logins: bool = False
    #: The dump's encoding, if it is not the one that it declares.
    encoding: str | None = None
    #: An uploaded dump's content. `dump` is then only its name.
    upload: BinaryIO | None = None
    #: For a site that is reached through its connector, which tells the rest.
    pairing: Pairing | None = None


def discover(
    request: SiteRequest,
    data_folder: Path,
    progress: Progress | None = None,
    earlier: SiteSpec | None = None,
) -> SiteSpec:
    """Connect to the site, or import its dump. Raise `SiteError` naming what is wrong.

    The `earlier` spec's choices are kept, and apply to the import. Its snapshot is left alone.
    """
    snapshot = data_folder / _SNAPSHOTS / f"{request.name}-{token_hex(4)}.sqlite"
    return _resolve(request, earlier, snapshot, progress)


def refresh(spec: SiteSpec, data_folder: Path, progress: Progress | None = None) -> SiteSpec:
    """Read the site's configuration or dump again. The old spec works until it is forgotten."""
    if spec.dump_uploaded:
        raise SiteError("An uploaded dump is not kept. Upload it again, on the site's page.", "dump")
    named_url = None if spec.follows_config or spec.dump or spec.connector_url else spec.database_url
    prefix = spec.prefix if spec.prefix_given or not spec.path else None
    request = SiteRequest(
        spec.name,
        spec.path,
        named_url,
        prefix=prefix,
        blog_id=spec.blog_id,
        env_file=spec.env_file,
        dump=spec.dump,
        encoding=spec.dump_encoding,
        ssh=spec.ssh,
        site_logins=spec.site_logins,
        pairing=pairing_of(spec),
    )
    close_pools(spec)
    return replace(discover(request, data_folder, progress, spec), prefix_given=spec.prefix_given)


def with_choices_of(other: SiteSpec, spec: SiteSpec) -> SiteSpec:
    """The spec, with what an administrator chose for `other` that has nothing to do with connecting."""
    if spec.kind == other.kind and not spec.dump:
        # It is safe with another database too, for each edit first checks that both are one site.
        spec = replace(spec, api_url=other.api_url, api_user=other.api_user, api_secret=other.api_secret)
    return replace(
        spec,
        hidden=other.hidden,
        opened=other.opened,
        public_types=other.public_types,
        time_limit=other.time_limit,
    )


def move_snapshot(spec: SiteSpec, onto: SiteSpec) -> SiteSpec:
    """Replace the other's file, so that a running call or backup that knows its name still finds one."""
    close_pools(spec)
    # Only the name is kept: the data folder may have moved.
    file = _file_of(spec).replace(_file_of(spec).with_name(_file_of(onto).name))
    return replace(spec, database_url=_stored(URL.create("sqlite", database=str(file))))


def forget(spec: SiteSpec) -> None:
    """Close our connections and delete our snapshot. The site and its dump are left alone."""
    close_pools(spec)
    if spec.dump:
        _file_of(spec).unlink(missing_ok=True)


def _file_of(spec: SiteSpec) -> Path:
    return Path(make_url(spec.database_url).database or "")


def _resolve(
    request: SiteRequest, earlier: SiteSpec | None, snapshot: Path, progress: Progress | None
) -> SiteSpec:
    check_request(request)
    if request.pairing:
        return _through_connector(request, request.pairing, earlier)
    with _about("env_file"):
        env_file = str(absolute(request.env_file)) if request.env_file else None
    with _about("path"):
        config = read_config(str(_folder(request.path)), env_file) if request.path else None
    draft = SiteSpec(
        request.name,
        config.kind if config else "wordpress",
        database_url="",
        prefix="",
        path=str(config.folder) if config else None,
        env_file=env_file,
        site_logins=request.site_logins,
        prefix_given=bool(request.prefix),
        ssh=request.ssh.strip() if request.ssh else None,
    )
    draft = with_choices_of(earlier or draft, draft)

    def identify(spec: SiteSpec, tables: frozenset[str]) -> SiteSpec:
        found = detect(tables, config.kind if config else None, _prefix(request, config), request.blog_id)
        return replace(spec, kind=found.kind, prefix=found.prefix, blog_id=found.blog_id)

    if request.dump:
        url = URL.create("sqlite", database=str(absolute(snapshot)))
        with _about("dump"):
            draft = replace(
                draft,
                database_url=_stored(url),
                dump=str(request.dump if request.upload else absolute(request.dump)),
                dump_uploaded=request.upload is not None,
                dump_encoding=request.encoding or None,
            )
            dump, prefix = Path(draft.dump or ""), _prefix(request, config)
            return import_dump(
                dump, snapshot, partial(identify, draft), progress, upload=request.upload, prefix=prefix
            )
    draft = _with_database(draft, request, config)
    try:
        with SiteReader(draft) as db:
            spec = identify(draft, db.table_names())
        return _with_charset(spec, config.text("DB_CHARSET") if config else "")
    except SiteError as error:
        close_pools(draft)
        if config and draft.follows_config and config.unfollowed:
            raise SiteUnavailableError(f"{error} {config.unfollowed} Use --db-url.", "path") from error
        if config and draft.follows_config and config.unset_variables:
            names = ", ".join(config.unset_variables[:6])
            message = f"{error} No env file sets {names}: see --env-file, or give --db-url."
            raise SiteUnavailableError(message, "env_file") from error
        raise


def _through_connector(request: SiteRequest, pairing: Pairing, earlier: SiteSpec | None) -> SiteSpec:
    draft = SiteSpec(
        request.name,
        pairing.kind,
        database_url="mysql://",
        prefix="",
        site_logins=request.site_logins,
        connector_url=pairing.address,
        connector_key=pairing.key,
        basic_auth=pairing.basic_auth,
    )
    connector = SiteReader(draft).connector
    assert connector
    facts = connector.facts
    draft = replace(with_choices_of(earlier or draft, draft), database_url=f"{facts.dialect}://")
    with SiteReader(draft) as db:
        found = detect(db.table_names(), pairing.kind, facts.prefix, facts.blog_id)
    moved = tuple(facts.settings.get(name, "") for name in ("CUSTOM_USER_TABLE", "CUSTOM_USER_META_TABLE"))
    spec = replace(draft, prefix=found.prefix, blog_id=found.blog_id, user_tables=moved)
    return _with_charset(spec, facts.settings.get("DB_CHARSET", ""))


@contextmanager
def _about(part: str) -> Iterator[None]:
    """Blame this part for a failure that names no other."""
    try:
        yield
    except SiteError as error:
        error.part = error.part or part
        raise


def check_request(request: SiteRequest) -> None:
    if not _NAME.fullmatch(request.name):
        raise SiteError(
            "A site's name is 1 to 40 characters: lower-case letters a-z, digits and hyphens.", "name"
        )
    if not (request.path or request.database_url or request.dump or request.pairing):
        raise SiteError("Give --url, the site's folder, --db-url or --dump.")
    if request.pairing and request.pairing.kind == "joomla" and request.site_logins:
        raise SiteError("--site-logins needs Joomla's secret, which a connector never gives out.")
    if request.env_file and not request.path:
        raise SiteError("--env-file needs the site's folder, whose configuration reads it.", "env_file")
    if request.dump and (request.database_url or request.database_password or request.ssh):
        raise SiteError("A dump needs no connection: leave out --db-url, the password and --ssh.")
    if request.encoding and not request.dump:
        raise SiteError("--encoding is for a dump. A connection takes ?charset= in --db-url.", "encoding")
    if request.dump and request.site_logins:
        raise SiteError("--site-logins cannot go with --dump: a snapshot keeps no passwords or tokens.")
    if request.ssh:
        with _about("ssh"):
            ssh_arguments(request.ssh.strip())


def _folder(path: str | Path) -> Path:
    folder = absolute(path)
    if folder.name in CONFIGURATION_FILES:
        return folder.parent
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        raise SiteError(f"The folder {folder} does not exist, or may not be read.")
    return folder


def _prefix(request: SiteRequest, config: SiteConfig | None) -> str | None:
    """None leaves it to the tables."""
    if request.prefix:
        return request.prefix.strip()
    name = TABLE_PREFIX if config and config.kind == "wordpress" else "dbprefix"
    return config.text(name) if config and name in config.settings else None


def _with_database(spec: SiteSpec, request: SiteRequest, config: SiteConfig | None) -> SiteSpec:
    password = request.database_password
    if config and not request.database_url:
        url = database_url(config, password=password, is_local=not spec.ssh)
        spec = replace(spec, follows_config=not password or url.drivername == "sqlite")
    else:
        url = parse_url(request.database_url or "", password)
    if spec.ssh and url.drivername == "sqlite":
        raise SiteError(
            "--ssh cannot reach a SQLite file. Copy the file here, and name it in --db-url.", "ssh"
        )
    return replace(spec, database_url=_stored(url))


def _with_charset(spec: SiteSpec, configured: str) -> SiteSpec:
    named = make_url(spec.database_url).query.get("charset") or configured
    with SiteReader(spec) as db:
        _ = db.profile  # Shows that the account may read the site.
        if (spec.kind, spec.dialect) != ("wordpress", "mysql"):
            return spec
        stored = db.scalar(select(func.charset(options.c.option_value)).limit(1))
        blog_charset = db.options("blog_charset").get("blog_charset", "")
    charset, encoding = connection_settings(str(named).strip().lower(), stored, blog_charset)
    return replace(spec, charset=charset, encoding=encoding)


def _stored(url: URL) -> str:
    return url.render_as_string(hide_password=False)
