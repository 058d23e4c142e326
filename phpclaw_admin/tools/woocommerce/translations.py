"""WPML and Polylang keep a copy of a product or category for each language. It is still one thing."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, Subquery, case, func, select

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.translations import Subject, languages
from phpclaw_admin.tools.woocommerce.order_store import Expression

_KINDS = {"post": ("product", "product_variation"), "term": ("product_cat",)}


def copies(db: SiteReader, subject: Subject = "post", among: Select[Any] | None = None) -> Subquery | None:
    """Each translation's `id` and `original_id`, or None on a site with one language.

    With `among`, only those ids are looked at, so that one of each set stays even if its original does not.
    """
    if (members := languages(db, subject, _KINDS[subject])) is None:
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
    if (members := languages(db, "post", _KINDS["post"])) is None:
        return [post_id]
    one, other = members.subquery().c, members.subquery().c
    found = db.rows(select(other.id).where(one.id == post_id, other.family == one.family))
    return sorted({post_id, *(row["id"] for row in found)})


def originals(db: SiteReader, ids: Collection[int], subject: Subject = "post") -> dict[int, int]:
    """For each id, that of the one which it translates, or its own."""
    found = {each: each for each in ids}
    if (copy := copies(db, subject)) is not None:
        found |= {row["id"]: row["original_id"] for row in db.rows(select(copy).where(copy.c.id.in_(ids)))}
    return found
