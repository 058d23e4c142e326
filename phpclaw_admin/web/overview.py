"""A site's own page: its findings, sales and changes, from the last reading."""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from babel.dates import format_skeleton
from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import get_locale, gettext
from markupsafe import Markup

from phpclaw_admin.auth.access import open_site
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.turns import start_one_tool
from phpclaw_admin.operations.site_checks import start_checks
from phpclaw_admin.reports import cells
from phpclaw_admin.reports.charts import Series, column_chart
from phpclaw_admin.reports.notes import notes_of
from phpclaw_admin.settings.endpoints import provider_problem
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import find_reading, list_changes, lock_reading
from phpclaw_admin.tools.health.site_changes import EDIT_LINKS
from phpclaw_admin.tools.history import SECTIONS, Change
from phpclaw_admin.tools.results import DATE, JsonObject
from phpclaw_admin.watch.findings import Access, Reading, Report, reading_for
from phpclaw_admin.watch.readings import read_unstored
from phpclaw_admin.watch.shop_findings import SALES, shop_calls
from phpclaw_admin.web import access
from phpclaw_admin.web.advice import advice_for, title_of
from phpclaw_admin.web.site_list import is_overdue

blueprint = Blueprint("overview", __name__, url_prefix="/overview/<site>")
blueprint.add_app_template_filter(cells.money, "money")

_RECENT_CHANGES, _PAGE_CHANGES = 8, 50


@dataclass
class SitePage:
    site: SiteRecord
    access: Access
    #: None until the site has been read.
    reading: Reading | None

    title_of, advice_for = staticmethod(title_of), staticmethod(advice_for)

    @property
    def facts(self) -> JsonObject:
        return self.reading.facts if self.reading else {}

    def findings(self, *statuses: str) -> list[Report]:
        return [one for one in (self.reading.last_findings if self.reading else ()) if one.status in statuses]

    @property
    def status(self) -> str:
        if self.reading is None or self.reading.error:
            return "down" if self.reading else "unchecked"
        return next((one.status for one in self.findings("problem", "warning")), "up")

    @property
    def is_overdue(self) -> bool:
        return self.reading is not None and is_overdue(self.reading.checked_at, self.access.settings)

    def changes(self, limit: int, offset: int = 0) -> tuple[list[Change], int]:
        found, total = list_changes(self.site.id, self.access.sections, limit=limit, offset=offset)
        return [change.seen_by(self.access.caller) for change in found], total

    def kind_of(self, change: Change) -> str:
        return str(gettext(SECTIONS[change.section]))

    def address(self, path: str | None = None) -> str | None:
        """The site's own, or that of a page of its admin. The site supplies it, so it is checked."""
        address = self.facts.get("url", "") if path is None else f"{self.facts.get('admin_url', '')}/{path}"
        return address if cells.is_web_address(address) and not self.doubts_address else None

    @property
    def doubts_address(self) -> bool:
        """A link to a stranger's copy of the sign-in page would hand them the password."""
        return bool(self.facts.get("address_changed"))

    def edit_link(self, row: JsonObject) -> str | None:
        return self.address(EDIT_LINKS[self.site.kind].format(id=row["id"]))

    def when(self, text: str | None) -> str:
        return cells.text_cell(DATE, text or "").text

    def local(self, moment: datetime) -> str:
        """A time from the store, on the site's clock."""
        return self.when(date_text(moment.replace(tzinfo=UTC).astimezone(self.zone).replace(tzinfo=None)))

    @property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(self.facts.get("timezone", "UTC"))
        except (ZoneInfoNotFoundError, ValueError):
            return timezone(timedelta(seconds=self.facts["utc_offset"]))


@dataclass(frozen=True)
class Sales:
    """A `wc_report` of `SALES`."""

    envelope: JsonObject

    @property
    def notes(self) -> list[str]:
        return notes_of(self.envelope, ("SNAPSHOT",))

    @property
    def period(self) -> str:
        return cells.period_in_words((self.envelope["meta"]["date_from"], self.envelope["meta"]["date_to"]))

    @property
    def has_one_currency(self) -> bool:
        return not self.envelope["data"].get("by_currency")

    def chart(self) -> Markup:
        days, currency = self.envelope["data"]["groups"], self.envelope["meta"]["currency"]
        labels = [
            format_skeleton("MMMd", date.fromisoformat(day["label"]), locale=get_locale()) for day in days
        ]
        series = [
            Series(gettext("These 30 days"), [day["net_revenue"] for day in days]),
            Series(gettext("The 30 before"), [day.get("previous") for day in days]),
        ]
        title = gettext("Net sales by day")
        return column_chart(title, labels, series, lambda amount: cells.money(amount, currency), lines=True)


