"""How many of each product and variation were sold, counted from the orders' own lines."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Integer, Subquery, case, cast, func, literal, select, true, union_all

from phpclaw_admin.sites.expressions import money
from phpclaw_admin.sites.wordpress_tables import postmeta
from phpclaw_admin.tools.woocommerce.order_store import Expression, item_number, item_value
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_item_meta, order_items
from phpclaw_admin.tools.woocommerce.translations import copies
from phpclaw_admin.tools.wordpress.stored import meta_value


def units_sold(
    shop: Shop, since: datetime | None = None, families: Collection[int] | None = None
) -> Subquery:
    """A row for each product and variation that sold: id, quantity, and what was drawn from its own stock.

    `since` is in UTC. `families` are products outside which nothing is needed.
    """
    translated, sharing = copies(shop.db), copies(shop.db)
    sold = _by_article(shop, since, families if translated is None else None)
    # Each sale counts twice: for its product, and for its variation.
    side = union_all(select(literal(0).label("is_variation")), select(literal(1))).subquery("side")
    own_id: Expression = case((side.c.is_variation == 1, sold.c.variation_id), else_=sold.c.product_id)
    variation_keeps = case((meta_value(postmeta, sold.c.variation_id, "_manage_stock") == "yes", 1), else_=0)
    source = sold.join(side, true())
    if translated is not None:
        source = source.outerjoin(translated, translated.c.id == own_id)
        own_id = func.coalesce(translated.c.original_id, own_id)
    drawn = case((side.c.is_variation == variation_keeps, sold.c.quantity), else_=0)
    each = select(own_id.label("id"), sold.c.quantity, drawn.label("drawn")).select_from(source)
    row = each.subquery("counted").c
    sums = (func.sum(row.quantity).label("quantity"), func.sum(row.drawn).label("drawn"))
    counted = select(row.id, *sums).group_by(row.id)
    if sharing is None:
        return counted.subquery("demand")
    original = counted.subquery()
    as_copies = select(sharing.c.id, *original.c["quantity", "drawn"])
    return union_all(counted, as_copies.where(original.c.id == sharing.c.original_id)).subquery("demand")


def _by_article(shop: Shop, since: datetime | None, families: Collection[int] | None) -> Subquery:
    order, item, product = shop.orders(), order_items.alias("line"), order_item_meta.alias("product")
    lines = (
        order.select(
            cast(product.c.meta_value, Integer).label("product_id"),
            item_number(item, "_variation_id").label("variation_id"),
            money(item_value(item, "_qty")).label("quantity"),
        )
        .join(item, (item.c.order_id == order.id) & (item.c.order_item_type == "line_item"))
        .join(
            product, (product.c.order_item_id == item.c.order_item_id) & (product.c.meta_key == "_product_id")
        )
        .where(shop.is_sale(order))
    )
    if since:
        lines = lines.where(order.dated("date_created", since, None))
    if families is not None:
        lines = lines.where(product.c.meta_value.in_([str(family) for family in families]))
    line = lines.subquery("ordered").c
    article = (line.product_id, line.variation_id)
    return select(*article, func.sum(line.quantity).label("quantity")).group_by(*article).subquery("article")
