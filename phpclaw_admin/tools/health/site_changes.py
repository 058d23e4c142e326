"""site_changes: how a site differs from what it was, and which content was edited."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.caller import EVERY
from phpclaw_admin.sites.dates import date_text, local_to_utc, utc_to_local
from phpclaw_admin.sites.joomla_tables import content
from phpclaw_admin.sites.secrets.values import scrub_content
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.health.security import survey_site, unrecorded_changes
from phpclaw_admin.tools.health.site_health import EMAIL_PATTERN, any_of
from phpclaw_admin.tools.history import SECTIONS, Change, Record, sections_for
from phpclaw_admin.tools.joomla.visibility import ARTICLES, STATE_CODES, is_live
from phpclaw_admin.tools.params import Arguments, Integer, Moment
from phpclaw_admin.tools.personal import Personal
from phpclaw_admin.tools.public_only import sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape, ToolError
from phpclaw_admin.tools.sitetool import SCHEMA, SiteTool
from phpclaw_admin.tools.tabletool import count_rows
from phpclaw_admin.tools.wordpress.registry import public_post_types
from phpclaw_admin.tools.wordpress.visibility import is_public, shown_text

EDIT_LINKS = {
    "wordpress": "post.php?post={id}&action=edit",
    "joomla": "index.php?option=com_content&task=article.edit&id={id}",
}
_USUAL_DAYS = 7
_ABOUT_A_PERSON = ("users", "passwords", "emails")
_CHANGE = {
    "when": t.DATE(N_("Noticed")),
    "kind": t.TEXT,
    "summary": t.TEXT(N_("Change")),
    "security": t.FLAG(good="down"),
    "account": t.NAME(hidden=True),
}
_EDIT = {
    "id": t.ID(hidden=True),
    "when": t.DATE(N_("Edited")),
    "title": t.TEXT,
    "type": t.STATE,
    "status": t.STATE,
}


class SiteChanges(SiteTool):
    name = "site_changes"
    title = N_("Changes")
    description = (
        "What changed on a site: plugins, themes, versions, staff accounts, settings, payment methods and "
        "edited content. By default the last 7 days."
    )
    groups = ("admin", "content", "shop")
    keywords = (
        *("what changed", "changed", "changes", "history", "different", "happened", "activity"),
        *("recently edited", "was installed", "was activated", "deactivated", "was updated", "promoted"),
        "what is new",
    )
    examples = (
        Example(
            "What changed in the last 7 days?",
            also=("what changed this week?", "what changed?", "what has changed?"),
        ),
        Example("What changed in the last 30 days?", {"days": 30}),
    )
    params = (
        Integer("days", "Back from now.", minimum=1, maximum=3650),
        Moment("date_from", "YYYY-MM-DD."),
        Moment("date_to", "Inclusive.", end_of_day=True),
        Integer("limit", default=50, minimum=1, maximum=200, error="INVALID_LIMIT", advertised=False),
        SCHEMA,
    )
    period_params = ("date_from", "date_to")
    basis = N_("by date noticed")
    fields = {
        "watching_since": t.DATE(N_("Watching since")),
        "changes": t.table(_CHANGE, N_("Changes")),
        "edited": t.table(_EDIT, N_("Edited content"), by="title"),
    }

    def shape_of(self, result: Result) -> Shape:
        shape, totals = super().shape_of(result), {"changes": "total", "edited": "edited_total"}
        counted = {key: self.fields[key](total=result.meta.get(total)) for key, total in totals.items()}
        return replace(shape, fields={**shape.fields, **counted})

    def personal_in(self, arguments: JsonObject, envelope: JsonObject) -> Iterable[Personal]:
        changes = (envelope["data"] or {}).get("changes")
        if isinstance(changes, list):
            yield Personal("name", ("data", "changes", "account"))
            yield Personal("email", ("data", "changes", "summary"), part=EMAIL_PATTERN)
            for index, row in enumerate(changes):
                if name := any_of([row.get("account")]):
                    yield Personal("name", ("data", "changes", index, "summary"), part=name)

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        start, end = _period(arguments, context)
        record = context.history.record() if context.history else None
        changes, total = _changes(record, start, end, arguments["limit"], context)
        data: JsonObject = {
            "watching_since": _local(record.watching_since, context) if record else None,
            "changes": [_row(change.seen_by(context.caller), context) for change in changes],
        }
        meta = {
            "mode": "query",
            "total": total,
            "count": len(changes),
            "timezone": context.profile.timezone_name,
        }
        result = Result(data, meta | {"from": _local(start, context), "to": _local(end, context)})
        result.definitions.append(
            "A change is dated by the reading that first saw it. An edit has the site's own date."
        )
        if not context.caller.tool_groups.isdisjoint((EVERY, "content")):
            data["edited"], result.meta["edited_total"] = edited_content(
                start, end, arguments["limit"], context
            )
            result.admin_link = EDIT_LINKS[context.site.kind]
            warn_public_only(result, context)
            if "woocommerce" in context.profile.features:
                result.definitions.append(
                    "A sale that lowers a product's stock also counts as an edit of it."
                )
        _warn_of_gaps(result, record, start, context)
        return result


def _period(arguments: Arguments, context: ToolContext) -> tuple[datetime, datetime]:
    """In naive UTC."""
    earliest, latest = datetime(1971, 1, 1), datetime(9000, 1, 1)
    first, last = (
        local_to_utc(min(max(context.site_time(moment), earliest), latest), context.profile.timezone)
        if moment
        else None
        for moment in (arguments["date_from"], arguments["date_to"])
    )
    end = last or context.now.replace(tzinfo=None)
    start = first or end - timedelta(days=arguments["days"] or _USUAL_DAYS)
    if start > end:
        raise ToolError("INVALID_DATE", "date_from must not be after date_to, or in the future.")
    if first and arguments["days"]:
        context.warn("IGNORED_ARGUMENT", "days was ignored, as date_from was given.")
    return start, end


def _changes(
    record: Record | None, start: datetime, end: datetime, limit: int, context: ToolContext
) -> tuple[list[Change], int]:
    """Those on record and, if the period reaches the present, those that no reading has stored yet."""
    sections = sections_for(context.caller)
    if not (context.history and record and sections):
        return [], 0
    stored, total = context.history.changes(sections, start, end, limit)
    fresh = []
    if start <= context.now.replace(tzinfo=None) <= end:
        fresh = [one for one in unrecorded_changes(survey_site(context), record) if one.section in sections]
        # A reading may have stored them in the meantime.
        known = {(one.section, one.item) for one in stored if one.at > record.read_at}
        fresh = [one for one in fresh if (one.section, one.item) not in known]
    return [*fresh, *stored][:limit], total + len(fresh)


def _warn_of_gaps(result: Result, record: Record | None, start: datetime, context: ToolContext) -> None:
    if "settings" not in sections_for(context.caller):
        result.warn("ROLE_LIMITED", "Your role is not shown changes to plugins, accounts or settings.")
    if record is None:
        result.warn(
            "NOT_WATCHED", "This site's state has never been recorded, so its changes are unknown, not none."
        )
    elif start < record.watching_since:
        since = _local(record.watching_since, context)
        result.warn(
            "NOT_WATCHED", f"The history begins at {since}. Changes before then are unknown, not none."
        )


def _local(moment: object, context: ToolContext) -> str | None:
    return date_text(utc_to_local(moment, context.profile.timezone))


def _row(change: Change, context: ToolContext) -> JsonObject:
    is_personal = change.section in _ABOUT_A_PERSON and change.item != "site"
    return {
        "when": _local(change.at, context),
        "kind": SECTIONS[change.section],
        "summary": change.sentence,
        "security": change.is_security,
        "account": change.label if is_personal else None,
    }


def edited_content(
    start: datetime, end: datetime, limit: int, context: ToolContext
) -> tuple[list[JsonObject], int]:
    is_joomla = context.site.kind == "joomla"
    listed = _articles(context) if is_joomla else _posts(context)
    key, edited, *_ = listed.selected_columns
    # A WordPress draft has only its local date.
    first, last = (date_text(each) if is_joomla else _local(each, context) for each in (start, end))
    listed = listed.where(edited.between(first, last))
    rows = [
        tuple(row.values())
        for row in context.db.rows(listed.order_by(edited.desc(), key.desc()).limit(limit))
    ]
    shown = [
        {
            "id": number,
            "when": _local(when, context) if is_joomla else date_text(when),
            "title": scrub_content(title)
            if is_joomla
            else shown_text(kind[0], title, context, is_title=True),
            "type": "article" if is_joomla else kind[0],
            "status": STATE_CODES.get(str(status), "unpublished") if is_joomla else status,
        }
        for number, when, title, status, *kind in rows
    ]
    return shown, len(rows) if len(rows) < limit else count_rows(listed, context)


def _articles(context: ToolContext) -> Select[*tuple[Any, ...]]:
    listed = select(*content.c["id", "modified", "title", "state"]).select_from(ARTICLES)
    return listed if sees_unpublished(context) else listed.where(is_live(context))


def _posts(context: ToolContext) -> Select[*tuple[Any, ...]]:
    types = {"post", "page", *public_post_types(context.db)} - {"attachment", "product_variation"}
    listed = select(*posts.c["ID", "post_modified", "post_title", "post_status", "post_type"]).where(
        posts.c.post_type.in_(sorted(types)), posts.c.post_status != "auto-draft"
    )
    return listed if sees_unpublished(context) else listed.where(is_public(posts, context))
