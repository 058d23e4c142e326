"""The whole of a site's health and state in one look, for the console to store. No caller is offered it."""

from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.dates import date_text, utc_to_local
from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.health import security
from phpclaw_admin.tools.health.findings import MOST_ITEMS, Finding, Sign
from phpclaw_admin.tools.health.site_changes import edited_content
from phpclaw_admin.tools.health.site_health import CHECKS, attempt
from phpclaw_admin.tools.history import state_as_json
from phpclaw_admin.tools.params import Arguments, Flag
from phpclaw_admin.tools.results import JsonObject, Result

_EDITED_PERIOD, _MOST_EDITED = timedelta(days=30), 8
#: So that a site with a great many signs still fits in a result.
_MOST_SIGNS, _ITEMS_OF_ALL_SIGNS = 100, 600
_REQUIRES = {"fatal_errors": [READ_UNPUBLISHED, READ_PERSONAL_DATA]}


class SiteReading(Tool):
    """It leaves the site's state in the run's memo, under `state`."""

    name = "site_reading"
    description = "Read a site's health and state."
    target = "site"
    groups = ()
    params = (Flag("health", default=True), Flag("changes", default=True))

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        profile, reports = context.profile, []
        facts = {"url": profile.url, "admin_url": profile.admin_url, "timezone": profile.timezone_name}
        data: JsonObject = {"facts": facts | {"today": str(context.site_time(context.as_of).date())}}
        data["facts"]["utc_offset"] = (
            context.now.astimezone(profile.timezone).utcoffset() or timedelta()
        ).total_seconds()
        data["is_shop"] = "woocommerce" in profile.features
        if arguments["health"] or arguments["changes"]:
            survey = security.survey_site(context)
            context.memo["state"] = state_as_json(survey.state)
        if arguments["health"]:
            # The security check names new administrators too.
            checks = CHECKS[profile.kind] | {
                "security": partial(security.check, survey=survey, heeds_expected=False)
            }
            for name in (name for name in checks if name != "administrators"):
                if finding := attempt(checks[name], context):
                    is_partial = name == "security" and bool(survey.gaps)
                    reports += _reports(name, finding, context, unread=survey.gaps if is_partial else [])
        if arguments["changes"]:
            data["edited"] = _edited(context)
        return Result(data | {"reports": reports})


def _reports(check: str, finding: Finding, context: ToolContext, *, unread: list[str]) -> list[JsonObject]:
    """One for each security sign, and one for any other check."""
    shared = {"check": check, "tool": "site_health", "group": "shop" if check == "analytics" else "admin"}
    signs = finding.signs[:_MOST_SIGNS]
    most = min(MOST_ITEMS, _ITEMS_OF_ALL_SIGNS // max(len(signs), 1))
    reports = [
        shared
        | _told(sign, most, context)
        | {"key": sign.stored_key, "count": len(sign.items), "from_change": sign.from_change}
        | {"requires": [sign.requires] if sign.requires else []}
        for sign in signs
    ]
    if unread and finding.count:
        finding = Finding("unknown", security.not_read(unread))
    elif finding.count and signs:
        return reports
    finding = replace(finding, summary=finding.headline or finding.summary)
    own = {"key": check, "count": finding.count, "requires": _REQUIRES.get(check, [])}
    return [*reports, shared | _told(finding, MOST_ITEMS, context) | own]


def _told(found: Finding | Sign, most: int, context: ToolContext) -> JsonObject:
    zone = context.profile.timezone
    items = [
        asdict(replace(item, name=item.name[:300], when=date_text(utc_to_local(item.when, zone)) or ""))
        for item in found.items[:most]
    ]
    return {"status": found.status, "summary": found.summary, "items": items, "total": len(found.items)}


def _edited(context: ToolContext) -> JsonObject | None:
    """As a role that reads drafts sees it, and as one that does not."""
    end = context.as_of.replace(tzinfo=None)
    public = replace(context.caller, capabilities=context.caller.capabilities - {READ_UNPUBLISHED})
    try:
        return {
            name: edited_content(end - _EDITED_PERIOD, end, _MOST_EDITED, replace(context, caller=caller))[0]
            for name, caller in (("all", context.caller), ("public", public))
        }
    except (QueryError, QueryTimeoutError):
        return None
