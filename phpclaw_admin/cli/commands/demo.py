import logging
import socket
from contextlib import suppress

import click

from phpclaw_admin.cli.environment import enter_demo, program
from phpclaw_admin.cli.output import note, say
from phpclaw_admin.cli.server.running import LOOPBACK, PORT, listen, url_of
from phpclaw_admin.settings.endpoints import endpoint_of, provider_problem
from phpclaw_admin.settings.in_force import settings_for

# Not the port of `serve`, to which a proxy may be sending the world.
_USUAL_PORT = 8765


@click.command()
@click.option(
    "--port", metavar="N", type=PORT, help=f"By default {_USUAL_PORT}, or any free port if that is taken."
)
def demo(port: int | None) -> None:
    """Try it on three sample sites.

    It needs no key and no database server. It has a data folder of its own, inside yours, and listens
    on this machine only. Each start prints a new password.
    Other commands reach it with `phpclaw --demo COMMAND`.
    """
    from phpclaw_admin.app import create_app
    from phpclaw_admin.cli.demo_install import USERNAME, refresh_sites, renew_sign_in
    from phpclaw_admin.cli.server.running import run_server
    from phpclaw_admin.watch.jobs import chore

    with _listen(port) as listener:
        enter_demo()
        app = create_app()
        # Browsers share cookies between ports, so the usual name would sign you out of your real console.
        app.config["SESSION_COOKIE_NAME"] = "phpclaw_demo"
        with app.app_context():
            refresh_sites()
            password, model = renew_sign_in(), _about_the_model()
        say(f"Address:  {url_of(listener)}\nUsername: {USERNAME}\nPassword: {password}")
        note(f"\n{model}\nIn another terminal: {program()} chat\nPress Ctrl+C to stop.")
        run_server(app, listener, workers=1, level=logging.WARNING, more_jobs=[chore("demo", refresh_sites)])


def _about_the_model() -> str:
    if provider_problem(settings := settings_for()):
        return "No model is set up, so try the chat page's quick answers, or add a key in Settings."
    endpoint = endpoint_of(settings)
    return f"Questions go to {endpoint.definition.label} ({endpoint.model})."


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(click.ClickException):
            return listen(LOOPBACK, _USUAL_PORT)
    return listen(LOOPBACK, port or 0)
