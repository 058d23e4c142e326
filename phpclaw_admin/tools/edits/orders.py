"""wc_edit_order: change an order's status, or add a note to it."""

import html
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.wordpress_tables import comments
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.base import MAX_ITEMS, EditTool, Ids, Planned, each_item
from phpclaw_admin.tools.edits.items import Item, ItemKind, Notes
from phpclaw_admin.tools.edits.order_effects import (
    CUSTOMER_IS_EMAILED,
    MAIL_ONCE_SENT,
    can_be_emailed,
    is_switched_on,
    note_transition,
)
from phpclaw_admin.tools.params import Arguments, Choice, Text
from phpclaw_admin.tools.results import N_, JsonObject, ToolError
from phpclaw_admin.tools.woocommerce.order_store import DISCARDED
from phpclaw_admin.tools.woocommerce.shop import Shop

_ROUTE = "wc/v3/orders"
_COMPARED = ("status", "total", "currency")
_FACTS = "id,number,date_created,date_paid_gmt,payment_method,billing,line_items,coupon_lines,refunds"
_ASKED = {"context": "edit", "_fields": ",".join((*_COMPARED, _FACTS)), "dp": 8}
_ALIASES = {"complete": "completed", "cancel": "cancelled", "canceled": "cancelled", "hold": "on-hold"}
_STATUSES = ("processing", "on-hold", "completed", "cancelled")
_WORDS = {"on-hold": "on hold", "pending": "pending payment"}


class Order(ItemKind):
    name = "wc_order"
    labels: Mapping[str, str] = {"status": N_("Status")}
    watched = ("total",)
    once_done = MAIL_ONCE_SENT

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        found = context.site.api().find(f"{_ROUTE}/{item_id}", **_ASKED)
        if found and not _is_placed(found):
            raise ToolError("FORBIDDEN", "It is in the trash, or was never placed.")
        return _item(found) if found else None

    def read_many(self, ids: Sequence[str], context: ToolContext) -> Mapping[str, Item]:
        found = context.site.api().get(_ROUTE, include=",".join(ids), per_page=MAX_ITEMS, **_ASKED)
        return {str(each["id"]): _item(each) for each in found if _is_placed(each)}

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        assert item
        if item.values["status"] == "refunded":
            # Going back to that status would make WooCommerce record a refund.
            raise ToolError(
                "FORBIDDEN", "It has been refunded, so its status is changed only in WooCommerce."
            )
        notes = Notes(_about(item, context))
        note_transition(notes, item, after["status"], context.db)
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        # As on the order's own screen, so that its notes name the user.
        body = {"status": after["status"], "manual_update": True}
        context.site.api().send("POST", f"{_ROUTE}/{item.id}", body, _fields="id")

    def shown(self, name: str, value: Any) -> str:
        return _WORDS.get(value, str(value))


class OrderNote(ItemKind):
    """Its id is its route, such as `12/notes/345`. It has no undo, since a note has no trash."""

    name = "wc_order_note"
    labels: Mapping[str, str] = {"note": N_("Note"), "customer_note": N_("The customer sees it")}

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        found = context.site.api().find(f"{_ROUTE}/{item_id}")
        return Item(item_id, "Note", _note_values(item_id.partition("/")[0], found)) if found else None

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        notes = Notes(lasting=[N_("A note can be deleted only in WooCommerce.")])
        same = select(comments.c["comment_ID"]).where(
            comments.c["comment_post_ID"] == int(after["order"]),
            comments.c.comment_type == "order_note",
            comments.c.comment_content == _as_html(after["note"]),
        )
        if context.db.scalar(same.limit(1)):
            notes.cautions.append(N_("The order already has this note."))
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        raise ToolError("FORBIDDEN", "WooCommerce cannot change a note.")

    def create(self, values: JsonObject, context: ToolContext) -> str:
        route = f"{values['order']}/notes"
        body = {"note": _as_html(values["note"]), "customer_note": values["customer_note"]}
        made = context.site.api().send("POST", f"{_ROUTE}/{route}", body | {"added_by_user": True})
        return f"{route}/{made['id']}"

    def lookalikes(self, values: JsonObject, context: ToolContext) -> Collection[str]:
        route = f"{values['order']}/notes"
        found = context.site.api().get(f"{_ROUTE}/{route}")
        return [f"{route}/{each['id']}" for each in found if _note_values(values["order"], each) == values]


