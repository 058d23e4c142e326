import json

import click

from phpclaw_admin.caller import EVERY
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.chat.memory import MAX_TTL, Memory, memory_for
from phpclaw_admin.cli.context import acting_as, in_console, user_option
from phpclaw_admin.cli.inputs import read_stdin
from phpclaw_admin.cli.output import note, say_table

_site_option = click.option("--site", metavar="NAME", help="The site. Not needed with one site or a default.")


@click.group()
def memory() -> None:
    """Keep notes for the model.

    Notes belong to one user on one site. A question recalls up to three that share its words.
    """


@memory.command("set")
@click.argument("key")
@click.argument("value")
@click.option("--ttl", type=click.IntRange(1, MAX_TTL), metavar="SECONDS", help="Forget it after this long.")
@_site_option
@user_option
@in_console
def set_(key: str, value: str, ttl: int | None, site: str | None, user: str | None) -> None:
    """Remember VALUE under KEY. With VALUE -, it is read from stdin."""
    scope, notes = _open(user, site)
    if not scope.stores_messages:
        raise click.ClickException("Store Messages is off, so nothing can be remembered.")
    if not (text := (read_stdin() if value == "-" else value).strip()):
        raise click.ClickException("The value is empty.")
    notes.set(key.strip(), text, ttl=ttl)
    note(f"Remembered {key.strip()} for {scope.caller.name} on {scope.site}.")


@memory.command("list")
@_site_option
@user_option
@in_console
def list_(site: str | None, user: str | None) -> None:
    """List the notes."""
    rows = (
        (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for key, value in _open(user, site)[1].all().items()
    )
    say_table(rows, ("KEY", "VALUE"))


@memory.command()
@click.argument("key")
@_site_option
@user_option
@in_console
def forget(key: str, site: str | None, user: str | None) -> None:
    """Forget the note under KEY."""
    notes, key = _open(user, site)[1], key.strip()
    if not notes.has(key):
        raise click.ClickException(f"There is no note {key!r}.")
    notes.forget(key)
    note(f"Forgot {key}.")


def _open(user: str | None, site: str | None) -> tuple[Scope, Memory]:
    scope = open_scope(acting_as(user), "cli", site)
    if scope.site == EVERY:
        raise click.UsageError("A note belongs to one site.")
    return scope, memory_for(scope.caller, scope.site, scope.dispatcher().fire)
