"""The values of a page of products and variations, as WooCommerce's getters give them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import case, func, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import as_decimal, money
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import postmeta, posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Query, Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.base import as_quantity
from phpclaw_admin.tools.woocommerce.demand import units_sold
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import product_lookup
from phpclaw_admin.tools.woocommerce.translations import copies
from phpclaw_admin.tools.wordpress.permalinks import TERMS, post_links
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta, meta_value

Meta = Mapping[str, str]

#: Each column takes the first of these meta keys that has a value.
COMMERCIAL_KEYS = {
    "cost_of_goods": (
        "_wc_cog_cost",
        "_cost_of_goods",
        "_purchase_price",
        "_wholesale_price",
        "_cogs_total_value",
    ),
    "supplier": ("_supplier", "_wc_supplier"),
    "supplier_sku": ("_supplier_sku", "_wc_supplier_sku"),
}
_KEYS = (
    "_sku", "_price", "_regular_price", "_sale_price", "_sale_price_dates_from", "_sale_price_dates_to",
    "_stock", "_stock_status", "_manage_stock", "_backorders", "_low_stock_amount", "_wc_average_rating",
    "_wc_review_count", "_children", "total_sales",
    *(key for keys in COMMERCIAL_KEYS.values() for key in keys),
)  # fmt: skip
#: By whether a product is left out of the catalogue, and of search.
_VISIBILITY = {
    (False, False): "visible",
    (False, True): "catalog",
    (True, False): "search",
    (True, True): "hidden",
}


def product_details(rows: Sequence[Row], query: Query, context: ToolContext) -> list[JsonObject]:
    db, shop, now = context.db, Shop(context.db), int(context.now.timestamp())
    families = {row["ID"]: row["post_parent"] if _is_variation(row) else row["ID"] for row in rows}
    meta = load_meta(db, postmeta, {*families, *families.values()}, _KEYS)
    products = {}
    for row in rows:
        own, parent = meta[row["ID"]], meta[row["post_parent"]] if _is_variation(row) else {}
        products[row["ID"]] = _basics(row, own, parent) | _prices(own, now) | _stock(shop, own, parent)
    if query.wants("type", "catalog_visibility", "categories"):
        _add_terms(db, products, families)
    if query.wants("on_sale", "variation_count", "total_variation_stock"):
        _add_variations(db, products)
    if query.wants("on_sale"):
        _add_grouped_sales(db, products, meta)
    if query.wants("total_sales"):
        _add_variation_sales(shop, products)
    if query.wants("translation_of"):
        _add_originals(db, products)
    if query.wants("permalink"):
        links = post_links(db, set(families.values()))
        for product_id, product in products.items():
            product["permalink"] = links.get(families[product_id], "")
    return [{**row, **products[row["ID"]]} for row in rows]


def kept_stock(product_id: Expression) -> Expression:
    """NULL unless it keeps a stock of its own. The lookup table is not asked: imports leave it behind."""
    quantity = money(func.nullif(meta_value(postmeta, product_id, "_stock"), ""))
    return case((meta_value(postmeta, product_id, "_manage_stock") == "yes", quantity))


def _is_variation(row: Row) -> bool:
    return bool(row["post_type"] == "product_variation")


def _basics(row: Row, own: Meta, parent: Meta) -> JsonObject:
    return {
        "id": row["ID"],
        "name": row["post_title"],
        "sku": own.get("_sku") or parent.get("_sku", ""),
        "status": row["post_status"],
        "parent_id": row["post_parent"] if _is_variation(row) else 0,
        "date_created": date_text(row["post_date"]),
        "average_rating": own.get("_wc_average_rating") or "0",
        "review_count": as_int(own.get("_wc_review_count")),
        "total_sales": as_quantity(own.get("total_sales")),
        **{name: next(filter(None, map(own.get, keys)), "") for name, keys in COMMERCIAL_KEYS.items()},
    }


def _prices(own: Meta, now: int) -> JsonObject:
    regular, sale = own.get("_regular_price", ""), own.get("_sale_price", "")
    starts, ends = (as_int(own.get(f"_sale_price_dates_{end}")) for end in ("from", "to"))
    on_sale = sale != "" and as_decimal(regular) > as_decimal(sale) and starts <= now <= (ends or now)
    return {"price": own.get("_price", ""), "regular_price": regular, "sale_price": sale, "on_sale": on_sale}


def _stock(shop: Shop, own: Meta, parent: Meta) -> JsonObject:
    """A variation that keeps no stock of its own shares its product's."""
    is_own = own.get("_manage_stock") == "yes"
    keeper = parent if not is_own and parent.get("_manage_stock") == "yes" else own
    status, threshold = own.get("_stock_status") or "instock", own.get("_low_stock_amount")
    is_kept = keeper.get("_manage_stock") == "yes"
    quantity = as_quantity(keeper["_stock"]) if is_kept and keeper.get("_stock") else None
    low_at = as_quantity(threshold) if threshold else shop.low_stock_amount
    is_low = (
        is_own and status == "instock" and quantity is not None and shop.no_stock_amount < quantity <= low_at
    )
    return {
        "stock_status": status,
        "stock_qty": quantity,
        "shares_stock": is_kept and not is_own,
        "manage_stock": is_kept,
        "backorders": keeper.get("_backorders") or "no",
        "low_stock": is_low,
        "low_stock_amount": low_at,
    }


