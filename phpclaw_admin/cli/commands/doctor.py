import click
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.cli.context import open_console
from phpclaw_admin.cli.output import one_line, say
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.operations.doctor import diagnose, diagnose_startup
from phpclaw_admin.plurals import counted

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "problem": "red"}
_INDENT = 9


@click.command()
@click.option("--ask-provider", is_flag=True, help="Also send the provider one short prompt.")
def doctor(ask_provider: bool) -> None:
    """Check the install and every site. The status is 1 if there is a problem."""
    try:
        open_console()
    except (ConsoleError, SQLAlchemyError, OSError) as error:
        checks = diagnose_startup(error)
    else:
        checks = diagnose(ask_provider=ask_provider)
    for check in checks:
        click.secho(check.status.ljust(_INDENT), fg=_COLOURS[check.status], nl=False)
        say(f"{one_line(check.title)}: {one_line(check.summary)}")
        if check.advice:
            say(" " * _INDENT + one_line(check.advice))
    if problems := sum(check.status == "problem" for check in checks):
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")
