import click

from phpclaw_admin.cli.context import open_console, site_option, user_option
from phpclaw_admin.cli.dialogue import Dialogue, continue_option, conv_id_option
from phpclaw_admin.cli.environment import program
from phpclaw_admin.cli.inputs import someone_is_there


@click.command()
@site_option
@conv_id_option
@continue_option
@user_option
def chat(site: str | None, conv_id: str | None, resume: bool, user: str | None) -> None:
    """Hold a conversation in the terminal. Type /help for its commands."""
    if not someone_is_there():
        raise click.ClickException(f"chat needs a terminal. In a script or a pipe, use: {program()} send -")
    from phpclaw_admin.cli.session import Session

    open_console()
    Session(Dialogue.open(user, site, conv_id, resume)).run()
