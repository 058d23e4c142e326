"""Commands on the install as a whole. Most must work on a store that is outdated or absent."""

from pathlib import Path

import click
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.cli.context import in_console, open_console
from phpclaw_admin.cli.inputs import agrees, require_yes, yes_option
from phpclaw_admin.cli.output import note, one_line, say, say_table, spelled_out, warn
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.operations.doctor import diagnose, diagnose_startup
from phpclaw_admin.operations.phpclaw_import import plan_import, run_import
from phpclaw_admin.plurals import counted
from phpclaw_admin.store.home import Home

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=_FILE)
def backup(file: Path) -> None:
    """Write everything to FILE, while the server runs.

    FILE holds the key to your saved secrets: keep it as safe as they are.
    """
    from phpclaw_admin.operations.backup import create_backup

    say(f"Wrote {file}: {create_backup(Home.locate(), file)}.")
    note("It holds the key to your saved secrets, so keep it safe.")


@click.command()
@click.argument("file", type=_FILE)
@yes_option
def restore(file: Path, yes: bool) -> None:
    """Load a backup.

    If the store holds data, this asks first, and backs that data up before replacing it.
    """
    from phpclaw_admin.operations.backup import NotEmptyError, restore_backup

    home = Home.locate()
    try:
        restored = restore_backup(home, file)
    except NotEmptyError:
        require_yes("This install holds data. Back it up, and replace it?", yes)
        restored = restore_backup(home, file, replace=True)
    say(f"Restored {restored.contents}.")
    if restored.previous:
        note(f"What was here before is in {restored.previous}")
    for line in restored.notes:
        note(line)


@click.command()
def upgrade() -> None:
    """Back up the store, then migrate it to this version."""
    from phpclaw_admin.operations import upgrade as operation

    done = operation.upgrade(Home.locate())
    if done.backup:
        say(f"Upgraded the store from {done.before} to {done.after}. The backup is {done.backup}")
    else:
        say("The store is up to date.")


@click.command()
def rotate_key() -> None:
    """Encrypt every saved secret with a new key. Everyone is signed out."""
    from phpclaw_admin.operations import keys

    say(f"Encrypted {counted(keys.rotate_key(Home.locate()), 'secret')} with the new key.")


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, 36_500),
    metavar="N",
    help="Keep this many days, whatever the retention_days setting says.",
)
@in_console
def prune(days: int | None) -> None:
    """Delete old conversations and audit entries now. `serve` does so by itself."""
    from phpclaw_admin.store import retention
    from phpclaw_admin.watch.upkeep import prune_watching, retention_days

    prune_watching()
    days = days or retention_days()
    deleted = counted(retention.prune(days), "conversation")
    say(
        f"Deleted {deleted} older than {counted(days, 'day')}."
        if days
        else "Deleted no conversations: retention_days is 0."
    )


@click.command()
@yes_option
def uninstall(yes: bool) -> None:
    """Delete the console's own data, after asking. No site is touched."""
    from phpclaw_admin.operations import uninstall as operation

    home = Home.locate()
    if not (removal := operation.plan_uninstall(home)):
        say("There is nothing to remove.")
        return
    note("This deletes every user, setting and conversation:")
    for path in removal.paths:
        note(f"  {path}")
    for where in filter(None, (removal.database, removal.redis)):
        note(f"  the console's data in {where}")
    require_yes("Delete them for good?", yes)
    operation.uninstall(home)
    for path in removal.kept:
        note(f"Left alone: {path}")
    say("Removed. To remove the program too, uninstall the package phpclaw-admin.")


_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "problem": "red"}
_INDENT = 9


@click.command()
@click.option("--ask-provider", is_flag=True, help="Also test the provider, with a short turn.")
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


@click.command("import")
@click.argument("site")
@click.option("--yes", "-y", is_flag=True, help="Take the settings without asking.")
@in_console
def import_site(site: str, yes: bool) -> None:
    """Bring over what the phpClaw plugin stored on SITE.

    Conversations and memory come over once, however often this runs. Settings are shown first, and
    become the site's overrides only after a yes.
    """
    plan = plan_import(site)
    for line in plan.notes:
        warn(line)
    if plan.changes:
        note("These settings would change, for this site only:")
    for change in plan.changes:
        before, after = (
            spelled_out(text).replace("\n", "\\n") or "(empty)" for text in (change.before, change.after)
        )
        note(f"  {change.key}: {before} → {after}")
    take_settings = bool(plan.changes) and (yes or agrees("Take these settings?"))
    counts = run_import(plan, settings=take_settings)
    say("Brought over:")
    say_table(
        (f"{what.capitalize()}:", getattr(counts, what))
        for what in ("conversations", "messages", "memories", "settings")
    )
    for line in counts.notes:
        warn(line)
    if plan.changes and not take_settings:
        note("The settings were left as they are. Run this again with --yes to take them.")
