"""wc_edit_product: prices, sales, stock, status and descriptions of products and variations."""

from collections.abc import Iterator
from datetime import datetime

from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.edits.base import MAX_ITEMS, EditTool, Ids, Planned, each_item
from phpclaw_admin.tools.edits.items import Item
from phpclaw_admin.tools.edits.passages import passage_in, replace_passage
from phpclaw_admin.tools.edits.prices import Money, Price, percent_in, stored_price
from phpclaw_admin.tools.edits.product_kind import (
    DATES,
    PRICES,
    PRICING,
    PRODUCT,
    TEXTS,
    has_passed,
    is_variation,
    site_time,
    stock_status_at,
)
from phpclaw_admin.tools.params import Arguments, Choice, Integer, Moment, Text, TextList
from phpclaw_admin.tools.results import N_, JsonObject, ToolError
from phpclaw_admin.tools.woocommerce.shop import Shop

_CLEARABLE = ("sale_price", *DATES, *TEXTS)
_ALIASES = {"published": "publish", "public": "publish", "unpublish": "draft", "unpublished": "draft"}
_MOST_STOCK = 10**9


class WcEditProduct(EditTool):
    name = "wc_edit_product"
    title = N_("Edited products")
    description = (
        "Change the price, sale, stock, status or description of WooCommerce products or variations. "
        "A person approves it. Give only what should change. A variable product's price goes to each "
        "of its variations."
    )
    params = (
        Ids("ids", "From wc_get_products or wc_stock", required=True),
        Price("regular_price", "An amount, or a change such as +10%"),
        Price("sale_price", "An amount, or -20% of the regular price"),
        Moment("sale_from", "In the site's time"),
        Moment("sale_to", "The sale's last day", end_of_day=True),
        Integer("stock_quantity", "The new total", minimum=0, maximum=_MOST_STOCK),
        Integer("add_stock", "Units to add; negative removes", minimum=-_MOST_STOCK, maximum=_MOST_STOCK),
        Choice("stock_status", "Where stock is not counted", values=("instock", "outofstock", "onbackorder")),
        Choice("status", values=("publish", "draft", "pending", "private"), aliases=_ALIASES),
        Text("description", "Replaces all of it", max_length=50_000),
        Text("short_description", max_length=5000),
        Text("old_text", "Words that occur once in the descriptions, without markup", max_length=5000),
        Text("new_text", "What replaces them", max_length=5000, verbatim=True),
        TextList("clear", "Fields to empty. sale_price ends a sale"),
    )
    examples = (Example("Put product 12 on sale at 20% off", {"ids": [12], "sale_price": "-20%"}),)
    keywords = (
        *("change price", "set price", "raise price", "lower price", "put on sale", "end sale", "restock"),
        *("set stock", "add stock", "mark out of stock", "edit product", "publish product", "hide product"),
        "change description",
    )
    kind = "wordpress"
    feature = "woocommerce"
    kinds = (PRODUCT,)
    shows = (*(f"posts.post_{name}" for name in ("title", "content", "excerpt")), "postmeta.meta_value")

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterator[Planned]:
        asked = _asked(arguments, context)
        seen: set[str] = set()

        def changes(item: Item, asked: JsonObject) -> Iterator[Planned]:
            variations = [str(each) for each in item.facts.get("variations") or ()]
            passed_on = {*PRICING, *(() if item.values["manage_stock"] else ["stock_status"])}
            theirs = {name: asked[name] for name in asked if variations and name in passed_on}
            if own := {name: asked[name] for name in asked if name not in theirs}:
                yield PRODUCT.change(item, _wanted(item, own, context), context)
            if theirs:
                seen.update(others := [each for each in variations if each not in arguments["ids"]])
                if len(seen) > MAX_ITEMS:
                    raise _invalid(f"One card holds {MAX_ITEMS} variations. Give the ids of fewer.")
                yield from each_item(
                    PRODUCT, others, "Variation", lambda each: changes(each, theirs), context
                )

        return each_item(PRODUCT, arguments["ids"], "Product", lambda item: changes(item, asked), context)


def _asked(arguments: Arguments, context: ToolContext) -> JsonObject:
    """What can be checked without an item. A price becomes text, or stays a `Decimal` percentage."""
    asked = {
        name: arguments[name] for name in sorted(arguments.given - {"ids", "clear", "old_text", "new_text"})
    }
    if passage := passage_in(arguments):
        asked["passage"] = passage
    for name in asked.keys() & PRICES:
        percent = percent_in(name, asked[name])
        asked[name] = _money(context).read(name, asked[name]) if percent is None else percent
    asked |= {name: site_time(asked[name], context) for name in DATES if name in asked}
    if has_passed(asked.get("sale_to", ""), context):
        raise _invalid("sale_to has passed. To end a sale now, clear sale_price.")
    if len(arguments["ids"]) > 1 and asked.keys() & TEXTS:
        raise _invalid("A description is for one id.")
    for name in arguments["clear"] or ():
        if name not in _CLEARABLE or name in asked:
            raise _invalid(f"clear may name only {', '.join(_CLEARABLE)}, and none that is also given.")
        asked[name] = ""
    if asked.keys() >= {"stock_quantity", "add_stock"} or ("passage" in asked and asked.keys() & TEXTS):
        raise _invalid("Give a new stock or description, or a change to it, but not both.")
    if not asked:
        raise _invalid("Give a field to change.")
    return asked


