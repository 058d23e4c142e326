"""Pinning a card. Its form opens beneath it, and carries the call, signed, without the result."""

from dataclasses import asdict

from flask import Blueprint, abort, render_template, request
from flask_babel import gettext as _
from itsdangerous import BadData

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports.card import signer
from phpclaw_admin.store.database import db
from phpclaw_admin.watch.pin_periods import KeptPeriod
from phpclaw_admin.watch.pins import Offer, add_pins, offer_of
from phpclaw_admin.watch.reports import is_about, new_report, open_report, own_reports
from phpclaw_admin.web.access import current_caller, needs_chat
from phpclaw_admin.web.cards import allow_large_results, posted_card
from phpclaw_admin.web.forms import Errors, errors_of

blueprint = Blueprint("pins", __name__, url_prefix="/pins")
blueprint.url_value_preprocessor(allow_large_results)


@blueprint.post("/form")
@needs_chat
def form() -> str:
    card = posted_card()
    return _form(card.id, offer_of(card, current_caller()), {})


@blueprint.post("")
@needs_chat
def add() -> str:
    caller, sent = current_caller(), request.form
    try:
        card_id, fields = signer("pin").loads(sent.get("offer", ""))
    except BadData:
        abort(400, _("This card is out of date. Reload the page."))
    offer = Offer(**fields | {"periods": [KeptPeriod(**period) for period in fields["periods"]]})
    period = dict(enumerate(offer.periods)).get(sent.get("period", 0, int)) or abort(400)
    try:
        if report_id := sent.get("report", 0, int):
            report = open_report(caller, report_id)
        else:
            report = new_report(caller, sent.get("name", ""), "pins", offer.sites or [EVERY])
        add_pins(report, caller, offer, sent.get("title", ""), period)
    except InvalidError as error:
        db.session.rollback()
        return _form(card_id, offer, errors_of(error))
    return render_template("reports/pinned.html", report=report, period=period, offer=offer)


@blueprint.get("/close")
@needs_chat
def close() -> str:
    return ""


def _form(card_id: str, offer: Offer, errors: Errors) -> str:
    caller = current_caller()
    ids = [site.id for site in granted_sites(caller) if site.name in offer.sites]
    return render_template(
        "reports/pin.html",
        card_id=card_id,
        offer=offer,
        signed=signer("pin").dumps([card_id, asdict(offer)]),
        reports=[
            report for report in own_reports(caller) if all(is_about(report, site_id) for site_id in ids)
        ],
        typed=request.form,
        errors=errors,
    )
