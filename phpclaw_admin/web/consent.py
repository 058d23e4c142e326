"""The page on which a user lets an MCP client in."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, make_response, render_template, request
from flask_babel import gettext as _

from phpclaw_admin.auth.access import open_sites
from phpclaw_admin.auth.credentials import AuthenticationError, admit
from phpclaw_admin.auth.oauth import resources
from phpclaw_admin.caller import APPROVE_CHANGES, EVERY
from phpclaw_admin.core.console import console
from phpclaw_admin.net.addresses import is_loopback
from phpclaw_admin.web.access import current_account, current_caller, needs_chat
from phpclaw_admin.web.headers import let_form_lead_away

if TYPE_CHECKING:
    from phpclaw_admin.auth.oauth.clients import Client

blueprint = Blueprint("consent", __name__)


@blueprint.route("/oauth/authorize", methods=["GET", "POST"])
@needs_chat
def authorize() -> Response:
    from authlib.oauth2 import OAuth2Error
    from authlib.oauth2.rfc6749 import AccessDeniedError

    from phpclaw_admin.auth.oauth.server import Consent, Server

    user, caller, form = current_account(), current_caller(), request.form
    try:
        admit(caller)
    except AuthenticationError as error:
        abort(403, str(error))
    if not resources.is_private_channel():
        return _refusal(resources.NEEDS_HTTPS)
    server = Server(Consent(user))
    try:
        grant = server.get_consent_grant(end_user=user)
    except OAuth2Error as error:
        # Anyone can register an address, so the browser goes there only on a click.
        way_back = server.handle_error_response(None, error).location if error.redirect_uri else None
        return _refusal(error.get_error_description(), way_back)
    if request.method == "POST" and form.get("decision") != "allow":
        return server.create_authorization_response(grant=grant, error=AccessDeniedError())

    named = resources.site_of(resources.own_resource(request.values.get("resource")) or "") or EVERY
    sites = open_sites(caller, named)[1]
    can_change = console().config.mcp_allow_changes and caller.can(APPROVE_CHANGES)
    chosen = [site.id for site in sites if str(site.id) in form.getlist("sites")]
    takes_all = named == EVERY and "all_sites" in form
    if request.method == "POST" and (chosen or takes_all):
        server.consent = Consent(user, None if takes_all else chosen, can_change and "may_change" in form)
        return server.create_authorization_response(grant_user=user, grant=grant)
    return _page(
        grant.client, grant.redirect_uri or "", sites=sites, has_choice=named == EVERY, can_change=can_change
    )


def _page(client: "Client", redirect_uri: str, **offer: object) -> Response:
    host = urlsplit(redirect_uri).hostname or ""
    page = render_template(
        "sign_in/consent.html",
        client=client,
        redirect_uri=redirect_uri,
        host=host,
        is_local=is_loopback(host),
        hides_personal_data=console().config.redact_personal_data,
        **offer,
    )
    return let_form_lead_away(make_response(page))


def _refusal(reason: str, way_back: str | None = None) -> Response:
    label = way_back and _("Tell the app at %(host)s", host=urlsplit(way_back).hostname)
    page = render_template("sign_in/not_connected.html", reason=reason, way_back=way_back, label=label)
    return make_response(page, 400)
