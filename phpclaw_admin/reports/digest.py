"""A week of each site, worked out by the tools alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

from flask import Flask, current_app
from flask_babel import Babel

from phpclaw_admin.caller import Caller
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.digest_sections import Section, SiteWeek, Week
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.tools.fanout import fan_out
from phpclaw_admin.tools.results import PLAIN

DEADLINE_SECONDS = 120.0
_YEARS = range(1901, 9000)


@dataclass(frozen=True)
class SiteDigest:
    name: str
    title: str = ""
    #: None if the site did not answer.
    week: Week | None = None
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.name})" if self.title not in ("", self.name) else self.name

    @property
    def complete(self) -> bool:
        return self.week is not None and not any(section.failed for section in self.sections)

    @property
    def in_brief(self) -> str:
        if self.week is None:
            return "Did not answer."
        return " ".join(filter(None, (section.in_brief for section in self.sections))) or "Nothing to report."


@dataclass(frozen=True)
class Digest:
    sites: Sequence[SiteDigest]

    @property
    def complete(self) -> bool:
        return all(site.complete for site in self.sites)

    @property
    def title(self) -> str:
        subject = self.sites[0].name if len(self.sites) == 1 else f"{len(self.sites)} sites"
        last = max((site.week.last for site in self.sites if site.week), default=None)
        return f"Weekly digest of {subject}" + (f", to {_spelled(last)}" if last else "")

    @property
    def overview(self) -> Table:
        rows = [Row({"site": site.name, "in_brief": site.in_brief}, Source(PLAIN)) for site in self.sites]
        return Table("", rows, page_rows=len(rows))


def build_digest(caller: Caller, site: str | None, *, ending: date | None = None) -> Digest:
    """The seven days up to `ending`, or up to yesterday in each site's zone. Raises `RefusedError`."""
    if ending and ending.year not in _YEARS:
        raise InvalidError(f"The week must end in a year from {_YEARS.start} to {_YEARS.stop - 1}.")
    scope = open_scope(caller, "cli", site)
    app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
    if "babel" not in app.extensions:  # A command's app has no pages.
        Babel(app, configure_jinja=False)
    # Each site has its own week, so they are asked side by side and not as one all-sites call.
    jobs = {
        one.spec.name: partial(_site_digest, app, replace(scope, site=one.spec.name, sites=[one]), ending)
        for one in scope.sites
    }
    late = f"No answer within {DEADLINE_SECONDS:g} seconds."
    return Digest([found or _unknown(name, late) for name, found in fan_out(jobs, DEADLINE_SECONDS).items()])


def _site_digest(app: Flask, scope: Scope, ending: date | None) -> SiteDigest:
    with app.app_context():
        toolbox = scope.toolbox()
        try:
            [profile] = filter(None, toolbox.profiles.values())
            week = Week(ending or toolbox.clock().astimezone(profile.timezone).date() - timedelta(days=1))
            sections = list(SiteWeek(toolbox, week).sections())
        except SiteError as error:
            return _unknown(scope.site, str(error))
    notes = [f"From {_spelled(week.first)} to {_spelled(week.last)}, in the zone {profile.timezone_name}."]
    notes += scope.sites[0].spec.snapshot_notes
    return SiteDigest(scope.site, profile.title, week, sections, notes)


def _unknown(name: str, cause: str) -> SiteDigest:
    return SiteDigest(name, notes=[f"This site did not answer, so its week is unknown. {cause}"])


def _spelled(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
