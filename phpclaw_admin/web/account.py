"""One's own password and API tokens."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.models import User
from phpclaw_admin.store.tokens import issue_token, list_tokens, revoke_token
from phpclaw_admin.store.users import password_matches, set_password
from phpclaw_admin.web.access import current_account, needs_chat, signed_in
from phpclaw_admin.web.forms import Errors, done, errors_of, new_password
from phpclaw_admin.web.sessions import start_session
from phpclaw_admin.web.throttle import throttled

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
@signed_in
def show() -> str:
    return _page()


@blueprint.post("/password")
@signed_in
def change_password() -> ResponseReturnValue:
    user, current = current_account(), request.form.get("current_password", "")
    try:
        if not throttled(user.username, lambda: password_matches(user, current)):
            raise InvalidError(_("That is not your current password."), "current_password")
        set_password(user, new_password())
    except InvalidError as error:
        return _page(errors_of(error))
    start_session(user)
    return done(_("Your password is changed, and your other sessions have ended."), url_for(".show"))


@blueprint.post("/tokens")
@needs_chat
def create_token() -> str:
    return create_token_for(current_account())


@blueprint.post("/tokens/<int:token_id>/revoke")
@signed_in
def revoke(token_id: int) -> str:
    return revoke_token_of(current_account(), token_id)


def create_token_for(user: User) -> str:
    """The reply is the only place where the token is ever shown."""
    token = issue_token(user, request.form.get("token_name", ""))
    return render_template("users/tokens.html", user=user, tokens=list_tokens(user), new_token=token)


def revoke_token_of(user: User, token_id: int) -> str:
    revoke_token(next((token for token in list_tokens(user) if token.id == token_id), None) or abort(404))
    return render_template("users/tokens.html", user=user, tokens=list_tokens(user))


def _page(errors: Errors | None = None) -> str:
    user = current_account()
    return render_template("users/account.html", user=user, tokens=list_tokens(user), errors=errors or {})