def _money(context: ToolContext) -> Money:
    shop, option = Shop(context.db), "woocommerce_price_thousand_sep"
    return Money(shop.currency, shop.decimals, context.db.options(option).get(option, ","))


def _wanted(item: Item, asked: JsonObject, context: ToolContext) -> JsonObject:
    wanted = {name: asked[name] for name in ("status", *TEXTS) if name in asked}
    if is_variation(item):
        if "short_description" in wanted:
            raise _invalid("A variation has no short description.")
        if wanted.get("status", "publish") != "publish":
            # This is how WooCommerce disables one. As a draft it would vanish from the product's editor.
            wanted["status"] = "private"
    if "passage" in asked:
        wanted |= _passage(item, *asked["passage"])
    if asked.keys() & PRICING:
        wanted |= _pricing(item, asked, context)
    if asked.keys() & {"stock_quantity", "add_stock", "stock_status"}:
        wanted |= _stock(item, asked, context)
    return wanted


def _passage(item: Item, old: str, new: str) -> JsonObject:
    """In each description that has it. A password is checked first, or the text could be guessed at."""
    if item.facts.get("post_password"):
        raise ToolError("FORBIDDEN", "A password protects its text.")
    found = {}
    for name in TEXTS:
        try:
            found[name] = replace_passage(item.values[name], old, new)
        except ToolError as error:
            if error.code != "NO_MATCH" or (name == TEXTS[-1] and not found):
                raise
    return found


def _pricing(item: Item, asked: JsonObject, context: ToolContext) -> JsonObject:
    if item.values["type"] == "grouped" or item.values["type"].startswith("variable"):
        raise _invalid("It has no price of its own. Change its variations, or the products in its group.")
    new: JsonObject = {name: asked.get(name, item.values[name]) for name in PRICING}
    for name in PRICES:
        if not isinstance(new[name], str):
            base = stored_price((item.values if name == "regular_price" else new)["regular_price"])
            if base is None:
                raise _invalid("It has no price to take a percentage of.")
            new[name] = _money(context).changed(base, new[name])
    if not new["sale_price"] and any(asked.get(name) for name in DATES):
        raise _invalid("It has no sale price, so give sale_price with the dates.")
    # The dates of a sale that is over would keep the next one from starting.
    is_over = has_passed(item.values["sale_to"], context) and asked.keys() & {"sale_price", *DATES}
    if is_over or asked.get("sale_price") == "":
        new |= {name: asked.get(name, "") for name in DATES}
    if all(dates := [new[name] for name in DATES]):
        start, end = map(datetime.fromisoformat, dates)
        if end <= start:
            raise _invalid("The sale would end before it starts. Give both sale_from and sale_to.")
    return new


def _stock(item: Item, asked: JsonObject, context: ToolContext) -> JsonObject:
    values = item.values
    if values["type"] in ("grouped", "external"):
        raise _invalid("A grouped or external product has no stock.")
    if values["manage_stock"] == "parent":
        parent = item.facts["parent_id"]
        raise _invalid(f"It shares the stock of product {parent} with other variations, so edit {parent}.")
    if not asked.keys() & {"stock_quantity", "add_stock"}:
        if values["manage_stock"] and asked["stock_status"] != values["stock_status"]:
            raise _invalid("Its stock is counted, and the status follows the count. Give stock_quantity.")
        return {"stock_status": asked["stock_status"]}
    if context.db.options("woocommerce_manage_stock").get("woocommerce_manage_stock") != "yes":
        raise _invalid("This shop does not count stock. Give stock_status.")
    if not values["manage_stock"] and (variations := item.facts.get("variations")):
        raise _invalid(f"Its stock is kept by its variations: {', '.join(map(str, variations[:MAX_ITEMS]))}.")
    if not values["manage_stock"] and "add_stock" in asked:
        raise _invalid("Its stock is not counted. To start counting, give stock_quantity.")
    quantity = asked.get("stock_quantity", (values["stock_quantity"] or 0) + asked.get("add_stock", 0))
    if quantity < 0 and asked["add_stock"] < 0:
        raise _invalid(f"It has only {values['stock_quantity'] or 0} in stock.")
    status = stock_status_at(quantity, item, context)
    if asked.get("stock_status", status) != status:
        raise _invalid(f"With {quantity} in stock, WooCommerce makes it {status}. Leave out stock_status.")
    if values["manage_stock"]:
        return {"stock_quantity": quantity}
    return {"manage_stock": True, "stock_quantity": quantity, "stock_status": status}


def _invalid(message: str) -> ToolError:
    return ToolError("INVALID_ARGUMENT", message)
