"""The Dashboard. It reads only the store; a site is asked only when a person wants it, or it is new."""

from collections import Counter
from datetime import date, datetime, timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from phpclaw_admin.operations.site_checks import start_checks
from phpclaw_admin.settings.endpoints import provider_problem
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.store.analytics import total_usage
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import list_conversations
from phpclaw_admin.store.database import db
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.web import access
from phpclaw_admin.web.site_list import STATUSES, ListedSite, SiteList, sites_of
from phpclaw_admin.web.usage_report import MEASURES, UsageReport

blueprint = Blueprint("dashboard", __name__)

_RECENT_DAYS = 30
_RECENT_CONVERSATIONS = 6


@blueprint.app_template_filter()
def age(moment: datetime) -> int:
    """In seconds, for ago.js."""
    return int((utc_now() - moment).total_seconds())


@blueprint.get("/")
@access.signed_in
def show() -> str:
    caller, today = access.current_caller(), utc_now().date()
    if not access.may_chat(caller):
        return render_template("insight/dashboard_without_chat.html")
    listing, usage = _listing(), UsageScope(caller)
    return render_template(
        "insight/dashboard.html",
        listing=listing,
        to_do=_still_to_do(listing.sites),
        ever=total_usage(usage, (date.min, date.max), {}),
        report=UsageReport(usage, (today - timedelta(_RECENT_DAYS - 1), today)),
        kinds=Counter(CMS_NAMES[site.row.kind] for site in listing.sites).most_common(),
        measures=MEASURES,
        recent=list_conversations(caller, limit=_RECENT_CONVERSATIONS),
    )


def _listing() -> SiteList:
    status, search = request.args.get("status", ""), request.args.get("search", "").strip()[:100]
    sites = sites_of(access.current_caller())
    return SiteList(sites, status if status in STATUSES else "", search, request.args.get("page", 1, int))


def _still_to_do(sites: list[ListedSite]) -> set[str]:
    """What the onboarding notice asks for. Empty when there is no notice."""
    if not access.may_configure(access.current_caller()) or access.current_account().dismissed_onboarding:
        return set()
    if not sites:
        return {"site", "provider"} if provider_problem(settings_for()) else {"site"}
    # Sites that override nothing share one.
    distinct = {site.access for site in sites}
    return {"provider"} if all(provider_problem(each.settings) for each in distinct) else set()


@blueprint.post("/dashboard/dismiss")
@access.requires(access.may_configure)
def dismiss() -> ResponseReturnValue:
    access.current_account().dismissed_onboarding = True
    db.session.commit()
    return redirect(url_for(".show"), 303)


@blueprint.get("/dashboard/health")
@access.needs_chat
def health() -> str:
    return render_template("insight/site_list.html", listing=_listing(), is_update=True)


@blueprint.post("/dashboard/check")
@access.needs_chat
def check() -> str:
    """The sites that match the view or, with `new`, only those that have no result."""
    listing = _listing()
    watched = [site for site in listing.matching if site.is_watched]
    start_checks(site.row.id for site in (listing.never_read if "new" in request.args else watched))
    return render_template("insight/site_list.html", listing=_listing(), is_update=True)