ORDER, ORDER_NOTE = Order(), OrderNote()


class WcEditOrder(EditTool):
    name = "wc_edit_order"
    title = N_("Edited orders")
    description = (
        "Change the status of WooCommerce orders, or add a note. A person approves it. It never refunds."
    )
    params = (
        Ids("ids", "The id from wc_get_orders, not the order number", required=True),
        Choice("status", values=_STATUSES, aliases=_ALIASES),
        Text("note", "A private note, for staff", max_length=5000),
        Text("note_to_customer", "Emailed to the customer. Only if asked to tell them", max_length=5000),
    )
    examples = (Example("Mark order 12 as completed", {"ids": [12], "status": "completed"}),)
    keywords = (
        *("complete order", "cancel order", "mark order", "mark as completed", "put on hold", "add note"),
        *("change order status", "tell customer", "edit order"),
    )
    kind = "wordpress"
    feature = "woocommerce"
    kinds = (ORDER, ORDER_NOTE)
    shows = (
        *("wc_orders.status", "wc_orders.total_amount", "posts.post_status", "postmeta.meta_value"),
        "woocommerce_order_items.order_item_name",
    )

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterator[Planned]:
        if arguments.given == {"ids"}:
            raise ToolError("INVALID_ARGUMENT", "Give a status, a note or both.")

        def changes(order: Item) -> Iterator[Planned]:
            if arguments["status"]:
                yield ORDER.change(order, {"status": arguments["status"]}, context)
            if arguments["note"]:
                yield _note(order, arguments["note"], False, context)
            if arguments["note_to_customer"]:
                yield _note(order, arguments["note_to_customer"], True, context)

        return each_item(ORDER, arguments["ids"], "Order", changes, context)


def _note(order: Item, text: str, is_for_customer: bool, context: ToolContext) -> Planned:
    label = f"{'Note to the customer of' if is_for_customer else 'Private note on'} o{order.label[1:]}"
    values = {"order": order.id, "note": "\n".join(text.splitlines()), "customer_note": is_for_customer}
    new = ORDER_NOTE.creation(label, values, context)
    new.notes.about = _about(order, context)
    if is_for_customer and can_be_emailed(order) and is_switched_on("customer_note", context.db):
        new.notes.lasting.insert(0, CUSTOMER_IS_EMAILED)
    elif is_for_customer:
        new.notes.cautions.append(N_("No email goes out: the order has no address, or that email is off."))
    return new


def _is_placed(found: JsonObject) -> bool:
    return found["status"] not in (*DISCARDED, "checkout-draft")


def _item(found: JsonObject) -> Item:
    values = {name: found[name] for name in _COMPARED} | {"refunds": len(found["refunds"])}
    number = "" if str(found["number"]) == str(found["id"]) else f" (number {found['number']})"
    return Item(str(found["id"]), f"Order {found['id']}{number}", values, found)


def _about(order: Item, context: ToolContext) -> str:
    """Without the customer, whom not everyone who may edit may see."""
    currency = order.values["currency"]
    total = Shop(context.db).price(order.values["total"], currency)
    bought = ", ".join(f"{line['quantity']} × {line['name']}" for line in order.facts["line_items"][:5])
    more = ", …" if order.facts["line_items"][5:] else ""
    return decode_entities(
        f"{total} {currency} on {(order.facts['date_created'] or '')[:10]}: {bought}{more}"
    )


def _as_html(text: str) -> str:
    """WooCommerce shows a note as HTML, and drops a bare backslash."""
    return html.escape(text, quote=False).replace("\\", "&#092;")


def _note_values(order_id: str, found: JsonObject) -> JsonObject:
    return {"order": order_id, "note": html.unescape(found["note"]), "customer_note": found["customer_note"]}
