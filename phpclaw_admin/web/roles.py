"""Editing roles."""

from collections import Counter

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin import caller
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.table import N_
from phpclaw_admin.store.models import Role
from phpclaw_admin.store.roles import delete_role, list_roles, require_second_factor_of_all, save_role
from phpclaw_admin.store.users import caller_for, list_users
from phpclaw_admin.web.access import current_account, manages_console
from phpclaw_admin.web.forms import Errors, done, errors_of, load
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale, typed_values

blueprint = Blueprint("roles", __name__, url_prefix="/users/roles")

_CAPABILITIES = {
    caller.USE_CHAT: (N_("Chat"), N_("Ask questions and run tools, here and through the API.")),
    caller.READ_UNPUBLISHED: (N_("Unpublished content"), N_("See drafts, and private and pending content.")),
    caller.READ_PERSONAL_DATA: (N_("Personal data"), N_("See and search emails, addresses and the like.")),
    caller.APPROVE_CHANGES: (N_("Approve changes"), N_("Say yes to a change of the workspace or a site.")),
    caller.MANAGE_ALL_CONVERSATIONS: (N_("All conversations"), N_("See everyone's conversations and usage.")),
    caller.USE_ADMIN_CHAT: (N_("Administer"), N_("Change settings. With all sites: manage users and sites.")),
}
_GROUPS = {
    "content": N_("Posts, articles, comments, media and categories."),
    "nav": N_("Menus."),
    "shop": N_("Orders, products, customers and sales."),
    "admin": N_("Users, plugins, options and site health."),
    "system": N_("SQL, logs, files and commands."),
    "builder": N_("Packaging plugins and extensions."),
    "edit": N_("Editing a site that has a grant. It also needs Approve changes and Unpublished content."),
}


@blueprint.get("")
@manages_console
def index() -> str:
    members = Counter(user.role_id for user in list_users())
    return render_template(
        "users/roles.html", roles=list_roles(), members=members, capabilities=_CAPABILITIES
    )


@blueprint.route("/new", methods=["GET", "POST"])
@manages_console
def create() -> ResponseReturnValue:
    return _edit(None)


@blueprint.route("/<int:role_id>", methods=["GET", "POST"])
@manages_console
def edit(role_id: int) -> ResponseReturnValue:
    return _edit(load(Role, role_id))


@blueprint.post("/<int:role_id>/delete")
@manages_console
def delete(role_id: int) -> ResponseReturnValue:
    role = load(Role, role_id)
    # A deleted role's id may be given to the next one.
    if request.args.get("name", role.name) != role.name:
        raise InvalidError(_("Nothing was deleted, because this role was changed. Reload the page."))
    delete_role(role)
    return done(_("The role is deleted."), url_for(".index"))


@blueprint.post("/second-factor")
@manages_console
def require_second_factor() -> ResponseReturnValue:
    require_second_factor_of_all()
    return done(_("Every role now requires a second factor."), url_for(".index"))


def _edit(role: Role | None) -> ResponseReturnValue:
    saved, form = _values_of(role), request.form
    if request.method != "POST":
        return _page(role, saved, {})
    groups = [caller.EVERY] if form.get("all_groups") else form.getlist("tool_groups")
    try:
        refuse_if_stale(saved)
        capabilities, is_needed = set(form.getlist("capabilities")), bool(form.get("second_factor"))
        save_role(role, form.get("name", ""), capabilities, set(groups), _groups(role), is_needed)
    except StaleFormError as stale:
        return _page(role, stale.merged, stale.errors)
    except InvalidError as error:
        return _page(role, typed_values(saved), errors_of(error))
    may_return = caller_for(current_account()).manages_console
    return done(_("The role is saved."), url_for(".index" if may_return else "account.show"))


def _values_of(role: Role | None) -> Values:
    if role is None:
        is_usual = all(other.needs_second_factor for other in list_roles())
        role = Role(name="", capabilities=[caller.USE_CHAT], tool_groups=[], needs_second_factor=is_usual)
    return {
        "name": role.name,
        "capabilities": sorted(role.capabilities),
        "second_factor": "1" if role.needs_second_factor else "",
        "all_groups": "1" if caller.EVERY in role.tool_groups else "",
        "tool_groups": sorted(set(role.tool_groups) - {caller.EVERY}),
    }


def _groups(role: Role | None) -> dict[str, str | None]:
    """Ours with their descriptions, then those of extensions, even one that is not loaded just now."""
    tools = console().registry.tools
    others = {group for tool in tools for kind in ("wordpress", "joomla") for group in tool.groups_on(kind)}
    others.update(role.tool_groups if role else ())
    return _GROUPS | dict.fromkeys(sorted(others - {caller.EVERY, *_GROUPS}))


def _page(role: Role | None, shown: Values, errors: Errors) -> str:
    return render_template(
        "users/role.html",
        role=role,
        saved=_values_of(role),
        shown=shown,
        errors=errors,
        capabilities=_CAPABILITIES,
        groups=_groups(role),
    )
