"""Break a span's sales down by time, product, category, coupon, tax rate, payment method or country."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Subquery, distinct, func, select

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.wordpress_tables import posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, add_up, exact_sum, figures, percent, sums_by
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_items, tax_rates

Group = dict[str, Any]

SERIES = ("day", "week", "month")
GROUPINGS = (*SERIES, "product", "category", "coupon", "tax_rate", "payment_method", "country")
#: The groupings whose rows hold all ten figures, and the ledger's key for each.
ENTRY_KEYS = dict.fromkeys(SERIES, "day") | {"payment_method": "payment_method", "country": "billing_country"}
_NONE = "(none)"
_IDENTITY = {"product": "product_id", "category": "category_id", "tax_rate": "tax_rate_id"}
#: The figure by which groups are ranked, shared out and compared.
MEASURES = dict.fromkeys(GROUPINGS, "net_revenue") | {"coupon": "amount", "tax_rate": "total_tax"}


def groups_of(ledger: Ledger, span: Span, grouping: str, like: Span | None = None) -> list[Group]:
    """A series in date order, cut as `like` is; anything else largest first. Products still lack names."""
    if grouping in SERIES:
        parts = span.split_like(like or span, grouping, ledger.shop.first_weekday)
        return _series(ledger, span, parts, grouping)
    if grouping == "product":
        groups = products_sold(ledger, span, with_amounts=True)
    elif grouping == "category":
        groups = _categories(ledger, span)
    elif grouping == "coupon":
        groups = _coupons(ledger, span)
    elif grouping == "tax_rate":
        groups = _tax_rates(ledger, span)
    else:
        by_value = sums_by(ledger, span, ENTRY_KEYS[grouping])
        groups = [
            {"label": value or _NONE, grouping: value, **figures(ledger.shop, sums)}
            for value, sums in by_value.items()
        ]
    measure = MEASURES[grouping]
    # A product can be in several categories, so their shares would not add up.
    if grouping != "category":
        whole = sum(group[measure] for group in groups)
        groups = [group | {"share_percent": percent(group[measure], whole)} for group in groups]
    return sorted(groups, key=lambda group: (-group[measure], group[_IDENTITY.get(grouping, "label")]))


def compare_groups(groups: Sequence[Group], earlier: Sequence[Group], grouping: str) -> None:
    """Pair a series by position, and anything else by what it is. A period without a partner has None."""
    measure = MEASURES[grouping]
    if grouping in SERIES:
        previous = [group[measure] for group in earlier] + [None] * len(groups)
    else:
        identity = _IDENTITY.get(grouping, "label")
        amounts = {group[identity]: group[measure] for group in earlier}
        previous = [amounts.get(group[identity], 0) for group in groups]
    for group, before in zip(groups, previous, strict=False):
        change = None if before is None else group[measure] - before
        group.update(previous=before, change=change, change_percent=percent(change or 0, before or 0))


def products_sold(ledger: Ledger, span: Span, *, with_amounts: bool = False) -> list[Group]:
    lines = ledger.lines(span)
    sums = _line_sums(lines)
    keys = (lines.c.product_id, func.max(lines.c.item_id).label("item_id"))
    rows = ledger.shop.db.rows(select(*keys, *(sums if with_amounts else sums[:1])).group_by(keys[0]))
    return [_with_numbers(ledger.shop, dict(row)) for row in rows]


def name_products(shop: Shop, products: Sequence[Group], *, public_only: bool) -> None:
    """Give each its current name or, once deleted, the name on its latest order line."""
    if not products:
        return
    wanted = posts.c.ID.in_({product["product_id"] for product in products})
    current = shop.db.rows(select(posts.c.ID, posts.c.post_title, posts.c.post_status).where(wanted))
    names = {
        post["ID"]: "(Unpublished)"
        if public_only and post["post_status"] != "publish"
        else post["post_title"]
        for post in current
    }
    lines = select(order_items.c.order_item_id, order_items.c.order_item_name)
    lines = lines.where(order_items.c.order_item_id.in_({product["item_id"] for product in products}))
    last_names = {line["order_item_id"]: line["order_item_name"] for line in shop.db.rows(lines)}
    for product in products:
        deleted = f"{last_names.get(product.pop('item_id'), '')} (Deleted)".strip()
        product["name"] = names.get(product["product_id"], deleted)


def _series(ledger: Ledger, span: Span, parts: Iterable[Span], unit: str) -> list[Group]:
    by_day = sums_by(ledger, span, "day")
    series = []
    for part in parts:
        days = (str(part.first + offset * DAY) for offset in range(part.days))
        sums = add_up(by_day[day] for day in days if day in by_day)
        label = str(part.first)[:7] if unit == "month" else str(part.first)
        dates = {} if unit == "day" else part.as_json()
        series.append({"label": label, **dates, **figures(ledger.shop, sums)})
    return series


def _categories(ledger: Ledger, span: Span) -> list[Group]:
    lines = ledger.lines(span)
    filed = (
        select(term_relationships.c.object_id, terms.c.term_id, terms.c.name)
        .join_from(
            term_relationships,
            term_taxonomy,
            term_taxonomy.c.term_taxonomy_id == term_relationships.c.term_taxonomy_id,
        )
        .join(terms, terms.c.term_id == term_taxonomy.c.term_id)
        .where(term_taxonomy.c.taxonomy == "product_cat")
        .distinct()
        .subquery("filed")
    )
    rows = ledger.shop.db.rows(
        select(
            func.coalesce(func.max(filed.c.name), _NONE).label("label"),
            func.coalesce(filed.c.term_id, 0).label("category_id"),
            *_line_sums(lines),
        )
        .select_from(lines.outerjoin(filed, filed.c.object_id == lines.c.product_id))
        .group_by(filed.c.term_id)
    )
    return [_with_numbers(ledger.shop, dict(row)) for row in rows]


def _coupons(ledger: Ledger, span: Span) -> list[Group]:
    return [
        {
            "label": row["code"] or f"(Deleted) #{row['coupon_id']}",
            **row,
            "amount": ledger.shop.rounded(row["amount"]),
        }
        for row in ledger.coupons(span)
    ]


def _tax_rates(ledger: Ledger, span: Span) -> list[Group]:
    shop, charge = ledger.shop, ledger.taxes(span).c
    amounts = {
        "total_tax": charge.order_tax + charge.shipping_tax,
        "order_tax": charge.order_tax,
        "shipping_tax": charge.shipping_tax,
    }
    sums = select(
        charge.tax_rate_id,
        *(exact_sum(amount).label(name) for name, amount in amounts.items()),
        func.count(distinct(charge.order_id)).label("orders_count"),
    )
    found = shop.db.rows(sums.group_by(charge.tax_rate_id))
    wanted = tax_rates.c.tax_rate_id.in_([row["tax_rate_id"] for row in found])
    labels = {
        rate["tax_rate_id"]: _rate_label(rate) for rate in shop.db.rows(select(tax_rates).where(wanted))
    }
    return [
        {
            "label": labels.get(row["tax_rate_id"], f"(Deleted) #{row['tax_rate_id']}"),
            **row,
            **{name: shop.rounded(row[name]) for name in amounts},
        }
        for row in found
    ]


def _rate_label(rate: Row) -> str:
    """Several rates often share a name: VAT 20% (GB)."""
    place = "-".join(filter(None, (rate["tax_rate_country"], rate["tax_rate_state"])))
    name, share = rate["tax_rate_name"] or "Tax", f"{as_decimal(rate['tax_rate']).normalize():f}%"
    return f"{name if share in name else f'{name} {share}'} ({place or '*'})"


def _line_sums(lines: Subquery) -> list[Any]:
    return [
        func.sum(lines.c.quantity).label("items_sold"),
        exact_sum(lines.c.net).label("net_revenue"),
        func.count(distinct(lines.c.order_id)).label("orders_count"),
    ]


def _with_numbers(shop: Shop, group: Group) -> Group:
    group["items_sold"] = int(float(group["items_sold"] or 0))
    if "net_revenue" in group:
        group["net_revenue"] = shop.rounded(group["net_revenue"])
    return group
