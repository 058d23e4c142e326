import json
from typing import Any

import click

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.cli.context import acting_as, in_console, site_option, user_option
from phpclaw_admin.cli.inputs import ask_to_approve, read_stdin
from phpclaw_admin.cli.output import say_json, warn


@click.command()
@click.argument("name")
@click.argument("arguments", metavar="[JSON]", default="")
@site_option
@user_option
@in_console
def tool(name: str, arguments: str, site: str | None, user: str | None) -> None:
    """Run one tool with no model, and print its envelope.

    JSON is an object of arguments, or - to read one from stdin. The status is 1 unless the tool succeeds.
    """
    sent = _parsed(read_stdin() if arguments == "-" else arguments)
    outcome = open_scope(acting_as(user), "cli", site).run_tool(name.strip().lower(), sent, ask_to_approve)
    say_json(outcome.envelope)
    if not outcome.success:
        raise click.ClickException(outcome.envelope["error"]["message"])
    if failed := outcome.envelope["meta"].get("failed_sites"):
        warn(f"No answer from {', '.join(failed)}.")


def _parsed(text: str) -> dict[str, Any]:
    example = """such as '{"limit": 5}'"""
    try:
        sent = json.loads(text.strip() or "{}")
        json.dumps(sent, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(
            f"The arguments are not JSON ({error}). Give an object, {example}."
        ) from None
    if not isinstance(sent, dict):
        raise click.ClickException(f"The arguments must be a JSON object, {example}.")
    return sent
