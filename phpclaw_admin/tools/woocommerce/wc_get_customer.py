"""Customers: one by id or name, the best, the lapsed, and how many come back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext, Window
from phpclaw_admin.tools.listing import Row, offset_meta, offset_params, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Moment, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape, ToolError, breakdown, table
from phpclaw_admin.tools.sitetool import SCHEMA, warn_ignored, warn_sensitive, warn_untrusted
from phpclaw_admin.tools.sorting import in_order
from phpclaw_admin.tools.totals import add_totals, totals_fields
from phpclaw_admin.tools.woocommerce.base import ShopTool, whole_email
from phpclaw_admin.tools.woocommerce.customer_records import customers_named, one_customer
from phpclaw_admin.tools.woocommerce.customers import MONTHS_FOLLOWED, Buyers
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop

_PERSONAL = ["name", "email"]
_BEFORE_ANY_SHOP = date(2000, 1, 1)
_ROWS_AT_ONCE = 500
_COHORTS_FOLLOWED = 24
#: The arguments that choose each mode.
_MODES = {
    "lookup": ("customer_id", "email"),
    "search": ("search",),
    "ranking": ("top",),
    "query": ("min_orders", "inactive_days"),
    "aggregate": ("aggregate",),
    "cohorts": ("cohorts",),
}
#: WooCommerce has two ideas of what a customer has spent. A result names its own in `meta.spend_rule`.
_BY_RECORD = "paid orders with tax and shipping, before partial refunds"
_BY_ANALYTICS = "orders that Analytics counts, with tax and shipping, less refunds"
_RECORD_RULES = (
    "As in WooCommerce's customer record: the count takes orders of every status but trash. An account's "
    "figures leave out its orders as a guest.",
    f"Spending is {_BY_RECORD}: processing, completed, or paid and in a plugin's status. The ranking of "
    "customers differs: it also counts orders on hold, and takes off refunds.",
)
_ANALYTICS_RULES = (
    f"As in the Analytics customers report, spending is {_BY_ANALYTICS}, by the day they were placed. A "
    "customer's own record differs: it counts only paid orders, and ignores partial refunds.",
    "A guest is known by email address, and has the customer_id 0.",
)
_REPEAT_RULE = "A repeat customer has two or more of these orders."
_FIGURES = {
    "repeat_rate": types.PERCENT(good="up"),
    "customers_count": types.COUNT(N_("Customers")),
    "repeat_customers": types.COUNT,
    "lifetime_value": types.MONEY(N_("Average lifetime value"), good="up"),
    "spend_per_customer": types.MONEY(good="up"),
    "orders_per_customer": types.QUANTITY(minor=True),
    "orders_count": types.COUNT(N_("Orders"), minor=True),
    "total_spend": types.MONEY(N_("Spent less refunds"), minor=True),
    "currency": types.CURRENCY(hidden=True),
}
_BY_CURRENCY = ("spent_by_currency", "guest_spent_by_currency")
_ROW = {
    "customer_id": types.ID(N_("ID")),
    "name": types.NAME,
    "email": types.EMAIL,
    **dict.fromkeys(("order_count", "orders_count"), types.COUNT(N_("Orders"))),
    "total_spent": types.MONEY(N_("Spent before partial refunds")),
    "total_spend": types.MONEY(N_("Spent less refunds")),
    "currency": types.CURRENCY(hidden=True),
    "last_order_date": types.DATE(N_("Last order")),
    "days_inactive": types.COUNT(N_("Days since")),
    "guest_order_count": types.COUNT(N_("Orders as a guest")),
    "guest_total_spent": types.MONEY(N_("Spent as a guest")),
    **dict.fromkeys(_BY_CURRENCY, breakdown(types.TEXT, each=types.QUANTITY)),
}
_SUMS = {name: _ROW[name] for name in ("orders_count", "total_spend", "currency")}
_COHORT = {"cohort": types.DATE(N_("First order in")), **_FIGURES}
_RETENTION = _COHORT | {
    "months_after": types.COUNT(N_("Months later")),
    "percent": types.PERCENT(N_("Ordered again")),
}


class WcGetCustomer(ShopTool):
    name = "wc_get_customer"
    description = "Find a customer, or the top or lapsed ones; or get repeat rate, lifetime value, cohorts."
    params = (
        Integer("customer_id", "WordPress user id.", minimum=1, error="INVALID_CUSTOMER_ID"),
        Text("email", "Finds guests too."),
        search_param("A name, or part of an email address."),
        Integer("top", "Rank this many customers.", minimum=1, maximum=50),
        Integer("min_orders", minimum=1),
        Integer("inactive_days", "List those with no order for this long.", minimum=1, maximum=3650),
        Flag("aggregate", "Repeat rate and lifetime value.", default=False),
        Flag("cohorts", "Retention by month of first order.", default=False),
        Moment("date_from", "YYYY-MM-DD."),
        Moment("date_to", "Inclusive."),
        *(replace(param, advertised=param.name == "offset") for param in offset_params(20, 50)),
        SCHEMA,
    )
    title = N_("Customers")
    rows_key = "customers"
    fields = {
        **_FIGURES,
        "by_currency": table(_FIGURES | {"currency": types.CURRENCY}, by="currency"),
        "retention": table(_RETENTION, N_("Ordered again"), by="cohort months_after", measure="percent"),
        "cohorts": table(_COHORT, by="cohort"),
    }
    examples = (
        Example("what has customer 1 bought from us?", {"customer_id": 1}),
        Example("who are our best customers?", {"top": 10}, also=("top customers",)),
        Example(
            "how many customers come back?",
            {"aggregate": True},
            also=(
                "what is our repeat rate?",
                "repeat purchase rate",
                "how many repeat customers do we have?",
                "how many customers do we have?",
                "what is our customer lifetime value?",
                "lifetime value",
            ),
        ),
        Example(
            "which regular customers have not ordered in 90 days?",
            {"min_orders": 2, "inactive_days": 90},
            also=("lapsed customers", "which good customers have lapsed?", "who has stopped ordering?"),
        ),
        Example(
            "show customer retention by month",
            {"cohorts": True},
            also=("customer cohorts", "monthly cohorts", "customer retention"),
        ),
    )
    keywords = (
        "customer", "buyer", "shopper", "client", "guest", "spent", "spend", "lifetime value",
        "best customers", "biggest spenders", "loyal", "vip", "repeat", "purchase history", "bought from us",
    )  # fmt: skip
    schema_facts = {
        "modes": ["schema", *_MODES],
        "available_columns": ["customer_id", "order_count", "total_spent", "currency", "last_order_date"],
        "sensitive_columns": _PERSONAL,
    }

    def shape_of(self, result: Result) -> Shape:
        shape, meta = super().shape_of(result), result.meta
        if meta.get("mode") == "schema":
            return replace(shape, fields={})
        naming = "name" if any("name" in row for row in result.data.get("customers", ())) else "customer_id"
        listed = table(_ROW, by=naming, total=meta.get("total"), offset=meta.get("offset", 0))
        listed = listed(totals="totals") if "totals" in result.data else listed
        shape = replace(shape, fields={"customers": listed, **totals_fields(_SUMS), **self.fields})
        if "date_from" not in meta:
            return shape
        return replace(shape, period=(meta["date_from"], meta["date_to"]), basis=N_("by date placed"))

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        mode, shop = _mode(arguments, context), Shop(context.db)
        if mode == "lookup":
            email = arguments["email"] and whole_email(arguments["email"], "email")
            row = one_customer(shop, arguments["customer_id"], email)
            result = _from_records([row], {"mode": mode, "count": 1, "fields_returned": list(row)}, arguments)
        elif mode in ("search", "query"):
            window = Window(offset=arguments["offset"], limit=arguments["top"] or arguments["limit"])
            return next(self.pages(arguments, context, window))
        elif mode == "ranking":
            buyers = Buyers(shop, _span(arguments, context), current=False)
            rows = buyers.shown(buyers.best(arguments["top"]), with_dates=False)
            result = _from_books({"customers": rows}, {"mode": mode, "count": len(rows)}, buyers, arguments)
            _guard_names(result, context)
        else:
            result = (_summary if mode == "aggregate" else _cohorts)(shop, arguments, context)
        warn_ignored(result, arguments, ("limit", "offset"), f"in {mode} mode")
        return result

    def is_pageable(self, arguments: Arguments) -> bool:
        return any(arguments[name] for name in (*_MODES["search"], *_MODES["query"]))

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        is_search = _mode(arguments, context) == "search"
        if window.sort in _PERSONAL and not context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", f"Your role may not sort by {window.sort}.")
        for result in (_search if is_search else _matching)(arguments, context, window):
            yield _guard_names(result, context)


def _mode(arguments: Arguments, context: ToolContext) -> str:
    asked = [mode for mode, names in _MODES.items() if any(arguments[name] for name in names)]
    if asked == ["ranking", "query"]:
        return "query"
    if len(asked) != 1 or (arguments["customer_id"] and arguments["email"]):
        raise ToolError(
            "CONFLICTING_MODES" if asked else "INVALID_CUSTOMER_ID",
            "Send one of customer_id, email, search, top, aggregate and cohorts; or else min_orders, "
            "inactive_days or both.",
        )
    if (arguments["email"] or arguments["search"]) and not context.caller.can(READ_PERSONAL_DATA):
        raise ToolError("FORBIDDEN", "Your role may not search by name or email.")
    return asked[0]


def _span(arguments: Arguments, context: ToolContext) -> Span:
    today = context.site_time(context.as_of).date()
    first, last = (
        arguments[name] and context.site_time(arguments[name]).date() for name in ("date_from", "date_to")
    )
    first, last = sorted((first or _BEFORE_ANY_SHOP, last or today))
    # Nobody has been inactive during days that are still to come.
    return Span(
        first, last if arguments["top"] and not arguments["inactive_days"] else max(min(last, today), first)
    )


def _search(arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
    found = customers_named(Shop(context.db), arguments["search"])
    rows = _windowed(found, window)
    yield _from_records(rows, _paging("search", window, window.offset, rows, len(found)), arguments)


def _matching(arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
    buyers = Buyers(Shop(context.db), _span(arguments, context))
    matching = buyers.matching(arguments["min_orders"] or 1, arguments["inactive_days"])
    total, totals = buyers.totals(matching)
    if window.sort in ("customer_id", *_PERSONAL):
        # Who a customer is comes from elsewhere than the sums, so the database cannot sort by it.
        every = buyers.listed(matching, "total_spend", True, 0, total)
        named = [row for part in _parts(every) for row in buyers.shown(part)]
        parts: Iterable[list[JsonObject]] = [_windowed(named, window)]
    else:
        sort, descending = (window.sort, window.descending) if window.sort else ("total_spend", True)
        parts = map(
            buyers.shown, _parts(buyers.listed(matching, sort, descending, window.offset, window.limit))
        )
    offset = window.offset
    for rows in parts:
        meta = _paging("query", window, offset, rows, total)
        result = _from_books({"customers": rows}, meta, buyers, arguments)
        if total > 1:
            add_totals(result, totals, _SUMS, rows)
        if days := arguments["inactive_days"]:
            result.meta["inactive_on"] = str(buyers.span.last)
            result.definitions.insert(
                0, f"Their last such order was {days} or more days before {buyers.span.last}."
            )
        offset += len(rows)
        yield result


def _parts(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows) or 1, _ROWS_AT_ONCE))


def _windowed(rows: list[JsonObject], window: Window) -> list[JsonObject]:
    if sort := window.sort:
        is_money = _ROW.get(sort, types.PLAIN).type == "money"
        rows = list(
            in_order(
                rows,
                lambda row: row.get(sort),
                window.descending,
                group=lambda row: row["currency"] if is_money else "",
            )
        )
    return rows[window.offset : window.offset + window.limit]


def _paging(mode: str, window: Window, offset: int, rows: Sequence[Row], total: int) -> JsonObject:
    return {
        "mode": mode,
        "total": total,
        "count": len(rows),
        **offset_meta(window.limit, offset, len(rows), total),
    }


def _summary(shop: Shop, arguments: Arguments, context: ToolContext) -> Result:
    buyers = Buyers(shop, _span(arguments, context))
    data = buyers.summary("spend_per_customer" if arguments["date_from"] else "lifetime_value")
    result = _from_books(data, {"mode": "aggregate"}, buyers, arguments)
    result.definitions[:0] = [
        _REPEAT_RULE,
        "Lifetime value is what a customer has spent so far, on average. It is no forecast.",
    ]
    return result


def _cohorts(shop: Shop, arguments: Arguments, context: ToolContext) -> Result:
    """A first order is the first ever, and later ones count to this day. The dates only choose the months."""
    buyers = Buyers(shop, Span(_BEFORE_ANY_SHOP, context.site_time(context.as_of).date()))
    followed = None if arguments["date_from"] else _COHORTS_FOLLOWED
    meta = {"mode": "cohorts", "currency": buyers.ledgers[0].currency}
    result = _from_books(buyers.cohorts(_span(arguments, context), followed), meta, buyers)
    reach = f" It goes back {followed} months; date_from reaches further." if followed else ""
    result.definitions[:0] = [
        f"A cohort is those who first ordered in that month. The latest month runs to {buyers.span.last}.",
        f"Retention is the share of them who ordered in each of the next {MONTHS_FOLLOWED} months.{reach}",
        _REPEAT_RULE,
    ]
    return result


def _from_records(rows: list[JsonObject], meta: JsonObject, arguments: Arguments) -> Result:
    result = Result({"customers": rows}, meta | {"spend_rule": _BY_RECORD}, definitions=list(_RECORD_RULES))
    result.admin_link = "user-edit.php?user_id={customer_id}"
    if any(key in row for row in rows for key in _BY_CURRENCY):
        result.warn(
            "MIXED_CURRENCIES", "Spending covers only the row's currency. The rest is given by currency."
        )
    if not arguments.given.isdisjoint(("date_from", "date_to")):
        result.warn(
            "IGNORED_ARGUMENT", "The dates do not apply to a customer's record, which is for all time."
        )
    return result


def _from_books(
    data: JsonObject, meta: JsonObject, buyers: Buyers, arguments: Arguments | None = None
) -> Result:
    result = Result(data, meta | {"spend_rule": _BY_ANALYTICS}, definitions=list(_ANALYTICS_RULES))
    result.admin_link = "user-edit.php?user_id={customer_id}" if "customers" in data else None
    if arguments and (arguments["date_from"] or arguments["date_to"]):
        result.meta |= buyers.span.as_json()
    if buyers.is_behind:
        result.warn("ANALYTICS_UNAVAILABLE", "Analytics is behind, so its rules were applied to the orders.")
    else:
        buyers.books.warn(result)
    if len(buyers.ledgers) > 1:
        result.warn("MIXED_CURRENCIES", "Never add the currencies up. A customer may be under more than one.")
    return result


def _guard_names(result: Result, context: ToolContext) -> Result:
    rows = result.data["customers"]
    if context.caller.can(READ_PERSONAL_DATA):
        warn_sensitive(result, _PERSONAL)
        warn_untrusted(result, ["name"] if rows else [])
    else:
        result.data["customers"] = [{key: row[key] for key in row if key not in _PERSONAL} for row in rows]
        result.meta["withheld_columns"] = _PERSONAL
        result.warn("COLUMNS_WITHHELD", "Your role may not read name, email.")
    return result
