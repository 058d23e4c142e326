"""Making and changing a saved report: its sites, its pins and its schedules."""

from collections.abc import Iterable
from functools import cache
from typing import TypeVar
from zoneinfo import available_timezones

from babel.dates import get_day_names
from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.reports.words import locale
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import Pin, SavedReport, Schedule
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.watch import outbox, reports, schedules
from phpclaw_admin.watch.destinations import usable_by
from phpclaw_admin.watch.owners import caller_of
from phpclaw_admin.watch.pin_periods import KeptPeriod
from phpclaw_admin.watch.pins import move_up
from phpclaw_admin.web.access import current_caller, needs_chat
from phpclaw_admin.web.errors import is_htmx
from phpclaw_admin.web.forms import Errors, done, errors_of
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale, typed_values

blueprint = Blueprint("report_settings", __name__, url_prefix="/reports")
Part = TypeVar("Part", Pin, Schedule)
_REGIONS = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")


@blueprint.route("/new", methods=["GET", "POST"])
@needs_chat
def create() -> ResponseReturnValue:
    caller, errors = current_caller(), Errors()
    sent = request.form if request.method == "POST" else request.args
    kind, chosen, sites = sent.get("kind", "monthly"), sent.getlist("sites"), granted_sites(caller)
    title = next((f"{site.title or site.name}, {kind}" for site in sites if [site.name] == chosen), "")
    shown = {
        "name": sent.get("name", title),
        "kind": kind,
        "sites": chosen,
        "all_sites": sent.get("all_sites"),
    }
    if request.method == "POST":
        try:
            report = reports.new_report(caller, sent.get("name", ""), kind, _chosen_sites())
            db.session.commit()
            return done(_("The report is saved."), _settings_url(report.id))
        except InvalidError as error:
            errors = errors_of(error)
    return render_template("reports/new.html", shown=shown, sites=sites, errors=errors)


@blueprint.route("/<int:report_id>/settings", methods=["GET", "POST"])
@needs_chat
def edit(report_id: int) -> ResponseReturnValue:
    report = reports.open_report(current_caller(), report_id)
    saved = _values_of(report)
    if request.method != "POST":
        return _page(report, saved, {})
    try:
        refuse_if_stale(saved)
        reports.change_report(report, reports.owner_of(report), request.form.get("name", ""), _chosen_sites())
    except StaleFormError as stale:
        return _page(report, stale.merged, stale.errors)
    except InvalidError as error:
        return _page(report, typed_values(saved), errors_of(error))
    db.session.commit()
    return done(_("The report is saved."), _settings_url(report_id))


@blueprint.post("/<int:report_id>/delete")
@needs_chat
def delete(report_id: int) -> ResponseReturnValue:
    report = reports.open_report(current_caller(), report_id)
    outbox.cancel_pending("Its report was deleted.", source=reports.source_of(report))
    db.session.delete(report)
    db.session.commit()
    return done(_("The report is deleted."), url_for("reports.index"))


@blueprint.post("/<int:report_id>/pins/<int:pin_id>/<action>")
@needs_chat
def change_pin(report_id: int, pin_id: int, action: str) -> ResponseReturnValue:
    pin = _among(reports.open_report(current_caller(), report_id).pins, pin_id)
    if action == "up":
        move_up(pin)
        return redirect(_settings_url(report_id, "pins"), 303)
    if action != "remove":
        abort(404)
    db.session.delete(pin)
    db.session.commit()
    return done(_("The pin is removed."), _settings_url(report_id))


@blueprint.post("/<int:report_id>/schedules")
@needs_chat
def add_schedule(report_id: int) -> ResponseReturnValue:
    report, form = reports.open_report(current_caller(), report_id), request.form
    every = form.get("every", "")
    when = every, form.get(f"day_of_{every}", 1, int), form.get("time", ""), form.get("zone", "")
    try:
        schedules.add_schedule(report, form.get("destination", 0, int), *when)
    except InvalidError as error:
        return _page(report, _values_of(report), {}, errors_of(error))
    return done(_("The schedule is saved."), _settings_url(report_id))


@blueprint.post("/<int:report_id>/schedules/<int:schedule_id>/<action>")
@needs_chat
def change_schedule(report_id: int, schedule_id: int, action: str) -> ResponseReturnValue:
    schedule = _among(reports.open_report(current_caller(), report_id).schedules, schedule_id)
    if action == "remove":
        source = reports.source_of(schedule.report)
        outbox.cancel_pending(
            "Its schedule was removed.", source=source, destination_id=schedule.destination_id
        )
        db.session.delete(schedule)
        db.session.commit()
        return done(_("The schedule is removed."), _settings_url(report_id))
    if action not in ("pause", "resume"):
        abort(404)
    schedules.set_paused(schedule, action == "pause")
    told = _("The schedule is paused.") if schedule.paused else _("The schedule is running again.")
    return done(told, _settings_url(report_id))


@blueprint.post("/<int:report_id>/test")
@needs_chat
def send_test(report_id: int) -> ResponseReturnValue:
    report = reports.open_report(current_caller(), report_id)
    delivery, back = (
        schedules.send_test(report, request.form.get("destination", 0, int)),
        _settings_url(report_id),
    )
    if delivery.status == "sent":
        return done(_("The test was sent to %(name)s.", name=delivery.destination_name), back)
    flash(_("The test was not sent. %(why)s", why=delivery.detail), "error")
    return ("", {"HX-Redirect": back}) if is_htmx() else redirect(back, 303)


def _among(parts: Iterable[Part], number: int) -> Part:
    return next((part for part in parts if part.id == number), None) or abort(404)


def _settings_url(report_id: int, anchor: str | None = None) -> str:
    return url_for(".edit", report_id=report_id, _anchor=anchor)


def _chosen_sites() -> list[str]:
    return [EVERY] if request.form.get("all_sites") else request.form.getlist("sites")


def _values_of(report: SavedReport) -> Values:
    owner = caller_of(report.user_id)
    theirs = granted_sites(owner) if owner and not report.all_sites else []
    names = sorted(site.name for site in theirs if reports.is_about(report, site.id))
    return {"name": report.name, "all_sites": "1" if report.all_sites else "", "sites": names}


def _page(report: SavedReport, shown: Values, errors: Errors, schedule_errors: Errors | None = None) -> str:
    owner: Caller | None = caller_of(report.user_id)
    try:
        stopped, covered = "", reports.access_of(report).sites
    except RefusedError as refusal:
        stopped, covered = str(refusal), frozenset()
    return render_template(
        "reports/settings.html",
        report=report,
        owner=owner,
        stopped=stopped,
        saved=_values_of(report),
        shown=shown,
        errors=errors,
        sites=granted_sites(owner) if owner else [],
        covered={site.id: site.name for site in list_sites() if site.name in covered},
        periods={pin.id: KeptPeriod(**pin.period).label_in(report.kind) for pin in report.pins},
        destinations=usable_by(owner) if owner else [],
        intervals=schedules.INTERVALS[report.kind],
        weekdays={number + 1: name for number, name in sorted(get_day_names(locale=locale()).items())},
        zones=_zones(),
        typed=request.form if schedule_errors else {},
        schedule_errors=schedule_errors or {},
        next_time=schedules.next_time,
        latest_day=schedules.latest_day,
        history=schedules.deliveries_of(report),
    )


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if name.partition("/")[0] in _REGIONS)]
