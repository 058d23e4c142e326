"""Asking: once, or in a conversation."""

from typing import Any

import click

from phpclaw_admin.agent.events import Failed, Finished
from phpclaw_admin.cli.context import in_console, open_console, site_option, user_option
from phpclaw_admin.cli.dialogue import Dialogue, continue_option, conv_id_option
from phpclaw_admin.cli.environment import program
from phpclaw_admin.cli.failures import INTERRUPTED
from phpclaw_admin.cli.inputs import read_stdin, someone_is_there
from phpclaw_admin.cli.output import say, say_json
from phpclaw_admin.cli.screen import Screen


@click.command()
@click.argument("message")
@site_option
@click.option("--provider", metavar="SLUG", default="", help="Use this provider, this once.")
@click.option("--model", metavar="NAME", default="", help="Use this model, this once.")
@click.option("--stream", is_flag=True, help="Print the reply as it is written.")
@conv_id_option
@continue_option
@click.option("--trace", is_flag=True, help="Print a line for each tool call.")
@user_option
@click.option(
    "--json", "as_json", is_flag=True, help="Print the reply and its tool calls as one JSON object."
)
@in_console
def send(
    message: str,
    site: str | None,
    provider: str,
    model: str,
    stream: bool,
    conv_id: str | None,
    resume: bool,
    trace: bool,
    user: str | None,
    as_json: bool,
) -> None:
    """Ask one question. With MESSAGE -, it is read from stdin.

    The reply goes to stdout, and a summary line to stderr.
    """
    if stream and as_json:
        raise click.UsageError("Give --stream or --json, not both.")
    dialogue = Dialogue.open(user, site, conv_id, resume)
    dialogue.provider, dialogue.model = provider, model
    screen = Screen(stream=stream, trace=trace)
    ending = dialogue.ask(read_stdin() if message == "-" else message, screen)
    if as_json:
        say_json(
            {"conversation_id": dialogue.conversation_id, "site": dialogue.site} | _as_json(ending, screen)
        )
    if isinstance(ending, Failed):
        raise click.ClickException(ending.message)
    if ending.text and not (stream or as_json):
        say(ending.text.rstrip("\n"))
    screen.conclude(ending, dialogue.conversation_id)
    if ending.stopped:
        raise click.exceptions.Exit(INTERRUPTED)


def _as_json(ending: Finished | Failed, screen: Screen) -> dict[str, Any]:
    if isinstance(ending, Failed):
        return {"error": {"code": ending.code, "message": ending.message}}
    totals = ending.totals
    return {
        "text": ending.text,
        "provider": totals.provider,
        "model": totals.model,
        "tokens": totals.usage.total,
        "iterations": totals.iterations,
        "tool_calls": [done.as_json() for done in screen.calls],
        "unverified_figures": ending.unverified_figures,
        "notices": [{"code": notice.code, "message": notice.message} for notice in screen.notices],
        "stopped": ending.stopped,
    }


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
