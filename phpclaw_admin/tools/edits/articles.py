"""joomla_edit_article: save an unpublished article, or change articles."""

from collections.abc import Iterable, Iterator

from sqlalchemy import func, select

from phpclaw_admin.sites.joomla_tables import categories
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.edits.article_kind import ARTICLE, TEXTS
from phpclaw_admin.tools.edits.base import EditTool, Ids, Planned, each_item
from phpclaw_admin.tools.edits.items import Change, Item
from phpclaw_admin.tools.edits.passages import PASSAGE, as_paragraphs, passage_in, replace_passage
from phpclaw_admin.tools.joomla.visibility import STATE_CODES, STATES
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Text
from phpclaw_admin.tools.results import N_, JsonObject, ToolError

_ALIASES = dict(STATE_CODES)
_ALIASES |= {"publish": "published", "unpublish": "unpublished", "draft": "unpublished", "trash": "trashed"}
#: Joomla cuts an article here, so a passage lies on one side of it.
_READ_MORE = '<hr id="system-readmore">'


class JoomlaEditArticle(EditTool):
    name = "joomla_edit_article"
    title = N_("Edited articles")
    description = (
        "Save a new unpublished article, or change the title, state, featured flag or a passage of articles. "
        "A person approves it. Give only what should change. Without ids it creates an article."
    )
    params = (
        Ids("ids", "From joomla_articles"),
        Text("title", max_length=255),
        Choice("state", values=tuple(STATES), aliases=_ALIASES),
        Flag("featured"),
        *PASSAGE,
        Text("text", "Only for a new article: paragraphs of text, or HTML", max_length=100_000),
        Text("category", "Only for a new article: a title or an id", default="uncategorised"),
    )
    examples = (Example("Save an unpublished article called Summer hours", {"title": "Summer hours"}),)
    keywords = (
        *("write article", "create article", "new article", "save draft", "rename", "retitle", "typo", "fix"),
        *("change title", "edit article", "publish it", "unpublish", "feature it", "unfeature"),
        "replace text",
    )
    kind = "joomla"
    kinds = (ARTICLE,)
    shows = tuple(f"content.{name}" for name in ("title", "state", "featured", *TEXTS))

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterable[Planned]:
        given: JsonObject = {
            name: arguments[name] for name in ("title", "state", "featured") if name in arguments.given
        }
        passage = passage_in(arguments)
        if not arguments["ids"]:
            return [_new_article(given, arguments, context)]
        if arguments.given & {"text", "category"}:
            raise ToolError(
                "INVALID_ARGUMENT", "text and category are for a new article. Give old_text and new_text."
            )
        if "title" in given and len(arguments["ids"]) > 1:
            raise ToolError("INVALID_ARGUMENT", "A title is for one id.")

        def changes(item: Item) -> Iterator[Planned]:
            texts = {}
            if passage:
                whole = replace_passage(_READ_MORE.join(item.values[name] for name in TEXTS), *passage)
                texts = dict(zip(TEXTS, whole.rsplit(_READ_MORE, 1), strict=True))
            yield ARTICLE.change(item, given | texts, context)

        return each_item(ARTICLE, arguments["ids"], "Article", changes, context)


def _new_article(given: JsonObject, arguments: Arguments, context: ToolContext) -> Change:
    if "title" not in given or arguments["old_text"]:
        raise ToolError("INVALID_ARGUMENT", "Give the ids to change, or a title for a new article.")
    if given.get("state", "unpublished") != "unpublished":
        raise ToolError(
            "INVALID_ARGUMENT", "A new article is always unpublished. Publish it with a second call."
        )
    intro, _, rest = as_paragraphs(arguments["text"] or "").partition(_READ_MORE)
    values = given | {"state": "unpublished", "category": _category(arguments["category"], context)}
    texts = {name: text for name, text in zip(TEXTS, (intro, rest), strict=True) if text}
    return ARTICLE.creation("New article", values | texts, context)


def _category(typed: str, context: ToolContext) -> list[object]:
    named = (func.lower(categories.c.title) == typed.lower()) | (categories.c.path == typed.lower())
    found = select(categories.c.id, categories.c.title).where(
        categories.c.extension == "com_content",
        categories.c.published >= 0,
        categories.c.id == int(typed) if typed.isascii() and typed.isdecimal() and len(typed) < 10 else named,
    )
    if len(rows := context.db.rows(found)) != 1:
        raise ToolError(
            "INVALID_ARGUMENT", f"No one category is named {typed}. Give its id, from joomla_categories."
        )
    return [rows[0]["id"], rows[0]["title"]]
