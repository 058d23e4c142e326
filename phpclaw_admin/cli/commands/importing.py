import click

from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import agrees
from phpclaw_admin.cli.output import note, say, say_table, spelled_out, warn
from phpclaw_admin.operations.phpclaw_import import plan_import, run_import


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
