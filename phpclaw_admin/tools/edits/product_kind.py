"""A WooCommerce product or variation, as its REST API reads and writes it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.base import MAX_ITEMS
from phpclaw_admin.tools.edits.items import Item, ItemKind, Notes
from phpclaw_admin.tools.edits.passages import ACTIVE
from phpclaw_admin.tools.edits.post_kind import note_editors
from phpclaw_admin.tools.edits.prices import stored_price
from phpclaw_admin.tools.results import N_, JsonObject, ToolError
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, MARKUP, plain_text

PRICES = ("regular_price", "sale_price")
#: By our name, the API's. A value is in the site's zone, with its offset, or is empty.
DATES = {"sale_from": "date_on_sale_from_gmt", "sale_to": "date_on_sale_to_gmt"}
PRICING = (*PRICES, *DATES)
TEXTS = ("description", "short_description")
STOCK = ("manage_stock", "stock_quantity", "stock_status")
_ROUTE = "wc/v3/products"
_AS_SENT = ("name", "type", "sku", "status", "backorders", *TEXTS, *STOCK)
_FACTS = ("id", "parent_id", "variations", "slug", "post_password", "date_created_gmt", "catalog_visibility")
_ASKED = {"context": "edit", "_fields": ",".join((*_AS_SENT, *PRICES, *DATES.values(), *_FACTS))}
_WORDS = {
    "publish": "published",
    "future": "scheduled",
    "pending": "pending review",
    "instock": "in stock",
    "outofstock": "out of stock",
    "onbackorder": "on backorder",
}
_STOCK_EFFECTS = {
    "instock": N_("It is in stock, so it can be ordered."),
    "outofstock": N_("It is out of stock, so it cannot be ordered."),
    "onbackorder": N_("It is on backorder, so it can still be ordered."),
}


class Product(ItemKind):
    name = "wc_product"
    labels: Mapping[str, str] = {
        "regular_price": N_("Price"),
        "sale_price": N_("Sale price"),
        "sale_from": N_("Sale starts"),
        "sale_to": N_("Sale ends"),
        "manage_stock": N_("Stock is counted"),
        "stock_quantity": N_("Stock"),
        "stock_status": N_("Stock status"),
        "status": N_("Status"),
        "short_description": N_("Short description"),
        "description": N_("Description"),
    }
    volatile = ("stock_quantity", "stock_status")
    watched = ("name", *TEXTS, *PRICES)

    def read(self, item_id: str, context: ToolContext) -> Item | None:
        # Variations too: their own route gives the description formatted, and prices as plugins filter them.
        found = context.site.api().find(f"{_ROUTE}/{item_id}", **_ASKED)
        if found and found["status"] in ("trash", "auto-draft"):
            raise ToolError("FORBIDDEN", "It is in the trash, or was never saved.")
        return _item(found, context) if found else None

    def read_many(self, ids: Sequence[str], context: ToolContext) -> Mapping[str, Item]:
        found = context.site.api().get(_ROUTE, include=",".join(ids), per_page=MAX_ITEMS, **_ASKED)
        return {str(each["id"]): _item(each, context) for each in found}

    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        assert item
        notes = Notes(f"SKU {item.values['sku']}." if item.values["sku"] else "")
        if after.keys() & PRICING:
            _note_prices(notes, item, after, context)
        if after.keys() & STOCK:
            _note_stock(notes, item, after, context)
        if after.keys() & {"status", *TEXTS}:
            _guard_texts(notes, item, after, context)
        if "status" in after:
            _note_status(notes, item, after["status"], context)
        elif item.facts["is_public"] and after.keys() & TEXTS:
            notes.effects.append(N_("Visitors see this at once."))
        note_editors(notes, item, {"content": ""} if "description" in after else {}, context)
        return notes

    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        body = {DATES.get(name, name): value for name, value in after.items() if value is not None}
        if "stock_quantity" in body and item.values["stock_quantity"] is not None:
            # A total would wipe out a sale made since the stock was read.
            body["inventory_delta"] = body.pop("stock_quantity") - item.values["stock_quantity"]
        parent = f"{item.facts['parent_id']}/variations/" if is_variation(item) else ""
        context.site.api().send("POST", f"{_ROUTE}/{parent}{item.id}", body, _fields="id")

    def agrees(self, name: str, wanted: Any, saved: Any) -> bool:
        if name in PRICES and stored_price(wanted) is not None:
            return stored_price(wanted) == stored_price(saved)
        if name in TEXTS:
            return decode_entities(wanted) == decode_entities(saved)
        return bool(wanted == saved)

    def shown(self, name: str, value: Any) -> str:
        if name in DATES and value:
            return f"{value[:10]} {value[11:16]} (UTC{value[19:]})"
        return _WORDS.get(value, str(value)) if name.endswith("status") else super().shown(name, value)


PRODUCT = Product()


def is_variation(item: Item) -> bool:
    """Plugins add types such as `subscription_variation`."""
    return bool(item.values["type"].endswith("variation"))


def site_time(moment: datetime, context: ToolContext) -> str:
    """A moment without a zone is in the site's."""
    zone = context.db.profile.timezone
    in_utc = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    return in_utc.astimezone(zone).isoformat(timespec="seconds")


