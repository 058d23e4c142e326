import signal

import click

from phpclaw_admin.cli.context import acting_as, in_console, site_option, user_option
from phpclaw_admin.mcp import serve_stdio


@click.command()
@site_option
@user_option
@in_console
def mcp_server(site: str | None, user: str | None) -> None:
    """Serve the tools to an MCP client, over stdin and stdout."""
    # The SDK reads stdin on a thread that nothing can interrupt, and would wait for it after Ctrl+C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(acting_as(user), site)
