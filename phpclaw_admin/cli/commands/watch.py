"""Keeping watch without the pages: one pass, alerts, and where they go."""

import logging
import shlex
import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from phpclaw_admin.auth.access import open_site
from phpclaw_admin.caller import CONSOLE, EVERY
from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.environment import program
from phpclaw_admin.cli.inputs import read_secret
from phpclaw_admin.cli.logs import log_for_server
from phpclaw_admin.cli.output import note, say, say_table, warn
from phpclaw_admin.plurals import counted
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import User
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.store.users import caller_for, get_user, list_users
from phpclaw_admin.store.watch_models import Alert, Delivery, Destination
from phpclaw_admin.watch import destinations, outbox
from phpclaw_admin.watch.conditions import KINDS, QUESTION, USUAL_KINDS

if TYPE_CHECKING:
    from flask import Flask

    from phpclaw_admin.watch.runner import Runner

_KINDS = [kind for kind in KINDS if kind != QUESTION]
owner_option = click.option(
    "--user", metavar="NAME", help="Its owner, if several users have one of that name."
)


@click.command()
@click.option("--once", is_flag=True, help="Do one full pass now and end, as from cron.")
def watch(once: bool) -> None:
    """Check the sites, and send alerts and the reports that are due.

    `serve` does so by itself. A pass ends with status 1 if a job failed or a message could not be
    delivered; a site that does not answer is a finding, not a failure.
    """
    from phpclaw_admin.app import create_app
    from phpclaw_admin.watch.runner import Runner

    app = create_app()
    runner = Runner(app)
    if once:
        _one_pass(app, runner)
        return
    note("Keeping watch. Press Ctrl+C to stop.")
    with log_for_server(logging.INFO), suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        runner.start()
        while True:
            time.sleep(60)
    runner.stop()


def _one_pass(app: "Flask", runner: "Runner") -> None:
    from phpclaw_admin.watch.checks import sites_not_answering

    began = utc_now()
    ended = runner.run_once()
    with app.app_context():
        down = sites_not_answering(began)
        sent, troubled = outbox.outcomes_since(began)
    checked = counted(ended["check", True] + ended["check", False], "site")
    checked += f", of which {len(down):,} did not answer" if down else ""
    say(f"Checked {checked}. Sent {counted(sent, 'message')}.")
    for name, error in down:
        note(f"{name}: {error}")
    for each in troubled:
        outlook = "It will be tried again." if each.status == "pending" else "It has been given up."
        note(f"Not delivered to {each.destination_name}. {each.detail or 'It waits its turn.'} {outlook}")
    if failed := sum(count for (_, is_well), count in ended.items() if not is_well):
        raise click.ClickException(
            f"{counted(failed, 'job')} did not finish. See errors.log, or add --verbose."
        )
    if troubled:
        raise click.ClickException(f"{counted(len(troubled), 'message')} could not be delivered.")


@click.group()
def alert() -> None:
    """Manage alerts."""


def _kinds(context: click.Context, parameter: click.Parameter, typed: tuple[str, ...]) -> list[str]:
    words = ",".join(typed).lower().replace("_", "-").replace(",", " ").split()
    known = {kind.removesuffix("s"): kind for kind in _KINDS}
    if not all(word.removesuffix("s") in known for word in words):
        raise click.BadParameter(f"Use any of {', '.join(_KINDS)}.")
    return [known[word.removesuffix("s")] for word in words] or list(USUAL_KINDS)


@alert.command()
@click.argument("name")
@click.option("--user", metavar="NAME", required=True, help="Its owner. It tells only what they may see.")
@click.option(
    "--site",
    metavar="NAME",
    help="The site, or '*' for each of the owner's. Not needed with one site or a default.",
)
@click.option(
    "--to",
    metavar="URL",
    required=True,
    help="An address, a destination's name, or - to read an address from stdin.",
)
@click.option(
    "--on",
    "kinds",
    metavar="KINDS",
    multiple=True,
    callback=_kinds,
    help=f"Any of {', '.join(_KINDS)}. By default the first three.",
)
@in_console
def add(name: str, user: str, site: str | None, to: str, kinds: list[str]) -> None:
    """Add an alert. Its first reading comes with the next check."""
    from phpclaw_admin.watch import alerts
    from phpclaw_admin.watch.checks import watched_sites

    owner = get_user(user)
    record = (
        None if (site or "").strip() == EVERY else open_site(CONSOLE if site else caller_for(owner), site)
    )
    name = alerts.check_alert(Alert(), name, owner, record, kinds)
    to = read_secret("Address") if to == "-" else to
    where = destinations.find_destination(to) or destinations.destination_for(to, name, owner.id)
    added = alerts.save_alert(Alert(), name, owner, record, kinds, where.id)
    note(f"Added the alert {added.name}, to the destination {where.name} ({where.service}).")
    note(f"Try it with: {program()} alert test {shlex.quote(name)}")
    if unheard := alerts.unheard_kinds(added):
        warn(f"Its owner's role, or a deny list, keeps some or all of these from it: {', '.join(unheard)}.")
    if (standing := alerts.standing_of(added, watched_sites())) != "on":
        warn(f"It tells nothing for now: {standing}.")


