"""Adding, changing, checking and removing sites. Nothing is saved unless the site could be read.

Failures are `InvalidError` or `SiteError`, each with one line to show.
"""

import re
from dataclasses import replace
from pathlib import Path

from flask import current_app
from sqlalchemy import URL, make_url

from phpclaw_admin.sites import discovery
from phpclaw_admin.sites.discovery import Progress, SiteReport, SiteRequest
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.urls import parse_url
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.sites import delete_site, find_site, get_site, save_site, spec_of

_HIDDEN_ENTRY = re.compile(r"[\w$#{}.:/-]{1,191}")
_MOST_HIDDEN = 500


def add_site(request: SiteRequest, progress: Progress | None = None) -> SiteReport:
    request = replace(request, name=request.name.strip().lower())
    if find_site(request.name):
        raise InvalidError(f"There is already a site {request.name}.", "name")
    return _save_new(discovery.discover(request, _data_folder(), progress))


def edit_site(request: SiteRequest, progress: Progress | None = None) -> SiteReport:
    """Connect the site of that name in another way. Its grants, history and settings stay."""
    old = spec_of(get_site(request.name))
    found = discovery.discover(_with_saved_password(request, old), _data_folder(), progress)
    report = _save_new(replace(found, hidden=old.hidden, time_limit=old.time_limit))
    discovery.forget(old)
    return report


def check_site(name: str) -> SiteReport:
    return discovery.check(Site(spec_of(get_site(name))))


def refresh_site(name: str, progress: Progress | None = None) -> SiteReport:
    """Read the site's configuration or dump again."""
    return _save(discovery.refresh(spec_of(get_site(name)), _data_folder(), progress))


def remove_site(name: str) -> None:
    record = get_site(name)
    spec = spec_of(record)
    delete_site(record)
    discovery.forget(spec)


def set_hidden(name: str, typed: str) -> None:
    """Hide these tables, `table.column` pairs and keys, besides the built-in secrets."""
    words = re.split(r"[\s,;]+", re.sub("[`\"'\ufeff]", "", typed).lower())
    entries = tuple(dict.fromkeys(filter(None, words)))
    if len(entries) > _MOST_HIDDEN:
        raise InvalidError(f"At most {_MOST_HIDDEN} names can be hidden.", "hidden")
    for entry in entries:
        if not _HIDDEN_ENTRY.fullmatch(entry):
            raise InvalidError(f"{entry[:60]!r} is not the name of a table, a column or a key.", "hidden")
    record = get_site(name)
    save_site(replace(spec_of(record), hidden=entries), record.title)


def request_of(name: str) -> SiteRequest:
    """What was said when the site was added, less the password."""
    spec = spec_of(get_site(name))
    named_url = not (spec.follows_config or spec.dump)
    return SiteRequest(
        spec.name,
        spec.path,
        _without_password(make_url(spec.database_url)).render_as_string() if named_url else None,
        prefix=spec.prefix if spec.prefix_given else None,
        blog_id=spec.blog_id,
        env_file=spec.env_file,
        dump=spec.dump,
        ssh=spec.ssh,
        site_logins=spec.site_logins,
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


def _save(spec: SiteSpec) -> SiteReport:
    report = discovery.check(Site(spec))
    save_site(spec, report.profile.title)
    return report


def _save_new(spec: SiteSpec) -> SiteReport:
    try:
        return _save(spec)
    except SiteError:
        discovery.forget(spec)
        raise


def _data_folder() -> Path:
    return Path(current_app.instance_path)
