"""Stock levels: what is running low, how long it will last, what it is worth, and what does not sell."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Select, and_, case, func, literal_column, null, select

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.expressions import as_decimal, money, money_sum
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Page, Query, Row, Sort
from phpclaw_admin.tools.params import Arguments, Flag, Integer, OpenChoice
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape
from phpclaw_admin.tools.tabletool import count_rows, directed, resolve
from phpclaw_admin.tools.woocommerce.base import as_quantity
from phpclaw_admin.tools.woocommerce.demand import units_sold
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.products import (
    COMMERCIAL_COLUMNS,
    ON_HAND,
    PRICE,
    SORT_KEYS,
    STOCK,
    STOCK_STATUS,
    STOCK_STATUSES,
    ProductList,
    has_stock_status,
    product_columns,
    products,
)
from phpclaw_admin.tools.woocommerce.sales.figures import percent
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.translations import once_each
from phpclaw_admin.tools.wordpress.stored import meta_value

_FILTER = OpenChoice(
    "filter",
    values=("all", *STOCK_STATUSES, "lowstock", "unsold"),
    default="all",
    error="INVALID_FILTER",
    error_key="valid_filters",
)
#: These list what the stock report lists, so variations and private products too.
_SHORTAGES = ("lowstock", "outofstock", "onbackorder")
_USUAL_DAYS = 30
_MOST_NAMED = 2000
_FAMILY = case((posts.c.post_type == "product", posts.c.ID), else_=posts.c.post_parent)
_VALUE_RULE = (
    "Value is units in stock times the current price, as entered with or without tax; shared stock takes its "
    "lowest price."
)
_COST_KEYS = ("_wc_cog_cost", "_cost_of_goods", "_purchase_price", "_cogs_total_value")
#: They come from the orders, which `source` joins as `sold` when one of them is wanted.
_DEMAND = ("units_sold", "days_of_cover")
_WORKED_OUT = (*_DEMAND, "stock_value", "stock_cost")
_UNITS_SOLD: Expression = func.coalesce(literal_column("sold.quantity"), 0)
_DAYS_OF_COVER = case((STOCK <= 0, 0), else_=STOCK / func.nullif(literal_column("sold.daily"), 0))


def _unit_cost() -> Expression:
    """NULL if none was entered. A variation's replaces its product's, unless it is set to add to it."""

    def entered(product_id: Expression) -> Expression:
        meta = postmeta.alias().c
        costs = select(money(meta.meta_value)).where(
            meta.post_id == product_id, meta.meta_key.in_(_COST_KEYS)
        )
        first = case({key: place for place, key in enumerate(_COST_KEYS)}, value=meta.meta_key)
        return costs.where(money(meta.meta_value) > 0).order_by(first).limit(1).scalar_subquery()

    own, parents = entered(posts.c.ID), entered(posts.c.post_parent)
    adds = meta_value(postmeta, posts.c.ID, "_cogs_value_is_additive") == "yes"
    return func.coalesce(own + case((adds, func.coalesce(parents, 0)), else_=0), parents)


_VALUES = {"stock_value": ON_HAND * PRICE, "stock_cost": ON_HAND * _unit_cost()}


def _is_stocked(level: str, context: ToolContext) -> Condition | None:
    if level == "lowstock":
        return _is_low(context)
    if level == "unsold":
        return _UNITS_SOLD <= 0
    return None if level == "all" else has_stock_status(_FILTER, level, context)


def _is_low(context: ToolContext) -> Condition:
    shop = Shop(context.db)
    own_threshold = money(func.nullif(meta_value(postmeta, posts.c.ID, "_low_stock_amount"), ""))
    return and_(
        func.coalesce(own_threshold, shop.low_stock_amount) >= STOCK,
        shop.no_stock_amount < STOCK,
        STOCK_STATUS == "instock",
    )


def _articles(context: ToolContext, *, variations: bool = True, as_in_report: bool = False) -> Select[Any]:
    private = as_in_report and context.caller.can(READ_UNPUBLISHED)
    return once_each(context.db, products(variations=variations, private=private), posts.c.ID)


def _days(arguments: Arguments) -> int | None:
    """None for all time."""
    return arguments["days"] or (None if arguments["filter"] == "unsold" else _USUAL_DAYS)


def _days_ago(days: int, context: ToolContext) -> datetime:
    return context.as_of.astimezone(UTC).replace(tzinfo=None) - timedelta(days=days)


def _idle_families(shop: Shop, context: ToolContext) -> list[int] | None:
    """What sold lately has sold, so only these products' lines are read back to the first order.

    None if they are too many to name.
    """
    lately = select(units_sold(shop, _days_ago(_USUAL_DAYS, context)).c.id)
    idle = products(variations=True).with_only_columns(_FAMILY.label("id")).where(posts.c.ID.not_in(lately))
    found = context.db.rows(idle.distinct().limit(_MOST_NAMED))
    return [row["id"] for row in found] if len(found) < _MOST_NAMED else None


def _whole_days(cover: object) -> int | None:
    # A quotient that should be whole may fall just short of it.
    return None if cover is None else int(round(as_decimal(cover), 3))


class WcStock(ProductList):
    name = "wc_stock"
    description = (
        "Stock levels: what is low, out of stock or unsold, days of cover, and with aggregate, the units in "
        "stock and their value."
    )
    title = N_("Stock")
    columns = (
        *product_columns("id name sku stock_status", default=True),
        *product_columns("stock_qty", default=True, total=True),
        *product_columns("manage_stock low_stock", default=True),
        *product_columns("type backorders price parent_id low_stock_amount"),
        *COMMERCIAL_COLUMNS,
        *product_columns("total_variation_stock variation_count shares_stock translation_of", costly=True),
        Column("units_sold", _UNITS_SOLD, as_quantity, type=types.QUANTITY(N_("Items sold")), costly=True),
        Column("days_of_cover", _DAYS_OF_COVER, _whole_days, type=types.QUANTITY, costly=True),
        Column(
            "stock_value",
            sort=_VALUES["stock_value"],
            type=types.MONEY(N_("Value at selling price")),
            costly=True,
            total=True,
        ),
        Column(
            "stock_cost",
            sort=_VALUES["stock_cost"],
            type=types.MONEY(N_("Value at cost")),
            costly=True,
            sensitive=True,
        ),
    )
    fields = {
        "units_in_stock": types.QUANTITY,
        "stock_value": types.MONEY(N_("Value at selling price")),
        "stock_cost": types.MONEY(N_("Value at cost, where known")),
        "cost_known_percent": types.PERCENT(N_("Value with a known cost"), minor=True),
        "units_on_backorder": types.QUANTITY(minor=True),
        "low_stock_count": types.COUNT(N_("Low stock"), good="down"),
        "low_stock_threshold": types.QUANTITY(minor=True),
        **ProductList.fields,
        "total_products": types.COUNT(N_("Products"), minor=True),
    }
    filters = (Filter(_FILTER, _is_stocked),)
    options = (
        Flag("include_variations"),
        Integer("days", "Of sales, for days_of_cover (30) and unsold (ever).", minimum=1, maximum=3650),
    )
    sort = Sort(
        "name",
        "ASC",
        {name: SORT_KEYS[name] for name in ("stock_qty", "price", "name", "id")}
        | {"days_of_cover": _DAYS_OF_COVER, "units_sold": _UNITS_SOLD, "stock_value": _VALUES["stock_value"]},
    )
    narrow_filters = ("filter", "orderby")
    aggregate_ignores = (*PAGING, "filter", "days")
    examples = (
        Example("show me our current stock levels"),
        Example(
            "what is running low?",
            {"filter": "lowstock"},
            also=("what is low on stock?", "which products are running low?", "what should we reorder?"),
        ),
        Example(
            "what is out of stock?",
            {"filter": "outofstock"},
            also=("which products are out of stock?", "what is sold out?"),
        ),
        Example(
            "how long will our stock last?",
            {"orderby": "days_of_cover"},
            also=("days of cover", "what will run out first?", "how many days of stock do we have left?"),
        ),
        Example(
            "what is our stock worth?",
            {"aggregate": True},
            also=("stock value", "inventory value", "how many units do we have in stock?"),
        ),
        Example(
            "which products have never sold?",
            {"filter": "unsold"},
            also=("what has never sold?", "unsold products"),
        ),
        Example(
            "which products have not sold in 90 days?",
            {"filter": "unsold", "days": 90},
            also=("dead stock", "what is not selling?", "which products are not selling?"),
        ),
    )
    keywords = (
        "stock", "inventory", "running low", "running out", "sold out", "out of stock", "backorder",
        "restock", "reorder", "replenish", "how many left", "units", "warehouse", "available", "quantity",
    )  # fmt: skip
    definitions = (
        "Low stock is as in WooCommerce's stock report: in stock, above the out-of-stock threshold, and at "
        "or below the product's own low-stock threshold, or the shop's if it has none.",
        "Low, out-of-stock and backordered lists include variations. Stock that variations share, or that "
        "translations repeat, counts once. In sums, a level below zero counts as none.",
    )
    schema_facts = {"stock_filters": list(_FILTER.values)}

    def has_variations(self, arguments: Arguments) -> bool:
        asked = arguments["include_variations"]
        if asked is not None or arguments["aggregate"]:
            return bool(asked)
        names = {arguments["orderby"], *(name.lower() for name in arguments["columns"] or ())}
        return arguments["filter"] not in ("all", "instock") or not names.isdisjoint(_WORKED_OUT)

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        """The usual columns follow the question."""
        is_unsold, order = arguments["filter"] == "unsold", arguments["orderby"]
        if arguments["columns"] or not (is_unsold or order in _WORKED_OUT):
            chosen = super().columns_for(arguments, context)
        else:
            more = ["price", "stock_value"] if is_unsold or order == "stock_value" else _DEMAND
            kind = ["type"] if is_unsold else []
            chosen = self.choose_columns(["id", "name", "sku", *kind, "stock_qty", "shares_stock", *more])
        # A sum without the variations' stock would pass for the whole shop's.
        adds_up = self.has_variations(arguments) and arguments["filter"] not in ("outofstock", "onbackorder")
        return [replace(column, total=column.total and adds_up) for column in chosen]

    def totals(self, query: Query, context: ToolContext) -> Sequence[Row]:
        on_hand = [
            replace(each, sort=ON_HAND) if each.name == "stock_qty" else each for each in query.columns
        ]
        return super().totals(replace(query, columns=on_hand), context)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        variations = self.has_variations(arguments)
        if arguments["aggregate"]:
            return _articles(context, variations=variations)
        is_shortage = variations and arguments["filter"] in _SHORTAGES
        rows = _articles(context, variations=variations, as_in_report=is_shortage)
        wanted = {column.name for column in self.columns_for(arguments, context)}
        rows = rows.add_columns(*(_VALUES[name].label(name) for name in _VALUES if name in wanted))
        if not self._reads_sales(arguments, context):
            return rows
        shop, days = Shop(context.db), _days(arguments)
        families = None if days else _idle_families(shop, context)
        if families is not None:
            rows = rows.where(_FAMILY.in_(families))
        counted = units_sold(shop, _days_ago(days, context) if days else None, families).c
        daily = money(counted.drawn) / days if days else null()
        sold = select(counted.id, counted.quantity, daily.label("daily")).subquery("sold")
        return rows.outerjoin(sold, sold.c.id == posts.c.ID)

    def _reads_sales(self, arguments: Arguments, context: ToolContext) -> bool:
        names = {arguments["orderby"], *(column.name for column in self.columns_for(arguments, context))}
        return arguments["filter"] == "unsold" or not names.isdisjoint(_DEMAND)

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        """What keeps no stock comes last either way. What does not sell lasts longer than any that does."""
        name, direction = arguments["orderby"], arguments["order"] or "ASC"
        if name not in ("stock_qty", "stock_value", "days_of_cover"):
            return ()
        key = resolve(self.sort_keys[name], context)
        endless = [key.is_(None)] if name == "days_of_cover" else []
        return [STOCK.is_(None), *directed(direction, *endless, key, posts.c.ID)]

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        shop = Shop(context.db)
        return [
            {
                **row,
                "sku": row["sku"] or "n/a",
                "stock_qty": None if row["shares_stock"] else row["stock_qty"],
                **{name: shop.price(row[name]) for name in _VALUES if row.get(name) is not None},
            }
            for row in super().details(rows, query, context)
        ]

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        own = {"filter": query.arguments["filter"], "low_stock_threshold": Shop(context.db).low_stock_amount}
        if self._reads_sales(query.arguments, context) and (days := _days(query.arguments)):
            today = context.site_time(context.as_of).date()
            own |= {
                "sales_days": days,
                "sales_from": str(today - timedelta(days=days)),
                "sales_to": str(today),
            }
        return own | super().page_meta(query, rows, context)

    def shape_of(self, result: Result) -> Shape:
        shape, meta = super().shape_of(result), result.meta
        if "sales_from" not in meta:
            return shape
        return replace(
            shape, period=(meta["sales_from"], meta["sales_to"]), basis=N_("going by sales in those days")
        )

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        super().annotate(result, query, page, context)
        if self._reads_sales(query.arguments, context):
            days = _days(query.arguments)
            result.definitions.append(
                f"Items sold are those ordered {f'in the last {days} days' if days else 'at any time'}, "
                "before refunds, in orders that are not pending, failed or cancelled."
            )
        elif query.arguments["days"]:
            result.warn("IGNORED_ARGUMENT", "days applies only to days_of_cover, units_sold and unsold.")
        if query.wants("days_of_cover"):
            result.definitions.append(
                "Days of cover are the whole days that the stock lasts at that daily rate. There is none "
                "for what keeps no stock of its own, or did not sell."
            )
        if query.wants(*_VALUES):
            result.definitions.append(_VALUE_RULE)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        shop, every = Shop(context.db), _articles(context, as_in_report=True)
        data = self.stock_counts(arguments, context) | {
            "low_stock_threshold": shop.low_stock_amount,
            "low_stock_count": count_rows(every.where(_is_low(context)), context),
            **_worth(every, context),
        }
        scope = "Units and values cover every product and variation that keeps a stock."
        return Result(data, {"currency": shop.currency}, definitions=[scope, _VALUE_RULE])


def _worth(rows: Select[Any], context: ToolContext) -> JsonObject:
    """A missing cost is never taken for zero: the result says how much of the stock has one."""
    shop, sees_cost = Shop(context.db), context.caller.can(READ_PERSONAL_DATA)
    each = (STOCK.label("level"), PRICE.label("price"), (_unit_cost() if sees_cost else null()).label("cost"))
    row = rows.with_only_columns(*each, maintain_column_froms=True).subquery("stocked").c
    held = case((row.level > 0, row.level))
    sums = {
        "units": held,
        "owed": case((row.level < 0, -row.level)),
        "value": held * row.price,
        "cost": held * row.cost,
        "costed": case((row.cost.is_not(None), held * row.price)),
    }
    (found,) = context.db.rows(select(*(money_sum(amount).label(name) for name, amount in sums.items())))
    worth = {
        "units_in_stock": as_quantity(found["units"]),
        "units_on_backorder": as_quantity(found["owed"]),
        "stock_value": shop.price(found["value"]),
    }
    if found["cost"] is None:
        return worth
    share = percent(as_decimal(found["costed"]), as_decimal(found["value"]))
    return worth | {"stock_cost": shop.price(found["cost"]), "cost_known_percent": float(share or 0)}