def has_passed(moment: str, context: ToolContext) -> bool:
    return bool(moment) and datetime.fromisoformat(moment) < context.now


def stock_status_at(quantity: float, item: Item, context: ToolContext) -> str:
    """What WooCommerce makes of a counted stock."""
    if int(quantity) > abs(Shop(context.db).no_stock_amount):
        return "instock"
    return "outofstock" if item.values["backorders"] == "no" else "onbackorder"


def _item(found: JsonObject, context: ToolContext) -> Item:
    values = {name: found[name] for name in _AS_SENT}
    values |= {name: "" if found[name] is None else str(found[name]) for name in PRICES}
    for name, theirs in DATES.items():
        values[name] = (
            site_time(datetime.fromisoformat(f"{found[theirs]}Z"), context) if found[theirs] else ""
        )
    noun, facts = "Product", found | {"is_public": found["status"] == "publish"}
    if found["type"].endswith("variation"):
        of_parent = select(posts.c.post_status, posts.c.post_password).where(
            posts.c["ID"] == found["parent_id"]
        )
        noun = "Variation"
        for parent in context.db.rows(of_parent):
            facts["is_public"] &= parent["post_status"] == "publish"
            facts["post_password"] = parent["post_password"]
    context.db.close()
    title = decode_entities(plain_text(found["name"], 80, ELLIPSIS))
    return Item(str(found["id"]), f"{noun} {found['id']} “{title}”", values, facts)


def _charged(values: JsonObject, context: ToolContext) -> Decimal | None:
    regular, sale = (stored_price(values[name]) for name in PRICES)
    has_begun = not values["sale_from"] or has_passed(values["sale_from"], context)
    is_on = has_begun and not has_passed(values["sale_to"], context)
    return sale if is_on and sale is not None and regular is not None and sale < regular else regular


