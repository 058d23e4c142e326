"""Serving the console over HTTP, or its tools over stdio."""

import logging
import signal

import click

from phpclaw_admin.cli.context import acting_as, in_console, site_option, user_option
from phpclaw_admin.cli.output import note, say, warn
from phpclaw_admin.cli.server.running import LOOPBACK, PORT, is_loopback, listen, url_of
from phpclaw_admin.mcp import serve_stdio


@click.command()
@click.option("--host", metavar="H", default=LOOPBACK, show_default=True, help="The address to listen on.")
@click.option(
    "--port", metavar="N", type=PORT, default=8000, show_default=True, help="With 0, any free port."
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 256),
    default=2,
    show_default=True,
    help="Processes, each with room for 256 streams. Windows has one.",
)
def serve(host: str, port: int, workers: int) -> None:
    """Serve the pages, the API and MCP, and keep watch.

    The log goes to stderr, as JSON lines. On SIGTERM or Ctrl+C, running replies get 80 seconds to finish.
    """
    from phpclaw_admin.app import create_app
    from phpclaw_admin.cli.server.running import run_server
    from phpclaw_admin.store.users import any_users
    from phpclaw_admin.web.sign_in import setup_code

    with listen(host, port) as listener:
        app = create_app()
        if not is_loopback(listener):
            warn("This is plain HTTP, open to other machines. Put a proxy with TLS in front of it.")
        say(f"Serving on {url_of(listener)}")
        with app.app_context():
            if not any_users():
                note(f"There is no user yet. Open {url_of(listener)}/setup and enter the code {setup_code()}")
        run_server(app, listener, workers=workers, level=logging.INFO)


@click.command()
@site_option
@user_option
@in_console
def mcp_server(site: str | None, user: str | None) -> None:
    """Serve the tools to an MCP client, over stdin and stdout."""
    # The SDK reads stdin on a thread that nothing can interrupt, and would wait for it after Ctrl+C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(acting_as(user), site)
