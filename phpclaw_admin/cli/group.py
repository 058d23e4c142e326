"""The `phpclaw` group: it loads one command at a time, and ends any failure in one line."""

import gc
from pkgutil import resolve_name
from typing import Any

import click

from phpclaw_admin import __version__
from phpclaw_admin.cli import environment
from phpclaw_admin.cli.failures import one_line_failures
from phpclaw_admin.cli.logs import log_for_terminal
from phpclaw_admin.cli.output import write_utf8

#: In the order of the help. Each is `module:function` in `commands/`.
_COMMANDS = {
    "demo": "demo:demo",
    "serve": "serve:serve",
    "site": "sites:site",
    "user": "users:user",
    "token": "tokens:token",
    "settings": "settings:settings",
    "tool": "tool:tool",
    "send": "send:send",
    "chat": "send:chat",
    "memory": "memory:memory",
    "mcp-server": "serve:mcp_server",
    "import": "upkeep:import_site",
    "digest": "digest:digest",
    "watch": "watch:watch",
    "alert": "watch:alert",
    "destination": "watch:destination",
    "doctor": "upkeep:doctor",
    "eval": "evaluate:evaluate",
    "language": "language:language",
    "backup": "upkeep:backup",
    "restore": "upkeep:restore",
    "upgrade": "upkeep:upgrade",
    "rotate-key": "upkeep:rotate_key",
    "prune": "upkeep:prune",
    "uninstall": "upkeep:uninstall",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # What imports make lives for ever, and collecting among it would take a fifth of a start.
        gc.disable()
        try:
            command: click.Command = resolve_name(f"phpclaw_admin.cli.commands.{_COMMANDS[cmd_name]}")
        finally:
            gc.freeze()
            gc.enable()
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        write_utf8()
        with one_line_failures():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with one_line_failures():
            try:
                return super().invoke(ctx)
            except click.NoSuchCommand as error:
                if error.ctx is not ctx:
                    raise
                raise click.NoSuchCommand(error.command_name, possibilities=_COMMANDS, ctx=ctx) from None


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option("--demo", is_flag=True, help="Work on the demo's data folder, not on your own.")
@click.option("--verbose", is_flag=True, help="Write the whole log to stderr.")
@click.version_option(__version__, message="phpClaw Admin %(version)s")
@click.pass_context
def phpclaw(ctx: click.Context, demo: bool, verbose: bool) -> None:
    """Ask WordPress, WooCommerce and Joomla sites anything."""
    if ctx.parent:
        environment.forget_a_sites_variables()
    if demo:
        environment.enter_demo()
    ctx.with_resource(log_for_terminal(verbose))