def _note_prices(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    old, new = item.values, item.values | after
    regular, sale = (stored_price(new[name]) for name in PRICES)
    if sale is not None and (regular is None or sale >= regular):
        raise ToolError(
            "INVALID_ARGUMENT",
            f"The sale price, {sale}, must be below the price, {regular or 'which is empty'}, or "
            "WooCommerce drops it. Give both, or clear sale_price.",
        )
    currency = Shop(context.db).currency
    taxes = context.db.options("woocommerce_calc_taxes", "woocommerce_prices_include_tax")
    tax = ", with tax" if taxes.get("woocommerce_prices_include_tax") == "yes" else ", before tax"
    tax = tax if taxes.get("woocommerce_calc_taxes") == "yes" else ""
    notes.about = f"{notes.about} Prices are in {currency}{tax}.".strip()
    paid, pays = _charged(old, context), _charged(new, context)
    pairs = [(stored_price(old["regular_price"]), regular), (paid, pays)]
    if "sale_price" in after:
        pairs.append((stored_price(old["sale_price"]) or regular, sale))
    if any(was is not None and now is not None and abs(now - was) * 2 > was for was, now in pairs):
        notes.cautions.append(N_("The price changes by more than half."))
    if any(stored_price(after.get(name, "")) == 0 for name in PRICES):
        notes.cautions.append(N_("A price of 0 makes it free."))
    is_public = after["status"] == "publish" if "status" in after else item.facts["is_public"]
    if pays is None:
        notes.effects.append(N_("Without a price it cannot be ordered."))
    elif is_public and pays == paid:
        notes.effects.append(f"For now it still sells at {pays} {currency}.")
    elif is_public:
        instead = "" if paid is None else f", instead of {paid}"
        notes.effects.append(f"It sells at {pays} {currency} at once{instead}.")
    if is_public and pays is not None:
        notes.lasting.append(N_("Orders placed meanwhile keep the price that they were placed at."))
    if sale is not None and not new["sale_to"]:
        notes.effects.append(N_("The sale has no end date."))


def _note_stock(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    new = item.values | after
    status = new["stock_status"]
    if new["manage_stock"] is True:
        status = stock_status_at(new["stock_quantity"] or 0, item, context)
    if item.facts.get("variations"):
        notes.effects.append(N_("Its variations share this stock, unless they count their own."))
    elif status != item.values["stock_status"] and status in _STOCK_EFFECTS:
        notes.effects.append(_STOCK_EFFECTS[status])
    if after.get("manage_stock"):
        notes.effects.append(N_("From now on each sale lowers its stock."))
    hides = context.db.options("woocommerce_hide_out_of_stock_items")
    if status == "outofstock" != item.values["stock_status"] and "yes" in hides.values():
        notes.effects.append(N_("The shop hides what is out of stock."))


def _note_status(notes: Notes, item: Item, status: str, context: ToolContext) -> None:
    if is_variation(item):
        is_on = status == "publish"
        notes.effects.append(N_("Customers can choose it.") if is_on else N_("Customers cannot choose it."))
    elif status == "publish":
        if (dated := item.facts["date_created_gmt"]) and not has_passed(f"{dated}Z", context):
            raise ToolError("INVALID_ARGUMENT", "It is dated ahead. Change its date in WordPress first.")
        notes.effects.append(N_("It becomes public."))
        notes.lasting.append(N_("Plugins may share it, or send it to product feeds."))
        if not item.facts["slug"]:
            notes.lasting.append(N_("It gets its address."))
    elif item.values["status"] == "publish":
        notes.effects.append(
            N_("It is no longer public, so it cannot be ordered and links to it stop working.")
        )


def _guard_texts(notes: Notes, item: Item, after: JsonObject, context: ToolContext) -> None:
    """WooCommerce filters each text that it is sent. For a new text or status it saves all of them again."""
    old, edited = item.values, [name for name in TEXTS if name in after]
    if edited and item.facts.get("post_password"):
        raise ToolError("FORBIDDEN", "A password protects its text.")
    if any(ACTIVE.search(old[name]) or ACTIVE.search(after[name]) for name in edited):
        raise ToolError("FORBIDDEN", "WooCommerce's API strips scripts, frames and forms from that text.")
    if any(len(MARKUP.findall(after[name])) < len(MARKUP.findall(old[name])) for name in edited):
        notes.cautions.append(N_("The new text has less formatting, or fewer links or images."))
    saved = edited if is_variation(item) else ("name", *TEXTS)
    if any("\\" in old[name] + after.get(name, "") for name in saved):
        raise ToolError("FORBIDDEN", "Its text has a backslash, which WooCommerce's API would drop.")
    if any(ACTIVE.search(old[name]) for name in saved):
        post = context.site.api().find(f"wp/v2/product/{item.id}", context="edit") or {}
        if "wp:action-unfiltered-html" not in post.get("_links", {}):
            raise ToolError(
                "FORBIDDEN",
                "It holds a script, frame or form, which WordPress would strip if this site's user saved it.",
            )
