"""`site edits` and `site undo`. They import late, so that the other site commands start quickly."""

import click

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.cli.context import acting_as, in_console, user_option
from phpclaw_admin.cli.inputs import ask_to_approve, read_secret
from phpclaw_admin.cli.output import note, one_line, say, say_table, warn
from phpclaw_admin.store.sites import get_site, spec_of

_LISTED = 20


@click.command()
@click.argument("name")
@click.option("--url", metavar="URL", help="The site's address: HTTPS, or HTTP on this machine.")
@click.option("--user", metavar="LOGIN", default="", help="The WordPress user as whom edits are made.")
@click.option("--password-stdin", is_flag=True, help="Read an application password or Joomla API token.")
@click.option("--off", is_flag=True, help="Withdraw the grant, and forget the credential.")
@in_console
def edits(name: str, url: str | None, user: str, password_stdin: bool, off: bool) -> None:
    """Grant edits of a site, or withdraw them.

    With no option, list its last edits, after reading back any whose outcome is unknown.
    """
    from phpclaw_admin.operations.edits import grant_edits, withdraw_edits

    name, is_grant = get_site(name).name, bool(url or user or password_stdin)
    if off and is_grant:
        raise click.UsageError("--off goes with no other option.")
    if off:
        withdraw_edits(name)
        note(f"Edits of {name} are off, and the credential is forgotten. Revoke it on the site too.")
    elif url and password_stdin:
        spec = grant_edits(name, url, user, read_secret("Application password or API token"))
        note(f"Edits of {name} are on, at {spec.api_url} as {spec.api_user}. Each needs a person's yes.")
    elif is_grant:
        raise click.UsageError("To grant edits, give --url and --password-stdin, and for WordPress --user.")
    else:
        _list(name)


@click.command()
@click.argument("edit_id", metavar="EDIT")
@user_option
@in_console
def undo(edit_id: str, user: str | None) -> None:
    """Take an edit back, after a preview and a yes at the terminal.

    EDIT is in the list that `site edits NAME` prints.
    """
    from phpclaw_admin.operations.edits import undo_edit
    from phpclaw_admin.tools.edits.base import OUTCOMES

    outcome = undo_edit(acting_as(user), "cli", edit_id, ask_to_approve)
    if not outcome.success:
        raise click.ClickException(outcome.envelope["error"]["message"])
    rows = outcome.envelope["data"]["items"]
    say_table(
        [(row["item"], OUTCOMES[row["outcome"]], row["now"], row["note"]) for row in rows],
        ("ITEM", "OUTCOME", "NOW", "NOTE"),
    )
    if "problem" in outcome.envelope["meta"]:
        raise click.ClickException("Not all of it was undone.")


def _list(name: str) -> None:
    from phpclaw_admin.operations.edits import check_edit, edits_with_ids
    from phpclaw_admin.store.edits import latest_edit_ids
    from phpclaw_admin.tools.edits.base import OUTCOMES

    spec, ids = spec_of(get_site(name)), latest_edit_ids(name, "", _LISTED)
    say(f"Edits are on, at {spec.api_url} as {spec.api_user}." if spec.is_editable else "Edits are off.")
    for edit_id in [key for key, edit in edits_with_ids(CONSOLE, ids).items() if edit.is_in_doubt]:
        if not (outcome := check_edit(CONSOLE, "cli", edit_id)).success:
            warn(outcome.envelope["error"]["message"])
    rows = [
        (
            *(edit_id, edit.record.at, edit.record.owner_name, line.recorded.attempt.change.label),
            "undone" if line.recorded.undo in ("saved", "altered") else OUTCOMES[line.recorded.attempt.state],
            "; ".join(f"{label}: {one_line(old, 40)} → {one_line(new, 40)}" for label, old, new in line.rows),
        )
        for edit_id, edit in edits_with_ids(CONSOLE, ids).items()
        for line in edit.lines
    ]
    if rows:
        say_table(rows, ("EDIT", "WHEN", "BY", "ITEM", "OUTCOME", "CHANGE"))
