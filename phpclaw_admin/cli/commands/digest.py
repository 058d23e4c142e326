from datetime import datetime

import click

from phpclaw_admin.cli.context import acting_as, choose_site, in_console, site_option, user_option
from phpclaw_admin.cli.output import say
from phpclaw_admin.reports.digest import build_digest
from phpclaw_admin.reports.digest_formats import as_email, as_html, as_markdown

_FORMATS = {"markdown": as_markdown, "html": as_html}
_DAY = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%d %b %Y"])


@click.command()
@site_option
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMATS), case_sensitive=False),
    default="markdown",
    show_default=True,
    help="What to print.",
)
@click.option("--to", metavar="ADDRESS", help="Print a whole email to this address, for `| sendmail -t`.")
@click.option("--ending", type=_DAY, metavar="YYYY-MM-DD", help="The week's last day. By default, yesterday.")
@user_option
@in_console
def digest(site: str | None, form: str, to: str | None, ending: datetime | None, user: str | None) -> None:
    """Print a site's week: sales, content and health. No model is used.

    If a site does not answer, the rest is still printed, and the status is 1.
    """
    caller = acting_as(user)
    week = build_digest(caller, choose_site(caller, site), ending=ending.date() if ending else None)
    say((as_email(week, to) if to else _FORMATS[form](week)).rstrip("\r\n"))
    if not week.complete:
        raise click.ClickException("The digest is incomplete: a site did not answer.")
