"""What most commands begin with: the console, who is asking, and about which site."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import click

from phpclaw_admin.auth.access import open_sites
from phpclaw_admin.caller import CONSOLE, Caller
from phpclaw_admin.core.console import create_core_app

P = ParamSpec("P")

site_option = click.option(
    "--site", metavar="NAME", help="The site, or '*' for all. Not needed with one site or a default."
)
user_option = click.option("--user", metavar="NAME", help="Act as this user, with their role and sites.")


def open_console() -> None:
    """Until the command ends. An empty store is created on the way."""
    click.get_current_context().with_resource(create_core_app().app_context())


def in_console(command: Callable[P, None]) -> Callable[P, None]:
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        open_console()
        command(*args, **kwargs)

    return run


def acting_as(username: str | None) -> Caller:
    if username is None:
        return CONSOLE
    from phpclaw_admin.store.users import caller_for, get_user

    user = get_user(username)
    if user.disabled:
        raise click.ClickException(f"The user {user.username} is disabled.")
    return caller_for(user)


def choose_site(caller: Caller, name: str | None) -> str:
    return open_sites(caller, name)[0]
