import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from phpclaw_admin.cli.commands import edits
from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import read_secret, require_yes, someone_is_there, yes_option
from phpclaw_admin.cli.output import note, say_table, warn
from phpclaw_admin.operations import connectors, places, sites
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.sites.discovery import Progress, SiteReport, SiteRequest, describe_database
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.sites.survey import Action, Match
from phpclaw_admin.store.database import current_home
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.pairings import find_pending
from phpclaw_admin.store.sites import find_site, get_site, list_sites, set_default_site, spec_of

_places_argument = click.argument("entries", metavar="PLACE...", nargs=-1, required=True)
_basic_auth_option = click.option(
    "--basic-auth",
    "basic_user",
    metavar="USER",
    help="For a site behind basic auth. The password is read from stdin.",
)


@click.group()
def site() -> None:
    """Manage the sites that can be asked."""


site.add_command(edits.edits)
site.add_command(edits.undo)


@site.command()
@click.argument("name")
@click.argument("path", required=False)
@click.option(
    "--url", metavar="URL", help="The site's address, once `site connector` made its ZIP and that is active."
)
@_basic_auth_option
@click.option(
    "--db-url",
    "database_url",
    metavar="URL",
    help="mysql://, postgresql:// or sqlite:///. Replaces the database found in PATH.",
)
@click.option("--db-password-stdin", is_flag=True, help="Read the database's password from stdin.")
@click.option("--prefix", metavar="P", help="The table prefix, if the database holds several sites.")
@click.option("--blog", "blog_id", metavar="ID", type=int, help="One blog of a WordPress network.")
@click.option("--env-file", metavar="F", help="The env file that the site's configuration reads.")
@click.option("--dump", metavar="FILE", help="Make a snapshot from a .sql, .sql.gz or .zip dump.")
@click.option("--encoding", metavar="NAME", help="The dump's encoding, if not the one that it declares.")
@click.option("--ssh", metavar="USER@HOST", help="Reach the database through OpenSSH.")
@click.option(
    "--site-logins", is_flag=True, help="Accept the site's own application passwords or API tokens."
)
@in_console
def add(url: str | None, basic_user: str | None, db_password_stdin: bool, **given: object) -> None:
    """Add a site by its address, or from its folder, its database or a dump.

    PATH holds wp-config.php or configuration.php, which is read and never run. NAME is 1 to 40 of
    a-z, 0-9 and -. Nothing is saved unless the site can be read.
    """
    request = SiteRequest(**given)  # type: ignore[arg-type]
    verb = "Reconnected" if find_site(request.name) else "Added"
    if url:
        if db_password_stdin or request != SiteRequest(request.name, site_logins=request.site_logins):
            raise click.UsageError(
                "--url goes only with --basic-auth and --site-logins: the connector tells the rest."
            )
        report = connectors.add_by_address(request.name, url, _basic_auth(basic_user), request.site_logins)
    elif basic_user:
        raise click.UsageError("--basic-auth needs --url.")
    else:
        password = read_secret("Database password") if db_password_stdin else None
        with _progress_bar() as progress:
            report = sites.add_site(replace(request, database_password=password), progress)
    _show(report)
    note(f"{verb} {report.profile.name}.")


@site.command()
@click.argument("name")
@click.option("--url", metavar="URL", required=True, help="The address of the site's home page.")
@click.option(
    "--cms",
    type=click.Choice(list(CMS_NAMES), case_sensitive=False),
    help="Without it, the home page is asked.",
)
@click.option(
    "--out",
    metavar="FILE.zip",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the ZIP.",
)
@_basic_auth_option
@click.option(
    "--new-key", is_flag=True, help="Make a connector with another key. Delete the earlier one from the site."
)
@in_console
def connector(
    name: str, url: str, cms: Kind | None, out: Path, basic_user: str | None, new_key: bool
) -> None:
    """Make the ZIP of a plugin through which this console can read a site. It holds no secret.

    Upload and activate it on the site, then run `site add NAME --url URL`. For a site that has its
    connector already, this makes the newest ZIP with the same key.
    """
    from phpclaw_admin.sites.connector.package import build_zip

    if out.suffix.lower() != ".zip" or not out.parent.is_dir():
        raise click.UsageError("--out must end in .zip, and be in a folder that exists.")
    made = connectors.prepare(name, url, cms, _basic_auth(basic_user), new_key=new_key)
    out.write_bytes(build_zip(made.name, made.pairing))
    note(f"Wrote {out}. Upload and activate it in {CMS_NAMES[made.pairing.kind]}.")
    if find_pending(made.name):
        aim = "To reach the site through it from then on" if find_site(made.name) else "Then"
        note(f"{aim}, run: phpclaw site add {made.name} --url {made.pairing.address}")


def _basic_auth(user: str | None) -> str | None:
    return f"{user}:{read_secret('Password for basic auth')}" if user else None


@site.command("list")
@in_console
def list_() -> None:
    """List the sites, without connecting to them."""
    rows = [
        (
            one.name,
            one.kind,
            "yes" if one.is_default else None,
            one.title or None,
            describe_database(spec_of(one)),
        )
        for one in list_sites()
    ]
    say_table(rows, ("NAME", "CMS", "DEFAULT", "TITLE", "DATABASE"))


