"""A Joomla article. It is read from the database, for the API gives its text as plugins rewrite it."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.joomla_tables import (
    categories,
    extensions,
    field_values,
    frontpage,
    json_object,
    taggings,
    users,
)
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.edits.items import Change, Item, ItemKind, Notes
from phpclaw_admin.tools.edits.passages import refuse_active_markup
from phpclaw_admin.tools.joomla.visibility import STATE_CODES, STATES
from phpclaw_admin.tools.results import N_, JsonObject, ToolError

TEXTS = ("introtext", "fulltext")
_ROUTE = "content/articles"
_CONTEXT = "com_content.article"
#: Joomla fills in a column that a PATCH leaves out and filters it as if it had been typed, which moves dates
#: by the site's time zone, rewrites HTML and ends a featured period. A null keeps it out of the save.
_KEPT = """
    alias introtext fulltext state featured created created_by created_by_alias publish_up publish_down images
    urls attribs metadata metakey metadesc access language note ordering
""".split()  # noqa: SIM905
_COMPARED = ("title", *TEXTS, "alias", "access", "language", "created", "images", "attribs")
_content = site_table("content", " ".join(["id catid checked_out state featured publish_up", *_COMPARED]))
_fields = site_table("fields", "id context name title type state required")
_assigned = site_table("fields_categories", "field_id category_id")
_LARGEST_ID = 2**31 - 1


class Article(ItemKind):
    name = "joomla_article"
    labels: Mapping[str, str] = {
        "title": N_("Title"),
        "state": N_("State"),
        "featured": N_("Featured"),
        "category": N_("Category"),
        "introtext": N_("Text"),
        "fulltext": N_("Text after Read More"),
    }
    watched = ("title", *TEXTS, "tags", "created", "images", "attribs")

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        if int(item_id) > _LARGEST_ID:
            return None
        found = select(_content, categories.c.title.label("category")).where(_content.c.id == int(item_id))
        found = found.outerjoin(categories, categories.c.id == _content.c.catid)
        tagged = (taggings.c.type_alias == _CONTEXT, taggings.c.content_item_id == int(item_id))
        # A reader of its own sees the database as it is now.
        with context.site.reader() as db:
            if (row := next(iter(db.rows(found)), None)) is None:
                return None
            tags = sorted(tag["tag_id"] for tag in db.rows(select(taggings.c.tag_id).where(*tagged)))
        values: JsonObject = {name: str(row[name] or "") for name in _COMPARED}
        state = STATE_CODES.get(str(row["state"]), str(row["state"]))
        values |= {"state": state, "featured": bool(row["featured"]), "tags": tags}
        values["category"] = [row["catid"], row["category"]]
        return Item(item_id, f"Article {item_id} “{row['title'][:60]}”", values, dict(row))

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        before, db = item.values if item else {}, context.db
        refuse_active_markup(before, after, ("title", *TEXTS))
        _required_fields(item, (after if item is None else before)["category"][0], db)
        if item is None:
            return Notes(effects=[N_("It is saved unpublished, so visitors do not see it.")])
        notes = Notes()
        if holder := item.facts["checked_out"]:
            if db.scalar(select(users.c.username).where(users.c.id == holder)) != context.site.spec.api_user:
                raise ToolError("FORBIDDEN", "Someone has it checked out. Check it in, in Joomla.")
            notes.cautions.append(N_("Someone has it open in the editor, and may save over this."))
        if after.keys() & {"state", "featured"} and _has_workflow(db):
            raise ToolError("FORBIDDEN", "The site's workflow decides that. Run a transition in Joomla.")
        _note_visibility(notes, item, after, context)
        if after.get("featured") is True:
            notes.effects.append(N_("It joins the featured articles, which are often the home page."))
        elif after.get("featured") is False:
            dates = select(frontpage.c.featured_up, frontpage.c.featured_down)
            has_dates = any(
                any(row.values()) for row in db.rows(dates.where(frontpage.c.content_id == int(item.id)))
            )
            notes.lasting.append(
                N_("It loses its place and its dates among the featured articles.")
                if has_dates
                else N_("It loses its place among the featured articles.")
            )
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        with context.site.reader() as db:
            required = _required_fields(item, item.facts["catid"], db)
        # Some releases clear the tags that are not sent.
        body = dict.fromkeys(_KEPT) | {"tags": item.values["tags"]} | _as_sent(after)
        context.site.api().send(
            "PATCH", f"{_ROUTE}/{item.id}", body | ({"com_fields": required} if required else {})
        )

    def create(self, values: JsonObject, context: ToolContext) -> str:
        body = {"language": "*", "introtext": "", "fulltext": "", "metadesc": ""} | _as_sent(values)
        return str(context.site.api().send("POST", _ROUTE, body)["data"]["id"])

    def lookalikes(self, values: JsonObject, context: ToolContext) -> Collection[str]:
        alike = (_content.c.title == values["title"], _content.c.catid == values["category"][0])
        with context.site.reader() as db:
            return [str(row["id"]) for row in db.rows(select(_content.c.id).where(*alike))]

    def reversal(self, change: Change) -> JsonObject:
        return change.before or {"state": "trashed"}

    def shown(self, name: str, value: Any) -> str:
        return str(value[1]) if name == "category" else super().shown(name, value)


ARTICLE = Article()


def _as_sent(values: JsonObject) -> JsonObject:
    sent = dict(values)
    if "state" in sent:
        sent["state"] = STATES[sent["state"]]
    if "featured" in sent:
        sent["featured"] = int(sent["featured"])
    if "category" in sent:
        sent["catid"] = sent.pop("category")[0]
    return sent


def _required_fields(item: Item | None, category: int, db: SiteReader) -> JsonObject:
    """Joomla saves nothing without them, and leaves a refused article checked out."""
    own, above = categories.alias("own"), categories.alias("above")
    lineage = select(above.c.id).where(own.c.id == category, own.c.lft.between(above.c.lft, above.c.rgt))
    limited = select(_assigned.c.field_id)
    applies = _fields.c.id.not_in(limited) | _fields.c.id.in_(
        limited.where(_assigned.c.category_id.in_(lineage))
    )
    wanted = (_fields.c.context == _CONTEXT, _fields.c.state == 1, _fields.c.required == 1, applies)
    found = {}
    for field in db.rows(select(_fields).where(*wanted)):
        of_item = (
            field_values.c.field_id == field["id"],
            field_values.c.item_id == (item.id if item else ""),
        )
        stored = [row["value"] for row in db.rows(select(field_values.c.value).where(*of_item))]
        if not stored:
            raise ToolError(
                "FORBIDDEN", f"Its required field {field['title']} is empty, so use Joomla's editor."
            )
        is_list = len(stored) > 1 or field["type"] == "checkboxes"
        is_nested = field["type"] in ("subform", "media")
        found[field["name"]] = stored if is_list else (is_nested and json_object(stored[0])) or stored[0]
    return found


def _has_workflow(db: SiteReader) -> bool:
    component = (extensions.c.type == "component", extensions.c.element == "com_content")
    return (
        str(json_object(db.scalar(select(extensions.c.params).where(*component))).get("workflow_enabled"))
        == "1"
    )


def _note_visibility(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    old, new = item.values["state"], after.get("state")
    starts = as_datetime(item.facts["publish_up"])
    if new == "published" and starts and starts > context.now.replace(tzinfo=None):
        notes.effects.append(f"It becomes public on its start date, {starts:%Y-%m-%d %H:%M} UTC.")
    elif new == "published":
        notes.effects.append(
            N_("It becomes public, as far as its access level, category and end date allow.")
        )
        if not starts:
            notes.lasting.append(N_("Its start date becomes now."))
    elif new == "archived":
        notes.effects.append(N_("It leaves the usual lists, but visitors can still open it."))
    elif new and old in ("published", "archived"):
        notes.effects.append(N_("It is no longer public, so links to it stop working."))
    elif old in ("published", "archived"):
        notes.effects.append(N_("Visitors see this at once."))
