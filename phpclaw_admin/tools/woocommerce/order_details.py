"""The values of a page of orders: their fields, and on request their items, refunds and notes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.dates import date_text, utc_to_local
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.secrets import WITHHELD, scrub_value
from phpclaw_admin.sites.wordpress_tables import comments
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.order_store import REFUND, Expression, shown_status
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_item_meta, order_items
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta
from phpclaw_admin.tools.wordpress.text import plain_text

_NOTE_LENGTH = 500
_LINE_KEYS = ("_product_id", "_variation_id", "_qty", "_line_subtotal", "_line_total", "_line_tax")
# Anything shorter would also match ordinary words and numbers.
_SHORTEST_TRANSACTION_ID = 6


def order_details(shop: Shop, ids: Sequence[int], wanted: Collection[str]) -> list[JsonObject]:
    orders = {order_id: {"id": order_id} for order_id in ids}
    related: dict[tuple[str, ...], Callable[[Shop, dict[int, JsonObject]], None]] = {
        ("line_items", "coupon_codes", "shipping_method"): _add_items,
        ("refunds", "refunded"): _add_refunds,
        ("notes",): _add_notes,
        ("customer_name",): _add_names,
    }
    fields = set(wanted).difference(*related, ["id"])
    _add_fields(shop, orders, fields)
    for names, add in related.items():
        if any(name in wanted for name in names):
            add(shop, orders)
    return list(orders.values())


def site_date(shop: Shop, utc: object) -> str:
    return date_text(utc_to_local(utc, shop.zone)) or ""


def _read(shop: Shop, ids: Collection[int], **values: Expression) -> Sequence[Row]:
    order = shop.orders()
    labelled = (value.label(name) for name, value in values.items())
    return shop.db.rows(select(order.id.label("id"), *labelled).where(order.id.in_(list(ids))))


def _add_fields(shop: Shop, orders: dict[int, JsonObject], names: Collection[str]) -> None:
    order = shop.orders()
    computed = {"status": order.status, "tax": order.tax, "item_count": order.quantity}
    values = {name: computed[name] if name in computed else order[name] for name in sorted(names)}
    for row in _read(shop, orders, **values):
        orders[row["id"]].update({name: _shown(shop, name, row[name]) for name in names})


def _shown(shop: Shop, name: str, value: Any) -> object:
    if name.startswith("date_"):
        return site_date(shop, value)
    if name in ("total", "tax", "shipping", "discount"):
        return shop.price(value)
    if name in ("customer_id", "item_count"):
        return int(as_decimal(value))
    if name == "customer_note":
        return scrub_value(plain_text(value, _NOTE_LENGTH))
    if name == "currency":
        return value or shop.currency
    return shown_status(value or "") if name == "status" else value or ""


def _add_names(shop: Shop, orders: dict[int, JsonObject]) -> None:
    order = shop.orders()
    for row in _read(shop, orders, first=order["first_name"], last=order["last_name"]):
        orders[row["id"]]["customer_name"] = full_name(row["first"], row["last"])


def full_name(first: str | None, last: str | None) -> str:
    return f"{first or ''} {last or ''}".strip()


def _add_items(shop: Shop, orders: dict[int, JsonObject]) -> None:
    wanted = select(order_items).where(order_items.c.order_id.in_(list(orders)))
    items = shop.db.rows(wanted.order_by(order_items.c.order_item_id))
    meta = load_meta(shop.db, order_item_meta, (item["order_item_id"] for item in items), _LINE_KEYS)
    found = defaultdict(list)
    for item in items:
        name, kind = item["order_item_name"], item["order_item_type"]
        shown = _line(shop, name, meta[item["order_item_id"]]) if kind == "line_item" else name
        found[item["order_id"], kind].append(shown)
    for order_id, order in orders.items():
        order["line_items"] = found[order_id, "line_item"]
        order["coupon_codes"] = found[order_id, "coupon"]
        order["shipping_method"] = ", ".join(map(str, found[order_id, "shipping"]))


def _line(shop: Shop, name: str, meta: dict[str, str]) -> JsonObject:
    quantity = as_decimal(meta.get("_qty"))
    return {
        "name": name,
        "product_id": as_int(meta.get("_product_id")),
        "variation_id": as_int(meta.get("_variation_id")),
        # Plugins that sell by weight or length store fractions.
        "quantity": float(quantity) if quantity % 1 else int(quantity),
        **{amount: shop.price(meta.get(f"_line_{amount}")) for amount in ("subtotal", "total", "tax")},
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
        order["refunded"] = shop.price(-sum(as_decimal(row["total"]) for row in found[order_id]))
        order["refunds"] = [
            {
                "id": row["id"],
                "date": site_date(shop, row["created"]),
                "amount": shop.price(-as_decimal(row["total"])),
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
