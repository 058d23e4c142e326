"""The Dashboard's list of sites, the worst first. It reads only the store, and little of it for each site."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.settings.in_force import Settings
from phpclaw_admin.settings.saved import CONSOLE_WIDE, read_layers, read_site_layers
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import SiteReading
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.watch.findings import Access, anchor_of, digest_of

STATUSES = ("down", "problem", "warning", "unchecked", "up")
PAGE_SITES = 12
_SITES = (
    select(
        *(SiteRecord.id, SiteRecord.name, SiteRecord.title, SiteRecord.kind, SiteRecord.sealed_spec),
        *(SiteReading.checked_at, SiteReading.checking_until, SiteReading.failing_since, SiteReading.error),
        *(SiteReading.error_code, SiteReading.spec_digest, SiteReading.brief, SiteReading.expected),
    )
    .outerjoin(SiteReading)
    .order_by(SiteRecord.name)
)


class Line(NamedTuple):
    """A finding in a sentence."""

    status: str
    key: str
    summary: str

    @property
    def anchor(self) -> str:
        return anchor_of(self.key)


def is_overdue(checked_at: datetime, settings: Settings) -> bool:
    """Two checks have been missed, so nothing is running the jobs."""
    missed = timedelta(minutes=2 * settings["watch_minutes"])
    return bool(settings["watch"]) and utc_now() - checked_at > missed


class ListedSite:
    def __init__(self, row: Row[*tuple[Any, ...]], access: Access) -> None:
        self.row, self.access = row, access
        self.is_read = row.spec_digest == digest_of(row.sealed_spec)
        self.brief: JsonObject = row.brief if self.is_read and not row.error else {}
        self.lines = [
            Line(status, key, summary)
            for key, status, tool, group, requires, summary in self.brief.get("findings", ())
            if key not in row.expected and access.allows(tool, group, requires)
        ]
        worst = self.lines[0].status if self.lines else "up"
        self.status = "unchecked" if not self.is_read else "down" if row.error else worst

    @property
    def rank(self) -> tuple[int, int, int]:
        problems = sum(line.status == "problem" for line in self.lines)
        return STATUSES.index(self.status), -problems, -len(self.lines)

    @property
    def is_unreachable(self) -> bool:
        return bool(self.row.error_code == SiteUnavailableError.code)

    @property
    def is_checking(self) -> bool:
        return bool((self.row.checking_until or 0) > time.time())

    @property
    def is_watched(self) -> bool:
        return bool(self.access.settings["watch"])

    @property
    def is_overdue(self) -> bool:
        return self.is_read and is_overdue(self.row.checked_at, self.access.settings)

    @property
    def sees_health(self) -> bool:
        return self.access.allows("site_health", "admin")

    @property
    def sales(self) -> JsonObject | None:
        return self.brief.get("sales") if self.access.allows("wc_report", "shop") else None


def sites_of(caller: Caller) -> list[ListedSite]:
    shared = Settings((read_layers()[CONSOLE_WIDE],))
    own = {name: Access(caller, shared.with_layer(layer)) for name, layer in read_site_layers().items()}
    granted = _SITES if EVERY in caller.sites else _SITES.where(SiteRecord.name.in_(caller.sites))
    usual = Access(caller, shared)
    sites = [ListedSite(row, own.get(row.name, usual)) for row in db.session.execute(granted)]
    return sorted(sites, key=lambda site: site.rank)


@dataclass
class SiteList:
    sites: list[ListedSite]
    #: One of `STATUSES`, and part of a name. Either may be empty.
    status: str
    search: str
    asked_page: int

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(site.status for site in self.sites)

    @cached_property
    def matching(self) -> list[ListedSite]:
        found = [site for site in self.sites if self.status in ("", site.status)]
        wanted = self.search.casefold()
        return (
            [site for site in found if wanted in f"{site.row.name} {site.row.title}".casefold()]
            if wanted
            else found
        )

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.matching) // PAGE_SITES))

    @property
    def page(self) -> int:
        return min(max(self.asked_page, 1), self.pages)

    @property
    def shown(self) -> list[ListedSite]:
        return self.matching[(self.page - 1) * PAGE_SITES :][:PAGE_SITES]

    @property
    def view(self) -> dict[str, Any]:
        """As the arguments of an address."""
        page = self.page if self.page > 1 else None
        return {"status": self.status or None, "search": self.search or None, "page": page}

    @property
    def checking(self) -> int:
        return sum(site.is_checking for site in self.sites)

    @property
    def never_read(self) -> list[ListedSite]:
        """These are read as soon as the page is there."""
        return [site for site in self.sites if not site.is_read and site.is_watched and not site.is_checking]
