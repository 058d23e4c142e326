"""The demo's past: a month of made-up changes that end in its sites' true state, and then a break-in."""

from datetime import timedelta

from sqlalchemy import delete

from phpclaw_admin.demo.break_in import break_in
from phpclaw_admin.demo.joomla_install import JOOMLA_VERSION
from phpclaw_admin.demo.wordpress import WOOCOMMERCE, WORDPRESS_VERSION
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.site_history import SiteChange, SiteReading, add_changes, lock_reading
from phpclaw_admin.store.sites import get_site, spec_of
from phpclaw_admin.tools.history import Change
from phpclaw_admin.watch.readings import read_site

_BROKEN_INTO = "demo-blog"
_HOUR, _WATCHED = timedelta(hours=1), timedelta(days=30)
_WORDPRESS = ("versions", "WordPress", "changed", "6.8.2", WORDPRESS_VERSION)
_SEO = ("plugins", "Lantern SEO", "changed", "2.9.3", "2.9.4")
#: By site, and by hours ago: the section, label, action, and the values before and after.
_PAST = {
    "demo-blog": {500: _WORDPRESS, 211: _SEO, 149: ("active", "Carousel Lite", "removed", "", "")},
    "demo-shop": {
        499: _WORDPRESS,
        413: ("plugins", "Parcel Labels", "added", "", "3.0.2"),
        412: ("active", "Parcel Labels", "added", "", ""),
        210: _SEO,
        53: ("plugins", "WooCommerce", "changed", "10.3.4", WOOCOMMERCE.version),
    },
    "demo-joomla": {122: ("versions", "Joomla", "changed", "5.3.3", JOOMLA_VERSION)},
}


def add_history() -> None:
    """Each day's sites are built afresh, so the history of the day before goes."""
    now = utc_now()
    for name, past in _PAST.items():
        site = get_site(name)
        for table in (SiteChange, SiteReading):
            db.session.execute(delete(table).where(table.site_id == site.id))
        read_site(site.id, now - _HOUR if name == _BROKEN_INTO else None)
        if row := lock_reading(site.id):
            row.watching_since = now - _WATCHED
        changes = [
            Change(
                section, label, label, action, old, new, False, now - (hours + 1) * _HOUR, now - hours * _HOUR
            )
            for hours, (section, label, action, old, new) in past.items()
        ]
        add_changes(site.id, changes)
        db.session.commit()
        if name == _BROKEN_INTO:
            break_in(spec_of(site))
            read_site(site.id)
