"""Signing in and out, and making the first administrator."""

import hmac
import logging
import re

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user

from phpclaw_admin.auth.lockout import PAUSE_SECONDS, ThrottledError, throttled
from phpclaw_admin.auth.second_factor import is_recovery_code, spend_code
from phpclaw_admin.caller import EVERY
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.second_factors import recovery_codes_left
from phpclaw_admin.store.users import any_users, create_user, note_sign_in, sign_in
from phpclaw_admin.store.vault import vault
from phpclaw_admin.web.errors import local_page
from phpclaw_admin.web.forms import errors_of, new_password
from phpclaw_admin.web.sessions import await_second_factor, end_session, half_signed_in, start_session

blueprint = Blueprint("sign_in", __name__)
logger = logging.getLogger(__name__)


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if not any_users():
        return redirect(url_for(".setup"))
    if request.method != "POST":
        return (
            redirect(next_page()) if current_user.is_authenticated else render_template("sign_in/login.html")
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
    if user.has_second_factor or user.lacks_second_factor:
        await_second_factor(user)
        step = ".code" if user.has_second_factor else "second_factor.required"
        return redirect(url_for(step, next=request.values.get("next")))
    note_sign_in(user)
    start_session(user)
    return redirect(next_page())


@blueprint.route("/login/code", methods=["GET", "POST"])
def code() -> ResponseReturnValue:
    user, typed = half_signed_in(), request.form.get("code", "")
    if user is None or not user.has_second_factor:
        return sign_in_again()
    if request.method != "POST":
        return render_template("sign_in/code.html", user=user)
    try:
        spend_code(user, typed)
    except InvalidError as error:
        page = render_template("sign_in/code.html", user=user, error=str(error))
        return (page, 429, {"Retry-After": str(PAUSE_SECONDS)}) if isinstance(error, ThrottledError) else page
    note_sign_in(user)
    start_session(user)
    if is_recovery_code(typed):
        message = _(
            "Recovery codes left: %(count)d. Make new ones under Your account.",
            count=recovery_codes_left(user),
        )
        flash(message, "warning")
    return redirect(next_page())


def sign_in_again() -> ResponseReturnValue:
    """From a second step that is not due. Someone who has signed in since is passed on from there."""
    if request.method == "POST" and not current_user.is_authenticated:
        flash(_("That took too long, or your account has changed. Sign in again."), "warning")
    return redirect(url_for("sign_in.login", next=request.values.get("next")), 303)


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
    return redirect(next_page())


def setup_code() -> str:
    """Derived from the console's key, so all workers agree on it. It is useless once there is a user."""
    return hmac.digest(vault().session_key(), b"setup", "sha256")[:10].hex("-", 2)


def next_page() -> str:
    return local_page(request.values.get("next", ""))
