"""Signing in and out, and making the first administrator."""

import hmac
import logging
import re

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user

from phpclaw_admin.auth.lockout import PAUSE_SECONDS, ThrottledError, throttled
from phpclaw_admin.caller import EVERY
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.users import any_users, create_user, sign_in
from phpclaw_admin.store.vault import vault
from phpclaw_admin.web.errors import local_page
from phpclaw_admin.web.forms import errors_of, new_password
from phpclaw_admin.web.sessions import end_session, start_session

blueprint = Blueprint("sign_in", __name__)
logger = logging.getLogger(__name__)


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if not any_users():
        return redirect(url_for(".setup"))
    if request.method != "POST":
        return (
            redirect(_next_page()) if current_user.is_authenticated else render_template("sign_in/login.html")
        )
    username, password = request.form.get("username", ""), request.form.get("password", "")
    try:
        user = throttled(username, lambda: sign_in(username, password))
    except ThrottledError as error:
        return (
            render_template("sign_in/login.html", error=str(error)),
            429,
            {"Retry-After": str(PAUSE_SECONDS)},
        )
    if user is None:
        return render_template("sign_in/login.html", error=_("The username or password is wrong."))
    start_session(user)
    return redirect(_next_page())


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    end_session()
    flash(_("You are signed out."), "info")
    return redirect(url_for(".login"))


@blueprint.route("/setup", methods=["GET", "POST"])
def setup() -> ResponseReturnValue:
    """Whoever finds a new console first must not be able to take it, so this needs a code from its log."""
    if any_users():
        if request.method == "POST":
            abort(403, _("This console has its first administrator already. Sign in."))
        return redirect(url_for(".login"))
    if request.method != "POST":
        logger.warning("There are no users yet. The setup code is %s", setup_code())
        return render_template("sign_in/setup.html", errors={})
    try:
        typed = re.sub(r"[^0-9a-z]", "", request.form.get("code", "").lower())
        if not hmac.compare_digest(typed, setup_code().replace("-", "")):
            raise InvalidError(_("That is not the setup code."), "code")
        user = create_user(request.form.get("username", ""), new_password(), "administrator", [EVERY])
    except InvalidError as error:
        return render_template("sign_in/setup.html", errors=errors_of(error))
    start_session(user)
    return redirect(_next_page())


def setup_code() -> str:
    """Derived from the console's key, so all workers agree on it. It is useless once there is a user."""
    return hmac.digest(vault().session_key(), b"setup", "sha256")[:10].hex("-", 2)


def _next_page() -> str:
    return local_page(request.values.get("next", ""))
