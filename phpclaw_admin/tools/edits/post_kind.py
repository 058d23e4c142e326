"""A WordPress post, page or image, as its REST API reads and writes it."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.wordpress_tables import comments, postmeta, posts, terms
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.items import Change, Item, ItemKind, Notes
from phpclaw_admin.tools.edits.passages import ACTIVE, refuse_active_markup
from phpclaw_admin.tools.results import N_, JsonObject, ToolError
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, plain_text

#: By the field's name. Its value is a list of `[id, name]`, with the id 0 for a tag that is to be created.
TAXONOMIES = {"categories": "category", "tags": "post_tag"}
_ROUTES = {"post": "wp/v2/posts", "page": "wp/v2/pages", "attachment": "wp/v2/media"}
_TEXTS = ("title", "excerpt", "content")
_STATUSES = {"publish": "published", "future": "scheduled", "pending": "pending review"}
_PLAIN_PARAGRAPH = re.compile(r"<!-- wp:paragraph -->\s*<p>|</p>\s*<!-- /wp:paragraph -->")
#: For so long after its last heartbeat, WordPress counts a post as open in the editor.
_LOCK_SECONDS = 150


class Post(ItemKind):
    name = "wp_post"
    labels: Mapping[str, str] = {
        "title": N_("Title"),
        "status": N_("Status"),
        "excerpt": N_("Excerpt"),
        "categories": N_("Categories"),
        "tags": N_("Tags"),
        "alt_text": N_("Alt text"),
        "content": N_("Text"),
    }
    watched = _TEXTS

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        post_type = context.db.scalar(select(posts.c.post_type).where(posts.c["ID"] == int(item_id)))
        context.db.close()
        if post_type is None:
            return None
        route = f"{_route(post_type, context)}/{item_id}"
        found = context.site.api().find(route, context="edit")
        if not found:
            return None
        values = {name: found[name]["raw"] for name in _TEXTS if name in found}
        values |= {
            name: found[name] for name in ("type", "status", "alt_text", "slug", "author") if name in found
        }
        values |= {name: _named(found[name], context) for name in TAXONOMIES if name in found}
        values["is_protected"] = bool(found.get("password"))
        noun = {"attachment": "Image", "page": "Page"}.get(post_type, "Post")
        title = decode_entities(plain_text(values.get("title"), 60, ELLIPSIS))
        return Item(item_id, f"{noun} {item_id} “{title}”", values, found | {"route": route})

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        before = item.values if item else {}
        refuse_active_markup(before, after, _TEXTS)
        notes = Notes()
        if any(not term_id for term_id, _ in after.get("tags", ())):
            notes.lasting.append(N_("A new tag is created."))
        if item is None:
            notes.effects.append(N_("It is saved as a draft, which visitors do not see."))
            return notes
        is_unfiltered = "wp:action-unfiltered-html" in item.facts.get("_links", {})
        if not is_unfiltered and any(ACTIVE.search(before.get(name, "")) for name in _TEXTS):
            raise ToolError(
                "FORBIDDEN",
                "It holds a script, frame or form, which WordPress would strip if this site's user saved it.",
            )
        if "status" in after:
            _note_status(notes, item, after, context)
        elif before["status"] in ("publish", "inherit"):
            notes.effects.append(N_("Visitors see this at once."))
        note_editors(notes, item, after, context)
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        if after.get("status") == "trash":
            context.site.api().send("POST", item.facts["route"], _method="DELETE")
        else:
            context.site.api().send("POST", item.facts["route"], _body(after, context))

    def create(self, values: JsonObject, context: ToolContext) -> str:
        route = _route(values["type"], context)
        return str(context.site.api().send("POST", route, _body(values, context), _fields="id")["id"])

    def lookalikes(self, values: JsonObject, context: ToolContext) -> Collection[str]:
        asked = {"status": "draft", "orderby": "id", "per_page": 50, "_fields": "id,title"}
        drafts = context.site.api().get(_route(values["type"], context), context="edit", **asked)
        return [
            str(each["id"]) for each in drafts if self.agrees("title", values["title"], each["title"]["raw"])
        ]

    def reversal(self, change: Change) -> JsonObject:
        return change.before or {"status": "trash"}

    def agrees(self, name: str, wanted: Any, saved: Any) -> bool:
        if name in TAXONOMIES:
            created = {term for term_id, term in wanted if not term_id}
            return sorted(wanted) == sorted([0 if term in created else key, term] for key, term in saved)
        if name in ("title", "excerpt"):
            return decode_entities(wanted) == decode_entities(saved)
        return bool(wanted == saved)

    def shown(self, name: str, value: Any) -> str:
        if name in TAXONOMIES:
            return ", ".join(sorted(term for _, term in value))
        if name == "content":
            return _PLAIN_PARAGRAPH.sub("", value)
        return _STATUSES.get(value, str(value)) if name == "status" else str(value)


POST = Post()


def is_dated_ahead(item: Item, context: ToolContext) -> bool:
    written = item.facts.get("date_gmt")
    return bool(written and datetime.fromisoformat(written).replace(tzinfo=UTC) > context.now)


def _route(post_type: str, context: ToolContext) -> str:
    if post_type in _ROUTES:
        return _ROUTES[post_type]
    if post_type.startswith("product"):
        raise ToolError("INVALID_ARGUMENT", "It is a product, so use wc_edit_product.")
    is_public = post_type in Places(context.site.spec).public_types
    if not (is_public and (described := context.site.api().find(f"wp/v2/types/{post_type}"))):
        raise ToolError("FORBIDDEN", "Only posts, pages, images and public post types can be edited.")
    return f"{described.get('rest_namespace') or 'wp/v2'}/{described['rest_base']}"


def _named(ids: list[int], context: ToolContext) -> list[list[Any]]:
    found = select(terms.c.term_id, terms.c.name).where(terms.c.term_id.in_(ids))
    names = {row["term_id"]: decode_entities(row["name"]) for row in context.db.rows(found)} if ids else {}
    context.db.close()
    return [[term_id, names.get(term_id, "")] for term_id in sorted(ids)]


def _body(values: JsonObject, context: ToolContext) -> JsonObject:
    def id_of(term_id: int, name: str) -> int:
        return term_id or int(context.site.api().send("POST", "wp/v2/tags", {"name": name})["id"])

    return values | {name: [id_of(*term) for term in values[name]] for name in TAXONOMIES if name in values}


def _note_status(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    old, new = item.values["status"], after["status"]
    is_home = item.id in context.db.options("page_on_front", "page_for_posts").values()
    if "trash" in (old, new):
        if new == "trash" and (len(after) > 1 or is_home):
            raise ToolError("INVALID_ARGUMENT", "The trash goes with no other change, and no home page.")
        of_post = select(comments.c["comment_ID"]).where(comments.c["comment_post_ID"] == int(item.id))
        if context.db.scalar(of_post.limit(1)):
            raise ToolError(
                "FORBIDDEN",
                "It has comments, which only WordPress's own screen brings back from the trash. Move it "
                "there, or make it a draft.",
            )
    if new == "publish":
        notes.effects.append(N_("It becomes public."))
        notes.lasting.append(N_("It goes into the site's feed, and plugins may mail or share it."))
        if not item.values["slug"]:
            notes.lasting.append(N_("It gets its address and its date."))
    elif new == "future":
        notes.effects.append(f"It becomes public on its date, {item.facts['date'].replace('T', ' ')}.")
    elif old == "publish":
        notes.effects.append(N_("It is no longer public, so links to it stop working."))
        if is_home:
            notes.cautions.append(N_("It is the site's home page or its page of posts."))
    if new == "trash":
        notes.effects.append(N_("WordPress empties its trash, by default after 30 days."))
        if item.facts.get("sticky"):
            notes.lasting.append(N_("It is no longer stuck to the top of the blog."))


def note_editors(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    wanted = (
        postmeta.c.post_id == int(item.id),
        postmeta.c.meta_key.in_(("_edit_lock", "_elementor_edit_mode")),
    )
    rows = context.db.rows(select(postmeta.c.meta_key, postmeta.c.meta_value).where(*wanted))
    meta = {row["meta_key"]: row["meta_value"] or "" for row in rows}
    locked_at = meta.get("_edit_lock", "").partition(":")[0]
    if locked_at.isdecimal() and context.now.timestamp() - int(locked_at) < _LOCK_SECONDS:
        notes.cautions.append(N_("Someone has it open in the editor, and may save over this."))
    if "content" in after and meta.get("_elementor_edit_mode") == "builder":
        raise ToolError("FORBIDDEN", "Elementor keeps this page's text elsewhere, so use its editor.")
