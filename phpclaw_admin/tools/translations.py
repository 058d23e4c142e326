"""A multilingual site stores each translation as one more item, so a count says how many are the same one."""

from typing import Any

from sqlalchemy import Select, func, select

from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.joomla_tables import associations
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.sites.wordpress_tables import term_relationships, term_taxonomy
from phpclaw_admin.tools.base import ToolContext

#: Selects an item's id, and the group of translations that it is in.
Ties = Select[Any, Any]
_wpml = site_table("icl_translations", "element_type element_id trid")


def wordpress_ties(context: ToolContext, *, of_terms: bool = False) -> Ties | None:
    """From Polylang or WPML. Terms go by their `term_taxonomy_id`."""
    link, groups = term_relationships.alias("tie").c, term_taxonomy.alias("ties").c
    is_group = groups.taxonomy == ("term_translations" if of_terms else "post_translations")
    if context.db.scalar(select(groups.term_taxonomy_id).where(is_group).limit(1)):
        ties = select(link.object_id, link.term_taxonomy_id).where(
            link.term_taxonomy_id == groups.term_taxonomy_id, is_group
        )
        if not of_terms:
            return ties
        term = term_taxonomy.alias("tied").c
        return ties.with_only_columns(term.term_taxonomy_id, link.term_taxonomy_id).where(
            term.term_id == link.object_id
        )
    if context.db.has_table("icl_translations"):
        is_kind = _wpml.c.element_type.startswith("tax_" if of_terms else "post_", autoescape=True)
        return select(_wpml.c.element_id, _wpml.c.trid).where(is_kind)
    return None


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
