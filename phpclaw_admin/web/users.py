"""Managing the console's users."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.caller import EVERY
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.users import remove_user
from phpclaw_admin.store import users
from phpclaw_admin.store.models import User
from phpclaw_admin.store.roles import list_roles
from phpclaw_admin.store.second_factors import remove_second_factor
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.web.access import current_account, manages_console
from phpclaw_admin.web.account import apps_of, create_token_for, disconnect_app_of, revoke_token_of, tokens_of
from phpclaw_admin.web.forms import Errors, done, errors_of, load, new_password
from phpclaw_admin.web.sessions import end_session, start_session
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale, typed_values

blueprint = Blueprint("users", __name__, url_prefix="/users")

_FIRST_ACCESS: Values = {"role": "editor", "all_sites": "", "sites": []}


@blueprint.get("")
@manages_console
def index() -> str:
    return render_template("users/index.html", users=users.list_users())


@blueprint.route("/new", methods=["GET", "POST"])
@manages_console
def create() -> ResponseReturnValue:
    errors: Errors = {}
    if request.method == "POST":
        try:
            user = users.create_user(request.form.get("username", ""), new_password(), *_typed_access())
            return done(_("%(name)s can now sign in.", name=user.username), url_for(".index"))
        except InvalidError as error:
            errors = errors_of(error)
    shown = typed_values(_FIRST_ACCESS) if errors else _FIRST_ACCESS
    return render_template("users/new.html", shown=shown, errors=errors, **_choices())


@blueprint.get("/<int:user_id>")
@manages_console
def show(user_id: int) -> str:
    return _page(load(User, user_id))


@blueprint.post("/<int:user_id>/access")
@manages_console
def change_access(user_id: int) -> ResponseReturnValue:
    user = load(User, user_id)
    try:
        refuse_if_stale(_access_of(user))
        users.set_access(user, *_typed_access())
    except StaleFormError as stale:
        return _page(user, stale.merged, access_errors=stale.errors)
    except InvalidError as error:
        return _page(user, typed_values(_FIRST_ACCESS), access_errors=errors_of(error))
    may_return = users.caller_for(current_account()).manages_console
    return done(
        _("Access is saved."), url_for(".show", user_id=user.id) if may_return else url_for("account.show")
    )


@blueprint.post("/<int:user_id>/password")
@manages_console
def reset_password(user_id: int) -> ResponseReturnValue:
    user = load(User, user_id)
    try:
        users.set_password(user, new_password(), revoke_tokens=True)
    except InvalidError as error:
        return _page(user, password_errors=errors_of(error))
    if user is current_account():
        start_session(user)
    return done(_("The password is reset, and any tokens are revoked."), url_for(".show", user_id=user.id))


@blueprint.post("/<int:user_id>/<any(disable, enable):change>")
@manages_console
def switch(user_id: int, change: str) -> ResponseReturnValue:
    user = load(User, user_id)
    users.set_disabled(user, change == "disable")
    message = _("The user is disabled.") if user.disabled else _("The user can sign in again.")
    return done(message, url_for(".show", user_id=user.id))


@blueprint.post("/<int:user_id>/delete")
@manages_console
def delete(user_id: int) -> ResponseReturnValue:
    user = load(User, user_id)
    is_own, message = user is current_account(), _("%(name)s is deleted.", name=user.username)
    remove_user(user)
    if is_own:
        end_session()
    return done(message, url_for("sign_in.login" if is_own else ".index"))


@blueprint.post("/<int:user_id>/tokens")
@manages_console
def create_token(user_id: int) -> str:
    return create_token_for(load(User, user_id))


@blueprint.post("/<int:user_id>/tokens/<int:token_id>/revoke")
@manages_console
def revoke(user_id: int, token_id: int) -> str:
    return revoke_token_of(load(User, user_id), token_id)


@blueprint.post("/<int:user_id>/apps/<int:grant_id>/disconnect")
@manages_console
def disconnect(user_id: int, grant_id: int) -> str:
    return disconnect_app_of(load(User, user_id), grant_id)


@blueprint.post("/<int:user_id>/second-factor/reset")
@manages_console
def reset_second_factor(user_id: int) -> ResponseReturnValue:
    user = load(User, user_id)
    if user is current_account():
        raise InvalidError(_("Change your own second factor under Your account."))
    if user.has_second_factor:
        remove_second_factor(user)
    return done(_("The second factor is reset."), url_for(".show", user_id=user.id))


def _typed_access() -> tuple[str, list[str]]:
    form = request.form
    return form.get("role", ""), [EVERY] if form.get("all_sites") else form.getlist("sites")


def _choices() -> dict[str, object]:
    return {"roles": [(role.name, role.name.capitalize()) for role in list_roles()], "sites": list_sites()}


def _access_of(user: User) -> Values:
    sites = sorted(site.name for site in user.sites)
    return {"role": user.role.name, "all_sites": "1" if user.all_sites else "", "sites": sites}


def _page(
    user: User,
    shown: Values | None = None,
    access_errors: Errors | None = None,
    password_errors: Errors | None = None,
) -> str:
    saved = _access_of(user)
    return render_template(
        "users/show.html",
        saved=saved,
        shown=shown or saved,
        access_errors=access_errors or {},
        password_errors=password_errors or {},
        apps=apps_of(user),
        **tokens_of(user),
        **_choices(),
    )