@alert.command("list")
@in_console
def list_() -> None:
    """List the alerts, each with its last delivery."""
    from phpclaw_admin.watch import alerts
    from phpclaw_admin.watch.checks import watched_sites

    every, watched = alerts.alerts_of(CONSOLE), watched_sites()
    last = outbox.latest(list(map(alerts.source_of, every)))
    users, sites = (
        {each.id: each.username for each in list_users()},
        {each.id: each.name for each in list_sites()},
    )
    places = {each.id: each.name for each in destinations.usable_by(CONSOLE)}
    rows = [
        (
            each.name,
            users[each.user_id],
            sites.get(each.site_id or 0, EVERY),
            ",".join(each.kinds),
            places.get(each.destination_id or 0),
            alerts.standing_of(each, watched),
            _outcome(last.get(alerts.source_of(each))),
        )
        for each in every
    ]
    say_table(rows, ("NAME", "USER", "SITE", "ON", "TO", "STATE", "LAST DELIVERY"))


def _outcome(delivery: Delivery | None) -> str | None:
    if delivery is None:
        return None
    when = delivery.finished_at or delivery.created_at
    return f"{delivery.status} {when:%Y-%m-%d %H:%M} UTC {delivery.detail}"


@alert.command()
@click.argument("name")
@owner_option
@in_console
def remove(name: str, user: str | None) -> None:
    """Remove an alert. Its destination stays."""
    from phpclaw_admin.watch.alerts import remove_alert

    found = _named(name, user)
    remove_alert(found)
    note(f"Removed the alert {found.name}.")


@alert.command()
@click.argument("name")
@owner_option
@in_console
def test(name: str, user: str | None) -> None:
    """Send a test message now, and say whether it arrived."""
    from phpclaw_admin.watch.alerts import send_test

    delivery = send_test(_named(name, user))
    if delivery.status != "sent":
        raise click.ClickException(f"Not delivered to {delivery.destination_name}. {delivery.detail}")
    note(f"Sent to {delivery.destination_name}.")


def _named(name: str, user: str | None) -> Alert:
    from phpclaw_admin.watch.alerts import alerts_of

    wanted, owner = " ".join(name.split()).casefold(), user and get_user(user).id
    found = [
        each
        for each in alerts_of(CONSOLE)
        if each.name.casefold() == wanted and owner in (None, each.user_id)
    ]
    if len(found) > 1:
        owners = ", ".join(db.session.get_one(User, each.user_id).username for each in found)
        raise click.ClickException(f"Several users have an alert of that name: {owners}. Add --user.")
    if not found:
        raise click.ClickException("There is no such alert. See: alert list")
    return found[0]


@click.group()
def destination() -> None:
    """Manage where alerts and reports go."""


@destination.command("set")
@click.argument("name")
@click.option("--user", metavar="NAME", help="Who may choose it, besides those who manage the console.")
@in_console
def set_(name: str, user: str | None) -> None:
    """Add a destination, or give one a new address. The address is read from stdin."""
    found = destinations.find_destination(name) or Destination()
    user_id = get_user(user).id if user else found.user_id
    if not (url := read_secret("Address").strip()):
        raise click.ClickException("No address was given.")
    saved = destinations.save_destination(found, name, url, user_id)
    note(f"Saved the destination {saved.name} ({saved.service}).")


@destination.command("list")
@in_console
def list_destinations() -> None:
    """List the destinations. Their addresses are never shown."""
    users = {each.id: each.username for each in list_users()}
    rows = [
        (each.name, each.service, users.get(each.user_id or 0)) for each in destinations.usable_by(CONSOLE)
    ]
    say_table(rows, ("NAME", "SERVICE", "USER"))


@destination.command("remove")
@click.argument("name")
@in_console
def remove_destination(name: str) -> None:
    """Remove a destination. Alerts and schedules that use it stop."""
    if (found := destinations.find_destination(name)) is None:
        raise click.ClickException("There is no such destination. See: destination list")
    destinations.remove_destination(found)
    note(f"Removed the destination {found.name}.")