def _page(name: str, *, is_whole: bool = True) -> SitePage:
    caller = access.current_caller()
    site = open_site(caller, name)
    allowed = Access(caller, settings_for(site.name))
    is_live = is_whole and not allowed.settings["store_messages"]
    return SitePage(site, allowed, read_unstored(site, allowed) if is_live else reading_for(caller, site.id))


def _is_checking(site: SiteRecord) -> bool:
    return bool((row := find_reading(site.id)) and row.checking_until > time.time())


@blueprint.get("")
@access.needs_chat
def show(site: str) -> str:
    page = _page(site)
    changes, total = page.changes(_RECENT_CHANGES)
    return render_template(
        "overview/show.html",
        page=page,
        sales=Sales(page.reading.sales) if page.reading and page.reading.sales else None,
        changes=changes,
        total_changes=total,
        is_checking=_is_checking(page.site),
        may_mark=access.may_configure(page.access.caller),
    )


@blueprint.get("/changes")
@access.needs_chat
def changes(site: str) -> str:
    page, number = _page(site, is_whole=False), min(max(request.args.get("page", 1, int), 1), 10**6)
    found, total = page.changes(_PAGE_CHANGES, (number - 1) * _PAGE_CHANGES)
    paging = {"number": number, "has_older": number * _PAGE_CHANGES < total}
    return render_template("overview/changes.html", page=page, changes=found, total_changes=total, **paging)


@blueprint.route("/check", methods=["GET", "POST"])
@access.needs_chat
def check(site: str) -> ResponseReturnValue:
    """POST starts a check. Either says that it is running, or has the page reloaded."""
    record = open_site(access.current_caller(), site)
    if request.method == "POST":
        start_checks([record.id])
    if _is_checking(record) or request.method == "POST":
        return render_template("overview/check.html", name=record.name, is_checking=True)
    # Reloading a page that has no result would start the same check again, for ever.
    if reading_for(access.current_caller(), record.id) is None:
        return render_template("overview/check.html", name=record.name, has_failed=True)
    return "", 200, {"HX-Refresh": "true"}


@blueprint.post("/expected")
@access.requires(access.may_configure)
def mark(site: str) -> ResponseReturnValue:
    """A security sign that has an innocent cause stops counting, for everyone, until it goes."""
    page, is_expected = _page(site), "expected" in request.form
    signs = [one for one in page.findings("problem", "warning", "ok") if ":" in one.key]
    sign = next((one for one in signs if one.anchor == request.form.get("finding")), None)
    if sign and (row := lock_reading(page.site.id)):
        others = {key: who for key, who in row.expected.items() if key != sign.key}
        row.expected = others | {sign.key: page.access.caller.name} if is_expected else others
        flash(
            gettext("Marked as expected.") if is_expected else gettext("It counts as a finding again."),
            "success",
        )
    else:
        flash(gettext("That finding has gone since the page was opened."), "info")
    db.session.commit()
    return redirect(url_for(".show", site=page.site.name), 303)


@blueprint.post("/ask")
@access.needs_chat
def ask(site: str) -> ResponseReturnValue:
    """Begin a conversation with the finding, read afresh. What the site says reaches a model as a result."""
    page, topic = _page(site, is_whole=False), request.form.get("about", "")
    today = date.fromisoformat(page.facts.get("today") or str(utc_now().date()))
    calls = shop_calls(today)
    calls["sales"], calls["changes"] = ("wc_report", SALES), ("site_changes", {"days": 30})
    titles = {"sales": gettext("Sales"), "changes": gettext("Changes")}
    titles |= {
        one.check: gettext(title_of(one)) for one in page.findings("problem", "warning", "unknown", "ok")
    }
    if topic not in titles:
        flash(gettext("That finding has gone since the page was opened."), "info")
        return redirect(url_for(".show", site=page.site.name), 303)
    tool, arguments = calls.get(topic, ("site_health", {"check": topic}))
    # The site's own health check is closed to a manager, whose sales report tells of the same lag.
    if topic == "analytics" and not page.access.allows("site_health", "admin"):
        tool, arguments = calls["sales"]
    scope = open_scope(page.access.caller, "web", page.site.name)
    question = gettext("%(topic)s: what does the site show now?", topic=titles[topic])
    if not scope.stores_messages:
        return redirect(url_for("chat.new", site=scope.site, q=question), 303)
    turn = start_one_tool(scope, question, tool, arguments)
    for _ in turn.events():
        pass
    draft = (
        None if provider_problem(scope.settings) else gettext("What does this mean, and what should I do?")
    )
    return redirect(url_for("chat.show", conversation_id=turn.conversation_id, q=draft), 303)
