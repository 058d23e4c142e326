from datetime import datetime

import click

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.cli.context import acting_as, in_console, site_option, user_option
from phpclaw_admin.cli.output import say
from phpclaw_admin.reports.digest import build_digest
from phpclaw_admin.reports.digest_formats import as_email, as_html, as_markdown, one_line

_FORMATS = {"markdown": as_markdown, "html": as_html}
_DAY = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%d %b %Y"])
_MONTH = click.DateTime(["%Y-%m", "%Y/%m", "%m/%Y", "%Y%m", "%B %Y", "%b %Y"])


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
@click.option("--month", type=_MONTH, metavar="YYYY-MM", help="Report on this month instead of a week.")
@user_option
@in_console
def digest(
    site: str | None,
    form: str,
    to: str | None,
    ending: datetime | None,
    month: datetime | None,
    user: str | None,
) -> None:
    """Print a site's week or month: sales, content, changes and health. No model is used.

    If a site does not answer, the rest is still printed, and the status is 1.
    """
    if month and ending:
        raise click.UsageError("Give --ending for a week or --month for a month, not both.")
    last = month or ending
    scope = open_scope(acting_as(user), "cli", site)
    found = build_digest(scope, "monthly" if month else "weekly", last.date() if last else None)
    say((as_email(found, to) if to else _FORMATS[form](found)).rstrip("\r\n"))
    if not found.complete:
        causes = [
            f"{each.name}: {one_line(each.cause or each.in_brief)}"
            for each in found.sites
            if not each.complete
        ]
        raise click.ClickException("\n".join(["The digest is incomplete: a site did not answer.", *causes]))
