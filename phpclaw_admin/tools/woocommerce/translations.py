"""WPML and Polylang keep a copy of a product or category for each language. It is still one thing."""

from typing import Any, Literal

from sqlalchemy import Select, Subquery, case, func, select, true

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.sites.wordpress_tables import term_relationships, term_taxonomy
from phpclaw_admin.tools.tabletool import AnySelect
from phpclaw_admin.tools.woocommerce.base import has_any
from phpclaw_admin.tools.woocommerce.order_store import Expression

Subject = Literal["post", "term"]

_WPML = site_table("icl_translations", "element_type element_id trid source_language_code")
_WPML_TYPES = {"post": ("post_product", "post_product_variation"), "term": ("tax_product_cat",)}


def copies(db: SiteReader, subject: Subject = "post", among: Select[Any] | None = None) -> Subquery | None:
    """Each translation's `id` and `original_id`, or None on a site with one language.

    With `among`, only those ids are looked at, so that one of each set stays even if its original does not.
    """
    if (members := _members(db, subject)) is None:
        return None
    if among is not None:
        members = members.where(members.selected_columns.id.in_(among.correlate(None)))
    one, every = members.subquery().c, members.subquery().c
    first = func.coalesce(func.min(case((every.is_source, every.id))), func.min(every.id))
    original = select(every.family, first.label("id")).group_by(every.family).subquery().c
    pairs = select(one.id, original.id.label("original_id"))
    return pairs.where(original.family == one.family, original.id != one.id).subquery()


def once_each(db: SiteReader, rows: Select[Any], key: Expression, subject: Subject = "post") -> Select[Any]:
    """`rows` without those that translate another of them."""
    extra = copies(db, subject, rows.with_only_columns(key, maintain_column_froms=True))
    return rows if extra is None else rows.where(key.not_in(select(extra.c.id)))


def in_every_language(db: SiteReader, post_id: int) -> list[int]:
    if (members := _members(db, "post")) is None:
        return [post_id]
    one, other = members.subquery().c, members.subquery().c
    found = db.rows(select(other.id).where(one.id == post_id, other.family == one.family))
    return sorted({post_id, *(row["id"] for row in found)})


def _members(db: SiteReader, subject: Subject) -> AnySelect | None:
    """A row for each language of each thing: id, family, is_source."""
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
    tie, term = _WPML.c, term_taxonomy.alias().c
    is_source = func.coalesce(tie.source_language_code, "") == ""
    own_id = tie.element_id if subject == "post" else term.term_id
    tied = select(own_id.label("id"), tie.trid.label("family"), is_source.label("is_source"))
    tied = tied.where(tie.element_type.in_(_WPML_TYPES[subject]), tie.element_id.is_not(None))
    return tied if subject == "post" else tied.where(term.term_taxonomy_id == tie.element_id)
