"""Alerts: one's own, or everyone's for those who manage the console."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy import select

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY, USE_CHAT
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord, User
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.store.users import caller_for, list_users
from phpclaw_admin.store.watch_models import Alert, AlertState, Destination
from phpclaw_admin.watch import alerts, outbox, questions
from phpclaw_admin.watch.checks import are_stalled, watched_sites
from phpclaw_admin.watch.conditions import KINDS, QUESTION, USUAL_KINDS
from phpclaw_admin.watch.destinations import usable_by
from phpclaw_admin.watch.findings import Access
from phpclaw_admin.watch.pins import pins_of
from phpclaw_admin.watch.telling import told_in
from phpclaw_admin.web.access import current_account, current_caller, needs_chat
from phpclaw_admin.web.destinations import tested
from phpclaw_admin.web.forms import Errors, done, errors_of
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale, typed_values

blueprint = Blueprint("alerts", __name__, url_prefix="/alerts")


@blueprint.get("")
@needs_chat
def index() -> str:
    own, watched = alerts.alerts_of(current_caller()), watched_sites()
    last = outbox.latest(list(map(alerts.source_of, own)))
    states = db.session.scalars(select(AlertState).where(AlertState.alert_id.in_([each.id for each in own])))
    return render_template(
        "alerts/index.html",
        rows=[(each, alerts.standing_of(each, watched), last.get(alerts.source_of(each))) for each in own],
        raised={state.alert_id for state in states if state.told},
        users={user.id: user.username for user in _owners()},
        sites={site.id: site.name for site in list_sites()},
        kinds=KINDS,
        are_stalled=are_stalled(watched),
        can_add=bool(usable_by(current_caller())),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@needs_chat
def create() -> ResponseReturnValue:
    return _edit(Alert())


@blueprint.route("/<int:alert_id>", methods=["GET", "POST"])
@needs_chat
def edit(alert_id: int) -> ResponseReturnValue:
    return _edit(alerts.open_alert(current_caller(), alert_id))


@blueprint.post("/<int:alert_id>/test")
@needs_chat
def test(alert_id: int) -> ResponseReturnValue:
    delivery = alerts.send_test(alerts.open_alert(current_caller(), alert_id))
    return tested(delivery, url_for(".edit", alert_id=alert_id))


@blueprint.post("/<int:alert_id>/<any(pause, resume):switch>")
@needs_chat
def pause_or_resume(alert_id: int, switch: str) -> ResponseReturnValue:
    alerts.set_paused(alerts.open_alert(current_caller(), alert_id), switch == "pause")
    message = _("The alert is paused.") if switch == "pause" else _("The alert is on again.")
    return done(message, url_for(".edit", alert_id=alert_id))


@blueprint.post("/<int:alert_id>/delete")
@needs_chat
def delete(alert_id: int) -> ResponseReturnValue:
    alerts.remove_alert(alerts.open_alert(current_caller(), alert_id))
    return done(_("The alert is deleted."), url_for(".index"))


@blueprint.post("/question")
@needs_chat
def question() -> str:
    """The part of the form that depends on the owner, the site and the pin, which is run for its figures."""
    shown, errors = typed_values(_values_of(Alert())), {}
    figures: dict[str, questions.Figure] = {}
    owner = caller_for(_owner_of(shown))
    pins = pins_of(owner)
    if pin := next((each for each in pins if str(each.id) == shown["pin"]), None):
        sites = [site for site in granted_sites(owner) if pin.site_id in (None, site.id)]
        site = next((each for each in sites if each.name == shown["site"]), sites[0] if sites else None)
        answer = site and questions.ask(pin.id, owner, site.name)
        if answer and not answer[1].error:
            figures = questions.figures_of(answer[1])
        if not figures:
            errors["figure"] = (answer and answer[1].error) or _(
                "Its answer has no rows or figures just now."
            )
    return render_template(
        "alerts/question.html",
        shown=shown,
        errors=errors,
        pins=pins_of(owner),
        figures=figures,
        is_asked=True,
    )


def _edit(alert: Alert) -> ResponseReturnValue:
    saved = _values_of(alert)
    if request.method != "POST":
        wanted = {key: request.args[key] for key in ("site", "pin") if key in request.args and not alert.id}
        only_question: Values = {"kinds": [], QUESTION: "1"} if "pin" in wanted else {}
        return _page(alert, {**saved, **wanted, **only_question}, {})
    typed = typed_values(saved)
    try:
        if alert.id:
            refuse_if_stale(saved)
        _save(alert, typed)
    except StaleFormError as stale:
        return _page(alert, stale.merged, stale.errors)
    except InvalidError as error:
        db.session.rollback()
        return _page(alert, typed, errors_of(error))
    return done(_("The alert is saved."), url_for(".edit", alert_id=alert.id))


def _save(alert: Alert, typed: Values) -> None:
    owner = _owner_of(typed)
    site = next((each for each in granted_sites(current_caller()) if each.name == typed["site"]), None)
    if site is None and typed["site"] != EVERY:
        raise InvalidError(_("Choose a site."), "site")
    where = next((each for each in _destinations(alert) if str(each.id) == typed["destination"]), None)
    kinds = [kind for kind in typed["kinds"] if kind != QUESTION] + [QUESTION] * bool(typed[QUESTION])
    alerts.check_alert(alert, str(typed["name"]), owner, site, kinds)
    rule = _rule_of(typed, owner, site) if QUESTION in kinds else None
    if where is None:
        raise InvalidError(_("Choose where it goes."), "destination")
    alerts.save_alert(alert, str(typed["name"]), owner, site, kinds, where.id, rule)


def _rule_of(typed: Values, owner: User, site: SiteRecord | None) -> dict[str, Any]:
    pin = next((each for each in pins_of(caller_for(owner)) if str(each.id) == typed["pin"]), None)
    if pin is None:
        raise InvalidError(_("Choose a pinned question."), "pin")
    if pin.site_id not in (None, site and site.id):
        name = db.session.get_one(SiteRecord, pin.site_id).name
        raise InvalidError(_("That question is about %(site)s, so choose that site.", site=name), "site")
    figure, direction = str(typed["figure"]), str(typed["direction"])
    if not 0 < len(figure) < 500 or direction not in (questions.ABOVE, questions.BELOW):
        raise InvalidError(_("Choose a figure."), "figure")
    return asdict(
        questions.Rule(pin.id, figure, direction, questions.checked_threshold(str(typed["threshold"])))
    )


def _owners() -> list[User]:
    return list_users() if current_caller().manages_console else [current_account()]


def _owner_of(typed: Values) -> User:
    if owner := next((user for user in _owners() if str(user.id) == typed["owner"]), None):
        return owner
    raise InvalidError(_("Choose its owner."), "owner")


def _destinations(alert: Alert) -> list[Destination]:
    """An alert may keep one that an administrator chose for it."""
    own = db.session.get(Destination, alert.destination_id) if alert.destination_id else None
    return list(dict.fromkeys(filter(None, (*usable_by(current_caller()), own))))


def _values_of(alert: Alert) -> Values:
    rule = questions.Rule(**alert.question or {"pin": 0})
    site = db.session.get(SiteRecord, alert.site_id) if alert.site_id else None
    return {
        "name": alert.name or "",
        "owner": str(alert.user_id or current_account().id),
        "site": site.name if site else EVERY if alert.id else "",
        "destination": str(alert.destination_id or ""),
        "kinds": sorted(set(alert.kinds or USUAL_KINDS) - {QUESTION}),
        QUESTION: "1" if alert.question else "",
        "pin": str(rule.pin or ""),
        "figure": rule.figure,
        "direction": rule.direction,
        "threshold": rule.threshold,
    }


def _page(alert: Alert, shown: Values, errors: Errors) -> str:
    owner = next((user for user in _owners() if str(user.id) == shown["owner"]), current_account())
    now = _standing(alert) if alert.id else {}
    return render_template(
        "alerts/alert.html",
        alert=alert if alert.id else None,
        saved=_values_of(alert),
        shown=shown,
        errors=errors,
        kinds=KINDS,
        owners=[
            (str(user.id), user.username)
            for user in _owners()
            if user is owner or caller_for(user).can(USE_CHAT)
        ],
        sites=[site.name for site in granted_sites(current_caller())],
        destinations=_destinations(alert),
        pins=pins_of(caller_for(owner)),
        **now,
    )


def _standing(alert: Alert) -> dict[str, Any]:
    """What has been told and still lasts, as far as the reader may see it."""
    sites, caller = {site.id: site.name for site in alerts.sites_of(alert)}, current_caller()
    states = db.session.scalars(select(AlertState).filter_by(alert_id=alert.id)).all()
    states = [state for state in states if state.site_id in sites]
    lasting = [
        (sites[state.site_id], each, datetime.fromisoformat(each.since))
        for state in states
        if state.told
        for each in told_in(state, Access(caller, settings_for(sites[state.site_id]))).values()
    ]
    return {
        "standing": alerts.standing_of(alert, watched_sites()),
        "unheard": alerts.unheard_kinds(alert),
        "lasting": lasting,
        "read_at": max((state.read_at for state in states), default=None),
        "history": outbox.history(alerts.source_of(alert)),
    }
