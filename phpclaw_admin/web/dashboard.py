"""The Dashboard. It reads only the store; the sites are asked once the page is there."""

from datetime import date, datetime, timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.settings.endpoints import provider_problem
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.store.analytics import total_usage
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import list_conversations
from phpclaw_admin.store.database import db
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.web import access
from phpclaw_admin.web.health_grid import checkable_sites, health_of_sites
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
    sites, usage = granted_sites(caller), UsageScope(caller)
    scope = open_scope(caller, "web", EVERY) if sites else None
    return render_template(
        "insight/dashboard.html",
        sites=sites,
        to_do=_still_to_do(scope),
        ever=total_usage(usage, (date.min, date.max), {}),
        report=UsageReport(usage, (today - timedelta(_RECENT_DAYS - 1), today)),
        cms_names=CMS_NAMES,
        measures=MEASURES,
        recent=list_conversations(caller, limit=_RECENT_CONVERSATIONS),
        has_grid=scope is not None and bool(checkable_sites(scope)),
    )


def _still_to_do(scope: Scope | None) -> set[str]:
    """What the onboarding notice asks for. Empty when there is no notice."""
    if not access.may_configure(access.current_caller()) or access.current_account().dismissed_onboarding:
        return set()
    if scope is None:
        return {"site", "provider"} if provider_problem(settings_for()) else {"site"}
    return {"provider"} if all(provider_problem(site.settings) for site in scope.sites) else set()


@blueprint.post("/dashboard/dismiss")
@access.requires(access.may_configure)
def dismiss() -> ResponseReturnValue:
    access.current_account().dismissed_onboarding = True
    db.session.commit()
    return redirect(url_for(".show"), 303)


@blueprint.get("/dashboard/health")
@access.needs_chat
def health() -> str:
    caller, patient = access.current_caller(), "patient" in request.args
    sites = []
    if granted_sites(caller):
        scope = open_scope(caller, "web", EVERY)
        sites = health_of_sites(scope, patient=patient, afresh="afresh" in request.args)
    return render_template("insight/health_grid.html", sites=sites, patient=patient)
