"""Commands on the install as a whole. Most must work on a store that is outdated or absent."""

from pathlib import Path

import click

from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import require_yes, yes_option
from phpclaw_admin.cli.output import note, say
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
    from phpclaw_admin.cli.server.chores import retention_days
    from phpclaw_admin.store import retention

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
