"""The client report: a week or a month of each site, worked out by the tools alone.

The page, the scheduled mail and `phpclaw digest` all show a `Digest`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import TypeVar

from flask import Flask, current_app
from flask_babel import Babel

from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports.cells import Source, is_web_address
from phpclaw_admin.reports.digest_letterhead import Letterhead, read_letterhead
from phpclaw_admin.reports.digest_sections import Period, Section, SiteSections, spelled
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.tools.fanout import fan_out
from phpclaw_admin.tools.results import PLAIN

T = TypeVar("T")
DEADLINE_SECONDS = 120.0
_YEARS = range(1901, 9000)
_HEADINGS = {"weekly": "Weekly report", "monthly": "Monthly report"}


@dataclass(frozen=True)
class SiteDigest:
    name: str
    title: str = ""
    host: str = ""
    #: None if the site did not answer.
    period: Period | None = None
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()
    zone: str = ""
    #: Why it did not answer. This may name a database server, so it is kept from clients.
    cause: str = ""

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def complete(self) -> bool:
        return self.period is not None and not any(section.failed for section in self.sections)

    @property
    def in_brief(self) -> str:
        if self.period is None:
            return "Did not answer."
        return " ".join(filter(None, (section.in_brief for section in self.sections))) or "Nothing to report."


@dataclass(frozen=True)
class Digest:
    #: `weekly`, `monthly`, or anything else for a report of pins alone.
    kind: str
    sites: Sequence[SiteDigest] = ()
    pinned: Sequence[Section] = ()
    #: A saved report's. Its pins alone go by it; a client report goes by its sites.
    name: str = ""
    #: The period that was asked for, which a site that did not answer cannot tell.
    asked: Period | None = None
    day: date = field(default_factory=date.today)
    letterhead: Letterhead = field(default_factory=Letterhead)

    @property
    def complete(self) -> bool:
        return all(site.complete for site in self.sites) and not any(part.failed for part in self.pinned)

    @property
    def is_empty(self) -> bool:
        has_pins = not all(section.is_withheld for section in self.pinned)
        return not has_pins and all(site.period and not site.sections for site in self.sites)

    @property
    def heading(self) -> str:
        return _HEADINGS.get(self.kind, "Report")

    @property
    def subject(self) -> str:
        if len(self.sites) == 1:
            return self.sites[0].heading
        return self.name or f"{len(self.sites)} sites"

    @property
    def period(self) -> Period | None:
        periods = [site.period for site in self.sites if site.period]
        return max(periods, key=lambda period: period.last, default=self.asked)

    @property
    def when(self) -> str:
        return self.period.name if self.period else spelled(self.day)

    @property
    def title(self) -> str:
        return f"{self.heading}: {self.subject}, {self.when}" + " (incomplete)" * (not self.complete)

    @property
    def overview(self) -> Table:
        rows = [Row({"site": site.heading, "in_brief": site.in_brief}, Source(PLAIN)) for site in self.sites]
        return Table("", rows, page_rows=len(rows))


def build_digest(scope: Scope, kind: str = "weekly", last: date | None = None) -> Digest:
    """The seven days up to `last`, or its month. By default, the latest that is over in each site's zone."""
    if last and last.year not in _YEARS:
        raise InvalidError(f"The period must be in a year from {_YEARS.start} to {_YEARS.stop - 1}.")
    titles = {record.name: record.title for record in list_sites()}
    letterhead = read_letterhead()
    late = f"No answer within {DEADLINE_SECONDS:g} seconds."
    found = on_each_site(scope, partial(_site_digest, kind=kind, last=last))
    sites = [
        replace(site or _unknown(name, late), title=(site and site.title) or titles.get(name, ""))
        for name, site in found.items()
    ]
    asked = Period.holding(kind, last) if last else Period.before_day(kind, date.today())
    return Digest(kind, sites, asked=asked, letterhead=letterhead)


def on_each_site(scope: Scope, job: Callable[[Scope], T]) -> dict[str, T | None]:
    """Each site has its own days, so they are asked side by side and not in one all-sites call."""
    app = app_with_words()

    def run(alone: Scope) -> T:
        with app.app_context():
            return job(alone)

    jobs = {
        one.spec.name: partial(run, replace(scope, site=one.spec.name, sites=[one])) for one in scope.sites
    }
    return fan_out(jobs, DEADLINE_SECONDS)


def app_with_words() -> Flask:
    """A command's app has no pages, and so nothing yet that formats figures and labels."""
    app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
    if "babel" not in app.extensions:
        Babel(app, configure_jinja=False)
    return app


def _site_digest(scope: Scope, kind: str, last: date | None) -> SiteDigest:
    toolbox, notes = scope.toolbox(allow_changes=False), list(scope.sites[0].spec.snapshot_notes)
    try:
        [profile] = filter(None, toolbox.profiles.values())
        today = toolbox.clock().astimezone(profile.timezone).date()
        period = Period.holding(kind, last) if last else Period.before_day(kind, today)
        if period.last >= today:
            notes.append("This period is not over, so its figures are not final.")
            period = period.up_to(today)
        known_to = min(today, profile.snapshot_at.date()) if profile.snapshot_at else today
        if known_to < period.last:
            notes.append(f"Nothing is known of the days after {spelled(known_to)}.")
        sections = list(SiteSections(toolbox, period, today).sections(has_data=period.first <= known_to))
    except SiteError as error:
        return _unknown(scope.site, str(error))
    host = profile.url.partition("//")[2].rpartition("@")[2] if is_web_address(profile.url) else ""
    return SiteDigest(scope.site, profile.title, host, period, sections, notes, profile.timezone_name)


def _unknown(name: str, cause: str) -> SiteDigest:
    return SiteDigest(name, notes=["This site did not answer, so its figures are unknown."], cause=cause)
