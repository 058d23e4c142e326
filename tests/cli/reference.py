"""The generated part of docs/cli.md. Rewrite it with `python -m tests.cli.reference`."""

import inspect
from pathlib import Path

import click

from phpclaw_admin.cli import phpclaw

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARKER = "<!-- From here on this page is generated: python -m tests.cli.reference -->\n"


def page():
    written = PAGE.read_text("utf-8").partition(MARKER)[0]
    return written + MARKER + "".join(_sections(click.Context(phpclaw, info_name="phpclaw")))


def _sections(ctx):
    command = ctx.command
    is_group = isinstance(command, click.Group)
    if not is_group or ctx.parent is None:
        usage = " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)])
        title = ctx.command_path.removeprefix("phpclaw ")
        yield f"\n### {title}\n\n    {usage}\n\n{inspect.cleandoc(command.help)}\n"
        if options := list(
            filter(
                None,
                (param.get_help_record(ctx) for param in command.params if isinstance(param, click.Option)),
            )
        ):
            yield "\n| Option | Meaning |\n|---|---|\n"
            yield from (f"| `{_cell(name)}` | {_cell(meaning)} |\n" for name, meaning in options)
    for name in command.list_commands(ctx) if is_group else ():
        yield from _sections(click.Context(command.get_command(ctx, name), ctx, name))


def _cell(text):
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
