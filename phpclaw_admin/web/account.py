"""One's own password, API tokens and connected apps."""

import hmac
import secrets
from datetime import timedelta
from urllib.parse import urlsplit

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user

from phpclaw_admin.auth.connected_apps import within_consent
from phpclaw_admin.auth.lockout import throttled
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.grants import list_grants, revoke_grant
from phpclaw_admin.store.models import User
from phpclaw_admin.store.second_factors import recovery_codes_left
from phpclaw_admin.store.tokens import find_token, issue_token, list_tokens, revoke_token, token_from
from phpclaw_admin.store.users import password_matches, set_password
from phpclaw_admin.store.vault import vault
from phpclaw_admin.web.access import current_account, needs_chat, signed_in
from phpclaw_admin.web.forms import Errors, done, errors_of, new_password
from phpclaw_admin.web.sessions import LIFETIME, start_session

blueprint = Blueprint("account", __name__, url_prefix="/account")

#: For this long, a form that is sent again is answered with the token that it made.
_REPEATS = timedelta(minutes=1)


@blueprint.get("")
@signed_in
def show() -> str:
    return _page()


@blueprint.post("/password")
@signed_in
def change_password() -> ResponseReturnValue:
    user = current_account()
    try:
        check_own_password(user)
        revoked = set_password(user, new_password(), revoke_tokens="revoke_tokens" in request.form)
    except InvalidError as error:
        return _page(errors_of(error))
    start_session(user)
    if revoked:
        message = _("Your password is changed, your other sessions have ended and your tokens are revoked.")
    else:
        message = _("Your password is changed, and your other sessions have ended.")
    return done(message, url_for(".show"))


@blueprint.post("/tokens")
@needs_chat
def create_token() -> str:
    return create_token_for(current_account())


@blueprint.post("/tokens/<int:token_id>/revoke")
@signed_in
def revoke(token_id: int) -> str:
    return revoke_token_of(current_account(), token_id)


@blueprint.post("/apps/<int:grant_id>/disconnect")
@signed_in
def disconnect(grant_id: int) -> str:
    return disconnect_app_of(current_account(), grant_id)


def check_own_password(user: User) -> None:
    typed = request.form.get("current_password", "")
    if not throttled(user.username, lambda: password_matches(user, typed)):
        raise InvalidError(_("That is not your current password."), "current_password")


def create_token_for(user: User) -> str:
    """The reply is the only place where the token is ever shown.

    The token follows from the form's random key, so a form that is sent twice makes one.
    """
    key = request.form.get("form_key") or secrets.token_hex()
    origin, state = f"token-form:{current_user.ticket}:{user.id}:{key}", console().state
    token = token_from(hmac.digest(vault().session_key(), origin.encode(), "sha256"))
    if not state.get(origin):
        # What is not a number counts as 0, which is refused.
        days = request.form.get("token_days", 0, int) if request.form.get("token_days") else None
        issue_token(user, request.form.get("token_name", ""), token, days)
        state.set(origin, "used", int(LIFETIME.total_seconds()))
    made = find_token(token)
    if made is None or utc_now() - made.created_at > _REPEATS:
        return render_template("users/tokens.html", **tokens_of(user), form_was_used=True)
    return render_template("users/tokens.html", **tokens_of(user), new_token=token)


def revoke_token_of(user: User, token_id: int) -> str:
    """A token that has gone already is no fault: the list shows it."""
    for token in list_tokens(user):
        if token.id == token_id:
            revoke_token(token)
    return render_template("users/tokens.html", **tokens_of(user))


def tokens_of(user: User) -> dict[str, object]:
    """What users/tokens.html needs."""
    return {"user": user, "tokens": list_tokens(user), "form_key": secrets.token_hex()}


def disconnect_app_of(user: User, grant_id: int) -> str:
    for grant in list_grants(user):
        if grant.id == grant_id:
            revoke_grant(grant)
    return render_template("users/apps.html", user=user, apps=apps_of(user))


def apps_of(user: User) -> list[tuple[object, ...]]:
    """For users/apps.html: each grant, the host that its code went to, and the sites that it reaches now."""
    return [
        (grant, urlsplit(grant.redirect_uri).hostname, sorted(within_consent(grant).sites))
        for grant in list_grants(user)
    ]


def _page(errors: Errors | None = None) -> str:
    user = current_account()
    return render_template(
        "users/account.html",
        **tokens_of(user),
        apps=apps_of(user),
        codes_left=recovery_codes_left(user),
        errors=errors or {},
    )
