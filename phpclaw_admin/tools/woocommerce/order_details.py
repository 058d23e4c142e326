"""The values of a page of orders: their fields, and on request their items, refunds and notes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from sqlalchemy import case, func, select

from phpclaw_admin.sites.dates import date_text, utc_to_local
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.secrets import WITHHELD, scrub_value
from phpclaw_admin.sites.wordpress_tables import comments
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.base import as_quantity
from phpclaw_admin.tools.woocommerce.order_store import ADDRESS_PARTS, REFUND, Expression, shown_status
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_item_meta, order_items
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta
from phpclaw_admin.tools.wordpress.text import plain_text

AMOUNTS = ("total", "tax", "shipping", "discount")
#: Columns that are a first and a last name, and whatever follows them.
_JOINED = {
    "customer_name": ["first_name", "last_name"],
    **{f"{side}_address": [f"{side}_{part}" for part in ADDRESS_PARTS] for side in ("billing", "shipping")},
}
_NOTE_LENGTH = 500
_LINE_KEYS = ("_product_id", "_variation_id", "_qty", "_line_subtotal", "_line_total", "_line_tax")
# Anything shorter would also match ordinary words and numbers.
_SHORTEST_TRANSACTION_ID = 6


def order_details(shop: Shop, ids: Sequence[int], wanted: Collection[str]) -> list[JsonObject]:
    """Each also has its id and currency."""
    orders = {order_id: {"id": order_id} for order_id in ids}
    related: dict[tuple[str, ...], Callable[[Shop, dict[int, JsonObject]], None]] = {
        ("line_items", "coupon_codes", "shipping_method"): _add_items,
        ("refunds", "refunded"): _add_refunds,
        ("notes",): _add_notes,
    }
    _add_fields(shop, orders, {"currency", *wanted}.difference(*related, ["id"]))
    for names, add in related.items():
        if any(name in wanted for name in names):
            add(shop, orders)
    return list(orders.values())


def order_value(shop: Shop, name: str) -> Expression:
    """A column that is one stored value, in the form that sorts and adds up."""
    order = shop.orders()
    match name:
        case "id" | "status" | "number" | "customer_id":
            value: Expression = getattr(order, name)
            return value
        case "currency":
            return shop.currency_of(order)
        case "item_count":
            return order.quantity
        case "refunded":
            refund = shop.orders("refunds")
            sums = refund.select(func.coalesce(-func.sum(refund.amount("total")), 0), type=REFUND)
            return sums.where(refund.parent_id == order.id).correlate_except(refund.source).scalar_subquery()
        case "tax":
            # The shop's number of decimals says nothing about another currency.
            charged = order.amount("cart_tax") + order.amount("shipping_tax")
            return case((shop.currency_of(order) == shop.currency, order.tax), else_=charged)
    return order.amount(name) if name in AMOUNTS else order[name]


def site_date(shop: Shop, utc: object) -> str:
    return date_text(utc_to_local(utc, shop.zone)) or ""


def _read(shop: Shop, ids: Collection[int], **values: Expression) -> Sequence[Row]:
    order = shop.orders()
    labelled = (value.label(name) for name, value in values.items())
    return shop.db.rows(select(order.id.label("id"), *labelled).where(order.id.in_(list(ids))))


def _add_fields(shop: Shop, orders: dict[int, JsonObject], names: Collection[str]) -> None:
    fields = {field for name in names for field in _JOINED.get(name, (name,))}
    for row in _read(shop, orders, **{field: order_value(shop, field) for field in sorted(fields)}):
        orders[row["id"]].update({name: _shown(shop, name, row) for name in names})


def _shown(shop: Shop, name: str, row: Row) -> object:
    if name in _JOINED:
        first, last, *rest = (row[field] for field in _JOINED[name])
        return ", ".join(filter(None, (full_name(first, last), *rest)))
    value = row[name]
    if name.startswith("date_"):
        return site_date(shop, value)
    if name in AMOUNTS:
        return shop.price(value, row["currency"])
    if name in ("customer_id", "item_count"):
        return as_quantity(value)
    if name == "customer_note":
        return scrub_value(plain_text(value, _NOTE_LENGTH))
    if name == "number":
        return value or str(row["id"])
    return shown_status(value or "") if name == "status" else value or ""


def full_name(first: str | None, last: str | None) -> str:
    return f"{first or ''} {last or ''}".strip()


def _add_items(shop: Shop, orders: dict[int, JsonObject]) -> None:
    wanted = select(order_items).where(order_items.c.order_id.in_(list(orders)))
    items = shop.db.rows(wanted.order_by(order_items.c.order_item_id))
    meta = load_meta(shop.db, order_item_meta, (item["order_item_id"] for item in items), _LINE_KEYS)
    found = defaultdict(list)
    for item in items:
        name, kind = item["order_item_name"], item["order_item_type"]
        currency = orders[item["order_id"]]["currency"]
        shown = _line(shop, name, meta[item["order_item_id"]], currency) if kind == "line_item" else name
        found[item["order_id"], kind].append(shown)
    for order_id, order in orders.items():
        order["line_items"] = found[order_id, "line_item"]
        order["coupon_codes"] = found[order_id, "coupon"]
        order["shipping_method"] = ", ".join(map(str, found[order_id, "shipping"]))


def _line(shop: Shop, name: str, meta: dict[str, str], currency: str) -> JsonObject:
    return {
        "name": name,
        "product_id": as_int(meta.get("_product_id")),
        "variation_id": as_int(meta.get("_variation_id")),
        "quantity": as_quantity(meta.get("_qty")),
        **{key: shop.price(meta.get(f"_line_{key}"), currency) for key in ("subtotal", "total", "tax")},
    }


def _add_refunds(shop: Shop, orders: dict[int, JsonObject]) -> None:
    refund = shop.orders("refunds")
    values = {
        "id": refund.id,
        "order_id": refund.parent_id,
        "created": refund["date_created"],
        "total": refund["total"],
        "reason": refund.meta("_refund_reason"),
    }
    wanted = refund.select(*(value.label(name) for name, value in values.items()), type=REFUND)
    found = defaultdict(list)
    for row in shop.db.rows(wanted.where(refund.parent_id.in_(list(orders))).order_by(refund.id)):
        found[row["order_id"]].append(row)
    for order_id, order in orders.items():
        refunded = -sum(as_decimal(row["total"]) for row in found[order_id])
        order["refunded"] = shop.price(refunded, order["currency"])
        order["refunds"] = [
            {
                "id": row["id"],
                "date": site_date(shop, row["created"]),
                "amount": shop.price(-as_decimal(row["total"]), order["currency"]),
                "reason": scrub_value(plain_text(row["reason"], _NOTE_LENGTH)),
            }
            for row in found[order_id]
        ]


def _add_notes(shop: Shop, orders: dict[int, JsonObject]) -> None:
    """Gateways quote the transaction id in their notes, and it is a blocked column."""
    order, note = shop.orders(), comments.c
    transactions = {row["id"]: row["code"] or "" for row in _read(shop, orders, code=order["transaction_id"])}
    wanted = select(note.comment_post_ID, note.comment_date, note.comment_content)
    wanted = wanted.where(note.comment_post_ID.in_(list(orders)), note.comment_type == "order_note")
    for values in orders.values():
        values["notes"] = []
    for row in shop.db.rows(wanted.order_by(note.comment_ID)):
        text, transaction = plain_text(row["comment_content"]), transactions[row["comment_post_ID"]]
        if len(transaction) >= _SHORTEST_TRANSACTION_ID:
            text = text.replace(transaction, WITHHELD)
        shown = {"date": date_text(row["comment_date"]), "text": scrub_value(text)[:_NOTE_LENGTH]}
        orders[row["comment_post_ID"]]["notes"].append(shown)
