"""The Analytics page, and the prices that its costs come from."""

from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from flask import Blueprint, render_template, request
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.analytics import Days, models_used
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.prices import AMOUNTS, read_amounts, save_price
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


@dataclass
class SentPrice:
    #: The model of the row that was sent. Empty for the row that adds one.
    row: str
    model: str
    amounts: dict[str, str]
    seen: dict[str, str] | None
    error: InvalidError | None = None
    outcome: str = ""


@blueprint.get("/prices")
@manages_console
def prices() -> str:
    return _prices_page()


@blueprint.post("/prices")
@manages_console
def set_price() -> str:
    form = request.form
    typed = {name: form.get(name, "") for name in AMOUNTS}
    seen = {name: form.get(f"seen.{name}", "") for name in AMOUNTS} if "seen.input" in form else None
    sent = SentPrice(form.get("row", ""), form.get("model", "").strip(), typed, seen)
    try:
        save_price(sent.model, **typed, seen=sent.seen)
    except InvalidError as error:
        sent.error = error
        if error.field == "seen":
            sent.seen = read_amounts().get(sent.model, {})
    else:
        if sent.model in read_amounts():
            sent.outcome = _("The price of %(model)s is saved.", model=sent.model)
        else:
            sent.outcome = _("The price of %(model)s is removed.", model=sent.model)
    return _prices_page(sent)


def _prices_page(sent: SentPrice | None = None) -> str:
    amounts = read_amounts()
    models = {*amounts, *models_used(), sent.row if sent else ""} - {""}
    return render_template(
        "insight/prices.html",
        models=sorted(models, key=str.lower),
        amounts=amounts,
        sent=sent,
        row_id=_row_id,
    )


def _row_id(model: str) -> str:
    return f"price-{sha256(model.encode(errors='replace')).hexdigest()[:12]}"
