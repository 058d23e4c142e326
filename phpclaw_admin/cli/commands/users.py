import click

from phpclaw_admin.caller import EVERY
from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import read_secret, require_yes, someone_is_there, yes_option
from phpclaw_admin.cli.output import note, say_table
from phpclaw_admin.operations.users import remove_user
from phpclaw_admin.store import users
from phpclaw_admin.store.models import User
from phpclaw_admin.store.roles import get_role
from phpclaw_admin.store.second_factors import remove_second_factor
from phpclaw_admin.store.sites import get_site

_ROLE_HELP = "administrator, manager, editor, contributor, subscriber, or a role of your own."
_sites_option = click.option(
    "--site", "sites", metavar="NAME", multiple=True, help="A site to grant. Repeat for more."
)
_all_sites_option = click.option(
    "--all-sites", is_flag=True, help="Grant every site, also those added later."
)
_password_option = click.option("--password-stdin", is_flag=True, help="Read the password from stdin.")
# `--site a b` leaves `b` over.
_SEVERAL_SITES = {"allow_extra_args": True}


@click.group()
def user() -> None:
    """Manage who can sign in."""


@user.command(context_settings=_SEVERAL_SITES)
@click.argument("name")
@click.option("--role", required=True, metavar="ROLE", help=_ROLE_HELP)
@_sites_option
@_all_sites_option
@_password_option
@in_console
def add(name: str, role: str, sites: tuple[str, ...], all_sites: bool, password_stdin: bool) -> None:
    """Add a user, with a role and either some sites or all."""
    granted = _granted(sites, all_sites)
    if not granted:
        raise click.UsageError("Give --site or --all-sites.")
    # Mistakes are named before the password is typed twice.
    get_role(role)
    if users.find_user(name):
        raise click.ClickException(f"There is already a user {name}.")
    note(f"Added {_described(users.create_user(name, _new_password(password_stdin), role, granted))}.")


@user.command("list")
@in_console
def list_() -> None:
    """List the users."""
    rows = [
        (
            one.username,
            one.role.name,
            _sites_of(one),
            "disabled" if one.disabled else "active",
            one.last_login_at,
            "on" if one.has_second_factor else "due" if one.lacks_second_factor else "off",
        )
        for one in users.list_users()
    ]
    say_table(rows, ("NAME", "ROLE", "SITES", "STATE", "LAST SIGN-IN", "SECOND FACTOR"))


@user.command(context_settings=_SEVERAL_SITES)
@click.argument("name")
@click.option("--role", metavar="ROLE", help=_ROLE_HELP)
@_sites_option
@_all_sites_option
@in_console
def edit(name: str, role: str | None, sites: tuple[str, ...], all_sites: bool) -> None:
    """Change a user's role, or replace their sites."""
    found, granted = users.get_user(name), _granted(sites, all_sites)
    if not role and not granted:
        raise click.UsageError("Give --role, --site or --all-sites.")
    users.set_access(found, role or found.role.name, granted or users.caller_for(found).sites)
    note(f"Changed {_described(found)}.")


@user.command()
@click.argument("name")
@_password_option
@in_console
def passwd(name: str, password_stdin: bool) -> None:
    """Set a user's password, end their sessions and revoke their tokens."""
    found = users.get_user(name)
    revoked = users.set_password(found, _new_password(password_stdin), revoke_tokens=True)
    note(f"Changed the password of {found.username}. Tokens revoked: {revoked}.")


@user.command("reset-second-factor")
@click.argument("name")
@in_console
def reset_second_factor(name: str) -> None:
    """Remove a user's second factor and recovery codes, and end their sessions.

    If their role requires a second factor, they set up a new one when they next sign in.
    """
    found = users.get_user(name)
    if not found.has_second_factor:
        note(f"{found.username} has no second factor, so nothing was changed.")
        return
    remove_second_factor(found)
    now = (
        "set up a new one when they next sign in"
        if found.lacks_second_factor
        else "sign in by password alone"
    )
    note(f"Removed the second factor of {found.username}. They {now}.")


@user.command()
@click.argument("name")
@in_console
def disable(name: str) -> None:
    """Refuse a user's password, sessions and tokens."""
    users.set_disabled(found := users.get_user(name), True)
    note(f"Disabled {found.username}.")


@user.command()
@click.argument("name")
@in_console
def enable(name: str) -> None:
    """Let a disabled user back in."""
    users.set_disabled(found := users.get_user(name), False)
    note(f"Enabled {found.username}.")


@user.command()
@click.argument("name")
@yes_option
@in_console
def remove(name: str, yes: bool) -> None:
    """Delete a user, with their tokens and memory.

    Their conversations, usage and audit rows stay, marked as removed. The last administrator cannot be
    deleted.
    """
    found = users.get_user(name)
    require_yes(f"Delete {found.username}, with their tokens and memory? Their history stays.", yes)
    remove_user(found)
    note(f"Removed {found.username}. Their conversations, usage and audit rows stay.")


def _granted(sites: tuple[str, ...], all_sites: bool) -> list[str]:
    left_over = click.get_current_context().args
    if left_over and not sites:
        raise click.UsageError(f"Got an unexpected argument ({left_over[0]}).")
    if sites and all_sites:
        raise click.UsageError("Give --site or --all-sites, not both.")
    names = " ".join((*sites, *left_over)).replace(",", " ").split()
    return [EVERY] if all_sites or EVERY in names else [get_site(name).name for name in names]


def _new_password(from_stdin: bool) -> str:
    if from_stdin:
        return read_secret("Password")
    if not someone_is_there():
        raise click.UsageError("There is no terminal to ask for the password: use --password-stdin.")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _sites_of(one: User) -> str:
    return "all sites" if one.all_sites else ", ".join(site.name for site in one.sites) or "no site"


def _described(one: User) -> str:
    return f"{one.username}: {one.role.name} on {_sites_of(one)}"
