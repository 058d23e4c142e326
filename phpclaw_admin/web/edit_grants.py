"""Granting edits on a site's page: through WordPress's own screen, or with a password or token."""

import hmac
from contextlib import suppress
from secrets import token_urlsafe
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.net.addresses import is_loopback
from phpclaw_admin.operations import edits
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.web.access import manages_console
from phpclaw_admin.web.errors import is_htmx
from phpclaw_admin.web.forms import Errors, done, load

blueprint = Blueprint("edits", __name__, url_prefix="/<int:site_id>/edits")

#: In the session: the site and address that WordPress was asked about, and what its answer must repeat.
_ASKED = "authorizing"


@blueprint.get("")
@manages_console
def show(site_id: int) -> str:
    site = load(SiteRecord, site_id)
    address = (spec := spec_of(site)).api_url or spec.connector_url or ""
    if not address:
        with suppress(SiteError):
            address = Site(spec).profile().url
    return _page(site, address, {})


@blueprint.post("")
@manages_console
def grant(site_id: int) -> ResponseReturnValue:
    site, form = load(SiteRecord, site_id), request.form
    address = form.get("url", "")
    try:
        if site.kind == "wordpress" and not form.get("password") and _can_come_back():
            return _to_wordpress(site, address)
        return _granted(site, address, form.get("user", ""), form.get("password", ""))
    except (InvalidError, SiteError) as error:
        field = error.field if isinstance(error, InvalidError) else error.part
        return _page(site, address, {field if field in ("url", "user", "password") else "": str(error)})


@blueprint.get("/authorized")
def authorized(site_id: int) -> ResponseReturnValue:
    if not current_user.is_authenticated:
        # The usual way to the sign-in page would carry the password along.
        return redirect(url_for("sign_in.login", next=_page_of(site_id)))
    return _take_password(site_id)


@manages_console
def _take_password(site_id: int) -> ResponseReturnValue:
    site, given = load(SiteRecord, site_id), request.args
    asked_id, address, state = session.pop(_ASKED, (None, "", ""))
    try:
        if asked_id != site_id or not hmac.compare_digest(state.encode(), given.get("state", "").encode()):
            raise InvalidError(_("That answer from WordPress was not awaited here, so nothing was changed."))
        if "password" not in given:
            raise InvalidError(_("The connection was not approved in WordPress, so nothing was changed."))
        return _granted(site, address, given.get("user_login", ""), given["password"], is_exposed=True)
    except (InvalidError, SiteError) as error:
        flash(str(error), "error")
        return redirect(_page_of(site_id), 303)


@blueprint.post("/off")
@manages_console
def withdraw(site_id: int) -> ResponseReturnValue:
    edits.withdraw_edits(load(SiteRecord, site_id).name)
    said = _("Edits are off, and the console has forgotten the credential. Revoke it on the site too.")
    return done(said, _page_of(site_id))


def _granted(
    site: SiteRecord, address: str, user: str, secret: str, *, is_exposed: bool = False
) -> ResponseReturnValue:
    spec = edits.grant_edits(site.name, address, user, secret, is_exposed=is_exposed)
    return done(_("Edits are on, as the site's user %(user)s.", user=spec.api_user), _page_of(site.id))


def _to_wordpress(site: SiteRecord, typed: str) -> ResponseReturnValue:
    address, screen = edits.authorization_page(site.name, typed)
    session[_ASKED] = (site.id, address, state := token_urlsafe(24))
    back = url_for(".authorized", site_id=site.id, state=state, _external=True)
    # Some versions refuse a name that the user already has.
    asked = {"app_name": f"phpClaw Admin {utc_now():%Y-%m-%d %H:%M:%S}", "success_url": back}
    page = f"{screen}{'&' if '?' in screen else '?'}{urlencode(asked)}"
    return ("", {"HX-Redirect": page}) if is_htmx() else redirect(page, 303)


def _can_come_back() -> bool:
    """WordPress sends the password in the address of this console."""
    return request.is_secure or is_loopback(urlsplit(request.host_url).hostname or "")


def _page(site: SiteRecord, address: str, errors: Errors) -> str:
    shown = {"site": site, "spec": spec_of(site), "address": address, "errors": errors}
    return render_template("edits/grant.html", can_come_back=_can_come_back(), **shown)


def _page_of(site_id: int) -> str:
    return url_for("sites.show", site_id=site_id)
