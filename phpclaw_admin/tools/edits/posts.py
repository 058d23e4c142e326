"""wp_edit_post: save a draft, or change posts, pages and images."""

import html
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import func, or_, select

from phpclaw_admin.sites.wordpress_tables import term_taxonomy, terms
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.base import EditTool, Ids, Planned, each_item
from phpclaw_admin.tools.edits.items import Change, Item
from phpclaw_admin.tools.edits.passages import PASSAGE, as_paragraphs, passage_in, replace_passage
from phpclaw_admin.tools.edits.post_kind import POST, TAXONOMIES, is_dated_ahead
from phpclaw_admin.tools.params import Arguments, Choice, Text, TextList
from phpclaw_admin.tools.results import N_, JsonObject, ToolError

_AS_GIVEN = ("title", "excerpt", "status", "alt_text")
_OF_ONE_ITEM = ("title", "excerpt", "alt_text")
_STATUSES = ("draft", "pending", "publish", "private", "trash")
_ALIASES = {"published": "publish", "public": "publish", "unpublish": "draft", "unpublished": "draft"}
_BLOCK = "<!-- wp:paragraph -->\n<p>{}</p>\n<!-- /wp:paragraph -->"


class WpEditPost(EditTool):
    name = "wp_edit_post"
    title = N_("Edited posts")
    description = (
        "Save a new draft, or change the title, excerpt, status, terms or a passage of posts and pages, or "
        "an image's alt text. A person approves it. Give only what should change. "
        "Without ids it creates a draft."
    )
    params = (
        Ids("ids", "From wp_query or wp_media"),
        Text("title", max_length=500),
        Text("content", "Only for a new draft: paragraphs of text, or block markup", max_length=100_000),
        Text("excerpt", max_length=2000),
        Choice("status", values=_STATUSES, aliases=_ALIASES),
        *PASSAGE,
        *(TextList(f"{verb}_{name}", max_items=20) for name in TAXONOMIES for verb in ("add", "remove")),
        Text("alt_text", max_length=1000),
        Choice("post_type", "Of a new draft", values=("post", "page"), default="post"),
        TextList("clear", "Any of excerpt and alt_text, to make empty", advertised=False),
    )
    examples = (Example("Save a draft called Summer hours", {"title": "Summer hours"}),)
    keywords = (
        *("write post", "write draft", "create draft", "save draft", "new post", "rename", "retitle", "typo"),
        *("change title", "edit post", "edit page", "publish it", "unpublish", "add tag", "set alt text"),
        *("replace text", "fix", "rewrite", "move to category"),
    )
    kind = "wordpress"
    kinds = (POST,)
    shows = (*(f"posts.post_{name}" for name in ("title", "content", "excerpt", "status")), "terms.name")

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterable[Planned]:
        given = {name: arguments[name] for name in _AS_GIVEN if name in arguments.given}
        if set(cleared := arguments["clear"] or ()) - {"excerpt", "alt_text"}:
            raise ToolError("INVALID_ARGUMENT", "clear may name only excerpt and alt_text.")
        given |= dict.fromkeys(cleared, "")
        if not arguments["ids"]:
            return [_draft(given, arguments, context)]
        if arguments["content"]:
            raise ToolError("INVALID_ARGUMENT", "To change a text, give old_text and new_text, not content.")
        if len(arguments["ids"]) > 1 and any(given.get(name) for name in _OF_ONE_ITEM):
            raise ToolError("INVALID_ARGUMENT", "A title, an excerpt or an alt text is for one id.")

        def changes(item: Item) -> Iterator[Planned]:
            yield POST.change(item, _wanted(item, given, arguments, context), context)

        return each_item(POST, arguments["ids"], "Post", changes, context)


def _draft(given: JsonObject, arguments: Arguments, context: ToolContext) -> Change:
    if not given.get("title") or "alt_text" in given or arguments["old_text"]:
        raise ToolError("INVALID_ARGUMENT", "Give the ids to change, or a title for a new draft.")
    if given.get("status", "draft") != "draft":
        raise ToolError("INVALID_ARGUMENT", "A new post is always a draft. Publish it with a second call.")
    post_type = arguments["post_type"]
    values = given | {"type": post_type, "status": "draft"}
    if arguments["content"]:
        values["content"] = as_paragraphs(arguments["content"], _BLOCK)
    if (wanted := _terms({}, arguments, context)) and post_type == "page":
        raise ToolError("INVALID_ARGUMENT", "A page has no categories or tags.")
    return POST.creation(f"New {post_type}", values | wanted, context)


def _wanted(item: Item, given: JsonObject, arguments: Arguments, context: ToolContext) -> JsonObject:
    wanted, values = given | _terms(item.values, arguments, context), item.values
    if values["is_protected"] and (arguments["old_text"] or "excerpt" in wanted):
        raise ToolError("FORBIDDEN", "A password protects its text.")
    if passage := passage_in(arguments):
        wanted["content"] = replace_passage(values.get("content", ""), *passage)
    changeable = ("title", "alt_text") if values["type"] == "attachment" else values
    if lacking := [name for name in wanted if name not in changeable]:
        raise ToolError("INVALID_ARGUMENT", f"It has no {lacking[0]} to change.")
    if wanted.get("status") == "publish" and values["status"] != "publish" and is_dated_ahead(item, context):
        if values["status"] == "future":
            raise ToolError(
                "INVALID_ARGUMENT", "It is scheduled. To publish it now, change its date in WordPress."
            )
        wanted["status"] = "future"
    return wanted


def _terms(values: JsonObject, arguments: Arguments, context: ToolContext) -> JsonObject:
    """WordPress replaces a whole list, so the terms that stay are sent too."""
    wanted = {}
    for name in TAXONOMIES:
        added, removed = (arguments[f"{verb}_{name}"] or () for verb in ("add", "remove"))
        if added or removed:
            gone = [_term(name, each, context) for each in removed]
            kept = [*values.get(name, ()), *(_term(name, each, context) for each in added)]
            wanted[name] = sorted(map(list, {tuple(term) for term in kept if term not in gone}))
    if wanted.get("categories") == []:
        raise ToolError("INVALID_ARGUMENT", "A post needs a category, so add another in the same call.")
    return wanted


def _term(field: str, typed: str, context: ToolContext) -> list[Any]:
    """By its name or its slug."""
    spellings = [typed.lower(), html.escape(typed, quote=False).lower()]
    found = select(terms.c.term_id, terms.c.name, terms.c.slug).where(
        terms.c.term_id == term_taxonomy.c.term_id,
        term_taxonomy.c.taxonomy == TAXONOMIES[field],
        or_(func.lower(terms.c.name).in_(spellings), terms.c.slug == typed.lower()),
    )
    rows = context.db.rows(found)
    rows = [row for row in rows if row["slug"] == typed] or rows
    if len(rows) > 1:
        slugs = ", ".join(sorted(row["slug"] for row in rows))
        raise ToolError("INVALID_ARGUMENT", f"Several are named {typed}. Give one of the slugs {slugs}.")
    if rows:
        return [rows[0]["term_id"], decode_entities(rows[0]["name"])]
    if field == "categories":
        raise ToolError("INVALID_ARGUMENT", f"There is no category {typed}. wp_taxonomy lists them.")
    return [0, " ".join(typed.split())]
