"""The demo's own install: sample sites dated up to today, and one account."""

import secrets
import shutil
from datetime import date
from pathlib import Path

from filelock import FileLock

from phpclaw_admin.caller import EVERY
from phpclaw_admin.cli.demo_history import add_history
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store import users
from phpclaw_admin.store.database import current_home
from phpclaw_admin.store.sites import get_site, list_sites, save_site, set_default_site
from phpclaw_admin.watch.report_samples import add_sample_report

USERNAME = "demo"
_DEFAULT_SITE = "demo-shop"


def refresh_sites() -> None:
    """Build today's sample sites, once. Each day has a folder, so that no reader sees half a site."""
    today, home = date.today(), current_home().path
    folder = home / "sites" / today.isoformat()
    with FileLock(home / "sites.lock"):
        built = folder / "built"
        if built.exists() and list_sites():
            return
        for spec in build_demo_sites(folder, today):
            save_site(spec, Site(spec).profile().title)
        if not any(site.is_default for site in list_sites()):
            set_default_site(get_site(_DEFAULT_SITE))
        add_history()
        built.touch()
        _remove_other_days(folder)


def _remove_other_days(folder: Path) -> None:
    for other in folder.parent.iterdir():
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


def renew_sign_in() -> str:
    """Return the account's new password. Only its hash is kept, so each start makes another."""
    password = secrets.token_hex(10)
    if account := users.find_user(USERNAME):
        users.set_password(account, password)
        users.set_disabled(account, False)
    else:
        account = users.create_user(USERNAME, password, "administrator", [EVERY])
    add_sample_report(users.caller_for(account), _DEFAULT_SITE)
    return password
