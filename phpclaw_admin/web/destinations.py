"""Where alerts and reports go. An address is typed here, and never sent back."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.users import list_users
from phpclaw_admin.store.watch_models import Delivery, Destination
from phpclaw_admin.watch import destinations, outbox
from phpclaw_admin.watch.messages import Message
from phpclaw_admin.web.access import current_caller, manages_console
from phpclaw_admin.web.errors import is_htmx
from phpclaw_admin.web.forms import Errors, done, errors_of, load
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale, typed_values

blueprint = Blueprint("destinations", __name__, url_prefix="/destinations")


@blueprint.get("")
@manages_console
def index() -> str:
    every = destinations.usable_by(current_caller())
    last = {each.id: next(iter(outbox.sent_to(each.id, 1)), None) for each in every}
    users = {user.id: user.username for user in list_users()}
    return render_template("alerts/destinations.html", destinations=every, last=last, users=users)


@blueprint.route("/new", methods=["GET", "POST"])
@manages_console
def create() -> ResponseReturnValue:
    return _edit(Destination())


@blueprint.route("/<int:destination_id>", methods=["GET", "POST"])
@manages_console
def edit(destination_id: int) -> ResponseReturnValue:
    return _edit(load(Destination, destination_id))


@blueprint.post("/<int:destination_id>/test")
@manages_console
def test(destination_id: int) -> ResponseReturnValue:
    message = Message("A test from phpClaw Admin", "Alerts and reports can be delivered here.")
    found = load(Destination, destination_id)
    delivery = outbox.send_now(message, found.id, owner=current_caller(), site_ids=[], source="test")
    return tested(delivery, url_for(".edit", destination_id=destination_id))


@blueprint.post("/<int:destination_id>/delete")
@manages_console
def delete(destination_id: int) -> ResponseReturnValue:
    destinations.remove_destination(load(Destination, destination_id))
    return done(_("The destination is deleted."), url_for(".index"))


def tested(delivery: Delivery, url: str) -> ResponseReturnValue:
    """Goes to `url` with a test's true outcome."""
    if delivery.status == "sent":
        return done(_("The test was sent to %(name)s.", name=delivery.destination_name), url)
    flash(_("The test was not delivered. %(why)s", why=delivery.detail), "error")
    return ("", {"HX-Redirect": url}) if is_htmx() else redirect(url, 303)


def _edit(destination: Destination) -> ResponseReturnValue:
    saved, form = _values_of(destination), request.form
    if request.method != "POST":
        return _page(destination, saved, {})
    try:
        refuse_if_stale(saved)
        chosen = form.get("user", "")
        user_id = next((user.id for user in list_users() if str(user.id) == chosen), None)
        if chosen and user_id is None:
            raise InvalidError(_("That user has been removed."), "user")
        destinations.save_destination(destination, form.get("name", ""), form.get("url", ""), user_id)
    except StaleFormError as stale:
        return _page(destination, stale.merged, stale.errors)
    except InvalidError as error:
        return _page(destination, typed_values(saved), errors_of(error))
    message = _("The destination is saved. Send a test to see that it works.")
    return done(message, url_for(".edit", destination_id=destination.id))


def _values_of(destination: Destination) -> Values:
    return {"name": destination.name or "", "user": str(destination.user_id or "")}


def _page(destination: Destination, shown: Values, errors: Errors) -> str:
    # An address that was pasted into the wrong field is a secret still.
    shown = {**shown, "name": "" if "://" in shown["name"] else shown["name"]}
    return render_template(
        "alerts/destination.html",
        destination=destination if destination.id else None,
        saved=_values_of(destination),
        shown=shown,
        errors=errors,
        users=[(str(user.id), user.username) for user in list_users()],
        history=outbox.sent_to(destination.id) if destination.id else [],
    )
