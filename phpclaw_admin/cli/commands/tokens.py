import click

from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import read_secret
from phpclaw_admin.cli.output import note, say, say_table
from phpclaw_admin.store import tokens
from phpclaw_admin.store.users import get_user


@click.group()
def token() -> None:
    """Manage tokens for the API and MCP."""


@token.command()
@click.argument("user")
@click.option("--name", default="", help="What it is for.")
@click.option(
    "--days",
    type=click.IntRange(1, tokens.LONGEST_DAYS),
    help="Expire after so many days. Without it, never.",
)
@in_console
def create(user: str, name: str, days: int | None) -> None:
    """Print a new token that acts as USER. It is not shown again."""
    say(tokens.issue_token(get_user(user), name, days=days))


@token.command("list")
@click.argument("user", required=False)
@in_console
def list_(user: str | None) -> None:
    """List the tokens, or those of USER."""
    rows = [
        (
            one.id,
            one.user.username,
            one.name or None,
            f"…{one.last_characters}",
            one.created_at,
            one.last_used_at,
            "expired" if one.has_expired else one.expires_at,
        )
        for one in tokens.list_tokens(get_user(user) if user else None)
    ]
    say_table(rows, ("ID", "USER", "NAME", "TOKEN", "CREATED", "LAST USED", "EXPIRES"))


@token.command()
@click.argument("which", metavar="TOKEN")
@in_console
def revoke(which: str) -> None:
    """Revoke a token. TOKEN is its id in the list, the token itself, or - to read it from stdin."""
    which = (read_secret("Token") if which == "-" else which).strip()
    found = tokens.find_token(which) or next(
        (one for one in tokens.list_tokens() if str(one.id) == which), None
    )
    if found is None:
        raise click.ClickException(
            "There is no such token. Give an id from `token list`, or the whole token."
        )
    tokens.revoke_token(found)
    note(f"Revoked token {found.id} of {found.user.username}.")