@site.command()
@click.argument("name")
@in_console
def check(name: str) -> None:
    """Connect to a site, and say what is there."""
    _show(sites.check_site(name))


@site.command()
@click.argument("name")
@in_console
def refresh(name: str) -> None:
    """Read a site's configuration or dump again."""
    with _progress_bar() as progress:
        report = sites.refresh_site(name, progress)
    _show(report)
    note(f"Refreshed {report.profile.name}.")


@site.command()
@click.argument("name")
@in_console
def default(name: str) -> None:
    """Use this site whenever none is named."""
    set_default_site(record := get_site(name))
    note(f"The default site is {record.name}.")


@site.command()
@click.argument("name")
@yes_option
@in_console
def remove(name: str, yes: bool) -> None:
    """Forget a site, with its settings and grants. The site itself is not touched."""
    name = get_site(name).name
    require_yes(f"Forget {name}, with its settings and grants?", yes or not someone_is_there())
    sites.remove_site(name)
    note(f"Removed {name}.")


@site.command()
@click.argument("name")
@click.argument("words", nargs=-1)
@in_console
def closed(name: str, words: tuple[str, ...]) -> None:
    """List a site's closed places and custom post types, or those whose name has the WORDS."""
    with places.surveying(get_site(name)) as survey:
        found = places.closed_places(survey, " ".join(words))
    rows = [(one.entry, one.kind, one.where, one.rows, one.place.value) for one in found]
    say_table(rows, ("PLACE", "KIND", "TABLE", "ROWS", "CLOSED AS"))


@site.command()
@click.argument("name")
@in_console
def rules(name: str) -> None:
    """List what is hidden, opened or marked public on a site, and what each entry matches."""
    with places.surveying(record := get_site(name)) as survey:
        _show_rules(record, places.rules_of(record, survey))


@site.command()
@click.argument("name")
@_places_argument
@in_console
def hide(name: str, entries: tuple[str, ...]) -> None:
    """Hide places from every tool. A PLACE is a table, table.column, or a meta key or option name."""
    _add_rules(name, "hide", entries)


@site.command("open")
@click.argument("name")
@_places_argument
@in_console
def open_(name: str, entries: tuple[str, ...]) -> None:
    """Let tools read places that `site closed` lists as unknown. A secret cannot be opened."""
    _add_rules(name, "open", entries)


@site.command()
@click.argument("name")
@click.argument("entries", metavar="POST_TYPE...", nargs=-1, required=True)
@in_console
def public(name: str, entries: tuple[str, ...]) -> None:
    """Let every role read the published posts of custom post types."""
    _add_rules(name, "public", entries)


@site.command()
@click.argument("name")
@_places_argument
@in_console
def reset(name: str, entries: tuple[str, ...]) -> None:
    """Undo `site hide`, `site open` or `site public` for these places."""
    places.remove_rules(record := get_site(name), entries)
    note("The built-in rules apply to these places again.")
    _advise_refresh(record)


def _add_rules(name: str, action: Action, entries: tuple[str, ...]) -> None:
    record = get_site(name)
    added = places.add_rules(record, action, entries)
    with places.surveying(record) as survey:
        _show_rules(record, [rule for rule in places.rules_of(record, survey) if rule.entry in added])


def _show_rules(record: SiteRecord, found: list[places.Rule]) -> None:
    rows = []
    for rule in found:
        matched = [_described(rule, match) for match in rule.matches or ()]
        matched += [f"column in the results of {tool}" for tool in rule.tools]
        rows.append((rule.entry, rule.action, "; ".join(matched) or "nothing"))
    say_table(rows, ("PLACE", "RULE", "MATCHES"))
    _advise_refresh(record)


def _described(rule: places.Rule, match: Match) -> str:
    place = f"table {match.where}" if match.kind == "table" else f"{match.kind} in {match.where}"
    about = "about " if match.kind in ("table", "column") else ""
    rows = f", rows: {about}{match.rows:,}" if match.rows else ""
    return place + rows + (" (still closed)" if rule.is_overruled_at(match) else "")


def _advise_refresh(record: SiteRecord) -> None:
    if (spec := spec_of(record)).snapshot_outdated:
        command = f"Run: {current_home().program} site refresh {record.name}"
        remedy = "Upload the dump again." if spec.dump_uploaded else command
        warn(f"The snapshot was made under other rules. {remedy}")


def _show(report: SiteReport) -> None:
    profile = report.profile
    shop = f"{report.woocommerce_version or 'active'}, orders in {report.order_store}"
    facts = {
        "Title": profile.title,
        "Address": profile.url,
        "CMS": f"{report.cms} {report.cms_version or ''}",
        "WooCommerce": report.order_store and shop,
        "PHP": report.php_version,
        "Theme": report.theme,
        "Plugins": report.plugin_count,
        "Database": f"{report.database} ({report.server_version})",
        "Prefix": report.prefix,
        "Time zone": profile.timezone_name,
        "Files": not report.php_version and ("readable" if report.files_readable else "not available"),
    }
    say_table((f"{label}:", value) for label, value in facts.items() if value)
    for warning in report.warnings:
        warn(warning)


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    """Appears only in a terminal, and only once a dump is being read."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        "Importing",
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.DownloadColumn(),
        bars.TimeRemainingColumn(),
    )
    bar = bars.Progress(*columns, console=Console(stderr=True))
    task = bar.add_task("")

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
