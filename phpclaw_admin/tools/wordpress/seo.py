"""The SEO title and description that Yoast SEO or Rank Math keeps for a post, for any list over `posts`."""

from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, func, or_

from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Column, Filter
from phpclaw_admin.tools.params import Choice
from phpclaw_admin.tools.results import N_, TEXT, ToolError
from phpclaw_admin.tools.wordpress.stored import active_plugins, meta_value

#: By the plugin's main file, since its folder may be renamed.
_KEYS = {
    "wp-seo.php": {"title": "_yoast_wpseo_title", "description": "_yoast_wpseo_metadesc"},
    "rank-math.php": {"title": "rank_math_title", "description": "rank_math_description"},
}
_NO_PLUGIN = "Neither Yoast SEO nor Rank Math is known to be active, and no other SEO plugin is read."


def _in_use(context: ToolContext) -> list[dict[str, str]]:
    """Sites that have changed plugins keep the old one's values, which no visitor sees."""
    files = {file.rpartition("/")[2] for file in active_plugins(context) or ()}
    return [keys for file, keys in _KEYS.items() if file in files]


def _written(part: str, context: ToolContext) -> ColumnElement[Any]:
    if in_use := _in_use(context):
        context.warn(
            "SEO_TEMPLATES",
            "SEO text is as written for each item, with any %variables% unfilled. "
            "Where there is none, the plugin's template may still give visitors one.",
        )
    else:
        context.warn("NO_SEO_PLUGIN", f"{_NO_PLUGIN} Any SEO text here is left over.")
    values = (meta_value(postmeta, posts.c.ID, keys[part]) for keys in in_use or _KEYS.values())
    return func.coalesce(*(func.nullif(func.trim(value), "") for value in values), "")


def _lacks(wanted: str, context: ToolContext) -> ColumnElement[bool]:
    if not _in_use(context):
        raise ToolError("NO_SEO_PLUGIN", _NO_PLUGIN)
    return or_(
        *(_written(part, context) == "" for part in ("title", "description") if wanted in (part, "either"))
    )


SEO_COLUMNS = tuple(
    Column(f"seo_{part}", partial(_written, part), type=TEXT(label), costly=True, untrusted=True)
    for part, label in (("title", N_("SEO title")), ("description", N_("SEO description")))
)
MISSING_SEO = Filter(Choice("missing_seo", values=("title", "description", "either")), _lacks)
