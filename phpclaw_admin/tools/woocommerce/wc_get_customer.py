"""One customer's orders and spending, or the customers who spent most."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from sqlalchemy import case, func, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.wordpress_tables import users
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import SCHEMA, Row, warn_sensitive, warn_untrusted
from phpclaw_admin.tools.params import Arguments, Integer, Moment, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape, ToolError, table
from phpclaw_admin.tools.woocommerce.base import ShopTool, equals_any_case
from phpclaw_admin.tools.woocommerce.order_details import full_name, order_details, site_date
from phpclaw_admin.tools.woocommerce.order_store import DISCARDED, Condition
from phpclaw_admin.tools.woocommerce.sales.books import open_books
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, StoredLedger, exact_sum
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import customers

_PERSONAL = ["name", "email"]
_BEFORE_ANY_SHOP = date(2000, 1, 1)
_ROW = {
    "customer_id": types.ID,
    "name": types.NAME,
    "email": types.EMAIL,
    **dict.fromkeys(("order_count", "orders_count"), types.COUNT(N_("Orders"))),
    "total_spent": types.MONEY(N_("Spent before partial refunds")),
    "total_spend": types.MONEY(N_("Spent less refunds")),
    "currency": types.CURRENCY(hidden=True),
    "last_order_date": types.DATE(N_("Last order")),
    "guest_order_count": types.COUNT(N_("Orders as a guest")),
    "guest_total_spent": types.MONEY(N_("Spent as a guest")),
}


class WcGetCustomer(ShopTool):
    name = "wc_get_customer"
    description = "One customer's order count and spending, by id or email; or the top customers by spend."
    params = (
        Integer("customer_id", "WordPress user id.", minimum=1, error="INVALID_CUSTOMER_ID"),
        Text("email", "Finds guests too."),
        Integer("top", "Rank this many customers.", minimum=1, maximum=50),
        Moment("date_from", "YYYY-MM-DD, for top."),
        Moment("date_to", "Inclusive."),
        SCHEMA,
    )
    title = N_("Customers")
    fields = {"customers": table(_ROW, by="name")}
    examples = (
        Example("what has customer 1 bought from us?", {"customer_id": 1}),
        Example("who are our best customers?", {"top": 10}, also=("top customers",)),
    )
    keywords = (
        "customer", "buyer", "shopper", "client", "guest", "spent", "spend", "lifetime value",
        "best customers", "biggest spenders", "loyal", "vip", "repeat", "purchase history", "bought from us",
    )  # fmt: skip
    schema_facts = {
        "modes": ["schema", "lookup", "ranking"],
        "available_columns": ["customer_id", "order_count", "total_spent", "currency", "last_order_date"],
        "sensitive_columns": _PERSONAL,
    }

    def shape_of(self, result: Result) -> Shape:
        days = (result.meta["date_from"], result.meta["date_to"]) if "date_from" in result.meta else None
        return replace(super().shape_of(result), period=days, basis=N_("by date placed") if days else "")

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        asked = arguments.given & {"customer_id", "email", "top"}
        if len(asked) != 1:
            code = "CONFLICTING_MODES" if asked else "INVALID_CUSTOMER_ID"
            raise ToolError(code, "Send exactly one of customer_id, email and top.")
        if arguments["top"]:
            return _ranking(arguments, context)
        if arguments["email"] and not context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", "Your role may not search by email.")
        result = _lookup(Shop(context.db), arguments["customer_id"], arguments["email"])
        if not arguments.given.isdisjoint(("date_from", "date_to")):
            result.warn("IGNORED_ARGUMENT", "The dates apply only to top. These figures are for all time.")
        return result


def _lookup(shop: Shop, user_id: int | None, email: str | None) -> Result:
    db = shop.db
    is_them = equals_any_case(users.c.user_email, email, db) if email else users.c["ID"] == user_id
    account = db.scalar(select(users.c.ID).where(is_them, shop.is_member).order_by(users.c.ID).limit(1))
    if account:
        row = {"customer_id": account, **_history(shop, shop.placed_by(account))}
        if email:
            guest = _history(shop, shop.billed_to(email) & (shop.orders().customer_id == 0))
            row |= {"guest_order_count": guest["order_count"], "guest_total_spent": guest["total_spent"]}
    else:
        row = {"customer_id": 0, **_history(shop, shop.billed_to(email))} if email else {}
        if not row.get("order_count"):
            raise ToolError("CUSTOMER_NOT_FOUND", f"No customer has that {'email' if email else 'id'}.")
    definitions = [
        "As in WooCommerce's customer record: the count takes orders of every status but trash.",
        "Spending is processing and completed orders, with tax and shipping, before partial refunds.",
    ]
    link = "user-edit.php?user_id={customer_id}" if account else None
    meta = {"mode": "lookup", "count": 1, "fields_returned": list(row)}
    result = Result({"customers": [row]}, meta, definitions=definitions, admin_link=link)
    if "spent_by_currency" in row:
        result.warn("MIXED_CURRENCIES", f"total_spent covers only {row['currency']}. See spent_by_currency.")
    return result


def _history(shop: Shop, theirs: Condition) -> JsonObject:
    order = shop.orders()
    paid = case((order.status.in_(("wc-processing", "wc-completed")), order.amount("total")))
    by_currency = order.select(
        shop.currency_of(order).label("code"),
        func.count().label("orders"),
        func.sum(paid).label("spent"),
        func.max(order["date_created"]).label("latest"),
    )
    found = shop.db.rows(by_currency.where(theirs, order.status.not_in(DISCARDED)).group_by("code"))
    spent = {row["code"]: shop.price(row["spent"]) for row in found}
    currency = shop.currency if shop.currency in spent or not spent else min(spent)
    history = {
        "order_count": sum(row["orders"] for row in found),
        "total_spent": spent.get(currency, shop.price(0)),
        "currency": currency,
        "last_order_date": max((site_date(shop, row["latest"]) for row in found), default=""),
    }
    return history | ({"spent_by_currency": spent} if len(spent) > 1 else {})


def _ranking(arguments: Arguments, context: ToolContext) -> Result:
    shop = Shop(context.db)
    first = context.site_time(arguments["date_from"]).date() if arguments["date_from"] else _BEFORE_ANY_SHOP
    last = context.site_time(arguments["date_to"] or context.now).date()
    span = Span(*sorted((first, last)))
    books = open_books(shop, span, "date_created")
    rows = [row for ledger in books.unmixed for row in _top_customers(ledger, span, arguments["top"])]
    definitions = [
        "As in the Analytics customers report: orders of the statuses that it counts, by the day they were "
        "placed, with tax and shipping, less refunds. A guest has the customer_id 0."
    ]
    result = Result({"customers": rows}, {"mode": "ranking", "count": len(rows)}, definitions=definitions)
    result.admin_link = "user-edit.php?user_id={customer_id}"
    if arguments["date_from"] or arguments["date_to"]:
        result.meta |= span.as_json()
    books.warn(result)
    if len({row["currency"] for row in rows}) > 1:
        result.warn("MIXED_CURRENCIES", "Each currency has its own ranking; never add them up.")
    if context.caller.can(READ_PERSONAL_DATA):
        warn_sensitive(result, _PERSONAL)
        warn_untrusted(result, ["name"] if rows else [])
    else:
        result.data["customers"] = [{key: row[key] for key in row if key not in _PERSONAL} for row in rows]
        result.meta["withheld_columns"] = _PERSONAL
        result.warn("COLUMNS_WITHHELD", "Your role may not read name, email.")
    return result


def _top_customers(ledger: Ledger, span: Span, count: int) -> list[JsonObject]:
    shop, entry = ledger.shop, ledger.entries(span, "date_created", "customer").c
    own_order, spend = case((entry.parent_id == 0, entry.id)), exact_sum(entry.total).label("spend")
    sums = (spend, func.count(own_order).label("orders"), func.max(own_order).label("latest"))
    is_stored = isinstance(ledger, StoredLedger)
    # Orders entered by hand may name nobody.
    known = select(entry.key, *sums).where(entry.key != (0 if is_stored else "")).group_by(entry.key)
    ranked = shop.db.rows(known.order_by(spend.desc(), entry.key).limit(count))
    people = (_stored_people if is_stored else _people_from_orders)(shop, ranked)
    return [
        people.get(row["key"], {"customer_id": 0, "name": "", "email": ""})
        | {
            "orders_count": row["orders"],
            "total_spend": shop.price(row["spend"]),
            "currency": ledger.currency,
        }
        for row in ranked
    ]


def _stored_people(shop: Shop, ranked: Sequence[Row]) -> dict[object, JsonObject]:
    wanted = select(customers).where(customers.c.customer_id.in_([row["key"] for row in ranked]))
    return {
        person["customer_id"]: {
            "customer_id": person["user_id"] or 0,
            "name": full_name(person["first_name"], person["last_name"]),
            "email": person["email"] or "",
        }
        for person in shop.db.rows(wanted)
    }


def _people_from_orders(shop: Shop, ranked: Sequence[Row]) -> dict[object, JsonObject]:
    """Each as on their latest order."""
    keys = {row["latest"]: row["key"] for row in ranked if row["latest"]}
    orders = order_details(shop, list(keys), ["customer_id", "customer_name", "billing_email"])
    accounts = {}
    if shop.version >= (10, 2):
        addresses = users.c.user_email.in_([order["billing_email"] for order in orders])
        wanted = select(users.c.ID, users.c.user_email).where(addresses, shop.is_member)
        accounts = {user["user_email"].lower(): user["ID"] for user in shop.db.rows(wanted)}
    return {
        keys[order["id"]]: {
            "customer_id": order["customer_id"] or accounts.get(order["billing_email"].lower(), 0),
            "name": order["customer_name"],
            "email": order["billing_email"],
        }
        for order in orders
    }
