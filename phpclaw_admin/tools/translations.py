"""A multilingual site stores each translation as one more item, so a count says how many are the same one."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Select, func, select, true

from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.joomla_tables import associations
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.sites.wordpress_tables import term_relationships, term_taxonomy
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.probes import has_any

Subject = Literal["post", "term"]
#: Selects an item's id, and the group of translations that it is in.
Ties = Select[Any, Any]
_WPML = site_table("icl_translations", "element_type element_id trid source_language_code")


def languages(db: SiteReader, subject: Subject, kinds: Sequence[str] = ()) -> Select[Any, Any, Any] | None:
    """From Polylang or WPML, a row for each language of each post or term: id, family, is_source.

    `kinds` are the post types or taxonomies outside which nothing is needed.
    """
    has_wpml = db.has_table("icl_translations")
    # A site that has moved from one plugin to the other keeps the data of both.
    if not (
        has_wpml and "sitepress-multilingual-cms/" in db.options("active_plugins").get("active_plugins", "")
    ):
        link, group = term_relationships.alias().c, term_taxonomy.alias().c
        # Polylang names no original, so the oldest is taken for it.
        grouped = select(
            link.object_id.label("id"), link.term_taxonomy_id.label("family"), true().label("is_source")
        ).where(link.term_taxonomy_id == group.term_taxonomy_id, group.taxonomy == f"{subject}_translations")
        if has_any(db, f"{subject}_translations", grouped):
            return grouped
    if not has_wpml:
        return None
    tie, term, prefix = _WPML.c, term_taxonomy.alias().c, "post_" if subject == "post" else "tax_"
    is_source = func.coalesce(tie.source_language_code, "") == ""
    own_id = tie.element_id if subject == "post" else term.term_id
    tied = select(own_id.label("id"), tie.trid.label("family"), is_source.label("is_source")).where(
        tie.element_type.in_([prefix + kind for kind in kinds])
        if kinds
        else tie.element_type.startswith(prefix, autoescape=True),
        tie.element_id.is_not(None),
    )
    return tied if subject == "post" else tied.where(term.term_taxonomy_id == tie.element_id)


def wordpress_ties(context: ToolContext, *, of_terms: bool = False) -> Ties | None:
    """Terms go by their `term_taxonomy_id`."""
    if (found := languages(context.db, "term" if of_terms else "post")) is None:
        return None
    member, family, _ = found.selected_columns
    if not of_terms:
        return found.with_only_columns(member, family)
    term = term_taxonomy.alias("tied").c
    return found.with_only_columns(term.term_taxonomy_id, family).where(term.term_id == member)


def joomla_ties(context: ToolContext, component: str) -> Ties | None:
    ties = select(associations.c.id, associations.c.key).where(associations.c.context == f"{component}.item")
    return ties if context.db.has_table("associations") else None


def warn_translations(matching: Select[Any], ties: Ties | None, context: ToolContext) -> None:
    """`matching` selects the items' ids first."""
    if ties is None:
        return
    member, group = ties.selected_columns
    ids = matching.with_only_columns(matching.selected_columns[0], maintain_column_froms=True)
    repeats = ties.with_only_columns(func.count() - func.count(group.distinct()), maintain_column_froms=True)
    if found := context.db.scalar(repeats.where(member.in_(ids))):
        context.warn(
            "TRANSLATIONS",
            f"Each language counts by itself here. That adds {counted(found, 'translation')} of items "
            "that are already counted.",
        )
