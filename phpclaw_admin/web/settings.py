"""The Settings page, for the whole console or for one site."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.auth.access import granted_sites, open_site
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.settings.changes import (
    InvalidSettingsError,
    change_settings,
    list_models,
    try_connection,
)
from phpclaw_admin.settings.endpoints import Slot
from phpclaw_admin.settings.saved import CONSOLE_WIDE
from phpclaw_admin.web.access import current_caller, may_configure, requires
from phpclaw_admin.web.forms import Errors, done
from phpclaw_admin.web.settings_form import Changes, SettingsForm, connection_keys

blueprint = Blueprint("settings", __name__, url_prefix="/settings")


@blueprint.get("")
@requires(may_configure)
def show() -> ResponseReturnValue:
    caller = current_caller()
    if not (request.args.get("site") or caller.manages_console):
        return redirect(url_for(".show", site=min(caller.sites)))
    return _page(_site(), {})


@blueprint.post("")
@requires(may_configure)
def save() -> ResponseReturnValue:
    site = _site()
    form = SettingsForm(site, request.form)
    if conflicts := form.conflicts():
        return _page(site, conflicts)
    try:
        notes = change_settings(site, form.changes, current_caller())
    except InvalidSettingsError as error:
        return _page(site, error.errors)
    response = done(_("Settings are saved."), url_for(".show", site=site or None))
    for note in notes:
        flash(note, "warning")
    return response


@blueprint.post("/test")
@requires(may_configure)
def test_connection() -> str:
    try:
        endpoint, answer = try_connection(*_connection(), current_caller())
    except (InvalidError, ProviderError) as error:
        return render_template("settings/test.html", error=str(error))
    return render_template("settings/test.html", endpoint=endpoint, answer=answer)


@blueprint.post("/models")
@requires(may_configure)
def models() -> str:
    try:
        site, typed, slot = _connection()
        # The model that stands in the field has no bearing on the list.
        typed.pop(f"{slot}model", None)
        offered = list_models(site, typed, slot, current_caller())
        return render_template("settings/models.html", models=offered, slot=slot)
    except (InvalidError, ProviderError) as error:
        return render_template("settings/test.html", error=str(error))


def _site() -> str:
    caller = current_caller()
    if name := request.args.get("site", "").strip():
        return open_site(caller, name).name
    return CONSOLE_WIDE if caller.manages_console else abort(403)


def _connection() -> tuple[str, Changes, Slot]:
    """The unsaved values that say where to connect. A fault in another field does not stop a test."""
    site = _site()
    slot: Slot = "fallback_" if request.args.get("slot") == "fallback_" else ""
    form, keys = SettingsForm(site, request.form), connection_keys(slot)
    if form.outdated(keys):
        raise InvalidError(_("Someone has changed these settings since you opened the page. Reload it."))
    return site, {key: form.changes[key] for key in keys if key in form.changes}, slot


def _page(site: str, errors: Errors) -> str:
    caller = current_caller()
    scopes = [(CONSOLE_WIDE, _("The whole console"))] if caller.manages_console else []
    return render_template(
        "settings/show.html",
        site=site,
        scopes=scopes + [(record.name, record.name) for record in granted_sites(caller)],
        groups=SettingsForm(site, request.form).groups(),
        default_models={slug: each.default_model for slug, each in console().registry.providers.items()},
        errors=errors,
    )
