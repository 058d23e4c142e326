"""The Analytics page, and the prices that its costs come from."""

from datetime import timedelta

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.store.analytics import Days, models_used
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.prices import read_prices, save_price
from phpclaw_admin.web import filters
from phpclaw_admin.web.access import manages_console, needs_chat
from phpclaw_admin.web.usage_report import MEASURES, UsageReport

blueprint = Blueprint("analytics", __name__, url_prefix="/analytics")

_PRESETS = {"7": 7, "30": 30, "90": 90, "365": 365}
_USUAL_RANGE = "30"
_LONGEST_RANGE = timedelta(days=3653)


@blueprint.get("")
@needs_chat
def show() -> str:
    scope, chosen = filters.asked_scope(), _asked_range()
    try:
        report, error = UsageReport(scope, _days(chosen)), None
    except InvalidError as refusal:
        report, error = None, refusal
    return render_template(
        filters.page_or_results("analytics"),
        scope=scope,
        chosen_range=chosen,
        report=report,
        error=error,
        measures=MEASURES,
        measure=MEASURES.get(filters.argument("measure"), MEASURES["conversations"]),
        filters=filters,
    )


def _asked_range() -> str:
    chosen = filters.argument("range")
    if chosen in (*_PRESETS, "custom"):
        return chosen
    return "custom" if filters.argument("from") or filters.argument("to") else _USUAL_RANGE


def _days(chosen: str) -> Days:
    first, last = filters.asked_days() if chosen == "custom" else (None, None)
    last = last or max(filter(None, (utc_now().date(), first)))
    first = first or last - timedelta(_PRESETS.get(chosen, _PRESETS[_USUAL_RANGE]) - 1)
    if last - first > _LONGEST_RANGE:
        raise InvalidError(_("A range may span ten years at most."), "from")
    return first, last


@blueprint.get("/prices")
@manages_console
def prices() -> str:
    return _prices_page()


@blueprint.post("/prices")
@manages_console
def set_price() -> ResponseReturnValue:
    typed = {name: request.form.get(name, "") for name in ("model", "input", "output", "cached_input")}
    try:
        save_price(**typed)
    except InvalidError as error:
        return _prices_page(error, typed)
    flash(_("The price of %(model)s is saved.", model=typed["model"].strip()), "success")
    return redirect(url_for(".prices"), 303)


def _prices_page(error: InvalidError | None = None, typed: dict[str, str] | None = None) -> str:
    known = read_prices()
    models = sorted({*known, *models_used()}, key=str.lower)
    return render_template("insight/prices.html", models=models, prices=known, error=error, typed=typed)
