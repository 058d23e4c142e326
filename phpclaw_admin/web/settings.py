"""The Settings page, for the whole console or for one site."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.chat.access import granted_sites, open_site
from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.endpoints import Slot
from phpclaw_admin.chat.settings_changes import (
    InvalidSettingsError,
    change_settings,
    list_models,
    try_connection,
)
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.settings import CONSOLE_WIDE
from phpclaw_admin.web.access import current_caller, may_configure, requires
from phpclaw_admin.web.forms import Errors, done
from phpclaw_admin.web.settings_form import changes_in, grouped_fields

blueprint = Blueprint("settings", __name__, url_prefix="/settings")

_CONNECTION_KEYS = ("provider", "model", "api_key", "base_url")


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
    try:
        notes = change_settings(site, changes_in(site, request.form))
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
        endpoint, answer = try_connection(*_connection())
    except (InvalidError, ProviderError) as error:
        return render_template("settings/test.html", error=str(error))
    return render_template("settings/test.html", endpoint=endpoint, answer=answer)


@blueprint.post("/models")
@requires(may_configure)
def models() -> str:
    site, typed, slot = _connection()
    try:
        return render_template("settings/models.html", models=list_models(site, typed, slot), slot=slot)
    except (InvalidError, ProviderError) as error:
        return render_template("settings/test.html", error=str(error))


def _site() -> str:
    caller = current_caller()
    if name := request.args.get("site", "").strip():
        return open_site(caller, name).name
    return CONSOLE_WIDE if caller.manages_console else abort(403)


def _connection() -> tuple[str, dict[str, str | None], Slot]:
    """The unsaved values that say where to connect. A fault in another field does not stop a test."""
    site = _site()
    slot: Slot = "fallback_" if request.args.get("slot") == "fallback_" else ""
    changes = changes_in(site, request.form)
    return site, {slot + key: changes[slot + key] for key in _CONNECTION_KEYS if slot + key in changes}, slot


def _page(site: str, errors: Errors) -> str:
    caller = current_caller()
    scopes = [(CONSOLE_WIDE, _("The whole console"))] if caller.manages_console else []
    return render_template(
        "settings/show.html",
        site=site,
        scopes=scopes + [(record.name, record.name) for record in granted_sites(caller)],
        groups=grouped_fields(site, request.form),
        default_models={slug: each.default_model for slug, each in console().registry.providers.items()},
        errors=errors,
    )