def _add_terms(db: SiteReader, products: dict[int, JsonObject], families: Mapping[int, int]) -> None:
    link, taxonomy = term_relationships.c, term_taxonomy.c.taxonomy
    wanted = (
        select(link.object_id, taxonomy, terms.c.name)
        .select_from(
            TERMS.join(term_relationships, link.term_taxonomy_id == term_taxonomy.c.term_taxonomy_id)
        )
        .where(link.object_id.in_(set(families.values())))
        .where(taxonomy.in_(("product_type", "product_visibility", "product_cat")))
    )
    names = defaultdict(list)
    for row in db.rows(wanted):
        names[row["object_id"], row["taxonomy"]].append(row["name"])
    for product_id, product in products.items():
        family = families[product_id]
        flags = names[family, "product_visibility"]
        product["type"] = (
            "variation" if family != product_id else min(names[family, "product_type"], default="simple")
        )
        product["catalog_visibility"] = _VISIBILITY[
            "exclude-from-catalog" in flags, "exclude-from-search" in flags
        ]
        product["categories"] = sorted(names[family, "product_cat"])


def _add_variations(db: SiteReader, products: dict[int, JsonObject]) -> None:
    post, lookup = posts.c, product_lookup.c
    sums = (func.count().label("found"), func.sum(kept_stock(post.ID)).label("stock"))
    wanted = (
        select(post.post_parent, *sums, func.max(lookup.onsale).label("on_sale"))
        .outerjoin(product_lookup, lookup.product_id == post.ID)
        .where(post.post_parent.in_(list(products)), post.post_type == "product_variation")
        .where(post.post_status == "publish")
        .group_by(post.post_parent)
    )
    for product in products.values():
        product.update(variation_count=0, total_variation_stock=None)
    for row in db.rows(wanted):
        stock = None if row["stock"] is None else as_quantity(row["stock"])
        products[row["post_parent"]].update(
            variation_count=row["found"], total_variation_stock=stock, on_sale=bool(row["on_sale"])
        )


def _add_variation_sales(shop: Shop, products: dict[int, JsonObject]) -> None:
    """WooCommerce keeps `total_sales` for the product alone, and leaves each variation's at zero."""
    variations = {key: product for key, product in products.items() if product["parent_id"]}
    if variations:
        sold = units_sold(shop, families={product["parent_id"] for product in variations.values()}).c
        found = shop.db.rows(select(sold.id, sold.quantity).where(sold.id.in_(list(variations))))
        quantities = {row["id"]: row["quantity"] for row in found}
        for key, product in variations.items():
            product["total_sales"] = as_quantity(quantities.get(key))


def _add_originals(db: SiteReader, products: dict[int, JsonObject]) -> None:
    pairs = copies(db)
    found = [] if pairs is None else db.rows(select(pairs).where(pairs.c.id.in_(list(products))))
    originals = {row["id"]: row["original_id"] for row in found}
    for product_id, product in products.items():
        product["translation_of"] = originals.get(product_id)


def _add_grouped_sales(db: SiteReader, products: dict[int, JsonObject], meta: Mapping[int, Meta]) -> None:
    """A grouped product is on sale when one of its members is."""
    members = {key: set(map(as_int, php_array(meta[key].get("_children")).values())) for key in products}
    lookup = product_lookup.c
    wanted = select(lookup.product_id).where(
        lookup.product_id.in_(set().union(*members.values())), lookup.onsale == 1
    )
    reduced = {row["product_id"] for row in db.rows(wanted)}
    for product_id, product in products.items():
        product["on_sale"] |= not reduced.isdisjoint(members[product_id])
