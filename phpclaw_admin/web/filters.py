"""The filters that Analytics and the audit log share, read from the query string."""

from datetime import date

from flask import request
from flask_babel import gettext as _

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.analytics import active_owners, removed_sites
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.tools.params import parse_moment
from phpclaw_admin.web.access import current_caller
from phpclaw_admin.web.errors import is_htmx

Options = list[tuple[str, str]]


def argument(name: str) -> str:
    return storable(request.args.get(name, "")).strip()[:100]


def in_use() -> dict[str, str]:
    names = ("user", "site", "tool", "door", "outcome", "personal", "from", "to")
    return {name: argument(name) for name in names if argument(name)}


def page_or_results(name: str) -> str:
    """The template to render: a change of filter asks only for the results."""
    return f"insight/{name}_results.html" if is_htmx() else f"insight/{name}.html"


def asked_scope() -> UsageScope:
    return UsageScope(current_caller(), argument("user"), argument("site").lower())


def asked_days() -> tuple[date | None, date | None]:
    first, last = _day("from"), _day("to")
    if first and last and first > last:
        raise InvalidError(_("The first day is after the last."), "from")
    return first, last


def _day(name: str) -> date | None:
    if not (text := argument(name)):
        return None
    try:
        return parse_moment(text)[0]
    except ValueError as cause:
        message = _("“%(text)s” is not a date such as 2026-03-31: %(cause)s.", text=text, cause=cause)
        raise InvalidError(message, name) from None


def site_label(name: str) -> str:
    return str(_("Asked of all sites")) if name == EVERY else name


def site_options(scope: UsageScope) -> Options:
    names = [*(site.name for site in granted_sites(scope.caller)), EVERY, *removed_sites(scope.caller)]
    return including(scope.site, {"": _("Any site")} | {name: site_label(name) for name in names})


def user_options(scope: UsageScope) -> Options:
    """Empty for a caller who sees only their own."""
    if not scope.may_see_everyone:
        return []
    mine = {scope.caller.id: _("Only me")}
    return including(scope.owner, {"": _("Everyone")} | mine | _owner_labels(scope.caller) | mine)


def _owner_labels(caller: Caller) -> dict[str, str]:
    """A site's own user may have the name of one of ours, or of another site's."""
    sites = {str(site.id): site.name for site in list_sites()}

    def label(owner: str, name: str) -> str:
        if not owner.startswith("site:"):
            return name
        site = sites.get(owner.split(":")[1]) or _("a removed site")
        return str(_("%(name)s (of %(site)s)", name=name, site=site))

    return {owner: label(owner, name) for owner, name in active_owners(caller).items()}


def including(chosen: str, labels: dict[str, str]) -> Options:
    """A select must show what the page is filtered by, even if that is gone or was never offered."""
    return list((labels | {chosen: labels.get(chosen, chosen)}).items())
