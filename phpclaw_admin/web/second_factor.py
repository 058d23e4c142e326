"""Setting up a second factor, from Your account or, where a role requires one, while signing in."""

import time

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from markupsafe import Markup

from phpclaw_admin.auth.second_factor import NewSecret, new_key, renew_recovery_codes, spend_code
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.models import User
from phpclaw_admin.store.second_factors import recovery_codes_left, remove_second_factor
from phpclaw_admin.store.users import note_sign_in, revoke_tokens_of
from phpclaw_admin.store.vault import vault
from phpclaw_admin.web.access import current_account, signed_in
from phpclaw_admin.web.account import check_own_password
from phpclaw_admin.web.forms import Errors, done, errors_of
from phpclaw_admin.web.sessions import half_signed_in, start_session
from phpclaw_admin.web.sign_in import next_page, sign_in_again

blueprint = Blueprint("second_factor", __name__)

#: For this long, a reload or a lost reply does not lose new recovery codes.
_CODES_SHOWN_SECONDS = 600


@blueprint.route("/login/second-factor", methods=["GET", "POST"])
def required() -> ResponseReturnValue:
    user = half_signed_in()
    if user is None or user.has_second_factor:
        return sign_in_again()
    secret, errors = _secret_in_session(), {}
    if request.method == "POST":
        try:
            codes = secret.switch_on(user, secret.step_of(request.form.get("new_code", "")))
        except InvalidError as error:
            errors = errors_of(error)
        else:
            note_sign_in(user)
            start_session(user)
            return _show_codes(codes, next_page())
    return _set_up_page("sign_in/second_factor.html", user, secret, errors)


@blueprint.route("/account/second-factor/new", methods=["GET", "POST"])
@signed_in
def set_up() -> ResponseReturnValue:
    """Also moves it to another app."""
    user, secret, errors = current_account(), _secret_in_session(), {}
    if request.method == "POST":
        try:
            # First, so that a slip here does not spend a recovery code.
            step = secret.step_of(request.form.get("new_code", ""))
            _prove_identity(user)
            codes = secret.switch_on(user, step)
        except InvalidError as error:
            errors = errors_of(error)
        else:
            if "revoke_tokens" in request.form:
                revoke_tokens_of(user)
            start_session(user)
            return _show_codes(codes)
    return _set_up_page("users/second_factor_new.html", user, secret, errors)


@blueprint.route("/account/second-factor", methods=["GET", "POST"])
@signed_in
def manage() -> ResponseReturnValue:
    user, errors = current_account(), {}
    if not user.has_second_factor:
        return redirect(url_for(".set_up"), 303)
    if request.method == "POST":
        try:
            return _switch_off(user) if request.form.get("change") == "off" else _renew_codes(user)
        except InvalidError as error:
            errors = errors_of(error)
    left = recovery_codes_left(user)
    return render_template("users/second_factor.html", user=user, codes_left=left, errors=errors)


@blueprint.route("/account/second-factor/codes", methods=["GET", "POST"])
@signed_in
def recovery_codes() -> ResponseReturnValue:
    sealed = session.get("recovery_codes")
    made_at, codes = vault().unseal(sealed) if sealed else (0, [])
    if request.method != "POST" and time.time() - made_at < _CODES_SHOWN_SECONDS:
        return render_template("users/recovery_codes.html", codes=codes)
    session.pop("recovery_codes", None)
    return redirect(next_page() if "next" in request.args else url_for("account.show"), 303)


def _switch_off(user: User) -> ResponseReturnValue:
    if user.role.needs_second_factor:
        raise InvalidError(_("Your role requires a second factor, so it stays on."))
    _prove_identity(user)
    remove_second_factor(user)
    start_session(user)
    return done(_("Your second factor is off."), url_for("account.show"))


def _renew_codes(user: User) -> ResponseReturnValue:
    _prove_identity(user)
    return _show_codes(renew_recovery_codes(user))


def _prove_identity(user: User) -> None:
    """An open session is not enough to change what guards the account."""
    check_own_password(user)
    if user.has_second_factor:
        spend_code(user, request.form.get("code", ""))


def _secret_in_session() -> NewSecret:
    """It outlives a reload, as it may be in the app already. A cookie can be read, so it is sealed."""
    if "new_secret" not in session:
        session["new_secret"] = vault().seal(new_key())
    return NewSecret(vault().unseal(session["new_secret"]))


def _set_up_page(template: str, user: User, secret: NewSecret, errors: Errors) -> str:
    import segno

    address = secret.address(user, request.host)
    picture = segno.make_qr(address).svg_inline(light="#fff", omitsize=True, svgclass=None, lineclass=None)
    return render_template(template, user=user, key=secret.key, qr_code=Markup(picture), errors=errors)


def _show_codes(codes: list[str], onwards: str | None = None) -> ResponseReturnValue:
    session["recovery_codes"] = vault().seal([time.time(), codes])
    return redirect(url_for(".recovery_codes", next=onwards), 303)
