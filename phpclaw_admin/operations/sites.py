"""Adding, changing, checking and removing sites. Nothing is saved unless the site could be read.

Failures are `InvalidError` or `SiteError`, each with one line to show.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flask import current_app
from sqlalchemy import URL, make_url

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.sites import discovery
from phpclaw_admin.sites.connector.pairing import pairing_of
from phpclaw_admin.sites.discovery import Progress, SiteReport, SiteRequest, with_choices_of
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.urls import parse_url
from phpclaw_admin.store import sites as stored
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.pairings import delete_pending
from phpclaw_admin.store.sites import get_site, spec_of


def add_site(request: SiteRequest, progress: Progress | None = None) -> SiteReport:
    request = replace(request, name=request.name.strip().lower())
    if stored.find_site(request.name):
        raise stored.name_taken(request.name)
    spec = discovery.discover(request, _data_folder(), progress)
    with _checked(spec) as report:
        stored.create_site(spec, report.profile.title)
    delete_pending(request.name)
    return report


def edit_site(request: SiteRequest, progress: Progress | None = None) -> SiteReport:
    """Connect the site of that name in another way. Its grants, history and settings stay."""
    old = spec_of(record := get_site(request.name))
    new = discovery.discover(_with_saved_password(request, old), _data_folder(), progress, old)
    report = _reconnect(record, old, new)
    delete_pending(old.name)
    return report


def check_site(name: str) -> SiteReport:
    return discovery.check(Site(spec_of(get_site(name))))


def refresh_site(name: str, progress: Progress | None = None) -> SiteReport:
    """Read the site's configuration or dump again."""
    old = spec_of(record := get_site(name))
    return _reconnect(record, old, discovery.refresh(old, _data_folder(), progress))


def remove_site(name: str) -> None:
    spec = stored.delete_site(get_site(name))
    delete_pending(spec.name)
    discovery.forget(spec)


def request_of(name: str) -> SiteRequest:
    """What was said when the site was added, less the password."""
    spec = spec_of(get_site(name))
    named_url = not (spec.follows_config or spec.dump or spec.connector_url)
    return SiteRequest(
        spec.name,
        spec.path,
        _without_password(make_url(spec.database_url)).render_as_string() if named_url else None,
        prefix=spec.prefix if spec.prefix_given else None,
        blog_id=spec.blog_id,
        env_file=spec.env_file,
        dump=None if spec.dump_uploaded else spec.dump,
        encoding=spec.dump_encoding,
        ssh=spec.ssh,
        site_logins=spec.site_logins,
        pairing=pairing_of(spec),
    )


def _with_saved_password(request: SiteRequest, old: SiteSpec) -> SiteRequest:
    """A saved password goes only to the account and server that it was typed for."""
    saved = make_url(old.database_url)
    if old.follows_config or not saved.password or request.database_password or not request.database_url:
        return request
    typed = parse_url(request.database_url)
    if typed.password or typed.drivername == "sqlite":
        return request
    if (_destination(typed), request.ssh or None) != (_destination(saved), old.ssh):
        raise InvalidError("The server or account has changed, so type the password again.", "password")
    return replace(request, database_password=saved.password)


def _destination(url: URL) -> URL:
    return _without_password(url).set(database="")


def _without_password(url: URL) -> URL:
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database, url.query)


def _reconnect(record: SiteRecord, old: SiteSpec, new: SiteSpec) -> SiteReport:
    """Put `new` in the place of `old`. Finding it may have taken minutes, and what happened since stands."""
    with _checked(new) as report, stored.changing_site(record) as current:
        if _connection(current) not in (_connection(old), _connection(new)):
            raise InvalidError(
                f"The site {old.name} was edited or refreshed meanwhile, so this was not saved."
            )
        spec = with_choices_of(current, new)
        is_outdated = bool(spec.dump) and spec != new
        if same_dump := bool(spec.dump) and spec.dump == current.dump:
            spec = discovery.move_snapshot(spec, onto=current)
        stored.write_spec(record, replace(spec, snapshot_outdated=is_outdated))
        record.title = report.profile.title
    if not same_dump:
        discovery.forget(current)
    return check_site(old.name) if is_outdated else report


def _connection(spec: SiteSpec) -> SiteSpec:
    spec = replace(spec, api_url="", api_user="", api_secret="")
    return replace(spec, hidden=(), opened=(), public_types=(), snapshot_outdated=False)


@contextmanager
def _checked(spec: SiteSpec) -> Iterator[SiteReport]:
    """For saving a new spec. If that fails, its snapshot goes."""
    try:
        yield discovery.check(Site(spec))
    except BaseException:
        discovery.forget(spec)
        raise


def _data_folder() -> Path:
    return Path(current_app.instance_path)
