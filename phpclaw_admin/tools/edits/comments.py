"""wp_moderate_comments: approve, hold, bin or answer comments and reviews."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.base import MAX_ITEMS, EditTool, Ids, Planned, each_item
from phpclaw_admin.tools.edits.items import Change, Item, ItemKind, Notes
from phpclaw_admin.tools.params import Arguments, Choice, Text
from phpclaw_admin.tools.results import N_, JsonObject, ToolError
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, plain_text

_ROUTE = "wp/v2/comments"
_STATUSES = ("approved", "hold", "spam", "trash")
_ALIASES = {"approve": "approved", "pending": "hold", "held": "hold", "unapproved": "hold", "bin": "trash"}
#: Order notes and the like are kept in the same table.
_NOUNS = {"comment": "Comment", "review": "Review", "pingback": "Pingback", "trackback": "Trackback"}
_SHOWN_CHARACTERS = 1000


class Comment(ItemKind):
    name = "wp_comment"
    labels: Mapping[str, str] = {"status": N_("Status"), "content": N_("Reply")}
    watched = ("content",)

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        found = context.site.api().find(f"{_ROUTE}/{item_id}", context="edit")
        if found and not _is_moderated(found):
            raise ToolError("FORBIDDEN", "It is not a reader's comment, or its post is in the trash.")
        return _item(found) if found else None

    def read_many(self, ids: Sequence[str], context: ToolContext) -> Mapping[str, Item]:
        found = _listed(context, include=",".join(ids), per_page=MAX_ITEMS)
        return {str(each["id"]): _item(each) for each in found if _is_moderated(each)}

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        if item is None:
            user = context.site.spec.api_user
            return Notes(effects=[f"The reply becomes public, in the name of the site's user {user}."])
        notes, status = Notes(_about(item, context)), after["status"]
        if status == "approved":
            notes.effects.append(N_("It becomes public."))
            if context.db.options("comments_notify").get("comments_notify") == "1":
                notes.lasting.append(N_("WordPress emails the post's author about it."))
        elif item.values["status"] == "approved":
            notes.effects.append(N_("It is no longer public."))
        if item.facts["type"] == "review" and "approved" in (status, item.values["status"]):
            notes.effects.append(N_("The product's rating is worked out again."))
        if status == "trash":
            notes.effects.append(N_("WordPress empties its trash, by default after 30 days."))
        if status == "spam":
            notes.lasting.append(N_("An anti-spam plugin may report it, and may later delete it."))
        if status != "trash" and not item.facts["author_ip"]:
            notes.lasting.append(N_("It has no IP address, so WordPress gives it this console's."))
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        api, route = context.site.api(), f"{_ROUTE}/{item.id}"
        if after["status"] == "trash":
            # Where the trash is switched off, this is refused. Setting the status would delete for good.
            api.send("POST", route, _method="DELETE")
            return
        # Unless these are sent again, WordPress records ours as the commenter's.
        kept = {name: item.facts[name] for name in ("author_ip", "author_user_agent") if item.facts[name]}
        api.send("POST", route, {"status": after["status"], **kept}, {"User-Agent": ""})

    def create(self, values: JsonObject, context: ToolContext) -> str:
        return str(context.site.api().send("POST", _ROUTE, values)["id"])

    def lookalikes(self, values: JsonObject, context: ToolContext) -> Collection[str]:
        replies = _listed(context, post=values["post"], parent=values["parent"], per_page=100)
        wanted = plain_text(values["content"])
        return [str(each["id"]) for each in replies if plain_text(each["content"]["raw"]) == wanted]

    def reversal(self, change: Change) -> JsonObject:
        return change.before or {"status": "trash"}

    def shown(self, name: str, value: Any) -> str:
        return "held" if (name, value) == ("status", "hold") else str(value)


COMMENT = Comment()


class WpModerateComments(EditTool):
    name = "wp_moderate_comments"
    title = N_("Moderated comments")
    description = (
        "Approve, hold, spam or trash comments or product reviews, or reply to one. A person approves it. "
        "Get the ids from wp_comments or wc_reviews."
    )
    params = (
        Ids("ids", required=True),
        Choice("status", values=_STATUSES, aliases=_ALIASES),
        Text("reply", "A public reply, to one approved comment", max_length=5000),
    )
    examples = (Example("Approve comments 12 and 13", {"ids": [12, 13], "status": "approved"}),)
    keywords = ("approve", "moderate", "mark as spam", "unapprove", "trash comment", "reply", "answer review")
    kind = "wordpress"
    kinds = (COMMENT,)
    shows = ("comments.comment_content", "comments.comment_author", "comments.comment_approved")

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterator[Planned]:
        status, reply = arguments["status"], arguments["reply"]
        if not (status or reply):
            raise ToolError("INVALID_ARGUMENT", "Give a status, a reply or both.")
        if reply and len(arguments["ids"]) > 1:
            raise ToolError("INVALID_ARGUMENT", "A reply answers one comment, so give one id.")

        def changes(item: Item) -> Iterator[Planned]:
            if reply and (status or item.values["status"]) != "approved":
                raise ToolError("INVALID_ARGUMENT", "To reply to it, also give the status approved.")
            if status:
                yield COMMENT.change(item, {"status": status}, context)
            if reply:
                values = {"post": item.values["post"], "parent": int(item.id), "content": reply}
                new = COMMENT.creation(
                    f"Reply to {item.label.lower()}", values | {"status": "approved"}, context
                )
                new.notes.about = _about(item, context)
                yield new

        return each_item(COMMENT, arguments["ids"], "Comment", changes, context)


def _listed(context: ToolContext, **query: object) -> Any:
    return context.site.api().get(_ROUTE, context="edit", status="any", type="all", **query)


def _is_moderated(found: JsonObject) -> bool:
    return found["type"] in _NOUNS and found["status"] in _STATUSES


def _item(found: JsonObject) -> Item:
    values = {name: found[name] for name in ("status", "post", "parent", "author_name", "author_url")}
    label = f"{_NOUNS[found['type']]} {found['id']}"
    return Item(str(found["id"]), label, values | {"content": found["content"]["raw"]}, found)


def _about(item: Item, context: ToolContext) -> str:
    """With its markup and its writer's link, which are what gives spam away."""
    values = item.values
    title = context.db.scalar(select(posts.c.post_title).where(posts.c["ID"] == values["post"]))
    who = (
        f"{values['author_name']} ({values['author_url']})" if values["author_url"] else values["author_name"]
    )
    text = context.site.scrub(values["content"])
    text = text[:_SHOWN_CHARACTERS] + (ELLIPSIS if len(text) > _SHOWN_CHARACTERS else "")
    return decode_entities(f"{who} on “{plain_text(title, 100, ELLIPSIS)}”: {text}")
